//! Whether the backlog of work grows through the measured period.
//!
//! The backlog is the GPU time by which the unfinished jobs are behind a run in which each had
//! started on arrival and run alone. It is zero on a large enough cluster whatever the policy, and
//! counts sharing as well as waiting.

use super::progress::Progress;
use crate::{JobId, Time, Workload};

/// The backlog is sampled at so many measured arrivals, evenly spaced from the first to the last.
const SAMPLES: usize = 12;

/// The growth that counts, in standard deviations of the work that arrives in the period. A stable
/// queue comes back to nothing, and an overloaded one grows by ever more of them. docs/workloads.md
/// has the false alarms and the misses at this value.
const TOLERATED_DEVIATIONS: f64 = 0.25;

/// What every sample needs to know of a job.
#[derive(Clone, Copy)]
struct Unfinished {
    id: JobId,
    submit: Time,
    iteration_s: f64,
    duration_s: f64,
    gpus: f64,
}

#[derive(Default)]
pub(crate) struct Backlog {
    samples_gpu_s: Vec<f64>,
    /// As of the last sample.
    unfinished: Vec<Unfinished>,
    arrived: u32,
}

impl Backlog {
    /// The position of the job at whose arrival the next sample is due.
    pub fn next_sample(&self, workload: &Workload) -> Option<usize> {
        let measured = workload.measured_jobs();
        let taken = self.samples_gpu_s.len();
        let last = measured.len().checked_sub(1)?;
        (taken < SAMPLES).then(|| measured.start + last * taken / (SAMPLES - 1))
    }

    #[inline(never)]
    pub(super) fn sample(&mut self, workload: &Workload, progress: &Progress) {
        for id in progress.unfinished_from(self.arrived) {
            let job = workload.job(id);
            let iteration_s = progress.model_iteration_s(job.model);
            self.unfinished.push(Unfinished {
                id,
                submit: job.submit,
                iteration_s,
                duration_s: job.iterations * iteration_s,
                gpus: workload.gpus_asked(job),
            });
        }
        self.arrived = progress.results.len() as u32;

        let mut backlog_gpu_s = 0.0;
        let mut kept = 0;
        for index in 0..self.unfinished.len() {
            let job = self.unfinished[index];
            let remaining_s = if progress.has_all_work_left(job.id) {
                job.duration_s
            } else if progress.has_ended(job.id) {
                continue;
            } else {
                progress.iterations_left(job.id) * job.iteration_s
            };
            let ideal_remaining_s = (job.duration_s - (progress.now - job.submit)).max(0.0);
            backlog_gpu_s += (remaining_s - ideal_remaining_s) * job.gpus;
            self.unfinished[kept] = job;
            kept += 1;
        }
        self.unfinished.truncate(kept);
        self.samples_gpu_s.push(backlog_gpu_s);
    }

    /// Compares the least backlog of the last third with that of the first: a stable queue comes
    /// back down after a burst. `deviation_gpu_s` is the root of the sum of the jobs' squared sizes.
    pub fn has_grown(&self, deviation_gpu_s: f64) -> bool {
        let least = |samples: &[f64]| samples.iter().copied().fold(f64::INFINITY, f64::min);
        let first_third = least(&self.samples_gpu_s[..SAMPLES / 3]);
        let last_third = least(&self.samples_gpu_s[SAMPLES - SAMPLES / 3..]);
        last_third - first_third > TOLERATED_DEVIATIONS * deviation_gpu_s
    }
}
