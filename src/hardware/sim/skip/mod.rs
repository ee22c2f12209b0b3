//! Skips passes of a loop that repeat earlier ones, at any depth of a nest.
//!
//! `docs/loop-skipping.md` defines the words used here, and works one example. In short: `lookahead`
//! proves that a *stretch* of passes takes one route, at addresses that move by fixed steps. A `visit`
//! takes a few windows of them through the pipeline as *samples*, which give the time of a pass and the
//! price of a miss. Its `tally` finds the misses of the others. A short stretch gets a `brief` visit.

mod backlog;
mod brief;
mod code;
mod effort;
mod footprint;
mod guards;
mod level;
mod lookahead;
mod misses;
mod nest;
mod pages;
mod patterns;
mod proved;
mod reordering;
mod replay;
mod sample;
mod state;
mod streams;
mod stretch;
mod surplus;
mod survey;
mod tally;
mod terrain;
mod visit;

use std::ops::{Range, RangeInclusive};
use std::rc::Rc;

use self::brief::Brief;
use self::effort::{WORK_OF_INSTRUCTION, Weight};
use self::lookahead::{Lookahead, Notes};
use self::patterns::Patterns;
use self::proved::{Known, Proved};
use self::replay::Site;
use self::sample::Costs;
use self::streams::Streamer;
use self::stretch::Stretch;
use self::visit::Visit;
use super::deadline::Deadline;
use super::feeder::Feeder;
use super::memo::{Memo, State};
use crate::hardware::machine::Activity;

/// A stretch with the instructions of fewer windows gets only a brief visit.
const LEAST_WINDOWS: u64 = 5;
/// Over so many instructions, it matters little what was in the pipeline at either end.
const WINDOW: u64 = 1400;
/// A run of fewer instructions is simulated whole, as that takes less time than compiling it did.
const LEAST_RUN: u64 = 20_000;
/// The tasks that a look-ahead may run.
const LOOKAHEAD_BUDGET: u64 = 1 << 16;
/// What it is taken to cost when a proof is at hand.
const LEAST_TASKS: u64 = 20;
/// After a look-ahead has found nothing to skip, its loop is left alone for this many instructions a
/// task, so that looking in vain stays a small part of the run.
const PATIENCE: u64 = 8;
/// That wait doubles with each failure in a row, this many times.
const MOST_DOUBLINGS: u32 = 8;

/// How far the memoised pipeline has come.
pub struct Progress<'p> {
    pub memo: &'p mut Memo,
    pub deadline: &'p Deadline,
    pub state: State,
    /// All that has been collected from the memo.
    pub activity: Activity,
    /// What skipping has cost, in accesses replayed.
    pub work: f64,
    /// The sum of the standard errors of all cycles that were charged.
    pub doubt: f64,
    pub streamer: Streamer,
}

impl Progress<'_> {
    fn site<'a>(&'a mut self, feeder: &'a mut Feeder, patterns: &'a Patterns) -> Site<'a> {
        Site {
            hierarchy: &mut feeder.hierarchy,
            patterns,
            deadline: self.deadline,
            streamer: &mut self.streamer,
            work: &mut self.work,
        }
    }
}

/// What is being done with a loop's stretch.
enum Stay {
    Long(Box<Visit>),
    Brief(Box<Brief>),
}

impl Stay {
    /// The count of instructions at which it wants to hear of the run again.
    fn next_mark(&self) -> u64 {
        match self {
            Self::Long(visit) => visit.next_mark(),
            Self::Brief(visit) => visit.next_mark(),
        }
    }

    /// The counts of instructions between which its passes lie, and whether it has skipped any.
    fn outcome(&self) -> (Range<u64>, bool) {
        match self {
            Self::Long(visit) => (visit.span(), visit.skipped > 0),
            Self::Brief(visit) => (visit.span(), visit.skipped > 0),
        }
    }
}

#[derive(Default)]
struct Loop {
    stay: Option<Stay>,
    costs: Costs,
    has_run: bool,
    /// Whether a brief visit has found that its passes differ too much.
    is_uneven: bool,
    /// Attempts in a row that skipped nothing.
    failures: u32,
    /// Whether to look ahead at the next pass, rather than only when the loop is entered.
    resumes: bool,
}

pub struct Skipper {
    /// By the number of their first block.
    loops: Vec<Loop>,
    notes: Notes,
    proved: Proved,
    /// The count of instructions that the run may not pass.
    limit: u64,
    foreseen: u64,
    /// For each visit whose window is in the pipeline, the outermost first: where that ends, and its weight.
    windows: Vec<(u64, Weight)>,
    /// If not, it only looks out for the limit.
    skips: bool,
}

impl Skipper {
    pub fn new(limit: u64, skips: bool) -> Self {
        Self {
            loops: Vec::new(),
            notes: Notes::default(),
            proved: Proved::default(),
            limit,
            foreseen: 0,
            windows: Vec::new(),
            skips,
        }
    }

    /// Whether the program is known to run past the limit.
    pub fn foresees_excess(&self) -> bool {
        self.foreseen > self.limit
    }

