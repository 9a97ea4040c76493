//! Adding and removing nodes while a run goes on. See [`crate::cluster`]'s slots.

use super::Round;
use super::ledger::{Detail, Holding};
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
        let on_nodes = self.ledger.holdings().iter().filter(|held| !held.pieces.is_empty());
        let layouts: Vec<_> =
            on_nodes.map(|held| (held.job, held.gpus, renumbered(held, &new_slots))).collect();
        layouts.iter().for_each(|&(job, ..)| self.ledger.release(job));
        self.ledger.cluster.keep_slots(keep);
        for (job, gpus, layout) in &layouts {
            let held = self.ledger.hold_layout(*job, *gpus, layout, self.workload);
            assert_eq!(held, Ok(()), "a job still fits the nodes that it had");
        }
    }
}

fn renumbered(holding: &Holding, new_slots: &[NodeId]) -> Layout {
    let pieces = &holding.pieces;
    Layout {
        workers: pieces.iter().map(|at| (new_slots[at.node.index()], at.held.gpus)).collect(),
        servers: holding.servers.iter().map(|node| new_slots[node.index()]).collect(),
        consolidated: pieces[0].held == Resources::consolidated(holding.gpus),
    }
}
