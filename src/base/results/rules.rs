//! What makes a point win: which points compete, the bounds that they must keep, and their order.

use super::{Bound, Objective, Row, Status, Table, columns, label};
use crate::base::number;
use crate::base::value::Value;
use rustc_hash::FxHashMap;

/// In the note of a row that a noisy evaluator measured again, side by side with the other leaders.
pub const MEASURED_AGAIN: &str = "measured again among the leaders";
/// In the note of a row whose simulation skipped passes of loops.
pub const SAMPLED: &str = "loops sampled: cycles, energy, misses and mispredictions are estimates";
/// In the note of a row that was measured again, if the noise hides its difference from the fastest.
pub const AS_FAST: &str = "not measurably slower than the fastest";
/// On a microcontroller, figures within this share of the best count as equal, and less code decides.
pub const SIZE_MARGIN: f64 = 0.01;
/// Without a run's word, originals this far apart are taken for different problems.
const INCOMPARABLE: f64 = 2.0;

/// How the points of one table are judged.
#[derive(Clone, Debug)]
pub struct Rules {
    /// What `best.c` is chosen by.
    pub objective: Objective,
    /// What the run chose the leaders by that it measured again.
    pub rematched_by: Objective,
    pub bounds: Vec<Bound>,
    /// A point competes only with those that share its values of these parameters.
    pub per: Vec<usize>,
    /// What has a winner: the headline figures and the objective.
    pub aims: Vec<Objective>,
    /// Whether [`SIZE_MARGIN`] applies.
    pub prefers_small: bool,
}

/// The points that compete with each other.
#[derive(Clone, Debug)]
pub struct Rivals {
    /// "N=128", or nothing where all points compete.
    pub name: String,
    /// Indices into the table's rows.
    pub rows: Vec<usize>,
}

/// Rivals in order, as indices into the table's rows. Those with no figure are left out.
pub struct Ranking {
    /// Those that keep the bounds, best first; of equals, the first.
    pub kept: Vec<usize>,
    /// Those that do not.
    pub outside: Vec<usize>,
    /// Each bound in words.
    pub limits: Vec<String>,
}

impl Rules {
    pub fn new(table: &Table, objective: Objective, bounds: Vec<Bound>, per: Vec<usize>) -> Self {
        let mut aims = label::headlines(table);
        crate::base::list::push_once(&mut aims, objective.clone());
        Self {
            rematched_by: objective.clone(),
            objective,
            bounds,
            per,
            aims,
            prefers_small: columns::is_of_microcontroller(table),
        }
    }

