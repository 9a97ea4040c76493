//! What a policy sees of failures and checkpoints.

use super::Round;
use crate::cluster::NodeId;
use crate::engine::{SaveSchedule, Seat};
use crate::{JobId, WHOLE_GPU};

impl Round<'_> {
    /// The running jobs that were stopped in this round because a node went down, in arrival order.
    /// They hold nothing, have fallen back to their checkpoints, and wait like preempted jobs.
    #[inline]
    pub fn interrupted(&self) -> &[JobId] {
        &self.outages.interrupted
    }

    /// The nodes that went down, came up or did both in this round, in order. One that did both is
    /// empty.
    #[inline]
    pub fn changed_nodes(&self) -> &[NodeId] {
        &self.outages.changed_nodes
    }

    /// A node that is down has no GPUs, CPUs or memory.
    #[inline]
    pub fn is_down(&self, node: NodeId) -> bool {
        self.ledger.cluster.is_down(node)
    }

    /// How many nodes are down.
    #[inline]
    pub fn down_nodes(&self) -> u32 {
        self.ledger.down_nodes
    }

    /// `None` for a job that is not running, and in a run without failures or checkpoints.
    pub fn save_schedule(&self, job: JobId) -> Option<SaveSchedule> {
        Some(self.progress.checkpoints()?.schedule(self.progress.running_job(job)?))
    }

    /// The GPU time that went into work which the job lost by falling back to a checkpoint, in such
    /// a run.
    pub fn fallen_back_gpu_s(&self, job: JobId) -> f64 {
        self.progress.spending(job).fallen_back_gpu_s
    }

    #[cold]
    pub(super) fn seat_before_interruption(&self, job: JobId) -> Seat {
        let seats = &self.outages.seats;
        let found = seats.binary_search_by_key(&job, |&(job, _)| job);
        seats[found.expect("a waiting job has no seat")].1
    }

    /// Tells the checkpoints on which GPUs and nodes a running job now is.
    pub(super) fn follow_layout(&mut self, seat: Seat) {
        let (Some(checkpoints), Some(holding)) =
            (self.progress.checkpoints(), self.ledger.holding(seat))
        else {
            return;
        };
        let (job, pieces) = (self.job(holding.claim.job), self.ledger.pieces(holding));
        let (mut gpus, mut failure_rate) = (if pieces.is_empty() { job.gpus } else { 0 }, 0.0);
        for piece in pieces {
            gpus += piece.held.gpus;
            failure_rate +=
                checkpoints.rules.failure_rates[self.ledger.cluster.shape().group_of(piece.node)];
        }
        let share = f64::from(self.workload.request(job).gpu_share) / f64::from(WHOLE_GPU);
        self.progress.resize(seat, f64::from(gpus) * share, failure_rate);
    }
}
