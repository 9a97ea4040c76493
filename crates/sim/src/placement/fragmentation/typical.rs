//! The kinds of pod that make up most of a workload.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::Request;
use crate::placement::PlacementStart;
use crate::placement::pod::Pod;

/// Pods that differ at most in their memory.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypicalPod {
    pub cpu_thousandths: u64,
    pub gpus: u32,
    /// Thousandths of each GPU. 0 for a pod without GPUs.
    pub gpu_share: u32,
    /// That of one such pod, for its GPU types.
    pub request: Request,
    pub count: u32,
}

#[derive(Clone, Debug)]
pub struct TypicalPods {
    pods: Vec<TypicalPod>,
    total: u64,
}

impl TypicalPods {
    /// The commonest kinds that hold `percent` of the jobs. A job that is larger than any node counts
    /// as the part of it that fills one.
    pub fn new(start: &PlacementStart, percent: u32) -> Self {
        let workload = start.workload;
        let mut count_of_size: BTreeMap<(u32, u32), u32> = BTreeMap::new();
        for job in &workload.jobs {
            *count_of_size.entry((job.gpus, job.request)).or_default() += 1;
        }
        let mut kinds = BTreeMap::new();
        for ((gpus, request), count) in count_of_size {
            let request = &workload.requests[request as usize];
            let tasks = start.tasks(request, gpus);
            let workers = tasks.workers.min(tasks.workers_within(start.shape.node.gpus).max(1));
            let Pod { need, share } = Pod::of(&tasks, workers);
            let kind = (need.cpu_thousandths, share, need.gpus, request.gpu_types.join("|"));
            let pod = kinds.entry(Reverse(kind)).or_insert_with(|| TypicalPod {
                cpu_thousandths: need.cpu_thousandths,
                gpus: need.gpus,
                gpu_share: share,
                request: request.clone(),
                count: 0,
            });
            pod.count += count;
        }
        let mut by_count: Vec<TypicalPod> = kinds.into_values().collect();
        by_count.sort_by_key(|pod| Reverse(pod.count));
        let mut typical = Self { pods: Vec::new(), total: 0 };
        for pod in by_count {
            if 100 * typical.total >= u64::from(percent) * workload.jobs.len() as u64 {
                break;
            }
            typical.total += u64::from(pod.count);
            typical.pods.push(pod);
        }
        typical
    }

    /// The commonest first. Among equal counts, those with more CPUs, a larger share or more GPUs.
    pub fn pods(&self) -> &[TypicalPod] {
        &self.pods
    }

    /// The sum of their counts.
    pub fn total(&self) -> u64 {
        self.total
    }
}
