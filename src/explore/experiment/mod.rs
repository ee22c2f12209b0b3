//! The experiment file and its space.

mod compose;
mod conditions;
mod document;
mod overrides;
mod recipe;
mod roles;
pub mod schema;
pub mod space;
mod template;

pub use compose::{DEFAULT_MACHINE, changed_kernel, compose};

use crate::base::error::{Error, Result, suggestion};
use crate::base::files;
use crate::base::keys;
use crate::base::located::Fault;
use crate::base::results::{Objective, columns};
use crate::base::value::Value;
use crate::explore::evaluate::{Compiler, Evaluator, EvaluatorSpec, Kind, Platform};
use crate::explore::store::Key;
use crate::hardware::Device;
use crate::lang::KernelSpec;
use crate::loops::transform::Step;
use document::Document;
use recipe::Recipes;
use serde::Deserialize;
use space::{Constraint, Domain, Space};
use std::collections::BTreeMap;
use std::path::Path;
use toml::Table;

const VERSION: i64 = 1;

/// A kernel, a space of parameters, and how each point is transformed and evaluated.
pub struct Experiment {
    document: Document,
    sections: Sections,
    space: Space,
    /// For each parameter, whether it changes the original's figures too.
    in_setup: Vec<bool>,
    /// For each step, its `when` if that is a condition.
    conditions: Vec<Option<Constraint>>,
    recipes: Recipes,
}

/// The file as written: its values may still be `$parameters`.
#[derive(Default, Deserialize, serde::Serialize)]
#[serde(default, deny_unknown_fields)]
struct Sections {
    #[serde(rename = "version")]
    _version: i64,
    constraints: Vec<String>,
    objective: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    per: Option<Vec<String>>,
    kernel: Table,
    space: Table,
    transform: Vec<Table>,
    machine: Table,
    compiler: Table,
    environment: Table,
    evaluator: Table,
}

