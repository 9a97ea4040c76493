//! A cluster's fragmentation, kept up to date node by node.

use super::{TypicalPods, Usable};
use crate::cluster::{Cluster, Revision, Shape};
use crate::placement::pod::Room;
use crate::{Metric, WHOLE_GPU};

static ALLOCATED: Metric = Metric::real(
    "allocated_share",
    "The share of the GPUs that jobs hold, a fraction counting as just that. Like the next two, it needs `metrics.fragmentation`, and is a mean over the measured period, or the last state of an inflation.",
);
static FRAGMENTATION: Metric = Metric::real(
    "fragmentation_share",
    "The share of the GPUs that is free, but that a typical job of the workload could not use.",
);
static OF_FREE: Metric =
    Metric::real("fragmentation_of_free_share", "The same as a share of what is free.");

pub(crate) static METRICS: &[&Metric] = &[&ALLOCATED, &FRAGMENTATION, &OF_FREE];

/// In GPUs, or summed over time in GPU-seconds.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Shares {
    free: f64,
    unusable: f64,
}

impl Shares {
    pub fn add(&mut self, gpus: Self, elapsed_s: f64) {
        self.free += gpus.free * elapsed_s;
        self.unusable += gpus.unusable * elapsed_s;
    }

    /// The last is NaN if nothing is free.
    pub fn metrics(self, capacity: f64) -> [(&'static Metric, f64); 3] {
        [
            (&ALLOCATED, (capacity - self.free) / capacity),
            (&FRAGMENTATION, self.unusable / capacity),
            (&OF_FREE, self.unusable / self.free),
        ]
    }
}

#[derive(Clone, Copy, Default)]
struct NodeShares {
    free: u64,
    usable: u64,
}

pub(crate) struct Gauge {
    usable: Usable,
    seen: Revision,
    nodes: Vec<NodeShares>,
    total_free: u64,
    total_usable: u128,
}

impl Gauge {
    pub fn new(typical: TypicalPods, shape: &Shape) -> Self {
        Self {
            usable: Usable::new(typical, shape),
            seen: Revision::default(),
            nodes: vec![NodeShares::default(); shape.nodes as usize],
            total_free: 0,
            total_usable: 0,
        }
    }

    pub fn typical(&self) -> &TypicalPods {
        &self.usable.typical
    }

    #[inline(never)]
    pub fn read(&mut self, cluster: &Cluster) -> Shares {
        for node in cluster.changed_since(&mut self.seen) {
            let room = Room::on(node, cluster);
            let new = NodeShares { free: room.free_share(), usable: self.usable.on(node, &room) };
            let old = std::mem::replace(&mut self.nodes[node.index()], new);
            self.total_free = self.total_free + new.free - old.free;
            self.total_usable = self.total_usable + u128::from(new.usable) - u128::from(old.usable);
        }
        let weighted_free = u128::from(self.total_free) * u128::from(self.typical().total());
        Shares {
            free: self.total_free as f64 / f64::from(WHOLE_GPU),
            unusable: self.typical().as_gpus(weighted_free - self.total_usable),
        }
    }
}
