//! Sums of products of integer expressions, in unbounded integers.

use crate::loops::ir::{Expr, IntType};

/// Larger coefficients stay in C, so that products of them cannot overflow here.
const LARGEST_COEFFICIENT: i128 = 1 << 31;

/// Each term is its factors and a coefficient that is not zero. The constant has no factors.
#[derive(Clone, Debug, Default)]
pub struct Sum {
    pub terms: Vec<(Vec<Expr>, i128)>,
}

impl PartialEq for Sum {
    fn eq(&self, other: &Self) -> bool {
        self.minus(other).terms.is_empty()
    }
}

impl From<i128> for Sum {
    fn from(constant: i128) -> Self {
        Self::default().with_term(Vec::new(), constant)
    }
}

impl From<Expr> for Sum {
    fn from(factor: Expr) -> Self {
        Self::default().with_term(vec![factor], 1)
    }
}

impl Sum {
    fn with_term(mut self, factors: Vec<Expr>, times: i128) -> Self {
        let count = |all: &[Expr], one: &Expr| all.iter().filter(|own| *own == one).count();
        let is_alike = |own: &[Expr]| {
            own.len() == factors.len() && own.iter().all(|f| count(own, f) == count(&factors, f))
        };
        match self.terms.iter_mut().find(|(own, _)| is_alike(own)) {
            Some((_, own)) => *own += times,
            None => self.terms.push((factors, times)),
        }
        self.terms.retain(|(_, times)| *times != 0);
        self
    }

    pub fn as_constant(&self) -> Option<i128> {
        match &self.terms[..] {
            [] => Some(0),
            [(factors, constant)] if factors.is_empty() => Some(*constant),
            _ => None,
        }
    }

    /// The expression, if the sum is nothing more.
    pub fn as_factor(&self) -> Option<&Expr> {
        match &self.terms[..] {
            [(factors, 1)] if factors.len() == 1 => factors.first(),
            _ => None,
        }
    }

    pub fn factors(&self) -> impl Iterator<Item = &Expr> {
        self.terms.iter().flat_map(|(factors, _)| factors)
    }

    /// Whether it is small enough to multiply.
    pub fn is_modest(&self) -> bool {
        (self.terms.iter()).all(|(_, times)| times.abs() <= LARGEST_COEFFICIENT)
    }

    pub fn plus(&self, other: &Self) -> Self {
        (other.terms.iter()).fold(self.clone(), |sum, (factors, times)| {
            sum.with_term(factors.clone(), *times)
        })
    }

    pub fn minus(&self, other: &Self) -> Self {
        self.plus(&other.scaled(-1))
    }

    pub fn offset(&self, amount: i128) -> Self {
        self.plus(&amount.into())
    }

    pub fn scaled(&self, by: i128) -> Self {
        self.times(&by.into())
    }

    pub fn times(&self, other: &Self) -> Self {
        let pairs = (self.terms.iter()).flat_map(|a| other.terms.iter().map(move |b| (a, b)));
        pairs.fold(Self::default(), |sum, (a, b)| {
            sum.with_term([&a.0[..], &b.0].concat(), a.1 * b.1)
        })
    }

    /// The `a` and `b` of `a * factor + b`.
    pub fn split(&self, factor: &Expr) -> (Self, Self) {
        let (mut with, mut without) = (Self::default(), Self::default());
        for (mut factors, times) in self.terms.iter().cloned() {
            match factors.iter().position(|own| own == factor) {
                Some(at) => {
                    factors.remove(at);
                    with = with.with_term(factors, times);
                }
                None => without = without.with_term(factors, times),
            }
        }
        (with, without)
    }

    /// The sum with the least coefficients that converts to the same value of `ty`.
    pub fn reduced(&self, ty: IntType) -> Self {
        let half = 1 << (8 * ty.bytes() - 1);
        (self.terms.iter()).fold(Self::default(), |sum, (factors, times)| {
            sum.with_term(factors.clone(), (times + half).rem_euclid(2 * half) - half)
        })
    }
}
