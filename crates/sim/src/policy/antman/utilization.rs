//! How much of each GPU is in use, and which GPUs are open to opportunistic jobs.

use super::cheapest::Cheapest;
use super::pool::Pool;
use crate::cluster::{Cluster, GpuId, NodeId};
use crate::{Job, Utilization, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    /// Whole ten-thousandths, which floats hold exactly.
    Profile,
    /// A running sum whose rounding drift breaks ties. The published results depend on it.
    Fixed,
}

const FIXED_GUARANTEED: f64 = 0.1;
const FIXED_ON_START: f64 = 0.01;
const FIXED_OPPORTUNISTIC: f64 = 0.9;

/// What a job adds to each of its GPUs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shares {
    pub on_reserving: f64,
    pub on_starting: f64,
    /// Nearly the sum of those two.
    pub running: f64,
}

impl Measure {
    /// In ten-thousandths. It is at least one, so that an idle GPU is less used than any other.
    #[inline]
    pub fn of(self, workload: &Workload, job: &Job, is_holder: bool) -> u32 {
        match (self, is_holder) {
            (Self::Fixed, true) => Utilization::FULL / 10,
            (Self::Fixed, false) => Utilization::FULL / 10 * 9,
            (Self::Profile, _) => {
                let own = workload.utilization(job).expect("antman asks for utilisations");
                own.ten_thousandths().max(1)
            }
        }
    }

    #[inline]
    pub fn shares(self, utilization: u32, is_holder: bool) -> Shares {
        let at_once = |all: f64| Shares { on_reserving: all, on_starting: 0.0, running: all };
        match (self, is_holder) {
            (Self::Fixed, true) => Shares {
                on_reserving: FIXED_GUARANTEED - FIXED_ON_START,
                on_starting: FIXED_ON_START,
                running: FIXED_GUARANTEED,
            },
            (Self::Fixed, false) => at_once(FIXED_OPPORTUNISTIC),
            (Self::Profile, _) => at_once(utilization.into()),
        }
    }

    /// Only an idle GPU is below this.
    pub fn least(self) -> f64 {
        match self {
            Self::Profile => 1.0,
            Self::Fixed => 1e-9,
        }
    }
}

pub(super) struct Utilizations {
    threshold: f64,
    pub takes_least_used: bool,
    pub gpus: Pool,
    /// `None` where guaranteed jobs take the first GPUs.
    pub unowned: Option<Unowned>,
}

/// The GPUs without an owner, by node.
pub(super) struct Unowned {
    per_node: u32,
    pub nodes: Cheapest,
    /// The total utilisation of each node that has the most GPUs that a node can, all unowned.
    pub whole_nodes: Pool,
}

impl Utilizations {
    pub fn new(measure: Measure, threshold: f64, takes_least_used: bool) -> Self {
        let threshold = match measure {
            Measure::Profile => (threshold * f64::from(Utilization::FULL) + 0.5).floor(),
            Measure::Fixed => threshold,
        };
        Self {
            // However small the threshold, an idle GPU is below it.
            threshold: threshold.max(measure.least()),
            takes_least_used,
            gpus: Pool::new(0, 0, 0.0, false),
            unowned: None,
        }
    }

    /// Makes every GPU of the cluster idle.
    pub fn start_over(&mut self, cluster: &Cluster) {
        let shape = cluster.shape();
        let per_node = cluster.gpus_per_node();
        let per_switch = shape.nodes_per_switch.saturating_mul(per_node);
        self.gpus =
            Pool::new(shape.nodes * per_node, per_switch, self.threshold, self.takes_least_used);
        for gpu in (0..shape.nodes).flat_map(|node| cluster.gpus_of(NodeId(node))) {
            self.gpus.update(gpu.0, |_| 0.0);
        }
        self.unowned = self.takes_least_used.then(|| Unowned {
            per_node,
            nodes: Cheapest::new(shape.nodes as usize),
            whole_nodes: Pool::new(shape.nodes, shape.nodes_per_switch, f64::INFINITY, true),
        });
    }

    /// A GPU's owner changes only together with its utilisation, so this call covers both.
    #[inline(always)]
    pub fn update(&mut self, gpus: &[GpuId], change: impl Fn(f64) -> f64) {
        self.gpus.update_all(gpus, change);
        if self.unowned.is_some() {
            gpus.iter().for_each(|&gpu| self.touch(gpu));
        }
    }

    /// Follows a change in [`Self::gpus`], unless the GPU has an owner before and after it.
    #[inline]
    pub fn touch(&mut self, gpu: GpuId) {
        if let Some(unowned) = &mut self.unowned {
            unowned.nodes.touch((gpu.0 / unowned.per_node) as usize);
        }
    }

    #[inline]
    pub fn prefetch(&self, gpu: GpuId, node: NodeId) {
        self.gpus.prefetch(gpu.0);
        if let Some(unowned) = &self.unowned {
            unowned.nodes.prefetch(node.index());
            unowned.whole_nodes.prefetch(node.0);
        }
    }
}

impl Unowned {
    /// Prepares for a search for `count` GPUs of one node, or for whole nodes.
    pub fn refresh(&mut self, cluster: &Cluster, gpus: &Pool, count: u32) {
        self.nodes.refresh(count as usize, |node, _, values| {
            values.extend(cluster.free_gpus_of(NodeId(node as u32)).map(|gpu| gpus.get(gpu.0)));
            values.sort_unstable_by(f64::total_cmp);
            let is_whole = values.len() == self.per_node as usize;
            let total = if is_whole { values.iter().sum() } else { f64::INFINITY };
            self.whole_nodes.update(node as u32, |_| total);
        });
    }
}
