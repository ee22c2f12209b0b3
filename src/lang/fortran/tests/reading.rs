//! What statements mean, and which rewrites Fortran's rules allow.

use super::{SWAP, UNROLL, read, variant};
use crate::lang::Source;

/// The IR of a subroutine's statements, as C on one line and without its declarations.
fn lowered(declarations: &str, statements: &str) -> String {
    let text = format!("subroutine k(n, m, a, b)\n{declarations}\n{statements}\nend\n");
    let source = read("k.f90", &text).unwrap();
    let lines = source.kernel().to_string();
    let is_code = |line: &&str| line.contains(['=', '{', '}', '*']) || line.contains("break");
    lines
        .lines()
        .filter(is_code)
        .map(str::trim)
        .collect::<Vec<_>>()
        .join(" ")
}

fn refusal(text: &str, step: &str) -> Option<String> {
    variant(&read("k.f90", text).unwrap(), &[step])
        .err()
        .map(|error| error.to_string())
}

#[test]
fn arrays_are_column_major_from_any_lower_bound() {
    assert_eq!(
        lowered(
            "real a(0:n, -2:*), b(m:n)",
            "do i = n, 1, -2\na(i, i + 1) = b(i)\nend do"
        ),
        "for (i = n; i >= 1; i -= 2) { a[i + 3][i] = b[i - m]; }"
    );
}

#[test]
fn operators_bind_as_in_fortran() {
    let value = |text: &str| {
        let text = format!("subroutine k(a)\nreal a({text})\na = 0\nend\n");
        read("k.f90", &text).unwrap().kernel().params[0]
            .declared_extent
            .as_ref()
            .unwrap()
            .const_int()
            .unwrap()
    };
    assert_eq!(value("2**3**2"), 512);
    assert_eq!(value("-2**2 + 9"), 5);
    assert_eq!(value("20 - 7 - 3 * 4 / 5"), 11);
    assert_eq!(
        value("merge(3, 4, .not. 1.eq.2 .and. 2>3 .or. .true. .neqv. .true.)"),
        4
    );
    assert_eq!(
        value("kind(1d0) + selected_real_kind(6) + max(1, 2, -3)"),
        14
    );
}

#[test]
fn the_count_is_fixed_on_entry() {
    assert_eq!(
        lowered("real a(*), b(*)", "l = n\ndo i = 1, l\nl = l - 1\nend do"),
        "l = n; int i_last = l; for (i = 1; i <= i_last; i++) { l = l - 1; }"
    );
}

#[test]
fn only_a_comma_makes_a_loop_in_fixed_form() {
    let text = "      DIMENSION A(5)\n      DO 10 I = 1.5\n      D O1 0J=1,\n     $5\n   10 A(J) = DO10I\n      END\n";
    let lines = read("k.f", text).unwrap().kernel().to_string();
    assert!(
        lines.contains("do10i = 1.5") && lines.contains("for (j = 1; j <= 5; j++)"),
        "{lines}"
    );
}

#[test]
fn only_pointers_targets_and_shared_storage_may_overlap() {
    let nest = |dummies: &str, declarations: &str| {
        let loops = "do i = 1, 8\ndo j = 1, 8\na(j, i) = b(i, j)\nend do\nend do";
        refusal(
            &format!("subroutine k({dummies})\n{declarations}\n{loops}\nend\n"),
            SWAP,
        )
    };
    assert_eq!(nest("a, b", "real a(8, 8), b(8, 8)"), None);
    assert_eq!(nest("", "common a(8, 8), b(8, 8)"), None);
    assert_eq!(nest("a, b", "real, pointer :: a(:, :)\nreal b(:, :)"), None);
    let overlapping = [
        ("a, b", "real, pointer :: a(:, :), b(:, :)"),
        ("a, b", "real, target :: a(:, :), b(:, :)"),
        (
            "a",
            "real, pointer :: a(:, :)\nreal, target, save :: b(8, 8)",
        ),
        ("", "real a(8, 8), b(8, 8)\nequivalence (a(2, 1), b)"),
        ("", "common x, a(8, 8)\nreal b(8, 8)\nequivalence (x, b)"),
    ];
    for (dummies, declarations) in overlapping {
        let why = nest(dummies, declarations).unwrap_or_else(|| panic!("{declarations}"));
        assert!(why.contains("k.f90:") && why.contains("a(j, i)"), "{why}");
    }
}

