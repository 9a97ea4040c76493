//! Jobs that the empty cluster cannot hold.

use std::borrow::Cow;

use crate::config::{ConfigError, Param, Settings};
use crate::{Job, Workload, WorkloadFacts};

pub(crate) static OVERSIZE: Param<&str> = Param::choice(
    "workload.oversize",
    &["error", "drop", "clip"],
    "What to do with a job that the empty cluster cannot hold: refuse the spec, leave the job out, or give it the most GPUs that fit, for the same time.",
);

#[derive(Debug, Default)]
pub(crate) struct Oversize {
    /// In ascending order.
    pub sizes: Vec<u32>,
    /// What each of `sizes` becomes. Empty when they are dropped.
    clipped_to: Vec<u32>,
}

impl Oversize {
    /// `describe` names the cluster, whose GPUs number at most `most_gpus`, and the keys that size it.
    pub fn read(
        settings: &mut Settings,
        facts: &WorkloadFacts,
        most_gpus: u32,
        can_hold: &dyn Fn(u32) -> bool,
        describe: &dyn Fn() -> (String, Vec<String>),
    ) -> Result<Self, ConfigError> {
        let fits = |gpus: u32| gpus <= most_gpus && can_hold(gpus);
        let too_large: Vec<&(u32, String)> =
            facts.sizes.iter().filter(|(gpus, _)| !fits(*gpus)).collect();
        let Some((largest, job)) = too_large.last() else { return Ok(Self::default()) };
        let refuse = |advice: &str| {
            let (cluster, mut keys) = describe();
            keys.push("workload.trace".to_owned());
            let gpus = if *largest == 1 { "GPU" } else { "GPUs" };
            let message =
                format!("job {job} needs {largest} {gpus} and does not fit {cluster}; {advice}");
            ConfigError::blaming(keys, message).too_small()
        };
        let sizes: Vec<u32> = too_large.iter().map(|(gpus, _)| *gpus).collect();
        let clipped_to = match settings.get(&OVERSIZE) {
            "drop" if sizes.len() == facts.sizes.len() => {
                return Err(refuse("nor does any other job"));
            }
            "drop" => Vec::new(),
            "clip" => {
                let clipped = sizes
                    .iter()
                    .map(|&size| (1..=size.min(most_gpus)).rev().find(|&gpus| fits(gpus)));
                clipped.collect::<Option<_>>().ok_or_else(|| refuse("nor would it with fewer"))?
            }
            _ => {
                return Err(refuse(
                    "use a larger cluster, or set workload.oversize to \"drop\" or \"clip\"",
                ));
            }
        };
        Ok(Self { sizes, clipped_to })
    }

    /// What a job of `gpus` runs with; `None` if it is dropped.
    pub fn resize(&self, gpus: u32) -> Option<u32> {
        self.sizes
            .binary_search(&gpus)
            .map_or(Some(gpus), |index| self.clipped_to.get(index).copied())
    }

    /// The workload as it is run, and the number of its measured jobs that are dropped or clipped.
    pub fn apply<'a>(&self, workload: &'a Workload) -> (Cow<'a, Workload>, usize) {
        if self.sizes.is_empty() {
            return (Cow::Borrowed(workload), 0);
        }
        let resized = |job: &Job| {
            self.resize(job.gpus).map(|gpus| Job { gpus, min_gpus: job.min_gpus.min(gpus), ..*job })
        };
        let kept_before = |end: usize| workload.jobs[..end].iter().filter_map(resized).count();
        let mut as_run = workload.with_jobs(workload.jobs.iter().filter_map(resized).collect());
        as_run.measured =
            workload.measured.clone().map(|at| kept_before(at.start)..kept_before(at.end));
        let measured = workload.jobs[workload.measured_jobs()].iter();
        let affected = measured.filter(|job| self.resize(job.gpus) != Some(job.gpus)).count();
        (Cow::Owned(as_run), affected)
    }
}
