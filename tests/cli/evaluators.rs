//! The evaluators that run outside programs.

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use crate::support::{Folder, repository, wait_until};

type Row = HashMap<String, String>;

/// A file as users have them: a static kernel with arguments, libc's headers, and its own `main`.
const USERS_FILE: &str = r#"#include <math.h>
#include <stdio.h>
void defined_elsewhere(void);
static float bias[32];
static void scale(int n, float a, double b, double out[restrict 32][32], const double *restrict in, const int *restrict d, long last)
{
    for (int i = 0; i < n; i++)
        for (int j = 0; j < last; j++)
            out[i][j] += a * sqrt(in[j]) + b * bias[j] + 1000 / d[j];
}
int main(void)
{
    defined_elsewhere();
    scale(1, 0, 0, 0, 0, 0, 0);
    return printf("done\n");
}
"#;

const USERS_EXPERIMENT: &str = r#"
[kernel]
source = "scale.c"
function = "scale"
args = { n = 20, a = 1.5, b = 2, last = 30 }
data.d.range = [1, 9]
[space]
unroll = [1, 4]
[[transform]]
kind = "unroll"
loop = "j"
factor = "$unroll"
"#;

fn users_folder(more: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write("scale.c", USERS_FILE)
        .write("x.toml", format!("{USERS_EXPERIMENT}\n{more}"));
    folder
}

fn sweep(folder: &Folder, evaluator: &str, more: &[&str]) -> Vec<Row> {
    folder.ok(&[
        &["sweep", "x.toml", "--out", "out", "--evaluator", evaluator],
        more,
    ]
    .concat());
    folder.rows("out/results.csv")
}

fn reference(name: &str) -> String {
    std::fs::read_to_string(repository("tests/reference").join(name)).unwrap()
}

fn figure(row: &Row, column: &str) -> f64 {
    row[column]
        .parse()
        .unwrap_or_else(|_| panic!("no {column} in {row:?}"))
}

fn write_script(folder: &Folder, name: &str, body: &str) {
    folder.write(name, format!("#!/bin/sh\n{body}\n"));
    std::fs::set_permissions(folder.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_missing_tool_is_named_with_its_package_before_the_sweep() {
    let folder = users_folder("[compiler]\nprogram = 'no-such-gcc'");
    folder.write(
        "sim.toml",
        "requires = { no-such-sim = 'sim-package' }\nrun = ['no-such-sim']\nfigures.cycles = '(1)'",
    );
    for (evaluator, setting, word) in [
        ("binary", "evaluator.timeout_s=9", "gcc-alpha-linux-gnu"),
        ("native", "evaluator.timeout_s=9", "no-such-gcc"),
        (
            "simplescalar",
            "evaluator.simulator=no-such-sim",
            "SimpleScalar",
        ),
        (
            "command",
            "evaluator.config=sim.toml",
            "apt install sim-package",
        ),
        ("binary", "machine.target=false", "`target`"),
        (
            "native",
            "evaluator.timeout_s=0",
            "`evaluator.timeout_s` is 0",
        ),
    ] {
        folder.fails(
            &[
                "sweep",
                "x.toml",
                "--out",
                "out",
                "--evaluator",
                evaluator,
                "--set",
                setting,
            ],
            2,
            &[word],
        );
    }
    assert!(!folder.path("out/results.csv").exists());
}

#[test]
fn doctor_tries_every_evaluator() {
    let stdout = Folder::new()
        .ok(&["doctor", "--simulator", "no-such-sim"])
        .stdout;
    let verdicts: HashMap<&str, &str> = stdout
        .lines()
        .filter_map(|line| line.split_once(' '))
        .map(|(kind, rest)| (kind, rest.trim()))
        .collect();
    assert_eq!(verdicts.len(), 5, "{stdout}");
    assert!(
        verdicts["model"].starts_with("works") && verdicts["native"].starts_with("works"),
        "{stdout}"
    );
    assert!(
        verdicts["simplescalar"].starts_with("missing  `no-such-sim`"),
        "{stdout}"
    );
}

/// A simulator that does what the point's `$MODE` says.
fn scripted_folder(modes: &str) -> Folder {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "double x[8];\nvoid kernel(void) { for (int i = 0; i < 8; i++) x[i] += 1; }\n",
    );
    folder.write("x.toml", format!("kernel.source = 'k.c'\nspace.mode = {modes}\nenvironment.MODE = '$mode'\nevaluator.config = 'sims/my sim.toml'"));
    folder.write(
        "sims/my sim.toml",
        r#"run = ['{here}/sim', '{machine.l1d.ways}', '$(touch x); *', '{here}']
        figures = { cycles = 'cycles (\S+)', energy_j = 'joules (\S+)', length = 'length (\d+)' }"#,
    );
    write_script(
        &folder,
        "sims/sim",
        r#"case $MODE in
        fine) echo "cycles 1,20$1 length ${#2}"; echo joules 2e-3 >&2;;
        crash) echo out of cheese >&2; exit 3;;
        hang) sleep 600 & echo $! > "$3/pid.new"; mv "$3/pid.new" "$3/pid"; wait;;
        esac"#,
    );
    folder
}

