//! The jobs that a run is given.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;

use crate::application::Training;
use crate::{PairSpeeds, Period, Request, Submissions, Throughputs, Time, Utilization, WHOLE_GPU};

/// A job's position in arrival order, and so its index in [`Workload::jobs`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct JobId(pub u32);

impl JobId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Priority {
    Guaranteed,
    Opportunistic,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Job {
    pub submit: Time,
    /// Positive. A trace that gives only a duration makes that many iterations of one second.
    pub iterations: f64,
    /// The run time that the user asked for, if the trace has it.
    pub requested_s: Option<f64>,
    /// Each counts once, whatever share of it the job takes. 0 for a job that needs only CPUs.
    pub gpus: u32,
    /// Below `gpus` only for an elastic job.
    pub min_gpus: u32,
    /// Index into [`Workload::requests`].
    pub request: u32,
    /// Index into [`Workload::models`].
    pub model: u32,
    /// Index into [`Workload::ids`].
    pub id: u32,
    /// Index into [`Workload::users`].
    pub user: Option<u32>,
    /// Index into [`Workload::queues`].
    pub queue: Option<u32>,
    pub priority: Option<Priority>,
    /// Where it is stated for this job. See [`Workload::utilization`].
    pub utilization: Option<Utilization>,
}

impl Job {
    /// A rigid job of model 0, with the default request.
    pub fn new(id: u32, submit: Time, iterations: f64, gpus: u32) -> Self {
        Self {
            submit,
            iterations,
            requested_s: None,
            gpus,
            min_gpus: gpus,
            request: 0,
            model: 0,
            id,
            user: None,
            queue: None,
            priority: None,
            utilization: None,
        }
    }
}

/// The time that one iteration spends on each resource.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stages {
    pub load_ms: f64,
    pub gpu_ms: f64,
    pub network_ms: f64,
}

/// What a model sends over the network and holds in GPU memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Footprint {
    /// Tensor sizes in tenths of a MB, in order. Empty for a model of which nothing is known.
    pub tensors: Vec<u32>,
    /// The share of one GPU's memory.
    pub memory_percent: u32,
}

/// All that jobs of one kind have in common.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Model {
    /// Empty when the trace names none.
    pub name: Arc<str>,
    pub iteration_ms: f64,
    pub stages: Option<Stages>,
    pub restart_s: f64,
    pub footprint: Arc<Footprint>,
    /// How many times the tensor list is repeated.
    pub scale: u32,
    /// Its type in [`Workload::pair_speeds`].
    pub pair_type: Option<u32>,
    /// Its type in [`Workload::throughputs`].
    pub job_type: Option<u32>,
    /// Either every model of a workload has one, or none. An iteration is then an update.
    pub training: Option<Training>,
}

impl Model {
    /// Restart cost of a model that has not been profiled.
    pub const UNPROFILED_RESTART_S: f64 = 10.0;

    /// Iterations of one second and no stage times.
    pub fn new(name: Arc<str>, footprint: Arc<Footprint>) -> Self {
        Self {
            name,
            iteration_ms: 1000.0,
            stages: None,
            restart_s: Self::UNPROFILED_RESTART_S,
            footprint,
            scale: 1,
            pair_type: None,
            job_type: None,
            training: None,
        }
    }

    /// The GPU stage over the iteration time.
    #[inline]
    pub fn utilization(&self) -> Option<Utilization> {
        self.stages.map(|stages| Utilization::new(stages.gpu_ms / self.iteration_ms))
    }
}

/// Many short strings in one allocation.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
}

impl Names {
    /// Returns the new name's index.
    pub fn push(&mut self, name: &str) -> u32 {
        self.text.push_str(name);
        self.ends.push(self.text.len());
        (self.ends.len() - 1) as u32
    }

