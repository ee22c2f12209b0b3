use super::*;
use rand::{RngExt, SeedableRng};

const FULL: &str = r#"constraints = ["unroll <= tile && (jam || not '-g' in extra)"]

[kernel]
source = "mxm.c"
defines = { N = "$n" }

[space]
tile = { from = 1, to = 8, times = 2 }
unroll = [1, 2]
jam = [true, false]
n = { from = 16, to = 32, step = 16 }
extra = { subsets = ["-g", "-funroll-loops"] }

[[transform]]
kind = "tile"
loops = ["j", "k"]
size = "$tile"

[[transform]]
kind = "unroll-and-jam"
loop = "i"
factor = "$unroll"
when = "$jam"

[machine]
base = "alpha21064"
l1d = { size_bytes = 16384, ways = 4, line_bytes = 32 }

[compiler]
flags = ["-O2", "$extra"]

[environment]
SIZE = "$n"
"#;

/// Reads the text and everything at its first point.
fn read(text: &str, overrides: &[&str]) -> Result<(Experiment, Vec<Option<Value>>)> {
    let experiment = Experiment::parse("x.toml".as_ref(), text.to_owned(), overrides)?;
    let first = experiment.space.point(0);
    experiment.space.allows(&first);
    let cells: Vec<_> = experiment
        .space
        .values(&first)
        .into_iter()
        .map(Some)
        .collect();
    experiment.kernel(&cells)?;
    experiment.steps(&cells)?;
    experiment.machine(&cells)?;
    experiment.compiler(&cells)?;
    experiment.environment(&cells)?;
    Ok((experiment, cells))
}

fn refusal(text: &str, overrides: &[&str]) -> String {
    read(text, overrides).err().expect("a refusal").to_string()
}

#[test]
fn a_point_fills_every_section() {
    let (experiment, mut cells) = read(FULL, &[]).unwrap();
    assert_eq!(experiment.steps(&cells).unwrap().len(), 2);
    cells[2] = Some(Value::Bool(false));
    cells[4] = Some(Value::List(vec![Value::Text("-g".into())]));
    assert_eq!(experiment.steps(&cells).unwrap().len(), 1);
    assert_eq!(experiment.compiler(&cells).unwrap().flags, ["-O2", "-g"]);
    assert_eq!(experiment.environment(&cells).unwrap()["SIZE"], "16");
    assert_eq!(
        experiment.setting_of(&cells),
        [None, None, None, cells[3].clone(), cells[4].clone()]
    );
}

#[test]
fn a_condition_switches_a_step_and_an_empty_cell_counts_as_zero() {
    let text = "[kernel]\nsource = 'k.c'\n[space]\nway = ['a', 'b']\nby = [0, 4]\n\
        [[transform]]\nkind = 'unroll'\nloop = 'i'\nfactor = '$by'\nwhen = \"way == 'b' and by > 0\"\n";
    let (experiment, _) = read(text, &[]).unwrap();
    let count = |way: &str, by: Option<i64>| {
        let cells = [Some(Value::Text(way.into())), by.map(Value::Int)];
        experiment.steps(&cells).unwrap().len()
    };
    assert_eq!(
        [count("b", Some(4)), count("a", Some(4)), count("b", None)],
        [1, 0, 0]
    );
    assert!(experiment.unused_parameters().is_empty());
    let message = refusal(&text.replace("and by", "and bx"), &[]);
    assert!(
        message.contains("x.toml:10:24") && message.contains("`bx`"),
        "{message}"
    );
}

#[test]
fn a_file_from_windows_reads_the_same() {
    let (experiment, cells) =
        read(&format!("\u{feff}{}", FULL.replace('\n', "\r\n")), &[]).unwrap();
    assert_eq!(
        experiment.steps(&cells),
        read(FULL, &[]).unwrap().0.steps(&cells)
    );
}

