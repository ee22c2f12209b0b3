use crate::gate::Gate;
use crate::support::{Folder, wait_until};
use std::process::Command;

const SWEEP: [&str; 6] = ["sweep", "mxm.toml", "--out", "out", "--jobs", "1"];

/// The original and twelve points, and the one that was cut short.
fn assert_resumes(gate: &Gate) {
    gate.open();
    gate.0.ok(&SWEEP);
    assert_eq!(gate.runs(), 14);
    assert_eq!(gate.0.read("out/results.csv"), gate.undisturbed_table());
}

#[test]
fn a_killed_sweep_resumes_to_the_same_table() {
    let gate = Gate::closed();
    let mut sweep = gate.0.spawn(&SWEEP);
    gate.waiting();
    gate.0.fails(&SWEEP, 2, &["another run is using it"]);
    sweep.kill().unwrap();
    sweep.wait().unwrap();
    assert_resumes(&gate);
}

#[test]
fn ctrl_c_ends_the_simulator_and_the_sweep_resumes() {
    let gate = Gate::closed();
    let mut sweep = gate.0.spawn(&SWEEP);
    let simulator = format!("/proc/{}", gate.waiting()[0]);
    Command::new("sh")
        .args(["-c", "kill -INT $0", &sweep.id().to_string()])
        .status()
        .unwrap();
    assert_eq!(sweep.wait().unwrap().code(), Some(130));
    assert!(gate.0.read("stderr").contains("the same command resumes"));
    wait_until(|| !std::path::Path::new(&simulator).exists());
    assert_resumes(&gate);
}

#[test]
fn a_simulator_that_a_shutdown_reaches_first_has_not_failed() {
    let gate = Gate::closed();
    let mut sweep = gate.0.spawn(&SWEEP);
    let script = "kill $0; while kill -0 $0; do sleep 0.01; done 2>&-; kill $1";
    let mut shutdown = Command::new("sh");
    shutdown.args(["-c", script, &gate.waiting()[0], &sweep.id().to_string()]);
    assert!(shutdown.status().unwrap().success());
    assert_eq!(sweep.wait().unwrap().code(), Some(130));
    assert_resumes(&gate);
}

#[test]
fn a_changed_input_never_gets_an_old_figure() {
    let folder = Folder::with_mxm();
    let kernel = format!(
        "#include \"term.h\"\n{}",
        folder.read("mxm.c").replace("A[i][k] * B[k][j]", "TERM")
    );
    folder
        .write("mxm.c", kernel)
        .write("term.h", "#define TERM A[i][k] * B[k][j]\n");
    let cycles = |extra: &[&str]| {
        folder.ok(&[&SWEEP[..], &["--set", "tile=4", "--set", "unroll=2"], extra].concat());
        folder.rows("out/results.csv")[1]["cycles"].clone()
    };
    let first = cycles(&[]);
    for change in ["N=13", "machine.l1d.size_bytes=256", "transform.0.unroll=3"] {
        assert_ne!(cycles(&["--set", change]), first, "{change}");
    }
    assert_eq!(cycles(&[]), first);
    folder.write("term.h", "#define TERM A[i][k] / B[k][j]\n");
    assert_ne!(cycles(&[]), first);
}