    pub fn get(&self, index: u32) -> &str {
        let index = index as usize;
        let start = index.checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start..self.ends[index]]
    }

    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }
}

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
        f64::from(job.gpus) * (f64::from(self.request(job).gpu_share) / f64::from(WHOLE_GPU))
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

    pub fn facts(&self) -> WorkloadFacts {
        let mut first_of_size = BTreeMap::new();
        for job in &self.jobs {
            first_of_size.entry((job.gpus, job.request)).or_insert(job);
        }
        let size = |job: &Job| JobSize {
            gpus: job.gpus,
            request: job.request,
            first_job: self.label(job),
        };
        WorkloadFacts {
            jobs: self.jobs.len(),
            measured_jobs: self.measured_jobs().len(),
            sizes: first_of_size.into_values().map(size).collect(),
            requests: Arc::clone(&self.requests),
            all_staged: self.jobs.iter().all(|job| self.model(job).stages.is_some()),
            all_prioritised: self.jobs.iter().all(|job| job.priority.is_some()),
            all_state_utilization: self.jobs.iter().all(|job| job.utilization.is_some()),
            all_have_recorded_waits: self
                .jobs
                .iter()
                .all(|job| self.recorded_wait_s(job).is_some()),
            all_have_users: self.jobs.iter().all(|job| job.user.is_some()),
            throughputs: self.throughputs.clone(),
            any_elastic: self.jobs.iter().any(|job| job.min_gpus < job.gpus),
            application_gpu_types: self.application_gpu_types(),
            queues: Arc::clone(&self.queues),
            submitted: self.submissions.as_ref().map(|all| {
                let mut seen = BTreeSet::new();
                let is_new = |job: &&Job| {
                    seen.insert((
                        all.by_id[job.id as usize].options,
                        job.requested_s.map(f64::to_bits),
                    ))
                };
                Arc::new(self.with_jobs(self.jobs.iter().filter(is_new).copied().collect()))
            }),
        }
    }
}

/// What checking a point needs to know of its workload, so that a sweep can be checked in full
/// without holding every workload in memory.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct WorkloadFacts {
    /// All that are replayed.
    pub jobs: usize,
    pub measured_jobs: usize,
    /// In ascending order of GPUs, then of request.
    pub sizes: Vec<JobSize>,
    pub requests: Arc<[Request]>,
    pub all_staged: bool,
    pub all_prioritised: bool,
    /// Each job has a utilisation of its own, whatever its model.
    pub all_state_utilization: bool,
    pub all_have_recorded_waits: bool,
    pub all_have_users: bool,
    /// The table that the workload would bring to a run that needs it.
    pub throughputs: Option<Arc<Throughputs>>,
    pub any_elastic: bool,
    /// See [`Workload::application_gpu_types`].
    pub application_gpu_types: Option<Vec<Arc<str>>>,
    /// The trace's queues, those that a filter has emptied included.
    pub queues: Arc<Names>,
    /// Where the jobs have [`Workload::submissions`]: the first with each set of options and time
    /// limit, or none for a part of a trace.
    pub submitted: Option<Arc<Workload>>,
}

impl Default for WorkloadFacts {
    fn default() -> Self {
        Self {
            jobs: 0,
            measured_jobs: 0,
            sizes: Vec::new(),
            requests: default_requests(),
            all_staged: false,
            all_prioritised: false,
            all_state_utilization: false,
            all_have_recorded_waits: false,
            all_have_users: false,
            throughputs: None,
            any_elastic: false,
            application_gpu_types: None,
            submitted: None,
            queues: Arc::default(),
        }
    }
}

impl WorkloadFacts {
    pub fn request(&self, size: &JobSize) -> &Request {
        &self.requests[size.request as usize]
    }

    /// The id of a job whose request passes `test`.
    pub fn job_asking(&self, test: impl Fn(&Request) -> bool) -> Option<&str> {
        let size = self.sizes.iter().find(|size| test(self.request(size)))?;
        Some(&size.first_job)
    }
}

/// A GPU count and a request that some job has.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobSize {
    pub gpus: u32,
    pub request: u32,
    /// The id of the first job that has them.
    pub first_job: String,
}

/// What a simulation requires of its workload beyond times and sizes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Needs {
    /// Every job must have stage times.
    pub stages: bool,
    /// Footprints decide the schedule, so every job must have one.
    pub footprints: bool,
    /// Something is paid in each iteration, so its length matters beside the job's duration.
    pub iteration_times: bool,
    /// [`Workload::size_samples`] is read.
    pub size_samples: bool,
    /// [`Workload::pair_speeds`] is read, so every model must have a type in it.
    pub pair_speeds: bool,
    /// [`Workload::throughputs`] is read, if the workload has a table.
    pub throughputs: bool,
}
