//! Which unowned GPUs a guaranteed job takes: whole nodes under one switch, then part of one more.

use std::cmp::Reverse;
use std::ops::Range;

use smallvec::SmallVec;

use super::groups::{can_divide, segment_of, segments_in};
use super::pool::{Pool, Query, sort_by_use};
use super::utilization::Unowned;
use crate::cluster::{Cluster, GpuId, Group, NodeId, Resources};
use crate::placement::Tasks;
use crate::{JobId, Request};

/// Where waiting jobs are collecting. No other may begin there, or the two could block each other.
#[derive(Default)]
pub(super) struct Claims {
    /// By node: the job that has part of it and needs more.
    pub collectors: Vec<Option<JobId>>,
    /// By [segment](segment_of): the large job that is bound to it and still needs another node.
    pub seekers: Vec<Option<JobId>>,
}

/// One job's look at the cluster.
pub(super) struct Choice<'a, F> {
    pub cluster: &'a Cluster,
    pub size: u32,
    /// Where it looks.
    pub group: &'a Group,
    /// What the job needs with each worker.
    pub pair: Resources,
    pub claims: &'a Claims,
    pub utilizations: &'a Pool,
    /// Whether a GPU's guests allow the job beside them. `None` if they always do.
    pub admits: Option<F>,
}

/// The GPUs that a job of `size` takes as whole nodes.
#[inline]
pub(super) fn in_whole_nodes(size: u32, per_node: u32) -> u32 {
    if size > per_node { size / per_node * per_node } else { 0 }
}

