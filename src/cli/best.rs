//! `itercomp best`

use super::console;
use super::table_options::{Rivalry, Selection};
use crate::base::error::{Error, Result};
use crate::base::label;
use crate::base::list::distinct;
use crate::base::results::{Group, Objective, Row, Table, Verdict, Winner, pareto_front};
use crate::base::table_file::Format;
use crate::report::record::Question;
use crate::report::source::Source;
use crate::report::text::{self, aligned, or_dash};
use std::num::NonZeroUsize;
use std::path::PathBuf;

/// Pick the best points of a results table, within bounds on other columns
#[derive(clap::Args)]
#[command(after_help = "Examples:
  itercomp best results.csv --objective energy_j --within 'cycles <= 5%'
  itercomp best results.csv --objective cycles --front energy_j")]
pub struct Args {
    /// A table in CSV, Parquet or JSON, or a run's folder
    table: PathBuf,
    /// The column to make least; max:COLUMN for most [default: the run's; or else EDP, cycles or time]
    #[arg(long, value_name = "COLUMN")]
    objective: Option<String>,
    /// A bound: 'cycles <= 5%' (above the least), 'cycles <= original' or 'code_bytes < 4096' (repeatable); alone, none [default: the run's]
    #[arg(long, value_name = "BOUND", num_args = 0..=1)]
    within: Option<Vec<String>>,
    /// How many points to list
    #[arg(long, value_name = "N", default_value = "1")]
    top: NonZeroUsize,
    /// List the Pareto front of the objective and this column
    #[arg(long, value_name = "COLUMN", conflicts_with = "top")]
    front: Option<String>,
    /// Print the whole rows as JSON, for scripts
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    selection: Selection,
    #[command(flatten)]
    rivalry: Rivalry,
}

/// The points to list.
struct Answer<'a> {
    table: &'a Table,
    verdict: &'a Verdict,
    /// The other objective of a front.
    front: Option<Objective>,
    /// Rows of the refined table, which come first.
    refined: Vec<&'a Row>,
    rows: Vec<&'a Row>,
    /// For each group, how many points keep the bounds.
    counts: Vec<String>,
}

pub fn run(args: Args) -> Result<()> {
    let bounds = args.within.as_deref().unwrap_or_default();
    let asked = [args.objective.as_slice(), args.front.as_slice(), bounds].concat();
    let source = Source::load(&args.table, &args.selection.fix, &asked)?;
    let verdict = source.verdict(&Question {
        objective: args.objective.as_deref(),
        within: args.within.as_deref(),
        per: args.rivalry.per.as_deref(),
        fix: &args.selection.fix,
        is_of_whole_table: args.front.is_some(),
    })?;
    let answer = source.placed(Answer::new(&source.table, &verdict, &args))?;
    console::write(if args.json {
        answer.json()?
    } else {
        answer.text().into_bytes()
    })
}

impl<'a> Answer<'a> {
    fn new(table: &'a Table, verdict: &'a Verdict, args: &Args) -> Result<Self> {
        let front = args
            .front
            .as_ref()
            .map(|typed| label::objective(table, typed));
        let mut answer = Self {
            table,
            verdict,
            front: front.transpose()?,
            refined: Vec::new(),
            rows: Vec::new(),
            counts: Vec::new(),
        };
        for group in &verdict.groups {
            answer.add(group, args.top.get());
        }
        if answer.refined.is_empty() && answer.rows.is_empty() {
            let reasons = [answer.counts, verdict.caveats(&verdict.rules.objective)].concat();
            return Err(Error::failed(format!(
                "no point qualifies: {}",
                reasons.join("; ")
            )));
        }
        Ok(answer)
    }

