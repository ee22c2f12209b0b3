//! Which accesses may touch the same memory.

use rustc_hash::{FxHashMap, FxHashSet};

use super::access::{Access, Base, accesses, accesses_within, pointee, reads};
use super::affine::{Affine, Atom};
use super::nest::Node;
use crate::loops::ir::{Expr, ExprKind, Init, Kernel, Stmt, StmtKind, Storage, Type, Var, VarId};

/// What a whole kernel says about its variables.
pub struct Memory {
    no_alias: bool,
    /// Whether it writes a pointer into memory, where it may be a copy of any other.
    stores_pointers: bool,
    pub reassociate: bool,
    /// Where each value that a pointer variable is given comes from.
    sources: FxHashMap<VarId, Vec<Base>>,
    /// Variables of one iteration, whose `restrict` says nothing about other iterations.
    in_loops: FxHashSet<VarId>,
    constants: FxHashMap<VarId, i128>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Overlap {
    Never,
    /// They start from the same base, so their subscripts decide.
    SameBase,
    Perhaps,
}

/// The object that an access is known to lie in.
enum Source {
    Object(Var),
    /// What a pointer led to when it came in.
    Pointer(Var),
    /// What a member of an argument's `struct` led to, where the user has given `no_alias`.
    Member(Var, Type),
    Unknown,
}

impl Memory {
    pub fn new(kernel: &Kernel) -> Self {
        let mut memory = Self {
            no_alias: kernel.no_alias,
            stores_pointers: false,
            reassociate: kernel.reassociate,
            sources: FxHashMap::default(),
            in_loops: FxHashSet::default(),
            constants: FxHashMap::default(),
        };
        let mut assigned = FxHashSet::default();
        kernel.walk(&mut |stmt| {
            memory.note_declarations(stmt);
            assigned.extend(
                accesses(stmt)
                    .iter()
                    .filter(|access| access.writes)
                    .filter_map(Access::scalar)
                    .map(|var| var.id)
                    .filter(|id| !matches!(stmt.kind(), StmtKind::Decl(own, _) if own.id == *id)),
            );
            stmt.own_exprs(&mut |expr| expr.walk(&mut |part| memory.note_assignment(part)));
        });
        memory.constants.retain(|id, _| !assigned.contains(id));
        for var in kernel.globals.iter().filter(|var| var.qualifiers.is_const) {
            memory.note_constant(var, var.init.as_ref());
        }
        memory
    }

    fn note_declarations(&mut self, stmt: &Stmt) {
        if stmt.is_loop() {
            stmt.walk(&mut |inner| self.in_loops.extend(inner.declared().map(|var| var.id)));
        }
        let StmtKind::Decl(var, init @ Some(Init::Value(value))) = stmt.kind() else {
            return;
        };
        if var.ty.is_pointer() {
            self.sources
                .entry(var.id)
                .or_default()
                .push(pointee(value).0);
        } else if !is_shared(var) {
            self.note_constant(var, init.as_ref());
        }
    }

    fn note_assignment(&mut self, expr: &Expr) {
        self.stores_pointers |= match expr.kind() {
            ExprKind::Assign {
                op: None, target, ..
            } => target.as_var().is_none() && !target.ty().is_arithmetic(),
            ExprKind::Call(_, arguments) => arguments
                .iter()
                .any(|own| own.ty().element().is_some_and(|to| !to.is_arithmetic())),
            _ => false,
        };
        if let ExprKind::Assign {
            op: None,
            target,
            value,
            ..
        } = expr.kind()
            && let Some(var) = target.as_var().filter(|var| var.ty.is_pointer())
        {
            self.sources
                .entry(var.id)
                .or_default()
                .push(pointee(value).0);
        }
    }

    /// A macro outside the nest is not pinned, so only plain numbers count.
    fn note_constant(&mut self, var: &Var, init: Option<&Init>) {
        let is_macro = |part: &Expr| {
            part.origin()
                .spelling()
                .is_some_and(|text| !text.starts_with(|c: char| c.is_ascii_digit()))
        };
        if let Some(Init::Value(value)) = init
            && !var.qualifiers.is_volatile
            && !value.any(&mut |part| is_macro(part))
        {
            self.constants.extend(
                value
                    .const_value()
                    .and_then(|value| value.as_int())
                    .map(|value| (var.id, value)),
            );
        }
    }

    /// The value of an integer variable that never has another.
    pub fn constant(&self, var: &Var) -> Option<i128> {
        self.constants.get(&var.id).copied()
    }

