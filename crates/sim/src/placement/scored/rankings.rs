//! The nodes' scores for each kind of pod. Only a node that has changed is scored again.

use rustc_hash::FxHashMap;

use super::rules::Rule;
use crate::cluster::{Cluster, NodeId, Revision, Shape};
use crate::collections::MaxTree;
use crate::placement::pod::{Pod, Room};
use crate::random::Stream;

/// Scores are kept for so many pairs of a kind and a node, at up to 4 bytes each, and then dropped.
const MAX_SCORES: usize = 1 << 25;
/// What a kind costs besides its scores, in the same unit.
const KIND_OVERHEAD: usize = 64;

/// An entry is one more than the node's score.
const NO_ROOM: u8 = 0;

/// After so many misses, a random node is drawn from a list of those with room.
const BLIND_DRAWS: usize = 32;

pub(super) struct Rankings {
    nodes: Nodes,
    /// By the groups that a pod may use.
    by_groups: FxHashMap<Box<[u32]>, FxHashMap<Pod, Scores>>,
    kinds: usize,
}

struct Nodes {
    order: Vec<NodeId>,
    /// By node.
    position: Vec<u32>,
    group: Vec<u32>,
}

struct Scores {
    /// In the order of the nodes.
    entries: MaxTree<u8>,
    seen: Revision,
    /// By group.
    is_allowed: Box<[bool]>,
}

impl Rankings {
    pub fn new(order: Vec<NodeId>, shape: &Shape) -> Self {
        let mut position = vec![0; order.len()];
        for (at, node) in (0..).zip(&order) {
            position[node.index()] = at;
        }
        let group = (0..shape.nodes).map(|node| shape.group_of(NodeId(node)) as u32).collect();
        Self { nodes: Nodes { order, position, group }, by_groups: FxHashMap::default(), kinds: 0 }
    }

    /// The nodes of `groups`, as they are now.
    pub fn of(
        &mut self,
        pod: Pod,
        groups: &[u32],
        rule: &mut Rule,
        cluster: &Cluster,
    ) -> Ranking<'_> {
        let nodes = &self.nodes;
        if self.kinds * (nodes.order.len() + KIND_OVERHEAD) > MAX_SCORES {
            self.by_groups.clear();
            self.kinds = 0;
        }
        let by_pod = self.by_groups.entry(groups.into()).or_default();
        let scores = by_pod.entry(pod).or_insert_with(|| {
            self.kinds += 1;
            Scores::new(groups, cluster.shape())
        });
        for node in cluster.changed_since(&mut scores.seen) {
            if !scores.is_allowed[nodes.group[node.index()] as usize] {
                continue;
            }
            let room = Room::on(node, cluster);
            let holds = room.holds(&pod) && !cluster.is_down(node);
            let entry = if holds { 1 + rule.score(&pod, node, &room, cluster) } else { NO_ROOM };
            let at = nodes.position[node.index()] as usize;
            if scores.entries.get(at) != entry {
                scores.entries.set(at, entry);
            }
        }
        Ranking { nodes, entries: &mut scores.entries, passed_over: Vec::new() }
    }
}

impl Scores {
    fn new(groups: &[u32], shape: &Shape) -> Self {
        let mut is_allowed = vec![false; shape.groups.len()];
        for &group in groups {
            is_allowed[group as usize] = true;
        }
        Self {
            entries: MaxTree::new(std::iter::repeat_n(NO_ROOM, shape.nodes as usize), NO_ROOM),
            seen: Revision::default(),
            is_allowed: is_allowed.into(),
        }
    }
}

/// The nodes that hold one kind of pod.
pub(super) struct Ranking<'r> {
    nodes: &'r Nodes,
    entries: &'r mut MaxTree<u8>,
    passed_over: Vec<(usize, u8)>,
}

impl Ranking<'_> {
    pub fn pick(&self, rule: &mut Rule) -> Option<NodeId> {
        let best = Some(self.entries.max()).filter(|&entry| entry != NO_ROOM)?;
        let at = match rule {
            Rule::RandomFit(random) => self.draw(random),
            _ => self.entries.first_at_least(best, 0)?,
        };
        Some(self.nodes.order[at])
    }

    /// Leaves a node out until this is dropped.
    pub fn pass_over(&mut self, node: NodeId) {
        let at = self.nodes.position[node.index()] as usize;
        self.passed_over.push((at, self.entries.get(at)));
        self.entries.set(at, NO_ROOM);
    }

    /// Uniform among the nodes with room, of which there is one at least.
    fn draw(&self, random: &mut Stream) -> usize {
        for _ in 0..BLIND_DRAWS {
            let at = random.below(self.nodes.order.len());
            if self.entries.get(at) != NO_ROOM {
                return at;
            }
        }
        let from = |at: usize| self.entries.first_at_least(NO_ROOM + 1, at);
        let with_room: Vec<usize> = std::iter::successors(from(0), |at| from(at + 1)).collect();
        with_room[random.below(with_room.len())]
    }
}

impl Drop for Ranking<'_> {
    fn drop(&mut self) {
        while let Some((at, entry)) = self.passed_over.pop() {
            self.entries.set(at, entry);
        }
    }
}
