use crate::support::{Folder, MXM, repository};
use std::collections::HashMap;

type Row = HashMap<String, String>;

fn points(rows: &[Row], columns: &[&str]) -> Vec<String> {
    rows.iter()
        .map(|row| {
            columns
                .iter()
                .map(|&column| row[column].as_str())
                .collect::<Vec<_>>()
                .join(",")
        })
        .collect()
}

fn least<'a>(rows: &'a [Row], column: &str) -> &'a Row {
    let figure = |row: &Row| row[column].parse::<f64>().unwrap();
    rows.iter()
        .filter(|row| row["status"] == "ok")
        .min_by(|a, b| figure(a).total_cmp(&figure(b)))
        .unwrap()
}

fn source_at(folder: &Folder, row: &Row) -> String {
    folder
        .ok(&[
            "transform",
            "mxm.toml",
            "--at",
            &format!("tile={},unroll={}", row["tile"], row["unroll"]),
        ])
        .stdout
}

#[test]
fn a_sweep_leaves_its_table_pictures_and_best_c() {
    let folder = Folder::with_mxm();
    let run = folder.ok(&["sweep", "mxm.toml"]);
    let rows = folder.rows("notebooks-out/mxm/results.csv");
    assert_eq!(
        points(&rows, &["tile", "unroll", "status"])[..5],
        [",,original", "2,1,ok", "2,2,ok", "2,3,ok", "4,1,ok"]
    );
    let reference =
        std::fs::read_to_string(repository("tests/reference/mxm-128-21064-16kx4-O6.csv")).unwrap();
    let table = folder.read("notebooks-out/mxm/results.csv");
    let header = table.lines().next().unwrap();
    assert!(
        header.starts_with(&format!(
            "{},code_bytes,",
            reference.lines().next().unwrap()
        )) && header.ends_with(",evaluator,note")
    );
    assert_eq!(
        folder.read("notebooks-out/mxm/best.c"),
        source_at(&folder, least(&rows, "edp_js"))
    );
    for picture in ["cycles", "energy", "edp"] {
        assert!(
            std::fs::read(folder.path(&format!("notebooks-out/mxm/{picture}.png")))
                .unwrap()
                .starts_with(b"\x89PNG")
        );
    }
    assert!(
        run.stdout.contains("12 points on model: 12 ok")
            && run.stdout.contains("below the original"),
        "{}",
        run.stdout
    );
    assert_eq!(run.stderr, "", "piped, it is quiet");
    folder.ok(&["sweep", "mxm.toml", "--objective", "code_bytes"]);
    assert_eq!(
        folder.read("notebooks-out/mxm/best.c"),
        source_at(&folder, least(&rows, "code_bytes"))
    );
}

#[test]
fn the_table_does_not_depend_on_jobs_or_on_other_points() {
    let folder = Folder::with_mxm();
    folder.write(
        "points.csv",
        "\u{feff}Unroll;note;TILE\r\n3;x;12\r\n\r\n1;y;4\r\n1;twice;4\r\n",
    );
    folder.ok(&["sweep", "mxm.toml", "--jobs", "1", "--out", "one"]);
    folder.ok(&["sweep", "mxm.toml", "--jobs", "5", "--out", "five"]);
    folder.ok(&[
        "sweep",
        "mxm.toml",
        "--points",
        "points.csv",
        "--out",
        "some",
    ]);
    assert_eq!(
        folder.read("one/results.csv"),
        folder.read("five/results.csv")
    );
    let all = folder.rows("one/results.csv");
    assert_eq!(
        folder.rows("some/results.csv"),
        [0, 4, 12].map(|index| all[index].clone())
    );
}

#[test]
fn machine_parameters_and_defines_are_axes_with_an_original_each() {
    let folder = Folder::with_mxm();
    let sets = [
        "space.cache=[256, 8192]",
        "machine.l1d.size_bytes=$cache",
        "space.n=[6, 12]",
        "N=$n",
        "tile=4",
        "unroll=2",
    ];
    let sets = sets.iter().flat_map(|&set| ["--set", set]);
    folder.ok(&["sweep", "mxm.toml", "--out", "out"]
        .into_iter()
        .chain(sets)
        .collect::<Vec<_>>());
    let rows = folder.rows("out/results.csv");
    let expected = [
        ",256,6",
        ",256,12",
        ",8192,6",
        ",8192,12",
        "4,256,6",
        "4,256,12",
        "4,8192,6",
        "4,8192,12",
    ];
    assert_eq!(points(&rows, &["tile", "cache", "n"]), expected);
    let misses = |index: usize| rows[index]["l1d_misses"].parse::<u64>().unwrap();
    assert!(misses(1) > misses(3) && misses(3) > misses(2));
}

