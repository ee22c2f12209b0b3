//! What the compiler believes about the processor.
//!
//! gcc orders instructions for the chip that `-mcpu` names, not for the simulated machine, so the
//! two Alphas have the latencies and issue rules of their hardware reference manuals. Any other
//! machine is taken at its own description.

use super::level::Level;
use crate::hardware::machine::Machine;
use crate::hardware::sim::{FloatOp, IntOp, Op, Unit};

/// Instructions that the scheduler treats alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Addition and logic.
    Add,
    /// Shifts, byte manipulation and conditional moves.
    Shift,
    Compare,
    Multiply,
    Divide,
    Load,
    FloatLoad,
    Store,
    FloatStore,
    Branch,
    /// Also comparisons, conversions and moves.
    FloatAdd,
    FloatMultiply,
    FloatDivide,
}

impl Class {
    pub const COUNT: usize = Self::FloatDivide as usize + 1;

    /// The class of `op`, where `float` says that the value it yields or stores is in that file.
    pub fn of(op: Op, float: bool) -> Self {
        use IntOp::*;
        match op {
            Op::Load(_) if float => Self::FloatLoad,
            Op::Load(_) => Self::Load,
            Op::Store(_) if float => Self::FloatStore,
            Op::Store(_) => Self::Store,
            Op::Branch(_) | Op::Jump | Op::Halt => Self::Branch,
            Op::Double(op) | Op::Single(op) => match op {
                FloatOp::Mul => Self::FloatMultiply,
                FloatOp::Div | FloatOp::Sqrt => Self::FloatDivide,
                _ => Self::FloatAdd,
            },
            _ if float => Self::FloatAdd,
            Op::Int(op) | Op::Int32(op) => match op {
                Mul | MulHighUnsigned => Self::Multiply,
                Div | DivUnsigned | Rem | RemUnsigned => Self::Divide,
                ShiftLeft | ShiftRight | ShiftRightSigned => Self::Shift,
                _ => Self::Add,
            },
            Op::Compare(_) => Self::Compare,
            _ => Self::Shift,
        }
    }

    /// Where the simulator runs it.
    pub fn unit(self) -> Unit {
        match self {
            Self::Multiply => Unit::IntMultiply,
            Self::Divide => Unit::IntDivide,
            Self::FloatAdd => Unit::FloatAdd,
            Self::FloatMultiply => Unit::FloatMultiply,
            Self::FloatDivide => Unit::FloatDivide,
            _ => Unit::IntAlu,
        }
    }
}

/// How one class is issued.
#[derive(Clone, Debug, Default)]
pub struct Issue {
    /// It takes the first of these sets of slots that is free.
    slots: Vec<u64>,
    /// Cycles until each class of consumer can follow.
    latency: [u16; Class::COUNT],
    /// Cycles until the next of its class can follow, where its unit is not pipelined.
    pub blocks: u32,
}

impl Issue {
    fn new(slots: &[u64], latency: u32) -> Self {
        Self {
            slots: slots.to_vec(),
            latency: [latency.try_into().unwrap_or(u16::MAX); Class::COUNT],
            blocks: 0,
        }
    }

    fn bypass(mut self, latency: u16, consumers: &[Class]) -> Self {
        for &consumer in consumers {
            self.latency[consumer as usize] = latency;
        }
        self
    }

    fn blocking(self, blocks: u32) -> Self {
        Self { blocks, ..self }
    }

    /// The slots in use once it has joined a cycle that uses `taken`, if it fits.
    pub fn join(&self, taken: u64) -> Option<u64> {
        let free = self.slots.iter().find(|&&slots| slots & taken == 0)?;
        Some(taken | free)
    }
}

/// The processor to compile for.
#[derive(Clone, Debug)]
pub struct Target {
    /// Instructions in a cycle.
    pub width: u32,
    /// Integer and floating-point registers that can hold values.
    pub registers: [usize; 2],
    /// Whether it loads, stores and extends 8 and 16 bits in one instruction.
    pub has_bytes: bool,
    /// Whether values move between the register files without going through memory.
    pub has_transfers: bool,
    /// Whether it takes a square root without a library call.
    pub has_square_root: bool,
    /// Whether it divides integers without a library call.
    pub has_divide: bool,
    /// Whether a conditional move beats a branch even for a sign, an address, or a test in the other register file.
    pub has_cheap_moves: bool,
    /// Whether two instructions issue together only from one aligned 8-byte word.
    pub issues_aligned_pairs: bool,
    /// Whether loops start on a 16-byte boundary.
    pub aligns_loops: bool,
    pub level: Level,
    issue: [Issue; Class::COUNT],
}

impl Target {
    pub fn new(machine: &Machine) -> Self {
        let plain = Self::described(machine);
        let Some(target) = &machine.target else {
            return plain;
        };
        let alpha = Self {
            // Alpha's calling standard also sets aside a global pointer and a return address.
            registers: [plain.registers[0] - 2, plain.registers[1]],
            has_transfers: false,
            has_square_root: false,
            has_divide: false,
            aligns_loops: true,
            ..plain
        };
        match target.cpu.as_str() {
            "ev4" | "ev45" | "21064" => Self {
                width: 2,
                has_bytes: false,
                has_cheap_moves: false,
                issues_aligned_pairs: true,
                issue: table(issue_on_21064),
                ..alpha
            },
            "ev5" | "21164" => Self {
                has_bytes: false,
                ..alpha
            },
            "ev6" | "ev67" | "21264" | "21264a" => Self {
                width: 4,
                has_transfers: true,
                has_square_root: true,
                issue: table(issue_on_21264),
                ..alpha
            },
            _ => alpha,
        }
    }

