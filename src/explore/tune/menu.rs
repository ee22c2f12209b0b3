//! The proposed schemes as an experiment's parameters and steps.
//!
//! Each part has a parameter that names its scheme, and one for each knob of any of its schemes.

use super::destination::Destination;
use crate::base::value::Value;
use crate::explore::experiment::space::Point;
use crate::explore::sweep::Cells;
use crate::lang::harness::Workload;
use crate::loops::analysis::Profile;
use crate::loops::refusal::Refusal;
use crate::loops::transform::propose::{Knob, Part, Proposal, Scheme, Start};
use crate::loops::transform::{Step, Transformer};
use std::collections::BTreeSet;
use toml::Table;

/// The scheme of a part that no step touches.
const UNCHANGED: &str = "unchanged";

pub struct Menu {
    pub parts: Vec<Part>,
    pub obstacle: Option<Refusal>,
    parameters: Vec<Parameter>,
}

/// One of a part's schemes, with a value for each of its knobs.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Setting {
    pub scheme: usize,
    pub values: Vec<u32>,
}

/// A setting for each part, or none where it stays as it is.
pub type Order = Vec<Option<Setting>>;

struct Parameter {
    name: String,
    part: usize,
    /// A knob's, rising from 0. The parameter that names the scheme has none.
    values: Vec<u32>,
}

impl Menu {
    pub fn propose(
        workload: &Workload,
        profile: Option<&Profile>,
        destination: &Destination,
    ) -> Self {
        let transformer = Transformer::new(workload.source().kernel());
        Self::new(transformer.propose(&|var| workload.scalar(var), profile, &destination.processor))
    }

    fn new(
        Proposal {
            mut parts,
            obstacle,
        }: Proposal,
    ) -> Self {
        let (mut parameters, is_alone) = (Vec::new(), parts.len() == 1);
        for (at, part) in parts.iter_mut().enumerate() {
            let name = match is_alone {
                true => "plan".to_owned(),
                false => Knob::name_for("plan", &part.name),
            };
            add(&mut parameters, name, at, Vec::new());
            let names: Vec<String> = (part.schemes.iter().flat_map(|own| &own.knobs))
                .map(|knob| knob.name.clone())
                .collect();
            for name in crate::base::list::distinct(names) {
                let knobs = part.schemes.iter_mut().flat_map(|own| &mut own.knobs);
                let knobs: Vec<&mut Knob> = knobs.filter(|knob| knob.name == name).collect();
                let values = knobs.iter().flat_map(|knob| knob.values.iter().copied());
                let values = Vec::from_iter(BTreeSet::from_iter(values.chain([0])));
                let name = add(&mut parameters, name, at, values);
                knobs
                    .into_iter()
                    .for_each(|knob| knob.name.clone_from(&name));
            }
        }
        Self {
            parts,
            obstacle,
            parameters,
        }
    }

    pub fn scheme(&self, part: usize, setting: &Setting) -> &Scheme {
        &self.parts[part].schemes[setting.scheme]
    }

    fn labels(&self, part: usize) -> Vec<&str> {
        let labels = self.parts[part].schemes.iter().map(|own| &*own.label);
        [UNCHANGED].into_iter().chain(labels).collect()
    }

    /// The `[space]` table.
    pub fn space(&self) -> Table {
        let domain = |own: &Parameter| match own.values.is_empty() {
            true => (own.name.clone(), self.labels(own.part).into()),
            false => (own.name.clone(), own.values.clone().into()),
        };
        self.parameters.iter().map(domain).collect()
    }

