//! Adaptive programs beside their static builds: `cargo bench --bench adapt -- [overhead] [mixed] [gains]`.
//!
//! Every figure is of a whole run, with all its tuning, and the programs of a table must print the same.
//! `ADAPT_ROUNDS` sets how often they run, and `ADAPT_SCALE` for how long.

use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;

/// Each program with its arguments. The last is always the number of steps.
const PROGRAMS: [(&str, &[u32]); 5] = [
    ("matrix-power", &[256, 150]),
    ("gauss-seidel", &[500, 2500]),
    ("shallow-water", &[300, 8000]),
    ("assembly", &[100_000, 1500]),
    ("mixed", &[512, 10, 40]),
];

/// Each with its matrices' side, their percentage of nonzeros, and the number of products.
const WORKLOADS: [(&str, [u32; 3]); 3] = [
    ("small dense", [100, 100, 4000]),
    ("large sparse", [512, 10, 200]),
    ("large dense", [512, 100, 40]),
];

const TECHNIQUES: [&str; 8] = [
    "specialisation",
    "flag-selection",
    "unrolling",
    "tiling",
    "parallel-or-serial",
    "conditional-reduction",
    "dependence-test",
    "least-edp",
];

/// For every build. Where a small loop happens to lie changes its speed by a tenth on some processors.
const ALIGNMENT: &str = "-falign-loops=64";

#[derive(Clone)]
struct Contestant {
    name: String,
    program: PathBuf,
    is_adaptive: bool,
    /// Whether it starts from the catalogue that the one before it left.
    is_second_run: bool,
}

fn setting(name: &str, usual: f64) -> f64 {
    std::env::var(name).map_or(usual, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} must be a number"))
    })
}

fn scaled(args: &[u32], times: f64) -> Vec<u32> {
    let (steps, sizes) = args.split_last().expect("there is a number of steps");
    [
        sizes,
        &[(f64::from(*steps) * times * setting("ADAPT_SCALE", 1.0)).ceil() as u32],
    ]
    .concat()
}

fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("adapt");
    std::fs::create_dir_all(&folder).expect("the scratch folder can be made");
    folder.join(name)
}

fn source(program: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("benchmarks/adapt/{program}.c"))
}

fn output(command: &mut Command) -> String {
    let output = command
        .stderr(Stdio::piped())
        .output()
        .unwrap_or_else(|cause| panic!("{command:?}: {cause}"));
    assert!(
        output.status.success(),
        "{command:?}: {}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout).into_owned()
}

impl Contestant {
    fn new(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            program: scratch(&name.replace(' ', "-")),
            is_adaptive: false,
            is_second_run: false,
        }
    }

    fn plain(name: &str, program: &str, flags: &[&str]) -> Self {
        let made = Self::new(name);
        let mut compiler = Command::new(std::env::var_os("CC").unwrap_or("cc".into()));
        compiler
            .args([
                "-O2",
                "-ffp-contract=off",
                "-Wall",
                "-Wextra",
                "-Werror",
                ALIGNMENT,
            ])
            .args(flags);
        output(
            compiler
                .arg(source(program))
                .arg("-lm")
                .arg("-o")
                .arg(&made.program),
        );
        made
    }

    /// None if the techniques suit no loop of the program.
    fn adaptive(name: &str, program: &str, techniques: &[&str]) -> Option<Self> {
        let made = Self::new(name);
        let mut build = Command::new(env!("CARGO_BIN_EXE_itercomp"));
        build
            .args(["adapt", "build", "--finite-math"])
            .arg(source(program))
            .arg("-o")
            .arg(&made.program);
        let findings = output(
            build.args(
                techniques
                    .iter()
                    .flat_map(|technique| ["--technique", technique])
                    .chain(["--", ALIGNMENT]),
            ),
        );
        findings.contains(": interval").then_some(Self {
            is_adaptive: true,
            ..made
        })
    }

    fn and_second_run(self) -> [Self; 2] {
        [
            self.clone(),
            Self {
                name: format!("{}, second run", self.name),
                is_second_run: true,
                ..self
            },
        ]
    }

    /// Starts it, through the words of `launcher` if there are any.
    fn start(&self, launcher: &[&str], args: &[u32]) -> Child {
        if self.is_adaptive && !self.is_second_run {
            std::fs::remove_dir_all(scratch("catalogue")).ok();
        }
        Command::new("env")
            .args(launcher)
            .arg(&self.program)
            .args(args.iter().map(u32::to_string))
            .env("ITERCOMP_ADAPT_CATALOGUE", scratch("catalogue"))
            .stdout(Stdio::piped())
            .spawn()
            .expect("it was built")
    }

    /// Its seconds on the wall clock, and what it printed.
    fn run(&self, args: &[u32]) -> (f64, String) {
        let started = Instant::now();
        let (_, printed) = finish(self.start(&[], args));
        (started.elapsed().as_secs_f64(), printed)
    }
}

