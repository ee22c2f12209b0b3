//! The plane of two knobs through a point, which the heatmaps show.

use super::menu::{Menu, Order};
use super::moves;
use crate::base::results::{Row, Status, Table};
use crate::base::value::Value;

/// The plane reaches so many values to each side.
const REACH: usize = 2;

/// A part, and the number of a knob in its scheme.
type Axis = (usize, usize);

/// The knobs that are more than a switch: those that are on first, and among them those of `parts` in its order.
fn axes(menu: &Menu, order: &Order, parts: &[usize]) -> Vec<Axis> {
    let mut axes = Vec::new();
    for (&part, setting) in parts
        .iter()
        .filter_map(|part| Some((part, order[*part].as_ref()?)))
    {
        let knobs = menu.scheme(part, setting).knobs.iter().enumerate();
        let knobs = knobs.filter(|(_, knob)| knob.values.len() > 1);
        axes.extend(knobs.map(|(at, _)| (setting.values[at] == 0, (part, at))));
    }
    axes.sort_by_key(|(is_off, _)| *is_off);
    axes.into_iter().map(|(_, axis)| axis).collect()
}

/// The orders around this one, the farthest first.
pub fn around(menu: &Menu, centre: &Order, parts: &[usize]) -> Vec<Order> {
    let mut plane = vec![(centre.clone(), 0)];
    for (part, at) in axes(menu, centre, parts).into_iter().take(2) {
        let Some(setting) = &centre[part] else {
            continue;
        };
        let values = moves::values(&menu.scheme(part, setting).knobs[at]);
        let middle = values
            .iter()
            .position(|own| *own == setting.values[at])
            .unwrap_or(0);
        let first = middle
            .saturating_sub(REACH)
            .min(values.len().saturating_sub(2 * REACH + 1));
        let line = |(order, distance): &(Order, usize)| {
            let near = values.iter().enumerate().skip(first).take(2 * REACH + 1);
            let turned = |(place, value): (usize, &u32)| {
                let mut order = order.clone();
                order[part]
                    .iter_mut()
                    .for_each(|own| own.values[at] = *value);
                (order, distance + place.abs_diff(middle).pow(2))
            };
            near.map(turned).collect::<Vec<_>>()
        };
        plane = plane.iter().flat_map(line).collect();
    }
    plane.retain(|(_, distance)| *distance > 0);
    plane.sort_by_key(|(_, distance)| std::cmp::Reverse(*distance));
    plane.into_iter().map(|(order, _)| order).collect()
}

/// The originals, and the rows that differ from the winner in two knobs at most: the two that give the most rows.
/// Those are its only parameters.
pub fn through(menu: &Menu, table: &Table, winner: &Row) -> Option<Table> {
    let order = menu.order(&winner.values);
    let column =
        |(part, at): Axis| Some(menu.column(&menu.scheme(part, order[part].as_ref()?).knobs[at]));
    let all = axes(menu, &order, &Vec::from_iter(0..order.len()));
    let columns: Vec<usize> = all.into_iter().filter_map(column).collect();
    let lies_in = |row: &Row, plane: &[usize]| {
        (0..row.values.len()).all(|at| plane.contains(&at) || row.values[at] == winner.values[at])
    };
    let pairs = (columns.iter().enumerate())
        .flat_map(|(at, &x)| columns[..at].iter().map(move |&y| vec![y, x]));
    let planes = columns
        .first()
        .map(|&only| vec![only])
        .into_iter()
        .chain(pairs);
    let plane =
        planes.max_by_key(|plane| table.points().filter(|row| lies_in(row, plane)).count())?;
    let narrowed = |row: &Row| {
        let off = (row.status != Status::Original).then_some(Value::Int(0));
        let values = plane
            .iter()
            .map(|&at| row.values[at].clone().or(off.clone()));
        Row {
            values: values.collect(),
            ..row.clone()
        }
    };
    let rows = table
        .originals()
        .chain(table.points().filter(|row| lies_in(row, &plane)));
    let names = plane.iter().map(|&at| table.parameters[at].clone());
    Some(Table::new(names.collect(), rows.map(narrowed).collect()))
}
