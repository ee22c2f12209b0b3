//! Constructs that the IR has only stand-ins for: printed again they compute the same, and so does the model.

use super::values::check;
use super::{Case, machine};
use crate::lang::harness;

const KERNELS: &str = include_str!("dialects.c");
const UNROLL: &str = "{ kind = 'unroll', loop = 'i', factor = 3 }";

fn check_all(prefix: &str) {
    let headers = KERNELS
        .lines()
        .filter_map(|line| line.strip_prefix("void "));
    let names: Vec<_> = (headers.filter_map(|header| Some(header.split_once('(')?.0)))
        .filter(|name| name.starts_with(prefix))
        .collect();
    assert!(!names.is_empty());
    for name in names {
        let case = Case::new(KERNELS, &format!("function = '{name}'"), UNROLL);
        let run = |kernel| harness::run(&case.workload, kernel).unwrap();
        let original = case.workload.source().kernel();
        assert_ne!(&case.kernel, original);
        assert_eq!(run(&case.kernel), run(original), "{}", case.kernel);
        check(&case, name);
    }
}

#[test]
fn unions_bit_fields_and_packed_members() {
    check_all("record_");
}

#[test]
fn complex_numbers() {
    check_all("complex_");
}

#[test]
fn integers_of_128_bits() {
    check_all("wide_");
}

#[test]
fn literals_statement_expressions_and_library_calls() {
    check_all("expression_");
}

#[test]
fn jumps_and_links() {
    check_all("flow_");
}

#[test]
fn the_model_says_why_it_cannot_run_a_call() {
    for (helper, said) in [
        (
            "__asm__(\"\" : \"+r\"(v));",
            "k.c:1: the model cannot run `asm(\"\")`, which needs a real compiler",
        ),
        (
            "again: if (v > 9) { v /= 2; goto again; }",
            "k.c:2: the model cannot run `g` (k.c:1: ",
        ),
        ("if (v) v = g(v - 1);", "cannot run `g` (it calls itself)"),
    ] {
        let text = format!(
            "int x[9]; int g(int v) {{ {helper} return v; }}\nvoid f(void) {{ for (int i = 0; i < 9; i++) x[i] = g(x[i]); }}"
        );
        let case = Case::new(&text, "function = 'f'", UNROLL);
        let error = case
            .program(&machine("base = 'alpha21064'"))
            .err()
            .unwrap()
            .to_string();
        assert!(
            error.contains(said) && error.contains("`--evaluator native`"),
            "{error}"
        );
    }
}
