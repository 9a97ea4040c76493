//! What the cluster did between rounds: the integrals behind the metrics, and the timeline.

use std::ops::Range;

use super::Round;
use super::backlog::Backlog;
use super::computing::Computing;
use crate::cluster::{MAX_GPUS_PER_NODE, MAX_NODES};
use crate::placement::fragmentation::{Gauge, Shares};
use crate::{JobId, Period, RunError, Time, TimelineSample};

const MAX_TIMELINE_SAMPLES: usize = 10_000_000;

/// So a count of GPUs can be converted as a signed number, which takes fewer instructions.
const _: () = assert!(MAX_NODES * MAX_GPUS_PER_NODE <= i32::MAX as u32);

/// The figures of the cluster, from the start of the measured period.
#[derive(Clone, Copy, Default)]
pub(crate) struct Integrals {
    pub busy_gpu_s: f64,
    pub capacity_gpu_s: f64,
    pub fragmented_gpu_s: f64,
    /// Only in a run that measures fragmentation.
    pub shares_s: Option<Shares>,
    pub node_s: f64,
    /// Summed over nodes.
    pub load_tenths_s: f64,
    pub peak_load_tenths: u64,
}

/// The same for one group.
#[derive(Clone, Copy, Default)]
pub(crate) struct GroupUsage {
    pub busy_gpu_s: f64,
    pub capacity_gpu_s: f64,
}

pub(super) struct Usage {
    /// Empty unless the ledger tallies groups.
    pub by_group: Vec<GroupUsage>,
    pub period: Period,
    /// For each ended job, the integral over its life of the number of unfinished jobs.
    pub crowding_s: Vec<f64>,
    pub timeline: Vec<TimelineSample>,
    pub backlog: Backlog,
    pub computing: Computing,
    pub unfinished_jobs: u32,
    /// Those that have yet to arrive included.
    pub unfinished_measured_jobs: usize,
    measured: Range<usize>,
    so_far: Integrals,
    at_period_end: Option<Integrals>,
    /// The period begins and ends, and the backlog is sampled, when certain jobs arrive.
    next_mark: usize,
    unfinished_job_s: f64,
    up_nodes: NodeTime,
    down_nodes: NodeTime,
    timeline_s: Option<f64>,
    gauge: Option<Box<Gauge>>,
    /// Whether there is a timeline, a gauge or a tally of groups.
    follows_details: bool,
}

/// The integral of a number of nodes over the measured period.
struct NodeTime {
    nodes: u32,
    /// Up to the last time that the number changed.
    node_s: f64,
    since: Time,
}

impl NodeTime {
    fn add(&mut self, change: i32, period: Period, now: Time) {
        self.node_s = self.until(period, now);
        self.since = now;
        self.nodes = self.nodes.strict_add_signed(change);
    }

    fn until(&self, period: Period, now: Time) -> f64 {
        self.node_s + f64::from(self.nodes) * period.overlap_s(self.since, now)
    }
}

impl Usage {
    pub fn new(
        round: &Round,
        mean_speed: f64,
        timeline_s: Option<f64>,
        gauge: Option<Box<Gauge>>,
    ) -> Self {
        let measured = round.workload.measured_jobs();
        Self {
            by_group: round
                .ledger
                .groups
                .iter()
                .flat_map(|tally| &tally.by_group)
                .map(|_| GroupUsage::default())
                .collect(),
            period: round.workload.measured_period(),
            crowding_s: Vec::with_capacity(round.workload.jobs.len()),
            timeline: Vec::new(),
            backlog: Backlog::default(),
            computing: Computing::new(round, mean_speed),
            unfinished_jobs: 0,
            unfinished_measured_jobs: measured.len(),
            so_far: Integrals::default(),
            at_period_end: None,
            next_mark: measured.start,
            measured,
            unfinished_job_s: 0.0,
            up_nodes: NodeTime { nodes: round.first_nodes, node_s: 0.0, since: round.now() },
            down_nodes: NodeTime { nodes: 0, node_s: 0.0, since: round.now() },
            follows_details: timeline_s.is_some()
                || gauge.is_some()
                || round.ledger.groups.is_some(),
            timeline_s,
            gauge,
        }
    }

    pub fn integrals(&self, round: &Round) -> Integrals {
        let peak_load_tenths = round.ledger.peak_load_tenths;
        let node_s = self.up_nodes.until(self.period, round.now());
        self.at_period_end.unwrap_or(Integrals { peak_load_tenths, node_s, ..self.so_far })
    }

    pub fn add_nodes(&mut self, change: i32, now: Time) {
        self.up_nodes.add(change, self.period, now);
    }

