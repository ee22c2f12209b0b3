//! `itercomp tune` beside gcc, clang and Polly: `cargo bench --bench polybench -- FOLDER SECONDS [KERNEL...]`.
//!
//! FOLDER holds PolyBench/C 4.2.1, and each kernel is tuned for SECONDS. It needs gcc, `clang-16` and, for gemm,
//! `libopenblas-serial-dev`. It prints its table in `docs/figures.md`.

use std::collections::BTreeMap;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const FLAGS: [&str; 2] = ["-O3", "-march=native"];
const PEERS: [&[&str]; 4] = [
    &["gcc"],
    &["clang-16"],
    &["clang-16", "-mllvm", "-polly"],
    &[
        "clang-16",
        "-mllvm",
        "-polly",
        "-mllvm",
        "-polly-vectorizer=stripmine",
    ],
];
const ROUNDS: usize = 5;
/// Makes the dump show every bit.
const EXACT_DUMP: &str = "#undef DATA_PRINTF_MODIFIER\n#define DATA_PRINTF_MODIFIER _Generic((DATA_TYPE)0, int: \"%d \", default: \"%a \")\n";

/// One kernel at its size.
struct Case<'a> {
    source: PathBuf,
    /// The `-I` and `-D` flags.
    options: Vec<String>,
    /// Holds `support.o` and `timer.o`, and takes all that is made.
    scratch: &'a Path,
}

fn run(command: &mut Command) -> Result<Output> {
    let output = command
        .output()
        .map_err(|cause| format!("{command:?}: {cause}"))?;
    match output.status.success() {
        true => Ok(output),
        false => Err(format!("{command:?}: {}", String::from_utf8_lossy(&output.stderr)).into()),
    }
}

fn beside_this(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("benchmarks/polybench")
        .join(name)
}

fn find(folder: &Path, name: &str) -> Option<PathBuf> {
    let own = folder.join(name);
    let within = || {
        folder
            .read_dir()
            .ok()?
            .flatten()
            .find_map(|entry| find(&entry.path(), name))
    };
    if own.is_file() { Some(own) } else { within() }
}

fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

impl Case<'_> {
    fn tune(&self, seconds: &str) -> Result<PathBuf> {
        let out = self
            .scratch
            .join(self.source.file_stem().unwrap_or_default());
        let mut command = Command::new(env!("CARGO_BIN_EXE_itercomp"));
        command.arg("tune").arg(&self.source).args(&self.options);
        command.args([
            "--no-alias",
            "--objective",
            "time_s",
            "--time-limit",
            seconds,
            "--out",
        ]);
        run(command.arg(&out).arg("--").args(FLAGS))?;
        Ok(out.join("best.c"))
    }

    fn build(
        &self,
        name: &str,
        source: &Path,
        compiler: &[&str],
        more: &[&str],
    ) -> Result<PathBuf> {
        let mut command = Command::new(compiler[0]);
        command
            .args(&compiler[1..])
            .args(FLAGS)
            .args(&self.options)
            .arg(source)
            .args(more);
        run(command
            .args(["support.o", "timer.o", "-lm", "-o", name])
            .current_dir(self.scratch))?;
        Ok(self.scratch.join(name))
    }

    /// Every array that the program leaves, with products and sums rounded apart.
    fn dump(&self, source: &Path) -> Result<Vec<u8>> {
        let (text, copy) = (
            std::fs::read_to_string(source)?,
            self.scratch.join("dump.c"),
        );
        let header = format!(
            "#include \"{}\"\n",
            self.source
                .with_extension("h")
                .file_name()
                .unwrap_or_default()
                .display()
        );
        std::fs::write(
            &copy,
            text.replacen(&header, &(header.clone() + EXACT_DUMP), 1),
        )?;
        let program = self.build(
            "dump",
            &copy,
            PEERS[0],
            &["-ffp-contract=off", "-DPOLYBENCH_DUMP_ARRAYS"],
        )?;
        Ok(run(&mut Command::new(program))?.stderr)
    }

    /// gcc's seconds, and the speed of each program against gcc's: the peers, ours, and for gemm OpenBLAS.
    fn measure(&self, seconds: &str) -> Result<(f64, Vec<f64>)> {
        let best = self.tune(seconds)?;
        if self.dump(&best)? != self.dump(&self.source)? {
            return Err(format!("{}: best.c computes other values", self.source.display()).into());
        }
        let (timed, mut programs) = (["-DPOLYBENCH_TIME"], Vec::new());
        for (at, peer) in PEERS.iter().enumerate() {
            programs.push(self.build(&format!("peer{at}"), &self.source, peer, &timed)?);
        }
        programs.push(self.build("tuned", &best, PEERS[0], &timed)?);
        if self.source.ends_with("gemm.c") {
            let flags = ["-Wall", "-Wextra", "-Werror", "-lopenblas"];
            programs.push(self.build("blas", &beside_this("blas.c"), PEERS[0], &flags)?);
        }
        let time = |program: &PathBuf| -> Result<f64> {
            let output = run(Command::new(program).env("OPENBLAS_NUM_THREADS", "1"))?;
            Ok(String::from_utf8(output.stdout)?.trim().parse()?)
        };
        let rounds = (0..ROUNDS).map(|_| programs.iter().map(time).collect());
        let rounds: Vec<Vec<f64>> = rounds.collect::<Result<_>>()?;
        let over_rounds =
            |figure: &dyn Fn(&Vec<f64>) -> f64| median(rounds.iter().map(figure).collect());
        let gains = (0..programs.len()).map(|at| over_rounds(&|round| round[0] / round[at]));
        Ok((over_rounds(&|round| round[0]), gains.collect()))
    }
}

