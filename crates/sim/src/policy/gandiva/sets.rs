//! Gandiva's node sets: whole nodes that time-slice jobs of one size.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::JobId;
use crate::policy::memory_pack::WHOLE_GPU;

#[derive(Clone, Copy, Debug)]
pub(super) struct Tenant {
    pub job: JobId,
    /// Of a GPU's memory, in percent.
    pub share: u32,
    pub duration_s: f64,
    pub run_s: f64,
}

#[derive(Debug, Default)]
pub(super) struct NodeSet {
    pub tenants: VecDeque<Tenant>,
    /// The sum of the tenants' shares.
    pub fill: u64,
    /// So many tenants from the front run; the others wait for their slice.
    pub active: usize,
    /// The least remaining time among the active tenants.
    pub soonest_s: f64,
}

impl NodeSet {
    fn push(&mut self, tenant: Tenant) {
        self.fill += u64::from(tenant.share);
        self.tenants.push_back(tenant);
    }

    pub fn is_overfull(&self) -> bool {
        self.active < self.tenants.len()
    }

    /// Finds the longest prefix that fits `room`.
    #[inline]
    pub fn activate(&mut self, mut room: u64) {
        (self.active, self.soonest_s) = (0, f64::INFINITY);
        for tenant in &self.tenants {
            let Some(left) = room.checked_sub(tenant.share.into()) else { break };
            room = left;
            self.active += 1;
            self.soonest_s = self.soonest_s.min(tenant.duration_s - tenant.run_s);
        }
    }

    #[inline]
    pub fn credit(&mut self, elapsed_s: f64) {
        self.tenants.range_mut(..self.active).for_each(|tenant| tenant.run_s += elapsed_s);
    }
}

/// The jobs of one size. Nodes are interchangeable, so a set is not told which ones it has.
#[derive(Debug)]
pub(super) struct Class {
    pub gpus: u32,
    pub nodes_per_set: u32,
    pub slots: u32,
    /// Oldest first.
    pub sets: Vec<NodeSet>,
    pub placed_jobs: u64,
    pub waiting: VecDeque<Tenant>,
}

impl Class {
    pub fn new(gpus: u32, gpus_per_node: u32) -> Self {
        let nodes_per_set = gpus.div_ceil(gpus_per_node);
        Self {
            gpus,
            nodes_per_set,
            slots: nodes_per_set * gpus_per_node / gpus,
            sets: Vec::new(),
            placed_jobs: 0,
            waiting: VecDeque::new(),
        }
    }

    /// A set's room, in the unit of shares.
    pub fn room(&self) -> u64 {
        u64::from(self.slots * WHOLE_GPU)
    }

    pub fn demand(&self) -> u64 {
        self.placed_jobs * u64::from(self.gpus)
    }

    /// The first waiting job, if a set can take it.
    pub fn placeable(&self, free_nodes: u32) -> Option<JobId> {
        self.waiting
            .front()
            .filter(|_| !self.sets.is_empty() || free_nodes >= self.nodes_per_set)
            .map(|tenant| tenant.job)
    }

    /// Places the job that is [`Self::placeable`]: in the emptiest set if it fits or no nodes are
    /// left, else in a new one.
    pub fn place_first(&mut self, free_nodes: &mut u32) {
        let Some(tenant) = self.waiting.pop_front() else { return };
        let must_do = |&set: &usize| {
            self.sets[set].fill + u64::from(tenant.share) <= self.room()
                || *free_nodes < self.nodes_per_set
        };
        let set = self.emptiest().filter(must_do).unwrap_or_else(|| {
            *free_nodes -= self.nodes_per_set;
            self.sets.push(NodeSet::default());
            self.sets.len() - 1
        });
        self.sets[set].push(tenant);
        self.placed_jobs += 1;
    }

    /// Grows or shrinks towards `wanted` sets. Returns whether anything changed.
    pub fn resize(&mut self, wanted: usize, free_nodes: &mut u32) -> bool {
        let (before, mut displaced) = (self.sets.len(), Vec::new());
        let added = wanted.saturating_sub(before).min((*free_nodes / self.nodes_per_set) as usize);
        if added > 0 {
            displaced.extend(self.sets.drain(..).flat_map(|set| set.tenants));
            self.sets.resize_with(before + added, NodeSet::default);
            *free_nodes -= added as u32 * self.nodes_per_set;
        }
        while self.sets.len() > wanted
            && let Some(set) = self.emptiest()
        {
            displaced.extend(self.sets.remove(set).tenants);
            *free_nodes += self.nodes_per_set;
        }
        if !displaced.is_empty() {
            self.deal(displaced);
        }
        self.sets.len() != before
    }

    fn emptiest(&self) -> Option<usize> {
        (0..self.sets.len()).min_by_key(|&set| self.sets[set].fill)
    }

    /// Appends each tenant in turn to the set that is then emptiest.
    fn deal(&mut self, tenants: Vec<Tenant>) {
        let mut by_fill: BinaryHeap<_> =
            self.sets.iter().enumerate().map(|(index, set)| Reverse((set.fill, index))).collect();
        for tenant in tenants {
            if let Some(mut emptiest) = by_fill.peek_mut() {
                let Reverse((fill, index)) = &mut *emptiest;
                self.sets[*index].push(tenant);
                *fill = self.sets[*index].fill;
            }
        }
    }
}
