//! Keeps large clusters from waiting on memory.
//!
//! With tens of thousands of jobs running, all that is known of a job has left the cache by the time
//! it ends, and ending it would follow a chain of misses. Reading the records of the next few jobs
//! together lets the processor overlap those misses. No result depends on it.

use std::hint::black_box;

use super::Engine;
use crate::JobId;

/// With fewer running jobs, their records stay in the cache by themselves.
const FROM_RUNNING_JOBS: usize = 4096;
const EVERY_JOBS: u32 = 4;
/// The top three levels of the heap of ends.
const JOBS_AHEAD: usize = 21;

impl Engine<'_> {
    #[inline]
    pub(super) fn prefetch_if_due(&self) {
        let round = &self.round;
        if round.progress.running().len() >= FROM_RUNNING_JOBS
            && round.ended().first().is_some_and(|job| job.0 % EVERY_JOBS == 0)
        {
            self.prefetch();
        }
    }

    /// Each pass needs addresses that the one before has fetched.
    #[inline(never)]
    fn prefetch(&self) {
        let Self { round, usage } = self;
        let mut jobs = [JobId(0); JOBS_AHEAD];
        for (job, running) in jobs.iter_mut().zip(round.progress.ending_soon()) {
            *job = running.job;
            black_box((running.end, running.iteration_s()));
        }
        for job in jobs {
            black_box((round.has_ended(job), round.solo_iteration_s(job), round.is_placed(job)));
            black_box((round.job(job).gpus, usage.crowding_s[job.index()]));
        }
        for holding in jobs.iter().filter_map(|&job| round.ledger.holding(job)) {
            black_box((
                holding.gpus,
                holding.servers.len(),
                holding.pieces.last().map(|piece| round.ledger.cluster.free(piece.node)),
            ));
        }
    }
}
