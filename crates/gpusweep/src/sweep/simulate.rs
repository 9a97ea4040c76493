//! Simulates runs, each isolated from the others' failures, and stores them.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use gpusweep_sim::config::Kind;
use gpusweep_sim::{Job, JobResult, Outcome, RunError, RunOptions, Status, Workload};
use gpusweep_spec::Point;
use gpusweep_store::{Hash, NewRecord, Provenance, Writer};
use gpusweep_words::counted;
use rustix::time::{ClockId, clock_gettime};

use super::inputs::Input;
use super::isolate::isolated;
use super::{Configured, Mode, Sweep, attachments, short};
use crate::console::{note, printable};
use crate::{Error, Result};

const MOST_FAILURES_SHOWN: usize = 5;

/// What simulating some runs came to.
#[derive(Default)]
pub(super) struct Tally {
    /// In order.
    pub failed: Vec<usize>,
    /// CPU time inside the simulations.
    pub cpu: Duration,
}

/// One thread's buffers and results.
#[derive(Default)]
struct Worker {
    point: Point,
    config: String,
    cpu: Duration,
    failures: Vec<(usize, String)>,
    digests: Vec<(usize, Hash)>,
}

/// A run that has ended.
struct Finished<'a> {
    run: usize,
    configured: &'a Configured<'a>,
    config: &'a str,
    workload: &'a Workload,
    outcome: &'a Outcome,
}

