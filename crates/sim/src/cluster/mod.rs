//! Nodes, and what is free on them.

mod resources;
pub(crate) mod shape;
mod slots;
pub mod traffic;

use std::ops::Range;

use prefetch_index::prefetch_index;

pub use resources::Resources;
pub use shape::Shape;

use crate::collections::{MaxTree, NodeIndex};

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
#[non_exhaustive]
pub struct Piece {
    pub node: NodeId,
    pub held: Resources,
    /// The sum of the shards of the job's servers here, in tenths of a MB. 0 for a job on one node.
    pub shard_tenths: u64,
    /// What the job adds to the node's load.
    pub traffic_tenths: u64,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    free: Resources,
    gpus: u32,
    load_tenths: u64,
}

/// The nodes as a placement sees them. The searches use an index and never scan the cluster.
///
/// Under the autoscaler, nodes may be smaller than [`Shape::node`] or have nothing at all, and their
/// numbers hold for one round only.
#[derive(Debug)]
pub struct Cluster {
    shape: Shape,
    nodes: Vec<Node>,
    index: NodeIndex,
    /// For each switch, its nodes that have a whole node's GPUs free.
    whole_nodes: MaxTree<u32>,
    /// GPUs on nodes that have none in use.
    untouched_gpus: u32,
    /// The id of the node in each slot. Empty unless nodes come and go.
    ids: Vec<NodeId>,
}

impl Cluster {
    pub(crate) fn new(shape: Shape) -> Self {
        let under_switch =
            (0..shape.switches()).map(|switch| shape.nodes_under(switch).len() as u32);
        Self {
            shape,
            nodes: vec![
                Node { free: shape.node, gpus: shape.node.gpus, load_tenths: 0 };
                shape.nodes as usize
            ],
            index: NodeIndex::new(shape.nodes, shape.node.gpus),
            whole_nodes: MaxTree::new(under_switch, 0),
            untouched_gpus: shape.total_gpus(),
            ids: Vec::new(),
        }
    }

    #[inline]
    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    /// The numbers of all nodes, for the searches below.
    #[inline]
    pub fn all(&self) -> Range<u32> {
        0..self.shape.nodes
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

    /// The nodes of `range` that have `need` free, in order. `need` has at least one GPU.
    #[inline]
    pub fn with_room(
        &self,
        need: Resources,
        range: Range<u32>,
    ) -> impl Iterator<Item = NodeId> + '_ {
        self.having(need, self.index.with_at_least(need.gpus.max(1), range))
    }

    /// The same nodes, those with the fewest free GPUs first.
    #[inline]
    pub fn tightest_first(
        &self,
        need: Resources,
        range: Range<u32>,
    ) -> impl Iterator<Item = NodeId> + '_ {
        self.by_free_gpus(need, range, need.gpus.max(1)..self.shape.node.gpus + 1)
    }

    /// The first of [`Self::tightest_first`], found more quickly.
    #[inline(always)]
    pub(crate) fn tightest(&self, need: Resources, range: Range<u32>) -> Option<NodeId> {
        let by_gpus = NodeId(self.index.tightest(need.gpus)?);
        if range.contains(&by_gpus.0) && self.free(by_gpus).covers(need) {
            Some(by_gpus)
        } else {
            self.search_tightest(need, range)
        }
    }

    #[inline(never)]
    fn search_tightest(&self, need: Resources, range: Range<u32>) -> Option<NodeId> {
        self.tightest_first(need, range).next()
    }

    /// The same nodes, those with the most free GPUs first.
    #[inline]
    pub fn loosest_first(
        &self,
        need: Resources,
        range: Range<u32>,
    ) -> impl Iterator<Item = NodeId> + '_ {
        self.by_free_gpus(need, range, (need.gpus.max(1)..self.shape.node.gpus + 1).rev())
    }

    /// The first switch from `from` on with at least `nodes` nodes whose GPUs are all free.
    pub fn switch_with_whole_nodes(&self, nodes: u32, from: u32) -> Option<u32> {
        self.whole_nodes.first_at_least(nodes.max(1), from as usize).map(|switch| switch as u32)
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

    /// The caller has checked that the node has room.
    #[inline(always)]
    pub(crate) fn take(&mut self, piece: &Piece) {
        self.nodes[piece.node.index()].load_tenths += piece.traffic_tenths;
        self.set_free(piece.node, self.free(piece.node) - piece.held);
    }

    #[inline(always)]
    pub(crate) fn give_back(&mut self, piece: &Piece) {
        self.nodes[piece.node.index()].load_tenths -= piece.traffic_tenths;
        self.set_free(piece.node, self.free(piece.node) + piece.held);
    }

    #[inline(always)]
    fn set_free(&mut self, id: NodeId, free: Resources) {
        let node = &mut self.nodes[id.index()];
        let (before, after) = (node.free.gpus, free.gpus);
        node.free = free;
        self.index.update(id.0, before, after);
        self.untouched_gpus += if after == node.gpus { after } else { 0 };
        self.untouched_gpus -= if before == node.gpus { before } else { 0 };
        let whole = self.shape.node.gpus;
        if (before == whole) != (after == whole) {
            let switch = self.shape.switch_of(id.0) as usize;
            let count = self.whole_nodes.get(switch);
            self.whole_nodes.set(switch, if after == whole { count + 1 } else { count - 1 });
        }
    }
}
