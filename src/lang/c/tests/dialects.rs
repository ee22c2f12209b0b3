//! C23, old-style C and the GNU extensions: each is rewritten as C that means the same.

use super::{load, reprinted};
use crate::base::toolchain::Tool;
use crate::lang::c::CSource;
use crate::lang::{KernelSpec, Source};
use crate::loops::ir::{Callee, Constant, Expr, ExprKind, StmtKind, Type, Var};
use crate::loops::transform::{Step, Transformer};

const MAIN: &str = "\nint printf(const char *, ...);\nint main(void) { for (int i = 0; i < 9; i++) x[i] = 5 * i - 11, y[i] = i / 3.f + 1;\n\
    f(); for (int i = 0; i < 9; i++) printf(\"%d %a\\n\", x[i], y[i]); }";

fn kernel(head: &str, body: &str) -> String {
    format!(
        "int x[9]; float y[9];\n{head}\nvoid f(void) {{ for (int i = 0; i < 9; i++) {{\n{body}\n}} }}"
    )
}

/// The kernel printed afresh, after a check that the model can run it and that it computes the same.
fn same_with(compiler: Option<&str>, flags: &[&str], head: &str, body: &str) -> String {
    let mut spec = KernelSpec::of("k.c");
    spec.function = Some("f".to_owned());
    spec.target.flags = flags.iter().map(|&flag| flag.to_owned()).collect();
    spec.target.compiler = compiler.map(Into::into).or(spec.target.compiler);
    let text = kernel(head, body);
    let source = CSource::from_bytes(&spec, text.clone().into()).unwrap();
    assert_eq!(source.kernel().unsupported(), None);
    source.kernel().body[0].walk_exprs(&mut |expr| {
        assert!(
            !matches!(expr.kind(), ExprKind::Call(Callee::Unknown(_), _)),
            "{expr}"
        );
    });
    let variant = source.render(&reprinted(source.kernel(), &|_| true));
    let variant = String::from_utf8(variant.unwrap()).unwrap();
    let output = |text: &str| {
        let folder = crate::base::files::scratch().unwrap();
        std::fs::write(folder.path().join("k.c"), [text, MAIN].concat()).unwrap();
        let tool = spec
            .target
            .tool()
            .unwrap()
            .args(["-w", "k.c", "-o", "k", "-lm"]);
        tool.dir(folder.path()).run_ok().unwrap();
        Tool::new(folder.path().join("k")).run_ok().unwrap().stdout
    };
    assert_eq!(output(&variant), output(&text), "{variant}");
    variant
}

fn same(head: &str, body: &str) -> String {
    same_with(None, &[], head, body)
}

fn refusal(head: &str, body: &str) -> String {
    let source = load(kernel(head, body)).unwrap();
    source.kernel().unsupported().unwrap().to_owned()
}

fn unrolled(text: &str, name: &str) -> String {
    let source = load(text).unwrap();
    let step: Step =
        toml::from_str(&format!("kind = 'unroll'\nloop = '{name}'\nfactor = 4")).unwrap();
    let variant = Transformer::new(source.kernel()).apply(&[step]).unwrap();
    String::from_utf8(source.render(&variant).unwrap()).unwrap()
}

const GENERIC: &str =
    "y[i] = sqrt(y[i]) + pow(y[i], i) + fabs(x[i]) + ldexp(y[i], 2) + fma(y[i], y[i], y[i]);";

#[test]
#[ignore = "needs clang-16"]
fn c23_and_clangs_tgmath_are_read() {
    let head = "#include <tgmath.h>\nalignas(16) bool seen[9]; static_assert(sizeof(bool) == 1);\n\
        thread_local int t; enum small : unsigned char { ONE = 1 }; int *p = nullptr;";
    let body = "[[maybe_unused]] bool odd = x[i] & 1; typeof_unqual(x[0]) k = 2; enum small s = ONE; s += 255;\n\
        seen[i] = odd ? true : false; x[i] = seen[i] + 1'000 + k + s + t + (p == nullptr) + sizeof true;";
    let variant = same_with(
        Some("clang-16"),
        &["-std=gnu2x"],
        head,
        &[body, GENERIC].concat(),
    );
    assert!(variant.contains("sqrtf(y[i])"), "{variant}");
}

