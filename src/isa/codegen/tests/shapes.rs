//! Each optimisation, seen in what an iteration executes.

use super::{Case, Compiler, Level, machine};

const MXV: &str = include_str!("../../../../tests/reference/mxv.c");

const ARRAYS: &str = "double a[N], b[N], c[3][N], s; int p[N], q[N]; short h[N];\n";

/// The instructions, loads, stores and branches that each further value of `i` costs.
fn per_iteration(params: &str, body: &str, keys: &str) -> [f64; 4] {
    let text =
        format!("{ARRAYS}void k({params}) {{ for (int i = 1; i < N - 1; i++) {{ {body} }} }}");
    let [short, long] = [102, 202].map(|size| {
        Case::new(&text, &format!("defines = {{ N = {size} }}"), "").measure(&machine(keys))
    });
    ["instructions", "loads", "stores", "branches"]
        .map(|column| (long.get(column).unwrap() - short.get(column).unwrap()) / 100.0)
}

fn on_21264(body: &str) -> [f64; 4] {
    per_iteration("void", body, "base = 'alpha21264'")
}

#[test]
fn a_sum_stays_in_a_register_and_addresses_advance() {
    // Two loads, two pointers, a multiplication, an addition, a comparison and a branch.
    assert_eq!(on_21264("c[0][0] += a[i] * b[i];"), [8.0, 2.0, 0.0, 1.0]);
}

#[test]
fn the_21064_pads_the_same_loop_to_issue_pairs() {
    let counts = per_iteration("void", "c[0][0] += a[i] * b[i];", "base = 'alpha21064'");
    assert_eq!(counts, [9.0, 2.0, 0.0, 1.0]);
}

#[test]
fn a_possible_alias_keeps_the_store_in_the_loop() {
    let stores = |params| per_iteration(params, "*y += x[i];", "base = 'alpha21264'")[2];
    assert_eq!(stores("double *y, double *x"), 1.0);
    assert_eq!(stores("double *restrict y, double *x"), 0.0);
    assert_eq!(stores("double *y, int *x"), 0.0);
}

#[test]
fn invariants_are_hoisted_and_repeats_computed_once() {
    assert_eq!(
        on_21264("a[i] = b[i] * (s * s + c[1][2]) + b[i] * (s * s + c[1][2]);"),
        on_21264("a[i] = b[i] * 3 + 1;")
    );
}

#[test]
fn neighbours_along_a_row_are_loaded_once() {
    assert_eq!(
        on_21264("a[i] = a[i - 1] + a[i] + a[i + 1];")[1..],
        [1.0, 1.0, 1.0]
    );
    // Here the values take turns in their registers, over two copies of the body.
    assert_eq!(
        on_21264("b[i] = a[i - 1] + a[i] + a[i + 1];")[1..],
        [1.0, 1.0, 0.5]
    );
}

#[test]
fn tiny_and_dead_loops_leave_no_branch() {
    let body = "for (int r = 0; r < 3; r++) a[i] += c[r][i]; for (int j = i; j < i; j++) s++;";
    assert_eq!(on_21264(body)[1..], [4.0, 1.0, 1.0]);
}

#[test]
fn rows_that_update_the_same_elements_are_taken_in_pairs() {
    assert_eq!(
        on_21264("for (int j = 0; j < 40; j++) a[j] += b[i];")[2],
        20.0
    );
}

#[test]
fn cheap_conditionals_become_moves() {
    assert_eq!(on_21264("p[i] = p[i] < q[i] ? p[i] : q[i];")[3], 1.0);
    assert_eq!(on_21264("if (p[i] < q[i]) a[i] = 0;")[3], 2.0);
}

#[test]
fn the_21064_stores_a_short_by_rewriting_its_word() {
    let loads = |keys| per_iteration("void", "h[i] = 1;", keys)[1];
    assert_eq!(
        ["base = 'alpha21064'", "base = 'alpha21264'"].map(loads),
        [1.0, 0.0]
    );
}

#[test]
fn only_division_by_a_variable_calls_the_library() {
    let stores = |body| on_21264(body)[2];
    assert_eq!(stores("p[i] = q[i] / 9;"), 1.0);
    assert!(stores("p[i] = q[i] / i;") > 1.0);
}

