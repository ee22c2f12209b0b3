//! What the body of a loop may change, which has to be known before it is lowered.

use super::{Lowering, in_memory};
use crate::isa::codegen::alias::{Content, Object, Region};
use crate::loops::ir::{BinOp, Effects, Expr, ExprKind, Stmt, StmtKind, Type, Var, VarId};
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What an address is written in terms of.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Root {
    Object(Object),
    /// A pointer that lives in a register.
    Pointer(VarId),
}

#[derive(Clone, Default)]
pub struct Changes {
    /// The variables in registers that it sets, other than its own.
    pub assigned: Vec<Var>,
    declared: Vec<VarId>,
    writes: Vec<(Root, Content)>,
    /// Whether it has a `break` of its own or a `return`.
    pub leaves: bool,
    returns: bool,
}

/// Changes by the address of their statements, so that each nest is read once.
#[derive(Default)]
pub struct ChangesByBody(FxHashMap<(*const Stmt, usize), Rc<Changes>>);

impl ChangesByBody {
    pub fn of(&mut self, body: &[Stmt]) -> Rc<Changes> {
        let key = (body.as_ptr(), body.len());
        if let Some(known) = self.0.get(&key) {
            return known.clone();
        }
        let mut changes = Changes::default();
        body.iter().for_each(|stmt| self.read(stmt, &mut changes));
        changes.declared.sort();
        changes.assigned.sort_by_key(|var| var.id);
        changes.assigned.dedup_by_key(|var| var.id);
        (changes.assigned).retain(|var| changes.declared.binary_search(&var.id).is_err());
        self.0.entry(key).or_insert(changes.into()).clone()
    }

    fn read(&mut self, stmt: &Stmt, changes: &mut Changes) {
        stmt.own_exprs(&mut |expr| changes.note(expr));
        changes.declared.extend(stmt.declared().map(|var| var.id));
        match stmt.kind() {
            StmtKind::For(counted) => {
                changes.note_target(&counted.var.expr());
                changes.include(&self.of(&counted.body));
            }
            StmtKind::While(general) => changes.include(&self.of(&general.body)),
            StmtKind::Break => changes.leaves = true,
            StmtKind::Return(_) => (changes.leaves, changes.returns) = (true, true),
            _ => (stmt.bodies().flatten()).for_each(|inner| self.read(inner, changes)),
        }
    }
}

impl Changes {
    /// Adds what an expression changes.
    pub fn note(&mut self, expr: &Expr) {
        match expr.kind() {
            ExprKind::Int(_) | ExprKind::Var(_) => return,
            ExprKind::Index(a, b) | ExprKind::Binary(_, a, b) => {
                self.note(a);
                return self.note(b);
            }
            ExprKind::Assign { target, .. } => self.note_target(target),
            ExprKind::Call(callee, _) if callee.effects() == Effects::Writes => {
                self.note_write((Root::Object(Object::Anything), Content::Bytes));
            }
            _ => {}
        }
        expr.children().for_each(|child| self.note(child));
    }

    pub fn note_target(&mut self, target: &Expr) {
        match target.as_var() {
            Some(var) if !in_memory(var) => self.assigned.push(var.clone()),
            _ if target.is_overlaid() => self.note_write((root(target), Content::Bytes)),
            _ => self.note_write((root(target), Content::of(target.ty()))),
        }
    }

    fn note_write(&mut self, write: (Root, Content)) {
        if !self.writes.contains(&write) {
            self.writes.push(write);
        }
    }

    fn include(&mut self, inner: &Self) {
        self.assigned.extend_from_slice(&inner.assigned);
        self.declared.extend_from_slice(&inner.declared);
        inner
            .writes
            .iter()
            .for_each(|&write| self.note_write(write));
        self.leaves |= inner.returns;
        self.returns |= inner.returns;
    }

    /// Whether the variable may differ from one iteration to the next.
    pub fn varies(&self, var: VarId) -> bool {
        self.sets(var) || self.declared.contains(&var)
    }

    pub fn sets(&self, var: VarId) -> bool {
        self.assigned.iter().any(|assigned| assigned.id == var)
    }
}

/// The root of the address of an object.
fn root(object: &Expr) -> Root {
    match object.kind() {
        ExprKind::Var(var) => Root::Object(Object::holding(var)),
        ExprKind::Field(base, _) => root(base),
        ExprKind::Index(base, _) => pointer_root(base),
        _ => Root::Object(Object::Anything),
    }
}

fn pointer_root(pointer: &Expr) -> Root {
    match pointer.kind() {
        _ if pointer.ty().is_array() => root(pointer),
        ExprKind::Var(var) if !in_memory(var) => Root::Pointer(var.id),
        ExprKind::AddressOf(object) => root(object),
        ExprKind::Cast(inner) | ExprKind::Binary(BinOp::Add | BinOp::Sub, inner, _)
            if matches!(inner.ty(), Type::Pointer(..) | Type::Array(..)) =>
        {
            pointer_root(inner)
        }
        _ => Root::Object(Object::Anything),
    }
}

impl Lowering<'_> {
    /// What a loop that starts here may write.
    pub(super) fn written(&self, changes: &Changes) -> Vec<Region> {
        let region = |&(root, content): &(Root, Content)| self.region(root, content, changes);
        changes.writes.iter().map(region).collect()
    }

    fn region(&self, root: Root, content: Content, changes: &Changes) -> Region {
        let object = match root {
            Root::Object(object) => Some(object),
            Root::Pointer(var) if changes.varies(var) => None,
            Root::Pointer(var) => self.graph.traits(self.vars[var.0 as usize]).object,
        };
        let object = object.unwrap_or(Object::Anything);
        self.typed_region(object, content)
    }

    /// Without strict aliasing, the type of an access says nothing of what it may touch.
    pub(super) fn typed_region(&self, object: Object, content: Content) -> Region {
        let content = match self.level.tells_types_apart() {
            true => content,
            false => Content::Bytes,
        };
        Region { object, content }
    }

    /// Whether the expression is the same in every iteration of a loop that starts here.
    pub(super) fn is_invariant(&self, expr: &Expr, changes: &Changes) -> bool {
        !expr.any(&mut |part| match part.kind() {
            ExprKind::Var(var) if !in_memory(var) => changes.sets(var.id),
            ExprKind::Var(_) | ExprKind::Index(..) | ExprKind::Field(..) => {
                let read = self.region(root(part), Content::of(part.ty()), changes);
                let overlaps = |write: &Region| write.may_overlap(read);
                part.qualifiers().is_volatile
                    || part.ty().is_scalar() && self.written(changes).iter().any(overlaps)
            }
            ExprKind::Assign { .. } => true,
            ExprKind::Call(callee, _) => callee.effects() != Effects::None,
            _ => false,
        })
    }
}
