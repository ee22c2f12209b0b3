//! The reads that give a constant in the source as it stands, such as the `k` of `k = 0.7; tanh(k)`.
//! The compiler folds those in the original, so they must stay open to it in a variant.

use super::folding::folds;
use crate::loops::analysis::{definition, targets};
use crate::loops::ir::{BinOp, Callee, Effects, Expr, ExprKind, Kernel, Stmt, StmtKind, Var};
use crate::loops::transform::callees::with_callees;
use rustc_hash::{FxHashMap, FxHashSet};

/// Tells equal expressions at two places apart.
type Place = *const ExprKind;

fn place(expr: &Expr) -> Place {
    expr.kind()
}

/// An object that holds a constant, on every path to here.
#[derive(Clone)]
struct Known {
    object: Expr,
    /// The assigned values that the constant comes from.
    sources: FxHashSet<Place>,
}

pub struct Constants {
    is_strict: bool,
    /// For each read, whether it always gives a constant.
    reads: FxHashMap<Place, bool>,
    folded: FxHashSet<Place>,
}

impl Constants {
    pub fn of(kernel: &Kernel) -> Self {
        let mut constants = Self {
            is_strict: kernel.surroundings.uses_float_environment,
            reads: FxHashMap::default(),
            folded: FxHashSet::default(),
        };
        constants.statements(&kernel.body, &mut Vec::new());
        constants
    }

    /// Whether this very node of the kernel reads a constant.
    pub fn is_read_by(&self, node: &Expr) -> bool {
        self.reads.get(&place(node)) == Some(&true)
    }

    /// Whether this very value of an assignment reaches, as a constant, something that is folded.
    pub fn is_folded(&self, value: &Expr) -> bool {
        self.folded.contains(&place(value))
    }

    fn statements(&mut self, stmts: &[Stmt], known: &mut Vec<Known>) {
        for stmt in stmts {
            match stmt.kind() {
                StmtKind::Expr(expr) => self.run(expr, known),
                StmtKind::Block(body) => self.statements(body, known),
                _ if let Some((var, value)) = definition(stmt) => {
                    self.assign(&var.expr(), value, false, known)
                }
                StmtKind::If(test, ..) => {
                    self.run(test, known);
                    self.bodies(stmt, known);
                    forget_statement(stmt, known);
                }
                _ => {
                    forget_statement(stmt, known);
                    stmt.own_exprs(&mut |expr| self.read(expr, known));
                    self.bodies(stmt, known);
                }
            }
        }
    }

    fn bodies(&mut self, stmt: &Stmt, known: &[Known]) {
        stmt.bodies()
            .for_each(|body| self.statements(body, &mut known.to_vec()));
    }

    fn run(&mut self, expr: &Expr, known: &mut Vec<Known>) {
        match expr.kind() {
            ExprKind::Binary(BinOp::Comma, ..) => {
                expr.children().for_each(|part| self.run(part, known))
            }
            ExprKind::Assign {
                op, target, value, ..
            } if !target.has_side_effects() => self.assign(target, value, op.is_some(), known),
            _ => {
                expr.walk(&mut |node| forget_node(node, known));
                self.read(expr, known);
            }
        }
    }

    fn assign(&mut self, target: &Expr, value: &Expr, is_update: bool, known: &mut Vec<Known>) {
        self.run(value, known);
        let mut operands = vec![value];
        if is_update {
            self.read(target, known);
            operands.push(target);
        }
        let is_known = operands.iter().all(|own| is_constant(own, known));
        let inherited = operands.iter().flat_map(|own| sources(own, known));
        let sources = inherited.chain([place(value)]).collect();
        forget(target, known);
        if is_known && target.ty().is_arithmetic() && !target.qualifiers().is_volatile {
            let object = target.clone();
            known.push(Known { object, sources });
        }
    }

