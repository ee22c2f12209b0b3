//! A kernel as its machine's compiler reads it, and verified on that compiler's code.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::cross::{self, Cross};
use super::own_build::optimising;
use super::variant::Compiler;
use crate::base::error::{Error, ErrorKind, Result};
use crate::hardware::micro::Chip;
use crate::hardware::{Device, sim};
use crate::isa::firmware;
use crate::lang::harness::{Driver, Simulator, Workload};
use crate::lang::{self, KernelSpec, Source, Target, flags};
use crate::loops::ir::Kernel;

/// What gives a kernel's file its meaning.
#[derive(Clone)]
pub struct Platform {
    pub machine: Device,
    pub compiler: Compiler,
    pub environment: BTreeMap<String, String>,
}

impl Platform {
    pub fn source(&self, spec: &KernelSpec) -> Result<Arc<dyn Source>> {
        let mut spec = spec.clone();
        spec.target = match self.machine.chip() {
            Some(chip) => self.target(chip)?,
            None => self.host()?,
        };
        spec.sources
            .extend(self.compiler.inputs.iter().map(Into::into));
        spec.libraries = flags::of_libraries(&self.compiler.flags);
        spec.database.clone_from(&self.compiler.compile_commands);
        // As in every build, the user's flags have the last word.
        for name in flags::grouped(&self.compiler.flags).filter_map(flags::macro_of) {
            spec.defines.remove(name);
        }
        lang::load(&spec)
    }

    pub fn workload(self, spec: &KernelSpec) -> Result<Workload> {
        let (source, is_host) = (self.source(spec)?, self.machine.chip().is_none());
        Workload::run_by(source, (!is_host).then(|| Arc::new(self) as _))
    }

    /// All of it that [`Self::source`] looks at on the host.
    pub fn reading(&self) -> impl serde::Serialize {
        (
            &self.compiler.program,
            flags::of_meaning_and_target(&self.compiler.flags),
            flags::of_libraries(&self.compiler.flags),
            (&self.compiler.inputs, &self.compiler.compile_commands),
        )
    }

    /// The experiment's compiler if it builds for this host. Else the host's, with the flags that any takes.
    fn host(&self) -> Result<Target> {
        let Compiler {
            program,
            flags: given,
            compile_commands,
            ..
        } = &self.compiler;
        let own = Target {
            compiler: program.clone(),
            flags: flags::of_meaning_and_target(given),
            ..Target::default()
        };
        let common = Target {
            flags: flags::of_meaning(given),
            ..Target::default()
        };
        if own == common {
            return Ok(own);
        }
        // A compiler that is missing or refuses a flag is reported by the evaluator that runs it.
        let processor = match own.processor() {
            Err(error) if error.kind() == ErrorKind::Interrupted => return Err(error),
            Err(_) => return Ok(common),
            Ok(processor) => processor,
        };
        if processor == Target::default().processor()? {
            return Ok(own);
        }
        let is_machines = self
            .machine
            .target()
            .is_some_and(|target| processor.starts_with(&target.isa));
        match compile_commands {
            Some(database) if !is_machines => Err(Error::input(format!(
                "{} compiles the file for {processor}: name that chip's machine, as in --machine cortex-m4f",
                database.display()
            ))),
            _ => Ok(common),
        }
    }

    fn target(&self, chip: &Chip) -> Result<Target> {
        let (compiler, _) = self.cross(Duration::MAX).find()?;
        Ok(Target {
            compiler: Some(compiler.path().to_owned()),
            flags: [
                compiler.flags_before(&self.compiler.flags),
                optimising(&flags::of_code(&self.compiler.flags)),
            ]
            .concat(),
            isa: Some(chip.target.isa.clone()),
            data_start: chip.ram.address.into(),
            constants_start: firmware::constants_start(chip),
            ..Target::default()
        })
    }

    fn cross(&self, timeout: Duration) -> Cross<'_> {
        Cross {
            machine: &self.machine,
            compiler: &self.compiler,
            environment: &self.environment,
            timeout,
        }
    }
}

impl Simulator for Platform {
    fn run(
        &self,
        driver: &Driver,
        variant: &Kernel,
        is_init: bool,
        flags: &[&str],
        timeout: Duration,
    ) -> Result<Vec<u8>> {
        let cross = self.cross(timeout);
        let built = cross.build(driver, variant, usize::from(!is_init), flags)?;
        let options = sim::Options {
            timeout,
            ..Default::default()
        };
        let wrong = |error: Error| match error.kind() {
            ErrorKind::Interrupted => error,
            _ => Error::wrong(error.to_string()),
        };
        let (memory, layout) = (
            cross.simulate(&built, &options).map_err(wrong)?.memory,
            &driver.layout,
        );
        let mut image = memory
            .read(layout.start as u32, driver.bytes as usize)?
            .to_vec();
        for object in &layout.objects {
            let (address, bytes) = (
                cross::address(object, &built.executable),
                object.bytes as usize,
            );
            image[layout.offset(object) as usize..][..bytes]
                .copy_from_slice(memory.read(address as u32, bytes)?);
        }
        Ok(image)
    }
}
