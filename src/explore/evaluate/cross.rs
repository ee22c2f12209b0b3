//! From a variant to an executable for the simulated machine, with its input laid out in memory.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use super::variant::{Compiler, Setup, Variant};
use crate::base::cache::Cache;
use crate::base::error::{Error, Result};
use crate::base::files;
use crate::base::key::Key;
use crate::base::toolchain::{self, Tool};
use crate::hardware::machine::Target;
use crate::hardware::{Device, sim};
use crate::isa::{self, Argument, Call, Executable, Job, Simulated, firmware};
use crate::lang::harness::{Driver, Layout, Object, Workload};
use crate::lang::link::{LinkInputs, Linked};
use crate::loops::ir::{Constant, FloatType, Kernel, Storage, Type, Var};

/// What the remembered executables may take together.
const EXECUTABLE_BYTES: usize = 64 << 20;

type Found = Result<(isa::Compiler, String)>;

/// Each compiler with its version, by name and processor.
static COMPILERS: LazyLock<Cache<(Option<PathBuf>, Target), Found>> = LazyLock::new(Cache::default);

/// Compiling is most of a point's time, and many points have the same text: those that differ only
/// in the machine's timing, or in a tile that covers its loop.
static EXECUTABLES: LazyLock<Cache<Key, Result<Arc<Executable>>>> = LazyLock::new(|| {
    Cache::new(EXECUTABLE_BYTES, |_, built| {
        built.as_ref().map_or(0, |built| built.weight())
    })
});

/// The compiler for a machine, as an experiment sets it up.
pub struct Cross<'a> {
    pub machine: &'a Device,
    pub compiler: &'a Compiler,
    pub environment: &'a BTreeMap<String, String>,
    pub timeout: Duration,
}

/// A program that is ready to run.
pub struct Built {
    pub executable: Arc<Executable>,
    /// What memory must hold besides the executable's own data, by address.
    pub inputs: Vec<(u64, Arc<[u8]>)>,
}

/// All that goes into one build.
struct Order {
    source: Vec<u8>,
    call: Call,
    flags: Vec<String>,
}

impl<'a> Cross<'a> {
    pub fn of(setup: &'a Setup, timeout: Duration) -> Self {
        Self {
            machine: &setup.machine,
            compiler: &setup.compiler,
            environment: &setup.environment,
            timeout,
        }
    }

    /// The compiler's version, or why this kernel cannot be cross-compiled.
    pub fn identity(&self, kernel: &Kernel) -> Result<String> {
        let mut all = kernel.params.iter().chain(&kernel.globals);
        if let Some(var) = all.find(|var| holds_long_double(&var.ty)) {
            return Err(Error::input(format!(
                "`{}` holds `long double`, which the simulated machines lack: use `double`, or the `native` evaluator",
                var.name
            )));
        }
        Ok(self.find()?.1)
    }

    /// The compiler, and its version.
    pub fn find(&self) -> Found {
        let Some(target) = self.machine.target() else {
            return Err(Error::input(
                "the machine has no `target` to compile for: set `target.isa` and `target.cpu`, or use the `model` evaluator",
            ));
        };
        COMPILERS.try_get((self.compiler.program.clone(), target.clone()), |key| {
            let compiler = isa::Compiler::find(key.0.as_deref(), target)?;
            let identity = toolchain::identity_of(compiler.path())?;
            Ok((compiler, identity))
        })
    }

    /// An executable that calls the kernel `times` times, and does nothing else. Its assembly is kept if the user asked.
    pub fn build_variant(&self, variant: &Variant, times: usize) -> Result<Built> {
        let driver = Driver::new(&variant.setup.workload, &variant.kernel)?;
        if variant.keep_in.is_some() {
            let Order {
                source,
                call,
                flags,
            } = self.order(&driver, &variant.kernel, times, &[])?;
            let configure = |tool| self.configure(tool);
            let compiler = self.find()?.0;
            variant.keep(
                "variant.s",
                compiler.assembly(&source, Some(&call), &flags, &configure)?,
            )?;
        }
        self.build(&driver, &variant.kernel, times, &[])
    }

    /// With no calls of the kernel, it calls the `init` function. `flags` override the user's.
    pub fn build(
        &self,
        driver: &Driver,
        kernel: &Kernel,
        times: usize,
        flags: &[&str],
    ) -> Result<Built> {
        self.fill(self.order(driver, kernel, times, flags)?, driver)
    }

