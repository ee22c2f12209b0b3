//! The files that a run leaves.

use super::front::Front;
use super::grid::Grid;
use super::html;
use super::layout::{Axes, Layout};
use super::plot::Painter;
use super::record::{self, Record};
use super::run::{Code, Run};
use super::standing::Standing;
use super::summary::Results;
use crate::BUILD;
use crate::base::error::{Error, Result};
use crate::base::files::{self, File};
use crate::base::label;
use crate::base::results::{Objective, Row, Verdict, columns};
use crate::base::table_file::Format;
use crate::base::toolchain::shell_word;
use crate::explore::evaluate::Evaluator;
use crate::explore::search::{Plan, Strategy};
use crate::explore::sweep::{Conclusion, Session, Tuned, output_files};
use crate::explore::tune::BEST_EXPERIMENT;
use crate::hardware::Device;
use crate::lang::flags;
use std::path::{Path, PathBuf};

impl Session<'_> {
    /// Evaluates every point of the space, and writes the table, the pictures, the report and `best.c`.
    pub fn sweep(&self, evaluator: &dyn Evaluator) -> Result<Results> {
        self.publish(
            self.evaluate_all(evaluator, &self.experiment.points(None)?)?,
            None,
        )
    }

    /// Evaluates the points that the strategy chooses, and writes what a sweep does and the search's findings.
    pub fn search(
        &self,
        evaluator: &dyn Evaluator,
        plan: &Plan,
        strategy: &mut dyn Strategy,
    ) -> Result<Results> {
        self.publish(self.search_after(None, evaluator, plan, strategy)?, None)
    }

    /// Writes the table, the pictures, the report and `best.c`, which is the refined winner if there is one.
    pub(crate) fn publish(
        &self,
        conclusion: Conclusion,
        refined: Option<Conclusion>,
    ) -> Result<Results> {
        let last = refined.as_ref().unwrap_or(&conclusion);
        let best = last.verdict.best().map(|best| &best.row);
        let tuned = conclusion.tuned();
        let best_source = best.map(|row| self.best_source(row, tuned)).transpose()?;
        let about_tuning = tuned
            .map(|tuned| tuned.lines(&last.verdict, best_source.as_deref().unwrap_or_default()));
        self.check_source_is_safe(&conclusion)?;
        let (name, mut made) = (self.experiment.name(), Vec::new());
        let mut add = |name: &str, bytes| made.push(File::new(name, bytes));
        add("results.csv", Format::Csv.encode(&conclusion.table)?);
        if let Some(refined) = &refined {
            add(record::REFINED, Format::Csv.encode(&refined.table)?);
        }
        let best_file = self.experiment.first_kernel().named("best");
        best_source
            .into_iter()
            .for_each(|source| add(&best_file, source));
        let mut files = self.folder.produce(&output_files(self.experiment), || {
            self.write_files(&conclusion, last, &made)
        })?;
        if let Some(tuned) = tuned {
            files.push(self.folder.write(BEST_EXPERIMENT, &tuned.experiment)?);
        }
        let is_varied = !self.experiment.source_parameters().is_empty();
        let defines = (best.filter(|_| is_varied).map(|row| self.defines(row))).unwrap_or_default();
        Ok(Results {
            name,
            best_file,
            defines,
            about_tuning: about_tuning.unwrap_or_default(),
            conclusion,
            refined,
            files,
        })
    }

    fn best_source(&self, row: &Row, tuned: Option<&Tuned>) -> Result<Vec<u8>> {
        let (variant, base) = (
            self.variants.source(&row.values)?,
            self.variants.base(&row.values)?,
        );
        Ok(match tuned {
            Some(tuned) => tuned.best_source(base.setup.workload.source(), &variant),
            None => variant,
        })
    }

    /// The `-D` flags that a row's C needs, for a shell.
    fn defines(&self, row: &Row) -> Vec<String> {
        let spec = self.experiment.kernel(&row.values).unwrap_or_default();
        let compiler = self.experiment.compiler(&row.values).unwrap_or_default();
        let own = (spec.defined()).map(|(name, value)| format!("-D{name}={value}"));
        let given =
            flags::grouped(&compiler.flags).filter(|group| flags::macro_of(group).is_some());
        let all = own.chain(given.map(<[String]>::concat));
        all.map(|flag| shell_word(&flag)).collect()
    }

    /// An experiment may take an earlier `best.c` as its kernel.
    fn check_source_is_safe(&self, conclusion: &Conclusion) -> Result<()> {
        let best = self
            .folder
            .path()
            .join(self.experiment.first_kernel().named("best"));
        let spec = conclusion
            .table
            .rows
            .first()
            .and_then(|row| self.experiment.kernel(&row.values).ok());
        if spec.is_some_and(|spec| files::are_same(&spec.resolve(&spec.source), &best)) {
            return Err(Error::input(format!(
                "{} is the kernel's source: choose another --out",
                best.display()
            )));
        }
        Ok(())
    }

    /// `last` is the refined conclusion, or else the same.
    fn write_files(
        &self,
        conclusion: &Conclusion,
        last: &Conclusion,
        files: &[File],
    ) -> Result<Vec<PathBuf>> {
        let text = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();
        let best = last.verdict.best().map(|best| &best.row);
        let base = (best.into_iter().chain(&conclusion.table.rows))
            .find_map(|row| self.variants.base(&row.values).ok());
        let source = base.as_ref().map(|base| base.setup.workload.source());
        let original = source
            .and_then(|source| source.render(source.kernel()).ok())
            .map(text)
            .unwrap_or_default();
        let render = |row: &Row| self.variants.source(&row.values).ok().map(text);
        let flags = |row: &Row| {
            let own = self
                .experiment
                .compiler(&row.values)
                .unwrap_or_default()
                .flags;
            [
                self.defines(row),
                own.iter().map(|flag| shell_word(flag)).collect(),
            ]
            .concat()
            .join(" ")
        };
        let machine = [last, conclusion]
            .into_iter()
            .find_map(|part| self.simulated_machine(part));
        let run = Run {
            event_cycles: &machine
                .as_ref()
                .map(Device::event_cycles)
                .unwrap_or_default(),
            name: &self.experiment.name(),
            table: &conclusion.table,
            verdict: &last.verdict,
            failure: last.failure.as_ref(),
            units: &self.experiment.units(),
            findings: conclusion.findings.as_ref(),
            files,
            inputs: &self.inputs(conclusion, last, machine.as_ref()),
            code: Some(Code {
                original: &original,
                render: &render,
                flags: &flags,
                are_all_verified: self.options.verify_all,
                is_kept: self.options.keep,
                command: &self.transform_command(),
            }),
        };
        self.pool.install(|| write_report(&run, self.folder.path()))
    }

    fn transform_command(&self) -> Vec<String> {
        let overrides = self
            .options
            .overrides
            .iter()
            .flat_map(|assignment| ["--set", assignment]);
        let path = self.experiment.path().to_string_lossy();
        let words = ["itercomp", "transform", &path]
            .into_iter()
            .map(String::from);
        words.chain(overrides.map(String::from)).collect()
    }

    /// The machine of the best point, if the figures are those of a described machine and not the host's.
    fn simulated_machine(&self, conclusion: &Conclusion) -> Option<Device> {
        let Conclusion { table, verdict, .. } = conclusion;
        let is_simulated = match conclusion.evaluator.0.as_str() {
            "model" | "binary" | "simplescalar" => true,
            "command" => self.experiment.names_a_machine() || table.has("l1d_misses"),
            _ => false,
        };
        let row = verdict.best().map(|best| &best.row).or(table.rows.first());
        self.experiment
            .machine(&row.filter(|_| is_simulated)?.values)
            .ok()
    }

    /// What reproduces the run.
    fn inputs(
        &self,
        first: &Conclusion,
        last: &Conclusion,
        machine: Option<&Device>,
    ) -> Vec<(String, String)> {
        let evaluator =
            |Conclusion {
                 evaluator: (name, identity),
                 ..
             }: &Conclusion| { format!("{name}\n{identity}").trim_end().to_owned() };
        let inputs = [
            ("Command", self.options.command.clone()),
            ("itercomp", Some(BUILD.to_owned())),
            ("Evaluator", Some(evaluator(first))),
            (
                "Refined on",
                last.verdict.refined.as_ref().map(|_| evaluator(last)),
            ),
            ("Host compiler", Some(first.verifier.clone())),
            (
                "Verification of the best point",
                last.verdict
                    .best()
                    .and_then(|best| best.verification.clone()),
            ),
            ("Experiment", Some(self.experiment.text().to_owned())),
            (
                "Changed by --set",
                Some(self.options.overrides.join("\n")).filter(|text| !text.is_empty()),
            ),
            (
                "Machine of the best point",
                machine.and_then(|machine| toml::to_string(machine).ok()),
            ),
        ];
        inputs
            .into_iter()
            .filter_map(|(name, text)| Some((name.to_owned(), text?)))
            .collect()
    }
}

