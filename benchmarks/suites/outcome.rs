//! What became of each function, and the tables of that.

use crate::Result;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::process::Output;

const HEADER: &str = "itercomp suites 1\n";
const VERIFIED: &str = "verified";
const WRONG: &str = "wrong: ";
const IDLE: &str = "no loop runs on its data";
/// How much of a message tells its cause.
const CAUSE_LETTERS: usize = 90;

/// `verified`, or else the message, on one line.
#[derive(Clone)]
pub struct Outcome(String);

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(&self.0.chars().take(300).collect::<String>())
    }
}

impl Outcome {
    /// From a sweep's output, its table, and whether its best file is not the original.
    pub fn of(output: &Output, table: &str, is_rewritten: bool) -> Self {
        let (said, summary) = (
            String::from_utf8_lossy(&output.stderr),
            String::from_utf8_lossy(&output.stdout),
        );
        let error = said
            .split_once("error: ")
            .map_or(&*said, |(_, error)| error);
        let error = error.split_whitespace().collect::<Vec<_>>().join(" ");
        Self(match output.status.code() {
            _ if table.contains(",wrong,") || error.contains("the variant d") => {
                format!("{WRONG}{error}")
            }
            Some(124) => "it takes too long".to_owned(),
            Some(0) if said.contains("no loop of") => IDLE.to_owned(),
            Some(0) if is_rewritten && summary.contains("verified: run beside") => {
                VERIFIED.to_owned()
            }
            Some(0) => "the planned step changes nothing".to_owned(),
            _ => error,
        })
    }

    pub fn is_verified(&self) -> bool {
        self.0 == VERIFIED
    }

    /// Whether other data than the harness's own could help.
    pub fn may_need_data(&self) -> bool {
        let signs = [
            IDLE,
            "--capture",
            "does not run",
            "too long",
            "it does not fit",
        ];
        !self.0.starts_with(WRONG) && signs.iter().any(|sign| self.0.contains(sign))
    }

    /// Whether the suite's program gave no data on which a loop runs.
    pub fn lacks_data(&self) -> bool {
        self.0 == IDLE || self.0.contains("never calls")
    }

    /// The options that the message advises, with `size` for each scalar, and its cube for each extent.
    pub fn advised(&self, size: &str) -> Vec<String> {
        let words: Vec<&str> = self.0.split([' ', '`']).collect();
        let cube = size
            .parse::<u64>()
            .map_or(0, |size| size.pow(3))
            .to_string();
        let option = |pair: &[&str]| {
            let (name, _) = pair[1].split_once('=')?;
            let value = match pair[0] {
                "--arg" => size,
                "--extent" => &cube,
                _ => return None,
            };
            Some([
                pair[0].to_owned(),
                format!("{}={value}", name.trim_start_matches('\'')),
            ])
        };
        words.windows(2).filter_map(option).flatten().collect()
    }

    /// The message without its places, names and numbers.
    fn cause(&self) -> String {
        let text = self.0.rsplit("unroll=2").next().unwrap_or_default();
        let unquoted = text.split('`').step_by(2).collect::<Vec<_>>().join("_");
        let is_plain =
            |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || c == '/' || c == '_');
        let words: Vec<&str> = unquoted.split_whitespace().filter(is_plain).collect();
        let cause = words.join(" ").replace('|', "");
        let cause = cause.split(';').next().unwrap_or_default();
        cause
            .trim_start_matches([':', ' '])
            .chars()
            .take(CAUSE_LETTERS)
            .collect()
    }
}

/// The outcomes so far, and their file. A later line replaces an earlier one.
pub struct Record {
    known: BTreeMap<String, Outcome>,
    file: File,
}

impl Record {
    pub fn open(path: &Path) -> Result<Self> {
        if !path.exists() {
            std::fs::write(path, HEADER)?;
        }
        let text = std::fs::read_to_string(path)?;
        let rows = text
            .strip_prefix(HEADER)
            .ok_or_else(|| format!("{} is no list of outcomes", path.display()))?;
        let rows = rows.lines().filter_map(|line| line.split_once('\t'));
        Ok(Self {
            known: rows
                .map(|(label, text)| (label.into(), Outcome(text.into())))
                .collect(),
            file: File::options().append(true).open(path)?,
        })
    }

    pub fn get(&self, label: &str) -> Option<&Outcome> {
        self.known.get(label)
    }

    pub fn add(&mut self, label: &str, outcome: Outcome) -> Result<Outcome> {
        self.file
            .write_all(format!("{label}\t{}\n", outcome.0).as_bytes())?;
        Ok(outcome)
    }
}

pub fn print_tables(suites: &[(&str, Vec<Outcome>)]) {
    println!(
        "| Suite | Functions with a loop | Swept and verified | Wrong |\n|---|---:|---:|---:|"
    );
    for (title, all) in suites {
        let verified = all.iter().filter(|own| own.is_verified()).count();
        let wrong = all.iter().filter(|own| own.0.starts_with(WRONG)).count();
        let share = 100 * verified / all.len().max(1);
        println!(
            "| {title} | {} | {verified} ({share}%) | {wrong} |",
            all.len()
        );
    }
    println!("\n| Suite | Functions | Stopped by |\n|---|---:|---|");
    for (title, all) in suites {
        let mut counts = BTreeMap::<String, usize>::new();
        for outcome in all.iter().filter(|own| !own.is_verified()) {
            *counts.entry(outcome.cause()).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
        for (cause, count) in counts {
            println!("| {title} | {count} | {cause} |");
        }
    }
}
