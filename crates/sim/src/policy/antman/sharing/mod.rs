//! The load on each GPU, and the pace of the jobs that run on it.

mod paces;
mod prefetch;

use super::choice::{Choice, Claims};
use super::groups::{GuestSearch, cluster};
use super::interference::{Interference, Load, Ownership, Sharer};
use super::pace::Pace;
use super::params::Rules;
use super::pool::Query;
use super::utilization::{Measure, Shares, Utilizations};
use crate::cluster::{GpuId, NodeId};
use crate::placement::{Fit, Layout};
use crate::{BySeat, JobId, Round, Seat};

/// A job in one of its two roles. It never lies across two cache lines.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub(super) struct Occupant {
    pub job: JobId,
    sharer: Sharer,
    pace: Pace,
}

const _: () = assert!(size_of::<Occupant>() == 32);

pub(super) struct Sharing<I> {
    measure: Measure,
    utilizations: Utilizations,
    interference: I,
    /// By GPU.
    loads: Vec<Load>,
    occupants: BySeat<Occupant>,
    /// Jobs whose pace may have changed in this round, some of them more than once.
    disturbed: Vec<Seat>,
    prefetched: Option<Seat>,
    picked: Vec<u32>,
    layout: Layout,
}

/// What there is to know.
impl<I: Interference> Sharing<I> {
    pub fn new(rules: &Rules, interference: I) -> Self {
        Self {
            measure: rules.measure,
            utilizations: Utilizations::new(rules.measure, rules.threshold, rules.takes_least_used),
            interference,
            loads: Vec::new(),
            occupants: BySeat::default(),
            disturbed: Vec::new(),
            prefetched: None,
            picked: Vec::new(),
            layout: Layout::default(),
        }
    }

    #[inline]
    pub fn occupant(&self, round: &Round, id: JobId, is_holder: bool) -> Occupant {
        let workload = round.workload();
        let job = round.job(id);
        let utilization = self.measure.of(workload, job, is_holder);
        let key = I::key(job.model, workload.model(job), utilization);
        let sharer = Sharer { key, model: job.model, utilization: utilization as u16, is_holder };
        Occupant { job: id, sharer, pace: Pace::default() }
    }

    /// Jobs with the same one find room alike.
    #[inline]
    pub fn fit(&self, round: &Round, job: JobId) -> Fit {
        if !I::LIMITS_SHARING {
            return round.fit(job);
        }
        let kind = self.interference.kind(self.occupant(round, job, false).sharer);
        Fit { variant: kind.unwrap_or(u32::MAX), ..round.fit(job) }
    }

    #[inline]
    pub fn is_holder(&self, seat: Seat) -> bool {
        self.occupants[seat].sharer.is_holder
    }

    /// The most GPUs that an opportunistic job could get now.
    #[inline]
    pub fn largest_opening(&self) -> u32 {
        self.utilizations.gpus.largest_opening()
    }

    /// Whether the guests of `gpus` allow a holder beside them.
    #[inline]
    pub fn admits(&self, holder: &Occupant, gpus: &[GpuId]) -> bool {
        !I::LIMITS_SHARING
            || gpus
                .iter()
                .all(|gpu| self.interference.admits(holder.sharer, self.loads[gpu.index()]))
    }

    /// Adds to `gpus` the unowned ones that a guaranteed job could take now: see [`Choice::extend`].
    #[inline]
    pub fn choose(
        &mut self,
        round: &Round,
        holder: &Occupant,
        claims: &Claims,
        gpus: &mut Vec<GpuId>,
    ) -> Option<NodeId> {
        let admits = |gpu: GpuId| self.interference.admits(holder.sharer, self.loads[gpu.index()]);
        let job = round.job(holder.job);
        let tasks = round.tasks(holder.job);
        let groups = &cluster(round).shape().groups;
        let choice = Choice {
            cluster: cluster(round),
            size: job.gpus,
            group: &groups[0],
            pair: tasks.pair(),
            claims,
            utilizations: &self.utilizations.gpus,
            admits: I::LIMITS_SHARING.then_some(admits),
        };
        let unowned = self.utilizations.unowned.as_mut();
        if groups.len() > 1 {
            return choice.extend_in_any_group(
                round.workload().request(job),
                &tasks,
                gpus,
                unowned,
            );
        }
        choice.extend(gpus, unowned)
    }

    #[inline]
    fn shares(&self, occupant: &Occupant) -> Shares {
        self.measure.shares(occupant.sharer.utilization.into(), occupant.sharer.is_holder)
    }
}

/// Jobs that come and go.
impl<I: Interference> Sharing<I> {
    /// Works out every GPU's load and utilisation from the jobs that are on it.
    pub fn start_over(&mut self, round: &Round) {
        let shape = cluster(round).shape();
        self.loads = vec![Load::default(); (shape.nodes * shape.node.gpus) as usize];
        self.utilizations.start_over(cluster(round));
        let mut jobs: Vec<JobId> =
            round.placed_jobs().filter(|&job| round.job(job).gpus > 0).collect();
        // Under the `fixed` measure, the order of the sums shows in their rounding.
        jobs.sort_unstable();
        for seat in jobs.into_iter().map(|job| round.seat(job)) {
            let occupant = self.occupants[seat];
            for &gpu in round.gpus_of(seat) {
                self.loads[gpu.index()] = self.loads[gpu.index()].with(occupant.sharer);
            }
            let share = self.shares(&occupant).running;
            self.utilizations.update(round.gpus_of(seat), |before| before + share);
            self.disturbed.push(seat);
        }
        for index in 0..self.disturbed.len() {
            self.find_pace(round, self.disturbed[index]);
        }
    }

