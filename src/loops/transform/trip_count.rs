//! Pragmas that state how often a loop runs, which a compiler or a timing analysis believes.

use super::openmp::words;
use crate::loops::dependence::Interval;
use crate::loops::ir::{Name, Stmt, StmtKind};

/// How such pragmas begin, in lower case: TACLeBench's, Intel's, TI's, Analog Devices' and AMD's.
const KNOWN: [&[&str]; 6] = [
    &["loopbound"],
    &["loop_count"],
    &["loop", "count"],
    &["must_iterate"],
    &["prob_iterate"],
    &["hls", "loop_tripcount"],
];

pub fn is_stated(pragma: &str) -> bool {
    let lower = pragma.to_lowercase();
    let starts = |known: &&[&str]| words(&lower).take(known.len()).eq(known.iter().copied());
    KNOWN.iter().any(starts)
}

/// The pragmas of a loop that now has other `trips`. A count that cannot be brought up to date gives
/// way to a message from the compiler.
pub fn restated(pragmas: Vec<Name>, trips: Interval) -> Vec<Name> {
    let (stale, others): (Vec<_>, Vec<_>) = pragmas.into_iter().partition(|own| is_stated(own));
    let renewed = stale.iter().map(|pragma| {
        let first = words(pragma).next().unwrap_or_default();
        match first {
            "loopbound" if trips.low == trips.high => {
                format!("loopbound min {0} max {0}", trips.low)
            }
            "MUST_ITERATE" if trips.low == trips.high => {
                format!("MUST_ITERATE({0}, {0})", trips.low)
            }
            _ => dropped(pragma),
        }
    });
    // Some pragmas must come directly before their loop.
    renewed.map(Name::from).chain(others).collect()
}

/// The pragmas of a loop once each pass does up to `factor` iterations, with their tests.
pub fn divided(stmt: &Stmt, factor: u32) -> Vec<Name> {
    // After a `continue` a new pass starts, so there may be as many as before.
    let may_continue = stmt.bodies().flatten().any(continues);
    let renewed = |pragma: &Name| {
        let ["loopbound", "min", least, "max", most] = words(pragma).collect::<Vec<_>>()[..] else {
            return None;
        };
        let (least, most) = (least.parse::<u64>().ok()?, most.parse::<u64>().ok()?);
        let passes = |trips: u64| trips.div_ceil(factor.into());
        let most = if may_continue { most } else { passes(most) };
        Some(format!("loopbound min {} max {most}", passes(least)))
    };
    let (stale, others): (Vec<_>, Vec<_>) = stmt.pragmas().iter().partition(|own| is_stated(own));
    let stale = stale
        .into_iter()
        .map(|own| renewed(own).unwrap_or_else(|| dropped(own)).into());
    stale.chain(others.into_iter().cloned()).collect()
}

fn continues(stmt: &Stmt) -> bool {
    *stmt.kind() == StmtKind::Continue || !stmt.is_loop() && stmt.bodies().flatten().any(continues)
}

fn dropped(pragma: &str) -> String {
    let message = format!("itercomp dropped `#pragma {pragma}`: the loop's trip count has changed");
    format!("message {message:?}")
}
