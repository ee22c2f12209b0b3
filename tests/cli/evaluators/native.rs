//! `native`. No test here depends on how long anything takes: where figures matter, a script prints them.

use super::{figure, sweep, users_folder, write_script};
use crate::support::{Folder, words};

const UNROLL: &str = "transform = [{ kind = 'unroll', loop = 'i', factor = 2 }]";

#[test]
fn it_times_every_variant_and_the_leaders_again() {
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
                && figure(&row, "repeats") >= 3.0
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

/// A compiler that runs `script` in place of linking a program that is timed.
fn fake_compiler(folder: &Folder, script: &str) {
    let body = format!(
        "case \"$*\" in *'-o kernel'*) ;; *) exec cc \"$@\";; esac
program() {{ printf '#!/bin/sh\\n%s\\n' \"$1\" > kernel; chmod +x kernel; }}\n{script}"
    );
    write_script(folder, "fake-cc", &body);
}

#[test]
fn a_slow_point_is_timed_once_and_a_far_slower_one_is_cut_off() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "double x[999];\nvoid kernel(void) { for (int i = 0; i < 999; i++) x[i] += 1; }\n",
    );
    fake_compiler(
        &folder,
        r#"case $(grep -c 'x\[i' harness.c) in 1) program 'echo ns 100';; 3|4) program 'echo ns 300';; *) program 'echo; echo cut';; esac"#,
    );
    folder.write("x.toml", "kernel.source = 'k.c'\nspace.by = [1, 3, 9]\ncompiler.program = './fake-cc'\nevaluator.leaders = 0\ntransform = [{ kind = 'unroll', loop = 'i', factor = '$by' }]");
    let rows = sweep(&folder, "native", &["--jobs", "1"]);
    let cells = |column: &str| Vec::from_iter(rows.iter().map(|row| row[column].clone()));
    assert_eq!(cells("status"), ["original", "ok", "ok", "timeout"]);
    assert!(figure(&rows[1], "repeats") >= 3.0 && figure(&rows[2], "repeats") == 1.0);
    assert_eq!(figure(&rows[2], "time_s"), 3e-7);
    assert_eq!(rows[2]["time_spread_s"], "", "one call has no spread");
    assert!(rows[3]["note"].starts_with("cut off after"));
}

#[test]
fn the_harness_shows_its_compiler_what_the_file_does() {
    let kernel = "void kernel(int k, int *a, int *b) { for (int i = 0; i < 99; i++) a[i] = b[i] + k * k * g; }";
    let assembly = |before: &str, main: &str| {
        let folder = Folder::new();
        let spare = "int spare(int x) { return x + 54321; }";
        let main = format!("int main(int count, char **words) {{ {main} return count; }}");
        let head = "#include <stdlib.h>\nint *get(void); void use(int *);";
        folder.write(
            "k.c",
            format!("{head}\n{before} {kernel}\n{spare}\n{main}\n"),
        );
        let args = "kernel = { source = 'k.c', args = { k = 111, g = 2 } }";
        let brief = "evaluator = { max_time_s = 0.001, leaders = 0 }";
        folder.write("x.toml", format!("{args}\n{brief}\n{UNROLL}"));
        sweep(&folder, "native", &["--keep"]);
        let assembly = folder.read("out/variants/native/original/variant.s");
        assert!(!assembly.contains("54321") && !assembly.contains("itercomp_main"));
        (
            assembly.contains("24642"),
            assembly.contains("itercomp_lend"),
        )
    };
    let (fixed, call) = ("static int g = 2; static", "kernel(k, get(), get());");
    let allocated = "int *a = malloc(400), *b = malloc(400); use(b); kernel(111, a, b); use(a);";
    assert_eq!(assembly(fixed, allocated), (true, true));
    assert_eq!(
        assembly(fixed, &format!("int k = 111; {call}")),
        (true, false)
    );
    assert_eq!(
        assembly(fixed, &format!("int k = count; {call}")),
        (false, false)
    );
    let main = "int *a = get(), *b = get(); g = 2; kernel(111, a, b);";
    assert_eq!(assembly("int g; static", main), (true, false));
    let main = "kernel(111, get(), get());";
    assert_eq!(assembly("int g = 2; static", main), (false, false));
}

/// A run in which the harness finds the variant twice as fast. `own` builds the user's program, where
/// `$NS` is 50 for the variant and 100 for the original.
fn summary(main: &str, own: &str) -> (Folder, String) {
    let folder = Folder::new();
    let kernel = "double x[99];\nvoid kernel(int n) { for (int i = 0; i < n; i++) x[i] += 1; }";
    folder.write("k.c", format!("{kernel}\n{main}\n"));
    let script = format!(
        "NS=100; grep -q 'i + 1' harness.c && NS=50
if grep -q itercomp_enter harness.c; then {own}; else program \"echo ns $NS\"; fi"
    );
    fake_compiler(&folder, &script);
    let keys = "kernel = { source = 'k.c', args.n = 99 }\ncompiler.program = './fake-cc'\nevaluator.max_time_s = 0.001";
    folder.write("x.toml", format!("{keys}\nobjective = 'time_s'\n{UNROLL}"));
    let run = folder.ok(&words("sweep x.toml --out out --evaluator native"));
    (folder, run.stdout)
}

const MAIN: &str = "int main(void) { kernel(99); return 0; }";

#[test]
fn a_winner_that_loses_in_the_users_program_is_no_gain() {
    let reporting = |ns: &str| format!("program \"echo 1 {ns} > \\$ITERCOMP_REPORT\"");
    let broken = format!("[ $NS = 100 ] && {}", reporting("1"));
    for (own, outcome, said) in [
        (
            reporting("$NS"),
            "confirmed",
            "a call takes 50.00 ns, and the original's 100.0 ns",
        ),
        (
            reporting("$((200 - NS))"),
            "lost",
            "gains nothing in your own program",
        ),
        (broken, "broken", "own program fails with the winner"),
    ] {
        let (folder, summary) = summary(MAIN, &own);
        let is_gain = outcome == "confirmed";
        assert_eq!(summary.contains("in the harness only"), !is_gain);
        for text in [summary, folder.ok(&["best", "out"]).stdout] {
            assert!(text.contains(said), "{text}");
            assert_eq!(text.contains("keep your file as it is"), !is_gain, "{text}");
        }
        let verdict: serde_json::Value =
            serde_json::from_str(&folder.read("out/verdict.json")).unwrap();
        assert_eq!(verdict["best"]["confirmation"]["outcome"], outcome);
        assert_eq!(verdict["best"]["beats_original"], is_gain);
    }
}

#[test]
fn the_summary_says_why_the_users_program_was_not_tried() {
    for (main, why) in [
        ("", "k.c has no `main`"),
        (
            "void other(void); int main(void) { other(); kernel(99); }",
            "`other`",
        ),
        (
            "int main(int count, char **_) { if (count < 2) return 3; kernel(99); }",
            "exited with 3",
        ),
        ("int main(void) { kernel(50); }", "another `n`"),
    ] {
        let (_, summary) = summary(main, "exec cc \"$@\"");
        let line = summary.lines().find(|line| line.contains("not confirmed"));
        assert!(line.is_some_and(|line| line.contains(why)), "{summary}");
    }
}

#[test]
fn the_advice_for_a_program_that_does_not_link_works() {
    let main = "void other(void); int main(void) { other(); kernel(99); }";
    let (folder, summary) = summary(main, "exec cc \"$@\"");
    assert!(summary.contains("--source"), "{summary}");
    folder.write("other.c", "void other(void) {}\n");
    let again = "sweep x.toml --out again --evaluator native --source other.c";
    let summary = folder.ok(&words(again)).stdout;
    assert!(summary.contains("a call takes"), "{summary}");
}

#[test]
fn a_program_that_never_ends_is_stopped_once_the_kernel_is_timed() {
    let (_, summary) = summary("int main(void) { for (;;) kernel(99); }", "exec cc \"$@\"");
    assert!(summary.contains("a call takes"), "{summary}");
}

#[test]
fn the_timers_compile_without_warnings() {
    let folder = crate::support::repository("src/explore/evaluate/native");
    let mut compiler = std::process::Command::new("cc");
    compiler.args(words(
        "-Wall -Wextra -Werror -fsyntax-only timer.c stopwatch.c",
    ));
    assert!(compiler.current_dir(folder).status().unwrap().success());
}
