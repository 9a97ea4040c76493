//! The metrics that every run reports.

mod jobs;

use std::ops::Range;

pub(crate) use jobs::slowdown;

use crate::config::{Kind, Param};
use crate::engine::{Detail, Engine, Spread};
use crate::sample::Sample;
use crate::{JobResult, Metric, Model, Status, Workload};
use jobs::JobTotals;

pub(crate) static WARMUP_JOBS: Param<u32> = Param::count(
    "metrics.warmup_jobs",
    (0, 50_000_000),
    0,
    "The first measured jobs, which run but are left out of per-job statistics.",
);

pub(crate) static BY: Param<Option<Vec<&str>>> = Param::optional(
    "metrics.by",
    Kind::List(&Kind::Choice(&["queue", "size", "user", "account"])),
    "none",
    "The kinds of group for which a run also reports its jobs' waits, in `breakdowns.parquet`.",
);

/// Declares each metric once, and the list of them in column order.
macro_rules! metrics {
    ($($constant:ident: $kind:ident $name:literal $help:literal,)*) => {
        $(pub(crate) static $constant: Metric = Metric::$kind($name, $help);)*
        pub(crate) static METRICS: &[&Metric] = &[$(&$constant),*];
    };
}
pub(crate) use metrics;

metrics! {
    JOBS: count "jobs" "Jobs measured, those of the warm-up included.",
    MEAN_JCT: real "mean_jct_s" "Mean job completion time (JCT): end minus submit.",
    P50_JCT: real "p50_jct_s" "Median JCT. Quantile q of n values is the sorted value at index floor(n q), from 0.",
    P95_JCT: real "p95_jct_s" "95th percentile of JCT.",
    P99_JCT: real "p99_jct_s" "99th percentile of JCT.",
    MAKESPAN: real "makespan_s" "Last end minus first submit.",
    MEAN_WAIT: real "mean_wait_s" "Mean wait: JCT minus seconds run, so time spent preempted counts.",
    PREEMPTIONS: count "preemptions" "Times that a job was running before a round and waiting after it.",
    MOVES: count "moves" "Times that a job went on running on other nodes, each at the cost of a restart. Null under `count`, which has no nodes, and `every-round`, which lays all jobs out afresh in each round.",
    GPU_ALLOCATION: real "gpu_allocation" "Held GPU-seconds over capacity, in the measured period. A shared GPU counts once.",
    GPU_UTILIZATION: real "gpu_utilization" "The share of GPU time in the measured period that went into computing: each job's work done, as GPU-seconds alone, times its utilisation, over capacity. At most 1. Null if a job has no utilisation.",
    P95_WAIT: real "p95_wait_s" "95th percentile of wait.",
    MAX_WAIT: real "max_wait_s" "Longest wait.",
    MEAN_SLOWDOWN: real "mean_slowdown" "Mean of JCT over solo duration, with a floor of 10 s under the duration and of 1 under the result.",
    P95_SLOWDOWN: real "p95_slowdown" "95th percentile of slowdown.",
    MEAN_FAIRNESS: real "mean_finish_fairness" "Mean finish-time fairness: JCT over the job's time on 1/n of the cluster, n being the mean number of unfinished jobs during its life. Above 1 is unfair to the job.",
    MAX_FAIRNESS: real "max_finish_fairness" "Worst finish-time fairness.",
    JCT_SMALL: real "mean_jct_small_s" "Mean JCT of 1-GPU jobs.",
    JCT_MEDIUM: real "mean_jct_medium_s" "Mean JCT of jobs with 2 to 8 GPUs.",
    JCT_LARGE: real "mean_jct_large_s" "Mean JCT of jobs with more than 8 GPUs.",
    WAIT_SMALL: real "mean_wait_small_s" "Mean wait of 1-GPU jobs.",
    WAIT_MEDIUM: real "mean_wait_medium_s" "Mean wait of jobs with 2 to 8 GPUs.",
    WAIT_LARGE: real "mean_wait_large_s" "Mean wait of jobs with more than 8 GPUs.",
    MEAN_LOAD: real "mean_node_load_mb" "Parameter-server traffic per iteration on a node, averaged over nodes and time. Null if the tensors of a job on several GPUs are not known.",
    PEAK_LOAD: real "peak_node_load_mb" "The highest load that any node had. Null likewise.",
    SPREAD_NODES: real "spread_nodes_share" "Share of jobs that ever spanned several nodes.",
    SPREAD_SWITCHES: real "spread_switches_share" "Share of jobs that ever spanned several switches.",
    FRAGMENTED: real "fragmented_gpus" "Idle GPUs on nodes that are partly in use, averaged over time.",
    OVERSIZE: count "oversize_jobs" "Jobs dropped or clipped because the empty cluster cannot hold them.",
    UNFINISHED: count "unfinished_jobs" "Jobs that a stalled run left.",
    UNPLACED: count "unplaced_jobs" "Jobs for which an inflation found no room.",
    OFFERED_LOAD: real "offered_load" "The jobs' GPU time over the cluster's, from the first arrival to the last. Under the autoscaler the cluster is the largest that its limits allow.",
    OVERLOADED: count "overloaded" "Whether the backlog of work kept growing, so that the means depend on the workload's length. The backlog is the GPU time by which jobs lag behind running alone from their arrival, sampled at 12 evenly spaced arrivals. It has grown if its least value among the last four exceeds that among the first four by a quarter of the root of the sum of the jobs' squared GPU times.",
    GPU_HOURS: real "gpu_hours" "GPU-hours that the jobs held, restarts included. Only for a workload of applications, like the next two.",
    RESTARTS: count "restarts" "Times that a job went on after a preemption, a move or a change of its size.",
    GOODPUT: real "goodput" "The samples that a job's training takes at its initial batch size, per second that it held GPUs. The mean over jobs is geometric, since applications' samples differ in size.",
}

