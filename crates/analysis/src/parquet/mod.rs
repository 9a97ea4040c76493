//! Frames to Parquet files and back.

pub(crate) mod details;
pub(crate) mod runs;
mod writer;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use polars::error::PolarsError;
use polars::prelude::{DataFrame, ParquetReader, SerReader};
use polars_parquet::write::{CompressionOptions, KeyValue};

use self::writer::Writer;
use crate::Error;

/// A fixed size keeps the bytes the same however a frame was built. It also bounds memory, since
/// polars expands a scalar column to write it.
const ROWS_PER_GROUP: usize = 1 << 16;

pub fn read(path: &Path) -> Result<DataFrame, Error> {
    let frame = File::open(path).and_then(|file| ParquetReader::new(file).finish().map_err(to_io));
    frame.map_err(Error::reading(path))
}

pub fn write(
    sink: &mut (dyn Write + Send),
    frame: &DataFrame,
    metadata: Option<KeyValue>,
) -> io::Result<()> {
    // Hashes and measured floats hardly shrink, so a codec that tries harder only costs time.
    let mut writer = Writer::new(Box::new(sink), frame.schema(), CompressionOptions::Snappy)?;
    for start in (0..frame.height()).step_by(ROWS_PER_GROUP) {
        writer.write_group(frame.slice(start as i64, ROWS_PER_GROUP))?;
    }
    writer.finish(metadata)
}

/// The bytes of a Parquet file that holds `frame`.
pub fn to_parquet(frame: &DataFrame) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    write(&mut bytes, frame, None)?;
    Ok(bytes)
}

fn to_io(error: PolarsError) -> io::Error {
    match error {
        // Keeps the cause, such as a full disk, in the system's own words.
        PolarsError::IO { error, .. } => io::Error::new(error.kind(), error.to_string()),
        other => io::Error::other(other),
    }
}
