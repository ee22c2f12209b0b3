//! The arguments that a kernel gets where nobody gives them.

use super::read_with;
use crate::lang::fortran::chosen_arguments;
use crate::lang::harness::Workload;
use std::sync::Arc;

fn chosen(text: &str, args: &[(&str, i64)]) -> String {
    let source = Arc::new(read_with("k.f90", text, args).unwrap());
    chosen_arguments(&Workload::new(source).unwrap()).join(" ")
}

/// `y = y + alpha a x`, or the same with `a` transposed.
const PRODUCT: &str = "subroutine k(how, m, n, alpha, a, lda, x, inc, y)
character how
real a(lda, *), x(*), y(*)
if (lda < max(1, m) .or. inc == 0) return
jx = 1
if (inc < 0) jx = 1 - (n - 1) * inc
do j = 1, n
do i = 1, m
if (how == 'N') y(i) = y(i) + alpha * a(i, j) * x(jx)
if (how == 'T') y(j) = y(j) + alpha * a(i, j) * x(i)
end do
jx = jx + inc
end do
end
";

#[test]
fn sizes_are_alike_and_a_stride_is_one() {
    assert_eq!(
        chosen(PRODUCT, &[]),
        "how=N m=1000 n=1000 alpha=1.5 lda=1000 inc=1"
    );
    assert_eq!(
        chosen(PRODUCT, &[("n", 40), ("inc", 70)]),
        "how=N m=40 alpha=1.5 lda=40"
    );
    assert_eq!(
        chosen(PRODUCT, &[("lda", 30)]),
        "how=N m=30 n=30 alpha=1.5 inc=1"
    );
}

#[test]
fn a_dimension_is_the_least_that_the_checks_and_the_subscripts_allow() {
    assert_eq!(
        chosen(PRODUCT, &[("m", 12), ("n", 500)]),
        "how=N alpha=1.5 lda=12 inc=1"
    );
    let band = PRODUCT.replace("max(1, m)", "m + n + 1");
    assert_eq!(
        chosen(&band, &[("m", 12), ("n", 20)]),
        "how=N alpha=1.5 lda=33 inc=1"
    );
    let unchecked = "subroutine k(n, a, ld)\nreal a(ld, *)\ndo j = 1, n\ndo i = 1, n\na(i, j) = a(i + 1, j)\nend do\nend do\nend\n";
    assert_eq!(chosen(unchecked, &[("n", 25)]), "ld=26");
    let either_way = unchecked
        .replace("do i = 1, n", "do i = 1, n, merge(1, -1, n > 0)")
        .replace("i + 1", "1");
    assert_eq!(chosen(&either_way, &[("n", 25)]), "ld=25");
}

#[test]
fn deeper_nests_get_smaller_sizes_and_fixed_arrays_still_bound_them() {
    let cube = "subroutine k(a, b)\nreal a(:, :, :), b(:, :, :)\na = a + b\nend\n";
    assert_eq!(
        chosen(cube, &[]),
        "a_size1=100 a_size2=100 a_size3=100 b_size1=100 b_size2=100 b_size3=100"
    );
    let fixed = "subroutine k(n, a)\nreal a(77)\ndo i = 1, n\na(i) = 0\nend do\nend\n";
    assert_eq!(chosen(fixed, &[]), "n=77");
}
