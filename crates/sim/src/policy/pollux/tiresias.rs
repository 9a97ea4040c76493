//! `pollux-tiresias`: the Tiresias of Pollux's simulator. It has two first-in-first-out queues, and
//! gives each job the workload's GPUs and batch size.

use std::collections::BTreeMap;

use crate::JobId;
use crate::config::{Kind, Param};
use crate::policy::PolicyDef;
use crate::policy::elastic::{
    self, Allocation, Allocator, Conventions, INTERFERENCE, INTERVAL_S, Interval, START_DELAY,
    gpus_in,
};

static THRESHOLD_GPU_S: Param<f64> = Param::float(
    "pollux.tiresias_threshold_gpu_s",
    Kind::POSITIVE,
    57_600.0,
    "The GPU-seconds after which a job moves to the second queue.",
);

pub(in crate::policy) static TIRESIAS: PolicyDef = PolicyDef::new(
    "pollux-tiresias",
    "Tiresias as Pollux's simulator has it: two queues, served at fixed intervals.",
    |settings, facts| {
        let threshold_gpu_s = settings.get(&THRESHOLD_GPU_S);
        let build = move || Tiresias { threshold_gpu_s, standings: BTreeMap::new(), demotions: 0 };
        Ok(elastic::plan(settings, facts, Conventions::default(), build)?.needs_equal_nodes())
    },
)
.needs_applications()
.params(&[&INTERVAL_S.decl, &INTERFERENCE.decl, &START_DELAY.decl, &THRESHOLD_GPU_S.decl]);

struct Tiresias {
    threshold_gpu_s: f64,
    standings: BTreeMap<JobId, Standing>,
    demotions: u64,
}

#[derive(Default)]
struct Standing {
    attained_gpu_s: f64,
    /// The job's number in the second queue.
    demotion: Option<u64>,
}

impl Allocator for Tiresias {
    fn allocate(&mut self, interval: &Interval) -> Vec<Allocation> {
        let mut order = Vec::with_capacity(interval.jobs.len());
        for (at, job) in interval.jobs.iter().enumerate() {
            let standing = self.standings.entry(job.id).or_default();
            standing.attained_gpu_s += f64::from(gpus_in(&job.allocation)) * interval.length_s;
            if standing.demotion.is_none() && standing.attained_gpu_s >= self.threshold_gpu_s {
                standing.demotion = Some(self.demotions);
                self.demotions += 1;
            }
            order.push((standing.demotion, at));
        }
        order.sort_unstable();
        let mut free_gpus: u32 = interval.node_gpus.iter().sum();
        let mut admitted = Vec::new();
        for (_, at) in order {
            let gpus = interval.jobs[at].requested_gpus;
            if gpus <= free_gpus {
                free_gpus -= gpus;
                admitted.push((at, gpus));
            }
        }
        elastic::place_loosest_first(interval, &admitted)
    }
}
