//! Values as sums of multiples of other values: for comparing addresses, counting trips and
//! following an address from one iteration to the next.

use super::{Graph, Node, Value};
use crate::hardware::sim::{Condition, IntOp};
use rustc_hash::FxHashMap;

/// A sum of multiples of values. Equal sums have the same number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Terms(pub u32);

impl Terms {
    pub const NONE: Self = Self(0);
}

/// `terms + constant`, modulo 2 to the 64.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Linear {
    pub terms: Terms,
    pub constant: i64,
}

impl Linear {
    pub const fn constant(constant: i64) -> Self {
        Self {
            terms: Terms::NONE,
            constant,
        }
    }

    pub fn as_constant(self) -> Option<i64> {
        (self.terms == Terms::NONE).then_some(self.constant)
    }
}

/// A value that is `start + n * step` in iteration `n` of its loop.
///
/// What does not change in that loop is not looked into, as in gcc: to a loop over `j`, rows `i`
/// and `i + 1` of an array are unrelated, and each needs an address of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Evolution {
    pub start: Linear,
    pub step: Linear,
}

impl Evolution {
    /// Whether each iteration takes it so far, up or down.
    pub fn moves_by(self, amount: u64) -> bool {
        self.step.as_constant().map(i64::unsigned_abs) == Some(amount)
    }
}

/// The last value of a sum, its multiple, and the rest of the sum.
type Link = (Value, i64, Terms);

pub(super) struct Forms {
    links: Vec<Link>,
    known: FxHashMap<Link, Terms>,
    expansions: Vec<Option<Linear>>,
    evolutions: Vec<Option<Option<Evolution>>>,
}

impl Forms {
    pub(super) fn new() -> Self {
        const USUAL_SIZE: usize = 896;
        Self {
            links: vec![(Value::ZERO, 0, Terms::NONE)],
            known: FxHashMap::with_capacity_and_hasher(USUAL_SIZE, Default::default()),
            expansions: Vec::with_capacity(USUAL_SIZE),
            evolutions: Vec::with_capacity(USUAL_SIZE),
        }
    }

    fn link(&mut self, link @ (_, multiple, rest): Link) -> Terms {
        if multiple == 0 {
            return rest;
        }
        *self.known.entry(link).or_insert_with(|| {
            self.links.push(link);
            Terms(self.links.len() as u32 - 1)
        })
    }

    /// `a + factor * b`
    fn combine(&mut self, a: Terms, factor: i64, b: Terms) -> Terms {
        if b == Terms::NONE {
            return a;
        }
        if a == Terms::NONE && factor == 1 {
            return b;
        }
        let ((x, m, a_rest), (y, n, b_rest)) = (self.links[a.0 as usize], self.links[b.0 as usize]);
        let n = n.wrapping_mul(factor);
        let link = match x.cmp(&y) {
            std::cmp::Ordering::Greater => (x, m, self.combine(a_rest, factor, b)),
            std::cmp::Ordering::Less => (y, n, self.combine(a, factor, b_rest)),
            _ => (x, m.wrapping_add(n), self.combine(a_rest, factor, b_rest)),
        };
        self.link(link)
    }
}

impl Graph {
    /// Each value of the sum, with its multiple.
    pub fn terms(&self, mut terms: Terms) -> impl Iterator<Item = (Value, i64)> {
        std::iter::from_fn(move || {
            let (value, multiple, rest) = self.forms.links[terms.0 as usize];
            (std::mem::replace(&mut terms, rest) != Terms::NONE).then_some((value, multiple))
        })
    }

    /// The value as a sum of just itself.
    pub fn atom(&mut self, value: Value) -> Linear {
        match self.constant(value) {
            Some(constant) => Linear::constant(constant),
            None => Linear {
                terms: self.forms.link((value, 1, Terms::NONE)),
                constant: 0,
            },
        }
    }

    /// `a + factor * b`
    pub fn combine(&mut self, a: Linear, factor: i64, b: Linear) -> Linear {
        Linear {
            terms: self.forms.combine(a.terms, factor, b.terms),
            constant: a.constant.wrapping_add(factor.wrapping_mul(b.constant)),
        }
    }

    fn scale(&mut self, a: Linear, factor: i64) -> Linear {
        self.combine(Linear::constant(0), factor, a)
    }

    /// The terms that `a` has and `b` lacks.
    pub fn terms_beyond(&mut self, a: Terms, b: Terms) -> Terms {
        if a == Terms::NONE {
            return a;
        }
        let (value, multiple, rest) = self.forms.links[a.0 as usize];
        let rest = self.terms_beyond(rest, b);
        if self.terms(b).any(|term| term == (value, multiple)) {
            return rest;
        }
        self.forms.link((value, multiple, rest))
    }

    /// The value as a sum, taken apart as far as it goes.
    pub fn expand(&mut self, value: Value) -> Linear {
        if let Some(&Some(known)) = self.forms.expansions.get(value.index()) {
            return known;
        }
        let linear = match self.node(value) {
            Node::Exact(IntOp::Mul, _, a, b) if let Some(factor) = self.constant(b) => {
                let a = self.expand(a);
                self.scale(a, factor)
            }
            Node::Exact(op @ (IntOp::Add | IntOp::Sub), _, a, b) => {
                let (a, b) = (self.expand(a), self.expand(b));
                self.combine(a, sign(op), b)
            }
            _ => self.atom(value),
        };
        let size = self.size();
        self.forms.expansions.resize(size, None);
        self.forms.expansions[value.index()] = Some(linear);
        linear
    }

