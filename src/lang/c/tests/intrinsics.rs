//! Inline assembly and intrinsics, and what the rewrites may do around them and other calls.

use super::load;
use crate::lang::c::CSource;
use crate::lang::harness::{self, Workload};
use crate::lang::{KernelSpec, Source};
use crate::loops::transform::{Step, Transformer};
use std::sync::Arc;

const INTERCHANGE: &str = "kind = 'interchange'\nloops = ['j', 'i']";
const UNROLL: &str = "kind = 'unroll'\nloop = 'j'\nfactor = 3";

fn nest(head: &str, body: &str) -> String {
    format!(
        "{head}\nvoid f(int *restrict a, int *restrict b) {{ for (int i = 0; i < 8; i++) for (int j = 0; j < 8; j++) {{\n\
         int v = b[8 * i + j]; {body} a[8 * i + j] = v; }} }}"
    )
}

/// The variant's text, after a check that its data can be sized and that it computes the same.
fn applied(text: &str, step: &str) -> Result<String, String> {
    let source = Arc::new(load(text).unwrap());
    if let Some(why) = source.kernel().unsupported() {
        return Err(why.to_owned());
    }
    let step: Step = toml::from_str(step).unwrap();
    let variant =
        (Transformer::new(source.kernel()).apply(&[step])).map_err(|why| why.to_string())?;
    let workload = Workload::new(source.clone()).unwrap();
    let run = |kernel| harness::run(&workload, kernel).unwrap();
    assert_eq!(run(&variant), run(source.kernel()));
    Ok(String::from_utf8(source.render(&variant).unwrap()).unwrap())
}

