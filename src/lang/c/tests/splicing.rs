use super::{load, output_of, rewritten, rewritten_text};
use crate::lang::Source;
use crate::loops::ir::{Expr, Stmt, StmtKind, Type};

const STOPPED: &str = "static assertion failed";

/// A program that prints what `f` leaves in `x` and `g`.
fn program(head: &str, body: &str) -> String {
    let main = "int main(void) { f(); for (int k = 0; k < 16; k++) __builtin_printf(\"%d \", x[k]); __builtin_printf(\"%d\", g); }";
    format!("int x[16], g;\n{head}\nvoid f(void) {{\n{body}\n}}\n{main}\n")
}

/// Rewrites the loop over `i`, and checks that the program prints what it did.
fn check(head: &str, body: &str) -> String {
    let original = program(head, body);
    let text = rewritten_text(&original);
    assert_ne!(text, original);
    assert_eq!(
        output_of(&text, &[]).unwrap(),
        output_of(&original, &[]).unwrap(),
        "{text}"
    );
    text
}

fn assert_stops(text: &str, flag: &str) {
    let error = output_of(text, &[flag]).expect_err(text).to_string();
    assert!(error.contains(STOPPED), "{error}");
}

fn refusal(head: &str, body: &str) -> String {
    rewritten(program(head, body)).unwrap_err().to_string()
}

#[test]
fn all_but_the_rewritten_loop_stays_byte_for_byte() {
    let head: &[u8] = b"\xEF\xBB\xBF/* caf\xE9 */\r\nint x[9];\r\nvoid f(void) {\r\n\tfor (int j=0;j<2;++j) { // \xFC\r\n\t\tx[j]=1 ;\r\n\t\t";
    let tail: &[u8] = b" /* after */\r\n\t}\r\n} // no newline";
    let printed: &[u8] = b"for (int i = 0; i < 9; i++) {\r\n\t\t\tx[i]++;\r\n\t\t}";
    assert_eq!(
        rewritten([head, b"for(int i=0;i<9;i++)x[i]++;", tail].concat()).unwrap(),
        [head, printed, tail].concat()
    );
}

#[test]
fn constant_macros_keep_their_names_and_are_pinned() {
    let head = "#ifndef N\n#define N 4 + 4\n#endif\n#ifndef K\n#define K 3\n#endif\n#ifndef T\n#define T int\n#endif\n#define TIMES(v) ((v) * K)";
    let text = check(head, "for (T i = 0; i < N; i++) x[i] = TIMES(i) / 2;");
    assert!(text.contains("for (T i = 0; i < (N); i++)"), "{text}");
    ["-DN=7", "-DK=4", "-DK=3.0", "-DT=long"]
        .iter()
        .for_each(|flag| assert_stops(&text, flag));
}

#[test]
fn macros_behind_tables_callees_enumerators_typedefs_and_sizes_are_pinned() {
    let defaults: String = [("A", "2"), ("B", "2"), ("C", "2"), ("D", "2"), ("T", "int")]
        .map(|(name, value)| format!("#ifndef {name}\n#define {name} {value}\n#endif\n"))
        .concat();
    let head = defaults
        + "static const int a[] = {A}; static int b(void) { return B; } enum { c = C }; char d[D]; typedef T t; t e;";
    let text = check(
        &head,
        "for (int i = 0; i < 8; i++) x[i] = a[0] + b() + c + sizeof d + e;",
    );
    assert!(text.contains("a[0] + b() + c + sizeof d + e"), "{text}");
    ["-DA=3", "-DB=3", "-DC=3", "-DD=3", "-DT=short"]
        .iter()
        .for_each(|flag| assert_stops(&text, flag));
}

#[test]
fn a_macro_that_is_no_constant_is_pinned_by_its_text() {
    let text = check(
        "#ifndef OP\n#define OP +\n#endif",
        "for (int i = 0; i < 8; i++) x[i] = i OP 2;",
    );
    assert_stops(&text, "-DOP=-");
    let empty = check(
        "#ifndef SIGN\n#define SIGN\n#endif",
        "for (int i = 0; i < 8; i++) x[i] = SIGN i;",
    );
    assert_stops(&empty, "-DSIGN=-");
}

#[test]
fn a_conditional_in_the_nest_stops_a_build_that_takes_another_branch() {
    let body = "for (int i = 0; i < 8; i++) {\n#ifdef A\n#if 1\n x[i] = 1;\n#endif\n#elif !defined B\n x[i] = 2;\n#endif\n#ifdef C\n g++;\n#endif\n}";
    let text = check("", body);
    ["-DA", "-DB", "-DC"]
        .iter()
        .for_each(|flag| assert_stops(&text, flag));
}

