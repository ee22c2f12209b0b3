//! From a rewritten nest back to the IR.

mod heap;
mod integers;
mod loops;
mod stack;

use super::fold::fold;
use super::state::{HeapBuffer, Nest, State};
use super::steps::parallel;
use super::{assume, disguise, repeat};
use crate::loops::dependence::{
    Affine, Atom, Code, Guard, Interval, Memory, Node, Ranges, Reduction,
};
use crate::loops::ir::{BinOp, Expr, Kernel, Stmt, StmtKind, Var, VarId};
use crate::loops::refusal::{Action, Attempt, Cause, Result};

/// Where 64-bit sizes leave no room for a tile's end, the new nest is for those up to this.
const MODERATE: Interval = Interval {
    low: -1 << 56,
    high: 1 << 56,
};

/// The kernel with its changed nests in place. Pragmas are proved here.
pub fn kernel(state: &State, memory: &Memory) -> Result<Kernel> {
    let (mut kernel, mut replacements) = (state.kernel.clone(), Vec::new());
    for own in state.nests.iter().filter(|own| own.changed) {
        parallel::check_place(own, &state.fixed)?;
        let buffers = heap::of_nest(own, &state.heap, &kernel, memory)?;
        let mut stmts = nest(own, &buffers, &mut kernel, memory)?;
        let is_used = |one: &&Var| stmts.iter().any(|stmt| stmt.mentions(one));
        if let Some(one) = state.one.as_ref().filter(is_used) {
            stmts.splice(0..0, disguise::declarations(one, &mut kernel));
        }
        replacements.push((&own.original[0], [own.lead.clone(), stmts].concat()));
        let absorbed = own.original[1..].iter().chain(&own.lead);
        replacements.extend(absorbed.map(|stmt| (stmt, Vec::new())));
    }
    kernel.body = splice(&state.kernel.body, &replacements);
    for (name, &factor) in state.repeats.iter().filter(|(_, factor)| **factor > 1) {
        kernel.body = repeat::unrolled(&kernel.body, name, factor)?;
    }
    for (var, ty) in &state.padded {
        kernel.retype(var, ty.clone());
    }
    stack::check(&state.kernel, &kernel)?;
    Ok(kernel)
}

fn splice(stmts: &[Stmt], replacements: &[(&Stmt, Vec<Stmt>)]) -> Vec<Stmt> {
    let find = |stmt: &Stmt| replacements.iter().find(|(old, _)| old.is(stmt));
    let replace = |stmt: &Stmt| match find(stmt) {
        // A block keeps new declarations apart from those of the user that follow.
        Some((_, new))
            if new.len() > 1
                && new.iter().any(|own| {
                    own.as_for().is_none() && own.declared().is_some() && find(own).is_none()
                }) =>
        {
            let lead = new
                .iter()
                .take_while(|own| find(own).is_some_and(|(old, _)| !old.is(stmt)))
                .count();
            new[..lead]
                .iter()
                .cloned()
                .chain([stmt.with_kind(StmtKind::Block(new[lead..].to_vec()))])
                .collect()
        }
        Some((_, new)) => new.clone(),
        None if stmt.any(&mut |inner| find(inner).is_some()) => {
            vec![stmt.map_bodies(&mut |body| splice(body, replacements))]
        }
        None => vec![stmt.clone()],
    };
    stmts.iter().flat_map(replace).collect()
}

/// The statements that take the nest's place.
fn nest(
    nest: &Nest,
    buffers: &[&HeapBuffer],
    kernel: &mut Kernel,
    memory: &Memory,
) -> Result<Vec<Stmt>> {
    let proved = parallel::with_proved_pragmas(nest, kernel, memory)?;
    let nest = proved.as_ref().unwrap_or(nest);
    let mut attempt = |assumed: &[Affine]| {
        let mut emitter = Emitter {
            kernel,
            ranges: Ranges::default(),
            named: Vec::new(),
            borrowed: Vec::new(),
            in_parallel: false,
        };
        emitter.versions(nest, assumed, buffers)
    };
    let stmts = attempt(&nest.assumed).or_else(|| {
        attempt(&[assume::within(nest, memory, MODERATE), nest.assumed.clone()].concat())
    });
    let too_wide = || Attempt::new(Action::Any, &[], nest.origin()).refuse(Cause::Overflow);
    stmts.ok_or_else(too_wide)
}

struct Emitter<'a> {
    kernel: &'a mut Kernel,
    ranges: Ranges,
    /// The counters and tile ends that are in scope.
    named: Vec<Named>,
    /// The variables from outside the nest that loops around are counting in.
    borrowed: Vec<VarId>,
    /// Whether iterations of a loop around may run at once, and so cannot share a counter.
    in_parallel: bool,
}