#[test]
fn volatile_assembly_keeps_its_order_and_other_assembly_does_not() {
    let helper = |word: &str| {
        format!(r#"static int g(int v) {{ __asm__ {word}("" : "+r"(v)); return v; }}"#)
    };
    let refusal = applied(&nest(&helper("volatile"), "v = g(v);"), INTERCHANGE).unwrap_err();
    assert!(
        refusal.contains("write the assembly without `volatile`"),
        "{refusal}"
    );
    applied(&nest(&helper("volatile"), "v = g(v);"), UNROLL).unwrap();
    applied(&nest(&helper(""), "v = g(v);"), INTERCHANGE).unwrap();
    let barrier = nest("", r#"__asm__ volatile("" ::: "memory");"#);
    assert!(applied(&barrier, INTERCHANGE).is_err());
    assert_eq!(
        applied(&barrier, UNROLL)
            .unwrap()
            .matches(r#"__asm__ volatile("" ::: "memory");"#)
            .count(),
        4
    );
}

#[test]
fn assembly_is_printed_with_its_operands() {
    let head = r#"#define SAME(x, n) ({ int r_, x_ = (x); __asm__("" : "=r"(r_) : "0"(x_), "i"(n) : "cc"); r_; })"#;
    let body = r#"int w; v = SAME(v + 1, 16); __asm__ __inline__("" : [p] "=r"(v), "=r"(w) : "1"(v), "0"(j));
        __asm__("" : "+m"(w)); v += 2 * w; if (v > 90) v = 90;"#;
    let variant = applied(&nest(head, body), INTERCHANGE).unwrap();
    for kept in [
        r#"__asm__("" : "=r"(r_) : "0"(x_), "i"(16) : "cc");"#,
        r#"[p] "=r"(v), "=r"(w)"#,
        r#""+m"(w)"#,
    ] {
        assert!(variant.contains(kept), "{variant}");
    }
}

#[test]
fn what_cannot_be_copied_is_named_with_advice_that_works() {
    let with_label = |end: &str| nest("", &format!(r#"__asm__("here{end}:" : "+r"(v));"#));
    let refusal = applied(&with_label(""), UNROLL).unwrap_err();
    assert!(
        refusal.starts_with("k.c:3: ") && refusal.ends_with("name in `%=`"),
        "{refusal}"
    );
    applied(&with_label("%="), UNROLL).unwrap();
    for (item, named) in [
        (
            "_Static_assert(sizeof v == 4, \"\");",
            "a `static_assert` about a local variable",
        ),
        ("struct s { int m; };", "the definition of a type"),
        ("static int n;", "a `static` or `extern` variable"),
    ] {
        let source = load(nest("", item)).unwrap();
        let step: Step = toml::from_str(UNROLL).unwrap();
        let variant = Transformer::new(source.kernel())
            .apply(&[step])
            .map_err(|why| why.to_string());
        let refusal = variant
            .and_then(|own| source.render(&own).map_err(|why| why.to_string()))
            .unwrap_err();
        assert!(
            refusal.contains(named) && refusal.contains("move it to the top"),
            "{refusal}"
        );
        let moved = nest("", "").replace("{ for (int i", &format!("{{ int v; {item} for (int i"));
        applied(&moved, UNROLL).unwrap();
    }
}

#[test]
fn a_helper_touches_only_what_it_is_given() {
    let head = "#include <string.h>\nint seen; static int get(const int *p) { int v; memcpy(&v, p, 4); return v; }\n\
        static void put(int *p, int v) { *p = v; } static int count(void) { return seen++; }";
    applied(&nest(head, "v = get(b + j);"), INTERCHANGE).unwrap();
    for body in ["v = get(a + j);", "put(b + j, i);", "v = count();"] {
        assert!(applied(&nest(head, body), INTERCHANGE).is_err(), "{body}");
    }
}

#[test]
fn members_that_share_bytes_depend_on_each_other() {
    let head = "union { int i; short half[2]; } u[9][9]; struct { int a : 3, b : 5; } s[9][9];";
    applied(
        &nest(head, "u[i][j].i += u[i][j].half[1]; s[i][j].a = s[i][j].b;"),
        INTERCHANGE,
    )
    .unwrap();
    for body in [
        "u[i + 1][j].i = u[i][j + 1].half[1];",
        "s[i + 1][j].a = s[i][j + 1].a;",
    ] {
        assert!(applied(&nest(head, body), INTERCHANGE).is_err(), "{body}");
    }
}

#[test]
fn data_is_sized_through_punned_and_unknown_values() {
    let text = r#"static int same(int v) { __asm__("" : "+r"(v)); if (v > 5) return 5; return v; }
        static int next(const short **p) { int v; __builtin_memcpy(&v, *p, 4); *p += 2; return v; }
        void f(const short *p, char *q) {
            union { unsigned all; struct { unsigned low : 4, high : 28; }; } u = {0x35};
            for (int j = 0; j < 7; j++) { int v = same(next(&p)); *q = v < 2 ? 2 : v; q += u.high; } }"#;
    assert!(applied(text, UNROLL).unwrap().contains("same(next(&"));
    let workload = Workload::new(Arc::new(load(text).unwrap())).unwrap();
    let objects = workload.layout(workload.source().kernel()).unwrap().objects;
    assert_eq!(
        objects
            .iter()
            .map(|object| object.bytes)
            .collect::<Vec<_>>(),
        [28, 19]
    );
}

#[test]
fn calls_through_pointers_stay_in_order() {
    let text = "typedef int Map(int); int a[8]; static int n; static int add(int v) { return v + ++n; }\n\
        static Map *const table[2] = {add, &add};\n\
        void f(int map(int)) { for (int j = 0; j < 8; j++) {\n\
            int (*own)(int) = j & 1 ? map : add; a[j] = (*own)(a[j]) + table[j & 1](j); } }";
    assert!(applied(text, UNROLL).unwrap().contains(")(a["));
}

#[test]
fn a_call_that_the_loops_need_is_kept() {
    let text = "int atoi(const char *); int a[8];\nvoid f(void) { int n = atoi(\"7\"); for (int j = 0; j < n % 8; j++) a[j] = j; }";
    applied(text, UNROLL).unwrap();
}

#[test]
fn steps_within_calls_are_followed_when_loops_are_reordered() {
    let head = r#"static int next(int **p) { int v; __builtin_memcpy(&v, *p, 4); *p += 1; return v; }
        struct t { int m : 5; } s[64];
        #define MIN(a, b) ({ int a_ = (a), b_ = (b); a_ < b_ ? a_ : b_; })"#;
    let jam = "kind = 'unroll-and-jam'\nloop = 'i'\nfactor = 2";
    for value in [
        "next(&p)",
        "next(&p) - 2 * MIN(*q++, j)",
        "MIN(*p++, *p++)",
        "MIN(next(&p), *p)",
        "(r++)->m",
        "(j ? next(&p) : 0)",
    ] {
        let text = format!(
            "{head}\nvoid f(int *restrict a, int *restrict b) {{ for (int i = 0; i < 8; i++) {{\n\
             int *p = b + i, *q = b, sum = 0; struct t *r = s; for (int j = 0; j < 8; j++) sum += {value}; a[i] = sum; }} }}"
        );
        applied(&text, UNROLL).unwrap();
        // `applied` compares the results of all that is not refused.
        assert!(
            applied(&text, jam).is_ok() || value.starts_with("MIN"),
            "{value}"
        );
    }
}

#[cfg(target_arch = "x86_64")]
#[test]
fn x86_intrinsics_are_calls() {
    let body = "__m128i lanes = _mm_loadu_si128((const __m128i *)&b[4 * j]); lanes = _mm_add_epi32(lanes, _mm_set1_epi32(i)) + lanes;\n\
        v = _mm_cvtsi128_si32(_mm_shuffle_epi32(lanes, 27)) + lanes[1];";
    applied(&nest("#include <emmintrin.h>", body), INTERCHANGE).unwrap();
}

fn for_compiler(compiler: &str, flags: &[&str], text: &str) -> CSource {
    let mut spec = KernelSpec::of("k.c");
    spec.target.compiler = Some(compiler.into());
    spec.target.flags = flags.iter().map(|&flag| flag.to_owned()).collect();
    CSource::from_bytes(&spec, text.into()).unwrap()
}

#[test]
#[ignore = "needs gcc-arm-none-eabi"]
fn arms_intrinsics_have_an_order_only_where_their_flags_are_read() {
    let interchanged = |body: &str| {
        let source = for_compiler(
            "arm-none-eabi-gcc",
            &["-mcpu=cortex-m4"],
            &nest("#include <arm_acle.h>", body),
        );
        assert_eq!(source.kernel().unsupported(), None);
        let variant =
            Transformer::new(source.kernel()).apply(&[toml::from_str(INTERCHANGE).unwrap()]);
        Some(String::from_utf8(source.render(&variant.ok()?).unwrap()).unwrap())
    };
    let variant =
        interchanged("v = __ssat(__smlad(v, v, i), 8) + (__builtin_arm_usat(v, 3) - 9 < j);")
            .unwrap();
    assert!(
        variant.contains("__builtin_arm_ssat(__smlad(") && variant.contains("9 < (unsigned)j"),
        "{variant}"
    );
    assert_eq!(interchanged("v = __sel(__sadd8(v, i), j);"), None);
}

#[test]
#[ignore = "needs clang-16"]
fn a_bit_precise_integer_is_named() {
    for body in ["unsigned _BitInt(7) small = v;", "v += 3wb;"] {
        let source = for_compiler("clang-16", &["-std=gnu2x"], &nest("", body));
        let why = source.kernel().unsupported().unwrap();
        assert!(
            why.starts_with("k.c:3: ") && why.contains("_BitInt"),
            "{why}"
        );
    }
}