#[test]
fn an_illegal_point_is_a_row_and_all_illegal_is_exit_3() {
    let folder = Folder::new();
    folder.write("k.c", "double A[20][20];\nvoid k(void) {\n for (int i = 2; i < 20; i++)\n  for (int j = 0; j < 19; j++)\n   A[i][j] = A[i - 2][j + 1];\n}\n");
    folder.write("k.toml", "kernel.source = 'k.c'\nspace.u = [2, 3, 0]\n[[transform]]\nkind = 'unroll-and-jam'\nloop = 'i'\nfactor = '$u'");
    let run = folder.ok(&["sweep", "k.toml", "--out", "out"]);
    assert!(
        run.stdout.contains("1 ok, 1 illegal, 1 failed"),
        "{}",
        run.stdout
    );
    assert!(folder.rows("out/results.csv")[2]["note"].contains("k.c:5"));
    folder.fails(
        &["sweep", "k.toml", "--out", "out", "--set", "u=[3, 4]"],
        3,
        &["k.c:5"],
    );
    assert!(
        !folder.path("out/best.c").exists(),
        "the earlier best.c is stale"
    );
}

#[test]
fn a_variant_that_differs_is_wrong_and_never_best() {
    let folder = Folder::new();
    // With no tolerance at all, a reordered sum differs.
    folder.write("k.c", "double A[30][30], s;\nvoid k(void) {\n for (int j = 0; j < 30; j++)\n  for (int i = 0; i < 30; i++)\n   s += A[i][j] * A[i][j] * 1e3;\n}\n");
    let kernel = "kernel = { source = 'k.c', reassociate = true, tolerance = 1e-300 }\nmachine.l1d.size_bytes = 256";
    folder.write("k.toml", format!("{kernel}\nspace.swap = [false, true]\n[[transform]]\nkind = 'interchange'\nloops = ['i', 'j']\nwhen = '$swap'"));
    for (out, verify) in [("a", "best"), ("b", "all")] {
        folder.ok(&["sweep", "k.toml", "--out", out, "--verify", verify]);
        assert_eq!(
            points(&folder.rows(&format!("{out}/results.csv")), &["status"]),
            ["original", "ok", "wrong"]
        );
        assert_eq!(folder.read(&format!("{out}/best.c")), folder.read("k.c"));
    }
}

#[test]
fn the_summary_and_the_page_say_how_the_best_was_verified() {
    let folder = Folder::new();
    folder.write("k.c", "double A[64][64];\nvoid k(void) {\n for (int j = 0; j < 64; j++)\n  for (int i = 0; i < 64; i++)\n   A[i][j] *= 3;\n}\n");
    let steps = "kernel.source = 'k.c'\ntransform = [{ kind = 'interchange', loops = ['i', 'j'] }]";
    // The second run must not reuse the first one's verification.
    for (flags, said) in [
        (
            "['-O1', '-ffp-contract=off']",
            "and with -O1 -ffp-contract=off",
        ),
        (
            "['-ffast-math']",
            "and with -O2 -ffast-math; but on other data they may differ",
        ),
    ] {
        folder.write("k.toml", format!("{steps}\ncompiler.flags = {flags}"));
        let run = folder.ok(&["sweep", "k.toml", "--out", "out", "--overwrite"]);
        assert!(run.stdout.contains(said), "{}", run.stdout);
        assert!(folder.read("out/report.html").contains(said));
    }
}

#[test]
fn several_experiments_get_a_folder_each_and_flags_get_a_note() {
    let folder = Folder::with_mxm();
    folder.write(
        "flags.toml",
        format!("{MXM}[compiler]\nflags = ['-funroll-loops']"),
    );
    let run = folder.ok(&[
        "sweep",
        "mxm.toml",
        "flags.toml",
        "--out",
        "out",
        "--set",
        "tile=4",
        "--keep",
    ]);
    assert!(run.stderr.contains("flags"), "{}", run.stderr);
    assert_eq!(
        folder.read("out/mxm/results.csv"),
        folder.read("out/flags/results.csv")
    );
    let kept = folder.read("out/mxm/variants/model/tile=4,unroll=2/variant.c");
    assert_eq!(
        kept,
        folder
            .ok(&[
                "transform",
                "mxm.toml",
                "--at",
                "tile=4",
                "--at",
                "unroll=2"
            ])
            .stdout
    );
}

