//! What the metrics need to know of the measured jobs. The jobs of a long run are not in the cache,
//! so they are gone through once.

use std::cell::Cell;

use crate::engine::Engine;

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
    /// From here on, only the jobs past the warm-up that have times count.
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
        let workload = round.workload();
        let measured = workload.measured_jobs();
        let jobs = workload.jobs[measured.clone()].iter().zip(&engine.results()[measured.clone()]);
        let mut warming_up = first_sampled - measured.start;
        let mut totals = Self::default();
        let mut by_size = totals.by_size;
        let mut sampled = 0;
        // A stalled run may have stopped before the last jobs arrived.
        crowding_s.resize(measured.end, 0.0);
        let slots = Cell::from_mut(&mut crowding_s[..]).as_slice_of_cells();
        for ((job, result), crowded_s) in jobs.zip(&slots[measured]) {
            totals.preemptions += u64::from(result.preemptions);
            totals.moves += u64::from(result.moves);
            let duration_s = job.iterations * round.model_iteration_s(job.model);
            let gpu_s = duration_s * workload.gpus_asked(job);
            totals.work_gpu_s += gpu_s;
            totals.squared_work += gpu_s * gpu_s;
            if warming_up > 0 || !result.has_times() {
                std::hint::cold_path();
                warming_up = warming_up.saturating_sub(1);
                continue;
            }
            let jct_s = result.jct_s();
            let size = &mut by_size[usize::from(job.gpus > 1) + usize::from(job.gpus > 8)];
            size.jobs += 1.0;
            size.jct_s += jct_s;
            size.wait_s += result.wait_s();
            let wanted_gpu_s = f64::from(job.gpus) * crowded_s.get();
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
            let slowdown = slowdown(jct_s, duration_s);
            // Touching new memory would cost more than the arithmetic does.
            slots[sampled].set(slowdown);
            totals.slowdown += slowdown;
            sampled += 1;
        }
        crowding_s.truncate(sampled);
        Self { by_size, slowdowns: crowding_s, ..totals }
    }
}

#[inline]
pub(crate) fn slowdown(jct_s: f64, duration_s: f64) -> f64 {
    (jct_s / duration_s.max(10.0)).max(1.0)
}