#[test]
fn a_files_own_bool_stays_its_own() {
    same_with(
        None,
        &["-std=gnu11"],
        "typedef int bool; enum { false, true = 7 };",
        "bool b = x[i]; x[i] = b + true;",
    );
}

#[test]
fn types_are_inferred_and_chosen() {
    let head = "#include <tgmath.h>\n#define KIND(v) _Generic((v), const int: 9, int: 1, long: 2, float *: 3, default: 4)";
    let body = "__auto_type h = y[i] / 2; x[i] = KIND(i) + 5 * KIND(i + 1L) + 25 * KIND(y) + 125 * KIND(h);\n\
        y[i] = _Generic(h, float: fabsf, default: fabs)(h);";
    let variant = same(head, &[body, GENERIC].concat());
    assert!(
        variant.contains("sqrtf(y[i])") && variant.contains("pow(y[i], i)"),
        "{variant}"
    );
    let enums = refusal(
        "enum a { A } a; enum b { B };",
        "x[i] = _Generic(a, enum b: 1, default: 2);",
    );
    assert!(enums.contains("`enum b` as a case"), "{enums}");
}

#[test]
fn a_label_may_come_before_a_declaration_or_end_a_block() {
    same(
        "",
        "switch (i % 3) { case 0: int twice = 2 * x[i]; x[i] = twice; break; case 1: x[i] = 0; break; default: }",
    );
    let shared = refusal(
        "",
        "switch (i) { case 0: int t; break; default: t = 1; x[i] = t; }",
    );
    assert!(shared.contains("`t` in one `case`"), "{shared}");
}

#[test]
fn an_implied_int_is_read() {
    let head = "static calls; const K = 3; twice(v) register v; { static n = 1; calls += n; return K * v; }";
    same_with(
        None,
        &["-std=gnu99", "-w", "-Wno-implicit-int"],
        head,
        "register t = twice(x[i]); x[i] = t + calls;",
    );
}

#[test]
fn an_old_style_callee_is_seen_into() {
    let head = "double scale(v, by, c) float v; char c; { return v * by + c; }";
    same_with(
        None,
        &["-std=gnu17", "-w"],
        head,
        "y[i] = scale(y[i] / 3.0, i, 100 * i);",
    );
}

#[test]
fn statement_expressions_are_printed_again() {
    let head = "#define MIN(a, b) ({ __typeof__(a) a_ = (a); __typeof__(b) b_ = (b); (void)(&a_ == &b_); a_ < b_ ? a_ : b_; })";
    same(
        head,
        "x[i] = MIN(3, MIN(x[i], i) + 1) + ({ char c = 50 * i; c; }); ({ float t = y[0]; y[0] = y[i]; y[i] = t; });",
    );
    same(head, "x[i] = ({ int a = i; int *p = &a; *p; });");
    assert!(
        refusal("", "x[i] = ({ if (x[i]) break; 1; });").contains("that `break`, `continue` or")
    );
}

#[test]
fn hints_and_assertions_stay_in_the_loop() {
    let body = "assert(i < 9 && x[i] != 77); __builtin_prefetch(&x[i + 8], 0, 3); if (i > 9) __builtin_unreachable();\n\
        float *p = __builtin_assume_aligned(y, 4); p[i] = i & 1 ? NAN : -HUGE_VALL; x[i] = fpclassify(p[i]) + !isinf(p[i]);";
    let variant = same("#include <assert.h>\n#include <math.h>", body);
    for kept in [
        "assert(i < 9 && x[i] != 77);",
        "__builtin_prefetch(&x[i + 8], 0, 3);",
    ] {
        assert!(variant.contains(kept), "{variant}");
    }
    assert!(refusal("#include <assert.h>", "assert(x[i]++);").contains("NDEBUG"));
    same_with(
        None,
        &["-DNDEBUG"],
        "#include <assert.h>",
        "assert(x[i]++); x[i] = (x[i] & 2) ?: i;",
    );
}

