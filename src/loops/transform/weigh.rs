//! How much of a kernel's work each loop does.

use super::Transformer;
use super::names::Catalogue;
use crate::loops::analysis::Profile;
use crate::loops::dependence::{Affine, Atom, Loop, Node, accesses};
use crate::loops::ir::{Constant, Var, VarId};

/// The iterations taken for a loop whose bounds come from data.
pub const UNKNOWN_TRIPS: f64 = 16.0;

/// Nested loops, each with its usual trips, and the work of the statements directly in the innermost.
pub struct Path<'a> {
    pub loops: Vec<(&'a Loop, f64)>,
    pub work: f64,
    /// How many times the innermost runs its body.
    pub passes: f64,
}

impl Transformer {
    /// The profile, unless no loop ran in it.
    pub(super) fn telling<'p>(&self, profile: Option<&'p Profile>) -> Option<&'p Profile> {
        let loops = Catalogue::new(&self.original).loops;
        profile.filter(|profile| {
            loops
                .iter()
                .any(|own| profile.runs(own.origin).passes > 0.0)
        })
    }

    /// Every loop that runs and can be transformed, with those around it as far as they can be too.
    pub(super) fn paths(
        &self,
        values: &dyn Fn(&Var) -> Option<Constant>,
        profile: Option<&Profile>,
    ) -> Vec<Path<'_>> {
        let mut weigher = Weigher {
            profile,
            values,
            middles: Vec::new(),
            loops: Vec::new(),
            paths: Vec::new(),
        };
        for nest in &self.original.nests {
            weigher.list(&nest.nodes, 1.0);
        }
        weigher.paths
    }
}

struct Weigher<'a, 'v> {
    profile: Option<&'v Profile>,
    values: &'v dyn Fn(&Var) -> Option<Constant>,
    /// The middle of each counter's span, which stands for all its values.
    middles: Vec<(VarId, i128)>,
    loops: Vec<(&'a Loop, f64)>,
    paths: Vec<Path<'a>>,
}

impl<'a> Weigher<'a, '_> {
    /// The accesses of the nodes outside their loops, when they run `runs` times.
    fn list(&mut self, nodes: &'a [Node], runs: f64) -> f64 {
        nodes.iter().map(|node| self.node(node, runs)).sum()
    }

    fn node(&mut self, node: &'a Node, runs: f64) -> f64 {
        match node {
            Node::Loop(counted) if !counted.names.is_empty() => self.counted(counted, runs),
            Node::Code(code) if code.stmt.is_loop() => {
                let around = std::mem::take(&mut self.loops);
                self.list(&code.bodies[0], runs * UNKNOWN_TRIPS);
                self.loops = around;
            }
            Node::Code(code) => {
                return runs * accesses(&code.stmt).len() as f64
                    + code
                        .bodies
                        .iter()
                        .map(|body| self.list(body, runs))
                        .sum::<f64>();
            }
            _ => {}
        }
        0.0
    }

    fn counted(&mut self, counted: &'a Loop, runs: f64) {
        let span = &counted.span;
        let stated = self.number(&span.trips()).map(|trips| trips.max(1) as f64);
        let (trips, passes) = match self.profile.map(|own| own.runs(&counted.origin)) {
            Some(seen) if seen.passes == 0.0 => return,
            Some(seen) => {
                let trips = seen.passes / seen.entries;
                // A sample has the first and last passes of the loops around, where a triangle is thinnest.
                let is_sample = self.profile.is_some_and(|own| !own.is_exact);
                match stated.filter(|stated| is_sample && runs * stated > 2.0 * seen.passes) {
                    Some(stated) => (stated, runs * stated),
                    None => (trips, seen.passes),
                }
            }
            None => {
                let trips = stated.unwrap_or(UNKNOWN_TRIPS);
                (trips, runs * trips)
            }
        };
        let known = self.middles.len();
        self.middles.extend(
            self.number(&span.first.plus(&span.last).floor(2))
                .map(|middle| (span.counter, middle)),
        );
        self.loops.push((counted, trips));
        let work = self.list(&counted.body, passes);
        self.paths.push(Path {
            loops: self.loops.clone(),
            work,
            passes,
        });
        self.loops.pop();
        self.middles.truncate(known);
    }

    fn number(&self, sum: &Affine) -> Option<i128> {
        let known = |atom: &Atom| match atom {
            Atom::Counter(id) => self
                .middles
                .iter()
                .find(|(own, _)| own == id)
                .map(|(_, middle)| *middle),
            Atom::Value(value) => value.expr.eval(self.values)?.as_int(),
            _ => None,
        };
        sum.replace(&|atom| known(atom).map(Affine::from))
            .as_constant()
    }
}
