//! Building the user's program for the host, with a recorder in it, and running it.

mod instrument;

use super::extras::shown_variables;
use super::file::File;
use super::names;
use super::parse::Parsed;
use super::preprocess::{self, Expanded};
use super::{analysed, on_large_stack};
use crate::base::cache::Cache;
use crate::base::files;
use crate::base::key::Key;
use crate::lang::harness::{RECORDER_FLAGS, Snapshot, record, steady_clocks, write_recorder};
use crate::lang::link::{Extras, Linked, Shown, Unit};
use crate::lang::{KernelSpec, Target, flags};
use crate::loops::ir::{Kernel, Storage, Var};
use crate::{Error, ErrorKind, Result};
use instrument::instrument;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};

/// The program runs only up to one call, so that building it is most of the time.
const FLAGS: [&str; 6] = [
    "-w",
    "-O0",
    "-ffp-contract=off",
    "-ffunction-sections",
    "-fdata-sections",
    "-c",
];

/// A command reads its kernel once to plan, and again for each machine. The program runs only once.
static TAKEN: LazyLock<Cache<Key, Result<Arc<Snapshot>>>> =
    LazyLock::new(|| Cache::new(2, |_, _| 1));

/// What the program shows at a call of `kernel`, which was read from `bytes` as `spec` says.
pub fn snapshot(spec: &KernelSpec, bytes: &[u8], kernel: &Kernel) -> Result<Arc<Snapshot>> {
    let spec = &for_host(spec, kernel);
    let take = |_: &Key| on_large_stack(spec, || take(spec, bytes)).map(Arc::new);
    TAKEN
        .try_get(identity(spec, bytes), take)
        .map_err(|error| match error.kind() {
            ErrorKind::Interrupted => error,
            _ => Error::input(format!(
                "cannot capture a call of `{}` on this host: {error}",
                kernel.name
            )),
        })
}

/// The file keeps its macros, and plain `char` its sign. A microcontroller's objects stay behind.
fn for_host(spec: &KernelSpec, kernel: &Kernel) -> KernelSpec {
    let mut spec = KernelSpec {
        function: Some(kernel.name.to_string()),
        args: Default::default(),
        extents: Default::default(),
        data: Default::default(),
        ..spec.clone()
    };
    if spec.target.isa.is_some() {
        let sign = if kernel.model.char.is_signed() {
            "-fsigned-char"
        } else {
            "-funsigned-char"
        };
        spec.target = Target {
            flags: [flags::of_meaning(&spec.target.flags), vec![sign.to_owned()]].concat(),
            ..Target::default()
        };
        spec.libraries.clear();
        (spec.sources)
            .retain(|path| !flags::is_library(path) && !files::has_extension(path, &["o", "s"]));
    }
    spec
}

/// Covers what the user says of the program, wherever its paths start from, and when its files were written.
fn identity(spec: &KernelSpec, bytes: &[u8]) -> Key {
    let asked = spec.capture.clone().unwrap_or_default();
    let folder = asked.folder.clone().unwrap_or(".".into());
    let inputs = asked.args.iter().map(|word| folder.join(word.to_string()));
    let file = |path: &PathBuf| {
        let path = spec.resolve(path).canonicalize().ok();
        let written = path
            .as_ref()
            .filter(|path| path.is_file())
            .and_then(|path| path.metadata().ok()?.modified().ok());
        format!("{path:?} {written:?}")
    };
    let named = [&spec.source, &folder]
        .into_iter()
        .chain(&spec.sources)
        .chain(&spec.include)
        .chain(&asked.stdin);
    let words = (
        &spec.function,
        &spec.defines,
        &spec.target,
        &spec.libraries,
        asked.call,
        &asked.args,
    );
    let files = named
        .chain(&spec.database)
        .map(file)
        .chain(inputs.map(|path| file(&path)));
    Key::of_all(files).and(format!("{words:?}")).and(bytes)
}

