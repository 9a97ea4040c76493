//! Writes a sweep's tables, figures and manifest from its records.

use std::path::Path;

use gpusweep_analysis::{self as analysis, Output, Written};
use gpusweep_store::{Hash, Record};
use rustc_hash::FxHashMap;

use super::{Sweep, attachments, table};
use crate::Result;
use crate::console::warning;

impl Sweep<'_> {
    /// `records` has one entry for each run, `None` if it failed. Prints the figures' warnings.
    pub fn write_output(&mut self, folder: &Path, records: &[Option<Record>]) -> Result<Written> {
        let staging = self.stage_output(folder)?;
        table::fill_results(&mut self.table, &self.plan, records);
        let mut output = Output::create(staging.path())?;
        self.write_details(&mut output, records)?;
        output.add_file("manifest.json", |out| self.write_manifest(out, records))?;

        let mut by_hash: Option<FxHashMap<&Hash, &Record>> = None;
        let mut jcts = |hash: &Hash| {
            let index = || records.iter().flatten().map(|record| (record.hash(), record)).collect();
            let record = by_hash.get_or_insert_with(index).get(hash).ok_or("the run failed")?;
            let bytes = attachments::read(&self.store, record, attachments::JOBS);
            let bytes = bytes.map_err(|error| error.to_string())?;
            // The warm-up is left out, as it is of the run's own statistics.
            let jobs = attachments::jobs(&bytes).skip(warmup_jobs(record));
            Ok(jobs.map(|job| job.end_s - job.submit_s).filter(|jct| jct.is_finite()).collect())
        };
        let written = output.finish(&self.table, &self.presentation, &mut jcts)?;
        self.commit_output(folder, &staging)?;
        written.warnings.iter().for_each(|message| warning!("{message}"));
        Ok(written)
    }

    fn write_details(&self, output: &mut Output, records: &[Option<Record>]) -> Result {
        type Pushed = std::result::Result<(), analysis::Error>;
        let each = |name: &str, push: &mut dyn FnMut(&Hash, &[u8]) -> Pushed| -> Result {
            for record in records.iter().flatten() {
                push(record.hash(), &attachments::read(&self.store, record, name)?)?;
            }
            Ok(())
        };
        if self.spec.output().jobs {
            let mut table = output.jobs()?;
            each(attachments::JOBS, &mut |hash, bytes| {
                attachments::jobs(bytes).try_for_each(|row| table.push(hash, row))
            })?;
            output.keep(table)?;
        }
        if let Some(step_s) = self.spec.output().timeline_s {
            let mut table = output.timeline()?;
            each(&attachments::timeline_name(step_s), &mut |hash, bytes| {
                attachments::timeline(bytes).try_for_each(|row| table.push(hash, row))
            })?;
            output.keep(table)?;
        }
        if records.iter().flatten().any(|record| record.has_attachment(attachments::BREAKDOWNS)) {
            let mut table = output.breakdowns()?;
            each(attachments::BREAKDOWNS, &mut |hash, bytes| {
                attachments::breakdowns(bytes).try_for_each(|row| table.push(hash, row))
            })?;
            output.keep(table)?;
        }
        Ok(())
    }
}

fn warmup_jobs(record: &Record) -> usize {
    let config = record.config();
    let given = config.lines().find_map(|line| line.strip_prefix("metrics.warmup_jobs = "));
    given.and_then(|count| count.parse().ok()).unwrap_or(0)
}
