//! The source's own OpenMP directives.
//!
//! Steps reason about the loop as if it ran in order, and put some iterations outside the directive.
//! That is right only if the directive changes nothing that the program can see. `private(t)` does
//! change something if `t` is read after the loop: it keeps its old value. Such a loop must stay as it is.

use std::collections::BTreeSet;

use super::tidy;
use crate::loops::dependence::{
    Flow, Memory, Node, Overlap, Pragma, Writes, accesses_within, reads,
};
use crate::loops::ir::{BinOp, Callee, Expr, ExprKind, For, Kernel, Name, Origin, Stmt, Var};
use crate::loops::transform::callees::with_callees;
use crate::loops::transform::openmp::{self, Clause, Directive};
use crate::loops::transform::per_thread;

/// Clauses that only tune how a loop runs.
pub const HINTS: [&str; 9] = [
    "schedule",
    "num_threads",
    "if",
    "proc_bind",
    "simdlen",
    "order",
    "aligned",
    "nontemporal",
    "collapse",
];

/// Directives at which the threads of a team meet, or pass data on.
const WAITING: [&str; 6] = ["barrier", "flush", "for", "single", "sections", "ordered"];

/// A loop of the source, in its place.
pub struct Directed<'a> {
    pub kernel: &'a Kernel,
    pub memory: &'a Memory,
    pub stmt: &'a Stmt,
    pub source: &'a For,
    /// What follows the loop.
    pub after: &'a Flow,
}

impl Directed<'_> {
    /// The error says why the loop must stay as it is.
    pub fn check(&self, text: &str) -> Result<(), String> {
        let Some(directive) = Directive::parse(text) else {
            let but = match Directive::of_shared_loop(text) {
                Some(_) if openmp::covered_loops(text) == 1 => "; tile or unroll the loop first",
                _ => "",
            };
            return match openmp::is_directive(text) {
                true => Err(format!(
                    "`#pragma {text}` works together with the code around it{but}"
                )),
                false => Ok(()),
            };
        };
        for clause in &directive.clauses {
            self.check_clause(clause, &directive)
                .map_err(|why| format!("its clause `{clause}` {why}"))?;
        }
        self.check_counters(&directive, openmp::covered_loops(text))?;
        let mut nodes = Vec::new();
        self.stmt.walk_exprs(&mut |node| nodes.push(node));
        match per_thread::cause(nodes, &self.kernel.surroundings) {
            Some(cause) if directive.has_threads() => Err(format!(
                "`#pragma {}` decides which thread runs an iteration, and {cause}",
                directive.name
            )),
            _ => Ok(()),
        }
    }

    pub fn check_clause(&self, clause: &Clause, directive: &Directive) -> Result<(), String> {
        let is_name = |item: &str| openmp::words(item).eq([item]);
        match &*clause.name {
            _ if clause.may_act(&self.kernel.surroundings) => Err(
                "may have a side effect, or a macro hides it; use plain variables or numbers"
                    .into(),
            ),
            "shared" => Ok(()),
            "default" if ["none", "shared"].contains(&&*clause.arguments) => Ok(()),
            name if HINTS.contains(&name) => Ok(()),
            name if clause.makes_copies()
                && clause.variables().all(is_name)
                && clause.modifier().is_some() == (name == "reduction") =>
            {
                let mut used = clause.variables().filter_map(|name| self.variable(name));
                used.try_for_each(|var| self.check_copy(clause, directive, &var))
            }
            _ => Err("is about the iterations as they are; remove it".into()),
        }
    }

    /// Whether the loop does to a copy of `var` for each thread what it would do to `var` itself.
    fn check_copy(&self, clause: &Clause, directive: &Directive, var: &Var) -> Result<(), String> {
        let (name, flow) = (&var.name, Flow::of_all(&self.source.body));
        let is_last = directive.listed("lastprivate").any(|own| own == &**name);
        let why = match &*clause.name {
            _ if !self.may_write(var) && !is_last => return Ok(()),
            "reduction" => return self.check_reduction(clause, var),
            _ if !var.ty.is_scalar() => {
                format!("gives each thread its own `{name}`; declare that inside the loop")
            }
            _ if *var == self.source.var => return Ok(()),
            "firstprivate" if flow.exposes(var) || var.address_taken => {
                format!("lets each thread carry its own `{name}` from one iteration to the next")
            }
            _ if is_last && (flow.exposes(var) || !flow.sets(var) || var.address_taken) => {
                format!("needs each iteration to set `{name}` before it reads it")
            }
            _ if !is_last && self.after.needs(var) => format!(
                "leaves `{name}` as it was for the code that follows; declare it inside the loop"
            ),
            _ => return Ok(()),
        };
        Err(why)
    }

    fn check_reduction(&self, clause: &Clause, var: &Var) -> Result<(), String> {
        let op = clause.modifier().and_then(operator);
        let accesses = accesses_within(&tidy::with_extrema(&self.source.body));
        let own = reads(&var.expr());
        let only_accumulates = var.ty.is_scalar()
            && op.is_some()
            && accesses.iter().all(|access| {
                self.memory.overlap(&own[0], access) == Overlap::Never
                    || access.scalar() == Some(var) && access.reduction == op
            });
        if !only_accumulates {
            Err(format!(
                "gives each thread its own `{}`, and the loop may do more than accumulate into that",
                var.name
            ))
        } else if var.ty.is_float() && !self.kernel.reassociate {
            Err("rounds by how the iterations fall to the threads; set `reassociate = true` in [kernel], \
                 if the result may be rounded differently".into())
        } else {
            Ok(())
        }
    }

    /// Threads count in copies of the counters, though no clause says so.
    fn check_counters(&self, directive: &Directive, covered: usize) -> Result<(), String> {
        let mut loops = Vec::new();
        self.stmt.walk(&mut |stmt| loops.extend(stmt.as_for()));
        let is_lost = |counted: &&For| {
            let is_last = |name| name == &*counted.var.name;
            !counted.declares
                && self.after.needs(&counted.var)
                && !directive.listed("lastprivate").any(is_last)
        };
        match loops.into_iter().take(covered).find(is_lost) {
            Some(counted) if directive.has_threads() => Err(format!(
                "`#pragma {}` leaves `{}` as it was for the code that follows; declare it in the loop's header",
                directive.name, counted.var.name
            )),
            _ => Ok(()),
        }
    }

    /// The variable of that name which the loop uses, and does not declare.
    fn variable(&self, name: &str) -> Option<Var> {
        let mut used = Vec::new();
        self.stmt
            .walk(&mut |stmt| used.extend(stmt.as_for().map(|own| &own.var)));
        self.stmt.walk_exprs(&mut |node| used.extend(node.as_var()));
        let is_own = |var: &Var| self.stmt.any(&mut |stmt| stmt.declared() == Some(var));
        let found = used
            .into_iter()
            .find(|var| *var.name == *name && !is_own(var));
        found.cloned()
    }

    fn may_write(&self, var: &Var) -> bool {
        let mut element = var.expr();
        while element.ty().is_array() {
            element = element.index(Expr::int(0));
        }
        !Writes::of_stmts(self.memory, std::slice::from_ref(self.stmt)).keeps(&element)
    }
}

