//! The measured jobs meet a cluster that is in use.

use std::fmt::Write;

use gpusweep_sim::config::Settings;
use gpusweep_sim::random::Stream;
use gpusweep_sim::{JobResult, Outcome, Registry, RunOptions, Status};
use gpusweep_workload::{Library, configure};

use crate::{Folder, given};

#[track_caller]
pub fn run(library: &Library, set: &str) -> Outcome {
    let given = given(set);
    let mut settings = Settings::new(&given);
    let source = configure(&mut settings, library).unwrap();
    let simulation = Registry::builtin().configure(&mut settings, source.facts()).unwrap();
    let workload = source.complete(&mut settings, simulation.needs()).unwrap().build();
    let outcome = simulation.run(&workload, RunOptions::default()).unwrap();
    assert_eq!(outcome.status, Status::Ok, "{set}");
    outcome
}

/// The measured jobs of `window`, which must be as they are in `whole`.
#[track_caller]
fn as_in<'o>(whole: &Outcome, window: &'o Outcome, set: &str) -> &'o [JobResult] {
    let jobs = &window.jobs[window.measured.clone()];
    let first = whole.jobs.iter().position(|job| job.id == jobs[0].id).unwrap();
    assert_eq!(jobs, &whole.jobs[first..first + jobs.len()], "{set}");
    jobs
}

/// It keeps 16 GPUs busy. Policies must draw its models, priorities and users, and some of its
/// jobs are too large.
fn busy_trace() -> Folder {
    let mut random = Stream::new(1, "busy trace");
    let mut trace = "submit_s,duration_s,gpus\n".to_owned();
    for job in 0..300 {
        let gpus = if job % 70 == 5 { 32 } else { [1, 1, 2, 3, 4, 8, 16][random.below(7)] };
        writeln!(trace, "{},{},{gpus}", 400 * job, 30 + random.below(2500)).unwrap();
    }
    Folder::with(trace)
}

#[test]
fn under_every_policy_a_window_runs_as_in_the_whole_replay() {
    let folder = busy_trace();
    let library = folder.library();
    let registry = Registry::builtin();
    let mut setups: Vec<String> = Vec::new();
    setups.extend(
        registry
            .policies()
            .filter(|def| def.runs_plain_jobs())
            .map(|def| format!("policy={}", def.name)),
    );
    setups.extend(
        registry.placements().map(|def| format!("placement={}; network.node_gbps=100", def.name)),
    );
    setups.push("policy=fair-share; fair_share.elastic_share=0.5".into());
    for setup in setups {
        for shaping in ["oversize=drop", "oversize=clip; load=0.95; jitter_s=900"] {
            let base = format!("trace=trace; cluster.nodes=2; seed=3; {setup}; {shaping}");
            let whole = run(&library, &base);
            for window in ["from_s=40000; until_s=60000", "sample_jobs=40", "until_s=9000"] {
                let set = format!("{base}; {window}");
                let outcome = run(&library, &set);
                let jobs = as_in(&whole, &outcome, &set);
                let mean_s = jobs.iter().map(JobResult::jct_s).sum::<f64>() / jobs.len() as f64;
                assert!((20..=50).contains(&jobs.len()), "{set}");
                assert_eq!(outcome.metric("jobs"), Some(jobs.len() as f64), "{set}");
                assert_eq!(outcome.metric("mean_jct_s"), Some(mean_s), "{set}");
            }
        }
    }
}

#[test]
fn a_window_on_rented_nodes_runs_as_in_the_whole_replay() {
    let folder = busy_trace();
    let library = folder.library();
    let base = "trace=trace; autoscaler.menu=a; autoscaler.types.a.gpus=8; \
        autoscaler.types.a.price_per_hour=1; autoscaler.types.a.boot_delay_s=300";
    let set = format!("{base}; from_s=40000; until_s=60000");
    assert_eq!(as_in(&run(&library, base), &run(&library, &set), &set).len(), 50);
}

