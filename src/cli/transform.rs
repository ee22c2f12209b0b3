//! `itercomp transform`

use super::options::{Changes, assignment};
use super::{console, draft};
use crate::base::error::{Error, Result};
use crate::base::value::Value;
use crate::explore::experiment::Experiment;
use crate::explore::experiment::space::Domain;
use crate::explore::sweep::{Cells, Variants};
use std::path::PathBuf;

/// Print the whole C file as transformed at one point
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  itercomp transform mxm.toml --at tile=32 --at unroll=4 > tiled.c"
)]
pub struct Args {
    /// The experiment file
    experiment: PathBuf,
    /// A parameter's value; it need not lie in the space
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    at: Vec<(String, String)>,
    #[command(flatten)]
    changes: Changes,
}

pub fn run(args: Args) -> Result<()> {
    if draft::is_c_file(&args.experiment) {
        let file = args.experiment.display();
        return Err(Error::input(format!(
            "{file} is a source file, and this takes an experiment file: `itercomp sweep {file}` writes one"
        )));
    }
    let experiment = Experiment::load_with(&args.experiment, &args.changes.all())?;
    let (variants, cells) = (Variants::new(&experiment), point(&experiment, &args.at)?);
    let source = variants.source(&cells)?;
    variants
        .warnings(&[cells])
        .iter()
        .for_each(console::warning);
    console::write(source)
}

fn point(experiment: &Experiment, assignments: &[(String, String)]) -> Result<Cells> {
    let space = experiment.space();
    let mut cells: Cells = space.domains().iter().map(Domain::only_value).collect();
    for (name, text) in assignments
        .iter()
        .flat_map(|(name, text)| split(experiment, name, text))
    {
        let index = experiment.parameter(name)?;
        let (domain, value) = (&space.domains()[index], Value::parse(text));
        cells[index] = Some(
            domain
                .digits(&value)
                .map_or(value, |digits| domain.value(&digits)),
        );
    }
    // The machine and the compiler do not change the C.
    let mut needed = experiment.names_in_source();
    needed.retain(|name| !experiment.is_optional(name));
    let lacks = |(name, cell): &(&String, &Option<Value>)| cell.is_none() && needed.contains(name);
    let missing: Vec<String> = space
        .names()
        .iter()
        .zip(&cells)
        .filter(lacks)
        .map(|(name, _)| format!("--at {name}=VALUE"))
        .collect();
    if !missing.is_empty() {
        return Err(Error::input(format!(
            "choose a point of the space: add {}",
            missing.join(" ")
        )));
    }
    let first = space.values(&space.point(0));
    Ok(cells
        .into_iter()
        .zip(first)
        .map(|(cell, first)| cell.or(Some(first)))
        .collect())
}

/// `tile=32,unroll=4` and `tile=32 unroll=4`, as the summary prints it, are two assignments each.
fn split<'a>(
    experiment: &Experiment,
    mut name: &'a str,
    mut text: &'a str,
) -> Vec<(&'a str, &'a str)> {
    let next = |text: &'a str| {
        text.match_indices([',', ' ']).find_map(|(at, _)| {
            let (name, rest) = text[at + 1..].split_once('=')?;
            experiment
                .parameter(name.trim())
                .is_ok()
                .then_some((&text[..at], name.trim(), rest))
        })
    };
    let mut assignments = Vec::new();
    while let Some((value, next_name, rest)) = next(text) {
        assignments.push((name, value));
        (name, text) = (next_name, rest);
    }
    assignments.push((name, text));
    assignments
}
