//! How a variant is written back.

use super::{SWAP, UNROLL, read, rewritten};

#[test]
fn free_form_keeps_its_case_comments_parentheses_and_line_ends() {
    let around = |nest: &str| {
        format!("Subroutine k(n, Grid)\n  real Grid(n, 0:n) ! caf\u{e9}\n\n{nest}end")
            .replace('\n', "\r\n")
    };
    let nest = "  Do i = 1, 7\n     Do j = 1, 7\n        ! Halve it.\n        Grid(i, j) = (Grid(i, j) * 0.50) + 1\n     end Do\n  end Do\n";
    let swapped = nest
        .replace("Do i", "Do #")
        .replace("Do j", "Do i")
        .replace('#', "j");
    assert_eq!(
        rewritten(&read("k.f90", &around(nest)).unwrap(), &[SWAP]).unwrap(),
        around(&swapped)
    );
}

#[test]
fn fixed_form_stays_within_its_columns() {
    let source = read("k.f", include_str!("sample.f")).unwrap();
    let text = rewritten(
        &source,
        &["kind = 'tile', loops = ['j', 'i'], size = 4", UNROLL],
    )
    .unwrap();
    let new: Vec<&str> = text
        .lines()
        .filter(|line| !line.starts_with('!') && !include_str!("sample.f").contains(line))
        .collect();
    assert!(
        new.len() > 10 && new.iter().any(|line| line.starts_with("     &")),
        "{text}"
    );
    for line in new {
        assert!(
            line.len() <= 72 && line.starts_with("     ") && line == line.to_uppercase(),
            "{line}"
        );
    }
    assert!(
        text.contains("\n*           Its terms are apart.\n"),
        "{text}"
    );
}

#[test]
fn a_loop_that_stays_keeps_the_end_that_it_shared() {
    let text = "subroutine k(a)\nreal a(8, 8)\ndo 10 j = 1, 8\nprint *, j\ndo 10 i = 1, 8\n10 a(i, j) = 0\nend\n";
    let made = rewritten(&read("k.f90", text).unwrap(), &[UNROLL]).unwrap();
    assert!(
        made.starts_with(&text[..text.find("do 10 i").unwrap()]),
        "{made}"
    );
    assert!(made.ends_with("end do\n10 continue\nend\n"), "{made}");
}

#[test]
fn a_new_variable_hides_nothing_that_the_nest_uses() {
    let text = "subroutine k(a, I_Tile)\nreal a(8)\ndo i = 1, 8\na(i) = I_TILE\nend do\nend\n";
    let made = rewritten(
        &read("k.f90", text).unwrap(),
        &["kind = 'tile', loops = ['i'], size = 3"],
    )
    .unwrap();
    let declared = made
        .lines()
        .filter(|line| line.contains("::"))
        .flat_map(|line| line.split([' ', ',']));
    assert!(
        made.contains("block")
            && declared
                .into_iter()
                .all(|word| !word.eq_ignore_ascii_case("i_tile")),
        "{made}"
    );
}

#[test]
fn what_cannot_be_written_is_refused() {
    let tile = "kind = 'tile', loops = ['i'], size = 3";
    let cases = [
        (
            "x = 1; do i = 1, n\na(i) = 0\nend do",
            tile,
            "shares a line",
        ),
        (
            "min = 1\ndo i = 1, n\na(i) = min\nend do",
            tile,
            "the intrinsic `min`",
        ),
        (
            "do i = 1, n\na(i) = 0\nend do",
            "kind = 'pragma', loop = 'i', text = 'clang loop unroll(full)'",
            "the pragma",
        ),
    ];
    for (statements, step, cause) in cases {
        let source = read(
            "k.f90",
            &format!("subroutine k(n, a)\nreal a(n)\n{statements}\nend\n"),
        )
        .unwrap();
        let why = rewritten(&source, &[step]).unwrap_err().to_string();
        assert!(why.starts_with("k.f90:") && why.contains(cause), "{why}");
    }
}

#[test]
fn a_comment_that_moves_does_not_become_a_directive() {
    let text = "subroutine k(a)\nreal a(8)\ndo i = 1, 8\na(i) = 0 !$ a(i) = 1\nend do\nend\n";
    let made = rewritten(&read("k.f90", text).unwrap(), &[UNROLL]).unwrap();
    assert!(made.contains("! $ a(i) = 1"), "{made}");
}

#[test]
fn a_counter_keeps_its_last_value_for_a_declaration_that_reads_it() {
    let nest = "subroutine k(a)\nreal a(8)\ndo i = 1, 8\na(i) = 0\nend do\n";
    for rest in [
        "block\ncharacter(len=i) s\nprint *, len(s)\nend block\nend\n",
        "call show\ncontains\nsubroutine show\nreal w(i)\nprint *, size(w)\nend subroutine\nend\n",
    ] {
        let source = read("k.f90", &format!("{nest}{rest}")).unwrap();
        let made = rewritten(&source, &["kind = 'unroll', loop = 'i', factor = 'full'"]).unwrap();
        assert!(made.contains("\ni = 9\n"), "{made}");
    }
}