impl<F: Fn(GpuId) -> bool> Choice<'_, F> {
    /// [`Self::extend`] on a cluster of several groups. A job stays in the group where it has begun.
    /// It begins in the first that has all its GPUs now, or else in the one that has the most.
    #[inline(never)]
    pub fn extend_in_any_group(
        mut self,
        request: &Request,
        tasks: &Tasks,
        gpus: &mut Vec<GpuId>,
        mut unowned: Option<&mut Unowned>,
    ) -> Option<NodeId> {
        let shape = self.cluster.shape();
        if let Some(&gpu) = gpus.first() {
            self.group = &shape.groups[shape.group_of(self.cluster.node_of(gpu))];
            return self.extend(gpus, unowned);
        }
        let mut part = None;
        let mut found = Vec::new();
        for group in &shape.groups {
            if gpus.len() < self.size as usize
                && group.allows(request)
                && can_divide(tasks, group.node.gpus)
            {
                self.group = group;
                found.clear();
                let node = self.extend(&mut found, unowned.as_deref_mut());
                if found.len() > gpus.len() {
                    std::mem::swap(gpus, &mut found);
                    part = node;
                }
            }
        }
        part
    }

    /// Adds to the job's `gpus` what it can take now: the first ones, or the least used of
    /// `unowned`. Returns the node of which it takes a part, if it has come that far.
    #[inline]
    pub fn extend(
        &self,
        gpus: &mut Vec<GpuId>,
        mut unowned: Option<&mut Unowned>,
    ) -> Option<NodeId> {
        let cluster = self.cluster;
        let in_whole_nodes = in_whole_nodes(self.size, self.group.node.gpus);
        let mut reach = self.group.nodes.clone();
        if in_whole_nodes > 0 && cluster.shape().groups.len() > 1 {
            reach = self.add_whole_nodes_of_group(gpus, in_whole_nodes, unowned.is_some())?;
        } else if in_whole_nodes > 0 {
            reach = self.add_whole_nodes(gpus, in_whole_nodes, unowned.as_deref_mut())?;
        }
        let held = gpus.len() as u32;
        if !(in_whole_nodes..self.size).contains(&held) {
            return None;
        }
        let lacking = self.size - held;
        let is_least_used = unowned.is_some();
        let node = match gpus.get(in_whole_nodes as usize) {
            Some(&gpu) => cluster.node_of(gpu),
            None => self.node_to_begin_on(gpus, lacking, reach, unowned)?,
        };
        let count = (cluster.free(node).room_for(self.pair) * self.pair.gpus).min(lacking) as usize;
        if is_least_used {
            gpus.extend(self.least_used_of(node).into_iter().take(count).map(|(_, gpu)| gpu));
        } else {
            gpus.extend(self.usable_of(node).take(count));
        }
        if self.pair.gpus > 1 {
            gpus.truncate(gpus.len() - gpus.len() % self.pair.gpus as usize);
        }
        Some(node)
    }

    /// What the job needs with so many GPUs, which are those of whole workers.
    #[inline]
    fn need(&self, gpus: u32) -> Resources {
        self.pair * if self.pair.gpus == 1 { gpus } else { gpus / self.pair.gpus }
    }

    /// Like [`Self::add_whole_nodes`], without the indexes. A job begins only in a segment whose
    /// nodes could hold it as they are: the autoscaler may well rent for it in another group.
    fn add_whole_nodes_of_group(
        &self,
        gpus: &mut Vec<GpuId>,
        in_whole_nodes: u32,
        takes_least_used: bool,
    ) -> Option<Range<u32>> {
        let cluster = self.cluster;
        let per_node = self.group.node.gpus;
        let shape = cluster.shape();
        let whole = (in_whole_nodes / per_node) as usize;
        let free_nodes = |nodes: &Range<u32>| cluster.with_room(self.need(per_node), nodes.clone());
        let able_nodes = |nodes: &Range<u32>, gpus: u32| {
            nodes
                .clone()
                .filter(|&node| cluster.capacity(NodeId(node)).covers(self.need(gpus)))
                .count()
        };
        let is_open = |nodes: &Range<u32>| {
            let rest = self.size - in_whole_nodes;
            self.claims.seekers[segment_of(shape, NodeId(nodes.start))].is_none()
                && free_nodes(nodes).next().is_some()
                && able_nodes(nodes, per_node) >= whole
                && (rest == 0 || able_nodes(nodes, rest) > whole)
        };
        let mut segments = segments_in(shape, self.group.nodes.clone());
        let reach = match gpus.first() {
            Some(&gpu) => segments.find(|nodes| nodes.contains(&cluster.node_of(gpu).0)),
            None => segments.filter(is_open).min_by_key(|nodes| Reverse(free_nodes(nodes).count())),
        }?;
        let used = |node| if takes_least_used { self.used_of(node) } else { 0.0 };
        let mut nodes: Vec<_> = free_nodes(&reach).map(|node| (used(node), node)).collect();
        sort_by_use(&mut nodes);
        let lacking = whole.saturating_sub(gpus.len() / per_node as usize);
        gpus.extend(nodes.iter().take(lacking).flat_map(|&(_, node)| cluster.gpus_of(node)));
        Some(reach)
    }

    fn used_of(&self, node: NodeId) -> f64 {
        self.cluster.gpus_of(node).map(|gpu| self.utilizations.get(gpu.0)).sum()
    }

    /// Returns the nodes of the job's switch.
    #[inline(never)]
    fn add_whole_nodes(
        &self,
        gpus: &mut Vec<GpuId>,
        in_whole_nodes: u32,
        unowned: Option<&mut Unowned>,
    ) -> Option<Range<u32>> {
        let cluster = self.cluster;
        let shape = cluster.shape();
        let per_node = cluster.gpus_per_node();
        let bound_to = gpus.first().map(|&gpu| shape.switch_of(cluster.node_of(gpu).0));
        let lacking = in_whole_nodes.saturating_sub(gpus.len() as u32) / per_node;
        let Some(unowned) = unowned.filter(|_| lacking > 0) else {
            let reach = shape.nodes_under(bound_to.or_else(|| self.emptiest_switch())?);
            let nodes = cluster.with_room(self.need(per_node), reach.clone());
            gpus.extend(nodes.take(lacking as usize).flat_map(|node| cluster.gpus_of(node)));
            return Some(reach);
        };
        unowned.refresh(cluster, self.utilizations, 1);
        let pool = &mut unowned.whole_nodes;
        let has_room = |node, _: &[u32]| {
            (bound_to.is_some() || self.is_unclaimed(shape.switch_of(node)))
                && cluster.free(NodeId(node)).covers(self.need(per_node))
        };
        let query = |count| Query { count, limit: f64::INFINITY, suits: Some(has_room) };
        let switch = bound_to
            .or_else(|| Some(pool.take(&query(self.size.div_ceil(per_node)), 0.0)? as u32))
            .or_else(|| self.emptiest_switch())?;
        pool.take_under(switch as usize, &query(lacking), 0.0);
        gpus.extend(pool.picked.iter().flat_map(|&node| cluster.gpus_of(NodeId(node))));
        Some(shape.nodes_under(switch))
    }

    fn is_unclaimed(&self, switch: u32) -> bool {
        self.claims.seekers[switch as usize].is_none()
    }

    /// The first switch with the most wholly free nodes, among those that could hold the job.
    fn emptiest_switch(&self) -> Option<u32> {
        let cluster = self.cluster;
        let shape = cluster.shape();
        let per_node = cluster.gpus_per_node();
        let could_hold = |&switch: &u32| {
            self.is_unclaimed(switch)
                && self.size <= shape.nodes_under(switch).len() as u32 * per_node
        };
        let first = cluster.switch_with_whole_nodes(cluster.max_whole_nodes(), 0)?;
        if could_hold(&first) && (shape.is_unlimited() || shape.switches() == 1) {
            return Some(first);
        }
        // The index knows no claims, nor the CPUs that guests use, nor that the last switch is small.
        let whole_nodes = |&switch: &u32| {
            cluster.with_room(self.need(per_node), shape.nodes_under(switch)).count()
        };
        cluster.switches().filter(could_hold).min_by_key(|switch| Reverse(whole_nodes(switch)))
    }

    /// A node with room for all that is `lacking`, or else one with the most room among those that
    /// will have it.
    #[inline]
    fn node_to_begin_on(
        &self,
        gpus: &[GpuId],
        lacking: u32,
        reach: Range<u32>,
        mut unowned: Option<&mut Unowned>,
    ) -> Option<NodeId> {
        let cluster = self.cluster;
        let is_open = |node: NodeId, count: u32| {
            let mut whole_nodes = gpus.iter().step_by(self.group.node.gpus as usize);
            self.claims.collectors[node.index()].is_none()
                && cluster.capacity(node).covers(self.need(lacking))
                && !whole_nodes.any(|&gpu| cluster.node_of(gpu) == node)
                && (self.admits.is_none() || self.usable_of(node).count() >= count as usize)
        };
        (1..=lacking.min(cluster.max_free_gpus())).rev().find_map(|count| {
            if self.pair.gpus > 1 && !count.is_multiple_of(self.pair.gpus) {
                return None;
            }
            let mut nodes = cluster.with_room(self.need(count), reach.clone());
            let first = nodes.find(|&node| is_open(node, count))?;
            let Some(unowned) = unowned.as_deref_mut() else { return Some(first) };
            if reach != cluster.all() {
                return Some(self.least_used_among(first, nodes, count, is_open));
            }
            unowned.refresh(cluster, self.utilizations, count);
            let least = unowned.nodes.least(count as usize, |node, sum| {
                let node = NodeId(node as u32);
                if !(cluster.free(node).covers(self.need(count)) && is_open(node, count)) {
                    f64::INFINITY
                } else if self.admits.is_some() {
                    self.total_of(node, count)
                } else {
                    sum
                }
            });
            least.map(|node| NodeId(node as u32))
        })
    }

    fn least_used_among(
        &self,
        first: NodeId,
        others: impl Iterator<Item = NodeId>,
        count: u32,
        is_open: impl Fn(NodeId, u32) -> bool,
    ) -> NodeId {
        let mut best = (self.total_of(first, count), first);
        for node in others.filter(|&node| is_open(node, count)) {
            if best.0 <= 0.0 {
                break;
            }
            let total = self.total_of(node, count);
            if total < best.0 {
                best = (total, node);
            }
        }
        best.1
    }

    fn total_of(&self, node: NodeId, count: u32) -> f64 {
        self.least_used_of(node)[..count as usize].iter().map(|&(used, _)| used).sum()
    }

    fn least_used_of(&self, node: NodeId) -> SmallVec<[(f64, GpuId); 8]> {
        let mut gpus: SmallVec<[_; 8]> =
            self.usable_of(node).map(|gpu| (self.utilizations.get(gpu.0), gpu)).collect();
        sort_by_use(&mut gpus);
        gpus
    }

    #[inline]
    fn usable_of(&self, node: NodeId) -> impl Iterator<Item = GpuId> {
        let is_usable = |&gpu: &GpuId| self.admits.as_ref().is_none_or(|admits| admits(gpu));
        self.cluster.free_gpus_of(node).filter(is_usable)
    }
}
