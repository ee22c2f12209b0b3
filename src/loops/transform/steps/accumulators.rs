//! The innermost loop of a register block: the block unrolled, with a scalar for each element that
//! the loop does not move. Compilers make vectors of such scalars, and keep those in registers.
//!
//! The proofs are made before unrolling, so their cost does not grow with the block.

use std::collections::BTreeMap;

use super::copies::with_new_locals;
use super::scalar_replace::{
    address_of, bindings_of, is_plain_element, locates_alike, other_access, substitute_at,
};
use super::unroll::check_copies;
use crate::loops::dependence::{Affine, Code, Condition, Loop, Node, Scope, Site, Subscript};
use crate::loops::ir::{Kernel, Stmt, Var};
use crate::loops::refusal::{Attempt, Conflict, Result};
use crate::loops::transform::state::Work;

/// An element that moves only with the block.
struct Held {
    /// What stands for it in the body, until each copy gets a scalar of its own.
    stand_in: Var,
    load: Code,
    store: Option<Code>,
    /// The positions in the block of the loops that move it, in the order of its subscripts.
    movers: Vec<usize>,
    /// The scalars so far by the values of those loops, each with a place in the block that has it.
    scalars: BTreeMap<Vec<i128>, (Var, Vec<i128>)>,
}

/// `across`, which runs its body for all of the block in each iteration.
pub fn unrolled(
    work: &mut Work,
    across: Loop,
    block: &[Loop],
    attempt: &Attempt,
) -> Result<Vec<Node>> {
    let sizes = block.iter().map(|short| short.span.last.constant + 1);
    check_copies(&across, sizes.clone().fold(1, i128::saturating_mul))?;
    let mut rolled = [across
        .around(Node::nested(block, across.body.clone()))
        .into()];
    let mut held = hold(work, &mut rolled, block).map_err(|conflict| attempt.refuse(conflict))?;
    let body = (0..=block.len()).fold(&rolled[..], |nodes, _| &nodes[0].bodies()[0]);
    let placed = |mut node: Node, place: &[i128]| {
        for (short, offset) in block.iter().zip(place) {
            node.substitute(short.span.counter, &Affine::from(*offset));
        }
        node
    };
    let (mut loads, mut copies, mut stores) = (Vec::new(), Vec::new(), Vec::new());
    for place in places(sizes) {
        let copy = body.iter().map(|node| placed(node.clone(), &place));
        let mut copy = with_new_locals(copy.collect(), work.kernel);
        for own in &mut held {
            let scalar = own.scalar(&place, work.kernel);
            (copy.iter_mut()).for_each(|node| node.rename(&own.stand_in, &scalar));
        }
        copies.extend(copy);
    }
    // GCC finds the vectors from the stores, and only if they come in the order of their addresses.
    for own in &held {
        for (scalar, place) in own.scalars.values() {
            let transfer = |code: &Code| {
                let mut node = placed(Node::Code(code.clone()), place);
                node.rename(&own.stand_in, scalar);
                node
            };
            loads.push(transfer(&own.load));
            stores.extend(own.store.as_ref().map(transfer));
        }
    }
    // Where the loop is empty the elements need not exist.
    let runs =
        Some(across.span.reach()).filter(|own| !held.is_empty() && !work.context.implies(own));
    let nodes = [loads, vec![across.around(copies).into()], stores].concat();
    Ok(Node::guarded(runs.into_iter().collect(), nodes))
}

/// The values of the block's counters, in the order in which it runs.
fn places(sizes: impl Iterator<Item = i128>) -> Vec<Vec<i128>> {
    sizes.fold(vec![Vec::new()], |outer, size| {
        let longer = |place: Vec<i128>| (0..size).map(move |last| [&place[..], &[last]].concat());
        outer.into_iter().flat_map(longer).collect()
    })
}

