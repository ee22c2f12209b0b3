//! Whether a kernel's OpenMP directives take effect on the host, and whether its runs can be compared then.

use super::Workload;
use crate::loops::ir::{Kernel, Stmt, Var};
use crate::loops::transform::{Race, bodies_with_callees};

/// The setting with which a program runs on one thread, whatever it asks for.
pub const ONE_THREAD: (&str, &str) = ("OMP_THREAD_LIMIT", "1");

impl Workload {
    /// The flags decide. If they say nothing, directives take effect unless they plainly race: such a file
    /// is right only as the flags build it. One that calls OpenMP's library cannot be built without.
    pub fn may_thread(&self) -> bool {
        self.source().inputs().linked.uses_openmp()
            || (self.asks_for_threads()).unwrap_or_else(|| self.race().is_none())
    }

    /// What the flags say, if anything.
    pub(super) fn asks_for_threads(&self) -> Option<bool> {
        let flags = &self.source().spec().target.flags;
        flags.iter().rev().find_map(|flag| {
            let is_for = flag.split('=').next() == Some("-fopenmp");
            (is_for || flag == "-fno-openmp").then_some(is_for)
        })
    }

    /// See [`Race`]. Fortran's directives have rules of their own.
    pub(super) fn race(&self) -> Option<&Race> {
        let is_c = !crate::lang::is_fortran(&self.source().spec().source);
        let find = || is_c.then(|| Race::of(self.source().kernel())).flatten();
        self.race.get_or_init(find).as_ref()
    }

    /// Whether no two runs on threads need agree.
    pub(super) fn has_no_single_result(&self) -> bool {
        self.race().is_some() || rounds_by_chance(self.source().kernel())
    }
}

/// Whether the source sums floating-point numbers on threads, or lets them take turns in any order.
fn rounds_by_chance(original: &Kernel) -> bool {
    let (mut found, mut takes_turns) = (false, false);
    let mut note = |stmt: &Stmt| {
        if let Some((directive, _)) = stmt.as_construct().filter(|_| stmt.is_exclusive()) {
            takes_turns |= directive.trim_end_matches(" update") != "omp atomic";
            stmt.walk_exprs(&mut |node| found |= node.ty().is_float());
        }
        for (_, clauses) in stmt
            .pragmas()
            .iter()
            .filter_map(|text| text.split_once("reduction"))
        {
            let is_listed = |var: &Var| {
                clauses
                    .split([':', ',', ')', '[', ' '])
                    .any(|word| word == &*var.name)
            };
            stmt.walk_exprs(&mut |node| {
                found |= node.ty().is_float() && node.root().is_some_and(is_listed)
            });
        }
    };
    let stmts = bodies_with_callees(original).into_iter().flatten();
    stmts.for_each(|stmt| stmt.walk(&mut note));
    takes_turns || found && !original.reassociate
}
