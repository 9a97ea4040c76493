//! What a run returns.

use std::ops::Range;

use crate::Time;

/// A column of the run table.
#[derive(Debug, PartialEq, Eq)]
pub struct Metric {
    /// Ends in its unit, where it has one.
    pub name: &'static str,
    /// The values are whole numbers.
    pub is_count: bool,
    pub help: &'static str,
}

impl Metric {
    pub const fn real(name: &'static str, help: &'static str) -> Self {
        Self { name, is_count: false, help }
    }

    pub const fn count(name: &'static str, help: &'static str) -> Self {
        Self { name, is_count: true, help }
    }
}

/// One figure for one user, class or instance type.
#[derive(Clone, Debug, PartialEq)]
pub struct Breakdown {
    /// Such as `user`.
    pub by: &'static str,
    pub group: String,
    pub metric: &'static str,
    pub value: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct JobResult {
    /// The job's [`Job::id`](crate::Job::id).
    pub id: u32,
    pub gpus: u32,
    pub preemptions: u32,
    /// Times that it went on running on other nodes.
    pub moves: u32,
    pub submit: Time,
    /// [`Time::NEVER`] for a job that had not started when the run stopped.
    pub start: Time,
    /// [`Time::NEVER`] for a job that had not ended when the run stopped.
    pub end: Time,
    /// Seconds run, overhead included.
    pub run_s: f64,
}

impl JobResult {
    /// A job has none if the run stopped first, or if its policy ended it unstarted.
    #[inline]
    pub(crate) fn has_times(&self) -> bool {
        self.end != Time::NEVER
    }

    /// Job completion time.
    #[inline]
    pub fn jct_s(&self) -> f64 {
        self.end - self.submit
    }

    #[inline]
    pub fn wait_s(&self) -> f64 {
        (self.jct_s() - self.run_s).max(0.0)
    }
}

/// The classes into which a policy sorts the jobs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct JobClasses {
    pub names: Vec<String>,
    /// For each job of the workload as it was run, an index into `names`.
    pub of_job: Vec<u32>,
}

/// The cluster just after the last round at or before `time`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TimelineSample {
    pub time: Time,
    pub busy_gpus: u32,
    /// Idle GPUs on nodes that are partly in use.
    pub fragmented_gpus: u32,
    /// The other idle GPUs.
    pub free_gpus: u32,
    pub waiting_jobs: u32,
    pub running_jobs: u32,
    /// The share of the GPUs that is computing. `None` if a job has no utilisation.
    pub gpu_utilization: Option<f64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    Ok,
    /// The run cannot finish. The text gives the reason and names the stuck jobs.
    Stalled(String),
}

#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Outcome {
    pub status: Status,
    /// Finite values. A metric that does not apply to the run is absent.
    pub metrics: Vec<(&'static Metric, f64)>,
    pub breakdowns: Vec<Breakdown>,
    /// In arrival order, without dropped jobs and those after the measured ones that never arrived.
    pub jobs: Vec<JobResult>,
    /// The positions of the measured jobs in `jobs`, those of the warm-up included.
    pub measured: Range<usize>,
    pub classes: Option<JobClasses>,
    /// Empty unless asked for.
    pub timeline: Vec<TimelineSample>,
}

impl Outcome {
    pub fn metric(&self, name: &str) -> Option<f64> {
        self.metrics.iter().find(|(metric, _)| metric.name == name).map(|&(_, value)| value)
    }

    /// BLAKE3 over each measured job in arrival order: its start and end as `f64`, then its GPUs and
    /// preemptions as `u32`, all little-endian.
    pub fn digest(&self) -> [u8; 32] {
        // BLAKE3 uses its wide vector code only on inputs of several KiB.
        const JOBS_PER_UPDATE: usize = 2048;
        let mut hasher = blake3::Hasher::new();
        let mut bytes = Vec::with_capacity(24 * self.jobs.len().min(JOBS_PER_UPDATE));
        for jobs in self.jobs[self.measured.clone()].chunks(JOBS_PER_UPDATE) {
            bytes.clear();
            for job in jobs {
                bytes.extend_from_slice(&job.start.0.to_le_bytes());
                bytes.extend_from_slice(&job.end.0.to_le_bytes());
                bytes.extend_from_slice(&job.gpus.to_le_bytes());
                bytes.extend_from_slice(&job.preemptions.to_le_bytes());
            }
            hasher.update(&bytes);
        }
        hasher.finalize().into()
    }
}

/// Why a run gave no outcome.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RunError {
    #[error("{role} `{name}` broke a rule: {rule}")]
    BrokenRule { role: &'static str, name: &'static str, rule: String },
    #[error("job {job} can never run: {reason}")]
    UnrunnableJob { job: String, reason: String },
    #[error("{0}")]
    OverLimit(String),
    #[error("the run was cancelled")]
    Cancelled,
}
