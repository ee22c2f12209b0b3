//! Expressions. `build.rs` has their constructors, `walk.rs` their traversals.

use super::{Effects, Function, MathFn, Name, Origin, Qualifiers, Type, Var};
use std::sync::Arc;

/// A typed expression.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Expr(Arc<Node>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Node {
    kind: ExprKind,
    ty: Type,
    origin: Origin,
}

/// What an expression does. `Var`, `Index` and `Field` denote objects: one is read where its value
/// is needed, which is not as a target, under `AddressOf` or `Field`, or if it is an array.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum ExprKind {
    /// A literal, a constant macro, an enumerator or a `sizeof`; within the range of its type.
    Int(i128),
    /// The bits of an `f64`, already rounded if the type is `float`.
    Float(u64),
    Var(Var),
    /// `base[index]`. The base is an array or a pointer, and the index has any integer type. `*p`
    /// is `p[0]`, and `*(p + i)` is `p[i]`.
    Index(Expr, Expr),
    /// A member of a `struct`, by its position in the record. `p->x` is `p[0].x`.
    Field(Expr, usize),
    AddressOf(Expr),
    /// A conversion to this node's type, written or implied. Of an array: its address.
    Cast(Expr),
    Unary(UnOp, Expr),
    /// The operands have the same type, except in shifts, `&&`, `||`, the comma, and a pointer
    /// (always on the left) plus or minus an integer, which counts elements, as does the
    /// difference of two pointers.
    Binary(BinOp, Expr, Expr),
    /// `test ? a : b`. A test, here and in statements, is any scalar, true unless zero.
    Conditional(Expr, Expr, Expr),
    /// `target = value`, or `target op= value`, which stores `target op value` and finds the target
    /// once. `++x` is `x += 1`; `x++` is that with `yields_old`.
    Assign {
        op: Option<BinOp>,
        target: Expr,
        value: Expr,
        yields_old: bool,
    },
    /// The arguments are already converted to the parameters' types.
    Call(Callee, Vec<Expr>),
}

/// An operator with one operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum UnOp {
    Neg,
    /// `!`
    Not,
    /// `~`
    BitNot,
}

/// An operator with two operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum BinOp {
    Add,
    Sub,
    Mul,
    Div,
    Rem,
    Shl,
    Shr,
    BitAnd,
    BitOr,
    BitXor,
    Lt,
    Le,
    Gt,
    Ge,
    Eq,
    Ne,
    /// `&&`
    And,
    /// `||`
    Or,
    Comma,
    /// `a < b ? a : b`. Only rewrites make this and the next two, of integers with no side effects.
    Min,
    /// `a > b ? a : b`
    Max,
    /// Division by a positive number, rounded down.
    FloorDiv,
}

impl BinOp {
    /// Whether it is one of `<`, `<=`, `>`, `>=`, `==` and `!=`.
    pub fn is_comparison(self) -> bool {
        matches!(
            self,
            Self::Lt | Self::Le | Self::Gt | Self::Ge | Self::Eq | Self::Ne
        )
    }

    /// The comparison that gives the same with its operands exchanged.
    pub fn mirrored(self) -> Self {
        match self {
            Self::Lt => Self::Gt,
            Self::Le => Self::Ge,
            Self::Gt => Self::Lt,
            Self::Ge => Self::Le,
            other => other,
        }
    }
}

/// What a call runs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Callee {
    /// A pure function of the C library.
    Math(MathFn),
    /// A function that the file defines, never recursive. Evaluate it by inlining its body.
    Defined(Arc<Function>),
    /// A function with no body that the IR can show. It may do anything, and cannot be simulated.
    Unknown(Name),
}

impl Callee {
    /// The name in C.
    pub fn name(&self) -> &str {
        match self {
            Self::Math(function) => &function.name,
            Self::Defined(function) => &function.name,
            Self::Unknown(name) => name,
        }
    }

    /// What a call may do besides giving a value.
    pub fn effects(&self) -> Effects {
        match self {
            Self::Math(_) => Effects::None,
            Self::Defined(function) => function.effects,
            Self::Unknown(_) => Effects::Writes,
        }
    }
}

