//! Running opportunistic jobs become guaranteed when no guaranteed job wants the GPUs.

use std::collections::BTreeSet;

use super::groups::cluster;
use super::interference::Interference;
use super::reservations::Reservations;
use super::sharing::Sharing;
use crate::cluster::GpuId;
use crate::placement::Fit;
use crate::{JobId, Round, Time, WHOLE_GPU};

#[derive(Default)]
pub(super) struct Upgrades {
    /// The running ones, oldest first.
    pub guests: BTreeSet<JobId>,
    /// All that have been upgraded.
    pub done: Vec<JobId>,
    /// Those of this round, each with whether it has to restart.
    pending: Vec<(JobId, bool)>,
    /// Since the last move, jobs of these kinds have found nowhere to move to.
    refused: Vec<Fit>,
    gpus: Vec<GpuId>,
}

impl Upgrades {
    /// Returns whether any job was upgraded.
    #[inline(never)]
    pub fn pass(
        &mut self,
        round: &mut Round,
        reservations: &mut Reservations,
        sharing: &mut Sharing<impl Interference>,
    ) -> bool {
        if reservations.has_claimants() {
            return false;
        }
        let first = self.pending.len();
        self.refused.clear();
        for &id in &self.guests {
            let job = round.job(id);
            let quotas = &reservations.quotas;
            if round.free_gpus() == 0 {
                break;
            }
            if job.gpus > round.free_gpus() || !quotas.allows(quotas.tenant(job), job.gpus) {
                continue;
            }
            let seat = round.seat(id);
            let holder = sharing.occupant(round, id, true);
            let is_unowned = |&gpu: &GpuId| cluster(round).free_share(gpu) == WHOLE_GPU;
            let stays = round.gpus_of(seat).iter().all(is_unowned);
            self.gpus.clear();
            if stays {
                self.gpus.extend_from_slice(round.gpus_of(seat));
            } else {
                let fit = sharing.fit(round, id);
                if self.refused.contains(&fit) {
                    continue;
                }
                sharing.choose(round, &holder, &reservations.claims, &mut self.gpus);
                if self.gpus.len() < job.gpus as usize || !sharing.admits(&holder, &self.gpus) {
                    self.refused.push(fit);
                    continue;
                }
                self.refused.clear();
            }
            sharing.leave(round, seat);
            sharing.start_holder(round, holder, &self.gpus, 0);
            reservations.quotas.charge(job);
            self.pending.push((id, !stays && round.result(id).start != Time::NEVER));
        }
        for (job, _) in &self.pending[first..] {
            self.guests.remove(job);
        }
        self.pending.len() > first
    }

    /// Comes last in a round, since it commits it. The engine charges only for a move to other nodes.
    pub fn settle(&mut self, round: &mut Round) {
        for (job, restarts) in self.pending.drain(..) {
            round.set_iteration_s(job, round.solo_iteration_s(job));
            if restarts {
                round.charge_restart(job);
            }
            round.note(Some(job), || "becomes guaranteed".to_owned());
            self.done.push(job);
        }
    }
}
