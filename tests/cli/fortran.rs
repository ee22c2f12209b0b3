//! Fortran through the commands.

use crate::support::{Folder, Run, repository};

/// In the manner of the BLAS: options as letters, checks of the arguments, and callees in other files.
const PRODUCT: &str = "      SUBROUTINE PRODUCT(HOW, N, A, B, C, LD)
      CHARACTER HOW
      DOUBLE PRECISION A(LD, *), B(LD, *), C(LD, *)
      LOGICAL SAME
      EXTERNAL SAME
      IF (.NOT.SAME(HOW, 'P') .OR. LD.LT.N) THEN
         CALL REPORT('PRODUCT')
         RETURN
      END IF
      DO 10 I = 1, N
         DO 10 J = 1, N
            DO 10 K = 1, N
   10          C(I, J) = C(I, J) + A(I, K) * B(K, J)
      END
";

const SIZES: [&str; 6] = ["--arg", "N=16", "--arg", "LD=17", "--source", "others.f90"];

fn with_product() -> Folder {
    let folder = Folder::new();
    let same = "logical function same(a, b)\ncharacter a, b\nsame = a == b\nend\n";
    let report = "subroutine report(name)\ncharacter(*) name\nprint *, name\nstop 1\nend\n";
    folder
        .write("product.f", PRODUCT)
        .write("same.f90", same)
        .write("others.f90", report);
    folder
}

fn sweep(folder: &Folder) {
    let run = folder.ok(&[&["sweep", "product.f", "--out", "out"], &SIZES[..]].concat());
    assert!(
        run.stdout.contains("-> best.f, verified") && run.stdout.contains("GNU Fortran"),
        "{}",
        run.stdout
    );
}

/// Evaluates two points of the swept experiment, and gives their rows.
fn search(folder: &Folder, evaluator: &str) -> Vec<std::collections::HashMap<String, String>> {
    folder.ok(&[
        "search",
        "out/product.toml",
        "--budget",
        "2",
        "--evaluator",
        evaluator,
        "--keep",
        "--out",
        "more",
    ]);
    let rows = folder.rows("more/results.csv");
    assert!(
        rows.len() >= 2 && rows[1..].iter().all(|row| row["status"] == "ok"),
        "{rows:?}"
    );
    rows
}

#[test]
#[ignore = "needs gfortran"]
fn a_file_is_listed_swept_transformed_searched_and_tuned() {
    let folder = with_product();
    assert!(
        folder
            .ok(&["loops", "product.f"])
            .stdout
            .contains("k  product.f:12")
    );
    sweep(&folder);
    let best = folder.read("out/best.f");
    assert!(
        best != PRODUCT && best.starts_with(&PRODUCT[..PRODUCT.find("      DO 10 I").unwrap()])
    );
    let made = folder
        .ok(&["transform", "out/product.toml", "--at", "tile=4,unroll=2"])
        .stdout;
    assert!(
        made.contains("END BLOCK") && made.lines().all(|line| line.len() <= 72),
        "{made}"
    );
    search(&folder, "native");
    let tune = [
        "tune",
        "product.f",
        "--evaluator",
        "model",
        "--budget",
        "10",
        "--out",
        "tuned",
    ];
    folder.ok(&[&tune[..], &SIZES].concat());
    assert!(
        folder
            .read("tuned/best.f")
            .contains("! Rewritten by itercomp tune")
    );
    folder.ok(&["loops", "tuned/best.f"]);
}

#[test]
#[ignore = "needs gfortran, gfortran-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn the_cross_compilers_code_runs_on_the_simulator() {
    let folder = with_product();
    sweep(&folder);
    for row in search(&folder, "binary") {
        let instructions: u64 = row["instructions"].parse().unwrap();
        assert!((2..40).contains(&(instructions / 16u64.pow(3))), "{row:?}");
    }
}

#[test]
fn a_missing_compiler_is_named() {
    let folder = with_product();
    let mut command = folder.command(&["loops", "product.f"]);
    let run = Run::of(command.env_remove("FC").env("PATH", folder.path("nowhere")));
    assert!(
        run.stderr.contains("apt install gfortran"),
        "{}",
        run.stderr
    );
    let run = Run::of(command.env("FC", "f0rtran -O1"));
    assert!(run.stderr.contains("FC is `f0rtran -O1`"), "{}", run.stderr);
}

#[test]
#[ignore = "needs gfortran and make"]
fn ssdl_takes_labels_and_both_methods_of_unrolling() {
    let folder = Folder::new();
    let source = std::fs::read(repository("benchmarks/dg-fortran/dg.f90")).unwrap();
    folder.write("program/dg.f90", source);
    for (method, text) in [("inc", "i = i + 1"), ("const", "gw(4)")] {
        let ssdl = format!(
            "SRCGEN(name_change: target=250, rename='DT:0.005d0')\n\
             SRCGEN(directive: target=L12, text='!GCC$ unroll 1')\n\
             SRCGEN(loop_split: before=250)\nSRCGEN(loop_unroll: target=100, method={method})\n\
             BUILD('gfortran -O1 dg.f90')\nEXECUTE('./a.out; echo lines = $(wc -l < dg.f90)')\n\
             MEASURE(sum: prefix='SUM =')\nMEASURE(lines: prefix='lines =')\n\
             VERIFY(sum: method=match)\nRANK(lines: sort=descend)\n"
        );
        folder
            .write("program/dg.ssdl", ssdl)
            .ok(&["search", "program/dg.ssdl", "--out", method]);
        let best = folder.read(&format!("{method}/best.f90"));
        let wanted = [text, "0.005d0 * grad(ii, ie)", "\n!GCC$ unroll 1\n30 "];
        assert!(wanted.iter().all(|own| best.contains(own)), "{best}");
        assert_eq!(best.matches("do ii = 1, ").count(), 3, "{best}");
    }
    let benchmark = repository("benchmarks/dg-fortran/dg.ssdl");
    folder.ok(&[
        "search",
        benchmark.to_str().unwrap(),
        "--budget",
        "3",
        "--out",
        "out",
    ]);
    assert!(
        folder
            .rows("out/results.csv")
            .iter()
            .all(|row| ["original", "ok"].contains(&&*row["status"]))
    );
}
