//! What gcc sees of a loop within a tile: whether it runs at all, and whether just once.

use super::Lowering;
use super::count::Count;
use super::flow::Join;
use crate::hardware::sim::Condition;
use crate::isa::codegen::graph::{Node, Range, Traits, Value};
use crate::isa::codegen::steps::Step;
use crate::loops::ir::{Expr, ExprKind, Stmt, Var};

/// Up to so many copies of `x[i + j]` share the counters of the loops around them, which hides that they never run.
const MOST_HIDDEN_COPIES: i64 = 8;

impl Lowering<'_> {
    /// Of a loop that runs once at most. gcc sees that of a tile of one and of a loop that has no
    /// room for a second iteration anywhere, but not that an unrolled loop fits each tile once.
    pub(super) fn sees_single_trip(&self, count: Count) -> bool {
        let (high, low) = count.ends();
        let room = i128::from(self.graph.range(high).1) - i128::from(self.graph.range(low).0);
        let stride = count.stride.abs();
        self.level.knows_ranges() && (stride == 1 || room <= i128::from(stride))
    }

    /// Of a loop that is unrolled beyond its tile, and ends `span` from its start.
    pub(super) fn sees_no_trip(&mut self, count: Count, span: i128, body: &[Stmt]) -> bool {
        let slides = || {
            count.stride > MOST_HIDDEN_COPIES
                && !body.iter().any(Stmt::is_loop)
                && has_sliding_subscript(body, count.var)
        };
        self.is_in_whole_tile(count) && (span == 0 || slides())
    }

    /// Whether a loop is entered. gcc needs no test for one that is unrolled by the size of its tile.
    pub(super) fn guard(&mut self, count: Count) -> Value {
        let (high, low) = count.ends();
        match self.is_in_whole_tile(count) && self.graph.greatest_difference(high, low) == 1 {
            true => self.graph.int(1),
            false => self.graph.compare(count.order(), count.start, count.limit),
        }
    }

    /// In the place of a jammed loop that is too wide for its tile. gcc does not see that it never
    /// runs, and tests it each time.
    pub(super) fn pass_over(&mut self) {
        let never = self.graph.input(0, 0, Traits::int(Range::TRUTH));
        let mut end = Join::default();
        self.jump(&mut end, Some(never));
        self.steps.push(Step::Keep(Value::ZERO));
        self.land(end);
        self.frame().loops += 1;
    }

    /// Whether an unrolled loop goes from the start of a tile to near its end, and gcc knows that no tile is cut short.
    fn is_in_whole_tile(&mut self, count: Count) -> bool {
        count.stride > 1 && self.level.knows_ranges() && self.cut_short(count) == Some(0)
    }

    /// What is left for the last tile, if the loop starts with a tile and ends at a fixed distance from its end.
    fn cut_short(&mut self, count: Count) -> Option<i64> {
        let Node::Counter(_, first, size @ 1..) = self.graph.node(count.start) else {
            return None;
        };
        let limit = self.graph.expand(count.limit);
        let (end, _) = self.graph.terms(limit.terms).next()?;
        let Node::Extreme(Condition::Less, own_end, last) = self.graph.node(end) else {
            return None;
        };
        let whole = self.graph.plus(count.start, size);
        let is_tile = self.graph.atom(end).terms == limit.terms
            && self.graph.expand(own_end) == self.graph.expand(whole);
        let (first, last) = (self.graph.constant(first)?, self.graph.constant(last)?);
        let stops_in_time = self.graph.range(count.start).1 < last;
        (is_tile && stops_in_time).then_some(last.checked_sub(first)? % size)
    }
}

/// Whether a subscript of an array has both the counter and another variable.
fn has_sliding_subscript(body: &[Stmt], counter: &Var) -> bool {
    let slides = |expr: &Expr| {
        matches!(expr.kind(), ExprKind::Index(base, index) if base.ty().is_array()
            && index.mentions(counter)
            && index.any(&mut |part| part.as_var().is_some_and(|var| var != counter)))
    };
    let mut found = false;
    for stmt in body {
        stmt.walk_exprs(&mut |expr| found = found || slides(expr));
    }
    found
}
