//! Which instructions must compute their values: those that an address or a branch depends on.
//!
//! Through registers that is exact. Through memory it is a guess: that a base register and an offset
//! name one place, which nothing else names, as with a spilled register. A run checks the guess.

use std::cell::RefCell;
use std::ops::BitOrAssign;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::program::{Instruction, Op, Program, Reg};

const REGISTER_WORDS: usize = 4;
const WORDS: usize = 8;
/// Places beyond the others share this last bit, which no store clears.
const OTHER_PLACES: usize = 64 * WORDS - 1;

/// A set of registers, by index, and after them of places in memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Live([u64; WORDS]);

impl Live {
    fn contains(&self, bit: usize) -> bool {
        self.0[bit / 64] >> (bit % 64) & 1 == 1
    }

    fn set(&mut self, bit: usize, member: bool) {
        let word = &mut self.0[bit / 64];
        *word = *word & !(1 << (bit % 64))
            | u64::from(member && bit != Reg::ZERO.index()) << (bit % 64);
    }

    fn places(mut self) -> Self {
        self.0[..REGISTER_WORDS].fill(0);
        self
    }

    /// The indices of the registers.
    pub fn registers(&self) -> Vec<u8> {
        let mut indices = Vec::with_capacity(32);
        for (number, &word) in self.0[..REGISTER_WORDS].iter().enumerate() {
            let bits = std::iter::successors(Some(word), |bits| Some(bits & bits.wrapping_sub(1)));
            indices.extend(
                bits.take_while(|&bits| bits != 0)
                    .map(|bits| (64 * number as u32 + bits.trailing_zeros()) as u8),
            );
        }
        indices
    }
}

impl BitOrAssign for Live {
    fn bitor_assign(&mut self, other: Self) {
        self.0 = std::array::from_fn(|word| self.0[word] | other.0[word]);
    }
}

/// The lowest and highest address that an instruction has used.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Span(u64, u64);

impl Span {
    pub const EMPTY: Self = Self(u64::MAX, 0);

    #[inline(always)]
    pub fn include(&mut self, address: u64) {
        *self = Self(self.0.min(address), self.1.max(address));
    }
}

pub struct Slice {
    /// For each instruction, whether its result, or the value that it stores, matters.
    pub needed: Vec<bool>,
    /// For each instruction, what matters before it.
    pub live: Vec<Live>,
    /// Whether nothing is left out, and so nothing is guessed.
    whole: bool,
}

/// What flows other than along direct branches.
#[derive(Default)]
struct Shared {
    /// The bit of each place from which a value that matters is loaded.
    places: FxHashMap<(Reg, i64), usize>,
    after_calls: Live,
    anywhere: Live,
}

fn place(instruction: &Instruction) -> (Reg, i64) {
    (instruction.a, instruction.immediate)
}

thread_local! {
    /// The latest code, and its slice. Neighbouring points mostly differ in constants that a slice ignores.
    static LATEST: RefCell<Option<(Vec<Instruction>, Rc<Slice>)>> = const { RefCell::new(None) };
}

fn slice_alike(a: &Instruction, b: &Instruction) -> bool {
    let names_place = matches!(a.op, Op::Load(_) | Op::Store(_)) || a.op.is_control();
    (a.op, a.dest, a.a, a.b) == (b.op, b.dest, b.a, b.b)
        && (!names_place || a.immediate == b.immediate)
}

fn is_call(op: Op) -> bool {
    matches!(op, Op::Call | Op::CallIndirect)
}

impl Slice {
    pub fn whole(program: &Program) -> Rc<Self> {
        let length = program.code.len();
        Rc::new(Self {
            needed: vec![true; length],
            live: vec![Live([u64::MAX; WORDS]); length],
            whole: true,
        })
    }

    pub fn of(program: &Program) -> Rc<Self> {
        let code = &program.code;
        LATEST.with_borrow_mut(|latest| {
            latest.take_if(|(own, _)| {
                own.len() != code.len() || !own.iter().zip(code).all(|(a, b)| slice_alike(a, b))
            });
            let (_, slice) =
                latest.get_or_insert_with(|| (code.clone(), Rc::new(Self::find(program))));
            slice.clone()
        })
    }

