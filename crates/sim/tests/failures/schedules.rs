//! Schedules worked out by hand. A restart takes 10 s.

use gpusweep_sim::{Registry, Status};

use crate::harness::{configure, jobs, run, schedule};
use crate::{metrics, run_with_faults, with_log};

const SAVING: &str = "checkpoint.interval_s=100 checkpoint.cost_s=20";
const COSTS: [&str; 3] = ["interruptions", "lost_gpu_s", "checkpoint_gpu_s"];

#[test]
fn a_job_saves_after_each_interval_but_not_at_its_end() {
    for (duration_s, saves) in [(100.0, 0.0), (101.0, 1.0), (300.0, 2.0), (350.0, 3.0)] {
        for placement in ["yarn", "count"] {
            let outcome =
                run(&jobs(&[(0.0, duration_s, 8)]), &format!("{SAVING} placement={placement}"));
            let end_s = duration_s + 20.0 * saves;
            assert_eq!(schedule(&outcome), [(0.0, end_s, 0)]);
            assert_eq!(metrics(&outcome, COSTS), [0.0, 0.0, 8.0 * 20.0 * saves]);
            assert_eq!(outcome.metric("effective_share"), Some(duration_s / end_s));
        }
    }
}

#[test]
fn a_run_of_a_trillion_saves_takes_no_longer() {
    let settings = "checkpoint.interval_s=0.0009765625 checkpoint.cost_s=1";
    let outcome = run(&jobs(&[(0.0, 1e9, 1)]), settings);
    assert!((outcome.jobs[0].end.0 / 1.025e12 - 1.0).abs() < 1e-9);
}

#[test]
fn without_checkpoints_a_failure_loses_all_work() {
    let outcome = run_with_faults(&jobs(&[(0.0, 300.0, 8)]), "", &[(250.0, 400.0)]);
    assert_eq!(schedule(&outcome), [(0.0, 710.0, 0)]);
    assert_eq!(metrics(&outcome, COSTS), [1.0, 8.0 * 250.0, 0.0]);
    assert_eq!(
        metrics(&outcome, ["node_failures", "availability", "effective_share", "mean_wait_s"]),
        [1.0, 560.0 / 710.0, 300.0 / 560.0, 150.0]
    );
}

#[test]
fn a_save_counts_only_once_it_is_complete() {
    let workload = jobs(&[(0.0, 300.0, 1)]);
    // The saves take from 100 to 120 s, and from 220 to 240 s.
    for (fault_s, lost_s, saving_s) in [
        (90.0, 90.0, 40.0),
        (119.0, 100.0, 59.0),
        (120.0, 0.0, 40.0),
        (150.0, 30.0, 40.0),
        (339.0, 99.0, 40.0),
    ] {
        let outcome = run_with_faults(&workload, SAVING, &[(fault_s, fault_s)]);
        assert_eq!(metrics(&outcome, COSTS), [1.0, lost_s, saving_s], "at {fault_s}");
        assert_eq!(outcome.jobs[0].end.0, 300.0 + lost_s + saving_s + 10.0, "at {fault_s}");
    }
    let just_done = run_with_faults(&workload, SAVING, &[(340.0, 400.0)]);
    assert_eq!((just_done.jobs[0].end.0, just_done.metric("interruptions")), (340.0, Some(0.0)));
}

#[test]
fn a_job_may_fail_again_while_it_restarts() {
    let outcome =
        run_with_faults(&jobs(&[(0.0, 200.0, 1)]), SAVING, &[(130.0, 130.0), (135.0, 135.0)]);
    assert_eq!(schedule(&outcome), [(0.0, 135.0 + 10.0 + 100.0, 0)]);
    assert_eq!(metrics(&outcome, COSTS), [2.0, 10.0, 20.0]);
}

#[test]
fn a_preemption_loses_no_work_and_saves_none() {
    let workload = jobs(&[(0.0, 300.0, 8), (150.0, 10.0, 8)]);
    let settings = format!("policy=srtf {SAVING}");
    assert_eq!(run(&workload, &format!("cluster.nodes=1 {settings}")).jobs[0].end.0, 360.0);
    // It has worked for 30 s before it was preempted, and for 5 s since.
    let outcome = run_with_faults(&workload, &settings, &[(175.0, 175.0)]);
    assert_eq!(schedule(&outcome), [(0.0, 175.0 + 10.0 + 220.0, 1), (150.0, 160.0, 0)]);
    assert_eq!(outcome.metric("lost_gpu_s"), Some(8.0 * 35.0));
}

