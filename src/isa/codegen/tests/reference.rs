//! The model against gcc and Wattch, on a few points of the reference tables.

use super::{Case, Level, machine};
use std::collections::HashMap;
use std::path::Path;

/// Holds the cycles and the energy of each point within `percent` of the reference.
fn check(name: &str, points: &[(&str, &str)], percent: f64) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/reference");
    let read = |file: &str| std::fs::read_to_string(folder.join(file)).unwrap();
    let table = read(&format!("{name}.csv"));
    let rows: Vec<HashMap<String, String>> = csv::Reader::from_reader(table.as_bytes())
        .deserialize()
        .map(Result::unwrap)
        .collect();
    for &(tile, unroll) in points {
        let text = read(&format!("{name}.toml"))
            .replace("\"$tile\"", tile)
            .replace("\"$unroll\"", unroll);
        let experiment: toml::Table = text.parse().unwrap();
        let steps = experiment["transform"].to_string();
        let case = Case::new(
            &read(experiment["kernel"]["source"].as_str().unwrap()),
            &format!("defines = {}", experiment["kernel"]["defines"]),
            &steps[1..steps.len() - 1],
        );
        let flags: Vec<String> = experiment["compiler"]["flags"].clone().try_into().unwrap();
        let keys = toml::to_string(&experiment["machine"]).unwrap();
        let found = case.measure_at(&machine(&keys), Level::of(&flags));
        let row = rows
            .iter()
            .find(|row| row["tile"] == tile && row["unroll"] == unroll)
            .unwrap();
        for column in ["cycles", "energy_j"] {
            let error =
                100.0 * (found.get(column).unwrap() / row[column].parse::<f64>().unwrap() - 1.0);
            assert!(
                error.abs() < percent,
                "{name} at {tile}, {unroll}: {column} is {error:+.1}% off"
            );
        }
    }
}

#[test]
fn mxv_in_order() {
    check("mxv-600-21064-16kx4-O6", &[("32", "1"), ("64", "8")], 5.0);
}

#[test]
fn mxv_with_spills() {
    check("mxv-600-21064-16kx4-O6", &[("32", "24")], 12.0);
}

#[test]
fn mxv_out_of_order() {
    check("mxv-512-21264-64kx2-O2", &[("64", "8")], 5.0);
}

#[test]
fn mxm() {
    check("mxm-100-21064-16kx4-O6", &[("16", "4")], 8.0);
}

#[test]
fn sor() {
    check("sor-512-21064-2kx2-O6", &[("16", "4")], 5.0);
}
