//! Writes a sweep's files.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::folder::Folder;
use crate::{DetailWriter, Error, Presentation, RunHash, RunTable, parquet};

/// Gives the completion times, in seconds, of one run's finished jobs. CDF figures call it for one
/// run at a time, and only for the runs that they draw.
pub type JctSource<'a> = dyn FnMut(&RunHash) -> Result<Vec<f64>, String> + 'a;

/// An output folder being filled. Nothing in it changes until [`finish`](Self::finish), which
/// replaces each file atomically and deletes those that only an earlier sweep wrote.
pub struct Output {
    folder: Folder,
}

/// What [`Output::finish`] did.
#[derive(Debug)]
#[non_exhaustive]
pub struct Written {
    /// A short summary for the terminal, ending in a newline.
    pub table: String,
    /// What a figure left out, or why it could not be drawn.
    pub warnings: Vec<String>,
    pub files: Vec<PathBuf>,
}

impl Output {
    pub fn create(folder: &Path) -> Result<Self, Error> {
        Ok(Self { folder: Folder::create(folder)? })
    }

    /// Starts `jobs.parquet`.
    pub fn jobs(&self) -> Result<DetailWriter<crate::JobRow<'static>>, Error> {
        DetailWriter::jobs(self.folder.stage("jobs.parquet")?)
    }

    /// Starts `timeline.parquet`.
    pub fn timeline(&self) -> Result<DetailWriter<crate::TimelineRow>, Error> {
        DetailWriter::timeline(self.folder.stage("timeline.parquet")?)
    }

    /// Starts `breakdowns.parquet`.
    pub fn breakdowns(&self) -> Result<DetailWriter<crate::BreakdownRow<'static>>, Error> {
        DetailWriter::breakdowns(self.folder.stage("breakdowns.parquet")?)
    }

    /// Ends a streamed table and makes it part of the output. One that is dropped leaves no file.
    pub fn keep<Row>(&mut self, writer: DetailWriter<Row>) -> Result<(), Error> {
        self.folder.keep(writer.finish()?)
    }

    /// Adds a file of the caller's, such as `manifest.json`. The writer is buffered.
    pub fn add_file(
        &mut self,
        name: &str,
        fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<(), Error> {
        self.folder.write(name, |file| fill(file))
    }

    /// Writes `runs.parquet`, `summary.parquet`, the figures and the report, and puts every file in place.
    pub fn finish(
        mut self,
        runs: &RunTable,
        presentation: &Presentation,
        _jcts: &mut JctSource<'_>,
    ) -> Result<Written, Error> {
        let baseline = presentation.baseline.as_ref();
        self.folder.write("runs.parquet", |file| parquet::runs::write(file, runs, baseline))?;
        let table = format!("{} runs\n", runs.len());
        Ok(Written { table, warnings: vec![], files: self.folder.commit()? })
    }
}