    /// The value as a sum, with its products left whole.
    pub fn addends(&mut self, value: Value) -> Linear {
        match self.node(value) {
            Node::Exact(op @ (IntOp::Add | IntOp::Sub), _, a, b) => {
                let (a, b) = (self.addends(a), self.addends(b));
                self.combine(a, sign(op), b)
            }
            _ => self.atom(value),
        }
    }

    /// The sum as a value, built so that what changes least often is added first.
    pub fn sum(&mut self, linear: Linear) -> Value {
        if let (value, multiple @ 1.., Terms::NONE) = self.forms.links[linear.terms.0 as usize] {
            let part = self.times(value, multiple);
            return self.plus(part, linear.constant);
        }
        let mut terms: Vec<_> = self.terms(linear.terms).collect();
        terms.sort_by_key(|&(value, multiple)| (self.depth(value), multiple < 0, value));
        let mut sum = Value::ZERO;
        for (value, multiple) in terms {
            let part = self.times(value, multiple.wrapping_abs());
            sum = if multiple < 0 {
                self.sub(sum, part)
            } else {
                self.add(sum, part)
            };
        }
        self.plus(sum, linear.constant)
    }

    /// How the value changes in the loop at `depth`, if by the same amount in each iteration.
    pub fn evolution(&mut self, value: Value, depth: usize) -> Option<Evolution> {
        if self.depth(value) < depth {
            let (start, step) = (self.atom(value), Linear::constant(0));
            return Some(Evolution { start, step });
        }
        if let Some(&Some(known)) = self.forms.evolutions.get(value.index()) {
            return known;
        }
        let evolution = self.evolve(value, depth);
        let size = self.size();
        self.forms.evolutions.resize(size, None);
        self.forms.evolutions[value.index()] = Some(evolution);
        evolution
    }

    fn evolve(&mut self, value: Value, depth: usize) -> Option<Evolution> {
        let (start, step) = match self.node(value) {
            Node::Counter(_, start, stride) => (self.atom(start), Linear::constant(stride)),
            Node::Exact(IntOp::Mul, _, a, b) => {
                let (changing, factor) = if self.depth(b) < depth {
                    (a, b)
                } else {
                    (b, a)
                };
                let Evolution { start, step } = self.evolution(changing, depth)?;
                if self.depth(factor) >= depth {
                    return None;
                }
                (self.product(start, factor), self.product(step, factor))
            }
            Node::Exact(op, wide, a, b) => {
                let (a, b) = (self.evolution(a, depth)?, self.evolution(b, depth)?);
                let is_variable = |start: Linear| start.terms != Terms::NONE;
                let is_opaque = is_variable(b.start) && (is_variable(a.start) || op == IntOp::Sub);
                let start = match !wide && is_opaque {
                    true => self.opaque(op, a.start, b.start),
                    false => self.combine(a.start, sign(op), b.start),
                };
                (start, self.combine(a.step, sign(op), b.step))
            }
            _ => return None,
        };
        Some(Evolution { start, step })
    }

    /// gcc looks into an `int` subscript only as far as constants are added to it or multiply it.
    /// To a loop over `j` that starts at a variable, `i + j` and `i + (j + 1)` are unrelated.
    fn opaque(&mut self, op: IntOp, a: Linear, b: Linear) -> Linear {
        let (a, b) = (self.sum(a), self.sum(b));
        let whole = self.exact(op, false, a, b);
        self.atom(whole)
    }

    fn product(&mut self, linear: Linear, factor: Value) -> Linear {
        if let Some(factor) = self.constant(factor) {
            return self.scale(linear, factor);
        }
        let sum = self.sum(linear);
        let product = self.mul(sum, factor);
        self.atom(product)
    }

    /// What the next iteration of the loop at `depth` adds to the sum, if that is constant.
    pub fn stride(&self, terms: Terms, depth: usize) -> Option<i64> {
        let mut changing = self.terms(terms).filter(|term| self.depth(term.0) >= depth);
        changing.try_fold(0i64, |sum, (value, multiple)| match self.node(value) {
            Node::Counter(_, _, stride) => sum.checked_add(stride.checked_mul(multiple)?),
            _ => None,
        })
    }

    /// The most that `a - b` can be.
    pub fn greatest_difference(&mut self, a: Value, b: Value) -> i128 {
        let (a, b) = (self.expand(a), self.expand(b));
        let difference = self.combine(a, -1, b);
        self.greatest(difference, 3)
    }

    /// It also tries both operands in the place of up to `tries` minima and maxima.
    fn greatest(&mut self, linear: Linear, tries: u32) -> i128 {
        let most = |(value, multiple): (Value, i64)| {
            let range = self.range(value);
            i128::from(if multiple > 0 { range.1 } else { range.0 }) * i128::from(multiple)
        };
        let terms = self.terms(linear.terms).map(most);
        let by_range = terms.fold(linear.constant.into(), i128::saturating_add);
        let capped = |(value, multiple)| match self.node(value) {
            Node::Extreme(order, a, b) if (order == Condition::Less) == (multiple > 0) => {
                Some((value, multiple, [a, b]))
            }
            _ => None,
        };
        let found = self.terms(linear.terms).find_map(capped);
        let Some((value, multiple, operands)) = found.filter(|_| tries > 0) else {
            return by_range;
        };
        let extreme = self.atom(value);
        let rest = self.combine(linear, -multiple, extreme);
        operands.into_iter().fold(by_range, |least, operand| {
            let operand = self.expand(operand);
            let substituted = self.combine(rest, multiple, operand);
            self.greatest(substituted, tries - 1).min(least)
        })
    }
}

/// Of the second operand of a sum or a difference.
pub fn sign(op: IntOp) -> i64 {
    if op == IntOp::Sub { -1 } else { 1 }
}
