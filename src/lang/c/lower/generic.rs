//! Choices by type: `_Generic`, and what `<tgmath.h>` expands to.

use super::types::lack;
use super::{Lowered, Lowerer, Symbol};
use crate::lang::c::preprocess::Home;
use crate::loops::ir::{Expr, FloatType, Qualifiers, Shape, Type};
use lang_c::ast::{Expression, GenericAssociation, GenericSelection, TypeName};
use lang_c::span::Node;

/// The functions of `<tgmath.h>` whose later arguments have no say in the choice.
const BY_FIRST: [&str; 5] = ["ldexp", "scalbn", "scalbln", "frexp", "nexttoward"];

impl Lowerer<'_> {
    /// The expression that a `_Generic` stands for.
    pub(super) fn selected<'n>(
        &mut self,
        selection: &'n Node<GenericSelection>,
    ) -> Lowered<&'n Node<Expression>> {
        let control = self
            .unevaluated(|this| this.expr(&selection.node.expression))?
            .decayed();
        let ty = control.ty();
        let cell = ty.element().unwrap_or(ty);
        if !cell.is_arithmetic() && !matches!(cell.shape(), Some(Shape::Complex | Shape::Wide)) {
            return self.refuse(selection.span, format!("`_Generic` on a `{ty}`"));
        }
        // On another target the type may be another.
        self.note_dropped_cast(ty, self.tokens(selection.span).start);
        let mut default = None;
        for association in &selection.node.associations {
            match &association.node {
                GenericAssociation::Default(value) => default = Some(&**value),
                GenericAssociation::Type(case) if self.is_type(&case.node.type_name, ty)? => {
                    return Ok(&case.node.expression);
                }
                GenericAssociation::Type(_) => {}
            }
        }
        default.map_or_else(|| self.refuse(selection.span, "this `_Generic`"), Ok)
    }

    fn is_type(&mut self, name: &Node<TypeName>, ty: &Type) -> Lowered<bool> {
        let base = self.specified_field(&name.node.specifiers).base;
        let own = self.declared(base, name.node.declarator.as_ref()).object();
        let is_other = |what: &str| {
            let kinds = ["_Complex", "_Float", "__", "struct", "union", "function"];
            kinds.iter().any(|kind| what.starts_with(kind))
        };
        let is_same = own.ty == *ty && own.qualifiers == Qualifiers::default();
        if !lack(&own.ty).is_none_or(is_other) || is_same && self.may_be_enum(name, ty) {
            let what = format!("`{}` as a case of `_Generic`", self.brief(name.span));
            return self.refuse(name.span, what);
        }
        Ok(is_same)
    }

    /// The IR has enums as their integers, and so cannot tell one from another.
    fn may_be_enum(&self, name: &Node<TypeName>, ty: &Type) -> bool {
        let is_users = |word| match self.lookup(word) {
            Some((Symbol::Type(_), 0)) => {
                self.file.expanded.tokens[self.tables.scopes[0][word].1].home != Home::System
            }
            found => found.is_some() || word == "enum",
        };
        ty.element().unwrap_or(ty).is_int()
            && self.mentions.contains_key("enum")
            && self.text.words(self.tokens(name.span)).any(is_users)
    }

    /// The call that gcc's `__builtin_tgmath(sinf, sin, sinl, ..., x)` stands for.
    pub(super) fn chosen_by_gcc(
        &mut self,
        all: &[Node<Expression>],
    ) -> Lowered<Option<(String, Vec<Expr>)>> {
        let function = |node: &Node<Expression>| match &node.node {
            Expression::Identifier(name) => Some(self.word(name.span))
                .filter(|name| matches!(self.lookup(name), None | Some((Symbol::Function(_), _)))),
            _ => None,
        };
        let names: Vec<_> = all.iter().map_while(function).collect();
        let arguments = self.arguments(&all[names.len()..])?;
        let name = names.get(1).and_then(|family| member(family, &arguments));
        Ok(name
            .filter(|name| names.contains(&&**name))
            .map(|name| (name, arguments)))
    }
}

/// The type in which `<tgmath.h>` computes with a value.
pub fn real(value: &Expr) -> Type {
    match value.ty() {
        ty if ty.is_int() || ty.shape() == Some(Shape::Wide) => Type::DOUBLE,
        other => other.clone(),
    }
}

/// The function of a family that suits the arguments: `sinf` of `sin` for a `float`.
pub fn member(family: &str, arguments: &[Expr]) -> Option<String> {
    let count = if BY_FIRST.contains(&family) { 1 } else { 3 };
    let numbers = arguments
        .iter()
        .take(count)
        .map(|own| super::composite::part(&real(own)).clone())
        .filter(Type::is_float);
    let is_complex = arguments
        .iter()
        .any(|own| own.ty().shape() == Some(Shape::Complex));
    let family = if is_complex {
        super::complex::family_for(family)?
    } else {
        family
    };
    let suffix = match numbers.reduce(|a, b| a.common(&b))? {
        Type::Float(FloatType::Float) => "f",
        Type::Float(FloatType::Double) => "",
        _ => "l",
    };
    Some(format!("{family}{suffix}"))
}
