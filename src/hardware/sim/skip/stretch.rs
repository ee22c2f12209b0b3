//! What a look-ahead has proved of a loop, and how the program's state is moved on by it.

use std::ops::Range;

use super::guards::Digest;
use super::patterns::{Access, Patterns};
use super::state::{Slot, State};
use crate::hardware::sim::feeder::Feeder;
use crate::hardware::sim::program::Op;

/// How the state moves in one pass.
#[derive(Clone, Default)]
pub struct Steps {
    pub registers: Vec<(usize, u64)>,
    /// Each with its number, and with its step as the value.
    pub slots: Vec<(usize, Slot)>,
}

/// Passes of a loop that all take the same route.
pub struct Stretch {
    /// Those after which the state has moved by `steps`.
    pub passes: u64,
    pub route: Digest,
    pub pass_instructions: u64,
    pub steps: Steps,
    /// Those of the first pass, each with its step from pass to pass.
    pub accesses: Vec<(Access, i64)>,
    /// If one more pass takes the route, most often to leave the loop: the state after it.
    pub last: Option<Box<State>>,
}

impl Stretch {
    /// With its last.
    pub fn all_passes(&self) -> u64 {
        self.passes + u64::from(self.last.is_some())
    }

    /// Moves the program's state on over these passes.
    pub fn skip(&self, skipped: Range<u64>, feeder: &mut Feeder, patterns: &Patterns) {
        let (executor, passes) = (&mut feeder.executor, skipped.end - skipped.start);
        if let Some(last) = &self.last
            && skipped.end > self.passes
        {
            (executor.registers, executor.next) = (last.registers, last.next);
            last.slots
                .iter()
                .for_each(|slot| executor.memory.store(slot.format, slot.address, slot.value));
        } else {
            for &(index, step) in &self.steps.registers {
                executor.registers[index] =
                    executor.registers[index].wrapping_add(step.wrapping_mul(passes));
            }
            for (_, step) in &self.steps.slots {
                let value = executor.memory.load(step.format, step.address);
                executor.memory.store(
                    step.format,
                    step.address,
                    value.wrapping_add(step.value.wrapping_mul(passes)),
                );
            }
        }
        self.widen_spans(skipped.end, feeder, patterns);
    }

    /// The check of the slice must know of the addresses that were skipped.
    fn widen_spans(&self, passes: u64, feeder: &mut Feeder, patterns: &Patterns) {
        let code = &feeder.blocks.program.code;
        for &(access, step) in self
            .accesses
            .iter()
            .filter(|(access, _)| matches!(code[access.index as usize].op, Op::Store(_)))
        {
            let (low, high) = patterns.ends(access, step, passes);
            feeder.spans[access.index as usize].include(low);
            feeder.spans[access.index as usize].include(high);
        }
    }
}
