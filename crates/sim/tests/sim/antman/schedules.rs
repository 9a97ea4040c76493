//! Schedules worked by hand, one for each rule.

use std::sync::Arc;

use gpusweep_sim::Priority::{self, Guaranteed as G, Opportunistic as O};
use gpusweep_sim::{Outcome, PairSpeeds, Registry, RunOptions, Stages, Utilization, Workload};

use crate::harness::{configure, jobs, run, try_run};

/// From each job's submit time, duration, GPUs, class and utilisation. All are in the queue `a`.
fn workload(rows: &[(f64, f64, u32, Priority, f64)]) -> Workload {
    let mut workload = jobs(&Vec::from_iter(rows.iter().map(|row| (row.0, row.1, row.2))));
    workload.queues = super::queues();
    for (job, &(.., priority, utilization)) in workload.jobs.iter_mut().zip(rows) {
        (job.priority, job.queue) = (Some(priority), Some(0));
        job.utilization = Some(Utilization::new(utilization));
    }
    workload
}

/// Type 0 runs at 0.8 beside type 1, which then runs at 0.5. Type 2 shares with nobody.
fn with_types(mut workload: Workload, types: &[u32]) -> Workload {
    let speeds = [[1.0, 0.8, 0.0], [0.5, 0.625, 0.0], [0.0; 3]];
    let speed = |own: u32, other: u32| speeds[own as usize][other as usize];
    workload.pair_speeds = Some(Arc::new(PairSpeeds::new(3, speed)));
    let mut models = vec![workload.models[0].clone(); 3];
    (0..).zip(&mut models).for_each(|(index, model)| model.pair_type = Some(index));
    workload.models = models.into();
    workload.jobs.iter_mut().zip(types).for_each(|(job, &pair_type)| job.model = pair_type);
    workload
}

fn settings(nodes: u32, gpus: u32, others: &str) -> String {
    format!("policy=antman cluster.nodes={nodes} cluster.gpus_per_node={gpus} {others}")
}

/// Checks each job's start and end.
#[track_caller]
fn expect(workload: &Workload, settings: &str, expected: &[(f64, f64)]) -> Outcome {
    let outcome = run(workload, settings);
    let round = |time: f64| (time * 1e6).round() / 1e6;
    let found = outcome.jobs.iter().map(|job| (round(job.start.0), round(job.end.0)));
    let expected = expected.iter().map(|&(start, end)| (round(start), round(end)));
    assert_eq!(Vec::from_iter(found), Vec::from_iter(expected), "{settings}");
    outcome
}

#[track_caller]
fn expect_metrics(outcome: &Outcome, expected: &[(&str, f64)]) {
    for &(name, value) in expected {
        let found = outcome.metric(name);
        assert!(found.is_some_and(|found| (found - value).abs() < 1e-9), "{name} is {found:?}");
    }
}

#[test]
fn a_gpu_is_shared_only_below_the_threshold() {
    let jobs = workload(&[(0.0, 100.0, 1, G, 0.5), (0.0, 10.0, 1, O, 0.5)]);
    expect(&jobs, &settings(1, 1, "antman.util_threshold=0.5"), &[(0.0, 100.0), (100.0, 110.0)]);
    expect(&jobs, &settings(1, 1, "antman.util_threshold=0.5001"), &[(0.0, 100.0), (0.0, 10.0)]);
}

#[test]
fn under_gaps_a_guest_waits_for_the_holders_stages() {
    let mut jobs = workload(&[(0.0, 100.0, 1, G, 0.5), (0.0, 10.0, 1, O, 0.5)]);
    Arc::make_mut(&mut jobs.models)[0].stages =
        Some(Stages { load_ms: 250.0, gpu_ms: 500.0, network_ms: 0.0 });
    // One of the holder's iterations for loading, and two for GPU work in gaps of 0.25 s.
    expect(&jobs, &settings(1, 1, "antman.interference=gaps"), &[(0.0, 100.0), (0.0, 30.0)]);
}

