//! What is held for a job without the job running on it.

use super::occupancy::{Gpus, unnamed};
use super::{Ledger, Refusal, pieces};
use crate::cluster::{GpuId, NodeId, Resources};
use crate::{JobId, WHOLE_GPU};

/// Part of a node that is held until this is given to [`Round::unreserve`](crate::Round::unreserve),
/// or the node goes down.
#[derive(Debug)]
#[must_use]
pub struct Reservation(u32);

#[derive(Debug)]
pub(in crate::engine) struct Reserved {
    pub job: JobId,
    pub node: NodeId,
    pub held: Resources,
    /// Empty unless the run names GPUs.
    pub gpus: Gpus,
}

impl Ledger {
    pub fn reserve(
        &mut self,
        job: JobId,
        node: NodeId,
        held: Resources,
        named: &[GpuId],
    ) -> Result<Reservation, Refusal> {
        pieces::check_node(node, &self.cluster)?;
        pieces::check_room(node, held, &self.cluster)?;
        let mut gpus = Gpus::new();
        if let Some(occupancy) = &mut self.occupancy {
            occupancy.choose(&[(node, held.gpus)], 1, named, WHOLE_GPU, &self.cluster)?;
            gpus = std::mem::take(&mut occupancy.chosen);
            occupancy.set_reserved(&gpus, true, &self.cluster);
        } else if !named.is_empty() {
            return Err(unnamed());
        }
        self.cluster.mark_whole(&gpus, true);
        self.cluster.take(node, held, 0);
        self.free_gpus -= held.gpus;
        self.tally_group_of(node);
        if self.reserved.len() <= node.index() {
            self.reserved.resize(node.index() + 1, Resources::default());
        }
        self.reserved[node.index()] = self.reserved[node.index()] + held;
        let number = self.reservations.take();
        self.reservations[number] = Some(Reserved { job, node, held, gpus });
        Ok(Reservation(number))
    }

    pub fn reserved(&self, reservation: &Reservation) -> &Reserved {
        self.reservations[reservation.0].as_ref().expect("the reservation has just been made")
    }

    /// `None` for one that was void.
    pub fn unreserve(&mut self, Reservation(number): Reservation) -> Option<Reserved> {
        self.reservations.give_back(number);
        self.free_reserved(number)
    }

    /// Frees what is reserved on a node. The reservations keep their numbers until they are given back.
    pub fn void_reservations(&mut self, node: NodeId) -> Vec<Reserved> {
        let mut voided = Vec::new();
        for number in 0..self.reservations.records().len() as u32 {
            if self.reservations[number].as_ref().is_some_and(|reserved| reserved.node == node) {
                voided.extend(self.free_reserved(number));
            }
        }
        voided
    }

    #[inline]
    fn free_reserved(&mut self, number: u32) -> Option<Reserved> {
        let reserved = self.reservations[number].take()?;
        let Reserved { node, held, .. } = reserved;
        if let Some(occupancy) = &mut self.occupancy {
            occupancy.set_reserved(&reserved.gpus, false, &self.cluster);
        }
        self.cluster.mark_whole(&reserved.gpus, false);
        self.cluster.give_back(node, held, 0);
        self.free_gpus += held.gpus;
        self.tally_group_of(node);
        self.reserved[node.index()] = self.reserved[node.index()] - held;
        Some(reserved)
    }
}
