//! One `[[transform]]` table of an experiment.

use std::collections::BTreeMap;
use std::hash::{Hash, Hasher};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::base::error::{Error, Result, suggestion};

/// One transformation. A loop is named by its variable, by `i#2` (the second loop over `i`) or by its label.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case", deny_unknown_fields)]
pub enum Step {
    /// Runs nested loops block by block. Afterwards `i.tile` names the loop over the tiles of `i`.
    Tile {
        /// The loops, in the order that their tile loops get.
        loops: Vec<String>,
        /// Iterations in a tile: one number, or one for each loop.
        size: OneOrEach,
        /// The loop that the tile loops go around. By default, the outermost loop listed.
        #[serde(skip_serializing_if = "Option::is_none")]
        outside: Option<String>,
    },
    /// Repeats a loop's body. Afterwards `i.rest` names the loop over the iterations left over.
    Unroll {
        /// The loop to unroll.
        r#loop: String,
        /// Copies of the body, or "full" to leave no loop.
        factor: Factor,
    },
    /// Unrolls an outer loop and merges the copies of the loops inside it.
    UnrollAndJam {
        /// The loop to unroll.
        r#loop: String,
        /// Copies of the body.
        factor: u32,
        /// Also merges loops under a test that differs from copy to copy, for when all copies pass it.
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        past_tests: bool,
    },
    /// Runs a block of iterations of outer loops together in an inner one, with their sums in scalars.
    RegisterBlock {
        /// The loops to take blocks of.
        loops: Vec<String>,
        /// Iterations in a block: one number, or one for each loop.
        size: OneOrEach,
        /// The loop inside them, in which the block is unrolled.
        across: String,
    },
    /// Runs several steps of a stencil on one part of its grid, then on the next.
    TimeTile {
        /// The loop over time steps, whose body is one or more nests over the grid.
        r#loop: String,
        /// Time steps in a tile, then iterations for each dimension to tile, from the outermost.
        size: Vec<u32>,
    },
    /// Delays a loop's iterations, so that it can be fused with the loop before it.
    Shift {
        /// The loop to delay.
        r#loop: String,
        /// The number of iterations.
        by: i32,
    },
    /// Copies the elements that each iteration of a loop reads again, in the order in which it reads them.
    Pack {
        /// The loop that reads them again.
        r#loop: String,
        /// Only this array's elements. By default, any array's.
        #[serde(skip_serializing_if = "Option::is_none")]
        array: Option<String>,
    },
    /// Reorders nested loops.
    Interchange {
        /// The loops in their new order, outermost first.
        loops: Vec<String>,
    },
    /// Joins neighbouring loops into one.
    Fuse {
        /// The loops, in source order.
        loops: Vec<String>,
    },
    /// Gives the statements of a loop their own loops: `i.1`, `i.2` and so on.
    Distribute {
        /// The loop to take apart.
        r#loop: String,
        /// Make just two loops, the second from the statement on this line of the source.
        #[serde(skip_serializing_if = "Option::is_none")]
        before: Option<u32>,
    },
    /// Shifts an inner loop's counter by a multiple of an outer one's.
    Skew {
        /// The inner loop.
        r#loop: String,
        /// The outer loop.
        by: String,
        /// Iterations of shift for each step of the outer counter.
        factor: i32,
    },
    /// Takes the first or last iterations out of a loop.
    Peel {
        /// The loop to peel.
        r#loop: String,
        /// Iterations to take from the start.
        #[serde(default)]
        first: u32,
        /// Iterations to take from the end.
        #[serde(default)]
        last: u32,
    },
    /// Splits a loop's range into two loops, `i.1` and `i.2`.
    Split {
        /// The loop to split.
        r#loop: String,
        /// The counter's value at which the second loop starts: a number, or a sum such as "i + 1".
        at: Position,
    },
    /// Keeps array elements that a loop uses again in scalars.
    ScalarReplace {
        /// The loop that uses them.
        r#loop: String,
        /// Only this array's elements. By default, any array's.
        #[serde(skip_serializing_if = "Option::is_none")]
        array: Option<String>,
    },
    /// Keeps array elements in scalars from one iteration to the later ones that read them.
    Carry {
        /// The loop whose own statements use them.
        r#loop: String,
        /// Only this array's elements. By default, any array's.
        #[serde(skip_serializing_if = "Option::is_none")]
        array: Option<String>,
    },
    /// Adds unused elements to an array's declaration.
    Pad {
        /// The array to pad.
        array: String,
        /// Elements to add to the last dimension, or one number for each dimension.
        by: OneOrEach,
    },
    /// Copies the part of an array that a loop touches into a contiguous buffer.
    Copy {
        /// The array to copy from.
        array: String,
        /// The loop that works on the buffer, usually the outermost one inside a tile.
        r#loop: String,
    },
    /// Puts a `#pragma` line before a loop.
    Pragma {
        /// The loop that the pragma is about.
        r#loop: String,
        /// What follows `#pragma`, such as "GCC unroll 4".
        text: String,
    },
    /// Runs a loop's iterations on OpenMP threads.
    Parallel {
        /// The loop whose iterations are independent.
        r#loop: String,
        /// OpenMP's schedule, such as "static" or "dynamic, 4".
        #[serde(skip_serializing_if = "Option::is_none")]
        schedule: Option<String>,
        /// The number of threads. By default, OpenMP decides.
        #[serde(skip_serializing_if = "Option::is_none")]
        threads: Option<u32>,
    },
    /// Removes the minima, tests and loops that the steps before it left without need.
    Tidy {},
    /// Adds a version of the code for given values of arguments and small arrays.
    Specialize {
        /// The value of each: a number, or for an array a list.
        values: BTreeMap<String, Constant>,
    },
}

