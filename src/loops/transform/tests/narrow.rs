//! The random test with bare-metal Arm's types, where `long` and pointers have 32 bits, under QEMU.
//!
//! `ITERCOMP_NESTS` sets the number of nests and `ITERCOMP_SEED` the first seed.

use super::compare::{Family, compare_by, compare_on};
use super::random::{family, walking_family};
use crate::base::files;
use crate::lang::{KernelSpec, Target};

/// The comparison needs signals and a timer. Newlib has neither, but QEMU answers Linux's calls.
const SIGNALS: &str = r#"
#include <setjmp.h>
#include <signal.h>
#include <sys/time.h>
static void ask_linux(long number, long first, void *second, long last) {
    register long r0 __asm__("r0") = first, r2 __asm__("r2") = 0, r3 __asm__("r3") = last;
    register void *r1 __asm__("r1") = second;
    __asm__ volatile("push {r7}\n mov r7, %4\n svc 0\n pop {r7}" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r3), "r"(number) : "memory");
}
enum { SET_TIMER = 104, SET_ACTION = 174, NOT_DEFERRED = 0x40000000 };
#define signal(number, handler) ask_linux(SET_ACTION, number, (long[5]){(long)handler, NOT_DEFERRED}, 8)
#define setitimer(which, limit, old) ask_linux(SET_TIMER, which, (long[4]){0, 0, (limit)->it_value.tv_sec}, 0)
#define sigjmp_buf jmp_buf
#define sigsetjmp(buffer, mask) setjmp(buffer)
#define siglongjmp longjmp
"#;

/// The starts near the ends of a 64-bit `long`, and those that take their place.
const ENDS: [(&str, &str); 3] = [
    ("9223372036854775789L", "2147483629L"),
    ("-9223372036854775804L", "-2147483644L"),
    ("9223372036854775800ul", "2147483640ul"),
];

/// QEMU's user mode does not run programs for a Cortex-M. Their types are those of this core.
fn arm() -> Target {
    Target {
        compiler: Some("arm-none-eabi-gcc".into()),
        flags: ["-mcpu=cortex-a7", "-mthumb", "--specs=rdimon.specs"]
            .map(String::from)
            .into(),
        ..Target::default()
    }
}

/// Random variants that are made for `target`, as many at a time as one program holds.
fn batches(first_seed: u64, target: Target) -> impl Iterator<Item = Vec<Family>> {
    batches_of(first_seed, target, |seed, spec| {
        family(seed, None, &mut Default::default(), spec)
    })
}

fn batches_of(
    first_seed: u64,
    target: Target,
    make: fn(u64, KernelSpec) -> Family,
) -> impl Iterator<Item = Vec<Family>> {
    let setting = |name, default| std::env::var(name).map_or(default, |text| text.parse().unwrap());
    let first = setting("ITERCOMP_SEED", first_seed);
    let spec = KernelSpec {
        target,
        ..KernelSpec::default()
    };
    (first..first + setting("ITERCOMP_NESTS", 12))
        .step_by(12)
        .map(move |start| {
            let one = |seed| make(seed, spec.clone());
            (start..start + 12).map(one).collect()
        })
}

fn count(families: &[Family]) -> usize {
    families.iter().map(|family| family.variants.len()).sum()
}

/// The number of variants that ran, and equal their originals.
fn equal_on_arm(mut families: Vec<Family>) -> usize {
    for call in families.iter_mut().flat_map(|family| &mut family.calls) {
        *call = ENDS.iter().fold(call.clone(), |call, (wide, narrow)| {
            call.replace(wide, narrow)
        });
    }
    let folder = files::scratch().unwrap();
    let header = folder.path().join("signals.h");
    files::write(&header, SIGNALS).unwrap();
    let flags = ["-include", header.to_str().unwrap()];
    count(&families) - compare_on(&arm(), Some("qemu-arm"), &families, &flags)
}

fn without_assertions(mut families: Vec<Family>) -> Vec<Family> {
    for family in &mut families {
        family
            .variants
            .retain(|(_, text)| !text.contains("rewritten for a target"));
    }
    families
}

#[test]
#[ignore = "needs gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-user"]
fn random_variants_equal_their_originals_with_32_bit_types() {
    let equal: usize = batches(2000, arm()).map(equal_on_arm).sum();
    println!("{equal} variants equal their originals");
    assert!(equal >= 50, "only {equal} ran");
}

#[test]
#[ignore = "needs gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-user"]
fn random_variants_that_assert_nothing_are_right_on_the_other_target() {
    let made_here = batches(3000, Target::default()).map(without_assertions);
    let on_arm: usize = made_here.map(equal_on_arm).sum();
    let made_there = batches(4000, arm()).map(without_assertions);
    let on_host: usize = made_there
        .map(|all| count(&all) - compare_by("cc", &all))
        .sum();
    println!("{on_arm} variants are right on Arm, and {on_host} on the host");
    assert!(on_arm.min(on_host) >= 40, "only {on_arm} and {on_host} ran");
}

#[test]
#[ignore = "needs gcc-arm-none-eabi, libnewlib-arm-none-eabi and qemu-user"]
fn random_pointer_walks_equal_their_originals_with_32_bit_types() {
    let make = |seed, spec| walking_family(seed, &mut Default::default(), spec);
    let equal: usize = batches_of(6000, arm(), make).map(equal_on_arm).sum();
    println!("{equal} variants equal their originals");
    assert!(equal >= 50, "only {equal} ran");
}
