//! Kernels whose own OpenMP directives have a race.

use crate::support::{Folder, NATIVE, words};
use std::process::Command;

/// The counter `j` is shared, as is harmless in a build without OpenMP.
const SHARED_COUNTER: &str = "double a[40][40];\nvoid kernel(void) {\n    int i, j;\n\
    #pragma omp parallel for\n    for (i = 0; i < 40; i++)\n        for (j = 0; j < 40; j++) a[i][j] += i;\n}\n";

/// What it leaves depends on the process, but only where a team has several threads. No look at it can tell.
const UNSTEADY: &str = "#include <omp.h>\n#include <sys/syscall.h>\n#include <unistd.h>\nint a[40], last;\n\
    void kernel(void) {\n#pragma omp parallel for num_threads(2)\n\
    for (int k = 0; k < 2; k++) if (k == 1 && omp_get_num_threads() > 1) last = syscall(SYS_gettid);\n\
    for (int i = 0; i < 40; i++) a[i] += last;\n}\n";

fn summary(kernel: &str, flags: &str) -> String {
    let folder = Folder::new();
    folder
        .write("k.c", kernel)
        .rewrites(&format!("{NATIVE} {flags}"))
        .stdout
}

#[test]
fn directives_with_a_plain_race_are_off_unless_the_flags_ask() {
    let said = summary(SHARED_COUNTER, "");
    assert!(said.contains("built without OpenMP"), "{said}");
    assert!(
        said.contains("k.c:4") && said.contains("`private(j)`"),
        "{said}"
    );
    assert!(!summary(SHARED_COUNTER, "-- -fno-openmp").contains("race"));
    let alone = SHARED_COUNTER.replace("parallel for", "parallel for if(0)");
    assert!(!summary(&alone, "").contains("race"));
}

#[test]
#[ignore = "needs libgomp1"]
fn on_threads_it_is_named_and_the_advice_works() {
    let said = summary(SHARED_COUNTER, "-- -fopenmp");
    assert!(
        said.contains("ran on one thread") && said.contains("`private(j)`"),
        "{said}"
    );
    let mended = SHARED_COUNTER.replace("parallel for", "parallel for private(j)");
    assert!(!summary(&mended, "-- -fopenmp").contains("race"));
}

#[test]
#[ignore = "needs libgomp1"]
fn a_race_in_a_callee_is_found() {
    let kernel = "double a[40], t;\nstatic void scale(void) {\n#pragma omp for\n\
        for (int i = 0; i < 40; i++) { t = a[i] * 2; a[i] += t; } }\n\
        void kernel(void) {\nfor (int k = 0; k < 5; k++) {\n#pragma omp parallel\nscale(); } }\n";
    assert!(summary(kernel, "-- -fopenmp").contains("race for `t`"));
}

#[test]
#[ignore = "needs libgomp1"]
fn an_original_that_differs_from_itself_makes_no_variant_wrong() {
    let said = summary(UNSTEADY, "-- -fopenmp");
    assert!(
        said.contains("differs from itself") && said.contains("last`"),
        "{said}"
    );
}

#[test]
#[ignore = "needs libgomp1"]
fn what_varies_in_one_variable_excuses_no_difference_in_another() {
    // No proof sees the alias within an archive. Threads that take turns break the chain through it.
    let kernel = UNSTEADY
        .replace("int a[40], last;", "extern int a[40], view[40]; int last;")
        .replace(
            "0; i < 40; i++) a[i] += last",
            "1; i < 40; i++) a[i] = view[i - 1] + 1",
        );
    let experiment = "[kernel]\nsource = 'k.c'\nsources = ['libboth.a']\n[compiler]\nflags = ['-fopenmp']\n\
        [[transform]]\nkind = 'pragma'\nloop = 'i'\ntext = 'omp parallel for schedule(static, 1) num_threads(2)'\n";
    let folder = Folder::new();
    folder
        .write("k.c", kernel)
        .write("k.toml", experiment)
        .write(
            "both.c",
            "int a[40]; extern int view[40] __attribute__((alias(\"a\")));\n",
        );
    let mut compile = Command::new("sh");
    assert!(
        compile
            .args(["-c", "cc -c both.c && ar rcs libboth.a both.o"])
            .current_dir(folder.path(""))
            .status()
            .unwrap()
            .success()
    );
    let sweep = words("sweep k.toml --evaluator native --out out");
    folder.fails(&sweep, 1, &["the variant differs from the original"]);
}
