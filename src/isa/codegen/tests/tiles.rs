//! What gcc sees of the loops within tiles, and what it prepares for them.

use super::habits::{figure, nest, tiled};
use super::levels::case;
use super::values::check;
use super::{Case, Level};

const FILTER: &str = "y[i] += w[j] * x[i + j];";

fn unrolled(body: &str, tile: u32, factor: u32) -> Case {
    nest("void", body, &tiled(tile, "unroll", factor))
}

#[test]
fn a_tile_of_one_keeps_its_loops_only_at_o1() {
    let (plain, in_tiles) = (nest("void", FILTER, ""), unrolled(FILTER, 1, 1));
    let ratio = |level| figure(&in_tiles, level, "branches") / figure(&plain, level, "branches");
    assert!(ratio(Level::O1) > 3.0);
    assert_eq!(ratio(Level::O2), 1.0);
}

#[test]
fn a_loop_beyond_its_tile_is_dropped_only_if_all_tiles_are_whole() {
    let extra = |body, tile, factor| {
        let [wide, plain] =
            [factor, 1].map(|factor| figure(&unrolled(body, tile, factor), Level::O2, "branches"));
        wide > plain
    };
    let sum = "y[i] += a[i][j];";
    assert!(!extra(sum, 5, 6) && extra(sum, 6, 7));
    assert!(!extra(FILTER, 5, 12) && extra(FILTER, 6, 12) && extra(sum, 5, 12));
}

#[test]
fn a_loop_that_fills_whole_tiles_has_no_guard() {
    // In each of 200 rows of tiles: the loop's own branch, the remainder's guard and the row's branch.
    let branches = |level| 8.0 * figure(&unrolled(FILTER, 8, 8), level, "branches");
    assert!(branches(Level::O2) < 3.5 && branches(Level::O1) > 4.0);
}

#[test]
fn the_offsets_of_an_unrolled_filter_advance_from_row_to_row() {
    let instructions = |body| figure(&unrolled(body, 8, 8), Level::O2, "instructions");
    assert!(instructions(FILTER) + 0.5 < instructions("y[i] += w[j] * x[2 * i + j];"));
}

#[test]
fn whole_and_cut_tiles_compute_what_the_host_does() {
    for (tile, factor) in [(1, 3), (4, 5), (5, 12), (6, 7), (8, 8), (9, 9), (32, 32)] {
        for step in ["unroll", "unroll-and-jam"] {
            let steps = tiled(tile, step, factor);
            check(
                &nest("void", "y[i] += t[j] ^ s[i + N - j];", &steps),
                &steps,
            );
        }
    }
}

#[test]
fn a_tile_beyond_the_end_of_its_loop_is_not_entered() {
    let body = "for (int u = 0; u < N; u += 8) { const int end = u + 8 < 24 ? u + 8 : 24; \
                for (int j = u; j < end - 7; j += 8) y[j] += w[j]; }";
    check(&case("void", body, ""), body);
}
