//! Flags that several commands share.

use crate::base::bundled::MACHINES;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::results::Objective;
use crate::base::toolchain::{interrupt, shell_word, shell_words};
use crate::base::value::Value;
use crate::explore::evaluate::{Evaluator, EvaluatorSpec, Kind};
use crate::explore::experiment::Experiment;
use crate::explore::sweep::Options;
use crate::lang::{KernelSpec, Literal, flags};
use std::path::{Path, PathBuf};

/// Where outputs go unless `--out` says otherwise.
pub const DEFAULT_OUT: &str = "notebooks-out";

/// The `[kernel]` table, for a C file that has no experiment file.
#[derive(clap::Args, Default, PartialEq)]
#[command(next_help_heading = "For a C file")]
pub struct KernelArgs {
    /// Look for headers in this folder too
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME[=VALUE]")]
    define: Vec<String>,
    /// Give a scalar argument its value
    #[arg(long = "arg", value_name = "NAME=VALUE", value_parser = assignment)]
    args: Vec<(String, String)>,
    /// Give the number of elements behind a pointer
    #[arg(long = "extent", value_name = "NAME=COUNT", value_parser = assignment)]
    extents: Vec<(String, String)>,
    /// The kernel's function, if the file has several
    #[arg(long, value_name = "NAME")]
    function: Option<String>,
    /// Promise that pointer arguments do not overlap
    #[arg(long)]
    no_alias: bool,
    /// Allow floating-point reductions to be reordered
    #[arg(long)]
    reassociate: bool,
}

impl KernelArgs {
    pub fn spec(&self, source: &Path) -> KernelSpec {
        let define = |text: &String| match text.split_once('=') {
            Some((name, value)) => (name.to_owned(), literal(value)),
            None => (text.clone(), Literal::Bool(true)),
        };
        let table = |pairs: &[(String, String)]| {
            let entry = |(name, value): &(String, String)| (name.clone(), literal(value));
            pairs.iter().map(entry).collect()
        };
        KernelSpec {
            function: self.function.clone(),
            defines: self.define.iter().map(define).collect(),
            include: self.include.clone(),
            args: table(&self.args),
            extents: table(&self.extents),
            no_alias: self.no_alias,
            reassociate: self.reassociate,
            ..KernelSpec::of(source)
        }
    }
}

/// A number only where C reads it the same: `010` is octal there.
fn literal(text: &str) -> Literal {
    match Value::parse(text) {
        Value::Int(whole) if whole.to_string() == text => Literal::Int(whole),
        Value::Float(real) if format!("{real:?}") == text => Literal::Float(real),
        _ => Literal::Text(text.to_owned()),
    }
}

