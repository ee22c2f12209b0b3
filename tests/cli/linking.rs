//! Kernels that span files, and those that read clocks.

use crate::support::{Folder, NATIVE, Run, words};
use std::process::Command;

const CALLER: &str = "double a[100];\ndouble scale(double);\n\
    void kernel(void) {\n    for (int i = 0; i < 100; i++)\n        a[i] = scale(a[i]);\n}\n";
const CALLEE: &str = "double scale(double x) { return 2 * x; }\nint main(void) { return 0; }\n";

fn with_callee() -> Folder {
    let folder = Folder::new();
    folder.write("k.c", CALLER).write("lib/other.c", CALLEE);
    folder
}

/// Sweeps `k.c` at one point, which must be verified and be a rewrite. Gives the summary.
#[track_caller]
fn sweep(folder: &Folder, options: &str) -> String {
    let command = format!("sweep k.c --set unroll=[4] --out o --overwrite {options}");
    let summary = folder.ok(&words(command.trim())).stdout;
    assert!(summary.contains("verified: run beside"), "{summary}");
    assert_ne!(folder.read("o/best.c"), folder.read("k.c"));
    summary
}

fn cc(folder: &Folder, command: &str) {
    let words = words(command);
    let run = Run::of(
        Command::new(words[0])
            .args(&words[1..])
            .current_dir(folder.path("")),
    );
    assert_eq!(run.status, Some(0), "{}", run.stderr);
}

fn instructions(folder: &Folder) -> f64 {
    folder.rows("o/results.csv")[0]["instructions"]
        .parse()
        .unwrap()
}

#[test]
fn a_missing_callee_is_named_and_the_advice_works() {
    let folder = with_callee();
    for evaluator in ["--evaluator model", NATIVE] {
        let command = format!("sweep k.c --set unroll=[4] --out o --overwrite {evaluator}");
        folder.fails(&words(&command), 2, &["k.c:5", "`scale`", "--source FILE"]);
        sweep(&folder, &format!("{evaluator} --source lib/other.c"));
    }
    sweep(&folder, "--source lib");
    folder.fails(&words("sweep k.c --source absent.c"), 2, &["absent.c"]);
    folder.write("broken.c", "double scale(double x) { return y; }\n");
    folder.fails(&words("sweep k.c --source broken.c"), 2, &["broken.c:1"]);
}

#[test]
fn objects_and_libraries_serve_the_evaluators_that_link() {
    let folder = with_callee();
    folder.write("lib/other.c", CALLEE.lines().next().unwrap());
    cc(&folder, "cc -fPIC -c lib/other.c -o other.o");
    cc(&folder, "ar rc lib/libstatic.a other.o");
    cc(&folder, "cc -shared other.o -o lib/libshared.so");
    let missing = words("sweep k.c --out o -- -Llib -lstatic");
    folder.fails(&missing, 2, &["--evaluator native -- -lNAME"]);
    for way in [
        "--source other.o",
        "-- -Llib -lstatic",
        "-- -L lib -lshared",
        "-- lib/libstatic.a",
    ] {
        sweep(&folder, &format!("{NATIVE} {way}"));
    }
}

#[test]
fn a_library_s_function_outside_the_loops_really_runs() {
    let folder = Folder::new();
    let library = "static double *table;\nvoid prepare(void) { static double own[1] = {3}; table = own; }\n\
        double look(void) { return *table; }\n";
    let kernel = "void prepare(void); double look(void); double a[50];\n\
        void kernel(void) { prepare(); for (int i = 0; i < 50; i++) a[i] *= look(); }\n";
    folder.write("l.c", library).write("k.c", kernel);
    cc(&folder, "cc -fPIC -shared l.c -o libl.so");
    sweep(&folder, &format!("{NATIVE} -- -L. -ll"));
}

