//! A statement expression as the call of a function that is printed in its place.
//!
//! The first declarations become parameters, so that their values, which are a macro's arguments, stay
//! in sight of the analyses. The local variables that the rest uses are passed too.

use super::{Lowered, Lowerer, key};
use crate::loops::analysis::targets;
use crate::loops::ir::{
    Callee, Definition, Expr, ExprKind, Form, Function, Init, Qualifiers, Stmt, StmtKind, Storage,
    Type, Var, VarData,
};
use lang_c::span::Span;
use std::sync::Arc;

impl Lowerer<'_> {
    pub(super) fn inline_call(
        &mut self,
        mut body: Vec<Stmt>,
        value: Option<Expr>,
        span: Span,
    ) -> Lowered<Expr> {
        let returns = value
            .as_ref()
            .map_or(Type::Void, |value| value.ty().clone());
        body.extend(value.map(|value| StmtKind::Return(Some(value)).into()));
        let (mut params, mut arguments) = leading_values(&mut body);
        let mut rest = Stmt::from(StmtKind::Block(body));
        for var in outer_variables(&rest, &params) {
            // Padding changes the type of an array only where the kernel itself names it.
            self.tables.seen.named_by_callee.insert(key(&var));
            if var.is_static() {
                continue;
            }
            if rest.any(&mut |stmt| stmt.as_for().is_some_and(|counted| counted.var == var)) {
                return self.refuse(
                    span,
                    format!(
                        "a statement expression that counts with `{}`, declared outside it,",
                        var.name
                    ),
                );
            }
            let is_assigned = targets(&rest)
                .iter()
                .any(|target| target.as_var() == Some(&var));
            let is_value = var.ty.is_scalar()
                && !is_assigned
                && !var.address_taken
                && !var.qualifiers.is_volatile;
            let argument = if is_value {
                var.expr()
            } else {
                self.address_of(var.expr())
            };
            let ty = if is_value {
                var.ty.clone()
            } else {
                self.file.model.pointer(var.ty.clone(), var.qualifiers)
            };
            let param = Var::from(VarData {
                storage: Storage::Param,
                qualifiers: Qualifiers::default(),
                origin: var.origin.only_spelling(),
                ..VarData::local(self.new_id(), var.name.clone(), ty)
            });
            let within = if is_value {
                param.expr()
            } else {
                self.dereference(param.expr(), span)
            };
            rest = rest.replace(&mut |expr| (expr.as_var() == Some(&var)).then(|| within.clone()));
            params.push(param);
            arguments.push(argument);
        }
        let body = self.settled(rest.bodies().flatten().cloned().collect(), span)?;
        let mut function = Function::new(
            "({ ... })".into(),
            params,
            returns.clone(),
            body,
            Definition::Prototyped,
        );
        function.form = Some(Form::Braced);
        Ok(Expr::new(
            ExprKind::Call(Callee::Defined(Arc::new(function)), arguments),
            returns,
        ))
    }
}

/// Removes the first declarations that have a value which needs nothing of the block, and gives them.
fn leading_values(body: &mut Vec<Stmt>) -> (Vec<Var>, Vec<Expr>) {
    let all = body.clone();
    let own: Vec<&Var> = all.iter().filter_map(Stmt::declared).collect();
    let (mut params, mut arguments) = (Vec::new(), Vec::new());
    for stmt in &all {
        // Arguments have no order, so nothing else in the block may name what one of them assigns.
        let is_shared = |target: &Expr| {
            (target.as_var()).is_some_and(|var| {
                all.iter()
                    .any(|other| !other.is(stmt) && other.mentions(var))
            })
        };
        match stmt.kind() {
            StmtKind::Decl(var, None) if var.ty.bytes().is_some() => {}
            StmtKind::Decl(var, Some(Init::Value(value)))
                if !own.iter().any(|var| value.mentions(var))
                    && !targets(stmt).iter().any(is_shared) =>
            {
                params.push(var.clone());
                arguments.push(value.clone());
                body.retain(|other| !other.is(stmt));
            }
            _ => break,
        }
    }
    (params, arguments)
}

/// The variables that the statement names, and that are neither its own nor among `params`.
fn outer_variables(stmt: &Stmt, params: &[Var]) -> Vec<Var> {
    let (mut named, mut own): (Vec<Var>, _) = (Vec::new(), params.to_vec());
    stmt.walk(&mut |inner| {
        own.extend(inner.declared().cloned());
        named.extend(inner.as_for().map(|counted| counted.var.clone()));
    });
    stmt.walk_exprs(&mut |expr| named.extend(expr.as_var().cloned()));
    named.retain(|var| own.iter().all(|other| other.id != var.id));
    named.sort_by_key(|var| var.id);
    named.dedup_by_key(|var| var.id);
    named
}
