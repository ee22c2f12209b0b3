//! A scheme for each good order of a core's loops: reorder, tile, jam, and then work on the innermost.

use super::core::Core;
use super::{Knob, Proposer, Scheme, Start, inner, tiles};
use crate::loops::refusal::{Cause, Failure};
use crate::loops::transform::Step;

/// Only the innermost loops change places.
const BAND_LIMIT: usize = 4;
const MOST_ORDERS: usize = 5;
/// The strip that gives each of its iterations its own copy of a scalar.
const STRIP: f64 = 64.0;

impl Proposer<'_> {
    pub(super) fn orders(&self, core: &Core) -> Vec<Scheme> {
        let ranked = self.ranked_orders(core, core.loops.len().saturating_sub(BAND_LIMIT));
        let others = ranked.iter().filter(|depths| !depths.is_sorted());
        let mut schemes = vec![self.finished(Scheme::new("same-order", &[], &[]), core, &[])];
        schemes
            .extend((others.filter_map(|depths| self.reordered(core, depths))).take(MOST_ORDERS));
        schemes
    }

    /// The orders that keep the first `fixed` loops where they are, the most promising first.
    pub(super) fn ranked_orders(&self, core: &Core, fixed: usize) -> Vec<Vec<usize>> {
        let mut orders = vec![(0..fixed).collect::<Vec<_>>()];
        for _ in fixed..core.loops.len() {
            let longer = |start: &Vec<usize>| {
                let free = (fixed..core.loops.len()).filter(|at| !start.contains(at));
                free.map(|at| [&start[..], &[at]].concat())
                    .collect::<Vec<_>>()
            };
            orders = orders.iter().flat_map(longer).collect();
        }
        let estimate = |depths: &[usize]| {
            let ordered = core.in_order(depths);
            ordered.cycles(
                self.processor,
                &self.jams(&ordered, &inner::jammable(&ordered, 0)),
            )
        };
        orders.sort_by(|a, b| estimate(a).total_cmp(&estimate(b)));
        orders
    }

    fn reordered(&self, core: &Core, depths: &[usize]) -> Option<Scheme> {
        let (ordered, interchange) = (core.in_order(depths), interchange(core, depths)?);
        let moved = first_moved(depths)?;
        let start = |first: &[Step]| Scheme::new("order", &ordered.names(moved), first);
        let steps = std::slice::from_ref(&interchange);
        match self.attempt(steps) {
            Ok(()) => Some(self.finished(start(steps), &ordered, steps)),
            Err(Failure::Refused(refusal)) if matches!(refusal.cause, Cause::SharedLocal(_)) => {
                self.in_strips(start(&[]), core, &ordered, interchange)
            }
            Err(_) => None,
        }
    }

    /// Where a scalar passes a value across the moved loops, it can become an array as long as a strip.
    fn in_strips(
        &self,
        mut scheme: Scheme,
        core: &Core,
        ordered: &Core,
        interchange: Step,
    ) -> Option<Scheme> {
        let inner = ordered.innermost();
        let strip = Knob::new(
            "strip",
            &inner.name,
            tiles::sizes(inner.trips),
            STRIP,
            Start::Required,
        )?;
        let steps = [tiles::tile(&inner.name, strip.usual, None), interchange];
        self.attempt(&steps).ok()?;
        scheme.add(steps[0].clone(), Some("size"), [Some(strip)]);
        scheme.add(steps[1].clone(), None, []);
        let depth = core.loops.iter().position(|own| own.name == inner.name)?;
        self.add_inner(&mut scheme, ordered, &steps, depth);
        Some(scheme)
    }

    fn finished(&self, mut scheme: Scheme, ordered: &Core, steps: &[Step]) -> Scheme {
        self.add_tiles(&mut scheme, ordered, steps);
        self.add_inner(&mut scheme, ordered, steps, 0);
        scheme
    }
}

fn first_moved(depths: &[usize]) -> Option<usize> {
    (0..depths.len()).find(|&at| depths[at] != at)
}

/// The step that gives this order, unless the loops have it.
pub fn interchange(core: &Core, depths: &[usize]) -> Option<Step> {
    let (first, last) = (
        first_moved(depths)?,
        (0..depths.len()).rfind(|&at| depths[at] != at)?,
    );
    let loops = core.in_order(&depths[..=last]).names(first);
    Some(Step::Interchange { loops })
}
