//! The loads that can be made again wherever their value is wanted, which gcc notes as `REG_EQUIV`.
//!
//! Such a value needs no stack slot. If it is spilled, its load just comes later.

use super::Life;
use crate::isa::codegen::code::{Code, Inst};

/// Marks the values whose element stays as it is, and whose address stays in its register, while they live.
pub fn mark_rereadable(code: &Code, lives: &mut [Life]) {
    let mut start = 0;
    for block in &code.blocks {
        for (at, load) in block
            .insts
            .iter()
            .enumerate()
            .filter(|(_, inst)| inst.is_load())
        {
            let (life, base) = (lives[load.dest.index()], lives[load.sources[0].index()]);
            let span = block.insts.get(at + 1..=(life.end - start) as usize);
            lives[load.dest.index()].is_rereadable = life.start == start + at as u32
                && !load.sources[0].is_fixed()
                && life.end <= base.end
                && span.is_some_and(|span| is_undisturbed(load, span));
        }
        start += block.insts.len() as u32;
    }
}

fn is_undisturbed(load: &Inst, span: &[Inst]) -> bool {
    let Some((last, before)) = span.split_last() else {
        return false;
    };
    let disturbs = |inst: &Inst| {
        [load.dest, load.sources[0]].contains(&inst.dest)
            || inst.is_store() && inst.footprint.may_overlap(&load.footprint)
    };
    last.dest != load.dest && !before.iter().any(disturbs)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::hardware::sim::Op;
    use crate::isa::codegen::code::{Block, Register};
    use crate::isa::codegen::spill;

    /// Whether an element can be read again, if this comes between its load and its use.
    fn is_rereadable_after(between: Inst) -> bool {
        let [base, element] = [2, 3].map(Register);
        let mut load = Inst::reload(false, element, 8);
        load.sources[0] = base;
        let sum = Inst::new(Op::ADD, false, Register(4), [element, base], 0);
        let insts = vec![Inst::copy(false, base, Register::STACK), load, between, sum];
        let code = Code {
            blocks: vec![Block {
                insts,
                ..Block::default()
            }],
            is_float: vec![false; 5],
            label_count: 0,
            frame_bytes: 0,
            stack_top: 0,
        };
        let mut lives = spill::lives(&code, [8, 8]);
        mark_rereadable(&code, &mut lives);
        lives[element.index()].is_rereadable
    }

    #[test]
    fn an_element_is_read_again_unless_it_or_its_address_changes() {
        let base = Register(2);
        assert!(is_rereadable_after(Inst::spill(false, base, 16)));
        assert!(!is_rereadable_after(Inst::spill(false, base, 8)));
        assert!(!is_rereadable_after(Inst::copy(
            false,
            base,
            Register::STACK
        )));
    }
}
