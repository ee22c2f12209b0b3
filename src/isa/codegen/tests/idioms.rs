//! What gcc makes of everyday statements.

use super::habits::{figure, nest, tiled};
use super::levels::NEST;
use super::values::check;
use super::{Case, Level, machine};
use crate::hardware::sim::{Instruction, Op};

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

/// Whether the body has a branch of its own on the 21064, and on the 21264.
fn branches(level: Level, body: &str) -> [bool; 2] {
    ["21064", "21264"].map(|base| on(base, level, body, "branches") > 1.0)
}

#[test]
fn arms_that_update_the_same_element_need_no_branch() {
    let body = "if (a[i][j] < 0) y[i] -= a[i][j]; else y[i] += 2;";
    assert_eq!(branches(Level::O1, body), [false; 2]);
}

#[test]
fn only_the_21264_chooses_signs_addresses_and_across_files_without_a_branch() {
    let key = "last = a[i][j] > 0 ? wide[j] : wide[N - 1 - j]; b[i][j] = last;";
    assert_eq!(branches(Level::O2, key), [true, false]);
    let mixed = "double u = d[i][j], v = e[j]; d[i][j] = a[i][j] > 0 ? u : v;";
    assert_eq!(branches(Level::O2, mixed), [true, false]);
    let size = "double v = d[i][j]; e[i] += v < 0 ? -v : v;";
    assert_eq!(branches(Level::O2, size), [true, false]);
}

#[test]
fn a_choice_within_a_choice_keeps_a_branch_unless_it_clamps_an_integer() {
    let clamp = |array| {
        format!("{array}[i][j] = {array}[i][j] < 0 ? 0 : {array}[i][j] > 50 ? 50 : {array}[i][j];")
    };
    assert_eq!(branches(Level::O2, &clamp("a")), [false; 2]);
    assert_eq!(branches(Level::O2, &clamp("d")), [true; 2]);
    let most = "int p = a[i][j], q = b[i][j], r = w[j]; c[i][j] = p > q ? (p > r ? p : r) : (q > r ? q : r);";
    assert_eq!(branches(Level::O2, most), [true; 2]);
}

#[test]
fn an_idle_first_arm_needs_no_jump() {
    let body = "d[i][j] = d[i][j] > -999 ? d[i][j] : d[i][j] * 0.1;";
    assert_eq!(on("21264", Level::O2, body, "branches"), 2.0);
}

#[test]
fn a_floating_test_changes_files_only_for_an_integer() {
    let stores = |sum| {
        on(
            "21064",
            Level::O2,
            &format!("{sum} += d[i][j] > 0;"),
            "stores",
        )
    };
    assert_eq!([stores("y[i]"), stores("e[i]")], [1.0, 0.0]);
}

#[test]
fn a_short_double_constant_keeps_its_branch_unless_o2_has_just_compared_with_it() {
    let capped = |ty, cap| format!("{ty} v = d[i][j]; v = v > 50 ? {cap} : v; d[i][j] = v;");
    assert_eq!(branches(Level::O1, &capped("double", "50")), [true; 2]);
    assert_eq!(branches(Level::O2, &capped("double", "50")), [false; 2]);
    assert_eq!(branches(Level::O2, &capped("double", "3")), [true; 2]);
    assert_eq!(branches(Level::O1, &capped("double", "0.1")), [false; 2]);
    assert_eq!(branches(Level::O1, &capped("float", "3")), [false; 2]);
}

#[test]
fn o1_shares_no_rows_between_jammed_copies_behind_a_pointer() {
    let loads = |level| {
        let body = "b[i][j] = p[i][j] + p[i + 1][j] + p[i + 2][j];";
        let jammed = nest(
            "int p[restrict N + 2][N]",
            body,
            &tiled(40, "unroll-and-jam", 4),
        );
        figure(&jammed, level, "loads")
    };
    assert!(loads(Level::O1) > 2.0 && loads(Level::O2) < 2.0);
}

