//! polars' Parquet writer, set to plain encoding.
//!
//! `ParquetWriter` has no such setting. It tries a dictionary for every column, which takes longer
//! than all else in writing a table, and saves little that compression does not.

use std::io::{self, Write};

use polars::prelude::{CompatLevel, DataFrame, Schema, SchemaExt};
use polars_parquet::write::{
    CompressionOptions, Encoding, FileWriter, KeyValue, StatisticsOptions, Version, WriteOptions,
    row_group_iter, schema_to_metadata_key,
};

use super::to_io;

type Sink<'a> = Box<dyn Write + Send + 'a>;

pub(super) struct Writer<'a>(FileWriter<Sink<'a>>);

impl<'a> Writer<'a> {
    pub fn new(sink: Sink<'a>, schema: &Schema, codec: CompressionOptions) -> io::Result<Self> {
        let options = WriteOptions {
            statistics: StatisticsOptions::empty(),
            compression: codec,
            version: Version::V1,
            data_page_size: None,
        };
        let schema = schema.to_arrow(CompatLevel::newest());
        FileWriter::try_new(sink, schema, options).map(Self).map_err(to_io)
    }

    pub fn write_group(&mut self, mut rows: DataFrame) -> io::Result<()> {
        let mut chunks = rows.rechunk_mut().iter_chunks(CompatLevel::newest(), false);
        let Some(batch) = chunks.find(|batch| batch.height() > 0) else { return Ok(()) };
        let height = batch.height() as u64;
        let fields = self.0.parquet_schema().fields().to_vec();
        let encodings = vec![vec![Encoding::Plain]; fields.len()];
        let columns = row_group_iter(batch, encodings.into(), fields, self.0.options());
        self.0.write(height, columns).map_err(to_io)
    }

    pub fn finish(mut self, metadata: Option<KeyValue>) -> io::Result<()> {
        let entries = [schema_to_metadata_key(self.0.schema())].into_iter().chain(metadata);
        self.0.end(Some(entries.collect())).map(drop).map_err(to_io)
    }
}
