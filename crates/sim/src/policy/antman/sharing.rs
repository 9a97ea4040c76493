//! Each GPU's utilisation, the opportunistic jobs on it, and their pace.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::slowdown::holder_iterations;
use crate::collections::{Heaps, MaxTree};
use crate::engine::OwnUsage;
use crate::policy::{Score, Start};
use crate::{Job, JobId, Round, Stages, What};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Utilization {
    /// Whole ten-thousandths, which floats hold exactly.
    Profile,
    /// A running sum whose rounding drift breaks ties. The published results depend on it.
    Fixed,
}

const FULL: f64 = 10_000.0;
const FIXED_GUARANTEED: f64 = 0.1;
const FIXED_ON_START: f64 = 0.01;
const FIXED_OPPORTUNISTIC: f64 = 0.9;

#[derive(Clone, Debug, Default)]
struct Gpu {
    utilization: f64,
    switch: u32,
    is_owned: bool,
    /// The holder's model, once it has started.
    running_holder: Option<u32>,
    /// Indexes into `Sharing::guests`.
    opportunists: SmallVec<[u32; 4]>,
}

/// A running opportunistic job, with all that its pace depends on in one place.
#[derive(Debug)]
struct Guest {
    job: JobId,
    model: u32,
    /// Empty once the job has ended.
    gpus: SmallVec<[u32; 4]>,
    iteration_s: f64,
}

impl Gpu {
    fn is_busy(&self) -> bool {
        self.is_owned || !self.opportunists.is_empty()
    }
}

pub(super) struct Sharing {
    mode: Utilization,
    threshold: f64,
    gpus: Vec<Gpu>,
    gpus_per_node: u32,
    busy_on_node: Vec<u32>,
    usage: OwnUsage,
    /// For each switch, its GPUs below the threshold, by utilisation.
    open: Heaps<Score>,
    open_counts: MaxTree<u32>,
    guests: Vec<Guest>,
    vacant_guests: Vec<u32>,
    guest_of_job: Vec<u32>,
    /// Guests whose neighbours changed in this round.
    disturbed: Vec<u32>,
    /// The iteration time of a guest's model beside a holder's.
    beside_holder_s: FxHashMap<(u32, u32), f64>,
}

impl Sharing {
    pub fn new(start: &Start, mode: Utilization, threshold: f64) -> Self {
        let shape = start.shape;
        let gpus: Vec<Gpu> = (0..shape.total_gpus())
            .map(|gpu| Gpu { switch: shape.switch_of(gpu / shape.node.gpus), ..Gpu::default() })
            .collect();
        let mut open = Heaps::new(shape.switches() as usize, gpus.len());
        (0..)
            .zip(&gpus)
            .for_each(|(number, gpu)| open.set(gpu.switch as usize, number, Score::from(0.0)));
        Self {
            mode,
            // However small the threshold, an idle GPU is below it.
            threshold: if mode == Utilization::Profile {
                ten_thousandths(threshold).max(1.0)
            } else {
                threshold.max(1e-9)
            },
            gpus,
            gpus_per_node: shape.node.gpus,
            busy_on_node: vec![0; shape.nodes as usize],
            usage: OwnUsage::default(),
            open_counts: MaxTree::new(
                (0..shape.switches()).map(|switch| open.len(switch as usize) as u32),
                0,
            ),
            open,
            guests: Vec::new(),
            vacant_guests: Vec::new(),
            guest_of_job: vec![0; start.workload.jobs.len()],
            disturbed: Vec::new(),
            beside_holder_s: FxHashMap::default(),
        }
    }

    #[inline]
    pub fn is_owned(&self, gpu: u32) -> bool {
        self.gpus[gpu as usize].is_owned
    }

    /// The most GPUs that an opportunistic job could get now.
    #[inline]
    pub fn largest_opening(&self) -> u32 {
        self.open_counts.max()
    }

    /// A guaranteed job reserves `gpus`.
    pub fn reserve(&mut self, round: &Round, job: JobId, gpus: &[u32]) {
        let utilization =
            self.utilization(round, round.job(job).model, FIXED_GUARANTEED - FIXED_ON_START);
        gpus.iter().for_each(|&gpu| self.change(gpu, utilization, |gpu| gpu.is_owned = true));
    }

    pub fn start_holder(&mut self, round: &Round, job: JobId, gpus: &[u32]) {
        for &gpu in gpus {
            self.gpus[gpu as usize].running_holder = Some(round.job(job).model);
            if self.mode == Utilization::Fixed {
                self.change(gpu, FIXED_ON_START, |_| {});
            }
            self.disturb(gpu);
        }
    }

    pub fn end_holder(&mut self, round: &Round, job: JobId, gpus: &[u32]) {
        let utilization = self.utilization(round, round.job(job).model, FIXED_GUARANTEED);
        for &gpu in gpus {
            self.change(gpu, -utilization, |gpu| {
                (gpu.is_owned, gpu.running_holder) = (false, None)
            });
            self.disturb(gpu);
        }
    }

