//! Reading where jobs are, and who is on a node.

use smallvec::{SmallVec, smallvec};

use super::{Holding, Ledger, Site};
use crate::cluster::{NodeId, Piece};
use crate::engine::Seat;
use crate::placement::Layout;

impl Ledger {
    pub fn pieces(&self, holding: &Holding) -> SmallVec<[Piece; 1]> {
        match holding.site {
            Site::Node { node, workers, held } => {
                smallvec![Piece { node, workers, held, shard_tenths: 0, traffic_tenths: 0 }]
            }
            Site::Span(span) => SmallVec::from_slice(&self.spans[span].pieces),
            _ => SmallVec::new(),
        }
    }

    /// `None` for a job that is on no node.
    pub fn first_node(&self, seat: Seat) -> Option<NodeId> {
        match self.holding(seat)?.site {
            Site::Node { node, .. } => Some(node),
            Site::Span(span) => self.spans[span].pieces.first().map(|piece| piece.node),
            _ => None,
        }
    }

    /// Makes `layout` the one that would put the job where it is: an empty one if it is on no node.
    pub fn write_layout(&self, seat: Seat, layout: &mut Layout) {
        layout.clear();
        let Some(holding) = self.holding(seat) else { return };
        match holding.site {
            Site::Node { node, workers, .. } => layout.add_workers(node, workers),
            Site::Span(span) => {
                layout.workers.extend_from_slice(&self.spans[span].workers);
                layout.servers.extend_from_slice(&self.spans[span].servers);
            }
            _ => return,
        }
        if self.occupancy.is_some() {
            layout.gpus.extend_from_slice(self.gpus_of(seat));
            layout.gpu_share = holding.claim.host.is_none().then_some(holding.gpu_share);
        }
    }

    /// A number that changes when the job's nodes, or its workers on any of them, do. It outlasts a
    /// renumbering of the slots.
    #[inline(always)]
    pub fn fingerprint(&self, seat: Seat) -> u64 {
        let of_piece = |node: NodeId, workers: u32| {
            // SplitMix64: unlike the pairs themselves, its values do not cancel in a sum.
            let mut bits = u64::from(self.cluster.id_in(node).0) << 32 | u64::from(workers);
            bits = bits.wrapping_add(0x9e37_79b9_7f4a_7c15);
            bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
            bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
            bits ^ bits >> 31
        };
        match self.holding(seat).map(|holding| holding.site) {
            Some(Site::Node { node, workers, .. }) => of_piece(node, workers),
            Some(Site::Span(span)) => {
                let pieces = self.spans[span].pieces.iter();
                pieces.map(|piece| of_piece(piece.node, piece.workers)).fold(0, u64::wrapping_add)
            }
            _ => 0,
        }
    }

    /// The jobs with a task on `node`, in no order.
    pub fn residents(&mut self, node: NodeId) -> &[Seat] {
        if self.residents.is_none() {
            self.list_residents();
        }
        self.residents.as_ref().map_or(&[], |residents| &residents[node.index()])
    }

    /// From now on, keeps a list of the jobs on each node.
    pub fn list_residents(&mut self) {
        let mut residents = vec![SmallVec::new(); self.cluster.shape().nodes as usize];
        for (seat, holding) in self.holdings() {
            for piece in self.pieces(holding) {
                residents[piece.node.index()].push(seat);
            }
        }
        self.residents = Some(residents);
        self.is_indexed = true;
    }

    #[cold]
    #[inline(never)]
    pub(super) fn index(&mut self, seat: Seat) {
        self.edit_residents(seat, |seats| seats.push(seat));
        self.occupy_gpus(seat);
        self.tally_holding(seat);
    }

    #[cold]
    #[inline(never)]
    pub(super) fn unindex(&mut self, seat: Seat) {
        self.edit_residents(seat, |seats| {
            let at = seats.iter().position(|&other| other == seat);
            seats.swap_remove(at.expect("a job is listed on its nodes"));
        });
        self.vacate_gpus(seat);
        self.tally_holding(seat);
    }

    #[inline]
    fn edit_residents(&mut self, seat: Seat, edit: impl Fn(&mut SmallVec<[Seat; 8]>)) {
        let Some(residents) = &mut self.residents else { return };
        match self.holdings[seat].site {
            Site::Node { node, .. } => edit(&mut residents[node.index()]),
            Site::Span(span) => {
                for piece in &self.spans[span].pieces {
                    edit(&mut residents[piece.node.index()]);
                }
            }
            _ => {}
        }
    }
}
