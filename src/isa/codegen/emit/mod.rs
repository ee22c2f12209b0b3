//! From steps to instructions. A value is computed when a step first needs it, in the outermost
//! loop where it can be.

mod bytes;
mod loops;
mod memory;
mod multiply;
mod pointers;
mod values;

use super::code::{Block, Code, Inst, Label, Register};
use super::graph::{Cell, Graph, Node, Value};
use super::steps::{Access, Copies, Routine, Step};
use super::target::Target;
use crate::hardware::sim::Op;
use pointers::Pointers;
use rustc_hash::FxHashMap;

pub fn emit(routine: Routine, target: &Target) -> Code {
    let mut emitter = Emitter {
        target,
        cells: vec![Register::ZERO; routine.graph.cell_count()],
        waiting_loads: vec![None; routine.graph.cell_count()],
        registers: Vec::with_capacity(2 * routine.graph.size()),
        graph: routine.graph,
        edges: routine.edges,
        code: Code {
            blocks: Vec::new(),
            is_float: vec![false; Register::FIXED],
            label_count: routine.label_count,
            // The first slot is for moves between the register files.
            frame_bytes: 8,
            stack_top: routine.stack_top,
        },
        levels: vec![Level::default()],
        depth: 0,
        clock: 0,
        first_jumps: vec![None; routine.label_count as usize],
        loads: Vec::new(),
        unextended: FxHashMap::default(),
        sums: FxHashMap::default(),
        words: FxHashMap::default(),
        recipes: FxHashMap::default(),
    };
    emitter.start_block(None);
    emitter.steps(&routine.steps);
    emitter.code
}

/// The function, or a loop that is being written.
#[derive(Default)]
struct Level {
    /// Its last block so far. While an inner loop is written, that is the block before the loop.
    block: usize,
    /// The values that were computed in it, and when.
    computed: Vec<(Value, u32)>,
    pointers: Pointers,
}

struct Emitter<'a> {
    target: &'a Target,
    graph: Graph,
    edges: Vec<Copies>,
    code: Code,
    levels: Vec<Level>,
    /// The level that instructions go to.
    depth: usize,
    /// Where each value is, if every path to this place has computed it.
    registers: Vec<Option<Register>>,
    cells: Vec<Register>,
    /// It counts jumps.
    clock: u32,
    first_jumps: Vec<Option<u32>>,
    /// By cell. A load waits until its value is needed, or a store or a jump comes.
    waiting_loads: Vec<Option<Access>>,
    loads: Vec<Value>,
    /// The bits of each short signed value, as they were loaded.
    unextended: FxHashMap<Value, Register>,
    /// Addresses that were added up, by their parts and the block that has them.
    sums: FxHashMap<(u32, u32, i64, usize), Register>,
    /// The words around narrow elements that this block has loaded since its last store, by base and displacement.
    words: FxHashMap<(Register, i64), Register>,
    /// How to multiply by each constant so far.
    recipes: FxHashMap<u64, multiply::Recipe>,
}