    /// An ELF file that fills a real board's RAM, times one call, and reports through semihosting.
    pub fn firmware(&self, variant: &Variant, board_sources: Vec<PathBuf>) -> Result<Vec<u8>> {
        let driver = Driver::new(&variant.setup.workload, &variant.kernel)?;
        let mut order = self.order(&driver, &variant.kernel, 1, &[])?;
        order.call.board = Some(board_sources);
        let built = self.fill(order, &driver)?;
        let image = firmware::flash_image(&self.job(&built, &Default::default()))?;
        let (chip, entry) = (
            firmware::chip_of(self.machine)?,
            built.executable.address_of("itercomp_reset")?,
        );
        self.find()?
            .0
            .wrap(&image, chip, entry, &|tool| self.configure(tool))
    }

    fn fill(
        &self,
        Order {
            source,
            call,
            flags,
        }: Order,
        driver: &Driver,
    ) -> Result<Built> {
        let (compiler, workload) = (self.find()?.0, driver.workload);
        let script = compiler.isa().linker_script(&call, self.machine)?;
        let tools = (compiler.path(), compiler.flags(), &flags, self.environment);
        let key = Key::of(&source)
            .and(workload.source().fingerprint())
            .and(script);
        let executable = EXECUTABLES.try_get(key.and(format!("{call:?}{tools:?}")), |_| {
            let (folder, configure) = (files::scratch()?, |tool| self.configure(tool));
            let linked = &workload.source().inputs().linked;
            let call = Call {
                linked: self.link_inputs(linked, &compiler, &flags, folder.path())?,
                ..call
            };
            let built = compiler.build(
                folder.path(),
                &source,
                &call,
                self.machine,
                &flags,
                &configure,
            );
            built.map(Arc::new).map_err(|error| linked.explain(error))
        })?;
        check_alignment(driver, &executable)?;
        let input = |object| {
            Ok((
                address(object, &executable),
                workload.bytes(&driver.layout, object)?,
            ))
        };
        // Only the linker can fill in a constant table of functions.
        let is_linkers = |own: &&Object| {
            is_global(own) && own.var.qualifiers.is_const && !own.callbacks.is_empty()
        };
        let inputs = placed(&driver.layout)
            .filter(|own| !is_linkers(own))
            .map(input)
            .collect::<Result<_>>()?;
        Ok(Built { executable, inputs })
    }

    /// A microcontroller's compiler has read the kernel, and so has made the other files' objects already.
    fn link_inputs(
        &self,
        linked: &Linked,
        compiler: &isa::Compiler,
        flags: &[String],
        folder: &Path,
    ) -> Result<LinkInputs> {
        if self.machine.chip().is_some() {
            return linked.inputs(folder);
        }
        let name = format!(
            "{:?}",
            (compiler.path(), compiler.flags(), self.environment)
        );
        // A `static` array's section could be taken for that of the kernel's array with the same name.
        let apart = ["-fno-data-sections".to_owned()];
        let tool = || self.configure(compiler.compile(folder, &apart));
        linked.inputs_by(&name, &tool, flags, folder)
    }

    pub fn simulate(&self, built: &Built, options: &sim::Options) -> Result<Simulated> {
        self.find()?.0.isa().simulate(&self.job(built, options))
    }

    fn job<'j>(&'j self, built: &'j Built, options: &'j sim::Options) -> Job<'j> {
        Job {
            executable: &built.executable,
            inputs: &built.inputs,
            machine: self.machine,
            options,
        }
    }

    fn configure(&self, tool: Tool) -> Tool {
        tool.timeout(self.timeout).envs(self.environment)
    }

    fn order(
        &self,
        driver: &Driver,
        kernel: &Kernel,
        times: usize,
        last: &[&str],
    ) -> Result<Order> {
        let language = driver.workload.source();
        let mut flags = self.compiler.flags_after(language.spec().compiler_flags());
        flags.extend(last.iter().map(ToString::to_string));
        let mut call = call(driver, kernel, times);
        let source = if self.machine.chip().is_some() {
            call.data_end = driver.layout.start + driver.bytes;
            language.bare_program(kernel, driver, times == 0)?
        } else if let Some(program) = language.apart_from_c(kernel, driver)? {
            // gcc compiles Fortran too, once this package has added that to it.
            if self.compiler.program.is_none() {
                toolchain::require("alpha-linux-gnu-gfortran", "gfortran-alpha-linux-gnu")?;
            }
            (call.function, call.data_end) = (
                "itercomp_call".to_owned(),
                driver.layout.start + driver.bytes,
            );
            (call.files, call.compiled_with) = (program.files, program.flags);
            program.text
        } else {
            add_arguments(&mut call, driver, kernel)?;
            language.render_embedded(kernel)?
        };
        Ok(Order {
            source,
            call,
            flags,
        })
    }
}

/// Where an object came to lie. A global that names a section of its own is not where the layout says.
pub fn address(object: &Object, executable: &Executable) -> u64 {
    let symbol = executable
        .address_of(object.symbol.as_deref().unwrap_or(&object.var.name))
        .ok();
    symbol
        .filter(|_| is_global(object))
        .unwrap_or(object.address)
}

