//! How far one table of results is from another.

use std::collections::HashMap;
use std::path::Path;

/// Mean absolute errors in cycles and energy, and how much slower than the best the pick is, in percent.
#[derive(Clone, Copy)]
pub struct Score([f64; 3]);

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

/// The cycles and the energy of each point. Every one must have been evaluated.
fn figures(file: &Path) -> Vec<[f64; 2]> {
    let mut reader = csv::Reader::from_path(file).unwrap();
    let rows = reader
        .deserialize::<HashMap<String, String>>()
        .map(Result::unwrap);
    let point = |row: HashMap<String, String>| {
        assert_eq!(row["status"], "ok", "{}: {}", file.display(), row["note"]);
        ["cycles", "energy_j"].map(|column| row[column].parse().unwrap())
    };
    rows.filter(|row| row["status"] != "original")
        .map(point)
        .collect()
}

impl Score {
    pub fn of(found: &Path, truth: &Path) -> Self {
        let (found, truth) = (figures(found), figures(truth));
        let pairs = || found.iter().zip(&truth);
        let error = |column: usize| mean(pairs().map(|(a, b)| (a[column] / b[column] - 1.0).abs()));
        let (_, pick) = pairs().min_by(|a, b| a.0[0].total_cmp(&b.0[0])).unwrap();
        let best = truth.iter().map(|point| point[0]).fold(f64::MAX, f64::min);
        Self([error(0), error(1), pick[0] / best - 1.0].map(|share| 100.0 * share))
    }

    pub fn mean(scores: &[Self]) -> Self {
        Self([0, 1, 2].map(|figure| mean(scores.iter().map(|score| score.0[figure]))))
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let [cycles, energy, pick] = self.0;
        write!(
            out,
            "cycles {cycles:4.1}%  energy {energy:4.1}%  pick {pick:4.1}% slower"
        )
    }
}
