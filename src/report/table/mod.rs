//! Results tables as files: CSV, Parquet and JSON, written and read back.

mod delimited;
mod frame;
mod json;
mod numerals;
mod read;
mod sheet;

pub use read::{read_points, read_table};

use crate::error::{Error, Result};
use crate::files;
use crate::results::Table;
use std::path::Path;

/// A kind of table file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Csv,
    Parquet,
    Json,
}

impl Format {
    /// The format that the file's extension names, if it names one.
    pub fn of(path: &Path) -> Option<Self> {
        clap::ValueEnum::from_str(path.extension()?.to_str()?, true).ok()
    }

    /// The contents of a file that holds `table`.
    pub fn encode(self, table: &Table) -> Result<Vec<u8>> {
        let encoded = match self {
            Self::Csv => frame::to_csv(table),
            Self::Parquet => frame::to_parquet(table),
            Self::Json => return Ok(json::encode(table)),
        };
        encoded.map_err(|cause| Error::input(format!("cannot lay out the table: {cause}")))
    }
}

/// Writes `table` in one step, as Parquet or JSON if the extension says so, and else as CSV.
pub fn write_table(table: &Table, path: &Path) -> Result<()> {
    files::write(path, Format::of(path).unwrap_or(Format::Csv).encode(table)?)
}

#[cfg(test)]
mod tests;
