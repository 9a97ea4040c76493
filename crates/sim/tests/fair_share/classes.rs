//! Weights, tiers, caps, pools and the non-preemptible policies.

use gpusweep_sim::{Priority, Registry};

use crate::harness::{schedule, try_run};
use crate::{gpus_taken, run, settings, sizes, starts, workload};

#[test]
fn classes_share_by_weight_within_caps_and_tiers() {
    let shares = |gold_gpus: u32, settings: &str| {
        let jobs = workload(&[("a@gold", 0.0, 9.0, 1, gold_gpus), ("b@tin", 0.0, 9.0, 1, 16)]);
        let settings = format!(".classes.gold.weight=3 .classes.tin.weight=1 {settings}");
        sizes(gpus_taken(&jobs, (2, 8), &settings, 0.0))
    };
    assert_eq!(shares(16, ""), [12, 4]);
    assert_eq!(shares(5, ""), [5, 11]);
    assert_eq!(shares(16, ".classes.gold.cap_gpus=7"), [7, 9]);
    assert_eq!(shares(16, ".classes.tin.priority=1"), [0, 16]);
}

#[test]
fn a_cap_holds_while_gangs_trade_places() {
    let ann = ("ann", 0.0, 1000.0, 2, 2);
    let jobs = workload(&[ann, ann, ("bob", 100.0, 50.0, 2, 2)]);
    let outcome = run(&jobs, (2, 8), ".classes.small.cap_gpus=4");
    assert_eq!(schedule(&outcome), [(0.0, 1000.0, 0), (0.0, 1050.0, 1), (100.0, 150.0, 0)]);
}

#[test]
fn fixed_share_waits_whole_within_its_cap_and_is_never_preempted() {
    let classes =
        ".classes.firm.policy=fixed-share .classes.firm.cap_gpus=6 .classes.top.priority=1";
    let firm = ("ann@firm", 0.0, 100.0, 1, 4);
    let jobs = workload(&[firm, firm, ("bob@top", 10.0, 50.0, 8, 8)]);
    let expected = [(0.0, 100.0, 0), (150.0, 250.0, 0), (100.0, 150.0, 0)];
    assert_eq!(schedule(&run(&jobs, (1, 8), classes)), expected);
}

#[test]
fn a_reservation_takes_a_whole_node_from_fair_share_work() {
    let classes = ".classes.own.policy=reserve .classes.own.priority=1 .classes.rest.weight=1";
    let jobs = workload(&[("ann@rest", 0.0, 100.0, 1, 1), ("bob@own", 10.0, 50.0, 2, 2)]);
    assert_eq!(schedule(&run(&jobs, (1, 8), classes)), [(0.0, 150.0, 1), (10.0, 60.0, 0)]);
}

#[test]
fn fair_share_work_squats_in_child_pools_and_leaves_them_first() {
    let pools = ".pools.lab.nodes=1 .classes.lab.pool=lab .classes.all.pool=cluster";
    let jobs = workload(&[("ann@all", 0.0, 900.0, 1, 8), ("bob@lab", 10.0, 9.0, 1, 8)]);
    assert_eq!(gpus_taken(&jobs, (2, 4), pools, 0.0)[0], [0, 1, 2, 3, 4, 5, 6, 7]);
    assert_eq!(gpus_taken(&jobs, (2, 4), pools, 10.0), [vec![], vec![4, 5, 6, 7]]);
    // In the parent's round a class can lose what it won in its own pool.
    let heavy = format!("{pools} .classes.all.weight=3");
    assert_eq!(sizes(gpus_taken(&jobs, (2, 4), &heavy, 10.0)), [0, 2]);
}

#[test]
fn non_preemptible_work_stays_in_its_own_pool() {
    let jobs = workload(&[("ann", 0.0, 100.0, 4, 4); 2]);
    let pools = ".pools.lab.nodes=1 .classes.firm.policy=fixed-share";
    assert_eq!(starts(&run(&jobs, (2, 4), pools)), [0.0, 100.0]);
}

#[test]
fn classes_come_from_priorities_or_from_a_draw_among_those_that_fit() {
    let mut jobs = workload(&[("ann", 0.0, 100.0, 8, 8); 2]);
    jobs.jobs[1].priority = Some(Priority::Guaranteed);
    let classes =
        ".classes.top.priority=1 .classes.top.matches=[guaranteed] .classes.low.priority=2";
    let settings = format!("{classes} .class_from=priority .default_class=low");
    assert_eq!(starts(&run(&jobs, (1, 8), &settings)), [100.0, 0.0]);

    let draw = ".class_from=draw .classes.a.cap_gpus=4 .classes.a.job_share=3 .classes.b.weight=1";
    let in_class_a = |gpus: u32| {
        let outcome = run(&workload(&[("ann", 0.0, 1.0, gpus, gpus); 400]), (1, 8), draw);
        let mut rows = outcome.breakdowns.iter();
        rows.find(|row| row.group == "a" && row.metric == "jobs").map_or(0.0, |row| row.value)
    };
    assert!((270.0..330.0).contains(&in_class_a(4)));
    assert_eq!(in_class_a(8), 0.0);
}

#[test]
fn classes_that_the_trace_states_are_not_drawn() {
    let mut jobs = workload(&[("ann@BE", 0.0, 1.0, 1, 1); 50]);
    jobs.jobs.iter_mut().for_each(|job| job.priority = Some(Priority::Opportunistic));
    let in_class = |name: &str, more: &str| {
        let classes = format!(".classes.{name}.weight=1 .classes.LS.weight=1 {more}");
        let settings = settings(1, 8, &classes).replace("fair_share.class_from=queue", "");
        let outcome = crate::harness::run(&jobs, &settings);
        let mut rows = outcome.breakdowns.iter();
        rows.find(|row| row.group == name && row.metric == "jobs").unwrap().value
    };
    assert_eq!(in_class("BE", ""), 50.0);
    assert_eq!(in_class("low", ".classes.low.matches=[BE]"), 50.0);
    assert_eq!(in_class("opportunistic", ""), 50.0);
    assert!(in_class("BE", ".class_from=draw") < 40.0);
    assert!(in_class("other", "") < 40.0);
}

#[test]
fn a_job_that_its_class_could_never_run_is_named() {
    let failure = |owner: &str| {
        let jobs = workload(&[("ann@big", 0.0, 1.0, 8, 8), (owner, 5.0, 1.0, 8, 8)]);
        let settings = settings(1, 8, ".classes.big.weight=1 .classes.small.cap_gpus=4");
        try_run(&Registry::builtin(), &jobs, &settings).unwrap_err().to_string()
    };
    let too_large = "job 1 can never run: a job must fit its class, but this one needs 8 GPUs and \
        class `small` has nodes with 8 in all, capped at 4";
    assert!(failure("bob@small").contains(too_large), "{}", failure("bob@small"));
    assert!(failure("bob@other").contains("none matches `other`; set fair_share.default_class"));
}
