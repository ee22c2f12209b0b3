//! `itercomp tune`, on the model, where figures do not vary.

use crate::support::Folder;
use std::collections::HashMap;

const TWO_NESTS: &str = "\
/* Two products. */
double A[48][48], B[48][48], C[48][48], x[48], y[48];

void kernel(void)
{
    for (int i = 0; i < 48; i++)
        for (int j = 0; j < 48; j++)
            for (int k = 0; k < 8; k++)
                C[i][j] += A[i][k] * B[k][j];
    for (int r = 0; r < 48; r++)
        for (int c = 0; c < 48; c++)
            for (int n = 0; n < 4; n++)
                y[r] += A[c][r] * x[c] + n;
}
/* The end. */
";

fn tuned(folder: &Folder, more: &[&str]) -> String {
    let args = [
        "tune",
        "k.c",
        "--evaluator",
        "model",
        "--out",
        "out",
        "--jobs",
        "2",
    ];
    folder.ok(&[&args[..], more].concat()).stdout
}

fn figure(row: &HashMap<String, String>, column: &str) -> f64 {
    row[column].parse().unwrap()
}

fn verdict(folder: &Folder, out: &str) -> serde_json::Value {
    serde_json::from_str(&folder.read(&format!("{out}/verdict.json"))).unwrap()
}

fn without_our_comment(text: &str) -> String {
    let (before, rest) = text
        .split_once("    /* Rewritten by itercomp tune for alpha21064:")
        .unwrap();
    format!("{before}{}", rest.split_once("*/\n").unwrap().1)
}

#[test]
fn both_nests_are_rewritten_and_best_toml_repeats_the_winner() {
    let folder = Folder::new();
    folder.write("k.c", TWO_NESTS);
    let summary = tuned(&folder, &["--budget", "24", "--objective", "cycles"]);
    let (best, text) = (&verdict(&folder, "out")["best"], folder.read("out/best.c"));
    assert!(
        best["figure"].as_f64().unwrap() < 0.6 * best["original"].as_f64().unwrap(),
        "{summary}"
    );
    assert!(
        summary.contains("times as fast, with") && summary.contains("more lines"),
        "{summary}"
    );
    assert!(text.starts_with("/* Two products. */") && text.ends_with("}\n/* The end. */\n"));
    assert!(
        !text.contains("\n                C[i][j] += A[i][k] * B[k][j];\n    for")
            && !text.contains("+ n;\n}"),
        "{text}"
    );
    assert_eq!(
        folder.ok(&["transform", "out/best.toml"]).stdout,
        without_our_comment(&text)
    );
    folder.ok(&["sweep", "out/best.toml", "--out", "again"]);
    assert_eq!(verdict(&folder, "again")["best"]["figure"], best["figure"]);

    // Any row can be made again from the words that name it.
    let point = summary
        .lines()
        .find(|line| line.contains("-> best.c"))
        .unwrap();
    let point: Vec<&str> = point.split(' ').filter(|word| word.contains('=')).collect();
    let again = folder.ok(&["transform", "out/k-tune.toml", "--at", &point.join(" ")]);
    assert_eq!(again.stdout, without_our_comment(&text));
    assert!(
        folder
            .ok(&["best", "out/results.csv"])
            .stdout
            .contains("cycles")
    );
}

#[test]
fn the_same_command_repeats_the_run_and_every_point_is_legal_and_new() {
    let folder = Folder::new();
    folder.write("k.c", TWO_NESTS);
    tuned(&folder, &["--budget", "12"]);
    let first = folder.read("out/results.csv");
    tuned(&folder, &["--budget", "12"]);
    assert_eq!(folder.read("out/results.csv"), first);
    let rows = folder.rows("out/results.csv");
    assert_eq!(rows.iter().filter(|row| row["status"] == "ok").count(), 12);
}

#[test]
fn best_c_keeps_a_bound_and_is_the_original_if_nothing_beats_that() {
    let folder = Folder::new();
    folder.write("k.c", TWO_NESTS);
    tuned(&folder, &["--budget", "6"]);
    let rows = folder.rows("out/results.csv");
    assert!(
        rows.iter()
            .any(|row| figure(row, "code_bytes") > figure(&rows[0], "code_bytes"))
    );
    let summary = tuned(&folder, &["--budget", "6", "--objective", "code_bytes"]);
    assert!(
        summary.contains("best.c is the original") && !summary.contains("-> best.c"),
        "{summary}"
    );
    assert_eq!(folder.read("out/best.c"), TWO_NESTS);
    assert_eq!(folder.ok(&["transform", "out/best.toml"]).stdout, TWO_NESTS);

    let limit = 2.0 * figure(&rows[0], "code_bytes");
    tuned(
        &folder,
        &[
            "--budget",
            "30",
            "--within",
            &format!("code_bytes <= {limit}"),
        ],
    );
    folder.ok(&["sweep", "out/best.toml", "--out", "again"]);
    let again = folder.rows("again/results.csv");
    assert!(
        figure(&again[1], "code_bytes") <= limit
            && figure(&again[1], "edp_js") < figure(&again[0], "edp_js")
    );
}

