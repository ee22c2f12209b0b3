//! Adaptive programs, whose output must always be the plain build's.

mod program;

use crate::support::{Folder, repository, wait_until};
use program::{Program, Running};
use std::io::{Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;

/// Keeps the second copy of the interval, however long that takes.
const COPY: &str = "technique copying { int copy; apply_spec(copy, bflag, -DCOPY=copy);
    phase { for (copy = 0; copy < 3; copy++) collect (time) execute; copy = 2; mark_as_best; } }";

fn text(path: &str) -> String {
    std::fs::read_to_string(repository(path)).unwrap()
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

fn has_ended(process: i32) -> bool {
    !std::fs::read_to_string(format!("/proc/{process}/stat"))
        .is_ok_and(|stat| !stat.contains(") Z"))
}

#[test]
fn wrong_crashing_and_endless_versions_are_dropped() {
    let program = Program::new("product.c", &text("tests/adapt/faults.al"), &[]);
    let log = program.run_until("tuned", &[]);
    let reasons = [
        "-DFAULT=1: dropped: crashed with signal",
        "-DFAULT=2: dropped: gave other results",
        "-DFAULT=3: dropped: crashed with signal 11",
        "-DFAULT=4: dropped: gave other results",
        "-DFAULT=5: dropped: called exit",
        "-DFAULT=6: dropped: did not finish",
        "-ffast-math: dropped: its flags let the compiler change floating-point results",
        "-fno-such-flag: dropped: the compiler exited with 1",
        "best: -include faults.h -DFAULT=0",
    ];
    assert_has(&program.report(&[]), &reasons);
    assert_eq!(log.matches("best is").count(), 1, "{log}");
}

#[test]
fn the_next_run_starts_from_the_catalogue_unless_that_is_damaged() {
    let program = Program::new("product.c", COPY, &[]);
    assert_has(
        &program.report(&[]),
        &["multiply, product.c:23\n  not tuned"],
    );
    assert_eq!(program.run_until("tuned", &[]).matches("took").count(), 3);
    assert_has(
        &program.report(&[]),
        &[
            "multiply, product.c:23\n  n=32 (",
            "best: -DCOPY=2",
            " ms  the original",
            " ms  -DCOPY=1",
            "* copying",
        ],
    );

    let again = program.run_until("tuned", &[]);
    assert!(
        again.contains("best is -DCOPY=2") && !again.contains("took"),
        "{again}"
    );

    let only_file = |folder: PathBuf| folder.read_dir().unwrap().next().unwrap().unwrap().path();
    let entry = only_file(only_file(program.folder.path("catalogue")));
    let mut bytes = std::fs::read(&entry).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 0xff;
    std::fs::write(&entry, bytes).unwrap();
    assert_has(
        &program.report(&[]),
        &["damaged entries, to be tuned again: 1"],
    );
    assert_eq!(program.run_until("tuned", &[]).matches("took").count(), 3);

    std::fs::set_permissions(
        program.folder.path("catalogue"),
        PermissionsExt::from_mode(0o777),
    )
    .unwrap();
    assert_has(
        &program.run_until("tuned", &[]),
        &["nothing will be kept: others can write", "-DCOPY=2 took"],
    );
}

#[test]
fn a_killed_stopped_or_missing_optimiser_costs_nothing_but_tuning() {
    let program = Program::new(
        "product.c",
        &text("tests/adapt/figure-3.al").replace("level < innermost_its", "level < 999"),
        &[],
    );
    let signal = |running: &Running, signal| {
        // SAFETY: the call touches no memory, and the process is this test's program's optimiser.
        assert_eq!(unsafe { libc::kill(running.optimiser(), signal) }, 0);
    };
    let running = program.start(&[], &[]).until("factor=3) took", 1);
    signal(&running, libc::SIGKILL);
    running
        .until("no more tuning: the optimiser has gone", 1)
        .finish();
    assert_has(
        &program.report(&[]),
        &["tuning goes on in the next run", "factor=2)"],
    );

    let running = program.start(&[], &[]).until("took", 1);
    let optimiser = running.optimiser();
    signal(&running, libc::SIGSTOP);
    let log = running.finish();
    // SAFETY: as above; a stopped process has not ended.
    unsafe { libc::kill(optimiser, libc::SIGCONT) };
    assert!(!log.contains("factor=2) took"), "{log}");
    wait_until(|| has_ended(optimiser));

    program.run_until(
        "itercomp could not be started",
        &[("OPTIMISER", "./no-such-program")],
    );
    program.folder.write("babbler", "#!/bin/sh\nexec yes >&0");
    std::fs::set_permissions(
        program.folder.path("babbler"),
        PermissionsExt::from_mode(0o700),
    )
    .unwrap();
    program.run_until("no more tuning", &[("OPTIMISER", "./babbler")]);
}

/// Stands between a program and a server, and damages one byte of what the server sends.
fn relay(listener: &UnixListener, server: PathBuf, damaged: usize) {
    let (mut program, mut server) = (
        listener.accept().unwrap().0,
        UnixStream::connect(server).unwrap(),
    );
    let (mut questions, mut onward) = (program.try_clone().unwrap(), server.try_clone().unwrap());
    std::thread::spawn(move || std::io::copy(&mut questions, &mut onward));
    std::thread::spawn(move || {
        std::io::copy(&mut (&server).take(damaged as u64), &mut program)?;
        let mut byte = [0];
        server.read_exact(&mut byte)?;
        program.write_all(&[!byte[0]])?;
        std::io::copy(&mut server, &mut program)
    });
}

#[test]
fn a_server_and_a_program_each_prove_the_secret() {
    let program = Program::new("product.c", COPY, &[]);
    let (_on_socket, socket) = program.serve("socket");
    let (_on_loopback, loopback) = program.serve("127.0.0.1:0");
    program.folder.write("wrong", "sixteen characters or more");
    std::fs::set_permissions(
        program.folder.path("wrong"),
        PermissionsExt::from_mode(0o600),
    )
    .unwrap();
    let (socket, loopback) = (socket.as_str(), loopback.as_str());
    let at = |server, secret| [("SERVER", server), ("SECRET_FILE", secret)];

    program.run_until("did not accept the secret", &at(socket, "wrong"));
    program.run_until("no server listens", &at("absent", "secret"));
    assert_has(
        &program.report(&["--server", socket, "--secret-file", "wrong"]),
        &["it has another secret"],
    );
    let listener = UnixListener::bind(program.folder.path("relay")).unwrap();
    // The server's proof, the length of its first message, and the first library.
    for (byte, complaint) in [
        (60, "does not know the secret"),
        (80, "sent rubbish"),
        (5000, "sent rubbish"),
    ] {
        let running = program.start(&[], &at("relay", "secret"));
        relay(&listener, program.folder.path(socket), byte);
        running.until(complaint, 1).finish();
    }

    assert_has(
        &program.run_until("tuned", &at(loopback, "secret")),
        &["best is -DCOPY=2"],
    );
    assert_has(
        &program.report(&["--server", loopback, "--secret-file", "secret"]),
        &["best: -DCOPY=2"],
    );
}

#[test]
fn threads_and_children_stay_right_while_stale_versions_are_replaced() {
    let technique = r#"technique spread { int side, threads;
        apply_spec(side, transform, tile(loops = band, size = side), side);
        apply_spec(threads, transform, parallel(loop = independent, threads = threads), threads);
        phase { for (side = 5; side < 8; side++) collect (time) execute; threads = 2; mark_as_best; } }"#;
    let program = Program::new("product.c", technique, &["--stale-s", "0.05"]);
    for habit in ["threads", "fork"] {
        let running = program
            .start(&[habit], &[("CATALOGUE", habit)])
            .until("size=7) took", 2);
        let log = running.finish();
        assert_has(
            &log,
            &[
                "best is tile(loops=band, size=8) parallel(loop=independent, threads=2)",
                "the rounding is not the usual",
            ],
        );
    }
}

