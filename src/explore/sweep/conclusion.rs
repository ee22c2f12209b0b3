//! Naming the winners: each is measured again if its evaluator is noisy, and run beside the original;
//! and where the figures are this host's, timed beside it in the user's own program.

use super::findings::Findings;
use super::runner::Runner;
use super::variants::json;
use crate::base::error::{Error, ErrorKind, Result};
use crate::base::list::distinct;
use crate::base::results::{Bound, Group, Objective};
use crate::base::results::{MEASURED_AGAIN, Row, Rules, Status, Table, Verdict};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

/// After this many of the best variants have failed their check, the fault is not in single points.
const VERIFY_LIMIT: usize = 100;
const OF_TIME: [&str; 3] = ["time_s", "energy_j", "edp_js"];

/// A finished table and its verdict, whose winners are verified.
pub struct Conclusion {
    pub table: Table,
    pub verdict: Verdict,
    /// How a search went.
    pub findings: Option<Findings>,
    /// Why there is no winner, if there is none.
    pub failure: Option<Error>,
    /// The evaluator's name, and what identifies it.
    pub evaluator: (String, String),
    /// The host compiler's version.
    pub verifier: String,
}

/// What verifying found, for each point that passed, by its cells as JSON.
type Passed = FxHashMap<String, String>;

