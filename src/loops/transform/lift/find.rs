//! Finds the nests: the outermost loops that a step may replace.

use std::sync::Arc;

use super::clauses::{construct_in, starts_threads};
use super::header::why_not_counted;
use super::walks::Known;
use super::{flow_after_body, flows_after, may_set_rounding, nest};
use crate::loops::dependence::{Code, Flow, Memory, Node};
use crate::loops::ir::{Kernel, Name, Stmt, StmtKind};
use crate::loops::transform::state::{Fixed, JamProofs, Nest, State, Tie};
use crate::loops::transform::{disguise, names, openmp};

/// The kernel before any step. With `keeps_directives`, no nest has an `omp parallel for` in it.
pub fn kernel(original: &Kernel, memory: &Memory, keeps_directives: bool) -> State {
    let mut kernel = original.clone();
    let mut finder = Finder {
        state: State {
            one: disguise::unknown_one(&mut kernel),
            kernel,
            nests: Vec::new(),
            padded: Vec::new(),
            heap: Vec::new(),
            jam_proofs: JamProofs::default(),
            fixed: Arc::default(),
            repeats: Default::default(),
            warnings: Vec::new(),
        },
        fixed: Vec::new(),
        memory,
        keeps_directives,
    };
    finder.list(&original.body, Known::default(), &Flow::default(), 0);
    State {
        fixed: finder.fixed.into(),
        ..finder.state
    }
}

struct Finder<'a> {
    state: State,
    fixed: Vec<Fixed>,
    memory: &'a Memory,
    keeps_directives: bool,
}

impl Finder<'_> {
    /// The outermost `covered` loops among the statements belong to the directive of a fixed loop.
    fn list(&mut self, stmts: &[Stmt], mut known: Known, after: &Flow, covered: usize) {
        let mut gap: Option<Vec<Stmt>> = None;
        for (stmt, after) in stmts.iter().zip(flows_after(stmts, after)) {
            let is_plain = matches!(stmt.kind(), StmtKind::Expr(_) | StmtKind::Decl(..));
            if is_plain && !may_set_rounding(stmt, &self.state.kernel) {
                gap.iter_mut().for_each(|gap| gap.push(stmt.clone()));
            } else if !names::of_stmt(stmt).is_empty()
                && self.take(stmt, gap.take(), (&known, &after), covered)
            {
                gap = Some(Vec::new());
            } else {
                gap = None;
                let own = stmt
                    .pragmas()
                    .iter()
                    .map(|text| openmp::covered_loops(text));
                let left = own
                    .fold(covered, usize::max)
                    .saturating_sub(stmt.is_loop().into());
                let after = flow_after_body(stmt, &after);
                for body in stmt.bodies() {
                    self.list(body, known.within(stmt, self.memory), &after, left);
                }
            }
            known.pass(stmt, self.memory);
        }
    }

    /// Notes a named loop, and tells whether it is a nest.
    fn take(
        &mut self,
        stmt: &Stmt,
        gap: Option<Vec<Stmt>>,
        around: (&Known, &Flow),
        covered: usize,
    ) -> bool {
        if let Some(fixed) = self.tied_to_threads(stmt, covered) {
            self.fixed.push(fixed);
            return false;
        }
        let State {
            kernel, one, nests, ..
        } = &mut self.state;
        let made = nest(stmt, gap, around, kernel, self.memory, one.as_ref());
        if is_only_around(stmt, &made) {
            self.fixed.push(Fixed {
                stmt: stmt.clone(),
                why: why_not_counted(stmt).into(),
                tie: Tie::Uncounted,
            });
            return false;
        }
        let why = match covered {
            0 => why_fixed(&made),
            _ => Some("the directive of the loop around it covers it too".into()),
        };
        let Some(why) = why else {
            nests.push(Arc::new(made));
            return true;
        };
        let tie = match starts_threads(stmt) {
            true => Tie::Directive,
            false => tie_of(stmt, covered),
        };
        let stmt = stmt.clone();
        self.fixed.push(Fixed { stmt, why, tie });
        false
    }

    /// Lifting would move statements into and out of a construct, so a loop around one is not lifted.
    fn tied_to_threads(&self, stmt: &Stmt, covered: usize) -> Option<Fixed> {
        let construct = construct_in(stmt);
        let why = match &construct {
            Some((text, origin)) => {
                format!("other threads may act at `#pragma {text}` at {origin}")
            }
            None if self.keeps_directives && starts_threads(stmt) => "it starts threads".into(),
            None => return None,
        };
        Some(Fixed {
            stmt: stmt.clone(),
            why: why.into(),
            tie: match construct.is_some() {
                true => tie_of(stmt, covered),
                false => Tie::Directive,
            },
        })
    }
}

/// Of a loop with directives in it: every thread may take its iterations in pairs, unless one is about the loop itself.
fn tie_of(stmt: &Stmt, covered: usize) -> Tie {
    match covered == 0 && !stmt.pragmas().iter().any(|it| openmp::is_directive(it)) {
        true => Tie::Construct,
        false => Tie::Directive,
    }
}

/// Whether it is a loop with no counter around other loops, as one that runs
/// until a result converges. The loops within are better off as nests, each with its own tests.
fn is_only_around(stmt: &Stmt, nest: &Nest) -> bool {
    let is_bare = matches!(stmt.kind(), StmtKind::While(own) if own.label.is_none()
        && (own.step.is_none() || own.name.as_deref().is_some_and(names::is_keyword)));
    is_bare
        && stmt
            .bodies()
            .flatten()
            .any(|own| own.any(&mut Stmt::is_loop))
        && nest.nodes.iter().all(|node| node.as_loop().is_none())
}

/// A directive that could not be lifted names variables, which must keep their names and values. So
/// the loops around it stay as they are too.
fn why_fixed(nest: &Nest) -> Option<Name> {
    let mut found: Option<&Code> = None;
    for node in &nest.nodes {
        node.walk(&mut |inner| match inner {
            Node::Code(code)
                if code
                    .stmt
                    .pragmas()
                    .iter()
                    .any(|own| openmp::is_directive(own)) =>
            {
                found.get_or_insert(code);
            }
            _ => {}
        });
    }
    let (why, origin) = (found?.irregular.clone()?, found?.stmt.origin());
    let [own, inner] = [nest.origin(), origin].map(|own| own.place().map(|place| place.offset));
    Some(match own == inner {
        true => why,
        false => format!("the loop at {origin} within it must stay as it is: {why}").into(),
    })
}
