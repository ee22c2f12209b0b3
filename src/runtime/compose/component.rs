//! A component and its metadata: the one form that all planners read.

use super::layout::{Layout, Region, Shape};
use crate::base::error::{Error, Result};
use crate::runtime::stage::{Cache, Expr};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::rc::Rc;

/// A rank's part of a value.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Block {
    /// Which part.
    pub region: Region,
    /// Its elements, row by row.
    pub values: Vec<f64>,
    /// Several ranks may hold the same elements. This is true on just one of them, so that a sum counts each once.
    pub is_first_copy: bool,
}

/// From a rank's parts of the operands, the elements of its region of the result. It does not communicate.
pub type Routine = Rc<dyn Fn(&[&Block], &Region) -> Vec<f64>>;

type ShapeRule = Box<dyn Fn(&[Shape]) -> Result<Shape, String>>;
pub type Formula = Box<dyn Fn(&[Expr<f64>]) -> Expr<f64>>;

/// An operation that reads some values and defines one.
pub struct Component {
    pub(super) name: String,
    pub(super) constants: Vec<u64>,
    shape: ShapeRule,
    pub(super) variants: Vec<Variant>,
    pub(super) formula: Option<Formula>,
}

/// One way to do a component's work. All that have the same layouts give the same result.
#[non_exhaustive]
pub struct Variant {
    /// It tells the variant from the component's others with the same layouts.
    pub name: String,
    /// The layout that each operand must have. A scalar's is `Whole`.
    pub reads: Vec<Layout>,
    /// That of the result.
    pub defines: Layout,
    /// Whether each rank gives only an addend, which must be summed over the ranks that hold the same elements.
    pub is_partial: bool,
    pub(super) code: Code,
}

pub(super) enum Code {
    Ready(Routine),
    Compiled(Compilation),
}

type Compilation = Box<dyn Fn(&Cache) -> Result<Routine>>;

impl Component {
    /// `shape` gives the result's shape for the operands', or says why they do not fit.
    ///
    /// Costs and plans are remembered by `name`, so it must differ where the work does.
    pub fn new(
        name: impl Into<String>,
        shape: impl Fn(&[Shape]) -> Result<Shape, String> + 'static,
    ) -> Self {
        Self {
            name: name.into(),
            constants: Vec::new(),
            shape: Box::new(shape),
            variants: Vec::new(),
            formula: None,
        }
    }

    /// Adds a variant. Of those that need the same communication, the first is the default.
    #[must_use]
    pub fn with(mut self, variant: Variant) -> Self {
        self.variants.push(variant);
        self
    }

    /// Names the numbers that its [compiled](Variant::compiled) variants or its formula build in.
    #[must_use]
    pub fn with_constants(mut self, constants: &[f64]) -> Self {
        self.constants = constants.iter().map(|own| own.to_bits()).collect();
        self
    }

    /// Says that each element of the result is this formula of the operands' elements in the same place, and of
    /// the scalars among them. Such calls can be fused.
    #[must_use]
    pub fn with_formula(mut self, formula: impl Fn(&[Expr<f64>]) -> Expr<f64> + 'static) -> Self {
        self.formula = Some(Box::new(formula));
        self
    }

    /// The name that it was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its variants, by the numbers that a plan has for them.
    pub fn variants(&self) -> &[Variant] {
        &self.variants
    }

    /// Whether it has a formula.
    pub fn is_elementwise(&self) -> bool {
        self.formula.is_some()
    }

    pub(super) fn shape(&self, operands: &[Shape]) -> Result<Shape> {
        let fits = |variant: &Variant| variant.reads.len() == operands.len();
        let shape = match !self.variants.is_empty() && self.variants.iter().all(fits) {
            true => (self.shape)(operands),
            false => Err(format!(
                "it needs variants, each with a layout for all {} operands",
                operands.len()
            )),
        };
        shape.map_err(|why| Error::input(format!("`{}`: {why}", self.name)))
    }

    /// Of all that a plan depends on. It is the same on every rank.
    pub(super) fn fingerprint(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.name, &self.constants, self.is_elementwise()).hash(&mut hasher);
        for own in &self.variants {
            (
                &own.name,
                &own.reads,
                own.defines,
                own.is_partial,
                own.is_compiled(),
            )
                .hash(&mut hasher);
        }
        hasher.finish()
    }
}

impl Variant {
    /// A variant that is ready to run.
    pub fn new(
        name: &str,
        reads: &[Layout],
        defines: Layout,
        routine: impl Fn(&[&Block], &Region) -> Vec<f64> + 'static,
    ) -> Self {
        Self::of(name, reads, defines, Code::Ready(Rc::new(routine)))
    }

    /// One that must first be compiled, into the given cache. It is chosen only where that pays.
    pub fn compiled(
        name: &str,
        reads: &[Layout],
        defines: Layout,
        compile: impl Fn(&Cache) -> Result<Routine> + 'static,
    ) -> Self {
        Self::of(name, reads, defines, Code::Compiled(Box::new(compile)))
    }

    fn of(name: &str, reads: &[Layout], defines: Layout, code: Code) -> Self {
        Self {
            name: name.to_owned(),
            reads: reads.to_vec(),
            defines,
            is_partial: false,
            code,
        }
    }

    /// Sets [`is_partial`](Self::is_partial).
    #[must_use]
    pub fn partial(self) -> Self {
        Self {
            is_partial: true,
            ..self
        }
    }

    /// Whether it was made by [`compiled`](Self::compiled).
    pub fn is_compiled(&self) -> bool {
        matches!(self.code, Code::Compiled(_))
    }

    /// Whether it can take the other's place with no change to the communication.
    pub fn communicates_like(&self, other: &Self) -> bool {
        (&self.reads, self.defines, self.is_partial)
            == (&other.reads, other.defines, other.is_partial)
    }

    pub(super) fn routine(&self, cache: impl FnOnce() -> Result<Cache>) -> Result<Routine> {
        match &self.code {
            Code::Ready(routine) => Ok(routine.clone()),
            Code::Compiled(compile) => compile(&cache()?),
        }
    }
}
