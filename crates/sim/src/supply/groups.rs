//! Allocation, waits and cost for each group of nodes.

use super::Bill;
use crate::cluster::Shape;
use crate::config::{Component, Settings};
use crate::engine::Engine;
use crate::report::Report;
use crate::sample::Sample;

const BREAKDOWN: Component = Component::new("breakdown", "groups", 1);
const BY: &str = "group";

/// Only a cluster that names its groups has these figures.
pub(super) fn depend_on_breakdown(settings: &mut Settings, shape: &Shape) {
    if shape.groups[0].name.is_some() {
        settings.depend_on(BREAKDOWN);
    }
}

/// A job belongs to the group in which it ended.
pub(crate) fn report_groups(
    shape: &Shape,
    engine: &Engine,
    bill: Option<&Bill>,
    report: &mut Report,
) {
    if shape.groups[0].name.is_none() {
        return;
    }
    let mut jobs = vec![Vec::new(); shape.groups.len()];
    for job in report.sampled_jobs().filter(|&job| engine.results()[job].has_times()) {
        jobs[engine.last_group(job)].push(&engine.results()[job]);
    }
    let usage = engine.group_usage(shape.groups.len());
    let mut sample = Sample::default();
    for (at, (group, jobs)) in shape.groups.iter().zip(jobs).enumerate() {
        let name = group.name.as_deref().unwrap_or_default();
        let mut add = |metric, value| report.breakdown(BY, name, metric, value);
        if let Some(bill) = bill {
            add("cost", bill.cost_of_group(at));
        }
        let Some(usage) = usage.get(at) else { continue };
        add("mean_gpus", usage.capacity_gpu_s / engine.measured_s());
        add("gpu_allocation", usage.busy_gpu_s / usage.capacity_gpu_s);
        add("gpu_hours_allocated", usage.busy_gpu_s / 3600.0);
        add("jobs", jobs.len() as f64);
        if !jobs.is_empty() {
            add("mean_jct_s", sample.fill(jobs.iter().map(|job| job.jct_s())));
            add("mean_wait_s", sample.fill(jobs.iter().map(|job| job.wait_s())));
            add("p95_wait_s", sample.percentile(95));
        }
    }
}
