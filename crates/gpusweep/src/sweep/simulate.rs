//! Simulates runs, each isolated from the others' failures, and stores them.

use std::collections::BTreeMap;
use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, UNIX_EPOCH};

use gpusweep_sim::config::Kind;
use gpusweep_sim::{Job, JobResult, Outcome, RunError, Workload};
use gpusweep_spec::Point;
use gpusweep_store::{Hash, Origin, Provenance, Writer};

use super::delegate::{Reply, Request};
use super::input::Input;
use super::isolate::isolated;
use super::record_body::{RecordBody, WantedDetails};
use super::threads::Attempt;
use super::{Configured, Failure, Result, Sweep, hex};

/// What simulating some runs came to.
#[derive(Default)]
pub(super) struct Tally {
    /// In order, each with its run.
    pub failures: Vec<(usize, Failure)>,
    /// CPU time inside the simulations.
    pub cpu: Duration,
}

/// One thread's buffers and results.
#[derive(Default)]
struct ThreadState {
    point: Point,
    config: String,
    cpu: Duration,
    failures: Vec<(usize, String)>,
}

/// A run that has ended.
struct Finished<'a> {
    run: usize,
    configured: &'a Configured<'a>,
    config: &'a str,
    body: RecordBody<'a>,
}

/// Where a run was simulated, with what it gave.
enum Ended {
    Here(Arc<Workload>, Outcome),
    Elsewhere(Reply),
}

impl Sweep {
    /// Simulates `runs` and stores those that do not fail.
    pub(super) fn simulate(&self, runs: &[usize]) -> Result<Tally> {
        self.check_can_simulate()?;
        let writer = self.writer()?;
        for input in self.plan.inputs.values() {
            input.remember_place(&self.runner.data);
        }
        let step_s = self.spec.output().timeline_s;
        let wanted = WantedDetails::new(self.needs_jobs(), self.needs_job_table(), step_s);
        let work = |thread: &mut ThreadState, run, cancel: &AtomicBool| {
            self.attempt(thread, run, &wanted, cancel, |finished| {
                self.put(&writer, finished)?;
                Ok(Attempt::Stored)
            })
        };
        let threads = self.for_each_run(runs, Some(&writer), work)?;
        writer.finish()?;
        Ok(self.tally(threads))
    }

    /// Creates the store if need be, and fails if it cannot be written.
    pub(crate) fn writer(&self) -> Result<Writer> {
        let unix_s = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        let origin = Origin { unix_s, sweep: self.name().to_owned() };
        Ok(self.store.writer(Provenance::new(crate::RELEASE, crate::COMMIT).with_origin(origin))?)
    }

    /// Simulates every run without the store. Gives each one's digest, or `None` if it is one of the
    /// failures. An input that has changed is an error that names it.
    pub(crate) fn rerun(&self) -> Result<(Vec<Option<Hash>>, Vec<Failure>)> {
        self.check_can_simulate()?;
        let wanted = WantedDetails::new(false, false, self.spec.output().timeline_s);
        type State = (ThreadState, Vec<(usize, Hash)>);
        let work = |(thread, digests): &mut State, run, cancel: &AtomicBool| {
            self.attempt(thread, run, &wanted, cancel, |finished| {
                digests.push((run, finished.body.digest));
                Ok(Attempt::NotStored)
            })
        };
        let (threads, found): (Vec<_>, Vec<_>) =
            self.for_each_run(&self.all_runs(), None, work)?.into_iter().unzip();
        let mut digests = vec![None; self.hashes().len()];
        for (run, digest) in found.into_iter().flatten() {
            digests[run] = Some(digest);
        }
        let failures = self.tally(threads).failures;
        Ok((digests, failures.into_iter().map(|(_, failure)| failure).collect()))
    }

    /// Fails, naming it, if an input or a model of the manifest is missing or has changed.
    pub(crate) fn check_can_simulate(&self) -> Result {
        match &self.recorded {
            Some(recorded) => Err(recorded.reason.clone()),
            None => Ok(()),
        }
    }

