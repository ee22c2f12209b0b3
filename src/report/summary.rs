//! A finished run, and the few lines that tell of it.

use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::number;
use crate::base::results::{Group, Row, Status, Table, Verdict, Winner, columns};
use crate::explore::sweep::{Conclusion, Tuned};
use std::fmt;
use std::path::PathBuf;

/// Up to this many groups get a line for each headline figure. More get one for the objective alone.
const MOST_FULL_GROUPS: usize = 4;
/// The most groups, and the most remarks on them, that are listed.
const MOST_LINES: usize = 24;

/// A finished run. It displays as the summary that the program prints.
pub struct Results {
    pub(super) name: String,
    /// What `best.c` is called in the kernel's language.
    pub(super) best_file: String,
    /// The `-D` flags that `best.c` needs, where the space varies them.
    pub(super) defines: Vec<String>,
    /// What `tune` did to make it.
    pub(super) about_tuning: Vec<String>,
    pub(super) conclusion: Conclusion,
    pub(super) refined: Option<Conclusion>,
    pub(crate) files: Vec<PathBuf>,
}

impl Results {
    /// The rows of `results.csv`.
    pub fn table(&self) -> &Table {
        &self.conclusion.table
    }

    /// The row whose variant is `best.c`, or why there is none.
    pub fn best(&self) -> Result<&Row> {
        let last = self.refined.as_ref().unwrap_or(&self.conclusion);
        last.verdict.best().map(|best| &best.row).ok_or_else(|| {
            last.failure
                .clone()
                .unwrap_or(Error::failed("no point was evaluated"))
        })
    }

    /// The files that were written.
    pub fn files(&self) -> &[PathBuf] {
        &self.files
    }
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (first, defines) = (&self.conclusion, &self.defines);
        let lines = match &self.refined {
            None => part(&self.name, first, Some(defines)),
            Some(refined) => [
                part(&self.name, first, None),
                part("refined", refined, Some(defines)),
            ]
            .concat(),
        };
        let tuning = self.about_tuning.iter().map(|line| format!("  {line}"));
        for line in lines.into_iter().chain(tuning) {
            writeln!(f, "{}", line.replace("best.c", &self.best_file))?;
        }
        f.write_str(&listed(&self.files))
    }
}

/// "in out/: results.csv best.c"
pub fn listed(paths: &[PathBuf]) -> String {
    let names = paths.iter().filter_map(|path| path.file_name());
    let names: Vec<_> = names.map(|name| name.to_string_lossy()).collect();
    let folder = paths
        .first()
        .map_or("".as_ref(), |path| files::folder_of(path));
    format!("in {}/: {}", folder.display(), names.join(" "))
}

/// "least cycles", "tile=6 unroll=3" and "100"
pub fn winner_cells(table: &Table, winner: &Winner) -> [String; 3] {
    [
        winner.aim.aim(),
        table.describe(&winner.row),
        winner.quantity(),
    ]
}

/// The lines on one table. With `defines`, it is the one that gives `best.c`; a first round names no winner.
fn part(name: &str, conclusion: &Conclusion, defines: Option<&[String]>) -> Vec<String> {
    let Conclusion {
        table,
        verdict,
        findings,
        ..
    } = conclusion;
    let mut lines = Vec::new();
    if let Some(defines) = defines {
        let is_taken = !conclusion.tuned().is_some_and(Tuned::is_original);
        lines.extend(winner_lines(table, verdict, is_taken));
        lines.extend(
            about_best(table, verdict, defines)
                .into_iter()
                .filter(|_| is_taken),
        );
        if conclusion.failure.is_none() {
            lines.extend(cut_short(verdict.caveats(&verdict.rules.objective)));
        }
    }
    match findings {
        Some(findings) => lines.extend(findings.remarks(table)),
        None => lines.extend(within(table, verdict).filter(|_| verdict.refined.is_none())),
    }
    lines.extend(first_failures(table).filter(|_| conclusion.failure.is_none()));
    let heading = format!("{name}: {}", counts(table, &conclusion.evaluator.0));
    let lines = lines.iter().map(|line| format!("  {line}"));
    [heading].into_iter().chain(lines).collect()
}

