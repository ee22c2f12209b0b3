//! Evaluation of expressions with no side effects, as C defines it.

use super::{BinOp, Expr, ExprKind, FloatType, Init, IntType, Type, UnOp, Var};

/// The value of an arithmetic expression.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant {
    Int(i128),
    Float(f64),
}

impl Constant {
    /// The value, if it is an integer's.
    pub fn as_int(self) -> Option<i128> {
        match self {
            Self::Int(value) => Some(value),
            Self::Float(_) => None,
        }
    }

    /// The nearest `f64`.
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Int(value) => value as f64,
            Self::Float(value) => value,
        }
    }

    /// Whether it is not zero.
    pub fn is_true(self) -> bool {
        self.as_f64() != 0.0
    }

    /// The value converted to an arithmetic type, unless that is undefined.
    pub fn convert(self, ty: &Type) -> Option<Self> {
        Some(match (self, ty) {
            (_, Type::Int(IntType::Bool)) => Self::Int(self.is_true().into()),
            (Self::Int(value), Type::Int(ty)) => Self::Int(ty.wrap(value)),
            (Self::Float(value), Type::Int(ty)) if value.is_finite() && ty.holds(value as i128) => {
                Self::Int(value as i128)
            }
            (Self::Int(value), Type::Float(FloatType::Float)) => Self::Float((value as f32).into()),
            (Self::Float(value), Type::Float(FloatType::Float)) => {
                Self::Float((value as f32).into())
            }
            (_, Type::Float(_)) => Self::Float(self.as_f64()),
            _ => return None,
        })
    }

    /// `op self` in the operand's type `ty`, unless that is undefined.
    pub fn unary(self, op: UnOp, ty: &Type) -> Option<Self> {
        match (op, self) {
            (UnOp::Not, _) => Some(Self::Int((!self.is_true()).into())),
            (UnOp::Neg, Self::Float(value)) => Some(Self::Float(-value)),
            (UnOp::Neg, Self::Int(_)) => Self::Int(0).binary(BinOp::Sub, self, ty),
            (UnOp::BitNot, _) => Self::Int(!self.as_int()?).convert(ty),
        }
    }

    /// `self op right` in the left operand's type `ty`, unless that is undefined.
    pub fn binary(self, op: BinOp, right: Self, ty: &Type) -> Option<Self> {
        let truth = |holds: bool| Some(Self::Int(holds.into()));
        match (op, self, right) {
            (BinOp::And, ..) => truth(self.is_true() && right.is_true()),
            (BinOp::Or, ..) => truth(self.is_true() || right.is_true()),
            (BinOp::Comma, ..) => Some(right),
            (_, Self::Int(a), Self::Int(b)) if op.is_comparison() => truth(compare(op, a, b)),
            (_, Self::Float(a), Self::Float(b)) if op.is_comparison() => truth(compare(op, a, b)),
            (_, Self::Int(a), Self::Int(b)) => integer(op, a, b, ty.as_int()?).map(Self::Int),
            (BinOp::Add, Self::Float(a), Self::Float(b)) => Self::Float(a + b).convert(ty),
            (BinOp::Sub, Self::Float(a), Self::Float(b)) => Self::Float(a - b).convert(ty),
            (BinOp::Mul, Self::Float(a), Self::Float(b)) => Self::Float(a * b).convert(ty),
            (BinOp::Div, Self::Float(a), Self::Float(b)) => Self::Float(a / b).convert(ty),
            _ => None,
        }
    }
}

fn compare<T: PartialOrd + Copy>(op: BinOp, a: T, b: T) -> bool {
    match op {
        BinOp::Lt => a < b,
        BinOp::Le => a <= b,
        BinOp::Gt => a > b,
        BinOp::Ge => a >= b,
        BinOp::Eq => a == b,
        _ => a != b,
    }
}

