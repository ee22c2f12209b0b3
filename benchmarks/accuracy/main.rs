//! The model against real gcc on the same simulator: `cargo bench --bench accuracy -- teaching|unseen`.
//!
//! The model is improved by reading gcc's code for the *teaching* set. The *unseen* set, from other
//! seeds and from `classics.c`, is only ever measured, so it prints means and no single experiment.
//! gcc's figures stay in `target/tmp/accuracy` until their experiment changes: delete that folder
//! after a change to the simulator, the transformations or gcc.

mod draw;
mod generated;
mod score;

use draw::{Dice, Experiment, Kernel};
use score::Score;
use std::ops::Range;
use std::path::Path;
use std::process::Command;

const TEACHING_SEEDS: Range<u64> = 0..64;
const UNSEEN_SEEDS: Range<u64> = 1000..1032;
const CLASSICS: &str = include_str!("classics.c");

/// Parts of the experiments' names, for each of which the mean is printed.
const GROUPS: [&str; 6] = ["-O1", "-O2", "-O3", "-21064", "-21264", "-filter"];

fn generated(seeds: Range<u64>) -> impl Iterator<Item = Experiment> {
    seeds.enumerate().map(|(number, seed)| {
        let mut dice = Dice::new(seed);
        let kernel = generated::kernel(&mut dice, number);
        dice.experiment(number, kernel)
    })
}

fn classics() -> impl Iterator<Item = Experiment> {
    let (mut dice, first) = (Dice::new(UNSEEN_SEEDS.end), UNSEEN_SEEDS.count());
    (first..)
        .zip(CLASSICS.split("\n// ").skip(1))
        .map(move |(number, text)| {
            let (header, source) = text.split_once('\n').unwrap();
            let words: Vec<_> = header.split(' ').collect();
            let kernel = Kernel {
                name: words[0].to_owned(),
                source: source.to_owned(),
                is_integer: words.contains(&"integers"),
                is_cubic: words.contains(&"cubic"),
            };
            dice.experiment(number, kernel)
        })
}

/// Writes the experiment's files, and empties its folder first if they have changed.
fn prepare(folder: &Path, experiment: &Experiment) {
    let files = [
        ("kernel.c", &experiment.source),
        ("experiment.toml", &experiment.toml),
        ("points.csv", &experiment.points),
    ];
    let is_kept = |&(name, text): &(&str, &String)| {
        std::fs::read_to_string(folder.join(name)).is_ok_and(|found| found == *text)
    };
    if folder.exists() && !files.iter().all(is_kept) {
        std::fs::remove_dir_all(folder).unwrap();
    }
    std::fs::create_dir_all(folder).unwrap();
    for (name, text) in files {
        std::fs::write(folder.join(name), text).unwrap();
    }
}

fn sweep(folder: &Path, evaluator: &str, more: &[&str]) {
    let output = Command::new(env!("CARGO_BIN_EXE_itercomp"))
        .args(["sweep", "experiment.toml", "--points", "points.csv"])
        .args(["--evaluator", evaluator, "--out", evaluator])
        .args(more)
        .current_dir(folder)
        .output()
        .unwrap();
    let complaint = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{}: {complaint}", folder.display());
}

fn measure(folder: &Path, experiment: &Experiment) -> Score {
    prepare(folder, experiment);
    let [ours, gccs] = ["model", "binary"].map(|out| folder.join(out).join("results.csv"));
    if !gccs.exists() {
        sweep(folder, "binary", &["--set", "evaluator.exact=true"]);
    }
    sweep(folder, "model", &[]);
    Score::of(&ours, &gccs)
}

fn main() {
    let is_unseen = std::env::args().any(|argument| argument == "unseen");
    let (set, experiments): (_, Vec<_>) = match is_unseen {
        true => (
            "unseen",
            generated(UNSEEN_SEEDS).chain(classics()).collect(),
        ),
        false => ("teaching", generated(TEACHING_SEEDS).collect()),
    };
    let store = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join("accuracy")
        .join(set);
    let mut scores = Vec::new();
    for experiment in &experiments {
        let score = measure(&store.join(&experiment.name), experiment);
        if !is_unseen {
            println!("{:40} {score}", experiment.name);
        }
        scores.push((&experiment.name, score));
    }
    for group in GROUPS.into_iter().chain([""]) {
        let members = scores.iter().filter(|(name, _)| name.contains(group));
        let members: Vec<_> = members.map(|&(_, score)| score).collect();
        let title = format!("{set}{group}, mean of {}", members.len());
        println!("{title:40} {}", Score::mean(&members));
    }
}
