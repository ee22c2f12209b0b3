//! Carries array elements in scalars from the iteration that first touches them to those that read them later.
//!
//! ```c
//! for (i = 0; i < n; i++)                  if (n > 0) {
//!     y[i] = x[i] + x[i + 1];        =>        double x_0 = x[0];
//!                                              for (i = 0; i < n; i++) {
//!                                                  double x_1 = x[i + 1]; y[i] = x_0 + x_1; x_0 = x_1;
//!                                              }
//!                                          }
//! ```
//!
//! Every store still happens in its place, so only another write can make a scalar stale.

use super::expand::declaration;
use super::scalar_replace::{
    address_of, bindings_of, is_plain_element, locates_alike, substitute_at,
};
use crate::loops::dependence::{Code, Condition, Loop, Node, Scope, Site, Span};
use crate::loops::ir::{Expr, ExprKind, Stmt, StmtKind, Var};
use crate::loops::refusal::{Action, Conflict, Result};
use crate::loops::transform::state::Work;

/// The most iterations for which an element is kept. No processor has registers for more.
const LONGEST_WAIT: i128 = 32;

/// Accesses that go over the same elements. Each has its lead: by how many iterations it comes to
/// an element before the last read does.
struct Window<'s, 'a> {
    sites: Vec<(&'s Site<'a>, i128)>,
}

/// What goes before the loop, and before and after each statement of its body.
struct Additions {
    start: Vec<Node>,
    around: Vec<[Vec<Node>; 2]>,
    shifts: Vec<Node>,
}

pub fn carry(work: &mut Work, counted: Loop, array: Option<&str>) -> Result<Vec<Node>> {
    let (attempt, span) = (counted.attempt(Action::Carry), counted.span.clone());
    let mut added = Additions {
        start: Vec::new(),
        around: vec![Default::default(); counted.body.len()],
        shifts: Vec::new(),
    };
    let mut nodes = vec![Node::Loop(counted)];
    let (scope, mut changes, mut obstacle) = (Scope::new(&work.context, &nodes), Vec::new(), None);
    for window in windows(&scope, &span, array) {
        if let Some(conflict) = window.other_write(&scope, &span) {
            obstacle.get_or_insert(conflict);
            continue;
        }
        let scalars = window.scalars(work);
        window.add(&mut added, &scalars, &span);
        changes.extend(window.kept().map(|(site, lead)| {
            (
                address_of(site),
                site.access.expr.clone(),
                scalars[lead].expr(),
            )
        }));
    }
    if changes.is_empty() {
        return obstacle.map_or(Ok(nodes), |conflict| Err(attempt.refuse(conflict)));
    }
    substitute_at(&mut nodes, &changes, |_, _| {});
    if let Node::Loop(counted) = &mut nodes[0] {
        let body = std::mem::take(&mut counted.body)
            .into_iter()
            .zip(added.around);
        let body = body.flat_map(|(own, [before, after])| [before, vec![own], after].concat());
        counted.body = body.chain(added.shifts).collect();
        counted.doubt_pragmas();
    }
    let runs = Some(span.reach()).filter(|test| !work.context.implies(test));
    Ok(Node::guarded(
        runs.into_iter().collect(),
        [added.start, nodes].concat(),
    ))
}

/// The windows in which something is read that an earlier iteration has touched.
fn windows<'s, 'a>(scope: &'s Scope<'a>, span: &Span, array: Option<&str>) -> Vec<Window<'s, 'a>> {
    let is_wanted = |site: &&Site| {
        array.is_none_or(|array| site.access.root().is_some_and(|root| *root.name == *array))
            && is_candidate(scope, site, span)
    };
    let mut left: Vec<&Site> = scope.sites.iter().filter(is_wanted).collect();
    let mut found = Vec::new();
    while let Some(first) = left.first().copied() {
        let mut sites = Vec::new();
        left.retain(|site| {
            let lead = lead_over(first, site, span);
            sites.extend(lead.map(|lead| (*site, lead)));
            lead.is_none()
        });
        let reads = sites.iter().filter(|(site, _)| site.access.reads);
        let Some(last) = reads.map(|(_, lead)| *lead).min() else {
            continue;
        };
        sites.iter_mut().for_each(|(_, lead)| *lead -= last);
        let window = Window { sites };
        found.extend(
            (1..=LONGEST_WAIT)
                .contains(&window.newest())
                .then_some(window),
        );
    }
    found
}

/// Whether every iteration makes the access, to an element that moves, and stores last if it stores.
fn is_candidate(scope: &Scope, site: &Site, span: &Span) -> bool {
    let [_, own] = &site.route[..] else {
        return false;
    };
    let Node::Code(code) = own.node else {
        return false;
    };
    let stores_last = matches!(code.stmt.kind(), StmtKind::Expr(expr)
        if matches!(expr.kind(), ExprKind::Assign { target, .. } if *target == site.access.expr));
    let mut sums = site.subscripts.iter().flatten().flat_map(|own| own.sums());
    code.bodies.is_empty()
        && site.access.certain
        && (stores_last || !site.access.writes)
        && sums.any(|sum| sum.mentions(span.counter))
        && is_plain_element(scope, site)
        && (site.access.expr.children()).all(|part| locates_alike(scope, part))
}

