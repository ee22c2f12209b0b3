//! What is worth trying on a kernel, for `itercomp tune`.
//!
//! A *core* is a loop whose own statements do a real share of the work, with the loops around it. A *scheme* is a
//! list of steps whose numbers, the *knobs*, are left open. A *part* is a core or a group of cores, with the schemes
//! for it. Schemes come from how the core reuses data, from its dependences and from the machine. None is trusted:
//! every variant is proved like any other, and measured.

mod blocks;
mod core;
mod estimate;
mod groups;
mod inner;
mod orders;
mod rows;
mod scheme;
mod sweeps;
#[cfg(test)]
mod tests;
mod tiles;

use super::names::Catalogue;
use super::weigh::UNKNOWN_TRIPS;
use super::{Step, Transformer};
use crate::loops::analysis::Profile;
use crate::loops::ir::{Constant, Name, Var};
use crate::loops::refusal::{Failure, Refusal, WayOut};
use core::Core;
pub use scheme::{Knob, Scheme, Start};
use std::cell::RefCell;

/// A core with less of the work than this cannot repay the evaluations that it would take.
const LEAST_SHARE: f64 = 0.02;
const MOST_CORES: usize = 8;

/// All that proposals know of a processor and its compiler.
#[derive(Clone, Debug, PartialEq)]
pub struct Processor {
    /// The bytes of each data cache that a core has to itself, the nearest first. Without one, nothing is tiled.
    pub caches: Vec<u64>,
    /// 0 if the compiler does not vectorise.
    pub vector_bytes: u64,
    /// For floating-point numbers or vectors.
    pub registers: u32,
    /// The cycles from one floating-point addition to the next that needs it.
    pub latency: f64,
    /// What tells the compiler that a loop's iterations do not overlap, if anything does.
    pub independence: Option<&'static str>,
}

/// Some of the kernel's loops, of whose schemes a variant takes at most one.
pub struct Part {
    /// A loop that stands for it.
    pub name: Name,
    /// Its share of the kernel's time, as an estimate.
    pub share: f64,
    /// The numbers of its cores. Parts with one in common exclude each other.
    pub cores: Vec<usize>,
    /// The most promising first.
    pub schemes: Vec<Scheme>,
}

pub struct Proposal {
    /// Groups come first, since their steps need the loops as the source has them.
    pub parts: Vec<Part>,
    /// A refusal that the user's word would lift.
    pub obstacle: Option<Refusal>,
}

/// What the files of this folder propose with.
struct Proposer<'a> {
    transformer: &'a Transformer,
    processor: &'a Processor,
    obstacle: RefCell<Option<Refusal>>,
}

impl Transformer {
    /// Without a profile, `values` gives the kernel's arguments, and every branch counts as taken.
    pub fn propose(
        &self,
        values: &dyn Fn(&Var) -> Option<Constant>,
        profile: Option<&Profile>,
        processor: &Processor,
    ) -> Proposal {
        let profile = self.telling(profile);
        let proposer = Proposer {
            transformer: self,
            processor,
            obstacle: RefCell::default(),
        };
        let paths = self.paths(values, profile);
        let paths = paths.iter().filter(|path| path.work > 0.0);
        let cores: Vec<Core> = paths.map(|path| Core::of(path, &self.memory)).collect();
        let uncounted = self.uncounted_loops(profile);
        let times = cores.iter().map(|core| core.time(processor));
        let shares = shares(times.chain(uncounted.iter().map(|(_, passes)| *passes)));
        let mut parts = proposer.groups(&cores, &shares);
        for (at, &share) in shares.iter().enumerate().filter(|own| *own.1 > 0.0) {
            let (name, schemes) = match cores.get(at) {
                Some(core) => {
                    let is_alone = cores
                        .iter()
                        .zip(&shares)
                        .filter(|(own, share)| {
                            **share > 0.0 && own.loops[0].name == core.loops[0].name
                        })
                        .count()
                        == 1;
                    let schemes = proposer.schemes(core, is_alone);
                    (core.innermost().name.clone(), schemes)
                }
                None => {
                    let name = &uncounted[at - cores.len()].0;
                    (name.clone(), vec![inner::only_unrolled(name)])
                }
            };
            parts.push(Part::new(name, share, vec![at], schemes));
        }
        Proposal {
            parts,
            obstacle: proposer.obstacle.take(),
        }
    }

    /// The innermost loops that can only be unrolled, with their passes.
    fn uncounted_loops(&self, profile: Option<&Profile>) -> Vec<(Name, f64)> {
        let catalogue = Catalogue::new(&self.original);
        let loops = &catalogue.loops;
        let is_innermost = |at: &usize| loops.iter().all(|inner| inner.parent != Some(*at));
        let weighed = |at: usize| {
            let guess = UNKNOWN_TRIPS.powi(catalogue.lineage(at).count() as i32);
            let passes = profile.map_or(guess, |own| own.runs(loops[at].origin).passes);
            Some((catalogue.irregular(&loops[at].names[0])?, passes))
        };
        (0..loops.len())
            .filter(is_innermost)
            .filter_map(weighed)
            .collect()
    }
}

/// Each time as a share of all, or 0 if it is not among those that matter.
fn shares(times: impl Iterator<Item = f64>) -> Vec<f64> {
    let times: Vec<f64> = times.collect();
    let all = times.iter().sum::<f64>().max(f64::MIN_POSITIVE);
    let mut order: Vec<usize> = (0..times.len()).collect();
    order.sort_by(|&a, &b| times[b].total_cmp(&times[a]));
    let mut shares = vec![0.0; times.len()];
    for (rank, at) in order.into_iter().take(MOST_CORES).enumerate() {
        if rank == 0 || times[at] >= LEAST_SHARE * all {
            shares[at] = times[at] / all;
        }
    }
    shares
}

impl Part {
    fn new(name: Name, share: f64, cores: Vec<usize>, mut schemes: Vec<Scheme>) -> Self {
        schemes.sort_by(|a, b| a.estimate.total_cmp(&b.estimate));
        Self {
            name,
            share,
            cores,
            schemes,
        }
    }

    pub fn excludes(&self, other: &Self) -> bool {
        self.cores.iter().any(|core| other.cores.contains(core))
    }
}

impl Proposer<'_> {
    /// `is_alone` if its nest has no other core. Those of one nest are tiled in time together.
    fn schemes(&self, core: &Core, is_alone: bool) -> Vec<Scheme> {
        let special = [self.rows(core), self.window(core), self.pivoted(core)];
        let in_time = if is_alone {
            self.sweeps(&[core])
        } else {
            Vec::new()
        };
        [
            self.blocks(core),
            special.into_iter().flatten().collect(),
            self.orders(core),
            in_time,
        ]
        .concat()
    }

    /// Tries steps, and remembers the first refusal that only the user can lift.
    fn attempt(&self, steps: &[Step]) -> Result<(), Failure> {
        let outcome = self.transformer.attempt(steps).map(drop);
        if let Err(Failure::Refused(refusal)) = &outcome
            && matches!(refusal.way_out(), Some(WayOut::NoAlias | WayOut::OneArray))
        {
            (self.obstacle.borrow_mut()).get_or_insert_with(|| (**refusal).clone());
        }
        outcome
    }

    fn allows(&self, earlier: &[Step], step: Step) -> bool {
        self.attempt(&[earlier, &[step]].concat()).is_ok()
    }
}
