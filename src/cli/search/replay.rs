//! `itercomp search --replay`

use super::Args;
use crate::cli::console;
use crate::error::{Error, Result};
use crate::report::output::{self, File};
use crate::report::search::{Findings, SEARCH_FILES, resolved};
use crate::report::source::Source;
use crate::report::{self, Format, REPORT_FILES, label, number};
use crate::results::{Objective, Row, Table};
use crate::search::{self, Plan, Replay};
use crate::store::OutputFolder;
use crate::{BUILD, files};
use std::path::{Path, PathBuf};

const RESULTS: &str = "results.csv";

pub fn run(path: &Path, args: &Args) -> Result<()> {
    let source = Source::read(path)?.checked()?;
    let replay = Replay::new(&source.table);
    let plan = resolved(
        &args.search.plan(),
        &source.table,
        source.table.default_objective(),
    );
    let plan = Plan {
        only: Some(replay.points()),
        ..source.placed(plan)?
    };
    let folder = open_folder(&source, args)?;
    let mut strategy = args.search.strategy().strategy();
    let outcome = search::run(&replay.space, &plan, strategy.as_mut(), 1, &mut |points| {
        Ok(replay.evaluate(points))
    })?;
    let table = Table {
        parameters: source.table.parameters.clone(),
        figures: source.table.figures.clone(),
        rows: outcome.rows.clone(),
    };
    let findings = Findings::new(&source.name, &replay.space, &plan, &outcome, &table);
    let run = report::Run {
        name: &source.name,
        table: &table,
        objective: &plan.objectives[0],
        best: findings.best(),
        findings: &findings.remarks(),
        attachments: &findings.files()?,
        inputs: &inputs(),
        code: None,
    };
    let written = publish(&folder, &run)?;
    let count = |points: usize| number::grouped(points as i64);
    console::line(format!(
        "{}: {} of {} points replayed",
        source.name,
        count(table.rows.len()),
        count(replay.points().len())
    ))?;
    let best = findings
        .best()
        .map(|best| standing(&source.table, &plan, best));
    for line in best.into_iter().chain(findings.remarks()) {
        console::line(format!("  {line}"))?;
    }
    let names: Vec<_> = written
        .iter()
        .filter_map(|path| Some(path.file_name()?.to_string_lossy()))
        .collect();
    console::line(format!(
        "in {}/: {}",
        folder.path().display(),
        names.join(" ")
    ))?;
    findings.best().map(drop).ok_or(Error::failed(
        "no point that was tried has a result and keeps the bounds",
    ))
}

fn output_names() -> Vec<&'static str> {
    [RESULTS]
        .into_iter()
        .chain(SEARCH_FILES)
        .chain(REPORT_FILES)
        .collect()
}

fn open_folder(source: &Source, args: &Args) -> Result<OutputFolder> {
    let path = args.run.folder(&format!("{}-replay", source.name));
    for name in output_names() {
        output::protect(&path.join(name), std::slice::from_ref(source))?;
    }
    let folder = OutputFolder::open(&path, "search --replay", args.run.overwrite)?;
    folder.check(&output_names()).map(|()| folder)
}

fn inputs() -> [(String, String); 2] {
    [
        ("Command".to_owned(), crate::cli::options::command_line()),
        ("itercomp".to_owned(), BUILD.to_owned()),
    ]
}

fn publish(folder: &OutputFolder, run: &report::Run) -> Result<Vec<PathBuf>> {
    let table = File {
        name: RESULTS.to_owned(),
        bytes: Format::Csv.encode(run.table)?,
    };
    folder.produce(&output_names(), || {
        let mut written = Vec::new();
        for file in [&table].into_iter().chain(run.attachments) {
            let path = folder.path().join(&file.name);
            files::write(&path, &file.bytes)?;
            written.push(path);
        }
        written.extend(report::write_report(run, folder.path())?);
        Ok(written)
    })
}

/// The best point found, against the best of the whole table.
fn standing(whole: &Table, plan: &Plan, best: &Row) -> String {
    let objective @ Objective { column, maximise } = &plan.objectives[0];
    let figure = |row: &Row| row.measurement.get(column).unwrap_or_default();
    let optimum = whole
        .ranking(objective)
        .into_iter()
        .map(|index| &whole.rows[index])
        .find(|row| plan.admits(row));
    format!(
        "{} {column}  {}  {}  {} the table's best",
        if *maximise { "most" } else { "least" },
        whole.describe(best),
        label::quantity(column, figure(best)),
        label::change(figure(best), figure(optimum.unwrap_or(best)))
    )
}
