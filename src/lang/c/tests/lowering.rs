use super::{load, reprinted};
use crate::lang::c::CSource;
use crate::lang::harness::{Workload, verify};
use crate::lang::{KernelSpec, Literal, Source};
use crate::loops::ir::{Callee, Effects, ExprKind, Kernel, Var};
use std::sync::Arc;

fn loop_names(kernel: &Kernel) -> Vec<String> {
    let mut names = Vec::new();
    kernel.walk(&mut |stmt| {
        names.extend(
            stmt.as_for()
                .map(|counted| counted.name.as_deref().unwrap_or("-").to_owned()),
        )
    });
    names
}

fn failure(text: impl AsRef<[u8]>) -> String {
    load(text).err().unwrap().to_string()
}

#[test]
fn every_construct_is_printed_as_c_that_means_the_same() {
    let source = Arc::new(load(include_str!("sample.c")).unwrap());
    assert_eq!(source.kernel().unsupported(), None);
    let variant = reprinted(source.kernel(), &|_| true);
    let text = source.render(&variant).unwrap();
    super::output_of(
        [&text[..], b"int main(void) { return 0; }"].concat(),
        &["-Wall", "-Wextra", "-Werror", "-Wno-missing-braces"],
    )
    .unwrap();
    verify(
        &Workload::new(source).unwrap(),
        &variant,
        &Default::default(),
    )
    .unwrap();
}

#[test]
fn constants_have_the_types_and_values_that_c_gives_them() {
    let cases = [
        "2147483648",
        "0x80000000",
        "4294967295u + 1",
        "-1 < 1u",
        "-1 < 1L",
        "-1L < 1u",
        "-1LL < 1uL",
        "-7 / 2",
        "-7 % 2",
        "(char)200",
        "'\\377'",
        "(unsigned char)255 + 1",
        "1u << 31 >> 30",
        "-8 >> 1",
        "(_Bool)0.5",
        "(int)-2.9",
        "1 ? -1 : 0u",
        "sizeof(struct { char c; double d[2]; short s; })",
        "(long)(16777217 + 0.0f)",
        "(long)(0.1f * 1e10)",
        "~0u",
        "0x1p4 == 16",
        "sizeof(1 ? (short)1 : (char)2)",
    ];
    let tests: String = cases.iter().map(|case| format!("r = {case};")).collect();
    let source = load(format!("long r; void f(void) {{ {tests} for (;;); }}")).unwrap();
    let mut claims = String::new();
    for (case, stmt) in cases.iter().zip(&source.kernel().body) {
        stmt.own_exprs(&mut |assignment| {
            let value = assignment.children().nth(1).unwrap();
            claims += &format!(
                "if ((long)({case}) != {}L) __builtin_puts({case:?});\n",
                value.const_int().unwrap()
            );
        });
    }
    assert_eq!(claims.lines().count(), cases.len());
    assert_eq!(
        super::output_of(format!("int main(void) {{ {claims} }}"), &["-w"]).unwrap(),
        ""
    );
}

#[test]
fn loops_are_named_within_the_region_only() {
    let source = load(
        "int x[9]; void f(void) { int i; for (i = 0; i < 9; i++) x[i] = 0;\n#pragma scop\nfor (i = 0; i < 9; i++) for (int j = 0; j < i; j++) x[j]++;\ni = 0; while (i < 9) { x[i]--; i++; }\n#pragma endscop\n}",
    );
    assert_eq!(
        loop_names(source.unwrap().kernel()),
        ["-", "i#1", "j", "i#2"]
    );
}

#[test]
fn an_access_keeps_its_line_and_its_text() {
    let source = load("#define AT(m) m[i]\nint a[9];\nvoid f(void) {\n for (int i = 1; i < 9; i++)\n  AT(a) =\n a[i-1];\n}").unwrap();
    let mut found = Vec::new();
    source.kernel().body[0].walk_exprs(&mut |expr| {
        if let ExprKind::Index(..) = expr.kind() {
            found.push(format!(
                "{} {}",
                expr.origin(),
                expr.origin().text().unwrap()
            ));
        }
    });
    assert_eq!(found, ["k.c:5 AT(a)", "k.c:6 a[i-1]"]);
}

