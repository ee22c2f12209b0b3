//! `itercomp adapt`

use super::console;
use crate::base::bundled::TECHNIQUES;
use crate::base::error::{Error, Result};
use crate::base::toolchain::interrupt;
use crate::explore::store::OutputFolder;
use crate::runtime::adapt::{self, Address, BuildOptions, Secret, Server, Sources};
use std::path::{Path, PathBuf};

/// Build a program that tunes its own loops while it runs
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  itercomp adapt build app.c --technique tiling -o app && ./app && itercomp adapt report app"
)]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Build(Build),
    Serve(Serve),
    Report(Report),
    /// What an adaptive program starts for itself
    #[command(hide = true)]
    Optimiser,
}

/// Outline a program's loop nests, and link it with the runtime
#[derive(clap::Args)]
#[command(after_help = format!(
    "Bundled techniques:\n  {}\n\nExample:\n  itercomp adapt build app.c --technique tiling --technique mine.al -o app -- -DN=512",
    TECHNIQUES.names().collect::<Vec<_>>().join(", ")
))]
struct Build {
    /// The program's C files
    #[arg(required = true, value_name = "FILE.c")]
    files: Vec<PathBuf>,
    /// A file in the ADAPT Language, or a bundled name; each builds on what those before it chose
    #[arg(short, long = "technique", required = true, value_name = "T.al")]
    techniques: Vec<String>,
    /// The program to make
    #[arg(short, long, required_unless_present = "emit", value_name = "PROGRAM")]
    output: Option<PathBuf>,
    /// Write the generated sources into this folder, for your own build
    #[arg(long, value_name = "DIR")]
    emit: Option<PathBuf>,
    /// Let --emit replace files that it did not write
    #[arg(long)]
    overwrite: bool,
    /// Promise that no value is NaN or infinite, and that the sign of a zero does not matter
    #[arg(long)]
    finite_math: bool,
    /// Leave calls alone that take less than this many microseconds
    #[arg(long, default_value_t = 50, value_name = "N")]
    shelter_us: u32,
    /// Tune a context again after this many seconds
    #[arg(long, default_value_t = 600.0, value_parser = seconds, value_name = "N")]
    stale_s: f64,
    /// The machine for `collect` of cycles, energy or EDP: a bundled name or a path
    #[arg(long)]
    machine: Option<String>,
    /// Define a macro
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    defines: Vec<String>,
    /// Search a folder for headers
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<String>,
    /// More flags for the compiler and the linker, after -O2
    #[arg(last = true, value_name = "FLAGS")]
    flags: Vec<String>,
}

/// Run the optimiser for programs on this machine or at the far end of an SSH tunnel
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  itercomp adapt serve --listen 127.0.0.1:7000 --secret-file adapt.secret"
)]
struct Serve {
    /// A Unix socket's path, or a loopback address with a port
    #[arg(long, value_name = "ADDRESS")]
    listen: Address,
    /// The secret that programs must know; it is made if there is no such file
    #[arg(long, value_name = "FILE")]
    secret_file: PathBuf,
}

/// Show what was tried and what won, for each interval and context
#[derive(clap::Args)]
#[command(after_help = "Example:\n  itercomp adapt report app")]
struct Report {
    /// A program that `adapt build` made
    program: PathBuf,
    /// Ask this server for its catalogue, instead of reading yours
    #[arg(long, requires = "secret_file", value_name = "ADDRESS")]
    server: Option<Address>,
    /// A copy of the server's secret
    #[arg(long, requires = "server", value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

fn seconds(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|seconds: &f64| seconds.is_finite() && *seconds > 0.0)
        .ok_or("give a number above 0")
}

pub fn run(args: Args) -> Result<()> {
    interrupt::install().map_err(|cause| Error::failed(format!("cannot catch Ctrl-C: {cause}")))?;
    match args.command {
        Command::Build(args) => build(args),
        Command::Serve(args) => serve(&args),
        Command::Report(args) => {
            let secret = args.secret_file.as_deref().map(Secret::read).transpose()?;
            console::write(adapt::report(
                &args.program,
                args.server.as_ref().zip(secret.as_ref()),
            )?)
        }
        Command::Optimiser => adapt::serve_parent(),
    }
}

fn build(args: Build) -> Result<()> {
    let mut inputs = args
        .files
        .iter()
        .map(PathBuf::as_path)
        .chain(args.techniques.iter().map(Path::new));
    let output = args
        .output
        .as_ref()
        .and_then(|output| output.canonicalize().ok());
    if let Some(input) =
        inputs.find(|input| output.is_some() && input.canonicalize().ok() == output)
    {
        return Err(Error::input(format!(
            "the program would replace {}: give -o another name",
            input.display()
        )));
    }
    let (defines, include) = (
        args.defines.iter().map(|name| format!("-D{name}")),
        args.include.iter().map(|folder| format!("-I{folder}")),
    );
    let sources = Sources::generate(&BuildOptions {
        flags: defines.chain(include).chain(args.flags).collect(),
        files: args.files,
        techniques: args.techniques,
        finite_math: args.finite_math,
        shelter_us: args.shelter_us,
        stale_s: args.stale_s,
        machine: args.machine,
    })?;
    sources.findings.iter().try_for_each(console::line)?;
    if sources.intervals == 0 {
        console::note("there is no interval, so the program will run as it is");
    }
    if let Some(folder) = &args.emit {
        emit(&sources, folder, args.overwrite)?;
    }
    args.output
        .map_or(Ok(()), |program| sources.compile(&program))
}

fn emit(sources: &Sources, path: &Path, overwrite: bool) -> Result<()> {
    let folder = OutputFolder::open(path, "adapt build", overwrite)?;
    folder.check(
        &sources
            .files
            .iter()
            .map(|(name, _)| name)
            .collect::<Vec<_>>(),
    )?;
    sources
        .files
        .iter()
        .try_for_each(|(name, content)| folder.write(name, content).map(drop))?;
    console::note(format!(
        "compile the sources in {} with -ffp-contract=off, and link with -pthread -ldl -lm",
        path.display()
    ));
    Ok(())
}

fn serve(args: &Serve) -> Result<()> {
    let secret = Secret::read_or_create(&args.secret_file)?;
    let server = Server::bind(&args.listen)?;
    console::line(format!("listening on {}", server.address))?;
    server.run(&secret, console::note);
    Ok(())
}
