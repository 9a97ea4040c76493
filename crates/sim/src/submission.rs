//! What jobs told Slurm when they were submitted, beyond what every trace has.

use std::ops::Range;
use std::sync::Arc;

/// A site's jobs as its accounting describes them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submissions {
    /// By [`Job::id`](crate::Job::id), so that filters and windows leave the table alone.
    pub by_id: Vec<Submission>,
    pub options: Vec<JobOptions>,
    pub dependencies: Vec<Dependency>,
    /// Time 0 in seconds since 1970. Backfill rounds its plans by the wall clock.
    pub origin_s: i64,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Submission {
    /// Index into [`Submissions::options`].
    pub options: u32,
    /// Stands for the job's id. The tasks of an array have the same.
    pub number: u32,
    /// Its index in an array.
    pub task: Option<u32>,
    /// Positions in [`Submissions::dependencies`]. All must be met.
    pub dependencies: Range<u32>,
    /// From its submission to its arrival, for a job that was held for a reason that is not known.
    pub held_s: u32,
    /// Whether it ends in failure when it is left to run.
    pub fails: bool,
}

/// The options of `sbatch` that many jobs have in common. Text that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct JobOptions {
    pub account: Arc<str>,
    pub qos: Arc<str>,
    /// Separated by commas.
    pub partitions: Arc<str>,
    /// `None` for as many as its tasks need.
    pub nodes: Option<u32>,
    /// For the whole job, like its GPUs. `None` for the default.
    pub cpus: Option<u32>,
    pub cpus_per_task: Option<u32>,
    pub memory: Memory,
    pub gpus: u32,
    pub gpu_type: Arc<str>,
    /// Features joined by `&` and `|`.
    pub constraint: Arc<str>,
    pub is_exclusive: bool,
    pub nice: i32,
    /// The most tasks of its array that may run at once.
    pub throttle: Option<u32>,
}

/// In MiB.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Memory {
    #[default]
    Default,
    PerNode(u64),
    PerCpu(u64),
    PerGpu(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dependency {
    pub after: After,
    /// The other job's [`Submission::number`].
    pub number: u32,
    /// `None` for the whole job or array.
    pub task: Option<u32>,
}

/// How the other job must have ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum After {
    Any,
    Ok,
    NotOk,
}

impl Submissions {
    #[inline]
    pub fn options_of(&self, id: u32) -> &JobOptions {
        &self.options[self.by_id[id as usize].options as usize]
    }

    pub fn dependencies_of(&self, id: u32) -> &[Dependency] {
        let Range { start, end } = self.by_id[id as usize].dependencies;
        &self.dependencies[start as usize..end as usize]
    }
}
