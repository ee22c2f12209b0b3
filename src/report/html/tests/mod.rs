mod choosing;

use super::browser::Browser;
use crate::base::results::{Measurement, Row, Rules, Status, Table, Verdict, columns};
use crate::base::value::Value;
use crate::explore::search::{self, Plan, Replay, StrategyName};
use crate::explore::sweep::{Findings, OUTPUT_FILES};
use crate::report::grid::Grid;
use crate::report::layout::{Axes, Layout};
use crate::report::run::Code;
use crate::report::standing::Standing;
use crate::report::{Run, write_report};
use std::path::PathBuf;
use tempfile::TempDir;

const MARKUP: &str = "</script><img src=x onerror=\"throw 1\">@@data@@";

/// Cycles are least at tile 12 and unroll 4, and energy at unroll 6. Unroll 9 is illegal.
fn row(values: &[i64]) -> Row {
    let (tile, unroll) = (*values.first().unwrap_or(&12), *values.get(1).unwrap_or(&4));
    let cost = |ideal: i64| {
        (1000
            + 10 * (tile - 12).abs()
            + 50 * (unroll - ideal).abs()
            + values.iter().skip(2).sum::<i64>()) as f64
    };
    let mut measurement = Measurement::new();
    if unroll == 9 {
        measurement.add_note(MARKUP);
    } else {
        let (cycles, energy) = (cost(4), cost(6) / 7e3);
        measurement = measurement
            .with("cycles", cycles)
            .with("energy_j", energy)
            .with("edp_js", cycles * energy / 6e8);
        columns::COUNTERS
            .into_iter()
            .for_each(|column| measurement.set(column, cycles * 2.0));
        columns::UNIT_ENERGIES
            .into_iter()
            .zip(1..)
            .for_each(|(column, n)| measurement.set(column, energy * f64::from(n) / 66.0));
    }
    let status = if unroll == 9 {
        Status::Illegal
    } else {
        Status::Ok
    };
    Row {
        values: values
            .iter()
            .map(|&value| Some(Value::Int(value)))
            .collect(),
        status,
        measurement,
        evaluator: "model".into(),
    }
}

/// A full grid whose parameters count from 1 to `sizes`.
fn table(sizes: &[i64]) -> Table {
    let extended = |points: Vec<Vec<i64>>, &size: &i64| {
        points
            .iter()
            .flat_map(|point| (1..=size).map(move |value| [&point[..], &[value]].concat()))
            .collect()
    };
    let original = Row {
        values: vec![None; sizes.len()],
        status: Status::Original,
        ..row(&[97, 1])
    };
    let points = sizes.iter().fold(vec![vec![]], extended);
    let names = ["tile", "unroll", MARKUP]
        .into_iter()
        .take(sizes.len())
        .map(String::from)
        .collect();
    Table::new(
        names,
        [original]
            .into_iter()
            .chain(points.iter().map(|point| row(point)))
            .collect(),
    )
}

fn verdict(table: &Table, objective: &str, bounds: &[&str], per: &[usize]) -> Verdict {
    let bounds = bounds.iter().map(|text| text.parse().unwrap()).collect();
    Verdict::decide(
        table,
        Rules::new(table, objective.into(), bounds, per.to_vec()),
    )
}

fn report(table: &Table, objective: &str) -> (TempDir, Vec<PathBuf>) {
    let folder = crate::base::files::scratch().unwrap();
    let verdict = verdict(table, objective, &[], &[]);
    let written = with_run(table, &verdict, |run| {
        write_report(run, folder.path()).unwrap()
    });
    (folder, written)
}

fn with_run<T>(table: &Table, verdict: &Verdict, work: impl FnOnce(&Run) -> T) -> T {
    let render = |row: &Row| {
        Some(format!(
            "/* {MARKUP} */\nvoid kernel(void) {{ /* {} */ }}\n",
            table.describe(row)
        ))
    };
    let command = ["itercomp", "transform", "my kernel.toml"].map(String::from);
    let code = Some(Code {
        original: "void kernel(void) {}\n",
        render: &render,
        flags: &|_| "-DN=12".to_owned(),
        are_all_verified: false,
        is_kept: true,
        command: &command,
    });
    let inputs = [
        ("compiler".to_owned(), "cc 12.2".to_owned()),
        (MARKUP.to_owned(), format!("a\n{MARKUP}")),
    ];
    work(&Run {
        name: MARKUP,
        table,
        verdict,
        failure: None,
        units: &[],
        event_cycles: &[("instructions", 0.5), ("l2_misses", 100.0)],
        findings: None,
        files: &[],
        inputs: &inputs,
        code,
    })
}

