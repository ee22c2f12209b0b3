//! Every procedure of a file, for a program whose nests may run as C in place of their own code.
//!
//! ```fortran
//! block
//!   integer(8) :: itercomp_room(40)
//!   integer :: itercomp_next
//!   itercomp_next = 0
//!   call itercomp_begin_0(itercomp_next, itercomp_room, n, a)
//!   if (itercomp_next /= 1) then
//!     do i = 1, n ...
//!     if (itercomp_next == 2) call itercomp_end_0(itercomp_next, itercomp_room, n, a)
//!   end if
//! end block
//! ```

use super::anchors;
use super::file::File;
use super::layout::{self, Edit, Manner};
use super::lower::{self, Analysis};
use super::pins::{self, Pins};
use super::print::Line;
use super::syntax::kind::{self, Kind};
use super::syntax::unit::{Meaning, Sort};
use super::types::is_logical;
use crate::Result;
use crate::base::files;
use crate::lang::KernelSpec;
use crate::loops::ir::{Callee, Definition, Expr, ExprKind, Function, Kernel, Stmt, Var};
use std::ops::Range;
use std::rc::Rc;

/// A procedure that the file itself defines.
pub struct Procedure {
    /// The intrinsics that C can compute to the same bits are functions with a body here.
    pub kernel: Kernel,
    file: Rc<File>,
    analysis: Analysis,
    spec: KernelSpec,
}

/// A nest's place in its file, and what it hands to C.
#[derive(Clone)]
pub struct Site {
    file: Rc<File>,
    statements: Range<usize>,
    lines: Range<usize>,
    pins: Vec<Vec<u8>>,
    arguments: Vec<String>,
    /// The arrays that may have gaps between their elements.
    strided: Vec<String>,
}

/// The procedures that can be lowered, in order.
pub fn procedures(spec: &KernelSpec) -> Result<Vec<Procedure>> {
    let file = Rc::new(File::new(spec, files::read(&spec.resolve(&spec.source))?)?);
    let lowered = |unit: usize| {
        let analysis = lower::analyse_unit(&file, unit, spec).ok()?;
        let kernel = Kernel {
            body: with_bodies(&analysis.kernel.body),
            ..analysis.kernel.clone()
        };
        Some(Procedure {
            kernel,
            file: file.clone(),
            analysis,
            spec: spec.clone(),
        })
    };
    let is_code = |unit: &usize| {
        !matches!(
            file.program.units[*unit].sort,
            Sort::Module | Sort::BlockData
        )
    };
    Ok((0..file.own_units)
        .filter(is_code)
        .filter_map(lowered)
        .collect())
}

/// Whether a stand-in's body gives the very value of the intrinsic, whatever its arguments.
fn is_exact(function: &Function) -> bool {
    let mut rounds = false;
    for stmt in &function.body {
        stmt.walk_exprs(&mut |own| {
            rounds |= matches!(own.kind(), ExprKind::Call(Callee::Math(own), _) if !own.is_exact())
        });
    }
    let is_whole = function.params.iter().all(|own| own.ty.is_int());
    match &*function.name {
        // A compiler works out a constant in either language alike.
        _ if function.params.is_empty() => function.returns.is_arithmetic(),
        "**" | "nint" | "floor" | "ceiling" => !rounds && function.returns.is_arithmetic(),
        name => is_whole && matches!(name, "modulo" | "sign" | "dim"),
    }
}

fn with_bodies(stmts: &[Stmt]) -> Vec<Stmt> {
    fn changed(expr: &Expr) -> Expr {
        let expr = expr.map_children(&mut changed);
        let ExprKind::Call(Callee::Defined(function), arguments) = expr.kind() else {
            return expr;
        };
        let mut own = Function {
            body: with_bodies(&function.body),
            ..Function::clone(function)
        };
        if own.definition == Definition::Library && is_exact(&own) {
            let number = own
                .params
                .first()
                .map_or(String::new(), |param| param.id.0.to_string());
            own.name = format!("fortran_{}{number}", own.name.replace("**", "power")).into();
            own.definition = Definition::Prototyped;
        }
        let call = ExprKind::Call(Callee::Defined(own.into()), arguments.clone());
        Expr::new(call, expr.ty().clone()).at(expr.origin().clone())
    }
    stmts
        .iter()
        .map(|stmt| stmt.map_exprs(&mut changed))
        .collect()
}

/// Why C would not do what the statement does.
fn foreign(stmt: &Stmt) -> Option<String> {
    let mut found = None;
    stmt.walk_exprs(&mut |expr| {
        found = found.take().or(match expr.kind() {
            ExprKind::Call(Callee::Defined(own), _) if own.definition == Definition::Library => {
                Some(format!("C may give another value for its `{}`", own.name))
            }
            ExprKind::Call(Callee::Defined(own), _) => own.body.iter().find_map(foreign),
            ExprKind::Index(..) if is_logical(expr.ty()) => {
                Some("it has logical values in memory".to_owned())
            }
            _ => None,
        })
    });
    found
}

