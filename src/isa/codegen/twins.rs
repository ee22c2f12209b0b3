//! The second register that gcc has for an `int` that a loop sums and that is stored after it.
//!
//! One holds the sum for the next iteration and one for the store. They share a register while there
//! is room to spare. Otherwise the second takes a register of its own up to the end of the loop.

use super::code::{Code, Inst, Register};
use super::spill::{self, Life};
use crate::hardware::sim::Op;

/// The fewest registers that are left when room is made for twins: an instruction may need as many.
const FEWEST_REGISTERS: usize = 4;

struct Sum {
    register: Register,
    /// The index of its loop's only block, of its last update there, and of its store in the next block.
    block: usize,
    update: usize,
    store: usize,
}

/// The life of each register, after the sums that are crowded have got their twins.
pub fn lives(code: &mut Code, [ints, floats]: [usize; 2]) -> Vec<Life> {
    let loops = (0..code.blocks.len()).filter(|&block| code.blocks[block].loop_end == Some(block));
    let sums: Vec<Vec<Sum>> = loops.map(|block| sums(code, block)).collect();
    // A twin is alive for half of an iteration on average.
    let room = sums.iter().map(Vec::len).max().unwrap_or(0) / 2;
    let tight = spill::lives(
        code,
        [
            ints - room.min(ints.saturating_sub(FEWEST_REGISTERS)),
            floats,
        ],
    );
    if room == 0 || !tight.iter().any(|life| life.spilled) {
        return tight;
    }
    let mut crowded: Vec<_> = sums.into_iter().flatten().collect();
    crowded.retain(|sum| tight[sum.register.index()].spilled);
    crowded.sort_by_key(|sum| std::cmp::Reverse(sum.update));
    for sum in crowded {
        let twin = code.register(false);
        code.blocks[sum.block + 1].insts[sum.store].sources[1] = twin;
        let body = &mut code.blocks[sum.block].insts;
        body[sum.update].dest = twin;
        body.insert(sum.update + 1, Inst::copy(false, sum.register, twin));
    }
    spill::lives(code, [ints, floats])
}

fn sums(code: &Code, block: usize) -> Vec<Sum> {
    let (body, after) = (&code.blocks[block].insts, &code.blocks[block + 1].insts);
    let sum = |(store, inst): (usize, &Inst)| {
        let register = inst.sources[1];
        let is_named = |other: &Inst| other.dest == register || other.sources.contains(&register);
        if !inst.is_store()
            || code.is_float[register.index()]
            || after[..store].iter().any(is_named)
        {
            return None;
        }
        let update = body.iter().rposition(|inst| inst.dest == register)?;
        let is_carried = body[..=update]
            .iter()
            .any(|inst| inst.sources.contains(&register));
        (is_carried && matches!(body[update].op, Op::Int32(_))).then_some(Sum {
            register,
            block,
            update,
            store,
        })
    };
    after.iter().enumerate().filter_map(sum).collect()
}
