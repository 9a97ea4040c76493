//! Guaranteed jobs collect unowned GPUs, over as many rounds as it takes.
//!
//! By definition each round visits all waiting jobs in arrival order. Here it visits only those
//! that could take something: the first of each size that has nothing yet, and those on whose node
//! or switch a GPU has come free.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::ops::{Bound, Range};

use prefetch_index::prefetch_index;

use super::gpu_lists::GpuLists;
use super::sharing::Sharing;
use crate::cluster::{Resources, Shape};
use crate::collections::{MaxTree, NodeIndex};
use crate::policy::Start;
use crate::{JobId, Round, What};

#[derive(Clone, Copy, Debug)]
struct Node {
    /// Its GPUs are the unowned ones.
    free: Resources,
    /// The waiting job that is collecting here. No other may begin, or the two could block each other.
    collector: Option<JobId>,
}

impl Node {
    fn available(&self) -> u32 {
        if self.collector.is_some() { 0 } else { self.free.gpus }
    }
}

/// The waiting jobs of one size that have collected nothing.
struct EmptyHanded {
    gpus: u32,
    jobs: BTreeSet<JobId>,
    /// One of them has just found nothing to take.
    refused: bool,
}

pub(super) struct Reservations {
    shape: Shape,
    nodes: Vec<Node>,
    /// Nodes by available GPUs.
    index: NodeIndex,
    /// Wholly unowned nodes under each switch.
    whole_nodes: Vec<u32>,
    /// The same without a last switch that is partly filled, which not every job fits.
    whole_nodes_of_full_switches: MaxTree<u32>,
    lists: GpuLists,
    empty_handed: Vec<EmptyHanded>,
    /// For each switch, the large jobs that are bound to it and still need another node.
    seeking: Vec<Vec<JobId>>,
    /// The job being visited; `None` between passes.
    visiting: Option<JobId>,
    to_visit: BinaryHeap<Reverse<JobId>>,
    /// Jobs that got a chance only after their turn.
    to_visit_next_round: Vec<JobId>,
}

impl Reservations {
    pub fn new(start: &Start) -> Self {
        let shape = start.shape;
        let whole_nodes: Vec<u32> =
            (0..shape.switches()).map(|switch| shape.nodes_under(switch).len() as u32).collect();
        let full_switches = &whole_nodes[..(shape.nodes / shape.nodes_per_switch) as usize];
        Self {
            shape,
            nodes: vec![Node { free: shape.node, collector: None }; shape.nodes as usize],
            index: NodeIndex::new(shape.nodes, shape.node.gpus),
            whole_nodes_of_full_switches: MaxTree::new(full_switches.iter().copied(), 0),
            seeking: vec![Vec::new(); whole_nodes.len()],
            whole_nodes,
            lists: GpuLists::new(start.workload.jobs.len()),
            empty_handed: Vec::new(),
            visiting: None,
            to_visit: BinaryHeap::new(),
            to_visit_next_round: Vec::new(),
        }
    }

    pub fn arrive(&mut self, job: JobId, gpus: u32) {
        let index = self
            .empty_handed
            .binary_search_by_key(&gpus, |class| class.gpus)
            .unwrap_or_else(|index| {
                self.empty_handed
                    .insert(index, EmptyHanded { gpus, jobs: BTreeSet::new(), refused: false });
                index
            });
        self.empty_handed[index].jobs.insert(job);
    }

    /// Frees the GPUs of a job that has ended.
    pub fn give_back(&mut self, gpus: &[u32]) {
        let (pair, per_node) = (Resources::pair(gpus.len() as u32), self.shape.node.gpus);
        // A job holds whole nodes, then part of one more.
        for held in gpus.chunks(per_node as usize) {
            let node = held[0] / per_node;
            self.edit_node(node, |node| node.free = node.free + pair * held.len() as u32);
            self.alert(node);
        }
    }

    #[inline]
    pub fn prefetch(&self, gpus: &[u32]) {
        for &gpu in gpus.iter().step_by(self.shape.node.gpus as usize) {
            prefetch_index(&self.nodes, (gpu / self.shape.node.gpus) as usize);
        }
    }

    /// One pass over the waiting jobs.
    pub fn collect(&mut self, round: &mut Round, sharing: &mut Sharing) {
        self.to_visit.extend(self.to_visit_next_round.drain(..).map(Reverse));
        self.reopen_sizes();
        loop {
            let alerted = self.to_visit.peek().map(|&Reverse(job)| job);
            match self.next_empty_handed() {
                Some((job, class)) if alerted.is_none_or(|alerted| job < alerted) => {
                    self.visit(round, job, sharing);
                    if self.lists.get(job).is_empty() && !round.is_placed(job) {
                        self.empty_handed[class].refused = true;
                    } else {
                        self.empty_handed[class].jobs.remove(&job);
                    }
                }
                _ => match self.to_visit.pop() {
                    Some(Reverse(job)) if self.visiting == Some(job) || round.is_placed(job) => {}
                    Some(Reverse(job)) => self.visit(round, job, sharing),
                    None => break,
                },
            }
        }
        self.visiting = None;
    }

    fn reopen_sizes(&mut self) {
        self.empty_handed.iter_mut().for_each(|class| class.refused = false);
    }

