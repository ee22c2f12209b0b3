//! gcc's levels of optimisation, and which passes each has.

use crate::lang::flags;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    O1,
    O2,
    O3,
}

impl Level {
    /// The nearest to the last `-O` flag. Without one it is `-O2`, as for a real compiler.
    pub fn of(flags: &[String]) -> Self {
        let levels = flags::grouped(flags).filter_map(|group| group[0].strip_prefix("-O"));
        match levels.last() {
            Some("" | "0" | "1" | "g") => Self::O1,
            None | Some("2" | "s" | "z") => Self::O2,
            Some(_) => Self::O3,
        }
    }

    /// Whether the flag names one of the levels, and not just something near it.
    pub fn is_named_by(flag: &str) -> bool {
        let is_level = |level: &str| level.is_empty() || level.parse().is_ok_and(|n: u32| n > 0);
        flag.strip_prefix("-O").is_some_and(is_level)
    }

    /// `-fschedule-insns`, `-fschedule-insns2` and `-falign-loops`.
    pub(super) fn schedules(self) -> bool {
        self >= Self::O2
    }

    /// `-fstrict-aliasing`.
    pub(super) fn tells_types_apart(self) -> bool {
        self >= Self::O2
    }

    /// Whether it sees that `y[i]` is not `y[i + 1]` when it moves stores out of a loop.
    pub(super) fn compares_subscripts(self) -> bool {
        self >= Self::O2
    }

    /// Whether it moves `i + 1` out of an inner loop before it chooses pointers, and so takes row
    /// `i + 1` for unrelated to row `i`.
    pub(super) fn parts_rows(self) -> bool {
        self >= Self::O2
    }

    /// Whether it sees that an `int` that a loop carries needs no extension of its sign.
    pub(super) fn drops_extensions(self) -> bool {
        self >= Self::O2
    }

    /// `-ftree-vrp`: whether it knows what values a counter takes.
    pub(super) fn knows_ranges(self) -> bool {
        self >= Self::O2
    }

    /// Whether one load before a test can stand for those in its arms.
    pub(super) fn merges_loads(self) -> bool {
        self >= Self::O2
    }

    /// `-fpredictive-commoning`, which `-O2` has without its unrolling.
    pub(super) fn commons_loads(self) -> bool {
        self >= Self::O2
    }

    /// `-ftree-slp-vectorize`.
    pub(super) fn packs_stores(self) -> bool {
        self >= Self::O2
    }

    /// Whether it writes out tiny loops before its other passes too.
    pub(super) fn peels_early(self) -> bool {
        self >= Self::O2
    }

    /// Whether a loop may grow for the sake of speed: be peeled, unrolled or jammed.
    /// That level also has `-floop-interchange`.
    pub(super) fn grows_loops(self) -> bool {
        self == Self::O3
    }
}

#[cfg(test)]
mod tests {
    use super::Level;

    #[test]
    fn the_last_level_counts() {
        for (flags, level) in [
            ("-DN=3", Level::O2),
            ("-O3 -O", Level::O1),
            ("-O1 -g -O6", Level::O3),
            ("-Ofast", Level::O3),
            ("-O3 -Os", Level::O2),
            ("-O3 -Xlinker -O1", Level::O3),
        ] {
            let flags: Vec<_> = flags.split(' ').map(String::from).collect();
            assert_eq!(Level::of(&flags), level, "{flags:?}");
        }
    }
}
