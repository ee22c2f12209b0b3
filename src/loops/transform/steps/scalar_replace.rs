//! Scalar replacement, of elements that stay the same throughout a loop, and of those that one
//! iteration uses more than once.
//!
//! ```c
//! for (j = 0; j < 9; j++)                  double y_i = y[i];
//!     y[i] += x[j] * x[j];           =>    for (j = 0; j < 9; j++) { double x_j = x[j]; y_i += x_j * x_j; }
//!                                          y[i] = y_i;
//! ```

use super::expand::declaration;
use super::full_tiles;
use crate::loops::dependence::{
    Affine, Base, Code, Condition, Context, Guard, Loop, Node, Scope, Site,
};
use crate::loops::ir::{Expr, ExprKind, Kernel, Stmt, Var};
use crate::loops::refusal::{Action, Conflict, Result};
use crate::loops::transform::state::Work;

/// Gives full tiles a loop of their own if more elements can then stay in scalars throughout.
pub fn replace(work: &mut Work, counted: Loop, array: Option<&str>) -> Result<Vec<Node>> {
    let Some((tests, full)) = full_tiles::version(&work.context, &counted) else {
        return replace_in(work, counted, array);
    };
    let partial = Node::guarded(full_tiles::otherwise(&tests), vec![counted.clone().into()]);
    let guard = Node::Guard(Guard {
        tests,
        body: Vec::new(),
    });
    let full = work.inside(&guard, 0, |work| replace_in(work, full, array));
    let whole = replace_in(work, counted, array);
    let held = |nodes: &Vec<Node>| nodes.iter().filter_map(Node::declared).count();
    match full {
        Ok(full) if held(&full) > whole.as_ref().map_or(0, held) => {
            Ok([vec![guard.around(0, full)], partial].concat())
        }
        _ => whole,
    }
}

fn replace_in(work: &mut Work, counted: Loop, array: Option<&str>) -> Result<Vec<Node>> {
    let attempt = counted.attempt(Action::ScalarReplace);
    let mut nodes = vec![Node::Loop(counted)];
    let mut replacer = Replacer {
        array,
        replaced: 0,
        obstacle: None,
    };
    let (before, after) = replacer.list(&work.context, work.kernel, &mut nodes, 1);
    let looped = work.map_bodies(nodes.remove(0), &mut |work, mut body| {
        let (before, after) = replacer.list(&work.context, work.kernel, &mut body, 2);
        Ok([before, body, after].concat())
    })?;
    match replacer.obstacle.filter(|_| replacer.replaced == 0) {
        Some(conflict) => Err(attempt.refuse(conflict)),
        None => Ok([before, vec![looped], after].concat()),
    }
}

/// Whether the site is a number or pointer in an array, which its statement names outright.
pub fn is_plain_element(scope: &Scope, site: &Site) -> bool {
    let (access, Node::Code(code)) = (&site.access, site.route[site.route.len() - 1].node) else {
        return false;
    };
    let (mut is_named, mut has_address) = (false, false);
    code.stmt.walk_exprs(&mut |part| {
        is_named |= part.is(&access.expr);
        has_address |= matches!(part.kind(), ExprKind::AddressOf(_));
    });
    let has_fixed_base = access.root().is_some_and(|root| {
        matches!(access.base, Base::Object(_)) || scope.writes.keeps(&root.expr())
    });
    let is_located = site.subscripts.as_ref().is_some_and(|all| {
        !all.is_empty()
            && all
                .iter()
                .flat_map(|own| own.sums())
                .all(|sum| scope.writes.keeps_sum(sum))
    });
    is_named
        && !has_address
        && has_fixed_base
        && is_located
        && access.expr.ty().is_scalar()
        && !access.expr.qualifiers().is_volatile
        && !site.is_private()
}

/// The positions and bodies that lead from a scope's nodes to one within.
type Address = Vec<(usize, usize)>;

pub fn address_of(site: &Site) -> Address {
    site.route
        .iter()
        .map(|turn| (turn.index, turn.arm))
        .collect()
}

/// Puts each new expression in place of the old one, in the statement at its address.
pub fn substitute_at(
    nodes: &mut [Node],
    changes: &[(Address, Expr, Expr)],
    mut then: impl FnMut(&mut Code, usize),
) {
    for (number, (address, ..)) in changes.iter().enumerate() {
        let (outer, own) = address.split_at(address.len() - 1);
        let list = outer.iter().fold(&mut *nodes, |list, (index, arm)| {
            &mut list[*index].bodies_mut()[*arm][..]
        });
        if let Node::Code(code) = &mut list[own[0].0] {
            code.stmt = code.stmt.replace(&mut |part| {
                changes
                    .iter()
                    .find(|(at, old, _)| at == address && old == part)
                    .map(|(.., new)| new.clone())
            });
            (code.facts, code.decided) = (None, false);
            then(code, number);
        }
    }
}

struct Replacer<'a> {
    array: Option<&'a str>,
    replaced: usize,
    obstacle: Option<Conflict>,
}