/// Waits for a program. Gives its processor time, and what it printed.
fn finish(mut child: Child) -> (f64, String) {
    let printed =
        std::io::read_to_string(child.stdout.take().expect("it is piped")).expect("it prints text");
    let seconds = processor_seconds(child.id());
    assert!(child.wait().expect("it was started").success());
    (seconds, printed)
}

/// Of all threads of a process that has not been reaped, without its children. Linux counts in hundredths.
fn processor_seconds(process: u32) -> f64 {
    let stat =
        std::fs::read_to_string(format!("/proc/{process}/stat")).expect("it has not been reaped");
    let user_and_system = stat
        .rsplit(") ")
        .next()
        .into_iter()
        .flat_map(|fields| fields.split(' ').skip(11).take(2));
    user_and_system
        .filter_map(|ticks| ticks.parse::<f64>().ok())
        .sum::<f64>()
        / 100.0
}

/// Each contestant's seconds in each round. A static one that takes `hopeless` times the best's runs only once.
fn race(contestants: &[Contestant], args: &[u32], rounds: u32, hopeless: f64) -> Vec<Vec<f64>> {
    let (mut times, mut expected) = (vec![Vec::new(); contestants.len()], None);
    for round in 0..setting("ADAPT_ROUNDS", rounds.into()) as u32 {
        let best = times
            .iter()
            .flatten()
            .copied()
            .fold(f64::INFINITY, f64::min);
        for (contestant, times) in contestants.iter().zip(&mut times) {
            if round > 0 && !contestant.is_adaptive && times[0] > hopeless * best {
                continue;
            }
            let (seconds, printed) = contestant.run(args);
            assert_eq!(
                &printed,
                expected.get_or_insert(printed.clone()),
                "{}",
                contestant.name
            );
            times.push(seconds);
        }
    }
    times
}

/// Each contestant's processor time in each round. They run at once on one core, so that a
/// machine whose speed drifts by a quarter slows them all alike.
fn share_a_core(contestants: &[Contestant], args: &[u32], rounds: u32) -> Vec<Vec<f64>> {
    let mut times = vec![Vec::new(); contestants.len()];
    for _ in 0..setting("ADAPT_ROUNDS", rounds.into()) as u32 {
        let start = |contestant: &Contestant| contestant.start(&["taskset", "-c", "0"], args);
        let children: Vec<_> = contestants.iter().map(start).collect();
        let ends: Vec<_> = children.into_iter().map(finish).collect();
        for (times, (seconds, printed)) in times.iter_mut().zip(&ends) {
            assert_eq!(printed, &ends[0].1);
            times.push(*seconds);
        }
    }
    times
}

fn median(values: &[f64]) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// Each round's time over that of `base` in the same round.
fn ratios(times: &[f64], base: &[f64]) -> Vec<f64> {
    times
        .iter()
        .zip(base)
        .map(|(time, base)| time / base)
        .collect()
}

fn percent(ratio: f64) -> String {
    format!("{:+.1}%", (ratio - 1.0) * 100.0)
}

fn print_table(title: &str, header: &[&str], rows: &[Vec<String>]) {
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    println!(
        "\n{title} (load average {})\n",
        load.split(' ').next().unwrap_or_default()
    );
    println!(
        "| {} |\n{}|",
        header.join(" | "),
        "|---".repeat(header.len())
    );
    rows.iter()
        .for_each(|row| println!("| {} |", row.join(" | ")));
}

