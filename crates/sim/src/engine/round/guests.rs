//! Guests: jobs that run on the GPUs of another, their host. A guest is charged its own CPUs,
//! memory and traffic on the host's nodes.

use smallvec::SmallVec;

use super::Round;
use crate::JobId;
use crate::engine::Seat;
use crate::engine::ledger::{Claim, Refusal};
use crate::placement::Layout;

/// A host and then its guests, each with its seat.
pub(super) type Party = SmallVec<[(JobId, Seat); 4]>;

impl Round<'_> {
    /// Runs `job` on the GPUs of `host`, which must still be placed when the round ends. Their pace
    /// is for the policy to set. The run fails if the host's nodes lack the CPUs or memory;
    /// [`Self::place_together`] looks for nodes that have them.
    #[inline]
    pub fn share(&mut self, job: JobId, host: JobId) {
        if self.may_place(job) {
            let seat = self.seat_to_place(job);
            let claim = Claim { host: Some(host), ..Claim::of(job) };
            self.ledger.hold_count(seat, claim, self.workload);
            self.has_guests = true;
            if self.search.has_nodes() {
                self.follow_host(job, seat, host);
            }
        }
    }

    /// Places jobs of one size on the same GPUs, the first as the host of the others. Returns
    /// whether they fitted; if not, none is placed.
    pub fn place_together(&mut self, jobs: &[JobId]) -> bool {
        let Some((&host, guests)) = jobs.split_first() else { return true };
        if self.search.only_counts || guests.is_empty() {
            if !self.place(host) {
                return false;
            }
            for &guest in guests {
                self.share(guest, host);
            }
            return true;
        }
        for (index, &job) in jobs.iter().enumerate() {
            if !self.may_place(job) {
                return false;
            }
            if jobs[..index].contains(&job) || self.job(job).gpus != self.job(host).gpus {
                self.break_rule(
                    job,
                    "jobs that are placed together are different jobs of one size",
                );
                return false;
            }
        }
        if !self.find_room_together(jobs) {
            return false;
        }
        let party: Party = jobs.iter().map(|&job| (job, self.seat_to_place(job))).collect();
        self.has_guests = true;
        let held = self.hold_party(&party);
        if let Err(refusal) = &held {
            self.blame_placement(host, refusal);
        }
        held.is_ok()
    }

    /// Makes a guest whose host has gone the holder of the GPUs that it runs on, and the host of
    /// the `others` that run there. Nobody moves.
    pub fn take_over(&mut self, job: JobId, others: &[JobId]) {
        let layout = self.layout(job);
        for &member in others.iter().chain([&job]) {
            self.release(member);
        }
        if !self.may_place(job) {
            return;
        }
        let is_placed = match layout {
            Some(layout) => {
                self.search.layout = layout;
                self.search.set_tasks(self.job(job));
                self.hold_found(job, self.seat(job)).is_ok()
            }
            None => self.place(job),
        };
        if !is_placed {
            return self.break_rule(job, "a guest takes over only GPUs that are free");
        }
        for &guest in others {
            self.share(guest, job);
        }
    }

    /// Books `self.search.layout` for a host and its guests, or for none of them.
    pub(super) fn hold_party(&mut self, party: &[(JobId, Seat)]) -> Result<(), Refusal> {
        let (host, host_seat) = party[0];
        self.search.set_tasks(self.job(host));
        self.hold_found(host, host_seat)?;
        for (index, &(guest, seat)) in party.iter().enumerate().skip(1) {
            if let Err(refusal) = self.hold_guest(guest, seat, host, host_seat) {
                for &(_, seat) in &party[..index] {
                    self.ledger.release(seat);
                }
                return Err(refusal);
            }
        }
        Ok(())
    }

    /// Puts each guest on its host's nodes, if it is not there yet.
    #[inline(never)]
    pub(super) fn follow_hosts(&mut self) {
        let guests = self.ledger.holdings().filter_map(|(seat, holding)| {
            let Claim { job, host, .. } = holding.claim;
            let host_seat = self.seat_of_host(job, host?)?;
            let is_there = self.ledger.fingerprint(seat) == self.ledger.fingerprint(host_seat)
                && self.ledger.gpus_of(seat) == self.ledger.gpus_of(host_seat);
            (!is_there).then_some((job, seat, host?))
        });
        let guests: SmallVec<[_; 8]> = guests.collect();
        for &(job, seat, host) in &guests {
            self.leave_home(job, seat);
            self.ledger.release(seat);
            self.ledger.hold_count(
                seat,
                Claim { host: Some(host), ..Claim::of(job) },
                self.workload,
            );
        }
        for (job, seat, host) in guests {
            self.follow_host(job, seat, host);
        }
    }

    /// The seat of `host`, if it holds GPUs that `guest` can run on.
    #[inline]
    pub(super) fn seat_of_host(&self, guest: JobId, host: JobId) -> Option<Seat> {
        if host.0 >= self.arrivals.end || self.job(host).gpus < self.job(guest).gpus {
            return None;
        }
        let seat = self.progress.seat(host)?;
        self.ledger.holding(seat).filter(|holding| holding.claim.host.is_none()).map(|_| seat)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn check_guests(&mut self) {
        let mut claims = self.ledger.holdings().map(|(_, holding)| holding.claim);
        let stranded = claims.find(|claim| {
            claim.host.is_some_and(|host| self.seat_of_host(claim.job, host).is_none())
        });
        drop(claims);
        if let Some(claim) = stranded {
            let rule = "a job shares only the GPUs of a placed job that has at least as many";
            self.break_rule(claim.job, rule);
        }
    }

    /// Gives a guest that is only counted its nodes, if its host has some.
    #[inline(never)]
    fn follow_host(&mut self, job: JobId, seat: Seat, host: JobId) {
        let Some(host_seat) = self.seat_of_host(job, host) else { return };
        if self.ledger.first_node(host_seat).is_some()
            && let Err(refusal) = self.hold_guest(job, seat, host, host_seat)
        {
            self.break_rule(job, &refusal.to_string());
        }
    }

    /// A smaller guest runs beside the first of its host's workers.
    fn hold_guest(
        &mut self,
        job: JobId,
        seat: Seat,
        host: JobId,
        host_seat: Seat,
    ) -> Result<(), Refusal> {
        let mut layout: Layout = std::mem::take(&mut self.moves.guest_layout);
        let tasks = self.tasks(job);
        self.ledger.write_layout(host_seat, &mut layout);
        if u64::from(tasks.workers) < layout.worker_count() {
            layout.truncate(tasks.workers, tasks.worker.gpus);
        }
        let claim = Claim { host: Some(host), ..Claim::of(job) };
        let held = self
            .check_group(job, &layout)
            .and_then(|()| self.ledger.hold(seat, claim, &tasks, &layout, self.workload));
        self.moves.guest_layout = layout;
        held
    }
}
