//! The jobs that a run is given.

mod facts;
mod job;
mod model;
mod names;

use std::ops::Range;
use std::sync::Arc;

pub use facts::{JobSize, Needs, WorkloadFacts};
pub use job::{Job, JobId, Priority};
pub use model::{Footprint, Model, Stages};
pub use names::Names;

use crate::{PairSpeeds, Period, Request, Submissions, Throughputs, Time, Utilization};

/// Jobs in arrival order. The tables are shared, so a filtered or rescaled copy costs only its jobs.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Workload {
    /// Sorted by submit time, then by row in the trace.
    pub jobs: Vec<Job>,
    /// The positions of the measured jobs, around which the others keep the cluster in use. The run
    /// stops once these have ended. `None` measures every job, from a cold start to the last end.
    pub measured: Option<Range<usize>>,
    /// The first is the default request.
    pub requests: Arc<[Request]>,
    pub models: Arc<[Model]>,
    /// The trace's job ids: labels that break no ties. Empty when jobs go by their number.
    pub ids: Arc<Names>,
    pub users: Arc<Names>,
    /// Virtual clusters, partitions or queues.
    pub queues: Arc<Names>,
    /// Job sizes in GPU-seconds, when a file replaces the workload's own.
    pub size_samples: Option<Arc<[f64]>>,
    /// From each job's arrival to its start in life, by [`Job::id`]; NaN where the trace does not say.
    /// Empty unless the run replays history.
    pub recorded_waits_s: Arc<[f64]>,
    /// Only for a run that [needs](Needs::pair_speeds) them.
    pub pair_speeds: Option<Arc<PairSpeeds>>,
    /// Only for a run that [needs](Needs::throughputs) them.
    pub throughputs: Option<Arc<Throughputs>>,
    /// By [`Job::id`]. Empty if they are all 1.
    pub weights: Arc<[f64]>,
    /// Only for a `sacct` export that is read beside its site's `slurm.conf`.
    pub submissions: Option<Arc<Submissions>>,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            jobs: Vec::new(),
            measured: None,
            requests: default_requests(),
            models: Arc::default(),
            ids: Arc::default(),
            users: Arc::default(),
            queues: Arc::default(),
            size_samples: None,
            recorded_waits_s: Arc::default(),
            pair_speeds: None,
            throughputs: None,
            weights: Arc::default(),
            submissions: None,
        }
    }
}

fn default_requests() -> Arc<[Request]> {
    Arc::new([Request::default()])
}

impl Workload {
    #[inline]
    pub fn job(&self, id: JobId) -> &Job {
        &self.jobs[id.index()]
    }

    #[inline]
    pub fn model(&self, job: &Job) -> &Model {
        &self.models[job.model as usize]
    }

    #[inline]
    pub fn request(&self, job: &Job) -> &Request {
        &self.requests[job.request as usize]
    }

    /// The job's own, or else its model's.
    #[inline]
    pub fn utilization(&self, job: &Job) -> Option<Utilization> {
        job.utilization.or_else(|| self.model(job).utilization())
    }

    /// How much the job counts to a policy that shares out GPU time.
    pub fn weight(&self, job: &Job) -> f64 {
        self.weights.get(job.id as usize).copied().unwrap_or(1.0)
    }

    /// The job's Slurm account, where that is known.
    pub fn account(&self, job: &Job) -> Option<&str> {
        Some(&*self.submissions.as_ref()?.options_of(job.id).account)
            .filter(|name| !name.is_empty())
    }

    /// The job's id as the trace spells it.
    pub fn label(&self, job: &Job) -> String {
        if self.ids.is_empty() { job.id.to_string() } else { self.ids.get(job.id).to_owned() }
    }

    pub fn recorded_wait_s(&self, job: &Job) -> Option<f64> {
        self.recorded_waits_s.get(job.id as usize).copied().filter(|wait_s| !wait_s.is_nan())
    }

    /// Run time when alone, before `overhead.iteration_factor`.
    pub fn duration_s(&self, job: &Job) -> f64 {
        job.iterations * (self.model(job).iteration_ms / 1000.0)
    }

    /// The job's GPUs, a share of one counting as that share.
    #[inline]
    pub fn gpus_asked(&self, job: &Job) -> f64 {
        f64::from(job.gpus) * self.request(job).gpu_fraction()
    }

    /// The positions of the jobs that the statistics cover.
    pub fn measured_jobs(&self) -> Range<usize> {
        self.measured.clone().unwrap_or(0..self.jobs.len())
    }

    /// The time that the figures of the cluster cover: from the first to the last measured arrival.
    /// Without a window, or if those coincide, it lasts to the end of the run.
    pub fn measured_period(&self) -> Period {
        let jobs = &self.jobs[self.measured_jobs()];
        let from = jobs.first().map_or(Time(0.0), |job| job.submit);
        let last = jobs.last().map(|job| job.submit);
        let until = last.filter(|&last| self.measured.is_some() && last > from);
        Period { from, until: until.unwrap_or(Time::NEVER) }
    }

    /// The same tables with other jobs, all of them measured.
    pub fn with_jobs(&self, jobs: Vec<Job>) -> Self {
        Self {
            jobs,
            measured: None,
            requests: Arc::clone(&self.requests),
            models: Arc::clone(&self.models),
            ids: Arc::clone(&self.ids),
            users: Arc::clone(&self.users),
            queues: Arc::clone(&self.queues),
            size_samples: self.size_samples.clone(),
            recorded_waits_s: Arc::clone(&self.recorded_waits_s),
            pair_speeds: self.pair_speeds.clone(),
            throughputs: self.throughputs.clone(),
            weights: Arc::clone(&self.weights),
            submissions: self.submissions.clone(),
        }
    }

    /// `None` without applications. Otherwise the GPU types on which all of them were measured,
    /// which is empty if their step times hold for any.
    pub fn application_gpu_types(&self) -> Option<Vec<Arc<str>>> {
        let applications =
            || self.models.iter().filter_map(|model| Some(&model.training.as_ref()?.application));
        let mut types: Vec<Arc<str>> = applications()
            .flat_map(|application| &application.speeds)
            .filter_map(|speeds| speeds.gpu_type.clone())
            .collect();
        types.sort_unstable();
        types.dedup();
        types.retain(|name| applications().all(|it| it.speeds_on(Some(name)).is_some()));
        applications().next().map(|_| types)
    }

    #[inline]
    pub fn has_applications(&self) -> bool {
        self.models.first().is_some_and(|model| model.training.is_some())
    }
}