#[test]
fn a_guaranteed_job_takes_the_least_used_gpus() {
    let jobs = workload(&[(0.0, 100.0, 1, O, 1.0), (0.0, 1.0, 1, O, 1.0), (10.0, 20.0, 1, G, 1.0)]);
    for (nodes, gpus) in [(1, 2), (2, 1)] {
        expect(&jobs, &settings(nodes, gpus, ""), &[(0.0, 100.0), (0.0, 1.0), (10.0, 30.0)]);
        // On the first GPU it runs at 0.8 for 25 s, and leaves the guest 0.2.
        let first = settings(nodes, gpus, "antman.guaranteed_gpus=first antman.guarantee=0.8");
        expect(&jobs, &first, &[(0.0, 120.0), (0.0, 1.0), (10.0, 35.0)]);
    }
}

#[test]
fn a_guest_takes_the_least_used_switch() {
    let jobs = workload(&[(0.0, 100.0, 1, G, 0.75), (0.0, 10.0, 1, O, 1.0)]);
    let two_switches = settings(2, 1, "cluster.nodes_per_switch=1 antman.guarantee=1");
    expect(&jobs, &two_switches, &[(0.0, 100.0), (0.0, 10.0)]);
    let first = format!("{two_switches} antman.guaranteed_gpus=first");
    expect(&jobs, &first, &[(0.0, 100.0), (0.0, 40.0)]);
}

#[test]
fn jobs_slow_in_proportion_until_the_guarantee_is_reached() {
    let jobs = workload(&[(0.0, 100.0, 1, G, 0.5), (0.0, 30.0, 1, O, 0.75)]);
    // Together they ask for 1.25 GPUs, so both run at 0.8.
    expect(&jobs, &settings(1, 1, "antman.guarantee=0"), &[(0.0, 107.5), (0.0, 37.5)]);
    expect(&jobs, &settings(1, 1, "antman.guarantee=0.8"), &[(0.0, 107.5), (0.0, 37.5)]);
    // The holder takes 0.9 of its half, and the guest gets 0.55 of the 0.75 that it wants.
    let guest_s = 30.0 * 0.75 / 0.55;
    let expected = [(0.0, 100.0 + 0.1 * guest_s), (0.0, guest_s)];
    let outcome = expect(&jobs, &settings(1, 1, "antman.guarantee=0.9"), &expected);
    expect_metrics(
        &outcome,
        &[
            ("mean_jct_guaranteed_s", expected[0].1),
            ("mean_jct_opportunistic_s", guest_s),
            ("mean_run_slowdown_guaranteed", expected[0].1 / 100.0),
            ("mean_run_slowdown_opportunistic", 0.75 / 0.55),
            ("gpu_utilization", (50.0 + 22.5) / expected[0].1),
        ],
    );
}

#[test]
fn a_job_runs_at_the_speed_of_its_slowest_gpu() {
    // The wide job runs at 1 / 1.25 beside the first guest, and from 50 s at 1 / 1.1 beside the second.
    let jobs =
        workload(&[(0.0, 90.0, 2, O, 0.5), (0.0, 40.0, 1, O, 0.75), (0.0, 200.0, 1, O, 0.6)]);
    expect(&jobs, &settings(1, 2, ""), &[(0.0, 105.0), (0.0, 50.0), (0.0, 305.0 - 105.0 / 1.1)]);
}

#[test]
fn measured_pairs_run_together_for_as_long_as_the_guarantee_allows() {
    let pair = with_types(workload(&[(0.0, 100.0, 1, G, 0.5), (0.0, 10.0, 1, O, 0.8)]), &[0, 1]);
    let measured = |others| settings(1, 1, &format!("antman.interference=measured {others}"));
    expect(&pair, &measured("antman.guarantee=0.5"), &[(0.0, 104.0), (0.0, 20.0)]);
    // A quarter of the time at 0.8 leaves the holder 0.95, and gives the guest a quarter of 0.5.
    expect(&pair, &measured(""), &[(0.0, 104.0), (0.0, 80.0)]);
    expect(&pair, &measured("antman.guarantee=1"), &[(0.0, 100.0), (0.0, 110.0)]);

    // Two guests are not throttled, and the third waits for one of them whatever the threshold.
    let rows = [(0.0, 100.0, 1, O, 0.5), (0.0, 10.0, 1, O, 0.8), (0.0, 7.0, 1, O, 0.5)];
    let three = with_types(workload(&rows), &[0, 1, 0]);
    let expected = [(0.0, 104.0), (0.0, 20.0), (20.0, 27.0)];
    expect(&three, &measured("antman.util_threshold=9"), &expected);
}

