//! Making the sources of an adaptive program, and compiling them.

mod compile;
mod source;
mod text;

use super::description::{self, Description};
use super::language::{self, Fact, Script, Technique};
use super::optimiser::model_machine;
use super::outline::{Habits, Outline, select};
use super::rewrite::Nest;
use crate::base::bundled::TECHNIQUES;
use crate::base::error::Result;
use crate::base::files;
use crate::base::toolchain;
use crate::lang::c::state_words as words;
use crate::lang::{KernelSpec, is_fortran};
use compile::without_inputs;
use source::{Function, Place, spliced};
use std::path::{Path, PathBuf};
use text::{file_name, own_files};

pub struct BuildOptions {
    pub files: Vec<PathBuf>,
    /// Paths, or the names of bundled techniques.
    pub techniques: Vec<String>,
    /// For the compiler and the linker.
    pub flags: Vec<String>,
    pub finite_math: bool,
    pub shelter_us: u32,
    pub stale_s: f64,
    /// The machine that the model stands for: a bundled name or a path.
    pub machine: Option<String>,
}

/// All that an adaptive program is compiled from.
pub struct Sources {
    /// Each file's name and content: the user's in their order, and then ours.
    pub files: Vec<(String, Vec<u8>)>,
    /// A line for each loop: that it is an interval, or why not.
    pub findings: Vec<String>,
    pub intervals: usize,
    compiler: toolchain::Invocation,
    flags: Vec<String>,
    /// The folder of each of the user's files, where its headers are.
    homes: Vec<PathBuf>,
}

/// A loop of the file at position `file`.
struct Candidate {
    file: usize,
    line: u32,
    name: String,
    outcome: Result<(Outline, Place), String>,
}

pub(super) fn script(name: &str) -> Result<Script> {
    let stem = name
        .strip_prefix("transforms/")
        .unwrap_or(name)
        .trim_end_matches(".al");
    let text = match Path::new(name).is_file() || stem.contains('/') {
        true => files::read_text(name.as_ref())?,
        false => TECHNIQUES.text(stem)?.to_owned(),
    };
    Ok(Script {
        name: name.to_owned(),
        text,
    })
}

impl BuildOptions {
    fn description(&self, compiler: String, flags: &[String]) -> Result<Description> {
        let absolute = |name: &String| {
            Path::new(name)
                .canonicalize()
                .map_or(name.clone(), |path| path.display().to_string())
        };
        let machine = self.machine.as_ref().map(absolute);
        model_machine(machine.as_deref())?;
        let is_about_code = |flag: &&String| {
            ["-O", "-f", "-m", "--param="]
                .iter()
                .any(|start| flag.starts_with(start))
        };
        let is_about_program = |flag: &&String| {
            ["-fopenmp", "-flto", "-fprofile", "-fwhole-program"]
                .iter()
                .any(|start| flag.starts_with(start))
        };
        Ok(Description {
            itercomp_adapt: description::VERSION,
            compiler,
            flags: flags
                .iter()
                .filter(is_about_code)
                .filter(|flag| !is_about_program(flag))
                .cloned()
                .collect(),
            stale_s: self.stale_s,
            machine,
            scripts: self
                .techniques
                .iter()
                .map(|name| script(name))
                .collect::<Result<_>>()?,
            intervals: Vec::new(),
        })
    }

    fn candidates(
        &self,
        texts: &[Vec<u8>],
        techniques: &[Technique],
        flags: &[String],
    ) -> Result<Vec<Candidate>> {
        let load = |path: &PathBuf| {
            let others = self
                .files
                .iter()
                .filter(|own| is_fortran(path) && is_fortran(own));
            Function::all_of(&KernelSpec {
                sources: others.take_while(|own| *own != path).cloned().collect(),
                flags: without_inputs(flags),
                ..KernelSpec::of(path)
            })
        };
        let functions = self.files.iter().map(load).collect::<Result<Vec<_>>>()?;
        let kernels: Vec<_> = functions.iter().flatten().map(Function::kernel).collect();
        let (habits, mut loops) = (habits(texts, flags), Vec::new());
        for (file, function) in functions
            .iter()
            .enumerate()
            .flat_map(|(file, own)| own.iter().map(move |function| (file, function)))
        {
            let selection = select(function.kernel(), &kernels);
            loops.extend(
                selection
                    .nests
                    .into_iter()
                    .map(|nest| (file, function, nest, None)),
            );
            loops.extend(
                selection
                    .refusals
                    .into_iter()
                    .map(|(nest, why)| (file, function, nest, Some(why))),
            );
        }
        let examine = |(file, function, nest, refusal): (
            usize,
            &Function,
            &crate::loops::ir::Stmt,
            Option<String>,
        )| {
            let outcome = refusal.map_or(Ok(()), Err).and_then(|()| {
                let mut outline = Outline::of(function.kernel(), nest, habits)?;
                let place = function.place(nest, &mut outline)?;
                Ok((self.prepare(outline, techniques)?, place))
            });
            let line = nest.origin().place().map_or(0, |place| place.line);
            Candidate {
                file,
                line,
                name: format!("{}, {}", function.kernel().name, nest.origin()),
                outcome,
            }
        };
        let mut candidates: Vec<_> = loops.into_iter().map(examine).collect();
        candidates.sort_by_key(|candidate| (candidate.file, candidate.line));
        Ok(candidates)
    }

