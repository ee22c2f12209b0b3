//! `itercomp loops`

use super::options::{Changes, KernelArgs};
use super::{console, draft};
use crate::base::error::Result;
use crate::loops::transform::Transformer;
use std::path::PathBuf;

/// List a C file's loops, their names, and what is legal on each
#[derive(clap::Args)]
#[command(after_help = "Example:\n  itercomp loops gemm.c -I utilities --no-alias")]
pub struct Args {
    /// The C file
    #[arg(value_name = "FILE.c")]
    file: PathBuf,
    #[command(flatten)]
    kernel: KernelArgs,
    #[command(flatten)]
    changes: Changes,
}

pub fn run(args: Args) -> Result<()> {
    let (spec, platform) = draft::setting(&args.kernel.spec(&args.file), &args.changes.all())?;
    let source = platform.source(&spec)?;
    let kernel = source.kernel();
    let report = Transformer::new(kernel).legality_report();
    let nests = if report.is_empty() {
        "has no `for` loop that steps one integer toward a bound.\n"
    } else {
        "has these loops:\n\n"
    };
    console::write(format!(
        "{}: `{}` {nests}{report}",
        kernel.origin, kernel.name
    ))
}