    fn find(program: &Program) -> Self {
        let length = program.code.len();
        let mut slice = Self {
            needed: vec![false; length],
            live: vec![Live::default(); length],
            whole: false,
        };
        let mut shared = Shared::default();
        while slice.sweep(&program.code, &mut shared) {}
        slice
    }

    /// One pass from the last instruction to the first. True if it found anything new.
    fn sweep(&mut self, code: &[Instruction], shared: &mut Shared) -> bool {
        let (mut changed, mut live) = (false, Live::default());
        for (index, instruction) in code.iter().enumerate().rev() {
            self.follow_branch(instruction, &mut live, shared);
            let needed = step_back(instruction, &mut live, shared);
            changed |= live != self.live[index] || needed != self.needed[index];
            (self.live[index], self.needed[index]) = (live, needed);
            shared.anywhere |= live;
        }
        changed
    }

    /// Turns what matters before the next instruction in the code into what matters after this one.
    #[inline(always)]
    fn follow_branch(&self, instruction: &Instruction, live: &mut Live, shared: &mut Shared) {
        let at_target = || {
            self.live
                .get(instruction.immediate as usize)
                .copied()
                .unwrap_or_default()
        };
        if is_call(instruction.op) {
            shared.after_calls |= *live;
            // The function that is called has places of its own under the same names.
            *live = live.places();
        }
        match instruction.op {
            Op::Branch(_) | Op::Call => *live |= at_target(),
            Op::Jump => *live = at_target(),
            Op::JumpIndirect | Op::CallIndirect => *live |= shared.anywhere,
            Op::Return => *live = shared.after_calls,
            Op::Halt | Op::Unsupported => *live = Live::default(),
            _ => {}
        }
    }

    /// Whether a return to this instruction is one that the slice allows for.
    pub fn allows_return_to(&self, program: &Program, index: usize) -> bool {
        self.whole
            || program
                .code
                .get(index.wrapping_sub(1))
                .is_some_and(|before| is_call(before.op))
    }

    /// Whether, by each instruction's addresses, a load that matters may have read a value that was left out.
    pub fn is_refuted(&self, code: &[Instruction], spans: &[Span]) -> bool {
        let (mut loads, mut stores) = (Vec::new(), Vec::new());
        for (index, &span) in spans
            .iter()
            .enumerate()
            .filter(|(_, span)| !self.whole && **span != Span::EMPTY)
        {
            let (Op::Load(format) | Op::Store(format)) = code[index].op else {
                continue;
            };
            let bytes =
                format.align(span.0)..format.align(span.1).saturating_add(format.bytes() as u64);
            let list = if code[index].op == Op::Load(format) {
                &mut loads
            } else {
                &mut stores
            };
            list.push((
                bytes,
                span.0 == span.1,
                place(&code[index]),
                self.needed[index],
            ));
        }
        loads.iter().any(|(read, is_fixed, name, _)| {
            let left_out = stores.iter().filter(|(written, _, _, needed)| {
                !needed && written.start < read.end && read.start < written.end
            });
            let is_one_place = || {
                *is_fixed
                    && stores
                        .iter()
                        .all(|(written, _, other, _)| other != name || written == read)
            };
            { left_out }.any(|(_, _, other, _)| other != name || !is_one_place())
        })
    }
}

/// Turns what matters after an instruction into what matters before it. True if it is needed.
#[inline(always)]
fn step_back(instruction: &Instruction, live: &mut Live, shared: &mut Shared) -> bool {
    let &Instruction { op, dest, a, b, .. } = instruction;
    let mut needed = live.contains(dest.index()) || op.is_control();
    match op {
        Op::Store(_) => {
            if let Some(&bit) = shared.places.get(&place(instruction)) {
                needed = live.contains(bit);
                live.set(bit, needed && bit == OTHER_PLACES);
            }
        }
        Op::Load(_) if needed => {
            let unused = OTHER_PLACES.min(64 * REGISTER_WORDS + shared.places.len());
            live.set(
                *shared.places.entry(place(instruction)).or_insert(unused),
                true,
            );
        }
        _ => {}
    }
    if needed {
        live.set(dest.index(), matches!(op, Op::MoveIf(_)));
        live.set(b.index(), true);
    }
    if needed || matches!(op, Op::Load(_) | Op::Store(_)) {
        live.set(a.index(), true);
    }
    needed
}
