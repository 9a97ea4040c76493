//! Elastic jobs, in schedules worked out by hand.

use gpusweep_sim::Workload;

use crate::harness::schedule;
use crate::{gpus_taken, run, sizes, starts, workload};

#[test]
fn progress_is_in_proportion_to_workers() {
    let jobs = workload(&[("ann", 0.0, 300.0, 1, 8), ("bob", 100.0, 100.0, 4, 4)]);
    let outcome = run(&jobs, (1, 8), "");
    assert_eq!(schedule(&outcome), [(0.0, 350.0, 0), (100.0, 200.0, 0)]);
    assert_eq!(outcome.metric("shrink_stopped_workers"), Some(4.0));
    // Four of eight workers lose 40 s each; later, four new ones idle for 10 s.
    assert_eq!(run(&jobs, (1, 8), ".checkpoint_s=60").jobs[0].end.0, 370.0);
    assert_eq!(run(&jobs, (1, 8), ".init_s=10").jobs[0].end.0, 370.0);
}

#[test]
fn a_users_jobs_share_equally_and_a_minimum_is_a_gang() {
    let jobs =
        workload(&[("ann", 0.0, 9.0, 1, 8), ("ann", 0.0, 9.0, 1, 8), ("bob", 0.0, 9.0, 1, 8)]);
    assert_eq!(sizes(gpus_taken(&jobs, (1, 8), "", 0.0)), [2, 2, 4]);
    let jobs = workload(&[("ann", 0.0, 9.0, 5, 8), ("bob", 0.0, 9.0, 5, 8)]);
    assert_eq!(sizes(gpus_taken(&jobs, (1, 8), "", 0.0)), [8, 0]);
}

/// Ann has three workers on node 0 and Bob three on node 1 when Cy asks for two GPUs together.
fn ann_bob_and_cy() -> Workload {
    workload(&[
        ("ann", 0.0, 1000.0, 1, 3),
        ("dee", 1.0, 9.0, 1, 1),
        ("bob", 2.0, 1000.0, 1, 3),
        ("cy", 100.0, 500.0, 2, 2),
    ])
}

#[test]
fn one_of_anns_workers_makes_way_for_cy_and_grows_again_on_the_other_node() {
    let (jobs, delay) = (ann_bob_and_cy(), ".preempt_delay_s=30");
    let taken = gpus_taken(&jobs, (2, 4), delay, 130.0);
    let nodes: Vec<Vec<u32>> =
        taken.iter().map(|gpus| gpus.iter().map(|gpu| gpu / 4).collect()).collect();
    assert_eq!(nodes, [vec![1], vec![], vec![], vec![0, 0]]);
    let outcome = run(&jobs, (2, 4), delay);
    assert_eq!(outcome.metric("defrag_stopped_workers"), Some(1.0));
    assert_eq!(outcome.metric("shrink_stopped_workers"), Some(0.0));
}

#[test]
fn donors_keep_the_threshold_and_zero_turns_defragmentation_off() {
    for (threshold, start) in [(0, 1000.0), (1, 100.0), (2, 100.0), (3, 1000.0)] {
        let settings = format!(".fragmentation_threshold={threshold}");
        assert_eq!(starts(&run(&ann_bob_and_cy(), (2, 4), &settings))[3], start, "{settings}");
    }
}

#[test]
fn the_least_invested_workers_go_first_unless_shrinking_by_machine() {
    // Ann's elastic job has half of node 1 from time 1, and all of node 0 from 50.
    let jobs = workload(&[
        ("ann", 0.0, 50.0, 4, 4),
        ("ann", 0.0, 60.0, 2, 2),
        ("ann", 1.0, 900.0, 1, 6),
        ("bob", 100.0, 50.0, 3, 3),
    ]);
    let lost = |order: &str| {
        let settings = format!(".checkpoint_s=10000 .shrink_order={order}");
        run(&jobs, (2, 4), &settings).metric("lost_gpu_s").unwrap()
    };
    // Bob's count costs her one worker. One of node 0 is not enough, so two more follow it.
    assert_eq!((lost("by_investment"), lost("by_machine")), (3.0 * 50.0, 99.0));
}

#[test]
fn throttles_slow_growth() {
    let jobs = workload(&[("ann", 0.0, 100.0, 1, 8)]);
    let growth = |settings: &str| {
        [0.0, 10.0, 20.0, 30.0].map(|time| sizes(gpus_taken(&jobs, (1, 8), settings, time))[0])
    };
    assert_eq!(growth(".init_s=10"), [8, 0, 0, 0]);
    assert_eq!(growth(".init_s=10 .init_workers=2"), [2, 6, 0, 0]);
    assert_eq!(growth(".init_s=10 .doubling=true"), [1, 1, 2, 4]);
    assert_eq!(growth(".epoch_s=10 .doubling=true"), [1, 1, 2, 4]);
    // On four workers it would end within 200 s.
    assert_eq!(growth(".epoch_s=10 .doubling=true .finishing_s=200"), [1, 1, 2, 0]);
}

#[test]
fn a_share_of_jobs_can_be_made_elastic() {
    let jobs = workload(&[("ann", 0.0, 100.0, 8, 8), ("bob", 0.0, 100.0, 8, 8)]);
    let taken = |settings| sizes(gpus_taken(&jobs, (1, 8), settings, 0.0));
    assert_eq!(taken(""), [8, 0]);
    assert_eq!(taken(".elastic_share=1 .elastic_min_gpus=5"), [4, 4]);
}
