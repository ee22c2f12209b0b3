//! Helpers that read or write through a pointer and move it on, such as CMSIS's `read_q15x2_ia(&p)`.
//!
//! Once its address is taken, nothing more is known of `p`. So the call becomes `f((p += 2) - 2)`, of a
//! copy of the helper that takes the pointer's value, and is printed as it was.

use super::{Lowered, Lowerer, Role, Symbol};
use crate::loops::analysis::targets;
use crate::loops::ir::{
    BinOp, Callee, Definition, Expr, ExprKind, Form, Function, Part, Qualifiers, Stmt, StmtKind,
    Type, Var,
};
use lang_c::ast::{CallExpression, Expression, UnaryOperator};
use lang_c::span::Node;
use std::sync::Arc;

impl Lowerer<'_> {
    pub(super) fn stepping_call(
        &mut self,
        name: &str,
        call: &Node<CallExpression>,
    ) -> Lowered<Option<Expr>> {
        let nodes = &call.node.arguments;
        let pointers: Vec<_> = nodes.iter().map(|node| self.lone_pointer(node)).collect();
        let is_weak = self.file.symbols.weak.contains(name);
        if self.role == Role::Caller || is_weak || pointers.iter().all(Option::is_none) {
            return Ok(None);
        }
        let real = match self.defined(name) {
            Callee::Defined(real)
                if real.definition == Definition::Prototyped
                    && real.params.len() == nodes.len() =>
            {
                real
            }
            _ => return Ok(None),
        };
        let (mut params, mut body) = (real.params.clone(), real.body.clone());
        let mut steps = Vec::new();
        for (param, pointer) in params.iter_mut().zip(pointers) {
            steps.push(
                pointer.and_then(|pointer| {
                    Some((self.by_value(param, &mut body, &pointer)?, pointer))
                }),
            );
        }
        if steps.iter().all(Option::is_none) {
            return Ok(None);
        }
        let (mut parts, mut arguments) = (vec![Part::from(&*format!("{name}("))], Vec::new());
        for (at, (node, step)) in nodes.iter().zip(steps).enumerate() {
            parts.extend((at > 0).then(|| ", ".into()));
            if let Some((step, pointer)) = step {
                let moved = Expr::update(
                    BinOp::Add,
                    self.target(pointer.expr(), node.span)?,
                    Expr::int(step),
                );
                arguments.push(Expr::binary(
                    BinOp::Sub,
                    moved.at(self.quoted_origin(call.span)),
                    Expr::int(step),
                ));
                parts.push(Part::Stepped(at, step));
            } else {
                arguments.push(super::call::passed(
                    self.expr(node)?.decayed(),
                    &params[at].ty,
                ));
                parts.push(Part::Converted(at));
            }
        }
        parts.push(")".into());
        let mut function = Function::new(
            name.into(),
            params,
            real.returns.clone(),
            body,
            real.definition,
        );
        function.form = Some(Form::Postfix(parts));
        let call = ExprKind::Call(Callee::Defined(Arc::new(function)), arguments);
        Ok(Some(Expr::new(call, real.returns.clone())))
    }

    /// The `p` of `&p`, if nothing else can see that it is moved on before the call and not within it.
    fn lone_pointer(&self, node: &Node<Expression>) -> Option<Var> {
        let Expression::UnaryOperator(unary) = &node.node else {
            return None;
        };
        let (UnaryOperator::Address, Expression::Identifier(name)) =
            (&unary.node.operator.node, &unary.node.operand.node)
        else {
            return None;
        };
        let Some((Symbol::Var(var), _)) = self.lookup(self.word(name.span)) else {
            return None;
        };
        let mentions = self
            .text
            .words(self.whole.clone()?)
            .filter(|word| **word == *var.name);
        let is_hidden = !var.is_static() && !var.address_taken && !var.qualifiers.is_volatile;
        (var.ty.is_pointer() && is_hidden && mentions.count() == 1).then(|| var.clone())
    }

    /// Turns `*param` into a parameter of its own, if the body moves that by one constant. Gives the constant.
    fn by_value(&mut self, param: &mut Var, body: &mut Vec<Stmt>, pointer: &Var) -> Option<i64> {
        if !matches!(&param.ty, Type::Pointer(target, qualifiers, _) if **target == pointer.ty && !qualifiers.is_volatile)
        {
            return None;
        }
        let id = self.new_id();
        let own = param.with(|var| {
            (var.id, var.ty, var.qualifiers) = (id, pointer.ty.clone(), Qualifiers::default())
        });
        let mut direct = |expr: &Expr| match expr.kind() {
            ExprKind::Index(base, index)
                if base.as_var() == Some(param) && index.const_int() == Some(0) =>
            {
                Some(own.expr())
            }
            _ => None,
        };
        let changed: Vec<Stmt> = body.iter().map(|stmt| stmt.replace(&mut direct)).collect();
        let (mut is_addressed, whole) = (false, Stmt::from(StmtKind::Block(changed.clone())));
        whole.walk_exprs(&mut |expr| {
            is_addressed |=
                matches!(expr.kind(), ExprKind::AddressOf(it) if it.as_var() == Some(&own))
        });
        let assignments = targets(&whole)
            .into_iter()
            .filter(|target| target.as_var() == Some(&own));
        if is_addressed || whole.mentions(param) || assignments.count() != 1 {
            return None;
        }
        let may_return =
            |stmt: &Stmt| stmt.any(&mut |own| matches!(own.kind(), StmtKind::Return(_)));
        let step = (changed.iter().take_while(|stmt| !may_return(stmt)))
            .find_map(|stmt| step_of(stmt, &own))?;
        (*param, *body) = (own, changed);
        Some(step)
    }
}

/// The 4 of `pointer += 4;`.
fn step_of(stmt: &Stmt, pointer: &Var) -> Option<i64> {
    let StmtKind::Expr(expr) = stmt.kind() else {
        return None;
    };
    match expr.kind() {
        ExprKind::Assign {
            op: Some(op),
            target,
            value,
            ..
        } if target.as_var() == Some(pointer) => value
            .const_int()?
            .checked_mul(if *op == BinOp::Sub { -1 } else { 1 }),
        _ => None,
    }
}
