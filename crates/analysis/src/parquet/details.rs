//! The tables with many rows per run, streamed to disk a row group at a time, or kept in memory.

use std::fs::File;
use std::marker::PhantomData;
use std::path::PathBuf;

use polars::prelude::{Column, DataFrame, DataType, Schema};
use polars::prelude::{IntoColumn, StringChunkedBuilder};
use polars_parquet::write::{CompressionOptions, GzipLevel};

use super::{ROWS_PER_GROUP, Writer};
use crate::table::column;
use crate::{BreakdownRow, Error, JobRow, RunHash, TimelineRow};

/// Streams one table. Get it from an [`Output`](crate::Output), push each distinct hash's rows
/// together, in the run table's order, and give it back to [`Output::keep`](crate::Output::keep).
/// Or make one in memory, and end it with [`Self::into_frame`].
pub struct DetailWriter<Row> {
    /// `None` for a table in memory.
    file: Option<(PathBuf, Writer<'static>)>,
    schema: Schema,
    /// The rows that are not yet written, by column. The first is the hash.
    pending: Vec<(&'static str, Pending)>,
    height: usize,
    /// The latest run's, and the same in hexadecimal.
    hash: (RunHash, String),
    row: PhantomData<fn(Row)>,
}

enum Field<'a> {
    Text(Option<&'a str>),
    Count(u32),
    Real(Option<f64>),
    Flag(bool),
}

enum Pending {
    Text(Box<StringChunkedBuilder>),
    Count(Vec<u32>),
    Real(Vec<f64>),
    Flag(Vec<bool>),
}

fn job_cells(job: JobRow<'_>) -> [(&'static str, Field<'_>); 13] {
    [
        ("job_id", Field::Text(Some(job.job_id))),
        ("gpus", Field::Count(job.gpus)),
        ("submit_s", Field::Real(Some(job.submit_s))),
        ("start_s", Field::Real(Some(job.start_s))),
        ("end_s", Field::Real(Some(job.end_s))),
        ("preemptions", Field::Count(job.preemptions)),
        ("duration_s", Field::Real(job.duration_s)),
        ("wait_s", Field::Real(job.wait_s)),
        ("user", Field::Text(job.user)),
        ("queue", Field::Text(job.queue)),
        ("class", Field::Text(job.class)),
        ("model", Field::Text(job.model)),
        ("measured", Field::Flag(job.measured)),
    ]
}

fn timeline_cells(sample: TimelineRow) -> [(&'static str, Field<'static>); 7] {
    [
        ("time_s", Field::Real(Some(sample.time_s))),
        ("busy_gpus", Field::Count(sample.busy_gpus)),
        ("fragmented_gpus", Field::Count(sample.fragmented_gpus)),
        ("free_gpus", Field::Count(sample.free_gpus)),
        ("waiting_jobs", Field::Count(sample.waiting_jobs)),
        ("running_jobs", Field::Count(sample.running_jobs)),
        ("gpu_utilization", Field::Real(sample.gpu_utilization)),
    ]
}

fn breakdown_cells(row: BreakdownRow<'_>) -> [(&'static str, Field<'_>); 4] {
    [
        ("by", Field::Text(Some(row.by))),
        ("group", Field::Text(Some(row.group))),
        ("metric", Field::Text(Some(row.metric))),
        ("value", Field::Real(Some(row.value))),
    ]
}

impl DetailWriter<JobRow<'static>> {
    pub fn jobs_in_memory() -> Self {
        Self::new(&job_cells(JobRow::default()))
    }

    pub fn push(&mut self, hash: &RunHash, job: JobRow<'_>) -> Result<(), Error> {
        self.push_cells(hash, &job_cells(job))
    }
}

impl DetailWriter<TimelineRow> {
    pub fn timeline_in_memory() -> Self {
        Self::new(&timeline_cells(TimelineRow::default()))
    }

    pub fn push(&mut self, hash: &RunHash, sample: TimelineRow) -> Result<(), Error> {
        self.push_cells(hash, &timeline_cells(sample))
    }
}

impl DetailWriter<BreakdownRow<'static>> {
    pub fn breakdowns_in_memory() -> Self {
        Self::new(&breakdown_cells(BreakdownRow::default()))
    }

    pub fn push(&mut self, hash: &RunHash, row: BreakdownRow<'_>) -> Result<(), Error> {
        self.push_cells(hash, &breakdown_cells(row))
    }
}

