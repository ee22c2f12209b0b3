//! Expressions as C, with the parentheses and casts that C needs or that `-Wall` asks for.

use super::{
    BinOp, Callee, Definition, Expr, ExprKind, FloatType, IntType, Printer, Qualifiers, Shape,
    Spelling, Type, UnOp,
};

/// How tightly an expression binds, loosest first.
pub type Level = u8;
pub(super) const COMMA: Level = 0;
pub(super) const ASSIGNMENT: Level = 1;
const CONDITIONAL: Level = 2;
const OR: Level = 3;
const AND: Level = 4;
const BITWISE: Level = 5;
const COMPARISON: Level = 6;
const SHIFT: Level = 7;
const SUM: Level = 8;
const PRODUCT: Level = 9;
pub(super) const PREFIX: Level = 10;
pub(super) const POSTFIX: Level = 11;

/// How it is written, and how tightly it binds.
pub fn operator(op: BinOp) -> (&'static str, Level) {
    match op {
        BinOp::Add => ("+", SUM),
        BinOp::Sub => ("-", SUM),
        BinOp::Mul => ("*", PRODUCT),
        BinOp::Div | BinOp::FloorDiv => ("/", PRODUCT),
        BinOp::Rem => ("%", PRODUCT),
        BinOp::Shl => ("<<", SHIFT),
        BinOp::Shr => (">>", SHIFT),
        BinOp::BitAnd => ("&", BITWISE),
        BinOp::BitOr => ("|", BITWISE),
        BinOp::BitXor => ("^", BITWISE),
        BinOp::Lt | BinOp::Min => ("<", COMPARISON),
        BinOp::Le => ("<=", COMPARISON),
        BinOp::Gt | BinOp::Max => (">", COMPARISON),
        BinOp::Ge => (">=", COMPARISON),
        BinOp::Eq => ("==", COMPARISON),
        BinOp::Ne => ("!=", COMPARISON),
        BinOp::And => ("&&", AND),
        BinOp::Or => ("||", OR),
        BinOp::Comma => (",", COMMA),
    }
}

/// The operand of a conversion that the user did not write and that C can make silently.
fn implied(expr: &Expr) -> &Expr {
    let ExprKind::Cast(operand) = expr.kind() else {
        return expr;
    };
    let is_silent = match (operand.clone().decayed().ty(), expr.ty()) {
        (Type::Pointer(from, had, _), Type::Pointer(to, has, _)) => {
            let adds_to_rows = from.is_array() && had != has;
            (from == to || **from == Type::Void || **to == Type::Void)
                && has.union(*had) == *has
                && !adds_to_rows
        }
        (from, to) => from.is_arithmetic() && to.is_arithmetic(),
    };
    if is_silent && expr.origin().place().is_none() {
        operand
    } else {
        expr
    }
}

/// Both operands, without the conversions that C's usual ones would bring back.
fn balanced<'a>(left: &'a Expr, right: &'a Expr) -> (&'a Expr, &'a Expr) {
    let choices = [
        (implied(left), implied(right)),
        (left, implied(right)),
        (implied(left), right),
    ];
    let restores =
        |(a, b): &(&Expr, &Expr)| left.ty().is_arithmetic() && a.ty().common(b.ty()) == *left.ty();
    choices.into_iter().find(restores).unwrap_or((left, right))
}

/// Like `balanced`, but a comparison shows a change of sign, which `-Wextra` would warn of.
fn compared<'a>(left: &'a Expr, right: &'a Expr) -> (&'a Expr, &'a Expr) {
    let shown = |whole: &'a Expr, bare: &'a Expr| match (bare.ty(), whole.ty()) {
        (Type::Int(from), Type::Int(to))
            if from.is_signed()
                && !to.is_signed()
                && bare.const_int().is_none_or(|value| value < 0) =>
        {
            whole
        }
        _ => bare,
    };
    let (a, b) = balanced(left, right);
    (shown(left, a), shown(right, b))
}

