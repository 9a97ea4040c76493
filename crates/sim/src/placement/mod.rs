//! Placements decide where a job's workers and parameter servers go, or that it does not fit.

mod best_fit;
mod count;
mod crandom;
mod draft;
mod greedy;
mod layout;
mod random;
mod skew;
mod yarn;

pub use layout::Layout;

use crate::Model;
use crate::cluster::{Cluster, Shape};
use crate::config::{ConfigError, Decl, Settings};

pub(crate) static BUILTIN: &[&PlacementDef] = &[
    &count::COUNT,
    &yarn::YARN,
    &best_fit::BEST_FIT,
    &random::RANDOM,
    &crandom::CRANDOM,
    &greedy::GREEDY,
    &skew::SKEW,
];

/// The job that is to be placed.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Demand<'a> {
    pub gpus: u32,
    pub model: &'a Model,
}

pub trait Placement {
    /// Fills the empty `layout` and returns `true`, or returns `false` if the job does not fit. The
    /// engine checks the layout and charges the nodes. It never offers a job more GPUs than are free.
    fn place(&mut self, demand: &Demand, cluster: &Cluster, layout: &mut Layout) -> bool;

    /// `true` promises that after refusing a job, the placement refuses every job of the same size
    /// and [`variant`](Self::variant) until something is released. A round can then pass over
    /// them all at once.
    fn refusals_are_final(&self, _shape: &Shape) -> bool {
        false
    }

    /// Tells apart the models that the placement treats differently.
    fn variant(&self, _model: &Model) -> u32 {
        0
    }
}

/// Reads a placement's parameters.
pub type ConfigurePlacement = fn(&mut Settings) -> Result<PlacementPlan, ConfigError>;

/// A placement as the [`Registry`](crate::Registry) knows it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PlacementDef {
    pub name: &'static str,
    pub summary: &'static str,
    /// The model version.
    pub version: u32,
    pub params: &'static [&'static Decl],
    pub(crate) configure: ConfigurePlacement,
}

impl PlacementDef {
    pub const fn new(
        name: &'static str,
        summary: &'static str,
        configure: ConfigurePlacement,
    ) -> Self {
        Self { name, summary, version: 1, params: &[], configure }
    }

    /// Every parameter of its own that `configure` may read.
    pub const fn params(self, params: &'static [&'static Decl]) -> Self {
        Self { params, ..self }
    }

    pub const fn version(self, version: u32) -> Self {
        Self { version, ..self }
    }
}

/// The bundles into which the autoscaler cuts a job, so that the placement takes it where the
/// planner does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cut {
    /// Each worker with its server, on any node.
    Workers,
    /// Whole nodes of the largest type, and one bundle for the rest.
    Nodes,
    /// The same, with a job on one node charged as `yarn` charges it.
    Consolidated,
}

type Build = Box<dyn Fn() -> Box<dyn Placement> + Send + Sync>;

/// A configured placement, from which each run builds its own.
pub struct PlacementPlan {
    /// `None` counts GPUs and knows no nodes.
    pub(crate) build: Option<Build>,
    pub(crate) can_hold: fn(&Shape, u32) -> bool,
    /// Whole nodes go to jobs larger than a node, and a smaller job takes the first or the tightest
    /// node that holds it. With sizes that divide each other, a refill is then a matter of counting.
    pub(crate) consolidates: bool,
    pub(crate) reads_footprints: bool,
    pub(crate) scatters: bool,
    /// For models of variant 0, and for the others.
    pub(crate) cuts: [Cut; 2],
}

impl PlacementPlan {
    pub fn new<P: Placement + 'static>(build: impl Fn() -> P + Send + Sync + 'static) -> Self {
        // Of an unknown placement, the least that can be assumed is that it takes whole nodes.
        Self {
            build: Some(Box::new(move || Box::new(build()))),
            cuts: [Cut::Nodes; 2],
            ..Self::counting()
        }
    }

    pub(crate) fn counting() -> Self {
        Self {
            build: None,
            can_hold: |shape, gpus| gpus <= shape.total_gpus(),
            consolidates: false,
            reads_footprints: false,
            scatters: false,
            cuts: [Cut::Workers; 2],
        }
    }

    /// Declares that the placement takes GPUs wherever they are. It gains from that unless the
    /// network has a bandwidth, so a sweep that compares it with others must state one.
    pub fn scatters(self) -> Self {
        Self { scatters: true, cuts: [Cut::Workers; 2], ..self }
    }

    /// Tells whether the empty cluster holds a job of so many GPUs, so that larger ones are refused
    /// before anything runs. By default any job up to the cluster's size is taken to fit.
    pub fn can_hold(self, can_hold: fn(&Shape, u32) -> bool) -> Self {
        Self { can_hold, ..self }
    }

    /// Declares that models' tensors decide placements, so that users are warned of unknown models.
    pub fn reads_footprints(self) -> Self {
        Self { reads_footprints: true, ..self }
    }
}