    /// The next job in arrival order that has nothing and might get something, with its class.
    fn next_empty_handed(&self) -> Option<(JobId, usize)> {
        let largest = match self.index.most() {
            0 => return None,
            most if most == self.shape.node.gpus => u32::MAX,
            _ => self.shape.node.gpus,
        };
        let later = (self.visiting.map_or(Bound::Unbounded, Bound::Excluded), Bound::Unbounded);
        let classes =
            self.empty_handed.iter().enumerate().take_while(|(_, class)| class.gpus <= largest);
        let firsts = classes.filter(|(_, class)| !class.refused).filter_map(|(index, class)| {
            let first = class
                .jobs
                .first()
                .filter(|&&job| Some(job) > self.visiting)
                .or_else(|| class.jobs.range(later).next())?;
            Some((*first, index))
        });
        firsts.min()
    }

    fn visit(&mut self, round: &mut Round, job: JobId, sharing: &mut Sharing) {
        self.visiting = Some(job);
        let (gpus, per_node) = (round.job(job).gpus, self.shape.node.gpus);
        let in_whole_nodes = if gpus > per_node { gpus / per_node * per_node } else { 0 };
        let held = |this: &Self| this.lists.get(job).len() as u32;
        let before = held(self);
        let mut reach = 0..self.shape.nodes;
        if in_whole_nodes > 0 {
            let bound_to =
                self.lists.get(job).first().map(|gpu| self.shape.switch_of(gpu / per_node));
            let Some(switch) = bound_to.or_else(|| self.emptiest_switch(gpus)) else { return };
            reach = self.shape.nodes_under(switch);
            while held(self) < in_whole_nodes {
                let Some(node) = self.index.with_exactly(per_node, reach.clone()).next() else {
                    break;
                };
                self.take(round, job, node, per_node, sharing);
            }
        }
        if (in_whole_nodes..gpus).contains(&held(self)) {
            let (pair, lacking) = (Resources::pair(gpus), gpus - held(self));
            let begun_on =
                self.lists.get(job).get(in_whole_nodes as usize).map(|gpu| gpu / per_node);
            if let Some(node) =
                begun_on.or_else(|| self.node_to_begin_on(pair, lacking, reach.clone()))
            {
                let count = self.nodes[node as usize].free.room_for(pair).min(lacking);
                self.take(round, job, node, count, sharing);
                self.edit_node(node, |node| node.collector = (count < lacking).then_some(job));
                if count == lacking && begun_on.is_some() {
                    self.alert(node);
                    self.reopen_sizes();
                }
            }
        }
        let seeks = |held: u32| 0 < held && held <= in_whole_nodes && held < gpus;
        if seeks(before) != seeks(held(self)) {
            let seeking = &mut self.seeking[self.shape.switch_of(reach.start) as usize];
            if seeks(before) { seeking.retain(|&other| other != job) } else { seeking.push(job) }
        }
        if held(self) == gpus {
            sharing.start_holder(round, job, self.lists.get(job));
            self.lists.remove(job);
        }
    }

    /// The switch with the most wholly unowned nodes, among those that could hold the job.
    fn emptiest_switch(&self, gpus: u32) -> Option<u32> {
        let most = self.whole_nodes_of_full_switches.max();
        let last = self.shape.switches() - 1;
        if self.whole_nodes[last as usize] > most
            && gpus <= self.shape.nodes_under(last).len() as u32 * self.shape.node.gpus
        {
            return Some(last);
        }
        self.whole_nodes_of_full_switches.first_at_least(most.max(1), 0).map(|switch| switch as u32)
    }

    /// The first node with room for all that is `lacking`, or else the first with the most room.
    fn node_to_begin_on(&self, pair: Resources, lacking: u32, reach: Range<u32>) -> Option<u32> {
        (1..=lacking.min(self.index.most())).rev().find_map(|count| {
            self.index
                .with_at_least(count, reach.clone())
                .find(|&node| self.nodes[node as usize].free.covers(pair * count))
        })
    }

    /// Gives the job the node's lowest `count` unowned GPUs.
    fn take(
        &mut self,
        round: &mut Round,
        job: JobId,
        node: u32,
        count: u32,
        sharing: &mut Sharing,
    ) {
        if count == 0 {
            return;
        }
        let (per_node, before) = (self.shape.node.gpus, self.lists.get(job).len());
        for gpu in (node * per_node..(node + 1) * per_node)
            .filter(|&gpu| !sharing.is_owned(gpu))
            .take(count as usize)
        {
            self.lists.push(job, gpu);
        }
        let gpus = &self.lists.get(job)[before..];
        sharing.reserve(round.job(job).model, gpus);
        round.emit(Some(job), What::TakesGpus { gpus, exclusive: true });
        let taken = Resources::pair(round.job(job).gpus) * count;
        self.edit_node(node, |node| node.free = node.free - taken);
    }

    /// Has the jobs visited that could use what has come free on `node`.
    fn alert(&mut self, node: u32) {
        let collector = self.nodes[node as usize].collector;
        let seeking = if collector.is_none() {
            &self.seeking[self.shape.switch_of(node) as usize][..]
        } else {
            &[]
        };
        for &job in collector.iter().chain(seeking) {
            if Some(job) > self.visiting {
                self.to_visit.push(Reverse(job));
            } else {
                self.to_visit_next_round.push(job);
            }
        }
    }

    #[inline]
    fn edit_node(&mut self, number: u32, edit: impl FnOnce(&mut Node)) {
        let node = &mut self.nodes[number as usize];
        let before = node.available();
        edit(node);
        let (after, whole) = (node.available(), self.shape.node.gpus);
        self.index.update(number, before, after);
        if (before == whole) != (after == whole) {
            let switch = self.shape.switch_of(number);
            let count = &mut self.whole_nodes[switch as usize];
            *count = if after == whole { *count + 1 } else { *count - 1 };
            if switch < self.shape.nodes / self.shape.nodes_per_switch {
                self.whole_nodes_of_full_switches.set(switch as usize, *count);
            }
        }
    }
}
