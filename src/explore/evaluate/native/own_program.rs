//! Setting a winner against the original in the user's own program. There the data, its place in
//! memory and the state of the caches are the real ones, which a harness only comes close to.

use std::time::Duration;

use super::build::{Builder, Executable};
use super::timing::{Round, Rules};
use super::turns::in_turns;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::results::Confirmation;
use crate::base::toolchain::Tool;
use crate::explore::evaluate::tools::Launcher;
use crate::explore::evaluate::{Setup, Variant};

const REPORT_FILE: &str = "itercomp-report";
/// How long the program may take to come to the end of the kernel's first call.
const PATIENCE: Duration = Duration::from_secs(60);

/// The caller has the host alone.
pub fn confirm(
    builder: &Builder,
    launcher: &Launcher,
    rules: &Rules,
    [original, winner]: [&Variant; 2],
) -> Result<Confirmation> {
    let first = || {
        check_arguments(original.setup())?;
        let program = builder.own(original)?;
        let (calls, _) = run(launcher, &program, 0)?;
        Ok((program, calls))
    };
    let (original, calls) = match first() {
        Ok(found) => found,
        Err(error) => return why(error).map(|why| Confirmation::NotRun { why }),
    };
    let programs = match builder.own(winner) {
        Ok(winner) => [original, winner],
        Err(error) => return why(error).map(|why| Confirmation::Broken { why }),
    };
    let mut last = 0;
    let timings = in_turns(programs.len(), rules, |index| {
        last = index;
        Ok(run(launcher, &programs[index], calls)?.1)
    });
    let (original_s, winner_s) = match timings {
        Ok(timings) => (timings[0].seconds(), timings[1].seconds()),
        Err(error) if last == 0 => return why(error).map(|why| Confirmation::NotRun { why }),
        Err(error) => return why(error).map(|why| Confirmation::Broken { why }),
    };
    Ok(match winner_s < original_s * (1.0 - rules.precision) {
        true => Confirmation::Confirmed {
            original_s,
            winner_s,
        },
        false => Confirmation::Lost {
            original_s,
            winner_s,
        },
    })
}

/// One line of a failure, unless it ends the whole run. A list of missing names ends in the advice.
fn why(error: Error) -> Result<String> {
    match error.kind() {
        ErrorKind::Interrupted => Err(error),
        ErrorKind::Input => Ok(error.to_string().lines().last().unwrap_or_default().into()),
        _ => Ok(error.to_string().lines().next().unwrap_or_default().into()),
    }
}

/// A winner for other sizes has nothing to prove on the file's.
fn check_arguments(setup: &Setup) -> Result<()> {
    let (workload, source) = (&setup.workload, setup.workload.source());
    let (kernel, inputs) = (source.kernel(), source.inputs());
    let mut given = (kernel.params.iter().chain(&kernel.globals))
        .filter(|var| var.ty.is_int() && inputs.args.contains_key(&*var.name));
    let other = given.find(|var| {
        (inputs.passed.get(&var.id)).is_some_and(|passed| workload.scalar(var) != Some(*passed))
    });
    other.map_or(Ok(()), |var| {
        Err(Error::input(format!(
            "it passes another `{}` than the experiment's `args`",
            var.name
        )))
    })
}

/// Runs the program up to the end of so many calls of the kernel; with 0, of enough to time. Gives
/// their number, and their mean as a round.
fn run(launcher: &Launcher, program: &Executable, calls: u64) -> Result<(u64, Round)> {
    let report = program.folder.path().join(REPORT_FILE);
    crate::base::files::write(&report, "")?;
    let spec = program.setup.workload.source().spec();
    let (tool, how) = match &spec.capture {
        Some(asked) => (asked.tool(spec, &program.path())?, "as it was captured"),
        None => (
            Tool::new(program.path()).dir(program.folder.path()),
            "with no arguments in an empty folder",
        ),
    };
    let output = launcher
        .prepare(tool, &program.setup)
        .timeout(PATIENCE.min(launcher.timeout))
        .envs([("ITERCOMP_CALLS", calls.to_string())])
        .envs([("ITERCOMP_REPORT", &report)])
        .run()?;
    let text = crate::base::files::read_text(&report)?;
    let counted = text.trim().split_once(' ').and_then(|(calls, ns)| {
        let calls = calls.parse().ok().filter(|&calls: &u64| calls > 0)?;
        Some((calls, ns.parse::<f64>().ok()?))
    });
    let Some((calls, ns)) = counted else {
        return Err(Error::failed(format!(
            "run {how}, it finished no call of `{}`, and {}",
            program.setup.function(),
            output.complaint()
        )));
    };
    let round = Round {
        calls: vec![ns.max(1.0) / 1e9 / calls as f64],
        elapsed: output.elapsed,
        joules: 0.0,
    };
    Ok((calls, round))
}
