//! Steps whose numbers are left open.

use crate::loops::transform::Step;

#[derive(Clone)]
pub struct Scheme {
    /// Such as `order-k-j`. It tells it from the part's other schemes.
    pub label: String,
    /// In the order in which they are switched on.
    pub knobs: Vec<Knob>,
    steps: Vec<Template>,
    /// The cycles of an iteration, roughly.
    pub(super) estimate: f64,
}

/// A number to choose. At 0, its step is left out.
#[derive(Clone, Debug)]
pub struct Knob {
    /// Such as `tile_k2`, for the size of the tiles of `k#2`.
    pub name: String,
    /// Rising, and without 0.
    pub values: Vec<u32>,
    /// The one to try first.
    pub usual: u32,
    pub start: Start,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Start {
    /// The scheme makes no sense without it.
    Required,
    On,
    Off,
}

#[derive(Clone)]
struct Template {
    step: Step,
    /// The key that the knobs are the value of. Without one, they only switch the step.
    key: Option<&'static str>,
    knobs: Vec<usize>,
}

impl Knob {
    /// One of `values`, which rise. It starts at the one nearest to `wanted`.
    pub(super) fn new(
        role: &str,
        of: &str,
        values: Vec<u32>,
        wanted: f64,
        start: Start,
    ) -> Option<Self> {
        let miss = |value: &u32| (f64::from(*value) / wanted).ln().abs();
        let usual = *values.iter().min_by(|a, b| miss(a).total_cmp(&miss(b)))?;
        Some(Self {
            name: Self::name_for(role, of),
            values,
            usual,
            start,
        })
    }

    pub(super) fn switch(role: &str, of: &str, start: Start) -> Option<Self> {
        Self::new(role, of, vec![1], 1.0, start)
    }

    /// A name that an experiment's parameter can have.
    pub fn name_for(role: &str, of: &str) -> String {
        let plain = |c: char| if c.is_ascii_alphanumeric() { c } else { '_' };
        let of: String = of.chars().filter(|c| *c != '#').map(plain).collect();
        format!("{role}_{of}")
    }
}

impl Start {
    pub(super) fn on_if(is_on: bool) -> Self {
        if is_on { Self::On } else { Self::Off }
    }
}

impl Scheme {
    /// It is named after its kind and these loops, and starts with the steps `first`.
    pub(super) fn new(kind: &str, loops: &[String], first: &[Step]) -> Self {
        let mut scheme = Self {
            label: [&[kind.to_owned()], loops].concat().join("-"),
            knobs: Vec::new(),
            steps: Vec::new(),
            estimate: 0.0,
        };
        first
            .iter()
            .for_each(|step| scheme.add(step.clone(), None, []));
        scheme
    }

    /// Adds a step whose `key` is the knob's value, or the list of theirs. It is left out if a knob has no values.
    pub(super) fn add(
        &mut self,
        step: Step,
        key: Option<&'static str>,
        knobs: impl IntoIterator<Item = Option<Knob>>,
    ) {
        if let Some(knobs) = knobs.into_iter().collect::<Option<Vec<Knob>>>() {
            let knobs = knobs.into_iter().map(|knob| self.place_of(knob)).collect();
            self.steps.push(Template { step, key, knobs });
        }
    }

    /// Gives knobs their place before those of earlier steps, since the heatmaps show the first two.
    pub(super) fn list_first(&mut self, knobs: &[Option<Knob>]) {
        for knob in knobs.iter().flatten() {
            self.place_of(knob.clone());
        }
    }

    fn place_of(&mut self, knob: Knob) -> usize {
        let known = self.knobs.iter().position(|own| own.name == knob.name);
        known.unwrap_or_else(|| {
            self.knobs.push(knob);
            self.knobs.len() - 1
        })
    }

    /// Its `[[transform]]` tables, each with the knobs that must not be 0 for it.
    pub fn tables(&self) -> impl Iterator<Item = (toml::Table, &[usize])> {
        self.steps.iter().map(|template| {
            let mut table = toml::Table::try_from(&template.step).unwrap_or_default();
            let names = template.knobs.iter().map(|&at| &self.knobs[at].name);
            let mut values: Vec<toml::Value> =
                names.map(|name| format!("${name}").into()).collect();
            if let Some(key) = template.key {
                let value = if values.len() == 1 {
                    values.remove(0)
                } else {
                    values.into()
                };
                table.insert(key.to_owned(), value);
            }
            (table, &template.knobs[..])
        })
    }
}
