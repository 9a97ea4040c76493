//! How a policy is declared, configured and built.

use std::ops::Range;

use super::Policy;
use crate::cluster::Shape;
use crate::config::{ConfigError, Decl, Settings};
use crate::engine::overhead::Overhead;
use crate::{Breakdown, Job, JobClasses, Metric, Needs, Workload, WorkloadFacts};

/// Reads a policy's parameters. Whatever it reads enters the run's hash.
pub type ConfigurePolicy = fn(&mut Settings, &WorkloadFacts) -> Result<PolicyPlan, ConfigError>;

/// A policy as the [`Registry`](crate::Registry) knows it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PolicyDef {
    pub name: &'static str,
    pub summary: &'static str,
    pub aliases: &'static [&'static str],
    /// The model version.
    pub version: u32,
    pub params: &'static [&'static Decl],
    pub metrics: &'static [&'static Metric],
    pub(crate) configure: ConfigurePolicy,
}

impl PolicyDef {
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        configure: ConfigurePolicy,
    ) -> Self {
        Self { name, summary, aliases: &[], version: 1, params: &[], metrics: &[], configure }
    }

    /// Every parameter of its own that `configure` may read.
    pub const fn params(self, params: &'static [&'static Decl]) -> Self {
        Self { params, ..self }
    }

    /// Every metric that [`Policy::report`] may add.
    pub const fn metrics(self, metrics: &'static [&'static Metric]) -> Self {
        Self { metrics, ..self }
    }

    pub const fn aliases(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    pub const fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }
}

/// What is known when a run starts.
#[non_exhaustive]
pub struct Start<'a> {
    pub workload: &'a Workload,
    pub shape: Shape,
    pub(crate) overhead: Overhead,
    /// Once its restart is paid, a running job loses one second of remaining time per second.
    pub(crate) steady: bool,
}

impl Start<'_> {
    pub fn solo_iteration_s(&self, job: &Job) -> f64 {
        self.overhead.solo_iteration_s(self.workload.model(job))
    }

    /// How long the job runs when alone.
    pub fn duration_s(&self, job: &Job) -> f64 {
        job.iterations * self.solo_iteration_s(job)
    }
}

/// Where a policy's jobs find room.
pub(crate) enum Room {
    /// With the placement that the spec chooses.
    Placement,
    /// Among the cluster's GPUs, whatever their switches, CPUs and memory.
    AnyGpus,
    /// On nodes, by the policy's own rule. The function tells which sizes the empty cluster holds.
    OwnNodes(CanHold),
}

pub(crate) type CanHold = Box<dyn Fn(&Shape, u32) -> bool + Send + Sync>;
type Build = Box<dyn Fn(&Start) -> Box<dyn Policy> + Send + Sync>;

/// A configured policy, from which each run builds its own.
pub struct PolicyPlan {
    pub(crate) build: Build,
    pub(crate) room: Room,
    pub(crate) preempts: bool,
    /// Every round's result is that of clearing the cluster and placing jobs one after the other.
    pub(crate) refills: bool,
    /// A waiting job that does not fit holds up all those behind it.
    pub(crate) in_order: bool,
    /// Bandwidths apply to its jobs.
    pub(crate) networked: bool,
    pub(crate) needs: Needs,
    /// Rough time per job, `fifo` being 1.
    pub(crate) cost: f64,
}

impl PolicyPlan {
    /// A policy that uses the spec's placement and may preempt.
    pub fn new<P: Policy + 'static>(build: impl Fn(&Start) -> P + Send + Sync + 'static) -> Self {
        Self::boxed(move |start| Box::new(build(start)))
    }

    pub(crate) fn boxed(build: impl Fn(&Start) -> Box<dyn Policy> + Send + Sync + 'static) -> Self {
        Self {
            build: Box::new(build),
            room: Room::Placement,
            preempts: true,
            refills: false,
            in_order: false,
            networked: true,
            needs: Needs::default(),
            cost: 1.0,
        }
    }

    /// Promises never to preempt, so that runs that differ only in restart costs become one.
    pub fn never_preempts(self) -> Self {
        Self { preempts: false, ..self }
    }

    /// Asks that every job have stage times, drawn from the profiles where the trace has none.
    pub fn needs_stages(mut self) -> Self {
        self.needs.stages = true;
        self
    }

    pub(crate) fn refills(self) -> Self {
        Self { refills: true, cost: self.cost.max(4.0), ..self }
    }

    pub(crate) fn in_order(self) -> Self {
        Self { in_order: true, ..self }
    }

    pub(crate) fn room(self, room: Room) -> Self {
        Self { room, ..self }
    }

    pub(crate) fn cost(self, cost: f64) -> Self {
        Self { cost, ..self }
    }
}

/// Collects the figures that a policy adds to a finished run.
pub struct Report {
    pub(crate) metrics: Vec<(&'static Metric, f64)>,
    pub(crate) breakdowns: Vec<Breakdown>,
    pub(crate) classes: Option<JobClasses>,
    pub(crate) sampled_jobs: Range<usize>,
}

impl Report {
    /// A value that is not finite is left out, and so is null in the tables.
    pub fn metric(&mut self, metric: &'static Metric, value: f64) {
        if value.is_finite() {
            self.metrics.push((metric, value));
        }
    }

    /// A figure for one `group` (such as `ann`) of the kind `by` (such as `user`).
    pub fn breakdown(&mut self, by: &'static str, group: &str, metric: &'static str, value: f64) {
        if value.is_finite() {
            self.breakdowns.push(Breakdown { by, group: group.to_owned(), metric, value });
        }
    }

    /// Says which class each job was in, for the table of jobs.
    pub fn classes(&mut self, classes: JobClasses) {
        self.classes = Some(classes);
    }

    /// The positions of the jobs that per-job statistics cover: the measured ones after the warm-up.
    pub fn sampled_jobs(&self) -> Range<usize> {
        self.sampled_jobs.clone()
    }
}
