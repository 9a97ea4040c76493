//! Asking the run's placement where a job would fit.

use super::Round;
use crate::cluster::{Group, Shape};
use crate::engine::Seat;
use crate::engine::ledger::{Holding, Refusal};
use crate::placement::tasks::Rates;
use crate::placement::{Demand, DemandRule, Fit, GpuDetail, Layout, Placement, Tasks};
use crate::{Job, JobId, WHOLE_GPU, Workload};

pub(super) struct Search {
    /// `None` counts GPUs.
    placement: Option<Box<dyn Placement>>,
    /// By request.
    rates: Vec<Rates>,
    pub only_counts: bool,
    /// Jobs take whole GPUs of the cluster's only group.
    is_plain: bool,
    placement_shares_gpus: bool,
    /// For a placement that chooses the group, those that suit the last job.
    suited: Option<Vec<u32>>,
    /// No job of more GPUs than this fits while none is free.
    opening_when_full: u32,
    /// What the last search was for, and what it found.
    pub tasks: Tasks,
    pub layout: Layout,
    /// The GPUs and the request that `tasks` stands for, if for one job.
    tasks_for: Option<(u32, u32)>,
    lifted: Vec<(Seat, Holding)>,
}

impl Search {
    pub fn new(
        placement: Option<Box<dyn Placement>>,
        gpu_detail: GpuDetail,
        demand: &DemandRule,
        shape: &Shape,
        workload: &Workload,
    ) -> Self {
        let rates: Vec<Rates> =
            workload.requests.iter().map(|request| demand.rates(request)).collect();
        let placement_shares_gpus = gpu_detail == GpuDetail::Shared;
        let has_fractions = gpu_detail == GpuDetail::Named
            && rates.iter().any(|rates| rates.tasks(1).gpu_share < WHOLE_GPU);
        let opening_when_full = if placement_shares_gpus { u32::MAX } else { has_fractions.into() };
        // No count of free GPUs keeps a job without any from a cluster that has no nodes yet.
        let has_nodes =
            shape.nodes > 0 || workload.requests.iter().all(|request| request.worker_gpus > 0);
        Self {
            suited: placement.as_ref().is_some_and(|own| own.chooses_group()).then(Vec::new),
            only_counts: placement.is_none(),
            is_plain: placement.is_none()
                || (shape.groups.len() == 1 && opening_when_full == 0 && has_nodes),
            placement,
            rates,
            placement_shares_gpus,
            opening_when_full,
            tasks: Tasks::default(),
            layout: Layout::default(),
            tasks_for: None,
            lifted: Vec::new(),
        }
    }

    #[inline(always)]
    pub fn tasks_of(&self, job: &Job) -> Tasks {
        self.rates[job.request as usize].tasks(job.gpus)
    }

    /// Jobs tend to come in runs of one size, which then cost nothing here.
    #[inline(always)]
    pub fn set_tasks(&mut self, job: &Job) {
        if self.tasks_for != Some((job.gpus, job.request)) {
            self.tasks_for = Some((job.gpus, job.request));
            self.tasks = self.tasks_of(job);
        }
    }

    /// Whether some request states all that it needs, which leaves its servers nothing to hold.
    pub fn has_bare_servers(&self) -> bool {
        self.has_nodes() && self.rates.iter().any(Rates::has_bare_servers)
    }

    #[inline]
    pub fn has_nodes(&self) -> bool {
        self.placement.is_some()
    }
}

/// Who would fit.
impl<'a> Round<'a> {
    /// What the job's workers and parameter servers need.
    #[inline]
    pub fn tasks(&self, job: JobId) -> Tasks {
        self.search.tasks_of(self.job(job))
    }

    /// The key under which to file a waiting job, so that a refusal can be applied to all like it.
    #[inline]
    pub fn fit(&self, job: JobId) -> Fit {
        let job = self.job(job);
        let placement = self.search.placement.as_ref();
        let variant = placement.map_or(0, |placement| placement.variant(self.workload.model(job)));
        Fit { gpus: job.gpus, request: job.request, variant }
    }

    /// Whether a job fits exactly when enough GPUs are free: under `count`, and under a policy that
    /// [refills](crate::policy::PolicyPlan::refills) while no refill could waste a GPU.
    #[inline]
    pub fn only_counts(&self) -> bool {
        self.search.only_counts
    }

    /// No job of more GPUs fits now.
    #[inline]
    pub fn largest_opening(&self) -> u32 {
        self.ledger.free_gpus.max(self.search.opening_when_full)
    }

    /// Whether, having refused a job of `gpus`, the placement will refuse all jobs of its
    /// [`Fit`] until something is released.
    #[inline]
    pub fn refusal_is_final(&self, gpus: u32) -> bool {
        let placement = self.search.placement.as_ref();
        gpus > self.largest_opening()
            || placement
                .is_none_or(|placement| placement.refusals_are_final(self.ledger.cluster.shape()))
    }

    /// `Some` where refusals are not final, but while no job is placed or released, the placement
    /// gives one answer to all jobs of a [`Fit`] that have this key.
    pub fn refusal_key(&self, job: JobId) -> Option<u64> {
        let placement = self.search.placement.as_ref()?;
        if placement.refusals_are_final(self.ledger.cluster.shape()) {
            return None;
        }
        placement.refusal_key(self.workload.model(self.job(job)))
    }