/// Compiles PolyBench's library without its timer, and ours.
fn prepare(utilities: &Path, scratch: &Path) -> Result<()> {
    let renamed =
        ["start", "stop", "print"].map(|name| format!("-Dpolybench_timer_{name}=unused_{name}"));
    let mut support = Command::new("gcc");
    support
        .args(["-O2", "-c", "-o", "support.o", "-I"])
        .arg(utilities)
        .args(renamed);
    run(support
        .arg(utilities.join("polybench.c"))
        .current_dir(scratch))?;
    let mut timer = Command::new("gcc");
    timer
        .args(["-Wall", "-Wextra", "-Werror", "-c"])
        .arg(beside_this("timer.c"));
    run(timer.current_dir(scratch)).map(drop)
}

fn main() -> Result<()> {
    let args: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| arg != "--bench")
        .collect();
    let [folder, seconds, wanted @ ..] = &args[..] else {
        println!(
            "polybench: nothing measured; give the folder of PolyBench/C and the seconds for each kernel"
        );
        return Ok(());
    };
    let (folder, scratch) = (std::fs::canonicalize(folder)?, tempfile::tempdir()?);
    prepare(&folder.join("utilities"), scratch.path())?;
    let mut kernels: BTreeMap<String, BTreeMap<String, u32>> =
        toml::from_str(include_str!("sizes.toml"))?;
    kernels.retain(|name, _| wanted.is_empty() || wanted.contains(name));
    println!("| Kernel | gcc, ms | clang | Polly | `tune` |\n|---|--:|--:|--:|--:|");
    let mut logs = [0.0; 3];
    for (name, sizes) in &kernels {
        let source = find(&folder, &format!("{name}.c")).ok_or(format!("there is no {name}.c"))?;
        let folders = [folder.join("utilities"), source.with_file_name("")];
        let options = (folders.iter().map(|path| format!("-I{}", path.display())))
            .chain(sizes.iter().map(|(name, size)| format!("-D{name}={size}")))
            .chain(["-DPOLYBENCH_USE_RESTRICT".to_owned()]);
        let case = Case {
            source,
            options: options.collect(),
            scratch: scratch.path(),
        };
        let (gcc_s, gains) = case.measure(seconds)?;
        let shown = [gains[1], gains[2].max(gains[3]), gains[PEERS.len()]];
        let [clang, polly, ours] = shown;
        let blas = gains
            .get(PEERS.len() + 1)
            .map(|gain| format!(" (OpenBLAS: {gain:.2})"));
        println!(
            "| {name} | {:.0} | {clang:.2} | {polly:.2} | {ours:.2}{} |",
            1e3 * gcc_s,
            blas.unwrap_or_default()
        );
        logs.iter_mut()
            .zip(shown)
            .for_each(|(sum, gain)| *sum += gain.ln());
    }
    let [clang, polly, ours] = logs.map(|sum: f64| (sum / kernels.len() as f64).exp());
    println!("| Geometric mean | | {clang:.2} | {polly:.2} | {ours:.2} |");
    Ok(())
}
