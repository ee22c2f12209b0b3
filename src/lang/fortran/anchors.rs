//! Statements that do nothing. They keep what the replaced statements said of a variable just by naming it.

use super::file::File;
use super::lower::Analysis;
use super::print::Line;
use super::syntax::kind::{self, Kind};
use super::syntax::text;
use std::collections::BTreeSet;
use std::ops::Range;

/// What goes before a `block` that takes the place of these statements. gfortran makes an undeclared variable
/// local to a block if it is first named there, and so would lose its value.
pub fn for_block(file: &File, analysis: &Analysis, statements: Range<usize>) -> Vec<Line> {
    let texts = file.program.statements[statements].iter();
    let words = BTreeSet::from_iter(texts.flat_map(|own| text::mentions(&own.text)));
    let implicit = analysis
        .named
        .values()
        .filter(|own| own.is_implicit && words.contains(&*own.text));
    let sizes = Vec::from_iter(implicit.map(|own| format!("storage_size({})", own.text)));
    remarked(
        "! This keeps undeclared variables from being local to the block.",
        Vec::from_iter(
            (!sizes.is_empty())
                .then(|| Line::Code(0, format!("if ({} < 0) continue", sizes.join(" + ")))),
        ),
    )
}

/// What goes before statements that take the place of these, after an OpenMP directive. A variable is private
/// there because some `do` counts in it, and a rewritten loop may count in another.
pub fn for_threads(file: &File, statements: Range<usize>, first: usize) -> Vec<Line> {
    let program = &file.program;
    let mut before = program.statements[first..statements.start].iter();
    if !before.any(|own| own.is_directive && own.text.starts_with("$omp")) {
        return Vec::new();
    }
    let counter = |at: usize| match kind::of(&program.statements[at].text) {
        Kind::Do(_, control) => Some(text::cut(control, "=")?.0).filter(|name| text::is_name(name)),
        _ => None,
    };
    let is_outer = |name: &&str| {
        let mut blocks = program.blocks.range(statements.clone());
        blocks.all(|(_, (scope, _))| program.entity(*scope, name).is_none())
    };
    let counters = BTreeSet::from_iter(statements.clone().filter_map(counter).filter(is_outer));
    let idle = |name: &str| {
        [
            Line::Code(0, "if (.false.) then".to_owned()),
            Line::Code(1, format!("do {name} = 1, 1")),
            Line::Code(1, "end do".to_owned()),
            Line::Code(0, "end if".to_owned()),
        ]
    };
    remarked(
        "! This keeps the counters private to each thread.",
        counters.into_iter().flat_map(idle).collect(),
    )
}

fn remarked(remark: &str, mut lines: Vec<Line>) -> Vec<Line> {
    if !lines.is_empty() {
        lines.insert(0, Line::Verbatim(remark.into()));
    }
    lines
}
