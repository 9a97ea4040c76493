//! How far each job has come, and when the running ones will end.
//!
//! A running job is brought up to date only when its state changes. The exception is the
//! `every-round` overhead mode, whose definition touches every running job in every round.

use super::ends::Ends;
use super::overhead::{Overhead, OverheadMode};
use crate::{JobId, JobResult, Time, Workload};

/// A job predicted to end this close after a round ends in it.
pub(crate) const END_TOLERANCE_S: f64 = 1e-4;

const NOT_RUNNING: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct JobState {
    /// Stale while the job runs.
    iterations_left: f64,
    /// Index into `Progress::running`.
    slot: u32,
    model: u32,
}

/// A running job as of `since`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Running {
    pub job: JobId,
    pub end: Time,
    pub unpaid_s: f64,
    pub restart_s: f64,
    /// The iteration time that the policy set, to which `network_s` is added.
    pub compute_s: f64,
    pub network_s: f64,
    /// When the job last resumed after a preemption.
    pub resumed: Time,
    since: Time,
    iterations_left: f64,
    run_s: f64,
}

impl Running {
    #[inline]
    pub fn iteration_s(&self) -> f64 {
        self.compute_s + self.network_s
    }

    /// When the job's restart cost is or was paid.
    #[inline]
    pub fn works_from(&self) -> Time {
        self.since + self.unpaid_s
    }

    #[inline]
    fn iterations_left_at(&self, now: Time, overhead_s: f64) -> f64 {
        self.iterations_left - (now - self.since - overhead_s).max(0.0) / self.iteration_s()
    }

    #[inline]
    fn run_s_at(&self, now: Time) -> f64 {
        if now == self.since { self.run_s } else { self.run_s + now.0 - self.since.0 }
    }

    #[inline]
    fn credit(&mut self, now: Time, overhead_s: f64) {
        self.iterations_left = self.iterations_left_at(now, overhead_s);
        self.unpaid_s = (self.unpaid_s - (now - self.since)).max(0.0);
        self.run_s = self.run_s + now.0 - self.since.0;
        self.since = now;
    }

    #[inline]
    fn predict(&mut self) {
        self.end = self.since + self.unpaid_s + self.iterations_left * self.iteration_s();
    }
}

#[derive(Clone, Copy, Debug)]
struct ModelTimes {
    solo_iteration_s: f64,
    restart_s: f64,
}

pub(crate) struct Progress {
    pub now: Time,
    pub mode: OverheadMode,
    /// Complete for a job once it has ended or [`Self::close`] has been called.
    pub results: Vec<JobResult>,
    jobs: Vec<JobState>,
    models: Vec<ModelTimes>,
    running: Vec<Running>,
    /// Predicted ends. Unused in the `every-round` mode, where all of them move in each round.
    ends: Ends,
}

impl Progress {
    pub fn new(workload: &Workload, overhead: &Overhead) -> Self {
        let jobs = &workload.jobs;
        let unstarted = |job: &crate::Job| JobResult {
            id: job.id,
            gpus: job.gpus,
            preemptions: 0,
            submit: job.submit,
            start: Time::NEVER,
            end: Time::NEVER,
            run_s: 0.0,
        };
        let times = |model| ModelTimes {
            solo_iteration_s: overhead.solo_iteration_s(model),
            restart_s: overhead.restart_s(model),
        };
        Self {
            now: jobs.first().map_or(Time(0.0), |job| job.submit),
            mode: overhead.mode,
            results: jobs.iter().map(unstarted).collect(),
            jobs: jobs
                .iter()
                .map(|job| JobState {
                    iterations_left: job.iterations,
                    slot: NOT_RUNNING,
                    model: job.model,
                })
                .collect(),
            models: workload.models.iter().map(times).collect(),
            running: Vec::new(),
            ends: Ends::default(),
        }
    }

    #[inline]
    pub fn running(&self) -> &[Running] {
        &self.running
    }

    #[inline]
    pub fn running_job(&self, job: JobId) -> Option<&Running> {
        self.running.get(self.jobs[job.index()].slot as usize)
    }

    #[inline]
    pub fn has_ended(&self, job: JobId) -> bool {
        self.results[job.index()].end != Time::NEVER
    }

    #[inline]
    pub fn solo_iteration_s(&self, job: JobId) -> f64 {
        self.model_iteration_s(self.jobs[job.index()].model)
    }

    #[inline]
    pub fn model_iteration_s(&self, model: u32) -> f64 {
        self.models[model as usize].solo_iteration_s
    }

    #[inline]
    pub fn restart_s(&self, job: JobId) -> f64 {
        self.models[self.jobs[job.index()].model as usize].restart_s
    }

    #[inline]
    pub fn iterations_left(&self, job: JobId) -> f64 {
        match self.running_job(job) {
            Some(running) if running.since == self.now => running.iterations_left,
            Some(running) => running.iterations_left_at(self.now, running.unpaid_s),
            None => self.jobs[job.index()].iterations_left,
        }
    }

    #[inline]
    pub fn remaining_s(&self, job: JobId) -> f64 {
        self.iterations_left(job) * self.solo_iteration_s(job)
    }

