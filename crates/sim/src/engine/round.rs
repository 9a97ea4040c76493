//! What a policy sees and decides in one round.

use std::ops::Range;

use super::Abort;
use super::events::{EventLog, What};
use super::ledger::{Detail, Ledger};
use super::network::Network;
use super::overhead::OverheadMode;
use super::progress::Progress;
use crate::cluster::{Cluster, Shape};
use crate::placement::{Demand, Layout, Placement};
use crate::{Job, JobId, RunError, Time, Workload};

/// What a policy that keeps its own books says of the cluster, in place of the ledger's figures.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OwnUsage {
    pub busy_gpus: u32,
    pub fragmented_gpus: u32,
    /// Running jobs that the engine does not time.
    pub untimed_jobs: u32,
}

/// One instant of a run: elapsed time has been credited, ended jobs are gone and arrivals are in.
///
/// A policy says which jobs are *placed*. When it returns, those run and the others wait; a job that
/// was running and is no longer placed has been preempted. Until then it may place and release
/// freely, to try things out. A decision that breaks a rule fails the run.
pub struct Round<'a> {
    pub(crate) workload: &'a Workload,
    pub(crate) shape: Shape,
    pub(crate) progress: Progress,
    pub(crate) ledger: Ledger,
    pub(crate) own_usage: Option<OwnUsage>,
    pub(super) placement: Option<Box<dyn Placement>>,
    pub(super) network: Option<Network>,
    pub(super) log: Option<EventLog<'a>>,
    pub(super) layout: Layout,
    pub(super) arrivals: Range<u32>,
    pub(super) next_arrival: Time,
    pub(super) ended: Vec<JobId>,
    pub(super) wake: Time,
    pub(super) fault: Option<Abort>,
    /// Jobs that may have to start or stop at the next commit.
    pub(super) undecided: Vec<JobId>,
    /// Every running job may have to stop.
    pub(super) cleared: bool,
    pub(super) may_preempt: bool,
    pub(super) has_guests: bool,
}

/// What there is to know.
impl<'a> Round<'a> {
    #[inline]
    pub fn now(&self) -> Time {
        self.progress.now
    }

    /// The jobs that arrived in this round, in arrival order.
    #[inline]
    pub fn arrivals(&self) -> impl ExactSizeIterator<Item = JobId> + use<> {
        self.arrivals.clone().map(JobId)
    }

    /// The jobs that ended in this round, in arrival order. What they held is free again.
    #[inline]
    pub fn ended(&self) -> &[JobId] {
        &self.ended
    }

    #[inline]
    pub fn workload(&self) -> &'a Workload {
        self.workload
    }

    #[inline]
    pub fn job(&self, job: JobId) -> &'a Job {
        self.workload.job(job)
    }

    #[inline]
    pub fn total_gpus(&self) -> u32 {
        self.ledger.total_gpus
    }

    #[inline]
    pub fn free_gpus(&self) -> u32 {
        self.ledger.free_gpus
    }

    /// `None` when the run only counts GPUs.
    pub fn cluster(&self) -> Option<&Cluster> {
        (self.ledger.detail == Detail::Nodes).then_some(&self.ledger.cluster)
    }

    #[inline]
    pub fn is_placed(&self, job: JobId) -> bool {
        self.ledger.holds(job)
    }

    #[inline]
    pub fn has_ended(&self, job: JobId) -> bool {
        self.progress.has_ended(job)
    }

    #[inline]
    pub fn solo_iteration_s(&self, job: JobId) -> f64 {
        self.progress.solo_iteration_s(job)
    }

    /// How long the job's remaining work takes at solo speed.
    #[inline]
    pub fn remaining_s(&self, job: JobId) -> f64 {
        self.progress.remaining_s(job)
    }

    /// Seconds run so far, overhead included.
    #[inline]
    pub fn run_s(&self, job: JobId) -> f64 {
        self.progress.run_s(job)
    }

    /// The job's own restart cost; 0 when overhead is off.
    #[inline]
    pub fn restart_s(&self, job: JobId) -> f64 {
        self.progress.restart_s(job)
    }
}

