//! The memory that a statement reads and writes.

use super::reduction::Reduction;
use crate::loops::ir::{
    BinOp, Callee, Effect, Expr, ExprKind, Shape, Stmt, StmtKind, Subject, Type, Var,
};

/// One read or write, or both of one place.
#[derive(Clone, Debug)]
pub struct Access {
    /// The object, or the call.
    pub expr: Expr,
    pub base: Base,
    /// The way from the base to the object, if it is known.
    pub path: Option<Vec<Selector>>,
    pub reads: bool,
    pub writes: bool,
    /// Whether it happens each time that its statement runs.
    pub certain: bool,
    /// The operator, if the statement only accumulates into the object.
    pub reduction: Option<BinOp>,
}

/// Where an access starts from.
#[derive(Clone, Debug, PartialEq)]
pub enum Base {
    Object(Var),
    Pointee(Expr),
    /// All that a called function or a device can reach.
    World,
    /// Some part of that, which a called function reaches.
    Within(Box<Base>),
    /// See [`Subject::Processor`].
    Processor,
}

impl Base {
    /// The same, whether or not a call comes between.
    pub fn reached(&self) -> &Self {
        match self {
            Self::Within(inner) => inner,
            direct => direct,
        }
    }

    /// Whether the access is not written out, but is made by a call or stands for a device.
    pub fn is_indirect(&self) -> bool {
        !matches!(self, Self::Object(_) | Self::Pointee(_))
    }
}

#[derive(Clone, Debug)]
pub enum Selector {
    /// A subscript, as terms with their signs.
    Index(Vec<(i128, Expr)>),
    Field(usize),
}

type Place = (Base, Option<Vec<Selector>>);

impl Access {
    /// The variable, if the access is to all of a scalar.
    pub fn scalar(&self) -> Option<&Var> {
        self.expr
            .as_var()
            .filter(|var| var.ty.is_scalar() && self.base != Base::World)
    }

    /// The array or pointer that the source names.
    pub fn root(&self) -> Option<&Var> {
        match &self.base {
            Base::Object(var) => Some(var),
            Base::Pointee(pointer) => pointer.as_var(),
            _ => None,
        }
    }

    /// As the user wrote it.
    pub fn text(&self) -> String {
        self.expr
            .origin()
            .text()
            .map_or_else(|| self.expr.to_string(), str::to_owned)
    }
}

/// The accesses of a statement itself, without those of its bodies.
pub fn accesses(stmt: &Stmt) -> Vec<Access> {
    let mut found = Collector::default();
    match stmt.kind() {
        StmtKind::Expr(expr) => found.statement(expr),
        StmtKind::Opaque { .. } => found.world(&Expr::int(0).at(stmt.origin().clone()), true),
        _ => stmt.own_exprs(&mut |expr| found.value(expr, !stmt.is_loop())),
    }
    if let Some(var) = stmt
        .declared()
        .or(stmt.as_for().map(|counted| &counted.var))
    {
        found.object(&var.expr(), (stmt.declared().is_none(), true), true);
    }
    found.accesses
}

/// The accesses of the statements and of all within them.
pub fn accesses_within(stmts: &[Stmt]) -> Vec<Access> {
    let mut found = Vec::new();
    stmts
        .iter()
        .for_each(|stmt| stmt.walk(&mut |inner| found.extend(accesses(inner))));
    found
}

/// The accesses of working out a value.
pub fn reads(expr: &Expr) -> Vec<Access> {
    let mut found = Collector::default();
    found.value(expr, true);
    found.accesses
}

#[derive(Default)]
struct Collector {
    accesses: Vec<Access>,
}

impl Collector {
    fn statement(&mut self, expr: &Expr) {
        let Some(reduction) = Reduction::of(expr) else {
            return self.value(expr, true);
        };
        reduction
            .operands
            .iter()
            .for_each(|(_, operand)| self.value(operand, true));
        self.object(reduction.target, (true, true), true).reduction = Some(reduction.op);
    }

    fn value(&mut self, expr: &Expr, certain: bool) {
        match expr.kind() {
            _ if expr.is_lvalue() && expr.ty().is_array() => self.address(expr, certain),
            _ if expr.is_lvalue() => drop(self.object(expr, (true, false), certain)),
            ExprKind::AddressOf(object) => self.address(object, certain),
            ExprKind::Assign {
                op, target, value, ..
            } => {
                self.value(value, certain);
                self.object(target, (op.is_some(), true), certain);
            }
            ExprKind::Conditional(..) | ExprKind::Binary(BinOp::And | BinOp::Or, ..) => {
                expr.children()
                    .enumerate()
                    .for_each(|(at, child)| self.value(child, certain && at == 0));
            }
            _ => expr.children().for_each(|child| self.value(child, certain)),
        }
        match expr.kind() {
            ExprKind::Call(Callee::Unknown(_), _) => self.world(expr, true),
            ExprKind::Call(Callee::Defined(function), arguments) => {
                (function.touches.iter()).for_each(|effect| self.effect(effect, expr, arguments))
            }
            _ => {}
        }
    }

