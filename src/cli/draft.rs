//! An experiment for a C file that has none: planned, and saved for editing.

use super::console;
use super::options::RunArgs;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::explore::evaluate::{Kind, Platform};
use crate::explore::experiment::{self, Experiment};
use crate::explore::store::OutputFolder;
use crate::lang::KernelSpec;
use crate::lang::harness::Workload;
use crate::loops::analysis::Profile;
use crate::loops::transform::{Plan, Transformer};
use std::path::{Path, PathBuf};

pub fn is_c_file(file: &Path) -> bool {
    files::has_extension(file, &["c", "h", "i"]) || crate::lang::is_fortran(file)
}

/// A C file's kernel after these `--set` assignments, and what it is read for.
pub fn setting(spec: &KernelSpec, overrides: &[String]) -> Result<(KernelSpec, Platform)> {
    let those_of = |sections: &[&str]| -> Vec<String> {
        let is_in = |own: &&String| sections.iter().any(|section| own.starts_with(section));
        overrides.iter().filter(is_in).cloned().collect()
    };
    let spec = experiment::changed_kernel(spec, &those_of(&["kernel."]))?;
    let overrides = those_of(&["machine", "compiler", "environment", "space."]);
    let text = experiment::compose("", &spec, toml::Table::new(), Vec::new(), &[])?;
    let unplanned = Experiment::parse(Path::new("the command line"), text, &overrides)?;
    Ok((spec, unplanned.platform(&unplanned.first_cells())?))
}

/// A source file's kernel, read as the command line says, for which an experiment is to be made.
pub struct Draft {
    spec: KernelSpec,
    pub platform: Platform,
    pub workload: Workload,
    pub profile: Option<Profile>,
    /// The `--set` assignments that `spec` does not hold already.
    overrides: Vec<String>,
}

impl Draft {
    pub fn read(spec: KernelSpec, run: &RunArgs) -> Result<Self> {
        let mut overrides = run.changes.all();
        let (spec, platform) = setting(&spec, &overrides)?;
        overrides.retain(|assignment| !assignment.starts_with("kernel."));
        let workload = platform.clone().workload(&spec)?;
        let chosen = crate::lang::fortran::chosen_arguments(&workload);
        if crate::lang::is_fortran(&spec.source) && !chosen.is_empty() {
            console::note(format!(
                "taking {}; `--arg` gives other values",
                chosen.join(" ")
            ));
        }
        let profile = workload.profile();
        if workload.is_idle(profile.as_ref()) {
            console::note(format!(
                "no loop of `{}` runs with these arguments and data: check `--arg`",
                workload.source().kernel().name
            ));
        }
        Ok(Self {
            spec,
            platform,
            workload,
            profile,
            overrides,
        })
    }

    /// The small plan of `sweep`, for the heaviest nest.
    pub fn plan(&self) -> Result<Plan> {
        let has_cache = self.platform.machine.chip().is_none();
        let transformer = Transformer::new(self.workload.source().kernel());
        transformer.plan(
            &|var| self.workload.scalar(var),
            self.profile.as_ref(),
            has_cache,
        )
    }

    /// Saves the plan's experiment as `path`, in the output folder.
    pub fn save(
        self,
        plan: Plan,
        path: &Path,
        evaluator: Option<Kind>,
        overwrite: bool,
    ) -> Result<Experiment> {
        let out = files::folder_of(path);
        files::create_folder(out)?;
        let spec = KernelSpec {
            function: Some(self.workload.source().kernel().name.to_string()),
            ..moved_to(out, self.spec)?
        };
        let evaluator = evaluator
            .and_then(|kind| toml::Value::try_from(kind).ok())
            .map(|kind| format!("evaluator.kind={kind}"));
        let overrides: Vec<String> = self.overrides.into_iter().chain(evaluator).collect();
        let text = experiment::compose(&plan.summary, &spec, plan.space, plan.steps, &overrides)?;
        let experiment = Experiment::parse(path, text, &[] as &[&str])?;
        let advice = |error| {
            Error::input(format!(
                "{error}; to run that file, `itercomp sweep {}`",
                path.display()
            ))
        };
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        OutputFolder::open_for(out, path, overwrite)?
            .write(&name, experiment.text())
            .map_err(advice)?;
        Ok(experiment)
    }
}

/// Plans a sweep of the kernel's heaviest nest, and saves its experiment file in `out`.
pub fn experiment(spec: KernelSpec, out: &Path, run: &RunArgs) -> Result<Experiment> {
    let path = out.join(format!(
        "{}.toml",
        spec.source.file_stem().unwrap_or_default().display()
    ));
    let draft = Draft::read(spec, run)?;
    let plan = draft.plan()?;
    let summary = plan.summary.clone();
    let experiment = draft.save(plan, &path, run.evaluator, run.overwrite)?;
    console::note(format!(
        "{summary}; the experiment is saved as {}",
        path.display()
    ));
    Ok(experiment)
}

/// The same kernel, with its paths starting from `folder`.
fn moved_to(folder: &Path, mut spec: KernelSpec) -> Result<KernelSpec> {
    let way = |path: &Path| {
        if path.is_absolute() {
            Ok(path.to_owned())
        } else {
            files::way_from(folder, path)
        }
    };
    let way_to_file = |path: &Path| {
        Ok::<_, Error>(way(files::folder_of(path))?.join(path.file_name().unwrap_or_default()))
    };
    for file in spec.data.values_mut().filter_map(|data| data.file.as_mut()) {
        *file = way_to_file(file)?;
    }
    for file in &mut spec.sources {
        *file = if file.is_dir() {
            way(file)?
        } else {
            way_to_file(file)?
        };
    }
    if let Some(capture) = &mut spec.capture {
        capture.folder = Some(way(capture.folder.as_deref().unwrap_or(Path::new(".")))?);
        capture.stdin = capture.stdin.as_deref().map(way_to_file).transpose()?;
    }
    let source = way_to_file(&spec.source)?;
    let include: Vec<PathBuf> = spec
        .include
        .iter()
        .map(|path| way(path))
        .collect::<Result<_>>()?;
    Ok(KernelSpec {
        source,
        include,
        ..spec
    })
}
