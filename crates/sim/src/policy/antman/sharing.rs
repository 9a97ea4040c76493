//! The load on each GPU, and the pace of the opportunistic jobs, which are called guests here.
//!
//! A guest runs at the pace of its slowest GPU. It keeps count of the GPUs that are that slow, so
//! it has to look at all of them only when the last of those speeds up.

use super::cluster;
use super::slowdown::{Load, Slowdowns};
use super::utilization::Utilization;
use crate::cluster::GpuId;
use crate::placement::Layout;
use crate::{BySeat, Job, JobId, Round, Seat};

/// A running job.
#[derive(Clone, Copy, Debug, Default)]
struct Occupant {
    job: JobId,
    model: u32,
    pace: Pace,
}

/// The longest iteration time on any of a guest's GPUs, and on how many. If on none, it is too long.
#[derive(Clone, Copy, Debug)]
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
    /// By GPU.
    loads: Vec<Load>,
    occupants: BySeat<Occupant>,
    /// Guests whose pace may have changed in this round, some of them more than once.
    disturbed: Vec<Seat>,
    picked: Vec<GpuId>,
    layout: Layout,
}

impl Sharing {
    pub fn new(utilization: Utilization) -> Self {
        Self {
            utilization,
            slowdowns: Slowdowns::default(),
            loads: Vec::new(),
            occupants: BySeat::default(),
            disturbed: Vec::new(),
            picked: Vec::new(),
            layout: Layout::default(),
        }
    }

    /// Works out every GPU's load and utilisation from the jobs that are on it.
    pub fn start_over(&mut self, round: &Round) {
        let shape = cluster(round).shape();
        self.loads = vec![Load::default(); (shape.nodes * shape.node.gpus) as usize];
        self.utilization.start_over(cluster(round));
        let mut jobs: Vec<JobId> = round.placed_jobs().collect();
        // Under the `fixed` measure, the order of the sums shows in their rounding.
        jobs.sort_unstable();
        for seat in jobs.into_iter().map(|job| round.seat(job)) {
            let Occupant { model, pace, .. } = &mut self.occupants[seat];
            let shares = self.utilization.shares(*model);
            for &gpu in round.gpus_of(seat) {
                if pace.is_unset() {
                    self.loads[gpu.index()].holder = Some(*model);
                    self.utilization.add(gpu, shares.as_holder);
                } else {
                    self.loads[gpu.index()].guests += 1;
                    self.utilization.add(gpu, shares.as_guest);
                }
            }
            self.disturbed.push(seat);
        }
        for index in 0..self.disturbed.len() {
            self.find_pace(round, self.disturbed[index]);
        }
    }

    #[inline]
    pub fn is_holder(&self, seat: Seat) -> bool {
        self.occupants[seat].pace.is_unset()
    }

    /// A guaranteed job of `model` takes `gpus`, to start on now or later.
    #[inline]
    pub fn reserve(&mut self, model: u32, gpus: &[GpuId]) {
        let share = self.utilization.shares(model).on_reserving;
        for &gpu in gpus {
            self.utilization.add(gpu, share);
        }
    }

    /// Starts a guaranteed job on the `gpus` that it has taken.
    pub fn start_holder(&mut self, round: &mut Round, job: JobId, gpus: &[GpuId]) {
        let model = round.job(job).model;
        let share = self.utilization.shares(model).on_starting;
        self.layout.clear();
        for &gpu in gpus {
            if share > 0.0 {
                self.utilization.add(gpu, share);
            }
            self.set_load(round, gpu, Load { holder: Some(model), ..self.loads[gpu.index()] });
            self.layout.add_worker_on(cluster(round).node_of(gpu), &[gpu]);
        }
        self.place(round, Occupant { job, model, pace: Pace::default() });
    }

