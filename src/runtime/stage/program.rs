//! A staged kernel as lines of C, and the tests that make it safe.
//!
//! A subscript is first written bare. One that cannot then be proved in range gets a test, and the proofs are
//! made again on the new text, until every bare subscript is proved in the text that is compiled.

use super::call::{Dimension, Signature, Slot};
use crate::base::error::Result;
use crate::lang::c::CSource;
use crate::lang::{KernelSpec, Source};
use crate::loops::ir::{Expr, Kernel};
use crate::loops::transform::Transformer;
use std::panic::Location;

pub const FUNCTION: &str = "kernel";
pub const FILE: &str = "kernel.c";
/// The kernel's last parameter, if it has tests. It gets the number of the last line whose test failed.
pub const FAULT: &str = "itercomp_fault";
/// The lines before the first statement.
const HEAD_LINES: usize = 5;

/// What must hold before a statement runs.
#[derive(Clone, PartialEq)]
pub struct Test {
    pub condition: String,
    /// The element whose subscripts it is about. Then a proof can take its place.
    pub element: Option<String>,
}

pub struct Line {
    pub depth: usize,
    pub text: String,
    /// Each may rely on those before it.
    pub tests: Vec<Test>,
    /// The Rust code that made it.
    pub origin: &'static Location<'static>,
}

#[derive(Default)]
pub struct Program {
    pub signature: Signature,
    /// The type and the name of the variable to return.
    pub result: Option<(&'static str, String)>,
    pub lines: Vec<Line>,
    pub uses_mathematics: bool,
}

/// A program that has been read and proved safe.
pub struct Proved {
    pub source: CSource,
    pub transformer: Transformer,
    /// By the number that a failed test leaves, less 1.
    pub origins: Vec<&'static Location<'static>>,
    pub has_tests: bool,
}

impl Program {
    pub fn prove(&self) -> Result<Proved> {
        let is_hard = |line: &Line| {
            line.tests
                .iter()
                .map(|test| test.element.is_none())
                .collect()
        };
        let mut tested: Vec<Vec<bool>> = self.lines.iter().map(is_hard).collect();
        let spec = KernelSpec {
            function: Some(FUNCTION.to_owned()),
            ..KernelSpec::of(FILE)
        };
        loop {
            let source = CSource::from_bytes(&spec, self.text(&tested).into_bytes())?;
            let transformer = Transformer::new(source.kernel());
            let (in_range, before) = (
                transformer.elements_in_range(&|array| self.first_extent(array, source.kernel())),
                tested.clone(),
            );
            for (number, (line, tested)) in
                (HEAD_LINES as u32 + 1..).zip(self.lines.iter().zip(&mut tested))
            {
                for (test, is_tested) in line.tests.iter().zip(tested) {
                    *is_tested |=
                        !in_range.contains(&(number, test.element.clone().unwrap_or_default()));
                }
            }
            if tested == before {
                return Ok(Proved {
                    source,
                    transformer,
                    origins: self.lines.iter().map(|line| line.origin).collect(),
                    has_tests: tested.concat().contains(&true),
                });
            }
        }
    }

    fn first_extent(&self, array: &str, kernel: &Kernel) -> Option<Expr> {
        let slot = self
            .signature
            .slots
            .iter()
            .find(|slot| slot.name == array)?;
        match slot.shape.first()? {
            Dimension::Fixed(length) => Some(Expr::int(*length as i64)),
            Dimension::Named(name) => {
                Some(kernel.params.iter().find(|own| *own.name == **name)?.expr())
            }
        }
    }

    fn text(&self, tested: &[Vec<bool>]) -> String {
        let has_tests = tested.concat().contains(&true);
        let only_if = |is_needed: bool, text: String| if is_needed { text } else { String::new() };
        let fault = has_tests.then(|| format!("int {FAULT}[restrict 1]"));
        let lengths = self
            .signature
            .lengths
            .iter()
            .map(|name| format!("int {name}"));
        let slots = self.signature.slots.iter().map(declaration);
        let parameters = Vec::from_iter(lengths.chain(slots).chain(fault)).join(", ");
        let parameters = if parameters.is_empty() {
            "void"
        } else {
            &parameters
        };
        let head: [String; HEAD_LINES] = [
            "/* Built with itercomp::stage. */".to_owned(),
            only_if(self.uses_mathematics, "#include <math.h>".to_owned()),
            format!(
                "{} {FUNCTION}({parameters})",
                self.result.as_ref().map_or("void", |own| own.0)
            ),
            "{".to_owned(),
            only_if(has_tests, "    int itercomp_line = 0;".to_owned()),
        ];
        let lines = (1..).zip(self.lines.iter().zip(tested));
        let body = lines.map(|(number, (line, tested))| line.text(number, tested));
        let fault = has_tests.then(|| format!("    {FAULT}[0] = itercomp_line;"));
        let result = self
            .result
            .iter()
            .map(|(_, name)| format!("    return {name};"));
        let lines = head.into_iter().chain(body).chain(fault).chain(result);
        lines.map(|line| line + "\n").collect::<String>() + "}\n"
    }
}

impl Line {
    /// A statement whose test fails is passed over. A maximum notes that, since its order is free: a `return`
    /// would keep every step from the loops.
    fn text(&self, number: usize, tested: &[bool]) -> String {
        let tests = self
            .tests
            .iter()
            .zip(tested)
            .filter(|(_, is_tested)| **is_tested);
        let conditions = Vec::from_iter(tests.map(|(test, _)| &*test.condition)).join(" && ");
        let (indent, text) = ("    ".repeat(self.depth), &self.text);
        match conditions.is_empty() {
            true => format!("{indent}{text}"),
            false => format!(
                "{indent}if ({conditions}) {text} else itercomp_line = itercomp_line > {number} ? itercomp_line : {number};"
            ),
        }
    }
}

fn declaration(slot: &Slot) -> String {
    let extent = |(at, dimension): (usize, &Dimension)| {
        let promise = if at == 0 { "restrict " } else { "" };
        match dimension {
            Dimension::Fixed(length) => format!("[{promise}{length}]"),
            Dimension::Named(name) => format!("[{promise}{name}]"),
        }
    };
    let qualifier = if slot.writes || slot.shape.is_empty() {
        ""
    } else {
        "const "
    };
    let extents: String = slot.shape.iter().enumerate().map(extent).collect();
    format!("{qualifier}{} {}{extents}", slot.element, slot.name)
}