#[test]
fn spills_begin_where_the_registers_end() {
    let stores = |factor: u32, registers: u32| {
        let steps = format!("{{ kind = 'unroll-and-jam', loop = 'i', factor = {factor} }}");
        let case = Case::new(MXV, "defines = { N = 144 }", &steps);
        let keys = format!(
            "base = 'alpha21064'\ncore = {{ int_registers = 64, fp_registers = {registers} }}"
        );
        case.measure(&machine(&keys)).get("stores").unwrap()
    };
    assert_eq!(stores(12, 32), 144.0);
    assert!(stores(18, 32) > 144.0 * 8.0);
    assert_eq!(stores(18, 64), 144.0);
}

#[test]
fn a_result_that_is_only_returned_or_printed_is_computed() {
    for (returns, end) in [
        ("double", "return t;"),
        ("int", "return t > 3;"),
        ("struct box", "struct box all = { t }; return all;"),
        ("void", "printf(\"%f\", t);"),
    ] {
        let text = format!(
            "#include <stdio.h>\nstruct box {{ double t; }}; {ARRAYS}\
             {returns} k(void) {{ double t = 0; for (int i = 0; i < N; i++) t += a[i] * b[i]; {end} }}"
        );
        let loads = Case::new(&text, "defines = { N = 1000 }", "")
            .measure(&machine(""))
            .get("loads");
        assert!(
            (2000.0..2010.0).contains(&loads.unwrap()),
            "{end}: {loads:?}"
        );
    }
}

#[test]
fn work_that_nothing_observes_is_dropped() {
    for body in [
        "for (int i = 0; i < N; i++) t += a[i];",
        "int i = 0; while (i < N) { if (a[i] > 9) break; i++; }",
        "double own[N]; for (int i = 0; i < N; i++) own[i] = a[i];",
        "for (int i = 0; i < N; i++) t = a[i] - b[i]; s = t;",
    ] {
        let text = format!("{ARRAYS}void k(void) {{ double t = 0; {body} }}");
        let count = Case::new(&text, "defines = { N = 1000 }", "")
            .measure(&machine(""))
            .get("instructions");
        assert!(count.unwrap() < 20.0, "{body}: {count:?}");
    }
}

#[test]
fn an_even_number_of_passes_is_jammed_without_a_remainder() {
    let stores = |passes| {
        let text = format!(
            "{ARRAYS}void k(void) {{ for (int r = 0; r < {passes}; r++) for (int i = 0; i < N; i++) a[i] *= 1.5; }}"
        );
        Case::new(&text, "defines = { N = 1000 }", "")
            .measure(&machine(""))
            .get("stores")
    };
    assert_eq!([4, 5].map(stores), [Some(2000.0), Some(3000.0)]);
}

#[test]
fn tiles_of_one_are_jammed_like_plain_passes() {
    let text = format!(
        "{ARRAYS}void k(void) {{ for (int t = 0; t < 40; t++) {{ const int end = t + 1 < 40 ? t + 1 : 40;\
         for (int i = 0; i < N; i++) for (int r = t; r < end; r++) a[i] += b[r]; }} }}"
    );
    let measurement = Case::new(&text, "defines = { N = 100 }", "").measure(&machine(""));
    assert_eq!(measurement.get("stores"), Some(2000.0));
}

#[test]
fn an_unknown_function_is_named() {
    let case = Case::new(
        "double a[9], f(double); void k(void) { for (int i = 0; i < 9; i++) a[i] = f(i); }",
        "",
        "",
    );
    let message = case.program(&machine("")).unwrap_err().to_string();
    assert!(
        message.contains("k.c:1") && message.contains("`f`"),
        "{message}"
    );
}

#[test]
fn earlier_variants_do_not_change_a_program() {
    let machine = machine("base = 'alpha21064'");
    let shared = Compiler::new(&machine, Level::O3);
    for tile in 20..30 {
        let steps = format!(
            "{{ kind = 'tile', loops = ['i', 'j'], size = {tile} }}, {{ kind = 'unroll-and-jam', loop = 'i', factor = 17 }}"
        );
        let case = Case::new(MXV, "defines = { N = 144 }", &steps);
        assert_eq!(
            shared.compile(&case.kernel, &case.workload, &case.layout),
            case.program(&machine)
        );
    }
}
