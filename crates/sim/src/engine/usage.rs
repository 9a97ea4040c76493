//! What the cluster did between rounds: the integrals behind the metrics, and the timeline.

use super::Round;
use crate::{JobId, RunError, Time, TimelineSample};

const MOST_TIMELINE_SAMPLES: usize = 10_000_000;

pub(crate) struct Usage {
    pub busy_gpu_s: f64,
    pub capacity_gpu_s: f64,
    pub fragmented_gpu_s: f64,
    /// Summed over nodes.
    pub load_tenths_s: f64,
    /// For each ended job, the integral over its life of the number of unfinished jobs.
    pub crowding_s: Vec<f64>,
    pub timeline: Vec<TimelineSample>,
    pub unfinished_jobs: u32,
    unfinished_job_s: f64,
    timeline_s: Option<f64>,
    origin: Time,
}

impl Usage {
    pub fn new(round: &Round, timeline_s: Option<f64>) -> Self {
        Self {
            busy_gpu_s: 0.0,
            capacity_gpu_s: 0.0,
            fragmented_gpu_s: 0.0,
            load_tenths_s: 0.0,
            crowding_s: Vec::with_capacity(round.workload.jobs.len()),
            timeline: Vec::new(),
            unfinished_jobs: 0,
            unfinished_job_s: 0.0,
            timeline_s,
            origin: round.now(),
        }
    }

    #[inline]
    pub fn job_arrives(&mut self) {
        self.crowding_s.push(-self.unfinished_job_s);
        self.unfinished_jobs += 1;
    }

    #[inline]
    pub fn job_ends(&mut self, job: JobId) {
        self.crowding_s[job.index()] += self.unfinished_job_s;
        self.unfinished_jobs -= 1;
    }

    /// The state that `round` left lasts until `then`.
    #[inline]
    pub fn pass(&mut self, round: &Round, then: Time) -> Result<(), RunError> {
        let elapsed_s = then - round.now();
        let (busy, fragmented) = gpus_in_use(round);
        self.busy_gpu_s += f64::from(busy) * elapsed_s;
        self.capacity_gpu_s += f64::from(round.total_gpus()) * elapsed_s;
        self.fragmented_gpu_s += f64::from(fragmented) * elapsed_s;
        // The signed conversion is one instruction.
        self.load_tenths_s += round.ledger.total_load_tenths.cast_signed() as f64 * elapsed_s;
        self.unfinished_job_s += f64::from(self.unfinished_jobs) * elapsed_s;
        if self.timeline_s.is_some() { self.sample_before(round, then) } else { Ok(()) }
    }

    /// Samples the state that `round` left at each step of the timeline before `then`.
    #[cold]
    pub fn sample_before(&mut self, round: &Round, then: Time) -> Result<(), RunError> {
        let Some(step_s) = self.timeline_s else { return Ok(()) };
        if (then - self.origin) / step_s > MOST_TIMELINE_SAMPLES as f64 {
            return Err(RunError::OverLimit(format!(
                "the timeline has more than {MOST_TIMELINE_SAMPLES} samples at a step of {step_s} s; raise output.timeline_s"
            )));
        }
        let (busy_gpus, fragmented_gpus) = gpus_in_use(round);
        let running_jobs =
            round.progress.seated_jobs() as u32 + round.own_usage.map_or(0, |own| own.untimed_jobs);
        let (free_gpus, waiting_jobs) =
            (round.total_gpus() - busy_gpus - fragmented_gpus, self.unfinished_jobs - running_jobs);
        loop {
            let time = self.origin + self.timeline.len() as f64 * step_s;
            if time >= then {
                return Ok(());
            }
            self.timeline.push(TimelineSample {
                time,
                busy_gpus,
                fragmented_gpus,
                free_gpus,
                waiting_jobs,
                running_jobs,
            });
        }
    }
}

/// Busy and fragmented GPUs.
#[inline]
fn gpus_in_use(round: &Round) -> (u32, u32) {
    match round.own_usage {
        Some(own) => (own.busy_gpus, own.fragmented_gpus),
        None => (round.total_gpus() - round.free_gpus(), round.ledger.fragmented_gpus()),
    }
}
