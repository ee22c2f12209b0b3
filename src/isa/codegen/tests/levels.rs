//! What each level of optimisation does, and that the values stay right.

use super::values::check;
use super::{Case, Level, machine};

const ARRAYS: &str = "int a[N][N], b[N][N], c[N][N], x[3 * N], y[N], w[N], last; short s[3 * N], t[N];\n\
                      long wide[N]; double d[N][N], e[N]; short image[N][N]; unsigned char bytes[N + 1];\n";
pub(super) const NEST: &str = "for (int i = 0; i < N; i++) for (int j = 0; j < N; j++)";

pub(super) fn case(params: &str, body: &str, steps: &str) -> Case {
    let text = format!("{ARRAYS}void k({params}) {{ {body} }}");
    Case::new(&text, "defines = { N = 40 }\nrange = [-99, 99]", steps)
}

/// A figure at `-O1`, `-O2` and `-O3`, for each of the 1,600 iterations of the nest.
pub(super) fn each_level(case: &Case, column: &str) -> [f64; 3] {
    [Level::O1, Level::O2, Level::O3].map(|level| {
        let measurement = case.measure_at(&machine("base = 'alpha21264'"), level);
        (measurement.get(column).unwrap() / 1600.0).round()
    })
}

fn in_nest(body: &str, column: &str) -> [f64; 3] {
    each_level(&case("void", &format!("{NEST} {{ {body} }}"), ""), column)
}

#[test]
fn a_small_loop_is_written_out_only_at_o3_unless_that_is_shorter() {
    let branches = |taps| {
        let body = format!("for (int p = 0; p < {taps}; p++) a[i][j] += x[j + p] * w[p];");
        in_nest(&body, "branches").map(|branches| branches > 1.0)
    };
    assert_eq!(branches(4), [true, true, false]);
    assert_eq!(branches(2), [false; 3]);
}

#[test]
fn elements_are_carried_over_gaps_from_o2_on_but_not_for_eight_iterations() {
    let loads = |gap| in_nest(&format!("a[i][j] = x[i + j] * x[i + j + {gap}];"), "loads");
    assert_eq!(loads(3), [2.0, 1.0, 1.0]);
    assert_eq!(loads(8), [2.0; 3]);
}

#[test]
fn o1_keeps_neighbouring_sums_and_other_types_in_memory() {
    let jammed = "{ kind = 'unroll-and-jam', loop = 'i', factor = 2 }";
    let sums = case("void", &format!("{NEST} y[i] += a[i][j];"), jammed);
    assert_eq!(each_level(&sums, "stores"), [1.0, 0.0, 0.0]);
    let typed = case(
        "long to[N], int from[N]",
        &format!("{NEST} to[i] += from[j];"),
        "",
    );
    assert_eq!(each_level(&typed, "stores"), [1.0, 0.0, 0.0]);
}

#[test]
fn o3_turns_a_sum_down_columns_into_one_along_rows_if_it_is_an_integer() {
    assert_eq!(in_nest("y[i] += a[j][i];", "stores"), [0.0, 0.0, 1.0]);
    assert_eq!(in_nest("e[i] += d[j][i];", "stores"), [0.0; 3]);
}

#[test]
fn an_unrolled_window_shares_a_pointer_only_behind_a_pointer() {
    let steps =
        "{ kind = 'tile', loops = ['j'], size = 32 }, { kind = 'unroll', loop = 'j', factor = 8 }";
    let instructions = |params| {
        let case = case(params, &format!("{NEST} y[i] += x[i + j];"), steps);
        each_level(&case, "instructions")[1]
    };
    assert!(instructions("void") > instructions("int x[restrict 3 * N]"));
}

#[test]
fn carried_and_interchanged_loops_compute_what_the_host_does() {
    for body in [
        "a[i][j] = x[i + j] - x[i + j + 3] * x[i + j + 7] + x[i + j + 12];",
        "a[i][j] = s[2 * N - j] * s[2 * N + 2 - j] ^ t[j];",
        "x[j + 3] = (x[j] + x[j + 5]) % 99;",
        "x[j + 2] = w[j]; y[j] += x[j] + x[j + 4];",
        "y[j] += x[j] + x[j + 4]; x[j + 2] = w[j] + i;",
        "y[i] = y[i] / 3 + a[j][i];",
        "a[j][i] += b[j][i] * y[i];",
        "x[i + j] = x[i + j] / 2 + a[j][i];",
        "last = last / 2 + a[j][i];",
        "if (i && j) a[j][i] = a[j - 1][i] + a[j][i - 1] & 63;",
        "a[i][j] = b[i][j] * 9999 / 7 + b[j][i] * 99999 / 5 % 9 + b[i][j] / 641;",
        "wide[i] = (wide[i] - b[i][j] * 1234567L) / 5;",
        "int sum = 0; for (int p = 0; p < 20; p++) for (int q = 0; q < 20; q++) sum += x[p + j] ^ w[q]; c[i][j] = sum;",
    ] {
        check(&case("void", &format!("{NEST} {{ {body} }}"), ""), body);
    }
    let counter_is_read =
        "int i = 3; for (; i < 30; i++) for (int j = 0; j < N; j++) a[j][i]++; last = i;";
    check(&case("void", counter_is_read, ""), counter_is_read);
}

#[test]
fn jammed_and_unrolled_filters_compute_what_the_host_does() {
    for (params, input) in [
        ("void", "x[2 * i + j]"),
        ("short s[restrict 3 * N]", "s[i + N - j]"),
    ] {
        for (step, looped) in [("unroll-and-jam", 'i'), ("unroll", 'j')] {
            for (tile, factor) in [(40, 19), (13, 4), (5, 5), (3, 7)] {
                let steps = format!(
                    "{{ kind = 'tile', loops = ['i', 'j'], size = {tile} }}, \
                     {{ kind = '{step}', loop = '{looped}', factor = {factor} }}"
                );
                let body = format!("{NEST} y[i] += {input} * t[j];");
                check(&case(params, &body, &steps), &format!("{input} {steps}"));
            }
        }
    }
}
