//! Lays the blocks out, with the no-ops that alignment takes.

use super::code::{Block, Code, Inst, Register};
use super::target::{Class, Target};
use super::template::Template;
use crate::hardware::sim::{Format, Instruction, Op, Program, Reg, Unit};
use crate::isa::alpha;

/// Where the reference runs put the kernel's code.
const CODE_START: u64 = 0x1_2000_0020;
const LOOP_ALIGNMENT: usize = 4;

pub fn assemble(code: &Code, target: &Target) -> Template {
    let mut assembler = Assembler {
        target,
        output: Vec::with_capacity(code.insts().count() * 9 / 8 + 16),
        previous: None,
        blanks: Vec::new(),
        spills: Vec::new(),
    };
    let mut places = vec![0; code.label_count as usize];
    let mut starts: Vec<usize> = code
        .blocks
        .iter()
        .map(|block| assembler.block(block))
        .collect();
    // An empty block starts where the next does: a no-op for that one may have moved the branch before both.
    for at in (1..starts.len())
        .rev()
        .filter(|&at| code.blocks[at - 1].insts.is_empty())
    {
        starts[at - 1] = starts[at];
    }
    for (block, start) in code.blocks.iter().zip(starts) {
        if let Some(label) = block.label {
            places[label.0 as usize] = start as i64;
        }
    }
    let stack = assembler.physical(Register::STACK);
    let mut output = assembler.output;
    for jump in output.iter_mut().filter(|inst| inst.op.is_control()) {
        jump.immediate = places[jump.immediate as usize];
    }
    output.push(Instruction::halt());
    let program = Program {
        addresses: alpha::addresses(CODE_START, output.len()),
        code: output,
        entry: 0,
        spills: assembler.spills,
        registers: vec![(
            stack,
            code.stack_top.wrapping_sub(code.frame_bytes as u64) & !15,
        )],
    };
    Template {
        program,
        blanks: assembler.blanks,
    }
}

struct Assembler<'a> {
    target: &'a Target,
    output: Vec<Instruction>,
    previous: Option<Class>,
    blanks: Vec<usize>,
    spills: Vec<usize>,
}

impl Assembler<'_> {
    /// Appends a block, and gives the index at which it is entered.
    fn block(&mut self, block: &Block) -> usize {
        if block.loop_end.is_some() && !block.is_brief && self.target.aligns_loops {
            self.align_loop();
        }
        let mut start = self.output.len();
        for (index, inst) in block.insts.iter().enumerate() {
            let paired = |next: &Inst| next.joins_cycle && !inst.joins_cycle;
            if block.insts.get(index + 1).is_some_and(paired) && self.align_pair(index == 0) {
                start += 1;
            }
            self.blanks
                .extend(inst.is_blank.then_some(self.output.len()));
            let is_spill =
                (inst.is_load() || inst.is_store()) && inst.sources[0] == Register::STACK;
            self.spills.extend(is_spill.then_some(self.output.len()));
            self.output.push(self.encode(inst));
            if let Some(cost) = inst.routine {
                let [result, stack] =
                    [inst.dest, Register::STACK].map(|register| self.physical(register));
                self.output.extend(cost.instructions(result, stack));
            }
            self.previous = Some(inst.class);
        }
        start
    }

    /// The assembler pads with `nop` and `unop` in turn, and `unop` is a load.
    fn align_loop(&mut self) {
        while !self.output.len().is_multiple_of(LOOP_ALIGNMENT) {
            self.output.push(match self.output.len() % 2 {
                0 => Instruction::nop(Unit::IntAlu),
                _ => {
                    let stack = self.physical(Register::STACK);
                    Instruction::load(Format::Aligned64, Reg::ZERO, stack, 0)
                }
            });
        }
    }

    /// Starts a pair on an even word, with a no-op for the pipe that the instruction before left
    /// idle. True if that went before the start of the block.
    fn align_pair(&mut self, starts_block: bool) -> bool {
        if !self.target.issues_aligned_pairs || self.output.len().is_multiple_of(2) {
            return false;
        }
        let nop = Instruction::nop(match self.previous {
            Some(Class::Add | Class::Shift | Class::Compare | Class::Multiply)
            | Some(Class::FloatStore) => Unit::FloatAdd,
            _ => Unit::IntAlu,
        });
        let before_branch = usize::from(self.previous == Some(Class::Branch));
        self.output.insert(self.output.len() - before_branch, nop);
        starts_block
    }

    fn encode(&self, inst: &Inst) -> Instruction {
        let [a, b, _] = inst.sources.map(|source| self.physical(source));
        let encoded = Instruction::new(inst.op, self.physical(inst.dest), a, b, inst.immediate);
        match inst.op {
            Op::Double(_) | Op::Single(_) => encoded,
            _ => encoded.on(inst.class.unit()),
        }
    }

    fn physical(&self, register: Register) -> Reg {
        let floats = Register::FIXED + self.target.registers[0];
        match register.index() {
            0 => Reg::ZERO,
            index if index < floats => Reg::int(index),
            index => Reg::float(index - floats),
        }
    }
}
