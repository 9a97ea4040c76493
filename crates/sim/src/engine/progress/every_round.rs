//! The `every-round` overhead mode, in which every running job's end moves in each round.

use super::Progress;
use crate::Time;
use crate::engine::Seat;
use crate::engine::running::END_TOLERANCE_S;

impl Progress<'_> {
    /// Brings every running job up to date from `last_round`, and lists those that are due.
    #[cold]
    #[inline(never)]
    pub(super) fn credit_all(&mut self, last_round: Time) {
        let now = self.now;
        let due = now + END_TOLERANCE_S;
        let mut first_end = Time::NEVER;
        // Slices of one length share a check.
        let seats = self.seats.records().len().min(self.restart_costs_s.records().len());
        let records = &mut self.seats.records_mut()[..seats];
        let restart_costs_s = &self.restart_costs_s.records()[..seats];
        self.credited.for_each(|seat| {
            let running = &mut records[seat];
            running.credit(last_round, now, restart_costs_s[seat]);
            if running.end <= due {
                std::hint::cold_path();
                self.due.push(Seat(seat as u32));
                running.end = Time::NEVER;
            } else {
                running.predict();
                first_end = first_end.min(running.end);
            }
        });
        self.first_end = Some(first_end);
    }

    #[inline(always)]
    pub(super) fn begin_crediting(&mut self, seat: Seat, end: Time) {
        self.credited.grow_to(seat.index() + 1);
        self.credited.flip(seat.0);
        self.follow_first_end(Time::NEVER, end);
    }

    #[inline(always)]
    pub(super) fn stop_crediting(&mut self, seat: Seat) {
        self.credited.flip(seat.0);
        self.follow_first_end(self.seats[seat.0].end, Time::NEVER);
    }

    /// Follows a change of one job's end. [`Time::NEVER`] stands for a job that does not run.
    #[inline(always)]
    pub(super) fn follow_first_end(&mut self, before: Time, after: Time) {
        self.first_end = match self.first_end {
            Some(first) if after <= first => Some(after),
            Some(first) if first < before => Some(first),
            _ => None,
        };
    }

    #[cold]
    #[inline(never)]
    pub(super) fn search_first_end(&self) -> Time {
        let mut first = Time::NEVER;
        self.credited.for_each(|seat| first = first.min(self.seats.records()[seat].end));
        first
    }
}