impl Runner<'_> {
    /// Ends a run. `rows` are the originals, as far as they were evaluated, and the points; only those
    /// within the `bounds` can win. The winners' originals are added where they are missing.
    pub fn conclude(
        &self,
        rows: Vec<Row>,
        objective: Objective,
        bounds: Vec<Bound>,
    ) -> Result<Conclusion> {
        let table = Table::new(self.session.experiment.space().names().to_vec(), rows);
        let per = self.session.work_parameters(&table);
        let rules = Rules::new(&table, objective, bounds, per);
        self.conclude_by(table, rules)
    }

    pub(super) fn conclude_by(&self, mut table: Table, rules: Rules) -> Result<Conclusion> {
        self.progress.finish();
        let base = table
            .rows
            .iter()
            .find_map(|row| self.session.variants.base(&row.values).ok());
        let identity = base
            .and_then(|base| self.identity(&base).ok())
            .unwrap_or_default();
        let (verdict, failure) = match self.name_winners(&mut table, &rules) {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(error) => {
                let mut verdict = Verdict::decide(&table, rules);
                (verdict.groups.iter_mut()).for_each(|group| group.winners.clear());
                (verdict, Some(error))
            }
            Ok(verdict) => {
                let failure = (verdict.best().is_none()).then(|| self.why_none(&table, &verdict));
                (verdict, failure)
            }
        };
        Ok(Conclusion {
            table,
            verdict,
            findings: None,
            failure,
            evaluator: (self.evaluator.name().to_owned(), identity),
            verifier: self.verifier()?,
        })
    }

    fn name_winners(&self, table: &mut Table, rules: &Rules) -> Result<Verdict> {
        let remarks = self.rematch_each_group(table, rules)?;
        let passed = self.verify_winners(table, rules)?;
        self.settle_originals(table, rules)?;
        let mut verdict = Verdict::decide(table, rules.clone());
        for winner in verdict
            .groups
            .iter_mut()
            .flat_map(|group| &mut group.winners)
        {
            let found = passed.get(&json(&winner.row.values));
            let mut lines = found.into_iter().flat_map(|found| found.lines());
            winner.verification = lines.next().map(String::from);
            winner.doubt = lines.next().map(String::from);
        }
        for group in &mut verdict.groups {
            self.confirm(group, &rules.objective)?;
        }
        Ok(Verdict { remarks, ..verdict })
    }

    /// Asks the user's own program about a gain in time, or in the energy that follows from it.
    fn confirm(&self, group: &mut Group, objective: &Objective) -> Result<()> {
        let is_of_time = OF_TIME.iter().any(|column| *objective == (*column).into());
        let gainer = (group.winner(objective)).filter(|it| it.beats_original && is_of_time);
        let Some((row, original)) = gainer.and_then(|it| Some((&it.row, it.original.as_ref()?)))
        else {
            return Ok(());
        };
        let (original, winner) = (self.variant(original)?, self.variant(row)?);
        // Flags or macros may have won, with no step.
        if original.kernel == winner.kernel {
            return Ok(());
        }
        if let Some(confirmation) = self.evaluator.confirm(&original, &winner)? {
            let point = row.values.clone();
            let same = group.winners.iter_mut().filter(|it| it.row.values == point);
            same.for_each(|winner| winner.confirm(confirmation.clone()));
        }
        Ok(())
    }

    /// Gives the evaluator's remarks.
    fn rematch_each_group(&self, table: &mut Table, rules: &Rules) -> Result<Vec<String>> {
        let (mut remarks, mut originals) = (Vec::new(), Vec::new());
        for rivals in rules.rivals(table) {
            let mut leaders = rules.rank(table, &rivals.rows, &rules.objective).kept;
            leaders.truncate(self.evaluator.rematch_size());
            if leaders.is_empty() {
                continue;
            }
            let opponents = self.opponents(table, rules, &rivals.name, &leaders)?;
            let (again, said) = self.rematch(table, &leaders, opponents)?;
            let colon = if rivals.name.is_empty() { "" } else { ": " };
            remarks.extend(
                said.iter()
                    .map(|remark| format!("{}{colon}{remark}", rivals.name)),
            );
            originals.extend(again);
        }
        put_originals(table, originals);
        Ok(remarks)
    }

    /// The originals that the leaders must beat: their own, and the best of their group.
    /// One that has no figure, as after a timeout, is not tried again.
    fn opponents(
        &self,
        table: &Table,
        rules: &Rules,
        group: &str,
        leaders: &[usize],
    ) -> Result<Vec<Row>> {
        let aim = &rules.objective;
        let cost = |row: &Row| Some(aim.signed(row.measurement.get(&aim.column)?));
        let of_group = table
            .originals()
            .filter(|row| rules.group_of(table, row) == group);
        let best =
            (of_group.filter_map(|row| Some((cost(row)?, row)))).min_by(|a, b| a.0.total_cmp(&b.0));
        let rows = leaders
            .iter()
            .map(|&index| &table.rows[index])
            .chain(best.map(|(_, row)| row));
        let points: Vec<_> = rows.map(|row| row.values.clone()).collect();
        let mut originals = self.originals(&points)?;
        originals.retain(|row| cost(row).is_some());
        Ok(originals)
    }

    /// Replaces the leaders' figures. Gives the originals with their new figures, and the remarks.
    fn rematch(
        &self,
        table: &mut Table,
        leaders: &[usize],
        mut originals: Vec<Row>,
    ) -> Result<(Vec<Row>, Vec<String>)> {
        let mut points: Vec<Row> = leaders
            .iter()
            .map(|&index| table.rows[index].clone())
            .collect();
        let mut others = originals.iter_mut();
        let field: Vec<&mut Row> = others
            .next()
            .into_iter()
            .chain(&mut points)
            .chain(others)
            .collect();
        let variants: Vec<_> = field
            .iter()
            .map(|row| self.variant(row))
            .collect::<Result<_>>()?;
        let rematch = || self.evaluator.rematch(&variants[0], &variants[1..]);
        let rematch = self.session.pool.install(rematch)?;
        // The note keeps these figures apart from the first round's, wherever the table goes.
        for (row, mut measurement) in field.into_iter().zip(rematch.measurements) {
            if !measurement.note().contains(MEASURED_AGAIN) {
                measurement.add_note(MEASURED_AGAIN);
            }
            row.measurement = measurement;
        }
        for (&index, row) in leaders.iter().zip(points) {
            table.rows[index] = row;
        }
        Ok((originals, rematch.remarks))
    }

    /// Runs every leader beside the original, until all that lead have passed. Those that fail lose their `ok`.
    fn verify_winners(&self, table: &mut Table, rules: &Rules) -> Result<Passed> {
        let (groups, mut passed) = (rules.rivals(table), Passed::default());
        let mut has_new_leaders = true;
        for _ in 0..=VERIFY_LIMIT {
            if std::mem::take(&mut has_new_leaders) {
                self.settle_leaders(table, rules)?;
            }
            let contests =
                (groups.iter()).flat_map(|rivals| rules.aims.iter().map(move |aim| (rivals, aim)));
            let mut leaders = distinct(contests.filter_map(|(rivals, aim)| {
                rules.rank(table, &rivals.rows, aim).kept.first().copied()
            }));
            let points = leaders.iter().map(|&index| &table.rows[index]);
            let unmatched = points.filter(|row| table.original_of(row).is_none());
            let unmatched: Vec<_> = unmatched.map(|row| row.values.clone()).collect();
            leaders.retain(|&index| !passed.contains_key(&json(&table.rows[index].values)));
            if leaders.is_empty() {
                put_originals(table, self.originals(&unmatched)?);
                return Ok(passed);
            }
            let check = |&index: &usize| self.verify(&table.rows[index]);
            let outcomes: Vec<_> = (self.session.pool)
                .install(|| leaders.par_iter().map(check).collect::<Result<_>>())
                .map_err(|error| error.at("no variant can be verified, so none is named best"))?;
            for (index, outcome) in leaders.into_iter().zip(outcomes) {
                let row = &mut table.rows[index];
                match outcome {
                    (Status::Ok, found) => {
                        drop(passed.insert(json(&row.values), found.note().to_owned()))
                    }
                    failure => ((row.status, row.measurement), has_new_leaders) = (failure, true),
                }
            }
        }
        Err(failed_at(table).unwrap_or(Error::failed("no point can be named best")))
    }

    fn why_none(&self, table: &Table, verdict: &Verdict) -> Error {
        let first = table.points().next();
        if let Some(first) =
            first.filter(|_| table.points().all(|row| row.status == Status::Illegal))
        {
            // The row's note is one line; the refusal itself shows the source.
            let refusal = (self.variant(first).err())
                .map_or(first.measurement.note().to_owned(), |error| {
                    error.to_string()
                });
            let point = table.describe(first);
            return Error::illegal(format!("no point is legal; at {point}: {refusal}"));
        }
        let objective = &verdict.rules.objective;
        if verdict.groups.iter().any(|group| group.unmet.is_some()) {
            return Error::failed(verdict.caveats(objective).swap_remove(0));
        }
        let lacking = format!("no point has a figure for `{}`", objective.column);
        failed_at(table).unwrap_or(Error::failed(lacking))
    }
}

fn failed_at(table: &Table) -> Option<Error> {
    let row = (table.points()).find(|row| !matches!(row.status, Status::Ok | Status::Illegal))?;
    let mut notes = table.originals().map(|own| own.measurement.note());
    if let Some(note) = notes.find(|note| note.contains(crate::lang::harness::MADE_UP)) {
        return Some(Error::failed(format!(
            "no point can be named best; the original fails: {note}"
        )));
    }
    Some(Error::failed(format!(
        "no point can be named best; at {}: {}",
        table.describe(row),
        row.measurement.note()
    )))
}

/// Each takes the place of the table's own original with its settings, or else goes after the others.
fn put_originals(table: &mut Table, originals: Vec<Row>) {
    for original in originals {
        let count = (table.rows).partition_point(|row| row.status == Status::Original);
        match (table.rows[..count].iter_mut()).find(|row| row.values == original.values) {
            Some(row) => *row = original,
            None => table.rows.insert(count, original),
        }
    }
}
