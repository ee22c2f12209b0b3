//! Where each iteration of the innermost loop waits for the one before, several rows run side by side.
//! If a row waits for the one above too, it runs some iterations behind that: a wavefront.

use super::blocks::{block, sides};
use super::core::Core;
use super::{Knob, Proposer, Scheme, Start, inner};
use crate::loops::transform::Step;

/// Skews that may make the rows independent.
const SKEWS: std::ops::RangeInclusive<u32> = 1..=4;
/// At first, the rows are this many times the cycles that each waits.
const SLACK: f64 = 1.5;

impl Proposer<'_> {
    pub(super) fn rows(&self, core: &Core) -> Option<Scheme> {
        let outer = core.loops.iter().nth_back(1)?;
        let mut scheme = Scheme::new("rows", &[outer.name()], &[]);
        self.add_rows(&mut scheme, core, &[]).map(|()| scheme)
    }

    /// None if that is no use, or not legal after `earlier`.
    pub(super) fn add_rows(
        &self,
        scheme: &mut Scheme,
        core: &Core,
        earlier: &[Step],
    ) -> Option<()> {
        let [.., outer, inner] = &core.loops[..] else {
            return None;
        };
        inner.is_chain.then_some(())?;
        let (step, lanes) = (
            block(&[&outer.name], &inner.name),
            core.lanes(self.processor, outer),
        );
        let rows = self.processor.latency.max(2.0) * SLACK * lanes;
        let knob = Knob::new(
            "block",
            &outer.name,
            sides(lanes as u32, outer.trips),
            rows,
            Start::Required,
        )?;
        let skew = |factor: u32| Step::Skew {
            r#loop: inner.name(),
            by: outer.name(),
            factor: factor as i32,
        };
        let is_legal =
            |factor: &u32| self.allows(&[earlier, &[skew(*factor)]].concat(), step.clone());
        if !self.allows(earlier, step.clone()) {
            // At the least skew, a row still waits for the row above in the same iteration.
            let least = SKEWS.into_iter().find(is_legal)?;
            let (factors, wanted) = (Vec::from_iter(least..=2 * least + 2), f64::from(least + 1));
            scheme.add(
                skew(1),
                Some("factor"),
                [Knob::new(
                    "skew",
                    &inner.name,
                    factors,
                    wanted,
                    Start::Required,
                )],
            );
        }
        scheme.add(step, Some("size"), [Some(knob)]);
        let start = Start::on_if(self.processor.vector_bytes == 0);
        inner::add_unrolling(scheme, &inner.name, inner.trips, start);
        scheme.estimate = SLACK
            * core
                .least_cycles(lanes)
                .max(core.cycles(self.processor, &[]) / rows);
        Some(())
    }
}
