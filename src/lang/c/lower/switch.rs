//! `switch`.

use super::jumps::{in_order, number};
use super::loops::leaves;
use super::stand_in::first_obstacle;
use super::{Lowered, Lowerer};
use crate::loops::ir::{BinOp, Expr, Stmt, StmtKind, Var, VarData};
use lang_c::ast::{BlockItem, Label, Statement, SwitchStatement};
use lang_c::span::Node;

/// Each is an `if` within the one before.
const MAX_CASES: usize = 100;

/// The least and the greatest value of a case; none for `default`.
type Case = Option<[Expr; 2]>;
/// The cases of a `switch` that share statements, and those.
type Section = (Vec<Case>, Vec<Stmt>);

impl Lowerer<'_> {
    /// A chain of `if`s. It runs the sections if each ends in a jump and has no other `break`, and else
    /// it chooses the one to enter.
    pub(super) fn switch(&mut self, switch: &Node<SwitchStatement>) -> Lowered<StmtKind> {
        let mut value = self.expr(&switch.node.expression)?;
        if value.ty().is_composite_number() {
            return self.refuse(switch.span, format!("a `switch` on an `{}`", value.ty()));
        }
        let sections = self.scoped(|this| this.sections(&switch.node.statement))?;
        let (cases, bodies): (Vec<_>, Vec<_>) = sections.into_iter().unzip();
        if cases
            .iter()
            .any(|own| own.len().max(cases.len()) > MAX_CASES)
        {
            return self.refuse(
                switch.span,
                format!("a `switch` of more than {MAX_CASES} cases"),
            );
        }
        if let Some(why) = first_obstacle(&bodies.concat()) {
            return Err(why);
        }
        let mut made = Vec::new();
        if value.has_side_effects() {
            let var = Var::from(VarData::local(
                self.new_id(),
                "chosen".into(),
                value.ty().clone(),
            ));
            made.push(Stmt::declare(&var, Some(value)));
            value = var.expr();
        }
        let origin = self.origin(self.tokens(switch.span));
        let placed = |kind| Stmt::new(kind, origin.clone());
        let chain = |bodies: Vec<Vec<Stmt>>| {
            let (tested, default): (Vec<_>, Vec<_>) =
                (cases.iter().map(|own| test(&value, own)).zip(bodies))
                    .partition(|own| own.0.is_some());
            let default = default.into_iter().flat_map(|(_, body)| body).collect();
            let tested = tested
                .into_iter()
                .filter_map(|(test, body)| Some((test?, body)));
            tested.rfold(default, |rest: Vec<Stmt>, (test, body)| {
                vec![placed(StmtKind::If(test, body, rest))]
            })
        };
        let plain = bodies
            .iter()
            .enumerate()
            .map(|(at, body)| without_last_break(body, at + 1 == bodies.len()));
        if let Some(plain) = plain.collect() {
            made.extend(chain(plain));
        } else {
            let (entry, end) = (self.entry_variable(), bodies.len());
            let enter = |section| Stmt::assign(entry.expr(), number(section));
            made.push(Stmt::declare(&entry, Some(number(end))));
            made.extend(chain(
                (0..end).map(|section| vec![enter(section)]).collect(),
            ));
            let sections: Vec<_> = bodies
                .iter()
                .map(|body| breaks_replaced(body, &enter(end)))
                .collect();
            made.extend(in_order(&sections, &entry, end));
        }
        let own = |stmt: &Stmt| {
            stmt.origin()
                .place()
                .map_or_else(|| placed(stmt.kind().clone()), |_| stmt.clone())
        };
        Ok(StmtKind::Block(made.iter().map(own).collect()))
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
                    Label::Case(value) => Some(self.expr(value).map(|own| [own.clone(), own])?),
                    Label::CaseRange(range) => {
                        Some([self.expr(&range.node.low)?, self.expr(&range.node.high)?])
                    }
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

/// Whether `value` is one of the cases. There is no test if `default` is among them.
fn test(value: &Expr, cases: &[Case]) -> Option<Expr> {
    let compared = |op, limit: &Expr| {
        Expr::binary(
            op,
            value.clone(),
            limit.clone().cast(&value.ty().promoted()),
        )
    };
    let one = |case: &Case| match case.as_ref()? {
        [least, most] if least == most => Some(compared(BinOp::Eq, least)),
        [least, most] => Some(Expr::binary(
            BinOp::And,
            compared(BinOp::Ge, least),
            compared(BinOp::Le, most),
        )),
    };
    let tests = cases.iter().map(one).collect::<Option<Vec<_>>>()?;
    tests
        .into_iter()
        .reduce(|a, b| Expr::binary(BinOp::Or, a, b))
}

/// A section that runs into no other, and has no `break` but at its end.
fn without_last_break(body: &[Stmt], is_last: bool) -> Option<Vec<Stmt>> {
    let mut body = body.to_vec();
    let ends = body
        .pop_if(|last| *last.kind() == StmtKind::Break)
        .is_some()
        || (body.last())
            .is_some_and(|last| matches!(last.kind(), StmtKind::Continue | StmtKind::Return(_)));
    ((ends || is_last) && !body.iter().any(|stmt| leaves(stmt, &StmtKind::Break))).then_some(body)
}

fn breaks_replaced(body: &[Stmt], jump: &Stmt) -> Vec<Stmt> {
    let one = |stmt: &Stmt| match stmt.kind() {
        StmtKind::Break => stmt.with_kind(jump.kind().clone()),
        _ if stmt.is_loop() => stmt.clone(),
        _ => stmt.map_bodies(&mut |inner| breaks_replaced(inner, jump)),
    };
    body.iter().map(one).collect()
}
