//! One verdict: the summary, `best.c`, `best`, the pictures and the page name the same point.

use crate::support::{Folder, MXM, words};
use serde_json::Value as Json;
use std::process::Command;

const LOST: &str = "variant beats the original";

/// A run of `mxm.toml` into the folder `mxm`.
struct Case {
    folder: Folder,
    summary: String,
    /// The objective, and its picture's stem and title.
    aim: [&'static str; 3],
    /// What all that have words for the verdict must say.
    caveat: &'static str,
}

const EDP: [&str; 3] = ["edp_js", "edp", "Energy-delay product"];
const CYCLES: [&str; 3] = ["cycles", "cycles", "Cycles"];

/// `simulator.toml` is a simulator whose cycles are this expression of the `bytes` of a variant's C.
fn folder(cycles: &str) -> Folder {
    let folder = Folder::with_mxm();
    let script = format!("bytes=$(wc -c < \"$0\"); echo cycles $(({cycles}))");
    let config =
        format!("run = ['sh', '-c', '{script}', '{{sources}}']\nfigures.cycles = 'cycles (\\d+)'");
    folder.write("simulator.toml", config);
    folder.write(
        "mxm.toml",
        format!("{MXM}[evaluator]\nconfig = 'simulator.toml'\nmax_time_s = 0.01\nleaders = 2"),
    );
    folder
}

fn case(folder: Folder, options: &str, aim: [&'static str; 3], caveat: &'static str) -> Case {
    let summary = folder
        .ok(&words(format!("sweep mxm.toml --out mxm {options}").trim()))
        .stdout;
    Case {
        folder,
        summary,
        aim,
        caveat,
    }
}

fn best_rows(folder: &Folder, arguments: &str) -> Vec<Json> {
    serde_json::from_str(
        &folder
            .ok(&words(&format!("best {arguments} --json")))
            .stdout,
    )
    .unwrap()
}

fn describe(row: &Json) -> String {
    let cells = row.as_object().unwrap().iter();
    let parameters = cells.take_while(|(name, _)| *name != "status");
    let pairs: Vec<String> = parameters
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    pairs.join(" ")
}

impl Case {
    /// The point on the summary's line for `best.c`.
    fn named(&self) -> String {
        let mut lines = self
            .summary
            .lines()
            .filter(|line| line.contains("-> best.c"));
        let line = lines.next().unwrap_or_else(|| panic!("{}", self.summary));
        let pairs: Vec<&str> = line.split(' ').filter(|word| word.contains('=')).collect();
        pairs.join(" ")
    }

    fn check(&self, page: fn(&Folder) -> String) -> String {
        let (folder, named, [column, stem, title]) = (&self.folder, self.named(), self.aim);
        let source = folder.ok(&["transform", "mxm.toml", "--at", &named]).stdout;
        assert_eq!(folder.read("mxm/best.c"), source);
        for table in ["mxm", "mxm/results.csv"] {
            assert_eq!(describe(best_rows(folder, table).last().unwrap()), named);
        }
        // The run's picture is `plot`'s, byte for byte, and that one's words can be read.
        let title = format!("{title}: mxm");
        folder.ok(&[
            "plot", "mxm", "-c", column, "--format", "png,svg", "--title", &title, "--out", "again",
        ]);
        let png = |name: &str| std::fs::read(folder.path(&format!("{name}/{stem}.png"))).unwrap();
        assert!(png("mxm") == png("again"), "{named}");
        let (svg, page) = (folder.read(&format!("again/{stem}.svg")), page(folder));
        let captions = [
            format!("Best at {named}:"),
            format!("Best variant at {named}:"),
        ];
        assert!(
            captions.iter().any(|caption| svg.contains(caption)),
            "{named}"
        );
        assert!(page.contains(&named), "{named}: {page}");
        for text in [
            &self.summary,
            &folder.ok(&["best", "mxm"]).stdout,
            &svg,
            &page,
        ] {
            assert!(text.contains(self.caveat), "no `{}` in {text}", self.caveat);
        }
        named
    }
}

fn five_places_agree(page: fn(&Folder) -> String) {
    let plain = case(folder("1"), "", EDP, "");
    let least = plain.check(page);

    let refined = case(
        folder("bytes"),
        "--refine 12 --evaluator command",
        CYCLES,
        "pick is",
    );
    assert_ne!(refined.check(page), least);

    let bytes = &best_rows(&plain.folder, "mxm")[0]["code_bytes"];
    let bounded = case(
        folder("1"),
        &format!("--within code_bytes<{bytes}"),
        EDP,
        "code_bytes",
    );
    assert_ne!(bounded.check(page), least);

    let sizes = folder("1");
    let experiment = sizes.read("mxm.toml").replace("N = 12", "N = '$n'");
    sizes.write(
        "mxm.toml",
        experiment.replace("[space]", "[space]\nn = [12, 6]"),
    );
    let grouped = case(sizes, "", EDP, "");
    assert_eq!(grouped.check(page), format!("n=12 {least}"));
    let small = describe(&best_rows(&grouped.folder, "mxm")[0]);
    assert!(small.starts_with("n=6 ") && grouped.summary.contains(&small));
    assert!(page(&grouped.folder).contains(&small) && grouped.summary.contains("with -DN=12"));

    let tied = case(
        folder("7"),
        "--evaluator command",
        CYCLES,
        "12 points tie in cycles",
    );
    assert_eq!(tied.check(page), "tile=2 unroll=1");

    case(
        folder("bytes"),
        "--evaluator command --set tile=[2,4]",
        CYCLES,
        LOST,
    )
    .check(page);

    let timed = ["time_s", "time", "Time"];
    let native = case(
        folder("1"),
        "--evaluator native --objective time_s --set tile=4",
        timed,
        "",
    );
    native.check(page);
    let has_machine = |case: &Case| {
        case.folder
            .read("mxm/report.html")
            .contains("Machine of the best point")
    };
    assert!(has_machine(&plain) && !has_machine(&native));
}

#[test]
fn all_five_places_name_the_same_point() {
    five_places_agree(|folder| {
        let page = folder.read("mxm/report.html");
        let data = page.split("type=\"application/json\">").nth(1).unwrap();
        let data: Json = serde_json::from_str(data.split("</script>").next().unwrap()).unwrap();
        data["verdict"].to_string()
    });
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_shows_that_point_too() {
    five_places_agree(|folder| {
        let mut browser = Command::new("timeout");
        browser.args(words(
            "120 chromium --headless --disable-gpu --no-sandbox --no-first-run",
        ));
        browser.args(words(
            "--disable-background-networking --disable-component-update --dump-dom",
        ));
        browser.arg(format!(
            "--user-data-dir={}",
            folder.path("profile").display()
        ));
        let shown = browser
            .arg(folder.path("mxm/report.html"))
            .output()
            .unwrap();
        let shown = String::from_utf8(shown.stdout).unwrap();
        let header = shown.split("<header>").nth(1).unwrap();
        header.split("</header>").next().unwrap().to_owned()
    });
}

#[test]
fn a_bound_that_no_variant_keeps_is_said_plainly() {
    let folder = folder("bytes");
    let sweep = |bound: &str, status, said: &[&str]| {
        let command =
            format!("sweep mxm.toml --out mxm --evaluator command --set tile=2 --within {bound}");
        folder.fails(&words(&command), status, said);
        assert!(!folder.path("mxm/best.c").exists());
    };
    sweep("cyles<5", 2, &["--within", "did you mean `cycles`"]);
    sweep(
        "cycles<=original",
        1,
        &["but the original does: keep your file as it is"],
    );
    sweep(
        "cycles<5",
        1,
        &["(cycles < 5), and nor does the original; the least cycles"],
    );
    folder.fails(&["best", "mxm"], 1, &["no point keeps the bounds"]);
    assert_eq!(best_rows(&folder, "mxm --within").len(), 1);
}

#[test]
fn shards_carry_their_bounds_to_the_merge() {
    let folder = folder("100000 - bytes");
    folder.ok(&words(
        "sweep mxm.toml --out mxm --set tile=2 --within code_bytes<=0% --shard 1/1",
    ));
    assert!(
        folder
            .ok(&words("merge mxm"))
            .stdout
            .contains("0% above the least: 1")
    );
}

#[test]
fn only_what_changes_the_work_makes_groups() {
    let folder = Folder::new();
    let kernel = "double x[64];
        void k(void) {
            for (int t = 0; t < STEPS; t++)
                for (int b = 0; b < 64; b += BLOCK)
                    for (int i = b; i < b + BLOCK; i++) x[i] += 1;
        }";
    let experiment = "kernel = { source = 'k.c', defines = { STEPS = '$steps', BLOCK = '$block' } }
        space = { steps = [1, 2], block = [1, 32], cache = [256, 8192] }
        machine.l1d.size_bytes = '$cache'";
    let per = |first_line: &str| {
        folder
            .write("k.c", kernel)
            .write("k.toml", format!("{first_line}\n{experiment}"));
        folder.ok(&words("sweep k.toml --out out"));
        let record: Json = serde_json::from_str(&folder.read("out/verdict.json")).unwrap();
        (record["per"].to_string(), best_rows(&folder, "out").len())
    };
    assert_eq!(per(""), (r#"["steps"]"#.into(), 2));
    assert_eq!(best_rows(&folder, "out --per steps,cache").len(), 4);
    assert_eq!(per("per = []"), ("[]".into(), 1));
    folder.write("k.toml", format!("per = ['step']\n{experiment}"));
    folder.fails(
        &words("sweep k.toml"),
        2,
        &["k.toml", "did you mean `steps`"],
    );
}

#[test]
fn an_edited_table_is_judged_anew_by_the_runs_rules() {
    let run = case(folder("1"), "--objective cycles", CYCLES, "");
    let (folder, named) = (&run.folder, run.named());
    let start = named.replace("tile=", "").replace(" unroll=", ",") + ",";
    let table = folder.read("mxm/results.csv");
    let others: Vec<&str> = table
        .lines()
        .filter(|line| !line.starts_with(&start))
        .collect();
    folder.write("mxm/results.csv", others.join("\r\n"));
    assert_ne!(describe(&best_rows(folder, "mxm")[0]), named);
    let said = folder.ok(&["best", "mxm"]).stdout;
    assert!(
        said.starts_with("Least cycles") && said.contains(&format!("which named {named}")),
        "{said}"
    );
    folder.write("mxm/verdict.json", "{");
    folder.fails(&["best", "mxm"], 2, &["verdict.json", "delete it"]);
    folder.write("mxm/verdict.json", r#"{"version": 2}"#);
    folder.fails(&["best", "mxm"], 2, &["verdict.json", "version"]);
}

#[test]
fn a_folder_with_no_verdict_still_prefers_the_later_figures() {
    let (folder, again) = (Folder::new(), "measured again among the leaders");
    let header = "unroll,status,time_s,note\n";
    folder.write(
        "timed/results.csv",
        format!("{header},original,3,{again}\n2,ok,2,\n4,ok,3.5,{again}\n"),
    );
    assert_eq!(best_rows(&folder, "timed")[0]["unroll"], 4);
    assert!(folder.ok(&["best", "timed"]).stdout.contains(LOST));
    folder.write(
        "timed/results.csv",
        format!("{header}2,ok,9,\n4,ok,3.5,{again}\n"),
    );
    assert_eq!(
        best_rows(&folder, "timed --objective max:time_s")[0]["unroll"],
        2
    );
    folder.write(
        "refined/results.csv",
        format!("{header}2,ok,1,\n4,ok,2,\n8,ok,3,\n"),
    );
    folder.write("refined/refined.csv", format!("{header}2,ok,9,\n4,ok,8,\n"));
    let listed: Vec<String> = best_rows(&folder, "refined --top 3")
        .iter()
        .map(describe)
        .collect();
    assert_eq!(listed, ["unroll=4", "unroll=2", "unroll=8"]);
}

#[test]
fn a_microcontroller_gets_its_code_size_and_its_front() {
    let folder = Folder::new();
    let rows = "1,ok,2000,2e-3,100,8\n2,ok,1010,1.01e-3,132,8\n4,ok,1200,1.2e-3,400,8\n8,ok,1000,1e-3,990,8\n";
    folder.write(
        "t.csv",
        format!("unroll,status,cycles,time_s,code_bytes,stack_bytes\n{rows}"),
    );
    let summary = folder.ok(&words("search --replay t.csv --out out")).stdout;
    assert!(summary.contains("least cycles  unroll=2"), "{summary}");
    assert!(
        summary.contains("front.csv front.png cycles.png code.png report.html"),
        "{summary}"
    );
    let front: Vec<String> = (folder
        .rows("out/front.csv")
        .iter()
        .map(|row| row["unroll"].clone()))
    .collect();
    assert_eq!(front, ["8", "2", "1"]);
    assert_eq!(best_rows(&folder, "t.csv")[0]["unroll"], 2);
}

#[test]
#[ignore = "needs gcc-riscv64-unknown-elf"]
fn a_bound_on_flash_governs_a_microcontrollers_best_c() {
    let folder = Folder::new();
    let kernel = "int x[64], s;\nvoid k(void) { for (int i = 0; i < 64; i++) s += x[i]; }";
    let steps = "transform = [{ kind = 'unroll', loop = 'i', factor = '$unroll' }]";
    let experiment = format!("kernel.source = 'k.c'\nspace.unroll = [1, 4, 32]\n{steps}");
    folder.write("k.c", kernel).write("k.toml", experiment);
    let winner = |options: &str| {
        folder.ok(&words(
            format!("sweep k.toml --machine hazard3 --out out {options}").trim(),
        ));
        let best = best_rows(&folder, "out").remove(0);
        let source = folder.ok(&[
            "transform",
            "k.toml",
            "--machine",
            "hazard3",
            "--at",
            &describe(&best),
        ]);
        assert_eq!(folder.read("out/best.c"), source.stdout);
        best
    };
    let fastest = winner("");
    assert_eq!(fastest["unroll"], 32);
    assert_eq!(
        winner(&format!("--within code_bytes<{}", fastest["code_bytes"]))["unroll"],
        4
    );
    assert!(folder.path("out/code.png").exists() && folder.path("out/front.png").exists());
    assert_eq!(folder.rows("out/front.csv").len(), 2);
}
