//! A node set: whole nodes that time-slice jobs of one size.

use std::collections::VecDeque;

use smallvec::SmallVec;

use crate::cluster::{GpuId, NodeId};
use crate::placement::Layout;
use crate::{JobId, Round, WHOLE_GPU};

/// How the sets of one job size are cut.
#[derive(Clone, Copy, Debug)]
pub(super) struct Slots {
    /// Of each job.
    pub gpus: u32,
    pub nodes: u32,
    /// How many jobs fit side by side.
    pub count: u32,
    worker_gpus: u32,
    /// Those that whole workers can use.
    gpus_per_node: u32,
    /// Jobs share GPUs by memory.
    packs: bool,
}

impl Slots {
    pub fn new(gpus: u32, worker_gpus: u32, node_gpus: u32, packs: bool) -> Self {
        let gpus_per_node = node_gpus / worker_gpus * worker_gpus;
        let nodes = gpus.div_ceil(gpus_per_node);
        Self { gpus, nodes, count: nodes * gpus_per_node / gpus, worker_gpus, gpus_per_node, packs }
    }

    /// A set's room, in the unit of shares.
    pub fn room(self) -> u64 {
        u64::from(self.count * WHOLE_GPU)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub job: JobId,
    /// Of a GPU's memory, in thousandths.
    pub share: u32,
}

#[derive(Debug)]
pub(super) struct NodeSet {
    pub nodes: Vec<NodeId>,
    members: VecDeque<Member>,
    /// The sum of the members' shares.
    pub fill: u64,
    /// So many members from the front run; the others wait for their slice.
    active: usize,
    active_fill: u64,
}

impl NodeSet {
    pub fn new(nodes: Vec<NodeId>) -> Self {
        Self { nodes, members: VecDeque::new(), fill: 0, active: 0, active_fill: 0 }
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_overfull(&self) -> bool {
        self.active < self.members.len()
    }

    pub fn push(&mut self, member: Member) {
        self.fill += u64::from(member.share);
        self.members.push_back(member);
    }

    /// Drops the jobs that have ended, and sends the others to the back if the slice `turns`.
    pub fn advance(&mut self, round: &mut Round, slots: Slots, turns: bool) {
        let is_overfull = self.is_overfull();
        let before = self.active;
        for index in (0..before).rev() {
            if round.has_ended(self.members[index].job)
                && let Some(ended) = self.members.remove(index)
            {
                self.fill -= u64::from(ended.share);
                self.active_fill -= u64::from(ended.share);
                self.active -= 1;
            }
        }
        if turns && is_overfull {
            let had_slice = self.active;
            self.suspend_all(round);
            self.members.rotate_left(had_slice);
        } else if slots.packs && self.active < before {
            // The jobs that are left spread over the slots again.
            self.suspend_all(round);
        }
    }

    /// Suspends the jobs and takes them out.
    pub fn drain(&mut self, round: &mut Round) -> impl Iterator<Item = Member> + use<'_> {
        self.suspend_all(round);
        self.fill = 0;
        self.members.drain(..)
    }

    pub fn into_members(self) -> VecDeque<Member> {
        self.members
    }

    /// Runs the longest prefix that the slots, the CPUs and the memory hold.
    #[inline]
    pub fn activate(&mut self, round: &mut Round, slots: Slots, layout: &mut Layout) {
        while let Some(&Member { job, share }) = self.members.get(self.active)
            && self.active_fill + u64::from(share) <= slots.room()
        {
            self.lay_out(round, slots, layout);
            if !round.place_at(job, layout) {
                return;
            }
            self.active += 1;
            self.active_fill += u64::from(share);
        }
    }

    /// For the next job to run. The model pools the memory of a set's GPUs, so jobs that share them
    /// hold no part of any one, and take the slots in turn.
    fn lay_out(&self, round: &Round, slots: Slots, layout: &mut Layout) {
        layout.clear();
        let first = self.active as u32 % slots.count * slots.gpus;
        let mut left = slots.gpus;
        for &node in &self.nodes {
            let here = left.min(slots.gpus_per_node);
            left -= here;
            if !slots.packs {
                layout.add_workers(node, here / slots.worker_gpus);
                continue;
            }
            layout.set_gpu_share(0);
            let all = round.cluster().expect("gandiva's placement has nodes").gpus_of(node);
            let gpus: SmallVec<[GpuId; 8]> = all.skip(first as usize).take(here as usize).collect();
            for worker in gpus.chunks(slots.worker_gpus as usize) {
                layout.add_worker_on(node, worker);
            }
        }
    }

    fn suspend_all(&mut self, round: &mut Round) {
        for member in self.members.range(..self.active) {
            round.suspend(member.job);
        }
        (self.active, self.active_fill) = (0, 0);
    }
}
