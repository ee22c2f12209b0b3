//! Packing: what every iteration of a loop reads again is copied first, in the order of reading.
//!
//! ```c
//! for (i = 0; i < n; i++)                  for (k = 0; k < m; k++) { A_pack[k][0] = A[j][k]; A_pack[k][1] = A[j + 1][k]; }
//!     for (k = 0; k < m; k++)        =>    for (i = 0; i < n; i++)
//!         S(i, A[j][k], A[j + 1][k]);          for (k = 0; k < m; k++) S(i, A_pack[k][0], A_pack[k][1]);
//! ```
//!
//! The buffer has a dimension for each inner loop that moves the elements, and a last one for the
//! elements of one iteration. The loops that fill it are those of one iteration of the original, so
//! they read nothing that it does not.

use super::expand::declaration;
use super::scalar_replace::{
    address_of, bindings_of, is_plain_element, locates_alike, other_access, substitute_at,
};
use crate::loops::dependence::{
    Affine, Bindings, Code, Condition, Context, Guard, Loop, Node, Scope, Site, Span,
};
use crate::loops::ir::{Expr, Kernel, Stmt, Type, Var};
use crate::loops::refusal::{Action, Attempt, Cause, Conflict, Result};
use crate::loops::transform::names::suffixed;
use crate::loops::transform::state::{HeapBuffer, State, Work};

/// Larger buffers go on the heap. This leaves room on the stack for several.
const STACK_BYTES: u64 = 1 << 17;

/// How far the search for a limit on a loop's length goes. It is for loops over leftovers.
const SHORT: i128 = 64;

/// One step, on each copy of its loop.
#[derive(Default)]
pub struct Packer {
    attempt: Option<Attempt>,
    has_packed: bool,
    obstacle: Option<Conflict>,
    heap: Vec<HeapBuffer>,
}

impl Packer {
    /// Refuses if no copy had anything to pack.
    pub fn finish(self, state: &mut State) -> Result<()> {
        if let Some(attempt) = self.attempt.filter(|_| !self.has_packed) {
            return Err(attempt.refuse(self.obstacle.map_or(Cause::NothingToPack, Cause::from)));
        }
        self.heap.into_iter().for_each(|own| state.allocate(own));
        Ok(())
    }