/// Writes the run's files, its verdict, the pictures and `report.html` into `folder`, which exists, and returns their paths.
///
/// There is a picture for each of cycles, energy and EDP that was measured, `time.png` if one of them was
/// not, `code.png` on a microcontroller, and `objective.png` if the objective is another column.
pub fn write_report(run: &Run, folder: &Path) -> Result<Vec<PathBuf>> {
    let write = |file: &File| {
        let path = folder.join(&file.name);
        files::write(&path, &file.bytes).map(|()| path)
    };
    let (table, verdict) = (run.table, run.verdict);
    let record = File::new(record::FILE, Record::encode(table, verdict, run.failure));
    let written: Vec<PathBuf> =
        (run.files.iter().chain([&record]).map(write)).collect::<Result<_>>()?;
    let mut grid = Grid::new(table);
    for (dimension, unit) in grid.dimensions.iter_mut().zip(run.units) {
        dimension.unit = *unit;
    }
    let plane = (run.findings.and_then(|found| found.tuned.as_ref()))
        .and_then(|tuned| tuned.plane.as_ref());
    let axis = |at: usize| plane?.parameters.get(at);
    let axes = Axes {
        x: axis(0),
        y: axis(1),
        ..Axes::default()
    };
    let layout = Layout::new(grid, &axes)?;
    let pictures = pictures(run);
    let standings = standings_in(&layout, &pictures, verdict);
    let search = run.findings.map(|found| found.files(run.name, table));
    let mut made = search.transpose()?.unwrap_or_default();
    let front = (run.findings.and_then(|found| found.trade_off()))
        .or_else(|| Front::of_size(verdict.refined.as_ref().unwrap_or(table), verdict));
    let drawn = html::Drawn {
        layout: &layout,
        standings: &standings,
        front: front.as_ref().map(|front| &front.axes),
        search: &made,
    };
    let page = html::page(run, &drawn);
    if let Some(front) = front {
        made.extend(front.files(run.name, verdict.refined.as_ref().unwrap_or(table), verdict)?);
    }
    made.extend(match plane {
        Some(plane) => {
            let (layout, name) = (
                Layout::new(Grid::new(plane), &axes)?,
                format!("{}, around the best point", run.name),
            );
            let verdict = Verdict::decide(plane, verdict.rules.clone());
            heatmaps(
                &name,
                &layout,
                &pictures,
                &standings_in(&layout, &pictures, &verdict),
            )?
        }
        None => heatmaps(run.name, &layout, &pictures, &standings)?,
    });
    made.push(File::new("report.html", page));
    Ok([written, made.iter().map(write).collect::<Result<_>>()?].concat())
}