impl Experiment {
    /// Reads an experiment file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::load_with(path, &[] as &[&str])
    }

    /// Reads an experiment file with some keys changed, each written as for `--set`: `kernel.defines.N=64`.
    pub fn load_with(path: impl AsRef<Path>, overrides: &[impl AsRef<str>]) -> Result<Self> {
        Self::parse(path.as_ref(), files::read_text(path.as_ref())?, overrides)
    }

    pub(crate) fn parse(path: &Path, text: String, overrides: &[impl AsRef<str>]) -> Result<Self> {
        let (mut document, mut table) = Document::parse(path, text)?;
        for assignment in overrides {
            document.note_override(overrides::apply(&mut table, assignment.as_ref())?);
        }
        let sections = read_sections(table).map_err(|error| document.place(&[], error))?;
        let space = read_space(&document, &sections)?;
        let recipes = Recipes::new(files::folder_of(path));
        let mut experiment = Self {
            document,
            sections,
            space,
            in_setup: Vec::new(),
            conditions: Vec::new(),
            recipes,
        };
        experiment.conditions = experiment.read_conditions()?;
        experiment.check_names()?;
        experiment.check_per()?;
        let used = experiment.names_in_setup();
        experiment.in_setup = experiment
            .space
            .names()
            .iter()
            .map(|name| used.contains(name))
            .collect();
        experiment.evaluator_spec()?;
        Ok(experiment)
    }

    /// The file's name without its folder and extension.
    pub fn name(&self) -> String {
        self.path()
            .file_stem()
            .unwrap_or_default()
            .display()
            .to_string()
    }

    /// Its parameters and constraints.
    pub fn space(&self) -> &Space {
        &self.space
    }

    pub(crate) fn path(&self) -> &Path {
        self.document.path()
    }

    /// A hash of its settings, which comments, layout and the file's place do not change.
    pub(crate) fn fingerprint(&self) -> Key {
        Key::of(toml::to_string(&self.sections).expect("they were read from TOML"))
    }

    pub(crate) fn text(&self) -> &str {
        self.document.text()
    }

    /// The folder that its paths start from; empty for the working folder, so that messages name files as the user does.
    pub(crate) fn folder(&self) -> &Path {
        self.path().parent().unwrap_or(Path::new(""))
    }

    pub(crate) fn objective(&self) -> Option<Objective> {
        self.sections.objective.as_deref().map(Objective::from)
    }

    /// The built-in evaluator that its `[evaluator]` table describes.
    pub fn evaluator(&self) -> Result<Box<dyn Evaluator>> {
        self.evaluator_spec()?.create(self.folder())
    }

    pub(crate) fn evaluator_spec(&self) -> Result<EvaluatorSpec> {
        let table = &self.sections.evaluator;
        let mut spec: EvaluatorSpec = keys::read(table.clone())
            .map_err(|error| self.document.place(&["evaluator"], error))?;
        let is_micro = || matches!(self.machine(&self.first_cells()), Ok(Device::Micro(_)));
        if !table.contains_key("kind") && is_micro() {
            spec.kind = Kind::Binary;
        }
        Ok(spec)
    }

    /// The cells of the `original` row that belongs to a point: those of the transformations' parameters are empty.
    pub(crate) fn setting_of(&self, cells: &[Option<Value>]) -> Vec<Option<Value>> {
        cells
            .iter()
            .zip(&self.in_setup)
            .map(|(cell, &is_kept)| cell.clone().filter(|_| is_kept))
            .collect()
    }

    pub(crate) fn kernel(&self, cells: &[Option<Value>]) -> Result<KernelSpec> {
        let spec = self.section(
            "kernel",
            &self.sections.kernel,
            cells,
            keys::read::<KernelSpec>,
        )?;
        Ok(KernelSpec {
            base: self.folder().to_owned(),
            ..spec
        })
    }

    pub(crate) fn machine(&self, cells: &[Option<Value>]) -> Result<Device> {
        self.section("machine", &self.sections.machine, cells, |table| {
            let machine = Device::from_table(&table, self.folder())?;
            crate::isa::check(&machine).map(|()| machine)
        })
    }

    pub(crate) fn platform(&self, cells: &[Option<Value>]) -> Result<Platform> {
        Ok(Platform {
            machine: self.machine(cells)?,
            compiler: self.compiler(cells)?,
            environment: self.environment(cells)?,
        })
    }

    /// The cells of the space's first point, whether or not the constraints allow it.
    pub(crate) fn first_cells(&self) -> Vec<Option<Value>> {
        let values = self.space.values(&self.space.point(0));
        values.into_iter().map(Some).collect()
    }

    /// The kernel at the first point, whose language is that of all.
    pub(crate) fn first_kernel(&self) -> KernelSpec {
        self.kernel(&self.first_cells()).unwrap_or_default()
    }

    pub(crate) fn compiler(&self, cells: &[Option<Value>]) -> Result<Compiler> {
        let mut compiler: Compiler =
            self.section("compiler", &self.sections.compiler, cells, keys::read)?;
        // An empty text is how a space leaves a flag out.
        compiler.flags.retain(|flag| !flag.is_empty());
        compiler.program = compiler.program.map(|name| {
            if name.components().count() > 1 {
                // It is run in scratch folders.
                let path = self.folder().join(name);
                std::path::absolute(&path).unwrap_or(path)
            } else {
                name
            }
        });
        compiler.completed(&self.kernel(cells)?)
    }

    pub(crate) fn environment(&self, cells: &[Option<Value>]) -> Result<BTreeMap<String, String>> {
        let variables: BTreeMap<String, Value> =
            self.section("environment", &self.sections.environment, cells, keys::read)?;
        Ok(variables
            .into_iter()
            .map(|(name, value)| (name, value.to_string()))
            .collect())
    }

    /// The steps that are switched on at a point, with recipes written out.
    pub(crate) fn steps(&self, cells: &[Option<Value>]) -> Result<Vec<Step>> {
        let (bindings, mut steps) = (self.bindings(cells), Vec::new());
        for (index, table) in self.tables_at(cells) {
            let place = |error| {
                self.document
                    .place(&["transform", &index.to_string()], error)
            };
            self.recipes
                .expand(&table, &bindings, &mut steps)
                .map_err(place)?;
        }
        Ok(steps)
    }

    /// The parameters that nothing refers to, which is most often a missing `$`.
    pub(crate) fn unused_parameters(&self) -> Vec<&String> {
        let used = [self.names_in_setup(), self.names_in_source()].concat();
        self.space
            .names()
            .iter()
            .filter(|name| !used.contains(name))
            .collect()
    }

    fn section<T>(
        &self,
        name: &str,
        table: &Table,
        cells: &[Option<Value>],
        read: impl FnOnce(Table) -> Result<T>,
    ) -> Result<T> {
        template::fill(table, &self.bindings(cells))
            .and_then(read)
            .map_err(|error| self.document.place(&[name], error))
    }

    fn bindings(&self, cells: &[Option<Value>]) -> Table {
        let binding = |(name, cell): (&String, &Option<Value>)| {
            Some((name.clone(), toml::Value::try_from(cell.as_ref()?).ok()?))
        };
        self.space
            .names()
            .iter()
            .zip(cells)
            .filter_map(binding)
            .collect()
    }

    fn setup_sections(&self) -> [(&str, &Table); 4] {
        let Sections {
            kernel,
            machine,
            compiler,
            environment,
            ..
        } = &self.sections;
        [
            ("kernel", kernel),
            ("machine", machine),
            ("compiler", compiler),
            ("environment", environment),
        ]
    }

    /// The parameters that a variant's C depends on.
    pub(crate) fn names_in_source(&self) -> Vec<String> {
        self.sections
            .transform
            .iter()
            .chain([&self.sections.kernel])
            .flat_map(template::names_in)
            .chain(self.names_in_conditions().cloned())
            .collect()
    }

    fn names_in_setup(&self) -> Vec<String> {
        self.setup_sections()
            .into_iter()
            .flat_map(|(_, table)| template::names_in(table))
            .collect()
    }

    /// Finds a misspelt `$parameter`, also in a step that most points switch off.
    fn check_names(&self) -> Result<()> {
        let check = |place: &[&str], table| match template::names_in(table)
            .into_iter()
            .find(|name| !self.space.names().contains(name))
        {
            Some(name) => Err(self
                .document
                .place(place, template::unknown(&name, self.space.names()))),
            None => Ok(()),
        };
        self.setup_sections()
            .into_iter()
            .try_for_each(|(name, table)| check(&[name], table))?;
        self.sections
            .transform
            .iter()
            .enumerate()
            .try_for_each(|(index, table)| check(&["transform", &index.to_string()], table))
    }

    /// The index of the parameter with this name.
    pub(crate) fn parameter(&self, name: &str) -> Result<usize> {
        let names = self.space.names();
        let unknown = || {
            Error::input(format!(
                "{} has no parameter `{name}`: {}",
                self.path().display(),
                suggestion(name, names)
            ))
        };
        names
            .iter()
            .position(|known| known == name)
            .ok_or_else(unknown)
    }
}

