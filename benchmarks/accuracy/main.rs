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
/// The level is drawn too, and seldom is `-O1`: these seeds of the teaching set all get that.
const O1_SEEDS: Range<u64> = 64..88;
/// Filters have the most ways to go wrong, so these seeds all get one, at `-O2`.
const FILTER_SEEDS: Range<u64> = 88..104;
const EVERYDAY: &str = include_str!("everyday.c");
const EACH_LEVEL: &[Option<i32>] = &[Some(2), Some(1), Some(3)];
/// The written kernels and their levels. New ones go last, so that the others draw what they drew.
const WRITTEN: [(&str, &[Option<i32>]); 4] = [
    (EVERYDAY, &[Some(2), None]),
    (include_str!("nests.c"), EACH_LEVEL),
    (EVERYDAY, &[Some(1)]),
    (include_str!("choices.c"), EACH_LEVEL),
];
const UNSEEN_SEEDS: Range<u64> = 1000..1032;
const CLASSICS: &str = include_str!("classics.c");

/// Parts of the experiments' names, for each of which the mean is printed.
const GROUPS: [&str; 6] = ["-O1", "-O2", "-O3", "-21064", "-21264", "-filter"];

fn generated(number: usize, seed: u64, family: usize, level: Option<i32>) -> Experiment {
    let mut dice = Dice::new(seed);
    let kernel = generated::kernel(&mut dice, family);
    dice.experiment(number, kernel, level)
}

/// The kernels of a file, each under a comment with its name and kind.
fn written(file: &str) -> impl Iterator<Item = Kernel> {
    file.split("\n// ").skip(1).map(|text| {
        let (header, source) = text.split_once('\n').unwrap();
        let words: Vec<_> = header.split(' ').collect();
        Kernel {
            name: words[0].to_owned(),
            source: source.to_owned(),
            is_integer: words.contains(&"integers"),
            is_cubic: words.contains(&"cubic"),
        }
    })
}

fn teaching() -> Vec<Experiment> {
    let drawn = TEACHING_SEEDS.map(|seed| (seed, seed as usize, None));
    let at_o1 = O1_SEEDS.map(|seed| (seed, seed as usize, Some(1)));
    let filters = FILTER_SEEDS.map(|seed| (seed, 0, Some(2)));
    let mut all: Vec<_> = (drawn.chain(at_o1).chain(filters))
        .map(|(seed, family, level)| generated(seed as usize, seed, family, level))
        .collect();
    let mut dice = Dice::new(FILTER_SEEDS.end);
    for (file, levels) in WRITTEN {
        for &level in levels {
            for kernel in written(file) {
                all.push(dice.experiment(all.len(), kernel, level));
            }
        }
    }
    all
}

fn unseen() -> Vec<Experiment> {
    let mut all: Vec<_> = (UNSEEN_SEEDS.enumerate())
        .map(|(number, seed)| generated(number, seed, number, None))
        .collect();
    let mut dice = Dice::new(UNSEEN_SEEDS.end);
    for kernel in written(CLASSICS) {
        all.push(dice.experiment(all.len(), kernel, None));
    }
    all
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
    let (set, experiments) = match is_unseen {
        true => ("unseen", unseen()),
        false => ("teaching", teaching()),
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
