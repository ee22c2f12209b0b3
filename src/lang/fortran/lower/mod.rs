//! From Fortran's statements to the IR.
//!
//! - `a(i, j)` is `a[j - 1][i - 1]`, and a dummy array is a `restrict` pointer to its columns.
//! - A scalar dummy is a value, unless the procedure assigns to it.
//! - A node's place has the numbers of its statements where C has those of tokens.
//!
//! A variable's properties depend on code that follows its first use, so the kernel is lowered again
//! until a pass sees nothing new.

mod allocation;
mod call;
mod complex;
mod expr;
mod inputs;
mod intrinsic;
mod loops;
mod section;
mod stmt;
mod storage;
mod symbol;
mod types;

use super::file::File;
use super::syntax::text;
use super::syntax::unit::{Program, Sort, Unit};
use crate::base::error::suggestion;
use crate::lang::{Inputs, KernelSpec};
use crate::loops::ir::{
    Callee, DataModel, Expr, Kernel, Origin, Place, Stmt, Surroundings, Type, Var, VarData, VarId,
};
use crate::{Error, Result};
use rustc_hash::FxHashMap;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// The error names what is not supported.
type Lowered<T> = std::result::Result<T, String>;

/// The scope that a name belongs to, and the name there.
type Key = (usize, String);

/// The kernel, and all else that lowering found out.
pub struct Analysis {
    pub kernel: Kernel,
    pub unit: usize,
    pub inputs: Inputs,
    /// The variables that the kernel's own statements can name.
    pub named: BTreeMap<VarId, Named>,
    /// The kernel's dummy arguments, in order.
    pub dummies: Vec<Var>,
    /// For each statement, the constant expressions that were true when it was lowered.
    pub facts: BTreeMap<usize, BTreeSet<String>>,
}

/// How the source writes a variable of the IR.
#[derive(Clone, Debug, Default)]
pub struct Named {
    /// `a`, or `size(a, 1)`.
    pub text: String,
    /// Of each dimension, in Fortran's order.
    pub bounds: Vec<Bounds>,
    /// `allocatable` or `pointer`, or nothing.
    pub holder: &'static str,
    /// Whether it is declared with `:` for its bounds.
    pub has_descriptor: bool,
    /// The main program that has it with no declaration of its type.
    pub is_undeclared: bool,
    /// Whether no declaration names it.
    pub is_implicit: bool,
}

#[derive(Clone, Debug)]
pub struct Bounds {
    pub low: Expr,
    /// None for `*`.
    pub high: Option<Expr>,
}

#[derive(Clone)]
enum Symbol {
    /// The object, which for some dummies is behind a pointer.
    Scalar(Expr),
    Array(Var, Vec<Bounds>),
    /// A named constant, or an argument of a statement function.
    Value(Expr),
}

/// What the passes so far have seen.
#[derive(Clone, Default, PartialEq)]
struct Seen {
    assigned: BTreeSet<Key>,
    addressed: BTreeSet<Key>,
    named_by_opaque: BTreeSet<Key>,
    set_by_opaque: BTreeSet<Key>,
    /// Arrays that are allocated in a way that the IR does not show.
    reshaped: BTreeSet<Key>,
    /// The labels that opaque statements may jump to.
    labels: BTreeSet<u32>,
}

/// Where lowering is.
#[derive(Clone, Default)]
struct Position {
    scope: usize,
    statement: usize,
    /// Whether it is in the kernel's own statements, and not in a callee or a declaration.
    is_own: bool,
    /// The arguments of the statement function that it is in.
    formals: Vec<(String, Expr)>,
    /// The loops that stand for the array assignment that it is in.
    section: Vec<section::Walk>,
    /// The loops around, outermost first.
    loops: Vec<loops::Open>,
    /// The number of constructs around.
    nesting: usize,
}

struct Lowerer<'a> {
    file: &'a File,
    program: &'a Program,
    kernel: usize,
    known: &'a Seen,
    seen: Seen,
    at: Position,
    /// The units whose statements are being lowered, outermost first.
    callers: Vec<usize>,
    /// How many symbols are being defined, each for the sake of the one before.
    depth: usize,
    symbols: BTreeMap<Key, Lowered<Symbol>>,
    keys: FxHashMap<VarId, Key>,
    var_count: u32,
    /// Variables that have no declaration in the IR yet, with their scopes.
    locals: Vec<(usize, Var)>,
    globals: Vec<Var>,
    /// What the kernel is given beside its dummies: bounds, and arrays that others allocate.
    further_params: Vec<Var>,
    callees: BTreeMap<String, Lowered<Callee>>,
    named: BTreeMap<VarId, Named>,
    facts: BTreeMap<usize, BTreeSet<String>>,
}

/// Lowers the kernel of `file`.
pub fn analyse(file: &File, spec: &KernelSpec) -> Result<Analysis> {
    analyse_unit(file, kernel_of(file, spec)?, spec)
}

/// Lowers one of its units as the kernel.
pub fn analyse_unit(file: &File, unit: usize, spec: &KernelSpec) -> Result<Analysis> {
    let mut known = Seen::default();
    loop {
        let mut lowerer = Lowerer::new(file, unit, &known);
        let made = lowerer.lower_kernel(spec);
        if lowerer.seen != known {
            known = lowerer.seen;
            continue;
        }
        let (kernel, dummies) = made.map_err(Error::input)?;
        let (named, facts) = (lowerer.named.clone(), lowerer.facts.clone());
        let inputs = lowerer.inputs(spec, &kernel)?;
        return Ok(Analysis {
            kernel,
            unit,
            inputs,
            named,
            dummies,
            facts,
        });
    }
}

/// A main program is `main`, as in C.
fn name_of(unit: &Unit) -> &str {
    if unit.sort == Sort::Program {
        "main"
    } else {
        &unit.name
    }
}

