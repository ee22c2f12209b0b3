//! Arguments and data from a run of the user's own program.

use crate::support::{Folder, words};

/// Each kernel ends in a check of its results. So a run on other data than the program's fails, on
/// whichever target it is.
const HEAD: &str = "#include <stdio.h>\n#include <stdlib.h>\n#include <stdint.h>\n#include <string.h>\n\
    #define EXPECT(holds) if (!(holds)) abort()\n";

/// Sizes from the command line, values from a file, and the rows of a ragged matrix on the heap.
const RAGGED: &str = r#"
struct table { char tag; long rows; short *lengths; long **cells; void *weights; };
static long total;
void kernel(const struct table *t, double scale) {
    const float *weights = t->weights;
    for (int i = 0; i < t->rows; i++)
        for (int j = 0; j < t->lengths[i]; j++)
            total += t->cells[i][j] * (long)(weights[i] * scale);
    EXPECT(total == 1000 - 2 * 7 * (1 + 2 * 2 + 3 * 3 + 4 * 4 + 5 * 5) && t->tag == 'x');
}
int main(int count, char **words) {
    FILE *file = count == 3 ? fopen(words[2], "r") : 0;
    long value;
    if (!file || fscanf(file, "%ld", &value) != 1) { fputs("usage: k ROWS FILE\n", stderr); return 1; }
    int rows = atoi(words[1]);
    short lengths[rows];
    float *weights = malloc(rows * sizeof *weights);
    struct table t = {'x', rows, lengths, malloc(rows * sizeof(long *)), weights};
    for (int i = 0; i < rows; i++) {
        lengths[i] = weights[i] = i + 1;
        t.cells[i] = malloc((i + 1) * sizeof(long));
        for (int j = 0; j <= i; j++) t.cells[i][j] = value;
    }
    total = 1000;
    kernel(&t, 2);
}
"#;

/// Arguments that overlap each other and a global, an end pointer, a null pointer and a `struct` by value.
const OVERLAPPING: &str = r#"
int shared[20];
struct step { long by; const int *first; };
void kernel(int *to, const int *from, const int *end, const int *bias, int *global, struct step step) {
    for (int i = 0; i < end - from; i++) to[i] = from[i] + (bias ? bias[i] : step.by);
    *global = 5;
    EXPECT(to[14] == 46 && shared[3] == 5 && to[-1] == 1 && step.first == from);
}
int main(void) {
    int a[16] = {1};
    kernel(a + 1, a, a + 15, 0, shared + 3, (struct step){3, a});
}
"#;

/// A ring of nodes, and a `struct` that ends in an array and points into itself.
const LINKED: &str = r#"
struct node { struct node *next; long value; };
struct packet { long count; short *last; short items[]; };
struct node *ring;
static long after(int steps) { struct node *at = ring; while (steps--) at = at->next; return at->value; }
long kernel(struct packet *p) {
    long sum = 0;
    for (int i = 0; i < p->count; i++) sum += after(i) * p->items[i];
    p->items[29] = 9;
    EXPECT(sum == 3 * 2 * 45 && *p->last == 9);
    return sum;
}
int main(void) {
    struct node *first = 0;
    for (int i = 0; i < 10; i++) {
        struct node *own = malloc(sizeof *own);
        *own = (struct node){ring, i};
        ring = own;
        first = first ? first : own;
    }
    first->next = ring;
    struct packet *p = malloc(sizeof *p + 30 * sizeof(short));
    p->count = 30, p->last = &p->items[29];
    for (int i = 0; i < 30; i++) p->items[i] = 2;
    kernel(p);
}
"#;

const CALLED_THRICE: &str = r#"
void kernel(int n, float *a) { for (int i = 0; i < n; i++) a[i] += 1; }
int main(void) { static float a[900]; int step = 0; scanf("%d", &step); for (int k = 1; k <= 3; k++) kernel(k * step, a); }
"#;

fn program(text: &str) -> Folder {
    let folder = Folder::new();
    folder
        .write("k.c", [HEAD, text].concat())
        .write("in.txt", "-7\n");
    folder
}

