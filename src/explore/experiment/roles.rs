//! What each parameter stands for, as far as a report needs to know.

use super::{Experiment, template};
use crate::base::error::Result;
use crate::base::label;
use toml::{Table, Value};

impl Experiment {
    /// The parameters that the experiment says make groups, if it says.
    pub(crate) fn per(&self) -> Option<Vec<usize>> {
        Some(self.indices(self.sections.per.as_ref()?))
    }

    pub(super) fn check_per(&self) -> Result<()> {
        let mut names = self.sections.per.iter().flatten();
        let checked = names.try_for_each(|name| self.parameter(name).map(drop));
        checked.map_err(|error| self.document.place(&["per"], error))
    }

    /// The parameters that `[kernel]` or `[compiler]` refers to, which may change what the file means.
    pub(crate) fn source_parameters(&self) -> Vec<usize> {
        let sections = [&self.sections.kernel, &self.sections.compiler];
        self.indices(&sections.map(template::names_in).concat())
    }

    /// Whether it has a `[machine]` of its own.
    pub(crate) fn names_a_machine(&self) -> bool {
        !self.sections.machine.is_empty()
    }

    /// The machine that its own starts from.
    pub(crate) fn machine_name(&self) -> Option<&str> {
        self.sections.machine.get("base")?.as_str()
    }

    /// For each parameter, the unit of the machine's key that it is the value of.
    pub(crate) fn units(&self) -> Vec<Option<&'static str>> {
        let unit = |name| label::axis_unit(key_with(&self.sections.machine, &format!("${name}"))?);
        self.space.names().iter().map(unit).collect()
    }

    fn indices(&self, names: &[String]) -> Vec<usize> {
        let all = self.space.names();
        (0..all.len())
            .filter(|&index| names.contains(&all[index]))
            .collect()
    }
}

/// The innermost key whose value is `text`.
fn key_with<'a>(table: &'a Table, text: &str) -> Option<&'a str> {
    table.iter().find_map(|(key, value)| match value {
        Value::Table(inner) => key_with(inner, text),
        _ => (value.as_str() == Some(text)).then_some(key),
    })
}