/// The unit that the experiment names, or else the only one that can be meant.
fn kernel_of(file: &File, spec: &KernelSpec) -> Result<usize> {
    let (
        Program {
            units, statements, ..
        },
        source,
    ) = (&file.program, spec.source.display());
    let is_code = |at: &usize| {
        matches!(
            units[*at].sort,
            Sort::Program | Sort::Subroutine | Sort::Function
        )
    };
    let mut candidates: Vec<usize> = (0..file.own_units).filter(is_code).collect();
    if let Some(name) = &spec.function {
        let is_meant =
            |at: &usize| [&*units[*at].name, name_of(&units[*at])].contains(&&*name.to_lowercase());
        return candidates.iter().copied().find(is_meant).ok_or_else(|| {
            let advice = suggestion(name, candidates.iter().map(|&at| name_of(&units[at])));
            Error::input(format!(
                "`function`: {source} defines no procedure `{name}`; {advice}"
            ))
        });
    }
    let body = |at: &usize| statements[units[*at].body.clone()].iter();
    let has_do = |at: &usize| body(at).any(loops::is_do);
    let is_marked = |at: &usize| body(at).any(|own| loops::marker(own) == Some(true));
    let is_not_main = |at: &usize| units[*at].sort != Sort::Program;
    candidates.retain(|at| has_do(at) || section::may_be_in(&file.program, &units[*at]));
    for preferred in [&is_marked as &dyn Fn(&usize) -> bool, &has_do, &is_not_main] {
        if candidates.iter().any(preferred) {
            candidates.retain(preferred);
        }
    }
    let listed = |at: &usize| {
        format!(
            "`{}` ({})",
            name_of(&units[*at]),
            statements[units[*at].start].place()
        )
    };
    match candidates[..] {
        [only] => Ok(only),
        [] => Err(Error::input(format!(
            "{source} defines no procedure with a loop"
        ))),
        _ => Err(Error::input(format!(
            "{source} has several procedures with loops: {}; name one as `function` (--function)",
            candidates.iter().map(listed).collect::<Vec<_>>().join(", ")
        ))),
    }
}

impl<'a> Lowerer<'a> {
    fn new(file: &'a File, kernel: usize, known: &'a Seen) -> Self {
        let Unit { scope, start, .. } = file.program.units[kernel];
        Self {
            file,
            program: &file.program,
            kernel,
            known,
            seen: known.clone(),
            at: Position {
                scope,
                statement: start,
                is_own: true,
                ..Position::default()
            },
            callers: vec![kernel],
            depth: 0,
            symbols: BTreeMap::new(),
            keys: FxHashMap::default(),
            var_count: 0,
            locals: Vec::new(),
            globals: Vec::new(),
            further_params: Vec::new(),
            callees: BTreeMap::new(),
            named: BTreeMap::new(),
            facts: BTreeMap::new(),
        }
    }

    fn lower_kernel(&mut self, spec: &KernelSpec) -> Lowered<(Kernel, Vec<Var>)> {
        let (statements, unit) = (&self.program.statements, &self.program.units[self.kernel]);
        let (dummies, returns, body) = self.procedure(unit)?;
        let mut surroundings = Surroundings::default();
        let mut modules = self.program.scopes.iter().flat_map(|scope| &scope.uses);
        surroundings.uses_float_environment = modules.any(|used| used.module.starts_with("ieee_"));
        let words = statements
            .iter()
            .flat_map(|own| text::words(&own.written).chain(text::words(&own.text)));
        let words = words
            .map(|(_, word)| word)
            .chain(self.file.macros.keys().map(|name| &**name));
        let kernel = Kernel {
            name: name_of(unit).into(),
            params: [&dummies[..], &self.further_params].concat(),
            globals: self.globals.clone(),
            returns,
            body: loops::numbered(&body),
            no_alias: spec.no_alias,
            reassociate: spec.reassociate,
            model: DataModel::LP64,
            origin: self.origin(unit.start..unit.end + 1),
            var_count: self.var_count,
            reserved: words.map(str::to_lowercase).collect(),
            surroundings,
        };
        let has_loop = kernel.body.iter().any(|stmt| stmt.any(&mut Stmt::is_loop));
        match kernel.unsupported() {
            Some(why) if !has_loop => Err(why.to_owned()),
            _ => Ok((kernel, dummies)),
        }
    }

    /// Does `work` at another position.
    fn from<T>(&mut self, position: Position, work: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.at, position);
        let made = work(self);
        self.at = before;
        made
    }

    fn place(&self, statements: Range<usize>) -> Place {
        let first = self.program.statements.get(statements.start);
        Place {
            file: first.map(|own| own.file.clone()).unwrap_or_default(),
            line: first.map_or(0, |own| own.lines.start as u32 + 1),
            offset: statements.start,
            end: statements.end,
            ..Place::default()
        }
    }

    fn origin(&self, statements: Range<usize>) -> Origin {
        self.place(statements).into()
    }

    /// The place of the statement that is being lowered.
    fn here(&self) -> Place {
        self.place(self.at.statement..self.at.statement + 1)
    }

    /// "k.f90:7: `where` is not supported"
    fn refusal(&self, what: &str) -> String {
        format!("{}: {what} is not supported", Origin::from(self.here()))
    }

    /// A local variable that the source does not have.
    fn variable(&mut self, name: &str, ty: Type) -> Var {
        self.var_count += 1;
        VarData::local(VarId(self.var_count - 1), name.into(), ty).into()
    }

    /// Notes something constant on which the meaning of this statement depends.
    fn rely_on(&mut self, fact: String) {
        if self.at.is_own {
            self.facts
                .entry(self.at.statement)
                .or_default()
                .insert(fact);
        }
    }
}
