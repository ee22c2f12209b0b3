//! Tests of reading and writing Fortran. Those that run it are in `running.rs`.

mod arguments;
mod fuzz;
mod reading;
mod running;
mod writing;

use super::FortranSource;
use super::file::File;
use crate::Result;
use crate::lang::{KernelSpec, Literal, Source, Target};
use crate::loops::ir::Kernel;
use crate::loops::transform::{Step, Transformer};

/// The text as the file `name`, which no compiler is asked about.
fn read(name: &str, text: &str) -> Result<FortranSource> {
    read_with(name, text, &[])
}

fn read_with(name: &str, text: &str, args: &[(&str, i64)]) -> Result<FortranSource> {
    let args = args
        .iter()
        .map(|&(name, value)| (name.to_owned(), Literal::Int(value)));
    let target = Target {
        compiler: Some("unused".into()),
        ..Target::default()
    };
    let spec = KernelSpec {
        target,
        args: args.collect(),
        base: "no-folder".into(),
        ..KernelSpec::of(name)
    };
    FortranSource::of(&spec, File::unchecked(&spec, text.into())?)
}

/// The kernel after steps such as `kind = 'unroll', loop = 'i', factor = 2`.
fn variant(source: &FortranSource, steps: &[&str]) -> Result<Kernel> {
    let step = |keys: &&str| {
        let table: toml::Table = format!("step = {{ {keys} }}").parse().unwrap();
        Step::from_table(table["step"].as_table().unwrap()).unwrap()
    };
    Transformer::new(source.kernel()).apply(&steps.iter().map(step).collect::<Vec<_>>())
}

fn rewritten(source: &FortranSource, steps: &[&str]) -> Result<String> {
    Ok(String::from_utf8(source.render(&variant(source, steps)?)?).unwrap())
}

const SWAP: &str = "kind = 'interchange', loops = ['j', 'i']";
const UNROLL: &str = "kind = 'unroll', loop = 'i', factor = 2";
