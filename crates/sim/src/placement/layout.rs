//! Where a job's tasks are.

use crate::cluster::{GpuId, NodeId};

/// Where a job's tasks go.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub(crate) workers: Vec<(NodeId, u32)>,
    pub(crate) servers: Vec<NodeId>,
    /// In the order of the workers. Empty for the lowest free ones.
    pub(crate) gpus: Vec<GpuId>,
    /// `None` for the share that the job asks for.
    pub(crate) gpu_share: Option<u32>,
}

impl Layout {
    /// A node may be named more than once.
    #[inline]
    pub fn add_workers(&mut self, node: NodeId, count: u32) {
        self.workers.push((node, count));
    }

    /// Adds a worker on the given GPUs of `node`. Either all of a job's workers have their GPUs
    /// named, or none.
    #[inline]
    pub fn add_worker_on(&mut self, node: NodeId, gpus: &[GpuId]) {
        match self.workers.last_mut() {
            Some((last, count)) if *last == node => *count += 1,
            _ => self.workers.push((node, 1)),
        }
        for &gpu in gpus {
            self.gpus.push(gpu);
        }
    }

    /// Places the next parameter server. Without any such call, server `i` goes beside worker `i`.
    pub fn add_server(&mut self, node: NodeId) {
        self.servers.push(node);
    }

    /// Has the job hold so many thousandths of each GPU, whatever it asks for. With 0 it runs beside
    /// whoever holds them, at the pace that its policy sets.
    #[inline]
    pub fn set_gpu_share(&mut self, thousandths: u32) {
        self.gpu_share = Some(thousandths);
    }

    /// Each node with a number of workers, in the order added.
    pub fn workers(&self) -> &[(NodeId, u32)] {
        &self.workers
    }

    /// Empty unless the run names GPUs.
    pub fn gpus(&self) -> &[GpuId] {
        &self.gpus
    }

    #[inline]
    pub fn clear(&mut self) {
        self.workers.clear();
        self.servers.clear();
        self.gpus.clear();
        self.gpu_share = None;
    }

    /// The node of each worker, in the order added.
    pub(crate) fn worker_nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.workers.iter().flat_map(|&(node, count)| std::iter::repeat_n(node, count as usize))
    }

    /// Every node that is named, some more than once.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.workers.iter().map(|&(node, _)| node).chain(self.servers.iter().copied())
    }

    pub(crate) fn worker_count(&self) -> u64 {
        self.workers.iter().map(|&(_, count)| u64::from(count)).sum()
    }

    /// Makes one worker of every `count` that were added together on a node.
    pub(crate) fn join_workers(&mut self, count: u32) {
        for (_, workers) in &mut self.workers {
            *workers /= count;
        }
    }

    /// Keeps only the first `count` workers, which have `gpus_each`, and puts their servers beside them.
    pub(crate) fn truncate(&mut self, mut count: u32, gpus_each: u32) {
        self.gpus.truncate((count * gpus_each) as usize);
        self.servers.clear();
        self.workers.retain_mut(|(_, workers)| {
            *workers = (*workers).min(count);
            count -= *workers;
            *workers > 0
        });
    }
}
