//! The misses of the passes that one visit skips.
//!
//! A small run replays them all. A large one leaves that to a survey, which replays a few windows.

use std::ops::Range;

use super::effort::Effort;
use super::guards::Digest;
use super::misses::Misses;
use super::nest::Nest;
use super::pages::{Pages, Tour};
use super::reordering::{Rehearsal, Reordering};
use super::replay::{Replay, Site};
use super::survey::{Observation, Survey};
use super::terrain::{Terrain, Trial};
use crate::hardware::sim::cache::Tags;

/// A loop that takes fewer accesses is replayed sooner than it is surveyed.
const LEAST_SURVEYED: f64 = 4000.0;
/// Where a replay looks at each line so many times, a rare conflict can outweigh all other misses, and a survey
/// may not meet it. Such a loop is replayed whole, if a run of its like takes no more than so many accesses.
const MUCH_REUSE: f64 = 6.0;
const MOST_REPLAYED: f64 = 120_000.0;

pub struct Tally {
    replay: Replay,
    passes: u64,
    window: u64,
    effort: Effort,
    surveyed: Option<Box<(Terrain, Survey)>>,
    pages: Pages,
    /// A terrain for [`Self::foresee`], where there is no survey.
    lookout: Option<Option<Terrain>>,
    /// In L1, and in the TLB.
    reordering: [Reordering; 2],
    /// The share of L1's misses that miss in L2 too, though it has just had their lines.
    missed_again: f64,
    /// All but the misses of passes that were only swept.
    counted: Misses,
}

/// The caches at the start of a sample.
pub struct Outset {
    trial: Trial,
    /// Those of L1, and of the TLB.
    tags: [Option<Tags>; 2],
}

impl Tally {
    /// For these passes, in windows of so many. Their route has the share `reach` of the run.
    pub fn new(
        nest: Nest,
        passes: Range<u64>,
        window: u64,
        effort: Effort,
        reach: f64,
        site: &mut Site,
    ) -> Option<Self> {
        let (work, mut surveyed) = (nest.loops[0].work, None);
        if passes.end as f64 * work > LEAST_SURVEYED {
            let terrain = Terrain::of(nest.streams(0), window, site.patterns, site.hierarchy)?;
            let is_risky = passes.end as f64 * work <= MOST_REPLAYED * reach
                && window as f64 * work > MUCH_REUSE * terrain.new_lines();
            let survey =
                || Survey::new(passes.clone(), window, effort, Digest(site.work.to_bits()));
            surveyed = (!is_risky).then(|| Box::new((terrain, survey())));
        }
        Some(Self::with(surveyed, nest, passes.end, window, effort))
    }

    /// One that replays all of so many passes.
    pub fn whole(nest: Nest, passes: u64, window: u64) -> Self {
        Self::with(None, nest, passes, window, Effort::FULL)
    }

    fn with(
        surveyed: Option<Box<(Terrain, Survey)>>,
        nest: Nest,
        passes: u64,
        window: u64,
        effort: Effort,
    ) -> Self {
        Self {
            replay: Replay::new(nest, surveyed.is_none()),
            passes,
            window,
            effort,
            surveyed,
            pages: Pages::default(),
            lookout: None,
            reordering: Default::default(),
            missed_again: 0.0,
            counted: Misses::default(),
        }
    }

    /// Tells the survey what is at stake.
    pub fn set_effort(&mut self, effort: Effort) {
        self.effort = effort;
        if let Some((_, survey)) = self.surveyed.as_deref_mut() {
            survey.effort = effort;
        }
    }

    /// The effort that the next observed window deserves.
    pub fn effort_of_window(&self) -> Effort {
        match self.surveyed.as_deref() {
            Some((_, survey)) => survey.effort_of_window(),
            None => self.effort.of_window((self.passes / self.window).max(1), 1),
        }
    }

    /// The pass with which the survey wants the next window observed.
    pub fn due(&self) -> u64 {
        self.surveyed
            .as_deref()
            .map_or(u64::MAX, |(_, survey)| survey.due)
    }

    /// The lines that the window which begins with this pass will find missing in L2.
    pub fn foresee(&mut self, pass: u64, site: &mut Site) -> Option<i64> {
        let streams = self.replay.nest.streams(0);
        let new = || Terrain::of(streams, self.window, site.patterns, site.hierarchy);
        let terrain = match self.surveyed.as_deref() {
            Some((terrain, _)) => terrain,
            None => self.lookout.get_or_insert_with(new).as_ref()?,
        };
        terrain.missing(streams, pass, site.hierarchy)
    }

    pub fn begin_sample(&self, pass: u64, site: &mut Site) -> Outset {
        let terrain = self.surveyed.as_deref().map(|(terrain, _)| terrain);
        Outset {
            tags: site
                .hierarchy
                .data
                .tags()
                .map(|tags| Some(tags?.snapshot())),
            trial: terrain.map_or([None; 2], |terrain| {
                self.replay.try_out(0, terrain, pass, site)
            }),
        }
    }

