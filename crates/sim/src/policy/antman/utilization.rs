//! How much of each GPU is in use, and which GPUs are open to opportunistic jobs.

use crate::collections::{MaxTree, MinTree};
use crate::policy::Start;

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
}

impl Utilization {
    pub fn new(start: &Start, measure: Measure, threshold: f64) -> Self {
        let shape = start.shape;
        let gpus = (0..shape.switches())
            .map(|switch| shape.nodes_under(switch).len() as u32 * shape.node.gpus);
        let shares = start.workload.models.iter().map(|model| match measure {
            Measure::Fixed => Shares {
                on_reserving: FIXED_GUARANTEED - FIXED_ON_START,
                on_starting: FIXED_ON_START,
                as_holder: FIXED_GUARANTEED,
                as_guest: FIXED_OPPORTUNISTIC,
            },
            Measure::Profile => {
                // A model without stages is one that no job has.
                let gpu_s = model.stages.map_or(0.0, |stages| stages.gpu_ms / 1000.0);
                let all = ten_thousandths(gpu_s / start.overhead.solo_iteration_s(model)).min(FULL);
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
            gpus_per_switch: shape.nodes_per_switch * shape.node.gpus,
            by_switch: gpus.clone().map(|gpus| MinTree::new(gpus as usize, 0.0)).collect(),
            open: MaxTree::new(gpus, 0),
        }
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
    pub fn add(&mut self, gpu: u32, share: f64) {
        let (switch, index) = self.locate(gpu);
        self.replace(switch, index, self.by_switch[switch].get(index), share);
    }

    /// Adds `share` to the `count` least used GPUs of the first switch that has so many open, and
    /// lists them with what they had.
    pub fn add_to_least(&mut self, count: u32, share: f64, picked: &mut Vec<(u32, f64)>) {
        let switch = self.open.first_at_least(count, 0).expect("the caller has seen an opening");
        let (tree, first) = (&mut self.by_switch[switch], switch as u32 * self.gpus_per_switch);
        picked.clear();
        for left in (0..count).rev() {
            let index = tree.first_least();
            picked.push((first + index as u32, tree.get(index)));
            if left > 0 {
                tree.set(index, f64::INFINITY);
            }
        }
        for &(gpu, before) in &*picked {
            self.replace(switch, (gpu - first) as usize, before, share);
        }
    }

    #[inline]
    pub fn prefetch(&self, gpu: u32) {
        let (switch, index) = self.locate(gpu);
        self.by_switch[switch].prefetch(index);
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
