//! What a program leaves in memory is what the host compiler's code leaves.

use super::{Case, Data, Level, machine};
use crate::hardware::sim;
use crate::lang::harness;

const KERNELS: &str = include_str!("values.c");
const NESTS: &str = include_str!("../../../../tests/model/kernels.c");

/// With and without byte accesses, transfers and division; and with so few registers that most values spill.
const MACHINES: [&str; 4] = [
    "base = 'alpha21064'",
    "base = 'alpha21264'",
    "base = 'alpha21064'\ncore = { int_registers = 8, fp_registers = 8 }",
    "base = 'microcontroller'",
];

#[track_caller]
pub(super) fn check(case: &Case, label: &str) {
    let expected = harness::run(&case.workload, &case.kernel).unwrap();
    let data = Data::new(&case.workload, &case.layout);
    let mut changes = false;
    let levels = [Level::O1, Level::O2, Level::O3];
    for (keys, level) in MACHINES
        .into_iter()
        .flat_map(|keys| levels.map(|level| (keys, level)))
    {
        let program = case.program_at(&machine(keys), level).unwrap();
        let mut done = sim::execute(&program, &data.image, 10_000_000).unwrap();
        for (object, expected) in case.layout.objects.iter().zip(&expected) {
            let found = done.memory.bytes(object.address, expected.len());
            let wrong = found.iter().zip(expected).position(|(a, b)| a != b);
            assert_eq!(
                wrong, None,
                "{label}, byte of `{}` on {keys} at {level:?}",
                object.var.name
            );
            changes |= *case.workload.bytes(&case.layout, object).unwrap() != found;
        }
    }
    assert!(changes, "{label} does nothing");
}

#[test]
fn every_construct_computes_what_the_host_does() {
    for header in KERNELS
        .lines()
        .filter_map(|line| line.strip_prefix("void "))
    {
        let (name, params) = header.split_once('(').unwrap();
        let args = [
            ("int n", "n = 20"),
            ("int m", "m = 5"),
            ("alpha", "alpha = 0.75"),
        ];
        let args: Vec<_> = args
            .iter()
            .filter(|arg| params.contains(arg.0))
            .map(|arg| arg.1)
            .collect();
        let keys = format!("function = '{name}'\nargs = {{ {} }}", args.join(", "));
        check(&Case::new(KERNELS, &keys, ""), name);
    }
}

#[test]
fn tiled_and_unrolled_variants_compute_what_the_host_does() {
    const JAM: &str = "kind = 'unroll-and-jam', loop = 'i'";
    const UNROLL: &str = "kind = 'unroll', loop = 'j'";
    for (name, ty, tile, unroll, factor) in [
        ("matrix_vector", "double", 40, JAM, 32),
        ("matrix_vector", "short", 7, JAM, 3),
        ("matrix_matrix", "int", 20, JAM, 17),
        ("vector_matrix", "double", 9, JAM, 4),
        ("rows_first", "int", 12, JAM, 1),
        ("transpose", "char", 9, JAM, 4),
        ("jacobi", "float", 11, JAM, 2),
        ("jacobi", "short", 30, UNROLL, 8),
        ("jacobi", "double", 1, UNROLL, 4),
        ("convolution", "int", 13, JAM, 5),
        ("filter", "float", 19, JAM, 6),
        ("filter", "long", 25, UNROLL, 20),
        ("shortest_paths", "unsigned", 16, JAM, 12),
        ("triangle", "double", 6, UNROLL, 3),
        ("flat_product", "float", 10, UNROLL, 4),
    ] {
        let args = if name == "flat_product" { "n = 23" } else { "" };
        let keys = format!(
            "function = '{name}'\ndefines = {{ N = 43, T = '{ty}' }}\nargs = {{ {args} }}\nrange = [0, 9]"
        );
        let steps = format!(
            "{{ kind = 'tile', loops = ['i', 'j'], size = {tile} }}, {{ {unroll}, factor = {factor} }}"
        );
        check(&Case::new(NESTS, &keys, &steps), &format!("{name} of {ty}"));
    }
}
