//! The tables with many rows per run, streamed to disk a row group at a time.

use std::marker::PhantomData;
use std::mem::take;
use std::path::PathBuf;

use polars_arrow::array::ArrayRef;
use polars_arrow::datatypes::ArrowDataType;
use polars_parquet::write::{CompressionOptions, ZstdLevel};

use super::arrays::{self, INT, REAL, TEXT, Texts};
use super::{ROWS_PER_GROUP, TableWriter};
use crate::folder::Staged;
use crate::table::Code;
use crate::{Error, RunHash};

/// A row of `jobs.parquet`. A time that is not finite is written as null.
#[derive(Clone, Copy, Debug)]
pub struct JobRow<'a> {
    pub job_id: &'a str,
    pub gpus: u32,
    pub submit_s: f64,
    pub start_s: f64,
    pub end_s: f64,
    pub preemptions: u32,
}

/// A row of `timeline.parquet`.
#[derive(Clone, Copy, Debug)]
pub struct TimelineRow {
    pub time_s: f64,
    pub busy_gpus: u32,
    pub fragmented_gpus: u32,
    pub free_gpus: u32,
    pub waiting_jobs: u32,
    pub running_jobs: u32,
}

/// A row of `breakdowns.parquet`.
#[derive(Clone, Copy, Debug)]
pub struct BreakdownRow<'a> {
    /// What the groups are, such as `user`.
    pub by: &'a str,
    pub group: &'a str,
    pub metric: &'a str,
    pub value: f64,
}

/// Streams one table. Get it from an [`Output`](crate::Output), push each distinct hash's rows
/// together, in the run table's order, and give it back to [`Output::keep`](crate::Output::keep).
pub struct DetailWriter<Row> {
    path: PathBuf,
    writer: TableWriter<Staged>,
    kinds: Vec<ArrowDataType>,
    hashes: Vec<RunHash>,
    hash_codes: Vec<Code>,
    /// Text columns come first in every table, after the hash.
    texts: Vec<Texts>,
    numbers: Vec<Vec<f64>>,
    row: PhantomData<fn(Row)>,
}

impl DetailWriter<JobRow<'static>> {
    pub(crate) fn jobs(file: Staged) -> Result<Self, Error> {
        let numbers = [
            ("gpus", INT),
            ("submit_s", REAL),
            ("start_s", REAL),
            ("end_s", REAL),
            ("preemptions", INT),
        ];
        Self::new(file, &["job_id"], &numbers)
    }

    pub fn push(&mut self, hash: &RunHash, job: JobRow<'_>) -> Result<(), Error> {
        let JobRow { job_id, gpus, submit_s, start_s, end_s, preemptions } = job;
        self.push_cells(
            hash,
            &[job_id],
            &[gpus.into(), submit_s, start_s, end_s, preemptions.into()],
        )
    }
}

impl DetailWriter<TimelineRow> {
    pub(crate) fn timeline(file: Staged) -> Result<Self, Error> {
        let numbers = [
            ("time_s", REAL),
            ("busy_gpus", INT),
            ("fragmented_gpus", INT),
            ("free_gpus", INT),
            ("waiting_jobs", INT),
            ("running_jobs", INT),
        ];
        Self::new(file, &[], &numbers)
    }

    pub fn push(&mut self, hash: &RunHash, sample: TimelineRow) -> Result<(), Error> {
        let numbers = [
            sample.time_s,
            sample.busy_gpus.into(),
            sample.fragmented_gpus.into(),
            sample.free_gpus.into(),
            sample.waiting_jobs.into(),
            sample.running_jobs.into(),
        ];
        self.push_cells(hash, &[], &numbers)
    }
}

impl DetailWriter<BreakdownRow<'static>> {
    pub(crate) fn breakdowns(file: Staged) -> Result<Self, Error> {
        Self::new(file, &["by", "group", "metric"], &[("value", REAL)])
    }

    pub fn push(&mut self, hash: &RunHash, row: BreakdownRow<'_>) -> Result<(), Error> {
        self.push_cells(hash, &[row.by, row.group, row.metric], &[row.value])
    }
}

impl<Row> DetailWriter<Row> {
    fn new(file: Staged, texts: &[&str], numbers: &[(&str, ArrowDataType)]) -> Result<Self, Error> {
        let path = file.path.clone();
        let fields = ["hash"].iter().chain(texts).map(|&name| (name, TEXT));
        let fields = fields.chain(numbers.iter().cloned()).map(|(name, kind)| (name.into(), kind));
        Ok(Self {
            writer: TableWriter::new(
                file,
                fields,
                CompressionOptions::Zstd(ZstdLevel::try_new(1).ok()),
            )
            .map_err(Error::writing(&path))?,
            path,
            kinds: numbers.iter().map(|(_, kind)| kind.clone()).collect(),
            hashes: vec![],
            hash_codes: vec![],
            texts: texts.iter().map(|_| Texts::default()).collect(),
            numbers: vec![vec![]; numbers.len()],
            row: PhantomData,
        })
    }

    fn push_cells(&mut self, hash: &RunHash, texts: &[&str], numbers: &[f64]) -> Result<(), Error> {
        if self.hashes.last() != Some(hash) {
            self.hashes.push(*hash);
        }
        self.hash_codes.push(self.hashes.len() as Code);
        for (column, text) in self.texts.iter_mut().zip(texts) {
            column.push(text);
        }
        for (column, &number) in self.numbers.iter_mut().zip(numbers) {
            column.push(if number.is_finite() { number } else { f64::NAN });
        }
        if self.hash_codes.len() == ROWS_PER_GROUP { self.flush() } else { Ok(()) }
    }

    fn flush(&mut self) -> Result<(), Error> {
        let codes = take(&mut self.hash_codes);
        if codes.is_empty() {
            return Ok(());
        }
        let hashes = arrays::hashes(&take(&mut self.hashes));
        let mut columns: Vec<ArrayRef> = vec![arrays::dictionary(&codes, hashes)];
        columns.extend(self.texts.iter_mut().map(|texts| take(texts).into_array()));
        columns.extend(self.numbers.iter_mut().zip(&self.kinds).map(|(numbers, kind)| {
            if *kind == INT { arrays::counts(&take(numbers)) } else { arrays::reals(take(numbers)) }
        }));
        self.writer
            .write_group(codes.len(), columns.into_iter())
            .map_err(Error::writing(&self.path))
    }

    pub(crate) fn finish(mut self) -> Result<Staged, Error> {
        self.flush()?;
        self.writer.finish(None).map_err(Error::writing(&self.path))
    }
}
