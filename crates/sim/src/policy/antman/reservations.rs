//! Guaranteed jobs collect free GPUs, over as many rounds as it takes.
//!
//! By definition each round visits all waiting jobs in arrival order. Here it visits only those
//! that could take something: the first of each size that has nothing yet, and those on whose node
//! or switch something has come free.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use rustc_hash::FxHashMap;

use super::choice::{Claims, in_whole_nodes};
use super::groups::{cluster, per_node_at, segment_of, segments};
use super::interference::Interference;
use super::quotas::{Quotas, Tenant};
use super::sharing::Sharing;
use crate::cluster::{Cluster, GpuId, NodeId};
use crate::placement::Fit;
use crate::{JobId, Reservation, Round, Seat};

/// What a waiting job has collected: whole nodes, then part of one more.
#[derive(Default)]
struct Collection {
    gpus: Vec<GpuId>,
    reservations: Vec<Reservation>,
}

/// The waiting jobs of one [`Fit`] and tenant that have collected nothing.
struct EmptyHanded {
    fit: Fit,
    tenant: Tenant,
    /// In arrival order. Nearly all join at the back and leave at the front.
    jobs: VecDeque<JobId>,
    /// One of them has just found nothing to take.
    refused: bool,
}

impl EmptyHanded {
    #[inline]
    fn insert(&mut self, job: JobId) {
        if self.jobs.back() < Some(&job) {
            self.jobs.push_back(job);
        } else {
            self.jobs.insert(self.jobs.partition_point(|&other| other < job), job);
        }
    }

    #[inline]
    fn remove(&mut self, job: JobId) {
        if self.jobs.pop_front_if(|first| *first == job).is_none()
            && let Ok(at) = self.jobs.binary_search(&job)
        {
            self.jobs.remove(at);
        }
    }

    #[inline]
    fn first_after(&self, passed: Option<JobId>) -> Option<JobId> {
        let is_passed = |&job: &JobId| Some(job) <= passed;
        let at =
            if is_passed(self.jobs.front()?) { self.jobs.partition_point(is_passed) } else { 0 };
        self.jobs.get(at).copied()
    }
}

pub(super) struct Reservations {
    pub quotas: Quotas,
    collections: FxHashMap<JobId, Collection>,
    /// Emptied ones, for their buffers.
    spare: Vec<Collection>,
    pub claims: Claims,
    /// In ascending order of size.
    empty_handed: Vec<EmptyHanded>,
    /// Large jobs that have all their GPUs, and wait for guests with whom they cannot share.
    draining: BTreeSet<JobId>,
    /// The job being visited; `None` between passes.
    visiting: Option<JobId>,
    /// Its GPUs so far.
    gpus: Vec<GpuId>,
    to_visit: BinaryHeap<Reverse<JobId>>,
    /// Jobs that got a chance only after their turn.
    to_visit_next_round: Vec<JobId>,
    /// Whether anything has happened since the last pass began that could let a job take a GPU.
    has_news: bool,
    /// Whether a guest can be in a guaranteed job's way.
    guests_hinder: bool,
    /// Whether a holder may have been a guest, whose GPUs can be anywhere under a switch.
    holders_scatter: bool,
}

/// The queue.
impl Reservations {
    pub fn new(quotas: Quotas, holders_scatter: bool) -> Self {
        Self {
            quotas,
            collections: FxHashMap::default(),
            spare: Vec::new(),
            claims: Claims::default(),
            empty_handed: Vec::new(),
            draining: BTreeSet::new(),
            visiting: None,
            gpus: Vec::new(),
            to_visit: BinaryHeap::new(),
            to_visit_next_round: Vec::new(),
            has_news: false,
            guests_hinder: false,
            holders_scatter,
        }
    }

    /// On other nodes than before, the waiting jobs give up what they have and collect anew.
    pub fn start_over<I: Interference>(&mut self, round: &mut Round, sharing: &Sharing<I>) {
        let mut jobs: Vec<JobId> = self.collections.keys().copied().collect();
        jobs.sort_unstable();
        for job in jobs {
            for reservation in self.collections.remove(&job).unwrap_or_default().reservations {
                round.unreserve(reservation);
            }
            self.quotas.refund(round.job(job));
            self.enqueue(round, job, sharing);
        }
        let shape = cluster(round).shape();
        self.claims.collectors = vec![None; shape.nodes as usize];
        self.claims.seekers = vec![None; segments(shape)];
        self.draining.clear();
        self.has_news = true;
        self.to_visit_next_round.clear();
        self.guests_hinder = I::LIMITS_SHARING || !shape.is_unlimited();
    }