#[test]
fn it_says_when_overlap_stands_in_the_way_and_the_advice_helps() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "void kernel(double *y, double *A, double *x) {
            for (int i = 0; i < 64; i++) for (int j = 0; j < 64; j++) y[i] += A[j * 64 + i] * x[j];
        }",
    );
    let summary = tuned(&folder, &["--budget", "8"]);
    assert!(
        summary.contains("more may be possible") && summary.contains("--no-alias"),
        "{summary}"
    );
    let before = verdict(&folder, "out")["best"]["figure"].as_f64();
    assert!(!tuned(&folder, &["--budget", "8", "--no-alias"]).contains("more may be possible"));
    assert!(verdict(&folder, "out")["best"]["figure"].as_f64() < before);
}

#[test]
fn with_no_machine_it_tunes_for_this_one() {
    let folder = Folder::new();
    folder.write("k.c", TWO_NESTS);
    let run = folder.ok(&[
        "tune",
        "k.c",
        "--budget",
        "2",
        "--set",
        "evaluator.max_time_s=0.01",
    ]);
    assert!(
        run.stdout.starts_with("k-tune: 2 points on native"),
        "{}",
        run.stdout
    );
    assert!(folder.path("notebooks-out/k-tune/best.c").exists());
}

#[test]
fn wrong_input_is_named() {
    let folder = Folder::new();
    folder
        .write("k.toml", "")
        .write("k.c", "int kernel(int a) { return a + 1; }");
    folder.fails(&["tune", "k.toml"], 2, &["takes a source file"]);
    folder.fails(
        &["tune", "k.c", "--function", "kernel", "--arg", "a=1"],
        2,
        &["loop"],
    );
    folder
        .write("k.c", TWO_NESTS)
        .write("out/best.toml", "# mine");
    folder.fails(
        &["tune", "k.c", "--out", "out"],
        2,
        &["best.toml was not written by itercomp"],
    );
    assert_eq!(folder.read("out/best.toml"), "# mine");
}

#[test]
fn the_model_gets_blocks_without_a_buffer_on_the_heap() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "double A[64][64], B[64][64], C[64][64];
        void kernel(int n) {
            for (int i = 0; i < n; i++) for (int j = 0; j < n; j++) for (int k = 0; k < n; k++) C[i][j] += A[i][k] * B[k][j];
        }",
    );
    let summary = tuned(&folder, &["--budget", "3", "--arg", "n=24"]);
    assert!(
        summary.contains(": 3 ok\n") && summary.contains("- hold blocks of"),
        "{summary}"
    );
}

#[test]
fn a_tile_that_is_of_no_use_is_not_named_as_the_obstacle() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "void kernel(float *m, float *x) {
            for (int i = 0; i < 4; i++) {
                m[i] = 0;
                for (int j = 0; j < 6; j++) for (int k = 0; k < 8; k++) m[i] += x[j * 32 + i * 8 + k];
            }
        }",
    );
    let summary = tuned(&folder, &["--budget", "1"]);
    assert!(
        summary.contains("--no-alias") && !summary.contains("cannot tile"),
        "{summary}"
    );
}

#[test]
fn a_step_that_changed_nothing_is_not_told() {
    let folder = Folder::new();
    // The loops slide along `x`, but what is read under a test cannot be carried.
    folder.write(
        "k.c",
        "int x[80], y[64];
        void kernel(void) {
            for (int i = 0; i < 64; i++) for (int j = 0; j < 16; j++) if (j != 3) y[i] += x[i + j];
        }",
    );
    let summary = tuned(&folder, &["--budget", "2"]);
    assert!(
        summary.contains("plan=window-i") && summary.contains("- unroll and jam i"),
        "{summary}"
    );
    assert!(!(summary + &folder.read("out/best.c")).contains("carry"));
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn the_budget_limits_the_screen_too() {
    let folder = Folder::new();
    folder.write("k.c", TWO_NESTS);
    let run = folder.ok(&["tune", "k.c", "--evaluator", "binary", "--budget", "1"]);
    assert!(run.stdout.contains("screened 10 points"), "{}", run.stdout);
}

#[test]
fn a_split_at_a_pivot_is_told_in_words() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "int D[24][24];
        void kernel(void) {
            for (int k = 0; k < 24; k++) for (int i = 0; i < 24; i++) for (int j = 0; j < 24; j++) D[i][j] ^= D[i][k] & 5;
        }",
    );
    let summary = tuned(&folder, &["--budget", "4"]);
    assert!(
        summary.contains("- split j at k\n    - peel the first iteration of j.2\n"),
        "{summary}"
    );
}