    /// The job has at most [`Self::largest_opening`] GPUs.
    pub fn start_opportunist(&mut self, round: &mut Round, job: JobId) {
        let &Job { gpus: count, model, .. } = round.job(job);
        let switch = self
            .open_counts
            .first_at_least(count, 0)
            .expect("the caller has checked for an opening");
        let gpus: SmallVec<_> =
            (0..count).filter_map(|_| self.open.pop(switch)).map(|(_, gpu)| gpu).collect();
        let number = self.vacant_guests.pop().unwrap_or(self.guests.len() as u32);
        let utilization = self.utilization(round, model, FIXED_OPPORTUNISTIC);
        for &gpu in &gpus {
            self.change(gpu, utilization, |gpu| gpu.opportunists.push(number));
            self.disturb(gpu);
        }
        round.emit(Some(job), What::TakesGpus { gpus: &gpus, exclusive: false });
        round.run_unbooked(job);
        let guest = Guest { job, model, gpus, iteration_s: round.solo_iteration_s(job) };
        match self.guests.get_mut(number as usize) {
            Some(vacant) => *vacant = guest,
            None => self.guests.push(guest),
        }
        self.guest_of_job[job.index()] = number;
    }

    pub fn end_opportunist(&mut self, round: &Round, job: JobId) {
        let number = self.guest_of_job[job.index()];
        let utilization =
            self.utilization(round, self.guests[number as usize].model, FIXED_OPPORTUNISTIC);
        for gpu in std::mem::take(&mut self.guests[number as usize].gpus) {
            self.change(gpu, -utilization, |gpu| gpu.opportunists.retain(|other| *other != number));
            self.disturb(gpu);
        }
        self.vacant_guests.push(number);
    }

    /// Ends the round: sets the pace of the disturbed jobs, and reports the GPUs in use.
    pub fn update_paces(&mut self, round: &mut Round) {
        self.disturbed.sort_unstable();
        self.disturbed.dedup();
        while let Some(number) = self.disturbed.pop() {
            let iteration_s = self.iteration_s(round, number);
            let guest = &mut self.guests[number as usize];
            if iteration_s != guest.iteration_s && !guest.gpus.is_empty() {
                guest.iteration_s = iteration_s;
                round.set_iteration_s(guest.job, iteration_s);
            }
        }
        round.own_usage = Some(self.usage);
    }

    fn iteration_s(&mut self, round: &Round, guest: u32) -> f64 {
        let &Guest { model, ref gpus, .. } = &self.guests[guest as usize];
        let (mut crowd, mut beside_holders_s, mut last_holder) = (1, 0.0_f64, None);
        for gpu in gpus.iter().map(|&gpu| &self.gpus[gpu as usize]) {
            crowd = gpu.opportunists.len().max(crowd);
            if let Some(holder) = gpu.running_holder.filter(|&holder| last_holder != Some(holder)) {
                last_holder = Some(holder);
                let beside_s = self.beside_holder_s.entry((model, holder)).or_insert_with(|| {
                    holder_iterations(stages(round, model), stages(round, holder))
                        * round.progress.model_iteration_s(holder)
                });
                beside_holders_s = beside_holders_s.max(*beside_s);
            }
        }
        beside_holders_s.max(crowd as f64 * round.progress.model_iteration_s(model))
    }

    #[inline]
    fn utilization(&self, round: &Round, model: u32, fixed: f64) -> f64 {
        if self.mode == Utilization::Fixed {
            return fixed;
        }
        ten_thousandths(
            stages(round, model).gpu_ms / 1000.0 / round.progress.model_iteration_s(model),
        )
        .min(FULL)
    }

    #[inline]
    fn disturb(&mut self, gpu: u32) {
        for &guest in &self.gpus[gpu as usize].opportunists {
            if self.disturbed.last() != Some(&guest) {
                self.disturbed.push(guest);
            }
        }
    }

    /// Adds to a GPU's utilisation, lets `edit` change its jobs, and keeps every index in step.
    #[inline]
    fn change(&mut self, number: u32, utilization: f64, edit: impl FnOnce(&mut Gpu)) {
        let gpu = &mut self.gpus[number as usize];
        let was_busy = gpu.is_busy();
        edit(gpu);
        gpu.utilization += utilization;
        let switch = gpu.switch as usize;
        if gpu.utilization < self.threshold {
            self.open.set(switch, number, gpu.utilization.into());
        } else {
            self.open.remove(switch, number);
        }
        let open = self.open.len(switch) as u32;
        if self.open_counts.get(switch) != open {
            self.open_counts.set(switch, open);
        }
        if gpu.is_busy() != was_busy {
            let busy = &mut self.busy_on_node[(number / self.gpus_per_node) as usize];
            let fragmented = |busy: u32| if busy == 0 { 0 } else { self.gpus_per_node - busy };
            let after = if was_busy { *busy - 1 } else { *busy + 1 };
            self.usage.busy_gpus = self.usage.busy_gpus + after - *busy;
            self.usage.fragmented_gpus =
                self.usage.fragmented_gpus + fragmented(after) - fragmented(*busy);
            *busy = after;
        }
    }
}

fn stages(round: &Round, model: u32) -> Stages {
    round.workload().models[model as usize].stages.expect("antman asks for stage times")
}

fn ten_thousandths(fraction: f64) -> f64 {
    (fraction * FULL + 0.5).floor()
}
