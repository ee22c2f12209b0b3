use crate::support::{Folder, MXM};

#[test]
fn a_bad_experiment_is_refused_before_anything_is_written() {
    for (right, wrong, words) in [
        ("mxm.c", "none.c", &["none.c"][..]),
        ("[space]", "[space", &["mxm.toml:5:"]),
        (
            "defines",
            "define",
            &["mxm.toml:3:1", "did you mean `defines`"],
        ),
        ("jam = \"i\"", "jam = \"q\"", &["mxm.c:", "`q`"]),
        ("to = 3", "to = 0", &["mxm.toml:7:", "empty"]),
        (
            "to = 3",
            "to = 9000000000",
            &["at most 1,000,000", "itercomp search"],
        ),
        (
            "[kernel]",
            "machine.l1d.size_bytes = 1000\n[kernel]",
            &["mxm.toml:1:", "size_bytes"],
        ),
        (
            "[kernel]",
            "constraints = ['tile > 99']\n[kernel]",
            &["no point"],
        ),
        ("N = 12", "N = '12 +'", &["mxm.c:"]),
    ] {
        let folder = Folder::with_mxm();
        folder.write("mxm.toml", MXM.replace(right, wrong));
        folder.fails(&["sweep", "mxm.toml"], 2, words);
        assert!(!folder.path("notebooks-out").exists(), "{wrong}");
    }
}

#[test]
fn bad_arguments_say_what_to_do() {
    let folder = Folder::with_mxm();
    folder.write("points.csv", "tile,unroll\n4,1\n7,1\n");
    folder.fails(&["sweep", "none.toml"], 2, &["cannot read none.toml"]);
    folder.fails(
        &["sweep", "mxm.toml", "--out", "mxm.c/out"],
        2,
        &["mxm.c/out"],
    );
    folder.fails(
        &["sweep", "mxm.toml", "--points", "points.csv"],
        2,
        &["line 3", "`7`", "`tile`"],
    );
    folder.fails(
        &["sweep", "mxm.toml", "--objective", "cycels"],
        2,
        &["did you mean `cycles`"],
    );
    folder.fails(
        &["sweep", "mxm.toml", "-D", "N=3"],
        2,
        &["--set kernel.defines.N"],
    );
    folder.fails(
        &["transform", "mxm.toml", "--at", "tile=4"],
        2,
        &["--at unroll="],
    );
    folder.fails(
        &["transform", "mxm.toml", "--at", "tiel=4"],
        2,
        &["did you mean `tile`"],
    );
}

#[test]
fn work_past_a_limit_is_refused() {
    let folder = Folder::with_mxm();
    folder.fails(
        &["transform", "mxm.toml", "--at", "tile=4,unroll=100000000"],
        2,
        &["limit"],
    );
    folder.fails(&["sweep", "mxm.toml", "--set", "N=100000"], 2, &["2 GiB"]);
    folder.fails(&["sweep", "mxm.toml", "--set", "N=8000"], 2, &["limit"]);
}

#[test]
fn the_users_files_are_not_overwritten() {
    let folder = Folder::with_mxm();
    let sweep = |experiment| ["sweep", experiment, "--out", ".", "--set", "tile=4"];
    folder.write("best.c", "mine").write("other.toml", MXM);
    folder.fails(
        &sweep("mxm.toml"),
        2,
        &["best.c was not written by itercomp"],
    );
    assert_eq!(folder.read("best.c"), "mine");
    folder.ok(&[&sweep("mxm.toml")[..], &["--overwrite"]].concat());
    folder.ok(&sweep("mxm.toml"));
    folder.fails(&sweep("other.toml"), 2, &["is an output of `mxm.toml`"]);
    folder.fails(&["init", "mxm"], 2, &["mxm.toml is already here"]);
}
