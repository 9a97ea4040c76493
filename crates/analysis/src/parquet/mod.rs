//! Frames to Parquet files, through polars' writer.

pub(crate) mod details;
pub(crate) mod runs;

use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

use polars::error::PolarsError;
use polars::io::parquet::write::BatchedWriter;
use polars::prelude::{
    DataFrame, KeyValueMetadata, ParquetCompression, ParquetReader, ParquetWriter, Schema,
    SerReader, StatisticsOptions,
};

use crate::Error;

/// A fixed size keeps the bytes the same however a frame was built. It also bounds memory, since
/// polars expands a scalar column to write it.
const ROWS_PER_GROUP: usize = 1 << 16;

pub fn read(path: &Path) -> Result<DataFrame, Error> {
    let frame = File::open(path).and_then(|file| ParquetReader::new(file).finish().map_err(to_io));
    frame.map_err(Error::reading(path))
}

pub fn write(
    sink: impl Write,
    frame: &DataFrame,
    metadata: Option<KeyValueMetadata>,
) -> io::Result<()> {
    // Hashes and measured floats hardly shrink, so a codec that tries harder only costs time.
    let mut writer = writer(sink, frame.schema(), ParquetCompression::Snappy, metadata)?;
    for start in (0..frame.height()).step_by(ROWS_PER_GROUP) {
        let mut group = frame.slice(start as i64, ROWS_PER_GROUP);
        writer.write_batch(group.rechunk_mut()).map_err(to_io)?;
    }
    writer.finish().map(drop).map_err(to_io)
}

fn writer<W: Write>(
    sink: W,
    schema: &Schema,
    compression: ParquetCompression,
    metadata: Option<KeyValueMetadata>,
) -> io::Result<BatchedWriter<W>> {
    ParquetWriter::new(sink)
        .with_compression(compression)
        .with_statistics(StatisticsOptions::empty())
        .with_key_value_metadata(metadata)
        .set_parallel(false)
        .batched(schema)
        .map_err(to_io)
}

fn to_io(error: PolarsError) -> io::Error {
    match error {
        // Keeps the cause, such as a full disk, in the system's own words.
        PolarsError::IO { error, .. } => io::Error::new(error.kind(), error.to_string()),
        other => io::Error::other(other),
    }
}