#[test]
fn a_window_waits_for_the_jobs_before_it_and_yields_to_those_after_it() {
    let folder = Folder::with("submit_s,duration_s,gpus\n0,100,8\n10,200,8\n150,20,8\n");
    let wait_s = |set: &str| {
        let base = "trace=trace; cluster.nodes=1; overhead.restart_s=0; from_s=10; until_s=20";
        run(&folder.library(), &format!("{base}; {set}")).metric("mean_wait_s").unwrap()
    };
    assert_eq!(["policy=fifo", "policy=srtf", "cold_start=true"].map(wait_s), [90.0, 110.0, 0.0]);
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn november_of_philly_is_as_in_the_whole_replay() {
    let traces =
        std::path::Path::new(&std::env::var_os("GPUSWEEP_REFERENCE").unwrap()).join("traces");
    let library = Library::new("", traces);
    let base = "trace=philly/philly.csv; cluster.nodes=64";
    let set = format!("{base}; from_date=2017-11-01; until_date=2017-12-01");
    let november = run(&library, &set);
    as_in(&run(&library, base), &november, &set);
    assert_eq!(november.metric("mean_jct_s").unwrap().round(), 1_257_559.0);
    let cold = run(&library, &format!("{set}; cold_start=true"));
    assert_eq!(cold.metric("mean_jct_s").unwrap().round(), 20_194.0);
}

/// The mean of `metric` over the first `seeds`, and two standard errors.
fn over_seeds(set: &str, metric: &str, seeds: u32) -> (f64, f64) {
    let library = Library::new("", "");
    let value = |seed| run(&library, &format!("{set}; seed={seed}")).metric(metric).unwrap();
    let values: Vec<f64> = (1..=seeds).map(value).collect();
    let count = f64::from(seeds);
    let mean = values.iter().sum::<f64>() / count;
    let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / (count - 1.0);
    (mean, 2.0 * (variance / count).sqrt())
}

/// The means of short runs are skewed, so it takes many of them for the interval to be honest.
#[track_caller]
fn length_does_not_matter(set: &str, metric: &str, short_seeds: u32) {
    let (short, short_margin) = over_seeds(&format!("{set}; jobs=1000"), metric, short_seeds);
    let (long, long_margin) = over_seeds(&format!("{set}; jobs=50000"), metric, 20);
    let found = format!("{metric}: {short} ± {short_margin} against {long} ± {long_margin}");
    assert!((short - long).abs() <= short_margin + long_margin, "{found}");
    assert!(short_margin + long_margin < 0.1 * long, "{found}");
}

#[test]
fn the_streams_length_does_not_change_its_means() {
    for (cluster, short_seeds) in [("", 1000), ("cluster.nodes=128; load=0.5625", 20)] {
        length_does_not_matter(cluster, "mean_jct_s", short_seeds);
        length_does_not_matter(cluster, "gpu_allocation", 20);
    }
}

#[test]
fn overload_is_seldom_seen_at_the_default_load_and_seldom_missed_past_saturation() {
    let share = |set| over_seeds(set, "overloaded", 100).0;
    assert!(share("") <= 0.05 && share("policy=tiresias") <= 0.05);
    assert!(share("load=0.9") >= 0.85 && share("policy=tiresias; load=1.2") >= 0.85);
}

#[test]
fn a_fixed_cluster_is_billed_for_the_measured_period_only() {
    let set = "policy=fjf; cluster.nodes=11; cluster.price_per_node_hour=24; arrivals_per_hour=16";
    // The cluster costs 264 an hour, in which 16 jobs arrive.
    let (per_job, margin) = over_seeds(set, "cost_per_job", 20);
    assert!((per_job - 16.5).abs() <= margin, "{per_job} ± {margin}");
    length_does_not_matter(set, "cost_per_gpu_hour", 20);
}
