//! Tiles in time, for a loop whose body is several sweeps over a grid.
//!
//! ```c
//! for (t = 0; t < m; t++) {                for (t_t = 0; t_t < m; t_t += 4)
//!     for (i = 1; i < n; i++) S(i);            for (i_t = 1; i_t < n + 7; i_t += 16)
//!     for (i = 1; i < n; i++) T(i);   =>           for (t_b = 0; t_b < min(4, m - t_t); t_b++) {
//! }                                                    /* S from i_t - 2 * t_b, T from 1 before that: 16 of each */
//!                                                  }
//! ```
//!
//! Each sweep's window lags a fixed *shift* behind the tile, and falls back by a *slope* with each
//! time step. Both are the least with which no dependence leads to an earlier tile. Within a tile
//! everything keeps its order, so the sweeps are not fused and their inner loops stay as they are.

use std::collections::BTreeMap;

use super::unroll::check_step;
use crate::loops::dependence::{Affine, Condition, Guard, Loop, Node, Scope, Site, Span, can_trap};
use crate::loops::ir::Type;
use crate::loops::refusal::{Action, Attempt, Cause, Conflict, Result};
use crate::loops::transform::state::Work;

/// The most iterations that a dependence may reach back in a dimension.
const REACH: i128 = 16;

pub fn time_tile(work: &mut Work, time: Loop, sizes: &[u32]) -> Result<Vec<Node>> {
    let attempt = &time.attempt(Action::TimeTile);
    check_step(&time, sizes[0].into())?;
    let nodes = [time.clone().into()];
    let scope = Scope::new(&work.context, &nodes);
    let sweeps: Vec<Vec<&Loop>> = time.body.iter().map(loops_of).collect();
    let grid = sweeps.iter().rev().max_by_key(|loops| loops.len());
    let Some(grid) = grid.filter(|grid| grid.len() >= sizes.len() - 1) else {
        let most = grid.map_or(0, Vec::len);
        return Err(attempt.reject(format_args!(
            "`size` is for {} nested loops in it, and it has {most}",
            sizes.len() - 1
        )));
    };
    if let Some(var) = time.body.iter().find_map(Node::declared) {
        return Err(attempt.refuse(Cause::SharedLocal(var.name.clone())));
    }
    let dependences = dependences(&scope, &time.span).map_err(|own| attempt.refuse(own))?;
    let [tiles, mut steps] = time_loops(work, &time, sizes[0].into());
    let mut headers = vec![tiles];
    for (at, size) in sizes[1..].iter().enumerate() {
        let mut axis = Axis::new(&sweeps, grid, at);
        axis.check(&scope, &time.span, &sweeps, attempt)?;
        let lags = axis.lags(&scope, &dependences);
        let (slope, shifts) = least_shifts(
            sweeps.len(),
            &lags.map_err(|own| attempt.refuse(own.or_skew()))?,
        );
        let [first, last] = axis
            .hull(&time.span, &sweeps, &shifts)
            .map(|end| work.context.simplify(&end));
        let var = (work.kernel).fresh_like(&format!("{}_t", grid[at].var.name), &grid[at].var);
        let span = Span {
            counter: var.id,
            first,
            last: last.offset(slope * i128::from(sizes[0] - 1)),
            step: (*size).into(),
        };
        let start = span.value().plus_times(-slope, &steps.span.value());
        for ((sweep, place), shift) in steps.body.iter_mut().zip(&axis.places).zip(shifts) {
            place.confine(sweep, &start.offset(-shift), span.step);
        }
        headers.push(grid[at].derived(var, span, "tile"));
    }
    let now = (headers[0].span.value()).plus_times(time.span.step, &steps.span.value());
    (steps.body.iter_mut()).for_each(|node| node.substitute(time.span.counter, &now));
    Ok(Node::nested(&headers, vec![steps.into()]))
}

/// The loops that are nested from the node on, each with nothing beside it.
fn loops_of(node: &Node) -> Vec<&Loop> {
    std::iter::successors(node.as_loop(), |outer| match &outer.body[..] {
        [only] => only.as_loop(),
        _ => None,
    })
    .collect()
}