/// A global that the linker has moved up, among the other arrays, would overlap the next.
fn check_alignment(driver: &Driver, executable: &Executable) -> Result<()> {
    let layout = &driver.layout;
    let ends = [
        layout.constants_end().unwrap_or(0),
        layout.start + driver.bytes,
    ];
    for (objects, end) in [&layout.constants, &layout.objects].into_iter().zip(ends) {
        let is_moved = |own: &&Object| (own.address + 1..end).contains(&address(own, executable));
        if let Some(Object { var, .. }) = objects.iter().find(is_moved) {
            return Err(Error::input(format!(
                "{}: `{}` is aligned more strictly than arrays are laid out: align it to at most 64 bytes, and to no more than its size",
                var.origin, var.name
            )));
        }
    }
    Ok(())
}

fn is_global(object: &Object) -> bool {
    object.depth == 0 && matches!(object.var.storage, Storage::Global | Storage::FileStatic)
        || object.symbol.is_some()
}

/// A function's `static` variable has no name outside it, so it stays where the linker puts it.
/// If a global points to it, as to a string, that leads to a copy.
fn placed(layout: &Layout) -> impl Iterator<Item = &Object> + Clone {
    let all = layout.all();
    all.filter(|object| {
        object.var.storage != Storage::LocalStatic
            || object.is_aimed_at
            || is_captured(layout, object)
    })
}

/// Whether it is a variable of another file with a captured value, or lies behind one.
fn is_captured(layout: &Layout, object: &Object) -> bool {
    (layout.all()).any(|own| own.var.id == object.var.id && own.symbol.is_some())
}

fn call(driver: &Driver, kernel: &Kernel, times: usize) -> Call {
    let layout = &driver.layout;
    let globals = placed(layout).filter(|object| is_global(object));
    let undefined = &driver.workload.source().inputs().undefined;
    let declared_only =
        placed(layout).filter(|own| is_global(own) && undefined.contains(&own.var.id));
    let linked = &driver.workload.source().inputs().linked;
    let names = globals.clone().map(|own| own.var.name.to_string());
    Call {
        defined_here: names.filter(|name| linked.own.contains(name)).collect(),
        foreign: (placed(layout).filter(|own| own.symbol.is_some()))
            .map(|own| own.var.name.to_string())
            .collect(),
        declared_only: declared_only.map(|own| own.var.name.to_string()).collect(),
        function: kernel.name.to_string(),
        globals: globals
            .map(|object| (object.var.name.to_string(), object.address))
            .collect(),
        data_end: layout.end(),
        constants_end: layout.constants_end().unwrap_or(0),
        idle_functions: driver.workload.source().inputs().idle_calls.clone(),
        times,
        ..Call::default()
    }
}

/// For start-up code that passes them itself.
fn add_arguments(call: &mut Call, driver: &Driver, kernel: &Kernel) -> Result<()> {
    let passed = kernel.params.iter().map(|param| &param.ty);
    if let Some(ty) = passed
        .chain([&kernel.returns])
        .find(|ty| ty.is_composite_number())
    {
        return Err(crate::Error::input(format!(
            "{}: this machine's start-up code cannot pass or take back a `{ty}`; pass a pointer to it",
            kernel.origin
        )));
    }
    for param in &kernel.params {
        call.arguments
            .push(argument(param, driver.workload, &driver.layout)?);
    }
    if let Type::Struct(record) = &kernel.returns {
        call.expect_result(record.bytes);
    }
    Ok(())
}

fn argument(param: &Var, workload: &Workload, layout: &Layout) -> Result<Argument> {
    let (address, value) = (
        layout.address(param),
        workload.scalar(param).unwrap_or(Constant::Int(0)),
    );
    Ok(match &param.ty {
        Type::Int(ty) => Argument::Integer(value.as_int().unwrap_or(0), ty.bytes()),
        Type::Float(FloatType::Float) => Argument::Float(value.as_f64() as f32),
        Type::Float(_) => Argument::Double(value.as_f64()),
        Type::Struct(record) => match layout
            .objects
            .iter()
            .find(|object| Some(object.address) == address)
        {
            Some(object) => Argument::Structure(workload.bytes(layout, object)?.to_vec()),
            None => Argument::Structure(vec![0; record.bytes as usize]),
        },
        // A pointer that the kernel never follows leads nowhere.
        _ => Argument::Address(address.unwrap_or(0)),
    })
}

fn holds_long_double(ty: &Type) -> bool {
    match ty {
        Type::Struct(record) => record
            .fields
            .iter()
            .any(|field| holds_long_double(&field.ty)),
        _ => ty.is_long_double() || ty.element().is_some_and(holds_long_double),
    }
}
