//! What a release stored still opens. `tests/released/README.md` says how each file was made.

use crate::support::{Folder, repository, words};
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

/// A scratch copy of the files.
pub fn released() -> Folder {
    let folder = Folder::new();
    let mut copy = Command::new("cp");
    copy.arg("-R").arg(repository("tests/released/."));
    assert!(copy.arg(folder.path("")).status().unwrap().success());
    folder
}

#[test]
fn every_table_opens_whole() {
    let folder = released();
    for table in ["out", "table.parquet", "table.json", "table.t4"] {
        let exported = folder.ok(&["export", table]).stdout;
        assert_eq!(exported, folder.read("out/results.csv"), "{table}");
    }
}

#[test]
fn the_inputs_give_the_same_points_and_columns_in_their_old_folders() {
    for (out, evaluator) in [("out", "model"), ("outside", "command")] {
        let folder = released();
        let table = format!("{out}/results.csv");
        let before = folder.rows(&table);
        folder.ok(&["sweep", "mxm.toml", "--out", out, "--evaluator", evaluator]);
        let after = folder.rows(&table);
        assert_eq!(after.len(), before.len());
        for (old, new) in before.iter().zip(&after) {
            // The note of a row says what in it is an estimate.
            for (column, cell) in old.iter().filter(|(column, _)| *column != "note") {
                assert_eq!(cell.is_empty(), new[column].is_empty(), "{column}");
            }
            for column in ["tile", "unroll", "status", "evaluator"] {
                assert_eq!(old[column], new[column]);
            }
        }
    }
}

#[test]
fn the_list_of_outputs_still_guards_an_edited_file() {
    let folder = released();
    folder.write("out/best.c", "/* mine */");
    folder.fails(
        &words("sweep mxm.toml --out out"),
        2,
        &["was changed after"],
    );
}

#[test]
fn an_adaptive_program_finds_its_catalogue() {
    let folder = released();
    let catalogue = folder.path("catalogue");
    std::fs::set_permissions(&catalogue, PermissionsExt::from_mode(0o700)).unwrap();
    let mut report = folder.command(&words("adapt report adaptive-description.json"));
    let output = report.env("ITERCOMP_ADAPT_CATALOGUE", catalogue).output();
    let text = String::from_utf8(output.unwrap().stdout).unwrap();
    for part in ["multiply, product.c:23", "n=32", "0.025 ms  -DCOPY=1"] {
        assert!(text.contains(part), "{text}");
    }
}

#[test]
fn a_store_keeps_its_rows_and_a_run_says_why_it_cannot_reuse_them() {
    for (out, evaluator) in [("out", "model"), ("outside", "command")] {
        let (folder, store) = (released(), format!("{out}/store.sqlite"));
        let cycles = |table: &str| {
            let rows = folder.rows(table);
            let mut cycles: Vec<String> = rows.iter().map(|row| row["cycles"].clone()).collect();
            cycles.sort();
            cycles
        };
        let before = cycles(&format!("{out}/results.csv"));
        folder.ok(&["export", &store, "--out", "old.csv"]);
        assert_eq!(cycles("old.csv"), before);
        let sweep = ["sweep", "mxm.toml", "--out", out, "--evaluator", evaluator];
        let said = folder.ok(&sweep).stderr;
        assert!(
            said.contains("9 earlier results cannot be reused"),
            "{said}"
        );
        assert!(!folder.ok(&sweep).stderr.contains("reused"));
        folder.ok(&["export", &store, "--all", "--out", "all.csv"]);
        folder.ok(&["export", &store, "--out", "new.csv"]);
        let after = cycles("new.csv");
        assert_eq!(after.len(), before.len());
        let mut both = [before, after].concat();
        both.sort();
        assert_eq!(cycles("all.csv"), both);
    }
}

#[test]
fn a_complete_set_of_shards_merges() {
    let folder = released();
    let merge = words("merge mxm.toml out/shards --out merged");
    let said = folder.ok(&merge).stdout;
    assert!(
        said.contains("the figures are those of itercomp 0.1.0+a4686b"),
        "{said}"
    );
    assert_eq!(
        folder.rows("merged/results.csv"),
        folder.rows("out/results.csv")
    );
    assert!(folder.read("merged/best.c").contains("for"));
    folder.ok(&words("sweep mxm.toml --shard 2/2 --out out"));
    folder.fails(
        &merge,
        2,
        &["2-of-2.json was written by itercomp", "a4686b"],
    );
}
