//! Verifying a variant as the user builds it, as far as this computer can run that.

use super::cross::Cross;
use super::variant::DEFAULT_OPTIMISATION;
use super::{Evaluator, Setup, host};
use crate::base::error::{ErrorKind, Result};
use crate::base::toolchain::{self, Invocation, Tool};
use crate::lang::harness::{self, Build, Caveat, Verification};
use crate::loops::ir::Kernel;
use std::time::Duration;

/// A real run must also start and load its data, which a limit meant for simulations may not allow for.
const LEAST_TIMEOUT: Duration = Duration::from_secs(5);

pub struct OwnBuild {
    build: Build,
    /// Why the experiment's compiler and flags are not part of it.
    left_out: Option<String>,
    /// All that a verification depends on beside the variant and its input.
    pub identity: String,
}

impl OwnBuild {
    /// Where the evaluator cross-compiles, the experiment's compiler and flags are not the host's.
    pub fn of(setup: &Setup, evaluator: &dyn Evaluator) -> Result<Self> {
        if setup.workload.source().spec().target.isa.is_some() {
            // Its simulator builds every program with the experiment's compiler and flags.
            return Ok(Self {
                build: Build::default(),
                left_out: None,
                identity: Cross::of(setup, Duration::MAX).find()?.1,
            });
        }
        let compiler = match &setup.compiler.program {
            _ if evaluator.cross_compiles() => Err("they are for a cross compiler".to_owned()),
            Some(_) => for_this_host(setup)?,
            None => Ok(setup.workload.source().spec().host_compiler()?),
        };
        let timeout = evaluator
            .simulation_timeout()
            .map(|own| own.max(LEAST_TIMEOUT));
        let (build, left_out) = match compiler {
            Ok(compiler) => {
                let build = Build {
                    compiler: Some(compiler),
                    flags: optimising(setup.compiler_flags()),
                    environment: setup.environment().clone(),
                    timeout,
                };
                (build, None)
            }
            Err(why) => {
                let build = Build {
                    flags: optimising(&[]),
                    timeout,
                    ..Build::default()
                };
                (build, (setup.compiler != Default::default()).then_some(why))
            }
        };
        let version = build
            .compiler
            .as_ref()
            .map(toolchain::identity_of)
            .transpose()?;
        let identity = format!(
            "{version:?} {:?} {:?} {left_out:?} {}",
            build.flags,
            build.environment,
            host::processor()
        );
        Ok(Self {
            build,
            left_out,
            identity,
        })
    }

    pub fn verify(&self, setup: &Setup, variant: &Kernel) -> Result<Verification> {
        let mut verification = harness::verify(&setup.workload, variant, &self.build)?;
        verification.caveat = self
            .left_out
            .clone()
            .map(Caveat::NotTried)
            .or(verification.caveat);
        Ok(verification)
    }
}

/// The flags as the evaluators give them, without a default level that one of them replaces.
pub fn optimising(flags: &[String]) -> Vec<String> {
    let has_level = flags.iter().any(|flag| flag.starts_with("-O"));
    let default = (!has_level).then(|| DEFAULT_OPTIMISATION.to_owned());
    default.into_iter().chain(flags.iter().cloned()).collect()
}

/// The experiment's compiler, or why this computer cannot run what it builds.
fn for_this_host(setup: &Setup) -> Result<Result<Invocation, String>> {
    let check = || -> Result<_> {
        let compiler = host::compiler(setup)?;
        let own = toolchain::processor_of(Tool::new(&compiler))?;
        let host = toolchain::processor_of(Tool::new(toolchain::host_compiler()?))?;
        Ok(if own == host {
            Ok(compiler)
        } else {
            Err(format!("they are for {own}"))
        })
    };
    match check() {
        Err(error) if error.kind() != ErrorKind::Interrupted => Ok(Err(error.to_string())),
        checked => checked,
    }
}
