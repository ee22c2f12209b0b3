//! The command line. Each command is a file with its `Args` and a `run`.

pub mod console;

use crate::error::{ErrorKind, Result};
use crate::toolchain::interrupt;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

mod completions;

/// Finds the loop transformations that give a C kernel the fewest cycles or the least energy.
#[derive(Parser)]
#[command(
    name = "itercomp",
    version,
    after_help = "Example:\n  itercomp init mxm && itercomp sweep mxm.toml"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Completions(completions::Args),
}

fn dispatch(command: Command) -> Result<()> {
    match command {
        Command::Completions(args) => completions::run(args),
    }
}

/// Runs the `itercomp` program on this process's arguments.
pub fn main() -> ExitCode {
    match dispatch(Cli::parse().command) {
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
