//! How many functions of public suites are swept and verified: `cargo bench --bench suites -- --help`.
//!
//! Each function with a loop gets one run of `itercomp sweep` at one point. Every outcome is added to a
//! file at once, so a run can be stopped and resumed.

mod functions;
mod outcome;
mod suites;

use outcome::{Outcome, Record};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use suites::{Suite, Unit};

const USAGE: &str = "\
Usage: suites --out DIR [OPTION]... SUITE=FOLDER...

Suites: tsvc, nas, dsp, nn, embench, tacle. `dsp` also needs cmsis=FOLDER, for CMSIS 5's headers.

  --out DIR        Holds outcomes.tsv, from which a run resumes, and each failure's command and messages
  --only TEXT      Only the functions whose `file:function` holds this
  --sample N       Only every Nth function of each suite
  --retry          Try again those that were not verified
  --itercomp PATH  Another build of the program";

/// What stands in for a size that a message asks for. It is no multiple of the unroll factor.
const SIZE: &str = "7";
/// For one function, whatever it is busy with.
const TIME_LIMIT: &str = "600";

#[derive(Default)]
struct Options {
    out: PathBuf,
    only: String,
    sample: usize,
    retry: bool,
    itercomp: PathBuf,
    folders: Vec<(String, PathBuf)>,
}

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

fn main() -> ExitCode {
    match options().and_then(|options| run(&options)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("{error}");
            ExitCode::FAILURE
        }
    }
}

fn options() -> Result<Options> {
    let mut options = Options {
        sample: 1,
        itercomp: env!("CARGO_BIN_EXE_itercomp").into(),
        ..Options::default()
    };
    let mut words = std::env::args().skip(1);
    while let Some(word) = words.next() {
        let mut value = || words.next().ok_or(USAGE);
        match (word.as_str(), word.split_once('=')) {
            ("--bench", _) => {}
            ("--out", _) => options.out = std::path::absolute(value()?)?,
            ("--only", _) => options.only = value()?,
            ("--sample", _) => options.sample = value()?.parse::<usize>()?.max(1),
            ("--retry", _) => options.retry = true,
            ("--itercomp", _) => options.itercomp = std::path::absolute(value()?)?,
            (_, Some((name, folder))) => {
                let found = Path::new(folder).canonicalize();
                let found = found.map_err(|cause| format!("{folder}: {cause}"))?;
                options.folders.push((name.to_owned(), found));
            }
            _ => return Err(USAGE.into()),
        }
    }
    Ok(options)
}

fn run(options: &Options) -> Result<()> {
    // A plain `cargo bench` names no suite.
    if options.folders.is_empty() || options.out.as_os_str().is_empty() {
        println!("{USAGE}");
        return Ok(());
    }
    std::fs::create_dir_all(options.out.join("failures"))?;
    let mut record = Record::open(&options.out.join("outcomes.tsv"))?;
    let mut counted = Vec::new();
    for (name, _) in options.folders.iter().filter(|(name, _)| name != "cmsis") {
        let suite = Suite::named(name, &options.folders, &options.out.join(name))?;
        let mut outcomes = Vec::new();
        let all = functions::of(&suite, &options.out.join(format!("{name}.tsv")))?;
        for (unit, function) in all.into_iter().step_by(options.sample) {
            let label = format!("{name}/{}:{function}", unit.name);
            if !label.contains(&options.only) {
                continue;
            }
            let known = record
                .get(&label)
                .filter(|own| own.is_verified() || !options.retry);
            outcomes.push(match known.cloned() {
                Some(outcome) => outcome,
                None => record.add(&label, measure(options, unit, &function, &label)?)?,
            });
        }
        counted.push((suite.title, outcomes));
    }
    outcome::print_tables(&counted);
    Ok(())
}

/// Does what a user would. If the function needs data, it comes from the suite's program where that
/// calls it, and else from the values that the message asks for.
fn measure(options: &Options, unit: &Unit, function: &str, label: &str) -> Result<Outcome> {
    let mut log = String::new();
    let mut attempt = |more: &[String]| sweep(options, unit, function, more, &mut log);
    let mut outcome = attempt(&[])?;
    let advice = outcome.advised(SIZE);
    if unit.has_program && outcome.may_need_data() {
        outcome = attempt(&["--capture".to_owned()])?;
    }
    if !advice.is_empty() && (!unit.has_program || outcome.lacks_data()) {
        outcome = attempt(&advice)?;
    }
    let path = options.out.join("failures").join(label.replace('/', "-"));
    match outcome.is_verified() {
        true => drop(std::fs::remove_file(path)),
        false => std::fs::write(path, log)?,
    }
    eprintln!("{label}: {outcome}");
    Ok(outcome)
}

fn sweep(
    options: &Options,
    unit: &Unit,
    function: &str,
    more: &[String],
    log: &mut String,
) -> Result<Outcome> {
    let out = options.out.join("sweep");
    drop(std::fs::remove_dir_all(&out));
    let mut command = Command::new("timeout");
    command.arg(TIME_LIMIT).arg(&options.itercomp).arg("sweep");
    command.arg(&unit.path).args(["--function", function]);
    command.args(["--jobs", "1", "--set", "space.unroll=[2]"]);
    command.args(["--set", "space.tile=[4]", "--out"]).arg(&out);
    let output = command.args(more).args(unit.arguments()).output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    *log += &format!("{command:?}\n{said}\n");
    let is_rewritten = std::fs::read(out.join("best.c")).ok() != Some(std::fs::read(&unit.path)?);
    let table = std::fs::read_to_string(out.join("results.csv")).unwrap_or_default();
    Ok(Outcome::of(&output, &table, is_rewritten))
}
