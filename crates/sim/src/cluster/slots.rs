//! A cluster whose nodes come and go.
//!
//! Placements number nodes densely from 0, but a rented node's id is never reused. So they see
//! *slots*, in the order of the ids. The slot of a booting or terminated node has nothing free.

use super::{Cluster, Node, NodeId, Resources, Shape};

impl Cluster {
    /// The lasting id of the node in a slot. In a fixed cluster the two are the same.
    pub(crate) fn id_in(&self, slot: NodeId) -> NodeId {
        self.ids.get(slot.index()).copied().unwrap_or(slot)
    }

    /// Appends a slot with nothing free. The cluster has one switch.
    pub(crate) fn add_slot(&mut self, id: NodeId) {
        self.nodes.push(Node { free: Resources::default(), gpus: 0, load_tenths: 0 });
        self.ids.push(id);
        self.shape.nodes += 1;
    }

    /// Changes what a slot that holds no task has.
    pub(crate) fn set_capacity(&mut self, slot: NodeId, capacity: Resources) {
        self.set_free(slot, Resources::default());
        self.nodes[slot.index()].gpus = capacity.gpus;
        self.set_free(slot, capacity);
    }

    /// Closes up the slots to `keep`. None may hold a task.
    pub(crate) fn keep_slots(&mut self, keep: &[bool]) {
        let old = std::mem::replace(self, Self::new(Shape { nodes: 0, ..self.shape }));
        for slot in (0..keep.len()).filter(|&slot| keep[slot]) {
            self.add_slot(old.ids[slot]);
            self.set_capacity(NodeId(self.shape.nodes - 1), old.nodes[slot].free);
        }
    }
}