#[test]
fn o1_takes_elements_with_multiplied_subscripts_for_aliases() {
    let body = "x[2 * i] += a[i][j]; x[2 * i + 1] += b[i][j];";
    let unrolled = nest("void", body, &tiled(40, "unroll", 4));
    assert_eq!(figure(&unrolled, Level::O1, "stores").round(), 2.0);
    check(&unrolled, body);
}

#[test]
fn an_integer_in_memory_is_converted_without_the_stack() {
    let stores = |value| on("21064", Level::O2, &format!("e[i] += {value};"), "stores");
    assert_eq!([stores("a[i][j]"), stores("a[i][j] + 1")], [0.0, 1.0]);
}

#[test]
fn a_double_constant_costs_a_float_nothing_if_it_fits() {
    let scaled = |by| {
        instructions(
            Level::O1,
            &format!("float v = e[j]; v *= {by}; d[i][j] = v;"),
        )
    };
    assert_eq!(scaled("0.75"), scaled("0.75f"));
    assert_eq!(scaled("0.1"), scaled("0.1f") + 1.0);
}

#[test]
fn an_unsigned_int_is_cleared_before_a_shift() {
    let shifted = |ty| instructions(Level::O1, &format!("b[i][j] = ({ty})a[i][j] >> 3;"));
    assert_eq!(shifted("unsigned"), shifted("int") + 1.0);
}

#[test]
fn o1_loads_in_the_order_of_the_statements() {
    for body in [
        "e[i] = d[i][j] * 3 + e[i];",
        "y[i] = a[i][j] > y[i] ? a[i][j] : y[i];",
    ] {
        let unrolled = nest("void", body, &tiled(40, "unroll", 4));
        let program = unrolled
            .program_at(&machine("base = 'alpha21264'"), Level::O1)
            .unwrap();
        let is_load = |inst: &Instruction| matches!(inst.op, Op::Load(_));
        let loads: Vec<_> = program.code.iter().filter(|inst| is_load(inst)).collect();
        assert!(
            loads[1..5].is_sorted_by_key(|load| load.immediate),
            "{body}"
        );
        assert!(
            !program.code.windows(3).any(|run| run.iter().all(is_load)),
            "{body}"
        );
    }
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
        "if (a[i][j] < 0) y[i] -= a[i][j]; else y[i] += 2; b[i][j] = y[i];",
        "if (a[i][j] < 0) x[j] = w[j]; else x[j] = x[i + 1]; c[i][j] = w[j] + x[i + 1];",
        "int v = x[i]; if (a[i][j] < 0) { v = x[i]; x[j] = w[j]; } else x[j] = x[i]; last ^= v;",
        "y[i] = w[j]; if (a[i][j] < 0) y[i] = 1; else { b[i][j] = y[i]; c[i][j] = 2; } x[j] += y[i];",
        "int v = w[j]; if (d[i][j] > 0) v++; else b[i][j] = v * 3; c[i][j] = v + (d[i][j] < e[j]);",
        "d[i][j] = (d[i][j] > 0 ? 3 : -1) + (d[i][j] < e[j]) * e[i] + a[i][j] + (double)wide[j];",
        "float v = d[i][j] / 7, u = e[j] / 3; v = v * 0.75; v += (double)u; d[i][j] = (float)(v / 3.0) + (float)(u * 0.1);",
        "b[i][j] = (unsigned)a[i][j] >> 3; c[i][j] = (unsigned)a[i][j] / 2;",
        "wide[j] = a[i][j] > 0 ? wide[i] : wide[N - 1 - j]; last ^= wide[j];",
        "long v = wide[i]; if (a[i][j] < 0) { v = wide[i]; wide[j] = wide[0]; } else wide[j] = wide[i]; last += v;",
        "long own[2] = {i, j}; y[j] += a[i][j] > 0 ? own[j & 1] : wide[j];",
        "int v = wide[j] * 99999999; b[i][j] = v >> 2;",
        "bytes[j] += i; bytes[j + 1] ^= bytes[j]; t[j] -= t[j] / 3;",
    ] {
        check(&nest("void", body, ""), body);
    }
}
