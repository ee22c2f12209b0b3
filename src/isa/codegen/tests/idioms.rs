//! What gcc makes of everyday statements.

use super::habits::{figure, nest, tiled};
use super::levels::NEST;
use super::values::check;
use super::{Case, Level, machine};

/// A figure on a machine, for each iteration of the nest.
fn on(base: &str, level: Level, body: &str, column: &str) -> f64 {
    let machine = machine(&format!("base = 'alpha{base}'"));
    let measurement = nest("void", body, "").measure_at(&machine, level);
    (measurement.get(column).unwrap() / 1600.0).round()
}

fn instructions(level: Level, body: &str) -> f64 {
    on("21264", level, body, "instructions")
}

#[test]
fn arms_that_store_in_the_same_place_need_no_branch() {
    let branches = |other| {
        let body = format!("if (a[i][j] > w[j]) b[i][j] = 100; else {other}[i][j] = 0;");
        on("21264", Level::O1, &body, "branches")
    };
    assert_eq!(branches("b"), 1.0);
    assert!(branches("c") > 1.0);
}

#[test]
fn a_clamp_at_zero_is_one_instruction() {
    let clamped = "int v = a[i][j] - w[j]; b[i][j] = v < 0 ? 0 : v;";
    let plain = "b[i][j] = a[i][j] - w[j];";
    assert_eq!(
        instructions(Level::O1, clamped),
        instructions(Level::O1, plain) + 1.0
    );
}

#[test]
fn a_masked_short_is_not_extended() {
    let masked = |mask| instructions(Level::O1, &format!("b[i][j] = image[i][j] & {mask};"));
    assert_eq!(masked(0x1ffff), masked(63) + 1.0);
}

#[test]
fn logic_is_extended_again_for_a_long() {
    let summed = |op| instructions(Level::O1, &format!("wide[i] += a[i][j] {op} w[j];"));
    assert_eq!(summed('^'), summed('+') + 1.0);
}

#[test]
fn an_int_from_longs_is_computed_in_32_bits() {
    let with = |ty| {
        let body = format!("{ty} v = wide[j] - wide[i]; b[i][j] = v >> 2;");
        instructions(Level::O1, &body)
    };
    assert_eq!(with("int"), with("long"));
}

#[test]
fn o1_does_not_know_the_sign_of_a_counter() {
    let extra = |level| {
        let [rest, mask] =
            ["% 32", "& 31"].map(|op| instructions(level, &format!("b[i][j] = x[(i + j) {op}];")));
        rest - mask
    };
    assert!(extra(Level::O1) > 2.0 && extra(Level::O2) == 0.0);
}

#[test]
fn the_word_around_an_updated_byte_is_loaded_once() {
    assert_eq!(on("21064", Level::O1, "bytes[j] += i;", "loads"), 1.0);
}

#[test]
fn a_pointer_to_shorts_that_are_not_extended_takes_one_addition() {
    let with = |array| {
        let body = format!("y[i] += {array}[j] & 15;");
        on("21064", Level::O2, &body, "instructions")
    };
    assert_eq!(with("t"), with("bytes"));
}

#[test]
fn a_loop_of_four_trips_is_not_aligned() {
    let body = "for (int p = 0; p < 4; p++) y[i] += x[j + p] * w[p];";
    assert_eq!(on("21264", Level::O2, body, "loads"), 8.0);
}

#[test]
fn o1_parts_the_rows_of_a_jammed_window() {
    let instructions = |row| {
        let body = format!(
            "for (int p = 0; p < 5; p++) for (int q = 0; q < 9; q++) c[i][j] += d[{row}][q];"
        );
        let text = format!("int d[N + 5][9]; int c[N][N]; void k(void) {{ {NEST} {{ {body} }} }}");
        let window = Case::new(
            &text,
            "defines = { N = 40 }",
            &tiled(40, "unroll-and-jam", 4),
        );
        figure(&window, Level::O1, "instructions")
    };
    assert!(instructions("i + p") > instructions("i") + 20.0);
}

#[test]
fn they_compute_what_the_host_does() {
    for body in [
        "if (a[i][j] > w[j]) b[i][j] = 100; else b[i][j] = a[i][j] + 1; c[i][j] = b[i][j];",
        "y[i] = 3; if (a[i][j] > 0) y[i] = w[j]; else y[i] = -y[i];",
        "int v = a[i][j]; if (v > 9) { v -= 2; last = v; } else last = 7; b[i][j] = v + last;",
        "if (a[i][j] > 0) { if (w[j] < 0) e[j] = 1; else e[j] = 2; } else e[j] = 3;",
        "int v = a[i][j] - w[j]; b[i][j] = v < 0 ? 0 : v; c[i][j] = v ? v : 5;",
        "c[i][image[i][j] & 31] += (t[j] & 0xff00) + (t[j] & -8);",
        "wide[i] += (a[i][j] ^ w[j]) + (long)(a[i][j] < 0 ? -a[i][j] : 4);",
        "int v = wide[j] * 99999999; b[i][j] = v >> 2;",
        "bytes[j] += i; bytes[j + 1] ^= bytes[j]; t[j] -= t[j] / 3;",
    ] {
        check(&nest("void", body, ""), body);
    }
}
