//! Results in SQLite, committed as they arrive, so that a killed run resumes.
//!
//! `results` has each result under its key. `points` says which rows of a table a result has stood for: points
//! that come to the same variant share one, and a point gets another whenever its inputs change.

use super::connection::{self, Opened, VERSION, explain};
use super::entry::{Entry, Inputs, Place};
use super::{Key, claim};
use crate::base::error::{Error, Result};
use crate::base::results::Status;
use crate::base::{lock, number};
use rusqlite::{Connection, OptionalExtension};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// The store's name in an output folder.
pub const STORE_FILE: &str = "store.sqlite";

/// While results come in bulk, they are committed once in so long.
pub(super) const MOST_WAITING: Duration = Duration::from_millis(50);

pub struct Store {
    path: PathBuf,
    opened: Mutex<Opened>,
    /// While results come in bulk: when the latest were committed.
    waiting: Mutex<Option<Instant>>,
    /// How many stored results could not be reused, by what had changed.
    losses: Mutex<BTreeMap<String, i64>>,
}

impl Store {
    /// Opens or creates the store, and keeps other runs out of it until it is dropped.
    pub fn open(path: &Path) -> Result<Self> {
        Ok(Self {
            path: path.to_owned(),
            opened: Mutex::new(connection::for_writing(path)?),
            waiting: Mutex::default(),
            losses: Mutex::default(),
        })
    }

    /// The stored entry if it `is_good`, or else the one that `make` gives, which is stored. Either becomes
    /// the result at `place`.
    pub fn recall<E: Into<Entry>>(
        &self,
        key: Key,
        place: Option<&Place>,
        is_good: impl Fn(Status) -> bool,
        make: impl FnOnce() -> Result<E>,
    ) -> Result<Entry> {
        let stored = self.with(|connection| get(connection, key))?;
        let (entry, is_new) = match stored.filter(|entry| is_good(entry.outcome.0)) {
            Some(entry) => (entry, false),
            None => (make()?.into(), true),
        };
        let figures = is_new.then(|| entry.figures());
        self.with(|connection| {
            if connection.is_autocommit() {
                connection.prepare_cached("BEGIN")?.execute([])?;
            }
            figures.map_or(Ok(()), |figures| put(connection, key, &entry, &figures))?;
            place.map_or(Ok(()), |place| assign(connection, place, key))?;
            let mut waiting = lock(&self.waiting);
            if waiting.is_some_and(|since| since.elapsed() < MOST_WAITING) {
                return Ok(());
            }
            *waiting = waiting.map(|_| Instant::now());
            commit(connection)
        })?;
        Ok(entry)
    }

    pub fn has(&self, key: Key) -> Result<bool> {
        Ok(self.with(|connection| get(connection, key))?.is_some())
    }

    /// During `work`, results that were quick to make are committed together. Committing each would
    /// take a tenth of a sweep on the model.
    pub fn in_bulk<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        *lock(&self.waiting) = Some(Instant::now());
        let outcome = work();
        *lock(&self.waiting) = None;
        self.with(commit).and(outcome)
    }

    /// Call it before a point is evaluated. If it had a result from other inputs, that counts as lost.
    pub fn count_loss(&self, place: &Place) -> Result<()> {
        let Some((_, earlier)) = self.with(|connection| latest(connection, place))? else {
            return Ok(());
        };
        let changes: Vec<&str> = place.inputs.changes(&earlier).collect();
        if !changes.is_empty() {
            *lock(&self.losses)
                .entry(changes.join(" and the "))
                .or_default() += 1;
        }
        Ok(())
    }

    /// What to tell the user of the results that were lost since the last call.
    pub fn losses(&self) -> Vec<String> {
        let words = |(changed, count)| {
            format!(
                "{} could not be reused, as the {changed} changed",
                results(count, "stored")
            )
        };
        std::mem::take(&mut *lock(&self.losses))
            .into_iter()
            .map(words)
            .collect()
    }

    /// What to tell the user of a store that has only the rows of version 1.
    pub fn inheritance(&self) -> Result<Option<String>> {
        let query = format!(
            "SELECT iif(EXISTS (SELECT * FROM points), 0, (SELECT count(*) FROM results WHERE {OF_VERSION_1}))"
        );
        let count: i64 =
            self.with(|connection| connection.query_row(&query, [], |row| row.get(0)))?;
        Ok((count > 0).then(|| {
            format!(
                "{} cannot be reused: the release that wrote them recorded neither their points nor what they \
                 were measured from. They are kept, and `itercomp export {} --all` lists them",
                results(count, "earlier"),
                self.path.display()
            )
        }))
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        let opened = lock(&self.opened);
        if opened.claim.as_ref().is_some_and(|claim| !claim.holds()) {
            return Err(Error::file("use", &self.path, claim::IN_USE));
        }
        work(&opened.connection).map_err(|cause| explain(&self.path, cause))
    }
}

/// Version 1's results, without its records that a variant was verified.
const OF_VERSION_1: &str = "version = 1 AND (status != 'ok' OR figures != '[]' OR text != '')";

fn results(count: i64, kind: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {kind} result{plural}", number::grouped(count))
}

fn commit(connection: &Connection) -> rusqlite::Result<()> {
    match connection.is_autocommit() {
        true => Ok(()),
        false => connection.execute_batch("COMMIT"),
    }
}

/// A row that does not decode is evaluated again.
fn get(connection: &Connection, key: Key) -> rusqlite::Result<Option<Entry>> {
    let found = connection
        .prepare_cached("SELECT status, figures, note, text FROM results WHERE key = ?1")?
        .query_row([key.as_ref()], |row| row.try_into())
        .optional()?;
    Ok(found.and_then(Entry::decode))
}

fn put(connection: &Connection, key: Key, entry: &Entry, figures: &str) -> rusqlite::Result<()> {
    let (status, note) = (entry.outcome.0.name(), entry.outcome.1.note());
    connection
        .prepare_cached("INSERT OR REPLACE INTO results VALUES (?1, ?2, ?3, ?4, ?5, ?6)")?
        .execute((key.as_ref(), status, figures, note, &entry.text, VERSION))
        .map(drop)
}

/// The key and the inputs of the result that stands at a place.
fn latest(connection: &Connection, place: &Place) -> rusqlite::Result<Option<(Vec<u8>, Inputs)>> {
    connection
        .prepare_cached(
            "SELECT key, inputs FROM points WHERE point = ?1 AND evaluator = ?2 AND is_original = ?3
             ORDER BY rowid DESC LIMIT 1",
        )?
        .query_row((&place.point, place.evaluator, place.is_original), |row| {
            Ok((row.get(0)?, Inputs(row.get(1)?)))
        })
        .optional()
}

fn assign(connection: &Connection, place: &Place, key: Key) -> rusqlite::Result<()> {
    let is_current =
        |(old, inputs): (Vec<u8>, Inputs)| old == key.as_ref() && inputs == place.inputs;
    if latest(connection, place)?.is_some_and(is_current) {
        return Ok(());
    }
    connection
        .prepare_cached("INSERT INTO points VALUES (?1, ?2, ?3, ?4, ?5)")?
        .execute((
            place.evaluator,
            place.is_original,
            &place.point,
            key.as_ref(),
            &place.inputs.0,
        ))
        .map(drop)
}
