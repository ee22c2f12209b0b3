//! The program cut into blocks, each with the little that must be computed to get through it.

use std::ops::Range;
use std::rc::Rc;

use super::execute::Executor;
use super::program::{Instruction, IntOp, Op, Program, Reg};
use super::shape::Shapes;
use super::slice::Slice;

/// Pipelines that took different ways can only be recognised as equal again between blocks.
const LONGEST_BLOCK: usize = 48;

/// One piece of a block's work.
#[derive(Clone, Copy)]
pub struct Task {
    pub kind: TaskKind,
    pub dest: Reg,
    pub a: Reg,
    pub b: Reg,
    /// Of its instruction in the code.
    pub index: u32,
    pub immediate: u64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TaskKind {
    /// `dest = a + b + immediate`, which is most of what addresses and loop counts take.
    Add,
    /// A load from `a + immediate` whose value does not matter.
    Load,
    /// A store to `a + immediate` whose value does not matter.
    Store,
    /// Any other computation.
    Compute,
    /// The whole of a load or a store.
    Transfer,
}

pub struct Block {
    /// The index of its first shape.
    pub shape: u32,
    /// Its instructions in the code.
    pub code: Range<u32>,
    pub tasks: Range<u32>,
    pub last: Instruction,
    /// How many of its instructions are spills.
    pub spills: u32,
    /// If a loop starts here, the index of the loop's last branch back.
    pub loop_end: Option<u32>,
    /// If a loop starts here, the registers that matter.
    pub live: Vec<u8>,
    /// The hierarchy's instruction epoch when all of the block was last found in the cache.
    pub resident_in: u64,
    /// Whether a look-ahead has been here.
    pub is_known: bool,
    /// The count of instructions from which the skipper wants to hear that the program is here.
    pub wake_at: u64,
}

impl Block {
    /// Runs the last instruction if it is a branch, and gives the index of the next.
    #[inline(always)]
    pub fn successor(&self, program: &Program, registers: &mut [u64; 256]) -> usize {
        let Instruction {
            op,
            dest,
            a,
            b,
            immediate,
            ..
        } = self.last;
        let (after, a) = (self.code.end as usize, registers[a.index()]);
        let target = match op {
            Op::Branch(condition) if condition.holds(a, registers[b.index()]) => {
                return immediate as usize;
            }
            Op::Jump | Op::Call => immediate as usize,
            Op::JumpIndirect | Op::CallIndirect | Op::Return => {
                program.index_of(a).unwrap_or(usize::MAX)
            }
            _ => return after,
        };
        if dest != Reg::ZERO {
            registers[dest.index()] = program.address_of(after);
        }
        target
    }
}

pub struct Blocks<'a> {
    pub program: &'a Program,
    pub slice: Rc<Slice>,
    pub all: Vec<Block>,
    pub tasks: Vec<Task>,
    /// For each instruction, the block that starts there, once there is one; and one for beyond the code.
    starting: Vec<u32>,
    loop_ends: Vec<Option<u32>>,
}

const NOT_YET: u32 = u32::MAX;

impl<'a> Blocks<'a> {
    pub fn new(program: &'a Program, slice: Rc<Slice>) -> Self {
        let mut loop_ends = vec![None; program.code.len() + 1];
        for (index, instruction) in program.code.iter().enumerate() {
            if matches!(instruction.op, Op::Branch(_) | Op::Jump)
                && instruction.immediate as usize <= index
            {
                loop_ends[instruction.immediate as usize] = Some(index as u32);
            }
        }
        Self {
            program,
            slice,
            all: Vec::new(),
            tasks: Vec::new(),
            starting: vec![NOT_YET; loop_ends.len()],
            loop_ends,
        }
    }

    /// The number of the block that starts at this instruction. Outside the code, it is a halt.
    #[inline(always)]
    pub fn at(&mut self, index: usize, shapes: &mut Shapes) -> usize {
        let index = index.min(self.starting.len() - 1);
        if self.starting[index] == NOT_YET {
            self.cut(index, shapes);
        }
        self.starting[index] as usize
    }

