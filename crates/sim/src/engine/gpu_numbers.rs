//! Numbers the GPUs for the event log, in runs whose ledger only counts them by node. A job takes
//! the lowest free ones, and keeps them for as long as it stays on the node.

use crate::cluster::{GpuId, Piece};

#[derive(Default)]
pub(super) struct GpuNumbers {
    /// The last round in which each GPU had a holder.
    held_in: Vec<u64>,
    round: u64,
    per_node: u32,
}

impl GpuNumbers {
    pub fn begin_round(&mut self, per_node: u32) {
        self.round += 1;
        self.per_node = per_node;
    }

    /// Those of `gpus` that `pieces` have a place for.
    pub fn within(&self, gpus: &[GpuId], pieces: &[Piece]) -> Vec<GpuId> {
        let on_piece = |piece: &Piece| {
            let node = piece.node.0;
            gpus.iter()
                .filter(move |gpu| gpu.0 / self.per_node == node)
                .take(piece.held.gpus as usize)
        };
        pieces.iter().flat_map(on_piece).copied().collect()
    }

    /// Takes what a job can keep of its `last` GPUs.
    pub fn keep(&mut self, last: &[GpuId], pieces: &[Piece]) -> Vec<GpuId> {
        let mut gpus = self.within(last, pieces);
        gpus.retain(|&gpu| self.take(gpu));
        gpus
    }

    /// Takes the GPUs that a job still lacks, once all jobs have kept theirs.
    pub fn complete(&mut self, gpus: &mut Vec<GpuId>, pieces: &[Piece]) {
        for piece in pieces {
            let kept = gpus.iter().filter(|gpu| gpu.0 / self.per_node == piece.node.0).count();
            let first = piece.node.0 * self.per_node;
            let free = (first..first + self.per_node).map(GpuId).filter(|&gpu| self.take(gpu));
            gpus.extend(free.take(piece.held.gpus as usize - kept));
        }
        gpus.sort_unstable();
    }

    fn take(&mut self, gpu: GpuId) -> bool {
        if self.held_in.len() <= gpu.index() {
            self.held_in.resize(gpu.index() + 1, 0);
        }
        std::mem::replace(&mut self.held_in[gpu.index()], self.round) != self.round
    }
}
