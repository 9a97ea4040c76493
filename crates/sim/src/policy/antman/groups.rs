//! Where jobs go on a cluster of several groups, and guests whose workers have several GPUs.
//!
//! The indexes know neither, so these searches look at every node of the groups that a job accepts.

use std::ops::Range;

use smallvec::SmallVec;

use super::pool::{Pool, sort_by_use};
use crate::cluster::{Cluster, GpuId, NodeId, Resources, Shape};
use crate::placement::Tasks;
use crate::{Request, Round};

#[inline]
pub(super) fn cluster<'r>(round: &'r Round) -> &'r Cluster {
    round.cluster().expect("antman's placement has nodes")
}

/// The GPUs of a whole node, in the group that `gpu` is in.
#[inline]
pub(super) fn per_node_at(cluster: &Cluster, gpu: GpuId) -> u32 {
    match &cluster.shape().groups[..] {
        [only] => only.node.gpus,
        groups => groups[cluster.shape().group_of(cluster.node_of(gpu))].node.gpus,
    }
}

/// The number of a node's *segment*: the nodes of its group under its switch. A job stays in one.
#[inline]
pub(super) fn segment_of(shape: &Shape, node: NodeId) -> usize {
    shape.switch_of(node.0) as usize + shape.group_of(node)
}

/// A bound on those numbers.
pub(super) fn segments(shape: &Shape) -> usize {
    shape.switches() as usize + shape.groups.len()
}

/// The nodes of each segment of a group.
pub(super) fn segments_in(shape: &Shape, group: Range<u32>) -> impl Iterator<Item = Range<u32>> {
    let switches = shape.switch_of(group.start)..=shape.switch_of(group.end.saturating_sub(1));
    let within = move |switch| {
        let nodes = shape.nodes_under(switch);
        nodes.start.max(group.start)..nodes.end.min(group.end)
    };
    switches.map(within).filter(|nodes| !nodes.is_empty())
}

/// A job that is larger than a node takes whole ones, which its workers must fill.
pub(super) fn can_divide(tasks: &Tasks, per_node: u32) -> bool {
    tasks.gpus() <= per_node || (per_node > 0 && per_node.is_multiple_of(tasks.worker.gpus))
}

/// One opportunistic job's look at the cluster.
pub(super) struct GuestSearch<'a, F> {
    pub cluster: &'a Cluster,
    pub request: &'a Request,
    pub tasks: Tasks,
    pub utilizations: &'a Pool,
    /// Whether the job could run on an open GPU with this utilisation.
    pub suits: F,
    /// Otherwise the first segment that will do is taken.
    pub takes_least_used: bool,
}

/// The GPUs that one worker would have, and their total utilisation.
type Offer = (f64, SmallVec<[u32; 8]>);

impl<F: Fn(GpuId, f64) -> bool> GuestSearch<'_, F> {
    /// The least used open GPUs of one segment, in order.
    pub fn find(&self) -> Option<Vec<u32>> {
        let shape = self.cluster.shape();
        let workers = self.tasks.workers as usize;
        let groups = shape.groups.iter().filter(|group| group.allows(self.request));
        let mut best: Option<(f64, Vec<u32>)> = None;
        let mut offers = Vec::new();
        for nodes in groups.flat_map(|group| segments_in(shape, group.nodes.clone())) {
            offers.clear();
            let mut idle_offers = 0;
            for node in nodes {
                let before = offers.len();
                self.add_offers(NodeId(node), &mut offers);
                idle_offers += offers[before..].iter().filter(|offer| offer.0 <= 0.0).count();
                if idle_offers >= workers {
                    break;
                }
            }
            if offers.len() < workers {
                continue;
            }
            sort_by_use(&mut offers);
            let total: f64 = offers[..workers].iter().map(|offer| offer.0).sum();
            if best.as_ref().is_none_or(|best| total < best.0) {
                let gpus = offers[..workers].iter().flat_map(|offer| &offer.1);
                best = Some((total, gpus.copied().collect()));
            }
            if total <= 0.0 || !self.takes_least_used {
                break;
            }
        }
        let (_, mut gpus) = best?;
        gpus.sort_unstable();
        Some(gpus)
    }

    fn add_offers(&self, node: NodeId, offers: &mut Vec<Offer>) {
        let need: Resources = self.tasks.pair().without_gpus();
        let room = self.cluster.free(node).room_for(need);
        let all = self.cluster.gpus_of(node).map(|gpu| (self.utilizations.get(gpu.0), gpu));
        let mut open: SmallVec<[(f64, GpuId); 8]> = all
            .filter(|&(used, gpu)| self.utilizations.is_open(used) && (self.suits)(gpu, used))
            .collect();
        sort_by_use(&mut open);
        for gpus in open.chunks_exact(self.tasks.worker.gpus as usize).take(room as usize) {
            offers.push((
                gpus.iter().map(|gpu| gpu.0).sum(),
                gpus.iter().map(|gpu| gpu.1.0).collect(),
            ));
        }
    }
}
