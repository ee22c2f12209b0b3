//! A kernel between two steps.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::size::{self, Growth};
use super::warning::Warning;
use crate::base::cache::Cache;
use crate::loops::dependence::{Affine, Context, Loop, Memory, Node, Proof};
use crate::loops::ir::{Expr, Kernel, Name, Origin, Stmt, Type, Var};
use crate::loops::refusal::Result;

/// For a loop's name, the number of its copy and `past_tests`: that it may be jammed by any factor, or not.
pub type JamProofs = Cache<(Name, usize, bool), Option<Proof>>;

pub struct State {
    /// The original, which also hands out new variables.
    pub kernel: Kernel,
    pub nests: Vec<Arc<Nest>>,
    /// Arrays with their padded types.
    pub padded: Vec<(Var, Type)>,
    pub heap: Vec<HeapBuffer>,
    pub jam_proofs: JamProofs,
    pub fixed: Arc<[Fixed]>,
    /// The factors by which [`Tie::Uncounted`] loops are unrolled, once the nests within are written.
    pub repeats: BTreeMap<Name, u32>,
    /// The 1 that hides constants from the compiler: see [`super::disguise`].
    pub one: Option<Var>,
    /// Those of the steps so far.
    pub warnings: Vec<Warning>,
}

/// An array that steps use like any other, and that is allocated once for its whole nest.
#[derive(Clone)]
pub struct HeapBuffer {
    pub var: Var,
    /// The variables among the extents in its type, with their values.
    pub extents: Vec<(Var, Affine)>,
}

/// A loop that is no nest. The loops in its body are nests of their own.
#[derive(Clone)]
pub struct Fixed {
    pub stmt: Stmt,
    pub why: Name,
    pub tie: Tie,
}

/// What keeps a loop from being a nest.
#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    /// Its own directive, or an `omp parallel for` within it. It must stay as it is.
    Directive,
    /// Only a construct or an `omp for` within it, so that it can be unrolled with its tests kept.
    Construct,
    /// It cannot be counted, as one that runs until a result converges. It can be unrolled likewise.
    Uncounted,
}

impl Fixed {
    pub fn holds(&self, stmt: &Stmt) -> bool {
        self.stmt.any(&mut |inner| inner.is(stmt))
    }
}

/// An outermost loop of the source, and what has become of it.
#[derive(Clone)]
pub struct Nest {
    /// The statements that it stands for: more than one after fusion.
    pub original: Vec<Stmt>,
    /// The plain statements between the previous nest and this, if both are in one block.
    pub gap: Option<Vec<Stmt>>,
    /// Statements of a gap that fusion moved to the front.
    pub lead: Vec<Stmt>,
    pub nodes: Vec<Node>,
    /// The nodes are right where none of these is negative and all of `tests` hold. Elsewhere the
    /// original runs.
    pub assumed: Vec<Affine>,
    pub tests: Vec<Expr>,
    pub changed: bool,
}

/// What a step has at hand at one place.
pub struct Work<'a> {
    pub kernel: &'a mut Kernel,
    pub context: Context<'a>,
    pub jam_proofs: &'a JamProofs,
}

impl Nest {
    pub fn origin(&self) -> &Origin {
        self.original[0].origin()
    }

    pub fn size(&self) -> usize {
        size::of(&self.nodes)
    }
}

impl State {
    pub fn size(&self) -> usize {
        1 + self
            .nests
            .iter()
            .filter(|nest| nest.changed)
            .map(|nest| nest.size())
            .sum::<usize>()
    }

    /// A copy to take the next step on, with these nests.
    pub fn with(&self, nests: Vec<Arc<Nest>>) -> Self {
        Self {
            kernel: self.kernel.clone(),
            nests,
            padded: self.padded.clone(),
            heap: self.heap.clone(),
            jam_proofs: JamProofs::default(),
            fixed: self.fixed.clone(),
            repeats: self.repeats.clone(),
            one: self.one.clone(),
            warnings: self.warnings.clone(),
        }
    }