    /// Adds the facts, and refuses a nest that no technique wants.
    fn prepare(&self, mut outline: Outline, techniques: &[Technique]) -> Result<Outline, String> {
        let nest = Nest::new(&outline.interval)
            .map_err(|error| format!("it cannot stand alone: {error}"))?;
        let mut facts =
            nest.build_facts(&|fact| techniques.iter().any(|technique| technique.mentions(fact)));
        let has_reduction = outline.can_sample_denseness();
        facts.extend(
            [
                (Fact::FiniteMath, self.finite_math),
                (Fact::HasProductReduction, has_reduction),
            ]
            .map(|(fact, holds)| (fact, f64::from(u8::from(holds)))),
        );
        let unmet = |technique: &Technique| {
            Some(format!(
                "`{}` needs `{}`",
                technique.name,
                technique.unmet_constraint(&facts)?
            ))
        };
        if let Some(all) = techniques.iter().map(unmet).collect::<Option<Vec<_>>>() {
            return Err(all.join(", ").replace("`finite_math`", "--finite-math"));
        }
        outline.interval.has_denseness = has_reduction
            && techniques
                .iter()
                .any(|technique| unmet(technique).is_none() && technique.mentions(Fact::Denseness));
        outline.interval.facts = facts;
        Ok(outline)
    }
}

fn habits(texts: &[Vec<u8>], flags: &[String]) -> Habits {
    let has = |words: &[&str]| {
        texts.iter().any(|text| {
            words
                .iter()
                .any(|word| String::from_utf8_lossy(text).contains(word))
        })
    };
    let uses_openmp =
        has(&["pragma omp", "$omp", "$OMP"]) || flags.iter().any(|flag| flag == "-fopenmp");
    // Versions run only under the usual rounding, but the program's own team may have been left with another.
    let (sets_rounding, reads_flags) = (
        has(&words::SET_ROUNDING),
        has(&words::READ_FLOAT_FLAGS) || has(&["ieee_", "IEEE_"]),
    );
    Habits {
        uses_openmp,
        reads_errno: has(&words::SIGNS_OF_ERRNO),
        minds_float_environment: reads_flags || (sets_rounding && uses_openmp),
    }
}

impl Sources {
    pub fn generate(options: &BuildOptions) -> Result<Self> {
        let flags = [
            &["-O2".to_owned()],
            &options.flags[..],
            &["-ffp-contract=off".to_owned()],
        ]
        .concat();
        let compiler = toolchain::host_compiler()?;
        let mut description = options.description(compiler.to_string(), &flags)?;
        let techniques: Vec<_> = description
            .scripts
            .iter()
            .map(language::parse)
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .flatten()
            .collect();
        let read = |path: &PathBuf| files::read(path);
        let texts = options.files.iter().map(read).collect::<Result<Vec<_>>>()?;
        let candidates = options.candidates(&texts, &techniques, &flags)?;
        let chosen: Vec<_> = candidates
            .iter()
            .filter_map(|candidate| Some((candidate.file, candidate.outcome.as_ref().ok()?)))
            .collect();
        description.intervals = chosen
            .iter()
            .map(|(_, (outline, _))| outline.interval.clone())
            .collect();
        let mut files = Vec::new();
        for (position, (path, text)) in options.files.iter().zip(&texts).enumerate() {
            let own = chosen
                .iter()
                .enumerate()
                .filter(|(_, (file, _))| *file == position);
            let spans: Vec<_> = own.map(|(number, (_, (_, span)))| (number, span)).collect();
            files.push((file_name(path, &files), spliced(path, text, &spans)));
        }
        let outlines: Vec<_> = chosen.iter().map(|(_, (outline, _))| outline).collect();
        files.extend(
            own_files(&outlines, &description, options.shelter_us)
                .map(|(name, text)| (name.to_owned(), text.into_bytes())),
        );
        let homes = options
            .files
            .iter()
            .map(|path| files::folder_of(path).to_owned())
            .collect();
        Ok(Self {
            files,
            findings: candidates.iter().map(finding).collect(),
            intervals: outlines.len(),
            compiler,
            flags,
            homes,
        })
    }
}

fn finding(candidate: &Candidate) -> String {
    match &candidate.outcome {
        Ok((outline, _)) if outline.interval.key.is_empty() => {
            format!("{}: interval", candidate.name)
        }
        Ok((outline, _)) => format!(
            "{}: interval, with a context for each {}",
            candidate.name,
            outline.interval.key.join(", ")
        ),
        Err(why) => format!(
            "{}: left as it is: {}",
            candidate.name,
            why.lines().next().unwrap_or_default()
        ),
    }
}
