//! Guaranteed jobs collect free GPUs, over as many rounds as it takes.
//!
//! By definition each round visits all waiting jobs in arrival order. Here it visits only those
//! that could take something: the first of each size that has nothing yet, and those on whose node
//! or switch something has come free.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};
use std::ops::{Bound, Range};

use super::cluster;
use super::sharing::Sharing;
use crate::cluster::{Cluster, GpuId, NodeId, Resources};
use crate::placement::Fit;
use crate::{JobId, Reservation, Round, Seat};

/// What a waiting job has collected: whole nodes, then part of one more.
#[derive(Default)]
struct Collection {
    gpus: Vec<GpuId>,
    reservations: Vec<Reservation>,
}

/// The waiting jobs of one [`Fit`] that have collected nothing.
struct EmptyHanded {
    fit: Fit,
    jobs: BTreeSet<JobId>,
    /// One of them has just found nothing to take.
    refused: bool,
}

#[derive(Default)]
pub(super) struct Reservations {
    collections: BTreeMap<JobId, Collection>,
    /// The job that is collecting on each node. No other may begin, or the two could block each other.
    collectors: Vec<Option<JobId>>,
    /// In ascending order of size.
    empty_handed: Vec<EmptyHanded>,
    /// For each switch, the large jobs that are bound to it and still need another node.
    seeking: Vec<Vec<JobId>>,
    /// The job being visited; `None` between passes.
    visiting: Option<JobId>,
    /// Its GPUs so far.
    gpus: Vec<GpuId>,
    to_visit: BinaryHeap<Reverse<JobId>>,
    /// Jobs that got a chance only after their turn.
    to_visit_next_round: Vec<JobId>,
    is_limited: bool,
}

impl Reservations {
    /// On other nodes than before, the waiting jobs give up what they have and collect anew.
    pub fn start_over(&mut self, round: &mut Round) {
        for (job, collection) in std::mem::take(&mut self.collections) {
            for reservation in collection.reservations {
                round.unreserve(reservation);
            }
            self.enqueue(job, round.fit(job));
        }
        let shape = cluster(round).shape();
        self.collectors = vec![None; shape.nodes as usize];
        self.seeking = vec![Vec::new(); shape.switches() as usize];
        self.to_visit_next_round.clear();
        self.is_limited = !shape.is_unlimited();
    }

    pub fn enqueue(&mut self, job: JobId, fit: Fit) {
        let found = self.empty_handed.binary_search_by_key(&fit, |lane| lane.fit);
        let index = found.unwrap_or_else(|index| {
            self.empty_handed
                .insert(index, EmptyHanded { fit, jobs: BTreeSet::new(), refused: false });
            index
        });
        self.empty_handed[index].jobs.insert(job);
    }

    /// An opportunistic job frees only CPUs and memory.
    #[inline]
    pub fn notice_end(&mut self, round: &Round, seat: Seat, is_holder: bool) {
        if self.collections.is_empty() || !(is_holder || self.is_limited) {
            return;
        }
        let cluster = cluster(round);
        let step = if is_holder { cluster.gpus_per_node() as usize } else { 1 };
        for &gpu in round.gpus_of(seat).iter().step_by(step) {
            self.alert(cluster, cluster.node_of(gpu));
        }
    }

    /// One pass over the waiting jobs.
    pub fn collect(&mut self, round: &mut Round, sharing: &mut Sharing) {
        self.to_visit.extend(self.to_visit_next_round.drain(..).map(Reverse));
        self.reopen_sizes();
        loop {
            let alerted = self.to_visit.peek().map(|&Reverse(job)| job);
            match self.next_empty_handed(cluster(round)) {
                Some((job, lane)) if alerted.is_none_or(|alerted| job < alerted) => {
                    self.visit(round, job, Collection::default(), sharing);
                    if self.gpus.is_empty() {
                        self.empty_handed[lane].refused = true;
                    } else {
                        self.empty_handed[lane].jobs.remove(&job);
                    }
                }
                _ => {
                    let Some(Reverse(job)) = self.to_visit.pop() else { break };
                    if self.visiting != Some(job)
                        && let Some(collection) = self.collections.remove(&job)
                    {
                        self.visit(round, job, collection, sharing);
                    }
                }
            }
        }
        self.visiting = None;
    }

    fn reopen_sizes(&mut self) {
        for lane in &mut self.empty_handed {
            lane.refused = false;
        }
    }

