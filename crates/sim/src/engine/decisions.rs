//! Checks a policy's decisions, and starts and preempts jobs to match them.

use super::overhead::OverheadMode;
use super::{Abort, Round, What};
use crate::{JobId, RunError};

impl Round<'_> {
    /// Starts and preempts jobs to match the placements so far.
    #[inline]
    pub(crate) fn commit(&mut self) {
        if self.cleared || !self.undecided.is_empty() {
            self.apply_decisions();
        }
    }

    /// Gives a placed job a restart cost other than its own, until it is next preempted. It pays
    /// that cost now if `restarts`, or if it has just resumed.
    pub(crate) fn set_restart_s(&mut self, job: JobId, restart_s: f64, restarts: bool) {
        self.commit();
        let Some(running) = self.progress.running_job(job) else { return };
        let pays = self.progress.mode == OverheadMode::Restart
            && (restarts || running.resumed == self.now());
        if pays || running.restart_s != restart_s {
            self.progress.update(job, |running| {
                running.restart_s = restart_s;
                running.unpaid_s = if pays { restart_s } else { running.unpaid_s };
            });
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
        if let Some(network) = &mut self.network
            && std::mem::take(&mut self.ledger.traffic_changed)
        {
            for (job, delay_s) in network.delays_s(&self.ledger) {
                if self
                    .progress
                    .running_job(job)
                    .is_some_and(|running| running.network_s != delay_s)
                {
                    self.progress.update(job, |running| running.network_s = delay_s);
                }
            }
        }
        if let Some(log) = &mut self.log {
            log.end_round(&self.ledger, &self.progress);
        }
    }

    fn apply_decisions(&mut self) {
        if std::mem::take(&mut self.cleared) {
            let displaced = self
                .progress
                .running()
                .iter()
                .map(|running| running.job)
                .filter(|&job| !self.ledger.holds(job));
            self.undecided.extend(displaced);
        }
        for index in 0..self.undecided.len() {
            let job = self.undecided[index];
            match (self.ledger.holds(job), self.progress.running_job(job).is_some()) {
                (true, false) => self.progress.start(job),
                (false, true) if self.may_preempt => {
                    self.progress.preempt(job);
                    self.emit(Some(job), What::Preempted);
                }
                (false, true) => self.break_rule(
                    job,
                    "a policy that declares `never_preempts` leaves running jobs placed",
                ),
                _ => {}
            }
        }
        self.undecided.clear();
    }

    fn check_guests(&mut self) {
        let owns_gpus = |host: JobId| {
            host.0 < self.arrivals.end
                && self.ledger.holding(host).is_some_and(|held| held.host.is_none())
        };
        let is_stranded =
            |job: JobId, host: JobId| !owns_gpus(host) || self.job(host).gpus < self.job(job).gpus;
        if let Some(guest) = self
            .ledger
            .holdings()
            .iter()
            .find(|held| held.host.is_some_and(|host| is_stranded(held.job, host)))
        {
            self.break_rule(
                guest.job,
                "a job shares only the GPUs of a placed job that has at least as many",
            );
        }
    }

    #[inline]
    pub(crate) fn may_place(&mut self, job: JobId) -> bool {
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

    #[inline]
    pub(crate) fn mark_placed(&mut self, job: JobId) {
        if self.progress.running_job(job).is_none() {
            self.undecided.push(job);
        }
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
    pub(super) fn about(&self, job: JobId, rule: &str) -> String {
        let label = self
            .workload
            .jobs
            .get(job.index())
            .map_or_else(|| format!("number {}", job.0), |job| self.workload.label(job));
        format!("{rule} (job {label}, at {} s)", self.now().0)
    }
}
