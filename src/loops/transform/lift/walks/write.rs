//! Writes the values of followed variables as C, in types in which they do not overflow.

use super::sum::Sum;
use crate::loops::analysis::Interval;
use crate::loops::ir::{BinOp, DataModel, Expr, IntType, Type, UnOp};

/// The value of a variable. A pointer's is `sum` elements from its base. An integer's is `sum`,
/// converted to its type.
#[derive(Clone, Debug, PartialEq)]
pub struct Held {
    pub base: Option<Expr>,
    pub sum: Sum,
}

impl Held {
    /// An expression that is not taken apart.
    pub fn whole(expr: Expr) -> Self {
        let (base, sum) = match expr.ty().is_int() {
            true => (None, expr.into()),
            false => (Some(expr), Sum::default()),
        };
        Self { base, sum }
    }

    pub fn moved(&self, by: &Sum) -> Self {
        let (base, sum) = (self.base.clone(), self.sum.plus(by));
        Self { base, sum }
    }

    pub fn parts(&self) -> impl Iterator<Item = &Expr> {
        self.base.iter().chain(self.sum.factors())
    }
}

/// Whether arithmetic that leaves the type is undefined, so that the original has none.
pub fn never_wraps(ty: IntType) -> bool {
    ty.is_signed() && ty.promoted() == ty
}

#[derive(Clone)]
pub struct Writer {
    /// The signed type that holds the distance between any two elements of one array.
    pub distance: IntType,
    /// The number of the current iteration of each loop, outer loops first.
    pub iterations: Vec<Expr>,
    /// Factors that take fewer values than their types have.
    pub ranges: Vec<(Expr, Interval)>,
}

impl Writer {
    pub fn new(model: &DataModel) -> Self {
        // The output asserts the size of a `long` that it names, and 64 bits are enough anywhere.
        let distance = match model.ptrdiff.bytes() {
            8 => IntType::LongLong,
            _ => IntType::Long32,
        };
        Self {
            distance,
            iterations: Vec::new(),
            ranges: Vec::new(),
        }
    }

    pub fn range(&self, sum: &Sum) -> Interval {
        self.term_ranges(sum)
            .fold(Interval::point(0), Interval::plus)
    }

    fn term_ranges(&self, sum: &Sum) -> impl Iterator<Item = Interval> {
        let of = |factor: &Expr| match self.ranges.iter().rfind(|(own, _)| own == factor) {
            Some((_, range)) => *range,
            None => Interval::of(factor),
        };
        sum.terms.iter().map(move |(factors, times)| {
            (factors.iter().map(of)).fold(Interval::point(*times), Interval::times)
        })
    }

    /// Whether the terms add up within `ty` in any order, with either sign.
    pub fn is_safe(&self, sum: &Sum, ty: IntType) -> bool {
        let zero = Interval::point(0);
        let totals = self.term_ranges(sum).map(|range| range.hull(zero));
        totals.fold(zero, Interval::plus).fits(ty)
            && self.term_ranges(sum).all(|range| ty.holds(-range.low))
    }

    /// The exact value of `sum` once it is converted to `ty`.
    pub fn converted(&self, sum: &Sum, ty: IntType) -> Sum {
        if never_wraps(ty) || self.range(sum).fits(ty) {
            return sum.clone();
        }
        match sum.reduced(ty) {
            least if let Some(constant) = least.as_constant() => ty.wrap(constant).into(),
            least if self.range(&least).fits(ty) => least,
            least => self.integer(&least, ty).into(),
        }
    }

    /// The value of a variable of type `ty`.
    pub fn value(&self, held: &Held, ty: &Type) -> Expr {
        match (&held.base, ty.as_int()) {
            (Some(base), _) if held.sum.terms.is_empty() => base.clone().cast(ty),
            (Some(base), _) => {
                Expr::binary(BinOp::Add, base.clone(), self.offset(&held.sum)).cast(ty)
            }
            (None, int) => self.integer(&held.sum, int.unwrap_or(self.distance)),
        }
    }

    /// `sum` converted to `ty`. If that never wraps, the original had the value in that type.
    pub fn integer(&self, sum: &Sum, ty: IntType) -> Expr {
        let own = ty.promoted();
        let is_rising = || self.term_ranges(sum).all(|range| range.low >= 0);
        let work = match sum.as_factor() {
            Some(factor) => return factor.clone().cast(&Type::Int(ty)),
            None if self.is_safe(sum, own) || never_wraps(ty) && is_rising() => own,
            None if never_wraps(ty) && self.is_safe(sum, self.distance) => self.distance,
            None => own.unsigned(),
        };
        let sum = match work.is_signed() {
            true => sum.clone(),
            false => sum.reduced(work),
        };
        self.arithmetic(&sum, work).cast(&Type::Int(ty))
    }

    /// A number of elements. Its parts are distances that a pointer of the original went.
    pub fn offset(&self, sum: &Sum) -> Expr {
        if let Some(factor) = sum.as_factor() {
            return factor.clone();
        }
        let types = sum.factors().filter_map(|factor| factor.ty().as_int());
        let own = types.fold(IntType::Int, IntType::common);
        let will_do = match own.is_signed() {
            true => self.is_safe(sum, own),
            false => self.range(sum).fits(own),
        };
        self.arithmetic(sum, if will_do { own } else { self.distance })
    }

    /// `sum` worked out in `ty`. What an iteration adds is summed before it is multiplied, as its
    /// parts may be larger than it is.
    pub fn arithmetic(&self, sum: &Sum, ty: IntType) -> Expr {
        let (mut rest, mut moving) = (sum.clone(), Vec::new());
        for iteration in &self.iterations {
            let (by, others) = rest.split(iteration);
            rest = others;
            match &by.terms[..] {
                [] => {}
                [(factors, times)] => {
                    moving.push(([std::slice::from_ref(iteration), factors].concat(), *times));
                }
                _ => moving.push((vec![iteration.clone(), self.arithmetic(&by, ty)], 1)),
            }
        }
        let mut terms = [rest.terms, moving].concat();
        terms.sort_by_key(|(factors, _)| factors.is_empty());
        if let Some(first) = terms.iter().position(|(_, times)| *times > 0) {
            terms[..=first].rotate_right(1);
        }
        let total = terms.into_iter().fold(None, |total, (factors, times)| {
            let term = product(factors, times.abs(), ty);
            Some(match (total, times > 0) {
                (Some(total), true) => Expr::binary(BinOp::Add, total, term),
                (Some(total), false) => Expr::binary(BinOp::Sub, total, term),
                (None, true) => term,
                (None, false) => Expr::unary(UnOp::Neg, term),
            })
        });
        total.unwrap_or_else(|| Expr::int(0)).cast(&Type::Int(ty))
    }
}

fn product(factors: Vec<Expr>, times: i128, ty: IntType) -> Expr {
    let number = (times != 1 || factors.is_empty()).then(|| match i64::try_from(times) {
        Ok(small) => Expr::int(small),
        Err(_) => Expr::int_of(times, IntType::ULongLong),
    });
    let factors = factors.into_iter().map(|own| own.cast(&Type::Int(ty)));
    (number.into_iter().chain(factors))
        .reduce(|all, factor| Expr::binary(BinOp::Mul, all, factor))
        .expect("a term has a number or a factor")
}
