//! What a function reads and writes that its caller can see.

use super::{
    BinOp, Callee, Definition, Effects, Expr, ExprKind, Function, Init, Name, Stmt, StmtKind, Type,
    Var,
};

/// Pointers that are copies of copies are followed this far.
const MAX_COPIES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Effect {
    pub on: Subject,
    /// If not, it only reads.
    pub writes: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Subject {
    /// Any part of the object that the argument at this position points into.
    Behind(usize),
    /// Only the record that it points at.
    Record(usize),
    Static(Var),
    /// The processor's state outside memory, which gives `volatile` assembly its order.
    Processor,
    Anything,
}

impl Function {
    /// A function, with the effects that its body has.
    pub fn new(
        name: Name,
        params: Vec<Var>,
        returns: Type,
        body: Vec<Stmt>,
        definition: Definition,
    ) -> Self {
        let found = Owners {
            params: &params,
            body: &body,
        }
        .effects();
        let function = Self {
            name,
            params,
            returns,
            body,
            effects: Effects::None,
            touches: Vec::new(),
            definition,
            form: None,
        };
        found.into_iter().fold(function, Self::touching)
    }

    /// The function with one more effect.
    #[must_use]
    pub fn touching(mut self, effect: Effect) -> Self {
        let most = if effect.writes {
            Effects::Writes
        } else {
            Effects::Reads
        };
        self.effects = self.effects.max(most);
        match self.touches.iter_mut().find(|own| own.on == effect.on) {
            Some(own) => own.writes |= effect.writes,
            None => self.touches.push(effect),
        }
        self
    }
}

/// Tells whose memory an object in a function is. That of its own variables and of constants is nobody's.
struct Owners<'a> {
    params: &'a [Var],
    body: &'a [Stmt],
}

impl Owners<'_> {
    fn effects(&self) -> Vec<Effect> {
        let mut found = Vec::new();
        let mut note =
            |on: Option<Subject>, writes| found.extend(on.map(|on| Effect { on, writes }));
        for stmt in self.body {
            stmt.walk(&mut |own| {
                note(own.as_for().and_then(|it| self.of(&it.var.expr(), 0)), true)
            });
            stmt.walk_exprs(&mut |expr| match expr.kind() {
                _ if expr.qualifiers().is_volatile => note(Some(Subject::Anything), true),
                ExprKind::Assign { target, .. } => note(self.of(target, 0), true),
                ExprKind::Call(Callee::Unknown(_), _) => note(Some(Subject::Anything), true),
                ExprKind::Call(Callee::Defined(function), arguments) => {
                    for Effect { on, writes } in &function.touches {
                        let on = match on {
                            Subject::Behind(at) | Subject::Record(at) => {
                                self.behind(&arguments[*at], 0)
                            }
                            other => Some(other.clone()),
                        };
                        note(on, *writes);
                    }
                }
                _ => note(self.of(expr, 0), false),
            });
        }
        found
    }

    fn of(&self, object: &Expr, copies: usize) -> Option<Subject> {
        match object.kind() {
            ExprKind::Var(var) if var.is_static() && !var.qualifiers.is_const => {
                Some(Subject::Static(var.clone()))
            }
            ExprKind::Index(base, _) => self.behind(base, copies),
            ExprKind::Field(base, _) => self.of(base, copies),
            _ => None,
        }
    }

    fn behind(&self, pointer: &Expr, copies: usize) -> Option<Subject> {
        match moved(pointer).kind() {
            _ if moved(pointer).ty().is_array() => self.of(moved(pointer), copies),
            ExprKind::AddressOf(object) => self.of(object, copies),
            ExprKind::Var(var)
                if var.ty.is_pointer()
                    && !var.is_static()
                    && !var.address_taken
                    && copies < MAX_COPIES =>
            {
                self.behind_variable(var, copies + 1)
            }
            _ => Some(Subject::Anything),
        }
    }

    /// Where all the values of a pointer variable lead, if they agree.
    fn behind_variable(&self, var: &Var, copies: usize) -> Option<Subject> {
        let mut values = Vec::new();
        for stmt in self.body {
            stmt.walk(&mut |stmt| match stmt.kind() {
                StmtKind::Decl(own, Some(Init::Value(value))) if own.id == var.id => {
                    values.push(value)
                }
                _ => {}
            });
            stmt.walk_exprs(&mut |expr| match expr.kind() {
                ExprKind::Assign {
                    op: None,
                    target,
                    value,
                    ..
                } if target.as_var() == Some(var) => values.push(value),
                _ => {}
            });
        }
        let passed = self.params.iter().position(|param| param.id == var.id);
        let mut owners = (passed.map(|at| Some(Subject::Behind(at))).into_iter()).chain(
            (values.into_iter())
                .filter(|value| moved(value).as_var() != Some(var))
                .map(|value| self.behind(value, copies)),
        );
        // Stopping at the first `Anything` keeps a web of copies from being followed along every path.
        match owners.next() {
            Some(first)
                if first != Some(Subject::Anything) && owners.all(|other| other == first) =>
            {
                first
            }
            _ => Some(Subject::Anything),
        }
    }
}

/// The pointer or the array from which an address is reached by conversions and steps.
fn moved(pointer: &Expr) -> &Expr {
    match pointer.kind() {
        ExprKind::Cast(inner)
        | ExprKind::Binary(BinOp::Add | BinOp::Sub, inner, _)
        | ExprKind::Assign {
            op: Some(_),
            target: inner,
            ..
        } if inner.ty().element().is_some() => moved(inner),
        _ => pointer,
    }
}