#[test]
fn a_common_block_may_have_two_names() {
    let text = "module m\ncommon /c/ b(8, 8)\nend\nsubroutine k\nuse m\ncommon /c/ a(8, 8)\n\
                do i = 1, 8\ndo j = 1, 8\na(j, i) = b(i, j)\nend do\nend do\nend\n";
    assert!(refusal(text, SWAP).is_some());
    assert_eq!(refusal(&text.replacen("/c/", "/d/", 1), SWAP), None);
}

#[test]
fn an_array_assignment_is_a_loop_only_if_it_needs_no_copy() {
    assert_eq!(
        lowered("real a(n, m), b(0:n)", "a(2:, m) = a(2:, 1) * b(:n - 2)"),
        "for (int a_1 = 2; a_1 <= n; a_1++) { a[m - 1][a_1 - 1] = a[0][a_1 - 1] * b[a_1 - 2]; }"
    );
    for statement in [
        "a(2:) = a(:n - 1)",
        "a = a / a(1)",
        "a(:int(a(1))) = 0",
        "a = a(n:1:-1)",
    ] {
        let why = read(
            "k.f90",
            &format!("subroutine k(n, a)\nreal a(n)\n{statement}\nend\n"),
        )
        .err()
        .unwrap();
        assert!(
            why.to_string()
                .starts_with("k.f90:3: an array assignment that may read"),
            "{why}"
        );
    }
}

#[test]
fn what_is_not_understood_keeps_its_loop_and_is_named() {
    let causes = [
        ("p%x = a(i)", "a component of a derived type"),
        ("if (a(i)) 1, 1, 1", "an arithmetic `if`"),
        ("call other(a)", "`other`"),
        ("print *, i", "output"),
        ("where (a > 0) a = 1", "`where`"),
        ("a(i) = sum(a)", "`sum`"),
    ];
    for (statement, cause) in causes {
        let text = format!("subroutine k(a)\nreal a(9)\ndo i = 1, 9\n{statement}\nend do\n1 end\n");
        let why = refusal(&text, "kind = 'tile', loops = ['i'], size = 2").unwrap();
        assert!(why.contains("k.f90:4") && why.contains(cause), "{why}");
    }
}

#[test]
fn a_name_is_followed_through_modules_and_hosts() {
    let text = "module a\ninteger, parameter :: n = 3, m = 4, l = 5\nprivate :: l\nend\n\
                module b\nuse a, k => n\nend\n\
                subroutine s(x)\nuse b\nreal x(*)\nn = 1\nl = 2\ndo i = n, k * m\nx(i) = l\nend do\nend\n";
    let source = read("k.f90", text).unwrap();
    let mut limits = Vec::new();
    source.kernel().walk(&mut |stmt| {
        limits.extend(
            stmt.as_for()
                .and_then(|own| own.cond.children().nth(1)?.const_int()),
        )
    });
    assert_eq!((limits, source.kernel().unsupported()), (vec![12], None));
    assert!(variant(&source, &[UNROLL]).is_ok());
}

#[test]
fn the_callers_sizes_are_the_defaults() {
    let text = "program p\nreal, allocatable :: a(:, :)\nn = 6\nallocate(a(n, 2 * n))\ncall k(a, n + 1)\ncontains\n\
                subroutine k(x, m)\nreal x(:, :)\nx = m\nend subroutine\nend\n";
    let source = read("k.f90", text).unwrap();
    let value = |var: &crate::loops::ir::Var| {
        Some(format!(
            "{}={}",
            var.name,
            source.inputs().passed.get(&var.id)?.as_f64()
        ))
    };
    let values: Vec<String> = source.kernel().params.iter().filter_map(value).collect();
    assert_eq!(values, ["m=7", "x_size1=6", "x_size2=12"]);
}