fn open(table: &Table) -> Page {
    open_judged(table, &verdict(table, "cycles", &[], &[]))
}

fn open_judged(table: &Table, verdict: &Verdict) -> Page {
    let folder = crate::base::files::scratch().unwrap();
    with_run(table, verdict, |run| {
        write_report(run, folder.path()).unwrap()
    });
    (Browser::open(&folder.path().join("report.html")), folder)
}

/// The folder lasts as long as the browser, which may reload the page.
type Page = (Browser, TempDir);

/// Where the page draws a point on its `plot`th canvas.
fn place(browser: &mut Browser, plot: usize, point: &str) -> (f64, f64) {
    let script = format!(
        "{{ const {{ canvas, drawing }} = plots[{plot}], box = canvas.getBoundingClientRect();
            const [x, y] = drawing.placeOf(allPoints.find((point) => describe(point).startsWith('{point}')));
            [box.left + x, box.top + y] }}"
    );
    serde_json::from_value(browser.value(&script)).unwrap()
}

#[test]
fn a_run_gets_a_picture_of_what_it_measured() {
    let names = |table: &Table, objective: &str| {
        let (_folder, written) = report(table, objective);
        let names: Vec<&str> = written
            .iter()
            .map(|path| path.file_name().unwrap().to_str().unwrap())
            .collect();
        assert!(
            names.iter().all(|name| OUTPUT_FILES.contains(name))
                && written.iter().all(|path| path.is_file())
        );
        names.join(" ")
    };
    assert_eq!(
        names(&table(&[]), "edp_js"),
        "verdict.json cycles.png energy.png edp.png report.html"
    );
    let mut timed = table(&[3]);
    timed.rows.iter_mut().for_each(|row| {
        row.measurement = Measurement::new().with("time_s", 0.5).with("loads", 0.0)
    });
    assert_eq!(
        names(&timed, "max:loads"),
        "verdict.json time.png objective.png report.html"
    );
    timed.rows.truncate(1);
    assert_eq!(names(&timed, "time_s"), "verdict.json report.html");
}