/// One number for all, or one for each.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a whole number that is not negative, or a list of them"
)]
pub enum OneOrEach {
    One(u32),
    Each(Vec<u32>),
}

impl OneOrEach {
    /// The number for the item at that position.
    pub fn of(&self, at: usize) -> u32 {
        match self {
            Self::One(all) => *all,
            Self::Each(own) => own[at],
        }
    }
}

/// How far to unroll.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a whole number from 1, or \"full\"")]
pub enum Factor {
    Copies(u32),
    Word(Full),
}

/// Every iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Full {
    Full,
}

/// A value of a loop's counter.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Deserialize, Serialize, JsonSchema)]
#[serde(
    untagged,
    expecting = "expected a whole number, or a sum in quotes such as \"i + 1\""
)]
pub enum Position {
    Number(i64),
    Sum(String),
}

/// The value of a scalar or an array.
#[derive(Clone, Debug, Deserialize, Serialize, JsonSchema)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
pub enum Constant {
    Integer(i64),
    Float(f64),
    List(Vec<Constant>),
}

impl PartialEq for Constant {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Integer(a), Self::Integer(b)) => a == b,
            (Self::Float(a), Self::Float(b)) => a.to_bits() == b.to_bits(),
            (Self::List(a), Self::List(b)) => a == b,
            _ => false,
        }
    }
}

impl Eq for Constant {}

impl Hash for Constant {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self {
            Self::Integer(value) => value.hash(state),
            Self::Float(value) => value.to_bits().hash(state),
            Self::List(values) => values.hash(state),
        }
    }
}

impl Step {
    /// Reads a table whose `$parameters`, `when` and `recipe` are resolved. The caller adds the table's place to an error.
    pub fn from_table(table: &toml::Table) -> Result<Self> {
        let step: Self = table
            .clone()
            .try_into()
            .map_err(|cause| explain(table, &cause))?;
        step.check().map_err(Error::input)?;
        Ok(step)
    }

    fn check(&self) -> Result<(), String> {
        let require = |holds: bool, message: &str| {
            if holds {
                Ok(())
            } else {
                Err(message.to_owned())
            }
        };
        if let Self::Tile { loops, .. } | Self::Interchange { loops } | Self::Fuse { loops } = self
        {
            let least = if matches!(self, Self::Tile { .. }) {
                1
            } else {
                2
            };
            if loops.len() < least {
                return Err(format!("`loops` must name at least {least}"));
            }
        }
        match self {
            Self::Tile {
                size: OneOrEach::One(size),
                ..
            } => require(*size > 0, "a tile's `size` must be at least 1"),
            Self::Tile {
                loops,
                size: OneOrEach::Each(sizes),
                ..
            } => {
                require(
                    sizes.len() == loops.len(),
                    "`size` must be one number, or one for each of `loops`",
                )?;
                require(!sizes.contains(&0), "a tile's `size` must be at least 1")
            }
            Self::RegisterBlock { loops, size, .. } => {
                require(!loops.is_empty(), "`loops` must name at least 1")?;
                require(
                    !matches!(size, OneOrEach::Each(sizes) if sizes.len() != loops.len()),
                    "`size` must be one number, or one for each of `loops`",
                )?;
                let is_positive = (0..loops.len()).all(|at| size.of(at) > 0);
                require(is_positive, "a block's `size` must be at least 1")
            }
            Self::TimeTile { size, .. } => require(
                size.len() > 1 && !size.contains(&0),
                "`size` must list the time steps and the iterations of at least one dimension, each at least 1, such as [8, 32]",
            ),
            Self::Unroll {
                factor: Factor::Copies(factor),
                ..
            }
            | Self::UnrollAndJam { factor, .. } => require(
                *factor > 0,
                "`factor` must be at least 1; 1 leaves the loop as it is",
            ),
            Self::Pragma { text, .. } => {
                let one_line = !text.contains(char::is_control)
                    && !text.contains("/*")
                    && !text.trim_end().ends_with('\\');
                require(
                    one_line && !text.trim().is_empty(),
                    "`text` must be one line, such as \"GCC unroll 4\"",
                )
            }
            Self::Parallel {
                schedule, threads, ..
            } => {
                require(*threads != Some(0), "`threads` must be at least 1")?;
                require(
                    schedule.as_deref().is_none_or(is_schedule),
                    "`schedule` must be \"static\", \"dynamic\" or \"guided\", with or without a chunk size (\"dynamic, 4\")",
                )
            }
            Self::Specialize { values } => require(
                !values.is_empty(),
                "`values` is empty: write `values = { n = 3 }`",
            ),
            _ => Ok(()),
        }
    }
}

