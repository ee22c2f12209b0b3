//! What gcc does to unrolled and jammed loops, seen in what an iteration executes.

use super::levels::{NEST, case, each_level};
use super::values::check;
use super::{Case, Level, machine};

pub(super) fn tiled(tile: u32, step: &str, factor: u32) -> String {
    let looped = if step == "unroll" { 'j' } else { 'i' };
    format!(
        "{{ kind = 'tile', loops = ['i', 'j'], size = {tile} }}, \
         {{ kind = '{step}', loop = '{looped}', factor = {factor} }}"
    )
}

pub(super) fn nest(params: &str, body: &str, steps: &str) -> Case {
    case(params, &format!("{NEST} {{ {body} }}"), steps)
}

/// A figure on the 21264, for each of the 1,600 iterations of the nest.
pub(super) fn figure(case: &Case, level: Level, column: &str) -> f64 {
    let measurement = case.measure_at(&machine("base = 'alpha21264'"), level);
    measurement.get(column).unwrap() / 1600.0
}

#[test]
fn a_conditional_move_does_not_keep_overwritten_stores() {
    let body = "int v = a[i][j] - w[j]; y[i] += v < 0 ? -v : v;";
    let unrolled = nest("void", body, &tiled(40, "unroll", 4));
    assert_eq!(each_level(&unrolled, "stores"), [0.0; 3]);
}

#[test]
fn an_innermost_loop_that_is_wider_than_its_tile_is_still_prepared() {
    let [narrow, wide] = [1, 16].map(|factor| {
        let steps = tiled(6, "unroll", factor);
        let filter = nest("void", "y[i] += w[j] * x[i + j];", &steps);
        figure(&filter, Level::O2, "instructions")
    });
    assert!(wide > 1.2 * narrow, "{wide} against {narrow}");
}

#[test]
fn the_rows_of_a_flat_array_have_an_address_each() {
    let instructions = |body| {
        let steps = tiled(40, "unroll-and-jam", 8);
        let rows = nest("int p[restrict N * N]", body, &steps);
        figure(&rows, Level::O2, "instructions")
    };
    let near = instructions("y[i] += p[i + 8 * j];");
    assert!(instructions("y[i] += p[i * N + j];") > near + 0.5);
}

#[test]
fn o1_parts_columns_only_if_their_subscripts_leave_the_loop() {
    let instructions = |params| {
        let steps = tiled(40, "unroll-and-jam", 8);
        let update = nest(params, "a[j][i] += y[i] * w[j];", &steps);
        figure(&update, Level::O1, "instructions")
    };
    let behind_pointers = instructions("int a[restrict N][N], int y[restrict N]");
    assert!(instructions("void") > behind_pointers + 0.5);
}

#[test]
fn o1_shares_a_base_between_sums_that_stay_in_memory() {
    // Sixteen rows leave no registers for sixteen addresses of sums.
    let sums = nest(
        "void",
        "y[i] += w[j] * x[i + j];",
        &tiled(32, "unroll-and-jam", 16),
    );
    let measurement = sums.measure_at(&machine("base = 'alpha21264'"), Level::O1);
    assert!(measurement.get("loads").unwrap() < 2.4 * 1600.0);
}

#[test]
fn narrow_stores_share_a_word_from_o2_on_where_it_is_aligned() {
    let stores = |tile| {
        let steps = tiled(tile, "unroll", 4);
        let case = nest("void", "image[i][j] = a[i][j] * w[j] >> 3;", &steps);
        [Level::O1, Level::O2].map(|level| (4.0 * figure(&case, level, "stores")).round())
    };
    assert_eq!(stores(20), [4.0, 1.0]);
    assert_eq!(stores(21), [4.0, 4.0]);
}

#[test]
fn packed_and_reread_elements_are_those_that_the_host_has() {
    for body in [
        "image[i][j] = a[i][j] * w[j] >> 3;",
        "image[i][j] += s[j] - t[j];",
        "s[j + 4] = s[j + 2] * 3 - t[j];",
        "bytes[j] = bytes[j + 1] - t[j] + i;",
        "a[i][j] = b[j][i] * w[j];",
        "y[i] += x[j] * x[i + j]; x[j + 1] ^= w[j];",
    ] {
        for (tile, factor) in [(8, 4), (24, 22), (4, 8)] {
            let steps = tiled(tile, "unroll", factor);
            let steps = if body.contains("[j + ") {
                &steps[steps.rfind('{').unwrap()..]
            } else {
                &steps
            };
            check(&nest("void", body, steps), &format!("{body} {steps}"));
        }
    }
}