#[test]
fn the_interval_is_time_worked_whatever_the_speed() {
    let settings = format!("cluster.groups.a.nodes=1 cluster.groups.a.speed=2 {SAVING}");
    assert_eq!(run(&jobs(&[(0.0, 400.0, 1)]), &settings).jobs[0].end.0, 220.0);
}

#[test]
fn youngs_interval_follows_each_jobs_nodes() {
    // 2 x 2 s x 2.5e11 s is 1e6 s squared, and a quarter of that on four nodes.
    let settings = "failures.node_mtbf_s=2.5e11 checkpoint.interval_s=young checkpoint.cost_s=2";
    let outcome = run(&jobs(&[(0.0, 4.2e6, 8), (0.0, 4.2e6, 32)]), settings);
    assert_eq!(schedule(&outcome), [(0.0, 4.2e6 + 4.0 * 2.0, 0), (0.0, 4.2e6 + 8.0 * 2.0, 0)]);
}

#[test]
fn an_interrupted_job_keeps_its_place_in_line() {
    let workload = jobs(&[(0.0, 100.0, 8), (1.0, 100.0, 8), (2.0, 100.0, 8)]);
    let ranked = [
        "ranked",
        "ranked ranked.preempt=false",
        "ranked ranked.preempt=false ranked.key=-wait_s-run_s",
    ];
    for policy in
        ["fifo", "fjf", "sjf", "easy", "smallest", "tiresias", "fair-share fair_share.users=1"]
            .iter()
            .chain(&ranked)
    {
        let outcome = run_with_faults(&workload, &format!("policy={policy}"), &[(50.0, 60.0)]);
        let expected = [(0.0, 170.0, 0), (170.0, 270.0, 0), (270.0, 370.0, 0)];
        assert_eq!(schedule(&outcome), expected, "{policy}");
    }
}

#[test]
fn an_interrupted_job_keeps_its_attained_service() {
    // By then it is in the second queue, so the newcomer goes first.
    let workload = jobs(&[(0.0, 100.0, 8), (55.0, 10.0, 8)]);
    let outcome = run_with_faults(&workload, "policy=dlas dlas.limits=[40]", &[(50.0, 60.0)]);
    assert_eq!(schedule(&outcome), [(0.0, 180.0, 0), (60.0, 70.0, 0)]);
}

#[test]
fn a_spare_node_spares_a_job_the_repair() {
    let workload = jobs(&[(0.0, 100.0, 16)]);
    let outage =
        "failures.outages.a.from_s=30 failures.outages.a.duration_s=500 failures.outages.a.nodes=1";
    let end_s = |nodes| run(&workload, &format!("cluster.nodes={nodes} {outage}")).jobs[0].end.0;
    assert_eq!([end_s(2), end_s(3)], [610.0, 110.0]);
}

#[test]
fn easy_backfills_past_a_job_that_waits_for_a_repair() {
    let workload = jobs(&[(0.0, 100.0, 16), (40.0, 100.0, 8)]);
    let settings = "policy=easy cluster.nodes=2 failures.outages.a.from_s=30 \
        failures.outages.a.duration_s=500 failures.outages.a.nodes=1";
    assert_eq!(schedule(&run(&workload, settings)), [(0.0, 610.0, 0), (40.0, 140.0, 0)]);
}

#[test]
fn a_planned_outage_repeats_and_loses_no_work() {
    let settings = "cluster.nodes=1 failures.outages.a.from_s=-950 failures.outages.a.duration_s=100 \
        failures.outages.a.every_s=300";
    // The node is down from -50 to 50 s, from 250 to 350 s, and so on.
    let outcome = run(&jobs(&[(0.0, 400.0, 8)]), settings);
    assert_eq!(schedule(&outcome), [(50.0, 670.0, 0)]);
    assert_eq!(
        metrics(&outcome, ["node_failures", "interruptions", "lost_gpu_s"]),
        [0.0, 2.0, 0.0]
    );
    assert_eq!(outcome.metric("availability"), Some(420.0 / 670.0));
}

