//! Functions, and calls to them.

use super::generic;
use super::stand_in::first_obstacle;
use super::types::{Declared, Signature, Specified};
use super::{Lowered, Lowerer, Role, Symbol};
use crate::lang::c::parse::declared_name;
use crate::loops::ir::{
    Callee, Definition, Effect, Expr, ExprKind, Function, MathFn, Storage, Subject, Type, Var,
};
use lang_c::ast::{
    CallExpression, Declarator, DeclaratorKind, DerivedDeclarator, Expression, ExternalDeclaration,
    FunctionDefinition,
};
use lang_c::span::{Node, Span};
use std::sync::Arc;

impl Lowerer<'_> {
    /// The function that the current item defines.
    pub(super) fn function(&mut self) -> Lowered<Function> {
        let item = self.item;
        let definition = match item.tree.as_ref()? {
            ExternalDeclaration::FunctionDefinition(definition) => &definition.node,
            _ => {
                return Err(format!(
                    "{}: this function cannot be parsed",
                    self.text.place(item.tokens.start)
                ));
            }
        };
        let base = self.specified(&definition.specifiers).base;
        let (Declared::Function(signature), Some(name)) = (
            self.declared(base, Some(&definition.declarator)),
            declared_name(&definition.declarator.node),
        ) else {
            return self.refuse(definition.declarator.span, "this function");
        };
        self.returns = signature.returns.clone();
        if self.role != Role::Caller {
            self.tables
                .relied_on
                .push(item.body.clone().unwrap_or_default());
        }
        let enclosing = self.tables.scopes.split_off(1);
        let made = self.scoped(|this| {
            Ok::<_, String>((
                this.parameters(definition)?,
                this.unscoped_body(&definition.statement),
            ))
        });
        self.tables.scopes.extend(enclosing);
        let (params, body) = made?;
        let body = self.settled(body, definition.declarator.span)?;
        let style = match signature.params {
            Some(_) => Definition::Prototyped,
            None => Definition::OldStyle,
        };
        Ok(Function::new(
            self.word(name).into(),
            params,
            signature.returns,
            body,
            style,
        ))
    }

    fn parameters(&mut self, definition: &FunctionDefinition) -> Lowered<Vec<Var>> {
        let params: Vec<Var> = match own_parameters(&definition.declarator.node) {
            Some(DerivedDeclarator::Function(list)) => list
                .node
                .parameters
                .iter()
                .map(|param| self.parameter(&param.node.specifiers, param.node.declarator.as_ref()))
                .collect(),
            Some(DerivedDeclarator::KRFunction(names)) => {
                let declarators = definition
                    .declarations
                    .iter()
                    .flat_map(|it| it.node.declarators.iter().map(move |one| (it, one)));
                let declared: Vec<_> = declarators
                    .map(|(it, one)| {
                        self.parameter(&it.node.specifiers, Some(&one.node.declarator))
                    })
                    .collect();
                let mut find = |span| {
                    let found = declared.iter().find(|var| *var.name == *self.word(span));
                    found
                        .cloned()
                        .unwrap_or_else(|| self.untyped_parameter(span))
                };
                names.iter().map(|name| find(name.span)).collect()
            }
            _ => Vec::new(),
        };
        match params
            .iter()
            .find(|param| !self.has_steady_extents(&param.ty, definition.declarator.span))
        {
            Some(param) => self.refuse(
                definition.declarator.span,
                format!("assigning to a variable in the extents of `{}`", param.name),
            ),
            None => Ok(params
                .into_iter()
                .filter(|param| param.ty != Type::Void)
                .collect()),
        }
    }

    /// One that an old-style definition does not declare is an `int`.
    fn untyped_parameter(&mut self, span: Span) -> Var {
        let specified = Specified {
            base: Type::INT.into(),
            class: None,
            spelling: None,
        };
        let var = self.new_variable(Type::INT.into(), Storage::Param, &specified, span);
        self.bind(self.word(span), Symbol::Var(var.clone()), super::key(&var));
        var
    }

    pub(super) fn arguments(&mut self, nodes: &[Node<Expression>]) -> Lowered<Vec<Expr>> {
        nodes
            .iter()
            .map(|node| Ok(self.expr(node)?.decayed()))
            .collect()
    }

    pub(super) fn call(&mut self, call: &Node<CallExpression>) -> Lowered<Expr> {
        let (mut callee, nodes) = (&*call.node.callee, &call.node.arguments);
        while let Expression::GenericSelection(selection) = &callee.node {
            callee = self.selected(selection)?;
        }
        let name = match &callee.node {
            Expression::Identifier(name) => self.word(name.span),
            _ => return self.indirect_call(callee, call),
        };
        if !matches!(self.lookup(name), None | Some((Symbol::Function(_), _))) {
            return self.indirect_call(callee, call);
        }
        if let Some(made) = self.not_a_number(name, nodes) {
            return Ok(made);
        }
        if name == "__builtin_tgmath" {
            return match self.chosen_by_gcc(nodes)? {
                Some((name, arguments)) => self.named_call(&name, arguments, call),
                None => self.refuse(call.span, format!("`{}`", self.brief(call.span))),
            };
        }
        if let ("__builtin_choose_expr", [test, then, otherwise]) = (name, &nodes[..])
            && let Some(test) = self.expr(test)?.const_value()
        {
            return self.expr(if test.is_true() { then } else { otherwise });
        }
        if let Some(made) = self.stepping_call(name, call)? {
            return Ok(made);
        }
        let arguments = self
            .arguments(nodes)
            .map_err(|why| format!("{why} (in the call of `{name}`)"))?;
        // These are the overloaded functions of clang's `<tgmath.h>`.
        match (name.strip_prefix("__tg_"), &arguments[..]) {
            (Some("promote"), [value]) => Ok(value.clone().cast(&generic::real(value))),
            (Some(family), _) if let Some(name) = generic::member(family, &arguments) => {
                self.named_call(&name, arguments, call)
            }
            _ => self.named_call(name, arguments, call),
        }
    }

    fn named_call(
        &mut self,
        name: &str,
        arguments: Vec<Expr>,
        call: &Node<CallExpression>,
    ) -> Lowered<Expr> {
        let signature = match self.lookup(name) {
            Some((Symbol::Function(signature), _)) => Some(signature.clone()),
            Some(_) => {
                return self.refuse(
                    call.span,
                    format!("calling `{name}` where that name is hidden"),
                );
            }
            None => None,
        };
        if let Some(made) = self.built_in(name, &arguments) {
            return Ok(made);
        }
        if self.is_library(name)
            && let Some(made) = self.library_call(name, &arguments, call.span)
        {
            return Ok(made);
        }
        if signature.as_ref().is_some_and(|it| it.params.is_none())
            && let Some(made) = self.unchecked_call(name, &arguments)
        {
            return Ok(made);
        }
        if self.is_library(name)
            && MathFn::named(name, &self.file.model).is_none()
            && let Some(made) = self.intrinsic_call(name, &arguments, call.span)?
        {
            return Ok(made);
        }
        let Some((callee, signature)) = self.callee(name, signature) else {
            return self.refuse(call.span, format!("the call of `{name}`"));
        };
        let params = signature.params.unwrap_or_default();
        if !matches!(callee, Callee::Unknown(_)) && params.len() != arguments.len() {
            return self.refuse(
                call.span,
                format!("calling `{name}` with {} arguments", arguments.len()),
            );
        }
        let convert = |(position, argument): (usize, Expr)| match params.get(position) {
            Some(ty) => passed(argument, ty),
            None => argument,
        };
        Ok(Expr::new(
            ExprKind::Call(
                callee,
                arguments.into_iter().enumerate().map(convert).collect(),
            ),
            signature.returns,
        ))
    }

    fn is_library(&self, name: &str) -> bool {
        self.file.functions().all(|(own, _)| own != name)
            && !self.file.symbols.aliased.contains(name)
    }

    /// The call of one of the file's functions that has no prototype, if the arguments are passed
    /// as its definition takes them.
    fn unchecked_call(&mut self, name: &str, arguments: &[Expr]) -> Option<Expr> {
        if self.role == Role::Caller {
            return None;
        }
        let Callee::Defined(function) = self.defined(name) else {
            return None;
        };
        let passed = |ty: &Type| match ty {
            Type::Float(_) => ty.common(&Type::DOUBLE),
            _ => ty.promoted(),
        };
        let convert = |(argument, param): (&Expr, &Var)| match (argument.ty(), &param.ty) {
            (Type::Pointer(..), Type::Pointer(..)) => Some(argument.clone()),
            (given, taken) => {
                (passed(given) == passed(taken)).then(|| argument.clone().cast(taken))
            }
        };
        let converted = arguments
            .iter()
            .zip(&function.params)
            .map(convert)
            .collect::<Option<_>>()?;
        let returns = function.returns.clone();
        (arguments.len() == function.params.len()).then(|| {
            Expr::new(
                ExprKind::Call(Callee::Defined(function), converted),
                returns,
            )
        })
    }

    fn callee(&mut self, name: &str, declared: Option<Signature>) -> Option<(Callee, Signature)> {
        let is_own = self.file.functions().any(|(own, _)| own == name);
        if let Some(math) = MathFn::named(name, &self.file.model).filter(|_| self.is_library(name))
        {
            let signature = Signature {
                returns: math.result.clone(),
                params: Some(vec![math.operand.clone(); math.arity]),
                is_variadic: false,
            };
            if declared.as_ref().is_none_or(|declared| {
                declared.returns == signature.returns && declared.params == signature.params
            }) {
                return Some((Callee::Math(math), signature));
            }
        }
        let declared = declared?;
        let is_inlined = self.role != Role::Caller && is_own && declared.params.is_some();
        let callee = if is_inlined {
            self.defined(name)
        } else if self.role != Role::Caller && !is_own {
            self.linked_callee(name, &declared)
        } else {
            Callee::Unknown(name.into())
        };
        Some((callee, declared))
    }

    pub(super) fn defined(&mut self, name: &str) -> Callee {
        let (file, unknown) = (self.file, Callee::Unknown(name.into()));
        let Some((_, item)) = file.functions().find(|(own, _)| *own == name) else {
            return unknown;
        };
        if let Some(known) = self.tables.callees.get(name) {
            return known.clone();
        }
        // A recursive call finds these entries.
        self.tables.callees.insert(name.to_owned(), unknown.clone());
        self.tables
            .unreadable
            .insert(name.into(), "it calls itself".into());
        if std::ptr::eq(item, self.kernel) {
            return unknown;
        }
        let lowered = self.within(&file.expanded, item, Role::Callee).function();
        match lowered.and_then(|function| first_obstacle(&function.body).map_or(Ok(function), Err))
        {
            Ok(mut function) => {
                if file.symbols.weak.contains(name) {
                    let (on, writes) = (Subject::Anything, true);
                    function = function.touching(Effect { on, writes });
                }
                let callee = Callee::Defined(Arc::new(function));
                self.tables.callees.insert(name.to_owned(), callee.clone());
                callee
            }
            Err(why) => {
                self.tables.unreadable.insert(name.into(), why.into());
                unknown
            }
        }
    }
}

/// The parameter list next to the function's name.
fn own_parameters(declarator: &Declarator) -> Option<&DerivedDeclarator> {
    let inner = match &declarator.kind.node {
        DeclaratorKind::Declarator(inner) => own_parameters(&inner.node),
        _ => None,
    };
    let mut derived = declarator.derived.iter().map(|derived| &derived.node);
    inner.or_else(|| {
        derived.find(|it| {
            matches!(
                it,
                DerivedDeclarator::Function(_) | DerivedDeclarator::KRFunction(_)
            )
        })
    })
}

/// An argument for a parameter of type `ty`.
pub fn passed(argument: Expr, ty: &Type) -> Expr {
    // The extents in a prototype name its own parameters, which mean nothing here.
    match ty.is_arithmetic() || !argument.ty().is_pointer() {
        true => argument.cast(ty),
        false => argument,
    }
}