#[test]
fn every_kind_of_nest_runs_as_a_version() {
    let technique = "technique plain { apply_spec(1, transform, specialize_bounds); phase { mark_as_best; } }
        technique tiles { constraint(is_tilable); apply_spec(1, transform, tile(loops = band, size = 5)); phase { mark_as_best; } }
        technique zeros { constraint(has_product_reduction); apply_spec(denseness < 0.5, transform, conditional_reduction); phase { mark_as_best; } }
        technique test { constraint(has_indirect_subscripts); apply_spec(1, transform, dependence_test); phase { mark_as_best; collect (time) execute; } }";
    let program = Program::new("nests.c", technique, &["--finite-math"]);
    assert_has(
        &program.findings,
        &[
            "members, nests.c:42: interval, with a context for each in_rows, in_cols, out_cols",
            "left as it is: it calls `rand`",
        ],
    );
    let log = program.start(&[], &[]).until("tuned", 10).finish();
    assert!(!log.contains("dropped"), "{log}");
    let best = [
        "25% dense): best is specialize-bounds tile(loops=band, size=5) conditional-reduction",
        "(n=576): best is specialize-bounds dependence-test",
    ];
    assert_has(
        &log,
        &[
            best[0],
            best[1],
            "nests.c:99: the original runs where arrays overlap",
        ],
    );
}

