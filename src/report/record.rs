//! `verdict.json`: a run's verdict, for scripts, and for the commands that read its table later.
//!
//! Those commands apply the run's rules to the table as they find it, so an edited table gets a true answer.

use super::source::Source;
use crate::base::error::{Error, Result};
use crate::base::results::{
    Bound, Confirmation, Objective, Rules, Status, Table, Verdict, Winner, guess_sizes,
};
use crate::base::{files, keys, label};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

pub const FILE: &str = "verdict.json";
pub const REFINED: &str = "refined.csv";
const VERSION: i64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: i64,
    objective: String,
    within: Vec<String>,
    per: Vec<String>,
    /// The point that is `best.c`.
    best: Option<Entry>,
    /// Why there is none.
    failure: Option<String>,
    /// Each group's, by the objective.
    winners: Vec<Entry>,
    remarks: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Entry {
    point: Map<String, Json>,
    description: String,
    figure: Option<f64>,
    original: Option<f64>,
    evaluator: String,
    beats_original: bool,
    caveats: Vec<String>,
    verification: Option<String>,
    doubt: Option<String>,
    confirmation: Option<Confirmation>,
}

/// What the user asks in place of what the run did.
#[derive(Default)]
pub struct Question<'a> {
    pub objective: Option<&'a str>,
    pub within: Option<&'a [String]>,
    pub per: Option<&'a [String]>,
    /// The values that the table was narrowed to.
    pub fix: &'a [(String, String)],
    /// Whether the answer needs all of the table, so that a few refined points cannot give it.
    pub is_of_whole_table: bool,
}

impl Record {
    pub fn encode(table: &Table, verdict: &Verdict, failure: Option<&Error>) -> Vec<u8> {
        let (rules, entry) = (&verdict.rules, |winner| Entry::new(table, winner));
        let record = Self {
            version: VERSION,
            objective: rules.objective.to_string(),
            within: rules.bounds.iter().map(Bound::text).collect(),
            per: (rules
                .per
                .iter()
                .map(|&index| table.parameters[index].clone()))
            .collect(),
            best: verdict.best().map(entry),
            failure: failure.map(Error::to_string),
            winners: verdict.winners().map(|(_, winner)| entry(winner)).collect(),
            remarks: verdict.remarks.clone(),
        };
        format!("{:#}\n", json!(record)).into_bytes()
    }

    /// That of the run which wrote this table, if it left one.
    fn beside(source: &Source) -> Result<Option<Self>> {
        let path = source.path.with_file_name(FILE);
        if !(source.is_named("results.csv") || source.is_named(REFINED)) || !path.exists() {
            return Ok(None);
        }
        let damaged = |cause| {
            Error::file(
                "read",
                &path,
                format!("{cause}; delete it to judge the table alone"),
            )
        };
        let content: Json = serde_json::from_str(&files::read_text(&path)?).map_err(damaged)?;
        keys::check_version(content["version"].as_i64(), VERSION)
            .map_err(|error| error.at(path.display()))?;
        serde_json::from_value(content).map_err(damaged)
    }

    /// Adds what the run said, as far as the table still gives its winner.
    fn confirm(&self, table: &Table, verdict: &mut Verdict, is_narrowed: bool) {
        let is_same = |winner: &Winner, entry: &Entry| {
            let now = Entry::new(table, winner);
            // A spreadsheet keeps fewer digits.
            let is_near = |(a, b): (f64, f64)| (a - b).abs() <= 1e-4 * b.abs();
            now.description == entry.description
                && now.figure.zip(entry.figure).is_some_and(is_near)
        };
        let is_as_run = match (verdict.best(), &self.best) {
            (Some(best), Some(entry)) => is_same(best, entry),
            (best, entry) => best.is_none() && entry.is_none(),
        };
        let entries: FxHashMap<&str, &Entry> = (self.winners.iter())
            .map(|entry| (&*entry.description, entry))
            .collect();
        for winner in verdict
            .groups
            .iter_mut()
            .flat_map(|group| &mut group.winners)
        {
            if let Some(entry) = entries.get(&*Entry::new(table, winner).description) {
                entry.restore(winner);
            }
        }
        match (&self.best, &self.failure) {
            _ if is_as_run => verdict.remarks.clone_from(&self.remarks),
            _ if is_narrowed => {}
            (Some(entry), _) => verdict.remarks.push(format!(
                "the table was changed after the run, which named {}",
                entry.description
            )),
            (None, failure) => verdict.remarks.push(format!(
                "the run named no point best: {}",
                failure.as_deref().unwrap_or("none had a result")
            )),
        }
    }
}