    pub fn at(self, level: Level) -> Self {
        Self {
            aligns_loops: self.aligns_loops && level.schedules(),
            level,
            ..self
        }
    }

    fn described(machine: &Machine) -> Self {
        let core = &machine.core;
        Self {
            width: core.issue_width,
            registers: [core.int_registers - 2, core.fp_registers - 1].map(|count| count as usize),
            has_bytes: true,
            has_transfers: true,
            has_divide: true,
            has_square_root: true,
            has_cheap_moves: true,
            issues_aligned_pairs: false,
            aligns_loops: false,
            level: Level::O2,
            issue: table(|class| issue_as_described(machine, class)),
        }
    }

    pub fn issue(&self, class: Class) -> &Issue {
        &self.issue[class as usize]
    }

    /// Cycles from the issue of a producer to that of its consumer.
    pub fn latency(&self, producer: Class, consumer: Class) -> u32 {
        self.issue(producer).latency[consumer as usize].into()
    }
}

fn table(issue: impl Fn(Class) -> Issue) -> [Issue; Class::COUNT] {
    use Class::*;
    [
        Add,
        Shift,
        Compare,
        Multiply,
        Divide,
        Load,
        FloatLoad,
        Store,
        FloatStore,
        Branch,
        FloatAdd,
        FloatMultiply,
        FloatDivide,
    ]
    .map(issue)
}

fn issue_on_21064(class: Class) -> Issue {
    use Class::*;
    const FIRST: u64 = 1;
    const SECOND: u64 = 2;
    const ADDRESS: u64 = 4;
    match class {
        Add => Issue::new(&[FIRST], 2)
            .bypass(1, &[Add, Shift, Compare, Multiply, Branch])
            .bypass(0, &[Store]),
        Shift => Issue::new(&[FIRST], 2).bypass(0, &[Store]),
        Compare => Issue::new(&[FIRST], 2).bypass(1, &[Branch]),
        Multiply | Divide => Issue::new(&[FIRST], 21).blocking(19),
        Load | FloatLoad => Issue::new(&[FIRST | ADDRESS, SECOND | ADDRESS], 3),
        Store => Issue::new(&[SECOND | ADDRESS], 1),
        FloatStore => Issue::new(&[FIRST | ADDRESS], 1),
        Branch => Issue::new(&[SECOND], 2),
        FloatAdd | FloatMultiply => Issue::new(&[SECOND], 6).bypass(4, &[FloatAdd, FloatMultiply]),
        FloatDivide => Issue::new(&[SECOND], 63).blocking(59),
    }
}

fn issue_on_21264(class: Class) -> Issue {
    use Class::*;
    const UPPER: [u64; 2] = [1, 2];
    const LOWER: [u64; 2] = [4, 8];
    const ADDER: u64 = 16;
    const MULTIPLIER: u64 = 32;
    match class {
        Add | Compare => Issue::new(&[UPPER, LOWER].concat(), 1),
        Shift | Branch => Issue::new(&UPPER, 1),
        Multiply | Divide => Issue::new(&UPPER[1..], 7),
        Load => Issue::new(&LOWER, 3),
        FloatLoad => Issue::new(&LOWER, 4),
        Store | FloatStore => Issue::new(&LOWER, 1),
        FloatAdd => Issue::new(&[ADDER], 4).bypass(6, &[FloatStore]),
        FloatMultiply => Issue::new(&[MULTIPLIER], 4).bypass(6, &[FloatStore]),
        FloatDivide => Issue::new(&[ADDER], 15).blocking(12),
    }
}

fn issue_as_described(machine: &Machine, class: Class) -> Issue {
    use Class::*;
    const SLOTS_PER_KIND: u32 = 12;
    let (core, latency) = (&machine.core, &machine.latency);
    let (kind, count, cycles) = match class {
        Add | Shift | Compare | Branch => (0, core.int_alus, latency.int_cycles),
        Multiply => (1, core.int_multipliers, latency.int_multiply_cycles),
        Divide => (1, core.int_multipliers, latency.int_divide_cycles),
        Load | FloatLoad => (
            2,
            core.memory_ports,
            latency.int_cycles + machine.l1d.hit_cycles,
        ),
        Store | FloatStore => (2, core.memory_ports, 1),
        FloatAdd => (3, core.fp_adders, latency.fp_add_cycles),
        FloatMultiply => (4, core.fp_multipliers, latency.fp_multiply_cycles),
        FloatDivide => (4, core.fp_multipliers, latency.fp_divide_cycles),
    };
    let slots: Vec<u64> = (0..count.min(SLOTS_PER_KIND))
        .map(|unit| 1 << (kind * SLOTS_PER_KIND + unit))
        .collect();
    let blocks = matches!(class, Divide | FloatDivide);
    Issue::new(&slots, cycles).blocking(if blocks { cycles } else { 0 })
}