#[test]
fn command_reads_figures_and_makes_a_row_of_each_failure() {
    let folder = scripted_folder("['fine', 'crash', 'hang', 'mute']");
    let rows = sweep(&folder, "command", &["--set", "evaluator.timeout_s=1"]);
    let row = |mode: &str| rows.iter().rfind(|row| row["mode"] == mode).unwrap();
    let time_s = 1204.0 / 600e6;
    for (column, expected) in [
        ("cycles", 1204.0),
        ("length", 13.0),
        ("time_s", time_s),
        ("edp_js", 2e-3 * time_s),
    ] {
        assert!(
            (figure(row("fine"), column) / expected - 1.0).abs() < 1e-6,
            "{column}"
        );
    }
    for (mode, status, words) in [
        ("crash", "failed", "out of cheese"),
        ("hang", "timeout", "stopped after"),
        ("mute", "failed", "nothing matches"),
    ] {
        assert!(
            row(mode)["status"] == status && row(mode)["note"].contains(words),
            "{:?}",
            row(mode)
        );
    }
}

#[test]
fn an_edited_script_does_not_get_its_old_figures() {
    let folder = scripted_folder("['fine']");
    sweep(&folder, "command", &[]);
    write_script(&folder, "sims/sim", "echo cycles 7 joules 1 length 1");
    assert_eq!(sweep(&folder, "command", &[])[1]["cycles"], "7");
}

#[test]
fn ctrl_c_ends_what_the_simulator_started() {
    let folder = scripted_folder("['hang']");
    let mut child = folder.spawn(&["sweep", "x.toml", "--evaluator", "command"]);
    wait_until(|| folder.path("sims/pid").exists());
    // SAFETY: it only sends a signal to this test's own child.
    unsafe { libc::kill(child.id() as libc::pid_t, libc::SIGINT) };
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let stat = format!("/proc/{}/stat", folder.read("sims/pid").trim());
    wait_until(|| std::fs::read_to_string(&stat).map_or(true, |stat| stat.contains(") Z")));
}

#[test]
fn native_times_every_variant_and_the_leaders_again() {
    let rows = sweep(
        &users_folder("[evaluator]\nmax_time_s = 0.02\ncutoff = inf"),
        "native",
        &["--keep"],
    );
    assert_eq!(rows.len(), 3);
    for row in rows {
        assert!(
            figure(&row, "time_s") > 0.0
                && figure(&row, "time_spread_s") >= 0.0
                && figure(&row, "repeats") >= 7.0
        );
        assert!(
            row["cycles"].is_empty() && row["note"].contains("measured again"),
            "{row:?}"
        );
        assert_eq!(
            row["energy_j"].is_empty(),
            row["note"].contains("no energy: ")
        );
    }
}

#[test]
fn native_cuts_off_a_variant_far_slower_than_the_best() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "double x[999];\nvoid kernel(void) { for (int i = 0; i < 999; i++) x[i] += 1; }\n",
    );
    // A "compiler" whose programs only print the times that the test wants.
    write_script(
        &folder,
        "cc",
        r#"printf '#!/bin/sh\necho ns %s\n' "$NS" > kernel; chmod +x kernel"#,
    );
    folder.write("x.toml", "kernel.source = 'k.c'\nspace.ns = [100, 300, 900]\nenvironment.NS = '$ns'\ncompiler.program = './cc'\nevaluator.leaders = 0\ntransform = [{ kind = 'unroll', loop = 'i', factor = 2 }]");
    let rows = sweep(&folder, "native", &["--jobs", "1"]);
    assert_eq!(
        rows.iter()
            .map(|row| figure(row, "time_s"))
            .collect::<Vec<_>>(),
        [1e-7, 3e-7, 9e-7, 1e-7, 3e-7, 9e-7]
    );
    let cut_off: Vec<bool> = rows
        .iter()
        .map(|row| row["note"].contains("cut off"))
        .collect();
    assert_eq!(cut_off, [false, false, false, false, false, true]);
}

