//! How much of each GPU is in use, and which GPUs are open to opportunistic jobs.

use crate::Workload;
use crate::cluster::{Cluster, GpuId, NodeId};
use crate::collections::{MaxTree, MinTree};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Measure {
    /// Whole ten-thousandths, which floats hold exactly.
    Profile,
    /// A running sum whose rounding drift breaks ties. The published results depend on it.
    Fixed,
}

const FULL: f64 = 10_000.0;
const FIXED_GUARANTEED: f64 = 0.1;
const FIXED_ON_START: f64 = 0.01;
const FIXED_OPPORTUNISTIC: f64 = 0.9;

/// What a job of one model adds to each of its GPUs.
#[derive(Clone, Copy, Debug)]
pub(super) struct Shares {
    pub on_reserving: f64,
    pub on_starting: f64,
    /// Nearly the sum of those two.
    pub as_holder: f64,
    pub as_guest: f64,
}

pub(super) struct Utilization {
    threshold: f64,
    /// By model.
    shares: Vec<Shares>,
    gpus_per_switch: u32,
    by_switch: Vec<MinTree>,
    /// For each switch, its GPUs below the threshold.
    open: MaxTree<u32>,
    /// The GPUs that a search has set aside, each with its utilisation.
    seen: Vec<(usize, f64)>,
}

impl Utilization {
    pub fn new(workload: &Workload, measure: Measure, threshold: f64) -> Self {
        let shares = workload.models.iter().map(|model| match measure {
            Measure::Fixed => Shares {
                on_reserving: FIXED_GUARANTEED - FIXED_ON_START,
                on_starting: FIXED_ON_START,
                as_holder: FIXED_GUARANTEED,
                as_guest: FIXED_OPPORTUNISTIC,
            },
            Measure::Profile => {
                // A model without stages is one that no job has.
                let gpu_s = model.stages.map_or(0.0, |stages| stages.gpu_ms / 1000.0);
                let all = ten_thousandths(gpu_s / (model.iteration_ms / 1000.0)).min(FULL);
                Shares { on_reserving: all, on_starting: 0.0, as_holder: all, as_guest: all }
            }
        });
        Self {
            // However small the threshold, an idle GPU is below it.
            threshold: match measure {
                Measure::Profile => ten_thousandths(threshold).max(1.0),
                Measure::Fixed => threshold.max(1e-9),
            },
            shares: shares.collect(),
            gpus_per_switch: 0,
            by_switch: Vec::new(),
            open: MaxTree::new(std::iter::empty(), 0),
            seen: Vec::new(),
        }
    }

    /// Makes every GPU of the cluster idle.
    pub fn start_over(&mut self, cluster: &Cluster) {
        let (shape, per_node) = (cluster.shape(), cluster.gpus_per_node());
        self.gpus_per_switch = shape.nodes_per_switch.saturating_mul(per_node);
        self.by_switch.clear();
        let mut open = Vec::new();
        for nodes in cluster.switches().map(|switch| shape.nodes_under(switch)) {
            let mut tree = MinTree::new(nodes.len() * per_node as usize, f64::INFINITY);
            let mut gpus = 0;
            for gpu in nodes.clone().flat_map(|node| cluster.gpus_of(NodeId(node))) {
                tree.set((gpu.0 - nodes.start * per_node) as usize, 0.0);
                gpus += 1;
            }
            self.by_switch.push(tree);
            open.push(gpus);
        }
        self.open = MaxTree::new(open.into_iter(), 0);
    }

    #[inline]
    pub fn shares(&self, model: u32) -> Shares {
        self.shares[model as usize]
    }

    /// The most GPUs that an opportunistic job could get now.
    #[inline]
    pub fn largest_opening(&self) -> u32 {
        self.open.max()
    }

    #[inline]
    pub fn add(&mut self, gpu: GpuId, share: f64) {
        let (switch, index) = self.locate(gpu.0);
        self.replace(switch, index, self.by_switch[switch].get(index), share);
    }

    /// Adds `share` to the `count` least used GPUs of the first switch that has so many open, and
    /// lists them. It passes over a GPU unless that `has_room` beside those picked before it.
    pub fn add_to_least(
        &mut self,
        count: u32,
        share: f64,
        has_room: impl Fn(GpuId, &[GpuId]) -> bool,
        picked: &mut Vec<GpuId>,
    ) -> bool {
        let mut from = 0;
        while let Some(switch) = self.open.first_at_least(count, from) {
            let (tree, first) = (&mut self.by_switch[switch], switch as u32 * self.gpus_per_switch);
            picked.clear();
            self.seen.clear();
            while self.seen.len() < self.open.get(switch) as usize {
                let index = tree.first_least();
                self.seen.push((index, tree.get(index)));
                let gpu = GpuId(first + index as u32);
                if has_room(gpu, picked) {
                    picked.push(gpu);
                }
                if picked.len() == count as usize {
                    break;
                }
                tree.set(index, f64::INFINITY);
            }
            let is_found = picked.len() == count as usize;
            let mut taken = picked.iter().filter(|_| is_found).peekable();
            for at in 0..self.seen.len() {
                let (index, before) = self.seen[at];
                let is_taken = taken.next_if(|gpu| gpu.0 == first + index as u32).is_some();
                self.replace(switch, index, before, if is_taken { share } else { 0.0 });
            }
            if is_found {
                return true;
            }
            from = switch + 1;
        }
        false
    }

    #[inline]
    fn locate(&self, gpu: u32) -> (usize, usize) {
        let switch = if gpu < self.gpus_per_switch { 0 } else { gpu / self.gpus_per_switch };
        (switch as usize, (gpu - switch * self.gpus_per_switch) as usize)
    }

    #[inline]
    fn replace(&mut self, switch: usize, index: usize, before: f64, share: f64) {
        let after = before + share;
        self.by_switch[switch].set(index, after);
        let is_open = |utilization: f64| u32::from(utilization < self.threshold);
        if is_open(before) != is_open(after) {
            self.open.set(switch, self.open.get(switch) + is_open(after) - is_open(before));
        }
    }
}

fn ten_thousandths(fraction: f64) -> f64 {
    (fraction * FULL + 0.5).floor()
}