    #[inline]
    pub fn run_s(&self, job: JobId) -> f64 {
        self.running_job(job)
            .map_or_else(|| self.results[job.index()].run_s, |running| running.run_s_at(self.now))
    }

    /// Starts or resumes a waiting job at solo speed.
    #[inline(always)]
    pub fn start(&mut self, job: JobId) {
        let (state, result) = (&mut self.jobs[job.index()], &mut self.results[job.index()]);
        let times = self.models[state.model as usize];
        let resumes = result.preemptions > 0;
        result.start = result.start.min(self.now);
        state.slot = self.running.len() as u32;
        let mut running = Running {
            job,
            end: Time::NEVER,
            unpaid_s: if resumes && self.mode == OverheadMode::Restart {
                times.restart_s
            } else {
                0.0
            },
            restart_s: times.restart_s,
            compute_s: times.solo_iteration_s,
            network_s: 0.0,
            resumed: if resumes { self.now } else { Time::NEVER },
            since: self.now,
            iterations_left: state.iterations_left,
            run_s: result.run_s,
        };
        running.predict();
        self.running.push(running);
        if self.mode != OverheadMode::EveryRound {
            self.ends.push(running.end);
        }
    }

    /// Brings a running job up to date, lets `change` alter it, and predicts its end again.
    #[inline]
    pub fn update(&mut self, job: JobId, change: impl FnOnce(&mut Running)) {
        let slot = self.jobs[job.index()].slot as usize;
        let running = &mut self.running[slot];
        if running.since != self.now {
            running.credit(self.now, running.unpaid_s);
        }
        change(running);
        running.predict();
        if self.mode != OverheadMode::EveryRound {
            self.ends.set(slot, running.end);
        }
    }

    /// Makes a running job do some of its iterations again.
    pub fn lose(&mut self, job: JobId, iterations: f64) {
        self.update(job, |running| running.iterations_left += iterations);
    }

    #[inline]
    pub fn preempt(&mut self, job: JobId) {
        self.stop(job);
        self.results[job.index()].preemptions += 1;
    }

    #[inline]
    pub fn next_end(&self) -> Time {
        if self.mode == OverheadMode::EveryRound {
            Time(self.running.iter().fold(f64::INFINITY, |least, running| {
                if running.end.0 < least { running.end.0 } else { least }
            }))
        } else {
            self.ends.first().map_or(Time::NEVER, |(end, _)| end)
        }
    }

    /// Running jobs, in roughly the order in which they will end.
    pub fn ending_soon(&self) -> impl Iterator<Item = &Running> {
        self.ends.slots().iter().map(|&slot| &self.running[slot as usize])
    }

    /// Whether any job gets work done between now and `then`.
    pub fn works_until(&self, then: Time) -> bool {
        let overhead_s = |running: &Running| {
            if self.mode == OverheadMode::EveryRound { running.restart_s } else { running.unpaid_s }
        };
        then > self.now
            && self.running.iter().any(|running| {
                then - running.since > overhead_s(running) && running.end != Time::NEVER
            })
    }

    /// Moves the clock and ends the jobs that are due, which are put in `ended` in arrival order.
    #[inline]
    pub fn advance(&mut self, now: Time, ended: &mut Vec<JobId>) {
        self.now = now;
        let due = now + END_TOLERANCE_S;
        ended.clear();
        if self.mode == OverheadMode::EveryRound {
            for running in &mut self.running {
                if running.end <= due {
                    ended.push(running.job);
                }
                running.credit(now, running.restart_s);
                running.predict();
            }
            ended.iter().for_each(|&job| self.end(self.jobs[job.index()].slot as usize));
        } else {
            while let Some((_, slot)) = self.ends.first().filter(|&(end, _)| end <= due) {
                ended.push(self.running[slot].job);
                self.end(slot);
            }
        }
        if ended.len() > 1 {
            ended.sort_unstable();
        }
    }

    /// Records the seconds run of the jobs that a stalled run leaves running.
    pub fn close(&mut self) {
        while let Some(running) = self.running.last() {
            self.stop(running.job);
        }
    }

    #[inline]
    fn end(&mut self, slot: usize) {
        let job = self.running[slot].job;
        self.results[job.index()].end = self.now;
        self.vacate(slot, 0.0);
    }

    #[inline]
    fn stop(&mut self, job: JobId) {
        self.vacate(self.jobs[job.index()].slot as usize, self.iterations_left(job));
    }

    /// Only writes to the tables by job, where a read would often miss the cache.
    #[inline(always)]
    fn vacate(&mut self, slot: usize, iterations_left: f64) {
        let running = self.running.swap_remove(slot);
        let state = &mut self.jobs[running.job.index()];
        (state.slot, state.iterations_left) = (NOT_RUNNING, iterations_left);
        self.results[running.job.index()].run_s = running.run_s_at(self.now);
        if let Some(moved) = self.running.get(slot) {
            self.jobs[moved.job.index()].slot = slot as u32;
        }
        if self.mode != OverheadMode::EveryRound {
            self.ends.swap_remove(slot);
        }
    }
}