/// The loop over tiles of time, and that over the steps of one, which counts from 0.
fn time_loops(work: &mut Work, time: &Loop, size: i128) -> [Loop; 2] {
    let (own, name) = (&time.span, &time.var.name);
    let var = work.kernel.fresh_like(&format!("{name}_t"), &time.var);
    let tiles = Span {
        counter: var.id,
        step: own.step * size,
        ..own.clone()
    };
    let step = work.kernel.fresh(&format!("{name}_b"), Type::INT);
    let left = own.ahead(&tiles.value(), &own.last).floor(own.step.abs());
    let steps = Span {
        counter: step.id,
        first: 0.into(),
        last: left.min(&(size - 1).into()),
        step: 1,
    };
    let mut steps = Loop {
        names: time.names.clone(),
        body: time.body.clone(),
        pragmas: time.pragmas.clone(),
        stated_trips: time.stated_trips.clone(),
        ..time.derived(step, steps, "")
    };
    steps.doubt_pragmas();
    [time.derived(var, tiles, "tile"), steps]
}

/// Two accesses to the same memory, the earlier first.
struct Dependence<'a> {
    sites: [&'a Site<'a>; 2],
    /// The numbers of their sweeps, and whether they are in different time steps.
    link: Link,
    meeting: Condition,
}

type Link = (usize, usize, bool);

fn dependences<'a>(scope: &'a Scope<'a>, time: &Span) -> Result<Vec<Dependence<'a>>, Conflict> {
    let (mut found, elapsed) = (Vec::new(), scope.distance(time));
    for (a, b) in scope.pairs()? {
        let (Some(from), Some(to)) = (a.route.get(1), b.route.get(1)) else {
            continue;
        };
        let shared = a.around()[1..a.shared_turns(b)].iter();
        let shared: Vec<&Loop> = shared.filter_map(|turn| turn.node.as_loop()).collect();
        let in_order = match from.index < to.index {
            true => Condition::TRUE,
            false => Condition::leads_positive(&scope.distances(&shared)),
        };
        let cases = [
            (false, Condition::Zero(elapsed.clone()).and(in_order)),
            (true, Condition::less(&0.into(), &elapsed)),
        ];
        for (is_later, when) in cases {
            let meeting = scope.meeting(a, b, |_, _| Some(when.clone()));
            found.extend(meeting.map(|meeting| Dependence {
                sites: [a, b],
                link: (from.index, to.index, is_later),
                meeting,
            }));
        }
    }
    Ok(found)
}

/// Where a sweep lies in one dimension of the grid.
#[derive(Clone)]
enum Place {
    /// Along one of its loops.
    Along(Span),
    /// At one position, as the update of a boundary does.
    At(Affine),
}

impl Place {
    fn position(&self) -> Affine {
        match self {
            Self::Along(span) => span.value(),
            Self::At(position) => position.clone(),
        }
    }

    /// Leaves of the sweep what lies in the window of `size` positions from `start`.
    fn confine(&self, sweep: &mut Node, start: &Affine, size: i128) {
        let end = start.offset(size - 1);
        let tests = match self {
            Self::At(position) => vec![position.minus(start), end.minus(position)],
            Self::Along(span) => {
                let Some(own) = sweep
                    .as_loop()
                    .filter(|own| own.span.counter == span.counter)
                else {
                    let mut inner = sweep.bodies_mut().iter_mut().flatten();
                    return inner
                        .next()
                        .map_or((), |inner| self.confine(inner, start, size));
                };
                let mut own = own.clone();
                // Where nested counters have one name, another dimension has confined this loop too.
                own.span = own.span.from(start).through(&end);
                *sweep = own.into();
                // A start that is not past the end fits the counter.
                vec![span.last.minus(start)]
            }
        };
        let body = vec![sweep.clone()];
        *sweep = Node::Guard(Guard { tests, body });
    }
}

/// One dimension of the grid.
struct Axis {
    /// For each sweep.
    places: Vec<Place>,
    /// The deepest sweep's loop in it.
    span: Span,
}

impl Axis {
    /// A sweep with fewer loops than the grid has those that count in variables of the same names.
    fn new(sweeps: &[Vec<&Loop>], grid: &[&Loop], at: usize) -> Self {
        let place = |loops: &Vec<&Loop>| {
            let own = match loops.len() == grid.len() {
                true => loops.get(at),
                false => loops.iter().find(|own| own.var.name == grid[at].var.name),
            };
            let start = || Place::At(grid[at].span.first.clone());
            own.map_or_else(start, |own| Place::Along(own.span.clone()))
        };
        Self {
            places: sweeps.iter().map(place).collect(),
            span: grid[at].span.clone(),
        }
    }

