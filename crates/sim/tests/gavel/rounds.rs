//! Schedules worked out by hand.

use gpusweep_sim::{Registry, Workload};

use crate::harness::{configure, jobs, run};
use crate::with_rates;

const ONE_GPU: &str = "policy=gavel gavel.round_s=100 cluster.nodes=1 cluster.gpus_per_node=1";
const ONE_OF_EACH: &str =
    "cluster.groups.new.nodes=1 cluster.groups.old.nodes=1 cluster.gpus_per_node=1";

#[track_caller]
fn check_ends(workload: &Workload, settings: &str, expected: &[f64]) {
    let outcome = run(workload, &format!("overhead.mode=none {settings}"));
    let ends: Vec<f64> = outcome.jobs.iter().map(|job| (job.end.0 * 1e6).round() / 1e6).collect();
    assert_eq!(ends, expected, "{settings}");
}

/// The first gains fourfold from the new GPU, and the second only twofold.
fn two_models(rows: &[(f64, f64, u32)], pairs: &[([u32; 2], [f64; 2])]) -> Workload {
    let mut workload = with_rates(jobs(rows), &[[4.0, 1.0], [2.0, 1.0]], pairs);
    for (job, model) in workload.jobs.iter_mut().zip([1, 0].into_iter().cycle()) {
        job.model = model;
    }
    workload
}

#[test]
fn any_policy_runs_a_job_at_its_measured_rate_else_at_the_groups_speed() {
    let mut workload = two_models(&[(0.0, 100.0, 1); 3], &[]);
    let mut unmeasured = workload.models[0].clone();
    unmeasured.job_type = None;
    workload.models = [&workload.models[..], &[unmeasured]].concat().into();
    workload.jobs[2].model = 2;
    let group = "cluster.groups.a.nodes=1 cluster.groups.a.speed=0.8 cluster.groups.a.gpu_type";
    for policy in ["fifo", "srtf", "tiresias", "themis", "gavel"] {
        let on = |gpu_type| format!("policy={policy} gavel.round_s=1000 {group}={gpu_type}");
        check_ends(&workload, &on("OLD"), &[200.0, 400.0, 125.0]);
        check_ends(&workload, &on("new"), &[100.0, 100.0, 125.0]);
        check_ends(&workload, &on("other"), &[125.0; 3]);
    }
}

#[test]
fn a_job_that_resumes_on_another_type_takes_its_rate() {
    // The short job takes the new GPU from 10 to 20, while the long one does 5 s of work on the old.
    let workload = two_models(&[(0.0, 100.0, 1), (10.0, 10.0, 1)], &[]);
    let settings =
        format!("{ONE_OF_EACH} policy=srtf overhead.mode=every-round overhead.restart_s=0");
    check_ends(&workload, &settings, &[105.0, 20.0]);
}

#[test]
fn jobs_take_turns_and_a_round_ends_with_its_last_unit() {
    let workload = jobs(&[(0.0, 250.0, 1), (0.0, 130.0, 1)]);
    // 0 runs to 100, 1 to 200, 0 to 300, 1 to 330 and 0 to 380.
    check_ends(&workload, &format!("{ONE_GPU} gavel.policy=max_min_fairness"), &[380.0, 330.0]);
    check_ends(&workload, &format!("{ONE_GPU} gavel.policy=fifo"), &[250.0, 380.0]);
    check_ends(&workload, &format!("{ONE_GPU} gavel.policy=allox"), &[380.0, 130.0]);
}

#[test]
fn a_weight_buys_more_turns() {
    let mut workload = jobs(&[(0.0, 400.0, 1), (0.0, 400.0, 1)]);
    workload.weights = [1.0, 4.0].into();
    for policy in ["max_min_fairness", "max_min_fairness_perf"] {
        check_ends(&workload, &format!("{ONE_GPU} gavel.policy={policy}"), &[800.0, 500.0]);
    }
}

