//! The ledger of a cluster whose nodes go down and come back.

use super::{Ledger, Refusal};
use crate::cluster::{Cluster, NodeId};

/// Even a server that needs nothing has no place on a node that is down.
#[inline]
pub(super) fn check_up(node: NodeId, cluster: &Cluster) -> Result<(), Refusal> {
    if cluster.is_down(node) {
        let rule = format!("a node that is down takes nothing, but node {} got a task", node.0);
        return Err(Refusal::Malformed(rule.into()));
    }
    Ok(())
}

impl Ledger {
    pub fn take_down(&mut self, slot: NodeId) {
        assert!(self.is_empty(slot), "a node's jobs are stopped before it goes down");
        self.total_gpus -= self.cluster.gpus(slot);
        self.free_gpus -= self.cluster.gpus(slot);
        self.down_nodes += 1;
        self.cluster.take_down(slot);
        self.tally_group_of(slot);
    }

    pub fn bring_up(&mut self, slot: NodeId) {
        self.cluster.bring_up(slot);
        self.total_gpus += self.cluster.gpus(slot);
        self.free_gpus += self.cluster.gpus(slot);
        self.down_nodes -= 1;
        self.tally_group_of(slot);
    }
}
