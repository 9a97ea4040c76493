//! Keeping each job's pace in step with the loads of its GPUs.

use super::{Occupant, Sharing};
use crate::cluster::GpuId;
use crate::policy::antman::interference::{Interference, Load};
use crate::policy::antman::pace::Pace;
use crate::{Round, Seat};

impl<I: Interference> Sharing<I> {
    /// Ends the round: sets the pace of the disturbed jobs.
    pub fn update_paces(&mut self, round: &mut Round) {
        self.prefetch_paces(round);
        while let Some(seat) = self.disturbed.pop() {
            if self.occupants[seat].pace.gpus == 0 {
                self.find_pace(round, seat);
            }
            let pace = self.occupants[seat].pace;
            if !pace.is_unset() {
                round.set_iteration_s_in(seat, pace.iteration_s);
            }
        }
    }

    /// Looks at all the GPUs of a job.
    #[inline(always)]
    pub(super) fn find_pace(&mut self, round: &Round, seat: Seat) {
        let Occupant { sharer, pace, .. } = &mut self.occupants[seat];
        if !pace.is_unset() {
            *pace = Pace::default();
            for gpu in round.gpus_of(seat) {
                pace.add(self.interference.iteration_s(round, *sharer, self.loads[gpu.index()]));
            }
        }
    }

    /// Changes a GPU's load, and tells the jobs that are on it.
    #[inline(always)]
    pub(super) fn set_load(&mut self, round: &Round, gpu: GpuId, after: Load) {
        let before = std::mem::replace(&mut self.loads[gpu.index()], after);
        if before.guests == 0 && !(I::SLOWS_HOLDERS && after.guests > 0) {
            return;
        }
        for &seat in round.seats_on(gpu) {
            let Occupant { sharer, pace, .. } = &mut self.occupants[seat];
            if pace.is_unset() {
                continue;
            }
            let before_s = self.interference.iteration_s(round, *sharer, before);
            let after_s = self.interference.iteration_s(round, *sharer, after);
            if pace.replace(before_s, after_s) {
                self.disturbed.push(seat);
            }
        }
    }
}
