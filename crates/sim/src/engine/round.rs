//! What a policy sees and decides in one round.

use std::ops::Range;

use super::events::{EventLog, What};
use super::ledger::{Detail, Ledger};
use super::network::Network;
use super::progress::Progress;
use super::{Abort, Seat};
use crate::cluster::{Cluster, Shape};
use crate::placement::{Demand, Layout, Placement};
use crate::{Job, JobId, Time, Workload};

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
    pub(crate) progress: Progress<'a>,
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
    pub(super) undecided: Vec<(JobId, Seat)>,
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
        self.progress.seat(job).is_some_and(|seat| self.ledger.holds(seat))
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
        self.may_place(job) && self.find_room(job) && {
            let seat = self.seat_to_place(job);
            self.book(job, seat)
        }
    }

    /// Runs `job` on the GPUs of `host`, which must still be placed when the round ends. Their pace
    /// is for the policy to set.
    pub fn share(&mut self, job: JobId, host: JobId) {
        if self.may_place(job) {
            let seat = self.seat_to_place(job);
            self.ledger.hold_nothing(seat, job, Some(host));
            self.has_guests = true;
        }
    }

    /// Frees what a placed job holds. Unless it is placed again in this round, it stops running.
    #[inline]
    pub fn release(&mut self, job: JobId) {
        if job.0 < self.arrivals.end
            && let Some(seat) = self.progress.seat(job).filter(|&seat| self.ledger.holds(seat))
        {
            self.ledger.release(seat);
            self.undecided.push((job, seat));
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
        match self.progress.seat(job).filter(|&seat| self.progress.running_in(seat).is_some()) {
            None => self.break_rule(job, "only a placed job has an iteration time"),
            Some(seat) if iteration_s > 0.0 => self.progress.set_compute_s(seat, iteration_s),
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

/// What the built-in policies need besides.
impl Round<'_> {
    /// Like [`Self::place`], but final and unchecked: for a waiting job that has not been placed in
    /// this round.
    #[inline(always)]
    pub(crate) fn start(&mut self, job: JobId) -> bool {
        self.find_room(job) && {
            let seat = self.progress.take_seat(job);
            self.progress.start(job, seat);
            self.book(job, seat)
        }
    }

    /// Like [`Self::start`], for a job whose policy keeps its own books.
    #[inline]
    pub(crate) fn start_unbooked(&mut self, job: JobId) -> Seat {
        let seat = self.progress.take_seat(job);
        self.progress.start(job, seat);
        self.ledger.hold_nothing(seat, job, None);
        seat
    }

    /// Runs a job for which the policy keeps its own books.
    #[inline]
    pub(crate) fn run_unbooked(&mut self, job: JobId) {
        if self.may_place(job) {
            let seat = self.seat_to_place(job);
            self.ledger.hold_nothing(seat, job, None);
        }
    }

    /// The seat of a job that is placed, was when the round began, or has just ended.
    #[inline]
    pub(crate) fn seat(&self, job: JobId) -> Seat {
        self.progress.last_seat(job)
    }

    /// Frees what a placed job holds until [`Self::put_back`], to try out the cluster without it.
    pub(crate) fn lift(&mut self, job: JobId) {
        self.ledger.lift(self.progress.seat(job).expect("only a placed job is lifted"));
    }

    pub(crate) fn put_back(&mut self, job: JobId) {
        self.ledger.put_back(self.progress.seat(job).expect("a lifted job keeps its seat"));
    }

    /// Whether the placement would take the job now. Leaves its answer in `self.layout`.
    #[inline(always)]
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

    /// Every job before this one arrived in an earlier round, and none from it on.
    #[inline]
    pub(crate) fn first_arrival(&self) -> JobId {
        JobId(self.arrivals.start)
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
}
