//! Variants beside their originals, built by gfortran with all its checks.

use super::{SWAP, UNROLL, rewritten, variant};
use crate::base::files;
use crate::base::toolchain::Tool;
use crate::lang::fortran::{FortranSource, Site, procedures};
use crate::lang::harness::{self, Build, Workload};
use crate::lang::{KernelSpec, Literal, Source};
use std::sync::Arc;

const TILE: &str = "kind = 'tile', loops = ['i'], size = 3";

fn spec(name: &str, args: &[(&str, i64)]) -> KernelSpec {
    let args = args
        .iter()
        .map(|(name, value)| ((*name).to_owned(), Literal::Int(*value)));
    KernelSpec {
        args: args.collect(),
        base: "no-folder".into(),
        ..KernelSpec::of(name)
    }
}

/// Each list of steps must give a variant that agrees. So that this means something, one without the loops must not.
fn agrees(spec: &KernelSpec, text: &str, variants: &[&[&str]]) {
    let source = Arc::new(FortranSource::from_bytes(spec, text.into()).unwrap());
    let workload = Workload::new(source.clone()).unwrap();
    let build = Build {
        flags: ["-O2", "-fcheck=all"].map(String::from).into(),
        ..Build::default()
    };
    for steps in variants {
        let verified = harness::verify(&workload, &variant(&source, steps).unwrap(), &build);
        let verified = verified
            .unwrap_or_else(|error| panic!("{error}\n{}", rewritten(&source, steps).unwrap()));
        assert_eq!((verified.builds.len(), verified.caveat), (2, None));
    }
    let mut idle = source.kernel().clone();
    let first = idle.body.iter().position(|stmt| {
        stmt.any(&mut |own| {
            own.as_for()
                .is_some_and(|own| own.name.as_deref() == Some("i"))
        })
    });
    idle.body.remove(first.unwrap());
    assert_eq!(
        harness::verify(&workload, &idle, &build)
            .unwrap_err()
            .kind(),
        crate::ErrorKind::Wrong
    );
}

#[test]
#[ignore = "needs gfortran"]
fn a_module_procedure_in_free_form() {
    let whole = ["kind = 'unroll', loop = 'outer', factor = 2"];
    let others = [
        "kind = 'unroll', loop = 'v_1', factor = 3",
        "kind = 'tile', loops = ['k#2'], size = 2",
    ];
    agrees(
        &spec("k.f90", &[("n", 11)]),
        include_str!("sample.f90"),
        &[&[TILE, UNROLL], &whole, &others],
    );
}

#[test]
#[ignore = "needs gfortran"]
fn a_function_in_fixed_form() {
    let spec = spec("k.f", &[("N", 11), ("LDA", 13), ("INC", 2), ("TRANS", 0)]);
    let last = ["kind = 'unroll', loop = 'k#3', factor = 4"];
    // The old way to leave a size open fails the compiler's own check of subscripts.
    let text = include_str!("sample.f").replace("A(LDA, 1)", "A(LDA, *)");
    agrees(&spec, &text, &[&[SWAP, UNROLL], &last]);
}

#[test]
#[ignore = "needs gfortran"]
fn a_main_program_and_what_it_contains() {
    let main = "parameter (n = 7)\nreal a(n, n)\nreal, allocatable :: b(:)\nallocate(b(n))\nb = 2\n\
                do j = 1, n\ndo i = 1, n\na(i, j) = a(i, j) * b(i)\nend do\nend do\nprint *, a(2, 3)\nstop\nend\n";
    agrees(&spec("k.f90", &[]), main, &[&[TILE]]);
    let host = "program p\nreal, allocatable :: a(:)\nm = 9\nallocate(a(0:m))\ncall k\ncontains\n\
                subroutine k\ndo i = 0, m\na(i) = a(i) + i\nend do\nend subroutine\nend program\n";
    agrees(&spec("k.f90", &[]), host, &[&[TILE]]);
}

#[test]
#[ignore = "needs gfortran"]
fn pointer_arguments_and_subscripts_from_data() {
    let text = "subroutine k(n, a, at, b)\nreal, pointer :: a(:)\ninteger at(n)\nreal b(20)\n\
                do i = 1, n\na(i) = b(at(i))\nend do\nend\n";
    agrees(&spec("k.f90", &[("n", 10)]), text, &[&[UNROLL]]);
}

#[test]
#[ignore = "needs gfortran"]
fn modules_callees_and_included_files_are_found_beside_the_source() {
    let folder = files::scratch().unwrap();
    let write = |name: &str, text: &str| files::write(&folder.path().join(name), text).unwrap();
    write(
        "kinds.f90",
        "module precision\ninteger, parameter :: dp = kind(1d0)\nend\n",
    );
    write(
        "sizes.f90",
        "module sizes\nuse precision\ninteger, parameter :: n = 10\nend\n",
    );
    write(
        "half.f",
        "      REAL*8 FUNCTION HALF(X)\n      REAL*8 X\n      HALF = X / 2\n      END\n",
    );
    write("half.inc", "real(dp), external :: half\n");
    let text = "subroutine k(a)\nuse sizes\ninclude 'half.inc'\nreal(dp) a(n)\ndo i = 1, n\na(i) = half(a(i))\nend do\nend\n";
    agrees(
        &KernelSpec {
            base: folder.path().into(),
            ..KernelSpec::of("k.f90")
        },
        text,
        &[&[TILE]],
    );
}

