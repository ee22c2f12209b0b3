//! The program around a kernel that runs on the host.
//!
//! C's harness moves the data. It calls `itercomp_fortran`, which is added to the user's file, in the module
//! that has the kernel. A kernel in no module is put into one, and a main program that contains it becomes one.

use super::file::{BYTE_ORDER_MARK, File};
use super::layout::{self, Edit};
use super::lower::{Analysis, Named};
use super::syntax::unit::{Sort, Unit};
use super::types::{CHARACTER, is_logical};
use crate::lang::harness::{Driver, Object};
use crate::loops::ir::{Expr, Storage, Type, Var};
use crate::{Error, Result};

const MODULE: &str = "module itercomp_host";

/// What the harness calls the variant's file with: one Fortran dummy, and one argument in C.
struct Slot {
    declaration: String,
    argument: String,
}

pub struct Wrapper<'a> {
    pub file: &'a File,
    pub analysis: &'a Analysis,
    pub driver: &'a Driver<'a>,
}

fn type_name(ty: &Type) -> String {
    let base = match ty {
        _ if *ty == CHARACTER => "character",
        _ if is_logical(ty) => "logical",
        Type::Struct(complex) => return complex.name.to_string(),
        Type::Float(_) => "real",
        _ => "integer",
    };
    format!("{base}({})", ty.bytes().unwrap_or(0))
}

fn element(var: &Var) -> &Type {
    var.ty.element().unwrap_or(&var.ty).dimensions().1
}