#[test]
fn a_c_file_gets_a_plan_that_is_saved_for_editing() {
    let folder = Folder::with_mxm();
    let sweep = [
        "sweep",
        "mxm.c",
        "-D",
        "N=6",
        "--set",
        "space.unroll=[1, 2]",
        "--set",
        "kernel.seed=7",
    ];
    folder.ok(&sweep);
    let (saved, table) = (
        "notebooks-out/mxm/mxm.toml",
        folder.read("notebooks-out/mxm/results.csv"),
    );
    assert!(table.starts_with("tile,unroll,status"));
    assert!(folder.read(saved).contains("seed = 7"));
    folder.ok(&["sweep", saved]);
    assert_eq!(folder.read("notebooks-out/mxm/results.csv"), table);
    folder.write(saved, format!("# mine\n{}", folder.read(saved)));
    folder.fails(
        &sweep,
        2,
        &["was changed", "itercomp sweep notebooks-out/mxm/mxm.toml"],
    );
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu"]
fn refining_evaluates_the_models_best_points_again() {
    let folder = Folder::with_mxm();
    let run = folder.ok(&["sweep", "mxm.toml", "--refine", "3", "--out", "out"]);
    let (rows, refined) = (
        folder.rows("out/results.csv"),
        folder.rows("out/refined.csv"),
    );
    assert_eq!(
        points(&refined, &["evaluator", "status"]),
        ["binary,original", "binary,ok", "binary,ok", "binary,ok"]
    );
    let pick = points(&[least(&rows, "edp_js").clone()], &["tile", "unroll"]);
    assert!(points(&refined, &["tile", "unroll"]).contains(&pick[0]));
    assert_eq!(
        folder.read("out/best.c"),
        source_at(&folder, least(&refined, "edp_js"))
    );
    assert!(
        run.stdout.contains("on model") && run.stdout.contains("3 points on binary"),
        "{}",
        run.stdout
    );
}

#[test]
fn the_model_counts_spills_and_remainder_iterations() {
    let folder = Folder::with_mxm();
    folder.ok(&[
        "sweep",
        "mxm.toml",
        "--out",
        "out",
        "--set",
        "N=50",
        "--set",
        "tile=20",
        "--set",
        "unroll=[2, 4, 48]",
    ]);
    let rows = folder.rows("out/results.csv");
    // 50 rows leave two to the remainder loop of a factor of 4 or 48, in each of 3 by 3 tiles.
    assert_eq!(
        points(&rows, &["remainder_iterations"]),
        ["0", "0", "18", "18"]
    );
    let count = |row: usize, column: &str| rows[row][column].parse::<u64>().unwrap();
    assert_eq!(
        [count(0, "spill_accesses"), count(1, "spill_accesses")],
        [0, 0]
    );
    assert!((1..count(3, "loads") + count(3, "stores")).contains(&count(3, "spill_accesses")));
}

/// Its loops are skipped to the ends of blocks that hold nothing, at every alignment of the code.
#[test]
fn a_triangular_recurrence_runs_on_the_model_at_every_point() {
    let folder = Folder::new();
    let kernel = "int t[20][20];
        void k(int n) {
            int i, j, m;
            for (i = n - 1; i >= 0; i--)
                for (j = i + 1; j < n; j++) {
                    if (i + 1 < n) t[i][j] = t[i][j] > t[i + 1][j] ? t[i][j] : t[i + 1][j];
                    for (m = i + 1; m < j; m++)
                        t[i][j] = t[i][j] > (t[i][m] ^ t[m + 1][j]) ? t[i][j] : t[i][m] ^ t[m + 1][j];
                }
        }";
    let steps = "[[transform]]\nrecipe = 'tile-and-unroll'\nloops = ['i', 'j']\ninner = 'j'\ntile = '$tile'\nunroll = '$unroll'";
    let space = "space = { tile = [2, 4, 6], unroll = [1, 2, 3, 4] }";
    folder.write("k.c", kernel).write(
        "k.toml",
        format!("kernel = {{ source = 'k.c', args = {{ n = 20 }} }}\n{space}\n{steps}"),
    );
    assert!(
        folder
            .ok(&["sweep", "k.toml"])
            .stdout
            .contains("12 points on model: 12 ok\n")
    );
}

#[test]
fn a_step_that_changes_nothing_is_told_once() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "double x[64];\nvoid k(void) {\n for (int i = 0; i < 64; i++)\n  x[i] = i;\n}\n",
    );
    let steps =
        "[{ kind = 'scalar-replace', loop = 'i' }, { kind = 'unroll', loop = 'i', factor = '$u' }]";
    folder.write(
        "k.toml",
        format!("kernel.source = 'k.c'\nspace.u = [1, 2]\ntransform = {steps}"),
    );
    for command in [
        &["sweep", "k.toml"][..],
        &["transform", "k.toml", "--at", "u=1"],
    ] {
        let said = folder.ok(command).stderr;
        assert_eq!(said.matches("warning: ").count(), 1, "{said}");
        assert!(
            said.contains("k.c:3: the step") && said.contains("changes nothing"),
            "{said}"
        );
    }
}
