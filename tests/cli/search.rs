//! `itercomp search` on experiments.

use crate::gate::Gate;
use crate::support::{Folder, MXM, words};

fn points(folder: &Folder, name: &str) -> Vec<[String; 2]> {
    let rows = folder
        .rows(name)
        .into_iter()
        .filter(|row| row["status"] != "original");
    rows.map(|row| [row["tile"].clone(), row["unroll"].clone()])
        .collect()
}

#[test]
fn a_huge_space_gives_the_same_table_whatever_the_jobs() {
    let folder = Folder::with_mxm();
    let space = MXM
        .replace("[2, 4, 5, 12]", "{ from = 1, to = 1048576 }")
        .replace("to = 3", "to = 1048576");
    folder.write(
        "mxm.toml",
        format!("constraints = ['unroll <= 4', 'tile * unroll <= 24']\n{space}"),
    );
    let table = |jobs: u8| {
        let run = folder.ok(&words(&format!(
            "search mxm.toml --budget 14 --seed 5 --jobs {jobs} --out {jobs}"
        )));
        assert!(run.stdout.contains("the budget is spent"), "{}", run.stdout);
        folder.read(&format!("{jobs}/results.csv"))
    };
    assert_eq!(table(1), table(3));
    assert_eq!(folder.rows("1/results.csv")[0]["status"], "original");
    assert_eq!(points(&folder, "1/results.csv").len(), 14);
}

#[test]
fn best_c_keeps_the_bound() {
    let folder = Folder::with_mxm();
    let run = folder.ok(&words(
        "search mxm.toml --objective max:cycles --within cycles<=original --out out",
    ));
    assert!(
        run.stdout.contains("the space is used up"),
        "{}",
        run.stdout
    );
    let rows = folder.rows("out/results.csv");
    let cycles = |index: usize| rows[index]["cycles"].parse::<u64>().unwrap();
    let kept: Vec<usize> = (1..rows.len())
        .rev()
        .filter(|&index| cycles(index) <= cycles(0))
        .collect();
    assert!(kept.len() < 12, "the bound must leave out some points");
    let best = &rows[kept.into_iter().max_by_key(|&index| cycles(index)).unwrap()];
    let transform = format!(
        "transform mxm.toml --at tile={} --at unroll={}",
        best["tile"], best["unroll"]
    );
    assert_eq!(
        folder.read("out/best.c"),
        folder.ok(&words(&transform)).stdout
    );
    folder.fails(
        &words("search mxm.toml --within cycles<1 --out out"),
        1,
        &["no point keeps the bounds"],
    );
    assert!(!folder.path("out/best.c").exists());
}

#[test]
fn a_killed_search_resumes_to_the_same_table() {
    let (gate, search) = (
        Gate::closed(),
        words("search mxm.toml --budget 11 --jobs 1 --out out"),
    );
    let mut first = gate.0.spawn(&search);
    gate.waiting();
    first.kill().unwrap();
    first.wait().unwrap();
    gate.open();
    gate.0.ok(&search);
    // The original, 11 points, and the one that was killed.
    assert_eq!(gate.runs(), 13);
    gate.0
        .ok(&words("search mxm.toml --budget 11 --out undisturbed"));
    assert_eq!(
        gate.0.read("out/results.csv"),
        gate.0.read("undisturbed/results.csv")
    );
}

#[test]
fn a_slow_evaluator_starts_on_the_models_best_points() {
    let gate = Gate::closed();
    gate.open();
    gate.0
        .ok(&words("search mxm.toml --screen 12 --budget 4 --out out"));
    assert_eq!(gate.runs(), 5);
    gate.0
        .ok(&words("sweep mxm.toml --evaluator model --out model"));
    let best = gate.0.ok(&words("best model --objective cycles")).stdout;
    let [tile, unroll] = &points(&gate.0, "out/results.csv")[0];
    let first = gate
        .0
        .rows("model/results.csv")
        .into_iter()
        .find(|row| row["tile"] == *tile && row["unroll"] == *unroll);
    assert!(
        best.replace(',', "").contains(&first.unwrap()["cycles"]),
        "{best}"
    );
}

#[test]
fn a_search_that_cannot_work_stops_before_it_starts() {
    let folder = Folder::with_mxm();
    folder.fails(
        &words("search mxm.toml --within code_byts<9"),
        2,
        &["did you mean `code_bytes`"],
    );
    folder.write("mxm.toml", format!("constraints = ['tile > 12']\n{MXM}"));
    folder.fails(
        &words("search mxm.toml"),
        2,
        &["mxm.toml", "meets the constraints"],
    );
}