    /// Refuses bounds that cannot be worked out in front of the time loop.
    fn check(
        &self,
        scope: &Scope,
        time: &Span,
        sweeps: &[Vec<&Loop>],
        attempt: &Attempt,
    ) -> Result<()> {
        let inner = || sweeps.iter().flatten().map(|own| &own.span);
        for place in &self.places {
            match place {
                Place::Along(span) if span.step != 1 => {
                    return Err(attempt.reject("the loops in it must count up by 1"));
                }
                Place::At(_) if inner().any(|own| self.span.depends_on(own.counter)) => {
                    return Err(
                        attempt.reject("its nests differ in depth, and are not rectangular")
                    );
                }
                _ => {}
            }
        }
        for value in inner().flat_map(Span::values) {
            if !value.bindings.is_empty() || !scope.writes.keeps(&value.expr) {
                return Err(attempt.refuse(Cause::BoundVaries(value.expr.clone())));
            }
            if can_trap(&value.expr) && !time.values().contains(&value) {
                return Err(attempt.refuse(Cause::BoundUndefined(value.expr.clone())));
            }
        }
        Ok(())
    }

    /// How far back the dependences of each link reach. A boundary that is too far from those at
    /// the start of the dimension is tried at its end.
    fn lags(
        &mut self,
        scope: &Scope,
        all: &[Dependence],
    ) -> Result<BTreeMap<Link, i128>, Conflict> {
        let mut lags = BTreeMap::new();
        for Dependence {
            sites: [a, b],
            link,
            meeting,
        } in all
        {
            let (from, to, is_later) = *link;
            let back =
                (self.places[from].position()).minus(&scope.later(&self.places[to].position()));
            let beyond = |lag: i128| meeting.clone().and(Condition::less(&lag.into(), &back));
            // No shift helps within one sweep of one step.
            let most = if from == to && !is_later { 0 } else { REACH };
            let known = lags.entry(*link).or_insert(-1);
            if let Some(lag) = (*known..=most).find(|lag| !scope.context.allows(&beyond(*lag))) {
                *known = lag;
                continue;
            }
            let is_at_start =
                |at: &usize| matches!(&self.places[*at], Place::At(own) if *own == self.span.first);
            let end = self.span.last.max(&self.span.first);
            let Some(boundary) = [from, to]
                .into_iter()
                .find(is_at_start)
                .filter(|_| end != self.span.first)
            else {
                return Err(scope.conflict(a, b, &beyond(most)));
            };
            self.places[boundary] = Place::At(end);
            return self.lags(scope, all);
        }
        Ok(lags)
    }

    /// The first and the last position of any sweep, with its shift.
    fn hull(&self, time: &Span, sweeps: &[Vec<&Loop>], shifts: &[i128]) -> [Affine; 2] {
        [false, true].map(|greatest| {
            let end = |((place, loops), shift): ((&Place, &Vec<&Loop>), &i128)| {
                let spans = [time].into_iter().chain(loops.iter().map(|own| &own.span));
                let wider = |sum, span: &Span| span.widest(&sum, greatest);
                spans.rev().fold(place.position().offset(*shift), wider)
            };
            let ends = self.places.iter().zip(sweeps).zip(shifts).map(end);
            let join = if greatest { Affine::max } else { Affine::min };
            ends.reduce(|a, b| join(&a, &b)).unwrap_or_default()
        })
    }
}

/// The least slope, and with it the least shift of each sweep, that make up for all the lags.
fn least_shifts(sweeps: usize, lags: &BTreeMap<Link, i128>) -> (i128, Vec<i128>) {
    // Within a step links lead only to later sweeps, so some slope is steep enough.
    let mut slope = 0;
    loop {
        let mut shifts = vec![0; sweeps];
        for _ in 0..=sweeps {
            let before = shifts.clone();
            for (&(from, to, is_later), lag) in lags {
                shifts[to] = shifts[to].max(shifts[from] + lag - slope * i128::from(is_later));
            }
            if shifts == before {
                return (slope, shifts);
            }
        }
        slope += 1;
    }
}
