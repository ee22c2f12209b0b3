//! Any simulator that a file describes: commands that build and run a variant, and patterns for its figures.

mod board;
mod config;
mod template;

use std::path::{Path, PathBuf};

use super::difference::difference;
use super::host::{self, Host};
use super::tools::{self, Launcher};
use super::{Evaluator, Setup, Variant};
use crate::base::cache::Cache;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::key::Key;
use crate::base::results::Measurement;
use crate::base::toolchain::{self, Output, Tool};
use crate::hardware::Device;
use crate::hardware::machine::Machine;
use config::{CommandLine, Config};
use template::Placeholders;

/// The transformed file alone, beside the program around it.
const VARIANT_FILE: &str = "variant.c";

pub struct Command {
    config: Config,
    host: Host,
    launcher: Launcher,
    /// What each `identify` command printed.
    versions: Cache<CommandLine, Result<String>>,
}

impl Command {
    /// Reads the file, by default cachegrind's, and finds the programs that it requires.
    pub fn new(name: Option<&str>, launcher: Launcher) -> Result<Self> {
        let config = Config::load(name.unwrap_or(config::DEFAULT), &launcher.folder)?;
        for (program, package) in &config.keys.requires {
            toolchain::require(program, package)?;
        }
        Ok(Self {
            config,
            host: Host::new(launcher.clone()),
            launcher,
            versions: Cache::default(),
        })
    }

    fn uses(&self, placeholder: &str) -> bool {
        self.config
            .keys
            .commands()
            .flatten()
            .any(|argument| argument.contains(placeholder))
    }

    fn placeholders(&self, setup: &Setup, flags: &[String]) -> Result<Placeholders> {
        let mut placeholders = Placeholders::default();
        placeholders.set("flags", flags);
        if setup.machine.chip().is_some() {
            self.add_board(&mut placeholders, setup)?;
        } else if self.uses("{cc}") {
            placeholders.set("cc", host::compiler(setup)?.words());
        }
        placeholders.set("sources", [host::SOURCE_FILE]);
        placeholders.set("data", [host::DATA_FILE]);
        placeholders.set("calls", [tools::warm_up_calls(setup) + 1]);
        placeholders.set("variant", [VARIANT_FILE]);
        placeholders.set("function", [setup.function()]);
        placeholders.set("here", [self.config.folder.display()]);
        placeholders.set_machine(&setup.machine);
        Ok(placeholders)
    }

    /// Runs a filled-in command in `folder`, which is also where a relative path to its program starts.
    fn execute(&self, command: &[String], setup: &Setup, folder: &Path) -> Result<Output> {
        let program = Launcher {
            folder: folder.to_owned(),
            ..self.launcher
        }
        .locate(Path::new(&command[0]));
        self.launcher
            .prepare(Tool::new(program), setup)
            .args(&command[1..])
            .dir(folder)
            .run_ok()
    }

    /// The figures of one run. Its report is kept under `name`.
    fn measure(
        &self,
        variant: &Variant,
        folder: &Path,
        placeholders: &Placeholders,
        name: &str,
    ) -> Result<Measurement> {
        let command = placeholders.fill(&self.config.keys.run)?;
        let output = self.execute(&command, variant.setup(), folder)?;
        // A simulator may give up, and still exit with success.
        let explained = |error: Error| match output.last_words() {
            said if said.is_empty() => error,
            said => Error::failed(format!("{error}; it said: {said}")),
        };
        let report = match &self.config.keys.report {
            Some(file) => std::fs::read(folder.join(file))
                .map_err(|cause| {
                    Error::failed(format!(
                        "`{}` wrote no {}: {cause}",
                        command[0],
                        file.display()
                    ))
                })
                .map_err(explained)?,
            None => [&output.stdout[..], &output.stderr].join(&b'\n'),
        };
        variant.keep(name, &report)?;
        self.config
            .read_figures(&String::from_utf8_lossy(&report))
            .map_err(explained)
    }

    /// A command's program must be installed, unless an earlier command may have built it.
    fn check(&self, command: &CommandLine, placeholders: &Placeholders) -> Result<()> {
        let program = PathBuf::from(&placeholders.fill(command)?[0]);
        let is_built = program.is_relative()
            && program.components().count() > 1
            && !self.config.keys.build.is_empty();
        if is_built || toolchain::find(&program).is_some() {
            return Ok(());
        }
        Err(Error::input(format!(
            "`{}` was not found: install it, or write `{{here}}/` before a program that lies beside this file",
            program.display()
        )))
    }
}

impl Evaluator for Command {
    fn name(&self) -> &str {
        "command"
    }