/// What the stand-in for a library function gives. Stores through pointers are passed over.
fn stand_in(call: &Expr) -> f64 {
    let ExprKind::Call(Callee::Defined(function), arguments) = call.kind() else {
        panic!("{call} has no stand-in");
    };
    let pairs = function.params.iter().zip(arguments);
    let mut values: Vec<_> = pairs
        .map(|(var, own)| (var.clone(), own.const_value()))
        .collect();
    fn value(expr: &Expr, values: &mut Vec<(Var, Option<Constant>)>) -> Result<Constant, ()> {
        match expr.kind() {
            ExprKind::Var(var) => values
                .iter()
                .rfind(|(own, _)| own == var)
                .and_then(|it| it.1)
                .ok_or(()),
            ExprKind::Call(Callee::Math(math), arguments) => {
                let numbers: Vec<_> = arguments
                    .iter()
                    .map(|own| value(own, values).unwrap().as_f64())
                    .collect();
                let formula = crate::loops::ir::MathFn::formula(math.family);
                Constant::Float(formula(&numbers))
                    .convert(&math.result)
                    .ok_or(())
            }
            ExprKind::Assign {
                op,
                target,
                value: given,
                ..
            } => {
                let whole = op.map_or(given.clone(), |op| {
                    Expr::binary(op, target.clone(), given.clone())
                });
                let new = value(&whole.cast(target.ty()), values)?;
                values.extend(target.as_var().map(|var| (var.clone(), Some(new))));
                Ok(new)
            }
            _ => expr.operate((), |operand| value(operand, values)),
        }
    }
    let mut last = Err(());
    for stmt in &function.body {
        if let StmtKind::Expr(expr) | StmtKind::Return(Some(expr)) = stmt.kind() {
            last = value(expr, &mut values);
        }
    }
    last.unwrap().as_f64()
}

#[test]
fn stand_ins_give_what_the_real_functions_do() {
    let mut calls = Vec::new();
    for name in ["popcount", "parity", "clz", "ctz", "ffs", "clrsb"] {
        for (suffix, value) in [("", "-8"), ("", "80"), ("l", "1"), ("ll", "0x500000000")] {
            calls.push(format!("{name}{suffix}({value})"));
        }
    }
    for operation in ["add", "sub", "mul"] {
        for operands in [
            "2147483647, 1, &i",
            "-1, -2147483647 - 1, &i",
            "3, 5, &u",
            "-1, 2, &u",
            "100, 2, &c",
            "1L << 62, 1L << 62, &l",
        ] {
            calls.push(format!("{operation}_overflow({operands})"));
        }
    }
    let others = "ffs(0); bswap16(0x1234); bswap32(0x12345678); bswap64(0x1234L << 40); umul_overflow(65536, 65536, &u); \
        smull_overflow(3, 4, &l); llround(2.5); llrintf(2.5); logb(0.3); ilogb(8); ldexp(3, -5); scalbnf(3, 7); remainder(7, 2); \
        nextafter(1, 0); nextafterf(-3, 0); nextafter(1, 2); frexp(12, &i); modf(-2.25, &d); islessgreater(1.0, 2.0)";
    calls.extend(others.split("; ").map(String::from));
    let variables = "int i; unsigned u; signed char c; long l; double d;";
    let stmts: String = calls
        .iter()
        .map(|call| format!("__builtin_{call};"))
        .collect();
    let source = load(format!("{variables} void f(void) {{ {stmts} for (;;); }}")).unwrap();
    let mut claims = String::new();
    for (call, stmt) in calls.iter().zip(&source.kernel().body) {
        let StmtKind::Expr(expr) = stmt.kind() else {
            panic!("{stmt}");
        };
        claims += &format!(
            "if (__builtin_{call} != {:?}) __builtin_puts({call:?});\n",
            stand_in(expr)
        );
    }
    let program = format!("{variables} int main(void) {{ {claims} }}");
    assert_eq!(super::output_of(program, &["-w"]).unwrap(), "");
}