    fn effect(&mut self, Effect { on, writes }: &Effect, call: &Expr, arguments: &[Expr]) {
        let base = match on {
            Subject::Record(at) if let ExprKind::AddressOf(record) = arguments[*at].kind() => {
                self.object(record, (true, *writes), false);
                return;
            }
            Subject::Behind(at) | Subject::Record(at) => {
                Base::Within(pointee(&arguments[*at]).0.into())
            }
            Subject::Static(var) => Base::Within(Base::Object(var.clone()).into()),
            Subject::Processor => Base::Processor,
            Subject::Anything => Base::World,
        };
        self.indirect(call, base, *writes);
    }

    /// What finding an object takes.
    fn address(&mut self, object: &Expr, certain: bool) {
        match object.kind() {
            ExprKind::Field(record, _) => self.address(record, certain),
            _ => object
                .children()
                .for_each(|child| self.value(child, certain)),
        }
    }

    fn object(
        &mut self,
        object: &Expr,
        (reads, writes): (bool, bool),
        certain: bool,
    ) -> &mut Access {
        self.address(object, certain);
        if object.qualifiers().is_volatile {
            self.world(object, true);
        }
        let (base, path) = locate(object);
        self.accesses.push_mut(Access {
            expr: object.clone(),
            base,
            path,
            reads,
            writes,
            certain,
            reduction: None,
        })
    }

    fn world(&mut self, expr: &Expr, writes: bool) {
        self.indirect(expr, Base::World, writes);
    }

    fn indirect(&mut self, expr: &Expr, base: Base, writes: bool) {
        self.accesses.push(Access {
            expr: expr.clone(),
            base,
            path: None,
            reads: true,
            writes,
            certain: false,
            reduction: None,
        });
    }
}

fn locate(object: &Expr) -> Place {
    match object.kind() {
        ExprKind::Var(var) => (Base::Object(var.clone()), Some(Vec::new())),
        ExprKind::Field(record, _) if record.ty().shape() == Some(Shape::Union) => {
            select(locate(record), Selector::Index(vec![(1, any_member())]))
        }
        ExprKind::Field(record, position) => select(locate(record), Selector::Field(*position)),
        ExprKind::Index(base, index) => advance(pointee(base), 1, index),
        _ => (Base::Pointee(object.clone()), None),
    }
}

/// The element that a pointer or an array starts with.
pub fn pointee(pointer: &Expr) -> Place {
    let first = Selector::Index(Vec::new());
    match pointer.kind() {
        _ if pointer.ty().is_array() => select(locate(pointer), first),
        ExprKind::Cast(inner) if inner.ty().element() == pointer.ty().element() => pointee(inner),
        ExprKind::Cast(inner) if inner.ty().element().is_some() => (pointee(inner).0, None),
        ExprKind::Binary(BinOp::Add, start, offset) => advance(pointee(start), 1, offset),
        ExprKind::Binary(BinOp::Sub, start, offset) => advance(pointee(start), -1, offset),
        // `&A[0][0]` is often used to walk past its row, so only the address of an outermost element keeps its path.
        ExprKind::AddressOf(object) => match locate(object) {
            (base, Some(path)) if matches!(path[..], [Selector::Index(_)]) => (base, Some(path)),
            (base, _) => (base, None),
        },
        _ => (Base::Pointee(pointer.clone()), Some(vec![first])),
    }
}

/// A subscript that may have any value each time. It stands for all that is selected within a union.
fn any_member() -> Expr {
    Expr::new(
        ExprKind::Call(Callee::Unknown("member".into()), Vec::new()),
        Type::INT,
    )
}

fn select((base, mut path): Place, selector: Selector) -> Place {
    let is_member = |(_, term): &(i128, Expr)| {
        matches!(term.kind(), ExprKind::Call(..)) && *term == any_member()
    };
    if let Some(path) = &mut path
        && !matches!(path.last(), Some(Selector::Index(terms)) if terms.iter().any(is_member))
    {
        path.push(selector);
    }
    (base, path)
}

fn advance((base, mut path): Place, sign: i128, offset: &Expr) -> Place {
    if let Some(Selector::Index(terms)) = path.as_mut().and_then(|path| path.last_mut()) {
        terms.push((sign, offset.clone()));
    }
    (base, path)
}
