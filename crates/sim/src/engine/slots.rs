//! Adding and removing nodes while a run goes on. See [`crate::cluster`]'s slots.

use super::{Engine, What};
use crate::cluster::{NodeId, Resources};

impl Engine<'_> {
    /// Appends a slot, with nothing free, for the node `id`.
    pub fn add_slot(&mut self, id: NodeId) {
        self.round.ledger.add_slot(id);
        self.round.nodes_changed = true;
    }

    pub fn open_slot(&mut self, slot: NodeId, capacity: Resources) {
        self.round.ledger.open_slot(slot, capacity);
        self.round.nodes_changed = true;
        self.usage.add_nodes(1, self.round.now());
    }

    /// Takes away a node that is empty, or down.
    pub fn close_slot(&mut self, slot: NodeId, capacity: Resources) {
        if self.round.is_down(slot) {
            self.round.ledger.bring_up(slot);
            self.usage.add_down_nodes(-1, self.round.now());
        } else {
            self.usage.add_nodes(-1, self.round.now());
        }
        self.round.ledger.close_slot(slot, capacity);
        self.round.nodes_changed = true;
    }

    /// Renumbers the slots: see [`crate::cluster::Cluster::keep_slots`].
    pub fn keep_slots(&mut self, keep: &[(NodeId, usize)]) {
        self.round.ledger.keep_slots(keep);
        self.round.nodes_changed = true;
    }

    /// What no running job uses of a node, and whether nothing at all is held
    /// there. `None` where GPUs are only counted.
    #[inline]
    pub fn vacancy(&self, slot: NodeId) -> Option<(Resources, bool)> {
        let ledger = &self.round.ledger;
        self.round.cluster().map(|_| (ledger.vacant(slot), ledger.is_empty(slot)))
    }

    /// Logs an event of the cluster itself.
    pub fn emit(&mut self, what: What) {
        self.round.emit(None, what);
    }
}
