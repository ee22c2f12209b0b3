//! Data that point to functions, and captured state that the kernel's file does not declare.

use crate::support::{Folder, NATIVE, ONE_POINT, words};

const HEADER: &str = "#include <stdlib.h>\n\
    struct net { int (*act)(int); int count, values[9]; };\n\
    void kernel(struct net *), set_pool(int *); int *take(void), negated(int);\n";

/// It aborts unless the pointers lead to the program's own functions.
const THROUGH_POINTERS: &str = "#include \"k.h\"\nint (*hook)(int);\n\
    void kernel(struct net *net) {\n\
    for (int i = 0; i < net->count; i++) net->values[i] = hook(net->act(i));\n\
    if (net->values[8] != -24) abort(); }\n";
const SETS_POINTERS: &str = "#include \"k.h\"\nextern int (*hook)(int);\n\
    static int tripled(int x) { return 3 * x; }\n\
    int main(void) { struct net net = {tripled, 9}; hook = negated; kernel(&net); }\n";

const ALLOCATES: &str = "#include \"k.h\"\n\
    void kernel(struct net *net) {\n\
    for (int i = 0; i < net->count; i++) *take() = i;\n\
    if (*take() != 77) abort(); }\n";
const POOL: &str = "static int *next; int stride;\n\
    void set_pool(int *pool) { next = pool; stride = 2; }\nint *take(void) { return next += stride; }\n";
const FILLS_POOL: &str = "#include \"k.h\"\n\
    int main(void) { static int pool[30] = {[20] = 77}; struct net net = {0, 9}; set_pool(pool); kernel(&net); }\n";

const TABLES: &str = "#include <stdlib.h>\nint a[9];\n\
    static int up(int x) { return x + 1; }\nstatic int twice(int x) { return 2 * x; }\n\
    int (*const steps[2])(int) = {up, twice};\nint (*last)(int) = twice;\n\
    void kernel(void) { for (int i = 0; i < 9; i++) a[i] = last(steps[i % 2](i));\n if (a[7] != 28) abort(); }\n";

fn program(kernel: &str, main: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write("k.c", kernel)
        .write("k.h", HEADER)
        .write("app/k.h", HEADER);
    folder.write("app/main.c", main).write("app/pool.c", POOL);
    folder.write("app/negated.c", "int negated(int x) { return -x; }\n");
    folder
}

fn each_runs(evaluator: &str) {
    let folder = program(THROUGH_POINTERS, SETS_POINTERS);
    let command = format!("{ONE_POINT} {evaluator} --arg net.count=9");
    folder.fails(
        &words(&command),
        1,
        &["the original fails", "`--capture`", "`--source FILE`"],
    );
    let captured = format!("{evaluator} --capture --source app");
    folder.rewrites(&captured);
    program(ALLOCATES, FILLS_POOL).rewrites(&captured);
    program(TABLES, "").rewrites(evaluator);
}

#[test]
fn a_crash_on_made_up_data_points_to_a_capture_that_works() {
    each_runs(NATIVE);
}

#[test]
#[ignore = "needs gcc-arm-none-eabi and libnewlib-arm-none-eabi"]
fn a_microcontroller_gets_them_too() {
    each_runs("--machine cortex-m4f");
}

#[test]
fn the_model_gets_the_state_of_other_files() {
    program(ALLOCATES, FILLS_POOL).rewrites("--capture --source app");
}

#[test]
fn an_argument_may_point_to_another_file_s_function() {
    let kernel = "#include <stdlib.h>\nint a[9];\n\
        void kernel(int (*f)(int)) { for (int i = 0; i < 9; i++) a[i] = f(i);\n if (a[8] != 24) abort(); }\n";
    let main = "void kernel(int (*)(int));\nstatic int tripled(int x) { return 3 * x; }\n\
        int main(void) { kernel(tripled); }\n";
    program(kernel, main).rewrites(&format!("{NATIVE} --capture --source app"));
}