impl Wrapper<'_> {
    fn unit(&self) -> &Unit {
        &self.file.program.units[self.analysis.unit]
    }

    fn named(&self, var: &Var) -> Named {
        self.analysis
            .named
            .get(&var.id)
            .cloned()
            .unwrap_or_default()
    }

    /// `(1:10, 0:5)`, for an array with a descriptor.
    fn shape(&self, named: &Named) -> String {
        let value = |own: &Expr| {
            own.eval(&|var| self.driver.workload.scalar(var))
                .and_then(|own| own.as_int())
                .unwrap_or(0)
        };
        let range = |own: &super::lower::Bounds| {
            format!("{}:{}", value(&own.low), own.high.as_ref().map_or(1, value))
        };
        format!(
            "({})",
            named
                .bounds
                .iter()
                .map(range)
                .collect::<Vec<_>>()
                .join(", ")
        )
    }

    /// The objects that live in Fortran's memory, with their numbers. C is told their addresses at the start.
    fn located(&self) -> impl Iterator<Item = (usize, &Object)> {
        self.driver
            .layout
            .objects
            .iter()
            .enumerate()
            .filter(|(_, object)| {
                let named = self.analysis.named.get(&object.var.id);
                named.is_some_and(|own| {
                    object.var.storage == Storage::Global || !own.holder.is_empty()
                })
            })
    }

    fn slots(&self) -> Vec<Slot> {
        let in_arena = |offset: u64| format!("itercomp_arena + {offset}");
        let dummy = |(at, var): (usize, &Var)| {
            let (named, ty) = (self.named(var), type_name(element(var)));
            let shape = match () {
                () if named.bounds.is_empty() || !named.holder.is_empty() => String::new(),
                () if named.has_descriptor => self.shape(&named),
                () => "(*)".to_owned(),
            };
            let argument = match (
                self.driver.layout.address(var),
                self.driver.workload.scalar(var),
            ) {
                (Some(address), _) => in_arena(address - self.driver.layout.start),
                (None, value) => {
                    let value = value
                        .and_then(|own| Expr::constant(own, &var.ty))
                        .unwrap_or_else(|| Expr::int(0));
                    let bits = 8 * var.ty.bytes().unwrap_or(0);
                    let ty = if var.ty.is_float() {
                        var.ty.to_string()
                    } else {
                        format!("__INT{bits}_TYPE__")
                    };
                    format!("&({ty}){{{value}}}")
                }
            };
            Slot {
                declaration: format!("{ty} itercomp_{at}{shape}"),
                argument,
            }
        };
        let result = self.driver.extras.first().map(|(_, ty, offset)| Slot {
            declaration: format!("{} itercomp_result", type_name(ty)),
            argument: in_arena(*offset),
        });
        self.analysis
            .dummies
            .iter()
            .enumerate()
            .map(dummy)
            .chain(result)
            .collect()
    }

    /// The C that follows the harness's own.
    pub fn calls(&self) -> String {
        let locators = self.located().map(|(at, _)| {
            format!("void itercomp_at{at}_(char *itercomp_p) {{ itercomp_objects[{at}].itercomp_global = itercomp_p; }}\n")
        });
        let start = format!(
            "__attribute__((__constructor__)) static void itercomp_locate(void) {{ itercomp_fortran(&(int){{0}}{}); }}\n",
            self.arguments()
        );
        locators.chain([self.call(), start]).collect()
    }

    fn arguments(&self) -> String {
        self.slots()
            .iter()
            .map(|own| format!(", {}", own.argument))
            .collect()
    }

    fn call(&self) -> String {
        format!(
            "void itercomp_fortran(int *{});\nvoid itercomp_call(void) {{ itercomp_fortran(&(int){{1}}{}); }}\n",
            ", void *".repeat(self.slots().len()),
            self.arguments()
        )
    }

    /// All the C on a simulated machine, where the data are in place already.
    pub fn bare_call(&self) -> Result<String> {
        let mut objects = self
            .driver
            .layout
            .objects
            .iter()
            .filter(|own| own.var.storage == Storage::Global);
        match objects.next().or(self.located().map(|(_, own)| own).next()) {
            Some(Object { var, .. }) => Err(Error::input(format!(
                "{}: on this evaluator a Fortran kernel's data must be plain arguments, and `{}` is not; use `model` or `native`",
                var.origin, var.name
            ))),
            None => Ok(format!(
                "#define itercomp_arena ((char *){:#x}ul)\n{}",
                self.driver.layout.start,
                self.call()
            )),
        }
    }

    /// The statements that allocate an object if it needs that, and give C its address.
    fn locate(&self, at: usize, object: &Object, name: &str) -> Vec<String> {
        let named = self.named(&object.var);
        let allocation =
            (!named.holder.is_empty()).then(|| format!("allocate({name}{})", self.shape(&named)));
        allocation
            .into_iter()
            .chain([format!("call itercomp_at{at}({name})")])
            .collect()
    }

    /// A procedure with the kernel's declarations, and so with its view of modules and common blocks.
    fn locator(&self) -> Vec<String> {
        let (unit, all) = (self.unit(), &self.file.program.statements);
        let own = all[unit.declarations.clone()]
            .iter()
            .filter(|own| unit.sort != Sort::Program && own.label.is_none() && !own.is_directive);
        let mut lines = vec![format!(
            "subroutine itercomp_globals({})",
            unit.dummies.join(", ")
        )];
        lines.extend(own.map(|own| own.written.clone()));
        for (at, object) in self
            .located()
            .filter(|(_, object)| !self.analysis.dummies.contains(&object.var))
        {
            lines.extend(self.locate(at, object, &self.named(&object.var).text));
        }
        lines.push("end subroutine".to_owned());
        lines
    }

    /// `itercomp_fortran`, which locates the objects if its first argument is 0, and else calls the kernel.
    fn procedures(&self) -> Vec<String> {
        let (unit, slots, dummies) = (self.unit(), self.slots(), &self.analysis.dummies);
        let names = slots
            .iter()
            .map(|own| own.declaration.split([' ', '(']).nth(2).unwrap_or_default());
        let (mut declarations, mut starts, mut actuals) = (Vec::new(), Vec::new(), Vec::new());
        for (position, var) in dummies.iter().enumerate() {
            let named = self.named(var);
            let located = self.located().find(|(_, object)| object.var == *var);
            let name = format!(
                "itercomp_{}{position}",
                if located.is_some() { "own" } else { "" }
            );
            if let Some((at, object)) = located {
                let shape = vec![":"; named.bounds.len()].join(", ");
                declarations.push(format!(
                    "{}, {}, save :: {name}({shape})",
                    type_name(element(var)),
                    named.holder
                ));
                starts.extend(self.locate(at, object, &name));
            }
            actuals.push(name);
        }
        let has_globals = self
            .located()
            .any(|(_, object)| !dummies.contains(&object.var));
        let actuals = actuals.join(", ");
        starts.extend(has_globals.then(|| format!("call itercomp_globals({actuals})")));
        let scope = &self.file.program.scopes[unit.scope];
        let allocated = scope
            .entities
            .iter()
            .filter(|(_, own)| unit.sort == Sort::Program && own.has("allocatable"));
        let call = match unit.sort {
            Sort::Program => "call itercomp_main".to_owned(),
            Sort::Function => format!("itercomp_result = {}({actuals})", unit.name),
            _ => format!("call {}({actuals})", unit.name),
        };
        [
            vec![format!(
                "subroutine itercomp_fortran({}) bind(c)",
                ["itercomp_runs"]
                    .into_iter()
                    .chain(names)
                    .collect::<Vec<_>>()
                    .join(", ")
            )],
            vec!["integer(4) itercomp_runs".to_owned()],
            slots.iter().map(|own| own.declaration.clone()).collect(),
            declarations,
            vec!["if (itercomp_runs == 0) then".to_owned()],
            starts,
            vec!["else".to_owned()],
            allocated
                .map(|(name, _)| format!("if (allocated({name})) deallocate({name})"))
                .collect(),
            vec![call, "end if".to_owned(), "end subroutine".to_owned()],
            if has_globals {
                self.locator()
            } else {
                Vec::new()
            },
        ]
        .concat()
    }

    /// An edit at statement `at`, which `place` makes from that statement's lines.
    fn edit(
        &self,
        at: usize,
        place: fn(std::ops::Range<usize>) -> std::ops::Range<usize>,
        statements: &[impl AsRef<str>],
    ) -> Result<Edit> {
        let (all, form) = (&self.file.program.statements, self.file.reading.form);
        let starts_line =
            at == 0 || !all[at - 1].is_own || all[at - 1].lines.end <= all[at].lines.start;
        let is_before = place(1..2) == (1..1) && starts_line && all[at].is_own;
        let lines = layout::lines_of(self.file, at..at + 1)
            .or(is_before.then(|| all[at].lines.clone()))
            .ok_or_else(|| {
                Error::input(format!(
                    "{}: to be run, this statement needs a line of its own in the kernel's file",
                    all[at].place()
                ))
            })?;
        let label = all[at].label.filter(|_| place(1..2) == (1..2));
        let kept = label
            .into_iter()
            .flat_map(|label| form.statement(Some(label), 6, "continue"));
        let made = statements
            .iter()
            .flat_map(|own| form.statement(None, 6, own.as_ref()));
        Ok(Edit {
            lines: place(lines),
            text: kept.chain(made).map(String::into_bytes).collect(),
        })
    }

    fn before(&self, at: usize, statements: &[impl AsRef<str>]) -> Result<Edit> {
        self.edit(at, |lines| lines.start..lines.start, statements)
    }

    fn instead(&self, at: usize, statements: &[impl AsRef<str>]) -> Result<Edit> {
        self.edit(at, |lines| lines, statements)
    }

    fn header(&self, main: &Unit, statement: &str) -> Result<Edit> {
        match main.declarations.start > main.start {
            true => self.instead(main.start, &[statement]),
            false => self.before(main.start, &[statement]),
        }
    }

    /// The edits that make a main program a module, with its statements as the procedure `itercomp_main`.
    fn main_as_module(&self, main: &Unit, ending: Vec<String>) -> Result<Vec<Edit>> {
        let globals = self
            .analysis
            .kernel
            .globals
            .iter()
            .map(|var| (var, self.named(var)));
        let typed = globals
            .filter(|(_, named)| named.is_undeclared)
            .map(|(var, named)| format!("{} {}", type_name(element(var)), named.text));
        let opening: Vec<String> = typed
            .chain(["private", "contains", "subroutine itercomp_main"].map(String::from))
            .collect();
        let mut edits = vec![
            self.header(main, MODULE)?,
            self.before(main.body.start, &opening)?,
        ];
        let last = main
            .body
            .clone()
            .next_back()
            .filter(|at| self.file.program.statements[*at].text == "stop");
        edits.extend(last.map(|at| self.instead(at, &["return"])).transpose()?);
        let closing = vec!["end subroutine".to_owned()];
        if main.body.end < main.end {
            edits.extend([
                self.instead(main.body.end, &closing)?,
                self.instead(main.end, &ending)?,
            ]);
        } else {
            edits.push(self.instead(main.end, &[closing, ending].concat())?);
        }
        Ok(edits)
    }

    /// The file after `edits` and the harness's own.
    pub fn source(&self, edits: Vec<Edit>) -> Result<Vec<u8>> {
        let (units, unit) = (&self.file.program.units[..self.file.own_units], self.unit());
        let top = unit.host.map_or(unit, |host| &units[host]);
        if unit.host.is_some() && !matches!(top.sort, Sort::Module | Sort::Program) {
            return Err(Error::input(format!(
                "`{}` cannot be called from outside `{1}`, which contains it; move it out, or take `{1}` as the kernel",
                unit.name, top.name
            )));
        }
        let ending = [self.procedures(), vec!["end module".to_owned()]].concat();
        let mut own = match top.sort {
            Sort::Program => self.main_as_module(top, ending)?,
            Sort::Module => vec![self.before(top.end, &self.procedures())?],
            _ => vec![
                self.before(top.start, &[MODULE, "contains"])?,
                self.edit(top.end, |lines| lines.end..lines.end, &ending)?,
            ],
        };
        for main in units
            .iter()
            .filter(|own| own.sort == Sort::Program && top.sort != Sort::Program)
        {
            own.extend([
                self.header(main, "subroutine itercomp_main")?,
                self.instead(main.end, &["end subroutine"])?,
            ]);
        }
        let mut text = layout::apply(self.file, own.into_iter().chain(edits).collect());
        if let Some(at) = text.windows(3).position(|own| own == BYTE_ORDER_MARK) {
            text.drain(at..at + 3);
        }
        Ok(text)
    }
}