fn operator(symbol: &str) -> Option<BinOp> {
    let symbol = if symbol == "-" { "+" } else { symbol };
    let known = openmp::REDUCTIONS.iter().find(|(_, own)| *own == symbol);
    known.map(|(op, _)| *op)
}

/// The names of the scalars that a nest declares or assigns. A rewrite may rename or remove them.
pub fn changing_names(nest: &Stmt) -> BTreeSet<Name> {
    let accesses = accesses_within(std::slice::from_ref(nest));
    let written = accesses.iter().filter(|access| access.writes);
    let mut vars: Vec<&Var> = written.filter_map(|access| access.scalar()).collect();
    nest.walk(&mut |stmt| vars.extend(stmt.declared()));
    vars.iter().map(|var| var.name.clone()).collect()
}

/// A checked pragma for the loop with this `body`, without what no longer matters or may soon be untrue.
pub fn lifted(text: &Name, body: &[Node], changing: &BTreeSet<Name>, is_outermost: bool) -> Pragma {
    let Some(mut directive) = Directive::parse(text) else {
        let text = text.clone();
        return Pragma::Text {
            text,
            vouched: true,
        };
    };
    let (before, written) = (directive.to_string(), written_names(body));
    directive.retain_variables(|clause, name| match clause {
        "shared" => !changing.contains(name),
        "firstprivate" => !changing.contains(name) || written.contains(name),
        _ => written.contains(name),
    });
    directive.clauses.retain(|clause| {
        let is_stale = openmp::words(&clause.arguments).any(|word| changing.contains(word));
        clause.name != "default" && !(HINTS.contains(&&*clause.name) && is_stale)
    });
    // A loop around this one may give such a variable another name.
    let copies = directive.clauses.iter().filter(|own| own.makes_copies());
    let writes_copy = copies
        .flat_map(Clause::variables)
        .any(|name| written.contains(name));
    let after = directive.to_string();
    Pragma::Text {
        vouched: openmp::covered_loops(text) == 1 && (is_outermost || !writes_copy),
        text: if after == before {
            text.clone()
        } else {
            after.into()
        },
    }
}

/// The scalars from outside that the nodes assign.
fn written_names(nodes: &[Node]) -> BTreeSet<Name> {
    let mut declared = Vec::new();
    for node in nodes {
        node.walk(&mut |inner| match inner {
            Node::Code(code) => declared.extend(code.stmt.declared()),
            Node::Loop(_) | Node::Guard(_) => {}
        });
    }
    let accesses = nodes.iter().flat_map(Node::accesses);
    accesses
        .filter_map(|access| access.scalar().filter(|_| access.writes).cloned())
        .filter(|var| !declared.contains(&var))
        .map(|var| var.name.clone())
        .collect()
}

/// A construct in the statement, or one that makes threads wait for each other in what it calls.
pub fn construct_in(stmt: &Stmt) -> Option<(Name, Origin)> {
    let mut found = None;
    stmt.walk(&mut |inner| {
        if let Some((text, _)) = inner.as_construct() {
            found.get_or_insert((text.clone(), inner.origin().clone()));
        }
    });
    let mut nodes = Vec::new();
    stmt.walk_exprs(&mut |node| nodes.push(node));
    for node in with_callees(nodes) {
        let ExprKind::Call(Callee::Defined(function), _) = node.kind() else {
            continue;
        };
        for own in &function.body {
            own.walk(&mut |inner| {
                let waits = |text: &&Name| {
                    let name = openmp::words(text).nth(1).unwrap_or_default();
                    openmp::is_directive(text) && WAITING.contains(&name)
                };
                if let Some(text) = inner.pragmas().iter().find(waits) {
                    found.get_or_insert((text.clone(), inner.origin().clone()));
                }
            });
        }
    }
    found
}

/// Whether a directive in the statement starts threads.
pub fn starts_threads(stmt: &Stmt) -> bool {
    let starts = |text: &Name| Directive::parse(text).is_some_and(|own| own.has_threads());
    stmt.any(&mut |inner| inner.pragmas().iter().any(starts))
}
