//! A step in words, for a summary or a comment.

use super::step::{Factor, OneOrEach, Position, Step};

impl Step {
    /// "tile i, j by 32, 64"
    pub fn in_words(&self) -> String {
        match self {
            Self::Tile {
                loops,
                size,
                outside,
            } => {
                let outside = outside.iter().map(|name| format!(" around {name}"));
                format!(
                    "tile {} by {}{}",
                    loops.join(", "),
                    sizes(size),
                    outside.collect::<String>()
                )
            }
            Self::Unroll {
                r#loop,
                factor: Factor::Copies(factor),
            } => format!("unroll {loop} by {factor}"),
            Self::Unroll { r#loop, .. } => format!("unroll {loop} fully"),
            Self::UnrollAndJam {
                r#loop,
                factor,
                past_tests,
            } => {
                let how = if *past_tests { ", past its tests" } else { "" };
                format!("unroll and jam {loop} by {factor}{how}")
            }
            Self::Interchange { loops } => {
                format!("put the loops in the order {}", loops.join(", "))
            }
            Self::RegisterBlock {
                loops,
                size,
                across,
            } => format!(
                "hold blocks of {} of {} in registers across {across}",
                sizes(size).replace(',', " by"),
                loops.join(", ")
            ),
            Self::Pack { r#loop, .. } => {
                format!("copy what every pass of {loop} reads into a packed buffer")
            }
            Self::TimeTile { r#loop, size } => format!(
                "tile the sweeps within {loop} in time, by {}",
                sizes(&OneOrEach::Each(size.clone()))
            ),
            Self::Fuse { loops, .. } => format!("fuse {}", loops.join(", ")),
            Self::Shift { r#loop, by } => format!("delay {loop} by {by}"),
            Self::Distribute { r#loop, .. } => format!("distribute {loop}"),
            Self::Skew {
                r#loop,
                by,
                factor: 1,
            } => format!("skew {loop} by {by}"),
            Self::Skew { r#loop, by, factor } => format!("skew {loop} by {factor} {by}"),
            Self::ScalarReplace { r#loop, .. } => {
                format!("keep the elements that {loop} uses again in scalars")
            }
            Self::Carry { r#loop, .. } => {
                format!("carry elements in scalars from one iteration of {loop} to the next")
            }
            Self::Pragma { r#loop, text } => format!("put `#pragma {text}` before {loop}"),
            Self::Split { r#loop, at } => match at {
                Position::Number(at) => format!("split {loop} at {at}"),
                Position::Sum(at) => format!("split {loop} at {at}"),
            },
            Self::Peel {
                r#loop,
                first: 1,
                last: 0,
            } => format!("peel the first iteration of {loop}"),
            other => keys(other),
        }
    }
}

fn sizes(size: &OneOrEach) -> String {
    match size {
        OneOrEach::One(size) => size.to_string(),
        OneOrEach::Each(sizes) => sizes
            .iter()
            .map(u32::to_string)
            .collect::<Vec<_>>()
            .join(", "),
    }
}

/// `peel (loop = "i", first = 2, last = 1)`
fn keys(step: &Step) -> String {
    let mut table = toml::Table::try_from(step).unwrap_or_default();
    let kind = table.remove("kind");
    let pairs: Vec<String> = table
        .iter()
        .map(|(key, value)| format!("{key} = {value}"))
        .collect();
    let kind = kind
        .as_ref()
        .and_then(toml::Value::as_str)
        .unwrap_or_default();
    format!("{kind} ({})", pairs.join(", "))
}
