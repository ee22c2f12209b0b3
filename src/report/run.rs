//! What the pictures and the page are made from.

use crate::base::error::Error;
use crate::base::files::File;
use crate::base::results::{Row, Table, Verdict};
use crate::explore::sweep::Findings;

/// A finished sweep or search.
pub struct Run<'a> {
    /// The experiment's name, for titles.
    pub name: &'a str,
    pub table: &'a Table,
    pub verdict: &'a Verdict,
    /// Why no point is best, if none is.
    pub failure: Option<&'a Error>,
    /// The unit of each parameter, as far as known.
    pub units: &'a [Option<&'static str>],
    /// Roughly how many cycles one of each event costs, where the machine is known.
    pub event_cycles: &'a [(&'static str, f64)],
    pub findings: Option<&'a Findings>,
    /// The tables and sources, which are written first.
    pub files: &'a [File],
    /// What reproduces the run, as a name and its text: the command, the versions of tools, the experiment
    /// file. A text may have many lines.
    pub inputs: &'a [(String, String)],
    /// None where there is no C, as in a replay.
    pub code: Option<Code<'a>>,
}

/// The C of a run's rows.
pub struct Code<'a> {
    /// The user's file.
    pub original: &'a str,
    /// The whole file for a row that is not an original, or none if it has no C. Called from several threads.
    pub render: &'a (dyn Fn(&Row) -> Option<String> + Sync),
    /// The flags that a row's C was built with, as a shell takes them.
    pub flags: &'a (dyn Fn(&Row) -> String + Sync),
    /// Whether every `ok` variant was run beside the original, and not only the winners.
    pub are_all_verified: bool,
    /// Whether the user asked to keep the variants, so that the page should have the C of as many as it can.
    pub is_kept: bool,
    /// The words of the command that prints a point's C once `--at name=value` is added for each parameter,
    /// such as `itercomp`, `transform`, `mxm.toml`. The page quotes them for a shell.
    pub command: &'a [String],
}
