//! The branch predictor: looked up at fetch, and trained at commit.

use super::program::Op;
use crate::hardware::machine::{self, PredictorKind};

/// Branches are known by their index in the code, which stands for their address.
pub struct Predictor {
    bimodal: Counters,
    /// The global table, and the one that chooses it over the bimodal table.
    combined: Option<(Counters, Counters)>,
    history: u32,
    history_mask: u32,
    /// The branch target buffer: set by set, the most recently used first.
    targets: Vec<(u32, u32)>,
    target_ways: usize,
    target_set_mask: usize,
    returns: Vec<u32>,
    /// The top of the return stack, which is all that a recovery repairs.
    pub return_top: usize,
    /// The mispredictions of untrained counters, which no later pass repeats.
    pub blunders: u64,
}

/// A prediction, with what its training will need.
#[derive(Clone, Copy, Default)]
pub struct Guess {
    branch: u32,
    history: u32,
    conditional: bool,
    bimodal: bool,
    global: bool,
    /// The predicted direction.
    pub taken: bool,
    /// Where fetch goes on: after the branch, unless it is predicted taken and has a known target.
    pub next: u32,
}

/// The changes that take a counter from undecided to sure.
const LESSONS: u8 = 2;

/// Two-bit counters.
struct Counters {
    values: Vec<u8>,
    /// How often each has changed, as far as learning can account for, and the sum of that.
    changes: Vec<u8>,
    lessons: u64,
}

impl Counters {
    /// Undecided: weakly against and weakly in favour, in turn.
    fn new(entries: u32) -> Self {
        let mut counters = [1, 2].repeat(entries.div_ceil(2) as usize);
        counters.truncate(entries as usize);
        Self {
            changes: vec![0; counters.len()],
            values: counters,
            lessons: 0,
        }
    }

    #[inline(always)]
    fn says(&self, index: u32) -> bool {
        self.values[index as usize & (self.values.len() - 1)] >= 2
    }

    fn is_untrained(&self, index: u32) -> bool {
        self.changes[index as usize & (self.values.len() - 1)] == 0
    }

    #[inline(always)]
    fn train(&mut self, index: u32, outcome: bool) {
        let index = index as usize & (self.values.len() - 1);
        let counter = &mut self.values[index];
        if *counter != if outcome { 3 } else { 0 } {
            let change = if outcome { 1 } else { -1 };
            *counter = counter.wrapping_add_signed(change);
            let is_lesson = self.changes[index] < LESSONS;
            self.changes[index] += u8::from(is_lesson);
            self.lessons += u64::from(is_lesson);
        }
    }
}

const NO_BRANCH: u32 = u32::MAX;

impl Predictor {
    pub fn new(tables: &machine::Predictor) -> Self {
        let combined = || {
            (
                Counters::new(tables.global_entries),
                Counters::new(tables.chooser_entries),
            )
        };
        Self {
            bimodal: Counters::new(tables.bimodal_entries),
            combined: (tables.kind == PredictorKind::Combined).then(combined),
            history: 0,
            history_mask: (1 << tables.history_bits) - 1,
            targets: vec![(NO_BRANCH, NO_BRANCH); (tables.btb_sets * tables.btb_ways) as usize],
            target_ways: tables.btb_ways as usize,
            target_set_mask: tables.btb_sets as usize - 1,
            returns: vec![0; tables.return_stack_entries as usize],
            return_top: 0,
            blunders: 0,
        }
    }

    #[inline(always)]
    pub fn predict(&mut self, branch: u32, op: Op) -> Guess {
        let conditional = matches!(op, Op::Branch(_));
        let mut guess = Guess {
            branch,
            history: self.history,
            conditional,
            taken: true,
            next: branch + 1,
            ..Guess::default()
        };
        if conditional {
            guess.bimodal = self.bimodal.says(branch);
            guess.taken = guess.bimodal;
            if let Some((global, chooser)) = &self.combined {
                guess.global = global.says(self.history);
                guess.taken = if chooser.says(branch) {
                    guess.global
                } else {
                    guess.bimodal
                };
            }
        } else if let Some(next) = self.use_return_stack(branch, op) {
            return Guess { next, ..guess };
        }
        if guess.taken
            && let Some(&(_, target)) = self
                .target_set(branch)
                .iter()
                .find(|entry| entry.0 == branch)
        {
            guess.next = target;
        }
        guess
    }

    /// Whether its guesses depend on those before, so that it can fall into one of several patterns.
    pub fn has_history(&self) -> bool {
        self.combined.is_some()
    }

    /// How many counters have begun to learn. While that grows, it predicts worse than it will.
    pub fn lessons(&self) -> u64 {
        let combined = self.combined.iter();
        self.bimodal.lessons
            + combined
                .map(|(global, chooser)| global.lessons + chooser.lessons)
                .sum::<u64>()
    }

    /// Whether the counter behind a guess had learnt nothing yet.
    fn was_untrained(&self, guess: Guess) -> bool {
        match &self.combined {
            Some((global, _))
                if guess.global == guess.taken && global.is_untrained(guess.history) =>
            {
                true
            }
            _ => guess.bimodal == guess.taken && self.bimodal.is_untrained(guess.branch),
        }
    }

    /// Pushes for a call, and pops for a return.
    fn use_return_stack(&mut self, branch: u32, op: Op) -> Option<u32> {
        let (top, entries) = (self.return_top, self.returns.len());
        match op {
            Op::Call | Op::CallIndirect if entries > 0 => {
                self.return_top = (top + 1) % entries;
                self.returns[self.return_top] = branch + 1;
                None
            }
            Op::Return if entries > 0 => {
                self.return_top = (top + entries - 1) % entries;
                Some(self.returns[top])
            }
            _ => None,
        }
    }

    /// Learns that the branch went on to `next`. True if its direction had been guessed wrongly.
    #[inline(always)]
    pub fn train(&mut self, guess: Guess, next: u32) -> bool {
        let taken = !guess.conditional || next != guess.branch + 1;
        if taken != guess.taken {
            self.blunders += u64::from(self.was_untrained(guess));
        }
        if guess.conditional {
            self.bimodal.train(guess.branch, taken);
            if let Some((global, chooser)) = &mut self.combined {
                global.train(guess.history, taken);
                if guess.global != guess.bimodal {
                    chooser.train(guess.branch, guess.global == taken);
                }
                self.history = (self.history << 1 | u32::from(taken)) & self.history_mask;
            }
        }
        if taken {
            let set = self.target_set(guess.branch);
            if set[0].0 != guess.branch {
                let way = set
                    .iter()
                    .position(|entry| entry.0 == guess.branch)
                    .unwrap_or(set.len() - 1);
                set[..=way].rotate_right(1);
            }
            set[0] = (guess.branch, next);
        }
        taken != guess.taken
    }

    #[inline(always)]
    fn target_set(&mut self, branch: u32) -> &mut [(u32, u32)] {
        &mut self.targets[(branch as usize & self.target_set_mask) * self.target_ways..]
            [..self.target_ways]
    }
}
