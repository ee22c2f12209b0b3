//! The C of many variants in little room: each is a list of runs in one pool of lines.

use super::columns::{Texts, embedded};
use crate::base::results::{Row, Status};
use crate::report::run::Code;
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde::Serialize;

/// A page carries the C of at most this many points, and stops earlier at this size or its own.
const MOST_LISTINGS: usize = 5_000;
/// Unless it is asked for more. To write a point's C takes about as long as to simulate it.
const USUAL_LISTINGS: usize = 50;
const MOST_BYTES_RENDERED: usize = 200 << 20;
const BATCH: usize = 64;

pub struct Listings<'a> {
    code: &'a Code<'a>,
    /// The original's lines, then those that only variants have.
    lines: Vec<String>,
    /// None if even the original is too long.
    original_lines: Option<usize>,
    /// For each point that has C, the start and the length of each of its runs, and the flags that it needs.
    variants: FxHashMap<usize, (Vec<usize>, String)>,
    places: FxHashMap<String, usize>,
    bytes_kept: usize,
}

/// The listings of a page's points.
#[derive(Serialize)]
pub struct Shown<'a> {
    lines: &'a [String],
    original_lines: Option<usize>,
    runs: Vec<(usize, &'a [usize])>,
    /// For each of `runs`.
    flags: Texts<'a>,
    command: &'a [String],
    are_all_verified: bool,
}

impl<'a> Listings<'a> {
    /// Renders `wanted`, which are points with their indices, in order until a limit is reached.
    pub fn new<'r>(
        code: &'a Code<'a>,
        wanted: impl Iterator<Item = (usize, &'r Row)>,
        most_bytes: usize,
    ) -> Self {
        let mut listings = Self {
            code,
            lines: Vec::new(),
            original_lines: None,
            variants: FxHashMap::default(),
            places: FxHashMap::default(),
            bytes_kept: 0,
        };
        code.original
            .lines()
            .for_each(|line| _ = listings.append(line));
        if listings.bytes_kept > most_bytes {
            listings.lines.clear();
            return listings;
        }
        listings.original_lines = Some(listings.lines.len());
        let wanted = wanted.filter(|(_, row)| row.status != Status::Illegal);
        let most = if code.is_kept {
            MOST_LISTINGS
        } else {
            USUAL_LISTINGS
        };
        listings.add(&wanted.take(most).collect::<Vec<_>>(), most_bytes);
        listings
    }

    fn add(&mut self, wanted: &[(usize, &Row)], most_bytes: usize) {
        let (code, mut bytes_rendered) = (self.code, 0);
        for batch in wanted.chunks(BATCH) {
            let render = |&(point, row): &(usize, &Row)| {
                Some((point, (code.render)(row)?, (code.flags)(row)))
            };
            for (point, text, flags) in batch.par_iter().filter_map(render).collect::<Vec<_>>() {
                let lines_before = self.lines.len();
                let runs = self.encode(&text);
                bytes_rendered += text.len();
                if bytes_rendered > MOST_BYTES_RENDERED || self.bytes_kept > most_bytes {
                    return self.lines.truncate(lines_before);
                }
                self.variants.insert(point, (runs, flags));
            }
        }
    }

    /// `points` are the page's, as the indices that they were rendered under.
    pub fn shown(&self, points: &[usize]) -> Shown<'_> {
        let listed = || {
            (points.iter().enumerate())
                .filter_map(|(own, point)| Some((own, self.variants.get(point)?)))
        };
        Shown {
            lines: &self.lines,
            original_lines: self.original_lines,
            runs: listed().map(|(own, (runs, _))| (own, &runs[..])).collect(),
            flags: Texts::new(listed().map(|(_, (_, flags))| flags.as_str())),
            command: self.code.command,
            are_all_verified: self.code.are_all_verified,
        }
    }

    fn append(&mut self, line: &str) -> usize {
        self.bytes_kept += embedded(&line).len() + 1;
        self.places
            .entry(line.to_owned())
            .or_insert(self.lines.len());
        self.lines.push(line.to_owned());
        self.lines.len() - 1
    }

    fn encode(&mut self, text: &str) -> Vec<usize> {
        let mut runs: Vec<usize> = Vec::new();
        for line in text.lines() {
            match &mut runs[..] {
                [.., start, length]
                    if self
                        .lines
                        .get(*start + *length)
                        .is_some_and(|next| next == line) =>
                {
                    *length += 1
                }
                _ => runs.extend([
                    self.places
                        .get(line)
                        .copied()
                        .unwrap_or_else(|| self.append(line)),
                    1,
                ]),
            }
        }
        self.bytes_kept += embedded(&runs).len();
        runs
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::results::Measurement;
    use crate::base::value::Value;

    #[test]
    fn variants_share_their_lines_up_to_the_limit() {
        let text = |n: i64| {
            format!(
                "void f(void)\n{{\n  g({});\n}}\n\nvoid h(void)\n{{\n}}",
                n % 3
            )
        };
        let row = |n| Row {
            values: vec![Some(Value::Int(n))],
            status: Status::Ok,
            measurement: Measurement::new(),
            evaluator: String::new(),
        };
        let rows: Vec<Row> = (0..=MOST_LISTINGS as i64).map(row).collect();
        let render = |row: &Row| Some(text(row.values[0].as_ref()?.as_i64()?));
        let code = Code {
            original: &text(0),
            render: &render,
            flags: &|_| String::new(),
            command: &[],
            are_all_verified: false,
            is_kept: true,
        };
        let listings = Listings::new(&code, rows.iter().enumerate(), 1 << 20);
        let runs = listings.variants[&4].0.chunks(2);
        assert_eq!(
            runs.flat_map(|run| &listings.lines[run[0]..][..run[1]])
                .cloned()
                .collect::<Vec<_>>()
                .join("\n"),
            text(4)
        );
        assert_eq!(listings.lines.len(), 10);
        assert_eq!(listings.variants.len(), MOST_LISTINGS);
        let too_long = Listings::new(&code, rows.iter().enumerate(), 20);
        assert!(too_long.lines.is_empty() && too_long.variants.is_empty());
    }
}