fn integer(op: BinOp, a: i128, b: i128, ty: IntType) -> Option<i128> {
    let shift = || {
        u32::try_from(b)
            .ok()
            .filter(|&bits| u64::from(bits) < 8 * ty.bytes())
    };
    let exact = match op {
        BinOp::Add => a + b,
        BinOp::Sub => a - b,
        BinOp::Mul => a.wrapping_mul(b),
        BinOp::Div => a.checked_div(b)?,
        BinOp::Rem => a.checked_rem(b)?,
        BinOp::FloorDiv => a.checked_div_euclid(b)?,
        // Compilers define the shift of a signed value as that of its bits.
        BinOp::Shl => ty.wrap(a << shift()?),
        BinOp::Shr => a >> shift()?,
        BinOp::BitAnd => a & b,
        BinOp::BitOr => a | b,
        BinOp::BitXor => a ^ b,
        BinOp::Min => a.min(b),
        BinOp::Max => a.max(b),
        _ => return None,
    };
    (!ty.is_signed() || ty.holds(exact)).then(|| ty.wrap(exact))
}

impl Expr {
    /// The value, given those of some variables. Static `const` scalars and tables give their own.
    ///
    /// There is none if the expression reads anything else, assigns, calls, is undefined (a signed
    /// overflow, a division by zero) or computes in `long double`.
    pub fn eval(&self, values: &dyn Fn(&Var) -> Option<Constant>) -> Option<Constant> {
        if self.ty().is_long_double() {
            return None;
        }
        match self.kind() {
            ExprKind::Var(var) => values(var).or_else(|| self.table_value(values)),
            ExprKind::Index(..) | ExprKind::Field(..) => self.table_value(values),
            _ => self
                .operate((), |operand| operand.eval(values).ok_or(()))
                .ok(),
        }
    }

    /// The value of a literal or an operator, which asks `value` for those operands that C
    /// evaluates. Anything else, and an undefined operation, gives the error `unknown`.
    pub fn operate<E>(
        &self,
        unknown: E,
        mut value: impl FnMut(&Self) -> Result<Constant, E>,
    ) -> Result<Constant, E> {
        match self.kind() {
            ExprKind::Int(value) => Some(Constant::Int(*value)),
            ExprKind::Float(bits) => Some(Constant::Float(f64::from_bits(*bits))),
            ExprKind::Cast(operand) => value(operand)?.convert(self.ty()),
            ExprKind::Unary(op, operand) => value(operand)?.unary(*op, operand.ty()),
            ExprKind::Binary(op, left, right) => match (op, value(left)?) {
                (BinOp::And, a) if !a.is_true() => Some(Constant::Int(0)),
                (BinOp::Or, a) if a.is_true() => Some(Constant::Int(1)),
                (_, a) => a.binary(*op, value(right)?, left.ty()),
            },
            ExprKind::Conditional(test, then, _) if value(test)?.is_true() => Some(value(then)?),
            ExprKind::Conditional(_, _, otherwise) => Some(value(otherwise)?),
            _ => None,
        }
        .ok_or(unknown)
    }

    /// The value of a constant expression.
    pub fn const_value(&self) -> Option<Constant> {
        self.eval(&|_| None)
    }

    /// The value of a constant integer expression.
    pub fn const_int(&self) -> Option<i64> {
        i64::try_from(self.const_value()?.as_int()?).ok()
    }

    fn table_value(&self, values: &dyn Fn(&Var) -> Option<Constant>) -> Option<Constant> {
        let qualifiers = self.qualifiers();
        if !qualifiers.is_const || qualifiers.is_volatile {
            return None;
        }
        match self.table_entry(values)? {
            Init::Value(value) => value.eval(values),
            Init::List(_) => Constant::Int(0).convert(self.ty()),
        }
    }

    fn table_entry(&self, values: &dyn Fn(&Var) -> Option<Constant>) -> Option<&Init> {
        static ZEROS: Init = Init::List(Vec::new());
        let (base, position) = match self.kind() {
            ExprKind::Var(var) => return var.init.as_ref(),
            ExprKind::Field(..) if self.is_overlaid() => return None,
            ExprKind::Field(base, position) => (base, *position),
            ExprKind::Index(base, index) => {
                let Type::Array(_, extent) = base.ty() else {
                    return None;
                };
                let position = index.eval(values)?.as_int()?;
                let inside = position < extent.const_value()?.as_int()?;
                (base, usize::try_from(position).ok().filter(|_| inside)?)
            }
            _ => return None,
        };
        match base.table_entry(values)? {
            Init::List(items) => Some(items.get(position).unwrap_or(&ZEROS)),
            Init::Value(_) => None,
        }
    }
}