impl Procedure {
    /// Why no `block` with calls can stand around the statements.
    fn obstacle(&self, nest: &Stmt, statements: &Range<usize>) -> Option<&'static str> {
        let (all, unit) = (
            &self.file.program.statements,
            &self.file.program.units[self.analysis.unit],
        );
        let prefixes = all[unit.start]
            .text
            .split(&unit.name)
            .next()
            .unwrap_or_default();
        let (mut is_part, mut is_concurrent) = (false, false);
        self.kernel.walk(&mut |outer| {
            let place = outer.origin().place().filter(|_| !outer.is(nest) && outer.any(&mut |own| own.is(nest)));
            is_part |= place.is_some_and(|own| own.offset == statements.start || own.end == statements.end && outer.is_loop());
            is_concurrent |= place.is_some_and(|own| matches!(kind::of(&all[own.offset].text), Kind::Do(_, control) if control.starts_with("concurrent")));
        });
        let has_jumps = self.kernel.unsupported().is_some()
            || all[unit.body.clone()]
                .iter()
                .any(|own| own.text.contains("goto"));
        let may_be_target = has_jumps && all[statements.start].label.is_some();
        match () {
            () if nest.as_for().is_none_or(|own| own.name.is_none()) => {
                Some("it does not count, or has a directive")
            }
            () if is_concurrent || prefixes.contains("pure") || prefixes.contains("elemental") => {
                Some("only pure procedures can be called there")
            }
            () if is_part => Some("it shares a statement with the construct around it"),
            () if may_be_target => Some("a jump may lead to its label"),
            () => None,
        }
    }

    /// The site of a nest whose versions take `inputs`. The error says why it has to stay as it is.
    pub fn site(&self, nest: &Stmt, inputs: &[&Var]) -> Result<Site, String> {
        let (file, program) = (&*self.file, &self.file.program);
        let statements = crate::lang::c::splice::tokens(nest);
        if let Some(why) = self
            .obstacle(nest, &statements)
            .map(String::from)
            .or_else(|| foreign(nest))
        {
            return Err(why);
        }
        let lines = layout::lines_of(file, statements.clone())
            .ok_or("it shares a line, or is in an included file")?;
        let (mut arguments, mut strided) = (Vec::new(), Vec::new());
        for var in inputs {
            let named = self
                .analysis
                .named
                .get(&var.id)
                .ok_or_else(|| format!("`{}` is no variable of the source", var.name))?;
            let is_optional =
                match program.meaning(program.units[self.analysis.unit].scope, &named.text) {
                    Meaning::Declared(scope, name) => program
                        .entity(scope, &name)
                        .is_some_and(|own| own.has("optional")),
                    _ => false,
                };
            let rows = var
                .ty
                .element()
                .map(|row| row.dimensions().0)
                .unwrap_or_default();
            let is_unsteady = rows
                .iter()
                .any(|own| own.any(&mut |part| part.as_var().is_some_and(|var| var.set_elsewhere)));
            if is_optional || is_unsteady {
                return Err(format!(
                    "`{}` is optional, or its bounds may have changed",
                    var.name
                ));
            }
            strided.extend(
                (named.has_descriptor && named.holder != "allocatable").then(|| named.text.clone()),
            );
            arguments.push(named.text.clone());
        }
        let expansions = pins::expansions(file, &self.spec, &self.analysis)
            .map_err(|error| error.to_string())?;
        let mut pins = Pins {
            file,
            analysis: &self.analysis,
            expansions: &expansions,
            made: Default::default(),
        };
        let manner = Manner::of(file, &program.statements[statements.clone()], &[]);
        let pins = pins
            .assertions(statements.clone(), lines.clone())
            .into_iter()
            .chain(anchors::for_block(file, &self.analysis, statements.clone()))
            .flat_map(|line| manner.line(line))
            .collect();
        Ok(Site {
            file: self.file.clone(),
            statements,
            lines,
            pins,
            arguments,
            strided,
        })
    }
}

impl Site {
    /// The 64-bit words that C may keep between its two functions.
    pub fn room(inputs: usize) -> usize {
        32 + 3 * inputs
    }

    /// The file with `itercomp_begin_N` and `itercomp_end_N` called around each of its sites, which has that number.
    pub fn spliced(text: &[u8], sites: &[(usize, &Self)]) -> Vec<u8> {
        let edits = sites
            .iter()
            .flat_map(|(number, site)| site.edits(*number))
            .collect();
        sites
            .first()
            .map_or(text.to_vec(), |(_, site)| layout::apply(&site.file, edits))
    }

    fn edits(&self, number: usize) -> [Edit; 2] {
        let manner = Manner::of(
            &self.file,
            &self.file.program.statements[self.statements.clone()],
            &[],
        );
        let arguments: String = self
            .arguments
            .iter()
            .map(|own| format!(", {own}"))
            .collect();
        let call = |name: &str| {
            format!("call itercomp_{name}_{number}(itercomp_next, itercomp_room{arguments})")
        };
        let tests: Vec<_> = self
            .strided
            .iter()
            .map(|own| format!("is_contiguous({own})"))
            .collect();
        let guard = if tests.is_empty() {
            String::new()
        } else {
            format!("if ({}) ", tests.join(" .and. "))
        };
        let before = [
            "block".to_owned(),
            format!(
                "integer(8) :: itercomp_room({})",
                Self::room(self.arguments.len())
            ),
            "integer(4) :: itercomp_next".to_owned(),
            format!("external itercomp_begin_{number}, itercomp_end_{number}"),
            "itercomp_next = 0".to_owned(),
            guard + &call("begin"),
            "if (itercomp_next /= 1) then".to_owned(),
        ];
        let after = [
            format!("if (itercomp_next == 2) {}", call("end")),
            "end if".to_owned(),
            "end block".to_owned(),
        ];
        let laid = |texts: &[String]| {
            texts
                .iter()
                .flat_map(|own| manner.line(Line::Code(0, own.clone())))
                .collect::<Vec<_>>()
        };
        [
            Edit {
                lines: self.lines.start..self.lines.start,
                text: [self.pins.clone(), laid(&before)].concat(),
            },
            Edit {
                lines: self.lines.end..self.lines.end,
                text: laid(&after),
            },
        ]
    }
}
