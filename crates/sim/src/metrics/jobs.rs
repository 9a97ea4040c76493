//! What the metrics need to know of the measured jobs. The jobs of a long run are not in the cache,
//! so they are gone through once.

use crate::engine::Engine;
use crate::{JobResult, Request, Time};

#[derive(Clone, Copy, Default)]
pub(super) struct SizeTotals {
    pub jobs: f64,
    pub jct_s: f64,
    pub wait_s: f64,
}

#[derive(Default)]
pub(super) struct JobTotals {
    pub preemptions: u64,
    pub moves: u64,
    /// The GPU time that the jobs would take alone, and the sum of the squares of each one's.
    pub work_gpu_s: f64,
    pub squared_work: f64,
    /// From here on, only the jobs that are [sampled](is_sampled) count.
    pub by_size: [SizeTotals; 3],
    pub fairness: f64,
    pub worst_fairness: f64,
    pub slowdown: f64,
    pub slowdowns: Vec<f64>,
}

impl JobTotals {
    /// The warm-up ends at the position `first_sampled`.
    #[inline(never)]
    pub fn new(engine: &mut Engine, first_sampled: usize, mean_gpus: f64) -> Self {
        let mut crowding_s = engine.take_crowding_s();
        let round = engine.round();
        let measured = round.workload().measured_jobs();
        let jobs = &round.workload().jobs[measured.clone()];
        let results = &engine.results()[measured.clone()];
        // Divisions are what this loop waits for.
        let shares: Vec<f64> =
            round.workload().requests.iter().map(Request::gpu_fraction).collect();
        let mut totals = Self::default();
        let mut by_size = totals.by_size;
        let mut sampled = 0;
        for (position, (job, result)) in measured.zip(jobs.iter().zip(results)) {
            totals.preemptions += u64::from(result.preemptions);
            totals.moves += u64::from(result.moves);
            let duration_s = job.iterations * round.model_iteration_s(job.model);
            let gpu_s = duration_s * (f64::from(job.gpus) * shares[job.request as usize]);
            totals.work_gpu_s += gpu_s;
            totals.squared_work += gpu_s * gpu_s;
            if position < first_sampled || !is_sampled(result) {
                continue;
            }
            let jct_s = result.jct_s();
            let size = &mut by_size[usize::from(job.gpus > 1) + usize::from(job.gpus > 8)];
            size.jobs += 1.0;
            size.jct_s += jct_s;
            size.wait_s += result.wait_s();
            let wanted_gpu_s = f64::from(job.gpus) * crowding_s[position];
            let private_s = if wanted_gpu_s > jct_s * mean_gpus {
                std::hint::cold_path();
                duration_s * (wanted_gpu_s / (jct_s * mean_gpus))
            } else {
                duration_s
            };
            let fairness = jct_s / private_s;
            totals.fairness += fairness;
            if fairness > totals.worst_fairness {
                totals.worst_fairness = fairness;
            }
            // Touching new memory would cost more than the arithmetic does.
            crowding_s[sampled] = slowdown(jct_s, duration_s);
            totals.slowdown += crowding_s[sampled];
            sampled += 1;
        }
        crowding_s.truncate(sampled);
        Self { by_size, slowdowns: crowding_s, ..totals }
    }
}

/// A job that its policy ended unstarted has no times.
#[inline]
pub(super) fn is_sampled(job: &JobResult) -> bool {
    job.end != Time::NEVER
}

#[inline]
pub(crate) fn slowdown(jct_s: f64, duration_s: f64) -> f64 {
    (jct_s / duration_s.max(10.0)).max(1.0)
}