impl Expr {
    /// A node exactly as given. The other constructors work out the type and the conversions.
    pub fn new(kind: ExprKind, ty: Type) -> Self {
        Self(Arc::new(Node {
            kind,
            ty,
            origin: Origin::default(),
        }))
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn ty(&self) -> &Type {
        &self.0.ty
    }

    pub fn origin(&self) -> &Origin {
        &self.0.origin
    }

    /// The same expression, written at `origin`.
    #[must_use]
    pub fn at(mut self, origin: Origin) -> Self {
        Arc::make_mut(&mut self.0).origin = origin;
        self
    }

    /// Whether both are the very same node: a quick way to see that a rewrite changed nothing.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// The variable, if the expression is nothing more.
    pub fn as_var(&self) -> Option<&Var> {
        match self.kind() {
            ExprKind::Var(var) => Some(var),
            _ => None,
        }
    }

    /// The name of the function whose address it is. Such an address is a call with no arguments and no body.
    pub fn as_function(&self) -> Option<&str> {
        match self.kind() {
            ExprKind::Cast(inner) => inner.as_function(),
            ExprKind::Call(callee @ Callee::Defined(function), arguments)
                if arguments.is_empty()
                    && function.form.is_some()
                    && self.ty().is_function_pointer() =>
            {
                Some(callee.name())
            }
            _ => None,
        }
    }

    /// Whether it denotes an object.
    pub fn is_lvalue(&self) -> bool {
        match self.kind() {
            ExprKind::Var(_) | ExprKind::Index(..) => true,
            ExprKind::Field(base, _) => base.is_lvalue(),
            _ => false,
        }
    }

    /// Whether it is `p->x`, for a [trailing array](super::Record::trailing_array) `x`.
    pub fn is_trailing_array(&self) -> bool {
        let ExprKind::Field(object, position) = self.kind() else {
            return false;
        };
        match (object.kind(), object.ty()) {
            (ExprKind::Index(pointer, index), Type::Struct(record)) => {
                pointer.ty().is_pointer()
                    && index.const_int() == Some(0)
                    && position + 1 == record.fields.len()
                    && record.trailing_array().is_some()
            }
            _ => false,
        }
    }

    /// The expression under any integer conversions that keep every value.
    pub fn unwidened(&self) -> &Self {
        match (self.kind(), self.ty()) {
            (ExprKind::Cast(inner), Type::Int(to))
                if inner
                    .ty()
                    .as_int()
                    .is_some_and(|from| to.holds(from.min()) && to.holds(from.max())) =>
            {
                inner.unwidened()
            }
            _ => self,
        }
    }

    /// The variable from which an object or an address is reached: `A` of `A[i].x` and of `A + 1`.
    pub fn root(&self) -> Option<&Var> {
        match self.kind() {
            ExprKind::Var(var) => Some(var),
            ExprKind::Index(base, _) | ExprKind::Field(base, _) | ExprKind::AddressOf(base) => {
                base.root()
            }
            ExprKind::Cast(base)
            | ExprKind::Binary(BinOp::Add | BinOp::Sub, base, _)
            | ExprKind::Assign { target: base, .. }
                if self.ty().is_pointer() && base.ty().element().is_some() =>
            {
                base.root()
            }
            _ => None,
        }
    }

    /// The declaration or the cast that says how the user writes the type of this object, or of
    /// what this address leads to.
    pub fn declaration(&self) -> Option<&Origin> {
        match (self.kind(), self.ty()) {
            (ExprKind::Var(var), _) => Some(&var.origin),
            (ExprKind::Field(base, position), _) => match base.ty() {
                Type::Struct(record) => Some(&record.fields[*position].origin),
                _ => None,
            },
            (ExprKind::Cast(_), _) if self.origin().place().is_some() => Some(self.origin()),
            (ExprKind::Index(base, _) | ExprKind::AddressOf(base), _)
            | (ExprKind::Assign { target: base, .. }, _)
            | (ExprKind::Cast(base) | ExprKind::Binary(_, base, _), Type::Pointer(..)) => {
                base.declaration()
            }
            _ => None,
        }
    }

    /// The qualifiers of the object that it denotes.
    pub fn qualifiers(&self) -> Qualifiers {
        match self.kind() {
            ExprKind::Var(var) => var.qualifiers,
            ExprKind::Index(base, _) => match base.ty() {
                Type::Pointer(_, qualifiers, _) => *qualifiers,
                _ => base.qualifiers(),
            },
            ExprKind::Field(base, position) => match base.ty() {
                Type::Struct(record) => {
                    base.qualifiers().union(record.fields[*position].qualifiers)
                }
                _ => Qualifiers::default(),
            },
            _ => Qualifiers::default(),
        }
    }

    /// Whether the node itself may round, or raise a floating-point flag.
    pub fn is_float_operation(&self) -> bool {
        let computes = match self.kind() {
            ExprKind::Binary(op, ..) => *op != BinOp::Comma,
            ExprKind::Assign { op, .. } => op.is_some(),
            ExprKind::Call(Callee::Defined(own), _) => {
                own.definition == super::Definition::Intrinsic
            }
            kind => matches!(kind, ExprKind::Cast(_) | ExprKind::Call(Callee::Math(_), _)),
        };
        computes && (self.ty().is_float() || self.children().any(|own| own.ty().is_float()))
    }

    /// Whether evaluating it assigns, touches a `volatile` object or calls a function that may write.
    pub fn has_side_effects(&self) -> bool {
        self.any(&mut |expr| match expr.kind() {
            ExprKind::Assign { .. } => true,
            ExprKind::Call(callee, _) => callee.effects() == Effects::Writes,
            _ => expr.qualifiers().is_volatile,
        })
    }
}