/// Reads `name=value`.
pub fn assignment(text: &str) -> Result<(String, String), String> {
    let (name, value) = text.split_once('=').ok_or("write name=value")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Verify {
    /// Only those that are named best
    Best,
    /// Every variant; one that differs is a `wrong` row
    All,
}

/// Changes to an experiment, or to the one that is made for a C file.
#[derive(clap::Args)]
pub struct Changes {
    /// The machine: a bundled name such as cortex-m4f, or a file. Short for --set machine.base=NAME
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// Change a key of the experiment, as in kernel.defines.N=64 or machine.l1d.ways=2
    #[arg(long, value_name = "KEY=VALUE")]
    set: Vec<String>,
    /// A further C file, object or library that holds what the kernel calls, or a folder of C files (repeatable)
    #[arg(long = "source", value_name = "FILE")]
    sources: Vec<PathBuf>,
    /// Take the kernel's arguments and data from a run of your program, with these arguments: --capture='100 in.txt'
    #[arg(long, value_name = "ARGS", num_args = 0..=1, default_missing_value = "", value_parser = command_words)]
    capture: Option<Words>,
    /// Capture this call of the kernel, counted from 1 [default: the first in which a loop runs]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(i64).range(1..))]
    capture_call: Option<i64>,
    /// Capture with this file as the program's standard input
    #[arg(long, value_name = "FILE")]
    capture_stdin: Option<PathBuf>,
    /// Take the source's compiler, flags, macros and folders from this compile_commands.json
    #[arg(long, value_name = "PATH")]
    compile_commands: Option<PathBuf>,
    /// The compiler's flags and libraries, in place of the experiment's
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

#[derive(Clone)]
struct Words(Vec<String>);

fn command_words(text: &str) -> Result<Words, &'static str> {
    shell_words(text).map(Words).ok_or("a quote is not closed")
}

impl Changes {
    /// Each as for `--set`. A path starts from the working folder, not the experiment's.
    pub fn all(&self) -> Vec<String> {
        let base = self.machine.iter().map(|name| {
            let is_path = MACHINES.text(name).is_err()
                && (name.contains(['.', '/']) || Path::new(name).exists());
            let path = std::path::absolute(name).ok().filter(|_| is_path);
            let name = path.map_or(name.clone(), |path| path.display().to_string());
            assigned("machine.base", name)
        });
        let absolute = |path: &PathBuf| {
            let path = std::path::absolute(path).unwrap_or(path.clone());
            path.display().to_string()
        };
        let database = (self.compile_commands.iter())
            .map(|path| assigned("compiler.compile_commands", absolute(path)));
        let sources = (self.sources.iter()).map(|path| assigned("kernel.sources+", absolute(path)));
        let run = self.capture.iter().flat_map(|Words(words)| {
            let folder = assigned("kernel.capture.folder", absolute(&".".into()));
            [assigned("kernel.capture.args", words.clone()), folder]
        });
        let call = (self.capture_call).map(|call| assigned("kernel.capture.call", call));
        let input = (self.capture_stdin.iter())
            .map(|path| assigned("kernel.capture.stdin", absolute(path)));
        let flags = (!self.flags.is_empty()).then(|| {
            assigned(
                "compiler.flags",
                flags::anchored(&flags::of_code_and_inputs(&self.flags), Path::new(".")),
            )
        });
        base.chain(database)
            .chain(self.set.iter().cloned())
            .chain(sources)
            .chain(run)
            .chain(call)
            .chain(input)
            .chain(flags)
            .collect()
    }
}

/// `key=value` as for `--set`, where no `$` names a parameter.
fn assigned(key: &str, value: impl Into<toml::Value>) -> String {
    format!("{key}={}", value.into()).replace('$', "$$")
}

/// How a sweep or a search evaluates its points.
#[derive(clap::Args)]
pub struct RunArgs {
    /// The output folder [default: notebooks-out/EXPERIMENT]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// The evaluator, in place of the experiment's
    #[arg(long, value_name = "KIND")]
    pub evaluator: Option<Kind>,
    #[command(flatten)]
    pub changes: Changes,
    /// Points to evaluate at once [default: one for each core]
    #[arg(long, short, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub jobs: Option<u16>,
    /// Which variants are run beside the original
    #[arg(long, value_name = "WHICH", default_value = "best")]
    verify: Verify,
    /// Save each variant's C, assembly and raw report under variants/
    #[arg(long)]
    keep: bool,
    /// Evaluate again the points that failed or timed out in an earlier run
    #[arg(long)]
    retry: bool,
    /// Replace files in the output folder even if they are not this experiment's own
    #[arg(long)]
    pub overwrite: bool,
}

impl RunArgs {
    /// The folder for the outputs of the one experiment `name`.
    pub fn folder(&self, name: &str) -> PathBuf {
        self.out
            .clone()
            .unwrap_or_else(|| Path::new(DEFAULT_OUT).join(name))
    }

    pub fn options(&self, out: PathBuf, objective: Option<Objective>) -> Options {
        Options {
            jobs: self.jobs.map(usize::from),
            objective,
            verify_all: self.verify == Verify::All,
            keep: self.keep,
            retry: self.retry,
            overwrite: self.overwrite,
            verbose: true,
            overrides: self.changes.all(),
            command: Some(command_line()),
            ..Options::new(out)
        }
    }

    /// The kind that the flag or else the experiment asks for.
    pub fn kind(&self, experiment: &Experiment) -> Result<Kind> {
        Ok(self.evaluator.unwrap_or(experiment.evaluator_spec()?.kind))
    }
}

/// An evaluator of this kind, with the experiment's settings.
pub fn evaluator(experiment: &Experiment, kind: Kind) -> Result<Box<dyn Evaluator>> {
    EvaluatorSpec {
        kind,
        ..experiment.evaluator_spec()?
    }
    .create(experiment.folder())
}

/// Runs work whose results are stored as they arrive, with Ctrl-C as a clean stop.
pub fn resumable(work: impl FnOnce() -> Result<()>) -> Result<()> {
    interrupt::install().map_err(|cause| Error::input(format!("cannot catch Ctrl-C: {cause}")))?;
    work().map_err(|error| match error.kind() {
        ErrorKind::Interrupted => Error::new(
            error.kind(),
            format!(
                "{}: the results so far are stored, and the same command resumes",
                interrupt::check().err().unwrap_or(error)
            ),
        ),
        _ => error,
    })
}

/// This run's command, as a shell would take it.
pub fn command_line() -> String {
    let arguments = std::env::args_os()
        .skip(1)
        .map(|argument| shell_word(&argument.to_string_lossy()));
    ["itercomp".to_owned()]
        .into_iter()
        .chain(arguments)
        .collect::<Vec<_>>()
        .join(" ")
}
