//! Chooses the values that live on the stack, where there are more than registers.
//!
//! As in gcc, a value is spilled for its whole life, and the first to go are those that are used
//! least for the number of crowded places that they span.

mod reread;

use super::code::{Block, Code, Inst, Register};
use crate::hardware::sim::Op;
use reread::mark_rereadable;
use std::ops::Range;

/// How many times a loop is taken to run, as a power of two, when uses are weighed.
const LOOP_WEIGHT_BITS: usize = 3;

/// When a register holds a value that is needed, in positions of instructions.
#[derive(Clone, Copy)]
pub struct Life {
    pub start: u32,
    pub end: u32,
    /// Its reads and writes, by how often each runs.
    weight: u64,
    pub spilled: bool,
    /// Whether it is loaded, and could as well be loaded again at each use.
    pub is_rereadable: bool,
}

fn measure(code: &Code) -> Vec<Life> {
    let unborn = Life {
        start: u32::MAX,
        end: 0,
        weight: 0,
        spilled: false,
        is_rereadable: false,
    };
    let mut lives = vec![unborn; code.is_float.len()];
    let mut starts = vec![0];
    for block in &code.blocks {
        starts.push(starts[starts.len() - 1] + block.insts.len() as u32);
    }
    let mut loops: Vec<(u32, u32)> = Vec::new();
    for (block, &start) in code.blocks.iter().zip(&starts) {
        loops.retain(|&(_, end)| start <= end);
        loops.extend(block.loop_end.map(|last| (start, starts[last + 1] - 1)));
        let weight = frequency(block);
        for (position, inst) in (start..).zip(&block.insts) {
            for register in inst.reads().chain([inst.dest]) {
                let life = &mut lives[register.index()];
                life.start = life.start.min(position);
                let entered = loops.iter().find(|&&(first, _)| life.start < first);
                life.end = entered.map_or(position, |&(_, last)| last).max(life.end);
                life.weight += weight;
            }
        }
    }
    lives
}

fn frequency(block: &Block) -> u64 {
    1 << (LOOP_WEIGHT_BITS * block.depth.min(12))
}

impl Life {
    /// Each position has two moments: that of the reads, and that of the write.
    fn moments(&self) -> Range<usize> {
        let first = 2 * self.start as usize + 1;
        first..(2 * self.end as usize + 1).max(first + 1)
    }
}

/// The life of each register, with enough of them spilled for the rest to fit.
pub fn lives(code: &Code, registers: [usize; 2]) -> Vec<Life> {
    let mut lives = measure(code);
    for (float, limit) in [false, true].into_iter().zip(registers) {
        let is_member =
            |register: Register| !register.is_fixed() && code.is_float[register.index()] == float;
        let crowding = crowding(code, &lives, &is_member, limit);
        if crowding.last() > Some(&0) {
            mark_rereadable(code, &mut lives);
            spill(code, &mut lives, &is_member, &crowding, limit);
        }
    }
    lives
}

type Members<'a> = &'a dyn Fn(Register) -> bool;

fn members<'a>(lives: &'a [Life], is_member: Members<'a>) -> impl Iterator<Item = usize> + 'a {
    (0..lives.len())
        .filter(move |&index| lives[index].start != u32::MAX && is_member(Register(index as u32)))
}

/// A conditional move takes one more register: its result may not replace its condition.
fn is_demanding(inst: &Inst, is_member: Members) -> bool {
    matches!(inst.op, Op::MoveIf(_)) && is_member(inst.sources[0])
}

/// For each moment, how often those before it have more values than registers.
fn crowding(code: &Code, lives: &[Life], is_member: Members, limit: usize) -> Vec<u64> {
    let moments = 2 * code
        .blocks
        .iter()
        .map(|block| block.insts.len())
        .sum::<usize>();
    let mut changes = vec![0i32; moments + 1];
    for index in members(lives, is_member) {
        let Range { start, end } = lives[index].moments();
        changes[start] += 1;
        changes[end] -= 1;
    }
    let mut sums = Vec::with_capacity(moments + 1);
    let (mut alive, mut sum) = (0, 0);
    for block in &code.blocks {
        for inst in &block.insts {
            for extra in [0, i32::from(is_demanding(inst, is_member))] {
                alive += changes[sums.len()];
                sums.push(sum);
                sum += u64::from(alive + extra > limit as i32) * frequency(block);
            }
        }
    }
    sums.push(sum);
    sums
}

/// Starts with every value spilled, needing a register only where an instruction names it, and
/// takes back one after the other while there is room.
fn spill(code: &Code, lives: &mut [Life], is_member: Members, crowding: &[u64], limit: usize) {
    let mut needed = vec![0u8; crowding.len()];
    let mut last_mention = vec![usize::MAX; lives.len()];
    let mut mentions = Vec::with_capacity(crowding.len() * 2);
    for (position, inst) in code.insts().enumerate() {
        needed[2 * position + 1] += u8::from(is_demanding(inst, is_member));
        let [a, b, c] = inst.sources;
        let named = [
            (a, true, 0),
            (b, b != a, 0),
            (c, c != a && c != b, 0),
            (inst.dest, true, 1),
        ];
        for (register, is_new, moment) in named {
            if is_new && is_member(register) {
                needed[2 * position + moment] += 1;
                mentions.push((2 * position + moment, last_mention[register.index()]));
                last_mention[register.index()] = mentions.len() - 1;
            }
        }
    }
    let worth = |index: usize| {
        let Range { start, end } = lives[index].moments();
        // What can be read again is never stored, which halves the cost.
        let weight =
            lives[index].weight as f64 / if lives[index].is_rereadable { 2.0 } else { 1.0 };
        let worth = weight / (crowding[end] - crowding[start]) as f64;
        (worth.to_bits(), index)
    };
    let mut order: Vec<_> = members(lives, is_member).map(worth).collect();
    order.sort_unstable();
    // Among equals, gcc spills the earliest.
    for (_, index) in order.into_iter().rev() {
        let own = std::iter::successors(mentions.get(last_mention[index]), |&&(_, earlier)| {
            mentions.get(earlier)
        });
        let span = lives[index].moments();
        let own = own
            .map(|&(moment, _)| moment)
            .filter(|moment| span.contains(moment));
        own.clone().for_each(|moment| needed[moment] -= 1);
        let most = needed[span.clone()]
            .iter()
            .fold(0, |most, &count| count.max(most));
        lives[index].spilled = usize::from(most) >= limit;
        match lives[index].spilled {
            true => own.for_each(|moment| needed[moment] += 1),
            false => needed[span.clone()]
                .iter_mut()
                .for_each(|count| *count += 1),
        }
    }
}