    /// The next job in arrival order that has nothing and might get something, with its lane.
    fn next_empty_handed(&self, cluster: &Cluster) -> Option<(JobId, usize)> {
        let largest = match cluster.max_free_gpus() {
            0 => return None,
            most if most == cluster.gpus_per_node() => u32::MAX,
            _ => cluster.gpus_per_node(),
        };
        let later = (self.visiting.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let lanes =
            self.empty_handed.iter().enumerate().take_while(|(_, lane)| lane.fit.gpus <= largest);
        let firsts = lanes.filter(|(_, lane)| !lane.refused).filter_map(|(index, lane)| {
            let first = lane.jobs.first().filter(|&&job| Some(job) > self.visiting);
            Some((*first.or_else(|| lane.jobs.range(later).next())?, index))
        });
        firsts.min()
    }

    fn visit(
        &mut self,
        round: &mut Round,
        job: JobId,
        mut collection: Collection,
        sharing: &mut Sharing,
    ) {
        self.visiting = Some(job);
        self.gpus.clear();
        self.gpus.extend_from_slice(&collection.gpus);
        let (before, pair) = (self.gpus.len(), round.tasks(job).pair());
        self.take_free_gpus(cluster(round), job, round.job(job).gpus, pair);
        sharing.reserve(round.job(job).model, &self.gpus[before..]);
        if self.gpus.len() == round.job(job).gpus as usize {
            for reservation in collection.reservations {
                round.unreserve(reservation);
            }
            return sharing.start_holder(round, job, &self.gpus);
        }
        for gpus in self.gpus[before..].chunks(cluster(round).gpus_per_node() as usize) {
            let node = cluster(round).node_of(gpus[0]);
            let reservation = round.reserve(job, node, pair * gpus.len() as u32, gpus);
            collection.reservations.push(reservation.expect("a job collects only what is free"));
            collection.gpus.extend_from_slice(gpus);
        }
        if !self.gpus.is_empty() {
            self.collections.insert(job, collection);
        }
    }

    /// Adds to `self.gpus` what a job of `size` can take now.
    fn take_free_gpus(&mut self, cluster: &Cluster, job: JobId, size: u32, pair: Resources) {
        let (shape, per_node) = (cluster.shape(), cluster.gpus_per_node());
        let in_whole_nodes = if size > per_node { size / per_node * per_node } else { 0 };
        let before = self.gpus.len() as u32;
        let mut reach = cluster.all();
        if in_whole_nodes > 0 {
            let bound_to = self.gpus.first().map(|&gpu| shape.switch_of(cluster.node_of(gpu).0));
            let Some(switch) = bound_to.or_else(|| emptiest_switch(cluster, size, pair)) else {
                return;
            };
            reach = shape.nodes_under(switch);
            let lacking = in_whole_nodes.saturating_sub(before) / per_node;
            for node in cluster.with_room(pair * per_node, reach.clone()).take(lacking as usize) {
                self.gpus.extend(cluster.gpus_of(node));
            }
        }
        let held = self.gpus.len() as u32;
        if (in_whole_nodes..size).contains(&held) {
            let lacking = size - held;
            let begun_on = self.gpus.get(in_whole_nodes as usize).map(|&gpu| cluster.node_of(gpu));
            if let Some(node) =
                begun_on.or_else(|| self.node_to_begin_on(cluster, pair, lacking, reach.clone()))
            {
                let count = cluster.free(node).room_for(pair).min(lacking);
                self.gpus.extend(cluster.free_gpus_of(node).take(count as usize));
                self.collectors[node.index()] = (count < lacking).then_some(job);
                if count == lacking && begun_on.is_some() {
                    self.alert(cluster, node);
                    self.reopen_sizes();
                }
            }
        }
        let seeks = |held: u32| 0 < held && held <= in_whole_nodes && held < size;
        if seeks(before) != seeks(self.gpus.len() as u32) {
            let seeking = &mut self.seeking[shape.switch_of(reach.start) as usize];
            if seeks(before) { seeking.retain(|&other| other != job) } else { seeking.push(job) }
        }
    }

    /// The first node with room for all that is `lacking`, or else the first with the most room
    /// among those that will have it.
    fn node_to_begin_on(
        &self,
        cluster: &Cluster,
        pair: Resources,
        lacking: u32,
        reach: Range<u32>,
    ) -> Option<NodeId> {
        let is_open = |&node: &NodeId| {
            let mut whole_nodes = self.gpus.iter().step_by(cluster.gpus_per_node() as usize);
            self.collectors[node.index()].is_none()
                && cluster.capacity(node).covers(pair * lacking)
                && !whole_nodes.any(|&gpu| cluster.node_of(gpu) == node)
        };
        let mut counts = (1..=lacking.min(cluster.max_free_gpus())).rev();
        counts.find_map(|count| cluster.with_room(pair * count, reach.clone()).find(is_open))
    }

    /// Has the jobs visited that could use what has come free on `node`.
    fn alert(&mut self, cluster: &Cluster, node: NodeId) {
        let collector = self.collectors[node.index()];
        let switch = cluster.shape().switch_of(node.0) as usize;
        let seeking = if collector.is_none() { &self.seeking[switch][..] } else { &[] };
        for &job in collector.iter().chain(seeking) {
            if Some(job) > self.visiting {
                self.to_visit.push(Reverse(job));
            } else {
                self.to_visit_next_round.push(job);
            }
        }
    }
}

/// The first switch with the most wholly free nodes, among those that could hold a job of `size`.
fn emptiest_switch(cluster: &Cluster, size: u32, pair: Resources) -> Option<u32> {
    let (shape, per_node) = (cluster.shape(), cluster.gpus_per_node());
    let could_hold = |&switch: &u32| size <= shape.nodes_under(switch).len() as u32 * per_node;
    let first = cluster.switch_with_whole_nodes(cluster.max_whole_nodes(), 0)?;
    if could_hold(&first) && (shape.is_unlimited() || shape.switches() == 1) {
        return Some(first);
    }
    // The index knows neither the CPUs that opportunistic jobs use, nor that the last switch is small.
    let whole_nodes =
        |&switch: &u32| cluster.with_room(pair * per_node, shape.nodes_under(switch)).count();
    cluster.switches().filter(could_hold).min_by_key(|switch| Reverse(whole_nodes(switch)))
}