#[test]
fn a_loop_with_no_header_is_named_after_what_it_steps() {
    let text = "void f(short *p, short *end, unsigned n) { do *p++ >>= 1; while (--n);\n\
        for (n = 0; n < 9; n++) p[n]++;\nwhile (p != end) *p++ = 0; }";
    for (name, stmt) in [("n#2", ">>= 1"), ("n", "]++"), ("p", " = 0;")] {
        assert!(unrolled(text, name).matches(stmt).count() >= 4, "{name}");
    }
}

#[test]
fn a_stated_trip_count_is_never_left_wrong() {
    let nest = |bound: &str| {
        format!(
            "int a[20][20]; void f(int n) {{\n#pragma loopbound min 20 max 20\nfor (int i = 0; i < {bound}; i++)\n\
            _Pragma(\"loopbound min 1 max 19\") for (int j = 0; j < n; j++) a[i][j]++; }}"
        )
    };
    let (fixed, free) = (unrolled(&nest("20"), "i"), unrolled(&nest("n"), "i"));
    assert!(
        fixed.contains("loopbound min 5 max 5") && fixed.contains("#pragma loopbound min 1 max 19"),
        "{fixed}"
    );
    assert!(
        free.contains("message \"itercomp dropped `#pragma loopbound min 20 max 20`"),
        "{free}"
    );
}

#[test]
fn records_have_the_compilers_layout() {
    let types = "typedef short wide __attribute__((aligned(16))); typedef __attribute__((aligned(1))) int loose;";
    for members in [
        "{ char c; _Alignas(16) float at[3], b; char last; }",
        "{ char c; _Alignas(double) char last; }",
        "{ char c; _Alignas(_Alignof(long double)) char last; }",
        "{ char c; short last __attribute__((aligned(2 * 16))); }",
        "{ __attribute__((aligned(8))) char c, last; }",
        "{ char c, last; } __attribute__((aligned(64)))",
        "{ char c; double last[]; }",
        "{ char c; int last; } __attribute__((packed))",
        "{ char c; int i __attribute__((packed)); short last; }",
        "{ char c; int i; short last; } __attribute__((packed, aligned(4)))",
        "{ char c; int a : 20, b : 20; long : 0; char last; }",
        "{ char c; short : 9; char d : 5, e : 5, last; }",
        "{ char c : 3; long a : 30, b : 32; char last; } __attribute__((packed))",
        "{ char c; union { char d[5]; struct { short e; int f; }; }; char last; }",
        "{ char c; enum __attribute__((packed)) { A = 300 } e; float _Complex z; __int128 last; }",
        "{ char c; wide w; loose l; char last[_Alignof(wide) + __alignof__(struct { long l; })]; }",
    ] {
        let source = load(kernel(
            &format!("{types} struct s {members}; struct s *p;"),
            "x[i] = p->c;",
        ))
        .unwrap();
        let Some(Type::Struct(record)) = source.kernel().globals[1].ty.element() else {
            panic!("{members}");
        };
        let claims = format!(
            "{types} struct s {members}; int main(void) {{ return sizeof(struct s) != {} || __builtin_offsetof(struct s, last) != {}; }}",
            record.bytes,
            record.fields.last().unwrap().offset
        );
        super::output_of(claims, &[]).unwrap();
    }
    let unclear = refusal(
        "struct s { char c, d __attribute__((aligned(8))); } s;",
        "x[i] = s.c;",
    );
    assert!(unclear.contains("alignment"), "{unclear}");
}
