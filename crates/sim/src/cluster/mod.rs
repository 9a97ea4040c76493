//! Nodes, and what is free on them.

mod changes;
mod gpus;
pub(crate) mod params;
mod resources;
mod shape;
mod slots;
pub mod traffic;

use std::ops::Range;

use prefetch_index::prefetch_index;

pub(crate) use changes::Revision;
pub use gpus::GpuId;
pub use params::{MAX_GPUS_PER_NODE, MAX_GROUPS, MAX_NODES, NODE_LIST};
pub use resources::Resources;
pub use shape::{Group, ListedCluster, Shape};

use crate::collections::{MaxTree, NodeIndex};
use changes::Changes;
use gpus::GpuShares;

/// A node's number, counted from 0 across the whole cluster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub u32);

impl NodeId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// What one job holds on one node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    pub node: NodeId,
    pub workers: u32,
    /// Its GPUs are those that the workers run on, shared ones included.
    pub held: Resources,
    /// The sum of the shards of the job's servers here, in tenths of a MB. 0 for a job on one node.
    pub shard_tenths: u64,
    /// What the job adds to the node's load.
    pub traffic_tenths: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    free: Resources,
    gpus: u32,
    load_tenths: u64,
}

/// The nodes as a placement sees them. The searches use an index and never scan the cluster.
///
/// A GPU is *free* while no job holds any share of it. Under the autoscaler, nodes may be smaller
/// than [`Shape::node`] or have nothing at all, and their numbers hold for one round only.
#[derive(Debug)]
pub struct Cluster {
    shape: Shape,
    nodes: Vec<Node>,
    index: NodeIndex,
    /// For each switch, its nodes that have all their GPUs free.
    whole_nodes: MaxTree<u32>,
    /// The GPUs of those nodes.
    untouched_gpus: u32,
    total_gpus: u32,
    /// The nodes on offer, and the GPUs of each.
    offer: Range<u32>,
    gpus_per_node: u32,
    /// `None` unless the run names GPUs.
    shares: Option<GpuShares>,
    /// `None` unless someone follows them.
    changes: Option<Box<Changes>>,
    /// The node in each slot. Empty unless nodes come and go.
    rented: Vec<slots::Rented>,
}

impl Cluster {
    pub(crate) fn new(shape: Shape, names_gpus: bool) -> Self {
        let mut nodes = Vec::with_capacity(shape.nodes as usize);
        let mut index = NodeIndex::new(0, shape.node.gpus);
        let mut whole_nodes = vec![0; shape.switches() as usize];
        for group in &shape.groups {
            for node in group.nodes.clone() {
                nodes.push(Node { free: group.node, gpus: group.node.gpus, load_tenths: 0 });
                index.update(node, 0, group.node.gpus);
                whole_nodes[shape.switch_of(node) as usize] += u32::from(group.node.gpus > 0);
            }
        }
        Self {
            nodes,
            index,
            whole_nodes: MaxTree::new(whole_nodes.into_iter(), 0),
            untouched_gpus: shape.total_gpus(),
            total_gpus: shape.total_gpus(),
            offer: 0..shape.nodes,
            gpus_per_node: shape.node.gpus,
            changes: None,
            shares: names_gpus.then(|| GpuShares::new(shape.nodes * shape.node.gpus)),
            rented: Vec::new(),
            shape,
        }
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The numbers of the nodes to choose from, for the searches below. A placement is offered one
    /// group at a time; a policy sees the whole cluster.
    #[inline]
    pub fn all(&self) -> Range<u32> {
        self.offer.clone()
    }

    /// The GPUs of the largest node in [`Self::all`].
    #[inline]
    pub fn gpus_per_node(&self) -> u32 {
        self.gpus_per_node
    }

    /// The nodes of [`Self::all`] that are under a switch.
    #[inline]
    pub fn under_switch(&self, switch: u32) -> Range<u32> {
        let nodes = self.shape.nodes_under(switch);
        nodes.start.max(self.offer.start)..nodes.end.min(self.offer.end)
    }

    /// The switches that have a node of [`Self::all`].
    #[inline]
    pub fn switches(&self) -> Range<u32> {
        let last = self.offer.end.saturating_sub(1);
        self.shape.switch_of(self.offer.start)..self.shape.switch_of(last) + 1
    }

    /// The node's GPUs, free or not.
    #[inline]
    pub fn gpus(&self, node: NodeId) -> u32 {
        self.nodes[node.index()].gpus
    }

    /// All that the node has.
    #[inline]
    pub fn capacity(&self, node: NodeId) -> Resources {
        match self.rented.get(node.index()) {
            Some(rented) => rented.capacity,
            None => self.shape.groups[self.shape.group_of(node)].node,
        }
    }

    /// Whether every GPU of the cluster is free.
    pub fn is_idle(&self) -> bool {
        self.untouched_gpus == self.total_gpus
    }

    /// The most GPUs that any node has free.
    #[inline]
    pub fn max_free_gpus(&self) -> u32 {
        self.index.most()
    }

    #[inline]
    pub fn free(&self, node: NodeId) -> Resources {
        self.nodes[node.index()].free
    }

    /// The traffic of the node's jobs, in tenths of a MB per iteration.
    #[inline]
    pub fn load_tenths(&self, node: NodeId) -> u64 {
        self.nodes[node.index()].load_tenths
    }

    /// The nodes of `range` that have `need` free, in order.
    #[inline]
    pub fn with_room(
        &self,
        need: Resources,
        range: Range<u32>,
    ) -> impl Iterator<Item = NodeId> + '_ {
        self.having(need, self.index.with_at_least(need.gpus, range))
    }

