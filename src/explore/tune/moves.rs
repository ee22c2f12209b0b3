//! The settings next to one, in the order in which they are worth trying.

use super::menu::Setting;
use crate::loops::transform::propose::{Knob, Start};
use std::cmp::Ordering;

/// What it costs to switch a knob on at its usual value, or off. Doubling or halving one costs 1.
const SWITCH: f64 = 1.0;
/// What it costs to turn two knobs at once, beyond their own costs.
const PAIR: f64 = 0.5;
/// What each failure of a knob in one direction adds to the cost of that move, and each success takes off.
const LESSON: f64 = 0.6;

/// How moves of one scheme have fared.
#[derive(Default)]
pub struct Lessons(Vec<(usize, Ordering, f64)>);

impl Lessons {
    pub fn learn(&mut self, from: &Setting, to: &Setting, is_better: bool) {
        let lesson = if is_better { -LESSON } else { LESSON };
        for (knob, (from, to)) in from.values.iter().zip(&to.values).enumerate() {
            self.0
                .extend((from != to).then_some((knob, to.cmp(from), lesson)));
        }
    }

    fn cost(&self, knob: usize, direction: Ordering) -> f64 {
        let own = self
            .0
            .iter()
            .filter(|own| (own.0, own.1) == (knob, direction));
        own.map(|own| own.2).sum()
    }

    /// Each setting that differs in one knob, or a little in two, with the cost of that move.
    pub fn moves(&self, knobs: &[Knob], from: &Setting) -> Vec<(Setting, f64)> {
        let mut turns = Vec::new();
        for (at, (knob, &now)) in knobs.iter().zip(&from.values).enumerate() {
            let others = values(knob).into_iter().filter(|value| *value != now);
            turns.extend(others.map(|value| {
                (
                    at,
                    value,
                    distance(knob, now, value),
                    self.cost(at, value.cmp(&now)),
                )
            }));
        }
        let turned = |setting: &Setting, at: usize, value: u32| {
            let mut setting = setting.clone();
            setting.values[at] = value;
            setting
        };
        let mut moves = Vec::new();
        for &(at, value, distance, lessons) in &turns {
            let once = turned(from, at, value);
            let is_short = |distance: f64| distance <= 1.0 + PAIR;
            let seconds = turns
                .iter()
                .filter(|second| second.0 > at && is_short(distance) && is_short(second.2));
            moves.extend(seconds.map(|second| {
                let cost = distance + second.2 + PAIR + (lessons + second.3) / 2.0;
                (turned(&once, second.0, second.1), cost)
            }));
            moves.push((once, distance + lessons));
        }
        moves
    }
}

/// With 0, where the knob may be off.
pub fn values(knob: &Knob) -> Vec<u32> {
    let off = (knob.start != Start::Required).then_some(0);
    off.into_iter().chain(knob.values.iter().copied()).collect()
}

/// Doubling comes first, since a smaller change is lost in the noise and a larger one is a guess.
fn distance(knob: &Knob, from: u32, to: u32) -> f64 {
    let doublings = |a: u32, b: u32| (f64::from(a) / f64::from(b)).log2().abs();
    match (from, to) {
        (_, 0) => SWITCH,
        (0, _) => SWITCH + doublings(knob.usual, to),
        _ => 1.0 + (doublings(from, to) - 1.0).abs(),
    }
}