/// Puts stand-ins in place of the elements that can be held. It fails if the loop writes such
/// elements, and none can.
fn hold(work: &mut Work, rolled: &mut [Node], block: &[Loop]) -> Result<Vec<Held>, Conflict> {
    let scope = Scope::new(&work.context, rolled);
    let mut sites: Vec<&Site> = (scope.sites.iter())
        .filter(|site| stays(&scope, site, block))
        .collect();
    let (mut held, mut changes, mut obstacle) = (Vec::new(), Vec::new(), None);
    while let Some(first) = sites.first().copied() {
        let group: Vec<&Site> = sites.extract_if(.., |own| own.is_at(first)).collect();
        let writes = group.iter().any(|site| site.access.writes);
        let is_sure = |site: &&&Site| {
            site.access.writes == writes
                && site.access.certain
                && site.around().len() == block.len() + 1
        };
        let Some(sure) = group.iter().find(is_sure) else {
            continue;
        };
        let own = Held::new(sure, block, work.kernel);
        let conflict =
            other_access(&scope, &group, writes).or_else(|| own.clash(&scope, sure, block));
        if let Some(conflict) = conflict {
            obstacle = obstacle.or(writes.then_some(conflict));
            continue;
        }
        let change = |site: &&Site| {
            (
                address_of(site),
                site.access.expr.clone(),
                own.stand_in.expr(),
            )
        };
        changes.extend(group.iter().map(change));
        held.push(own);
    }
    substitute_at(rolled, &changes, |_, _| {});
    let is_in_vain = !block.is_empty() && held.iter().all(|own| own.store.is_none());
    obstacle.filter(|_| is_in_vain).map_or(Ok(held), Err)
}

/// Whether the site is an element that no loop moves, but for those of the block.
fn stays(scope: &Scope, site: &Site, block: &[Loop]) -> bool {
    let is_short = |own: &Loop| (block.iter()).any(|short| short.span.counter == own.span.counter);
    is_plain_element(scope, site)
        && (site.loops()).all(|own| is_short(own) || !site.moves_with(own.span.counter))
        && (site.access.expr.children()).all(|part| locates_alike(scope, part))
}

impl Held {
    fn new(site: &Site, block: &[Loop], kernel: &mut Kernel) -> Self {
        let element = &site.access.expr;
        let name = site.access.root().map_or("held", |root| &root.name);
        let stand_in = kernel.fresh_for(&format!("{name}_"), element.ty().clone(), element);
        let code = |stmt| Code::new(stmt, bindings_of(site));
        let subscripts = site.subscripts.iter().flatten();
        let coordinates: Vec<Affine> = subscripts.flat_map(Subscript::coordinates).collect();
        let counter = |at: &usize| block[*at].span.counter;
        let mut movers: Vec<usize> = (0..block.len()).collect();
        movers.retain(|at| site.moves_with(counter(at)));
        movers.sort_by_key(|at| {
            coordinates
                .iter()
                .rposition(|own| own.mentions(counter(at)))
        });
        Self {
            load: code(Stmt::declare(&stand_in, Some(element.clone()))),
            store: (site.access.writes)
                .then(|| code(Stmt::assign(element.clone(), stand_in.expr()))),
            movers,
            scalars: BTreeMap::new(),
            stand_in,
        }
    }

    /// Two places in the block that would get two scalars for one written element.
    fn clash(&self, scope: &Scope, site: &Site, block: &[Loop]) -> Option<Conflict> {
        self.store.as_ref()?;
        let loops: Vec<&Loop> = self.movers.iter().map(|at| &block[*at]).collect();
        let apart = Condition::leads_positive(&scope.distances(&loops));
        let meeting = scope.meeting(site, site, |_, _| Some(apart.clone()))?;
        Some(scope.conflict(site, site, &meeting))
    }

    /// The scalar for a place in the block.
    fn scalar(&mut self, place: &[i128], kernel: &mut Kernel) -> Var {
        let key = self.movers.iter().map(|at| place[*at]).collect();
        let entry = self.scalars.entry(key).or_insert_with_key(|key| {
            let numbers: Vec<String> = key.iter().map(i128::to_string).collect();
            let name = format!("{}{:0>1}", self.stand_in.name, numbers.join("_"));
            (kernel.fresh_like(&name, &self.stand_in), place.to_vec())
        });
        entry.0.clone()
    }
}