struct Named {
    atom: Atom,
    value: Expr,
    is_used: bool,
}

impl Emitter<'_> {
    /// The new nest, beside the original if something was assumed or allocated.
    fn versions(
        &mut self,
        nest: &Nest,
        assumed: &[Affine],
        buffers: &[&HeapBuffer],
    ) -> Option<Vec<Stmt>> {
        let allocate = |buffer: &&HeapBuffer| self.allocation(buffer);
        let allocations: Vec<_> = buffers.iter().map(allocate).collect::<Option<_>>()?;
        let tests = self
            .tests(assumed)?
            .into_iter()
            .chain(nest.tests.iter().cloned())
            .chain(allocations.iter().map(|own| own.pointer.expr()));
        let mut new = self.list(&nest.nodes)?;
        for pointer in allocations.iter().map(|own| &own.pointer) {
            new = new
                .iter()
                .map(|stmt| stmt.rename(pointer, pointer))
                .collect();
        }
        if let Some(test) = all_of(tests) {
            let choice = StmtKind::If(test, new, nest.original.clone());
            new = vec![Stmt::new(choice, nest.origin().clone())];
        }
        let before = allocations.iter().flat_map(|own| own.before.clone());
        let after = allocations.iter().map(|own| own.after.clone());
        Some(before.chain(new).chain(after).collect())
    }

    /// Tests that the sums are not negative, which is known from then on.
    fn tests(&mut self, sums: &[Affine]) -> Option<Vec<Expr>> {
        let mut tests = Vec::new();
        for sum in sums.iter().flat_map(Affine::pieces) {
            if self.ranges.of(&sum).low < 0 {
                tests.push(self.not_negative(&sum)?);
                self.ranges.assume(&sum);
            }
        }
        Some(tests)
    }

    fn list(&mut self, mut nodes: &[Node]) -> Option<Vec<Stmt>> {
        let mut stmts = Vec::with_capacity(nodes.len());
        while let Some(node) = nodes.first() {
            let taken = match node {
                Node::Loop(_) => self.loops(nodes, &mut stmts)?,
                Node::Guard(guard) => self
                    .guard(guard)
                    .map(|own| stmts.extend(own))
                    .and(Some(1))?,
                Node::Code(code) => self.code(code).map(|own| stmts.push(own)).and(Some(1))?,
            };
            nodes = &nodes[taken..];
        }
        Some(stmts)
    }

    fn guard(&mut self, guard: &Guard) -> Option<Vec<Stmt>> {
        if guard.tests.iter().any(|test| self.ranges.of(test).high < 0) {
            return Some(Vec::new());
        }
        let mark = self.ranges.mark();
        let (tests, body) = (self.tests(&guard.tests)?, self.list(&guard.body)?);
        self.ranges.forget(mark);
        Some(match all_of(tests) {
            Some(test) => vec![StmtKind::If(test, body, Vec::new()).into()],
            None if guard.body.iter().any(|node| node.declared().is_some()) => {
                vec![StmtKind::Block(body).into()]
            }
            None => body,
        })
    }

    fn code(&mut self, code: &Code) -> Option<Stmt> {
        let wrapping = match code.stmt.kind() {
            StmtKind::Expr(expr) if code.wraps => {
                Reduction::of(expr).map(|own| code.stmt.with_kind(StmtKind::Expr(own.wrapping())))
            }
            _ => None,
        };
        let source = wrapping.as_ref().unwrap_or(&code.stmt);
        let stmt = self.bound(&code.bindings, |replacement| {
            source.replace(&mut |part| replacement(part))
        })?;
        let has_constants = code
            .bindings
            .iter()
            .any(|(_, bound)| bound.terms.is_empty());
        let stmt = if has_constants {
            stmt.map_exprs(&mut |expr| fold(expr, &self.kernel.surroundings))
        } else {
            stmt
        };
        if code.bodies.is_empty() {
            return Some(stmt);
        }
        let mut bodies = code
            .bodies
            .iter()
            .map(|body| self.list(body))
            .collect::<Option<Vec<_>>>()?
            .into_iter();
        Some(stmt.map_bodies(&mut |_| bodies.next().unwrap_or_default()))
    }
}

fn all_of(tests: impl IntoIterator<Item = Expr>) -> Option<Expr> {
    tests
        .into_iter()
        .reduce(|all, test| Expr::binary(BinOp::And, all, test))
}