fn standings_in<'a>(
    layout: &Layout,
    pictures: &[(Objective, String)],
    verdict: &'a Verdict,
) -> Vec<Standing<'a>> {
    let standing =
        |(objective, _): &(Objective, String)| Standing::new(&layout.grid, objective, verdict);
    pictures.iter().map(standing).collect()
}

fn heatmaps(
    name: &str,
    layout: &Layout,
    pictures: &[(Objective, String)],
    standings: &[Standing],
) -> Result<Vec<File>> {
    let painter = Painter {
        layout,
        thresholds: &[],
        continuous: false,
        grey: false,
    };
    let draw = |((objective, stem), standing): (&(Objective, String), &Standing)| {
        let title = format!("{}: {name}", label::heading(&objective.column));
        Ok(File::new(
            format!("{stem}.png"),
            painter.figure(&title, standing).draw().png()?,
        ))
    };
    let drawn = pictures.iter().zip(standings);
    drawn
        .filter(|_| !layout.grid.points.is_empty())
        .map(draw)
        .collect()
}

/// The objectives to draw, with the stems of their files.
fn pictures(run: &Run) -> Vec<(Objective, String)> {
    let named = |objective: Objective| match objective.column.as_str() {
        columns::CODE => (objective, "code".to_owned()),
        column => (objective.clone(), label::file_stem(column)),
    };
    let mut pictures: Vec<_> = label::headlines(run.table).into_iter().map(named).collect();
    let own = &run.verdict.rules.objective;
    if run.table.has(&own.column) && pictures.iter().all(|(objective, _)| objective != own) {
        pictures.push((own.clone(), "objective".to_owned()));
    }
    pictures
}
