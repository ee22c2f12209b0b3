//! A core as proposals see it: its loops, and how each of its accesses moves with each of them.

use crate::loops::dependence::{Condition, Context, Loop, Memory, Node, Scope, Site, Subscript};
use crate::loops::ir::{Expr, ExprKind, Name};
use crate::loops::transform::weigh::Path;

#[derive(Clone)]
pub struct Core {
    /// Outermost first.
    pub loops: Vec<Level>,
    pub uses: Vec<Use>,
    /// The arithmetic of one iteration, without that of subscripts.
    pub operations: f64,
    /// How many times its statements run.
    pub passes: f64,
    /// An outer counter: the place of an element that the innermost loop keeps reading, in a row that it writes.
    pub pivot: Option<String>,
}

/// One loop of a core.
#[derive(Clone)]
pub struct Level {
    pub name: Name,
    pub trips: f64,
    /// Whether an iteration of the core waits for an earlier one that differs only in this loop.
    pub is_chain: bool,
    /// For each of the core's uses.
    pub strides: Vec<Stride>,
}

/// An element that the core reads or writes.
#[derive(Clone)]
pub struct Use {
    pub array: Name,
    pub bytes: u64,
    pub reads: bool,
    pub writes: bool,
}

/// Where the next iteration's element lies.
#[derive(Clone, Copy, PartialEq)]
pub enum Stride {
    Same,
    Next,
    Far,
}

impl Core {
    pub fn of(path: &Path, memory: &Memory) -> Self {
        let (outermost, innermost) = (path.loops[0].0, path.loops[path.loops.len() - 1].0);
        let nodes = [outermost.clone().into()];
        let scope = Scope::new(&Context::new(memory, &[]), &nodes);
        let is_own = |site: &Site| {
            let around = site.loops().next_back();
            around.is_some_and(|own| own.span.counter == innermost.span.counter)
        };
        let mut sites: Vec<&Site> = Vec::new();
        for site in scope.sites.iter().filter(|site| is_own(site)) {
            let is_twin = |own: &&Site| {
                (&own.access.expr, own.access.writes) == (&site.access.expr, site.access.writes)
            };
            let is_element = site.access.scalar().is_none() && site.access.root().is_some();
            sites.extend((is_element && !sites.iter().any(is_twin)).then_some(site));
        }
        let level = |(counted, trips): &(&Loop, f64)| Level {
            name: counted.names[0].clone(),
            trips: *trips,
            is_chain: is_chain(&scope, path, counted, &is_own),
            strides: sites.iter().map(|site| stride(site, counted)).collect(),
        };
        Self {
            loops: path.loops.iter().map(level).collect(),
            uses: sites.iter().filter_map(|site| Use::of(site)).collect(),
            operations: innermost.body.iter().map(operations).sum(),
            passes: path.passes,
            pivot: pivot(&sites, path),
        }
    }

    pub fn innermost(&self) -> &Level {
        &self.loops[self.loops.len() - 1]
    }

    /// The bytes of its widest element.
    pub fn bytes(&self) -> u64 {
        self.uses.iter().map(|own| own.bytes).max().unwrap_or(8)
    }

    /// The same loops in another order, given as their present depths.
    pub fn in_order(&self, depths: &[usize]) -> Self {
        Self {
            loops: depths.iter().map(|&at| self.loops[at].clone()).collect(),
            ..self.clone()
        }
    }

    pub fn names(&self, from: usize) -> Vec<String> {
        self.loops[from..].iter().map(Level::name).collect()
    }
}

impl Level {
    pub fn name(&self) -> String {
        self.name.to_string()
    }
}

impl Use {
    fn of(site: &Site) -> Option<Self> {
        Some(Self {
            array: site.access.root()?.name.clone(),
            bytes: site.access.expr.ty().bytes().unwrap_or(8),
            reads: site.access.reads,
            writes: site.access.writes,
        })
    }
}

fn stride(site: &Site, counted: &Loop) -> Stride {
    let counter = counted.span.counter;
    let moves = |subscript: &Subscript| subscript.sums().any(|sum| sum.mentions(counter));
    let Some(subscripts) = &site.subscripts else {
        return Stride::Far;
    };
    match subscripts.iter().position(moves) {
        None => Stride::Same,
        Some(at) if at + 1 < subscripts.len() => Stride::Far,
        Some(at) => {
            let mut rows = subscripts[at].coordinates();
            let step = rows.pop().map_or(0, |column| column.coefficient(counter));
            let stays_in_row = rows.iter().all(|row| !row.mentions(counter));
            match stays_in_row && (step * counted.span.step).abs() == 1 {
                true => Stride::Next,
                false => Stride::Far,
            }
        }
    }
}

fn pivot(sites: &[&Site], path: &Path) -> Option<String> {
    let ((innermost, _), outer) = path.loops.split_last()?;
    let place = |site: &Site| {
        let (column, row) = site.subscripts.as_ref()?.split_last()?;
        let mut coordinates = column.coordinates();
        Some((
            coordinates.pop()?,
            (site.access.base.clone(), row.to_vec(), coordinates),
        ))
    };
    let written = sites
        .iter()
        .filter(|site| site.access.writes)
        .filter_map(|site| place(site));
    let (_, row) = written
        .into_iter()
        .find(|(column, _)| *column == innermost.span.value())?;
    let mut read = sites
        .iter()
        .filter_map(|site| place(site))
        .filter(|own| own.1 == row);
    let (counted, _) =
        read.find_map(|(column, _)| outer.iter().find(|own| own.0.span.value() == column))?;
    Some(counted.var.name.to_string())
}

fn is_chain(scope: &Scope, path: &Path, counted: &Loop, is_own: &impl Fn(&Site) -> bool) -> bool {
    let apart = |(other, _): &(&Loop, f64)| {
        let distance = scope.distance(&other.span);
        match other.span.counter == counted.span.counter {
            true => Condition::NotNegative(distance.offset(-1)),
            false => Condition::Zero(distance),
        }
    };
    let apart = Condition::All(path.loops.iter().map(apart).collect());
    let proof = scope.prove(|a, b| (is_own(a) && is_own(b)).then(|| apart.clone()));
    proof.is_err()
}

/// Of a node outside the loops within it.
fn operations(node: &Node) -> f64 {
    let mut count = 0.0;
    match node {
        Node::Loop(_) => return 0.0,
        Node::Code(code) => code.stmt.own_exprs(&mut |expr| count += arithmetic(expr)),
        Node::Guard(_) => {}
    }
    count + node.bodies().iter().flatten().map(operations).sum::<f64>()
}

fn arithmetic(expr: &Expr) -> f64 {
    let own = match expr.kind() {
        _ if expr.is_lvalue() => return 0.0,
        ExprKind::Binary(..) | ExprKind::Unary(..) | ExprKind::Conditional(..) => 1.0,
        ExprKind::Assign { op: Some(_), .. } | ExprKind::Call(..) => 1.0,
        _ => 0.0,
    };
    own + expr.children().map(arithmetic).sum::<f64>()
}
