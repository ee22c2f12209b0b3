//! `itercomp search --replay`

use crate::support::{Folder, words};
use std::io::Write;

/// A table with the points where `unroll <= tile`. The fewest cycles are at tile=6 unroll=3, and the least energy at tile=1.
fn table(row: impl Fn(String, i32, i32) -> String) -> String {
    let points = (1..=8).flat_map(|tile| (1..=tile).map(move |unroll| (tile, unroll)));
    let line = |(tile, unroll): (i32, i32)| {
        let cycles = 100 + (tile - 6).pow(2) + 2 * (unroll - 3).pow(2);
        let rest = if tile == 7 {
            "failed,,".to_owned()
        } else {
            format!("ok,{cycles},{tile}")
        };
        format!("{tile},{unroll},{}\n", row(rest, tile, unroll))
    };
    format!(
        "tile,unroll,status,cycles,energy_j\n{}",
        points.map(line).collect::<String>()
    )
}

fn folder() -> Folder {
    let folder = Folder::new();
    folder.write("t.csv", table(|rest, _, _| rest));
    folder
}

fn points(folder: &Folder, name: &str) -> Vec<(i32, i32)> {
    let point = |row: std::collections::HashMap<String, String>| {
        (row["tile"].parse().unwrap(), row["unroll"].parse().unwrap())
    };
    folder.rows(name).into_iter().map(point).collect()
}

#[test]
fn a_run_depends_neither_on_rows_that_it_did_not_evaluate_nor_on_the_format() {
    let folder = folder();
    let path = |name: &str| {
        folder.ok(&words(&format!(
            "search --replay {name} --objective cycles --budget 16 --seed 3 --out out"
        )));
        points(&folder, "out/results.csv")
    };
    let first = path("t.csv");
    assert_eq!(first.len(), 16);
    folder.write(
        "u.csv",
        table(|rest, tile, unroll| {
            if first.contains(&(tile, unroll)) {
                rest
            } else {
                "ok,1,1".into()
            }
        }),
    );
    folder.ok(&words("export u.csv --out u.t4.json"));
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), Default::default());
    packer
        .write_all(folder.read("u.t4.json").as_bytes())
        .unwrap();
    folder.write("u.json.gz", packer.finish().unwrap());
    assert_eq!(path("u.json.gz"), first);
}

#[test]
fn a_used_up_table_gives_its_front_within_the_bounds_and_its_shared_choices() {
    let folder = folder();
    let run = folder.ok(&words(
        "search --replay t.csv --strategy nsga2 --within energy>=3 --out out",
    ));
    for line in [
        "36 of 36 points",
        "tile=6 unroll=3",
        "the space is used up",
        "points with energy_j >= 3.000 J: 26",
    ] {
        assert!(run.stdout.contains(line), "no `{line}` in {}", run.stdout);
    }
    assert_eq!(
        points(&folder, "out/front.csv"),
        [(6, 3), (5, 3), (4, 3), (3, 3)]
    );
    assert_eq!(
        folder.read("out/choices.csv").lines().nth(1),
        Some("tile,8,8,26,8,36")
    );
    assert!(folder.path("out/convergence.png").exists() && folder.path("out/front.png").exists());
}

#[test]
fn mistakes_are_named_and_the_table_is_never_replaced() {
    let folder = folder();
    let fails = |rest: &str, status, message| {
        folder.fails(&words(&format!("search {rest}")), status, &[message])
    };
    fails("t.csv", 2, "put --replay before it");
    fails("--replay t.csv --goal cyles<5", 2, "did you mean `cycles`");
    fails("--replay t.csv --within cycles=5", 2, "<=");
    fails("--replay t.csv --within cycles<5%", 2, "give a number");
    fails(
        "--replay t.csv --within cycles<original",
        2,
        "no single original",
    );
    fails("--replay t.csv --budget 0", 2, "--budget");
    fails(
        "--replay t.csv --within cycles<5 --budget 3 --out out",
        1,
        "keeps the bounds",
    );
    fails(
        "--replay out --out out --overwrite",
        2,
        "the table being read",
    );
}