#[test]
#[ignore = "needs gfortran"]
fn a_fortran_program_prints_the_same_with_each_technique() {
    for entry in repository("transforms").read_dir().unwrap() {
        let path = entry.unwrap().path();
        if path.extension().is_some_and(|own| own == "al") {
            let technique = std::fs::read_to_string(&path).unwrap();
            let program = Program::new("nests.f90", &technique, &["--finite-math"]);
            let intervals = program.findings.matches(": interval").count();
            assert!(intervals > 0, "{}: {}", path.display(), program.findings);
            let log = program.start(&[], &[]).until("tuned", intervals).finish();
            assert!(
                (log.contains("took") || log.contains(" has ")) && !log.contains("dropped"),
                "{}: {log}",
                path.display()
            );
        }
    }
}

#[test]
fn the_model_gives_energy_and_edp() {
    let technique = "technique frugal { int factor; apply_spec(factor, bflag, -unroll=factor);
        phase { collect (cycles, edp) execute; float rolled = cycles; factor = 4; collect (time, cycles, energy) execute;
                if (cycles < rolled && energy > 0 && time > 0) mark_as_best; } }";
    let program = Program::new("product.c", technique, &["--machine", "alpha21064"]);
    program.run_until("tuned", &[]);
    assert_has(
        &program.report(&[]),
        &[
            "best: unroll(loop=innermost, factor=4)",
            "model J*s  the original",
            "model J  unroll",
        ],
    );
}

#[test]
fn the_sources_go_into_the_users_own_build() {
    let program = Program::new("product.c", COPY, &["--emit", "made"]);
    let build = [
        "-O2",
        "-ffp-contract=off",
        "-I.",
        "made/product.adapt.c",
        "made/itercomp_intervals.c",
        "made/itercomp_adapt.c",
        "-o",
        "app",
    ];
    program.cc(&build);
    program.run_until("best is -DCOPY=2", &[]);

    program.folder.write(
        "made/product.adapt.c",
        program
            .folder
            .read("made/product.adapt.c")
            .replace("N = 32", "N = 33"),
    );
    let refusal = program.command("cc").args(build).output().unwrap();
    assert_has(
        &String::from_utf8_lossy(&refusal.stderr),
        &["run itercomp adapt build again"],
    );
}

#[test]
fn short_intervals_are_sheltered() {
    let program = Program::new("sizes.c", COPY, &["--shelter-us", "500"]);
    let log = program.run_until("(n=2000000): tuned", &[]);
    assert!(!log.contains("(n=2)"), "{log}");
}

#[test]
fn bad_input_is_explained() {
    let folder = Folder::new();
    folder
        .write("app.c", "int main(void) { return 0; }")
        .write("bad.c", "int main(void) {\n  return x;\n}");
    folder.write("bad.al", "technique t {\n  phase { levl = 1; }\n}");
    let build = |source, technique, program| {
        [
            "adapt",
            "build",
            source,
            "--technique",
            technique,
            "-o",
            program,
        ]
    };
    folder.fails(
        &build("app.c", "bad.al", "app"),
        2,
        &["bad.al:2:11: unknown name `levl`"],
    );
    folder.fails(
        &build("app.c", "tilling", "app"),
        2,
        &["did you mean `tiling`?"],
    );
    folder.write("clash.c", "int connect; int main(void) { return connect; }");
    folder.fails(
        &build("clash.c", "tiling", "app"),
        2,
        &["defines `connect`", "`static`"],
    );
    folder.fails(&build("bad.c", "tiling", "app"), 2, &["bad.c:2"]);
    folder.fails(
        &build("app.c", "tiling", "./app.c"),
        2,
        &["would replace app.c"],
    );
    folder.fails(
        &["adapt", "report", "app.c"],
        2,
        &["not a program that `itercomp adapt build` made"],
    );
}