    fn read(&mut self, expr: &Expr, known: &[Known]) {
        expr.walk(&mut |node| {
            if node.is_lvalue() {
                *self.reads.entry(place(node)).or_insert(true) &= find(node, known).is_some();
            } else if !known.is_empty() && folds(node, self.is_strict) {
                let nodes = with_callees(vec![node]).into_iter();
                self.folded
                    .extend(nodes.flat_map(|own| sources(own, known)));
            }
        });
    }
}

fn find<'a>(object: &Expr, known: &'a [Known]) -> Option<&'a Known> {
    known.iter().find(|own| own.object == *object)
}

fn sources(expr: &Expr, known: &[Known]) -> Vec<Place> {
    let mut found = Vec::new();
    expr.walk(&mut |node| found.extend(find(node, known).into_iter().flat_map(|own| &own.sources)));
    found
}

fn is_constant(expr: &Expr, known: &[Known]) -> bool {
    match expr.kind() {
        _ if find(expr, known).is_some() => true,
        ExprKind::Var(var) => var.qualifiers.is_const && var.init.is_some(),
        ExprKind::Assign { target, .. } => find(target, known).is_some(),
        ExprKind::Call(callee, _) if callee.effects() != Effects::None => false,
        _ => expr.children().all(|operand| is_constant(operand, known)),
    }
}

/// Drops what the statement may change.
fn forget_statement(stmt: &Stmt, known: &mut Vec<Known>) {
    targets(stmt).iter().for_each(|own| forget(own, known));
    stmt.walk_exprs(&mut |node| forget_node(node, known));
    if stmt.any(&mut |own| matches!(own.kind(), StmtKind::Opaque { .. })) {
        forget_exposed(known);
        let is_set = |node: &Expr| node.as_var().is_some_and(|var| var.set_elsewhere);
        known.retain(|own| !own.object.any(&mut |node| is_set(node)));
    }
}

fn forget_node(node: &Expr, known: &mut Vec<Known>) {
    match node.kind() {
        ExprKind::Assign { target, .. } => forget(target, known),
        ExprKind::Call(Callee::Defined(function), _) => {
            (function.body.iter()).for_each(|stmt| forget_statement(stmt, known))
        }
        ExprKind::Call(Callee::Unknown(_), _) => forget_exposed(known),
        _ => {}
    }
}

/// Drops what a write to `target` may change: the object itself, or one of its subscripts.
fn forget(target: &Expr, known: &mut Vec<Known>) {
    known.retain(|own| !is_touched(&own.object, &|object| may_overlap(object, target)));
}

fn forget_exposed(known: &mut Vec<Known>) {
    known.retain(|own| !is_touched(&own.object, &is_exposed));
}

fn is_touched(expr: &Expr, test: &impl Fn(&Expr) -> bool) -> bool {
    expr.any(&mut |node| node.is_lvalue() && is_scalar(node) && test(node))
}

fn is_scalar(object: &Expr) -> bool {
    object.ty().is_arithmetic() || object.ty().is_pointer()
}

/// The variable that the object is a part of, unless a pointer leads to it.
fn owner(object: &Expr) -> Option<&Var> {
    match object.kind() {
        ExprKind::Index(base, _) | ExprKind::Field(base, _) if !base.ty().is_pointer() => {
            owner(base)
        }
        _ => object.as_var(),
    }
}

/// Whether a pointer may lead to the object.
fn is_exposed(object: &Expr) -> bool {
    (object.as_var()).is_none_or(|var| var.is_static() || var.address_taken)
}

fn may_overlap(a: &Expr, b: &Expr) -> bool {
    match (a.kind(), b.kind()) {
        (ExprKind::Field(x, i), ExprKind::Field(y, j)) if x == y => i == j || a.is_overlaid(),
        (ExprKind::Index(x, i), ExprKind::Index(y, j)) if x == y => {
            i == j || i.const_value().is_none() || j.const_value().is_none()
        }
        _ => match owner(a).zip(owner(b)) {
            Some((x, y)) => x.id == y.id,
            None => is_exposed(a) && is_exposed(b),
        },
    }
}
