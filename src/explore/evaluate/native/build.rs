//! Building the programs that are timed. All that points share is made once: the timer, the input's
//! file, and the answer to what the compiler knows at the file's own call.

use std::path::PathBuf;
use std::sync::Arc;

use tempfile::TempDir;

use crate::base::cache::Cache;
use crate::base::error::{ErrorKind, Result};
use crate::base::files;
use crate::base::key::Key;
use crate::explore::evaluate::host::{self, DATA_FILE, Host, SOURCE_FILE};
use crate::explore::evaluate::{Setup, Variant};
use crate::lang::harness::{Driver, Layout, Program, Sight, Timed};
use crate::lang::link::Linked;

const CLOCK: &str = include_str!("clock.h");
const TIMER: &str = include_str!("timer.c");
const STOPWATCH: &str = include_str!("stopwatch.c");
const PROGRAM_FILE: &str = "kernel";
const OBJECT_FILE: &str = "part.o";
/// An input may be hundreds of megabytes, and only padding gives a variant another.
const INPUTS_KEPT: usize = 4;

pub struct Builder {
    pub host: Host,
    sights: Cache<Key, Result<Sight>>,
    objects: Cache<Key, Result<Arc<TempDir>>>,
    inputs: Cache<(String, Layout), Result<Arc<Input>>>,
}

/// A file for `itercomp_load`.
struct Input {
    folder: TempDir,
    key: Key,
}

/// A program in a folder of its own.
pub struct Executable {
    pub folder: TempDir,
    pub setup: Arc<Setup>,
    input: Option<Arc<Input>>,
}

impl Executable {
    pub fn path(&self) -> PathBuf {
        self.folder.path().join(PROGRAM_FILE)
    }

    /// The file of its data, if it has the harness's.
    pub fn input(&self) -> Option<PathBuf> {
        Some(self.input.as_ref()?.folder.path().join(DATA_FILE))
    }
}

/// Covers a setup's compiler, with all that it is given beside a file.
fn tools_key(setup: &Setup) -> Key {
    let flags = setup.preprocessor_flags();
    Key::of(format!(
        "{:?} {flags:?} {:?}",
        setup.compiler, setup.environment
    ))
}

impl Builder {
    pub fn new(host: Host) -> Self {
        Self {
            host,
            sights: Cache::default(),
            objects: Cache::default(),
            inputs: Cache::new(INPUTS_KEPT, |_, _| 1),
        }
    }

    /// The variant in the harness, with the timer.
    pub fn timed(&self, variant: &Variant) -> Result<Executable> {
        let (Timed { program, support }, input) = self.parts(variant)?;
        let flags = variant.setup.compiler.flags_after(program.flags.clone());
        let built = self.link(variant, program, &[TIMER, &support], variant.setup.linked())?;
        (self.host).keep_assembly(variant, built.folder.path(), &flags)?;
        Ok(Executable {
            input: Some(input),
            ..built
        })
    }

    /// The user's own program with the variant in it, and the stopwatch.
    pub fn own(&self, variant: &Variant) -> Result<Executable> {
        let driver = Driver::new(&variant.setup.workload, &variant.kernel)?;
        let source = driver.workload.source();
        let program = source.own_program(&variant.kernel, &driver)?;
        self.link(variant, program, &[STOPWATCH], &*source.whole_program()?)
    }

    /// Covers what [`Self::timed`] builds, but for the kernel's own flags, which name folders.
    pub fn key(&self, variant: &Variant) -> Result<Key> {
        let (
            Timed {
                mut program,
                support,
            },
            input,
        ) = self.parts(variant)?;
        let own = variant.setup.preprocessor_flags();
        program.flags.retain(|flag| !own.contains(flag));
        let flags = variant.setup.compiler.flags_after(program.flags.clone());
        let texts = program.added_to(Key::of_all([CLOCK, TIMER, &support]));
        Ok(Key::of_all(flags).and(texts).and(input.key))
    }

