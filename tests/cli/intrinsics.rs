//! Code that only a real compiler can build: the model names the evaluators that run it.

use crate::support::{Folder, words};

const SWEEP: &str = "sweep k.c --set unroll=[2] --out o --overwrite";

/// The model refuses the kernel with `said`, and with `options` it is rewritten and verified.
#[track_caller]
fn advice_works(text: &str, said: &[&str], options: &str) -> String {
    let folder = Folder::new();
    folder.write("k.c", text).fails(&words(SWEEP), 2, said);
    let summary = folder.ok(&words(&format!("{SWEEP} {options}"))).stdout;
    assert!(summary.contains("verified: run beside"), "{summary}");
    assert_ne!(folder.read("o/best.c"), text);
    folder.read("o/best.c")
}

#[test]
fn assembly_and_an_unreadable_helper_run_natively() {
    for (helper, cause) in [
        (r#"__asm__("" : "+r"(v));"#, "needs a real compiler"),
        ("again: if (v > 9) { v /= 2; goto again; }", "k.c:1: "),
    ] {
        let text = format!(
            "int x[40]; static int g(int v) {{ {helper} return v; }}\n\
             void k(void) {{ for (int i = 0; i < 40; i++) x[i] = g(x[i]) + 1; }}\n"
        );
        let options = "--evaluator native --set evaluator.max_time_s=0.01";
        advice_works(&text, &[cause, "`--evaluator native`"], options);
    }
}

#[test]
#[ignore = "needs gcc-arm-none-eabi"]
fn a_filter_in_arms_instructions_runs_on_its_machine() {
    let text = r#"#include <stdint.h>
#include <string.h>
#define SSAT(x, n) ({ int32_t r_, x_ = (x); __asm volatile("ssat %0, %1, %2" : "=r"(r_) : "I"(n), "r"(x_)); r_; })
static inline int32_t pair(const int16_t **p) { int32_t v; memcpy(&v, *p, 4); *p += 2; return v; }
static inline int32_t smlad(int32_t a, int32_t b, int32_t c) { __asm("smlad %0, %1, %2, %0" : "+r"(c) : "r"(a), "r"(b)); return c; }
const char *gains[2] = {"\1", "\2"};
void k(const int16_t *x, const int16_t *h, int16_t *y) {
    for (int i = 0; i < 16; i++) {
        const int16_t *a = x + i, *b = h;
        int32_t sum = 0;
        for (int j = 0; j < 8; j++)
            sum = smlad(pair(&a), pair(&b), sum);
        if (*gains[i & 1] != 1 + (i & 1))
            __builtin_trap();
        *y++ = SSAT(sum >> 3, 16);
    }
}
"#;
    let said = ["k.c:5", "smlad", "`--evaluator binary` with a `--machine`"];
    let best = advice_works(text, &said, "--evaluator binary --machine cortex-m4f");
    assert!(best.matches("smlad(pair(").count() >= 2, "{best}");
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu"]
fn a_complex_argument_goes_to_an_alpha_by_its_address() {
    let kernel = |param: &str, value: &str| {
        format!(
            "double _Complex z[9]; void k(double _Complex {param}) {{ for (int i = 0; i < 9; i++) z[i] += {value}; }}\n"
        )
    };
    let (folder, command) = (Folder::new(), format!("{SWEEP} --evaluator binary"));
    (folder.write("k.c", kernel("a", "a"))).fails(
        &words(&command),
        2,
        &["k.c:1", "pass a pointer to it"],
    );
    folder.write("k.c", kernel("*a", "*a")).ok(&words(&command));
}
