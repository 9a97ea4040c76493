//! The jobs on each GPU, and the pace of the opportunistic ones, which are called guests here.
//!
//! A guest runs at the pace of its slowest GPU. It keeps count of the GPUs that are that slow, so
//! it has to look at all of them only when the last of those speeds up.

use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use super::slowdown::{Company, Slowdowns};
use super::utilization::{Shares, Utilization};
use crate::engine::{BySeat, EndingSoon, OwnUsage, Seat};
use crate::policy::Start;
use crate::{Job, JobId, Round, What};

/// With [`Tenant`], sized to fill a cache line.
#[derive(Clone, Debug, Default)]
#[repr(align(64))]
struct Gpu {
    guests: SmallVec<[Seat; 9]>,
    /// The holder's model, once it has started.
    holder: Option<u32>,
    is_owned: bool,
}

impl Gpu {
    #[inline]
    fn company(&self) -> Company {
        Company { holder: self.holder, guests: self.guests.len() as u32 }
    }
}

/// A running job.
#[derive(Debug, Default)]
#[repr(align(64))]
struct Tenant {
    gpus: SmallVec<[u32; 9]>,
    model: u32,
    pace: Pace,
}

/// The longest iteration time on any of a guest's GPUs, and on how many. If on none, it is too long.
#[derive(Clone, Copy, Debug)]
#[repr(Rust, packed(4))]
struct Pace {
    iteration_s: f64,
    gpus: u32,
}

impl Default for Pace {
    fn default() -> Self {
        Self { iteration_s: f64::NEG_INFINITY, gpus: 0 }
    }
}

impl Pace {
    /// As for every job but a guest.
    #[inline]
    fn is_unset(self) -> bool {
        self.iteration_s < 0.0
    }

    #[inline]
    fn add(&mut self, iteration_s: f64) {
        if iteration_s > self.iteration_s {
            *self = Self { iteration_s, gpus: 0 };
        }
        self.gpus += u32::from(iteration_s == self.iteration_s);
    }

    /// Returns whether the guest's pace may have changed.
    #[inline]
    fn replace(&mut self, before_s: f64, after_s: f64) -> bool {
        let slows = after_s > self.iteration_s;
        self.gpus -= u32::from(before_s == self.iteration_s);
        self.add(after_s);
        slows || self.gpus == 0
    }
}

pub(super) struct Sharing {
    pub utilization: Utilization,
    slowdowns: Slowdowns,
    gpus: Vec<Gpu>,
    tenants: BySeat<Tenant>,
    /// Guests whose pace may have changed in this round, some of them more than once.
    disturbed: Vec<Seat>,
    picked: Vec<(u32, f64)>,
    gpus_per_node: u32,
    busy_on_node: Vec<u32>,
    usage: OwnUsage,
}

impl Sharing {
    pub fn new(start: &Start, utilization: Utilization) -> Self {
        Self {
            utilization,
            slowdowns: Slowdowns::default(),
            gpus: vec![Gpu::default(); start.shape.total_gpus() as usize],
            tenants: BySeat::default(),
            disturbed: Vec::new(),
            picked: Vec::new(),
            gpus_per_node: start.shape.node.gpus,
            busy_on_node: vec![0; start.shape.nodes as usize],
            usage: OwnUsage::default(),
        }
    }

    #[inline]
    pub fn is_owned(&self, gpu: u32) -> bool {
        self.gpus[gpu as usize].is_owned
    }

    /// The GPUs of a running job, or of one that has just ended.
    #[inline]
    pub fn gpus_of(&self, seat: Seat) -> &[u32] {
        &self.tenants[seat].gpus
    }

    #[inline]
    pub fn is_holder(&self, seat: Seat) -> bool {
        self.tenants[seat].pace.is_unset()
    }

    /// A guaranteed job of `model` reserves `gpus`.
    pub fn reserve(&mut self, model: u32, gpus: &[u32]) {
        let share = self.utilization.shares(model).on_reserving;
        for &number in gpus {
            self.prefetch_guests(number);
            self.utilization.add(number, share);
            let gpu = &mut self.gpus[number as usize];
            gpu.is_owned = true;
            if gpu.guests.is_empty() {
                self.count_busy(number, true);
            }
        }
    }

    /// Starts a guaranteed job on the `gpus` that it has reserved.
    pub fn start_holder(&mut self, round: &mut Round, job: JobId, gpus: &[u32]) {
        let (model, seat) = (round.job(job).model, round.start_unbooked(job));
        self.tenants[seat] =
            Tenant { gpus: SmallVec::from_slice(gpus), model, ..Tenant::default() };
        let share = self.utilization.shares(model).on_starting;
        for &number in gpus {
            if share > 0.0 {
                self.utilization.add(number, share);
            }
            let before = self.gpus[number as usize].company();
            self.gpus[number as usize].holder = Some(model);
            self.disturb(round, number, before, Company { holder: Some(model), ..before });
        }
    }

    pub fn end_holder(&mut self, round: &Round, seat: Seat) {
        for number in self.vacate(seat, |shares| shares.as_holder) {
            let gpu = &mut self.gpus[number as usize];
            let before = gpu.company();
            (gpu.is_owned, gpu.holder) = (false, None);
            if before.guests == 0 {
                self.count_busy(number, false);
            }
            self.disturb(round, number, before, Company { holder: None, ..before });
        }
    }

