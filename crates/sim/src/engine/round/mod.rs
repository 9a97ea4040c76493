//! What a policy sees and decides in one round.

mod batch;
mod commit;
mod counting;
mod decisions;
mod guests;
mod moves;
mod outages;
mod paces;
mod search;
mod trainings;
mod turns;
mod view;

use std::ops::Range;

pub use search::WhatIf;
pub use view::JobView;

use super::events::{EventLog, What};
use super::ledger::{Detail, Ledger};
use super::network::Network;
use super::overhead::OverheadMode;
use super::packing::Misfits;
use super::progress::Progress;
use super::{Abort, Observer, Seat, Setup};
use crate::cluster::{Cluster, GpuId};
use crate::placement::{GpuDetail, Layout};
use crate::{Job, JobId, JobResult, Time, Workload};
use moves::Moves;
use outages::Outages;
use search::Search;
use trainings::Trainings;

/// One instant of a run: elapsed time has been credited, ended jobs are gone and arrivals are in.
///
/// A policy says which jobs are *placed*. When it returns, those run and the others wait; a job that
/// was running and is no longer placed has been preempted. Until then it may place and release
/// freely, to try things out. A running job that is placed again keeps its nodes, unless moving it
/// makes room for another. A decision that breaks a rule fails the run.
pub struct Round<'a> {
    pub(super) workload: &'a Workload,
    pub(super) progress: Progress<'a>,
    pub(super) ledger: Ledger,
    pub(super) log: Option<EventLog<'a>>,
    pub(super) arrivals: Range<u32>,
    pub(super) ended: Vec<JobId>,
    pub(super) outages: Outages,
    /// The jobs that the policy has ended in this round, each with the iterations that it had left.
    pub(super) cut_short: Vec<(JobId, f64)>,
    pub(super) wake: Time,
    pub(super) fault: Option<Abort>,
    pub(super) nodes_changed: bool,
    /// The nodes of the fixed cluster, or of the rented one at the start.
    pub(super) first_nodes: u32,
    /// Running jobs stay on their nodes, and moves are paid for.
    pub(super) keeps_nodes: bool,
    pub(super) moves: Moves,
    /// `None` unless some sizes, and only those, keep a round from counting.
    pub(super) misfits: Option<Misfits>,
    search: Search,
    network: Option<Network>,
    /// `None` unless the workload has applications.
    trainings: Option<Box<Trainings>>,
    /// Jobs that may have to start or stop at the next commit.
    undecided: Vec<(JobId, Seat)>,
    /// Every running job may have to stop.
    cleared: bool,
    may_preempt: bool,
    pub(super) has_guests: bool,
    /// Placed jobs are counted in, and get their nodes at the next commit.
    lays_out_later: bool,
    /// A job that starts may have been suspended, be on GPUs with a speed, or have to save.
    adjusts_starts: bool,
}

impl<'a> Round<'a> {
    pub(super) fn new(
        setup: Setup,
        workload: &'a Workload,
        observer: Option<&'a mut Observer<'a>>,
    ) -> Self {
        let mut progress = Progress::new(workload, &setup.overhead, &setup.shape);
        let saves = setup.saves.is_some();
        if let Some(rules) = setup.saves {
            progress.save_by(rules);
        }
        let search =
            Search::new(setup.placement, setup.gpu_detail, &setup.demand, &setup.shape, workload);
        let names_gpus = setup.gpu_detail > GpuDetail::PerNode;
        let (first_nodes, adjusts_starts) = (setup.shape.nodes, setup.shape.has_speeds() || saves);
        let mut ledger = Ledger::new(setup.shape, setup.detail, names_gpus, workload.jobs.len());
        if first_nodes == 0 && search.has_bare_servers() {
            // A rented node with only such a server would otherwise seem empty, and be terminated.
            ledger.list_residents();
        }
        let by_count = setup.misfits.is_some();
        let mut round = Self {
            misfits: setup.misfits.filter(|misfits| !misfits.is_empty()),
            workload,
            progress,
            search,
            first_nodes,
            adjusts_starts,
            ledger,
            log: observer.map(|observer| EventLog::new(observer, workload)),
            arrivals: 0..0,
            ended: Vec::new(),
            outages: Outages::default(),
            cut_short: Vec::new(),
            wake: Time::NEVER,
            fault: None,
            nodes_changed: true,
            keeps_nodes: setup.detail == Detail::Nodes
                && setup.overhead.mode != OverheadMode::EveryRound,
            moves: Moves::default(),
            network: setup.bandwidths.map(Network::new),
            trainings: (workload.has_applications())
                .then(|| Trainings::new(workload.jobs.len(), !setup.policy_times_applications)),
            undecided: Vec::new(),
            cleared: false,
            may_preempt: setup.may_preempt,
            has_guests: false,
            lays_out_later: false,
        };
        round.decide_by_count(by_count);
        round
    }

    fn decide_by_count(&mut self, by_count: bool) {
        self.lays_out_later = by_count;
        self.search.only_counts = by_count || self.ledger.detail != Detail::Nodes;
    }

    #[inline]
    pub(super) fn emit(&mut self, job: Option<JobId>, what: What) {
        if let Some(log) = &mut self.log {
            log.emit(self.progress.now, job, what);
        }
    }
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