    /// A guaranteed job takes `gpus`, to start on later.
    #[inline]
    pub fn reserve(&mut self, holder: &Occupant, gpus: &[GpuId]) {
        let share = self.shares(holder).on_reserving;
        self.utilizations.update(gpus, |before| before + share);
        if I::LIMITS_SHARING {
            for &gpu in gpus {
                let load = &mut self.loads[gpu.index()];
                load.ownership = Ownership::Reserved;
                load.owner_key = holder.sharer.key;
            }
        }
    }

    /// It gives them up without having started.
    pub fn unreserve(&mut self, holder: &Occupant, gpus: &[GpuId]) {
        let share = self.shares(holder).on_reserving;
        self.utilizations.update(gpus, |before| before - share);
        for &gpu in gpus {
            self.loads[gpu.index()].ownership = Ownership::Unowned;
        }
    }

    /// Starts a guaranteed job on `gpus`, of which it had reserved so many of the first.
    pub fn start_holder(
        &mut self,
        round: &mut Round,
        mut holder: Occupant,
        gpus: &[GpuId],
        reserved: usize,
    ) {
        self.prefetch_start(round, gpus.iter().copied());
        let Shares { on_reserving, on_starting, .. } = self.shares(&holder);
        let (collected, new) = gpus.split_at(reserved);
        if on_starting > 0.0 {
            self.utilizations.update(collected, |before| before + on_starting);
        }
        self.utilizations.update(new, |before| before + on_reserving + on_starting);
        self.layout.clear();
        for &gpu in gpus {
            self.join(round, &mut holder, gpu);
        }
        self.place(round, holder);
    }

    /// The job has at most [`Self::largest_opening`] GPUs. Returns `false` if their nodes lack the
    /// CPUs or memory, or their jobs cannot share with it.
    pub fn start_guest(&mut self, round: &mut Round, job: JobId) -> bool {
        let mut guest = self.occupant(round, job, false);
        let nodes = cluster(round);
        let share = self.shares(&guest).running;
        let need = (!nodes.shape().is_unlimited()).then(|| round.tasks(job).pair().without_gpus());
        let suits = |gpu: u32, picked: &[u32]| {
            let has_room = need.is_none_or(|need| {
                let node = nodes.node_of(GpuId(gpu));
                let beside = picked.iter().filter(|&&other| nodes.node_of(GpuId(other)) == node);
                nodes.free(node).covers(need * (beside.count() as u32 + 1))
            });
            has_room && self.interference.admits(guest.sharer, self.loads[gpu as usize])
        };
        let needs_idle_gpus = self.interference.kind(guest.sharer).is_none();
        let limit = if needs_idle_gpus { self.measure.least() } else { f64::INFINITY };
        let query = Query {
            count: round.job(job).gpus,
            limit,
            suits: (I::LIMITS_SHARING || need.is_some()).then_some(suits),
        };
        let request = round.workload().request(round.job(job));
        if nodes.shape().groups.len() > 1 || request.worker_gpus > 1 {
            let search = GuestSearch {
                cluster: nodes,
                request,
                tasks: round.tasks(job),
                utilizations: &self.utilizations.gpus,
                suits: |gpu: GpuId, used: f64| {
                    used < limit && self.interference.admits(guest.sharer, self.loads[gpu.index()])
                },
                takes_least_used: self.utilizations.takes_least_used,
            };
            let Some(gpus) = search.find() else { return false };
            for &gpu in &gpus {
                self.utilizations.gpus.update(gpu, |before| before + share);
            }
            self.picked = gpus;
        } else if self.utilizations.gpus.take(&query, share).is_some() {
            std::mem::swap(&mut self.picked, &mut self.utilizations.gpus.picked);
        } else {
            return false;
        }
        self.prefetch_start(round, self.picked.iter().map(|&gpu| GpuId(gpu)));
        self.layout.clear();
        self.layout.set_gpu_share(0);
        for index in 0..self.picked.len() {
            let gpu = GpuId(self.picked[index]);
            self.join(round, &mut guest, gpu);
            if self.loads[gpu.index()].ownership != Ownership::Held {
                self.utilizations.touch(gpu);
            }
        }
        self.place(round, guest);
        true
    }

    /// Takes a job off its GPUs: one that has ended, or is about to be started in its other role.
    pub fn leave(&mut self, round: &Round, seat: Seat) {
        let occupant = std::mem::take(&mut self.occupants[seat]);
        let share = self.shares(&occupant).running;
        self.utilizations.gpus.update_all(round.gpus_of(seat), |before| before - share);
        for &gpu in round.gpus_of(seat) {
            let load = self.loads[gpu.index()].without(occupant.sharer);
            if load.ownership != Ownership::Held {
                self.utilizations.touch(gpu);
            }
            self.set_load(round, gpu, load);
        }
    }

    #[inline(always)]
    fn join(&mut self, round: &Round, occupant: &mut Occupant, gpu: GpuId) {
        let load = self.loads[gpu.index()].with(occupant.sharer);
        self.set_load(round, gpu, load);
        if I::SLOWS_HOLDERS || !occupant.sharer.is_holder {
            occupant.pace.add(self.interference.iteration_s(round, occupant.sharer, load));
        }
        self.layout.add_worker_on(cluster(round).node_of(gpu), &[gpu]);
    }

    #[inline]
    fn place(&mut self, round: &mut Round, occupant: Occupant) {
        let worker_gpus = round.workload().request(round.job(occupant.job)).worker_gpus;
        if worker_gpus > 1 {
            self.layout.join_workers(worker_gpus);
        }
        let is_placed = round.place_at(occupant.job, &self.layout);
        assert!(is_placed, "a job takes only what is free");
        let seat = round.seat(occupant.job);
        self.occupants[seat] = occupant;
        if !occupant.pace.is_unset() {
            self.disturbed.push(seat);
        }
    }
}