fn is_schedule(text: &str) -> bool {
    let (kind, chunk) = text.split_once(',').unwrap_or((text, "1"));
    ["static", "dynamic", "guided"].contains(&kind.trim())
        && chunk.trim().parse::<i32>().is_ok_and(|chunk| chunk > 0)
}

/// Each kind with its keys, as the schema lists them.
pub fn kinds() -> Vec<(String, Vec<String>)> {
    let schema = schemars::schema_for!(Step);
    let variants = schema
        .get("oneOf")
        .and_then(|variants| variants.as_array())
        .into_iter()
        .flatten();
    let describe = |variant: &serde_json::Value| {
        let keys = variant["properties"].as_object()?;
        Some((
            keys["kind"]["const"].as_str()?.to_owned(),
            keys.keys().filter(|key| *key != "kind").cloned().collect(),
        ))
    };
    variants.filter_map(describe).collect()
}

fn explain(table: &toml::Table, cause: &toml::de::Error) -> Error {
    let kinds = kinds();
    let names = || kinds.iter().map(|(name, _)| name);
    let Some(kind) = table.get("kind").and_then(toml::Value::as_str) else {
        return Error::input(format!(
            "a step needs a `kind` or a `recipe`; for `kind`, {}",
            suggestion("", names())
        ));
    };
    let Some((_, keys)) = kinds.iter().find(|(name, _)| name == kind) else {
        return Error::input(format!(
            "unknown kind `{kind}`; {}",
            suggestion(kind, names())
        ));
    };
    if let Some(key) = table
        .keys()
        .find(|key| *key != "kind" && !keys.contains(key))
    {
        return Error::input(format!(
            "`{kind}` has no key `{key}`; {}",
            suggestion(key, keys)
        ));
    }
    let complaint = |(key, value): (&String, &toml::Value)| {
        let alone = toml::Table::from_iter([
            ("kind".to_owned(), kind.into()),
            (key.clone(), value.clone()),
        ]);
        let cause = alone
            .try_into::<Step>()
            .err()
            .filter(|cause| !cause.message().starts_with("missing field"))?;
        let wanted = cause
            .message()
            .replace("u32", "a whole number that is not negative")
            .replace("i32", "a whole number");
        Some(format!(
            "`{key} = {value}` in `{kind}`: {}",
            wanted.replace("a sequence", "a list")
        ))
    };
    let missing = || {
        format!(
            "`{kind}` {}",
            cause.message().replace("missing field", "needs the key")
        )
    };
    Error::input(table.iter().find_map(complaint).unwrap_or_else(missing))
}

#[cfg(test)]
mod tests {
    use super::Step;

    #[test]
    fn a_bad_table_is_explained() {
        for (table, expected) in [
            ("kind = 'tiel'", "unknown kind `tiel`; did you mean `tile`?"),
            ("loop = 'i'", "a step needs a `kind`"),
            (
                "kind = 'unroll'\nloop = 'i'\nfacter = 2",
                "`unroll` has no key `facter`; did you mean `factor`?",
            ),
            (
                "kind = 'unroll'\nloop = 'i'",
                "`unroll` needs the key `factor`",
            ),
            (
                "kind = 'unroll'\nloop = 'i'\nfactor = 2.5",
                "`factor = 2.5` in `unroll`: expected a whole number",
            ),
            (
                "kind = 'unroll-and-jam'\nloop = 'i'\nfactor = -1",
                "a whole number that is not negative",
            ),
            (
                "kind = 'unroll'\nloop = 'i'\nfactor = 0",
                "`factor` must be at least 1",
            ),
            ("kind = 'tile'\nloops = 'i'\nsize = 2", "expected a list"),
            (
                "kind = 'tile'\nloops = ['i']\nsize = [2, 3]",
                "one for each of `loops`",
            ),
            ("kind = 'fuse'\nloops = ['i']", "at least 2"),
            (
                "kind = 'pragma'\nloop = 'i'\ntext = \"a\\nx = 1;\"",
                "one line",
            ),
            (
                "kind = 'parallel'\nloop = 'i'\nschedule = 'static) private(x'",
                "`schedule` must be",
            ),
        ] {
            let message = Step::from_table(&table.parse().unwrap())
                .unwrap_err()
                .to_string();
            assert!(message.contains(expected), "{message}");
        }
    }
}