    fn add(&mut self, group: &Group, top: usize) {
        let (table, objective) = (self.table, &self.verdict.rules.objective);
        let order = self.verdict.order(table, group, objective);
        let has_winner = group.winner(objective).is_some();
        let kept = if has_winner {
            order.refined.len() + order.rest.kept.len()
        } else {
            0
        };
        let all = order.refined.len() + order.rest.kept.len() + order.rest.outside.len();
        let demand = match &order.rest.limits[..] {
            [] => objective.column.clone(),
            limits => limits.join(" and "),
        };
        let (name, colon) = (
            &group.rivals.name,
            if group.rivals.name.is_empty() {
                ""
            } else {
                ": "
            },
        );
        (self.counts).push(format!("{name}{colon}{kept} of {all} points have {demand}"));
        let rows = (order.rest.kept.iter().map(|&index| &table.rows[index])).filter(|_| has_winner);
        if let Some(other) = &self.front {
            let costed =
                rows.filter_map(|row| Some(([objective.cost(row)?, other.cost(row)?], row)));
            return self.rows.extend(pareto_front(costed.collect()));
        }
        (self.refined).extend(order.refined.iter().map(|(_, row)| *row).take(top));
        (self.rows).extend(rows.take(top.saturating_sub(order.refined.len())));
    }

    fn json(&self) -> Result<Vec<u8>> {
        let rows = self.refined.iter().chain(&self.rows).copied().cloned();
        let mut table = self.table.with_rows(rows.collect());
        let more = self
            .verdict
            .refined
            .iter()
            .flat_map(|refined| &refined.figures);
        table.figures = distinct(table.figures.iter().chain(more).cloned());
        Format::Json.encode(&table)
    }

    fn text(&self) -> String {
        let (verdict, objective) = (self.verdict, &self.verdict.rules.objective);
        let mut lines = vec![match &self.front {
            Some(other) => format!("Pareto front of {objective} and {other}"),
            None => text::capitalised(&objective.aim()),
        }];
        lines.extend(
            self.counts
                .iter()
                .filter(|_| verdict.bounds().is_some())
                .cloned(),
        );
        let refined = (verdict.refined.iter()).map(|table| ("Refined", table, &self.refined));
        let mut has_original = false;
        for (stage, table, rows) in refined.chain([("Not refined", self.table, &self.rows)]) {
            let Some(first) = rows.first() else { continue };
            lines.extend(
                (verdict.refined.as_ref()).map(|_| format!("{stage}, on {}:", first.evaluator)),
            );
            lines.push(self.listing(rows, table));
            has_original |= rows.iter().any(|row| table.original_of(row).is_some());
        }
        lines.extend(has_original.then(|| "In brackets: the change from the original.".to_owned()));
        if self.front.is_none() {
            let largest = verdict.best().filter(|_| verdict.groups.len() > 1);
            lines.extend(largest.map(|best| {
                format!(
                    "The best for {} is {}.",
                    verdict.best_problem(),
                    self.table.describe(&best.row)
                )
            }));
            lines.extend(
                verdict
                    .caveats(objective)
                    .iter()
                    .map(|caveat| text::sentence(caveat)),
            );
            let doubt = verdict.best().and_then(|best| best.doubt.as_ref());
            lines.extend(doubt.map(|doubt| format!("It is verified, but {doubt}.")));
            let confirmation = verdict.best().and_then(Winner::confirmation_remark);
            lines.extend(confirmation.map(|remark| text::sentence(&remark)));
        } else {
            lines.extend(verdict.remarks.iter().map(|remark| text::sentence(remark)));
        }
        lines.join("\n") + "\n"
    }

    fn listing(&self, rows: &[&Row], table: &Table) -> String {
        let rules = &self.verdict.rules;
        let asked = [&rules.objective].into_iter().chain(&self.front);
        let asked = asked.map(|objective| objective.column.clone());
        let bounded = rules.bounds.iter().map(|bound| bound.column.clone());
        let usual = label::headlines(table)
            .into_iter()
            .map(|usual| usual.column);
        let columns = distinct(asked.chain(bounded).chain(usual));
        let line = |row: &&Row| {
            let figure = |column: &String| {
                let (value, original) = (
                    row.measurement.get(column),
                    table.original_figure(row, column),
                );
                let change = value.zip(original).filter(|pair| pair.1 != 0.0);
                let change = change.map(|(value, base)| {
                    format!(" ({:+.1}%)", 100.0 * (value - base) / base.abs())
                });
                or_dash(value, |value| label::quantity(column, value)) + &change.unwrap_or_default()
            };
            (row.point().into_iter().chain(columns.iter().map(figure))).collect()
        };
        let header = [&table.parameters[..], &columns].concat();
        let lines: Vec<Vec<String>> = [header].into_iter().chain(rows.iter().map(line)).collect();
        aligned(&lines)
    }
}
