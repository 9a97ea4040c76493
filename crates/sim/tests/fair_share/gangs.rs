//! Rigid jobs, in schedules worked out by hand.

use gpusweep_sim::Workload;

use crate::harness::schedule;
use crate::{gpus_taken, run, starts, workload};

#[test]
fn the_two_oldest_of_three_half_node_jobs_run() {
    let jobs = workload(&[("ann", 0.0, 100.0, 4, 4); 3]);
    assert_eq!(starts(&run(&jobs, (1, 8), "")), [0.0, 0.0, 100.0]);
}

#[test]
fn a_job_is_cut_into_the_largest_equal_workers_that_fit() {
    let per_node = |gpus: u32, nodes: u32| {
        let taken = gpus_taken(&workload(&[("ann", 0.0, 1.0, gpus, gpus)]), (nodes, 8), "", 0.0);
        taken[0].chunk_by(|a, b| a / 8 == b / 8).map(<[u32]>::len).collect::<Vec<_>>()
    };
    assert_eq!(per_node(12, 2), [6, 6]);
    assert_eq!(per_node(11, 2), [8, 3]);
    assert_eq!(per_node(20, 4), [5, 5, 5, 5]);
    assert_eq!(per_node(20, 3), [8, 8, 4]);
}

/// Ann fills a node with two jobs; Bob's arrival takes the count of her younger one.
fn crowded() -> Workload {
    workload(&[("ann", 0.0, 1000.0, 4, 4), ("ann", 10.0, 1000.0, 4, 4), ("bob", 100.0, 50.0, 4, 4)])
}

#[test]
fn a_gang_without_a_count_gives_way_even_with_defragmentation_off() {
    let outcome = run(&crowded(), (1, 8), ".fragmentation_threshold=0");
    assert_eq!(schedule(&outcome), [(0.0, 1000.0, 0), (10.0, 1060.0, 1), (100.0, 150.0, 0)]);
    assert_eq!(outcome.metric("shrink_preemptions"), Some(1.0));
    assert_eq!(outcome.metric("lost_gpu_s"), Some(0.0));
}

#[test]
fn work_since_the_last_checkpoint_is_done_again() {
    let outcome = run(&crowded(), (1, 8), ".checkpoint_s=60");
    assert_eq!(schedule(&outcome)[1], (10.0, 1090.0, 1));
    assert_eq!(outcome.metric("lost_gpu_s"), Some(4.0 * 30.0));
}

#[test]
fn exits_initialisation_and_restarts_hold_gpus_without_work() {
    let timing = ".preempt_delay_s=20 .init_s=5 overhead.mode=restart overhead.restart_s=3";
    let outcome = run(&crowded(), (1, 8), timing);
    // The victim has done 85 s, resumes at 175 and works from 183.
    assert_eq!(schedule(&outcome), [(0.0, 1005.0, 0), (10.0, 1098.0, 1), (120.0, 175.0, 0)]);
    assert_eq!(outcome.metric("overhead_gpu_s"), Some(4.0 * (4.0 * 5.0 + 20.0 + 3.0)));
}

#[test]
fn nobody_is_preempted_within_the_minimum_run_time() {
    assert_eq!(starts(&run(&crowded(), (1, 8), ".min_run_s=300"))[2], 300.0);
    let outcome = run(&crowded(), (1, 8), ".min_run_s=300 .fragmentation_threshold=0");
    assert_eq!(starts(&outcome)[2], 310.0);
}

#[test]
fn epochs_keep_their_distance() {
    assert_eq!(starts(&run(&crowded(), (1, 8), ".epoch_s=60")), [0.0, 60.0, 120.0]);
}

/// Ann is left with six 1-GPU jobs, three on each of two 4-GPU nodes, when Bob asks for two GPUs.
fn fragmented(bob_gpus: u32) -> Workload {
    let (long, short) = (("ann", 0.0, 1000.0, 1, 1), ("ann", 0.0, 10.0, 1, 1));
    let bob = ("bob", 100.0, 50.0, bob_gpus, bob_gpus);
    workload(&[long, long, long, short, long, long, long, short, bob])
}

#[test]
fn a_needy_gang_takes_from_a_richer_user() {
    let outcome = run(&fragmented(2), (2, 4), "");
    assert_eq!(starts(&outcome)[8], 100.0);
    assert_eq!(schedule(&outcome)[2], (0.0, 1000.0, 1), "it moves to the other node at once");
    assert_eq!(outcome.metric("defrag_preemptions"), Some(1.0));

    let off = run(&fragmented(2), (2, 4), ".fragmentation_threshold=0");
    assert_eq!((starts(&off)[8], off.metric("preemptions")), (1000.0, Some(0.0)));
    assert_eq!(off.metric("blocked_gpu_s"), Some(2.0 * 900.0));
}

#[test]
fn no_donor_ends_up_poorer_than_the_needy_user() {
    let (long, short) = (("ann", 0.0, 1000.0, 1, 1), ("ann", 0.0, 10.0, 1, 1));
    let bob = ("bob", 100.0, 50.0, 4, 4);
    let jobs = workload(&[long, long, short, short, long, long, short, short, bob]);
    let outcome = run(&jobs, (2, 4), "");
    assert_eq!((starts(&outcome)[8], outcome.metric("preemptions")), (1000.0, Some(0.0)));

    let starving = run(&jobs, (2, 4), ".starvation_timeout_s=200");
    assert_eq!((starts(&starving)[8], starving.metric("defrag_preemptions")), (300.0, Some(2.0)));
}

#[test]
fn the_starvation_timeout_lets_a_large_gang_past_a_stream_of_small_ones() {
    let mut rows = vec![("ann", 0.0, 150.0, 1, 1), ("bob", 50.0, 500.0, 8, 8)];
    rows.extend((1..30).map(|step| ("ann", 100.0 * f64::from(step), 150.0, 1, 1)));
    let jobs = workload(&rows);
    assert_eq!(starts(&run(&jobs, (1, 8), ""))[1], 3050.0);
    // Ann's jobs then starve in their turn, but Bob's keeps its standing.
    assert_eq!(schedule(&run(&jobs, (1, 8), ".starvation_timeout_s=200"))[1], (250.0, 750.0, 0));
}

#[test]
fn cpus_constrain_placement() {
    let jobs = workload(&[("ann", 0.0, 100.0, 2, 2); 2]);
    assert_eq!(starts(&run(&jobs, (1, 8), "cluster.cpus_per_node=20")), [0.0, 100.0]);
}