    /// Notes what the sample that began with `pass` missed, and cost. It `is_whole` if it skipped nothing.
    pub fn end_sample(
        &mut self,
        outset: Outset,
        pass: u64,
        misses: Misses,
        work: f64,
        is_whole: bool,
    ) {
        for ((reordering, tags), misses) in self
            .reordering
            .iter_mut()
            .zip(outset.tags)
            .zip([misses.l1, misses.tlb])
        {
            reordering.sample = tags.map(|tags| Rehearsal {
                pass,
                tags,
                misses,
                is_whole,
            });
        }
        if let Some((terrain, survey)) = self.surveyed.as_deref_mut() {
            let seen = Observation {
                pass,
                trial: outset.trial,
                misses,
                is_sample: true,
                work,
            };
            survey.observe(terrain, seen);
        }
    }

    /// Takes the caches and the TLB through these passes, which end where a window is due, or are that window.
    pub fn skip(&mut self, passes: Range<u64>, site: &mut Site) -> Misses {
        let is_due = self.due() <= passes.start && passes.end - passes.start == self.window;
        let tlb = self.translate(passes.clone(), site);
        let translated = Misses {
            tlb: self.in_pipeline(1, tlb, passes.end - passes.start, site, Self::translate),
            ..Misses::default()
        };
        self.counted += translated;
        let mut surveyed = self.surveyed.take();
        let misses = match surveyed.as_deref_mut() {
            Some((terrain, survey)) if !is_due => {
                self.replay.pass_over(0, terrain, survey, passes, site)
            }
            Some((terrain, survey)) => {
                let effort = survey.effort_of_window();
                let mut seen = self.replay.observe(0, terrain, effort, passes.start, site);
                seen.misses = self.count(seen.misses, self.window, effort, site);
                let misses = seen.misses;
                survey.observe(terrain, seen);
                misses
            }
            None => {
                let misses = self.replay.run(0, passes.clone(), self.effort, site) + site.flush();
                self.count(misses, passes.end - passes.start, self.effort, site)
            }
        };
        self.surveyed = surveyed;
        misses + translated
    }

    /// Those of all passes that were skipped.
    pub fn misses(&self) -> Misses {
        let swept = self
            .surveyed
            .as_deref()
            .map(|(_, survey)| survey.swept_misses());
        self.counted + swept.unwrap_or_default()
    }

    /// Counts what the pipeline would make of the misses of so many replayed passes.
    fn count(&mut self, replayed: Misses, passes: u64, effort: Effort, site: &mut Site) -> Misses {
        let replay = |tally: &mut Self, window, site: &mut Site| {
            let again = tally.replay.run(0, window, effort, site) + site.flush();
            tally.missed_again = again.l2 as f64 / again.l1.max(1) as f64;
            again.l1
        };
        let l1 = self.in_pipeline(0, replayed.l1, passes, site, replay);
        let l2 = (replayed.l2 + ((l1 - replayed.l1) as f64 * self.missed_again) as i64).max(0);
        let misses = Misses { l1, l2, ..replayed };
        self.counted += misses;
        misses
    }

    /// Corrects the replayed misses of so many passes in L1 or the TLB. If need be, `replay` does the latest sample again.
    fn in_pipeline(
        &mut self,
        kind: usize,
        replayed: i64,
        passes: u64,
        site: &mut Site,
        replay: impl FnOnce(&mut Self, Range<u64>, &mut Site) -> i64,
    ) -> i64 {
        let in_window = (replayed as f64 * self.window as f64 / passes as f64) as i64;
        if let Some(mut sample) = self.reordering[kind].suspect(in_window) {
            let mut swap = |site: &mut Site| {
                if let Some(tags) = &mut site.hierarchy.data.tags()[kind] {
                    std::mem::swap(*tags, &mut sample.tags);
                }
            };
            swap(site);
            let again = replay(self, sample.pass..sample.pass + self.window, site);
            swap(site);
            self.reordering[kind].learn(sample.misses, again, sample.is_whole);
        }
        self.reordering[kind].corrected(replayed)
    }

    /// The misses of these passes in the TLB.
    fn translate(&mut self, passes: Range<u64>, site: &mut Site) -> i64 {
        let Some(tlb) = &mut site.hierarchy.data.tlb else {
            return 0;
        };
        let share = (passes.end - passes.start) as f64 / self.passes as f64;
        let mut tour = Tour {
            pages: &mut self.pages,
            nest: &mut self.replay.nest,
            patterns: site.patterns,
            tlb: &mut tlb.tags,
            work: 0.0,
        };
        let misses = tour.misses(0, passes, self.effort.work() * share);
        site.deadline.has_passed(tour.work as u64);
        misses.round() as i64
    }
}