#[test]
fn what_cannot_be_lowered_matters_only_inside_the_region() {
    let around = |inside: &str, outside: &str| {
        let head = "#include <stdio.h>\n#include <assert.h>\nunion u { int i; float f; } v; int x[9];\nvoid other(void) { __auto_type z = 1; (void)z; }\n";
        let source = load(format!("{head}void f(void) {{ {outside}\nfor (int i = 0; i < 9; i++) {{\n{inside} x[i]++; }} }}")).unwrap();
        source.kernel().unsupported().map(String::from)
    };
    let outside = "printf(\"caf\u{e9}\"); assert(x[0] < 9); v.i = 1; __asm__(\"\"); __int128 w = 1; switch (x[0]) { case 1: x[1]++; __attribute__((fallthrough)); default: x[2]++; }";
    assert_eq!(around("", outside), None);
    for (inside, named) in [
        ("a: if (x[i]--) goto a;", "`goto`"),
        ("_Atomic int a = i;", "_Atomic"),
    ] {
        let why = around(inside, "").unwrap();
        assert!(why.starts_with("k.c:7: ") && why.contains(named), "{why}");
    }
}

#[test]
fn a_call_that_sets_a_size_is_not_passed_over() {
    let source = load("#include <stdio.h>\nint x[9];\nvoid f(void) { int n = 0;\n(void)scanf(\"%d\", &n);\nfor (int i = 0; i < n; i++) x[i]++; }").unwrap();
    assert!(
        source.kernel().body[1]
            .to_string()
            .contains("scanf(\"%d\", &n)")
    );
}

#[test]
fn headers_that_lang_c_cannot_parse_do_no_harm() {
    let intrinsics = if cfg!(target_arch = "x86_64") {
        "#include <emmintrin.h>\n__m128d g(__m128d v) { return _mm_add_pd(v, v); }"
    } else {
        ""
    };
    let text = format!(
        "#include <stdatomic.h>\n#include <stdlib.h>\n#include <complex.h>\n{intrinsics}\nstruct __attribute__((packed)) s {{ char c; int i; }};\nvoid f(size_t n, int *p) {{ for (size_t i = 0; i < n; i++) p[i] = abs(p[i]); }}"
    );
    assert_eq!(load(text).unwrap().kernel().unsupported(), None);
}

#[test]
fn a_type_whose_layout_is_not_known_is_refused() {
    for (ty, named) in [
        (
            "struct s { int i __attribute__((mode(QI))); }",
            "attribute `mode`",
        ),
        (
            "struct s { int i; _Atomic int j; }",
            "a member of an unsupported type, _Atomic",
        ),
        ("struct s { long i : 40; }", "`i`, a bit-field of 40 bits"),
    ] {
        let text = format!(
            "{ty}; struct s a[9]; void f(void) {{ for (int i = 0; i < 9; i++) a[i].i++; }}"
        );
        let why = load(text)
            .unwrap()
            .kernel()
            .unsupported()
            .unwrap()
            .to_owned();
        assert!(why.contains(named), "{why}");
    }
}

#[test]
fn calls_say_what_they_may_do() {
    let functions = "int g, x[9]; static const int t[2] = {1, 2}; int far(int);\nint pure(int v) { int w = v; w++; return t[w & 1]; }\nint reads(int v) { return g + pure(v); }\nint counts(int v) { static int n; return n += v; }\nint again(int v) { return v ? again(v - 1) : 0; }\ndouble sqrt(double v) { return g++ + v; }";
    let source = load(format!("{functions} void f(void) {{ for (int i = 0; i < 9; i++) x[i] = pure(i) + reads(i) + counts(i) + again(i) + far(i) + sqrt(i); }}")).unwrap();
    let mut found = Vec::new();
    source.kernel().body[0].walk_exprs(&mut |expr| {
        if let ExprKind::Call(callee, _) = expr.kind() {
            found.push((callee.effects(), matches!(callee, Callee::Defined(_))));
        }
    });
    let writes = (Effects::Writes, true);
    assert_eq!(
        found,
        [
            (Effects::None, true),
            (Effects::Reads, true),
            writes,
            writes,
            (Effects::Writes, false),
            writes
        ]
    );
}