    pub fn overlap(&self, a: &Access, b: &Access) -> Overlap {
        let may = match (&a.base, &b.base) {
            (Base::Object(x), Base::Object(y)) if x.id == y.id => return Overlap::SameBase,
            (Base::Object(x), Base::Object(y)) => x.has_alias && y.has_alias,
            (Base::Pointee(x), Base::Pointee(y)) if x == y => return Overlap::SameBase,
            (Base::Processor, other) | (other, Base::Processor) => {
                matches!(other, Base::Processor | Base::World)
            }
            (Base::World, Base::Object(var)) | (Base::Object(var), Base::World) => {
                is_reachable(var)
            }
            (Base::World, _) | (_, Base::World) => true,
            (x, y) => {
                let is_typeless = |own: &Access| own.base.is_indirect() || own.expr.is_overlaid();
                (is_typeless(a) || is_typeless(b) || may_share_type(a.expr.ty(), b.expr.ty()))
                    && self.may_share_source(x, y)
            }
        };
        if may {
            Overlap::Perhaps
        } else {
            Overlap::Never
        }
    }

    fn may_share_source(&self, a: &Base, b: &Base) -> bool {
        let (own, other) = (self.sources_of(a), self.sources_of(b));
        (own.iter()).any(|a| other.iter().any(|b| self.may_meet(a, b)))
    }

    fn may_meet(&self, a: &Source, b: &Source) -> bool {
        let is_apart = |var: &Var| {
            var.qualifiers.is_restrict || (self.no_alias && var.storage == Storage::Param)
        };
        // Code out of sight, such as `remember(p)`, may have made a global pointer a copy of it.
        let may_be_copy =
            |copy: &Var, of: &Var| copy.is_static() && !of.is_static() && of.used_elsewhere;
        match (a, b) {
            (Source::Object(x), Source::Object(y)) => x.id == y.id || x.has_alias && y.has_alias,
            (Source::Pointer(x), Source::Pointer(y)) => {
                x.id == y.id
                    || !(is_apart(x) || is_apart(y))
                    || may_be_copy(x, y)
                    || may_be_copy(y, x)
            }
            (Source::Object(object), Source::Pointer(pointer))
            | (Source::Pointer(pointer), Source::Object(object)) => {
                // No argument can point to a local: it did not exist at the call.
                is_reachable(object)
                    && !is_apart(pointer)
                    && (object.is_static() || pointer.storage != Storage::Param)
            }
            (Source::Member(x, own), Source::Member(y, other)) => x.id == y.id && own == other,
            (Source::Member(..), Source::Pointer(var))
            | (Source::Pointer(var), Source::Member(..)) => var.storage != Storage::Param,
            (Source::Member(..), Source::Object(_)) | (Source::Object(_), Source::Member(..)) => {
                false
            }
            (Source::Object(object), Source::Unknown)
            | (Source::Unknown, Source::Object(object)) => is_reachable(object),
            _ => true,
        }
    }

    /// The source of `s->data`, for an argument `s`.
    fn member(&self, pointer: &Expr) -> Option<Source> {
        let ExprKind::Field(record, _) = pointer.kind() else {
            return None;
        };
        let ExprKind::Index(owner, index) = record.kind() else {
            return None;
        };
        let is_as_given = |var: &&Var| {
            var.storage == Storage::Param && is_in_sight(var) && !self.sources.contains_key(&var.id)
        };
        let is_covered = self.no_alias && !self.stores_pointers && index.const_int() == Some(0);
        let var = owner.as_var().filter(is_as_given).filter(|_| is_covered)?;
        Some(Source::Member(var.clone(), pointer.ty().clone()))
    }

    /// All that a base may lie in. A pointer has several if it is set from several, as where two are swapped.
    fn sources_of(&self, base: &Base) -> Vec<Source> {
        let mut found = Vec::new();
        self.trace(base, &mut Vec::new(), &mut found);
        found
    }

