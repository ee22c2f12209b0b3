//! Getting past the tests with which a kernel checks its arguments, as in `if (p->pad != 0) return -1;`.

use super::Sizer;
use crate::lang::harness::memory::all_exprs;
use crate::loops::analysis::{Input, Profile};
use crate::loops::ir::{BinOp, Expr, ExprKind};

impl Sizer<'_> {
    /// If no loop runs, gives the numbers that nobody gave the values that the kernel compares them with:
    /// all at once, or else one of them. If that does not help either, all stays as it was.
    pub(super) fn pass_guards(&mut self) {
        let wishes = self.wishes();
        if wishes.is_empty() || self.source.spec().init.is_some() || self.is_idle() != Some(true) {
            return;
        }
        let before = self.memory.clone();
        for tried in [&wishes[..]].into_iter().chain(wishes.chunks(1)) {
            // Of two wishes for one number, the first stands.
            tried
                .iter()
                .rev()
                .for_each(|&(input, value)| self.set(input, value));
            if self.is_idle() == Some(false) {
                return;
            }
            self.memory = before.clone();
        }
    }

    pub(super) fn is_idle(&self) -> Option<bool> {
        Profile::of(self.source.kernel(), &self.memory).map(|profile| profile.is_idle())
    }

    fn wishes(&self) -> Vec<(Input, i128)> {
        let wish = |expr: &Expr| {
            let ExprKind::Binary(BinOp::Eq | BinOp::Ne, left, right) = expr.kind() else {
                return None;
            };
            let (own, value) = [(left, right), (right, left)]
                .into_iter()
                .find_map(|(own, other)| Some((own, other.const_int()?)))?;
            let name = own.unwidened().to_string().replace("->", ".");
            let is_it = |&input: &Input| self.is_scalar(input) && self.describe(input).0 == name;
            Some((self.open.iter().copied().find(is_it)?, value.into()))
        };
        all_exprs(self.source.kernel())
            .into_iter()
            .filter_map(wish)
            .collect()
    }
}
