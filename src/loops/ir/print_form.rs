//! Calls that have a [`Form`], as C.

use super::print_expr::{ASSIGNMENT, Level, POSTFIX, PREFIX};
use super::{
    BinOp, Expr, ExprKind, Form, Function, Part, Printer, Qualifiers, Stmt, StmtKind, Type,
};
use super::{Callee, Origin};

/// Holds the value of a statement. Those of nested statements hide each other harmlessly.
const RESULT: &str = "itercomp_result";

impl Printer {
    pub(super) fn formed(
        &self,
        function: &Function,
        form: &Form,
        arguments: &[Expr],
    ) -> (String, Level) {
        let text = |parts| self.parts(parts, function, arguments, RESULT);
        let inside = match form {
            Form::Postfix(parts) => return (text(parts), POSTFIX),
            Form::Prefix(parts) => return (text(parts), PREFIX),
            Form::Infix(parts) => return (text(parts), ASSIGNMENT),
            Form::Braced => self.inlined(function, arguments),
            Form::Statement { parts, .. } if function.returns == Type::Void => text(parts) + ";",
            Form::Statement { parts, updates } => {
                let plain = Qualifiers::default();
                let mut result =
                    self.declaration(&function.returns, plain, RESULT, &Origin::default());
                if *updates {
                    result += &format!(" = {}", self.expr(&arguments[0], ASSIGNMENT));
                }
                format!("{result}; {}; {RESULT};", text(parts))
            }
        };
        (format!("__extension__ ({{ {inside} }})"), PREFIX)
    }

    /// The statement that a call, or the assignment of one, stands for.
    pub(super) fn as_statement(&self, expr: &Expr) -> Option<String> {
        let (target, call) = match expr.kind() {
            ExprKind::Assign {
                op: None,
                target,
                value,
                ..
            } => (Some(target), value),
            _ => (None, expr),
        };
        let ExprKind::Call(Callee::Defined(function), arguments) = call.kind() else {
            return None;
        };
        let Some(Form::Statement { parts, updates }) = &function.form else {
            return None;
        };
        let result = match target {
            None if function.returns == Type::Void => String::new(),
            Some(target) if !updates || arguments[0] == *target && !target.has_side_effects() => {
                self.expr(target, ASSIGNMENT)
            }
            _ => return None,
        };
        Some(self.parts(parts, function, arguments, &result))
    }

    fn parts(
        &self,
        parts: &[Part],
        function: &Function,
        arguments: &[Expr],
        result: &str,
    ) -> String {
        let part = |part: &Part| match part {
            Part::Text(text) => text.to_string(),
            Part::Value(at) => self.expr(&arguments[*at], ASSIGNMENT),
            Part::Converted(at) => self.converted(&arguments[*at], ASSIGNMENT),
            Part::Operand(at) => self.expr(&arguments[*at], PREFIX),
            Part::Object(at) => match arguments[*at].kind() {
                ExprKind::AddressOf(object) => self.expr(object, POSTFIX),
                _ => format!("(*{})", self.expr(&arguments[*at], PREFIX)),
            },
            Part::Member(at, name) => match arguments[*at].kind() {
                ExprKind::AddressOf(object) => self.selection(object) + name,
                _ => format!("{}->{name}", self.expr(&arguments[*at], POSTFIX)),
            },
            Part::Stepped(at, step) => match stepped(&arguments[*at], *step) {
                Some(pointer) => format!("&{}", self.expr(pointer, PREFIX)),
                None => {
                    let param = &function.params[*at];
                    let ty = self.declaration(&param.ty, Qualifiers::default(), "", &param.origin);
                    format!("&({ty}){{{}}}", self.expr(&arguments[*at], ASSIGNMENT))
                }
            },
            Part::Result => result.to_owned(),
        };
        parts.iter().map(part).collect()
    }

    /// The inside of a statement expression.
    fn inlined(&self, function: &Function, arguments: &[Expr]) -> String {
        let pairs = function.params.iter().zip(arguments);
        let declarations = pairs.map(|(param, value)| Stmt::declare(param, Some(value.clone())));
        let mut stmts: Vec<Stmt> = declarations.chain(function.body.iter().cloned()).collect();
        let mut printer = self.clone();
        printer.note_outer_names(&stmts);
        let last = stmts.pop_if(|last| matches!(last.kind(), StmtKind::Return(_)));
        let mut lines = printer.lines(&stmts);
        lines.push(match last.as_ref().map(Stmt::kind) {
            Some(StmtKind::Return(Some(value))) => printer.expr(value, ASSIGNMENT) + ";",
            _ => "(void)0;".to_owned(),
        });
        let lines: Vec<&str> = lines.iter().map(|line| line.trim_start()).collect();
        lines.join(" ")
    }
}

/// The `p` of `(p += step) - step`.
fn stepped(value: &Expr, step: i64) -> Option<&Expr> {
    let ExprKind::Binary(BinOp::Sub, moved, back) = value.kind() else {
        return None;
    };
    let ExprKind::Assign {
        op: Some(BinOp::Add),
        target,
        value: forth,
        yields_old: false,
    } = moved.kind()
    else {
        return None;
    };
    (forth.const_int() == Some(step) && back.const_int() == Some(step)).then_some(target)
}