fn unpromoted(expr: &Expr) -> &Expr {
    Some(implied(expr))
        .filter(|bare| bare.ty().promoted() == *expr.ty())
        .unwrap_or(expr)
}

impl Printer {
    /// The expression, in parentheses if it binds more loosely than `least`.
    pub(super) fn expr(&self, expr: &Expr, least: Level) -> String {
        let (text, level) = self.bare(expr);
        if level < least {
            format!("({text})")
        } else {
            text
        }
    }

    /// An expression in a place where C converts it to the type that it has here.
    pub(super) fn converted(&self, expr: &Expr, least: Level) -> String {
        self.expr(implied(expr), least)
    }

    /// The test of a statement.
    pub(super) fn test(&self, expr: &Expr) -> String {
        self.expr(expr, CONDITIONAL)
    }

    /// An expression whose value is not used.
    pub(super) fn effect(&self, expr: &Expr) -> String {
        match expr.kind() {
            ExprKind::Assign {
                op: Some(op @ (BinOp::Add | BinOp::Sub)),
                target,
                value,
                ..
            } if self.is_unit_step(target, value) => {
                self.expr(target, POSTFIX) + &operator(*op).0.repeat(2)
            }
            ExprKind::Binary(BinOp::Comma, first, second) => {
                format!("{}, {}", self.effect(first), self.effect(second))
            }
            _ => self.expr(expr, COMMA),
        }
    }

    fn is_unit_step(&self, target: &Expr, value: &Expr) -> bool {
        matches!(implied(value).kind(), ExprKind::Int(_))
            && self.converted(value, COMMA) == "1"
            && (target.ty().is_pointer() || *value.ty() == target.ty().promoted())
    }

    fn bare(&self, expr: &Expr) -> (String, Level) {
        match expr.kind() {
            ExprKind::Int(_) | ExprKind::Float(_) => self.constant(expr),
            ExprKind::Var(var) => (self.name(var).to_owned(), POSTFIX),
            ExprKind::Index(..) if let Some(pointer) = dereferenced(expr) => {
                (format!("*{}", self.expr(pointer, PREFIX)), PREFIX)
            }
            ExprKind::Index(base, index) => (
                [
                    &self.expr(base, POSTFIX),
                    "[",
                    &self.expr(index, ASSIGNMENT),
                    "]",
                ]
                .concat(),
                POSTFIX,
            ),
            ExprKind::Field(base, position) => self.member(base, *position),
            ExprKind::AddressOf(object) => (format!("&{}", self.expr(object, PREFIX)), PREFIX),
            ExprKind::Cast(array)
                if array.ty().is_array() && array.clone().decayed().ty() == expr.ty() =>
            {
                self.bare(array)
            }
            ExprKind::Cast(operand) => {
                let ty = self.declaration(expr.ty(), Qualifiers::default(), "", expr.origin());
                (format!("({ty}){}", self.expr(operand, PREFIX)), PREFIX)
            }
            ExprKind::Unary(op, operand) => (self.unary(*op, operand), PREFIX),
            ExprKind::Binary(op, left, right) => self.binary(*op, left, right),
            ExprKind::Conditional(test, then, otherwise) => self.choice(test, then, otherwise),
            ExprKind::Assign {
                op: Some(op),
                target,
                yields_old: true,
                ..
            } => (
                self.expr(target, POSTFIX) + &operator(*op).0.repeat(2),
                POSTFIX,
            ),
            ExprKind::Assign {
                op, target, value, ..
            } => (self.assignment(*op, target, value), ASSIGNMENT),
            ExprKind::Call(Callee::Defined(function), arguments)
                if let Some(form) = &function.form =>
            {
                self.formed(function, form, arguments)
            }
            ExprKind::Call(callee, arguments) => {
                // A function with no known body may have no prototype to convert its arguments either.
                let bare = |argument| match callee {
                    Callee::Unknown(_) => argument,
                    Callee::Defined(own) if own.definition != Definition::Prototyped => argument,
                    _ => implied(argument),
                };
                let arguments: Vec<_> = arguments
                    .iter()
                    .map(|argument| self.expr(bare(argument), ASSIGNMENT))
                    .collect();
                (
                    format!("{}({})", callee.name(), arguments.join(", ")),
                    POSTFIX,
                )
            }
        }
    }