    fn trace(&self, base: &Base, seen: &mut Vec<VarId>, found: &mut Vec<Source>) {
        let pointer = match base {
            Base::Object(var) => return found.push(Source::Object(var.clone())),
            Base::Pointee(pointer) if let Some(member) = self.member(pointer) => {
                return found.push(member);
            }
            Base::Pointee(pointer) => stepped_variable(pointer),
            Base::Within(inner) => return self.trace(inner, seen, found),
            Base::World | Base::Processor => None,
        };
        let Some(var) = pointer.filter(|var| var.is_static() || is_in_sight(var)) else {
            return found.push(Source::Unknown);
        };
        let is_own = |base: &&Base| matches!(base, Base::Pointee(pointer) if stepped_variable(pointer) == Some(var));
        let all = self.sources.get(&var.id).into_iter().flatten();
        let given: Vec<&Base> = all.filter(|base| !is_own(base)).collect();
        let is_restricted = var.qualifiers.is_restrict && !self.in_loops.contains(&var.id);
        match (given.len(), var.storage) {
            (0, Storage::Local) => found.push(Source::Unknown),
            (0, _) => found.push(Source::Pointer(var.clone())),
            (1, Storage::Local) if is_restricted => found.push(Source::Pointer(var.clone())),
            _ if var.is_static() => found.push(Source::Unknown),
            _ if seen.contains(&var.id) => {}
            (_, storage) => {
                seen.push(var.id);
                found.extend((storage == Storage::Param).then(|| Source::Pointer(var.clone())));
                given.iter().for_each(|own| self.trace(own, seen, found));
            }
        }
    }
}

/// Whether every assignment to a local variable is in the kernel's statements.
fn is_in_sight(var: &Var) -> bool {
    !var.address_taken && !var.set_elsewhere && !var.qualifiers.is_volatile
}

/// The `p` of `p` and of `p++`.
fn stepped_variable(pointer: &Expr) -> Option<&Var> {
    match pointer.kind() {
        ExprKind::Assign {
            op: Some(_),
            target,
            ..
        } => target.as_var(),
        _ => pointer.as_var(),
    }
}

/// Whether code other than the statements in sight may use it.
pub fn is_shared(var: &Var) -> bool {
    var.is_static() || var.address_taken || var.used_elsewhere || var.qualifiers.is_volatile
}

/// Whether it may change, or be read while it changes, through a pointer.
fn is_reachable(var: &Var) -> bool {
    let is_constant = var.qualifiers.is_const && var.is_static() && !var.qualifiers.is_volatile;
    // Arrays that a rewrite made have no place in the source, and no pointer to them.
    let is_users_aggregate = !var.ty.is_scalar() && var.origin.place().is_some();
    var.has_alias || !is_constant && (is_shared(var) || is_users_aggregate)
}

/// C's rule on which types may name one object.
fn may_share_type(a: &Type, b: &Type) -> bool {
    let is_byte = |ty: &Type| ty.as_int().is_some_and(|ty| ty.bytes() == 1);
    match (a, b) {
        _ if is_byte(a) || is_byte(b) || !a.is_scalar() || !b.is_scalar() => true,
        (Type::Int(a), Type::Int(b)) => a.bytes() == b.bytes(),
        _ => a == b || (a.is_pointer() && b.is_pointer()),
    }
}

/// The writes of some code, which tell what keeps its value throughout.
pub struct Writes<'a> {
    memory: &'a Memory,
    writes: Vec<Access>,
}

impl<'a> Writes<'a> {
    pub fn of_stmts(memory: &'a Memory, stmts: &[Stmt]) -> Self {
        Self {
            memory,
            writes: accesses_within(stmts)
                .into_iter()
                .filter(|access| access.writes)
                .collect(),
        }
    }

    pub fn of_nodes(memory: &'a Memory, nodes: &[Node]) -> Self {
        let mut writes = Vec::new();
        for node in nodes {
            node.walk(&mut |inner| {
                if let Node::Code(code) = inner {
                    writes.extend(
                        accesses(&code.stmt)
                            .into_iter()
                            .filter(|access| access.writes),
                    );
                }
            });
        }
        Self { memory, writes }
    }

    /// A write that may change the value of `expr`.
    pub fn changing(&self, expr: &Expr) -> Option<&Access> {
        let reads = reads(expr);
        self.writes.iter().find(|write| {
            reads.iter().any(|read| {
                self.memory.overlap(read, write) != Overlap::Never && !in_other_fields(read, write)
            })
        })
    }

    pub fn keeps(&self, expr: &Expr) -> bool {
        !expr.has_side_effects() && self.changing(expr).is_none()
    }

    /// Whether the values in `sum` stay the same, for the same counters.
    pub fn keeps_sum(&self, sum: &Affine) -> bool {
        !sum.any(&mut |atom| matches!(atom, Atom::Value(value) if !self.keeps(&value.expr)))
    }
}

/// Whether they are in different members of one `struct`, as `v->n` and `v->data[i]` are.
fn in_other_fields(a: &Access, b: &Access) -> bool {
    use super::access::Selector::Field;
    let (Some(x), Some(y)) = (&a.path, &b.path) else {
        return false;
    };
    a.base == b.base
        && x.iter()
            .zip(y)
            .any(|pair| matches!(pair, (Field(m), Field(n)) if m != n))
}
