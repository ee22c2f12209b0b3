//! Writes loops, with counters wide enough for every value that they take.

use super::{Emitter, Named};
use crate::loops::dependence::{Affine, Atom, Interval, Loop, Node, Pragma, Span};
use crate::loops::ir::{BinOp, Expr, For, IntType, Origin, Qualifiers, Stmt, StmtKind, Type, Var};
use crate::loops::transform::state::twin;
use crate::loops::transform::steps::pragma::{self, claims_independence};
use crate::loops::transform::trip_count;

impl Emitter<'_> {
    /// Writes the loop that `nodes` start with, and those that go on where it ends. Gives their number.
    pub(super) fn loops(&mut self, nodes: &[Node], stmts: &mut Vec<Stmt>) -> Option<usize> {
        let chain = chain(nodes);
        let (head, lowest) = (chain[0], &chain[0].span.first);
        let own = head.var.ty.as_int()?;
        let (ty, values) = self.counter_type(&chain)?;
        let is_shared =
            self.in_parallel || is_parallel(head) || self.borrowed.contains(&head.var.id);
        let borrows = head.borrows_var && ty == own && !is_shared;
        let var = match chain.len() {
            _ if borrows => head.var.clone(),
            // Under the counter's own identity, the expressions that use it as it is need no copy.
            1 if ty == own => self
                .variable(&head.var, ty)
                .with(|var| var.id = head.span.counter),
            _ => self.variable(&head.var, ty),
        };
        let mut init = Some(self.fitting(lowest, ty)?);
        if chain.len() > 1 && !borrows {
            stmts.push(Stmt::declare(&var, init.take()));
        }
        self.borrowed.push(var.id);
        for counted in &chain {
            let mut written = self.counted(counted, &var, lowest, values)?;
            (written.declares, written.init) = (init.is_some() && !borrows, init.take());
            stmts.push(Stmt::new(StmtKind::For(written), counted.origin.clone()));
        }
        self.borrowed.pop();
        Some(chain.len())
    }

    /// The type to count in, and the values that the counter takes.
    fn counter_type(&self, chain: &[&Loop]) -> Option<(IntType, Interval)> {
        let (head, own) = (&chain[0].span, chain[0].var.ty.as_int()?);
        let values = chain
            .iter()
            .fold(self.ranges.of(&head.first), |range, counted| {
                range.hull(self.exits(counted, &head.first))
            });
        let ty = if is_parallel(chain[0]) {
            // OpenMP converts the bound to the counter's type, and works out the trips in that, also where there are none.
            let bound = head.last.offset(head.sign());
            let way = self.ranges.of(&bound.minus(&head.first));
            let rounded = way.plus(Interval::point(head.step - head.sign()));
            let trips = rounded.times(Interval::point(head.sign()));
            self.holding(
                [self.ranges.of(&bound), way, rounded, trips]
                    .into_iter()
                    .fold(values, Interval::hull),
                own.promoted(),
            )?
        } else if chain.iter().all(|counted| counted.fits_var) {
            own
        } else {
            self.holding(values, own)?
        };
        Some((ty, values.meet(Interval::of_type(ty))))
    }

    /// The values that may end a loop that starts at `lowest` or later, unless it is empty.
    fn exits(&self, counted: &Loop, lowest: &Affine) -> Interval {
        let (span, of) = (&counted.span, |sum| self.ranges.of(sum));
        let (start, past) = (
            of(lowest),
            of(&span.last).plus(self.ranges.of(&counted.advance())),
        );
        if span.step > 0 {
            Interval {
                high: past.high.max(start.high),
                ..start
            }
        } else {
            Interval {
                low: past.low.min(start.low),
                ..start
            }
        }
    }

    fn variable(&mut self, model: &Var, ty: IntType) -> Var {
        let var = twin(self.kernel, model);
        if var.ty == Type::Int(ty) {
            var
        } else {
            var.with(|var| (var.ty, var.origin) = (Type::Int(ty), Origin::default()))
        }
    }

    /// The loop but for its first clause. `values` holds all that `var` takes.
    fn counted(
        &mut self,
        counted: &Loop,
        var: &Var,
        lowest: &Affine,
        values: Interval,
    ) -> Option<For> {
        let span = Span {
            first: lowest.clone(),
            ..counted.span.clone()
        };
        let mut pragmas = pragma::lines(&counted.pragmas);
        if let Some(stated) = &counted.stated_trips
            && **stated != counted.span.trips()
        {
            pragmas = trip_count::restated(pragmas, self.ranges.of(&counted.span.trips()));
        }
        let (mark, named, in_parallel) = (self.ranges.mark(), self.named.len(), self.in_parallel);
        let end = self.whole_end(counted);
        let cond = self.test(&span, var, values, (is_parallel(counted), end.as_ref()))?;
        self.ranges.enter(&span);
        let stride = counted.advance().times(span.sign());
        self.ranges.assume(&stride.offset(-1));
        let step = match counted.tile_size {
            Some(_) => Some(self.exact(&stride, IntType::Int)?),
            None => None,
        };
        self.ranges.limit(Atom::Counter(span.counter), values);
        self.named.push(Named {
            atom: Atom::Counter(span.counter),
            value: var.expr(),
            is_used: true,
        });
        self.in_parallel |= is_parallel(counted);
        let body = self.body(counted, var.ty.as_int()?)?;
        self.ranges.forget(mark);
        self.named.truncate(named);
        self.in_parallel = in_parallel;
        let written = For::new(
            var.clone(),
            var.expr(),
            cond,
            i64::try_from(span.step).ok()?,
            body,
        );
        Some(For {
            name: counted.names.first().cloned(),
            pragmas,
            step: step.unwrap_or_else(|| written.step.clone()),
            ..written
        })
    }

    /// The body, after the end of the tile if the loop is over tiles.
    fn body(&mut self, counted: &Loop, ty: IntType) -> Option<Vec<Stmt>> {
        let Some((end @ Affine { terms, constant: 0 }, name)) = &counted.tile_end else {
            return self.list(&counted.body);
        };
        let [(atom @ (Atom::Min(_) | Atom::Max(_)), 1)] = &terms[..] else {
            return self.list(&counted.body);
        };
        let value = self.exact(end, ty)?;
        let model = self.variable(
            &counted.var,
            self.holding(self.ranges.of(end), counted.var.ty.as_int()?)?,
        );
        let var = model.with(|var| (var.name, var.qualifiers) = (name.clone(), Qualifiers::CONST));
        let at = self.named.len();
        self.named.push(Named {
            atom: atom.clone(),
            value: var.expr(),
            is_used: false,
        });
        let mut body = self.list(&counted.body)?;
        if self.named[at].is_used {
            body.insert(0, Stmt::declare(&var, Some(value)));
        }
        Some(body)
    }

    /// `min(n - 1, m - 1) + 1` as `min(n, m)`. The end of a tile keeps its name.
    fn spread(&self, sum: &Affine) -> Affine {
        let part = |part: &Affine| self.spread(&part.offset(sum.constant));
        match &sum.terms[..] {
            [(atom, _)] if self.named.iter().any(|named| named.atom == *atom) => sum.clone(),
            [(Atom::Min(pair), 1)] => part(&pair[0]).min(&part(&pair[1])),
            _ => sum.clone(),
        }
    }

    /// The `n / 4 * 4` at which a loop ends. As a limit it tells a compiler where the remainder starts,
    /// which saves a register.
    fn whole_end(&self, counted: &Loop) -> Option<Affine> {
        let span = &counted.span;
        let covered = span.reach().offset(span.step);
        let is_plain = span.step > 1 && span.first.terms.is_empty() && counted.tile_size.is_none();
        (is_plain && self.ranges.of(&covered).low >= 0)
            .then(|| (span.first.clone()).plus_times(span.step, &covered.floor(span.step)))
    }

    /// `end` is the limit to take where the plain ones would need wider arithmetic.
    fn test(
        &mut self,
        span: &Span,
        var: &Var,
        values: Interval,
        (is_threaded, end): (bool, Option<&Affine>),
    ) -> Option<Expr> {
        let (strict, inclusive) = if span.step > 0 {
            (BinOp::Lt, BinOp::Le)
        } else {
            (BinOp::Gt, BinOp::Ge)
        };
        let past = span.last.offset(span.sign());
        let spread = self.spread(&past);
        let reads_strict = is_threaded
            || if span.step > 0 {
                let is_short = |last: &Affine| last.constant < 0;
                is_short(&span.last)
                    || span.last.terms.is_empty()
                    || span.last.pieces().iter().any(is_short)
            } else {
                span.last.constant > 0
            };
        let forms = if reads_strict {
            [(strict, &spread), (inclusive, &span.last)]
        } else {
            [(inclusive, &span.last), (strict, &past)]
        };
        // `n - 3` can leave its type, but only where the loop is empty: stop it at the counter's start.
        let nearest = if span.step > 0 {
            values.low
        } else {
            values.high
        };
        let start = Affine::from(nearest - past.constant);
        let stopped = span
            .later(&past.offset(-past.constant), &start)
            .offset(past.constant);
        let mut costly = None;
        for (at, (op, limit)) in forms.into_iter().chain([(strict, &stopped)]).enumerate() {
            if let Some(end) = end.filter(|_| at == forms.len()) {
                let end = self.fitting(end, var.ty.as_int()?)?;
                return Some(Expr::binary(strict, var.expr(), end));
            }
            match self.compared(var, values, op, limit) {
                Some(test) if !self.is_costly(&test) => return Some(test),
                test => costly = costly.or(test),
            }
        }
        costly
    }

    /// `var op limit`, in a type that holds the limit and all the counter's `values`.
    fn compared(&mut self, var: &Var, values: Interval, op: BinOp, limit: &Affine) -> Option<Expr> {
        let own = var.ty.as_int()?.promoted();
        let ty = self.holding(self.ranges.of(limit).hull(values), own)?;
        let limit = self.exact(limit, ty)?.cast(&Type::Int(ty));
        let counter = if own.common(ty) == ty {
            var.expr()
        } else {
            var.expr().cast(&Type::Int(ty))
        };
        Some(Expr::binary(op, counter, limit))
    }
}

/// The first loop, and the remainder loops that share its counter.
fn chain(nodes: &[Node]) -> Vec<&Loop> {
    let mut chain: Vec<&Loop> = Vec::new();
    for next in nodes.iter().map_while(Node::as_loop) {
        let resumes = |previous: &&Loop| {
            let is_plain = !is_parallel(previous)
                && !is_parallel(next)
                && previous.span.step.abs() > 1
                && previous.span.sign() == next.span.sign();
            is_plain
                && previous.span.counter == next.span.counter
                && previous.span.exit() == next.span.first
        };
        if !chain.last().is_none_or(resumes) {
            break;
        }
        chain.push(next);
    }
    chain
}

fn is_parallel(counted: &Loop) -> bool {
    counted
        .pragmas
        .iter()
        .any(|pragma| !matches!(pragma, Pragma::Text { text, .. } if !claims_independence(text)))
}
