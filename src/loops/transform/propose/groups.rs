//! Schemes for several cores at once: tiles in time, shared blocks, and fusion of neighbours that go through the same array.

use super::core::{Core, Stride};
use super::orders::interchange;
use super::{Knob, Part, Proposer, Scheme, Start};
use crate::loops::transform::Step;

/// So many of each core's orders are tried for one in which the two fit.
const ORDERS: usize = 2;

impl Proposer<'_> {
    pub(super) fn groups(&self, cores: &[Core], shares: &[f64]) -> Vec<Part> {
        let heavy: Vec<usize> = (0..cores.len()).filter(|&at| shares[at] > 0.0).collect();
        let part = |name, members: &[usize], schemes| {
            let share = members.iter().map(|&at| shares[at]).sum();
            Part::new(name, share, members.to_vec(), schemes)
        };
        let fused = heavy.windows(2).filter_map(|pair| {
            let (name, scheme) = self.fused([&cores[pair[0]], &cores[pair[1]]])?;
            Some(part(name.into(), pair, vec![scheme]))
        });
        let nests = heavy.chunk_by(|&a, &b| cores[a].loops[0].name == cores[b].loops[0].name);
        let nested = nests.filter(|members| members.len() > 1).map(|members| {
            let within = Vec::from_iter(members.iter().map(|&at| &cores[at]));
            let mut schemes = self.sweeps(&within);
            schemes.extend(self.shared_block(&within));
            part(cores[members[0]].loops[0].name.clone(), members, schemes)
        });
        nested
            .filter(|part| !part.schemes.is_empty())
            .chain(fused)
            .collect()
    }

    fn fused(&self, [first, second]: [&Core; 2]) -> Option<(String, Scheme)> {
        let both = first.loops.iter().zip(&second.loops);
        let depth = both.take_while(|(a, b)| a.name == b.name).count();
        if depth == first.loops.len().min(second.loops.len()) {
            return None;
        }
        let orders = |core: &Core| {
            let ranked = self.ranked_orders(core, depth).into_iter().take(ORDERS);
            Vec::from_iter(
                ranked.map(|depths| (core.in_order(&depths), interchange(core, &depths))),
            )
        };
        let (firsts, seconds) = (orders(first), orders(second));
        let mut pairs = firsts
            .iter()
            .flat_map(|a| seconds.iter().map(move |b| (a, b)));
        pairs.find_map(|((first, a), (second, b))| {
            let steps = Vec::from_iter(a.iter().chain(b).cloned());
            shares_rows(first, second, depth).then(|| self.fusion([first, second], depth, steps))?
        })
    }

    /// `steps` give the cores these orders.
    fn fusion(
        &self,
        cores: [&Core; 2],
        depth: usize,
        mut steps: Vec<Step>,
    ) -> Option<(String, Scheme)> {
        let at = |depth: usize| {
            let names = cores.iter().map(|core| Some(core.loops.get(depth)?.name()));
            names.collect::<Option<Vec<String>>>()
        };
        let loops = at(depth)?;
        steps.push(Step::Fuse {
            loops: loops.clone(),
        });
        self.attempt(&steps).ok()?;
        let mut scheme = Scheme::new("fuse", &loops, &steps);
        if let Some(loops) = at(depth + 1) {
            let knob = Knob::switch("fuse", &loops[0], Start::Off);
            scheme.add(Step::Fuse { loops }, None, [knob]);
        }
        self.add_inner(&mut scheme, cores[0], &steps, depth);
        self.add_inner(&mut scheme, cores[1], &steps, depth + 1);
        Some((loops[0].clone(), scheme))
    }
}

/// Whether the loops at this depth move alike through an array that both cores use.
fn shares_rows(first: &Core, second: &Core, depth: usize) -> bool {
    let moves = |core: &Core| {
        let strides = core.uses.iter().zip(&core.loops[depth].strides);
        let moving = strides.filter(|(_, stride)| **stride != Stride::Same);
        Vec::from_iter(moving.map(|(own, stride)| (own.array.clone(), *stride)))
    };
    moves(first).iter().any(|own| moves(second).contains(own))
}