/// The number of iterations after which `a` comes to the element that `b` is at.
fn lead_over(a: &Site, b: &Site, span: &Span) -> Option<i128> {
    let (own, other) = (a.subscripts.as_ref()?, b.subscripts.as_ref()?);
    let is_alike = a.access.base == b.access.base && a.access.expr.ty() == b.access.expr.ty();
    if !is_alike || own.len() != other.len() {
        return None;
    }
    let leads = (0..=LONGEST_WAIT).flat_map(|lead| [lead, -lead]);
    leads.into_iter().find(|lead| {
        let later = span.value().offset(lead * span.step);
        own.iter().zip(other).all(|(own, other)| {
            let moved = own.map(&|sum| sum.substitute(span.counter, &later));
            (moved.plus_times(-1, other).sums()).all(|sum| sum.as_constant() == Some(0))
        })
    })
}

impl<'s, 'a> Window<'s, 'a> {
    fn newest(&self) -> i128 {
        self.sites.iter().map(|(_, lead)| *lead).max().unwrap_or(0)
    }

    /// The accesses that scalars take over, in order. A write that comes after the last read needs none.
    fn kept(&self) -> impl Iterator<Item = (&'s Site<'a>, usize)> {
        (self.sites.iter()).filter_map(|(site, lead)| Some((*site, usize::try_from(*lead).ok()?)))
    }

    /// A write that may come to an element of the window other than by its own lead.
    fn other_write(&self, scope: &Scope, span: &Span) -> Option<Conflict> {
        let writes = scope.sites.iter().filter(|site| site.access.writes);
        let mut pairs = writes.flat_map(|write| self.sites.iter().map(move |own| (write, own)));
        pairs.find_map(|(write, (site, lead))| {
            let unforeseen = match self.sites.iter().find(|(own, _)| std::ptr::eq(*own, write)) {
                Some((_, own)) => {
                    let wait = (own - lead) * span.step.abs();
                    Condition::equal(&scope.distance(span), &wait.into()).negated()
                }
                None => Condition::TRUE,
            };
            let meeting = scope.meeting(write, site, |_, _| Some(unforeseen.clone()))?;
            Some(scope.conflict(write, site, &meeting))
        })
    }

    /// One for each lead from 0.
    fn scalars(&self, work: &mut Work) -> Vec<Var> {
        let access = &self.sites[0].0.access;
        let array = access.root().map_or("element", |root| &root.name);
        let scalar = |lead| {
            let ty = access.expr.ty().clone();
            (work.kernel).fresh_for(&format!("{array}_{lead}"), ty, &access.expr)
        };
        (0..=self.newest()).map(scalar).collect()
    }

    fn add(&self, added: &mut Additions, scalars: &[Var], span: &Span) {
        let newest = scalars.len() - 1;
        for (lead, pair) in scalars.windows(2).enumerate() {
            added.start.extend(self.first_value(&pair[0], lead, span));
            let shift = Stmt::assign(pair[0].expr(), pair[1].expr());
            added.shifts.push(Node::Code(Code::new(shift, Vec::new())));
        }
        let position = |site: &Site| site.route[1].index;
        let leaders = || (self.kept()).filter_map(|(site, lead)| (lead == newest).then_some(site));
        let first = leaders().map(position).min().unwrap_or(0);
        let read = leaders().find(|site| position(site) == first && site.access.reads);
        added.around[first][0].push(match read {
            Some(site) => at(
                site,
                Stmt::declare(&scalars[newest], Some(site.access.expr.clone())),
            ),
            None => declaration(&scalars[newest], None),
        });
        for (site, lead) in self.kept().filter(|(site, _)| site.access.writes) {
            let store = Stmt::assign(site.access.expr.clone(), scalars[lead].expr());
            added.around[position(site)][1].push(at(site, store));
        }
    }

    /// Declares a scalar with the element that the next access behind it will read, if the loop gets
    /// that far. So nothing is read that the original does not touch.
    fn first_value(&self, var: &Var, lead: usize, span: &Span) -> Vec<Node> {
        let behind = self.kept().filter(|(_, own)| *own <= lead);
        let next = behind.max_by_key(|(site, own)| (*own, site.access.reads));
        let zero = declaration(var, Some(Expr::int(0)));
        let Some((site, own)) = next.filter(|(site, _)| site.access.reads) else {
            return vec![zero];
        };
        let (wait, element) = ((lead - own) as i128, site.access.expr.clone());
        let gets_there = span.reach().offset(-wait * span.step.abs());
        let is_sure = wait == 0 || gets_there.as_constant().is_some_and(|spare| spare >= 0);
        let load = match is_sure {
            true => Stmt::declare(var, Some(element)),
            false => Stmt::assign(var.expr(), element),
        };
        let mut load = at(site, load);
        load.substitute(span.counter, &span.first.offset(wait * span.step));
        match is_sure {
            true => vec![load],
            false => [vec![zero], Node::guarded(vec![gets_there], vec![load])].concat(),
        }
    }
}

/// A statement that makes the access of a site.
fn at(site: &Site, stmt: Stmt) -> Node {
    Node::Code(Code::new(stmt, bindings_of(site)))
}