    /// The job has at most [`Utilization::largest_opening`] GPUs.
    pub fn start_guest(&mut self, round: &mut Round, job: JobId) {
        let &Job { gpus: count, model, .. } = round.job(job);
        let share = self.utilization.shares(model).as_guest;
        self.utilization.add_to_least(count, share, &mut self.picked);
        let gpus: SmallVec<_> = self.picked.iter().map(|&(gpu, _)| gpu).collect();
        gpus.iter().for_each(|&number| prefetch_index(&self.gpus, number as usize));
        round.emit(Some(job), What::TakesGpus { gpus: &gpus, exclusive: false });
        let (seat, mut pace) = (round.start_unbooked(job), Pace::default());
        gpus.iter().for_each(|&number| self.prefetch_guests(number));
        for &number in &gpus {
            let before = self.gpus[number as usize].company();
            let after = Company { guests: before.guests + 1, ..before };
            self.disturb(round, number, before, after);
            pace.add(self.slowdowns.iteration_s(round, model, after));
            let gpu = &mut self.gpus[number as usize];
            gpu.guests.push(seat);
            if before.guests == 0 && !gpu.is_owned {
                self.count_busy(number, true);
            }
        }
        self.tenants[seat] = Tenant { gpus, model, pace };
        self.disturbed.push(seat);
    }

    pub fn end_guest(&mut self, round: &Round, seat: Seat) {
        for number in self.vacate(seat, |shares| shares.as_guest) {
            let gpu = &mut self.gpus[number as usize];
            let before = gpu.company();
            let place = gpu.guests.iter().position(|&guest| guest == seat);
            gpu.guests.swap_remove(place.expect("a guest is listed on its GPUs"));
            if before.guests == 1 && !gpu.is_owned {
                self.count_busy(number, false);
            }
            self.disturb(round, number, before, Company { guests: before.guests - 1, ..before });
        }
    }

    /// Ends the round: sets the pace of the disturbed guests, and reports the GPUs in use.
    pub fn update_paces(&mut self, round: &mut Round) {
        for &seat in &self.disturbed {
            let tenant = &self.tenants[seat];
            if tenant.pace.gpus == 0 {
                tenant.gpus.iter().for_each(|&number| prefetch_index(&self.gpus, number as usize));
            }
        }
        for seat in self.disturbed.drain(..) {
            let Tenant { gpus, model, pace } = &mut self.tenants[seat];
            // The guest has ended since, and a guaranteed job may have its seat.
            if pace.is_unset() {
                continue;
            }
            if pace.gpus == 0 {
                *pace = Pace::default();
                for company in gpus.iter().map(|&number| self.gpus[number as usize].company()) {
                    pace.add(self.slowdowns.iteration_s(round, *model, company));
                }
            }
            round.progress.set_compute_s(seat, pace.iteration_s);
        }
        round.own_usage = Some(self.usage);
    }

    #[inline]
    pub fn prefetch(&self, soon: &EndingSoon) {
        soon.later.inspect(|&seat| self.tenants.prefetch(seat));
        for &number in soon.sooner.map_or(&[][..], |seat| self.gpus_of(seat)) {
            prefetch_index(&self.gpus, number as usize);
            self.utilization.prefetch(number);
        }
    }

    /// Takes a job that has ended off the utilisation of its GPUs, and returns them.
    #[inline]
    fn vacate(&mut self, seat: Seat, share: impl Fn(Shares) -> f64) -> SmallVec<[u32; 9]> {
        let Tenant { gpus, model, .. } = std::mem::take(&mut self.tenants[seat]);
        let share = share(self.utilization.shares(model));
        for &number in &gpus {
            self.prefetch_guests(number);
            self.utilization.add(number, -share);
        }
        gpus
    }

    #[inline]
    fn prefetch_guests(&self, gpu: u32) {
        self.gpus[gpu as usize].guests.iter().for_each(|&seat| self.tenants.prefetch(seat));
    }

    /// Tells the guests that are listed on a GPU that its company changes.
    #[inline]
    fn disturb(&mut self, round: &Round, gpu: u32, before: Company, after: Company) {
        for &seat in &self.gpus[gpu as usize].guests {
            let Tenant { model, pace, .. } = &mut self.tenants[seat];
            let before_s = self.slowdowns.iteration_s(round, *model, before);
            let after_s = self.slowdowns.iteration_s(round, *model, after);
            if pace.replace(before_s, after_s) {
                round.progress.prefetch_seat(seat);
                self.disturbed.push(seat);
            }
        }
    }

    #[inline]
    fn count_busy(&mut self, gpu: u32, is_busy: bool) {
        let busy = &mut self.busy_on_node[(gpu / self.gpus_per_node) as usize];
        let fragmented = |busy: u32| if busy == 0 { 0 } else { self.gpus_per_node - busy };
        let after = if is_busy { *busy + 1 } else { *busy - 1 };
        self.usage.busy_gpus = self.usage.busy_gpus + after - *busy;
        self.usage.fragmented_gpus =
            self.usage.fragmented_gpus + fragmented(after) - fragmented(*busy);
        *busy = after;
    }
}
