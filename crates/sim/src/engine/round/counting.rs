//! When a count of GPUs decides a round in place of a layout. `engine/packing.rs` says why it can.

use smallvec::SmallVec;

use super::Round;
use crate::JobId;

impl Round<'_> {
    /// Takes in the round's arrivals and ends. The round only counts if no misfit is unfinished.
    #[cold]
    #[inline(never)]
    pub(in crate::engine) fn follow_misfits(&mut self) {
        let arrivals = self.arrivals();
        let Some(misfits) = &mut self.misfits else { return };
        for job in arrivals {
            if misfits.include(self.workload.job(job)) {
                misfits.unfinished_jobs.insert(job);
            }
        }
        for job in &self.ended {
            misfits.unfinished_jobs.remove(job);
        }
        let are_gone = misfits.unfinished_jobs.is_empty();
        self.decide_by_count(are_gone);
    }

    /// Whether it is only jobs that are not placed that keep this round from
    /// [counting](Self::only_counts).
    pub fn placed_jobs_pack(&self) -> bool {
        let Some(misfits) = &self.misfits else { return false };
        // Whichever list is the shorter.
        if misfits.unfinished_jobs.len() <= self.progress.seated_jobs() {
            !misfits.unfinished_jobs.iter().any(|&job| self.is_placed(job))
        } else {
            !self.placed_jobs().any(|job| misfits.include(self.job(job)))
        }
    }

    /// Carries out a refill that was decided by counting GPUs, in a round whose
    /// [placed jobs pack](Self::placed_jobs_pack). Returns `false`, and changes nothing, if a
    /// starting job does not pack, so that the count proves nothing.
    pub fn refill_by_count(
        &mut self,
        stopping: impl Iterator<Item = JobId>,
        starting: impl Iterator<Item = JobId> + Clone,
    ) -> bool {
        let Some(misfits) = &self.misfits else { return false };
        if starting.clone().any(|job| misfits.include(self.job(job))) {
            return false;
        }
        self.decide_by_count(true);
        self.release_by_seat(&mut stopping.collect::<SmallVec<[JobId; 8]>>());
        for job in starting {
            if !self.place(job) {
                self.break_rule(job, "the jobs that a count lets in fit the free GPUs");
            }
        }
        true
    }

    /// A refill of the nodes stops jobs in this order, and the log must not tell the two apart.
    fn release_by_seat(&mut self, jobs: &mut [JobId]) {
        jobs.sort_unstable_by_key(|&job| self.seat(job));
        for &mut job in jobs {
            self.release(job);
        }
    }
}