#[test]
fn a_pair_that_does_not_fit_in_memory_never_shares() {
    let measured =
        |nodes| settings(nodes, 1, "antman.interference=measured antman.util_threshold=9");
    for (classes, types) in [([G, O], [2, 0]), ([G, O], [0, 2]), ([O, G], [2, 0])] {
        let rows = [(0.0, 100.0, 1, classes[0], 0.5), (1.0, 10.0, 1, classes[1], 0.5)];
        expect(&with_types(workload(&rows), &types), &measured(1), &[(0.0, 100.0), (100.0, 110.0)]);
    }
    // A job of several nodes reserves them at once, so the last guest cannot keep it waiting.
    let rows = [(0.0, 100.0, 1, O, 0.5), (1.0, 10.0, 2, G, 1.0), (2.0, 500.0, 1, O, 0.5)];
    let expected = [(0.0, 100.0), (100.0, 110.0), (110.0, 610.0)];
    expect(&with_types(workload(&rows), &[0, 2, 0]), &measured(2), &expected);
}

#[test]
fn a_quota_holds_back_only_its_own_guaranteed_jobs() {
    let mut jobs = workload(&[
        (0.0, 100.0, 2, G, 1.0),
        (0.0, 10.0, 2, G, 1.0),
        (0.0, 20.0, 1, G, 1.0),
        (0.0, 30.0, 2, G, 1.0),
        (0.0, 40.0, 2, O, 1.0),
    ]);
    jobs.jobs[3].queue = Some(1);
    let expected = [(0.0, 100.0), (100.0, 110.0), (0.0, 20.0), (0.0, 30.0), (0.0, 40.0)];
    let outcome = expect(&jobs, &settings(1, 8, "antman.quotas.a=3"), &expected);
    expect_metrics(
        &outcome,
        &[
            ("mean_wait_guaranteed_s", 25.0),
            ("mean_wait_opportunistic_s", 0.0),
            ("mean_slowdown_guaranteed", 14.0 / 4.0),
            ("mean_run_slowdown_guaranteed", 1.0),
        ],
    );
}

#[test]
fn quotas_that_cannot_be_honoured_are_refused() {
    let (registry, jobs) = (Registry::builtin(), workload(&[(0.0, 10.0, 4, G, 1.0)]));
    let refusal = |settings: &str| configure(&registry, &jobs, settings).err().unwrap().message;
    assert_eq!(
        refusal("policy=antman antman.quotas.c=8"),
        "`antman.quotas.c` names no queue; the workload has a, b"
    );
    let rented =
        "autoscaler.menu=[n] autoscaler.types.n.gpus=8 autoscaler.types.n.price_per_hour=1";
    assert!(
        refusal(&format!("policy=antman antman.quotas.a=8 {rented}")).contains("antman.quotas")
    );
    let error = try_run(&registry, &jobs, "policy=antman antman.quotas.a=3").unwrap_err();
    assert!(error.to_string().contains("4 GPUs exceed its queue's quota"), "{error}");
    expect(&jobs, "policy=antman antman.quotas.a=3 antman.convert_after_s=5", &[(5.0, 15.0)]);
}

#[test]
fn an_overdue_job_starts_as_a_guest_and_gives_up_what_it_had_collected() {
    let jobs =
        workload(&[(0.0, 100.0, 1, G, 0.25), (1.0, 10.0, 2, G, 0.25), (2.0, 5.0, 1, G, 0.25)]);
    expect(&jobs, &settings(1, 2, ""), &[(0.0, 100.0), (100.0, 110.0), (110.0, 115.0)]);
    let expected = [(0.0, 100.0), (31.0, 41.0), (31.0, 36.0)];
    let outcome = expect(&jobs, &settings(1, 2, "antman.convert_after_s=30"), &expected);
    expect_metrics(&outcome, &[("conversions", 1.0), ("mean_wait_guaranteed_s", 59.0 / 3.0)]);
    assert_eq!(outcome.metric("mean_jct_opportunistic_s"), None);
}

