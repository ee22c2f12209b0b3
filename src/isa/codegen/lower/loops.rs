//! Loops that stay loops, as a guard and a test at the bottom.

use super::carry::Moved;
use super::changes::Changes;
use super::count::{Count, Unrolling};
use super::flow::Join;
use super::jam::Jam;
use super::{Lowering, types};
use crate::Result;
use crate::isa::codegen::alias::{Object, Region};
use crate::isa::codegen::graph::{Node, Range, Value};
use crate::isa::codegen::steps::{Access, Addressing, Copies, Loop, Repeat, Step};
use crate::loops::ir::{Expr, Stmt, Type, While};
use rustc_hash::FxHashSet;

/// A loop that is being lowered.
#[derive(Default)]
pub struct Frame {
    pub writes: Vec<Region>,
    /// The loads to make before it.
    pub hoisted: Vec<(Value, Access)>,
    /// Whether a test may skip it.
    pub is_guarded: bool,
    /// The number of conditionals within it around this place.
    pub conditions: u32,
    /// Whether a jump may have passed over this place.
    pub has_left: bool,
    /// The loops directly within it at the time when gcc jams loops and commons loads.
    pub loops: u32,
    pub jam: Jam,
}

impl Frame {
    pub fn is_unconditional(&self) -> bool {
        self.conditions == 0 && !self.has_left
    }
}

/// What ends a loop.
#[derive(Clone, Copy)]
pub enum Control<'a> {
    Counted(Count<'a>),
    /// A step and a test.
    Tested(Option<&'a Expr>, &'a Expr),
}

