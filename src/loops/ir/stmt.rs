//! Statements. `walk.rs` has their traversals.

use super::{BinOp, Expr, ExprKind, Name, Origin, Type, Var};
use std::sync::Arc;

/// A statement.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Stmt(Arc<(StmtKind, Origin)>);

/// What a statement does. Each list of statements is a scope.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum StmtKind {
    Expr(Expr),
    /// A local variable, with its first value. Copies of a block may declare the same variable,
    /// as long as neither is within the other's scope.
    Decl(Var, Option<Init>),
    Block(Vec<Stmt>),
    /// The test, the statements if it holds, and those if not.
    If(Expr, Vec<Stmt>, Vec<Stmt>),
    For(For),
    While(While),
    Break,
    Continue,
    Return(Option<Expr>),
    /// C that the IR cannot express, which must stay where it is: it may read or write anything,
    /// or jump.
    Opaque {
        /// A whole message: "k.c:7: `goto` is not supported; ...".
        why: Name,
        /// Whether an evaluator that runs the IR may pass over it, as over a `printf` outside the
        /// region. If not, such an evaluator fails with `why`.
        skippable: bool,
    },
}

/// A variable's first value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Init {
    /// Already converted to the type of what it initialises.
    Value(Expr),
    /// An array's elements or a `struct`'s members, in order. Those after the last are zero, so an
    /// empty list is a zero of any type. Of a union's members, the last in the list has the value.
    List(Vec<Init>),
}

/// `for (var = init; cond; var += step) body`, over an integer variable.
///
/// That is its form only: the body may still change `var` or what `cond` reads, or leave early.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct For {
    /// The source's loops in the region have their variable's name; where several share it, they are
    /// `i#1`, `i#2` in source order. Loops outside the region have none, and are not to be rewritten.
    pub name: Option<Name>,
    /// The C label in front of it, which names it too. A rewritten loop is printed without.
    pub label: Option<Name>,
    /// The pragmas in front of it, the user's included: `omp parallel for`.
    pub pragmas: Vec<Name>,
    pub var: Var,
    /// Whether the header declares `var`. If not, its last value may be read after the loop.
    pub declares: bool,
    /// Of `var`'s type. With none, the loop goes on from the value that `var` has.
    pub init: Option<Expr>,
    pub cond: Expr,
    /// An integer that does not mention `var`.
    pub step: Expr,
    /// Whether the step is subtracted.
    pub down: bool,
    pub body: Vec<Stmt>,
}

/// Any other loop: `while`, `do`, or a `for` that does not count, whose first clause precedes it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct While {
    /// The variable that its header starts and steps, as the `l` of `for (l = 1; l < n; l *= 2)`; or
    /// one that it tests and steps; or else its keyword. Numbered as [`For::name`] is.
    pub name: Option<Name>,
    /// The C label in front of it.
    pub label: Option<Name>,
    /// The pragmas in front of it.
    pub pragmas: Vec<Name>,
    pub cond: Expr,
    /// False for `do`.
    pub tests_first: bool,
    /// The third clause of a `for`: it runs after the body, and after a `continue`.
    pub step: Option<Expr>,
    pub body: Vec<Stmt>,
}

impl For {
    /// An unnamed `for (T var = init; cond; var += stride) body`.
    pub fn new(var: Var, init: Expr, cond: Expr, stride: i64, body: Vec<Stmt>) -> Self {
        let init = Some(init.cast(&var.ty));
        let (step, down) = (Expr::int(stride.saturating_abs()), stride < 0);
        Self {
            name: None,
            label: None,
            pragmas: Vec::new(),
            var,
            declares: true,
            init,
            cond,
            step,
            down,
            body,
        }
    }

    /// The third clause, as an assignment.
    pub fn advance(&self) -> Expr {
        Expr::update(
            if self.down { BinOp::Sub } else { BinOp::Add },
            self.var.expr(),
            self.step.clone(),
        )
    }

    /// The same test and step around `body`, with no name or label. The caller sets the counter first.
    pub(crate) fn uncounted(&self, body: Vec<Stmt>) -> While {
        While {
            name: None,
            label: None,
            pragmas: self.pragmas.clone(),
            cond: self.cond.clone(),
            tests_first: true,
            step: Some(self.advance()),
            body,
        }
    }
}

