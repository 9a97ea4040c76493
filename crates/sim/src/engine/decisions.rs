//! Checks a policy's decisions, and starts and preempts jobs to match them.

use super::{Abort, Round, Seat, What};
use crate::{JobId, RunError};

impl Round<'_> {
    /// Starts and preempts jobs to match the placements so far.
    #[inline]
    pub(crate) fn commit(&mut self) {
        if self.cleared || !self.undecided.is_empty() {
            self.apply_decisions();
        }
    }

    /// See [`super::progress::Progress::set_restart_s`].
    pub(crate) fn set_restart_s(&mut self, job: JobId, restart_s: f64, restarts: bool) {
        self.commit();
        if let Some(seat) = self.progress.seat(job) {
            self.progress.set_restart_s(seat, restart_s, restarts);
        }
    }

    /// Commits the round and lets the network and the log follow.
    #[inline]
    pub(super) fn close(&mut self) {
        self.commit();
        self.ledger.record_spreads();
        if self.has_guests {
            self.check_guests();
        }
        if self.network.is_some() && std::mem::take(&mut self.ledger.traffic_changed) {
            self.share_links();
        }
        if let Some(log) = &mut self.log {
            log.end_round(&self.ledger, &self.progress);
        }
    }

    #[inline(never)]
    fn share_links(&mut self) {
        let Some(network) = &mut self.network else { return };
        for (seat, delay_s) in network.delays_s(&self.ledger) {
            if self.progress.running_in(seat).is_some_and(|running| running.network_s != delay_s) {
                self.progress.update_in(seat, |running| running.network_s = delay_s);
            }
        }
    }

    fn apply_decisions(&mut self) {
        if self.cleared {
            self.list_displaced_jobs();
        }
        for index in 0..self.undecided.len() {
            let (job, seat) = self.undecided[index];
            if !self.ledger.holds(seat) {
                self.unseat(job, seat);
            } else if self.progress.running_in(seat).is_none() {
                self.progress.start(job, seat);
            }
        }
        self.undecided.clear();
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
        } else if self.may_preempt {
            self.progress.preempt(job, seat);
            self.emit(Some(job), What::Preempted);
        } else {
            let rule = "a policy that declares `never_preempts` leaves running jobs placed";
            self.break_rule(job, rule);
        }
    }

    #[inline(never)]
    fn check_guests(&mut self) {
        let owns_gpus = |host: JobId| {
            host.0 < self.arrivals.end
                && (self.progress.seat(host).and_then(|seat| self.ledger.holding(seat)))
                    .is_some_and(|held| held.host().is_none())
        };
        let is_stranded =
            |job: JobId, host: JobId| !owns_gpus(host) || self.job(host).gpus < self.job(job).gpus;
        let stranded = (self.ledger.holdings())
            .find(|(_, held)| held.host().is_some_and(|host| is_stranded(held.job, host)));
        if let Some((_, guest)) = stranded {
            self.break_rule(
                guest.job,
                "a job shares only the GPUs of a placed job that has at least as many",
            );
        }
    }

    #[inline]
    pub(super) fn may_place(&mut self, job: JobId) -> bool {
        let rule = if job.0 >= self.arrivals.end {
            "a job cannot run before it arrives"
        } else if self.is_placed(job) {
            "a job is placed only once at a time"
        } else if self.has_ended(job) {
            "a job cannot run after it has ended"
        } else {
            return true;
        };
        self.break_rule(job, rule);
        false
    }

    /// A job that is not running gets a seat, and starts at the next commit if it is still placed.
    #[inline(always)]
    pub(super) fn seat_to_place(&mut self, job: JobId) -> Seat {
        self.progress.seat(job).unwrap_or_else(|| {
            let seat = self.progress.take_seat(job);
            self.undecided.push((job, seat));
            seat
        })
    }

    /// Charges the job what [`Self::find_room`] found. Fails the run if that breaks a rule.
    #[inline(always)]
    pub(super) fn book(&mut self, job: JobId, seat: Seat) -> bool {
        if self.placement.is_none() {
            self.ledger.hold_count(seat, job, self.workload);
        } else if let Err(rule) = self.ledger.hold_layout(seat, job, &self.layout, self.workload) {
            let rule = self.about(job, &rule);
            self.fault.get_or_insert(Abort::Placement(rule));
            return false;
        }
        true
    }

    #[cold]
    pub(crate) fn break_rule(&mut self, job: JobId, rule: &str) {
        let rule = self.about(job, rule);
        self.fault.get_or_insert(Abort::Policy(rule));
    }

    /// Fails the run because of its input: the job could never start.
    pub(crate) fn refuse(&mut self, job: JobId, reason: &str) {
        let error = RunError::UnrunnableJob {
            job: self.workload.label(self.job(job)),
            reason: reason.to_owned(),
        };
        self.fault.get_or_insert(Abort::Other(error));
    }

    #[cold]
    fn about(&self, job: JobId, rule: &str) -> String {
        let label = self
            .workload
            .jobs
            .get(job.index())
            .map_or_else(|| format!("number {}", job.0), |job| self.workload.label(job));
        format!("{rule} (job {label}, at {} s)", self.now().0)
    }
}