    fn identity(&self, setup: &Setup) -> Result<String> {
        self.check_kind(setup)?;
        let (keys, placeholders) = (
            &self.config.keys,
            self.placeholders(setup, setup.compiler_flags())?,
        );
        keys.commands()
            .try_for_each(|command| self.check(command, &placeholders))
            .and_then(|()| self.check_expected(&placeholders))
            .map_err(|error| error.at(&self.config.name))?;
        let mut parts = vec![self.config.text.clone()];
        if setup.machine.chip().is_some() {
            parts.push(
                self.cross(setup)
                    .identity(setup.workload.source().kernel())?,
            );
        } else if self.uses("{cc}") {
            parts.push(self.host.identity(setup)?);
        }
        for command in &keys.identify {
            let command = placeholders.fill(command)?;
            parts.push(self.versions.try_get(command, |command| {
                let output = self.execute(command, setup, files::scratch()?.path())?;
                Ok((output.stdout_text() + output.stderr_text()).into_owned())
            })?);
        }
        for command in keys.commands() {
            parts.extend(own_files(command, &placeholders)?);
        }
        Ok(parts.join("\n"))
    }

    fn harness(&self, variant: &Variant) -> Result<Key> {
        let setup = variant.setup();
        let mut placeholders = self.placeholders(setup, &[])?;
        // The identity covers the tools, wherever they lie.
        placeholders.set("cc", ["cc"]);
        placeholders.set("here", ["."]);
        let mut key = match &setup.machine {
            Device::Superscalar(machine) => host::program_key(variant, &main_function(machine))?,
            Device::Micro(_) => Key::of(self.firmware(variant)?),
        };
        for command in self.config.keys.commands() {
            key = key.and(Key::of_all(placeholders.fill(command)?));
        }
        Ok(key)
    }

    fn evaluate(&self, variant: &Variant) -> Result<Measurement> {
        let mut measurement = self.observe(variant)?;
        self.derive(variant.setup(), &mut measurement);
        Ok(measurement)
    }

    fn observe(&self, variant: &Variant) -> Result<Measurement> {
        let (setup, scratch) = (variant.setup(), files::scratch()?);
        let folder = scratch.path();
        files::write(&folder.join(VARIANT_FILE), variant.source()?)?;
        let flags = match &setup.machine {
            Device::Superscalar(machine) if self.uses("{cc}") => {
                host::write_program(variant, &main_function(machine), folder)?
            }
            // The file has a compiler of its own, which must make the other files' code too.
            Device::Superscalar(machine) => {
                let flags = host::write_own_part(variant, &main_function(machine), folder)?;
                [setup.linked().uncompiled().all(), flags].concat()
            }
            Device::Micro(_) => {
                files::write(&folder.join(board::FIRMWARE_FILE), self.firmware(variant)?)?;
                Vec::new()
            }
        };
        let mut placeholders = self.placeholders(setup, &flags)?;
        for command in &self.config.keys.build {
            let built = self.execute(&placeholders.fill(command)?, setup, folder);
            built.map_err(|error| setup.linked().explain(error))?;
        }
        if self.uses("{cc}") && setup.machine.chip().is_none() {
            self.host.keep_assembly(variant, folder, &flags)?;
        }
        let mut measurement = self.measure(variant, folder, &placeholders, "report.txt")?;
        if self.uses("{calls}") {
            placeholders.set("calls", [tools::warm_up_calls(setup)]);
            let baseline = self.measure(variant, folder, &placeholders, "baseline.txt")?;
            measurement = difference(&measurement, &baseline, self.config.keys.estimate)?;
        }
        Ok(measurement)
    }

    fn derive(&self, setup: &Setup, observed: &mut Measurement) {
        if self.config.keys.estimate
            && let Ok(machine) = setup.machine.superscalar()
        {
            machine.estimate(observed);
        }
        derive_totals(observed, &setup.machine);
    }
}

fn main_function(machine: &Machine) -> String {
    let cache_bytes = machine.l1d.size_bytes + machine.l2.as_ref().map_or(0, |l2| l2.size_bytes);
    let line_bytes = machine.l1d.line_bytes;
    format!(
        "\nenum {{ ITERCOMP_CACHE_BYTES = {cache_bytes}, ITERCOMP_LINE_BYTES = {line_bytes} }};\n{}",
        include_str!("main.c")
    )
}

/// A hash of each file that a command names with `{here}`, so that an edited script
/// never gets its old figures.
fn own_files(command: &CommandLine, placeholders: &Placeholders) -> Result<Vec<String>> {
    let named: Vec<String> = command
        .iter()
        .filter_map(|argument| Some(argument[argument.find("{here}/")?..].to_owned()))
        .collect();
    let stamp = |path: String| {
        let content = Path::new(&path).is_file().then(|| std::fs::read(&path))?;
        Some(Key::of(content.ok()?).to_string())
    };
    Ok(placeholders
        .fill(&named)?
        .into_iter()
        .filter_map(stamp)
        .collect())
}

/// Time follows from cycles, and EDP from energy and time, unless the simulator gave them.
fn derive_totals(measurement: &mut Measurement, machine: &Device) {
    let Some(time_s) = measurement.get("time_s").or(measurement
        .get("cycles")
        .map(|cycles| machine.seconds(cycles)))
    else {
        return;
    };
    measurement.set("time_s", time_s);
    if let Some(edp_js) = measurement
        .get("edp_js")
        .or(measurement.get("energy_j").map(|joules| joules * time_s))
    {
        measurement.set("edp_js", edp_js);
    }
}