impl<Row> DetailWriter<Row> {
    /// The columns get the names and types of `example`.
    fn new(example: &[(&'static str, Field<'_>)]) -> Self {
        let mut pending = Vec::new();
        let mut schema = Schema::default();
        for (name, cell) in [("hash", Field::Text(None))].iter().chain(example) {
            let (cells, dtype) = match cell {
                Field::Text(_) => (Pending::Text(no_texts(name).into()), DataType::String),
                Field::Count(_) => (Pending::Count(vec![]), DataType::Int64),
                Field::Real(_) => (Pending::Real(vec![]), DataType::Float64),
                Field::Flag(_) => (Pending::Flag(vec![]), DataType::Boolean),
            };
            pending.push((*name, cells));
            schema.insert((*name).into(), dtype);
        }
        let hash = ([0; 32], const_hex::encode([0; 32]));
        Self { file: None, schema, pending, height: 0, hash, row: PhantomData }
    }

    pub(crate) fn streamed_to(self, path: PathBuf) -> Result<Self, Error> {
        // Zstandard's files are a fifth smaller, but it would have to be built optimised for this alone.
        let compression = CompressionOptions::Gzip(Some(GzipLevel::try_new(3)?));
        let writer = File::create(&path)
            .and_then(|file| Writer::new(Box::new(file), &self.schema, compression))
            .map_err(Error::writing(&path))?;
        Ok(Self { file: Some((path, writer)), ..self })
    }

    fn push_cells(&mut self, hash: &RunHash, cells: &[(&str, Field<'_>)]) -> Result<(), Error> {
        if self.hash.0 != *hash {
            self.hash = (*hash, const_hex::encode(hash));
        }
        self.pending[0].1.push(&Field::Text(Some(&self.hash.1)));
        for ((_, pending), (_, cell)) in self.pending[1..].iter_mut().zip(cells) {
            pending.push(cell);
        }
        self.height += 1;
        if self.height == ROWS_PER_GROUP { self.flush() } else { Ok(()) }
    }

    fn take_pending(&mut self) -> Result<DataFrame, Error> {
        let columns = self.pending.iter_mut().map(|(name, cells)| cells.take(name)).collect();
        Ok(DataFrame::new(std::mem::take(&mut self.height), columns)?)
    }

    /// Writes the pending rows, if there is a file.
    fn flush(&mut self) -> Result<(), Error> {
        let Some((path, mut writer)) = self.file.take() else { return Ok(()) };
        writer.write_group(self.take_pending()?).map_err(Error::writing(&path))?;
        self.file = Some((path, writer));
        Ok(())
    }

    /// All the rows of a table in memory.
    pub fn into_frame(mut self) -> Result<DataFrame, Error> {
        assert!(self.file.is_none(), "a streamed table is ended by `Output::keep`");
        self.take_pending()
    }

    /// Returns the file's path.
    pub(crate) fn finish(mut self) -> Result<PathBuf, Error> {
        self.flush()?;
        let (path, writer) = self.file.expect("a table in memory is ended by `into_frame`");
        writer.finish(None).map_err(Error::writing(&path))?;
        Ok(path)
    }
}

impl Pending {
    fn push(&mut self, cell: &Field<'_>) {
        match (self, cell) {
            (Self::Text(texts), Field::Text(text)) => texts.append_option(*text),
            (Self::Count(counts), Field::Count(count)) => counts.push(*count),
            (Self::Real(reals), Field::Real(real)) => {
                reals.push(real.filter(|real| real.is_finite()).unwrap_or(f64::NAN));
            }
            (Self::Flag(flags), Field::Flag(flag)) => flags.push(*flag),
            _ => unreachable!("one function gives a table's columns and its rows"),
        }
    }

    fn take(&mut self, name: &str) -> Column {
        match self {
            Self::Text(texts) => {
                std::mem::replace(&mut **texts, no_texts(name)).finish().into_column()
            }
            Self::Count(counts) => column::of_counts(name, counts.drain(..).map(|n| n as usize)),
            Self::Real(reals) => column::of_reals(name, std::mem::take(reals).iter().copied()),
            Self::Flag(flags) => column::of_flags(name, flags.drain(..).map(Some)),
        }
    }
}

fn no_texts(name: &str) -> StringChunkedBuilder {
    StringChunkedBuilder::new(name.into(), 0)
}
