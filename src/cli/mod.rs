//! The command line. Each command is a file with its `Args` and a `run`.

pub mod console;

use crate::base::error::{ErrorKind, Result};
use crate::base::toolchain::interrupt;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

mod adapt;
mod best;
mod calibrate;
mod compare;
mod completions;
mod doctor;
mod draft;
mod export;
mod init;
mod loops;
mod merge;
mod options;
mod plot;
mod schema;
mod search;
mod spread;
mod stats;
mod sweep;
mod table_options;
mod transform;
mod tune;
mod words;

/// Finds the loop transformations that give a C kernel the fewest cycles or the least energy.
#[derive(Parser)]
#[command(
    name = "itercomp",
    version,
    after_help = "Examples:\n  itercomp tune kernel.c -- -O3 -march=native\n  itercomp init mxm && itercomp sweep mxm.toml"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Tune(tune::Args),
    Init(init::Args),
    Sweep(sweep::Args),
    Search(search::Args),
    Transform(transform::Args),
    Loops(loops::Args),
    Merge(merge::Args),
    Schema(schema::Args),
    Plot(plot::Args),
    Compare(compare::Args),
    Best(best::Args),
    Stats(stats::Args),
    Export(export::Args),
    Adapt(adapt::Args),
    Calibrate(calibrate::Args),
    Doctor(doctor::Args),
    Completions(completions::Args),
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Tune(args) => tune::run(args),
        Command::Init(args) => init::run(args),
        Command::Sweep(args) => sweep::run(args),
        Command::Search(args) => search::run(args),
        Command::Transform(args) => transform::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Schema(args) => schema::run(args),
        Command::Plot(args) => plot::run(args),
        Command::Compare(args) => compare::run(args),
        Command::Best(args) => best::run(args),
        Command::Stats(args) => stats::run(args),
        Command::Export(args) => export::run(args),
        Command::Adapt(args) => adapt::run(args),
        Command::Calibrate(args) => calibrate::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Loops(args) => loops::run(args),
        Command::Completions(args) => completions::run(args),
    }
}

/// Runs the `itercomp` program on this process's arguments.
pub fn main() -> ExitCode {
    let command = Cli::parse().command;
    let worker = std::thread::Builder::new()
        .stack_size(crate::STACK_BYTES)
        .spawn(|| dispatch(command));
    match worker
        .expect("a thread can be started")
        .join()
        .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            console::error(&error);
            ExitCode::from(exit_status(error.kind()))
        }
    }
}

fn exit_status(kind: ErrorKind) -> u8 {
    match kind {
        ErrorKind::Wrong | ErrorKind::Failed | ErrorKind::Timeout => 1,
        ErrorKind::Input => 2,
        ErrorKind::Illegal => 3,
        ErrorKind::Interrupted if interrupt::check().is_ok() => 1,
        ErrorKind::Interrupted => interrupt::EXIT_STATUS,
    }
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    #[test]
    fn every_command_has_an_example() {
        super::Cli::command().debug_assert();
        for command in super::Cli::command().get_subcommands() {
            let help = command
                .get_after_help()
                .map(ToString::to_string)
                .unwrap_or_default();
            assert!(
                help.contains(&format!("itercomp {}", command.get_name())),
                "{}",
                command.get_name()
            );
        }
    }
}
