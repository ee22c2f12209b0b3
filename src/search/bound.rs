//! Limits on columns, such as `cycles<=2e6`.

use crate::results::Row;
use std::fmt;
use std::str::FromStr;

/// The comparisons, longest spelling first, with what each says of a figure and a limit.
const COMPARISONS: [(&str, fn(&f64, &f64) -> bool); 4] = [
    ("<=", f64::le),
    (">=", f64::ge),
    ("<", f64::lt),
    (">", f64::gt),
];

/// A limit on one column. It is read from text such as `cycles<=2e6` or `gflops>=10`.
#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    pub(super) column: String,
    comparison: usize,
    limit: f64,
}

impl Bound {
    /// 0 if the row keeps the limit, else how far it is outside, as a share of the limit.
    pub(super) fn excess(&self, row: &Row) -> f64 {
        let Some(figure) = row.measurement.get(&self.column) else {
            return f64::INFINITY;
        };
        if COMPARISONS[self.comparison].1(&figure, &self.limit) {
            return 0.0;
        }
        let scale = if self.limit == 0.0 { 1.0 } else { self.limit };
        ((figure - self.limit) / scale).abs().max(f64::MIN_POSITIVE)
    }
}

impl FromStr for Bound {
    type Err = crate::Error;

    fn from_str(text: &str) -> crate::Result<Self> {
        let read = |(comparison, (sign, _)): (usize, &(&str, _))| {
            let (column, limit) = text.split_once(sign)?;
            Some(Self {
                column: Some(column.trim().to_owned()).filter(|name| !name.is_empty())?,
                comparison,
                limit: limit
                    .trim()
                    .parse()
                    .ok()
                    .filter(|limit: &f64| limit.is_finite())?,
            })
        };
        COMPARISONS.iter().enumerate().find_map(read).ok_or_else(|| {
            crate::Error::input(
                "write a column, one of <= < >= >, and a number, in quotes for the shell: 'cycles<=2e6'",
            )
        })
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(
            f,
            "{} {} {}",
            self.column, COMPARISONS[self.comparison].0, self.limit
        )
    }
}
