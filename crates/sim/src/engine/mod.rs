//! The clock and the ledger: what time it is, how far each job has come, and who holds what.
//!
//! The engine knows no policy. Whoever drives an [`Engine`] takes it through one round for each
//! instant, and lends the [`Round`] to a policy in between. Every member of `Round` is either public
//! or private to this module, so a built-in policy can do nothing that an outside one cannot.

mod backlog;
mod checkpoints;
mod computing;
mod events;
mod gpu_numbers;
mod ledger;
pub(crate) mod network;
mod outages;
pub(crate) mod overhead;
pub(crate) mod packing;
mod prefetch;
mod progress;
mod round;
mod running;
mod seat;
mod slots;
mod speeds;
mod usage;

pub use checkpoints::SaveSchedule;
pub(crate) use checkpoints::{Interval, SaveRules, Spending};
pub use events::{Event, Observer, Place, What};
pub use ledger::Reservation;
pub(crate) use ledger::{Detail, Spread};
pub use round::{JobView, Round, WhatIf};
pub use seat::{BySeat, Seat};
pub(crate) use usage::{GroupUsage, Integrals};

use crate::cluster::Shape;
use crate::placement::fragmentation::Gauge;
use crate::placement::{DemandRule, GpuDetail, Placement};
use crate::{JobId, JobResult, RunError, Time, TimelineSample, Workload};
use network::Bandwidths;
use overhead::Overhead;
use packing::Misfits;
use running::END_TOLERANCE_S;
use usage::Usage;

/// Everything about a run but its policy and workload.
pub(crate) struct Setup {
    pub shape: Shape,
    pub detail: Detail,
    /// `None` unless the detail is [`Detail::Nodes`].
    pub placement: Option<Box<dyn Placement>>,
    pub gpu_detail: GpuDetail,
    pub demand: DemandRule,
    /// For a run that measures fragmentation, which has fixed nodes.
    pub gauge: Option<Box<Gauge>>,
    /// The gauge or the placement asks the cluster which nodes have changed.
    pub follows_changes: bool,
    /// While no such job is unfinished, a count of GPUs decides who fits. `None` if it never does.
    pub misfits: Option<Misfits>,
    pub overhead: Overhead,
    pub bandwidths: Option<Bandwidths>,
    /// `None` for a run without failures or checkpoints.
    pub saves: Option<SaveRules>,
    pub may_preempt: bool,
    pub policy_times_applications: bool,
    /// Ends are noticed only at the multiples of this, and in rounds that have another cause.
    pub step_s: Option<f64>,
}

pub(crate) struct Engine<'a> {
    round: Round<'a>,
    usage: Usage,
    step_s: Option<f64>,
    next_arrival: Time,
}

/// Why a run ended early: a rule that the policy or the placement broke, or something else.
pub(crate) enum Abort {
    Policy(String),
    Placement(String),
    Other(RunError),
}

/// The steps of a round, in order.
impl<'a> Engine<'a> {
    pub fn new(
        mut setup: Setup,
        workload: &'a Workload,
        timeline_s: Option<f64>,
        observer: Option<&'a mut Observer<'a>>,
    ) -> Self {
        let step_s = setup.step_s;
        let mean_speed = speeds::Speeds::new(workload, &setup.shape).mean(&setup.shape);
        let gauge = setup.gauge.take();
        let follows_changes = setup.follows_changes;
        let mut round = Round::new(setup, workload, observer);
        if follows_changes {
            round.ledger.cluster.follow_changes();
        }
        Self {
            usage: Usage::new(&round, mean_speed, timeline_s, gauge),
            round,
            step_s,
            next_arrival: submit_time(workload, 0),
        }
    }

    /// The next arrival, end or round that the policy has asked for.
    #[inline(always)]
    pub fn next_event(&self) -> Time {
        let mut end = self.round.progress.next_end();
        if let Some(step_s) = self.step_s {
            std::hint::cold_path();
            end = (end + -END_TOLERANCE_S)
                .next_multiple(step_s)
                .max(self.now().multiple_after(step_s));
        }
        self.next_arrival.min(end).min(self.round.wake)
    }

