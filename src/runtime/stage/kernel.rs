//! A staged kernel: built once, rewritten by steps, and compiled.

use super::cache::{Cache, ENTRY};
use super::call::{Function, Signature};
use super::control::{self, Loop};
use super::expr::Expr;
use super::number::Number;
use super::parameter::{Parameters, Sealed};
use super::program::{FUNCTION, Proved};
use super::step::Step;
use super::trace;
use crate::base::error::{Error, Result};
use crate::explore::sweep::thread_pool;
use crate::lang::Source;
use crate::loops::transform;
use std::marker::PhantomData;
use std::sync::Arc;

/// A kernel with the parameters `P`, which gives an `R`. A clone has steps of its own.
#[derive(Clone)]
pub struct Kernel<P, R = ()> {
    parameters: P,
    signature: Signature,
    returns: Option<&'static str>,
    loops: Vec<Loop>,
    pub(super) proved: Arc<Proved>,
    pub(super) steps: Vec<transform::Step>,
    result: PhantomData<fn() -> R>,
}

/// What a kernel's closure may end with: an [`Expr`], which the kernel returns, or nothing.
pub trait Returned: Sealed {
    /// What a call gives.
    type Value: Default;

    /// The C type and the variable that holds it.
    #[doc(hidden)]
    fn variable(self) -> Option<(&'static str, String)>;
}

impl Sealed for () {}

impl Returned for () {
    type Value = ();

    fn variable(self) -> Option<(&'static str, String)> {
        None
    }
}

impl Sealed for Loop {}

/// So that a closure can end with [`each`](super::each).
impl Returned for Loop {
    type Value = ();

    fn variable(self) -> Option<(&'static str, String)> {
        None
    }
}

impl<T: Number> Sealed for Expr<T> {}

impl<T: Number> Returned for Expr<T> {
    type Value = T;

    fn variable(self) -> Option<(&'static str, String)> {
        Some((
            T::NAME,
            control::declare(T::NAME, "result", &self.node()).text,
        ))
    }
}

/// The IR is walked recursively, which the caller's stack may be too small for.
fn on_large_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    thread_pool(1)?.install(work)
}

impl<P: Parameters, R: Default> Kernel<P, R> {
    /// Runs `build` once, and keeps what it does with its staged values as the kernel.
    pub fn new<E: Returned<Value = R>>(
        parameters: P,
        build: impl FnOnce(P::Staged) -> E,
    ) -> Result<Self> {
        let (mut signature, mut result) = (Signature::default(), None);
        let trace =
            trace::record(|| result = build(parameters.declare(&mut signature)).variable())?;
        let (mut program, returns) = (trace.program, result.as_ref().map(|own| own.0));
        program.signature = signature.clone();
        program.result = result;
        Ok(Self {
            parameters,
            signature,
            returns,
            loops: trace.loops.into_iter().map(Loop).collect(),
            proved: Arc::new(on_large_stack(|| program.prove())?),
            steps: Vec::new(),
            result: PhantomData,
        })
    }

    /// Its loops, in the order in which they began.
    pub fn loops(&self) -> &[Loop] {
        &self.loops
    }

    /// Takes a step, with the proofs that it gets in an experiment. After a refusal, the kernel is as it was.
    pub fn apply(&mut self, step: Step) -> Result<&mut Self> {
        let steps = [&self.steps[..], &[transform::Step::from_table(&step.0)?]].concat();
        self.take(steps)?;
        Ok(self)
    }

    /// These steps in place of those so far, unless they are refused.
    pub(super) fn take(&mut self, steps: Vec<transform::Step>) -> Result<()> {
        // A clause holds C that nothing proves in range.
        let has_clause = |step: &transform::Step| matches!(step, transform::Step::Pragma { text, .. } if text.contains("omp") && text.contains('('));
        if steps.iter().any(has_clause) {
            return Err(Error::input(
                "a staged kernel's OpenMP pragma takes no clause: use the step `parallel`",
            ));
        }
        let transformer = &self.proved.transformer;
        on_large_stack(|| transformer.apply(&steps).map(drop))?;
        self.steps = steps;
        Ok(())
    }

    /// A C file with the function `kernel`, as the steps have left it.
    pub fn to_c(&self) -> Result<String> {
        let (proved, steps) = (&self.proved, &self.steps);
        let text = on_large_stack(|| proved.source.render(&proved.transformer.apply(steps)?))?;
        Ok(String::from_utf8_lossy(&text).into_owned())
    }

    /// Compiles it for this computer with `$CC` or `cc`, unless [the user's cache](Cache::of_user) has it.
    pub fn compile(&self) -> Result<Function<P, R>> {
        self.compile_in(&Cache::of_user()?)
    }

    /// Like [`compile`](Self::compile), with another cache.
    pub fn compile_in(&self, cache: &Cache) -> Result<Function<P, R>> {
        let entry = (self.signature).entry(
            &ENTRY.to_string_lossy(),
            FUNCTION,
            self.returns,
            self.proved.has_tests,
        );
        Ok(Function {
            entry: cache.load(&(self.to_c()? + &entry))?,
            signature: self.signature.clone(),
            origins: self.proved.origins.clone(),
            parameters: self.parameters.clone(),
            result: PhantomData,
        })
    }
}
