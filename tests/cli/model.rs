//! The built-in model.

use crate::support::{Folder, repository, words};

fn column(folder: &Folder, out: &str, name: &str) -> Vec<f64> {
    let rows = folder.rows(&format!("{out}/results.csv"));
    rows.iter().map(|row| row[name].parse().unwrap()).collect()
}

#[test]
fn follows_the_level_and_says_that_it_sees_no_other_flags() {
    const REMARK: &str = "does not see compiler flags";
    let folder = Folder::with_mxm();
    let sweep = |out: &str, flags: &str| {
        let command = format!("sweep mxm.toml --out {out} --set compiler.flags=[{flags}]");
        let is_remarked = folder.ok(&words(&command)).stderr.contains(REMARK);
        (column(&folder, out, "cycles"), is_remarked)
    };
    let (plain, is_remarked) = sweep("plain", "");
    assert!(!is_remarked);
    assert_eq!(sweep("two", "'-O2'"), (plain.clone(), false));
    assert_eq!(sweep("more", "'-funroll-loops'"), (plain.clone(), true));
    let (slower, is_remarked) = sweep("one", "'-O1'");
    assert!(slower != plain && !is_remarked);
}

#[test]
fn a_warm_start_finds_small_arrays_in_the_cache() {
    let folder = Folder::with_mxm();
    folder.ok(&words("sweep mxm.toml --out cold"));
    folder.ok(&words("sweep mxm.toml --out warm --set machine.start=warm"));
    // Three arrays of 12 by 12 doubles fill 108 lines.
    assert!(
        column(&folder, "cold", "l1d_misses")
            .iter()
            .all(|&misses| misses >= 108.0)
    );
    assert!(
        column(&folder, "warm", "l1d_misses")
            .iter()
            .all(|&misses| misses == 0.0)
    );
}

#[test]
fn an_exact_run_has_its_own_stored_figures() {
    let folder = Folder::with_mxm();
    let sweep = "sweep mxm.toml --out out --set N=48 --set tile=[3,16] --set unroll=[2]";
    // Those of the slower point, since a leader is exact anyway.
    let figures = |more: &str| {
        folder.ok(&words(&format!("{sweep}{more}")));
        ["instructions", "cycles"].map(|name| column(&folder, "out", name)[1])
    };
    let (quick, exact) = (figures(""), figures(" --set evaluator.exact=true"));
    assert_eq!(quick[0], exact[0]);
    assert_ne!(quick[1], exact[1]);
    assert!(
        (quick[1] / exact[1] - 1.0).abs() < 0.02,
        "{quick:?} {exact:?}"
    );
}

/// Each experiment of `tests/model`, on as many of its points as `MODEL_POINTS` says.
#[test]
#[ignore = "needs gcc-alpha-linux-gnu"]
fn stays_close_to_the_real_compiler_on_other_kernels() {
    let count = std::env::var("MODEL_POINTS").map_or(2, |count| count.parse().unwrap());
    let points = std::fs::read_to_string(repository("tests/model/points.csv")).unwrap();
    let folder = Folder::new();
    folder.write(
        "points.csv",
        points
            .lines()
            .take(1 + count)
            .collect::<Vec<_>>()
            .join("\n"),
    );
    let files = std::fs::read_dir(repository("tests/model")).unwrap();
    let mut errors = Vec::new();
    for path in files.map(|file| file.unwrap().path()) {
        let Some(name) = path
            .file_name()
            .unwrap()
            .to_str()
            .unwrap()
            .strip_suffix(".toml")
        else {
            continue;
        };
        let [model, binary] = ["model", "binary"].map(|kind| {
            let options = format!("--points points.csv --evaluator {kind} --out {name}-{kind}");
            folder.ok(&[vec!["sweep", path.to_str().unwrap()], words(&options)].concat());
            column(&folder, &format!("{name}-{kind}"), "cycles").split_off(1)
        });
        let error = model
            .iter()
            .zip(&binary)
            .map(|(a, b)| (a / b - 1.0).abs())
            .sum::<f64>()
            / count as f64;
        assert!(error < 0.2, "{name}: cycles are {:.1}% off", 100.0 * error);
        errors.push(error);
    }
    assert!(
        errors.iter().sum::<f64>() / (errors.len() as f64) < 0.1,
        "{errors:?}"
    );
}

#[test]
fn the_leaders_are_exact_and_the_other_rows_say_that_they_are_not() {
    let folder = Folder::with_mxm();
    let sweep =
        "sweep mxm.toml --set N=40 --set tile=[4,20] --set unroll=[1,4] --objective cycles --out";
    let rows_of = |out: &str, more: &str| {
        let run = folder.ok(&words(&format!("{sweep} {out}{more}")));
        assert!(
            !run.stderr.contains("could not be reused"),
            "{}",
            run.stderr
        );
        let mut rows = folder.rows(&format!("{out}/results.csv"));
        rows.sort_by_key(|row| row["cycles"].parse::<u64>().unwrap());
        rows
    };
    let (quick, exact) = (
        rows_of("quick", ""),
        rows_of("exact", " --set evaluator.exact=true"),
    );
    assert_eq!(quick[0], exact[0]);
    assert!(quick[quick.len() - 1]["note"].contains("are estimates"));
    assert!(exact.iter().all(|row| row["note"].is_empty()));
    assert_eq!(rows_of("quick", ""), quick);
}

#[test]
fn a_point_with_the_code_of_the_original_does_not_beat_it() {
    let folder = Folder::with_mxm();
    folder.ok(&words(
        "sweep mxm.toml --set N=40 --set tile=[1000] --set unroll=[1] --out out",
    ));
    let cycles = column(&folder, "out", "cycles");
    assert_eq!(cycles[0], cycles[1]);
    assert!(
        folder
            .rows("out/results.csv")
            .iter()
            .all(|row| row["note"].is_empty())
    );
}

#[test]
fn a_winner_too_long_to_settle_is_called_an_estimate() {
    let folder = Folder::with_mxm();
    let sweep = "sweep mxm.toml --set N=200 --set tile=[20] --set unroll=[1] --out out";
    let said = folder.ok(&words(sweep)).stdout;
    assert!(
        said.contains("the winner's figures are estimates"),
        "{said}"
    );
}

#[test]
fn the_limit_on_a_simulation_also_ends_the_run_that_verifies_it() {
    let folder = Folder::new();
    let kernel = "volatile int last;\nvoid kernel(void) {\nfor (int i = 0; i < 100000; i++)\n\
        for (int j = 0; j < 100000; j++) last = j;\n}\n";
    let experiment = "[kernel]\nsource = 'k.c'\n[evaluator]\ntimeout_s = 5\n\
        [[transform]]\nkind = 'unroll'\nloop = 'j'\nfactor = 2\n";
    folder.write("k.c", kernel).write("k.toml", experiment);
    let run = folder
        .command(&words("sweep k.toml --out out"))
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&run.stderr);
    assert!(said.contains("raise `evaluator.timeout_s`"), "{said}");
    assert_eq!(folder.rows("out/results.csv")[1]["status"], "ok");
}
