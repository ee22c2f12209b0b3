//! A limit on a column, such as `cycles <= 5%`.

use super::{label, number};
use crate::error::{Error, Result};
use crate::results::{Row, Table};

const FORMS: &str =
    "write it as 'cycles <= 5%' (of the least), 'cycles <= original' or 'code_bytes <= 4096'";

/// What a column may be.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub column: String,
    is_upper: bool,
    is_strict: bool,
    limit: Limit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Limit {
    Figure(f64),
    /// So many percent off the column's best.
    Percent(f64),
    Original,
}

impl Bound {
    pub fn parse(text: &str, table: &Table) -> Result<Self> {
        let malformed = || Error::input(format!("cannot read the bound `{text}`; {FORMS}"));
        let (column, rest) = text.split_at(text.find(['<', '>']).ok_or_else(malformed)?);
        let number = |text: &str| {
            text.trim()
                .parse()
                .ok()
                .filter(|number: &f64| number.is_finite())
                .ok_or_else(malformed)
        };
        let inclusive = rest[1..].strip_prefix('=');
        let limit = match inclusive.unwrap_or(&rest[1..]).trim() {
            "original" => Limit::Original,
            limit => match limit.strip_suffix('%') {
                Some(percent) => Limit::Percent(number(percent)?),
                None => Limit::Figure(number(limit)?),
            },
        };
        let column = label::figure(table, column.trim())?;
        Ok(Self {
            column,
            is_upper: rest.starts_with('<'),
            is_strict: inclusive.is_none(),
            limit,
        })
    }

    /// Those of `rows` that keep the bound, where a percentage counts from the best of `rivals`, and the bound in words.
    pub fn apply<'a>(
        &self,
        rows: Vec<&'a Row>,
        rivals: &[&Row],
        table: &Table,
    ) -> Result<(Vec<&'a Row>, String)> {
        let figure = |row: &Row| row.measurement.get(&self.column);
        let (least, most) =
            number::range(rivals.iter().filter_map(|row| figure(row))).unwrap_or_default();
        let (best, sign, side) = if self.is_upper {
            (least, 1.0, "above the least")
        } else {
            (most, -1.0, "below the most")
        };
        let (fixed, words) = match self.limit {
            Limit::Figure(limit) => (Some(limit), label::quantity(&self.column, limit)),
            Limit::Percent(percent) => {
                let limit = best + sign * best.abs() * percent / 100.0;
                let shown = if best.fract() == 0.0 && best > 1000.0 {
                    limit.floor()
                } else {
                    limit
                };
                (
                    Some(limit),
                    format!(
                        "{} ({percent}% {side})",
                        label::quantity(&self.column, shown)
                    ),
                )
            }
            Limit::Original => (None, "the original's".to_owned()),
        };
        let mut kept = Vec::new();
        for row in rows {
            let lacking = || {
                Error::input(format!(
                    "no `original` row has {} for {}",
                    self.column,
                    table.describe(row)
                ))
            };
            let limit = fixed
                .or_else(|| figure(table.original_of(row)?))
                .ok_or_else(lacking)?;
            let margin = figure(row).map(|figure| sign * (limit - figure));
            kept.extend(
                margin
                    .is_some_and(|margin| margin > 0.0 || margin == 0.0 && !self.is_strict)
                    .then_some(row),
            );
        }
        let relation = format!(
            "{}{}",
            if self.is_upper { "<" } else { ">" },
            if self.is_strict { "" } else { "=" }
        );
        Ok((kept, format!("{} {relation} {words}", self.column)))
    }
}