impl Entry {
    fn new(table: &Table, winner: &Winner) -> Self {
        let (row, column) = (&winner.row, &winner.aim.column);
        let names = table.parameters.iter().cloned();
        let pair = |(name, cell): (&String, String)| format!("{name}={cell}");
        let pairs: Vec<String> = table.parameters.iter().zip(row.point()).map(pair).collect();
        Self {
            point: names
                .zip(row.values.iter().map(|value| json!(value)))
                .collect(),
            description: pairs.join(" "),
            figure: row.measurement.get(column),
            original: (winner.original.as_ref()).and_then(|row| row.measurement.get(column)),
            evaluator: row.evaluator.clone(),
            beats_original: winner.beats_original,
            caveats: winner.caveats.clone(),
            verification: winner.verification.clone(),
            doubt: winner.doubt.clone(),
            confirmation: winner.confirmation.clone(),
        }
    }

    /// Gives a winner of the same point what the table does not show.
    fn restore(&self, winner: &mut Winner) {
        // A file with no `doubt` has it at the end of the sentence.
        let at_end = || Some(self.verification.as_ref()?.split_once("; but ")?.1.into());
        winner.verification.clone_from(&self.verification);
        winner.doubt = self.doubt.clone().or_else(at_end);
        (self.confirmation.iter()).for_each(|outcome| winner.confirm(outcome.clone()));
    }
}

impl Source {
    fn is_named(&self, name: &str) -> bool {
        self.path.file_name().is_some_and(|own| own == name)
    }

    /// The verdict on this table: its run's, where the question leaves that open.
    pub fn verdict(&self, question: &Question) -> Result<Verdict> {
        let (record, table) = (Record::beside(self)?, &self.table);
        let refined = self.refined()?;
        let last = refined.as_ref().unwrap_or(table);
        let usual = rules(last, record.as_ref(), &Question::default())?;
        // The refined points were chosen for the run's own question, and answer no other.
        let answers =
            |asked: &Rules| usual.aims.contains(&asked.objective) && asked.bounds == usual.bounds;
        let asked = rules(last, record.as_ref(), question).ok().filter(answers);
        let is_runs_question = (asked.as_ref())
            .is_some_and(|asked| asked.objective == usual.objective && asked.per == usual.per);
        let own = || self.placed(rules(table, record.as_ref(), question));
        let mut verdict = match (refined, asked.filter(|_| !question.is_of_whole_table)) {
            (Some(refined), Some(asked)) => {
                let first = Rules {
                    aims: Vec::new(),
                    ..asked.clone()
                };
                let first = Verdict::decide(
                    table,
                    own().map_or(first, |own| Rules {
                        per: asked.per.clone(),
                        ..own
                    }),
                );
                Verdict::decide(&refined, asked).after(&first, &refined)
            }
            (Some(_), None) => {
                let remarks = vec![format!(
                    "these are the figures before refining; the best points have others in {REFINED}"
                )];
                return Ok(Verdict {
                    remarks,
                    ..Verdict::decide(table, own()?)
                });
            }
            (None, _) => Verdict::decide(table, own()?),
        };
        if let Some(record) = record.filter(|_| is_runs_question) {
            record.confirm(table, &mut verdict, !question.fix.is_empty());
        }
        Ok(verdict)
    }

    /// The refined rows of the points that this table still has.
    fn refined(&self) -> Result<Option<Table>> {
        let path = self.path.with_file_name(REFINED);
        if !self.is_named("results.csv") || !path.exists() {
            return Ok(None);
        }
        let mut refined = Self::read(&path, &[])?.table;
        if refined.parameters != self.table.parameters {
            return Ok(None);
        }
        let mut gone: rustc_hash::FxHashSet<_> = refined.points().map(|row| row.point()).collect();
        for row in self.table.with_status(Status::Ok) {
            gone.remove(&row.point());
        }
        (refined.rows).retain(|row| row.status == Status::Original || !gone.contains(&row.point()));
        let has_points = refined.with_status(Status::Ok).next().is_some();
        Ok(has_points.then_some(refined))
    }
}

/// What the question says, or else the run, or else the table. Of the run's, what the table no longer has is left out.
fn rules(table: &Table, record: Option<&Record>, question: &Question) -> Result<Rules> {
    let of_run: Objective = (record
        .and_then(|record| label::objective(table, &record.objective).ok()))
    .unwrap_or_else(|| table.default_objective());
    let objective = match question.objective {
        Some(typed) => label::objective(table, typed)?,
        None => of_run.clone(),
    };
    let bound = |text: &String| Bound::parse(text, table);
    let bounds: Vec<Bound> = match (question.within, record) {
        (Some(typed), _) => typed.iter().map(bound).collect::<Result<_>>()?,
        (None, Some(record)) => record.within.iter().flat_map(bound).collect(),
        (None, None) => Vec::new(),
    };
    if question.within.is_some() {
        (bounds.iter()).try_for_each(|bound| bound.check_originals(table))?;
    }
    let parameter = |name: &String| label::parameter(table, name);
    let per = match (question.per, record) {
        (Some(typed), _) => typed.iter().map(parameter).collect::<Result<_>>()?,
        (None, Some(record)) => record.per.iter().flat_map(parameter).collect(),
        (None, None) => guess_sizes(table, &objective),
    };
    Ok(Rules {
        rematched_by: of_run,
        ..Rules::new(table, objective, bounds, per)
    })
}
