//! Tests of whole transformations, most of them by compiling and running the result.

mod cases;
mod compare;
mod docs;
mod fortran;
mod narrow;
mod nests;
mod plans;
mod programs;
mod random;
mod shapes;
mod walks;
mod warnings;

use super::{Step, Transformer};
use crate::base::error::Result;
use crate::lang::c::CSource;
use crate::lang::{KernelSpec, Source};

/// The C text as the file `case.c`, whose kernel is named `kernel`.
fn load(text: &str, spec: KernelSpec) -> CSource {
    let spec = KernelSpec {
        source: "case.c".into(),
        function: Some("kernel".to_owned()),
        ..spec
    };
    CSource::from_bytes(&spec, text.into()).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn steps(tables: &[toml::Table]) -> Vec<Step> {
    tables
        .iter()
        .map(|table| Step::from_table(table).unwrap())
        .collect()
}

/// The whole file after the steps.
fn transformed(source: &CSource, transformer: &Transformer, steps: &[Step]) -> Result<String> {
    Ok(String::from_utf8(source.render(&transformer.apply(steps)?)?).unwrap())
}