    /// Hands the run to `keep`, unless it fails or is cancelled.
    fn attempt(
        &self,
        thread: &mut ThreadState,
        run: usize,
        wanted: &WantedDetails,
        cancel: &AtomicBool,
        keep: impl FnOnce(Finished) -> Result<Attempt>,
    ) -> Result<Attempt> {
        let ThreadState { point, config, cpu, failures } = thread;
        self.spec.fill(self.plan.runs[run].point as usize, point);
        let attempt = isolated(|| {
            // Configuring again takes a microsecond or two; keeping the result would take a
            // kilobyte for each run of the sweep.
            let configured = self.configure(point).map_err(|error| error.to_string())?;
            if configured.identify(config) != self.hashes()[run] {
                return Err("it read other parameters than when it was planned".to_owned());
            }
            check_memory(configured.recipe.jobs())?;
            if let Some(delegate) = &self.runner.delegate
                && configured.has_loaded_policy(&self.runner.registry)
            {
                let reply = self.request(&configured, config, wanted)?.send(&**delegate, cancel)?;
                *cpu += reply.as_ref().map_or(Duration::ZERO, |reply| reply.cpu);
                return Ok(reply.map(|reply| (configured, Ended::Elsewhere(reply))));
            }
            let workload = configured.recipe.build();
            match wanted.simulate(&configured, &workload, Some(cancel), cpu) {
                Ok(outcome) => Ok(Some((configured, Ended::Here(workload, outcome)))),
                Err(RunError::Cancelled) => Ok(None),
                Err(error) => Err(error.to_string()),
            }
        });
        match attempt {
            Ok(Some((configured, ended))) => {
                let body = match &ended {
                    Ended::Here(workload, outcome) => {
                        wanted.body(&configured, config, workload, outcome)
                    }
                    Ended::Elsewhere(reply) => reply.body(),
                };
                keep(Finished { run, configured: &configured, config, body })
            }
            Ok(None) => Ok(Attempt::Cancelled),
            Err(reason) => {
                failures.push((run, reason));
                Ok(Attempt::NotStored)
            }
        }
    }

    fn request(
        &self,
        configured: &Configured,
        config: &str,
        wanted: &WantedDetails,
    ) -> std::result::Result<Request, String> {
        let mut files = Vec::new();
        for (key, name, input) in self.inputs_of(configured) {
            let path = input.path.clone().ok_or(format!("the path of `{name}` is not UTF-8"))?;
            files.push((key.to_owned(), path));
        }
        Ok(Request { config: config.to_owned(), files, wanted: wanted.clone() })
    }

    /// The files that a run reads: each one's key, its name in the spec, and the file.
    fn inputs_of<'a>(
        &'a self,
        configured: &'a Configured,
    ) -> impl Iterator<Item = (&'a str, &'a str, &'a Input)> {
        let files = configured.settings.used().iter().filter(|used| used.decl.kind == Kind::File);
        files.filter_map(|used| {
            let name = used.value.as_str()?;
            Some((&*used.key, name, self.plan.inputs.get(name)?))
        })
    }

    fn put(&self, writer: &Writer, finished: Finished) -> Result {
        let Finished { run, configured, config, body } = finished;
        let mut inputs = BTreeMap::new();
        for (key, name, input) in self.inputs_of(configured) {
            // Packs get published, so they have the file's name in the spec and not its place.
            inputs.insert(key.to_owned(), Input { path: Some(name.to_owned()), ..input.clone() });
        }
        body.put(writer, self.hashes()[run], config, &inputs)
    }

    fn tally(&self, threads: Vec<ThreadState>) -> Tally {
        let cpu = threads.iter().map(|thread| thread.cpu).sum();
        let mut failures: Vec<_> = threads.into_iter().flat_map(|thread| thread.failures).collect();
        failures.sort_unstable();
        let describe = |(run, reason)| {
            let config = self.describe(run);
            (run, Failure { hash: hex(&self.hashes()[run]), reason, config })
        };
        Tally { failures: failures.into_iter().map(describe).collect(), cpu }
    }

    /// The values that the spec gives a run, on one line.
    pub(crate) fn describe(&self, run: usize) -> String {
        let point = self.spec.point(self.plan.runs[run].point as usize);
        let mut values: Vec<String> =
            point.given.iter().map(|(k, v)| format!("{k} = {v}")).collect();
        values.sort_unstable();
        if values.is_empty() {
            "all defaults".to_owned()
        } else {
            values.join(", ").replace(char::is_control, "\u{fffd}")
        }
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