#[test]
fn variables_know_how_the_rest_of_the_file_uses_them() {
    let source = load("int a[4][4], b[4][4], c[4][4], s, t; int *p = &s; void g(int (*)[4]);\nvoid h(void) { g(b); a[1][2] = 0; }\nvoid f(void) { for (int i = 0; i < 4; i++) a[i][i] = b[i][i] + s + t + sizeof c[0] + c[0][0]; }").unwrap();
    let having = |test: fn(&Var) -> bool| {
        source
            .kernel()
            .globals
            .iter()
            .filter(|var| test(var))
            .map(|var| &*var.name)
            .collect::<String>()
    };
    assert_eq!(having(|var| var.resizable), "a");
    assert_eq!(having(|var| var.address_taken), "s");
    assert_eq!(having(|var| var.used_elsewhere), "abs");
}

#[test]
fn the_kernel_is_chosen_where_only_one_can_be_meant() {
    let chosen = |text: String| {
        CSource::from_bytes(&KernelSpec::of("k.c"), text.into())
            .map(|source| source.kernel().name.to_string())
    };
    let function = |name: &str, pragma: &str| {
        format!("int {name}() {{\n{pragma}\nfor (int i = 0; i < 2; i++); return 0; }}\n")
    };
    assert_eq!(
        chosen(function("a", "") + &function("main", "")).unwrap(),
        "a"
    );
    assert_eq!(
        chosen(function("a", "") + &function("b", "#pragma scop")).unwrap(),
        "b"
    );
    assert!(
        chosen(function("a", "") + &function("b", ""))
            .unwrap_err()
            .to_string()
            .contains("`a` (k.c:1), `b` (k.c:4)")
    );
}

#[test]
fn old_style_definitions_and_accented_names_are_read() {
    let text = super::rewritten_text(
        "int gr\u{f6}\u{df}e;\nvoid f(n, p) int n; double *p; { int i; for (i = 0; i < n; i++) p[i] = gr\u{f6}\u{df}e; }",
    );
    assert!(text.contains("    p[i] = gr\u{f6}\u{df}e;\n"), "{text}");
}

#[test]
fn bad_c_is_reported_with_its_line() {
    assert!(failure("void f(void) {\n for (;;) x++;\n}").starts_with("k.c:2:"));
    assert!(failure("\n#include \"none.h\"\n").contains("`include`"));
    assert!(failure("void ff(void) { for (;;); }").contains("did you mean `ff`?"));
}

#[test]
fn nesting_past_the_limits_is_refused_and_overflows_no_stack() {
    let kernel = |value: String| {
        format!("int x;\nvoid f(void) {{ for (int i = 0; i < 2; i++) x = {value}; }}")
    };
    assert!(
        failure(kernel("(".repeat(100_000) + "x" + &")".repeat(100_000)))
            .starts_with("k.c:2: brackets are nested")
    );
    assert_eq!(
        load(kernel("(".repeat(200) + "x" + &")".repeat(200)))
            .unwrap()
            .kernel()
            .unsupported(),
        None
    );
    for deep in ["x + ".repeat(5000) + "x", "- ".repeat(2000) + "x"] {
        assert!(
            load(kernel(deep))
                .unwrap()
                .kernel()
                .unsupported()
                .unwrap()
                .starts_with("k.c:2: nesting more than")
        );
    }
}

#[test]
fn an_extent_may_be_set_before_its_array_but_not_after() {
    let why = |before: &str, after: &str| {
        let source = load(format!(
            "int g(void); void f(void) {{ int n = g(); {before} double a[n]; {after} for (int i = 0; i < 2; i++) a[i] = 0; }}"
        ));
        source.unwrap().kernel().unsupported().map(String::from)
    };
    assert_eq!((why("", ""), why("n = 4;", "")), (None, None));
    assert!(why("", "n++;").unwrap().contains("whose extent may change"));
}

#[test]
fn a_define_that_the_file_replaces_is_refused() {
    let with = |lines: &str| {
        let spec = KernelSpec {
            defines: [("N".to_owned(), Literal::Int(8))].into(),
            ..KernelSpec::of("k.c")
        };
        let kernel = "int a[N]; void k(void) { for (int i = 0; i < N; i++) a[i]++; }";
        CSource::from_bytes(&spec, format!("{lines}\n{kernel}").into())
    };
    let refusal = with("\n#define N 100").err().unwrap().to_string();
    assert!(
        refusal.starts_with("k.c:2: this `#define` replaces `N=8`"),
        "{refusal}"
    );
    for lines in ["#ifndef N\n#define N 100\n#endif", "#define N 8"] {
        assert!(with(lines).is_ok(), "{lines}");
    }
}
