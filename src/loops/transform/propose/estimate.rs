//! A rough count of a core's cycles. It only decides what is measured first.

use super::Processor;
use super::core::{Core, Level, Stride};
use crate::base::list::distinct;
use crate::loops::ir::Name;

/// Loads, stores or operations that start in one cycle.
const WIDTH: f64 = 2.0;
/// An access that leaves its cache line counts as so many.
const FAR: f64 = 6.0;
/// The cycles of starting and ending a loop.
const ENTRY: f64 = 8.0;

/// Copies of the body that run side by side: a loop's depth, and how many.
pub type Copies = [(usize, u32)];

impl Core {
    /// The cycles of all its iterations, as it stands.
    pub fn time(&self, processor: &Processor) -> f64 {
        self.passes * self.cycles(processor, &[])
    }

    /// The cycles of one iteration, when these loops are jammed.
    pub fn cycles(&self, processor: &Processor, jammed: &Copies) -> f64 {
        let inner = self.innermost();
        let copies = |counts: &dyn Fn(&Level) -> bool| -> f64 {
            let counted = jammed.iter().filter(|(at, _)| counts(&self.loops[*at]));
            counted.map(|(_, factor)| f64::from(*factor)).product()
        };
        let traffic = self.uses.iter().enumerate().map(|(at, own)| {
            let each = match inner.strides[at] {
                Stride::Same => 0.0,
                Stride::Far if !processor.caches.is_empty() => {
                    1.0 + FAR / copies(&|level| level.strides[at] == Stride::Next)
                }
                _ => 1.0,
            };
            let count = f64::from(u8::from(own.reads) + u8::from(own.writes));
            count * each / copies(&|level| level.strides[at] == Stride::Same)
        });
        let lanes = self.lanes(processor, inner);
        let busy = (traffic.sum::<f64>() + self.operations / 2.0) / WIDTH / lanes;
        let waiting = match inner.is_chain {
            true => processor.latency / copies(&|level| !level.is_chain),
            false => 0.0,
        };
        busy.max(waiting) + ENTRY / inner.trips / copies(&|_| true)
    }

    /// The cycles of one iteration's arithmetic alone, in vectors of so many.
    pub fn least_cycles(&self, lanes: f64) -> f64 {
        self.operations / 2.0 / WIDTH / lanes
    }

    /// How many iterations of this loop a vector would hold.
    pub fn lanes(&self, processor: &Processor, level: &Level) -> f64 {
        match level.is_chain || level.strides.contains(&Stride::Far) {
            true => 1.0,
            false => {
                ((processor.vector_bytes / self.bytes()) as f64).clamp(1.0, level.trips.max(1.0))
            }
        }
    }

    /// The bytes of these uses that a box with these sides touches. The sides are those of the innermost loops.
    pub fn footprint(&self, uses: &[usize], sides: &[f64]) -> f64 {
        let levels = &self.loops[self.loops.len() - sides.len()..];
        let of_use = |&at: &usize| {
            let moving = levels.iter().zip(sides);
            let moving = moving.filter(|(level, _)| level.strides[at] != Stride::Same);
            self.uses[at].bytes as f64 * moving.map(|(_, side)| side).product::<f64>()
        };
        // Neighbouring elements of one array lie in the same box.
        let of_array = |array: Name| {
            let own = uses.iter().filter(|&&at| self.uses[at].array == array);
            own.map(of_use).fold(0.0, f64::max)
        };
        let arrays = distinct(uses.iter().map(|&at| self.uses[at].array.clone()));
        arrays.into_iter().map(of_array).sum()
    }
}
