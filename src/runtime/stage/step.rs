//! The steps of an experiment, on a staged kernel's loops.

use super::control::Loop;
use serde::Serialize;

/// A transformation, with the keys that an experiment's `[[transform]]` table has.
#[derive(Clone, Debug)]
pub struct Step(pub(super) toml::Table);

impl Serialize for Loop {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&self.0)
    }
}

impl Step {
    /// A step of any `kind`: `Step::new("skew").with("loop", &j).with("by", &i).with("factor", 1)`.
    pub fn new(kind: &str) -> Self {
        Self(toml::Table::new()).with("kind", kind)
    }

    /// Sets a key to a number, a text, a [`Loop`] or a list of these.
    #[must_use]
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        // What TOML cannot hold is kept as the reason, which the step's refusal then shows.
        let value = toml::Value::try_from(value).unwrap_or_else(|cause| cause.to_string().into());
        self.0.insert(key.to_owned(), value);
        self
    }

    /// Tiles each loop by its size.
    pub fn tile(loops: &[&Loop], sizes: &[u32]) -> Self {
        Self::new("tile").with("loops", loops).with("size", sizes)
    }

    /// Puts nested loops in this order, the outermost first.
    pub fn interchange(loops: &[&Loop]) -> Self {
        Self::new("interchange").with("loops", loops)
    }

    /// Joins neighbouring loops.
    pub fn fuse(loops: &[&Loop]) -> Self {
        Self::new("fuse").with("loops", loops)
    }

    /// Repeats a loop's body.
    pub fn unroll(r#loop: &Loop, factor: u32) -> Self {
        Self::new("unroll")
            .with("loop", r#loop)
            .with("factor", factor)
    }

    /// Unrolls an outer loop, and merges the copies of the loops inside it.
    pub fn jam(r#loop: &Loop, factor: u32) -> Self {
        Self::new("unroll-and-jam")
            .with("loop", r#loop)
            .with("factor", factor)
    }
}
