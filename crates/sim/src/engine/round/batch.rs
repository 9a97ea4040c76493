//! The decisions of a batch scheduler, which allots resources by its own rules and ends jobs.

use smallvec::SmallVec;

use super::Round;
use crate::JobId;
use crate::cluster::{NodeId, Resources};
use crate::engine::What;
use crate::engine::ledger::Claim;

impl Round<'_> {
    /// Starts a waiting job with exactly this on each node, whatever its request. The nodes may be
    /// of several groups, of which the slowest sets its speed. Returns whether they had room.
    pub fn start_on(&mut self, job: JobId, allotments: &[(NodeId, Resources)]) -> bool {
        self.commit();
        if self.search.only_counts {
            self.break_rule(job, "nodes are allotted only where the round has them");
            return false;
        }
        if !self.may_place(job) {
            return false;
        }
        let shape = self.ledger.cluster.shape();
        let mut allotments = SmallVec::<[_; 4]>::from_slice(allotments);
        if self.adjusts_starts {
            let speed = |node| self.speed(job, shape.group_of(node));
            allotments.sort_by(|a, b| speed(a.0).total_cmp(&speed(b.0)));
        }
        let seat = self.progress.take_seat(job);
        let claim = Claim { is_pinned: true, ..Claim::of(job) };
        let held = self.ledger.hold_allotments(
            seat,
            claim,
            &allotments,
            &mut self.search.layout,
            self.workload,
        );
        if self.unless_refused(job, held).is_none() {
            self.progress.leave_seat(job, seat);
            return false;
        }
        self.begin(job, seat);
        true
    }

    /// Ends a job before its work is done, as at a time limit. It will not be among [`Self::ended`].
    /// One that has never run keeps no start or end, and is left out of per-job statistics.
    pub fn end(&mut self, job: JobId) {
        self.commit();
        if job.0 >= self.arrivals.end || self.has_ended(job) {
            return self.break_rule(job, "only an unfinished job can be ended");
        }
        self.cut_short.push((job, self.progress.iterations_left(job)));
        if let Some(seat) = self.progress.seat(job) {
            self.ledger.release(seat);
        }
        self.progress.cut_short(job);
        self.emit(Some(job), What::Ends);
    }
}
