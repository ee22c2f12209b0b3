//! Steps that do less than they promise say so.

use super::{load, steps, transformed};
use crate::lang::{KernelSpec, Source};
use crate::loops::transform::Transformer;

/// The warnings of one step on a kernel's body, and whether the file is as it was.
fn warnings(body: &str, step: &str) -> (Vec<String>, bool) {
    let text = format!("double A[9][9], x[99];\nint ends[9];\nvoid kernel(void) {{\n{body}\n}}\n");
    let source = load(&text, KernelSpec::default());
    let (transformer, steps) = (
        Transformer::new(source.kernel()),
        steps(&[step.parse().unwrap()]),
    );
    let told = transformer
        .warnings(&steps)
        .iter()
        .map(ToString::to_string)
        .collect();
    (
        told,
        transformed(&source, &transformer, &steps).unwrap() == text,
    )
}

const PLAIN: &str = "for (int i = 0; i < 9; i++)\nfor (int j = 0; j < 9; j++) A[i][j] = 1;";

#[test]
fn a_step_that_changes_nothing_says_so_and_leaves_the_text() {
    for (step, place) in [
        ("kind = 'scalar-replace'\nloop = 'j'", "case.c:5: "),
        ("kind = 'carry'\nloop = 'j'", "case.c:5: "),
        ("kind = 'interchange'\nloops = ['i', 'j']", "case.c:4: "),
    ] {
        let (told, is_same) = warnings(PLAIN, step);
        assert!(is_same && told.len() == 1, "{step}: {told:?}");
        assert!(
            told[0].contains(place) && told[0].contains("changes nothing"),
            "{told:?}"
        );
    }
}

#[test]
fn steps_that_work_and_a_factor_of_one_are_silent() {
    for step in [
        "kind = 'unroll'\nloop = 'j'\nfactor = 1",
        "kind = 'unroll-and-jam'\nloop = 'i'\nfactor = 1",
        "kind = 'unroll-and-jam'\nloop = 'i'\nfactor = 2",
        "kind = 'peel'\nloop = 'i'",
        "kind = 'interchange'\nloops = ['j', 'i']",
        "kind = 'pragma'\nloop = 'j'\ntext = 'GCC unroll 2'",
    ] {
        assert_eq!(warnings(PLAIN, step).0, [""; 0], "{step}");
    }
}

#[test]
fn a_jam_names_the_inner_loop_that_stays_apart() {
    for (inner, why) in [
        (
            "for (int j = 0; j < ends[i]; j++) A[i][j] = 1;",
            "its bounds differ",
        ),
        (
            "if (x[i] > 0) for (int j = 0; j < 9; j++) A[i][j] = 1;",
            "under a test",
        ),
        (
            "for (int j = 0; j < 9; j++) if (A[i][j]++ > 0) break;",
            "`break`",
        ),
    ] {
        let body = format!("for (int i = 0; i < 9; i++)\n{inner}");
        let (told, _) = warnings(&body, "kind = 'unroll-and-jam'\nloop = 'i'\nfactor = 2");
        assert_eq!(told.len(), 1, "{inner}");
        assert!(
            told[0].contains("case.c:5: jamming `i`") && told[0].contains(why),
            "{told:?}"
        );
    }
}