impl Sweep<'_> {
    /// Simulates `runs` and stores those that do not fail. Prints the failures.
    pub(super) fn simulate(&self, runs: &[usize], mode: Mode) -> Result<Tally> {
        self.check_inputs()?;
        let provenance = Provenance::new(crate::RELEASE, crate::COMMIT);
        let writer = self.store.writer(provenance).map_err(Error::failed)?;
        for input in self.plan.inputs.values() {
            input.remember_place(&self.context.data);
        }
        let timeline = self.spec.output().timeline_s.map(attachments::timeline_name);
        let (jobs, stored) = (self.needs_jobs(), AtomicUsize::new(0));
        let work = |worker: &mut Worker, run, cancel: &AtomicBool| {
            let put = |finished: Finished| self.put(&writer, &finished, jobs, timeline.as_deref());
            if self.attempt(worker, run, cancel, put).transpose()?.is_some() {
                stored.fetch_add(1, Ordering::Relaxed);
            }
            Ok(())
        };
        let save = || {
            let stored = stored.load(Ordering::Relaxed);
            writer.flush().map_err(Error::failed)?;
            Ok(format!(
                "{stored} of {} finished and stored. To resume, run the same command again{}",
                counted(runs.len(), "new run"),
                if mode.fresh { ", without `--fresh`" } else { "" }
            ))
        };
        let workers = self.for_each_run(runs, mode.quiet, work, save)?;
        writer.finish().map_err(Error::failed)?;
        Ok(self.tally(workers))
    }

    /// Simulates every run without the store, and gives each one's digest, or `None` if it failed.
    /// Prints the failures. An input that has changed is an error that names it.
    pub fn rerun(&self, quiet: bool) -> Result<Vec<Option<Hash>>> {
        self.check_inputs()?;
        let work = |worker: &mut Worker, run, cancel: &AtomicBool| {
            let digest = self.attempt(worker, run, cancel, |finished| finished.outcome.digest());
            worker.digests.extend(digest.map(|digest| (run, digest)));
            Ok(())
        };
        let save = || Ok("nothing was changed".to_owned());
        let workers = self.for_each_run(&self.all_runs(), quiet, work, save)?;
        let mut digests = vec![None; self.hashes().len()];
        for &(run, digest) in workers.iter().flat_map(|worker| &worker.digests) {
            digests[run] = Some(digest);
        }
        self.tally(workers);
        Ok(digests)
    }

    /// Fails, naming it, if an input or a model of the manifest is missing or has changed.
    pub fn check_inputs(&self) -> Result {
        match &self.recorded {
            Some(recorded) => Err(recorded.reason.clone()),
            None => Ok(()),
        }
    }

    /// `None` if the run failed or was cancelled.
    fn attempt<T>(
        &self,
        worker: &mut Worker,
        run: usize,
        cancel: &AtomicBool,
        keep: impl FnOnce(Finished) -> T,
    ) -> Option<T> {
        let Worker { point, config, cpu, failures, .. } = worker;
        self.spec.fill(self.plan.runs[run].point as usize, point);
        let attempt = isolated(|| {
            // Configuring again takes a microsecond or two; keeping the result would take a
            // kilobyte for each run of the sweep.
            let configured = self.configure(point).map_err(|error| error.to_string())?;
            if configured.identify(config) != self.hashes()[run] {
                return Err("it read other parameters than when it was planned".to_owned());
            }
            check_memory(configured.recipe.jobs())?;
            let workload = configured.recipe.build();
            let mut options = RunOptions::default();
            options.timeline_s = self.spec.output().timeline_s;
            options.cancel = Some(cancel);
            let started = thread_cpu_time();
            let ended = configured.simulation.run(&workload, options);
            *cpu += thread_cpu_time() - started;
            match ended {
                Ok(outcome) => Ok(Some((configured, workload, outcome))),
                Err(RunError::Cancelled) => Ok(None),
                Err(error) => Err(error.to_string()),
            }
        });
        let (configured, workload, outcome) =
            attempt.map_err(|reason| failures.push((run, reason))).ok()??;
        Some(keep(Finished {
            run,
            configured: &configured,
            config,
            workload: &workload,
            outcome: &outcome,
        }))
    }

    fn put(
        &self,
        writer: &Writer,
        finished: &Finished,
        jobs: bool,
        timeline: Option<&str>,
    ) -> Result {
        let Finished { run, configured, config, workload, outcome } = *finished;
        let mut attached = Vec::new();
        attached
            .extend(jobs.then(|| (attachments::JOBS, attachments::encode_jobs(outcome, workload))));
        if self.spec.output().jobs {
            let as_run = configured.simulation.as_run(workload);
            let table =
                attachments::encode_job_table(outcome, &as_run, attachments::warmup_jobs(config));
            attached.push((attachments::JOB_TABLE, table));
        }
        attached.extend(timeline.map(|name| (name, attachments::encode_timeline(outcome))));
        if !outcome.breakdowns.is_empty() {
            attached.push((attachments::BREAKDOWNS, attachments::encode_breakdowns(outcome)));
        }
        let mut inputs = BTreeMap::new();
        for used in configured.settings.used().iter().filter(|used| used.decl.kind == Kind::File) {
            let name = used.value.as_str().unwrap_or_default();
            if let Some(input) = self.plan.inputs.get(name) {
                // Packs get published, so they have the file's name in the spec and not its place.
                inputs.insert(&used.key, Input { path: Some(name.to_owned()), ..input.clone() });
            }
        }
        if !inputs.is_empty() {
            attached
                .push((attachments::INPUTS, serde_json::to_vec(&inputs).map_err(Error::failed)?));
        }

        let attached: Vec<_> = attached.iter().map(|(name, bytes)| (*name, &bytes[..])).collect();
        let metrics: Vec<_> = outcome.metrics.iter().map(|&(of, value)| (of.name, value)).collect();
        let stalled = match &outcome.status {
            Status::Stalled(reason) => Some(reason.as_str()),
            _ => None,
        };
        let record = NewRecord::new(self.hashes()[run], config, outcome.digest(), &metrics);
        writer.put(&record.with_stalled(stalled).with_attachments(&attached)).map_err(Error::failed)
    }

    fn tally(&self, workers: Vec<Worker>) -> Tally {
        let cpu = workers.iter().map(|worker| worker.cpu).sum();
        let mut failures: Vec<_> = workers.into_iter().flat_map(|worker| worker.failures).collect();
        failures.sort_unstable();
        for (run, reason) in failures.iter().take(MOST_FAILURES_SHOWN) {
            note!(
                "error: run {} failed: {reason}\n  {}",
                short(&self.hashes()[*run]),
                self.describe(*run)
            );
        }
        if failures.len() > MOST_FAILURES_SHOWN {
            note!("and {} more failed", failures.len() - MOST_FAILURES_SHOWN);
        }
        Tally { failed: failures.into_iter().map(|(run, _)| run).collect(), cpu }
    }

    /// The values that the spec gives a run, on one line.
    pub fn describe(&self, run: usize) -> String {
        let point = self.spec.point(self.plan.runs[run].point as usize);
        let mut values: Vec<String> =
            point.given.iter().map(|(k, v)| format!("{k} = {v}")).collect();
        values.sort();
        if values.is_empty() { "all defaults".to_owned() } else { printable(&values.join(", ")) }
    }
}

/// An allocation that fails would end the whole process, so a large run first asks for the least
/// that it will need. The memory is never touched, and so costs nothing.
fn check_memory(jobs: usize) -> std::result::Result<(), String> {
    const LARGE: usize = 1_000_000;
    let bytes = jobs * (size_of::<Job>() + size_of::<JobResult>());
    if jobs < LARGE || black_box(&mut Vec::<u8>::new()).try_reserve_exact(bytes).is_ok() {
        return Ok(());
    }
    Err(format!(
        "there is not enough memory: its {jobs} jobs need more than {:.1} GB. Raise the limit on \
         memory, or use fewer jobs or threads",
        bytes as f64 / 1e9
    ))
}

fn thread_cpu_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}