#[test]
fn a_database_gives_the_other_files_with_their_own_flags() {
    let folder = with_callee();
    let callee = "#include <factor.h>\n#ifdef KERNEL\n#error\n#endif\ndouble third(double);\n\
        double scale(double x) { return FACTOR * third(x); }\n";
    folder
        .write("lib/other.c", callee)
        .write(
            "lib/third.c",
            "double third(double x) { return x + STEP; }\n",
        )
        .write("lib/unused.c", "this is not C\n")
        .write("lib/inc/factor.h", "#define FACTOR 3\n");
    let entry = |file: &str, flags: &str| {
        format!(r#"{{"directory": "..", "file": "{file}", "command": "cc {flags} -c {file}"}}"#)
    };
    let entries = [
        entry("lib/unused.c", ""),
        entry("k.c", "-DKERNEL"),
        entry("lib/other.c", "-Ilib/inc"),
        entry("lib/third.c", "-DSTEP=2"),
    ];
    folder.write(
        "build/compile_commands.json",
        format!("[{}]", entries.join(",")),
    );
    sweep(&folder, "--compile-commands build");
    sweep(&folder, &format!("--compile-commands build {NATIVE}"));
}

/// The callee's file has a counter of its own with the name of the kernel's array, and a table that
/// bounds the loop.
fn with_shared_state() -> Folder {
    let folder = Folder::new();
    let kernel = "extern const int trips[2]; int calls; int a[300]; int next(int);\n\
        void kernel(void) { for (int i = 0; i < trips[1]; i++) a[i] = next(calls); }\n";
    let other = "const int trips[2] = {1, TRIPS}; extern int calls; static int a = 5;\n\
        int next(int x) { calls++; return x + a++; }\n";
    folder.write("k.c", kernel).write("other.c", other);
    folder
}

#[test]
fn tables_and_state_of_another_file_are_the_real_ones() {
    let folder = with_shared_state();
    sweep(&folder, "--source other.c -D TRIPS=100");
    let fewer = instructions(&folder);
    // The stored figures must not outlive an edit of the other file.
    folder.write("other.c", folder.read("other.c").replace("TRIPS", "300"));
    sweep(&folder, "--source other.c -D TRIPS=100");
    assert!((2.7..3.1).contains(&(instructions(&folder) / fewer)));
}

#[test]
fn a_callee_of_another_file_is_reordered_only_if_it_may_be() {
    let folder = Folder::new();
    let kernel = "double a[20][20]; double f(double);\nvoid kernel(void) {\n\
        for (int i = 0; i < 20; i++) for (int j = 0; j < 20; j++) a[i][j] = f(a[i][j]); }\n";
    let experiment =
        "[kernel]\nsource = 'k.c'\n[[transform]]\nkind = 'tile'\nloops = ['i', 'j']\nsize = 4\n";
    folder
        .write("k.c", kernel)
        .write("k.toml", experiment)
        .write("pure.c", "double f(double x) { return x + 1; }\n")
        .write(
            "counting.c",
            "double f(double x) { static int n; return x + n++; }\n",
        );
    folder.ok(&words("transform k.toml --source pure.c"));
    assert_eq!(
        folder
            .run(&words("transform k.toml --source counting.c"))
            .status,
        Some(3)
    );
}

const INLINE: &str = "inline int twice(int x) { return 2 * x; }\n\
    extern inline void kernel(int a[40]) { for (int i = 0; i < 40; i++) a[i] = twice(a[i]); }\n";

#[test]
fn inline_kernels_and_helpers_get_bodies() {
    let folder = Folder::new();
    for text in [INLINE, &INLINE.replace("extern ", "")] {
        sweep(folder.write("k.c", text), "");
    }
}

/// Each reads the time, or something else that changes, outside its loop.
const TIMED: [&str; 4] = [
    "#include <sys/time.h>\nstruct stamps { struct timeval t0, t1; }; double a[100];\n\
     void kernel(struct stamps *s) { gettimeofday(&s->t0, 0);\n\
     for (int i = 0; i < 100; i++) a[i] += 1; gettimeofday(&s->t1, 0); }\n",
    "#include <time.h>\n#include <stdio.h>\nfloat a[100];\nlong kernel(void) { clock_t start = clock();\n\
     for (int i = 0; i < 100; i++) a[i] += 1; printf(\"%ld\\n\", (long)start); return clock() - start; }\n",
    "#include <time.h>\n#include <stdlib.h>\nfloat a[100];\nvoid kernel(void) { srand(time(0)); a[0] = rand();\n\
     for (int i = 1; i < 100; i++) a[i] += a[i - 1]; }\n",
    "float wtime(void); float a[100], spent;\nvoid kernel(void) { float start = wtime();\n\
     for (int i = 0; i < 100; i++) a[i] *= 3; spent = wtime() - start; }\n",
];

#[test]
fn clocks_do_not_make_a_variant_wrong() {
    let folder = Folder::new();
    for text in TIMED {
        let summary = sweep(folder.write("k.c", text), "");
        assert!(!summary.contains("not compared"), "{summary}");
    }
}

#[test]
fn what_varies_by_itself_is_left_out_and_named() {
    let folder = Folder::new();
    let text = "#include <sys/random.h>\nfloat a[100]; long long salt;\n\
        void kernel(void) { getrandom(&salt, sizeof salt, 0); for (int i = 0; i < 100; i++) a[i] += 1;\n\
        salt |= 1; }\n";
    let summary = sweep(folder.write("k.c", text), "");
    assert!(summary.contains("not compared: `salt`"), "{summary}");
}

#[test]
#[ignore = "needs gcc-arm-none-eabi and libnewlib-arm-none-eabi"]
fn all_of_it_works_on_a_microcontroller() {
    let (folder, machine) = (with_callee(), "--machine cortex-m4f");
    let missing = words("sweep k.c --out o --machine cortex-m4f");
    folder.fails(&missing, 2, &["k.c:5", "`scale`", "--source FILE"]);
    sweep(&folder, &format!("{machine} --source lib/other.c"));
    let with_string = "const char *name; int a[90];\n\
        void kernel(void) { for (int i = 0; i < 90; i++) a[i] += i; name = \"moved by the code\"; }\n";
    sweep(folder.write("k.c", with_string), machine);
    for text in TIMED
        .into_iter()
        .chain([INLINE, &INLINE.replace("extern ", "")])
    {
        sweep(folder.write("k.c", text), machine);
    }
    sweep(
        &with_shared_state(),
        &format!("{machine} --source other.c -D TRIPS=100"),
    );
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu, libc6.1-dev-alpha-cross and valgrind"]
fn sources_serve_the_cross_compiler_and_commands() {
    for evaluator in ["binary", "command"] {
        let options = format!("--evaluator {evaluator} --source other.c -D TRIPS=100");
        sweep(&with_shared_state(), &options);
    }
}

#[test]
fn other_languages_are_named_and_the_advice_works() {
    let folder = Folder::new();
    let text = "namespace n { int a[9]; }\nvoid kernel() { for (int &x : n::a) x++; }\n";
    folder.write("k.cpp", text).write("k.txt", INLINE);
    for command in [
        "sweep k.cpp",
        "loops k.cpp",
        "search k.cpp",
        "transform k.cpp",
    ] {
        folder.fails(&words(command), 2, &["k.cpp", "C++", "`.c` file"]);
    }
    folder.fails(&words("sweep k.txt"), 2, &["k.txt", "end its name in `.c`"]);
    sweep(folder.write("k.c", INLINE), "");
}
