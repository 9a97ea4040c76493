//! Starts, moves and stops jobs to match a policy's decisions.

use super::Round;
use crate::JobId;
use crate::engine::{Seat, What};

impl Round<'_> {
    /// Makes the round's placements so far final: jobs start, move and stop now. The engine does
    /// this anyway when the policy returns.
    #[inline]
    pub fn commit(&mut self) {
        if self.cleared || !self.undecided.is_empty() {
            self.apply_decisions();
        }
    }

    /// Lets the metrics, the network and the log follow a round that has been committed.
    #[inline]
    pub(in crate::engine) fn close(&mut self) {
        self.ledger.record_spreads();
        if self.has_guests {
            self.check_guests();
        }
        if self.network.is_some() {
            self.share_links();
        }
        if self.trainings.is_some() {
            self.follow_trainings();
        }
        if let Some(log) = &mut self.log {
            log.end_round(&self.ledger, &self.progress);
        }
    }

    /// Starts or resumes a job that has been booked.
    #[inline(always)]
    pub(super) fn begin(&mut self, job: JobId, seat: Seat) {
        self.progress.start(job, seat);
        if self.adjusts_starts {
            self.adjust_start(job, seat);
        }
    }

    /// Gives a running job the speed of the group that it is in, and the saves that suit its nodes.
    pub(super) fn apply_speed(&mut self, seat: Seat) {
        self.follow_layout(seat);
        if let Some(node) = self.ledger.first_node(seat) {
            self.progress.set_group(seat, self.ledger.cluster.shape().group_of(node));
        }
    }

    #[cold]
    fn apply_decisions(&mut self) {
        if self.keeps_nodes && self.has_jobs_to_arrange() {
            self.arrange();
        }
        if self.has_guests && self.search.has_nodes() {
            self.follow_hosts();
        }
        if self.cleared {
            self.list_displaced_jobs();
        }
        for index in 0..self.undecided.len() {
            let (job, seat) = self.undecided[index];
            if !self.ledger.holds(seat) {
                self.unseat(job, seat);
            } else if self.progress.running_in(seat).is_none() {
                self.begin(job, seat);
            }
        }
        self.undecided.clear();
        if self.moves.has_jobs_away() {
            self.charge_moves();
        }
    }

    #[cold]
    #[inline(never)]
    fn adjust_start(&mut self, job: JobId, seat: Seat) {
        let last_nodes = self.progress.take_suspension(job);
        if self.keeps_nodes
            && last_nodes.is_some_and(|nodes| nodes != self.ledger.fingerprint(seat))
        {
            self.charge_move(job, seat);
        }
        self.apply_speed(seat);
    }

    #[cold]
    #[inline(never)]
    fn share_links(&mut self) {
        let has_changed = std::mem::take(&mut self.ledger.traffic_changed);
        let Some(network) = self.network.as_mut().filter(|_| has_changed) else { return };
        for (seat, delay_s) in network.delays_s(&self.ledger) {
            if self.progress.running_in(seat).is_some_and(|running| running.network_s != delay_s) {
                self.progress.update_in(seat, |running| running.network_s = delay_s);
            }
        }
    }

    #[inline(never)]
    fn list_displaced_jobs(&mut self) {
        self.cleared = false;
        let displaced = self.progress.running().filter(|&(seat, _)| !self.ledger.holds(seat));
        self.undecided.extend(displaced.map(|(seat, running)| (running.job, seat)));
    }

    /// Takes the seat of a job that is no longer placed, unless that has been done.
    #[inline(never)]
    fn unseat(&mut self, job: JobId, seat: Seat) {
        if self.progress.running_in(seat).is_none() {
            if self.progress.seat(job).is_some() {
                self.progress.leave_seat(job, seat);
            }
        } else if !self.may_preempt {
            let rule = "a policy that declares `never_preempts` leaves running jobs placed";
            self.break_rule(job, rule);
        } else if let Some(nodes) = self.moves.suspension(seat) {
            self.progress.suspend(job, seat, nodes);
            self.emit(Some(job), What::Suspended);
        } else {
            self.progress.preempt(job, seat);
            self.emit(Some(job), What::Preempted);
        }
    }
}