impl Lowering<'_> {
    pub(super) fn frame(&mut self) -> &mut Frame {
        let depth = self.depth();
        &mut self.frames[depth]
    }

    pub(super) fn while_loop(&mut self, general: &While) -> Result<()> {
        let step = general.step.as_ref();
        self.tested_loop(&general.body, step, &general.cond, general.tests_first)
    }

    pub(super) fn tested_loop(
        &mut self,
        body: &[Stmt],
        step: Option<&Expr>,
        test: &Expr,
        first: bool,
    ) -> Result<()> {
        let mut changes = Changes::clone(&self.changes.of(body));
        step.into_iter()
            .chain([test])
            .for_each(|expr| changes.note(expr));
        changes.assigned.sort_by_key(|var| var.id);
        changes.assigned.dedup_by_key(|var| var.id);
        let guard = if first {
            self.truth(test)?
        } else {
            self.graph.int(1)
        };
        if guard == Value::ZERO {
            return Ok(());
        }
        self.repeat(body, &changes, guard, Control::Tested(step, test))
            .map(drop)
    }

    pub(super) fn return_count(&self) -> usize {
        self.returns.last().map_or(0, |join| join.arrivals.len())
    }

    /// The body once, where `break` leads to `exit`.
    pub(super) fn iteration(&mut self, body: &[Stmt], exit: &mut Join) -> Result<()> {
        self.exits.push([std::mem::take(exit), Join::default()]);
        self.statements(body)?;
        let [broken, continued] = self.exits.pop().unwrap_or_default();
        *exit = broken;
        self.land(continued);
        Ok(())
    }

    /// A real loop, which is entered if `guard` is true. Or else nothing, and how to unroll it
    /// first.
    pub(super) fn repeat(
        &mut self,
        body: &[Stmt],
        changes: &Changes,
        guard: Value,
        control: Control,
    ) -> Result<Option<Unrolling>> {
        let before = self.vars.clone();
        let (outer_steps, known) = (std::mem::take(&mut self.steps), self.known.set_aside());
        let (returns, addressing) = (self.return_count(), self.addressing);
        let given = match control {
            Control::Counted(count) => count.unrolling,
            Control::Tested(..) => Unrolling::Copies(1),
        };
        self.addressing = match given {
            Unrolling::Peeled(_) => Addressing::Afresh,
            _ => Addressing::Shared,
        };
        self.frames.push(Frame {
            writes: self.written(changes),
            is_guarded: self.graph.constant(guard).is_none(),
            ..Frame::default()
        });
        let changing = self.enter_loop(changes, control);
        let mut breaks = Join::default();
        let repeat = self.loop_body(body, control, &changing, &mut breaks)?;
        let commons =
            self.level.commons_loads() && self.frame().loops == 0 && given != Unrolling::Epilogue;
        let mut moved = self.carry_elements(changes.leaves, commons);
        let unrolling = match control {
            Control::Counted(count) => self.better_unrolling(count, body, changes, &moved),
            Control::Tested(..) => None,
        };
        if self.level.packs_stores() && self.frame().loops == 0 {
            self.pack_stores();
        }
        for variable in changing.iter().filter(|variable| !variable.is_counter) {
            moved
                .carried
                .push((variable.inside, self.vars[variable.index]));
        }
        let hoisted = self.frames.pop().unwrap_or_default().hoisted;
        let body = std::mem::replace(&mut self.steps, outer_steps);
        self.known.restore(known);
        (self.vars, self.addressing, self.is_reachable) = (before, addressing, true);
        if unrolling.is_some() {
            return Ok(unrolling);
        }
        self.frame().loops += 1;
        let carried = std::mem::take(&mut moved.carried);
        self.surround(
            Loop {
                body,
                carried,
                repeat,
                peeled: match given {
                    Unrolling::Peeled(trips) => Some(trips),
                    _ => None,
                },
                parts_rows: self.level.parts_rows() || has_neighbours(&hoisted),
            },
            guard,
            &changing,
            hoisted,
            moved,
        );
        self.leave_loop(breaks, &changing);
        if let Control::Counted(count) = control {
            self.finish_count(count, guard, changes.leaves);
        }
        self.frame().has_left |= self.return_count() > returns;
        Ok(None)
    }

    /// Gives each variable that the loop sets a cell, in which it goes from one iteration to the next.
    fn enter_loop(&mut self, changes: &Changes, control: Control) -> Vec<Changing> {
        let depth = self.depth();
        let mut changing = Vec::new();
        for var in &changes.assigned {
            let (index, cell) = (var.id.0 as usize, self.graph.cell());
            let inside = self.graph.given(cell, depth, types::traits(&var.ty));
            let start = std::mem::replace(&mut self.vars[index], inside);
            changing.push(Changing {
                index,
                start,
                inside,
                is_counter: false,
            });
        }
        if let Control::Counted(Count {
            var,
            start,
            limit,
            stride,
            ..
        }) = control
        {
            let (from, to) = (self.graph.range(start), self.graph.range(limit));
            let range = match stride > 0 {
                _ if !self.level.knows_ranges() && var.ty == Type::INT => Range::INT,
                true => Range(from.0, to.1.saturating_sub(1).max(from.0)),
                false => Range(to.0.saturating_add(1).min(from.1), from.1),
            };
            let inside = self.graph.counter(start, stride, depth, range);
            self.set_counter(var, inside);
            changing.push(Changing {
                index: var.id.0 as usize,
                start,
                inside,
                is_counter: true,
            });
        }
        changing
    }

    fn better_unrolling(
        &mut self,
        count: Count,
        body: &[Stmt],
        changes: &Changes,
        moved: &Moved,
    ) -> Option<Unrolling> {
        match count.unrolling {
            _ if !self.level.grows_loops() => None,
            Unrolling::Open
                if count.stride == 1
                    && moved.is_empty()
                    && self.frame().loops == 1
                    && self.gains_by_jam(changes) =>
            {
                Some(Unrolling::Jammed)
            }
            Unrolling::Open
                if moved.is_empty()
                    && let Some([start, limit]) =
                        self.gains_by_interchange(count, body, changes) =>
            {
                Some(Unrolling::Interchanged(start, limit))
            }
            Unrolling::Open
                if moved.rotation > 1
                    && self.can_unroll(count.var, body, moved.rotation as u64) =>
            {
                Some(Unrolling::Copies(moved.rotation as i64))
            }
            _ => None,
        }
    }

    /// The body, once for each iteration of the source that one of this loop's makes.
    fn copies(
        &mut self,
        body: &[Stmt],
        count: Count,
        counter: Value,
        breaks: &mut Join,
    ) -> Result<()> {
        if let Some(waiting) = self.waiting_vars(count.var) {
            self.addressing = Addressing::Expanded;
            let own = std::mem::replace(&mut self.vars, waiting);
            self.iteration(body, breaks)?;
            self.vars = own;
        }
        if count.unrolling == Unrolling::Jammed {
            self.frame().jam = Jam::First;
        }
        let copies = count.unrolling.copies();
        for copy in 0..copies {
            let value = self.graph.plus(counter, count.stride / copies * copy);
            self.set_counter(count.var, value);
            self.iteration(body, breaks)?;
            self.is_reachable |= count.unrolling == Unrolling::Jammed;
        }
        Ok(())
    }

    fn loop_body(
        &mut self,
        body: &[Stmt],
        control: Control,
        changing: &[Changing],
        breaks: &mut Join,
    ) -> Result<Repeat> {
        match (control, changing.last()) {
            (Control::Counted(count), Some(counter)) => {
                self.copies(body, count, counter.inside, breaks)?
            }
            _ => self.iteration(body, breaks)?,
        }
        Ok(match (control, changing.last()) {
            _ if !self.is_reachable => {
                self.known.forget_since(0);
                changing
                    .iter()
                    .for_each(|variable| self.vars[variable.index] = variable.inside);
                Repeat::While(Value::ZERO)
            }
            (Control::Counted(count), Some(counter)) => Repeat::Counted {
                counter: counter.inside,
                limit: count.limit,
                trips: self.trips(count),
            },
            (Control::Tested(step, test), _) => {
                step.map(|step| self.value(step)).transpose()?;
                Repeat::While(self.truth(test)?)
            }
            _ => Repeat::While(Value::ZERO),
        })
    }

    /// Places the loop under its guard, between the loads and stores that moved out of it.
    fn surround(
        &mut self,
        looped: Loop,
        guard: Value,
        changing: &[Changing],
        hoisted: Vec<(Value, Access)>,
        moved: Moved,
    ) {
        let starts = changing
            .iter()
            .map(|variable| (variable.inside, variable.start));
        self.steps.push(Step::Copy(starts.collect()));
        let mut skip = Join::default();
        self.jump(&mut skip, Some(guard));
        let is_movable = skip.label.is_none() && self.frame().is_unconditional();
        let placed = |access: Access| Access {
            is_movable,
            ..access
        };
        let loads = hoisted
            .into_iter()
            .map(|(value, access)| Step::Load(value, placed(access)));
        self.steps.extend(loads);
        self.frame().conditions += u32::from(!is_movable);
        let firsts: Copies = (moved.loads.into_iter())
            .map(|(value, access)| {
                (
                    value,
                    self.load_once(placed(access), self.graph.traits(value)),
                )
            })
            .collect();
        self.frame().conditions -= u32::from(!is_movable);
        self.steps.push(Step::Copy(firsts));
        self.steps.push(Step::Loop(Box::new(looped)));
        self.known.forget_since(0);
        for (value, access) in moved.stores {
            self.store(placed(access), value, false);
        }
        self.land(skip);
    }

    /// Goes on after the loop, where its variables are in their cells on every path.
    fn leave_loop(&mut self, breaks: Join, changing: &[Changing]) {
        for variable in changing {
            if let Node::Given(cell) | Node::Counter(cell, ..) = self.graph.node(variable.inside) {
                let mut traits = self.graph.traits(variable.inside);
                if let Node::Counter(_, start, stride) = self.graph.node(variable.inside) {
                    let beyond = |end: i64| end.saturating_add(stride);
                    let last = Range(beyond(traits.range.0), beyond(traits.range.1));
                    traits.range = traits.range.hull(last).hull(self.graph.range(start));
                }
                self.vars[variable.index] = self.graph.given(cell, self.depth(), traits);
            }
            for arrival in breaks.arrivals.iter().filter(|_| !variable.is_counter) {
                self.edges[arrival.edge].push((variable.inside, arrival.vars[variable.index]));
            }
        }
        self.steps.extend(breaks.label.map(Step::Label));
    }
}

/// Whether the loads include both `x[i]` and `x[i + 1]` of a global array, which take their subscripts along.
fn has_neighbours(loads: &[(Value, Access)]) -> bool {
    let footprints = loads.iter().map(|(_, access)| access.footprint);
    let mut bases = FxHashSet::default();
    footprints
        .filter(|footprint| matches!(footprint.region.object, Object::Global(_)))
        .any(|footprint| !bases.insert(footprint.base))
}

/// A variable that a loop sets.
struct Changing {
    index: usize,
    start: Value,
    /// Its value at the top of an iteration.
    inside: Value,
    is_counter: bool,
}
