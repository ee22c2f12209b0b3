//! From the IR to nests whose bounds are sums, with each scalar as local as it can be.

mod bounds;
mod clauses;
mod finals;
mod find;
mod header;
mod private;
pub mod shares;
mod tidy;
mod walks;

use std::collections::BTreeSet;
use std::sync::Arc;

use super::callees::with_callees;
use super::disguise::Disguise;
use super::names;
use super::state::{Nest, twin};
use crate::loops::dependence::{
    Affine, Bindings, Code, Context, Flow, Loop, Memory, Node, Reader, Writes,
};
use crate::loops::ir::{Callee, Expr, ExprKind, For, Kernel, Name, Stmt, StmtKind, Var};

pub use find::kernel;

/// What follows each of the statements, when `after` follows them all.
fn flows_after(stmts: &[Stmt], after: &Flow) -> Vec<Flow> {
    let mut flows = vec![after.clone(); stmts.len()];
    for at in (1..stmts.len()).rev() {
        flows[at - 1] = Flow::of(&stmts[at]).then(&flows[at]);
    }
    flows
}

/// What follows a body of `stmt`.
fn flow_after_body(stmt: &Stmt, after: &Flow) -> Flow {
    if stmt.is_loop() {
        Flow::of_repeating(stmt).then(after)
    } else {
        after.clone()
    }
}

fn nest(
    stmt: &Stmt,
    gap: Option<Vec<Stmt>>,
    (known, after): (&walks::Known, &Flow),
    kernel: &mut Kernel,
    memory: &Memory,
    one: Option<&Var>,
) -> Nest {
    let original = vec![stmt.clone()];
    let (mut stmts, assumed) = walks::straightened(stmt, (known, after), kernel, memory);
    let writes = Writes::of_stmts(memory, &stmts[..1]);
    if let Some(one) = one {
        stmts[0] = disguised(&stmts[0], kernel, one);
    }
    let (stmt, flows) = (&stmts[0], flows_after(&stmts, after));
    let after = &flows[0];
    let first_new = kernel.var_count;
    let mut lifter = Lifter {
        first_new,
        kernel,
        context: Context::new(memory, &assumed),
        counters: Vec::new(),
        writes,
        assumed,
        depth: 0,
        changing: clauses::changing_names(stmt),
    };
    let mut nodes: Vec<Node> = (stmts.iter().zip(&flows))
        .flat_map(|(stmt, after)| lifter.statement(stmt, after))
        .collect();
    let mut borrowed = Vec::new();
    stmt.walk(&mut |inner| borrowed.extend(inner.as_for().map(|counted| &counted.var)));
    borrowed.retain(|var| {
        let is_inside = stmt.any(&mut |inner| inner.declared() == Some(var));
        !is_inside
            && !after.needs(var)
            && !Flow::of(stmt).exposes(var)
            && !nodes.iter().any(|node| node.mentions(var))
    });
    for node in &mut nodes {
        node.walk_mut(&mut |inner| {
            if let Node::Loop(counted) = inner {
                counted.borrows_var = borrowed.contains(&&counted.var);
            }
        });
    }
    Nest {
        original,
        gap,
        lead: Vec::new(),
        nodes,
        assumed: lifter.assumed,
        tests: Vec::new(),
        changed: false,
    }
}

/// The nest, safe from what a compiler would do if a step made its counters constants.
fn disguised(stmt: &Stmt, kernel: &Kernel, one: &Var) -> Stmt {
    let (nest, mut counters) = (std::slice::from_ref(stmt), Vec::new());
    stmt.walk(&mut |inner| counters.extend(inner.as_for().map(|own| own.var.id)));
    let disguise = Disguise::new(kernel, one, nest, nest, &counters);
    stmt.map_exprs(&mut |expr| disguise.apply(expr))
}

struct Lifter<'a> {
    kernel: &'a mut Kernel,
    context: Context<'a>,
    /// The variables that stand for the counters of the loops around.
    counters: Vec<Var>,
    /// Those of the whole nest.
    writes: Writes<'a>,
    assumed: Vec<Affine>,
    /// The first variable that lifting made.
    first_new: u32,
    /// The number of statements around.
    depth: usize,
    /// The names of the variables that the nest declares or assigns.
    changing: BTreeSet<Name>,
}

