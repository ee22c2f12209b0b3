//! Simulating the leaders exactly, so that no point is named best for a lucky estimate.

use super::runner::Runner;
use crate::base::error::{ErrorKind, Result};
use crate::base::results::{Measurement, Objective, Rivals, Row, Rules, SAMPLED, Status, Table};

/// What one exact run may take, a few tenths of a second; and all of a group's, unless an estimate still leads.
/// These are counts and not times, so that the same table always has the same winner.
const INSTRUCTIONS: f64 = 40e6;
/// On a plateau, one lucky estimate after another comes to lead. Those may take this much.
const INSTRUCTIONS_FOR_FIRST: f64 = 500e6;
/// So many of the first points count as leaders, if they are within this share of the very first.
const LEADERS: usize = 4;
const CLOSE: f64 = 0.01;
/// An original this near to the winner could beat it, for all that its estimate says. One this short is settled anyway.
const NEAR: f64 = 0.03;
const SHORT: f64 = 5e6;

/// The exact simulations of one group.
struct Settling<'a> {
    runner: &'a Runner<'a>,
    spent: f64,
    /// The estimates that have been paid for. Points with the same one have the same code, which runs once.
    paid: Vec<Measurement>,
}

/// What is done for one aim in one group.
type Work = fn(&mut Settling, &mut Table, &Rules, &Rivals, &Objective) -> Result<()>;

impl Runner<'_> {
    /// Replaces the figures of each aim's leaders until all are exact, or no more are affordable.
    pub(super) fn settle_leaders(&self, table: &mut Table, rules: &Rules) -> Result<()> {
        self.settle(table, rules, settle_leaders)
    }

    /// An exact winner is not set against an estimate that is too near to tell.
    pub(super) fn settle_originals(&self, table: &mut Table, rules: &Rules) -> Result<()> {
        // A bound may rest on an original's figures, and the winners are verified by now.
        if !rules.bounds.is_empty() {
            return Ok(());
        }
        self.settle(table, rules, settle_original)
    }

    fn settle(&self, table: &mut Table, rules: &Rules, work: Work) -> Result<()> {
        let Some(exact) = self.evaluator.exact() else {
            return Ok(());
        };
        let runner = Runner::new(self.session, &*exact);
        for rivals in rules.rivals(table) {
            let mut settling = Settling {
                runner: &runner,
                spent: 0.0,
                paid: Vec::new(),
            };
            for aim in [&rules.objective].into_iter().chain(&rules.aims) {
                work(&mut settling, table, rules, &rivals, aim)?;
            }
        }
        Ok(())
    }

    /// A row's figures by this evaluator. They are stored beside the row, whose place the estimate keeps.
    fn instead(&self, row: &Row) -> Result<Measurement> {
        let job = self.job(&row.values, row.status == Status::Original)?;
        let (key, _) = self.key_of(&job)?;
        let evaluate = || Ok((Status::Ok, self.evaluator.evaluate(&self.variant(row)?)?));
        let is_good = |status| status == Status::Ok;
        let entry = (self.session.store).recall(key, None, is_good, evaluate)?;
        Ok(entry.outcome.1)
    }
}

fn settle_leaders(
    settling: &mut Settling,
    table: &mut Table,
    rules: &Rules,
    rivals: &Rivals,
    aim: &Objective,
) -> Result<()> {
    loop {
        let ranked = rules.rank(table, &rivals.rows, aim).kept;
        let is_open = |&&index: &&usize| {
            let row = &table.rows[index];
            is_estimate(row) && is_within(CLOSE, row, &table.rows[ranked[0]], aim)
        };
        let Some(&index) = ranked.iter().take(LEADERS).find(is_open) else {
            return Ok(());
        };
        let limit = if index == ranked[0] {
            INSTRUCTIONS_FOR_FIRST
        } else {
            INSTRUCTIONS
        };
        if !settling.make_exact(&mut table.rows[index], limit)? {
            return Ok(());
        }
    }
}

fn settle_original(
    settling: &mut Settling,
    table: &mut Table,
    rules: &Rules,
    rivals: &Rivals,
    aim: &Objective,
) -> Result<()> {
    let ranked = rules.rank(table, &rivals.rows, aim).kept;
    let winner = ranked.first().map(|&index| &table.rows[index]);
    let original = winner.filter(|row| !is_estimate(row)).and_then(|winner| {
        let original = table.original_of(winner)?;
        let place = table
            .rows
            .iter()
            .position(|row| std::ptr::eq(row, original));
        let is_due = instructions(original) <= SHORT || is_within(NEAR, winner, original, aim);
        place.filter(|_| is_estimate(original) && is_due)
    });
    original.map_or(Ok(()), |index| {
        settling
            .make_exact(&mut table.rows[index], INSTRUCTIONS)
            .map(drop)
    })
}

impl Settling<'_> {
    /// False if the row stays an estimate, as it does if all runs would take more than `limit`.
    fn make_exact(&mut self, row: &mut Row, limit: f64) -> Result<bool> {
        let cost = match self.paid.contains(&row.measurement) {
            true => 0.0,
            false => instructions(row),
        };
        if cost > INSTRUCTIONS || cost > 0.0 && self.spent + cost > limit {
            return Ok(false);
        }
        self.spent += cost;
        match (self.runner.session.pool).install(|| self.runner.instead(row)) {
            Ok(exact) => (self.paid).push(std::mem::replace(&mut row.measurement, exact)),
            // The estimate stands, and its note says so.
            Err(error) if error.kind() == ErrorKind::Timeout => return Ok(false),
            Err(error) => return Err(error),
        }
        Ok(!is_estimate(row))
    }
}

fn is_estimate(row: &Row) -> bool {
    row.measurement.note().contains(SAMPLED)
}

fn instructions(row: &Row) -> f64 {
    row.measurement.get("instructions").unwrap_or(f64::INFINITY)
}

fn is_within(share: f64, row: &Row, other: &Row, aim: &Objective) -> bool {
    let figure = |row: &Row| row.measurement.get(&aim.column);
    (figure(row).zip(figure(other)))
        .is_some_and(|(own, other)| (own - other).abs() <= share * other.abs())
}
