//! `skew`: consolidates only the jobs that suffer from being spread (after Tiresias, NSDI 2019).
//!
//! One large tensor sits on one server, whose node then talks to every worker elsewhere. Such jobs
//! are placed as by `yarn`. The others take any free GPUs, the fullest nodes first, which leaves
//! whole nodes for the jobs that need them.

use super::yarn::{self, Consolidating, FirstFit};
use super::{Cut, Demand, Layout, Placement, PlacementDef, PlacementPlan};
use crate::Model;
use crate::cluster::{Cluster, Resources, Shape, traffic};
use crate::config::{Kind, Param};

static THRESHOLD: Param<f64> = Param::float(
    "skew.threshold",
    Kind::FRACTION,
    0.5,
    "A job is consolidated when its largest tensor is at least this share of its model.",
);

pub(super) static SKEW: PlacementDef = PlacementDef::new(
    "skew",
    "yarn for jobs with one dominant tensor, any free GPUs for the others.",
    |settings| {
        let threshold = settings.get(&THRESHOLD);
        // A size is accepted only if it fits whatever the model.
        let can_hold = |shape: &Shape, gpus| {
            yarn::can_hold(shape, gpus) && super::draft::holds_pairs(shape, gpus)
        };
        let plan =
            PlacementPlan::new(move || Skew { threshold }).can_hold(can_hold).reads_footprints();
        Ok(PlacementPlan { scatters: true, cuts: [Cut::Workers, Cut::Consolidated], ..plan })
    },
)
.params(&[&THRESHOLD.decl]);

struct Skew {
    threshold: f64,
}

impl Skew {
    fn is_skewed(&self, model: &Model) -> bool {
        let largest = model.footprint.tensors.iter().copied().max().unwrap_or(0);
        f64::from(largest) >= self.threshold * traffic::model_size(model) as f64
    }
}

impl Placement for Skew {
    fn place(&mut self, demand: &Demand, cluster: &Cluster, layout: &mut Layout) -> bool {
        if self.is_skewed(demand.model) {
            return Consolidating::<FirstFit>::default().place(demand, cluster, layout);
        }
        let pair = Resources::pair(demand.gpus);
        let mut left = demand.gpus;
        cluster.tightest_first(pair, cluster.all()).any(|node| {
            let workers = cluster.free(node).room_for(pair).min(left);
            layout.add_workers(node, workers);
            left -= workers;
            left == 0
        })
    }

    fn refusals_are_final(&self, _: &Shape) -> bool {
        true
    }

    fn variant(&self, model: &Model) -> u32 {
        self.is_skewed(model).into()
    }
}