/// Sweeps `kernel` at one point, which must be verified. Gives the original's instructions, if they are counted.
#[track_caller]
fn sweep(folder: &Folder, options: &str, more: &[&str]) -> f64 {
    let command = format!(
        "sweep k.c --function kernel --set space.unroll=[2] --set space.tile=[0] --out o --overwrite {options}"
    );
    let summary = folder.ok(&[&words(command.trim()), more].concat()).stdout;
    assert!(summary.contains("verified: run beside"), "{summary}");
    let rows = folder.rows("o/results.csv");
    rows[0]
        .get("instructions")
        .and_then(|cell| cell.parse().ok())
        .unwrap_or(0.0)
}

fn sweep_each_program(options: &str) {
    sweep(&program(RAGGED), options, &["--capture=5 in.txt"]);
    sweep(&program(OVERLAPPING), options, &["--capture"]);
}

#[test]
fn the_kernel_gets_the_program_s_data() {
    sweep_each_program("");
    sweep(
        &program(LINKED),
        "--capture --evaluator native --set evaluator.max_time_s=0.01",
        &[],
    );
}

#[test]
#[ignore = "needs gcc-arm-none-eabi and libnewlib-arm-none-eabi"]
fn a_microcontroller_gets_it_in_its_own_layout() {
    sweep_each_program("--machine cortex-m4f");
    sweep(&program(LINKED), "--capture --machine cortex-m4f", &[]);
    let folder = program(
        &CALLED_THRICE
            .replace("int n", "long n")
            .replace("k * step", "1L << 40"),
    );
    let command = words("sweep k.c --function kernel --capture --machine cortex-m4f");
    folder.fails(&command, 2, &["1099511627776", "`--arg n=100`"]);
    sweep(&folder, "--capture --machine cortex-m4f --arg n=100", &[]);
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn the_cross_compiler_s_code_gets_it() {
    sweep_each_program("--evaluator binary");
}

#[test]
fn the_saved_experiment_captures_the_same_again() {
    let folder = program(RAGGED);
    folder.fails(
        &words("sweep k.c --function kernel --capture"),
        2,
        &["never calls `kernel`", "usage: k ROWS", "--capture='"],
    );
    sweep(&folder, "", &["--capture=5 in.txt"]);
    let first = folder.read("o/results.csv");
    let again = folder.ok(&words("sweep o/k.toml --out o"));
    assert!(!again.stderr.contains("changed"), "{}", again.stderr);
    assert_eq!(folder.read("o/results.csv"), first);
    folder.ok(&words(
        "sweep o/k.toml --out n --evaluator native --set evaluator.max_time_s=0.01",
    ));
}

#[test]
fn a_call_can_be_chosen_and_its_arguments_overridden() {
    let folder = program(CALLED_THRICE);
    folder.write("step.txt", "100\n");
    let command = words("sweep k.c --function kernel --capture-stdin step.txt --capture-call 4");
    folder.fails(&command, 2, &["no call 4", "`--capture-call 3`"]);
    let first = sweep(&folder, "--capture-stdin step.txt", &[]);
    let third = sweep(&folder, "--capture-stdin step.txt --capture-call 3", &[]);
    assert!((2.5..3.1).contains(&(third / first)), "{first} {third}");
    assert_eq!(
        sweep(&folder, "--capture-stdin step.txt --arg n=300", &[]),
        third
    );
    let too_many = words("sweep k.c --function kernel --capture --arg n=901");
    folder.fails(&too_many, 2, &["`a[i]`", "900"]);
}

#[test]
fn the_program_may_be_in_other_files() {
    let folder = Folder::new();
    let kernel = "extern int limit;\nvoid kernel(const char *text, long double *sum) {\n\
        for (int i = 0; i < limit; i++) *sum += text[i] - '0';\n EXPECT(*sum == 15.25L + 0x1p-58L); }\n";
    let main = "#include \"k.h\"\nint limit;\n\
        int main(void) { long double sum = 0.25L + 0x1p-58L; limit = length(); kernel(\"12345\", &sum); }\n";
    folder
        .write("k.c", [HEAD, kernel].concat())
        .write(
            "app/k.h",
            "void kernel(const char *, long double *); int length(void);\n",
        )
        .write("app/main.c", main)
        .write("app/length.c", "int length(void) { return 5; }\n");
    folder.fails(
        &words("sweep k.c --capture"),
        2,
        &["no file defines `main`", "--source FILE"],
    );
    let partial = words("sweep k.c --capture --source app/main.c");
    folder.fails(&partial, 2, &["`length`", "--source FILE"]);
    sweep(
        &folder,
        "--capture --source app --evaluator native --set evaluator.max_time_s=0.01",
        &[],
    );
}

#[test]
fn one_message_names_all_that_is_missing_and_both_its_ways_work() {
    let folder = program(
        "struct shape { int rows, columns; };\nstatic int area(const struct shape *s) { return s->rows * s->columns; }\n\
         void kernel(const struct shape *s, int times, int *a, int *b) {\n\
         for (int k = 0; k < times; k++) for (int i = 0; i < area(s); i++) a[i] += k;\n\
         b[rand() % 9] = a[0]; }\n\
         int main(void) { struct shape s = {rand() % 2 + 3, 5}; int *a = calloc(s.rows, 20), b[9]; kernel(&s, s.rows, a, b); }\n",
    );
    let said = folder.run(&words("sweep k.c --function kernel")).stderr;
    for name in ["times", "s.rows", "s.columns"] {
        assert!(said.contains(&format!("--arg {name}=100")), "{said}");
    }
    let advice = said
        .split('`')
        .find(|part| part.starts_with("--arg"))
        .unwrap();
    sweep(&folder, &advice.replace("=100", "=10"), &[]);
    assert!(said.contains("`--capture`"), "{said}");
    sweep(&folder, "--capture", &[]);
}

#[test]
fn a_main_with_loops_gets_its_command_line() {
    let folder = program(
        "double a[500];\nint main(int count, char **words) { EXPECT(count == 2); int n = atoi(words[1]);\n\
         for (int i = 0; i < n; i++) a[i] += i;\n EXPECT(a[99] == 99); return 0; }\n",
    );
    folder.fails(
        &words("sweep k.c"),
        2,
        &["`--capture='100' --evaluator native`"],
    );
    let command = "sweep k.c --capture=100 --evaluator native --set evaluator.max_time_s=0.01 --set unroll=[2]";
    assert!(
        folder
            .ok(&words(command))
            .stdout
            .contains("verified: run beside")
    );
}

#[test]
fn a_program_that_crashes_is_reported() {
    let folder = program(&CALLED_THRICE.replace("int step = 0;", "int step = 0; abort();"));
    folder.fails(
        &words("sweep k.c --function kernel --capture"),
        2,
        &["SIGABRT", "before call 1"],
    );
}

#[test]
fn the_shipped_c_has_no_warnings() {
    let files = ["capture/recorder.c", "clocks.c"]
        .map(|name| crate::support::repository("src/lang/harness").join(name));
    let mut compiler = std::process::Command::new("cc");
    let run = crate::support::Run::of(
        compiler
            .args(words("-Wall -Wextra -Werror -fsyntax-only"))
            .args(files),
    );
    assert_eq!(run.status, Some(0), "{}", run.stderr);
}

#[test]
fn the_function_that_the_program_passes_is_the_one_that_is_called() {
    let folder = program(
        "int negated(int x) { return -x; }\nint doubled(int x) { return 2 * x; }\n\
         void kernel(int (*f)(int), int *a) { for (int i = 0; i < 8; i++) a[i] = f(i);\n EXPECT(a[7] == 14); }\n\
         int main(int count, char **words) { int a[8]; kernel(count > 5 ? negated : doubled, a); }\n",
    );
    sweep(
        &folder,
        "--capture --evaluator native --set evaluator.max_time_s=0.01",
        &[],
    );
}

#[test]
fn arguments_that_nobody_gave_pass_the_kernel_s_checks() {
    let folder = program(
        "struct options { int pad, kind; };\nint kernel(const struct options *o, int a[50]) {\n\
         if (o->pad != 0 || o->kind != 3) return -1;\n for (int i = 0; i < 50; i++) a[i] += i; return 0; }\n",
    );
    assert!(sweep(&folder, "", &[]) > 50.0);
}