impl Lifter<'_> {
    fn list(&mut self, stmts: &[Stmt], after: &Flow) -> Vec<Node> {
        let stmts = tidy::statements(stmts, after, self.context.memory);
        self.depth += 1;
        let nodes = stmts
            .iter()
            .zip(flows_after(&stmts, after))
            .flat_map(|(stmt, after)| self.statement(stmt, &after))
            .collect();
        self.depth -= 1;
        private::without_unused_declarations(nodes)
    }

    fn statement(&mut self, stmt: &Stmt, after: &Flow) -> Vec<Node> {
        let irregular = match stmt.kind() {
            StmtKind::For(counted) => match self.counted(stmt, counted, after) {
                Ok(nodes) => return nodes,
                Err(why) => Some(why.into()),
            },
            StmtKind::While(_) => Some(header::why_not_counted(stmt).into()),
            _ => None,
        };
        let shell = if stmt.bodies().next().is_some() {
            stmt.map_bodies(&mut |_| Vec::new())
        } else {
            stmt.clone()
        };
        let mut code = Code {
            irregular,
            ..Code::new(shell.clone(), self.bindings(|var| shell.mentions(var)))
        };
        if let StmtKind::If(test, ..) = stmt.kind() {
            let writes = Writes::of_stmts(self.context.memory, std::slice::from_ref(stmt));
            let (facts, decided) = Reader::new(&self.context, &code.bindings)
                .facts(test, &|sum| writes.keeps_sum(sum));
            (code.facts, code.decided) = (Some(Arc::new(facts)), decided);
        }
        let (header, after) = (Node::Code(code.clone()), flow_after_body(stmt, after));
        for (arm, body) in stmt.bodies().enumerate() {
            let depth = self.context.enter(&header, arm);
            let body = if stmt.is_loop() {
                tidy::without_continue(body, self.kernel)
            } else {
                body.to_vec()
            };
            code.bodies.push(self.list(&body, &after));
            self.context.leave(depth);
        }
        vec![Node::Code(code)]
    }

    fn bindings(&self, is_used: impl Fn(&Var) -> bool) -> Bindings {
        self.counters
            .iter()
            .filter(|var| is_used(var))
            .map(|var| (var.id, Affine::counter(var.id)))
            .collect()
    }

    /// The nodes for a loop that runs all of its span, or why it may not.
    fn counted(&mut self, stmt: &Stmt, source: &For, after: &Flow) -> Result<Vec<Node>, String> {
        self.check_movable(stmt, source, after)?;
        let counter = twin(self.kernel, &source.var);
        let header::Header {
            start,
            span,
            fits_var,
        } = self.header(stmt, counter.id)?;
        let (names, var, origin) = (
            names::of_stmt(stmt),
            source.var.clone(),
            stmt.origin().clone(),
        );
        let header = Loop {
            span,
            names,
            var,
            borrows_var: false,
            fits_var,
            tile_end: None,
            tile_size: None,
            pragmas: Vec::new(),
            stated_trips: None,
            origin,
            body: Vec::new(),
        };
        let body: Vec<Stmt> = tidy::without_continue(&source.body, self.kernel)
            .iter()
            .map(|own| own.rename(&source.var, &counter))
            .collect();
        let after_body = flow_after_body(stmt, after);

        self.counters.push(counter);
        let depth = self.context.enter(&header.clone().into(), 0);
        let mut counted = header.around(self.list(&body, &after_body));
        self.context.leave(depth);
        self.counters.pop();

        let mut finals = finals::hoist(&mut counted, self.context.memory);
        if !source.declares && after.needs(&source.var) {
            finals.push(finals::assignment(&counted, self.kernel));
        }
        private::localise(
            &mut counted.body,
            &Flow::of_all(&body),
            &after_body,
            self.kernel,
            self.context.memory,
        );
        let lifted = |text| clauses::lifted(text, &counted.body, &self.changing, self.depth == 0);
        counted.pragmas = source.pragmas.iter().map(lifted).collect();
        let is_stated = source
            .pragmas
            .iter()
            .any(|own| super::trip_count::is_stated(own));
        counted.stated_trips = is_stated.then(|| counted.span.trips().into());
        Ok(start
            .into_iter()
            .chain([header::away_from_limits(counted).into()])
            .chain(finals)
            .collect())
    }

    /// The error says what ties the iterations to their places, though no dependence shows it.
    fn check_movable(&self, stmt: &Stmt, source: &For, after: &Flow) -> Result<(), String> {
        if may_set_rounding(stmt, self.kernel) {
            return Err("a call in it may change the rounding mode".to_owned());
        }
        let (kernel, memory) = (&*self.kernel, self.context.memory);
        let directed = clauses::Directed {
            kernel,
            memory,
            stmt,
            source,
            after,
        };
        source
            .pragmas
            .iter()
            .try_for_each(|text| directed.check(text))
    }
}

/// Arithmetic on local variables depends on such a statement too, so nothing may move past it.
fn may_set_rounding(stmt: &Stmt, kernel: &Kernel) -> bool {
    let is_unseen = |node: &Expr| matches!(node.kind(), ExprKind::Call(Callee::Unknown(_), _));
    let mut nodes = Vec::new();
    if kernel.surroundings.uses_float_environment {
        stmt.walk_exprs(&mut |node| nodes.push(node));
    }
    with_callees(nodes).into_iter().any(is_unseen)
}
