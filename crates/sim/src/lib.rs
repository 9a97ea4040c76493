//! Deterministic GPU-cluster simulator behind gpusweep.

pub mod config;
mod outcome;
pub mod random;
mod time;
mod workload;

pub use outcome::{Breakdown, JobResult, Metric, Outcome, RunError, Status, TimelineSample};
pub use time::Time;
pub use workload::{
    Footprint, Job, JobId, Model, Names, Needs, Priority, Stages, Workload, WorkloadFacts,
};