#[test]
fn a_page_keeps_to_its_size_and_says_what_it_left_out() {
    let mut table = table(&[40, 10, 5]);
    for (row, number) in table.rows.iter_mut().zip(0..) {
        row.measurement
            .add_note(&format!("{number} {}", "<".repeat(100)));
    }
    let verdict = verdict(&table, "cycles", &[], &[]);
    let layout = Layout::new(Grid::new(&table), &Axes::default()).unwrap();
    let drawn = super::Drawn {
        layout: &layout,
        standings: &[Standing::new(&layout.grid, &"cycles".into(), &verdict)],
        front: None,
        search: &[],
    };
    let page = with_run(&table, &verdict, |run| {
        super::page_within(run, &drawn, 300_000)
    });
    assert!((200_000..=300_000).contains(&page.len()), "{}", page.len());
    assert!(page.contains("of the 2,000 points: the best, the front, and an even sample"));
    assert!(page.contains(r#""best":{"point":0,"description":"tile=12 unroll=4"#));
}

#[test]
fn text_from_the_user_is_never_markup() {
    let (folder, _) = report(&table(&[2, 9, 2]), "cycles");
    let page = std::fs::read_to_string(folder.path().join("report.html")).unwrap();
    assert!(!page.contains("<img"));
    assert_eq!(page.matches("</script>").count(), 2);
    assert_eq!(page.matches("\"version\":2").count(), 1);
}

#[test]
#[ignore = "needs chromium"]
fn hovering_shows_values_and_clicking_shows_the_variant() {
    let (mut browser, _folder) = open(&table(&[20, 10]));
    assert_eq!(
        browser.text("verdict"),
        "The best by cycles is tile=12 unroll=4: 1,000, 50.0% below the original"
    );
    assert!(
        browser
            .text("changes")
            .starts_with("Cycles fell 50.0%, from 2,000 to 1,000.")
    );
    assert!(browser.text("inputs").contains("cc 12.2") && browser.text("inputs").contains(MARKUP));
    assert_eq!(browser.text("front-points").matches("tile=12").count(), 3);

    let (cell, corner) = (
        place(&mut browser, 0, "tile=5 unroll=2"),
        place(&mut browser, 0, "tile=1 unroll=1"),
    );
    assert!(
        corner.0 < cell.0 && corner.1 > cell.1,
        "tile runs across and unroll up"
    );
    browser.hover(cell);
    assert!(
        browser
            .text("tip")
            .starts_with("tile=5 unroll=2\nCycles: 1,170 (117.0% of the best)\nEnergy: 181.4 mJ")
    );
    browser.click(cell);
    assert_eq!(
        browser.text("code"),
        format!("/* {MARKUP} */\nvoid kernel(void) {{ /* tile=5 unroll=2 */ }}\n")
    );
    assert!(
        browser
            .text("figures")
            .contains("l1d_misses\t2,340\t4,000\t−41.5%")
    );
    assert!(
        browser
            .text("energy")
            .contains("clock\t30.24 mJ\t50.00 mJ\t−39.5%")
    );
    browser.press("ArrowUp");
    assert_eq!(browser.text("selected"), "Chosen: tile=5 unroll=3");

    let on_front = place(&mut browser, 3, "tile=12 unroll=6");
    browser.click(on_front);
    assert_eq!(browser.text("selected"), "Chosen: tile=12 unroll=6");
    let illegal = place(&mut browser, 2, "tile=20 unroll=9");
    browser.click(illegal);
    assert_eq!(browser.text("note"), format!("Status: illegal. {MARKUP}"));
    assert_eq!(browser.text("code"), "");
    assert_eq!(browser.value("document.images.length"), 0);
    assert_eq!(
        browser.requests.len(),
        1,
        "only the page itself: {:?}",
        browser.requests
    );
}

#[test]
#[ignore = "needs chromium"]
fn a_large_run_gives_the_command_where_it_has_no_c() {
    let (mut browser, _folder) = open(&table(&[60, 25, 10]));
    browser.value("{ const menu = document.querySelectorAll('select')[2]; menu.value = 9; menu.dispatchEvent(new Event('change')) }");
    let far = place(&mut browser, 1, "tile=60 unroll=25");
    browser.click(far);
    let command = format!(
        "itercomp transform 'my kernel.toml' --at tile=60 --at unroll=25 --at '{MARKUP}=10'"
    );
    assert_eq!(browser.text("code"), command);
    assert!(
        browser
            .text("left-out")
            .contains("all 15,000 points. Of those, 12,000")
    );
    let best = place(&mut browser, 1, "tile=12 unroll=4");
    browser.click(best);
    assert!(browser.text("code").contains("/* tile=12 unroll=4"));
}

#[test]
#[ignore = "needs chromium"]
fn a_search_shows_its_own_best_and_its_findings() {
    let (table, folder) = (table(&[20, 10]), crate::base::files::scratch().unwrap());
    let (replay, plan) = (Replay::new(&table), Plan::new("cycles".into(), 200));
    let mut strategy = StrategyName::Random.strategy();
    let mut evaluate = |points: &[_]| Ok(replay.evaluate(points));
    let outcome = search::run(&replay.space, &plan, &mut *strategy, 1, &mut evaluate).unwrap();
    let findings = Findings::new(
        &replay.space,
        &plan,
        &outcome,
        &table,
        &plan.verdict(&table),
    );
    let run = Run {
        name: "search",
        table: &table,
        verdict: &plan.verdict(&table),
        failure: None,
        units: &[],
        event_cycles: &[],
        findings: Some(&findings),
        files: &[],
        inputs: &[],
        code: None,
    };
    write_report(&run, folder.path()).unwrap();
    let mut browser = Browser::open(&folder.path().join("report.html"));
    assert!(browser.text("verdict").contains("tile=12 unroll=4"));
    assert!(browser.text("findings").starts_with("stopped because"));
    assert_eq!(
        browser.value("document.images[0].naturalWidth > 1000"),
        true
    );
}

#[test]
#[ignore = "needs chromium"]
fn one_parameter_no_parameter_and_no_result_all_show() {
    let (mut browser, _folder) = open(&table(&[20]));
    let point = place(&mut browser, 0, "tile=7");
    browser.click(point);
    assert_eq!(browser.text("selected"), "Chosen: tile=7");
    assert!(
        open(&table(&[]))
            .0
            .text("figures")
            .contains("cycles\t1,000\t2,000\t−50.0%")
    );
    let refused = Table::new(
        vec!["tile".into(), "unroll".into()],
        vec![row(&[1, 9]), row(&[2, 9])],
    );
    assert_eq!(open(&refused).0.text("verdict"), "No point has a result.");
}
