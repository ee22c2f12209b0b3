//! What a search adds to a run's outputs: why it stopped, its convergence, the choices that its best
//! points share, and its front.

mod charts;

use super::text;
use crate::base::error::Result;
use crate::base::files::File;
use crate::base::label;
use crate::base::number;
use crate::base::results::{Bound, Table};
use crate::explore::sweep::Findings;

/// How many points of a front the summary lists.
const FRONT_LINES: usize = 10;

impl Findings {
    /// Lines for the summary.
    pub fn remarks(&self, table: &Table) -> Vec<String> {
        let mut remarks = Vec::from_iter(self.screening.clone());
        remarks.push(self.ending());
        remarks.extend(self.bounds());
        remarks.extend(self.choices.remark().filter(|_| self.tuned.is_none()));
        if let Some(front) = self.front_table(table) {
            remarks.extend(self.front_lines(&front));
        }
        remarks
    }

    /// Its convergence and its choices; none if no point keeps the bounds.
    pub fn files(&self, name: &str, table: &Table) -> Result<Vec<File>> {
        let mut files = Vec::new();
        let mut add = |name: &str, bytes| files.push(File::new(name, bytes));
        if self.best().is_some() {
            add(
                "convergence.png",
                self.convergence(name, table).draw().png()?,
            );
            add("choices.csv", self.choices.csv());
        }
        Ok(files)
    }

    fn ending(&self) -> String {
        let count = |&index: &usize| number::grouped(index as i64 + 1);
        let best = self.ranking.first().map(count);
        let best = best.map(|count| format!("; the best came at evaluation {count}"));
        format!("stopped because {}{}", self.stop, best.unwrap_or_default())
    }

    fn bounds(&self) -> Option<String> {
        let bounds: Vec<String> = self.bounds.iter().map(Bound::in_words).collect();
        let count = number::grouped(self.ranking.len() as i64);
        (!bounds.is_empty()).then(|| format!("points with {}: {count}", bounds.join(" and ")))
    }

    /// Only a search with several objectives has one.
    fn front_table(&self, table: &Table) -> Option<Table> {
        let rows = self.front.iter().map(|&index| self.rows[index].clone());
        (self.objectives.len() > 1 && self.best().is_some())
            .then(|| table.with_rows(rows.collect()))
    }

    /// Of a long front, its ends and some points between them.
    fn front_lines(&self, front: &Table) -> Vec<String> {
        let (len, objectives) = (front.rows.len(), &self.objectives);
        let shown = len.min(FRONT_LINES);
        let heading = format!("Pareto front ({shown} of {len} shown)");
        let mut lines = vec![
            [heading]
                .into_iter()
                .chain(objectives.iter().map(ToString::to_string))
                .collect::<Vec<_>>(),
        ];
        for row in (0..shown).map(|line| &front.rows[line * (len - 1) / (shown - 1).max(1)]) {
            let figure = |column: &str| {
                label::quantity(column, row.measurement.get(column).unwrap_or_default())
            };
            let figures = objectives.iter().map(|objective| figure(&objective.column));
            lines.push(
                [format!("  {}", front.describe(row))]
                    .into_iter()
                    .chain(figures)
                    .collect(),
            );
        }
        text::aligned(&lines).lines().map(String::from).collect()
    }
}
