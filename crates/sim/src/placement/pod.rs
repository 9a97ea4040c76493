//! Pods, and the room that a node has for them, in thousandths of a GPU.

use super::Tasks;
use crate::WHOLE_GPU;
use crate::cluster::{Cluster, NodeId, Resources};

/// What a job needs of one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Pod {
    /// A GPU counts whatever share of it the pod takes.
    pub need: Resources,
    /// Of each GPU.
    pub share: u32,
}

impl Pod {
    /// So many of a job's workers, with their servers.
    pub fn of(tasks: &Tasks, workers: u32) -> Self {
        let need =
            if workers == tasks.workers { tasks.on_one_node } else { tasks.pair() * workers };
        Self { need, share: if need.gpus == 0 { 0 } else { tasks.gpu_share } }
    }

    #[inline]
    pub fn is_fractional(&self) -> bool {
        self.need.gpus == 1 && self.share < WHOLE_GPU
    }

    #[inline]
    pub fn demand(&self) -> u64 {
        u64::from(self.need.gpus) * u64::from(self.share)
    }
}

/// What is free on a node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Room<'a> {
    /// Its GPUs are the idle ones.
    pub free: Resources,
    /// The share that is held of each GPU. Empty unless the run names GPUs.
    held: &'a [u16],
}

impl<'a> Room<'a> {
    #[inline]
    pub fn on(node: NodeId, cluster: &'a Cluster) -> Self {
        Self { free: cluster.free(node), held: cluster.held_shares(node) }
    }

    /// The free share of each GPU, in the order of their numbers.
    #[inline]
    pub fn shares(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.held.iter().map(|&held| WHOLE_GPU - u32::from(held))
    }

    /// Those of the GPUs that are neither idle nor full.
    #[inline]
    pub fn partial_shares(&self) -> impl Iterator<Item = u32> + use<'a> {
        self.shares().filter(|share| (1..WHOLE_GPU).contains(share))
    }

    #[inline]
    pub fn free_share(&self) -> u64 {
        u64::from(self.free.gpus * WHOLE_GPU + self.partial_shares().sum::<u32>())
    }

    #[inline]
    pub fn has_gpus_for(&self, pod: &Pod) -> bool {
        self.free.gpus >= pod.need.gpus
            || pod.is_fractional() && self.shares().any(|share| share >= pod.share)
    }

    #[inline]
    pub fn holds(&self, pod: &Pod) -> bool {
        self.free.covers(pod.need.without_gpus()) && self.has_gpus_for(pod)
    }
}