    fn member(&self, base: &Expr, position: usize) -> (String, Level) {
        match base.ty().as_record() {
            Some(record) if record.shape == Shape::Complex => {
                let part = ["__real__", "__imag__"][position];
                (format!("{part} {}", self.expr(base, PREFIX)), PREFIX)
            }
            Some(record) if !record.fields[position].name.is_empty() => (
                self.selection(base) + &record.fields[position].name,
                POSTFIX,
            ),
            _ => self.bare(base),
        }
    }

    /// What comes before the name of a member of `record`: `s.` or `p->`.
    pub(super) fn selection(&self, record: &Expr) -> String {
        if let ExprKind::Field(outer, position) = record.kind()
            && (outer.ty().as_record()).is_some_and(|it| it.fields[*position].name.is_empty())
        {
            return self.selection(outer);
        }
        match dereferenced(record) {
            Some(pointer) => self.expr(pointer, POSTFIX) + "->",
            None => self.expr(record, POSTFIX) + ".",
        }
    }

    fn unary(&self, op: UnOp, operand: &Expr) -> String {
        let text = self.expr(unpromoted(operand), PREFIX);
        match op {
            UnOp::Neg if text.starts_with('-') => format!("-({text})"),
            UnOp::Neg => format!("-{text}"),
            UnOp::Not => format!("!{text}"),
            UnOp::BitNot => format!("~{text}"),
        }
    }

    fn binary(&self, op: BinOp, left: &Expr, right: &Expr) -> (String, Level) {
        let (symbol, level) = operator(op);
        let ((a, b), least) = match op {
            BinOp::Min | BinOp::Max => {
                let test = Expr::binary(
                    if op == BinOp::Min {
                        BinOp::Lt
                    } else {
                        BinOp::Gt
                    },
                    left.clone(),
                    right.clone(),
                );
                return self.choice(&test, left, right);
            }
            BinOp::FloorDiv => return self.bare(&floor_division(left, right)),
            BinOp::Comma => {
                return (
                    format!("{}, {}", self.effect(left), self.expr(right, ASSIGNMENT)),
                    COMMA,
                );
            }
            BinOp::And | BinOp::Or => ((left, right), BITWISE),
            BinOp::Shl | BinOp::Shr => ((unpromoted(left), unpromoted(right)), PRODUCT),
            BinOp::BitAnd | BinOp::BitOr | BinOp::BitXor => (balanced(left, right), PRODUCT),
            _ if op.is_comparison() => (compared(left, right), SHIFT),
            _ if left.ty().is_pointer() => ((left, right), level + 1),
            _ => (balanced(left, right), level + 1),
        };
        let chains = matches!(level, SUM | PRODUCT)
            || level <= BITWISE && matches!(a.kind(), ExprKind::Binary(inner, ..) if *inner == op);
        let negated = matches!(a.kind(), ExprKind::Unary(UnOp::Not, _))
            && matches!(level, COMPARISON | BITWISE);
        let first = self.expr(
            a,
            if negated {
                POSTFIX
            } else if chains {
                level
            } else {
                least
            },
        );
        ([&first, symbol, &self.expr(b, least)].join(" "), level)
    }

    fn choice(&self, test: &Expr, then: &Expr, otherwise: &Expr) -> (String, Level) {
        let (a, b) = compared(then, otherwise);
        (
            format!(
                "{} ? {} : {}",
                self.expr(test, OR),
                self.expr(a, OR),
                self.expr(b, OR)
            ),
            CONDITIONAL,
        )
    }