    fn parts(&self, variant: &Variant) -> Result<(Timed, Arc<Input>)> {
        let driver = Driver::new(&variant.setup.workload, &variant.kernel)?;
        let (source, sight) = (driver.workload.source(), self.sight(&variant.setup)?);
        let timed = source.timed_program(&variant.kernel, &driver, &sight)?;
        Ok((timed, self.input(&driver)?))
    }

    /// A file whose other functions do not compile has no call to learn from.
    fn sight(&self, setup: &Setup) -> Result<Sight> {
        let source = setup.workload.source();
        let key = tools_key(setup).and(source.fingerprint());
        self.sights.try_get(key, |_| {
            let driver = Driver::new(&setup.workload, source.kernel())?;
            let Some(probe) = source.probe(&driver) else {
                return Ok(Sight::default());
            };
            let folder = files::scratch()?;
            files::write(&folder.path().join(SOURCE_FILE), probe.text)?;
            let compiler = self.host.tool(setup, folder.path())?;
            let compiler = compiler.args(setup.compiler.flags_after(probe.flags));
            match (compiler.args(["-fno-lto", "-S", SOURCE_FILE, "-o", "-"])).run_ok() {
                Ok(output) => Ok(Sight::read(&output.stdout_text())),
                Err(error) if error.kind() == ErrorKind::Failed => Ok(Sight::default()),
                Err(error) => Err(error),
            }
        })
    }

    fn input(&self, driver: &Driver) -> Result<Arc<Input>> {
        let key = (
            driver.workload.fingerprint().to_owned(),
            driver.layout.clone(),
        );
        self.inputs.try_get(key, |_| {
            let (folder, image) = (files::scratch()?, driver.image()?);
            let key = Key::of(&image);
            files::write(&folder.path().join(DATA_FILE), image)?;
            Ok(Arc::new(Input { folder, key }))
        })
    }

    /// `ours` are compiled apart, so that neither the kernel's macros nor its optimiser reach them.
    fn link(
        &self,
        variant: &Variant,
        program: Program,
        ours: &[&str],
        linked: &Linked,
    ) -> Result<Executable> {
        let (setup, folder) = (&variant.setup, files::scratch()?);
        let of_processor = (setup.compiler.flags.iter())
            .filter(|flag| flag.starts_with("-m") && *flag != "-mllvm");
        let words = ["-O1", "-w", "-xc", "-"].map(String::from);
        let arguments: Vec<String> = of_processor.cloned().chain(words).collect();
        let objects = ours.iter().map(|text| self.object(setup, &arguments, text));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        program.write_files(folder.path())?;
        files::write(&folder.path().join(SOURCE_FILE), program.text)?;
        self.host
            .tool(setup, folder.path())?
            .arg(SOURCE_FILE)
            .args(objects.iter().map(|it| it.path().join(OBJECT_FILE)))
            .args(host::link_inputs(setup, linked, folder.path())?)
            .args(["-o", PROGRAM_FILE])
            .args(setup.compiler.flags_after(program.flags))
            .run_ok()
            .map_err(|error| linked.explain(error))?;
        Ok(Executable {
            folder,
            setup: Arc::clone(setup),
            input: None,
        })
    }

    /// A folder with the object file that the compiler makes of these arguments and this input.
    fn object(&self, setup: &Setup, arguments: &[String], input: &str) -> Result<Arc<TempDir>> {
        let tools = format!("{:?} {:?}", host::compiler(setup)?, setup.environment);
        let key = Key::of_all(arguments).and(tools).and(input);
        self.objects.try_get(key, |_| {
            let folder = files::scratch()?;
            let place = folder.path();
            files::write(&place.join("clock.h"), CLOCK)?;
            let compiler = self.host.tool(setup, place)?.args(arguments);
            (compiler.args(["-c", "-o", OBJECT_FILE]).input(input)).run_ok()?;
            Ok(Arc::new(folder))
        })
    }
}
