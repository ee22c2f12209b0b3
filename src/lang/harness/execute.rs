//! Building the program around a kernel, and running it once.

use super::Driver;
use super::clocks::steady_clocks;
use super::compare::Outcome;
use super::threads::ONE_THREAD;
use super::verification::Liberty;
use crate::base::files;
use crate::base::toolchain::{self, Invocation, Tool};
use crate::loops::ir::Kernel;
use crate::{Error, ErrorKind, Result};
use std::collections::BTreeMap;
use std::time::{Duration, Instant};

/// With these a program has one result, whatever the compiler. `-fwrapv` gives it to sums that
/// overflow on seeded data.
const STRICT: [&str; 3] = ["-ffp-contract=off", "-fwrapv", "-fno-strict-aliasing"];

/// With less data than this, optimising takes longer than it saves.
const OPTIMISE_FROM_BYTES: u64 = 4 << 20;

/// The functions that move the data. To optimise them takes longer than most kernels do, and saves nothing.
const UNOPTIMISED: &str = "__attribute__((__optimize__(\"O0\"))) static void itercomp_convert(int, int);
__attribute__((__optimize__(\"O0\"))) static __UINTPTR_TYPE__ itercomp_translate(__UINTPTR_TYPE__, int);
__attribute__((__optimize__(\"O0\"))) void itercomp_load(const char *), itercomp_save(const char *, int);
";

const ORIGINAL_TIMEOUT: Duration = Duration::from_secs(600);

/// How a program is built.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Build {
    /// None for that of the source's target.
    pub compiler: Option<Invocation>,
    /// They come last, and so override what the program itself asks for.
    pub flags: Vec<String>,
    /// For the compiler, and for the program.
    pub environment: BTreeMap<String, String>,
    /// For a run of the original, if the experiment limits it.
    pub timeout: Option<Duration>,
}

impl Build {
    /// The build that leaves the compiler no liberty.
    pub(super) fn strict(driver: &Driver) -> Self {
        let is_large = driver.layout.end() - driver.layout.start >= OPTIMISE_FROM_BYTES;
        let level = if is_large { "-O1" } else { "-O0" };
        // A microcontroller's memory may hold only the code that the user's own level gives.
        let level = driver.workload.simulator.is_none().then_some(level);
        Self::default().with(level.as_slice()).with(&STRICT)
    }

    pub(super) fn with(&self, more: &[&str]) -> Self {
        let mut build = self.clone();
        build.flags.extend(more.iter().map(|flag| flag.to_string()));
        build
    }

    pub(super) fn on_one_thread(&self) -> Self {
        let (mut build, (name, value)) = (self.clone(), ONE_THREAD);
        build.environment.insert(name.to_owned(), value.to_owned());
        build
    }

    fn tool(&self, driver: &Driver) -> Result<Tool> {
        let spec = driver.workload.source().spec();
        let tool = match &self.compiler {
            Some(compiler) => Tool::new(compiler),
            None => Tool::new(spec.compiler()?).args(&spec.target.flags),
        };
        Ok(tool.envs(&self.environment))
    }

    /// Its flags, after those of the target.
    pub(super) fn all_flags(&self, driver: &Driver) -> Vec<String> {
        let of_target = &driver.workload.source().spec().target.flags;
        let used = of_target.iter().filter(|_| self.compiler.is_none());
        used.chain(&self.flags).cloned().collect()
    }

    /// The compiler's name and version.
    pub(super) fn version(&self, driver: &Driver) -> Result<String> {
        let of_source = || driver.workload.source().spec().compiler();
        toolchain::version_of(self.compiler.clone().map_or_else(of_source, Ok)?)
    }

    /// The liberty that the compiler's macros admit to, with these flags.
    pub(super) fn liberty(&self, driver: &Driver) -> Result<Option<Liberty>> {
        let folder = files::scratch()?;
        let tool = self.tool(driver)?.args(&self.flags).dir(folder.path());
        let output = tool
            .args(["-w", "-E", "-dM", "-xc", "/dev/null"])
            .run_ok()?;
        let macros = output.stdout_text();
        let has = |names: &[&str]| macros.split_whitespace().any(|word| names.contains(&word));
        let flags = self.all_flags(driver);
        let leading = self.compiler.iter().flat_map(|compiler| &compiler.leading);
        let mut chosen =
            (leading.chain(&flags)).filter_map(|flag| flag.strip_prefix("-ffp-contract="));
        // Unless it is told, gcc contracts only in its GNU dialects.
        let by_default = has(&["__clang__"]) || !has(&["__STRICT_ANSI__"]);
        let contracts = chosen.next_back().map_or(by_default, |mode| mode != "off");
        let can_fuse = has(&[
            "__FP_FAST_FMA",
            "__FP_FAST_FMAF",
            "__FMA__",
            "__ARM_FEATURE_FMA",
            "__riscv_flen",
        ]);
        let is_fast = has(&[
            "__FAST_MATH__",
            "__ASSOCIATIVE_MATH__",
            "__RECIPROCAL_MATH__",
        ]);
        let fused = (contracts && can_fuse).then_some(Liberty::Contraction);
        Ok(is_fast.then_some(Liberty::FastMath).or(fused))
    }
}

/// Builds a program that loads the data, calls `variant` or else `init`, and saves it; and runs it.
/// The error is `Failed` if it does not build, and `Wrong` if it does not come to a good end.
pub fn execute(
    driver: &Driver,
    variant: &Kernel,
    is_init: bool,
    build: &Build,
    timeout: Duration,
) -> Result<Outcome> {
    let Some(simulator) = &driver.workload.simulator else {
        return on_host(driver, variant, is_init, build, timeout);
    };
    let flags: Vec<&str> = build.flags.iter().map(String::as_str).collect();
    let started = Instant::now();
    let mut image = simulator.run(driver, variant, is_init, &flags, timeout)?;
    driver.clear_stray_pointers(&mut image);
    Ok(Outcome {
        start: driver.layout.start,
        image,
        printed: None,
        elapsed: started.elapsed(),
    })
}

fn on_host(
    driver: &Driver,
    variant: &Kernel,
    is_init: bool,
    build: &Build,
    timeout: Duration,
) -> Result<Outcome> {
    let (language, folder) = (driver.workload.source(), files::scratch()?);
    let made = language
        .program(variant, driver)
        .map_err(|error| with_kind(error, ErrorKind::Failed))?;
    let [source, program, input, output] =
        ["driver.c", "driver", "in", "out"].map(|name| folder.path().join(name));
    let main = format!(
        "int main(int itercomp_count, char **itercomp_paths) {{ itercomp_load(itercomp_paths[1]); itercomp_{}(); itercomp_save(itercomp_paths[2], {}); return 0; }}\n",
        if is_init { "init" } else { "call" },
        u8::from(is_init)
    );
    made.write_files(folder.path())?;
    files::write(
        &source,
        [UNOPTIMISED.as_bytes(), &made.text, main.as_bytes()].concat(),
    )?;
    files::write(&input, driver.image()?)?;
    let linked = &language.inputs().linked;
    build
        .tool(driver)?
        .arg(&source)
        .arg("-o")
        .arg(&program)
        .args(steady_clocks(linked, folder.path())?)
        .args(linked.inputs(folder.path())?.all())
        .args(made.flags)
        .args(&build.flags)
        .dir(folder.path())
        .run_ok()
        .map_err(|error| linked.explain(error))?;
    let ran = Tool::new(&program)
        .args([&input, &output])
        .envs(&build.environment)
        .envs(driver.workload.has_no_single_result().then_some(ONE_THREAD))
        .dir(folder.path())
        .timeout(timeout)
        .run()
        .map_err(|error| with_kind(error, ErrorKind::Wrong))?;
    match std::fs::read(&output) {
        Ok(image) if ran.status.success() => Ok(Outcome {
            start: driver.layout.start,
            image,
            printed: Some(ran.stdout),
            elapsed: ran.elapsed,
        }),
        _ => Err(Error::wrong(format!("it {}", ran.complaint()))),
    }
}

/// Runs the user's own code, whose failure is bad input.
pub fn execute_original(
    driver: &Driver,
    name: &str,
    is_init: bool,
    build: &Build,
) -> Result<Outcome> {
    let kernel = driver.workload.source().kernel();
    let place = format!("{}: `{name}` does not run", kernel.origin);
    let (started, timeout) = (Instant::now(), build.timeout.unwrap_or(ORIGINAL_TIMEOUT));
    let is_over_limit = || build.timeout.is_some() && started.elapsed() >= timeout;
    execute(driver, kernel, is_init, build, timeout)
        .map_err(|error| match error.kind() {
            ErrorKind::Wrong | ErrorKind::Timeout if is_over_limit() => Error::input(format!(
                "{error}; if it does end, raise `evaluator.timeout_s`"
            )),
            ErrorKind::Wrong => driver.workload.blame_data(error),
            _ => error,
        })
        .map_err(|error| with_kind(error, ErrorKind::Input).at(place))
}

pub fn with_kind(error: Error, kind: ErrorKind) -> Error {
    if error.kind() == ErrorKind::Interrupted {
        error
    } else {
        Error::new(kind, error.to_string())
    }
}