/// What there is to decide.
impl Round<'_> {
    /// Offers a job that is not placed to the run's placement. Returns whether it fitted.
    #[inline]
    pub fn place(&mut self, job: JobId) -> bool {
        if !self.may_place(job) || !self.find_room(job) {
            return false;
        }
        if self.placement.is_none() {
            self.ledger.hold_count(job, self.workload);
        } else if let Err(rule) =
            self.ledger.hold_layout(job, self.job(job).gpus, &self.layout, self.workload)
        {
            let rule = self.about(job, &rule);
            self.fault.get_or_insert(Abort::Placement(rule));
            return false;
        }
        self.mark_placed(job);
        true
    }

    /// Runs `job` on the GPUs of `host`, which must still be placed when the round ends. Their pace
    /// is for the policy to set.
    pub fn share(&mut self, job: JobId, host: JobId) {
        if self.may_place(job) {
            self.ledger.hold_nothing(job, Some(host));
            self.has_guests = true;
            self.mark_placed(job);
        }
    }

    /// Frees what a placed job holds. Unless it is placed again in this round, it stops running.
    #[inline]
    pub fn release(&mut self, job: JobId) {
        if job.0 < self.arrivals.end && self.is_placed(job) {
            self.ledger.release(job);
            self.undecided.push(job);
        } else {
            self.break_rule(job, "only a placed job can be released");
        }
    }

    /// Releases every job.
    pub fn clear(&mut self) {
        self.ledger.release_all();
        (self.cleared, self.has_guests) = (true, false);
    }

    /// Sets a placed job's iteration time, until it is next preempted; infinity halts it. This makes
    /// the round's placements so far final.
    #[inline]
    pub fn set_iteration_s(&mut self, job: JobId, iteration_s: f64) {
        self.commit();
        match self.progress.running_job(job) {
            None => self.break_rule(job, "only a placed job has an iteration time"),
            Some(running) if running.compute_s == iteration_s => {}
            Some(_) if iteration_s > 0.0 => {
                self.progress.update(job, |running| running.compute_s = iteration_s)
            }
            Some(_) => self.break_rule(job, "an iteration time is positive"),
        }
    }

    /// Asks for a round at `time` at the latest. The request lapses at the next round, whatever its
    /// cause. The present time gives a second round at the same instant.
    #[inline]
    pub fn wake_at(&mut self, time: Time) {
        if time.0 >= self.now().0 {
            self.wake = self.wake.min(time);
        } else {
            let rule = format!(
                "time never runs backwards, but at {} s it asked for a round at {} s",
                self.now().0,
                time.0
            );
            self.fault.get_or_insert(Abort::Policy(rule));
        }
    }

    /// Adds a line to the event log. `text` is called only when someone is watching.
    #[inline]
    pub fn note(&mut self, job: Option<JobId>, text: impl FnOnce() -> String) {
        if self.log.is_some() {
            self.emit(job, What::Note(&text()));
        }
    }
}

/// What the engine and the built-in policies need besides.
impl Round<'_> {
    /// Runs a job for which the policy keeps its own books.
    #[inline]
    pub(crate) fn run_unbooked(&mut self, job: JobId) {
        if self.may_place(job) {
            self.ledger.hold_nothing(job, None);
            self.mark_placed(job);
        }
    }

    /// Whether the placement would take the job now. Leaves its answer in `self.layout`.
    #[inline]
    pub(crate) fn find_room(&mut self, job: JobId) -> bool {
        let job = self.job(job);
        job.gpus <= self.ledger.free_gpus
            && self.placement.as_mut().is_none_or(|placement| {
                self.layout.clear();
                placement.place(
                    &Demand { gpus: job.gpus, model: self.workload.model(job) },
                    &self.ledger.cluster,
                    &mut self.layout,
                )
            })
    }

    /// Whether a job fits exactly when enough GPUs are free.
    #[inline]
    pub(crate) fn only_counts(&self) -> bool {
        self.placement.is_none()
    }

    /// Whether, having refused a job of `gpus`, the placement will refuse all jobs of its variant and size.
    #[inline]
    pub(crate) fn refusal_is_final(&self, gpus: u32) -> bool {
        gpus > self.free_gpus()
            || self
                .placement
                .as_ref()
                .is_none_or(|placement| placement.refusals_are_final(&self.shape))
    }

    #[inline]
    pub(crate) fn placement_variant(&self, job: JobId) -> u32 {
        self.placement
            .as_ref()
            .map_or(0, |placement| placement.variant(self.workload.model(self.job(job))))
    }

    /// The earliest round asked for so far in this one.
    pub(crate) fn requested_wake(&self) -> Time {
        self.wake
    }

    #[inline]
    pub(crate) fn next_arrival(&self) -> Time {
        self.next_arrival
    }

    #[inline]
    pub(crate) fn emit(&mut self, job: Option<JobId>, what: What) {
        if let Some(log) = &mut self.log {
            log.emit(self.progress.now, job, what);
        }
    }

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
    fn about(&self, job: JobId, rule: &str) -> String {
        let label = self
            .workload
            .jobs
            .get(job.index())
            .map_or_else(|| format!("number {}", job.0), |job| self.workload.label(job));
        format!("{rule} (job {label}, at {} s)", self.now().0)
    }
}