    fn assignment(&self, op: Option<BinOp>, target: &Expr, value: &Expr) -> String {
        let bare = implied(value);
        let value = match op {
            None => bare,
            Some(BinOp::Shl | BinOp::Shr) => unpromoted(value),
            Some(_) if target.ty().common(bare.ty()) == *value.ty() => bare,
            Some(_) => value,
        };
        let symbol = op.map_or("", |op| operator(op).0);
        let (target, value) = (self.expr(target, PREFIX), self.expr(value, ASSIGNMENT));
        [&target, " ", symbol, "= ", &value].concat()
    }

    fn constant(&self, expr: &Expr) -> (String, Level) {
        if let Some(Spelling::Value(text, meant)) = expr
            .origin()
            .place()
            .and_then(|place| place.spelling.as_ref())
            && meant == expr
            && (self.spelled
                || !text.starts_with(|c: char| c.is_alphabetic() || c == '_' || c == '('))
        {
            return (text.to_string(), POSTFIX);
        }
        let text = match (expr.kind(), expr.ty()) {
            (ExprKind::Int(value), Type::Int(ty)) => integer(*value, self.dialect.literal(*ty)),
            (ExprKind::Float(bits), Type::Float(ty)) => {
                floating(f64::from_bits(*bits), *ty, self.dialect.model.constant)
            }
            _ => "0".to_owned(),
        };
        let level = if text.starts_with(['-', '(']) {
            PREFIX
        } else {
            POSTFIX
        };
        (text, level)
    }
}

/// `p`, if the user wrote `*p` or `p->`.
fn dereferenced(expr: &Expr) -> Option<&Expr> {
    let ExprKind::Index(base, index) = expr.kind() else {
        return None;
    };
    let is_implied =
        *index.kind() == ExprKind::Int(0) && index.origin().text() == Some(Expr::NO_SUBSCRIPT);
    (is_implied && base.ty().is_pointer()).then_some(base)
}

/// `a / b - (a % b < 0)`, which cannot overflow.
fn floor_division(a: &Expr, b: &Expr) -> Expr {
    let quotient = Expr::binary(BinOp::Div, a.clone(), b.clone());
    if a.ty().as_int().is_some_and(|ty| !ty.is_signed()) {
        return quotient;
    }
    let is_below = Expr::binary(
        BinOp::Lt,
        Expr::binary(BinOp::Rem, a.clone(), b.clone()),
        Expr::int(0),
    );
    Expr::binary(BinOp::Sub, quotient, is_below)
}

fn integer(value: i128, ty: IntType) -> String {
    let suffix = match ty {
        IntType::Int => "",
        IntType::UInt => "u",
        IntType::Long32 | IntType::Long => "L",
        IntType::ULong32 | IntType::ULong => "uL",
        IntType::LongLong => "LL",
        IntType::ULongLong => "uLL",
        narrow => return format!("({}){value}", narrow.name()),
    };
    // The least value's magnitude is not a literal of its type.
    if value < 0 && value == ty.min() {
        format!("({}{suffix} - 1)", value + 1)
    } else {
        format!("{value}{suffix}")
    }
}

/// `plain` is the type of a literal with no suffix.
fn floating(value: f64, ty: FloatType, plain: FloatType) -> String {
    match ty {
        _ if value.is_nan() => format!("({})__builtin_nan(\"\")", ty.name()),
        _ if value.is_infinite() => format!(
            "({}){}__builtin_inf()",
            ty.name(),
            if value < 0.0 { "-" } else { "" }
        ),
        FloatType::Float => format!("{:?}f", value as f32),
        _ if plain != FloatType::Double => format!("({})(double){value:?}L", ty.name()),
        FloatType::Double => format!("{value:?}"),
        FloatType::LongDouble(_) => format!("(long double){value:?}"),
    }
}
