//! Bookkeeping for the placements that go task by task.

use crate::cluster::{Cluster, NodeId, Resources, Shape};

/// What the job being placed has taken so far.
#[derive(Default)]
pub(super) struct Draft {
    taken: Vec<Resources>,
    touched: Vec<NodeId>,
}

impl Draft {
    pub fn begin(&mut self, cluster: &Cluster) {
        for node in self.touched.drain(..) {
            self.taken[node.index()] = Resources::default();
        }
        self.taken.resize(cluster.shape().nodes as usize, Resources::default());
    }

    #[inline]
    pub fn free(&self, cluster: &Cluster, node: NodeId) -> Resources {
        cluster.free(node) - self.taken[node.index()]
    }

    #[inline]
    pub fn workers(&self, node: NodeId) -> u32 {
        self.taken[node.index()].gpus
    }

    #[inline]
    pub fn take(&mut self, node: NodeId, need: Resources) {
        self.taken[node.index()] = self.taken[node.index()] + need;
        self.touched.push(node);
    }
}

/// Whether the empty cluster holds a job whose workers each go beside a server, on any nodes.
pub(super) fn holds_pairs(shape: &Shape, gpus: u32) -> bool {
    gpus <= shape.nodes * shape.node.room_for(Resources::pair(gpus))
}

/// Whether the empty cluster holds a job whose workers are spread evenly before its servers are placed.
pub(super) fn holds_spread_tasks(shape: &Shape, gpus: u32) -> bool {
    let (each, fuller_nodes) = (gpus / shape.nodes, gpus % shape.nodes);
    let servers_beside = |workers: u32, nodes: u32| {
        u64::from(nodes)
            * u64::from(
                (shape.node - Resources::WORKER * workers).room_for(Resources::server(gpus)),
            )
    };
    let most = gpus.div_ceil(shape.nodes);
    shape.node.covers(Resources::WORKER * most)
        && servers_beside(most, fuller_nodes) + servers_beside(each, shape.nodes - fuller_nodes)
            >= u64::from(gpus)
}