    pub fn pack(&mut self, work: &mut Work, counted: Loop, array: Option<&str>) -> Vec<Node> {
        (self.attempt).get_or_insert_with(|| counted.attempt(Action::Pack));
        let (outer, mut nodes) = (counted.span.clone(), vec![Node::Loop(counted)]);
        let scope = Scope::new(&work.context, &nodes);
        let is_wanted = |site: &&Site| {
            let root = site.access.root();
            array.is_none_or(|array| root.is_some_and(|root| *root.name == *array))
                && is_read_again(&scope, site, &outer)
        };
        let mut sites: Vec<&Site> = scope.sites.iter().filter(is_wanted).collect();
        let (mut fills, mut changes, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(first) = sites.first().copied() {
            let mut group: Vec<&Site> = sites.extract_if(.., |own| is_beside(own, first)).collect();
            let mut elements: Vec<&Site> = Vec::new();
            for site in &group {
                if elements.iter().all(|known| !known.is_at(site)) {
                    elements.push(site);
                }
            }
            elements.retain(|site| {
                let conflict = other_access(&scope, &[site], false);
                conflict
                    .map(|own| self.obstacle.get_or_insert(own))
                    .is_none()
            });
            group.retain(|site| elements.iter().any(|known| known.is_at(site)));
            let Some(route) = (elements.first()).and_then(|own| Route::of(&scope, own, &outer))
            else {
                continue;
            };
            let Some((buffer, heap)) = route.buffer(work.kernel, &work.context, &elements) else {
                continue;
            };
            fills.extend(heap.is_none().then(|| declaration(&buffer, None)));
            self.heap.extend(heap);
            let (row, bindings) = route.row(&buffer, work.kernel);
            let place = |site: &Site| match elements.iter().position(|own| own.is_at(site)) {
                Some(at) if elements.len() > 1 => row.clone().index(Expr::int(at as i64)),
                _ => row.clone(),
            };
            let transfer = |site: &&Site| {
                let stmt = Stmt::assign(place(site), site.access.expr.clone());
                Node::Code(Code::new(
                    stmt,
                    [bindings_of(site), bindings.clone()].concat(),
                ))
            };
            fills.extend(route.around(elements.iter().map(transfer).collect()));
            for site in group {
                changes.push((address_of(site), site.access.expr.clone(), place(site)));
                slots.push(bindings.clone());
            }
        }
        self.has_packed |= !changes.is_empty();
        substitute_at(&mut nodes, &changes, |code, number| {
            code.bindings.extend(slots[number].clone())
        });
        [fills, nodes].concat()
    }
}

/// Whether the site reads elements that inner loops move and `outer` does not, and it is known when.
fn is_read_again(scope: &Scope, site: &Site, outer: &Span) -> bool {
    !site.access.writes
        && site.access.certain
        && !site.moves_with(outer.counter)
        && site.loops().any(|own| site.moves_with(own.span.counter))
        && (site.around().iter()).all(|turn| !matches!(turn.node, Node::Code(_)))
        && is_plain_element(scope, site)
        && site.domain(0).every(&|sum| scope.writes.keeps_sum(sum))
        && (site.access.expr.children()).all(|part| locates_alike(scope, part))
}

/// Whether both are in one body and one array, and move with the same loops.
fn is_beside(a: &Site, b: &Site) -> bool {
    let moves_alike = |own: &Loop| a.moves_with(own.span.counter) == b.moves_with(own.span.counter);
    a.access.base == b.access.base
        && a.access.expr.ty() == b.access.expr.ty()
        && a.around().len() == b.around().len()
        && a.shared_turns(b) == a.around().len()
        && a.loops().all(moves_alike)
}

/// The loops and tests that lead to all that a site reads, outermost first and with empty bodies.
struct Route(Vec<Node>);

impl Route {
    /// That of the first or the last iteration of `outer`, if one of them reads all that any does.
    fn of(scope: &Scope, site: &Site, outer: &Span) -> Option<Self> {
        let covers = |value: &Affine| {
            let there = site
                .domain(1)
                .map(&|sum| sum.substitute(outer.counter, value));
            !scope.context.allows(&site.domain(0).and(there.negated()))
        };
        let varies = !site.domain(1).every(&|sum| !sum.mentions(outer.counter));
        let value = [outer.first.clone(), outer.final_value()]
            .into_iter()
            .find(|value| !varies || covers(value))?;
        let mut route: Vec<Node> = Vec::new();
        for turn in site.around().iter().rev() {
            let mut header = turn.node.around(turn.arm, Vec::new());
            header.substitute(outer.counter, &value);
            if let Node::Loop(own) = &mut header {
                let counter = own.span.counter;
                let mut inner = route.iter().flat_map(Node::sums);
                if site.moves_with(counter) || inner.any(|sum| sum.mentions(counter)) {
                    (own.names, own.pragmas) = (suffixed(&own.names, "pack"), Vec::new());
                } else {
                    // Such a loop only has to run.
                    let tests = vec![own.span.reach()];
                    header = Node::Guard(Guard {
                        tests,
                        body: Vec::new(),
                    });
                }
            }
            route.insert(0, header);
        }
        Some(Self(route))
    }

    fn spans(&self) -> impl DoubleEndedIterator<Item = &Span> {
        self.0.iter().filter_map(|node| Some(&node.as_loop()?.span))
    }