/// `is_taken` if `best.c` is the best of them, and not the original.
fn winner_lines(table: &Table, verdict: &Verdict, is_taken: bool) -> Vec<String> {
    let (count, best) = (verdict.groups.len(), verdict.best());
    let is_best = |winner: &Winner| best.is_some_and(|best| std::ptr::eq(best, winner));
    let is_shown = |(place, winner): &(usize, &Winner)| {
        let is_listed = winner.aim == verdict.rules.objective && *place < MOST_LINES;
        count <= MOST_FULL_GROUPS || is_listed || is_best(winner)
    };
    let groups = verdict.groups.iter().enumerate();
    let winners =
        groups.flat_map(|(place, group)| group.winners.iter().map(move |winner| (place, winner)));
    let winners: Vec<&Winner> = winners.filter(is_shown).map(|(_, winner)| winner).collect();
    let cells: Vec<[String; 3]> = winners
        .iter()
        .map(|winner| winner_cells(table, winner))
        .collect();
    let width = |column: usize| {
        cells
            .iter()
            .map(|cells| cells[column].chars().count())
            .max()
            .unwrap_or(0)
    };
    let line = |(winner, [aim, point, figure]): (&&Winner, &[String; 3])| {
        let gain = winner
            .gain()
            .map(|gain| format!("  {gain}"))
            .unwrap_or_default();
        let mark = if is_taken && is_best(winner) {
            "  -> best.c, verified"
        } else {
            ""
        };
        format!(
            "{aim:0$}  {point:1$}  {figure:>2$}{gain}{mark}",
            width(0),
            width(1),
            width(2)
        )
    };
    winners.iter().zip(&cells).map(line).collect()
}

/// Which group `best.c` is for, how to build it, and how it was verified and confirmed.
fn about_best(table: &Table, verdict: &Verdict, defines: &[String]) -> Vec<String> {
    let Some(best) = verdict.best() else {
        return Vec::new();
    };
    let more = (verdict.groups.len() > MOST_LINES).then_some("; `itercomp best` lists them all");
    let groups = (verdict.groups.len() > 1).then(|| {
        let (names, more) = (verdict.rules.per_names(table), more.unwrap_or_default());
        let problem = verdict.best_problem();
        format!("each {names} has its own best, and best.c is that of {problem}{more}")
    });
    let defines = (!defines.is_empty()).then(|| format!("build best.c with {}", defines.join(" ")));
    let verification = best.verification.clone().filter(|note| !note.is_empty());
    let bytes = |row: &Row| Some(number::grouped(row.measurement.get(columns::CODE)? as i64));
    let sizes = bytes(&best.row).zip(best.original.as_ref().and_then(bytes));
    let sizes = (sizes.filter(|_| verdict.rules.prefers_small)).map(|(own, before)| {
        format!("best.c takes {own} bytes of code, and the original {before}")
    });
    [
        groups,
        defines,
        sizes,
        verification,
        best.confirmation_remark(),
    ]
    .into_iter()
    .flatten()
    .collect()
}

fn cut_short(mut remarks: Vec<String>) -> Vec<String> {
    if remarks.len() > MOST_LINES {
        let more = remarks.drain(MOST_LINES..).count();
        remarks.push(format!(
            "and {more} more such remarks, which `itercomp best` lists"
        ));
    }
    remarks
}

/// "points with code_bytes <= 512: 7"
fn within(table: &Table, verdict: &Verdict) -> Option<String> {
    let (bounds, rules) = (verdict.bounds()?, &verdict.rules);
    let kept = |group: &Group| {
        rules
            .rank(table, &group.rivals.rows, &rules.objective)
            .kept
            .len()
    };
    let count: usize = verdict.groups.iter().map(kept).sum();
    Some(format!(
        "points with {bounds}: {}",
        number::grouped(count as i64)
    ))
}

/// "2,400 points on model: 2,390 ok, 10 illegal"
pub fn counts(table: &Table, evaluator: &str) -> String {
    let count = |status| table.with_status(status).count() as i64;
    let statuses = Status::ALL
        .into_iter()
        .filter(|&status| status != Status::Original && count(status) > 0);
    let parts: Vec<String> = statuses
        .map(|status| format!("{} {}", number::grouped(count(status)), status.name()))
        .collect();
    let points = table.rows.len() as i64 - count(Status::Original);
    format!(
        "{} point{} on {}: {}",
        number::grouped(points),
        if points == 1 { "" } else { "s" },
        evaluator,
        parts.join(", ")
    )
}

/// One example of each kind of failure.
fn first_failures(table: &Table) -> impl Iterator<Item = String> {
    let statuses = [Status::Wrong, Status::Failed, Status::Timeout];
    statuses.into_iter().filter_map(|status| {
        let row = table.with_status(status).next()?;
        let (point, note) = (table.describe(row), row.measurement.note());
        Some(format!("first {}, {point}: {note}", status.name()))
    })
}