#[test]
fn a_new_job_waits_for_the_next_allocation() {
    let workload = jobs(&[(0.0, 2000.0, 1), (50.0, 10.0, 1), (150.0, 10.0, 1)]);
    let settings = format!("{ONE_GPU} cluster.gpus_per_node=3 gavel.recompute_s=450");
    check_ends(&workload, &settings, &[2000.0, 110.0, 610.0]);
    // On an empty cluster it does not, unless the run is to be like the original's.
    let workload = jobs(&[(0.0, 10.0, 1), (50.0, 10.0, 1), (5000.0, 10.0, 1)]);
    check_ends(&workload, &settings, &[10.0, 60.0, 5010.0]);
    check_ends(
        &workload,
        &format!("{settings} gavel.idle_until_arrival=true"),
        &[10.0, 5010.0, 5010.0],
    );
}

#[test]
fn a_job_does_whole_steps_and_pays_its_restart_within_the_round() {
    // 0.625 steps a second make 62 in a round, which then lasts 99.2 s.
    let workload = with_rates(jobs(&[(0.0, 160.0, 1), (50.0, 8.0, 1)]), &[[0.625, 1.0]], &[]);
    check_ends(&workload, &format!("{ONE_GPU} cluster.gpus_per_node=2"), &[160.0, 107.2]);
    // Each does 100 s of work in its first turn, and 90 s in its second.
    let workload = jobs(&[(0.0, 200.0, 1), (0.0, 200.0, 1)]);
    let settings = format!("{ONE_GPU} gavel.policy=max_min_fairness overhead.mode=restart");
    check_ends(&workload, &settings, &[420.0, 440.0]);
}

#[test]
fn knowing_the_rates_puts_each_job_where_it_gains_most() {
    let workload = two_models(&[(0.0, 100.0, 1), (0.0, 200.0, 1)], &[]);
    let settings = format!("{ONE_OF_EACH} policy=gavel gavel.round_s=100 gavel.policy=");
    check_ends(&workload, &format!("{settings}min_total_duration_perf"), &[200.0, 200.0]);
    check_ends(&workload, &format!("{settings}fifo"), &[100.0, 800.0]);
    check_ends(&workload, &format!("{settings}fifo_perf"), &[100.0, 275.0]);
}

#[test]
fn a_pair_ends_with_its_slower_job() {
    let rows = [(0.0, 40.0, 1), (0.0, 45.0, 1)];
    let settings = format!("{ONE_GPU} gavel.policy=fifo_packed");
    check_ends(&two_models(&rows, &[([0, 1], [3.0, 1.6])]), &settings, &[60.0, 60.0]);
    // Speeds of 0.75 and 0.7 are not worth it.
    check_ends(&two_models(&rows, &[([0, 1], [3.0, 1.4])]), &settings, &[40.0, 85.0]);
}

#[test]
fn jobs_that_fit_only_one_at_a_time_still_take_turns() {
    let workload = jobs(&[(0.0, 200.0, 1), (0.0, 200.0, 1)]);
    let node = "cluster.gpus_per_node=2 cluster.cpus_per_node=3";
    let settings = format!("{ONE_GPU} gavel.policy=max_min_fairness {node}");
    check_ends(&workload, &settings, &[300.0, 400.0]);
}

#[test]
fn what_cannot_be_honoured_is_refused() {
    let workload = two_models(&[(0.0, 10.0, 2)], &[]);
    for (settings, reason) in [
        ("policy=gavel gavel.policy=allox", "only jobs of one GPU, and job 0 has 2"),
        ("policy=gavel gavel.policy=fifo_packed", "needs the measured rates of pairs"),
        ("policy=gavel overhead.mode=every-round", "has rounds of its own"),
        ("placement=count cluster.groups.old.nodes=1", "cannot honour a group's speed"),
    ] {
        let error = configure(&Registry::builtin(), &workload, settings).err().unwrap();
        assert!(error.message.contains(reason), "{error}");
    }
}