#[test]
fn a_node_is_up_only_when_no_outage_has_it() {
    let planned = "failures.outages.a.from_s=10 failures.outages.a.duration_s=100";
    let outcome = run_with_faults(&jobs(&[(0.0, 50.0, 8)]), planned, &[(60.0, 200.0)]);
    assert_eq!(schedule(&outcome), [(0.0, 250.0, 0)]);
    assert_eq!(metrics(&outcome, ["node_failures", "interruptions"]), [1.0, 1.0]);
}

#[test]
fn the_autoscaler_replaces_a_node_that_is_down_and_then_gives_it_back() {
    let settings = "autoscaler.menu=[a] autoscaler.types.a.gpus=8 autoscaler.types.a.price_per_hour=1 \
        autoscaler.types.a.boot_delay_s=60 autoscaler.idle_timeout_s=100 failures.trace_nodes=1";
    let workload = jobs(&[(0.0, 1000.0, 8)]);
    let log: &[_] = &[(500.0, 1e8)];
    let outcome =
        with_log(&workload, settings, &[log]).unwrap().run(&workload, Default::default()).unwrap();
    assert_eq!(schedule(&outcome), [(60.0, 500.0 + 60.0 + 10.0 + 1000.0, 0)]);
    assert_eq!(metrics(&outcome, ["launches", "terminations", "node_failures"]), [2.0, 1.0, 1.0]);
    assert_eq!(outcome.metric("availability"), Some(1450.0 / 1550.0));
}

#[test]
fn fair_shares_checkpoints_are_the_same_ones() {
    let workload = jobs(&[(0.0, 300.0, 8)]);
    let own = "policy=fair-share fair_share.checkpoint_s=100 checkpoint.cost_s=20";
    let outcome = run_with_faults(&workload, own, &[(150.0, 160.0)]);
    assert_eq!(metrics(&outcome, COSTS), [1.0, 8.0 * 30.0, 8.0 * 40.0]);
    assert_eq!(
        outcome,
        run_with_faults(&workload, &format!("policy=fair-share {SAVING}"), &[(150.0, 160.0)])
    );
}

fn stall_reason(workload: &gpusweep_sim::Workload, settings: &str) -> (String, f64) {
    let outcome = run(workload, settings);
    let failures = outcome.metric("node_failures").unwrap();
    assert_eq!(outcome.metric("availability"), None);
    match outcome.status {
        Status::Stalled(reason) => (reason, failures),
        status => panic!("{status:?}"),
    }
}

#[test]
fn a_job_that_can_never_get_through_stalls_the_run_promptly() {
    let workload = jobs(&[(0.0, 1e6, 64)]);
    let (reason, failures) = stall_reason(&workload, "failures.node_mtbf_s=8000");
    assert!(reason.contains("job 0 failed 100 times in a row"), "{reason}");
    assert_eq!(failures, 100.0);
    // Each try comes close, so only their number tells.
    let faults: Vec<_> =
        (1..20_000).map(|day| (9e4 * f64::from(day), 9e4 * f64::from(day))).collect();
    let outcome = run_with_faults(&jobs(&[(0.0, 1e5, 1)]), "", &faults);
    assert!(matches!(outcome.status, Status::Stalled(reason) if reason.contains("10000 times")));
}

#[test]
fn so_does_a_job_for_which_too_few_nodes_are_ever_up() {
    let settings = "cluster.nodes=100 failures.node_mtbf_s=1000 failures.repair_s=1000";
    let (reason, _) = stall_reason(&jobs(&[(0.0, 1e6, 800)]), settings);
    assert!(reason.contains("too few are ever up together"), "{reason}");
}

#[test]
fn failures_alone_keep_no_run_going() {
    use gpusweep_sim::policy::{Policy, PolicyDef, PolicyPlan};
    struct Idle;
    impl Policy for Idle {
        fn schedule(&mut self, _: &mut gpusweep_sim::Round) {}
    }
    static IDLE: PolicyDef =
        PolicyDef::new("idle", "", |_, _| Ok(PolicyPlan::new(|_| Idle).handles_failures()));
    let (mut registry, workload) = (Registry::builtin(), jobs(&[(0.0, 10.0, 1)]));
    registry.add_policy(&IDLE).unwrap();
    let simulation =
        configure(&registry, &workload, "policy=idle failures.node_mtbf_s=100").unwrap();
    let outcome = simulation.run(&workload, Default::default()).unwrap();
    assert!(
        matches!(&outcome.status, Status::Stalled(reason) if reason.contains("nothing is due"))
    );
    assert_eq!(outcome.metric("node_failures"), Some(0.0));
}
