//! What a scheme ends with: jamming, scalars in place of elements, and unrolling.

use super::core::{Core, Stride, Use};
use super::{Knob, Proposer, Scheme, Start};
use crate::loops::transform::Step;
use crate::loops::transform::step::{Factor, Position};
use crate::loops::transform::weigh::UNKNOWN_TRIPS;

const FACTORS: [u32; 9] = [2, 3, 4, 5, 6, 8, 12, 16, 32];
const LARGEST_JAM: u32 = 16;
/// Only the loops nearest to the innermost are jammed.
const JAMMED: usize = 2;
/// What the first and the second of them start at.
const FIRST_JAMS: [u32; JAMMED] = [4, 2];
const FIRST_UNROLL: f64 = 8.0;
/// A jam that saves less than this share is not switched on at the start.
const LEAST_SAVING: f64 = 0.05;

/// The factors for a loop of so many trips. Its own length is one of them, since that leaves no remainder.
pub fn factors(trips: f64, largest: u32) -> Vec<u32> {
    let is_factor = |factor: &u32| FACTORS.contains(factor) || f64::from(*factor) == trips;
    (2..=largest.min(trips.ceil() as u32))
        .filter(is_factor)
        .collect()
}

fn jam(name: &str, factor: u32, past_tests: bool) -> Step {
    let r#loop = name.to_owned();
    Step::UnrollAndJam {
        r#loop,
        factor,
        past_tests,
    }
}

