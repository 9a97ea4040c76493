//! A sweep's records: those that the store has, and those that it must be given.

use gpusweep_store::{Hash, Record};
use gpusweep_words::counted;
use rustc_hash::FxHashMap;

use super::{Sweep, attachments, digest_differs, digests_differ_in, short};
use crate::console::{note, warning};
use crate::{Error, Result};

const MOST_SHOWN: usize = 5;

#[derive(Clone, Copy, Default)]
pub(crate) struct Mode {
    /// Simulates stored runs too.
    pub fresh: bool,
    /// Shows no progress.
    pub quiet: bool,
}

pub(crate) struct Completed {
    /// One for each run asked for; `None` if it failed.
    pub records: Vec<Option<Record>>,
    pub cached: usize,
    /// Without those that failed.
    pub simulated: usize,
    pub failed: usize,
    pub simulate_cpu_s: f64,
}

impl Sweep<'_> {
    /// The record of each of `runs`, if the store has it with all that the spec asks for. Prints the
    /// store's problems. Each call reads every pack's index, so ask for many runs at once.
    pub fn stored(&self, runs: &[usize]) -> Result<Vec<Option<Record>>> {
        let timeline = self.spec.output().timeline_s.map(attachments::timeline_name);
        let jobs = self.needs_jobs().then_some(attachments::JOBS);
        let mut required: Vec<&str> = jobs.into_iter().chain(timeline.as_deref()).collect();
        let mut read = [&required[..], &[attachments::BREAKDOWNS]].concat();
        if self.spec.output().jobs {
            read.push(attachments::JOB_TABLE);
            // Runs that cannot be simulated again give the columns that they have.
            if self.recorded.is_none() {
                required.push(attachments::JOB_TABLE);
            }
        }
        let hashes: Vec<Hash> = runs.iter().map(|&run| self.hashes()[run]).collect();
        let mut found = self.store.lookup(&hashes, &read).map_err(Error::failed)?;

        found.problems.iter().for_each(|problem| self.warn_once(problem.to_string()));
        for record in &mut found.records {
            record.take_if(|record| !required.iter().all(|name| record.has_attachment(name)));
        }
        Ok(found.records)
    }

    /// Simulates and stores those of `runs` that the store lacks, and gives the records of all.
    /// Failed and stalled runs are printed and are no error; a digest unlike the manifest's is.
    pub fn complete(&self, runs: &[usize], mode: Mode) -> Result<Completed> {
        let mut records = if mode.fresh { vec![None; runs.len()] } else { self.stored(runs)? };
        let mut gaps: Vec<usize> = (0..runs.len()).filter(|&at| records[at].is_none()).collect();
        let cached = runs.len() - gaps.len();
        if let Some(recorded) = &self.recorded {
            // A run that failed then cannot be tried again, and its row says that it failed.
            gaps.retain(|&at| !recorded.failed.contains(&self.hashes()[runs[at]]));
        }
        let missing: Vec<usize> = gaps.iter().map(|&at| runs[at]).collect();
        let mut tally = Default::default();
        if !missing.is_empty() {
            // With nothing cached, the empty slots would only double the peak memory.
            records.retain(|_| missing.len() < runs.len());
            records.shrink_to_fit();
            tally = self.simulate(&missing, mode)?;
            // Reading back what was stored makes new runs and cached ones give the same bytes, and
            // finds a result that differs from an earlier one.
            let mut new = self.stored(&missing)?;
            for (record, run) in new.iter_mut().zip(&missing) {
                if tally.failed.binary_search(run).is_ok() {
                    *record = None;
                } else if record.is_none() {
                    let (hash, folder) = (self.hashes()[*run], self.store.folder().to_owned());
                    return Err(Error::failed(gpusweep_store::Error::Lost { hash, folder }));
                }
            }
            if records.is_empty() {
                records = new;
            } else {
                gaps.into_iter().zip(new).for_each(|(at, record)| records[at] = record);
            }
        }
        self.review(runs, &records)?;
        let simulated = missing.len() - tally.failed.len();
        Ok(Completed {
            records,
            cached,
            simulated,
            failed: runs.len() - cached - simulated,
            simulate_cpu_s: tally.cpu.as_secs_f64(),
        })
    }

    pub(super) fn needs_jobs(&self) -> bool {
        self.spec.output().jobs || self.presentation.needs_jobs()
    }

    /// Warns of what is doubtful in `records`, and refuses what contradicts the manifest.
    fn review(&self, runs: &[usize], records: &[Option<Record>]) -> Result {
        let present = || runs.iter().zip(records).filter_map(|(&run, r)| Some((run, r.as_ref()?)));
        let stalled: Vec<_> = present().filter_map(|(run, r)| Some((run, r.stalled()?))).collect();
        if let Some(&(run, reason)) = stalled.first() {
            warning!(
                "{} stalled, and a configuration with such a run has no mean. The first is {}: {reason}\n  {}",
                counted(stalled.len(), "run"),
                short(&self.hashes()[run]),
                self.describe(run)
            );
        }

        let published: FxHashMap<&Hash, &Hash> = self
            .published
            .iter()
            .filter_map(|r| Some((&r.hash.0, &r.digest.as_ref()?.0)))
            .collect();
        let differing: Vec<_> = present()
            .filter_map(|(run, record)| Some((run, record, *published.get(record.hash())?)))
            .filter(|(_, record, expected)| record.digest() != *expected)
            .collect();
        for &(run, record, expected) in differing.iter().take(MOST_SHOWN) {
            let config = self.describe(run);
            note!("error: {}", digest_differs(record.hash(), record.digest(), expected, &config));
        }
        if differing.is_empty() {
            return Ok(());
        }
        Err(Error::failed(digests_differ_in(differing.len())))
    }
}
