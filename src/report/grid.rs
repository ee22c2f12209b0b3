//! A table's points as places in a grid: each parameter's values in order, and each point's slots among them.

use crate::base::list;
use crate::base::number::gcd;
use crate::base::results::{Objective, Row, Status, Table};
use crate::base::value::Value;
use rustc_hash::FxHashMap;
use std::collections::BTreeMap;

/// One parameter.
pub struct Dimension {
    pub name: String,
    /// Numbers in rising order, or else values in the order of the table.
    pub labels: Vec<String>,
    /// The values, if all of them are numbers.
    pub numbers: Option<Vec<f64>>,
    /// What its numbers count, if that is known.
    pub unit: Option<&'static str>,
    /// Whether the originals have a value for it, as for a define, a flag or a machine's key.
    pub is_setting: bool,
}

/// A row that is not an original.
pub struct Point<'a> {
    pub row: &'a Row,
    /// For each dimension, an index into its labels.
    pub slots: Vec<usize>,
}

pub struct Grid<'a> {
    pub table: &'a Table,
    pub dimensions: Vec<Dimension>,
    pub points: Vec<Point<'a>>,
}

impl<'a> Grid<'a> {
    pub fn new(table: &'a Table) -> Self {
        let unplaced = |row| Point {
            row,
            slots: Vec::new(),
        };
        let mut points: Vec<Point> = table.points().map(unplaced).collect();
        let mut dimensions = Vec::new();
        for (index, name) in table.parameters.iter().enumerate() {
            let cells: Vec<String> = points.iter().map(|point| cell(point.row, index)).collect();
            let (labels, numbers) = distinct(&cells);
            let slots: FxHashMap<&String, usize> = labels.iter().zip(0..).collect();
            points
                .iter_mut()
                .zip(&cells)
                .for_each(|(point, cell)| point.slots.push(slots[cell]));
            let is_setting = table.originals().any(|row| row.values[index].is_some());
            dimensions.push(Dimension {
                name: name.clone(),
                labels,
                numbers,
                unit: None,
                is_setting,
            });
        }
        Self {
            table,
            dimensions,
            points,
        }
    }

    /// The dimensions with more than one value.
    pub fn varying(&self) -> Vec<usize> {
        (0..self.dimensions.len())
            .filter(|&d| self.dimensions[d].labels.len() > 1)
            .collect()
    }

    /// The indices of the points that share each combination of slots in `dimensions`.
    pub fn groups(&self, dimensions: &[usize]) -> BTreeMap<Vec<usize>, Vec<usize>> {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (index, point) in self.points.iter().enumerate() {
            groups
                .entry(dimensions.iter().map(|&d| point.slots[d]).collect())
                .or_default()
                .push(index);
        }
        groups
    }

    /// Whether `count` points are every combination of the values of the dimensions other than `held`.
    pub fn is_full(&self, count: usize, held: &[usize]) -> bool {
        let free = self.varying().into_iter().filter(|d| !held.contains(d));
        count
            == free
                .map(|d| self.dimensions[d].labels.len())
                .fold(1, usize::saturating_mul)
    }

    /// The best of these points; of equals, the first.
    pub fn best(
        &self,
        among: impl IntoIterator<Item = usize>,
        objective: &Objective,
    ) -> Option<usize> {
        let costed = among
            .into_iter()
            .filter_map(|index| Some((objective.cost(self.points[index].row)?, index)));
        costed
            .min_by(|a, b| a.0.total_cmp(&b.0))
            .map(|(_, index)| index)
    }

    /// "tile, unroll"
    pub fn names(&self, dimensions: &[usize]) -> String {
        dimensions
            .iter()
            .map(|&d| self.dimensions[d].name.as_str())
            .collect::<Vec<_>>()
            .join(", ")
    }

    /// Gives a slot to the steps that a sample of a range has missed, so that the axis stays linear.
    pub fn close_gaps(&mut self, d: usize) {
        let dimension = &mut self.dimensions[d];
        let whole = |label: &String| label.parse::<i32>().ok().map(i64::from);
        let Some(values) = dimension
            .labels
            .iter()
            .map(whole)
            .collect::<Option<Vec<i64>>>()
        else {
            return;
        };
        let [low, .., high] = values[..] else { return };
        let step = values.iter().fold(0, |step, value| {
            gcd(step.into(), (value - low).into()) as i64
        });
        // Fewer or sparser values than this are a list that the user chose, such as the powers of two.
        if values.len() < 10 || (high - low) / step > 5 * values.len() as i64 {
            return;
        }
        self.points
            .iter_mut()
            .for_each(|point| point.slots[d] = ((values[point.slots[d]] - low) / step) as usize);
        let all = (low..=high).step_by(step as usize);
        dimension.labels = all.clone().map(|value| value.to_string()).collect();
        dimension.numbers = Some(all.map(|value| value as f64).collect());
    }
}

/// A parameter's cell, spelled alike for values that a table cannot tell apart.
pub fn cell(row: &Row, parameter: usize) -> String {
    row.values[parameter]
        .as_ref()
        .map(Value::cell_key)
        .unwrap_or_default()
}

/// What tells a row from the others, where only these parameters count.
pub fn key(row: &Row, parameters: impl Iterator<Item = usize>) -> (bool, Vec<String>) {
    let cells = parameters.map(|parameter| cell(row, parameter));
    (row.status == Status::Original, cells.collect())
}

fn distinct(cells: &[String]) -> (Vec<String>, Option<Vec<f64>>) {
    let mut labels = list::distinct(cells.iter().cloned());
    let numbers = |labels: &[String]| {
        labels
            .iter()
            .map(|label| Value::parse(label).as_f64())
            .collect::<Option<Vec<_>>>()
    };
    // An empty cell is a step that is off, and comes before its sizes.
    let rank = |label: &String| {
        if label.is_empty() {
            Some(f64::MIN)
        } else {
            Value::parse(label).as_f64()
        }
    };
    if let Some(keys) = labels.iter().map(rank).collect::<Option<Vec<f64>>>() {
        let mut keyed: Vec<(f64, String)> = keys.into_iter().zip(labels).collect();
        keyed.sort_by(|a, b| a.0.total_cmp(&b.0));
        labels = keyed.into_iter().map(|(_, label)| label).collect();
    }
    let numbers = numbers(&labels);
    (labels, numbers)
}
