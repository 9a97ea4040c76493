//! How busy the GPUs are: each job computes for its utilisation's share of the work that it gets done.
//!
//! The work of a period follows from what arrived in it and what was left at its two ends, so no
//! round has to keep count. NaN stands for a figure that involves a job with no utilisation.

use std::ops::Range;

use super::Round;
use crate::{Job, Model, Time, Utilization};

/// The unfinished work at one time.
#[derive(Clone, Copy, Default)]
struct Mark {
    arrived: usize,
    left_gpu_s: f64,
}

pub(super) struct Computing {
    /// By model: the solo iteration time, and the part of it in which a GPU is busy.
    iterations_s: Vec<(f64, f64)>,
    /// Of the cluster's GPUs: work on a fast one keeps it busy for less time.
    mean_speed: f64,
    is_known: bool,
    /// The work that jobs had left when their policy ended them. It stays undone for good.
    abandoned_gpu_s: f64,
    from: Mark,
    until: Option<Mark>,
}

impl Computing {
    pub fn new(round: &Round, mean_speed: f64) -> Self {
        let workload = round.workload;
        let times = |(index, model): (u32, &Model)| {
            let solo_s = round.model_iteration_s(index);
            (solo_s, solo_s * model.utilization().map_or(f64::NAN, Utilization::fraction))
        };
        let first = workload.jobs.get(workload.measured_jobs().start);
        Self {
            iterations_s: (0..).zip(workload.models.iter()).map(times).collect(),
            mean_speed,
            is_known: first.is_some_and(|job| workload.utilization(job).is_some()),
            abandoned_gpu_s: 0.0,
            from: Mark::default(),
            until: None,
        }
    }

    #[cold]
    pub fn abandon(&mut self, job: &Job, iterations: f64) {
        self.abandoned_gpu_s += iterations * self.iteration_gpu_s(job);
    }

    pub fn begin_period(&mut self, round: &Round) {
        self.from = self.mark(round);
    }

    pub fn end_period(&mut self, round: &Round) {
        self.until = Some(self.mark(round));
    }

    /// In the measured period, as far as it has passed.
    pub fn busy_gpu_s(&self, round: &Round) -> f64 {
        if !self.is_known {
            return f64::NAN;
        }
        let until = self.until.unwrap_or_else(|| self.mark(round));
        let arrived_gpu_s = self.work_gpu_s(round, self.from.arrived..until.arrived);
        (self.from.left_gpu_s + arrived_gpu_s - until.left_gpu_s) / self.mean_speed
    }

    /// The busy share of the GPUs at `time`, which is before the next round.
    pub fn share_at(&self, round: &Round, time: Time) -> Option<f64> {
        if !self.is_known {
            return None;
        }
        let mut busy_gpus = 0.0;
        for (_, running) in round.progress.running() {
            if round.progress.works_at(running, time) {
                busy_gpus += self.iteration_gpu_s(round.job(running.job)) / running.iteration_s();
            }
        }
        let share = busy_gpus / self.mean_speed / f64::from(round.total_gpus());
        share.is_finite().then(|| share.min(1.0))
    }

    fn mark(&self, round: &Round) -> Mark {
        let arrived = round.progress.results.len();
        let mut left_gpu_s = self.abandoned_gpu_s;
        if self.is_known {
            for job in round.progress.unfinished_from(0) {
                left_gpu_s +=
                    round.progress.iterations_left(job) * self.iteration_gpu_s(round.job(job));
            }
        }
        Mark { arrived, left_gpu_s }
    }

    fn work_gpu_s(&self, round: &Round, jobs: Range<usize>) -> f64 {
        round.workload.jobs[jobs].iter().map(|job| job.iterations * self.iteration_gpu_s(job)).sum()
    }

    #[inline]
    fn iteration_gpu_s(&self, job: &Job) -> f64 {
        let (solo_s, busy_s) = self.iterations_s[job.model as usize];
        job.utilization.map_or(busy_s, |own| solo_s * own.fraction()) * f64::from(job.gpus)
    }
}
