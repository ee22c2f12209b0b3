//! The store's file: opening it, and bringing it to the current version.

use super::claim::{self, Claim};
use crate::base::error::{Error, Result};
use crate::base::files;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags};
use std::path::Path;
use std::time::Duration;

/// "itcp": tells a store from any other database.
pub const APPLICATION_ID: i64 = 0x6974_6370;
pub const VERSION: i64 = UPGRADES.len() as i64;

/// What makes each version from the one before. A new file goes through all of them.
const UPGRADES: [&str; 2] = [
    "CREATE TABLE results (key BLOB PRIMARY KEY, status TEXT NOT NULL, figures TEXT NOT NULL, note TEXT NOT NULL);",
    // Version 1 had SSDL's readings in the note.
    "ALTER TABLE results ADD text TEXT NOT NULL DEFAULT '';
     ALTER TABLE results ADD version INTEGER NOT NULL DEFAULT 1;
     UPDATE results SET text = note, note = '' WHERE status = 'ok' AND figures = '[]' AND note LIKE '{%';
     CREATE TABLE points (
         evaluator TEXT NOT NULL, is_original INTEGER NOT NULL, point TEXT NOT NULL,
         key BLOB NOT NULL, inputs TEXT NOT NULL);
     CREATE INDEX points_by_place ON points (point, evaluator, is_original);",
];

/// An open store that no other run can use.
pub struct Opened {
    pub connection: Connection,
    pub version: i64,
    /// Where SQLite has no locks. It outlives the connection.
    pub claim: Option<Claim>,
}

/// Opens or creates a store of the current version.
pub fn for_writing(path: &Path) -> Result<Opened> {
    let opened = exclusively(path, OpenFlags::default())?;
    upgrade(&opened).map_err(|cause| explain(path, cause))?;
    Ok(Opened {
        version: VERSION,
        ..opened
    })
}

/// Opens a store of any version, and leaves it at that.
pub fn for_reading(path: &Path) -> Result<Opened> {
    let whole = path
        .canonicalize()
        .map_err(|cause| Error::file("read", path, cause))?;
    let flags = OpenFlags::default() - OpenFlags::SQLITE_OPEN_CREATE;
    if whole
        .with_file_name(format!(
            "{}-wal",
            whole.file_name().unwrap_or_default().display()
        ))
        .exists()
    {
        // A run is going on, or was killed and left its last rows in the log.
        return exclusively(path, flags);
    }
    // Nothing is locked or written, so the folder may be read-only.
    let bytes = whole.as_os_str().as_encoded_bytes().iter();
    let escaped: String = bytes.map(|byte| format!("%{byte:02x}")).collect();
    let connection = Connection::open_with_flags(format!("file:{escaped}?immutable=1"), flags);
    identified(path, connection, None)
}

fn exclusively(path: &Path, flags: OpenFlags) -> Result<Opened> {
    if claim::has_locks(files::folder_of(path)) {
        return identified(path, Connection::open_with_flags(path, flags), None);
    }
    let claim = Claim::take(path)?;
    let connection = Connection::open_with_flags_and_vfs(path, flags, "unix-none");
    identified(path, connection, Some(claim))
}

fn identified(
    path: &Path,
    connection: rusqlite::Result<Connection>,
    claim: Option<Claim>,
) -> Result<Opened> {
    let connection = connection.map_err(|cause| explain(path, cause))?;
    let what = match identify(&connection).map_err(|cause| explain(path, cause))? {
        (0, version @ 0, 0) | (APPLICATION_ID, version @ 1..=VERSION, _) => {
            return Ok(Opened {
                connection,
                version,
                claim,
            });
        }
        (APPLICATION_ID, ..) => "was written by a later itercomp: upgrade",
        _ => "is some other database: move it",
    };
    Err(Error::input(format!(
        "{} {what}, or choose another --out",
        path.display()
    )))
}

/// The database's application, version and number of tables. Changes nothing.
fn identify(connection: &Connection) -> rusqlite::Result<(i64, i64, i64)> {
    // A run that was just killed may hold its lock a moment longer.
    connection.busy_timeout(Duration::from_secs(1))?;
    // An exclusive lock also lets the write-ahead log do without shared memory, which NFS lacks.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    // Otherwise a cached query is compiled again whenever a value is bound to it.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_ENABLE_QPSG, true)?;
    let query = "SELECT *, (SELECT count(*) FROM sqlite_master) FROM pragma_application_id, pragma_user_version";
    connection.query_row(query, [], |row| row.try_into())
}

/// In one transaction, so that a killed run leaves the old version or the new.
fn upgrade(opened: &Opened) -> rusqlite::Result<()> {
    opened.connection.execute_batch(&format!(
        "PRAGMA journal_mode = WAL;
         PRAGMA synchronous = NORMAL;
         BEGIN EXCLUSIVE;
         PRAGMA application_id = {APPLICATION_ID};
         PRAGMA user_version = {VERSION};
         {}
         COMMIT;",
        UPGRADES[opened.version as usize..].concat()
    ))
}

pub fn explain(path: &Path, cause: rusqlite::Error) -> Error {
    let advice = match cause.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => claim::IN_USE,
        Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt) => {
            "it is damaged or not a store: move it away to start afresh"
        }
        _ => return Error::file("use", path, cause),
    };
    Error::file("use", path, advice)
}