#[test]
#[ignore = "needs gfortran"]
fn a_variant_does_not_build_with_other_constants_or_macros() {
    let statements = [
        "subroutine k(a, m)",
        "parameter (l = 6)",
        "T a(99)",
        "do i = l, LAST",
        "a(i) = F(a(i), i)",
        "end do",
        "end",
    ];
    let text = "#define F(x, y) x + y\n".to_owned()
        + &statements.map(|own| format!("      {own}\n")).concat();
    for name in ["k.F90", "k.F"] {
        let load = |text: &str, last: &str, ty: &str| {
            let defines = [("LAST", last), ("T", ty)]
                .map(|(name, value)| (name.to_owned(), Literal::Text(value.to_owned())));
            FortranSource::from_bytes(
                &KernelSpec {
                    defines: defines.into(),
                    ..spec(name, &[])
                },
                text.into(),
            )
        };
        let made = rewritten(&load(&text, "m", "real").unwrap(), &[UNROLL]).unwrap();
        load(&made, "m", "real").unwrap();
        let changed = [
            load(&made, "m - 1", "real"),
            load(&made, "m", "real(8)"),
            load(&made.replace("l = 6", "l = 5"), "m", "real"),
            load(&made.replacen("x + y", "x - y", 1), "m", "real"),
        ];
        for outcome in changed {
            assert!(
                outcome.err().unwrap().to_string().contains("Invalid kind"),
                "{made}"
            );
        }
    }
}

#[test]
#[ignore = "needs gfortran"]
fn complex_numbers() {
    let text = "complex(8) function k(n, alpha, z, w, r)\ncomplex(8) alpha, z(n), t\ncomplex w(n), one\nreal r(n)\n\
                parameter (one = (1, 0))\nk = 0\ndo i = 1, n\nt = alpha * conjg(z(i)) - (w(i) / (0.5, 2d0))\n\
                if (t /= one) z(i) = -t**2 + r(i) * exp(cmplx(0, 0.3 * i))\nw(i) = t\n\
                r(i) = abs(t) + aimag(w(i)) * real(z(i))\nk = k + t\nend do\nend\n";
    let peeled = "kind = 'peel', loop = 'i', first = 2";
    agrees(
        &spec("k.f90", &[("n", 9)]),
        text,
        &[&[TILE, UNROLL], &[peeled]],
    );
}

#[test]
#[ignore = "needs gfortran"]
fn small_integers_keep_their_kind() {
    let text = "subroutine k(a, b, c)\ninteger(2) a(9), b(9)\ninteger c(9)\ndo i = 1, 9\n\
                c(i) = ishft(a(i) - b(i), -1) / 2 + ishft(-a(i), -2) / 4 + ishft(max(a(i), b(i)), 14) / 8\nend do\nend\n";
    agrees(&spec("k.f90", &[]), text, &[&[UNROLL]]);
}

/// What a whole program prints.
fn printed(text: &str) -> String {
    let folder = files::scratch().unwrap();
    files::write(&folder.path().join("k.f90"), text).unwrap();
    let compiler = Tool::new("gfortran").args(["-fopenmp", "-fcheck=all", "k.f90", "-o", "run"]);
    compiler.dir(folder.path()).run_ok().unwrap();
    Tool::new(folder.path().join("run"))
        .run_ok()
        .unwrap()
        .stdout_text()
        .to_string()
}

/// The statements are those of a procedure with the arguments `a(n, n)` and `n`.
fn prints_the_same(statements: &str, steps: &[&str]) {
    let text = format!(
        "subroutine k(a, n)\nreal a(n, n)\n{statements}\nend\nreal a(9, 9)\na = 1\ncall k(a, 9)\nprint *, a\nend\n"
    );
    let made = rewritten(&super::read("k.f90", &text).unwrap(), steps).unwrap();
    assert_ne!(made, text);
    assert_eq!(printed(&made), printed(&text), "{made}");
}

#[test]
#[ignore = "needs gfortran"]
fn an_undeclared_variable_keeps_its_value_after_a_block() {
    let statements = "do i = 1, n\nt = a(i, 1) + i\na(i, 2) = t\nend do\nprint *, i, t";
    prints_the_same(statements, &[TILE]);
}

#[test]
#[ignore = "needs gfortran"]
fn an_undeclared_variable_keeps_its_value_after_an_adaptive_nest() {
    let text = "subroutine k(n)\ndo i = 1, n\nt = i\nend do\nprint *, i, t\nend\ncall k(9)\nend\n\
                subroutine itercomp_begin_0(next, room)\ninteger(8) room(*)\nend\n\
                subroutine itercomp_end_0(next, room)\ninteger(8) room(*)\nend\n";
    let folder = files::scratch().unwrap();
    files::write(&folder.path().join("k.f90"), text).unwrap();
    let spec = KernelSpec {
        base: folder.path().into(),
        ..KernelSpec::of("k.f90")
    };
    let procedure = procedures(&spec).unwrap().remove(0);
    let nest = procedure.kernel.body.iter().find(|own| own.is_loop());
    let site = procedure.site(nest.unwrap(), &[]).unwrap();
    let made = String::from_utf8(Site::spliced(text.as_bytes(), &[(0, &site)])).unwrap();
    assert!(made.contains("end block"), "{made}");
    assert_eq!(printed(&made), printed(text), "{made}");
}

#[test]
#[ignore = "needs gfortran"]
fn a_counter_stays_private_within_a_parallel_loop() {
    let statements = "!$omp parallel do default(none) shared(a, n)\ndo j = 1, n\n\
                      do i = 1, n\nif (a(i, j) * i > j) exit\na(i, j) = 0\nend do\na(1, j) = i\nend do";
    prints_the_same(statements, &[UNROLL]);
}

#[test]
#[ignore = "needs gfortran"]
fn an_array_that_ends_before_it_starts_is_empty() {
    let text =
        "subroutine k(n, a, b)\nreal a(n), b(n:2)\ndo i = 1, n\na(i) = size(b)\nend do\nend\n";
    agrees(&spec("k.f90", &[("n", 7)]), text, &[&[UNROLL]]);
}