impl Replacer<'_> {
    /// Replaces elements that stay the same in the nodes and have `uses` or more. Gives the loads and the stores.
    fn list(
        &mut self,
        context: &Context,
        kernel: &mut Kernel,
        nodes: &mut [Node],
        uses: usize,
    ) -> (Vec<Node>, Vec<Node>) {
        let scope = Scope::new(context, nodes);
        let mut candidates: Vec<&Site> = scope
            .sites
            .iter()
            .filter(|site| self.is_candidate(&scope, site))
            .collect();
        let (mut loads, mut stores, mut changes) = (Vec::new(), Vec::new(), Vec::new());
        while let Some(first) = candidates.first().copied() {
            let group: Vec<&Site> = candidates
                .extract_if(.., |site| site.is_at(first))
                .collect();
            let writes = group.iter().any(|site| site.access.writes);
            let sure = group
                .iter()
                .filter(|site| site.access.writes == writes)
                .find_map(|site| {
                    Some((
                        *site,
                        when_it_runs(&scope, site)
                            .filter(|tests| hold_for_all(&scope, &group, tests))?,
                    ))
                });
            let Some((sure, tests)) =
                sure.filter(|_| group.iter().map(|site| occurrences(site)).sum::<usize>() >= uses)
            else {
                continue;
            };
            if let Some(conflict) = other_access(&scope, &group, writes) {
                self.obstacle.get_or_insert(conflict);
                continue;
            }
            let var = kernel.fresh_for(
                &scalar_name(&sure.access.expr),
                sure.access.expr.ty().clone(),
                &sure.access.expr,
            );
            loads.extend(load(&var, sure, &tests));
            stores.extend(Node::guarded(
                tests,
                writes
                    .then(|| transfer(sure.access.expr.clone(), var.expr(), sure))
                    .into_iter()
                    .collect(),
            ));
            changes.extend(
                group
                    .iter()
                    .map(|site| (address_of(site), site.access.expr.clone(), var.expr())),
            );
            self.replaced += 1;
        }
        substitute_at(nodes, &changes, |_, _| {});
        (loads, stores)
    }

    fn is_candidate(&self, scope: &Scope, site: &Site) -> bool {
        let varies = |(id, bound): &(_, Affine)| {
            site.access
                .expr
                .any(&mut |part| part.as_var().is_some_and(|var| var.id == *id))
                && site
                    .loops()
                    .any(|counted| bound.mentions(counted.span.counter))
        };
        let is_wanted = self
            .array
            .is_none_or(|array| site.access.root().is_some_and(|root| *root.name == *array));
        is_wanted
            && is_plain_element(scope, site)
            && !site.bindings.iter().any(varies)
            && site
                .access
                .expr
                .children()
                .all(|part| locates_alike(scope, part))
    }
}

/// Whether a part of an element's address is the same before the nodes as within them.
pub fn locates_alike(scope: &Scope, part: &Expr) -> bool {
    match part.is_lvalue() && !part.ty().is_scalar() {
        true => part.children().all(|inner| locates_alike(scope, inner)),
        false => scope.writes.keeps(part),
    }
}

fn occurrences(site: &Site) -> usize {
    let mut count = 0;
    if let Node::Code(code) = site.route[site.route.len() - 1].node {
        code.stmt
            .walk_exprs(&mut |part| count += usize::from(*part == site.access.expr));
    }
    count
}

/// Tests that can be made before the scope, and that pass just if the access happens.
fn when_it_runs(scope: &Scope, site: &Site) -> Option<Vec<Affine>> {
    let tests: Vec<Affine> = site
        .around()
        .iter()
        .map(|turn| Some(turn.node.as_loop()?.span.reach()))
        .collect::<Option<_>>()?;
    let is_early = |test: &Affine| {
        scope.writes.keeps_sum(test)
            && site
                .loops()
                .all(|counted| !test.mentions(counted.span.counter))
    };
    (site.access.certain && tests.iter().all(is_early)).then(|| {
        tests
            .into_iter()
            .filter(|test| !scope.context.implies(test))
            .collect()
    })
}

/// Whether the tests pass wherever an access of the group happens.
fn hold_for_all(scope: &Scope, group: &[&Site], tests: &[Affine]) -> bool {
    let fails =
        Condition::All(tests.iter().cloned().map(Condition::NotNegative).collect()).negated();
    group
        .iter()
        .all(|site| !scope.context.allows(&site.domain(0).and(fails.clone())))
}

/// An access outside the group that may touch the same memory, where either `writes`.
pub fn other_access(scope: &Scope, group: &[&Site], writes: bool) -> Option<Conflict> {
    let others = scope.sites.iter().filter(|other| {
        (writes || other.access.writes) && group.iter().all(|own| !std::ptr::eq(*own, *other))
    });
    let conflict = |(own, other): (&Site, &Site)| {
        let meeting = scope.meeting(own, other, |_, _| Some(Condition::TRUE))?;
        Some(scope.conflict(own, other, &meeting))
    };
    others
        .flat_map(|other| group.iter().map(move |own| (*own, other)))
        .find_map(conflict)
}

fn load(var: &Var, site: &Site, tests: &[Affine]) -> Vec<Node> {
    if tests.is_empty() {
        return vec![Node::Code(Code::new(
            Stmt::declare(var, Some(site.access.expr.clone())),
            bindings_of(site),
        ))];
    }
    [
        vec![declaration(var, Some(Expr::int(0)))],
        Node::guarded(
            tests.to_vec(),
            vec![transfer(var.expr(), site.access.expr.clone(), site)],
        ),
    ]
    .concat()
}

fn transfer(to: Expr, from: Expr, site: &Site) -> Node {
    Node::Code(Code::new(Stmt::assign(to, from), bindings_of(site)))
}

/// The bindings that the access itself needs.
pub fn bindings_of(site: &Site) -> crate::loops::dependence::Bindings {
    site.bindings
        .iter()
        .filter(|(id, _)| {
            site.access
                .expr
                .any(&mut |part| part.as_var().is_some_and(|var| var.id == *id))
        })
        .cloned()
        .collect()
}

/// `C_i_j` for `C[i][j]`.
fn scalar_name(element: &Expr) -> String {
    let text = element.to_string();
    text.split(|c: char| !c.is_ascii_alphanumeric())
        .filter(|word| !word.is_empty())
        .take(4)
        .collect::<Vec<_>>()
        .join("_")
}