    /// Adds a buffer that a nest now uses. All iterations share it, so the user's word on the loops
    /// around its uses no longer holds.
    pub fn allocate(&mut self, buffer: HeapBuffer) {
        let uses = |node: &Node| node.mentions(&buffer.var);
        let mut doubt = |node: &mut Node| {
            if uses(node)
                && let Node::Loop(counted) = node
            {
                counted.doubt_pragmas();
            }
        };
        for nest in (self.nests.iter_mut()).filter(|nest| nest.nodes.iter().any(uses)) {
            (Arc::make_mut(nest).nodes.iter_mut()).for_each(|node| node.walk_mut(&mut doubt));
        }
        self.heap.push(buffer);
    }

    /// Rewrites the nodes of each nest that has a loop of that name.
    pub fn rewrite(
        &mut self,
        name: &str,
        (memory, jam_proofs): (&Memory, &JamProofs),
        mut change: impl FnMut(&mut Work, Vec<Node>) -> Result<Vec<Node>>,
    ) -> Result<()> {
        for nest in self
            .nests
            .iter_mut()
            .filter(|nest| nest.nodes.iter().any(|node| holds(node, name)))
        {
            let nest = Arc::make_mut(nest);
            let mut work = Work {
                kernel: &mut self.kernel,
                context: Context::new(memory, &nest.assumed),
                jam_proofs,
            };
            nest.nodes = change(&mut work, std::mem::take(&mut nest.nodes))?;
            nest.changed = true;
            size::check_nest(&nest.nodes, nest.origin())?;
        }
        Ok(())
    }
}

pub fn is_named(node: &Node, name: &str) -> bool {
    node.as_loop().is_some_and(|counted| counted.is_named(name))
}

/// Whether the node is a loop of that name, or has one within.
pub fn holds(node: &Node, name: &str) -> bool {
    node.any(&|inner| is_named(inner, name))
}

impl Work<'_> {
    /// Runs `work` in the body number `arm` of `node`.
    pub fn inside<T>(&mut self, node: &Node, arm: usize, work: impl FnOnce(&mut Self) -> T) -> T {
        let depth = self.context.enter(node, arm);
        let result = work(self);
        self.context.leave(depth);
        result
    }

    /// Changes each body of `node`.
    pub fn map_bodies(
        &mut self,
        mut node: Node,
        change: &mut impl FnMut(&mut Self, Vec<Node>) -> Result<Vec<Node>>,
    ) -> Result<Node> {
        for arm in 0..node.bodies().len() {
            let body = std::mem::take(&mut node.bodies_mut()[arm]);
            node.bodies_mut()[arm] = self.inside(&node, arm, |work| change(work, body))?;
        }
        Ok(node)
    }

    /// Puts what `change` makes of each loop of that name in its place.
    pub fn each_loop(
        &mut self,
        nodes: Vec<Node>,
        name: &str,
        change: &mut impl FnMut(&mut Self, Loop) -> Result<Vec<Node>>,
    ) -> Result<Vec<Node>> {
        let mut growth = Growth::of(&nodes);
        self.replace_loops(nodes, name, &mut |work, counted| {
            let (replaced, origin) = (size::of(&counted.body), counted.origin.clone());
            growth.admit(replaced, change(work, counted)?, &origin)
        })
    }

    fn replace_loops(
        &mut self,
        nodes: Vec<Node>,
        name: &str,
        change: &mut impl FnMut(&mut Self, Loop) -> Result<Vec<Node>>,
    ) -> Result<Vec<Node>> {
        let mut changed = Vec::with_capacity(nodes.len() + 1);
        for node in nodes {
            match node {
                Node::Loop(counted) if counted.is_named(name) => {
                    changed.extend(change(self, counted)?)
                }
                _ if holds(&node, name) => {
                    changed.push(self.map_bodies(node, &mut |work, body| {
                        work.replace_loops(body, name, change)
                    })?)
                }
                _ => changed.push(node),
            }
        }
        Ok(changed)
    }
}

/// A plain local variable with the name and type of `var`.
pub fn twin(kernel: &mut Kernel, var: &Var) -> Var {
    kernel.var_count += 1;
    let mut data = crate::loops::ir::VarData::local(
        crate::loops::ir::VarId(kernel.var_count - 1),
        var.name.clone(),
        var.ty.clone(),
    );
    data.origin = var.origin.clone();
    data.into()
}