    /// Every job before this one arrived in an earlier round, and none from it on.
    #[inline]
    pub fn first_arrival(&self) -> JobId {
        JobId(self.arrivals.start)
    }

    /// The jobs that ended in this round, in arrival order. What they held is free again.
    #[inline]
    pub fn ended(&self) -> &[JobId] {
        &self.ended
    }

    /// The running jobs that this round's [commits](Self::commit) have put on other nodes.
    #[inline]
    pub fn moved(&self) -> &[JobId] {
        &self.moves.moved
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

    /// The GPUs of which no job holds any share.
    #[inline]
    pub fn free_gpus(&self) -> u32 {
        self.ledger.free_gpus
    }

    /// `None` when the run only counts GPUs.
    #[inline]
    pub fn cluster(&self) -> Option<&Cluster> {
        (self.ledger.detail == Detail::Nodes).then_some(&self.ledger.cluster)
    }

    /// Whether this is the first round, or nodes have come, gone, failed or been renumbered since
    /// the last.
    #[inline]
    pub fn nodes_changed(&self) -> bool {
        self.nodes_changed
    }

    #[inline]
    pub fn is_placed(&self, job: JobId) -> bool {
        self.progress.seat(job).is_some_and(|seat| self.ledger.holds(seat))
    }

    /// In no particular order.
    pub fn placed_jobs(&self) -> impl Iterator<Item = JobId> + '_ {
        self.ledger.holdings().map(|(_, holding)| holding.claim.job)
    }

    /// Where a job is, as of the last commit if the round [only counts](Self::only_counts). `None`
    /// for one that is on no node.
    pub fn layout(&self, job: JobId) -> Option<Layout> {
        let mut layout = Layout::default();
        self.ledger.write_layout(self.progress.seat(job)?, &mut layout);
        (!layout.workers.is_empty()).then_some(layout)
    }

    /// # Panics
    /// Unless the job is placed, was when the round began, or has just ended or been interrupted.
    #[inline]
    pub fn seat(&self, job: JobId) -> Seat {
        self.progress.last_seat(job).unwrap_or_else(|| self.seat_before_interruption(job))
    }

    /// The GPUs of a job that is placed or has just ended, in a run that names GPUs.
    #[inline]
    pub fn gpus_of(&self, seat: Seat) -> &[GpuId] {
        self.ledger.gpus_of(seat)
    }

    /// The jobs on a GPU, in no particular order, in a run that names GPUs.
    #[inline]
    pub fn seats_on(&self, gpu: GpuId) -> &[Seat] {
        self.ledger.seats_on(gpu)
    }

    #[inline]
    pub fn has_ended(&self, job: JobId) -> bool {
        self.progress.has_ended(job)
    }

    /// What has become of a job that has arrived. Complete once it has ended.
    #[inline]
    pub fn result(&self, job: JobId) -> &JobResult {
        &self.progress.results[job.index()]
    }

    #[inline]
    pub fn solo_iteration_s(&self, job: JobId) -> f64 {
        self.progress.solo_iteration_s(job)
    }

    /// The same for any job of a model, by its index.
    #[inline]
    pub fn model_iteration_s(&self, model: u32) -> f64 {
        self.progress.model_iteration_s(model)
    }

    #[inline(always)]
    pub fn iterations_left(&self, job: JobId) -> f64 {
        self.progress.iterations_left(job)
    }

    /// How long the job's remaining work takes at solo speed.
    #[inline(always)]
    pub fn remaining_s(&self, job: JobId) -> f64 {
        self.progress.remaining_s(job)
    }

    /// How many times as fast as its trace says a job computes in the group at this position of the
    /// cluster's shape.
    #[inline]
    pub fn speed(&self, job: JobId, group: usize) -> f64 {
        self.progress.speeds.of(job, group)
    }

    /// Seconds run so far, overhead included.
    #[inline]
    pub fn run_s(&self, job: JobId) -> f64 {
        self.progress.run_s(job)
    }

    /// [`Self::iterations_left`] and [`Self::run_s`] in one look-up. `None` unless the job is running.
    #[inline(always)]
    pub fn running_progress(&self, job: JobId) -> Option<(f64, f64)> {
        self.progress.of_running(job)
    }

    /// The job's own restart cost; 0 when overhead is off.
    #[inline]
    pub fn restart_s(&self, job: JobId) -> f64 {
        self.progress.restart_s(job)
    }

    /// When a running job ends if nothing changes. [`Time::NEVER`] for any other.
    #[inline]
    pub fn expected_end(&self, job: JobId) -> Time {
        self.progress.running_job(job).map_or(Time::NEVER, |running| running.end)
    }

    /// The running job that is expected to end first, so that a policy can fetch its records into
    /// the cache. `None` under the overhead mode `every-round`.
    #[inline]
    pub fn next_to_end(&self) -> Option<Seat> {
        self.progress.ending_first()
    }

    /// Fetches into the cache what a change of a running job's pace will touch.
    #[inline]
    pub fn prefetch(&self, seat: Seat) {
        self.progress.prefetch_seat(seat);
    }

    /// A time from which a running job has paid for its restart. [`Time::NEVER`] for any other.
    #[inline]
    pub fn works_from(&self, job: JobId) -> Time {
        self.progress.running_job(job).map_or(Time::NEVER, |running| running.works_from())
    }
}
