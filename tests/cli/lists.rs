//! Kernels whose loops are not counted, and data on which they have something to do.

use crate::support::{Folder, ONE_POINT, words};

fn with(kernel: &str) -> Folder {
    let folder = Folder::new();
    folder.write(
        "k.c",
        format!("struct node {{ int key; struct node *next; }};\n{kernel}\n"),
    );
    folder
}

#[test]
fn the_plan_unrolls_a_loop_that_no_variable_names() {
    let folder = with(
        "int kernel(unsigned x) { int ones = 0; while (x) { ones += x & 1; x >>= 1; } return ones; }",
    );
    assert!(
        folder
            .rewrites("--arg x=1000")
            .stderr
            .contains("unroll while")
    );
    let listing = folder.ok(&words("loops k.c")).stdout;
    assert!(listing.contains("while  k.c:2"), "{listing}");
}

#[test]
fn a_list_gets_more_nodes_if_one_leaves_the_loop_idle() {
    with("int kernel(struct node *p) { while (p->next) p = p->next; return p->key; }").rewrites("");
}

#[test]
fn a_key_gets_another_value_if_the_first_node_has_it() {
    with("int kernel(struct node *p, struct node *sought) { while (p && p->key != sought->key) p = p->next; return !p; }").rewrites("");
    with("int a[9]; void kernel(int level) { if (level < 255) return; for (int i = 0; i < 9; i++) a[i] += level; }")
        .rewrites("");
}

#[test]
fn a_start_is_not_asked_for_and_the_advice_for_the_end_works() {
    let folder = with(
        "void kernel(int *a, int start, int end) { for (int i = start; i < end; i++) a[i] += i; }",
    );
    folder.fails(&words(ONE_POINT), 2, &["`--arg end=100`"]);
    folder.rewrites("--arg end=100");
}

#[test]
fn a_number_that_must_equal_another_does() {
    let kernel = "int kernel(int *a, int in, int out, int taps) { if (in != out || taps != 3) return -1;\n\
        for (int i = 0; i < in; i++) a[i] += i; return 0; }";
    with(kernel).rewrites("--arg in=30");
}

#[test]
fn a_member_that_a_loop_counts_up_to_is_still_a_size() {
    let folder = with(
        "int kernel(struct node *p) { int sum = 0; for (int i = 0; i < p->key; i++) sum ^= i * i; return sum; }",
    );
    folder.fails(&words(ONE_POINT), 2, &["--arg p.key=100"]);
    folder.rewrites("--arg p.key=100");
}

#[test]
#[ignore = "needs gcc-arm-none-eabi and libnewlib-arm-none-eabi"]
fn nodes_of_two_types_in_one_pool_are_captured() {
    let folder = with(
        "#include <stdlib.h>\nstruct pair { int key; struct pair *next, *last; };\nstatic long pool[40];\n\
         void kernel(struct pair *first, struct node *p) { int sum = first->key;\n\
         while (p) sum += p->key, p = p->next;\n if (sum != 15) abort(); }\n\
         int main(void) { struct pair *first = (void *)pool; struct node *p = (void *)(first + 1), *last = 0;\n\
         for (int i = 1; i <= 5; i++) *p = (struct node){i, last}, last = p++;\n kernel(first, last); }",
    );
    folder.rewrites("--capture --machine cortex-m4f");
}

#[test]
fn the_first_call_in_which_a_loop_runs_is_captured() {
    let folder = with(
        "int kernel(struct node *p) { int sum = 0; if (p) do { } while (0);\n\
         if (sum == 0) while (p) sum += p->key, p = p->next; else sum = 1; return sum; }\n\
         int main(void) { struct node b = {2, 0}, a = {1, &b}; return kernel(0) + kernel(0) + kernel(&a); }",
    );
    folder.rewrites("--capture");
    let first = folder.ok(&words(&format!("{ONE_POINT} --capture-call 1")));
    assert!(first.stderr.contains("no loop of"), "{}", first.stderr);
}

#[test]
fn data_on_which_firmware_halts_are_refused() {
    let folder = with(
        "int a[9];\nstatic void expect(int holds) { if (!holds) while (1); }\n\
         void kernel(int key) { expect(key > 50); for (int i = 0; i < 9; i++) a[i] += key; }\n\
         int main(int count, char **words) { expect(count); kernel(59 + count); }",
    );
    folder.fails(
        &words(ONE_POINT),
        2,
        &["k.c:3", "never ends", "`--capture`"],
    );
    folder.rewrites("--capture");
}

#[test]
fn a_function_whose_callee_has_the_loop_says_so() {
    let folder = with(
        "int a[9];\nvoid kernel(void) { for (int i = 0; i < 9; i++) a[i]++; }\n\
         void outer(int key) { if (key < 0) while (1); kernel(); }",
    );
    folder.fails(
        &words("sweep k.c --function outer"),
        2,
        &["k.c:4", "`--function`"],
    );
    folder.rewrites("");
}
