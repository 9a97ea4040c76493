//! `shortest-expected` and `gittins`: priorities from a job's attained service and a distribution of
//! job sizes (Tiresias, NSDI 2019).
//!
//! The original's versions crash, or mix seconds with GPU-seconds. These follow the definitions.

mod fraction;
mod sizes;

use std::cmp::Reverse;

use super::ranked::Ranked;
use super::{JobView, Policy, PolicyDef, PolicyPlan};
use crate::config::{Kind, Param};
use crate::{JobId, Round};
pub(super) use fraction::Fraction;
pub(super) use sizes::{IndexFloors, Sizes};

pub(super) static DELTA: Param<f64> = Param::float(
    "gittins.delta",
    Kind::between(1.0, 1e12),
    3250.0,
    "The service quantum of the Gittins index, in GPU-seconds. Under `gittins`, also the longest time between rounds, in seconds.",
);

pub(super) static SHORTEST_EXPECTED: PolicyDef = PolicyDef::new(
    "shortest-expected",
    "Least expected remaining GPU time first, with preemption.",
    |_, _| {
        Ok(with_samples(PolicyPlan::new(|start| {
            let sizes = Sizes::new(start);
            Ranked::new(move |job: JobView| sizes.expected_remainder(job.attained_gpu_s()))
        })))
    },
);

pub(super) static GITTINS: PolicyDef =
    PolicyDef::new("gittins", "Highest Gittins index first, with preemption.", |settings, _| {
        let delta = settings.get(&DELTA);
        Ok(with_samples(PolicyPlan::new(move |start| {
            let sizes = Sizes::new(start);
            Gittins {
                ranked: Ranked::new(
                    #[inline(always)]
                    move |job: JobView| Reverse(sizes.gittins_index(job.attained_gpu_s(), delta)),
                ),
                delta,
            }
        })))
    })
    .params(&[&DELTA.decl]);

pub(super) fn with_samples(plan: PolicyPlan) -> PolicyPlan {
    plan.needs_size_samples().refills().handles_failures().cost(20.0)
}

struct Gittins<K, F> {
    ranked: Ranked<K, F>,
    delta: f64,
}

impl<K: Ord + Copy, F: Fn(JobView) -> K> Policy for Gittins<K, F> {
    fn schedule(&mut self, round: &mut Round) {
        self.ranked.schedule(round);
        if self.ranked.has_running_jobs() {
            round.wake_at(round.now() + self.delta);
        }
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        self.ranked.queue()
    }
}
