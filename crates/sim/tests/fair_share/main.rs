//! The `fair-share` policy, through the simulator's public interface.

mod classes;
mod elastic;
mod gangs;
#[allow(dead_code)]
#[path = "../sim/harness.rs"]
mod harness;
mod metrics;
mod parameters;
mod traces;

use std::sync::Arc;

use gpusweep_sim::{Names, Outcome, What, Workload};

/// From each job's user and queue (`ann` or `ann@gold`), submit time, duration, least GPUs and most.
fn workload(rows: &[(&str, f64, f64, u32, u32)]) -> Workload {
    let plain: Vec<_> = rows.iter().map(|row| (row.1, row.2, row.4)).collect();
    let mut workload = harness::jobs(&plain);
    let (mut users, mut queues) = (Names::default(), Names::default());
    for (job, &(owner, _, _, min_gpus, _)) in workload.jobs.iter_mut().zip(rows) {
        let mut parts = owner.split('@');
        job.user = parts.next().map(|user| users.push(user));
        job.queue = parts.next().map(|queue| queues.push(queue));
        job.min_gpus = min_gpus;
    }
    (workload.users, workload.queues) = (Arc::new(users), Arc::new(queues));
    workload
}

/// Settings for `nodes` nodes of `gpus`, with classes by queue and free restarts. In `more`, a
/// leading dot stands for `fair_share.`.
fn settings(nodes: u32, gpus: u32, more: &str) -> String {
    format!(
        "policy=fair-share cluster.nodes={nodes} cluster.gpus_per_node={gpus} overhead.mode=none .class_from=queue {more}"
    )
    .replace(" .", " fair_share.")
}

fn run(workload: &Workload, (nodes, gpus): (u32, u32), more: &str) -> Outcome {
    harness::run(workload, &settings(nodes, gpus, more))
}

fn starts(outcome: &Outcome) -> Vec<f64> {
    outcome.jobs.iter().map(|job| job.start.0).collect()
}

/// Each job's GPUs taken at `time`, by their numbers.
fn gpus_taken(
    workload: &Workload,
    (nodes, gpus): (u32, u32),
    more: &str,
    time: f64,
) -> Vec<Vec<u32>> {
    let registry = gpusweep_sim::Registry::builtin();
    let simulation = harness::configure(&registry, workload, &settings(nodes, gpus, more)).unwrap();
    let mut taken = vec![Vec::new(); workload.jobs.len()];
    let mut held = vec![Vec::new(); workload.jobs.len()];
    harness::watch(&simulation, workload, |event| {
        match (event.job.map(|job| job.id as usize), event.what) {
            (Some(job), What::Runs(place)) => {
                let before = std::mem::replace(&mut held[job], place.gpus.to_vec());
                let new =
                    place.gpus.iter().filter(|gpu| !before.contains(gpu) && event.time.0 == time);
                taken[job].extend(new.map(|gpu| gpu.0));
            }
            (Some(job), What::Preempted) => held[job].clear(),
            _ => {}
        }
    });
    taken
}

fn sizes(taken: Vec<Vec<u32>>) -> Vec<usize> {
    taken.iter().map(Vec::len).collect()
}