    /// The `[[transform]]` tables.
    pub fn steps(&self) -> Vec<Table> {
        let (mut steps, mut any) = (Vec::new(), Vec::new());
        for plan in self.parameters.iter().filter(|own| own.values.is_empty()) {
            for scheme in &self.parts[plan.part].schemes {
                let is_chosen = format!("{} == '{}'", plan.name, scheme.label);
                let required =
                    (0..scheme.knobs.len()).filter(|&at| scheme.knobs[at].start == Start::Required);
                steps.extend(scheme.tables().map(|(mut table, knobs)| {
                    let knobs = BTreeSet::from_iter(required.clone().chain(knobs.iter().copied()));
                    let knobs = knobs
                        .into_iter()
                        .map(|at| format!(" and {} > 0", scheme.knobs[at].name));
                    table.insert(
                        "when".to_owned(),
                        (is_chosen.clone() + &knobs.collect::<String>()).into(),
                    );
                    table
                }));
                any.push(is_chosen);
            }
        }
        let mut last = last_step();
        last.insert("when".to_owned(), any.join(" or ").into());
        steps.extend((!any.is_empty()).then_some(last));
        steps
    }

    pub fn point(&self, order: &Order) -> Point {
        let digit = |own: &Parameter| {
            let setting = order[own.part].as_ref()?;
            if own.values.is_empty() {
                return Some(setting.scheme + 1);
            }
            let knobs = &self.scheme(own.part, setting).knobs;
            let value = setting.values[knobs.iter().position(|knob| knob.name == own.name)?];
            own.values.iter().position(|own| *own == value)
        };
        self.parameters
            .iter()
            .map(|own| digit(own).unwrap_or(0) as u64)
            .collect()
    }

    /// What is off gets an empty cell, so that a row shows only what was done.
    pub fn cells(&self, point: &[u64]) -> Cells {
        let is_unchanged = point.iter().all(|digit| *digit == 0);
        let cell = |(own, &digit): (&Parameter, &u64)| match own.values.get(digit as usize) {
            None if digit == 0 && !(is_unchanged && own.part == 0) => None,
            None => Some(Value::Text(
                self.labels(own.part)[digit as usize].to_owned(),
            )),
            Some(0) => None,
            Some(&value) => Some(Value::Int(value.into())),
        };
        self.parameters.iter().zip(point).map(cell).collect()
    }

    /// The cells of the point that has no steps.
    pub fn unchanged(&self) -> Cells {
        self.cells(&vec![0; self.parameters.len()])
    }

    /// The order that has these [`cells`](Self::cells).
    pub fn order(&self, cells: &[Option<Value>]) -> Order {
        let setting = |(at, plan): (usize, &Parameter)| {
            let (label, schemes) = (
                cells[at].as_ref()?.to_string(),
                &self.parts[plan.part].schemes,
            );
            let scheme = schemes.iter().position(|own| own.label == label)?;
            let value = |knob: &Knob| Some(cells[self.column(knob)].as_ref()?.as_f64()? as u32);
            let values = schemes[scheme]
                .knobs
                .iter()
                .map(|knob| value(knob).unwrap_or(0));
            Some(Setting {
                scheme,
                values: values.collect(),
            })
        };
        let all = self.parameters.iter().enumerate();
        all.filter(|(_, own)| own.values.is_empty())
            .map(setting)
            .collect()
    }

    /// The place of a knob among the parameters.
    pub fn column(&self, knob: &Knob) -> usize {
        let place = self.parameters.iter().position(|own| own.name == knob.name);
        place.expect("each knob was given a parameter")
    }
}

/// What follows the steps of all parts.
pub fn last_step() -> Table {
    Table::try_from(Step::Tidy {}).unwrap_or_default()
}

/// Adds a parameter under this name, or with a number after it if that is taken. Gives the name.
fn add(parameters: &mut Vec<Parameter>, wanted: String, part: usize, values: Vec<u32>) -> String {
    let (mut name, mut number) = (wanted.clone(), 1);
    while parameters
        .iter()
        .any(|own| own.name.eq_ignore_ascii_case(&name))
    {
        number += 1;
        name = format!("{wanted}_{number}");
    }
    parameters.push(Parameter {
        name: name.clone(),
        part,
        values,
    });
    name
}