impl While {
    /// See [`Stmt::halts`].
    pub fn halts(&self) -> bool {
        let is_empty =
            |stmt: &Stmt| matches!(stmt.kind(), StmtKind::Block(body) if body.is_empty());
        self.cond.const_int().is_some_and(|test| test != 0)
            && self.step.is_none()
            && self.body.iter().all(is_empty)
    }
}

impl Init {
    /// Each value given, with its offset in bytes in an object of type `ty`. The rest is zero.
    pub fn values(&self, ty: &Type) -> Vec<(u64, &Expr)> {
        let items = match self {
            Self::Value(value) => return vec![(0, value)],
            Self::List(items) => items,
        };
        let mut values = Vec::new();
        for (position, item) in items.iter().enumerate() {
            let (start, part) = match ty {
                Type::Array(element, _) => {
                    (position as u64 * element.bytes().unwrap_or(0), &**element)
                }
                Type::Struct(record) => {
                    (record.fields[position].offset, &record.fields[position].ty)
                }
                scalar => (0, scalar),
            };
            values.extend(
                item.values(part)
                    .into_iter()
                    .map(|(offset, value)| (start + offset, value)),
            );
        }
        values
    }
}

impl Stmt {
    pub fn new(kind: StmtKind, origin: Origin) -> Self {
        Self(Arc::new((kind, origin)))
    }

    pub fn kind(&self) -> &StmtKind {
        &self.0.0
    }

    pub fn origin(&self) -> &Origin {
        &self.0.1
    }

    /// Another statement at the same place in the source.
    #[must_use]
    pub fn with_kind(&self, kind: StmtKind) -> Self {
        Self::new(kind, self.origin().clone())
    }

    /// Whether it is a `while (1);`, with which firmware halts.
    pub fn halts(&self) -> bool {
        matches!(self.kind(), StmtKind::While(own) if own.halts())
    }

    /// Whether both are the very same node.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// `target = value;`
    pub fn assign(target: Expr, value: Expr) -> Self {
        StmtKind::Expr(Expr::assign(target, value)).into()
    }

    /// `T var = value;`
    pub fn declare(var: &Var, value: Option<Expr>) -> Self {
        StmtKind::Decl(
            var.clone(),
            value.map(|value| Init::Value(value.cast(&var.ty))),
        )
        .into()
    }

    /// The target and the value, if it is `target = value;`.
    pub fn as_assignment(&self) -> Option<(&Expr, &Expr)> {
        let StmtKind::Expr(expr) = self.kind() else {
            return None;
        };
        match expr.kind() {
            ExprKind::Assign {
                op: None,
                target,
                value,
                ..
            } => Some((target, value)),
            _ => None,
        }
    }

    /// The counted loop, if it is one.
    pub fn as_for(&self) -> Option<&For> {
        match self.kind() {
            StmtKind::For(counted) => Some(counted),
            _ => None,
        }
    }

    /// The C label in front of a loop.
    pub fn label(&self) -> Option<&Name> {
        match self.kind() {
            StmtKind::For(For { label, .. }) | StmtKind::While(While { label, .. }) => {
                label.as_ref()
            }
            _ => None,
        }
    }

    /// The pragmas in front of a loop.
    pub fn pragmas(&self) -> &[Name] {
        match self.kind() {
            StmtKind::For(For { pragmas, .. }) | StmtKind::While(While { pragmas, .. }) => pragmas,
            _ => &[],
        }
    }

    /// Whether it is opaque and has a jump in it, whose keyword is then the text of its origin.
    pub fn hides_jump(&self) -> bool {
        matches!(self.kind(), StmtKind::Opaque { .. }) && self.origin().text().is_some()
    }

    /// Whether it is a loop of either kind.
    pub fn is_loop(&self) -> bool {
        matches!(self.kind(), StmtKind::For(_) | StmtKind::While(_))
    }

    /// The variable that it declares, for what follows or in its header.
    pub fn declared(&self) -> Option<&Var> {
        match self.kind() {
            StmtKind::Decl(var, _)
            | StmtKind::For(For {
                var,
                declares: true,
                ..
            }) => Some(var),
            _ => None,
        }
    }
}

impl From<StmtKind> for Stmt {
    fn from(kind: StmtKind) -> Self {
        Self::new(kind, Origin::default())
    }
}

impl From<For> for Stmt {
    fn from(counted: For) -> Self {
        StmtKind::For(counted).into()
    }
}