    /// The same nodes, those with the fewest free GPUs first.
    #[inline]
    pub fn tightest_first(
        &self,
        need: Resources,
        range: Range<u32>,
    ) -> impl Iterator<Item = NodeId> + '_ {
        self.by_free_gpus(need, range, need.gpus..self.shape.node.gpus + 1)
    }

    /// The first of [`Self::tightest_first`], found more quickly.
    #[inline(always)]
    pub(crate) fn tightest(&self, need: &Resources, range: Range<u32>) -> Option<NodeId> {
        let by_gpus = NodeId(self.index.tightest(need.gpus)?);
        if range.contains(&by_gpus.0) && self.free(by_gpus).covers(*need) {
            Some(by_gpus)
        } else {
            self.search_tightest(need, range)
        }
    }

    #[cold]
    #[inline(never)]
    fn search_tightest(&self, need: &Resources, range: Range<u32>) -> Option<NodeId> {
        self.tightest_first(*need, range).next()
    }

    /// The same nodes, those with the most free GPUs first.
    #[inline]
    pub fn loosest_first(
        &self,
        need: Resources,
        range: Range<u32>,
    ) -> impl Iterator<Item = NodeId> + '_ {
        self.by_free_gpus(need, range, (need.gpus..self.shape.node.gpus + 1).rev())
    }

    /// The first switch from `from` on with at least `nodes` nodes whose GPUs are all free.
    pub fn switch_with_whole_nodes(&self, nodes: u32, from: u32) -> Option<u32> {
        self.whole_nodes.first_at_least(nodes.max(1), from as usize).map(|switch| switch as u32)
    }

    /// The most such nodes that any switch has.
    pub fn max_whole_nodes(&self) -> u32 {
        self.whole_nodes.max()
    }

    #[inline]
    fn by_free_gpus(
        &self,
        need: Resources,
        range: Range<u32>,
        counts: impl Iterator<Item = u32>,
    ) -> impl Iterator<Item = NodeId> {
        self.having(need, counts.flat_map(move |gpus| self.index.with_exactly(gpus, range.clone())))
    }

    #[inline]
    fn having(
        &self,
        need: Resources,
        nodes: impl Iterator<Item = u32>,
    ) -> impl Iterator<Item = NodeId> {
        nodes.map(NodeId).filter(move |&node| self.free(node).covers(need))
    }

    pub(crate) fn untouched_gpus(&self) -> u32 {
        self.untouched_gpus
    }

    #[inline]
    pub(crate) fn prefetch(&self, node: NodeId) {
        prefetch_index(&self.nodes, node.index());
    }

    /// Narrows [`Self::all`] to one group, or with `None` widens it again.
    pub(crate) fn offer(&mut self, group: Option<usize>) {
        (self.offer, self.gpus_per_node) = match group.map(|group| &self.shape.groups[group]) {
            Some(group) => (group.nodes.clone(), group.node.gpus),
            None => (0..self.shape.nodes, self.shape.node.gpus),
        };
    }

    /// The caller has checked that the node has room.
    #[inline(always)]
    pub(crate) fn take(&mut self, node: NodeId, amount: Resources, traffic_tenths: u64) {
        self.nodes[node.index()].load_tenths += traffic_tenths;
        self.set_free(node, self.free(node) - amount);
    }

    #[inline(always)]
    pub(crate) fn give_back(&mut self, node: NodeId, amount: Resources, traffic_tenths: u64) {
        self.nodes[node.index()].load_tenths -= traffic_tenths;
        self.set_free(node, self.free(node) + amount);
    }

    #[inline(always)]
    fn set_free(&mut self, id: NodeId, free: Resources) {
        if let Some(changes) = &mut self.changes {
            changes.note(id);
        }
        let node = &mut self.nodes[id.index()];
        let before = node.free.gpus;
        let after = free.gpus;
        let whole = node.gpus;
        node.free = free;
        if before == after {
            return;
        }
        self.index.update(id.0, before, after);
        if before == whole || after == whole {
            let switch = self.shape.switch_of(id.0) as usize;
            let count = self.whole_nodes.get(switch);
            if after == whole {
                self.untouched_gpus += whole;
                self.whole_nodes.set(switch, count + 1);
            } else {
                self.untouched_gpus -= whole;
                self.whole_nodes.set(switch, count - 1);
            }
        }
    }
}
