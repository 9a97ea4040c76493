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
            let jobs = attachments::jobs(&bytes, attachments::warmup_jobs(&record.config()));
            let jobs = jobs.filter(|job| job.measured);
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
            for record in records.iter().flatten() {
                if record.has_attachment(attachments::JOB_TABLE) {
                    let bytes = attachments::read(&self.store, record, attachments::JOB_TABLE)?;
                    attachments::job_table(&bytes)
                        .try_for_each(|row| table.push(record.hash(), row))?;
                } else {
                    let bytes = attachments::read(&self.store, record, attachments::JOBS)?;
                    let warmup_jobs = attachments::warmup_jobs(&record.config());
                    attachments::jobs(&bytes, warmup_jobs)
                        .try_for_each(|row| table.push(record.hash(), row))?;
                }
            }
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
