//! A space of parameter values. It is indexed and sampled, never listed.

mod constraint;
mod domain;
mod interval;

pub use constraint::Constraint;
pub use domain::{Domain, DomainSpec};

use crate::base::error::{Error, Result};
use crate::base::located::Fault;
use crate::base::value::Value;

/// A point of a space: one digit for each of its [axes](Space::axes). Points sort in grid order.
pub type Point = Vec<u64>;

/// One independent choice. A subset has an on/off axis for each item, and an order of n items has
/// n - 1 axes (which item comes next, of those left). Any other parameter is one axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Axis {
    /// The index of the parameter that this axis is part of.
    pub parameter: usize,
    /// The number of digits; at least 1.
    pub len: u64,
    /// Whether the digits stand for numbers in rising or falling order, so that near digits are near values.
    pub ordered: bool,
}

/// Named parameters, and the constraints between them.
#[derive(Clone, Debug, Default)]
pub struct Space {
    names: Vec<String>,
    domains: Vec<Domain>,
    axes: Vec<Axis>,
    constraints: Vec<Constraint>,
    /// What else its constraints may name.
    defines: toml::Table,
}

impl Space {
    pub(crate) fn add_parameter(&mut self, name: String, domain: Domain) {
        let (parameter, ordered) = (self.names.len(), domain.is_ordered());
        self.axes
            .extend(domain.axis_lengths().into_iter().map(|len| Axis {
                parameter,
                len,
                ordered,
            }));
        self.names.push(name);
        self.domains.push(domain);
    }

    /// Lets constraints name the `defines` and `args` of a `[kernel]` table.
    pub(crate) fn know_defines(&mut self, kernel: &toml::Table) {
        let tables = ["args", "defines"].map(|key| kernel.get(key)?.as_table().cloned());
        self.defines.extend(tables.into_iter().flatten().flatten());
    }

    pub(crate) fn add_constraint(&mut self, text: &str) -> Result<(), Fault> {
        self.constraints.push(self.condition(text)?);
        Ok(())
    }

    pub(crate) fn condition(&self, text: &str) -> Result<Constraint, Fault> {
        Constraint::parse(text, &self.names, &self.domains, &self.defines)
    }

    /// The parameters' names, in the file's order.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    pub(crate) fn domains(&self) -> &[Domain] {
        &self.domains
    }

    /// The choices that make up a point.
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }

    /// The number of points before constraints, or `u128::MAX` if there are more.
    pub fn size(&self) -> u128 {
        self.axes
            .iter()
            .fold(1, |size, axis| size.saturating_mul(axis.len.into()))
    }

    /// The point at this place in grid order, where the last parameter changes fastest.
    pub fn point(&self, mut index: u128) -> Point {
        let mut point = vec![0; self.axes.len()];
        for (digit, axis) in point.iter_mut().zip(&self.axes).rev() {
            *digit = (index % u128::from(axis.len)) as u64;
            index /= u128::from(axis.len);
        }
        point
    }

    /// The allowed points, in grid order.
    pub(crate) fn grid(&self) -> impl Iterator<Item = Point> {
        (0..self.size())
            .map(|index| self.point(index))
            .filter(|point| self.allows(point))
    }

    /// Whether the point lies in the space and meets its constraints.
    pub fn allows(&self, point: &[u64]) -> bool {
        let is_inside = point.len() == self.axes.len()
            && point
                .iter()
                .zip(&self.axes)
                .all(|(&digit, axis)| digit < axis.len);
        is_inside
            && (self.constraints.is_empty()
                || self.broken_constraint(&self.values(point)).is_none())
    }

    pub(crate) fn broken_constraint(&self, values: &[Value]) -> Option<&Constraint> {
        self.constraints
            .iter()
            .find(|constraint| !constraint.holds(values))
    }

    /// Each parameter's value at a point that lies in the space.
    pub fn values(&self, mut point: &[u64]) -> Vec<Value> {
        let value = |domain: &Domain| {
            let (digits, rest) = point.split_at(domain.axis_count());
            point = rest;
            domain.value(digits)
        };
        self.domains.iter().map(value).collect()
    }

    /// The point with these values, as a table's cells spell them.
    pub(crate) fn find(&self, values: &[Value]) -> Result<Point> {
        let mut point = Point::new();
        for ((name, domain), value) in self.names.iter().zip(&self.domains).zip(values) {
            let missing = || {
                Error::input(format!(
                    "`{value}` is not one of the values of `{name}` in [space]"
                ))
            };
            point.extend(domain.digits(value).ok_or_else(missing)?);
        }
        Ok(point)
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use super::*;

    /// A space from the body of a `[space]` table.
    pub fn space(table: &str, constraints: &[&str]) -> Space {
        let mut space = Space::default();
        for (name, spec) in table.parse::<toml::Table>().unwrap() {
            space.add_parameter(name, Domain::read(spec).unwrap());
        }
        constraints
            .iter()
            .for_each(|text| space.add_constraint(text).unwrap());
        space
    }

    fn listed(space: &Space) -> Vec<String> {
        let text = |point: Point| {
            space
                .values(&point)
                .iter()
                .map(Value::to_string)
                .collect::<Vec<_>>()
                .join(",")
        };
        space.grid().map(text).collect()
    }

    #[test]
    fn the_last_parameter_changes_fastest_and_constraints_leave_points_out() {
        let space = space(
            "tile = [1, 2]\nunroll = { from = 1, to = 3 }",
            &["unroll <= tile"],
        );
        assert_eq!(listed(&space), ["1,1", "2,1", "2,2"]);
    }

    #[test]
    fn each_kind_of_domain_has_its_values() {
        let values = |spec: &str| listed(&space(&format!("p = {spec}"), &[]));
        assert_eq!(values("{ from = 1, to = 8, step = 3 }"), ["1", "4", "7"]);
        assert_eq!(
            values("{ from = 2, to = 20, times = 2 }"),
            ["2", "4", "8", "16"]
        );
        assert_eq!(values("{ subsets = ['a', 'b'] }"), ["", "b", "a", "a b"]);
        assert_eq!(
            values("{ permutations = [1, 2, 3] }"),
            ["1 2 3", "1 3 2", "2 1 3", "2 3 1", "3 1 2", "3 2 1"]
        );
        assert_eq!(values("7"), ["7"]);
    }

    #[test]
    fn every_point_is_found_again_from_its_cells() {
        let table = "a = { subsets = ['-x', '--param y=1', '-xy'] }\nb = { permutations = ['i', 'ii', 'j'] }\n\
                     c = { from = -2, to = 2, step = 2 }\nd = [[8, 4], [4, 8]]\ne = ['2', 'x', true]";
        let space = space(table, &[]);
        for point in space.grid() {
            let cells: Vec<Value> = space
                .values(&point)
                .iter()
                .map(|value| Value::parse(&value.to_string()))
                .collect();
            assert_eq!(space.find(&cells), Ok(point));
        }
    }

    #[test]
    fn a_huge_space_is_indexed_without_being_listed() {
        let space = space(
            "a = { from = 1, to = 1048576 }\nb = { from = 1, to = 1048576 }",
            &[],
        );
        assert_eq!(space.size(), 1 << 40);
        assert_eq!(
            space.values(&space.point((1 << 40) - 2)),
            [Value::Int(1 << 20), Value::Int((1 << 20) - 1)]
        );
    }
}
