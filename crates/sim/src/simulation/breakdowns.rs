//! `metrics.by`: waits and completion times by queue, size, user or account, under any policy.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use crate::config::{ConfigError, Settings, Value};
use crate::metrics::BY;
use crate::report::Report;
use crate::sample::Sample;
use crate::{Job, JobId, Round, WorkloadFacts};

/// Of the jobs that the trace gives no queue, user or account.
const UNNAMED: &str = "(none)";

/// The kinds of group that a run reports on, in one order however the spec lists them.
pub(super) fn read(
    settings: &mut Settings,
    facts: &WorkloadFacts,
) -> Result<Vec<&'static str>, ConfigError> {
    let Some(mut kinds) = settings.get(&BY) else { return Ok(Vec::new()) };
    if kinds.contains(&"account") && facts.submitted.is_none() {
        let message = "jobs have accounts only in a `sacct` export beside its `slurm.conf`; without that file, set `workload.columns.user` to \"Account\" and go by `user`";
        return Err(ConfigError::new(&[BY.decl.name], message));
    }
    kinds.sort_unstable();
    kinds.dedup();
    let words = kinds.iter().copied().map(Value::Word).collect();
    settings.resolve(&BY.decl, Value::List(words));
    Ok(kinds)
}

pub(super) fn report(by: &'static str, round: &Round, report: &mut Report) {
    const METRICS: [&str; 5] = ["jobs", "mean_wait_s", "p50_wait_s", "p95_wait_s", "mean_jct_s"];
    // A policy may have reported some of these for its own users.
    report.breakdowns.retain(|row| row.by != by || !METRICS.contains(&row.metric));
    let mut sample = Sample::default();
    for (name, jobs) in groups(by, round, report) {
        let results = || jobs.iter().map(|&job| round.result(job));
        let mean_jct_s = sample.fill(results().map(|job| job.jct_s()));
        let mean_wait_s = sample.fill(results().map(|job| job.wait_s()));
        let [p50, p95] = [50, 95].map(|percent| sample.percentile(percent));
        let values = [jobs.len() as f64, mean_wait_s, p50, p95, mean_jct_s];
        for (metric, value) in METRICS.into_iter().zip(values) {
            report.breakdown(by, &name, metric, value);
        }
    }
}

/// Sizes rise. Other groups come busiest first, since a figure shows only so many.
fn groups(by: &str, round: &Round, report: &Report) -> Vec<(String, Vec<JobId>)> {
    let workload = round.workload();
    let mut groups: BTreeMap<(u32, &str), Vec<JobId>> = BTreeMap::new();
    let sampled = report.sampled_jobs().map(|position| JobId(position as u32));
    for id in sampled.filter(|&id| round.result(id).has_times()) {
        let job = workload.job(id);
        let key = match by {
            "size" => (size_class(job), ""),
            "queue" => (0, job.queue.map_or(UNNAMED, |queue| workload.queues.get(queue))),
            "user" => (0, job.user.map_or(UNNAMED, |user| workload.users.get(user))),
            _ => (0, workload.account(job).unwrap_or(UNNAMED)),
        };
        groups.entry(key).or_default().push(id);
    }
    let mut groups: Vec<_> = groups.into_iter().collect();
    groups.sort_by_key(|((class, _), jobs)| (*class, Reverse(jobs.len())));
    let name = |(class, name): (u32, &str)| match class {
        _ if by != "size" => name.to_owned(),
        0..=2 => class.to_string(),
        _ => format!("{} to {class}", class / 2 + 1),
    };
    groups.into_iter().map(|(key, jobs)| (name(key), jobs)).collect()
}

/// The most GPUs of any job in its class.
fn size_class(job: &Job) -> u32 {
    if job.gpus == 0 { 0 } else { job.gpus.next_power_of_two() }
}
