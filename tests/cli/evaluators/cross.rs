//! The evaluators that cross-compile: `binary` and `simplescalar`.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use super::{figure, sweep, users_folder, write_script};
use crate::support::{Folder, repository};

fn reference(name: &str) -> String {
    std::fs::read_to_string(repository("tests/reference").join(name)).unwrap()
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn binary_runs_the_references_code_as_wattch_does() {
    let experiments = [
        ("mxv-512-21264-64kx2-O2", "mxv-512", "32,16"),
        ("mxm-100-21064-16kx4-O6", "mxm-100", "16,4"),
        ("sor-512-21064-2kx2-O6", "sor-512", "64,8"),
    ];
    for (name, kernel, point) in experiments {
        let (folder, experiment) = (Folder::new(), reference(&format!("{name}.toml")));
        folder.write(
            "k.c",
            reference(&format!("variants/{kernel}-{}.c", point.replace(',', "-"))),
        );
        folder.write(
            "x.toml",
            format!(
                "kernel.source = 'k.c'\n{}",
                &experiment[experiment.find("[machine]").unwrap()..]
            ),
        );
        folder.write("reference.csv", reference(&format!("{name}.csv")));
        let expected = folder
            .rows("reference.csv")
            .into_iter()
            .find(|row| format!("{},{}", row["tile"], row["unroll"]) == point)
            .unwrap();
        let found = &sweep(&folder, "binary", &[])[0];
        for column in ["instructions", "loads", "stores", "branches"] {
            assert!(
                (figure(found, column) - figure(&expected, column)).abs() <= 2.0,
                "{name}: {column}"
            );
        }
        for column in expected
            .keys()
            .filter(|column| *column == "cycles" || column.ends_with("_j"))
        {
            let ratio = figure(found, column) / figure(&expected, column);
            // In Wattch, the energy of bit lines also depends on the data.
            let tolerance = if ["regfile_j", "window_j", "lsq_j"].contains(&column.as_str()) {
                0.1
            } else {
                0.03
            };
            assert!(
                (ratio - 1.0).abs() < tolerance,
                "{name}: {column} is {ratio} of the reference's"
            );
        }
    }
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn every_gating_style_gives_the_energy_of_wattchs_reports() {
    for (machine, name) in [
        ("21064", "mxv-512-21064-16kx4-O6"),
        ("21264", "mxv-512-21264-64kx2-O2"),
    ] {
        let folder = Folder::new();
        folder
            .write("mxv.c", reference("mxv.c"))
            .write("x.toml", reference(&format!("{name}.toml")));
        let settings = [
            "space.tile=[32]",
            "space.unroll=[4]",
            "space.gating=['cc1', 'cc2', 'cc3']",
            "machine.power.gating=$gating",
        ];
        let rows = sweep(
            &folder,
            "binary",
            &settings.map(|setting| ["--set", setting]).concat(),
        );
        let report = reference(&format!("reports/wattch-{machine}.txt"));
        assert_eq!(rows.len(), 6);
        for row in &rows[3..] {
            for (column, statistic) in [("energy_j", "total_power_cycle"), ("alu_j", "alu_power")] {
                let name = format!("{statistic}_{}", row["gating"]);
                let sum = report
                    .split_whitespace()
                    .skip_while(|word| *word != name)
                    .nth(1)
                    .unwrap();
                let error = figure(row, column) * 600e6 / sum.parse::<f64>().unwrap() - 1.0;
                println!("{machine} {name}: {:+.1}%", 100.0 * error);
                assert!(error.abs() < 0.02);
            }
        }
    }
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn binary_takes_a_users_file_and_its_flags_count() {
    let folder = users_folder("[compiler]\nflags = ['$flag']");
    let rows = sweep(
        &folder,
        "binary",
        &[
            "--keep",
            "--set",
            "space.flag=['-O0', '-O1', '-fno-such-flag']",
        ],
    );
    let row = |flag: &str| {
        rows.iter()
            .rfind(|row| row["flag"].ends_with(flag))
            .unwrap()
    };
    assert!(figure(row("-O1"), "instructions") < figure(row("-O0"), "instructions"));
    assert!(
        figure(row("-O1"), "stores") >= 20.0 * 30.0,
        "the arguments arrive"
    );
    assert!(row("flag")["status"] == "failed" && row("flag")["note"].contains("unrecognized"));
    assert!(
        folder
            .read("out/variants/binary/unroll=4,flag=-O1/variant.s")
            .contains("addt")
    );
}

/// The two sections of an ECOFF file, as an ELF file that Linux would load.
fn ecoff_to_elf(ecoff: &[u8]) -> Vec<u8> {
    const PAGE: usize = 8192;
    let field = |at: usize| u64::from_le_bytes(ecoff[at..at + 8].try_into().unwrap());
    let mut elf = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0\x02\0\x26\x90\x01\0\0\0".to_vec();
    elf.extend([field(24 + 32), 64, 0].map(u64::to_le_bytes).concat());
    elf.extend([0u16, 0, 64, 56, 2, 0, 0, 0].map(u16::to_le_bytes).concat());
    let mut segments = Vec::new();
    for header in [104, 168] {
        let (address, bytes, offset) = (field(header + 16), field(header + 24), field(header + 32));
        let loadable_with_all_rights = 7 << 32 | 1;
        let place = (PAGE + segments.len()) as u64;
        elf.extend(
            [
                loadable_with_all_rights,
                place,
                address,
                address,
                bytes,
                bytes,
                PAGE as u64,
            ]
            .map(u64::to_le_bytes)
            .concat(),
        );
        segments.extend(&ecoff[offset as usize..][..bytes as usize]);
        segments.resize(segments.len().next_multiple_of(PAGE), 0);
    }
    elf.resize(PAGE, 0);
    [elf, segments].concat()
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu and libc6.1-dev-alpha-cross"]
fn binary_runs_an_assert_and_stops_where_it_fails() {
    let folder = Folder::new();
    folder.write(
        "k.c",
        "#include <assert.h>\nvoid k(int n, double *y) { assert(n > 4); for (int i = 0; i < n; i++) y[i] *= 2; }",
    );
    let sweep = |n: &'static str| {
        [
            "sweep",
            "k.c",
            "--evaluator",
            "binary",
            "--set",
            "unroll=[2]",
            "--arg",
            n,
            "--out",
            n,
        ]
    };
    folder.ok(&sweep("n=9"));
    folder.fails(&sweep("n=3"), 1, &["failed `assert`"]);
}

#[test]
#[ignore = "needs gcc-alpha-linux-gnu, libc6.1-dev-alpha-cross and qemu-user"]
fn simplescalar_gets_a_program_that_runs_with_its_input_and_gives_joules() {
    let folder = users_folder("[evaluator]\nsimulator = './sim-outorder'");
    let (report, saved) = (
        repository("tests/reference/reports/wattch-21064.txt"),
        folder.path("saved"),
    );
    write_script(
        &folder,
        "sim-outorder",
        &format!(
            "cp kernel '{0}'; cp -n kernel '{0}-first'; cat '{1}' >&2",
            saved.display(),
            report.display()
        ),
    );
    let rows = sweep(&folder, "simplescalar", &["--keep", "--jobs", "1"]);
    assert_eq!(rows[1]["cycles"], "2817661");
    assert!((figure(&rows[1], "energy_j") * 600e6 / 26669435.432 - 1.0).abs() < 1e-6);
    assert!(
        folder
            .read("out/variants/simplescalar/unroll=4/report.txt")
            .contains("sim_cycle")
    );

    let runs = |ecoff: &[u8]| {
        folder.write("elf", ecoff_to_elf(ecoff));
        std::fs::set_permissions(folder.path("elf"), std::fs::Permissions::from_mode(0o755))
            .unwrap();
        Command::new("qemu-alpha")
            .arg("elf")
            .current_dir(folder.path(""))
            .output()
            .unwrap()
            .status
            .success()
    };
    assert!(
        runs(&std::fs::read(folder.path("saved-first")).unwrap()),
        "the trial program"
    );
    let mut ecoff = std::fs::read(saved).unwrap();
    assert!(runs(&ecoff));
    // The kernel divides by its input, so it stops once one divisor is zero.
    let is_divisor = |int: &[u8]| matches!(int, [1..=9, 0, 0, 0]);
    let divisors = ecoff
        .windows(4 * 30)
        .position(|ints| ints.chunks(4).all(is_divisor));
    ecoff[divisors.unwrap() + 4 * 29] = 0;
    assert!(!runs(&ecoff));
}
