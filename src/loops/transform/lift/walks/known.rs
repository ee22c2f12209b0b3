//! What the statements before a loop say about the values of its variables.
//!
//! That is how `next = &s->line[n - 1]` and `old = s->line` are known to lie `n - 1` apart.

use crate::loops::analysis::definition;
use crate::loops::dependence::{Memory, Writes, is_shared, reads};
use crate::loops::ir::{Expr, ExprKind, Stmt, StmtKind, Var};

/// Older definitions are forgotten, so that a long function takes no quadratic time.
const MOST_DEFINITIONS: usize = 64;

/// Local integers and pointers, each with an expression that would give its value again.
#[derive(Clone, Default)]
pub struct Known {
    definitions: Vec<(Var, Expr)>,
}

impl Known {
    /// Learns what holds once `stmt` has run.
    pub fn pass(&mut self, stmt: &Stmt, memory: &Memory) {
        self.forget(stmt, memory);
        let Some((var, value)) = definition(stmt) else {
            return;
        };
        let is_followed = (var.ty.is_int() || var.ty.is_pointer()) && !is_shared(var);
        if is_followed && !value.mentions(var) && is_repeatable(value) {
            self.definitions.push((var.clone(), value.clone()));
        }
        if self.definitions.len() > MOST_DEFINITIONS {
            self.definitions.remove(0);
        }
    }

    /// What holds at the start of each body of `stmt`.
    pub fn within(&self, stmt: &Stmt, memory: &Memory) -> Self {
        let mut known = self.clone();
        match stmt.is_loop() {
            true => known.forget(stmt, memory),
            false => known.forget(&stmt.map_bodies(&mut |_| Vec::new()), memory),
        }
        known
    }

    fn forget(&mut self, stmt: &Stmt, memory: &Memory) {
        // A label lets control in from elsewhere, and a directive may give a name another meaning.
        let is_unseen =
            |own: &Stmt| matches!(own.kind(), StmtKind::Opaque { .. }) || !own.pragmas().is_empty();
        if self.definitions.is_empty() || stmt.any(&mut |own| is_unseen(own)) {
            return self.definitions.clear();
        }
        let writes = Writes::of_stmts(memory, std::slice::from_ref(stmt));
        let is_hidden = |part: &Expr| {
            (part.as_var().zip(stmt.declared())).is_some_and(|(old, new)| old.name == new.name)
        };
        let stays = |expr: &Expr| writes.keeps(expr) && !expr.any(&mut |part| is_hidden(part));
        (self.definitions).retain(|(var, value)| stays(&var.expr()) && stays(value));
    }

    /// The value of `var`, in as few other variables as can be. `rank` is `None` for one that must
    /// not be named, and least for the best of several that hold the same.
    pub fn value_of(&self, var: &Var, rank: &impl Fn(&Var) -> Option<u8>) -> Expr {
        let defined = self.definitions.iter().find(|(own, _)| own == var);
        let Some((_, value)) = defined.filter(|_| !var.qualifiers.is_restrict) else {
            return var.expr();
        };
        let value = self.without_loads(value, rank);
        let is_unusable = |part: &Expr| match part.as_var() {
            Some(own) => rank(own).is_none(),
            None => part.is_lvalue() && part.ty().is_array(),
        };
        let is_simple = var.ty.is_pointer()
            || value.const_value().is_some()
            || value.unwidened().as_var().is_some();
        if !is_simple
            || value.mentions(var)
            || loads(&value)
            || value.any(&mut |own| is_unusable(own))
        {
            return var.expr();
        }
        value.replace(&mut |part| {
            let own = part.as_var()?;
            (own.ty.is_pointer() || var.ty.is_int()).then(|| self.value_of(own, rank))
        })
    }

    /// `expr` with variables in place of the loads whose results they hold.
    pub fn without_loads(&self, expr: &Expr, rank: &impl Fn(&Var) -> Option<u8>) -> Expr {
        expr.replace(&mut |part| {
            let holds = |(var, value): &&(Var, Expr)| {
                !var.qualifiers.is_restrict && requalified(value) == part && rank(var).is_some()
            };
            let holders = self.definitions.iter().filter(holds);
            let (var, _) = holders.min_by_key(|(var, _)| rank(var))?;
            let is_load = part.unwidened().is_lvalue() && part.ty().is_scalar() && loads(part);
            is_load.then(|| var.expr().cast(part.ty()))
        })
    }
}

/// Whether working it out reads more than variables.
pub fn loads(expr: &Expr) -> bool {
    reads(expr).iter().any(|access| access.scalar().is_none())
}

/// Whether it may be worked out later, and more than once, as long as what it reads is the same.
pub fn is_movable(expr: &Expr) -> bool {
    let is_tied = |part: &Expr| {
        matches!(part.kind(), ExprKind::Call(..)) || part.ty().is_float() && !part.is_lvalue()
    };
    !expr.has_side_effects() && !expr.any(&mut |part| is_tied(part))
}

/// A macro outside the nest is not pinned, so only plain numbers count.
fn is_repeatable(expr: &Expr) -> bool {
    let is_macro = |part: &Expr| {
        let is_named = |text: &str| !text.starts_with(|c: char| c.is_ascii_digit());
        part.const_value().is_some() && part.origin().spelling().is_some_and(is_named)
    };
    is_movable(expr) && !expr.any(&mut |part| is_macro(part))
}

/// The pointer under conversions that only change qualifiers.
fn requalified(expr: &Expr) -> &Expr {
    match expr.kind() {
        ExprKind::Cast(inner)
            if inner.ty().is_pointer() && inner.ty().element() == expr.ty().element() =>
        {
            requalified(inner)
        }
        _ => expr,
    }
}
