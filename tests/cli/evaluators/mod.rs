//! The evaluators that run outside programs.

mod cortex_m;
mod cross;
mod native;

use std::collections::HashMap;
use std::os::unix::fs::PermissionsExt;

use crate::support::{Folder, wait_until};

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
    assert_eq!(verdicts.len(), 7, "{stdout}");
    assert!(verdicts.contains_key("cortex-m4f"), "{stdout}");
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
