//! How much care a piece of a run deserves.

/// The standard error that the cycles of a whole run may get from one level of its loops.
const ERROR: f64 = 0.0065;
/// However little a piece matters, its own standard error stays below this, as like pieces err alike.
const WORST_ERROR: f64 = 0.03;
/// Windows that agree do not show that all do. So a run of n instructions looks at further ones for as
/// long as it takes to replay this many times the root of n accesses: larger runs can afford more.
const WORK: f64 = 40.0;
/// Conflicts come and go as streams drift. So the whole of a run observes so many windows after its first.
const WINDOWS: f64 = 2.0;
/// Until more is known, the effort for a loop is shared among so many windows.
const LIKELY_OBSERVED: u64 = 3;
/// A run of fewer instructions is allowed less error, in proportion: its loops are too short for their windows
/// to be typical, and its samples cost little beside compiling it.
const SMALL_RUN: f64 = 1e6;
/// From so many instructions on, simulating is a small part of what a point costs, and more care is taken.
const LARGE_RUN: f64 = 2e7;
/// The accesses that can be replayed while one instruction goes through the pipeline.
pub const WORK_OF_INSTRUCTION: f64 = 3.0;

#[derive(Clone, Copy)]
pub struct Effort {
    /// The share of the run that the piece stands for, with all those that will be taken to be like it.
    pub share: f64,
    /// About how long the piece itself takes.
    pub cycles: f64,
    /// About how many cycles a miss costs in L1, in L2 and in the TLB.
    pub prices: [f64; 3],
    /// The instructions of the run, as far as they are foreseen.
    pub run: u64,
}

impl Effort {
    /// For a piece of which nothing is left out.
    pub const FULL: Self = Self {
        share: 1.0,
        cycles: 0.0,
        prices: [0.0; 3],
        run: u64::MAX,
    };

    /// The standard error allowed in the piece's cycles. Errors add up as squares, so small shares get more.
    pub fn allowed_cycles(&self) -> f64 {
        let smallness = (self.run as f64 / SMALL_RUN).min(1.0);
        self.cycles * (ERROR / self.share.sqrt()).min(WORST_ERROR) * smallness
    }

    /// What it may spend on windows that no known error calls for.
    pub fn work(&self) -> f64 {
        self.share * WORK * (self.run as f64).sqrt()
    }

    /// The windows to observe, if they may differ and nothing else is known.
    pub fn windows(&self) -> f64 {
        1.0 + WINDOWS * self.share.sqrt() * (self.run as f64 / 1e6).powf(0.1) * self.boost()
    }

    /// How many times as many a large run observes, at each level of its loops.
    pub fn boost(&self) -> f64 {
        (self.run as f64 / LARGE_RUN).max(1.0).powf(0.2)
    }

    /// That of one of the piece's windows, if so many of them are observed.
    pub fn of_window(self, windows: u64, observed: u64) -> Self {
        Self {
            share: self.share / observed.max(LIKELY_OBSERVED).min(windows) as f64,
            cycles: self.cycles / windows as f64,
            ..self
        }
    }

    /// That of a part of the piece.
    pub fn part(self, fraction: f64) -> Self {
        Self {
            share: self.share * fraction,
            cycles: self.cycles * fraction,
            ..self
        }
    }
}

/// What one instruction that goes through the pipeline stands for, as shares of the run.
#[derive(Clone, Copy)]
pub struct Weight {
    /// Itself, and its part of the passes that are not observed.
    pub share: f64,
    /// All that take its route. They are timed by the same samples, so they err alike.
    pub reach: f64,
    /// The instructions of the run.
    pub run: u64,
}

impl Weight {
    /// Outside any visit.
    pub fn of_run(run: u64) -> Self {
        let share = 1.0 / run as f64;
        Self {
            share,
            reach: share,
            run,
        }
    }
}
