//! The integers that nobody gave a Fortran procedure, by the habits of its libraries.
//!
//! Its arrays come with their dimensions as arguments, as in `a(lda, *)`, so nothing bounds the sizes. And there is
//! no `--capture` to take them from.

use super::{Sizer, missing};
use crate::lang::harness::pointee::all_exprs;
use crate::loops::analysis::Input;
use crate::loops::ir::{BinOp, Expr, ExprKind, Stmt, Type, Var};
use std::collections::{BTreeMap, BTreeSet};

/// The first of these is taken that keeps the deepest nest and the largest array within the two limits.
const SIZES: [i128; 7] = [100_000, 1000, 300, 100, 50, 20, 10];
const MOST_PASSES: f64 = 3e7;
const MOST_ELEMENTS: f64 = 1e6;

fn depth(stmt: &Stmt) -> usize {
    usize::from(stmt.is_loop()) + stmt.bodies().flatten().map(depth).max().unwrap_or(0)
}

/// The extents of a dummy array, but for a last one that is `*`.
fn extents(array: &Var) -> Vec<&Expr> {
    let leading = array.ty.element().map(|own| own.dimensions().0);
    leading
        .into_iter()
        .flatten()
        .chain(&array.declared_extent)
        .collect()
}

impl Sizer<'_> {
    /// Strides are 1, sizes that nothing bounds are alike, and dimensions are as small as those allow.
    pub(super) fn choose_by_habit(&mut self) {
        let params = &self.source.kernel().params;
        let strides = Vec::from_iter(params.iter().filter(|own| self.is_stride(own)));
        let is_given =
            |own: &&Var| !strides.contains(own) && !self.open.contains(&Input::Argument(own.id));
        let given = self.values(params.iter().filter(is_given)).last().copied();
        let size = given
            .filter(|own| *own >= SIZES[SIZES.len() - 1])
            .unwrap_or_else(|| self.usual_size());
        self.settle(strides.into_iter(), 1);

        let scalars = Vec::from_iter(self.open.iter().copied().filter(|&own| self.is_scalar(own)));
        scalars.iter().for_each(|&own| self.set(own, size));
        let ends = self.reach(&BTreeMap::new()).in_loop_tests;
        let is_dimension = |own: &&Var| {
            !ends.contains(&Input::Argument(own.id))
                && params
                    .iter()
                    .flat_map(extents)
                    .any(|extent| extent.mentions(own))
        };
        // A band matrix that is factorised needs three times a size.
        let roomy = 4 * size;
        let dimensions = self.settle(params.iter().filter(is_dimension), roomy);

        let unbounded = self.choose_sizes();
        for input in scalars.into_iter().filter(|own| !dimensions.contains(own)) {
            let fills_room = !dimensions.is_empty() && self.value(input) > Some(size);
            if unbounded.contains(&input) || fills_room {
                self.set(input, if ends.contains(&input) { size } else { 1 });
            }
        }
        let sizes = self.values(
            params
                .iter()
                .filter(|own| !dimensions.contains(&Input::Argument(own.id))),
        );
        dimensions
            .into_iter()
            .for_each(|own| self.tighten(own, &sizes, roomy));
    }

    /// Gives those of `params` that are open this value for good, and says which they were.
    fn settle<'v>(&mut self, params: impl Iterator<Item = &'v Var>, value: i128) -> Vec<Input> {
        let inputs = params.map(|own| Input::Argument(own.id));
        let inputs = Vec::from_iter(inputs.filter(|own| self.open.contains(own)));
        inputs.iter().for_each(|&own| self.set(own, value));
        self.open.retain(|own| !inputs.contains(own));
        inputs
    }

    fn value(&self, input: Input) -> Option<i128> {
        self.memory.scalar(self.describe(input).2)?.as_int()
    }

    /// Those of the integers among `params`, which letters and logical values are not.
    fn values<'v>(&self, params: impl Iterator<Item = &'v Var>) -> BTreeSet<i128> {
        let integers = params.filter(|own| [Type::INT, Type::LONG].contains(&own.ty));
        integers
            .filter_map(|own| self.memory.scalar(own)?.as_int())
            .collect()
    }

    /// Whether the kernel steps by it, and asks whether it is 1 or what its sign is.
    fn is_stride(&self, param: &Var) -> bool {
        let is_it = |own: &Expr| own.unwidened().as_var() == Some(param);
        let (mut steps, mut asks) = (false, false);
        for expr in all_exprs(self.source.kernel()) {
            match expr.kind() {
                ExprKind::Assign { target, value, .. }
                    if let ExprKind::Binary(BinOp::Add | BinOp::Sub, from, by) = value.kind() =>
                {
                    steps |= from == target && is_it(by);
                }
                ExprKind::Binary(op, own, other)
                    if op.is_comparison() && expr.origin().place().is_some() =>
                {
                    asks |= is_it(own) && matches!(other.const_int(), Some(0 | 1));
                }
                _ => {}
            }
        }
        self.source
            .kernel()
            .walk(&mut |stmt| steps |= stmt.as_for().is_some_and(|own| is_it(&own.step)));
        steps && asks
    }

    fn usual_size(&self) -> i128 {
        let kernel = self.source.kernel();
        let depth = kernel.body.iter().map(depth).max().unwrap_or(0);
        let rows = kernel.params.iter().filter_map(|own| own.ty.element());
        let open = |row: &Type| {
            row.dimensions()
                .0
                .iter()
                .filter(|own| own.const_int().is_none())
                .count()
        };
        let rank = 1 + rows.map(open).max().unwrap_or(0);
        // Where code is not understood, the user must give extents, and those that are advised suit this size.
        let most = kernel
            .unsupported()
            .map_or(i128::MAX, |_| missing::SIZE.into());
        let fits = |size: &i128| {
            let power = |exponent: usize| (*size as f64).powi(exponent as i32);
            *size <= most && power(depth) <= MOST_PASSES && power(rank) <= MOST_ELEMENTS
        };
        SIZES
            .into_iter()
            .find(fits)
            .unwrap_or(SIZES[SIZES.len() - 1])
    }

    /// Lowers a dimension to the least size, or small sum of sizes, that will do. If the kernel checks
    /// it, that decides: the range analysis also sees the branches that are not taken.
    fn tighten(&mut self, dimension: Input, sizes: &BTreeSet<i128>, roomy: i128) {
        let runs = self.is_idle() == Some(false);
        self.set(dimension, 1);
        let is_checked = runs && self.is_idle() == Some(true);
        if !is_checked && !self.reach(&self.limits()).overruns {
            // Its subscripts cannot be followed.
            return self.set(dimension, sizes.last().copied().unwrap_or(roomy));
        }
        let pairs = sizes.iter().flat_map(|a| sizes.iter().map(move |b| (a, b)));
        let sums = pairs.flat_map(|(a, b)| [*a, a + 1, a + 2, a + b, a + b + 1, 2 * a + b + 1]);
        for value in BTreeSet::from_iter(sums.filter(|own| (1..roomy).contains(own))) {
            self.set(dimension, value);
            let will_do = match is_checked {
                true => self.is_idle() == Some(false),
                false => !self.reach(&self.limits()).overruns,
            };
            if will_do {
                return;
            }
        }
        self.set(dimension, roomy);
    }
}