    pub fn add_down_nodes(&mut self, change: i32, now: Time) {
        self.down_nodes.add(change, self.period, now);
    }

    pub fn availability(&self, now: Time) -> f64 {
        let up_s = self.up_nodes.until(self.period, now);
        up_s / (up_s + self.down_nodes.until(self.period, now))
    }

    #[inline]
    pub fn job_arrives(&mut self) {
        self.crowding_s.push(-self.unfinished_job_s);
        self.unfinished_jobs += 1;
    }

    #[inline]
    pub fn job_ends(&mut self, job: JobId) {
        self.crowding_s[job.index()] += self.unfinished_job_s;
        self.unfinished_jobs -= 1;
        self.unfinished_measured_jobs -= usize::from(self.measured.contains(&job.index()));
    }

    #[inline]
    pub fn round_ends(&mut self, round: &mut Round) {
        if self.next_mark < self.crowding_s.len() {
            self.pass_marks(round);
        }
    }

    #[cold]
    fn pass_marks(&mut self, round: &mut Round) {
        if round.now() == self.period.from {
            self.so_far = Integrals::default();
            self.computing.begin_period(round);
            round.ledger.restart_peak_load();
        }
        if round.now() == self.period.until {
            self.at_period_end = Some(self.integrals(round));
            self.computing.end_period(round);
        }
        while self.next_mark < self.crowding_s.len() {
            self.backlog.sample(round.workload, &round.progress);
            self.next_mark = self.backlog.next_sample(round.workload).unwrap_or(usize::MAX);
        }
    }

    /// The state that `round` left lasts until `then`.
    #[inline(always)]
    pub fn pass(&mut self, round: &Round, then: Time) -> Result<(), RunError> {
        let elapsed_s = then - round.now();
        let (busy, fragmented) = round.ledger.busy_and_fragmented_gpus();
        let so_far = &mut self.so_far;
        let integral = |count: u32| f64::from(count.cast_signed()) * elapsed_s;
        so_far.busy_gpu_s += integral(busy);
        so_far.capacity_gpu_s += integral(round.total_gpus());
        so_far.fragmented_gpu_s += integral(fragmented);
        so_far.load_tenths_s += round.ledger.total_load_tenths.cast_signed() as f64 * elapsed_s;
        self.unfinished_job_s += integral(self.unfinished_jobs);
        if self.follows_details { self.pass_in_detail(round, then) } else { Ok(()) }
    }

    #[cold]
    #[inline(never)]
    fn pass_in_detail(&mut self, round: &Round, then: Time) -> Result<(), RunError> {
        if let Some(gauge) = &mut self.gauge {
            let shares = gauge.read(&round.ledger.cluster);
            self.so_far.shares_s.get_or_insert_default().add(shares, then - round.now());
        }
        self.pass_in_groups(round, then);
        if self.timeline_s.is_some() { self.sample_before(round, then) } else { Ok(()) }
    }

    fn pass_in_groups(&mut self, round: &Round, then: Time) {
        let elapsed_s = self.period.overlap_s(round.now(), then);
        let groups = round.ledger.groups.iter().flat_map(|tally| &tally.by_group);
        for (usage, gpus) in self.by_group.iter_mut().zip(groups) {
            usage.busy_gpu_s += f64::from(gpus.busy) * elapsed_s;
            usage.capacity_gpu_s += f64::from(gpus.total) * elapsed_s;
        }
    }

    /// Samples the state that `round` left at each step of the timeline before `then`.
    #[cold]
    pub fn sample_before(&mut self, round: &Round, then: Time) -> Result<(), RunError> {
        let Some(step_s) = self.timeline_s else { return Ok(()) };
        let then = then.min(Time(self.period.until.0.next_up()));
        if (then - self.period.from) / step_s > MAX_TIMELINE_SAMPLES as f64 {
            return Err(RunError::OverLimit(format!(
                "the timeline has more than {MAX_TIMELINE_SAMPLES} samples at a step of {step_s} s; raise output.timeline_s"
            )));
        }
        let (busy_gpus, fragmented_gpus) = round.ledger.busy_and_fragmented_gpus();
        let running_jobs = round.progress.seated_jobs() as u32;
        let free_gpus = round.total_gpus() - busy_gpus - fragmented_gpus;
        let waiting_jobs = self.unfinished_jobs - running_jobs;
        loop {
            let time = self.period.from + self.timeline.len() as f64 * step_s;
            if time >= then {
                return Ok(());
            }
            self.timeline.push(TimelineSample {
                time,
                busy_gpus,
                fragmented_gpus,
                free_gpus,
                waiting_jobs,
                running_jobs,
                gpu_utilization: self.computing.share_at(round, time),
            });
        }
    }
}
