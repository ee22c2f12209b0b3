//! Building a variant for the computer that itercomp runs on.

use std::path::Path;

use super::tools::Launcher;
use super::{Setup, Variant};
use crate::base::cache::Cache;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::key::Key;
use crate::base::toolchain::{self, Invocation, Tool};
use crate::lang::harness::{Driver, Program};
use crate::lang::link::Linked;

pub const SOURCE_FILE: &str = "harness.c";
pub const DATA_FILE: &str = "input.bin";

pub struct Host {
    launcher: Launcher,
    versions: Cache<Invocation, Result<String>>,
}

impl Host {
    pub fn new(launcher: Launcher) -> Self {
        Self {
            launcher,
            versions: Cache::default(),
        }
    }

    /// The compiler, to be run in `folder`, with no arguments yet.
    pub fn tool(&self, setup: &Setup, folder: &Path) -> Result<Tool> {
        Ok(self
            .launcher
            .prepare(Tool::new(compiler(setup)?), setup)
            .dir(folder))
    }

    /// The compiler's version and bytes, and the processor, on which `-march=native` depends.
    pub fn identity(&self, setup: &Setup) -> Result<String> {
        self.versions.try_get(compiler(setup)?, |compiler| {
            Ok(format!(
                "{}; {}",
                toolchain::identity_of(compiler)?,
                processor()
            ))
        })
    }

    /// Saves the assembly of the program in `folder`, if the user asked to keep it.
    pub fn keep_assembly(&self, variant: &Variant, folder: &Path, flags: &[String]) -> Result<()> {
        if variant.keep_in.is_none() {
            return Ok(());
        }
        let compiler = self.tool(variant.setup(), folder)?.args(flags);
        compiler.args(["-fno-lto", "-S", SOURCE_FILE]).run_ok()?;
        let [apart, within] =
            [Program::STEM, SOURCE_FILE].map(|name| folder.join(name).with_extension("s"));
        variant.keep(
            "variant.s",
            files::read(if apart.exists() { &apart } else { &within })?,
        )
    }
}

/// The experiment's compiler, or else the host's usual one.
pub fn compiler(setup: &Setup) -> Result<Invocation> {
    if let Some(chip) = setup.machine.chip() {
        return Err(Error::input(format!(
            "this evaluator runs the host's code, but the kernel is read as C for the microcontroller `{}`: use `--evaluator binary`, or leave the machine out",
            chip.target.cpu
        )));
    }
    let Some(name) = &setup.compiler.program else {
        return setup.workload.source().spec().host_compiler();
    };
    let package = name.file_name().unwrap_or_default().to_string_lossy();
    toolchain::require(name, &package).map(Invocation::from)
}

/// Writes [`SOURCE_FILE`] and [`DATA_FILE`]. The source is the variant's file, then the functions
/// `itercomp_load(path)` and `itercomp_call()`, then `rest`. Gives the flags that must follow its name.
pub fn write_program(variant: &Variant, rest: &str, folder: &Path) -> Result<Vec<String>> {
    let (setup, flags) = (variant.setup(), write_own_part(variant, rest, folder)?);
    Ok([link_inputs(setup, setup.linked(), folder)?, flags].concat())
}

/// Compiles other files into `folder` as the kernel's is compiled, and gives what a linker needs of them.
pub fn link_inputs(setup: &Setup, linked: &Linked, folder: &Path) -> Result<Vec<String>> {
    let compiler = compiler(setup)?;
    let name = format!("{compiler:?} {:?}", setup.environment);
    let tool = || Tool::new(&compiler).envs(&setup.environment);
    let flags = setup.compiler.flags_after(setup.preprocessor_flags());
    Ok(linked.inputs_by(&name, &tool, &flags, folder)?.all())
}

/// [`write_program`], without the other files that the kernel needs.
pub fn write_own_part(variant: &Variant, rest: &str, folder: &Path) -> Result<Vec<String>> {
    let driver = Driver::new(&variant.setup().workload, &variant.kernel)?;
    let program = driver.workload.source().program(&variant.kernel, &driver)?;
    files::write(
        &folder.join(SOURCE_FILE),
        [&program.text, rest.as_bytes()].concat(),
    )?;
    program.write_files(folder)?;
    files::write(&folder.join(DATA_FILE), driver.image()?)?;
    Ok(variant.setup().compiler.flags_after(program.flags))
}

/// Covers what [`write_program`] writes and gives, but for the kernel's own flags, which name folders.
pub fn program_key(variant: &Variant, rest: &str) -> Result<Key> {
    let driver = Driver::new(&variant.setup().workload, &variant.kernel)?;
    let mut program = driver.workload.source().program(&variant.kernel, &driver)?;
    let own = variant.setup().preprocessor_flags();
    program.flags.retain(|flag| !own.contains(flag));
    let flags = variant.setup().compiler.flags_after(program.flags.clone());
    Ok(program
        .added_to(Key::of_all(flags))
        .and(rest)
        .and(driver.image()?))
}

/// The host's name; empty where the system does not show it.
pub fn name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname")
        .unwrap_or_default()
        .trim()
        .to_owned()
}

pub fn processor() -> String {
    let description = std::fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let model = description
        .lines()
        .find_map(|line| line.strip_prefix("model name")?.split_once(':'));
    model
        .map_or(std::env::consts::ARCH, |(_, name)| name.trim())
        .to_owned()
}
