//! Getting past the tests with which a kernel checks its arguments, as in `if (p->pad != 0) return -1;`.

use super::Sizer;
use crate::base::list::distinct;
use crate::lang::harness::memory::Memory;
use crate::lang::harness::pointee::all_exprs;
use crate::loops::analysis::{Input, Profile};
use crate::loops::ir::{BinOp, Expr, ExprKind, Kernel};

/// What is tried in place of the 1 that a number has, after the values of the other numbers: a small
/// count, a start, a count that covers a few elements, and the size of a buffer.
const OTHER_VALUES: [i128; 4] = [2, 0, 9, 4096];
/// Each takes a run of the kernel up to where it gives up.
const MOST_TRIALS: usize = 256;

/// Whether no loop runs on that memory, if that can be told.
pub fn is_idle(kernel: &Kernel, memory: &Memory) -> Option<bool> {
    Profile::of(kernel, memory).map(|profile| profile.is_idle())
}

impl Sizer<'_> {
    pub(super) fn is_idle(&self) -> Option<bool> {
        is_idle(self.source.kernel(), &self.memory)
    }

    /// If no loop runs, tries other values for the numbers that nobody gave. Gives those that it has set so
    /// that one does. If nothing helps, all stays as it was.
    pub(super) fn pass_guards(&mut self) -> Vec<Input> {
        let has_scalars = self.open.iter().any(|&own| self.is_scalar(own));
        if !has_scalars || self.source.spec().init.is_some() || self.is_idle() != Some(true) {
            return Vec::new();
        }
        let before = self.memory.clone();
        for tried in self.trials().into_iter().take(MOST_TRIALS) {
            // Of two wishes for one number, the first stands.
            tried
                .iter()
                .rev()
                .for_each(|&(input, value)| self.set(input, value));
            if self.is_idle() == Some(false) {
                return tried.into_iter().map(|(input, _)| input).collect();
            }
            self.memory = before.clone();
        }
        Vec::new()
    }

    /// The constants that the kernel tests for, all at once and then each alone. Then any one number at
    /// another value, with those constants and without.
    fn trials(&self) -> Vec<Vec<(Input, i128)>> {
        let wishes = self.wishes(false);
        let given = self
            .source
            .inputs()
            .args
            .values()
            .filter_map(Expr::const_int);
        let values = distinct(given.map(i128::from).chain(OTHER_VALUES));
        let scalars = || self.open.iter().copied().filter(|&own| self.is_scalar(own));
        let others = values
            .into_iter()
            .flat_map(|value| scalars().map(move |input| (input, value)));
        let changes = self.wishes(true).into_iter().chain(others);
        let changed = changes.flat_map(|change| [vec![change], [&[change], &wishes[..]].concat()]);
        let alone = wishes.iter().map(|&wish| vec![wish]);
        let mut all: Vec<_> = [wishes.clone()]
            .into_iter()
            .chain(alone)
            .chain(changed)
            .collect();
        all.dedup();
        all
    }

    /// The constants that inputs are tested for equality with, or else for their order.
    fn wishes(&self, of_order: bool) -> Vec<(Input, i128)> {
        let wish = |expr: &Expr| {
            let ExprKind::Binary(op, left, right) = expr.kind() else {
                return None;
            };
            if !op.is_comparison() || matches!(op, BinOp::Eq | BinOp::Ne) == of_order {
                return None;
            }
            let (own, value) = [(left, right), (right, left)]
                .into_iter()
                .find_map(|(own, other)| Some((own, other.const_int()?)))?;
            let name = own.unwidened().to_string().replace("->", ".");
            let is_it = |&input: &Input| self.is_scalar(input) && self.describe(input).0 == name;
            Some((
                self.open.iter().copied().find(is_it)?,
                i128::from(value) + i128::from(of_order),
            ))
        };
        all_exprs(self.source.kernel())
            .into_iter()
            .filter_map(wish)
            .collect()
    }
}
