//! Parquet files, written through polars' column encoder.
//!
//! A data frame would have polars look for a dictionary in every column, and hold all columns at
//! once. Our columns come with their dictionaries, so they go to the encoder one at a time.

mod arrays;
pub(crate) mod details;
mod pages;
pub(crate) mod runs;
pub(crate) mod summary;

use std::io::{self, Write};
use std::ops::Range;

use polars::error::PolarsError;
use polars_arrow::array::ArrayRef;
use polars_arrow::datatypes::{ArrowDataType, Field};
use polars_parquet::parquet::error::ParquetError;
use polars_parquet::write::{
    CompressionOptions, Compressor, DynIter, DynStreamingIterator, FallibleStreamingIterator,
    FileWriter, KeyValue, StatisticsOptions, Version, WriteOptions, schema_to_metadata_key,
};

use crate::table::Key;
use crate::{ParamType, RunTable};

/// Bounds the memory of a writer, and of a reader that streams.
const ROWS_PER_GROUP: usize = 1 << 17;
const METADATA_KEY: &str = "gpusweep";

struct TableWriter<W: Write>(FileWriter<W>);

impl<W: Write> TableWriter<W> {
    fn new(
        sink: W,
        columns: impl IntoIterator<Item = (String, ArrowDataType)>,
        compression: CompressionOptions,
    ) -> io::Result<Self> {
        let schema = columns.into_iter().map(|(name, kind)| Field::new(name.into(), kind, true));
        let options = WriteOptions {
            statistics: StatisticsOptions::empty(),
            version: Version::V1,
            compression,
            data_page_size: None,
        };
        FileWriter::try_new(sink, schema.collect(), options).map(Self).map_err(to_io)
    }

    /// Writes a row group from one array per column.
    fn write_group(
        &mut self,
        rows: usize,
        arrays: impl Iterator<Item = ArrayRef> + Send + Sync,
    ) -> io::Result<()> {
        let options = self.0.options();
        let leaves = self.0.parquet_schema().columns().to_vec();
        let columns = arrays.zip(leaves).map(move |(array, leaf)| {
            let pages = pages::of(array.as_ref(), rows, &leaf, options)?;
            let pages =
                pages.map(|page| page.map_err(|cause| ParquetError::OutOfSpec(cause.to_string())));
            let compressed = Compressor::new_from_vec(pages, options.compression, vec![]);
            Ok(DynStreamingIterator::new(compressed.map_err(PolarsError::from)))
        });
        self.0.write(rows as u64, DynIter::new(columns)).map_err(to_io)
    }

    fn finish(mut self, metadata: Option<String>) -> io::Result<W> {
        let mut entries = vec![schema_to_metadata_key(self.0.schema())];
        entries
            .extend(metadata.map(|json| KeyValue { key: METADATA_KEY.into(), value: Some(json) }));
        self.0.end(Some(entries)).map_err(to_io)?;
        Ok(self.0.into_inner())
    }
}

fn to_io(error: PolarsError) -> io::Error {
    io::Error::other(error)
}

type Build<'a> = Box<dyn Fn(Range<usize>) -> Vec<ArrayRef> + Send + Sync + 'a>;

/// A table whose columns are built on demand, for one row group at a time.
#[derive(Default)]
struct Columns<'a> {
    fields: Vec<(String, ArrowDataType)>,
    builders: Vec<Build<'a>>,
}

impl<'a> Columns<'a> {
    fn add(
        &mut self,
        name: &str,
        kind: ArrowDataType,
        build: impl Fn(Range<usize>) -> ArrayRef + Send + Sync + 'a,
    ) {
        self.add_several([name.into()], kind, move |rows| [build(rows)]);
    }

    /// Adds columns that come out of one computation.
    fn add_several<const N: usize>(
        &mut self,
        names: [String; N],
        kind: ArrowDataType,
        build: impl Fn(Range<usize>) -> [ArrayRef; N] + Send + Sync + 'a,
    ) {
        self.fields.extend(names.map(|name| (name, kind.clone())));
        self.builders.push(Box::new(move |rows| build(rows).into()));
    }

    /// Adds a label or parameter, reading it from the run table's row `row_of(index)`.
    fn add_key(
        &mut self,
        runs: &'a RunTable,
        key: Key,
        row_of: impl Fn(usize) -> usize + Copy + Send + Sync + 'a,
    ) {
        let (name, kind) = match key {
            Key::Label => ("label".into(), &ParamType::Text),
            Key::Param(param) => {
                let param = &runs.schema.params[param.0];
                (param.column_name(), &param.kind)
            }
        };
        let build =
            move |rows: Range<usize>| arrays::coded(runs.column(key), kind, rows.map(row_of));
        self.add(&name, arrays::data_type(kind), build);
    }

    fn write(self, sink: impl Write, rows: usize, metadata: Option<String>) -> io::Result<()> {
        // Hashes and measured floats hardly shrink, so a codec that tries harder only costs time.
        let mut writer = TableWriter::new(sink, self.fields, CompressionOptions::Snappy)?;
        for start in (0..rows).step_by(ROWS_PER_GROUP) {
            let range = start..rows.min(start + ROWS_PER_GROUP);
            let arrays = self.builders.iter().flat_map(|build| build(range.clone()));
            writer.write_group(range.len(), arrays)?;
        }
        writer.finish(metadata).map(drop)
    }
}
