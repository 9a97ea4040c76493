//! A placement's answer.

use crate::cluster::NodeId;

/// Where a job's tasks go.
#[derive(Clone, Debug, Default)]
pub struct Layout {
    pub(crate) workers: Vec<(NodeId, u32)>,
    pub(crate) servers: Vec<NodeId>,
    /// The job is on one node and charged [`Resources::consolidated`](crate::cluster::Resources::consolidated).
    pub(crate) consolidated: bool,
}

impl Layout {
    /// A node may be named more than once.
    #[inline]
    pub fn add_workers(&mut self, node: NodeId, count: u32) {
        self.workers.push((node, count));
    }

    /// Places the next parameter server. Without any such call, server `i` goes beside worker `i`.
    pub fn add_server(&mut self, node: NodeId) {
        self.servers.push(node);
    }

    #[inline]
    pub fn clear(&mut self) {
        self.workers.clear();
        self.servers.clear();
        self.consolidated = false;
    }

    /// The node of each worker, in the order added.
    pub(crate) fn worker_nodes(&self) -> impl Iterator<Item = NodeId> + '_ {
        self.workers.iter().flat_map(|&(node, count)| std::iter::repeat_n(node, count as usize))
    }
}
