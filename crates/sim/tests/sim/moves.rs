//! Jobs stay on their nodes unless a move makes room. A restart takes 10 s.

use gpusweep_sim::{Registry, What, Workload};

use crate::harness::{configure, jobs, run, schedule, watch};

const TWO_NODES: &str = "cluster.nodes=2 cluster.gpus_per_node=2";

/// The first node of each place that each job has had.
fn nodes(workload: &Workload, settings: &str) -> Vec<Vec<u32>> {
    let mut nodes = vec![Vec::new(); workload.jobs.len()];
    watch(&configure(&Registry::builtin(), workload, settings).unwrap(), workload, |event| {
        if let (Some(job), What::Runs(place)) = (event.job, event.what) {
            nodes[job.id as usize].push(place.pieces[0].node.0);
        }
    });
    nodes
}

#[test]
fn a_refill_leaves_a_job_where_it_is() {
    // Laid out afresh, each shorter job would push the others along.
    let workload = jobs(&[(0.0, 300.0, 2), (10.0, 50.0, 1), (20.0, 20.0, 1)]);
    let settings = format!("{TWO_NODES} policy=srtf");
    assert_eq!(nodes(&workload, &settings), [[0], [1], [1]]);
    assert_eq!(run(&workload, &settings).metric("moves"), Some(0.0));
    let afresh = format!("{settings} overhead.mode=every-round");
    assert_eq!(nodes(&workload, &afresh)[0][..2], [0, 1]);
    assert_eq!(run(&workload, &afresh).metric("moves"), None);
}

#[test]
fn a_move_that_makes_room_is_counted_and_paid_for() {
    // From 5 s each node has one job of one GPU, and at 20 s a job of two arrives.
    let workload = jobs(&[(0.0, 100.0, 1), (0.0, 5.0, 1), (0.0, 200.0, 1), (20.0, 30.0, 2)]);
    for policy in ["srtf", "tiresias", "themis"] {
        let settings = format!("{TWO_NODES} policy={policy}");
        assert_eq!(
            nodes(&workload, &settings),
            [vec![0, 1], vec![0], vec![1], vec![0]],
            "{policy}"
        );
        let outcome = run(&workload, &settings);
        assert_eq!(
            schedule(&outcome),
            [(0.0, 110.0, 0), (0.0, 5.0, 0), (0.0, 200.0, 0), (20.0, 50.0, 0)]
        );
        assert_eq!(outcome.metric("moves"), Some(1.0));
        let free = run(&workload, &format!("{settings} overhead.mode=none"));
        assert_eq!((free.jobs[0].end.0, free.jobs[0].moves), (100.0, 1));
        assert_eq!(run(&workload, &format!("{settings} placement=count")).metric("moves"), None);
    }
}

#[test]
fn gandiva_pays_for_a_move_between_sets_and_not_for_a_slice() {
    // The first and the third job take turns of 60 s on one node, while the second has the other.
    let gandiva = format!("{TWO_NODES} policy=gandiva");
    let sliced = run(&jobs(&[(0.0, 100.0, 2), (0.0, 1000.0, 1), (0.0, 100.0, 2)]), &gandiva);
    assert_eq!([sliced.jobs[0].end.0, sliced.jobs[2].end.0], [160.0, 200.0]);
    assert_eq!(sliced.metric("moves"), Some(0.0));
    // Here the class grows at 130 s, when the first job has done 70 s and the third 60 s.
    let moved = run(&jobs(&[(0.0, 100.0, 2), (0.0, 130.0, 1), (0.0, 100.0, 2)]), &gandiva);
    assert_eq!([moved.jobs[0].end.0, moved.jobs[2].end.0], [160.0, 180.0]);
    assert_eq!((moved.jobs[2].moves, moved.metric("preemptions")), (1, Some(0.0)));
}
