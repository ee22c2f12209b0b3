//! Statements inside an expression, as GNU's macros have them, and `assert`.

use super::loops::leaves;
use super::stand_in::{Recipe, first_obstacle};
use super::{Lowered, Lowerer, Role};
use crate::loops::ir::{Expr, ExprKind, Init, Stmt, StmtKind, Type, Var};
use lang_c::ast::{BinaryOperator, BlockItem, Expression, Statement};
use lang_c::span::{Node, Span};

/// Nested macros double an expression at each level.
const MAX_NODES: usize = 2000;

impl Lowerer<'_> {
    pub(super) fn braced(&mut self, block: &Node<Statement>) -> Lowered<Expr> {
        let refuse = |this: &Self, what: &str| {
            this.refuse(block.span, format!("a statement expression {what}"))
        };
        let Statement::Compound(items) = &block.node else {
            return refuse(self, "with no braces");
        };
        let is_binding = |at| {
            self.text
                .pragma(at)
                .is_some_and(|text| !text.contains(" diagnostic "))
        };
        if self.is_printed() && self.tokens(block.span).any(is_binding) {
            return refuse(self, "with a pragma");
        }
        let role = if self.is_printed() {
            Role::Braced
        } else {
            self.role
        };
        let outer = std::mem::replace(&mut self.role, role);
        let labels = std::mem::take(&mut self.labels);
        let lowered = self.braced_items(items);
        self.labels = labels;
        self.role = outer;
        let (body, value) = lowered?;
        if let Some(why) = first_obstacle(&body) {
            return Err(why);
        }
        let jumps = |stmt: &Stmt| {
            leaves(stmt, &StmtKind::Break)
                || leaves(stmt, &StmtKind::Continue)
                || stmt.any(&mut |own| matches!(own.kind(), StmtKind::Return(_)))
        };
        match value.as_ref().and_then(|value| expanded(&body, value)) {
            Some(value) => Ok(value),
            None if body.iter().any(jumps) => {
                refuse(self, "that `break`, `continue` or `return` leaves")
            }
            None => self.inline_call(body, value, block.span),
        }
    }

    /// The statements, and the value that follows them.
    fn braced_items(&mut self, items: &[Node<BlockItem>]) -> Lowered<(Vec<Stmt>, Option<Expr>)> {
        let (last, others) = match items
            .split_last()
            .map(|(last, others)| (&last.node, others))
        {
            Some((
                BlockItem::Statement(Node {
                    node: Statement::Expression(Some(last)),
                    ..
                }),
                others,
            )) => (Some(last), others),
            _ => (None, items),
        };
        let mut body: Vec<Stmt> = others
            .iter()
            .flat_map(|item| self.block_item(item))
            .collect();
        let (literals, value) =
            self.with_literals(None, |this| last.map(|last| this.expr(last)).transpose());
        body.extend(literals);
        let mut value = value?.map(Expr::decayed);
        body.extend(
            value
                .take_if(|value| *value.ty() == Type::Void)
                .map(|last| StmtKind::Expr(last).into()),
        );
        Ok((body, value))
    }

    /// The library's `assert` as a call that reads its condition. One outside the region is not needed.
    pub(super) fn assertion(&mut self, node: &Node<Expression>) -> Lowered<Option<Expr>> {
        let at = self.tokens(node.span).start;
        let is_librarys = (self.text.macros.at("assert", at)).is_some_and(|it| it.is_system);
        let is_needed =
            self.role == Role::Callee || self.is_in_region(at) || self.known.kept.has(at);
        let Some((test, failure)) = asserted(&node.node).filter(|_| is_librarys && is_needed)
        else {
            return Ok(None);
        };
        let mut words = self.text.words(self.tokens(failure));
        if !(words.find(|word| *word != "(")).is_some_and(|word| word.starts_with("__assert")) {
            return Ok(None);
        }
        let test = [self.expr(test)?.decayed()];
        if test[0].has_side_effects() {
            return self.refuse(node.span, "an `assert` whose condition has a side effect");
        }
        self.call_by_recipe("assert", &Recipe::idle(&test), &test, node.span)
            .map(Some)
    }
}

/// The value of `({ T a = x; T b = y; a < b ? a : b; })` with each variable replaced by its own. That is
/// the same as long as nothing in it has a side effect.
fn expanded(body: &[Stmt], last: &Expr) -> Option<Expr> {
    let expand = |value: &Expr, values: &[(&Var, Expr)]| {
        let known = |node: &Expr| values.iter().find(|(own, _)| Some(*own) == node.as_var());
        let is_addressed = value.any(&mut |node| matches!(node.kind(), ExprKind::AddressOf(object) if known(object).is_some()));
        let made = value.replace(&mut |node| known(node).map(|(_, own)| own.clone()));
        let mut nodes = 0..MAX_NODES;
        let is_small = !made.any(&mut |_| nodes.next().is_none());
        (is_small && !is_addressed && !value.has_side_effects()).then_some(made)
    };
    let mut values = Vec::new();
    for stmt in body {
        match stmt.kind() {
            StmtKind::Decl(var, Some(Init::Value(value)))
                if var.ty.is_scalar() && !value.mentions(var) =>
            {
                values.push((var, expand(value, &values)?));
            }
            StmtKind::Expr(unused) if !unused.has_side_effects() => {}
            StmtKind::Block(inner) if inner.is_empty() => {}
            _ => return None,
        }
    }
    expand(last, &values)
}

/// The condition and what happens if it fails, in the forms that glibc, newlib and musl give `assert`.
fn asserted(expr: &Expression) -> Option<(&Node<Expression>, Span)> {
    let is_void = |node: &Node<Expression>| matches!(&node.node, Expression::Cast(cast) if matches!(cast.node.expression.node, Expression::Constant(_) | Expression::SizeOfVal(_)));
    match expr {
        Expression::Comma(parts) => match &parts[..] {
            [unused, rest] if is_void(unused) => asserted(&rest.node),
            _ => None,
        },
        Expression::Cast(cast) => asserted(&cast.node.expression.node),
        Expression::Conditional(choice) if is_void(&choice.node.then_expression) => {
            Some((&choice.node.condition, choice.node.else_expression.span))
        }
        Expression::BinaryOperator(or) if or.node.operator.node == BinaryOperator::LogicalOr => {
            Some((&or.node.lhs, or.node.rhs.span))
        }
        Expression::Statement(block) => {
            if let Statement::Compound(items) = &block.node
                && let [only] = &items[..]
                && let BlockItem::Statement(only) = &only.node
                && let Statement::If(choice) = &only.node
                && choice.node.then_statement.node == Statement::Expression(None)
            {
                return Some((
                    &choice.node.condition,
                    choice.node.else_statement.as_ref()?.span,
                ));
            }
            None
        }
        _ => None,
    }
}