    /// The right path is about to begin a pass of the loop that starts with this block.
    #[inline(never)]
    pub fn arrive(&mut self, header: usize, feeder: &mut Feeder, progress: &mut Progress) {
        if self.loops.len() <= header {
            self.loops.resize_with(header + 1, Loop::default);
        }
        let now = feeder.instructions();
        self.windows.retain(|&(end, _)| end > now);
        let known = (self.loops[header].stay.take()).filter(|stay| stay.next_mark() == now);
        let Some(mut stay) = known.or_else(|| self.look_ahead(header, feeder, progress)) else {
            return;
        };
        let (state, patterns) = (&mut self.loops[header], &self.notes.patterns);
        let goes_on = stay.next_mark() > now
            || match &mut stay {
                Stay::Long(visit) => visit.mark(&mut state.costs, feeder, progress, patterns),
                Stay::Brief(visit) => visit.mark(feeder, progress, patterns),
            };
        state.is_uneven |= matches!(&stay, Stay::Brief(visit) if visit.was_uneven);
        let (wake_at, (span, has_skipped)) =
            (&mut feeder.blocks.all[header].wake_at, stay.outcome());
        if goes_on {
            *wake_at = stay.next_mark();
            if let Stay::Long(visit) = &stay {
                self.windows.push((visit.next_mark(), visit.weight()));
            }
            state.stay = Some(stay);
        } else if has_skipped {
            (*wake_at, state.failures) = (span.end, 0);
        } else {
            // Leaves out the next visits: none at first, and then ever more.
            *wake_at = span.start + ((span.end - span.start) << state.failures.min(MOST_DOUBLINGS));
            state.failures += 1;
        }
    }

    fn look_ahead(
        &mut self,
        header: usize,
        feeder: &mut Feeder,
        progress: &mut Progress,
    ) -> Option<Stay> {
        let (block, now) = (&feeder.blocks.all[header], feeder.instructions());
        let body = block.code.start as usize..=block.loop_end? as usize;
        let state = &mut self.loops[header];
        let is_first = !std::mem::replace(&mut state.has_run, true);
        let entering = feeder
            .latest()
            .map_or(is_first, |latest| !body.contains(&latest));
        if !std::mem::take(&mut state.resumes) && !entering {
            return None;
        }
        let (stretch, spent) = self.find_stretch(header, &body, feeder, progress);
        let is_found = stretch.is_some();
        let stay = stretch
            .filter(|_| !progress.deadline.has_passed(spent))
            .and_then(|stretch| self.plan(stretch, feeder, progress));
        let state = &mut self.loops[header];
        // A loop's first pass often differs from the rest.
        state.resumes = entering && !is_found && state.failures == 0;
        state.failures += u32::from(stay.is_none());
        if stay.is_none() && !state.resumes {
            feeder.blocks.all[header].wake_at =
                now + ((spent * PATIENCE) << state.failures.min(MOST_DOUBLINGS));
        }
        stay
    }

    /// Also gives the tasks that it ran.
    fn find_stretch(
        &mut self,
        header: usize,
        body: &RangeInclusive<usize>,
        feeder: &mut Feeder,
        progress: &mut Progress,
    ) -> (Option<Rc<Stretch>>, u64) {
        let is_visited = |own: &Loop| {
            (own.stay.as_ref()).is_some_and(|stay| stay.next_mark() >= feeder.instructions())
        };
        if self.notes.patterns.are_many() && !self.loops.iter().any(is_visited) {
            (self.notes.patterns, self.proved) = Default::default();
        }
        let (now, long) = (feeder.instructions(), LEAST_WINDOWS * WINDOW);
        let least = if self.loops[header].is_uneven {
            long
        } else {
            Brief::least_instructions(&progress.memo.pipeline.timing)
        };
        match self.proved.at(now, least, &self.notes.patterns) {
            Known::Stretch(stretch) => return (Some(stretch), LEAST_TASKS),
            Known::TooShort => return (None, LEAST_TASKS),
            Known::Nothing => {}
        }
        let mut lookahead = Lookahead::new(
            &mut feeder.blocks,
            &mut progress.memo.shapes,
            &mut feeder.executor,
            &mut self.notes,
            LOOKAHEAD_BUDGET,
        );
        let stretch = lookahead.stretch(body, [least, long], now);
        let spent = LOOKAHEAD_BUDGET - lookahead.budget;
        progress.work += spent as f64 * WORK_OF_INSTRUCTION;
        (stretch.map(|own| self.proved.add(own)), spent)
    }

    fn plan(
        &mut self,
        stretch: Rc<Stretch>,
        feeder: &mut Feeder,
        progress: &mut Progress,
    ) -> Option<Stay> {
        let (instructions, patterns) = (
            stretch.passes * stretch.pass_instructions,
            &self.notes.patterns,
        );
        self.foreseen = self
            .foreseen
            .max(feeder.instructions().saturating_add(instructions));
        (self.skips && (LEAST_RUN..=self.limit).contains(&self.foreseen)).then_some(())?;
        if instructions + stretch.pass_instructions < LEAST_WINDOWS * WINDOW {
            return Brief::plan(stretch, &progress.memo.pipeline.timing, feeder, patterns)
                .map(|visit| Stay::Brief(Box::new(visit)));
        }
        let whole = Weight::of_run(self.foreseen);
        let weight = self.windows.last().map_or(whole, |window| window.1);
        let mut visit = Visit::plan(stretch, WINDOW, weight, feeder, progress, patterns)?;
        if code::fetch_ahead(&self.notes.new_blocks, self.foreseen, feeder) {
            self.notes.new_blocks.clear();
        } else {
            visit.leave_first_pass();
        }
        Some(Stay::Long(Box::new(visit)))
    }
}