    pub fn enqueue(&mut self, round: &Round, job: JobId, sharing: &Sharing<impl Interference>) {
        let lane = self.lane(round, job, sharing);
        lane.insert(job);
        // Otherwise it fares no better than those before it.
        self.has_news |= lane.jobs.len() == 1;
    }

    /// Forgets a waiting job that has started as a guest, and frees what it had collected.
    pub fn withdraw(
        &mut self,
        round: &mut Round,
        job: JobId,
        sharing: &mut Sharing<impl Interference>,
    ) {
        let Some(Collection { gpus, reservations }) = self.collections.remove(&job) else {
            self.lane(round, job, sharing).remove(job);
            return;
        };
        for reservation in reservations {
            round.unreserve(reservation);
        }
        sharing.unreserve(&sharing.occupant(round, job, true), &gpus);
        self.quotas.refund(round.job(job));
        self.has_news = true;
        let cluster = cluster(round);
        let segment = segment_of(cluster.shape(), cluster.node_of(gpus[0]));
        self.claims.seekers[segment].take_if(|&mut seeker| seeker == job);
        for &gpu in gpus.iter().step_by(per_node_at(cluster, gpus[0]) as usize) {
            let node = cluster.node_of(gpu);
            self.claims.collectors[node.index()].take_if(|&mut collector| collector == job);
            self.alert(cluster, node);
        }
    }

    /// Whether a job waits that its quota allows.
    pub fn has_claimants(&self) -> bool {
        let may_claim = |lane: &EmptyHanded| self.quotas.allows(lane.tenant, lane.fit.gpus);
        !self.collections.is_empty()
            || self.empty_handed.iter().any(|lane| !lane.jobs.is_empty() && may_claim(lane))
    }

    #[inline]
    pub fn notice_end(&mut self, round: &Round, seat: Seat, is_holder: bool) {
        if !(is_holder || self.guests_hinder) {
            return;
        }
        self.has_news = true;
        if self.collections.is_empty() {
            return;
        }
        let cluster = cluster(round);
        let fills_nodes = is_holder && !self.holders_scatter;
        let gpus = round.gpus_of(seat);
        let step = if fills_nodes { per_node_at(cluster, gpus[0]) as usize } else { 1 };
        for &gpu in gpus.iter().step_by(step) {
            self.alert(cluster, cluster.node_of(gpu));
        }
        while !is_holder && let Some(job) = self.draining.pop_first() {
            self.to_visit.push(Reverse(job));
        }
    }

    /// For CPUs and memory that have come free on any node.
    pub fn alert_all(&mut self) {
        self.has_news = true;
        self.to_visit.extend(self.collections.keys().map(|&job| Reverse(job)));
    }

    #[inline]
    fn lane(
        &mut self,
        round: &Round,
        job: JobId,
        sharing: &Sharing<impl Interference>,
    ) -> &mut EmptyHanded {
        let fit = sharing.fit(round, job);
        let tenant = self.quotas.tenant(round.job(job));
        let found =
            self.empty_handed.binary_search_by_key(&(fit, tenant), |lane| (lane.fit, lane.tenant));
        let index = found.unwrap_or_else(|index| {
            let lane = EmptyHanded { fit, tenant, jobs: VecDeque::new(), refused: false };
            self.empty_handed.insert(index, lane);
            index
        });
        &mut self.empty_handed[index]
    }
}

/// Collecting.
impl Reservations {
    /// One pass over the waiting jobs.
    #[inline]
    pub fn collect(&mut self, round: &mut Round, sharing: &mut Sharing<impl Interference>) {
        if self.has_news {
            self.visit_all(round, sharing);
        }
    }