    /// The job has at most [`Utilization::largest_opening`] GPUs. Returns `false` if their nodes
    /// lack the CPUs or memory.
    pub fn start_guest(&mut self, round: &mut Round, job: JobId) -> bool {
        let &Job { gpus, model, .. } = round.job(job);
        let share = self.utilization.shares(model).as_guest;
        let nodes = cluster(round);
        let need = (!nodes.shape().is_unlimited()).then(|| round.tasks(job).pair().without_gpus());
        let has_room = |gpu: GpuId, picked: &[GpuId]| {
            need.is_none_or(|need| {
                let node = nodes.node_of(gpu);
                let beside = picked.iter().filter(|&&other| nodes.node_of(other) == node).count();
                nodes.free(node).covers(need * (beside as u32 + 1))
            })
        };
        if !self.utilization.add_to_least(gpus, share, has_room, &mut self.picked) {
            return false;
        }
        let mut pace = Pace::default();
        self.layout.clear();
        self.layout.set_gpu_share(0);
        for index in 0..self.picked.len() {
            let gpu = self.picked[index];
            let before = self.loads[gpu.index()];
            let after = Load { guests: before.guests + 1, ..before };
            self.set_load(round, gpu, after);
            pace.add(self.slowdowns.iteration_s(round, model, after));
            self.layout.add_worker_on(nodes.node_of(gpu), &[gpu]);
        }
        self.place(round, Occupant { job, model, pace });
        self.disturbed.push(round.seat(job));
        true
    }

    /// Takes a job that has ended off its GPUs.
    pub fn end(&mut self, round: &Round, seat: Seat) {
        let Occupant { model, pace, .. } = std::mem::take(&mut self.occupants[seat]);
        let shares = self.utilization.shares(model);
        for &gpu in round.gpus_of(seat) {
            let before = self.loads[gpu.index()];
            if pace.is_unset() {
                self.utilization.add(gpu, -shares.as_holder);
                self.set_load(round, gpu, Load { holder: None, ..before });
            } else {
                self.utilization.add(gpu, -shares.as_guest);
                self.set_load(round, gpu, Load { guests: before.guests - 1, ..before });
            }
        }
    }

    /// Ends the round: sets the pace of the disturbed guests.
    pub fn update_paces(&mut self, round: &mut Round) {
        while let Some(seat) = self.disturbed.pop() {
            if self.occupants[seat].pace.gpus == 0 {
                self.find_pace(round, seat);
            }
            let Occupant { job, pace, .. } = self.occupants[seat];
            if !pace.is_unset() {
                round.set_iteration_s(job, pace.iteration_s);
            }
        }
    }

    /// Looks at all the GPUs of a guest.
    fn find_pace(&mut self, round: &Round, seat: Seat) {
        let Occupant { model, pace, .. } = &mut self.occupants[seat];
        if !pace.is_unset() {
            *pace = Pace::default();
            for gpu in round.gpus_of(seat) {
                pace.add(self.slowdowns.iteration_s(round, *model, self.loads[gpu.index()]));
            }
        }
    }

    #[inline]
    fn place(&mut self, round: &mut Round, occupant: Occupant) {
        let is_placed = round.place_at(occupant.job, &self.layout);
        assert!(is_placed, "a job takes only what is free");
        self.occupants[round.seat(occupant.job)] = occupant;
    }

    /// Changes a GPU's load, and tells the guests that are on it.
    #[inline]
    fn set_load(&mut self, round: &Round, gpu: GpuId, after: Load) {
        let before = std::mem::replace(&mut self.loads[gpu.index()], after);
        if before.guests == 0 {
            return;
        }
        for &seat in round.seats_on(gpu) {
            let Occupant { model, pace, .. } = &mut self.occupants[seat];
            if pace.is_unset() {
                continue;
            }
            let before_s = self.slowdowns.iteration_s(round, *model, before);
            let after_s = self.slowdowns.iteration_s(round, *model, after);
            if pace.replace(before_s, after_s) {
                self.disturbed.push(seat);
            }
        }
    }
}