#[test]
#[ignore = "needs valgrind"]
fn cachegrind_counts_the_kernel_alone_on_the_machines_caches() {
    let folder = Folder::new();
    folder.write("k.c", "double a[256][256];\nvoid kernel(void) { for (int i = 0; i < 256; i++) for (int j = 0; j < 256; j++) a[j][i] += 1; }\n");
    folder.write("x.toml", "kernel.source = 'k.c'\ncompiler.flags = ['-O1']\n[[transform]]\nkind = 'interchange'\nloops = ['j', 'i']");
    let rows = sweep(&folder, "command", &["--keep"]);
    // Down a column every element misses; along a row, one in each line of four.
    for (row, misses) in rows.iter().zip([65536.0, 16384.0]) {
        for (column, expected) in [
            ("l1d_misses", misses),
            ("loads", 65536.0),
            ("l2_misses", 8192.0),
        ] {
            assert!(
                (figure(row, column) - expected).abs() < 100.0,
                "{column}: {row:?}"
            );
        }
        assert!(row["note"].starts_with("estimate"));
    }
    assert!(figure(&rows[1], "energy_j") < figure(&rows[0], "energy_j"));
    assert!(
        folder
            .read("out/variants/command/original/report.txt")
            .contains("summary:")
    );
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn binary_runs_the_references_code_as_wattch_does() {
    let experiments = [
        ("mxv-512-21264-64kx2-O2", "mxv-512", "32,16"),
        ("mxm-100-21064-16kx4-O6", "mxm-100", "16,4"),
        ("sor-512-21064-2kx2-O6", "sor-512", "64,8"),
    ];
    for (name, kernel, point) in experiments {
        let (folder, experiment) = (Folder::new(), reference(&format!("{name}.toml")));
        folder.write(
            "k.c",
            reference(&format!("variants/{kernel}-{}.c", point.replace(',', "-"))),
        );
        folder.write(
            "x.toml",
            format!(
                "kernel.source = 'k.c'\n{}",
                &experiment[experiment.find("[machine]").unwrap()..]
            ),
        );
        folder.write("reference.csv", reference(&format!("{name}.csv")));
        let expected = folder
            .rows("reference.csv")
            .into_iter()
            .find(|row| format!("{},{}", row["tile"], row["unroll"]) == point)
            .unwrap();
        let found = &sweep(&folder, "binary", &[])[0];
        for column in ["instructions", "loads", "stores", "branches"] {
            assert!(
                (figure(found, column) - figure(&expected, column)).abs() <= 2.0,
                "{name}: {column}"
            );
        }
        for column in expected
            .keys()
            .filter(|column| *column == "cycles" || column.ends_with("_j"))
        {
            let ratio = figure(found, column) / figure(&expected, column);
            // In Wattch, the energy of bit lines also depends on the data.
            let tolerance = if ["regfile_j", "window_j", "lsq_j"].contains(&column.as_str()) {
                0.1
            } else {
                0.03
            };
            assert!(
                (ratio - 1.0).abs() < tolerance,
                "{name}: {column} is {ratio} of the reference's"
            );
        }
    }
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn every_gating_style_gives_the_energy_of_wattchs_reports() {
    for (machine, name) in [("21064", "mxv-512-21064-16kx4-O6"), ("21264", "mxv-512-21264-64kx2-O2")] {
        let folder = Folder::new();
        folder.write("mxv.c", reference("mxv.c")).write("x.toml", reference(&format!("{name}.toml")));
        let settings = ["space.tile=[32]", "space.unroll=[4]", "space.gating=['cc1', 'cc2', 'cc3']", "machine.power.gating=$gating"];
        let rows = sweep(&folder, "binary", &settings.map(|setting| ["--set", setting]).concat());
        let report = reference(&format!("reports/wattch-{machine}.txt"));
        assert_eq!(rows.len(), 6);
        for row in &rows[3..] {
            for (column, statistic) in [("energy_j", "total_power_cycle"), ("alu_j", "alu_power")] {
                let name = format!("{statistic}_{}", row["gating"]);
                let sum = report.split_whitespace().skip_while(|word| *word != name).nth(1).unwrap();
                let error = figure(row, column) * 600e6 / sum.parse::<f64>().unwrap() - 1.0;
                println!("{machine} {name}: {:+.1}%", 100.0 * error);
                assert!(error.abs() < 0.02);
            }
        }
    }
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn binary_takes_a_users_file_and_its_flags_count() {
    let folder = users_folder("[compiler]\nflags = ['$flag']");
    let rows = sweep(
        &folder,
        "binary",
        &[
            "--keep",
            "--set",
            "space.flag=['-O0', '-O1', '-fno-such-flag']",
        ],
    );
    let row = |flag: &str| {
        rows.iter()
            .rfind(|row| row["flag"].ends_with(flag))
            .unwrap()
    };
    assert!(figure(row("-O1"), "instructions") < figure(row("-O0"), "instructions"));
    assert!(
        figure(row("-O1"), "stores") >= 20.0 * 30.0,
        "the arguments arrive"
    );
    assert!(row("flag")["status"] == "failed" && row("flag")["note"].contains("unrecognized"));
    assert!(
        folder
            .read("out/variants/binary/unroll=4,flag=-O1/variant.s")
            .contains("addt")
    );
}

/// The two sections of an ECOFF file, as an ELF file that Linux would load.
fn ecoff_to_elf(ecoff: &[u8]) -> Vec<u8> {
    const PAGE: usize = 8192;
    let field = |at: usize| u64::from_le_bytes(ecoff[at..at + 8].try_into().unwrap());
    let mut elf = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x26\x90\x01\0\0\0".to_vec();
    elf.extend([field(24 + 32), 64, 0].map(u64::to_le_bytes).concat());
    elf.extend([0u16, 0, 64, 56, 2, 0, 0, 0].map(u16::to_le_bytes).concat());
    let mut segments = Vec::new();
    for header in [104, 168] {
        let (address, bytes, offset) = (field(header + 16), field(header + 24), field(header + 32));
        let loadable_with_all_rights = 7 << 32 | 1;
        let place = (PAGE + segments.len()) as u64;
        elf.extend(
            [
                loadable_with_all_rights,
                place,
                address,
                address,
                bytes,
                bytes,
                PAGE as u64,
            ]
            .map(u64::to_le_bytes)
            .concat(),
        );
        segments.extend(&ecoff[offset as usize..][..bytes as usize]);
        segments.resize(segments.len().next_multiple_of(PAGE), 0);
    }
    elf.resize(PAGE, 0);
    [elf, segments].concat()
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu, libc6.1-dev-alpha-cross and qemu-user"]
fn simplescalar_gets_a_program_that_runs_with_its_input_and_gives_joules() {
    let folder = users_folder("[evaluator]\nsimulator = './sim-outorder'");
    let (report, saved) = (
        repository("tests/reference/reports/wattch-21064.txt"),
        folder.path("saved"),
    );
    write_script(
        &folder,
        "sim-outorder",
        &format!(
            "cp kernel '{0}'; cp -n kernel '{0}-first'; cat '{1}' >&2",
            saved.display(),
            report.display()
        ),
    );
    let rows = sweep(&folder, "simplescalar", &["--keep", "--jobs", "1"]);
    assert_eq!(rows[1]["cycles"], "2817661");
    assert!((figure(&rows[1], "energy_j") * 600e6 / 26669435.432 - 1.0).abs() < 1e-6);
    assert!(
        folder
            .read("out/variants/simplescalar/unroll=4/report.txt")
            .contains("sim_cycle")
    );

    let runs = |ecoff: &[u8]| {
        folder.write("elf", ecoff_to_elf(ecoff));
        std::fs::set_permissions(folder.path("elf"), std::fs::Permissions::from_mode(0o755))
            .unwrap();
        Command::new("qemu-alpha")
            .arg("elf")
            .current_dir(folder.path(""))
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(runs(&std::fs::read(folder.path("saved-first")).unwrap()), "the trial program");
    let mut ecoff = std::fs::read(saved).unwrap();
    assert!(runs(&ecoff));
    // The kernel divides by its input, so it stops once one divisor is zero.
    let is_divisor = |int: &[u8]| matches!(int, [1..=9, 0, 0, 0]);
    let divisors = ecoff
        .windows(4 * 30)
        .position(|ints| ints.chunks(4).all(is_divisor));
    ecoff[divisors.unwrap() + 4 * 29] = 0;
    assert!(!runs(&ecoff));
}
