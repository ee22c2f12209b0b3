//! gcc's `-floop-interchange`: an innermost loop that goes down columns changes places with the one around it.

use super::changes::Changes;
use super::count::{Count, Unrolling};
use super::{Lowering, in_memory};
use crate::Result;
use crate::isa::codegen::graph::{Node, Terms, Value};
use crate::isa::codegen::steps::{Access, Loop, Repeat, Step, accesses};
use crate::loops::ir::{Expr, For, Stmt, StmtKind, Var};

/// The accesses must move this many times less far afterwards: gcc's `loop-interchange-stride-ratio`.
const STRIDE_RATIO: u64 = 2;
/// At four statements for each, more are beyond gcc's `loop-interchange-max-num-stmts` of 64.
const MOST_ACCESSES: usize = 16;

/// A counter that goes up by one.
pub struct Header {
    var: Var,
    ends: [Value; 2],
}

impl Header {
    pub fn count(&self, unrolling: Unrolling) -> Count<'_> {
        Count {
            var: &self.var,
            start: self.ends[0],
            limit: self.ends[1],
            stride: 1,
            unrolling,
        }
    }
}

/// The loop that is all of the body, if it has a counter of its own and reads no bound from memory.
fn sole_loop(body: &[Stmt]) -> Option<&For> {
    let reads =
        |expr: &Expr| expr.any(&mut |part| part.is_lvalue() && part.as_var().is_none_or(in_memory));
    match body {
        [stmt] => match stmt.kind() {
            StmtKind::Block(body) => sole_loop(body),
            StmtKind::For(inner) if inner.declares => {
                (!reads(&inner.cond) && !reads(inner.init.as_ref()?)).then_some(inner)
            }
            _ => None,
        },
        _ => None,
    }
}

/// How an address depends on one of the two counters.
#[derive(Clone, Copy, Default)]
struct Walk {
    stride: u64,
    /// The bytes that it passes over in the whole loop, at most.
    reach: u64,
}

impl Lowering<'_> {
    /// The start and limit of the inner loop, if the loop whose body has just been lowered should go inside it.
    pub(super) fn gains_by_interchange(
        &self,
        count: Count,
        body: &[Stmt],
        changes: &Changes,
    ) -> Option<[Value; 2]> {
        sole_loop(body)
            .filter(|_| count.stride == 1 && changes.assigned.is_empty() && !changes.leaves)?;
        let (inner, ends) = self.rectangular_loop()?;
        let all = accesses(&inner.body).chain(accesses(&self.steps));
        let (mut across, mut down) = (0u64, 0u64);
        for (is_store, access) in all.clone() {
            let [outer, inner] = self.walks(access)?;
            (across, down) = (
                across.saturating_add(outer.stride),
                down.saturating_add(inner.stride),
            );
            // The iterations that update one element must keep their order.
            let keeps_order = match (outer.stride, inner.stride) {
                (0, 0) => false,
                _ => outer.reach <= inner.stride || inner.reach <= outer.stride,
            };
            let is_apart = |(_, other): (bool, &Access)| {
                other.is_like(access)
                    || !other.footprint.region.may_overlap(access.footprint.region)
            };
            if is_store && !(keeps_order && all.clone().all(is_apart)) {
                return None;
            }
        }
        (down > across.saturating_mul(STRIDE_RATIO)).then_some(ends)
    }

    /// The only inner loop, with its start and limit, if it is straight and those are fixed. gcc
    /// takes back one sum that it had moved out of it, if that is an integer and the loop has no guard.
    fn rectangular_loop(&self) -> Option<(&Loop, [Value; 2])> {
        let mut loops = self.steps.iter().filter_map(|step| match step {
            Step::Loop(inner) => Some(&**inner),
            _ => None,
        });
        let inner = loops.next().filter(|_| loops.next().is_none())?;
        let Repeat::Counted { counter, limit, .. } = inner.repeat else {
            return None;
        };
        let Node::Counter(_, start, 1) = self.graph.node(counter) else {
            return None;
        };
        let is_plain = |step: &Step| match step {
            Step::Load(_, access) | Step::Store(_, access) => access.is_movable,
            _ => matches!(step, Step::Nothing),
        };
        let sums_suit = match inner.carried[..] {
            [] => true,
            [(sum, _)] => {
                let is_guarded = self
                    .steps
                    .iter()
                    .any(|step| matches!(step, Step::Jump { .. }));
                !self.graph.traits(sum).is_float && !is_guarded
            }
            _ => false,
        };
        let is_fixed = |&value: &Value| self.graph.depth(value) < self.depth();
        let suits = sums_suit
            && [start, limit].iter().all(is_fixed)
            && inner.body.len() <= MOST_ACCESSES
            && inner.body.iter().all(is_plain);
        suits.then_some((inner, [start, limit]))
    }

    /// For this loop and the inner one, unless the address changes in any other way.
    fn walks(&self, access: &Access) -> Option<[Walk; 2]> {
        let mut walks = [Walk::default(); 2];
        for (value, multiple) in self.graph.terms(Terms(access.footprint.base)) {
            let Some(level) = self.graph.depth(value).checked_sub(self.depth()) else {
                continue;
            };
            let (stride, range) = (multiple.unsigned_abs(), self.graph.range(value));
            if !matches!(self.graph.node(value), Node::Counter(..))
                || stride < access.footprint.bytes.into()
            {
                return None;
            }
            let reach = stride.saturating_mul(range.1.abs_diff(range.0).saturating_add(1));
            *walks.get_mut(level)? = Walk { stride, reach };
        }
        Some(walks)
    }

    /// Runs the inner loop's counter between `ends` in the place of `count`, which then takes the inner place.
    pub(super) fn interchange(
        &mut self,
        body: &[Stmt],
        changes: &Changes,
        count: Count,
        ends: [Value; 2],
    ) -> Result<()> {
        let var = sole_loop(body)
            .expect("the gain was found for this body")
            .var
            .clone();
        self.interchanged = Some(Header {
            var: count.var.clone(),
            ends: [count.start, count.limit],
        });
        self.counted_loop(
            body,
            changes,
            Header {
                var: var.clone(),
                ends,
            }
            .count(Unrolling::Copies(1)),
        )?;
        self.interchanged = None;
        self.vars[var.id.0 as usize] = Value::ZERO;
        let guard = self.graph.compare(count.order(), count.start, count.limit);
        self.finish_count(count, guard, false);
        Ok(())
    }
}
