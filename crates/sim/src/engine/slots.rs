//! Adding and removing nodes while a run goes on. See [`crate::cluster`]'s slots.

use super::Round;
use super::ledger::{Detail, Holding, Ledger};
use crate::cluster::{NodeId, Resources};
use crate::placement::Layout;

impl Round<'_> {
    /// Appends a slot, with nothing free, for the node `id`.
    pub(crate) fn add_slot(&mut self, id: NodeId) {
        if self.ledger.detail == Detail::Nodes {
            self.ledger.cluster.add_slot(id);
        }
    }

    pub(crate) fn open_slot(&mut self, slot: usize, capacity: Resources) {
        self.ledger.total_gpus += capacity.gpus;
        self.ledger.free_gpus += capacity.gpus;
        self.shape.nodes += 1;
        if self.ledger.detail == Detail::Nodes {
            self.ledger.cluster.set_capacity(NodeId(slot as u32), capacity);
        }
    }

    /// Takes away a node that has all of its `capacity` free.
    pub(crate) fn close_slot(&mut self, slot: usize, capacity: Resources) {
        assert!(capacity.gpus <= self.ledger.free_gpus, "only an empty node is terminated");
        self.ledger.total_gpus -= capacity.gpus;
        self.ledger.free_gpus -= capacity.gpus;
        self.shape.nodes -= 1;
        if self.ledger.detail == Detail::Nodes {
            let (cluster, slot) = (&mut self.ledger.cluster, NodeId(slot as u32));
            assert_eq!(cluster.free(slot), capacity, "only an empty node is terminated");
            cluster.set_capacity(slot, Resources::default());
        }
    }

    /// Drops the closed slots that are not to `keep`. Every job stays on the nodes that it has.
    pub(crate) fn keep_slots(&mut self, keep: &[bool]) {
        if self.ledger.detail != Detail::Nodes {
            return;
        }
        let count_kept = |kept: &mut u32, &keeps: &bool| {
            Some(NodeId(std::mem::replace(kept, *kept + u32::from(keeps))))
        };
        let new_slots: Vec<NodeId> = keep.iter().scan(0, count_kept).collect();
        let layouts: Vec<_> = (self.ledger.holdings())
            .filter_map(|(seat, held)| {
                Some((seat, held.job, renumbered(&self.ledger, held, &new_slots)?))
            })
            .collect();
        layouts.iter().for_each(|&(seat, ..)| self.ledger.release(seat));
        self.ledger.cluster.keep_slots(keep);
        for (seat, job, layout) in &layouts {
            let held = self.ledger.hold_layout(*seat, *job, layout, self.workload);
            assert_eq!(held, Ok(()), "a job still fits the nodes that it had");
        }
    }
}

/// `None` for a job that is on no node.
fn renumbered(ledger: &Ledger, holding: &Holding, new_slots: &[NodeId]) -> Option<Layout> {
    let pieces = ledger.pieces(holding);
    let servers = ledger.span(holding).into_iter().flat_map(|span| &span.servers);
    Some(Layout {
        consolidated: pieces.first()?.held == Resources::consolidated(holding.gpus),
        workers: pieces.iter().map(|at| (new_slots[at.node.index()], at.held.gpus)).collect(),
        servers: servers.map(|node| new_slots[node.index()]).collect(),
    })
}