fn read_sections(table: Table) -> Result<Sections> {
    // A later version may have keys that this one lacks, so the version is looked at first.
    keys::check_version(
        table.get("version").and_then(toml::Value::as_integer),
        VERSION,
    )?;
    if table.get("transform").is_some_and(toml::Value::is_table) {
        return Err(Error::input(
            "`transform` is a list of steps: write [[transform]], with two brackets",
        ));
    }
    let sections: Sections = keys::read(table)?;
    for (name, table) in [("kernel", &sections.kernel), ("space", &sections.space)] {
        if table.contains_key("constraints") {
            return Err(Error::input(format!(
                "`constraints` is inside [{name}]: move it to the top of the file, above any table"
            )));
        }
    }
    if !sections.kernel.contains_key("source") {
        // Reading the table names a misspelt key, if that is the cause.
        let cause = keys::read::<KernelSpec>(sections.kernel)
            .err()
            .filter(|error| error.to_string().starts_with("unknown"));
        return Err(cause.unwrap_or(Error::input(
            "`kernel` needs the C file: write [kernel], and below it source = \"file.c\"",
        )));
    }
    Ok(sections)
}

fn read_space(document: &Document, sections: &Sections) -> Result<Space> {
    let mut space = Space::default();
    for (name, entry) in &sections.space {
        let domain = check_name(name, space.names()).and_then(|()| Domain::read(entry.clone()));
        space.add_parameter(
            name.clone(),
            domain.map_err(|error| document.place(&["space", name], error))?,
        );
    }
    space.know_defines(&sections.kernel);
    for (index, text) in sections.constraints.iter().enumerate() {
        let place = |Fault(span, message)| {
            let keys = ["constraints", &index.to_string()];
            document.place_in_text(&keys, text, span.start, &message)
        };
        space.add_constraint(text).map_err(place)?;
    }
    Ok(space)
}

fn check_name(name: &str, earlier: &[String]) -> Result<()> {
    if !template::is_name(name) {
        return Err(Error::input(
            "a parameter's name has letters, digits and `_`, and starts with a letter",
        ));
    }
    if columns::is_reserved(name) || earlier.iter().any(|other| other.eq_ignore_ascii_case(name)) {
        return Err(Error::input(format!(
            "the results already have a column `{name}`: rename the parameter"
        )));
    }
    Ok(())
}

#[cfg(test)]
mod tests;
