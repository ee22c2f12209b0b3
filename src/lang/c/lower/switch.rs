//! `switch`.

use super::loops::leaves;
use super::{Lowered, Lowerer};
use crate::loops::ir::{BinOp, Expr, Stmt, StmtKind};
use lang_c::ast::{BlockItem, Label, Statement, SwitchStatement};
use lang_c::span::Node;

/// The cases of a `switch` that share statements: their values (none for `default`), and those.
type Section = (Vec<Option<Expr>>, Vec<Stmt>);

impl Lowerer<'_> {
    /// A `switch` in which no case runs into the next, as a chain of `if`s.
    pub(super) fn switch(&mut self, switch: &Node<SwitchStatement>) -> Lowered<StmtKind> {
        const MAX_CASES: usize = 100;
        let value = self.expr(&switch.node.expression)?;
        if value.ty().is_composite_number() {
            return self.refuse(switch.span, format!("a `switch` on an `{}`", value.ty()));
        }
        let sections = self.scoped(|this| this.sections(&switch.node.statement))?;
        let (mut tested, mut default) = (Vec::new(), Vec::new());
        for (number, (values, mut body)) in sections.iter().cloned().enumerate() {
            let ends = body
                .pop_if(|last| *last.kind() == StmtKind::Break)
                .is_some()
                || body.last().is_some_and(|last| {
                    matches!(last.kind(), StmtKind::Continue | StmtKind::Return(_))
                });
            let is_plain = (ends || number + 1 == sections.len())
                && !body.iter().any(|stmt| leaves(stmt, &StmtKind::Break));
            if !is_plain || value.has_side_effects() || number.max(values.len()) > MAX_CASES {
                return self.refuse(
                    switch.span,
                    "a `switch` other than plain cases that each end in `break`",
                );
            }
            let ty = value.ty().promoted();
            let tests = values
                .into_iter()
                .map(|case| Some(Expr::binary(BinOp::Eq, value.clone(), case?.cast(&ty))))
                .collect::<Option<Vec<_>>>();
            match tests.and_then(|tests| {
                tests
                    .into_iter()
                    .reduce(|a, b| Expr::binary(BinOp::Or, a, b))
            }) {
                Some(test) => tested.push((test, body)),
                None => default = body,
            }
        }
        let origin = self.origin(self.tokens(switch.span));
        Ok(StmtKind::Block(
            tested.into_iter().rfold(default, |rest, (test, body)| {
                vec![Stmt::new(StmtKind::If(test, body, rest), origin.clone())]
            }),
        ))
    }

    fn sections(&mut self, body: &Node<Statement>) -> Lowered<Vec<Section>> {
        let Statement::Compound(items) = &body.node else {
            return self.refuse(body.span, "a `switch` with no braces");
        };
        let mut sections: Vec<Section> = Vec::new();
        for item in items {
            let BlockItem::Statement(first) = &item.node else {
                let Some((_, stmts)) = sections.last_mut() else {
                    return self.refuse(item.span, "a declaration before the first `case`");
                };
                stmts.extend(self.block_item(item));
                continue;
            };
            let (mut statement, mut values) = (first, Vec::new());
            while let Statement::Labeled(labeled) = &statement.node {
                values.push(match &labeled.node.label.node {
                    Label::Case(value) => Some(self.expr(value)?),
                    Label::Default => None,
                    _ => return self.refuse(labeled.span, "this label in a `switch`"),
                });
                statement = &labeled.node.statement;
            }
            sections.extend((!values.is_empty()).then_some((values, Vec::new())));
            let Some((_, stmts)) = sections.last_mut() else {
                return self.refuse(item.span, "a statement before the first `case`");
            };
            stmts.extend(self.body(statement));
        }
        for (number, (_, stmts)) in sections.iter().enumerate() {
            let later = || sections[number + 1..].iter().flat_map(|(_, stmts)| stmts);
            let mut declared = stmts.iter().filter_map(Stmt::declared);
            if let Some(var) = declared.find(|var| later().any(|stmt| stmt.mentions(var))) {
                let what = format!(
                    "declaring `{}` in one `case` and using it in another",
                    var.name
                );
                return self.refuse(body.span, what);
            }
        }
        Ok(sections)
    }
}
