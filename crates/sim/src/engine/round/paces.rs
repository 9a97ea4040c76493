//! A policy's say in how fast its running jobs get on. Each of these commits the round first.

use super::Round;
use crate::JobId;
use crate::engine::Seat;

impl Round<'_> {
    /// Sets a placed job's iteration time, until it is next preempted; infinity halts it. The engine
    /// then applies the speed of its GPUs and adds the network. This makes the round's placements so
    /// far final, like the methods below.
    #[inline]
    pub fn set_iteration_s(&mut self, job: JobId, iteration_s: f64) {
        if let Some(seat) = self.running_seat(job) {
            self.set_iteration_s_in(seat, iteration_s);
        }
    }

    /// [`Self::set_iteration_s`] for the job in a seat, which spares a look-up by job.
    #[inline]
    pub fn set_iteration_s_in(&mut self, seat: Seat, iteration_s: f64) {
        self.commit();
        let job = self.progress.running_in(seat).expect("only a placed job has a pace").job;
        if iteration_s > 0.0 {
            self.progress.set_compute_s(seat, iteration_s);
        } else {
            self.break_rule(job, "an iteration time is positive");
        }
    }

    /// Gives a placed job a restart cost other than its own, until it is next preempted. If it has
    /// just resumed, that is what it pays.
    #[inline]
    pub fn set_restart_s(&mut self, job: JobId, restart_s: f64) {
        if let Some(seat) = self.running_seat_for(job, restart_s) {
            self.progress.set_restart_s(seat, restart_s);
        }
    }

    /// Has a placed job pay its restart cost, in place of any that is still unpaid.
    #[inline]
    pub fn charge_restart(&mut self, job: JobId) {
        if let Some(seat) = self.running_seat(job) {
            self.progress.charge_restart(seat);
        }
    }

    /// Has a placed job hold its GPUs for so much longer before it gets any work done.
    pub fn delay(&mut self, job: JobId, delay_s: f64) {
        if let Some(seat) = self.running_seat_for(job, delay_s) {
            self.progress.update_in(seat, |running| running.unpaid_s += delay_s);
        }
    }

    /// Has a placed job do so many of its iterations again.
    pub fn lose_work(&mut self, job: JobId, iterations: f64) {
        if let Some(seat) = self.running_seat_for(job, iterations) {
            self.progress.lose(job, seat, iterations);
        }
    }

    /// Makes a placed job's present state its checkpoint, at no cost, and begins its interval anew.
    pub fn mark_saved(&mut self, job: JobId) {
        if let Some(seat) = self.running_seat(job) {
            self.progress.mark_saved(seat);
        }
    }

    /// Takes a placed job back to its last checkpoint, as a failure would, or else to its beginning.
    pub fn fall_back(&mut self, job: JobId) {
        if let Some(seat) = self.running_seat(job) {
            self.progress.fall_back(job, seat);
        }
    }

    #[inline]
    fn running_seat(&mut self, job: JobId) -> Option<Seat> {
        self.commit();
        let seat = if job.0 < self.arrivals.end { self.progress.seat(job) } else { None };
        if seat.is_none() {
            self.break_rule(job, "only a placed job has a pace");
        }
        seat
    }

    #[inline]
    fn running_seat_for(&mut self, job: JobId, cost: f64) -> Option<Seat> {
        if (0.0..f64::INFINITY).contains(&cost) {
            return self.running_seat(job);
        }
        self.break_rule(job, "a cost is finite and not negative");
        None
    }
}
