//! Calls of the user's procedures, and of the stand-ins for intrinsics and operators.

use super::expr::{PRIMARY, Phrase, at_least};
use super::{Printed, Printer};
use crate::lang::fortran::intrinsics;
use crate::lang::fortran::syntax::expression::{PRODUCT, SUM};
use crate::lang::fortran::syntax::text::is_name;
use crate::loops::ir::{Callee, Definition, Expr, ExprKind, Type};

impl Printer<'_> {
    pub(super) fn call(
        &self,
        callee: &Callee,
        arguments: &[Expr],
        returns: &Type,
    ) -> Printed<Phrase> {
        let function = match callee {
            Callee::Math(function) if let Some(name) = intrinsics::of_family(function.family) => {
                return self.called(name, arguments);
            }
            Callee::Defined(function) => function,
            _ => return Err(format!("the call of `{}`", callee.name())),
        };
        let is_intrinsic = function.definition == Definition::Library;
        match (&*function.name, arguments) {
            (name, []) if is_intrinsic => Ok((name.to_owned(), PRIMARY)),
            (symbol, [left, right]) if !is_name(symbol) => {
                Ok(self.infix(symbol, self.number(left)?, self.number(right)?))
            }
            ("-", [operand]) => Ok((
                format!("-{}", at_least(PRODUCT, self.number(operand)?)),
                SUM,
            )),
            ("cmplx", _) if is_intrinsic => {
                let kind = format!("kind={}", returns.bytes().unwrap_or(0) / 2);
                let texts = arguments
                    .iter()
                    .map(|own| self.whole(own))
                    .chain([Ok(kind)]);
                self.applied("cmplx", &texts.collect::<Printed<Vec<_>>>()?)
            }
            (name @ ("nint" | "floor" | "ceiling"), [value])
                if is_intrinsic && *returns != Type::INT =>
            {
                self.called(
                    name,
                    [value, &Expr::int(returns.bytes().unwrap_or(0) as i64)],
                )
            }
            (name, _) if is_intrinsic && intrinsics::is_elemental(name) => {
                self.called(name, arguments)
            }
            (name, _) if is_intrinsic => Err(format!("the call of `{name}`")),
            (name, _) => {
                let texts = arguments
                    .iter()
                    .map(|own| self.argument(own))
                    .collect::<Printed<Vec<_>>>()?;
                Ok((format!("{name}({})", texts.join(", ")), PRIMARY))
            }
        }
    }

    fn argument(&self, given: &Expr) -> Printed<String> {
        match given.kind() {
            _ if !given.ty().is_pointer() => self.whole(given),
            ExprKind::Cast(inner) if inner.ty().is_pointer() => self.argument(inner),
            ExprKind::Cast(object) | ExprKind::AddressOf(object) => self.object(object),
            _ => self.object(given),
        }
    }
}