    /// Moves the clock, and frees what the jobs that end then held.
    #[inline(always)]
    pub fn advance(&mut self, now: Time) -> Result<(), RunError> {
        let round = &mut self.round;
        self.usage.pass(round, now)?;
        round.ended.clear();
        round.progress.advance(now);
        while let Some((job, seat)) = round.progress.end_due_job() {
            round.ledger.release(seat);
            round.ended.push(job);
            self.usage.job_ends(job);
            if round.progress.seated_jobs() >= prefetch::FROM_RUNNING_JOBS {
                prefetch::after_end_in(seat, round, &self.usage);
            }
        }
        if round.ended.len() > 1 {
            std::hint::cold_path();
            round.ended.sort_unstable();
        }
        if let Some(log) = &mut round.log {
            std::hint::cold_path();
            for &job in &round.ended {
                log.emit(now, Some(job), What::Ends);
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn admit_arrivals(&mut self) {
        let round = &mut self.round;
        round.arrivals.start = round.arrivals.end;
        while self.next_arrival <= round.now() {
            let job = JobId(round.arrivals.end);
            self.usage.job_arrives();
            round.progress.admit(round.job(job));
            round.emit(Some(job), What::Arrives);
            round.arrivals.end += 1;
            self.next_arrival = submit_time(round.workload, round.arrivals.end);
        }
        if round.misfits.is_some() {
            round.follow_misfits();
        }
    }

    /// Whether a job has arrived or ended in this round, or the policy has asked for it.
    pub fn has_news(&self) -> bool {
        !self.round.arrivals.is_empty()
            || !self.round.ended.is_empty()
            || self.round.wake <= self.now()
    }

    /// Lets a policy decide, then starts, moves and stops jobs to match.
    #[inline(always)]
    pub fn decide(&mut self, policy: impl FnOnce(&mut Round<'a>)) {
        self.round.wake = Time::NEVER;
        self.round.moves.moved.clear();
        policy(&mut self.round);
        self.round.commit();
        self.round.nodes_changed = false;
        while let Some((job, iterations_left)) = self.round.cut_short.pop() {
            self.usage.job_ends(job);
            self.usage.computing.abandon(self.round.job(job), iterations_left);
        }
    }

    #[inline(always)]
    pub fn close_round(&mut self) -> Result<(), Abort> {
        let round = &mut self.round;
        round.close();
        self.usage.round_ends(round);
        if round.fault.is_none() { Ok(()) } else { round.fault.take().map_or(Ok(()), Err) }
    }

    /// Completes the timeline and the results of the unfinished jobs.
    pub fn stop(&mut self) -> Result<(), RunError> {
        self.usage.sample_before(&self.round, Time(self.now().0.next_up()))?;
        self.round.progress.close(self.round.workload.measured_jobs().end);
        Ok(())
    }

    pub fn into_results(self) -> (Vec<JobResult>, Vec<TimelineSample>) {
        (self.round.progress.results, self.usage.timeline)
    }
}

/// What the loop and the metrics need to know.
impl<'a> Engine<'a> {
    #[inline]
    pub fn round(&self) -> &Round<'a> {
        &self.round
    }

    #[inline]
    pub fn now(&self) -> Time {
        self.round.now()
    }

    #[inline]
    pub fn next_arrival(&self) -> Time {
        self.next_arrival
    }

    /// The round that the policy last asked for.
    pub fn policy_wake(&self) -> Time {
        self.round.wake
    }

    /// Those that have yet to arrive included.
    #[inline]
    pub fn unfinished_measured_jobs(&self) -> usize {
        self.usage.unfinished_measured_jobs
    }

    /// Whether no job gets work done between now and `then`.
    #[cold]
    #[inline(never)]
    pub fn idles_until(&self, then: Time) -> bool {
        !self.round.progress.works_until(then)
    }

    pub fn detail(&self) -> Detail {
        self.round.ledger.detail
    }

    /// Whether jobs stay on their nodes, so that there are moves to count.
    pub fn counts_moves(&self) -> bool {
        self.round.keeps_nodes
    }

    /// For the jobs that have arrived.
    pub fn results(&self) -> &[JobResult] {
        &self.round.progress.results
    }

    pub fn spreads(&self) -> &[Spread] {
        &self.round.ledger.spreads
    }

    pub fn integrals(&self) -> Integrals {
        self.usage.integrals(&self.round)
    }

    /// For each of so many `groups`. Empty if there are several and jobs are on no nodes.
    pub fn group_usage(&self, groups: usize) -> Vec<GroupUsage> {
        if groups > 1 {
            return self.usage.by_group.clone();
        }
        let Integrals { busy_gpu_s, capacity_gpu_s, .. } = self.integrals();
        vec![GroupUsage { busy_gpu_s, capacity_gpu_s }]
    }

    /// The position of the group in which a job was last placed.
    pub fn last_group(&self, job: usize) -> usize {
        self.round.ledger.groups.as_ref().map_or(0, |tally| tally.group_of[job].into())
    }

    /// The GPU time that went into computing. NaN if a job has no utilisation.
    pub fn computing_gpu_s(&self) -> f64 {
        self.usage.computing.busy_gpu_s(&self.round)
    }

    /// How much of the measured period has passed.
    pub fn measured_s(&self) -> f64 {
        self.usage.period.overlap_s(self.usage.period.from, self.now())
    }

    /// For each ended job, the integral over its life of the number of unfinished jobs.
    pub fn take_crowding_s(&mut self) -> Vec<f64> {
        std::mem::take(&mut self.usage.crowding_s)
    }

    pub fn backlog(&self) -> &backlog::Backlog {
        &self.usage.backlog
    }
}

#[inline]
fn submit_time(workload: &Workload, job: u32) -> Time {
    workload.jobs.get(job as usize).map_or(Time::NEVER, |job| job.submit)
}
