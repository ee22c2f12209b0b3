//! How the passes of a stretch are grouped, and when the first-level cache repeats itself over them.

use super::footprint::{Footprint, Group};
use super::patterns::Patterns;
use super::scout::Stretch;
use crate::sim::cache::Tags;
use crate::sim::hierarchy::Hierarchy;
use crate::sim::program::Instruction;

/// Accesses that move alike count for the choice of a period from this share of all accesses.
const HEAVY_SHARE: f64 = 0.05;

/// In each period the accesses fall into lines in the same way.
#[derive(Clone, Copy, Debug)]
pub struct Periods {
    /// The passes before the first, which warm the caches and the pipeline.
    pub lead: u64,
    /// In each.
    pub passes: u64,
    pub count: u64,
}

/// The accesses of a pass, by their step from pass to pass.
pub struct Weights(Vec<(i64, f64)>);

impl Weights {
    pub fn of(stretch: &Stretch, patterns: &Patterns) -> Self {
        let mut weights: Vec<(i64, f64)> = Vec::new();
        for &(access, step) in &stretch.accesses {
            let count: f64 = patterns.loops(access.pattern).map(|repeat| repeat.times as f64).product();
            match weights.iter_mut().find(|weight| weight.0 == step) {
                Some(weight) => weight.1 += count,
                None => weights.push((step, count)),
            }
        }
        Self(weights)
    }

    pub fn total(&self) -> f64 {
        self.0.iter().map(|weight| weight.1).sum()
    }

    fn heavy_steps(&self) -> impl Iterator<Item = i64> + Clone {
        let least = HEAVY_SHARE * self.total();
        self.0.iter().filter(move |weight| weight.1 >= least).map(|weight| weight.0)
    }
}

/// The least number of steps that add up to a multiple of the power of two `bytes`.
fn cycle(step: i64, bytes: u64) -> u64 {
    bytes >> step.trailing_zeros().min(bytes.ilog2())
}

fn way_bytes(cache: &Tags) -> u64 {
    cache.sets() * cache.line_bytes()
}

impl Periods {
    pub fn of(stretch: &Stretch, weights: &Weights, hierarchy: &Hierarchy) -> Option<Self> {
        let all = stretch.passes + u64::from(stretch.last.is_some());
        let last_cache = hierarchy.backing.l2.as_ref().unwrap_or(&hierarchy.data.cache);
        let passes = weights.heavy_steps().map(|step| cycle(step, last_cache.tags.line_bytes())).max().unwrap_or(1);
        let lead = (all - 1) % passes + 1;
        Some(Self { lead, passes, count: (all - lead) / passes }).filter(|periods| periods.count >= 2)
    }

    pub fn first_pass(self, period: u64) -> u64 {
        self.lead + period * self.passes
    }
}

/// The first-level cache misses alike in all periods, so that most need not be replayed on it.
pub struct Steady {
    pub footprint: Footprint,
    /// The periods that it takes to forget what the cache held; 0 if a fraction of one.
    pub settling: u64,
    /// Whether all accesses that matter move through the sets together, so that every period is
    /// like the last. Otherwise the periods' misses must be seen to agree.
    pub is_rigid: bool,
}

impl Steady {
    pub fn of(stretch: &Stretch, periods: Periods, weights: &Weights, patterns: &Patterns, code: &[Instruction], l1: &Tags) -> Option<Self> {
        if weights.total() * (periods.first_pass(periods.count) as f64) < 4.0 * l1.capacity() as f64 {
            return None;
        }
        let footprint = Footprint::of(&stretch.accesses, patterns, code, periods.passes, l1.line_bytes())?;
        let mut groups = footprint.groups(l1);
        let lines: u64 = groups.iter().map(|group| group.lines).sum();
        let is_heavy = |group: &Group| weights.heavy_steps().any(|step| step == group.shift / periods.passes as i64);
        groups.retain(|group| group.lines * 100 > lines || is_heavy(group));
        let pairs = || groups.iter().enumerate().flat_map(|(number, a)| groups[..number].iter().map(move |b| (a, b)));
        let drift = |(a, b): (&Group, &Group)| a.shift.wrapping_sub(b.shift) as u64 % way_bytes(l1);
        if !pairs().all(|pair| pair.0.ignores(drift(pair), l1) || pair.1.ignores(drift(pair), l1)) {
            return None;
        }
        let new_lines = groups.iter().map(|group| group.new_lines).sum::<u64>();
        let flushing = if lines >= 2 * l1.capacity() { 0 } else { (2 * l1.capacity()).div_ceil(new_lines.max(1)) };
        
        let settling = groups.iter().map(|group| group.settling(l1)).max().unwrap_or(0).min(flushing);
        Some(Self { footprint, settling, is_rigid: pairs().all(|pair| drift(pair) == 0) })
    }
}

impl Group {
    /// Whether it falls in the same sets when moved this far, so that it is all the same where
    /// another group lies that drifts by as much.
    fn ignores(&self, drift: u64, cache: &Tags) -> bool {
        let sets = drift.div_ceil(cache.line_bytes()) as usize;
        let (front, back) = self.sets.split_at(sets);
        let by_lines = drift.is_multiple_of(cache.line_bytes()) && self.sets[..back.len()] == *back && self.sets[back.len()..] == *front;
        by_lines || !self.sets.contains(&false)
    }

    /// The periods after which it has replaced all that was in the sets that it uses.
    fn settling(&self, cache: &Tags) -> u64 {
        if self.shift == 0 {
            return 1;
        }
        let ways = cache.capacity() / cache.sets();
        let own_sets = self.sets.iter().filter(|&&used| used).count() as u64;
        let turn = cycle(self.shift, way_bytes(cache));
        let sets = if self.ignores(self.shift as u64 % way_bytes(cache), cache) { own_sets } else { cache.sets().min(own_sets * turn) };
        (ways * sets).div_ceil(self.new_lines.max(1)).max(sets / own_sets)
    }
}