#[test]
fn a_mistake_has_its_line_and_column() {
    for (right, wrong, place, advice) in [
        ("source =", "sorce =", "4:1", "did you mean `source`"),
        ("[machine]", "[machin]", "25:2", "did you mean `machine`"),
        ("factor =", "facter =", "22:1", "did you mean `factor`"),
        (
            "\"$unroll\"",
            "\"$unrol\"",
            "22:10",
            "did you mean `unroll`",
        ),
        (
            "\"unroll-and-jam\"",
            "\"unroll-and-jan\"",
            "20:8",
            "did you mean `unroll-and-jam`",
        ),
        ("to = 8", "to = 0", "8:10", "is empty"),
        (
            "unroll <= tile",
            "unroll <= tiel",
            "1:27",
            "did you mean `tile`",
        ),
        ("ways = 4", "ways = 3", "27:", "ways"),
        ("ways = 4", "way = 4", "27:29", "did you mean `ways`"),
        ("jam = [", "cycles = [", "10:1", "rename"),
        ("\"mxm.c\"", "mxm.c", "4:10", "quoted"),
        ("constraints", "version = 2\nconstraints", "1:1", "upgrade"),
    ] {
        let message = refusal(&FULL.replacen(right, wrong, 1), &[]);
        assert!(
            message.starts_with(&format!("x.toml:{place}")) && message.contains(advice),
            "{wrong}: {message}"
        );
    }
}

#[test]
fn set_changes_any_key() {
    let overrides = [
        "tile=[5]",
        "N=64",
        "transform.1.factor=3",
        "machine.l1d.ways=2",
        "kernel.function=f",
    ];
    let (experiment, cells) = read(FULL, &overrides).unwrap();
    assert_eq!(
        experiment.steps(&cells).unwrap()[1],
        Step::UnrollAndJam {
            r#loop: "i".into(),
            factor: 3,
            past_tests: false
        }
    );
    assert_eq!(cells[0], Some(Value::Int(5)));
    assert_eq!(
        experiment.kernel(&cells).unwrap().defines["N"].to_string(),
        "64"
    );
    assert!(refusal(FULL, &["machine.l1d.way=2"]).starts_with("--set machine.l1d.way: "));
    assert!(refusal(FULL, &["transform.7.size=2"]).contains("list of 2"));
}

#[test]
fn a_recipe_stands_for_its_steps() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "mine.toml",
        "required = ['loop']\narguments = { by = 4 }\n[[transform]]\nkind = 'unroll'\nloop = '$loop'\nfactor = '$by'",
    );
    write("circle.toml", "[[transform]]\nrecipe = 'circle.toml'");
    let steps = |step: &str| {
        write(
            "x.toml",
            &format!("[kernel]\nsource = 'x.c'\n[[transform]]\n{step}"),
        );
        Experiment::load(folder.path().join("x.toml"))?.steps(&[])
    };
    assert_eq!(
        steps("recipe = 'mine.toml'\nloop = 'j'").unwrap(),
        steps("kind = 'unroll'\nloop = 'j'\nfactor = 4").unwrap()
    );
    for (step, advice) in [
        ("recipe = 'mine.toml'", "needs the argument `loop`"),
        ("recipe = 'mine.toml'\nlop = 'j'", "did you mean `loop`"),
        ("recipe = 'tile-and-jan'", "did you mean `tile-and-jam`"),
        ("recipe = 'circle.toml'", "in a circle"),
    ] {
        assert!(
            steps(step).unwrap_err().to_string().contains(advice),
            "{step}"
        );
    }
}

/// Mutates the file, and more often its constraint. `ITERCOMP_FUZZ_CASES` makes the run longer.
#[test]
fn no_mutation_of_a_file_makes_the_reader_panic() {
    let words: Vec<&str> = "$ ${ } { [ ] ( ) ' \" \\ = == ! - . , 0 -1 1e999 9223372036854775807 nan é \n \r # not in min( && true [] {} when recipe base false"
        .split(' ')
        .collect();
    let cases = std::env::var("ITERCOMP_FUZZ_CASES").map_or(500, |count| count.parse().unwrap());
    let mut random = rand_pcg::Pcg64::seed_from_u64(1);
    let mut accepted = 0;
    for _ in 0..cases {
        let reach = if random.random_bool(0.3) {
            FULL.find('\n').unwrap()
        } else {
            FULL.len()
        };
        let text = crate::base::mutation::mutate(FULL, reach, &words, &mut random);
        let outcome = std::panic::catch_unwind(|| read(&text, &[]).is_ok());
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("on this file:\n{text}")));
    }
    println!("{accepted} of {cases} mutated files were accepted");
    assert!(accepted > 0 && accepted < cases);
}