    /// A copy of the cluster, as it were, from which to take jobs and see who would then fit.
    pub fn what_if(&mut self) -> WhatIf<'_, 'a> {
        WhatIf { round: self }
    }

    /// Whether the placement takes the job now. Leaves its answer in `self.search`.
    #[inline(always)]
    pub(super) fn find_room(&mut self, id: JobId) -> bool {
        if !self.search.is_plain {
            return self.find_room_together(&[id]);
        }
        let job = self.job(id);
        if job.gpus > self.ledger.free_gpus {
            return false;
        }
        self.search.set_tasks(job);
        let Search { placement: Some(placement), tasks, layout, .. } = &mut self.search else {
            return true;
        };
        layout.clear();
        let demand =
            Demand { gpus: job.gpus, tasks, model: self.workload.model(job), groups: &[0] };
        placement.place(&demand, &self.ledger.cluster, layout)
    }

    /// The same for jobs of one size that are to run on the GPUs of the first. The groups are tried
    /// in order, and a fraction goes on a GPU that is partly held before it takes a free one.
    #[cold]
    #[inline(never)]
    pub(super) fn find_room_together(&mut self, jobs: &[JobId]) -> bool {
        let workload = self.workload;
        let first = self.job(jobs[0]);
        if first.gpus > self.largest_opening() {
            return false;
        }
        self.search.tasks_for = None;
        let mut together = self.search.tasks_of(first);
        for &guest in &jobs[1..] {
            together = together.with_guest(&self.tasks(guest));
        }
        let Search {
            placement: Some(placement), tasks, layout, placement_shares_gpus, suited, ..
        } = &mut self.search
        else {
            return true;
        };
        *tasks = together;
        let cluster = &mut self.ledger.cluster;
        let groups = 0..cluster.shape().groups.len();
        let suits = |group: &Group| {
            !group.nodes.is_empty()
                && group.node.covers(tasks.worker)
                && jobs.iter().all(|&job| group.allows(workload.request(workload.job(job))))
        };
        layout.clear();
        let demand = Demand { gpus: first.gpus, tasks, model: workload.model(first), groups: &[] };
        if let Some(groups) = suited {
            let fitting = (0..).zip(&cluster.shape().groups).filter(|(_, group)| suits(group));
            groups.clear();
            groups.extend(fitting.map(|(position, _)| position));
            return placement.place(&Demand { groups, ..demand }, cluster, layout);
        }
        if tasks.gpu_share < WHOLE_GPU && !*placement_shares_gpus {
            let need = tasks.on_one_node.without_gpus();
            for gpu in cluster.partly_free_gpus(tasks.gpu_share) {
                let shape = cluster.shape();
                let node = cluster.node_of(gpu);
                if cluster.free(node).covers(need) && suits(&shape.groups[shape.group_of(node)]) {
                    layout.add_worker_on(node, &[gpu]);
                    return true;
                }
            }
        }
        if first.gpus > self.ledger.free_gpus && !*placement_shares_gpus {
            return false;
        }
        let mut fits = false;
        for group in groups {
            if !fits && suits(&cluster.shape().groups[group]) {
                cluster.offer(Some(group));
                layout.clear();
                fits =
                    placement.place(&Demand { groups: &[group as u32], ..demand }, cluster, layout);
            }
        }
        cluster.offer(None);
        fits
    }

    /// Whether a layout lies in one group, of a GPU type that the job accepts.
    #[cold]
    pub(super) fn check_group(&self, job: JobId, layout: &Layout) -> Result<(), Refusal> {
        let shape = self.ledger.cluster.shape();
        let group = layout.nodes().next().and_then(|node| shape.groups.get(shape.group_of(node)));
        // The ledger names a node that does not exist.
        let Some(group) = group else { return Ok(()) };
        if !group.allows(self.workload.request(self.job(job))) {
            return Err(Refusal::Malformed("a job gets a GPU type that it asks for".into()));
        }
        if layout.nodes().any(|node| node.0 < shape.nodes && !group.nodes.contains(&node.0)) {
            return Err(Refusal::Malformed("a job's nodes are all of one group".into()));
        }
        Ok(())
    }
}

/// The cluster without some of its jobs. They are all back once this is dropped.
pub struct WhatIf<'r, 'a> {
    round: &'r mut Round<'a>,
}

impl WhatIf<'_, '_> {
    /// Frees what a job holds. Does nothing for one that is not placed.
    #[inline]
    pub fn without(&mut self, job: JobId) {
        if let Some(seat) = self.round.progress.seat(job) {
            let holding = self.round.ledger.lift(seat);
            self.round.search.lifted.push((seat, holding));
        }
    }

    /// Whether the placement would take the job.
    #[inline]
    pub fn fits(&mut self, job: JobId) -> bool {
        self.round.find_room(job)
    }
}

impl Drop for WhatIf<'_, '_> {
    #[inline]
    fn drop(&mut self) {
        while let Some((seat, holding)) = self.round.search.lifted.pop() {
            self.round.ledger.put_back(seat, holding);
        }
    }
}