/// Reported under failures or checkpoints, and by a policy that takes work back.
pub(crate) static LOST_GPU: Metric = Metric::real(
    "lost_gpu_s",
    "GPU time that went into work since the last checkpoint, which a failure or a preemption then undid.",
);

type Values = Vec<(&'static Metric, f64)>;

/// A stalled run reports only counts: its times would describe the lucky jobs alone.
/// `max_gpus` is `None` for a cluster that may grow without limit.
pub(crate) fn measure(
    engine: &mut Engine,
    status: &Status,
    sampled_jobs: Range<usize>,
    oversize_jobs: usize,
    max_gpus: Option<u32>,
) -> Values {
    let period_s = engine.measured_s();
    let mean_gpus = engine.integrals().capacity_gpu_s / period_s;
    let totals = JobTotals::new(engine, sampled_jobs.start, mean_gpus);
    let results = &engine.results()[engine.round().workload().measured_jobs()];
    let mut values = Vec::with_capacity(METRICS.len());
    values.extend([
        (&JOBS, results.len() as f64),
        (&PREEMPTIONS, totals.preemptions as f64),
        (&OVERSIZE, oversize_jobs as f64),
        (&UNFINISHED, engine.unfinished_measured_jobs() as f64),
    ]);
    if engine.counts_moves() {
        values.push((&MOVES, totals.moves as f64));
    }
    if let (Status::Ok, Some(first), Some(last)) = (status, results.first(), results.last()) {
        values.push((&MAKESPAN, engine.now() - first.submit));
        measure_cluster(engine, period_s, &mut values);
        if last.submit != first.submit {
            measure_load(engine, &totals, last.submit - first.submit, max_gpus, &mut values);
        }
        let count = totals.slowdowns.len();
        if count > 0 {
            measure_jobs(totals, &engine.results()[sampled_jobs.clone()], &mut values);
            measure_spreads(engine, sampled_jobs, count, &mut values);
        }
    }
    values.retain(|(_, value)| value.is_finite());
    values
}

fn measure_cluster(engine: &Engine, period_s: f64, values: &mut Values) {
    let usage = engine.integrals();
    values.push((&GPU_ALLOCATION, usage.busy_gpu_s / usage.capacity_gpu_s));
    // Policies that share GPUs at no cost in speed can get more done than the GPUs could.
    let utilization = engine.computing_gpu_s() / usage.capacity_gpu_s;
    values.push((&GPU_UTILIZATION, utilization.clamp(0.0, 1.0)));
    if engine.detail() != Detail::Count {
        if is_traffic_known(engine.round().workload()) {
            values.push((&MEAN_LOAD, usage.load_tenths_s / 10.0 / usage.node_s));
            values.push((&PEAK_LOAD, usage.peak_load_tenths as f64 / 10.0));
        }
        values.push((&FRAGMENTED, usage.fragmented_gpu_s / period_s));
        values.extend(usage.shares_s.iter().flat_map(|gpu_s| gpu_s.metrics(usage.capacity_gpu_s)));
    }
}

/// A job on one GPU sends nothing, whatever its model.
fn is_traffic_known(workload: &Workload) -> bool {
    let has_tensors = |model: &Model| !model.footprint.tensors.is_empty();
    workload.models.iter().all(has_tensors)
        || workload.jobs.iter().all(|job| job.gpus <= 1 || has_tensors(workload.model(job)))
}

fn measure_load(
    engine: &Engine,
    totals: &JobTotals,
    span_s: f64,
    max_gpus: Option<u32>,
    values: &mut Values,
) {
    if let Some(gpus) = max_gpus {
        values.push((&OFFERED_LOAD, totals.work_gpu_s / (span_s * f64::from(gpus))));
    }
    values.push((&OVERLOADED, engine.backlog().has_grown(totals.squared_work.sqrt()).into()));
}

fn measure_jobs(totals: JobTotals, results: &[JobResult], values: &mut Values) {
    let count = totals.slowdowns.len() as f64;
    values.push((&MEAN_FAIRNESS, totals.fairness / count));
    values.push((&MAX_FAIRNESS, totals.worst_fairness));
    for (size, (jct, wait)) in totals.by_size.iter().zip([
        (&JCT_SMALL, &WAIT_SMALL),
        (&JCT_MEDIUM, &WAIT_MEDIUM),
        (&JCT_LARGE, &WAIT_LARGE),
    ]) {
        values.extend([(jct, size.jct_s / size.jobs), (wait, size.wait_s / size.jobs)]);
    }
    let mut sample = Sample::of(totals.slowdowns);
    sample.split_at(totals.slowdown / count);
    let p95_slowdown = sample.percentile(95);
    let jobs = results.iter().filter(|job| job.has_times());
    let mean = sample.refill(jobs.clone().map(JobResult::jct_s));
    let [p50, p95, p99] = [50, 95, 99].map(|percent| sample.percentile(percent));
    values.extend([(&MEAN_JCT, mean), (&P99_JCT, p99), (&P95_JCT, p95), (&P50_JCT, p50)]);
    let mean = sample.refill(jobs.map(JobResult::wait_s));
    sample.split_at(mean);
    let [p95, most] = [95, 100].map(|percent| sample.percentile(percent));
    values.extend([(&MEAN_WAIT, mean), (&MAX_WAIT, most), (&P95_WAIT, p95)]);
    values.extend([(&MEAN_SLOWDOWN, totals.slowdown / count), (&P95_SLOWDOWN, p95_slowdown)]);
}

fn measure_spreads(engine: &Engine, sampled: Range<usize>, jobs_run: usize, values: &mut Values) {
    if engine.detail() == Detail::Count {
        return;
    }
    let spreads = &engine.spreads()[sampled];
    for (metric, least) in [(&SPREAD_NODES, Spread::Nodes), (&SPREAD_SWITCHES, Spread::Switches)] {
        let jobs: u32 = spreads.iter().map(|&spread| u32::from(spread >= least)).sum();
        values.push((metric, f64::from(jobs) / jobs_run as f64));
    }
}
