//! Which scalars some code may read before it sets them.

use std::collections::BTreeSet;

use super::access::accesses;
use super::memory::is_shared;
use crate::loops::ir::{ExprKind, Stmt, StmtKind, Type, Var, VarId};

/// What running some code does to scalars. For all that follows a place, it tells what is live there.
#[derive(Clone, Debug, Default)]
pub struct Flow {
    /// It may read the value that these had before.
    exposed: BTreeSet<VarId>,
    /// It is sure to set these.
    set: BTreeSet<VarId>,
    /// It may `break` or `continue` a loop around it.
    leaves: bool,
    /// It may go anywhere.
    jumps: bool,
}

impl Flow {
    pub fn of_all(stmts: &[Stmt]) -> Self {
        stmts
            .iter()
            .fold(Self::default(), |flow, stmt| flow.then(&Self::of(stmt)))
    }

    pub fn of(stmt: &Stmt) -> Self {
        match stmt.kind() {
            StmtKind::Block(body) => Self::of_all(body),
            StmtKind::If(_, then, otherwise) => {
                Self::own(stmt).then(&Self::of_all(then).or(&Self::of_all(otherwise)))
            }
            StmtKind::For(counted) => {
                let start = counted
                    .init
                    .iter()
                    .map(|init| Stmt::assign(counted.var.expr(), init.clone()));
                let mut flow =
                    Self::of_all(&start.collect::<Vec<_>>()).then(&Self::of_repeating(stmt));
                // Threads count in copies of the counter.
                if counted.pragmas.iter().any(|text| text.starts_with("omp")) {
                    flow.set.clear();
                }
                flow
            }
            StmtKind::While(_) => Self::of_repeating(stmt),
            StmtKind::Break | StmtKind::Continue => Self {
                leaves: true,
                ..Self::default()
            },
            StmtKind::Opaque { skippable, .. } => Self {
                jumps: !skippable || stmt.hides_jump(),
                ..Self::default()
            },
            _ => Self::own(stmt),
        }
    }

    /// The rest of a loop, from the end of an iteration.
    pub fn of_repeating(stmt: &Stmt) -> Self {
        let mut flow = stmt
            .bodies()
            .fold(Self::own(stmt), |flow, body| flow.or(&Self::of_all(body)));
        flow.exposed
            .extend(stmt.as_for().map(|counted| counted.var.id));
        Self {
            set: BTreeSet::new(),
            leaves: false,
            ..flow
        }
    }

    /// All that may run after `stmt`, which lies within `body`.
    pub fn after(body: &[Stmt], stmt: &Stmt) -> Option<Self> {
        body.iter().enumerate().find_map(|(at, outer)| {
            let within = || outer.bodies().find_map(|inner| Self::after(inner, stmt));
            let flow = match outer.is(stmt) {
                true => Self::default(),
                false if outer.is_loop() => within()?.then(&Self::of_repeating(outer)),
                false => within()?,
            };
            let rest = body[at + 1..].iter();
            Some(rest.fold(flow, |flow, next| flow.then(&Self::of(next))))
        })
    }

    /// Whether no value of a local scalar passes into or out of `nest`, which lies within a function's `body`.
    pub fn is_private(body: &[Stmt], nest: &Stmt, var: &Var) -> bool {
        let after = |stmt| Self::after(body, stmt).unwrap_or_default();
        let mut is_exposed = false;
        for outer in body {
            outer.walk(&mut |stmt| {
                // A `goto` lands on a label, and the label of one is out of sight.
                is_exposed |= (stmt.is(nest) || matches!(stmt.kind(), StmtKind::Opaque { .. }))
                    && (Self::of(stmt).exposes(var) || after(stmt).exposes(var));
            });
        }
        var.ty.is_scalar() && !is_shared(var) && !is_exposed
    }

    fn own(stmt: &Stmt) -> Self {
        let mut flow = Self {
            exposed: in_extents(stmt),
            ..Self::default()
        };
        for access in accesses(stmt) {
            let Some(var) = access.scalar() else { continue };
            if access.reads {
                flow.exposed.insert(var.id);
            } else if access.certain {
                flow.set.insert(var.id);
            }
        }
        flow
    }

    pub fn then(mut self, next: &Self) -> Self {
        self.exposed.extend(
            next.exposed
                .difference(&self.set)
                .copied()
                .collect::<Vec<_>>(),
        );
        if !self.leaves() {
            self.set.extend(&next.set);
        }
        Self {
            leaves: self.leaves || next.leaves,
            jumps: self.jumps || next.jumps,
            ..self
        }
    }

    fn or(self, other: &Self) -> Self {
        Self {
            exposed: &self.exposed | &other.exposed,
            set: &self.set & &other.set,
            leaves: self.leaves || other.leaves,
            jumps: self.jumps || other.jumps,
        }
    }

    /// Whether the code itself may read the value that `var` had before.
    pub fn exposes(&self, var: &Var) -> bool {
        self.exposed.contains(&var.id)
    }

    /// Whether it may end other than by reaching its end.
    pub fn leaves(&self) -> bool {
        self.leaves || self.jumps
    }

    pub fn sets(&self, var: &Var) -> bool {
        self.set.contains(&var.id)
    }

    /// Whether anything may read the value that `var` has before this code, which runs to the function's end.
    pub fn needs(&self, var: &Var) -> bool {
        is_shared(var) || self.exposes(var) || (self.leaves() && !self.sets(var))
    }
}

/// The variables that a statement reads for a type, as in `double (*rows)[n]`. No access shows those.
fn in_extents(stmt: &Stmt) -> BTreeSet<VarId> {
    let mut found = BTreeSet::new();
    let mut note = |ty: &Type| {
        for level in std::iter::successors(Some(ty), |own| own.element()) {
            if let Type::Array(_, extent) = level {
                extent.walk(&mut |part| found.extend(part.as_var().map(|var| var.id)));
            }
        }
    };
    if let Some(var) = stmt.declared() {
        note(&var.ty);
    }
    stmt.own_exprs(&mut |expr| {
        expr.walk(&mut |part| {
            if matches!(part.kind(), ExprKind::Cast(_)) {
                note(part.ty());
            }
        })
    });
    found
}