    /// The table's points in groups, by rising numbers and otherwise in the table's order.
    pub fn rivals(&self, table: &Table) -> Vec<Rivals> {
        let mut places: FxHashMap<Vec<String>, usize> = FxHashMap::default();
        let mut groups: Vec<(Vec<Option<f64>>, Rivals)> = Vec::new();
        for (index, row) in table.rows.iter().enumerate() {
            if row.status == Status::Original {
                continue;
            }
            let place = places.entry(row.key(&self.per)).or_insert_with_key(|key| {
                let numbers = key.iter().map(|cell| Value::parse(cell).as_f64());
                let (name, rows) = (self.group_of(table, row), Vec::new());
                groups.push((numbers.collect(), Rivals { name, rows }));
                groups.len() - 1
            });
            groups[*place].1.rows.push(index);
        }
        groups.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("values are finite"));
        groups.into_iter().map(|(_, rivals)| rivals).collect()
    }

    /// The name of the group that a row is in.
    pub fn group_of(&self, table: &Table, row: &Row) -> String {
        let pairs = self.per.iter().zip(row.key(&self.per));
        let pairs = pairs.map(|(&index, cell)| format!("{}={cell}", table.parameters[index]));
        pairs.collect::<Vec<_>>().join(" ")
    }

    /// "N, M"
    pub fn per_names(&self, table: &Table) -> String {
        let names = self.per.iter().map(|&index| &*table.parameters[index]);
        names.collect::<Vec<_>>().join(", ")
    }

    pub fn rank(&self, table: &Table, rivals: &[usize], aim: &Objective) -> Ranking {
        let row = |index: &usize| &table.rows[*index];
        let mut measured: Vec<usize> = rivals.to_vec();
        measured.retain(|index| aim.cost(row(index)).is_some());
        let any_again = measured.iter().any(|i| self.is_finalist(row(i), aim));
        let comparable = || {
            let rows = measured.iter().map(row);
            rows.filter(|row| self.is_finalist(row, aim) == any_again)
        };
        let bounds: Vec<(Bound, String)> = (self.bounds.iter())
            .map(|bound| bound.among(comparable()))
            .collect();
        let keeps = |index: &usize| bounds.iter().all(|b| b.0.admits(row(index), table));
        let (mut kept, mut outside): (Vec<usize>, Vec<usize>) =
            measured.iter().copied().partition(keeps);
        self.order(table, &mut kept, aim);
        self.order(table, &mut outside, aim);
        Ranking {
            kept,
            outside,
            limits: bounds.into_iter().map(|(_, words)| words).collect(),
        }
    }

    /// Puts the best first. The rows have the aim's figure, and may be originals.
    pub(super) fn order(&self, table: &Table, rows: &mut [usize], aim: &Objective) {
        let figure = |index: usize, column: &str| table.rows[index].measurement.get(column);
        let standing = |index: usize| {
            let cost = aim.signed(figure(index, &aim.column).unwrap_or_default());
            (!self.is_finalist(&table.rows[index], aim), cost)
        };
        let mut keyed: Vec<_> = rows.iter().map(|&index| (standing(index), index)).collect();
        keyed.sort_by(|a, b| a.0.partial_cmp(&b.0).expect("figures are finite"));
        if let Some(&((round, least), _)) = keyed.first().filter(|_| self.weighs_size(aim)) {
            let limit = (round, least + least.abs() * SIZE_MARGIN);
            let near = keyed.partition_point(|(standing, _)| *standing <= limit);
            let bytes = |index| figure(index, columns::CODE).unwrap_or(f64::INFINITY);
            keyed[..near].sort_by(|a, b| bytes(a.1).total_cmp(&bytes(b.1)));
        }
        for (slot, (_, index)) in rows.iter_mut().zip(keyed) {
            *slot = index;
        }
    }

    pub(super) fn weighs_size(&self, aim: &Objective) -> bool {
        self.prefers_small && aim.column != columns::CODE
    }

    /// A figure from the rematch is not comparable with a lucky one from the first round, so it goes first.
    /// By any other aim the leaders are points like the rest.
    pub(super) fn is_finalist(&self, row: &Row, aim: &Objective) -> bool {
        row.measurement.note().contains(MEASURED_AGAIN) && *aim == self.rematched_by
    }
}

impl Row {
    /// The cells of these parameters, spelled alike for values that a table cannot tell apart.
    pub(crate) fn key(&self, parameters: &[usize]) -> Vec<String> {
        let cell = |&index: &usize| self.values[index].as_ref().map(Value::cell_key);
        (parameters.iter().map(cell).map(Option::unwrap_or_default)).collect()
    }

    /// [`key`](Self::key) for all parameters.
    pub(crate) fn point(&self) -> Vec<String> {
        self.key(&Vec::from_iter(0..self.values.len()))
    }
}

/// The parameters that look like sizes, in a table that came without its run: the originals' work
/// more than doubles along them. Flags never do, and a machine's keys leave the instructions alone.
pub fn guess_sizes(table: &Table, objective: &Objective) -> Vec<usize> {
    let counted = |row: &Row| row.measurement.get("instructions").is_some();
    let work = match table.originals().any(counted) {
        true => "instructions",
        false => &objective.column,
    };
    let all = || 0..table.parameters.len();
    let is_size = |&parameter: &usize| {
        let others: Vec<usize> = all().filter(|&other| other != parameter).collect();
        let mut lines: FxHashMap<Vec<String>, Vec<f64>> = FxHashMap::default();
        for row in table.originals() {
            match &row.values[parameter] {
                None => return false,
                Some(value) if value.as_f64().is_none() && value.to_string().starts_with('-') => {
                    return false;
                }
                Some(_) => {
                    (lines.entry(row.key(&others)).or_default()).extend(row.measurement.get(work))
                }
            }
        }
        let mut ranges = lines.into_values().filter_map(number::range);
        ranges.any(|(least, most)| most > INCOMPARABLE * least)
    };
    let sizes: Vec<usize> = all().filter(is_size).collect();
    // With nothing else to choose, every point would be a winner.
    let rest: Vec<usize> = all().filter(|index| !sizes.contains(index)).collect();
    let mut choices = table.points().map(|row| row.key(&rest));
    let first = choices.next();
    match choices.any(|other| Some(other) != first) {
        true => sizes,
        false => Vec::new(),
    }
}