#[test]
fn a_guest_is_upgraded_in_place_if_its_tenant_has_the_quota() {
    let mut jobs = workload(&[(0.0, 100.0, 1, O, 0.5), (10.0, 20.0, 1, G, 0.5)]);
    jobs.jobs[1].queue = Some(1);
    let outcome =
        expect(&jobs, &settings(1, 1, "antman.upgrade=true"), &[(0.0, 100.0), (100.0, 120.0)]);
    expect_metrics(
        &outcome,
        &[("upgrades", 1.0), ("moves", 0.0), ("mean_jct_opportunistic_s", 100.0)],
    );
    let no_quota = settings(1, 1, "antman.upgrade=true antman.quotas.a=0");
    expect_metrics(&expect(&jobs, &no_quota, &[(0.0, 100.0), (10.0, 30.0)]), &[("upgrades", 0.0)]);
}

#[test]
fn the_oldest_guest_moves_to_unowned_gpus_at_the_cost_of_a_restart() {
    let jobs = workload(&[
        (0.0, 500.0, 1, G, 0.25),
        (0.0, 20.0, 1, G, 1.0),
        (0.0, 100.0, 1, O, 0.25),
        (0.0, 100.0, 1, O, 0.25),
    ]);
    for (nodes, gpus) in [(1, 2), (2, 1)] {
        let expected = [(0.0, 500.0), (0.0, 20.0), (0.0, 110.0), (0.0, 100.0)];
        let outcome = expect(&jobs, &settings(nodes, gpus, "antman.upgrade=true"), &expected);
        expect_metrics(&outcome, &[("upgrades", 1.0), ("moves", f64::from(nodes - 1))]);
    }
}

#[test]
fn no_guest_is_upgraded_while_a_guaranteed_job_waits() {
    // The second node is unowned, but the wide job is bound to the first.
    let jobs = workload(&[
        (0.0, 100.0, 1, G, 1.0),
        (0.0, 5.0, 2, G, 1.0),
        (1.0, 10.0, 2, G, 1.0),
        (6.0, 20.0, 1, O, 1.0),
    ]);
    let expected = [(0.0, 100.0), (0.0, 5.0), (100.0, 110.0), (6.0, 26.0)];
    let outcome = expect(&jobs, &settings(2, 2, "antman.upgrade=true"), &expected);
    expect_metrics(&outcome, &[("upgrades", 0.0)]);
}

#[test]
fn every_policy_reports_the_utilisation_of_jobs_that_have_one() {
    let mut jobs = workload(&[(0.0, 100.0, 1, G, 0.5), (20.0, 30.0, 2, O, 0.25)]);
    let utilizations = |jobs: &Workload, settings: &str| {
        let mut options = RunOptions::default();
        options.timeline_s = Some(25.0);
        let settings = format!("cluster.nodes=1 cluster.gpus_per_node=2 {settings}");
        let simulation = configure(&Registry::builtin(), jobs, &settings).unwrap();
        let outcome = simulation.run(jobs, options).unwrap();
        let timeline = Vec::from_iter(outcome.timeline.iter().map(|at| at.gpu_utilization));
        (outcome.metric("gpu_utilization"), timeline)
    };
    let known = |all: f64, at: &[f64]| (Some(all), at.iter().copied().map(Some).collect());
    assert_eq!(utilizations(&jobs, "policy=fifo"), known(0.25, &[0.25; 6]));
    // The long job restarts from 50 s to 60 s.
    let restarting = known(65.0 / 280.0, &[0.25, 0.25, 0.0, 0.25, 0.25, 0.25]);
    assert_eq!(utilizations(&jobs, "policy=srtf"), restarting);
    assert_eq!(utilizations(&jobs, "policy=antman"), known(0.325, &[0.25, 0.5, 0.25, 0.25, 0.0]));
    let fast = "cluster.groups.a.nodes=1 cluster.groups.a.gpus=2 cluster.groups.a.speed=2";
    assert_eq!(run(&jobs, fast).metric("gpu_utilization"), Some(0.25));

    // Between the arrivals of two measured jobs, only the first runs.
    jobs.measured = Some(0..2);
    jobs.jobs[0].utilization = Some(Utilization::new(0.75));
    assert_eq!(utilizations(&jobs, "policy=fifo"), known(0.375, &[0.375]));
    jobs.jobs[0].utilization = None;
    assert_eq!(utilizations(&jobs, "policy=fifo"), (None, vec![None]));
}