    fn visit_all(&mut self, round: &mut Round, sharing: &mut Sharing<impl Interference>) {
        while let Some(job) = self.to_visit_next_round.pop() {
            self.to_visit.push(Reverse(job));
        }
        self.reopen_sizes();
        self.has_news = false;
        loop {
            let alerted = self.to_visit.peek().map(|&Reverse(job)| job);
            match self.next_empty_handed(round) {
                Some((job, lane)) if alerted.is_none_or(|alerted| job < alerted) => {
                    self.visit(round, job, Collection::default(), sharing);
                    if self.gpus.is_empty() {
                        self.empty_handed[lane].refused = true;
                    } else {
                        self.empty_handed[lane].remove(job);
                        self.quotas.charge(round.job(job));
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
        self.has_news = true;
        for lane in &mut self.empty_handed {
            lane.refused = false;
        }
    }

    /// The next job in arrival order that has nothing and might get something, with its lane.
    #[inline(always)]
    fn next_empty_handed(&self, round: &Round) -> Option<(JobId, usize)> {
        if round.free_gpus() == 0 {
            return None;
        }
        let cluster = cluster(round);
        let takes_large_jobs = cluster.max_whole_nodes() > 0 || cluster.shape().groups.len() > 1;
        let largest = if takes_large_jobs { u32::MAX } else { cluster.gpus_per_node() };
        let mut next: Option<(JobId, usize)> = None;
        for (index, lane) in self.empty_handed.iter().enumerate() {
            if lane.fit.gpus > largest {
                break;
            }
            if !lane.refused
                && let Some(job) = lane.first_after(self.visiting)
                && self.quotas.allows(lane.tenant, lane.fit.gpus)
                && next.is_none_or(|(earliest, _)| job < earliest)
            {
                next = Some((job, index));
            }
        }
        next
    }

    fn visit(
        &mut self,
        round: &mut Round,
        job: JobId,
        mut collection: Collection,
        sharing: &mut Sharing<impl Interference>,
    ) {
        self.visiting = Some(job);
        self.gpus.clear();
        self.gpus.extend_from_slice(&collection.gpus);
        let before = self.gpus.len();
        let size = round.job(job).gpus;
        let holder = sharing.occupant(round, job, true);
        let part = sharing.choose(round, &holder, &self.claims, &mut self.gpus);
        if self.gpus.is_empty() {
            return;
        }
        self.follow(cluster(round), job, size, before as u32, part);
        if self.gpus.len() == size as usize {
            if sharing.admits(&holder, &self.gpus) {
                if before > 0 {
                    collection.reservations.drain(..).for_each(|held| round.unreserve(held));
                    collection.gpus.clear();
                    self.spare.push(collection);
                }
                return sharing.start_holder(round, holder, &self.gpus, before);
            }
            self.draining.insert(job);
        }
        sharing.reserve(&holder, &self.gpus[before..]);
        if before == 0 {
            collection = self.spare.pop().unwrap_or_default();
        }
        let pair = round.tasks(job).pair();
        for gpus in self.gpus[before..].chunks(per_node_at(cluster(round), self.gpus[0]) as usize) {
            let node = cluster(round).node_of(gpus[0]);
            let reservation =
                round.reserve(job, node, pair * (gpus.len() as u32 / pair.gpus), gpus);
            collection.reservations.push(reservation.expect("a job collects only what is free"));
            collection.gpus.extend_from_slice(gpus);
        }
        self.collections.insert(job, collection);
    }

    /// Notes what a job of `size`, which had `before` GPUs and now has `self.gpus`, still waits for.
    #[inline]
    fn follow(
        &mut self,
        cluster: &Cluster,
        job: JobId,
        size: u32,
        before: u32,
        part: Option<NodeId>,
    ) {
        let held = self.gpus.len() as u32;
        let in_whole_nodes = in_whole_nodes(size, per_node_at(cluster, self.gpus[0]));
        if let Some(node) = part {
            self.claims.collectors[node.index()] = (held < size).then_some(job);
            if held == size && before > in_whole_nodes {
                self.alert(cluster, node);
                self.reopen_sizes();
            }
        }
        let seeks = |held: u32| 0 < held && held <= in_whole_nodes && held < size;
        if seeks(before) != seeks(held) {
            let segment = segment_of(cluster.shape(), cluster.node_of(self.gpus[0]));
            self.claims.seekers[segment] = seeks(held).then_some(job);
            self.reopen_sizes();
        }
    }

    /// Has the job visited that could use what has come free on `node`.
    fn alert(&mut self, cluster: &Cluster, node: NodeId) {
        let segment = segment_of(cluster.shape(), node);
        if let Some(job) = self.claims.collectors[node.index()].or(self.claims.seekers[segment]) {
            if Some(job) > self.visiting {
                self.to_visit.push(Reverse(job));
            } else {
                self.to_visit_next_round.push(job);
            }
        }
    }
}
