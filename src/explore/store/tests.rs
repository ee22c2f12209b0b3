use super::claim::Claim;
use super::connection::{APPLICATION_ID, VERSION};
use super::*;
use crate::base::error::Error;
use crate::base::results::{Measurement, Status};
use crate::base::value::Value;
use rusqlite::Connection;
use std::path::Path;

fn stored(store: &Store, key: &str) -> Option<Entry> {
    let absent = || Err::<Entry, _>(Error::failed("absent"));
    store.recall(Key::of(key), None, |_| true, absent).ok()
}

/// Evaluates `tile` on this source, unless the store has it.
fn evaluate(store: &Store, evaluator: &str, source: &str, tile: i64, cycles: f64) {
    let inputs = Inputs::default()
        .with(Inputs::SETTING, "")
        .with("source", source);
    let place = Place::new(
        evaluator,
        &["tile".into()],
        &[Some(Value::Int(tile))],
        false,
        inputs,
    );
    let make = || {
        store.count_loss(&place)?;
        Ok((Status::Ok, Measurement::new().with("cycles", cycles)))
    };
    let key = Key::of(format!("{evaluator} {source} {tile}"));
    store.recall(key, Some(&place), |_| true, make).unwrap();
}

fn lines(path: &Path, extent: Extent) -> Vec<String> {
    let table = read_store(path, extent).unwrap();
    let line = |row| {
        format!(
            "{} {:?}",
            table.describe(row),
            row.measurement.get("cycles")
        )
    };
    table.rows.iter().map(line).collect()
}

#[test]
fn an_entry_comes_back_bit_for_bit() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(STORE_FILE);
    let mut measurement = Measurement::new()
        .with("energy_j", 0.1 + 0.2)
        .with("own \"column\"", 1e-300);
    measurement.add_note("é");
    let entry = Entry {
        outcome: (Status::Ok, measurement),
        text: "{}".to_owned(),
    };
    Store::open(&path)
        .unwrap()
        .recall(Key::of("a"), None, |_| true, || Ok(entry.clone()))
        .unwrap();
    let store = Store::open(&path).unwrap();
    assert_eq!(stored(&store, "a"), Some(entry));
    assert_eq!(stored(&store, "b"), None);
    assert!(
        Store::open(&path)
            .err()
            .unwrap()
            .to_string()
            .contains("another run")
    );
}

#[test]
fn other_files_and_later_versions_are_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let later = format!(
        "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {}",
        VERSION + 1
    );
    for (name, sql, reason) in [
        ("a", "CREATE TABLE mine (x)", "some other database"),
        ("b", &later, "later itercomp"),
    ] {
        let path = folder.path().join(name);
        Connection::open(&path).unwrap().execute_batch(sql).unwrap();
        let before = std::fs::read(&path).unwrap();
        for error in [
            Store::open(&path).err(),
            read_store(&path, Extent::All).err(),
        ] {
            assert!(error.unwrap().to_string().contains(reason));
        }
        assert_eq!(std::fs::read(&path).unwrap(), before);
    }
}

#[test]
fn version_1_keeps_its_rows_and_its_readings_leave_the_note() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("100% of a?b.sqlite");
    let rows = [
        ("a", r#"[["cycles",5.0]]"#, "rough"),
        ("b", "[]", r#"{"t":["1"]}"#),
        ("verified", "[]", ""),
    ];
    let connection = Connection::open(&path).unwrap();
    connection.execute_batch(&format!(
        "PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = 1;
         CREATE TABLE results (key BLOB PRIMARY KEY, status TEXT NOT NULL, figures TEXT NOT NULL, note TEXT NOT NULL)"
    )).unwrap();
    for (key, figures, note) in rows {
        let insert = "INSERT INTO results VALUES (?1, 'ok', ?2, ?3)";
        connection
            .execute(insert, (Key::of(key).as_ref(), figures, note))
            .unwrap();
    }
    drop(connection);
    let before = read_store(&path, Extent::Current).unwrap();
    assert_eq!(
        lines(&path, Extent::Current),
        ["stored=1 Some(5.0)", "stored=2 None"]
    );
    let store = Store::open(&path).unwrap();
    assert!(
        store
            .inheritance()
            .unwrap()
            .unwrap()
            .starts_with("2 earlier results cannot")
    );
    assert_eq!(stored(&store, "a").unwrap().outcome.1.note(), "rough");
    let readings = stored(&store, "b").unwrap();
    assert_eq!(
        (readings.outcome.1.note(), &*readings.text),
        ("", rows[1].2)
    );
    drop(store);
    assert_eq!(read_store(&path, Extent::Current).unwrap(), before);
}

#[test]
fn a_table_has_the_points_of_the_latest_inputs_and_the_others_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(STORE_FILE);
    let run = |evaluator, source, points: &[(i64, f64)]| {
        let store = Store::open(&path).unwrap();
        points
            .iter()
            .for_each(|&(tile, cycles)| evaluate(&store, evaluator, source, tile, cycles));
        store.losses()
    };
    assert!(run("model", "old", &[(16, 1.0), (4, 2.0), (8, 3.0)]).is_empty());
    assert_eq!(
        run("model", "new", &[(8, 4.0), (4, 5.0), (2, 6.0)]),
        ["2 stored results could not be reused, as the source changed"]
    );
    assert_eq!(
        lines(&path, Extent::Current),
        ["tile=2 Some(6.0)", "tile=4 Some(5.0)", "tile=8 Some(4.0)"]
    );
    assert_eq!(lines(&path, Extent::All).len(), 6);
    assert!(run("model", "old", &[(4, 0.0)]).is_empty());
    run("binary", "old", &[(4, 7.0)]);
    assert_eq!(
        lines(&path, Extent::Current),
        [
            "measured_by=binary tile=4 Some(7.0)",
            "measured_by=model tile=4 Some(2.0)",
            "measured_by=model tile=16 Some(1.0)"
        ]
    );
}

#[test]
fn a_claim_keeps_others_out_until_its_run_is_gone() {
    let folder = tempfile::tempdir().unwrap();
    let (store, file) = (folder.path().join("s"), folder.path().join("s.lock"));
    let first = Claim::take(&store).unwrap();
    assert!(
        Claim::take(&store)
            .err()
            .unwrap()
            .to_string()
            .contains("another run")
    );
    drop(first);
    assert!(!file.exists());
    std::fs::write(&file, "a run that was killed").unwrap();
    assert!(Claim::take(&store).unwrap().holds());
}

#[test]
fn in_bulk_a_slow_result_is_on_disk_at_once_and_quick_ones_by_the_end() {
    let folder = tempfile::tempdir().unwrap();
    let store = Store::open(&folder.path().join(STORE_FILE)).unwrap();
    // What a run that is killed now would leave.
    let on_disk = |key| {
        let copy = tempfile::tempdir().unwrap();
        for file in std::fs::read_dir(folder.path()).unwrap().flatten() {
            std::fs::copy(file.path(), copy.path().join(file.file_name())).unwrap();
        }
        stored(&Store::open(&copy.path().join(STORE_FILE)).unwrap(), key).is_some()
    };
    let make = |key, pause| {
        let make = || {
            std::thread::sleep(pause);
            Ok((Status::Ok, Measurement::new()))
        };
        store.recall(Key::of(key), None, |_| true, make)
    };
    let ended = store.in_bulk(|| {
        make("slow", super::database::MOST_WAITING)?;
        assert!(on_disk("slow"));
        make("quick", std::time::Duration::ZERO)?;
        Err::<(), _>(Error::failed("the run ends early"))
    });
    assert!(ended.is_err() && on_disk("quick"));
}