#[test]
fn a_pragma_that_is_not_compiled_never_lands_on_another_loop() {
    assert_stops(
        &check(
            "",
            "#ifdef A\n#pragma GCC ivdep\n#endif\nfor (int i = 0; i < 8; i++) x[i] = i;",
        ),
        "-DA",
    );
}

#[test]
fn definitions_in_the_nest_still_hold_after_it() {
    check(
        "#define K 1",
        "for (int i = 0; i < 8; i++) {\n x[i] = K;\n#undef K\n#define K 5\n x[i + 8] = K;\n#define x g\n}\nx = K;\n#undef x",
    );
}

#[test]
fn a_macro_that_refers_to_itself_is_not_expanded_twice() {
    check(
        "static int h(int v) { return v + 1; }\n#define h(v) h(2 * (v))\n#define g (g + 1)",
        "for (int i = 0; i < 8; i++) x[i] = h(i) + g;",
    );
}

#[test]
fn lines_keep_their_numbers_for_code_that_asks() {
    check(
        "#define HERE __LINE__",
        "for (int i = 0; i < 8; i++) for (int j = 0; j < 2; j++) x[i] += HERE; g = HERE;\ng += 100 * __LINE__;",
    );
}

#[test]
fn a_loop_can_be_part_of_a_macro() {
    check(
        "#define ALL g = 1; for (int i = 0; i < 8; i++) x[i] = g; g++",
        "ALL; g *= 5;",
    );
    check(
        "#define BOTH for (int j = 0; j < 2; j++) for (int i = 0; i < 8; i++) {\n#define END }",
        "BOTH x[i] += j; END",
    );
    check(
        "#define TWICE(s) s s",
        "TWICE(for (int i = 0; i < 8; i++) x[i] += i;)",
    );
}

#[test]
fn a_loop_that_a_header_or_a_label_governs_stays_one_statement() {
    check(
        "#define N 8",
        "if (g) for (int i = 0; i < N; i++) if (i) x[i] = 1; else x[i] = 2; else g = 7;",
    );
    check(
        "#define N 8",
        "again: for (int i = 0; i < N; i++) x[i]++;\nif (++g < 3) goto again;",
    );
}

#[test]
fn pragmas_stay_in_front_of_their_loops() {
    let text = check(
        "#define N 8",
        "#pragma scop\n#pragma GCC ivdep\nfor (int i = 0; i < N; i++)\n#pragma GCC unroll 2\nfor (int j = 0; j < 2; j++) x[i]++;\n#pragma endscop",
    );
    assert!(
        text.contains("#pragma GCC ivdep\nfor (int i")
            && text.contains("#pragma GCC unroll 2\n    for (int j"),
        "{text}"
    );
}

#[test]
fn what_cannot_be_written_again_is_refused_with_its_line() {
    let cases = [
        (
            "for (int i = 0; i < 8; i++) {\nstatic int n; x[i] = n++; }",
            "k.c:5: rewriting a `typedef`, a prototype or a `static`",
        ),
        (
            "for (int i = 0; i < 8; i++) {\n#pragma STDC FP_CONTRACT OFF\ng++; }",
            "k.c:5: rewriting code around `#pragma STDC FP_CONTRACT OFF`",
        ),
        (
            "\nfor (int i = 0; i < 8; i++) {\n#if 1\ng++; }\n#else\n}\n#endif",
            "k.c:5: this statement cannot be rewritten: an `#if`",
        ),
        (
            "for (int i = 0; i < 8; i++) g += __COUNTER__;",
            "k.c:4: this statement cannot be rewritten: it uses",
        ),
        (
            "#pragma omp for collapse(2)\nfor (int j = 0; j < 2; j++) for (int i = 0; i < 8; i++) x[i]++;",
            "k.c:4: `#pragma omp for collapse(2)` covers",
        ),
    ];
    for (body, start) in cases {
        assert!(
            refusal("", body).starts_with(start),
            "{}",
            refusal("", body)
        );
    }
}

#[test]
fn new_variables_capture_nothing() {
    let original = program(
        "#define t 3",
        "int s = 5; { int i = 2; g = i; } x[0] = s; x[1] = t;",
    );
    let source = load(original + "void loops(void) { for (;;); }").unwrap();
    let mut variant = source.kernel().clone();
    let (outer, fresh) = (
        variant.body[0].declared().unwrap().clone(),
        variant.fresh("t", Type::INT),
    );
    let namesake = variant
        .fresh("s", Type::INT)
        .with(|var| var.name = "s".into());
    let target = variant.globals[0].expr().index(Expr::int(2));
    let added = [
        Stmt::declare(&namesake, Some(outer.expr().plus(1))),
        Stmt::declare(&fresh, Some(namesake.expr())),
        Stmt::assign(target, fresh.expr()),
    ];
    variant.body.splice(2..2, added);
    assert!(
        output_of(source.render(&variant).unwrap(), &[])
            .unwrap()
            .starts_with("5 3 6 0")
    );
}