    fn around(&self, body: Vec<Node>) -> Vec<Node> {
        self.0.iter().rev().fold(body, |body, header| {
            let Node::Guard(Guard { tests, .. }) = header else {
                return vec![header.around(0, body)];
            };
            // The loop makes that test itself.
            let own = (body.first().and_then(Node::as_loop)).map(|inner| inner.span.reach());
            let others = tests.iter().filter(|test| own.as_ref() != Some(test));
            Node::guarded(others.cloned().collect(), body)
        })
    }

    /// The part of the buffer for the current iteration, and what its subscripts stand for.
    fn row(&self, buffer: &Var, kernel: &mut Kernel) -> (Expr, Bindings) {
        let (mut row, mut bindings) = (buffer.expr(), Bindings::new());
        let loops = self.0.iter().filter_map(Node::as_loop);
        for (Loop { span, var, .. }, extent) in loops.zip(buffer.ty.dimensions().0) {
            // From below zero, a counter may take more steps than its own type can count.
            let is_natural = span.step > 0 && span.first.as_constant().is_some_and(|low| low >= 0);
            let ty = if is_natural { &var.ty } else { extent.ty() };
            let slot = kernel.fresh("slot", ty.promoted());
            let number = span.ahead(&span.first, &span.value());
            row = row.index(slot.expr());
            bindings.push((slot.id, number.floor(span.step.abs())));
        }
        (row, bindings)
    }

    /// The buffer, with what allocating it takes if it is not for the stack.
    fn buffer(
        &self,
        kernel: &mut Kernel,
        context: &Context,
        elements: &[&Site],
    ) -> Option<(Var, Option<HeapBuffer>)> {
        let (model, name) = (&elements[0].access.expr, &elements[0].access.root()?.name);
        let mut ty = match elements.len() {
            1 => model.ty().clone(),
            count => model
                .ty()
                .clone()
                .array(Expr::int(row_length(count) as i64)),
        };
        let (mut inner, mut extents) = (context.clone(), Vec::new());
        inner.spans.extend(self.spans().cloned());
        for span in self.spans().rev() {
            let length = most_trips(&inner, span)?;
            let extent = match length.as_constant() {
                Some(fixed) => Expr::int(i64::try_from(fixed).ok()?),
                None => {
                    let var =
                        kernel.fresh(&format!("{name}_count"), Type::Int(kernel.model.ptrdiff));
                    extents.insert(0, (var.clone(), length));
                    var.expr()
                }
            };
            ty = ty.array(extent);
        }
        let is_small = ty.bytes().is_some_and(|bytes| bytes <= STACK_BYTES);
        let var = kernel.fresh_for(&format!("{name}_pack"), ty, model);
        Some((
            var.clone(),
            (!is_small).then_some(HeapBuffer { var, extents }),
        ))
    }
}

/// GCC 12 vectorises a loop along rows whose length is a power of two, and then adds up the lanes one
/// by one. With any other length it makes vectors within each row, which is four times as fast.
fn row_length(elements: usize) -> usize {
    match elements > 2 && elements.is_power_of_two() {
        true => elements + elements / 2,
        false => elements,
    }
}

/// A limit of at least 1 on the iterations of a loop, which holds throughout the nest. The context
/// is that of a body within the loop.
fn most_trips(context: &Context, span: &Span) -> Option<Affine> {
    let (reach, stride) = (span.reach(), span.step.abs());
    let is_within =
        |trips: i128| !context.allows(&Condition::at_most(&(trips * stride).into(), &reach));
    let fixed = reach.pieces().iter().filter_map(Affine::as_constant).min();
    let most = match fixed {
        Some(fixed) => fixed.into(),
        None if is_within(SHORT) => {
            return (1..=SHORT).find(|own| is_within(*own)).map(Affine::from);
        }
        None => Span::extreme_in(context.spans.iter(), &reach, true)?,
    };
    let trips = most.offset(stride).floor(stride);
    Some(Context::new(context.memory, &[]).simplify(&trips.max(&1.into())))
}