fn take(spec: &KernelSpec, bytes: &[u8]) -> Result<Snapshot> {
    let whole = Extras {
        names: vec!["main".to_owned()],
        ..Extras::default()
    };
    let (file, analysis) = analysed(spec, bytes.to_vec(), &whole)?;
    let (kernel, folder) = (analysis.kernel, files::scratch()?);
    let globals = kernel.globals.iter().chain(&analysis.inputs.mentioned);
    let is_named =
        |var: &&Var| var.storage != Storage::LocalStatic && super::lex::is_word(&var.name);
    let mut globals: Vec<Var> = globals.filter(is_named).cloned().collect();
    // Those of other files go by their symbols.
    globals.extend(kernel.globals.iter().filter_map(|var| {
        let symbol = analysis.inputs.foreign.get(&var.id)?.symbol();
        Some(var.with(|own| own.name = symbol.into()))
    }));
    let (linked, shown) = (
        &file.others.linked,
        shown_variables(&analysis.inputs).collect::<Vec<_>>(),
    );
    let home = match linked.definer("main") {
        Some(number) => &linked.units[number].name,
        None if linked.own.contains("main") => &spec.source,
        None => {
            return Err(Error::input(
                "no file defines `main`; name the one that does with `--source FILE` (`kernel.sources`)",
            ));
        }
    };
    let text = instrument(&file.expanded, &file.parsed, Some((&kernel, &globals)));
    let program = build(
        spec,
        &(text + &bodies(&file, linked)),
        (linked, &shown),
        folder.path(),
    )?;
    record(spec, (&program, home), kernel, globals)
}

/// Without optimisation, no `inline` function is inlined.
fn bodies(file: &File, linked: &Linked) -> String {
    let text = names::external_definitions(file, linked);
    text.lines().filter(|line| !line.starts_with('#')).collect()
}

fn build(
    spec: &KernelSpec,
    own: &str,
    (linked, shown): (&Linked, &[Shown]),
    folder: &Path,
) -> Result<PathBuf> {
    let object = |unit: &Unit| match unit.is_c() {
        true => {
            let spec = unit.spec(spec);
            let text = Expanded::new(&preprocess::compile(
                &spec,
                &preprocess::read(&spec)?,
                &["-E", "-dD"],
            )?);
            let ending: String = (shown.iter().filter(|own| own.file == unit.path))
                .map(Shown::alias)
                .collect();
            compile(
                &spec,
                &(instrument(&text, &Parsed::new(&text), None) + &ending),
                folder,
            )
        }
        false => Ok(unit.bytes()),
    };
    let others = linked
        .units
        .iter()
        .map(object)
        .collect::<Result<Vec<_>>>()?;
    files::write(&folder.join("own.o"), compile(spec, own, folder)?)?;
    // The user's macros and dialect are not for the recorder.
    let mut plain = spec.target.clone();
    plain.flags = flags::without_meaning(&plain.flags);
    let link = plain
        .tool()?
        .dir(folder)
        .args(["-w", "-O1", "own.o", write_recorder(folder)?]);
    link.args(steady_clocks(linked, folder)?)
        .args(linked.write(&others, folder)?.all())
        .args(linked.uses_openmp().then_some("-fopenmp"))
        .args([
            RECORDER_FLAGS,
            "-Wl,--gc-sections",
            "-pthread",
            "-lm",
            "-o",
            "program",
        ])
        .run_ok()
        .map_err(|error| linked.explain(error))?;
    Ok(folder.join("program"))
}

fn compile(spec: &KernelSpec, text: &str, folder: &Path) -> Result<Arc<[u8]>> {
    files::write(&folder.join("part.i"), text)?;
    // Clang would read a forced header again.
    let mut target = spec.target.clone();
    let is_kept = |group: &&[String]| !group[0].starts_with("-i");
    target.flags = flags::grouped(&target.flags)
        .filter(is_kept)
        .flatten()
        .cloned()
        .collect();
    target
        .tool()?
        .dir(folder)
        .args(FLAGS)
        .args(["part.i", "-o", "part.o"])
        .run_ok()?;
    Ok(files::read(&folder.join("part.o"))?.into())
}
