//! A step's `when` as a condition on the point, such as `when = "plan == 'fused' and jam > 1"`.

use super::space::Constraint;
use super::{Experiment, template};
use crate::base::error::Result;
use crate::base::located::Fault;
use crate::base::value::Value;
use toml::Table;

impl Experiment {
    /// One for each step. A `when` with a `$` is a value, not a condition.
    pub(super) fn read_conditions(&self) -> Result<Vec<Option<Constraint>>> {
        let read = |(index, table): (usize, &Table)| {
            let text = table.get("when").and_then(toml::Value::as_str);
            let text = text.filter(|text| !text.contains('$'))?;
            let place = |Fault(span, message)| {
                let keys = ["transform", &index.to_string(), "when"];
                (self.document).place_in_text(&keys, text, span.start, &message)
            };
            Some(self.space.condition(text).map_err(place))
        };
        let tables = self.sections.transform.iter().enumerate();
        tables.map(|step| read(step).transpose()).collect()
    }

    /// The steps whose condition holds at a point, without it, and their places in the file.
    pub(super) fn tables_at(&self, cells: &[Option<Value>]) -> Vec<(usize, Table)> {
        let or_zero = |cell: &Option<Value>| cell.clone().unwrap_or(Value::Int(0));
        let values: Vec<Value> = cells.iter().map(or_zero).collect();
        let mut tables = Vec::new();
        for (index, table) in self.sections.transform.iter().enumerate() {
            match &self.conditions[index] {
                None => tables.push((index, table.clone())),
                Some(condition) if condition.holds(&values) => {
                    let mut table = table.clone();
                    table.remove("when");
                    tables.push((index, table));
                }
                Some(_) => {}
            }
        }
        tables
    }

    pub(super) fn names_in_conditions(&self) -> impl Iterator<Item = &String> {
        let is_named = |index| self.conditions.iter().flatten().any(|own| own.names(index));
        let names = self.space.names().iter().enumerate();
        names.filter_map(move |(index, name)| is_named(index).then_some(name))
    }

    /// Whether a point may leave this parameter at its first value: conditions ask for it, and that value is 0
    /// or no step takes it.
    pub(crate) fn is_optional(&self, name: &String) -> bool {
        let starts_at_zero = |index: usize| self.first_cells()[index] == Some(Value::Int(0));
        let is_taken =
            (self.sections.transform.iter()).any(|table| template::names_in(table).contains(name));
        self.names_in_conditions().any(|own| own == name)
            && (!is_taken || self.parameter(name).is_ok_and(starts_at_zero))
    }
}
