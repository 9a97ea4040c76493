//! How busy each group is, on a cluster that has several.

use super::{Ledger, Site};
use crate::cluster::{NodeId, Piece, Shape};
use crate::engine::Seat;

#[derive(Clone, Copy, Debug, Default)]
pub(in crate::engine) struct GroupGpus {
    pub busy: u32,
    pub total: u32,
}

/// Nearly every change to the ledger lies within one group, so what it does to the cluster's GPUs it
/// does to that group's.
pub(in crate::engine) struct GroupTally {
    pub by_group: Vec<GroupGpus>,
    all: GroupGpus,
    /// By job: where it was last placed.
    pub group_of: Vec<u16>,
}

impl GroupTally {
    pub(super) fn new(shape: &Shape, jobs: usize) -> Self {
        let idle = |total| GroupGpus { busy: 0, total };
        Self {
            by_group: shape.groups.iter().map(|group| idle(group.total_gpus())).collect(),
            all: idle(shape.total_gpus()),
            group_of: vec![0; jobs],
        }
    }
}

impl Ledger {
    /// To be called after each change to what a node has or holds.
    #[inline]
    pub(super) fn tally_group_of(&mut self, node: NodeId) {
        if self.groups.is_some() {
            self.tally_group(self.cluster.shape().group_of(node));
        }
    }

    /// The same after the job in `seat` has taken or given back what it holds.
    #[inline]
    pub(super) fn tally_holding(&mut self, seat: Seat) {
        if self.groups.is_some() {
            self.tally_groups_of(seat);
        }
    }

    #[inline(never)]
    fn tally_groups_of(&mut self, seat: Seat) {
        let busy = self.busy_for_tally();
        let Some(tally) = &mut self.groups else { return };
        let holding = self.holdings[seat];
        let node = match holding.site {
            Site::Node { node, .. } => node,
            Site::Span(span) => self.spans[span].pieces[0].node,
            _ => return,
        };
        let group = self.cluster.shape().group_of(node);
        tally.group_of[holding.claim.job.index()] = group as u16;
        // Only a job that was allotted its nodes can have whole GPUs in other groups too.
        if let (Site::Span(span), true) = (holding.site, holding.claim.is_pinned) {
            let shape = self.cluster.shape();
            let sign = if busy > tally.all.busy { 1 } else { -1 };
            let is_elsewhere = |piece: &&Piece| !shape.groups[group].nodes.contains(&piece.node.0);
            for piece in self.spans[span].pieces.iter().filter(is_elsewhere) {
                for gpus in [&mut tally.by_group[shape.group_of(piece.node)], &mut tally.all] {
                    gpus.busy = gpus.busy.strict_add_signed(sign * piece.held.gpus as i32);
                }
            }
        }
        self.tally_group(group);
    }

    #[inline]
    fn busy_for_tally(&self) -> u32 {
        self.occupancy.as_ref().map_or(self.total_gpus - self.free_gpus, |named| named.busy.all)
    }

    fn tally_group(&mut self, group: usize) {
        let busy = self.busy_for_tally();
        let Some(tally) = &mut self.groups else { return };
        let before = std::mem::replace(&mut tally.all, GroupGpus { busy, total: self.total_gpus });
        let own = &mut tally.by_group[group];
        own.busy = own.busy + busy - before.busy;
        own.total = own.total + self.total_gpus - before.total;
    }
}