impl Emitter<'_> {
    fn push(&mut self, inst: Inst) {
        let block = self.levels[self.depth].block;
        self.code.blocks[block].insts.push(inst);
    }

    /// An instruction whose result goes to a new register.
    fn compute(&mut self, op: Op, float: bool, sources: [Register; 2], immediate: i64) -> Register {
        let dest = self.code.register(float);
        self.push(Inst::new(op, float, dest, sources, immediate));
        dest
    }

    /// `a + b + immediate`, once in each block. Neither register may change before the block ends.
    fn sum_in_block(&mut self, a: Register, b: Register, immediate: i64) -> Register {
        let key = (a.0, b.0, immediate, self.levels[self.depth].block);
        if let Some(&sum) = self.sums.get(&key) {
            return sum;
        }
        let sum = self.compute(Op::ADD, false, [a, b], immediate);
        self.sums.insert(key, sum);
        sum
    }

    /// Runs `work` with instructions going to the end of an outer level.
    fn at_depth<T>(&mut self, depth: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let inner = std::mem::replace(&mut self.depth, depth);
        let result = work(self);
        self.depth = inner;
        result
    }

    fn start_block(&mut self, label: Option<Label>) {
        self.levels[self.depth].block = self.code.blocks.len();
        self.words.clear();
        self.code.blocks.push(Block {
            label,
            depth: self.depth,
            disturbed: true,
            ..Block::default()
        });
    }

    fn steps(&mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Load(value, access) => self.put_off_load(*value, access),
                Step::Store(value, access) => self.store(*value, access),
                Step::Compute(value) => drop(self.register(*value)),
                Step::Keep(value) => self.keep(*value),
                Step::Copy(copies) => self.copy_all(copies),
                Step::Jump {
                    label,
                    unless,
                    edge,
                } => self.jump(*label, *unless, *edge),
                Step::Label(label) => self.land(*label),
                Step::Loop(looped) => self.repeat(looped),
                Step::Nothing => {}
            }
        }
    }

    /// It stands for the move to the register in which a result or an argument goes.
    fn keep(&mut self, value: Value) {
        let (float, sources) = (
            self.graph.traits(value).is_float,
            [self.register(value), Register::ZERO],
        );
        self.push(Inst::new(Op::ADD, float, Register::ZERO, sources, 0));
    }

    fn jump(&mut self, label: Label, unless: Option<Value>, edge: usize) {
        let when = unless.map(|test| self.test(test, false));
        let copies = std::mem::take(&mut self.edges[edge]);
        self.copy_all(&copies);
        self.finish_loads();
        self.push(Inst::jump(when, label));
        self.clock += 1;
        self.first_jumps[label.0 as usize].get_or_insert(self.clock);
        self.start_block(None);
    }

    fn land(&mut self, label: Label) {
        self.finish_loads();
        self.forget_since(self.first_jumps[label.0 as usize].unwrap_or(u32::MAX));
        self.start_block(Some(label));
    }

    fn forget_since(&mut self, time: u32) {
        let computed = &mut self.levels[self.depth].computed;
        while let Some((value, _)) = computed.pop_if(|(_, when)| *when >= time) {
            self.registers[value.index()] = None;
        }
    }

    fn cell(&mut self, cell: Cell, float: bool) -> Register {
        let register = &mut self.cells[cell.0 as usize];
        if *register == Register::ZERO {
            *register = self.code.register(float);
        }
        *register
    }

    /// The register of the cell that holds the value.
    fn home(&mut self, value: Value) -> Register {
        match self.graph.node(value) {
            Node::Given(cell) | Node::Counter(cell, ..) => {
                self.cell(cell, self.graph.traits(value).is_float)
            }
            _ => Register::ZERO,
        }
    }

    /// Makes the copies as if at once.
    fn copy_all(&mut self, copies: &[(Value, Value)]) {
        let mut left: Vec<_> = (copies.iter())
            .map(|&(dest, source)| {
                (
                    self.home(dest),
                    self.operand(source, &values::DISPLACEMENTS),
                )
            })
            .filter(|&(dest, (source, _))| dest != source)
            .collect();
        self.finish_loads();
        let mut readers: FxHashMap<u32, u32> = FxHashMap::default();
        for (_, (source, _)) in &left {
            *readers.entry(source.0).or_default() += 1;
        }
        while let Some(&(first, _)) = left.first() {
            let count = left.len();
            left.retain(|&(dest, (source, constant))| {
                let is_read = readers.get(&dest.0).is_some_and(|&count| count > 0);
                if !is_read {
                    readers.entry(source.0).and_modify(|count| *count -= 1);
                    let float = self.code.is_float[dest.index()];
                    self.push(Inst::new(
                        Op::ADD,
                        float,
                        dest,
                        [source, Register::ZERO],
                        constant,
                    ));
                }
                is_read
            });
            if left.len() == count {
                let saved = self.save(first);
                readers.remove(&first.0);
                let reads = left.iter_mut().filter(|(_, (source, _))| *source == first);
                reads.for_each(|(_, (source, _))| *source = saved);
            }
        }
    }

    /// A copy of a register that is about to be overwritten.
    fn save(&mut self, register: Register) -> Register {
        let float = self.code.is_float[register.index()];
        self.compute(Op::ADD, float, [register, Register::ZERO], 0)
    }
}
