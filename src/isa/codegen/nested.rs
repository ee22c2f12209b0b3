//! Gives a variable one register in a loop and in the loop around it.
//!
//! Each loop has a register of its own for what it changes: `inner = outer`, the loop, `outer = inner`.

use super::code::{Block, Code, Inst, Register};

/// The index of a block, and of an instruction within it.
type Position = (usize, usize);

pub fn merge_registers(code: &mut Code) {
    let pairs = copies_there_and_back(&code.blocks, code.is_float.len());
    for (there, back) in pairs {
        let copy = code.blocks[back.0].insts[back.1];
        let (outer, inner) = (copy.dest, copy.sources[0]);
        let rename = |register| if register == inner { outer } else { register };
        for inst in code.blocks[there.0..=back.0]
            .iter_mut()
            .flat_map(|block| &mut block.insts)
        {
            (inst.dest, inst.sources) = (rename(inst.dest), inst.sources.map(rename));
        }
    }
    for block in &mut code.blocks {
        block
            .insts
            .retain(|inst| !inst.is_copy() || inst.dest != inst.sources[0]);
    }
}

/// The copies that are the first and last to name their inner register, while none between names the outer.
fn copies_there_and_back(blocks: &[Block], registers: usize) -> Vec<(Position, Position)> {
    let mut first: Vec<Option<Position>> = vec![None; registers];
    let mut last = first.clone();
    let mut pairs = Vec::new();
    for (index, block) in blocks.iter().enumerate() {
        for (at, inst) in block.insts.iter().enumerate() {
            let inner = inst.sources[0];
            if inst.is_copy()
                && let Some(there) = first[inner.index()]
                && last[inst.dest.index()] == Some(there)
                && copies(&blocks[there.0].insts[there.1], inner, inst.dest)
            {
                pairs.push((inner, there, (index, at)));
            }
            for register in inst.reads().chain([inst.dest]) {
                first[register.index()].get_or_insert((index, at));
                last[register.index()] = Some((index, at));
            }
        }
    }
    let is_done = |&(inner, there, back): &(Register, Position, Position)| {
        last[inner.index()] == Some(back) && is_closed(&blocks[there.0..=back.0], back.0)
    };
    pairs
        .into_iter()
        .filter(is_done)
        .map(|(_, there, back)| (there, back))
        .collect()
}

fn copies(inst: &Inst, dest: Register, source: Register) -> bool {
    inst.is_copy() && (inst.dest, inst.sources[0]) == (dest, source)
}

/// Whether every way from the first block leads to the `last`, and none leads back in from there.
fn is_closed(blocks: &[Block], last: usize) -> bool {
    let ends = blocks[..blocks.len() - 1]
        .iter()
        .filter_map(|block| block.insts.last());
    let mut labels = ends.filter_map(Inst::label);
    labels.all(|label| blocks[1..].iter().any(|block| block.label == Some(label)))
        && blocks[1..].iter().all(|block| block.loop_end < Some(last))
}