    #[inline(always)]
    pub fn tasks_of(&self, block: &Block) -> &[Task] {
        &self.tasks[block.tasks.start as usize..block.tasks.end as usize]
    }

    /// Runs a block for its values alone, and gives the number of its instructions.
    pub fn compute(&self, number: usize, executor: &mut Executor) -> u64 {
        let (block, registers) = (&self.all[number], &mut executor.registers);
        for task in self.tasks_of(block) {
            let [dest, a, b] = [task.dest, task.a, task.b].map(Reg::index);
            let address = registers[a].wrapping_add(task.immediate);
            match (task.kind, self.program.code[task.index as usize].op) {
                (TaskKind::Load | TaskKind::Store, _) => {}
                (TaskKind::Add, _) => registers[dest] = address.wrapping_add(registers[b]),
                (_, Op::Load(format)) => registers[dest] = executor.memory.load(format, address),
                (_, Op::Store(format)) => executor.memory.store(format, address, registers[b]),
                (_, op) => {
                    let b = registers[b].wrapping_add(task.immediate);
                    registers[dest] = op.compute(registers[a], b, registers[dest]);
                }
            }
        }
        executor.next = block.successor(self.program, registers);
        block.code.len() as u64
    }

    #[cold]
    fn cut(&mut self, start: usize, shapes: &mut Shapes) {
        let code = &self.program.code;
        let ends_at = |index: usize| {
            let op = code[index].op;
            op.is_control()
                || matches!(op, Op::Halt | Op::Unsupported)
                || self.loop_ends[index + 1].is_some()
                || index + 1 - start == LONGEST_BLOCK
        };
        let end = (start..code.len())
            .find(|&index| ends_at(index))
            .map_or(code.len(), |last| last + 1);
        let outside = [Instruction::halt()];
        let instructions = if start < end {
            &code[start..end]
        } else {
            &outside
        };
        let spills_before =
            |index: usize| self.program.spills.partition_point(|&spill| spill < index);
        let spills = (spills_before(end.max(start)) - spills_before(start)) as u32;
        let first_task = self.tasks.len() as u32;
        self.tasks.extend(
            (start..end).filter_map(|index| task(&code[index], index, self.slice.needed[index])),
        );
        self.starting[start] = self.all.len() as u32;
        self.all.push(Block {
            shape: shapes.intern(instructions),
            code: start as u32..(start + instructions.len()) as u32,
            tasks: first_task..self.tasks.len() as u32,
            last: instructions[instructions.len() - 1],
            spills,
            loop_end: self.loop_ends[start],
            live: self.loop_ends[start]
                .map_or_else(Vec::new, |_| self.slice.live[start].registers()),
            resident_in: u64::MAX,
            is_known: false,
            wake_at: if self.loop_ends[start].is_some() {
                0
            } else {
                u64::MAX
            },
        });
    }
}

fn task(instruction: &Instruction, index: usize, needed: bool) -> Option<Task> {
    let &Instruction {
        op,
        dest,
        a,
        b,
        immediate,
        ..
    } = instruction;
    let has_result = needed && dest != Reg::ZERO;
    let kind = match op {
        Op::Load(_) if !has_result => TaskKind::Load,
        Op::Store(_) if !needed => TaskKind::Store,
        Op::Load(_) | Op::Store(_) => TaskKind::Transfer,
        _ if !has_result || op.is_control() => return None,
        Op::ADD => TaskKind::Add,
        // A move, as some instruction sets write it.
        Op::Int(IntOp::Or) if a == Reg::ZERO || (b, immediate) == (Reg::ZERO, 0) => TaskKind::Add,
        _ => TaskKind::Compute,
    };
    Some(Task {
        kind,
        dest,
        a,
        b,
        index: index as u32,
        immediate: immediate as u64,
    })
}