/// The plain build runs twice, which shows how much of a difference is noise.
fn overhead() {
    let row = |&(program, args): &(&str, &[u32])| {
        let plain = Contestant::plain("plain", program, &[]);
        let copying = Contestant::adaptive("copying", program, &["useless-copying"])
            .expect("it has an interval");
        let times = share_a_core(&[plain.clone(), copying, plain], &scaled(args, 2.0), 3);
        let spread = |times: &[f64], base| {
            let ratios = ratios(times, base);
            let [least, most] = [f64::min, f64::max]
                .map(|pick| percent(ratios.iter().copied().fold(ratios[0], pick)));
            format!("{} ({least} to {most})", percent(median(&ratios)))
        };
        vec![
            program.to_owned(),
            format!("{:.2} s", median(&times[0])),
            spread(&times[1], &times[0]),
            spread(&times[2], &times[0]),
        ]
    };
    let rows: Vec<_> = PROGRAMS[..3].iter().map(row).collect();
    print_table(
        "Processor time of useless copying: median and range",
        &["Program", "Plain", "Useless copying", "Plain again"],
        &rows,
    );
}

fn mixed() {
    let fixed: [(&str, &[&str]); 5] = [
        ("plain", &[]),
        ("tiled", &["-DTESTS=0", "-DTILE=64"]),
        ("conditional", &["-DTESTS=2"]),
        ("conditional and tiled", &["-DTESTS=2", "-DTILE=64"]),
        ("conditional on rows only", &["-DTESTS=1"]),
    ];
    let adaptive = |name, techniques| {
        Contestant::adaptive(name, "mixed", techniques).expect("it has an interval")
    };
    let mut contestants: Vec<_> = fixed
        .iter()
        .map(|(name, flags)| Contestant::plain(name, "mixed", flags))
        .collect();
    contestants.extend(
        adaptive(
            "adaptive",
            &["conditional-reduction", "specialisation", "tiling"],
        )
        .and_second_run(),
    );
    contestants.push(adaptive(
        "adaptive without specialisation",
        &["conditional-reduction", "tiling"],
    ));
    let singles = WORKLOADS.map(|(_, args)| scaled(&args, 1.0));
    let mut rows: Vec<_> = contestants
        .iter()
        .map(|contestant| vec![contestant.name.clone()])
        .collect();
    for args in singles.iter().chain([&singles.concat()]) {
        let medians: Vec<_> = race(&contestants, args, 3, 2.5)
            .iter()
            .map(|times| median(times))
            .collect();
        let best = medians[..fixed.len()]
            .iter()
            .copied()
            .fold(f64::INFINITY, f64::min);
        for (row, seconds) in rows.iter_mut().zip(medians) {
            row.push(format!("{seconds:.2} s ({})", percent(seconds / best)));
        }
    }
    let header = [
        &["Variant"],
        &WORKLOADS.map(|(name, _)| name)[..],
        &["mixed"],
    ]
    .concat();
    print_table(
        "Median time, and its difference from the best static variant's",
        &header,
        &rows,
    );
}

fn gains() {
    let mut rows: Vec<_> = ["plain"]
        .iter()
        .chain(&TECHNIQUES)
        .map(|&name| vec![name.to_owned()])
        .collect();
    for (program, args) in PROGRAMS {
        let built =
            TECHNIQUES.map(|technique| Contestant::adaptive(technique, program, &[technique]));
        let contestants: Vec<_> = [Contestant::plain("plain", program, &[])]
            .into_iter()
            .chain(built.iter().flatten().cloned())
            .collect();
        let times = race(&contestants, &scaled(args, 1.0), 3, f64::INFINITY);
        let mut changes = times[1..]
            .iter()
            .map(|own| percent(median(&ratios(own, &times[0]))));
        rows[0].push(format!("{:.2} s", median(&times[0])));
        for (row, built) in rows[1..].iter_mut().zip(&built) {
            row.push(
                built
                    .as_ref()
                    .and_then(|_| changes.next())
                    .unwrap_or_default(),
            );
        }
    }
    let header = [&["Technique"], &PROGRAMS.map(|(name, ..)| name)[..]].concat();
    print_table(
        "Change in time against -O2; empty where no loop suits",
        &header,
        &rows,
    );
}

fn main() {
    let tables: [(&str, fn()); 3] = [("overhead", overhead), ("mixed", mixed), ("gains", gains)];
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    for (_, table) in tables
        .iter()
        .filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|word| word == name))
    {
        table();
    }
}