#[test]
fn a_variable_that_is_no_longer_used_draws_no_warning() {
    let source = load(program("", "int i;\nfor (i = 0; i < 1; i++) g = 1;")).unwrap();
    let mut variant = source.kernel().clone();
    variant.body[1] = StmtKind::Block(variant.body[1].as_for().unwrap().body.clone()).into();
    assert!(
        output_of(source.render(&variant).unwrap(), &["-Wall", "-Werror"])
            .unwrap()
            .ends_with('1')
    );
}

#[test]
fn padding_changes_only_the_declaration() {
    let text = "#define N 4\nint a[N][N], b[2][N << 1];\nvoid f(void) { for (int i=0;i<2;i++) a[i][i]=b[i][i]; }";
    let source = load(text).unwrap();
    let mut variant = source.kernel().clone();
    for var in variant.globals.clone() {
        let (extents, element) = var.ty.dimensions();
        variant.retype(
            &var,
            element
                .clone()
                .array(extents[1].clone().plus(3))
                .array(extents[0].clone()),
        );
    }
    let padded = text
        .replace("a[N][N]", "a[N][N + 3]")
        .replace("N << 1", "(N << 1) + 3");
    assert_eq!(
        String::from_utf8(source.render(&variant).unwrap()).unwrap(),
        padded
    );
}

#[test]
fn a_conditional_that_the_proof_saw_only_one_side_of_is_pinned() {
    let head = "#ifndef GUARD\n#define GUARD\n#ifdef A\nstatic const int n = 9;\n#else\nstatic const int n = 8;\n#endif\n#endif";
    let text = check(
        head,
        "int m = 2;\n#ifdef B\nm = 3;\n#endif\n#ifdef C\n__builtin_puts(\"\");\n#endif\nfor (int i = 0; i < n; i++) x[i] = m;",
    );
    ["-DA", "-DB"]
        .iter()
        .for_each(|flag| assert_stops(&text, flag));
    output_of(&text, &["-DC"]).unwrap();
}

#[test]
fn the_sign_of_char_is_pinned_where_a_constant_depends_on_it() {
    let other = if std::ffi::c_char::MIN == 0 {
        "-fsigned-char"
    } else {
        "-funsigned-char"
    };
    assert_stops(
        &check(
            "static const char t[] = {1, 200};",
            "for (int i = 0; i < 2; i++) x[i] = t[i];",
        ),
        other,
    );
    output_of(
        check("char t[2];", "for (int i = 0; i < 2; i++) x[i] = t[i];"),
        &[other],
    )
    .unwrap();
}

#[test]
fn a_cast_to_volatile_is_kept() {
    let text = check(
        "",
        "for (int i = 0; i < 8; i++) ((volatile int *)x)[i] = i;",
    );
    assert!(text.contains("    ((volatile int *)x)[i] = i;"), "{text}");
}

#[test]
fn a_countdown_in_the_condition_is_a_counted_loop() {
    let loops = [
        "unsigned i; for (i = 8; i-- > 0;)",
        "int i; for (i = 8; i-- > 2;)",
        "long i = 8; while (i--)",
        "unsigned long i = 0; while (i-- != 0)",
    ];
    let body = loops.map(|head| {
        format!(
            "{{ {head} {{ if (i == 3) continue; x[i] = 2 * x[i + 1] + 1; }} g = 10 * g + (int)i; }}"
        )
    });
    assert_eq!(
        check("", &body.join("\n")).matches("; i--) {").count(),
        loops.len()
    );
}

#[test]
fn comments_stay_with_their_statements() {
    let body = "for (int i = 0; i < 9; i++) { // each\n/* first,\n   and long */\nx[i] = 1; // one \\\nx[i] = 7;\n\
        #if 0\n// gone\nx[i] = 8;\n#endif\nif (i) g++;\nelse // zero\nif (g) g--;\ng += /* twice */ 2;\n// last\n}";
    let text = check("", body);
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    for expected in [
        "// each|for (int i = 0; i < 9; i++) {",
        "/* first,|and long */|// one \\|x[i] = 7;|x[i] = 1;",
        "/* twice */|// last|g += 2;",
        "// zero",
    ] {
        assert_eq!(lines.join("|").matches(expected).count(), 1, "{text}");
    }
    assert!(!text.contains("gone"), "{text}");
    let latin =
        rewritten(b"int x[9];\nvoid f(void) { for (int i = 0; i < 9; i++) /* caf\xE9 */ x[i]++; }")
            .unwrap();
    assert!(latin.windows(10).any(|part| part == b"/* caf\xE9 */"));
}