fn unroll(name: &str) -> Step {
    let (r#loop, factor) = (name.to_owned(), Factor::Copies(1));
    Step::Unroll { r#loop, factor }
}

fn carry(name: &str) -> Step {
    let (r#loop, array) = (name.to_owned(), None);
    Step::Carry { r#loop, array }
}

pub fn only_unrolled(name: &str) -> Scheme {
    let mut scheme = Scheme::new("same-order", &[], &[]);
    add_unrolling(&mut scheme, name, UNKNOWN_TRIPS, Start::On);
    scheme
}

pub fn add_unrolling(scheme: &mut Scheme, name: &str, trips: f64, start: Start) {
    let values = factors(trips, FACTORS[FACTORS.len() - 1]);
    let wanted = if trips < 2.0 * FIRST_UNROLL {
        trips
    } else {
        FIRST_UNROLL
    };
    scheme.add(
        unroll(name),
        Some("factor"),
        [Knob::new("unroll", name, values, wanted, start)],
    );
}

impl Proposer<'_> {
    /// The jams to start with, among the loops at these depths: each that saves cycles, the best first.
    pub(super) fn jams(&self, core: &Core, depths: &[usize]) -> Vec<(usize, u32)> {
        let mut jams: Vec<(usize, u32)> = Vec::new();
        for factor in FIRST_JAMS {
            let free = depths
                .iter()
                .copied()
                .filter(|at| jams.iter().all(|own| own.0 != *at));
            let with =
                |at: usize| core.cycles(self.processor, &[&jams[..], &[(at, factor)]].concat());
            let best = free.min_by(|&a, &b| with(a).total_cmp(&with(b)));
            let enough = core.cycles(self.processor, &jams) * (1.0 - LEAST_SAVING);
            jams.extend(best.filter(|&at| with(at) < enough).map(|at| (at, factor)));
        }
        jams
    }

    /// `core` has its loops in the order that `earlier` gives them. Those above depth `top` are left alone.
    pub(super) fn add_inner(&self, scheme: &mut Scheme, core: &Core, earlier: &[Step], top: usize) {
        let mut depths = jammable(core, top);
        depths.retain(|&at| self.allows(earlier, jam(&core.loops[at].name, 2, false)));
        let jams = self.jams(core, &depths);
        for at in depths {
            let level = &core.loops[at];
            let chosen = jams.iter().find(|own| own.0 == at).map(|own| own.1);
            let (values, start) = (
                factors(level.trips, LARGEST_JAM),
                Start::on_if(chosen.is_some()),
            );
            let knob = Knob::new(
                "jam",
                &level.name,
                values,
                chosen.unwrap_or(2).into(),
                start,
            );
            let past_tests = self.merges_more_past_tests(&level.name, earlier);
            scheme.add(jam(&level.name, 1, past_tests), Some("factor"), [knob]);
        }
        scheme.estimate = core.cycles(self.processor, &jams);
        self.add_innermost(scheme, core, !jams.is_empty());
    }

    /// Whether a test keeps the copies of an inner loop apart, as `if (x[j] != 0)` does, and need not.
    fn merges_more_past_tests(&self, name: &str, earlier: &[Step]) -> bool {
        let steps = |past_tests| [earlier, &[jam(name, 2, past_tests)]].concat();
        let shortfalls = |past_tests| self.transformer.warnings(&steps(past_tests)).len();
        shortfalls(false) > 0
            && self.attempt(&steps(true)).is_ok()
            && shortfalls(true) < shortfalls(false)
    }

    /// Where the two innermost loops slide along the same array, as in a filter, the jammed copies need the
    /// same elements one iteration apart. Unrolled as far as it is jammed, the loop passes them on without a move.
    pub(super) fn window(&self, core: &Core) -> Option<Scheme> {
        let [.., outer, inner] = &core.loops[..] else {
            return None;
        };
        let mut strides = outer.strides.iter().zip(&inner.strides);
        let slides = strides.any(|both| both == (&Stride::Next, &Stride::Next));
        (slides && self.allows(&[], jam(&outer.name, 2, false))).then_some(())?;
        let values = factors(outer.trips, LARGEST_JAM);
        let width = Knob::new(
            "jam",
            &outer.name,
            values,
            FIRST_JAMS[0].into(),
            Start::Required,
        );
        let mut scheme = Scheme::new("window", &[outer.name()], &[]);
        scheme.add(jam(&outer.name, 1, false), Some("factor"), [width.clone()]);
        scheme.add(carry(&inner.name), None, []);
        scheme.add(unroll(&inner.name), Some("factor"), [width]);
        add_unrolling(&mut scheme, &inner.name, inner.trips / 2.0, Start::Off);
        scheme.estimate = core.least_cycles(1.0);
        Some(scheme)
    }

    /// Where the innermost loop reads one element of the row that it writes, the iterations before that element
    /// are independent, and so are those after it.
    pub(super) fn pivoted(&self, core: &Core) -> Option<Scheme> {
        let (name, at) = (core.innermost().name(), Position::Sum(core.pivot.clone()?));
        let steps = [
            Step::Split {
                r#loop: name.clone(),
                at,
            },
            Step::Peel {
                r#loop: format!("{name}.2"),
                first: 1,
                last: 0,
            },
        ];
        self.attempt(&steps).ok()?;
        let (mut scheme, mut parted) = (Scheme::new("split", &[name], &steps), core.clone());
        parted.loops.last_mut()?.is_chain = false;
        self.add_inner(&mut scheme, &parted, &steps, 0);
        Some(scheme)
    }

    fn add_innermost(&self, scheme: &mut Scheme, core: &Core, is_jammed: bool) {
        let inner = core.innermost();
        let (name, is_vector) = (&*inner.name, core.lanes(self.processor, inner) > 1.0);
        let scalars = Step::ScalarReplace {
            r#loop: name.to_owned(),
            array: None,
        };
        let start = Start::on_if(is_jammed || inner.strides.contains(&Stride::Same));
        scheme.add(scalars, None, [Knob::switch("scalars", name, start)]);
        let is_shared =
            |(at, own): (usize, &Use)| core.uses[..at].iter().any(|other| other.array == own.array);
        if core.uses.iter().enumerate().any(is_shared) {
            scheme.add(
                carry(name),
                None,
                [Knob::switch("carry", name, Start::on_if(!is_vector))],
            );
        }
        if let Some(text) = self.processor.independence.filter(|_| is_vector) {
            let (r#loop, text) = (name.to_owned(), text.to_owned());
            scheme.add(
                Step::Pragma { r#loop, text },
                None,
                [Knob::switch("simd", name, Start::Off)],
            );
        }
        // A compiler that vectorises does better with a loop that is still rolled, and a jam has taken the registers.
        let start = Start::on_if(self.processor.vector_bytes == 0 && !is_jammed);
        add_unrolling(scheme, name, inner.trips, start);
    }
}

/// The depths of the loops to consider, from `top` inward.
pub fn jammable(core: &Core, top: usize) -> Vec<usize> {
    let innermost = core.loops.len() - 1;
    (innermost.saturating_sub(JAMMED).max(top)..innermost).collect()
}
