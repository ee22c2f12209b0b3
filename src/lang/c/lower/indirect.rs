//! Addresses that only the linker knows: of functions, and of constant arrays of unknown size.

use super::stand_in::{Recipe, types};
use super::{Lowered, Lowerer, Symbol};
use crate::loops::ir::{Expr, Form, Part, Type, Var};
use lang_c::ast::{CallExpression, Expression};
use lang_c::span::{Node, Span};

impl Lowerer<'_> {
    pub(super) fn address_by_name(&mut self, name: &str, ty: &Type, span: Span) -> Lowered<Expr> {
        let recipe = Recipe::intrinsic(&[], ty, "").written(Form::Postfix(vec![name.into()]));
        self.call_by_recipe(name, &recipe, &[], span)
    }

    /// A call through a pointer, which may do anything.
    pub(super) fn indirect_call(
        &mut self,
        callee: &Node<Expression>,
        call: &Node<CallExpression>,
    ) -> Lowered<Expr> {
        let pointer = self.expr(callee)?;
        let function = pointer.ty().element().and_then(Type::as_record);
        let Some(function) = function.filter(|_| pointer.ty().is_function_pointer()) else {
            return self.refuse(call.span, format!("calling `{}`", self.brief(callee.span)));
        };
        let returns = self.completed(&function.fields[0].ty);
        let arguments = [vec![pointer], self.arguments(&call.node.arguments)?].concat();
        let mut parts = vec!["(".into(), Part::Value(0), ")(".into()];
        for at in 1..arguments.len() {
            parts.extend(
                (at > 1)
                    .then(|| ", ".into())
                    .into_iter()
                    .chain([Part::Value(at)]),
            );
        }
        parts.push(")".into());
        let mut recipe =
            Recipe::intrinsic(&types(&arguments), &returns, "").written(Form::Postfix(parts));
        recipe.is_unbounded = true;
        self.call_by_recipe(
            &format!("(*{})()", self.brief(callee.span)),
            &recipe,
            &arguments,
            call.span,
        )
    }

    /// The first of the file's functions that suits a parameter, and whose address the file takes.
    pub(super) fn function_for(&self, param: &Var) -> Option<String> {
        let wanted = param
            .ty
            .element()
            .filter(|_| param.ty.is_function_pointer())?
            .to_string();
        let suits = |name: &&str| match self.tables.scopes[0].get(*name) {
            Some((Symbol::Function(signature), _)) => signature.as_type().to_string() == wanted,
            _ => false,
        };
        let is_passed = |name: &&str| {
            self.uses_of(name, 0..self.text.tokens.len())
                .any(|at| self.text.word(at + 1) != "(")
        };
        let mut names = self.file.functions().map(|(name, _)| name);
        names
            .find(|name| suits(name) && is_passed(name))
            .map(String::from)
    }
}
