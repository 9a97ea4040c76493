//! Keeps large clusters from waiting on memory. No result depends on it.
//!
//! With tens of thousands of jobs running, all that is known of a job has left the cache by the time
//! it ends, and ending it would follow a chain of misses. But each end shows which job is now the
//! first to end among its neighbours in the tournament of ends, some rounds before it does.

use prefetch_index::prefetch_index;

use super::usage::Usage;
use super::{Round, Seat};

/// With fewer running jobs, their records stay in the cache by themselves.
pub(super) const FROM_RUNNING_JOBS: usize = 1024;

/// The first among one in 2^7 of the seats is about that many ends away. By the time that it is the
/// first among one in 2^3, the records of its seat have come, and tell what else it will need.
const SEAT_DEPTH: u32 = 7;
const JOB_DEPTH: u32 = 3;

#[cold]
#[inline(never)]
pub(super) fn after_end_in(seat: Seat, round: &Round, usage: &Usage) {
    if let Some(later) = round.progress.ending_first_near(seat, SEAT_DEPTH) {
        round.progress.prefetch_seat(later);
        round.ledger.prefetch_seat(later);
    }
    if let Some(sooner) = round.progress.ending_first_near(seat, JOB_DEPTH)
        && let Some(holding) = round.ledger.holding(sooner)
    {
        round.progress.prefetch_job(holding.claim.job);
        round.ledger.prefetch_site(sooner, holding);
        prefetch_index(&usage.crowding_s, holding.claim.job.index());
    }
}
