//! Traffic and bandwidth, worked out by hand. The model has tensors of 100 and 25 MB, an iteration
//! takes 1 s, and 1 Gbit/s is 125 MB/s.

use crate::harness::{jobs, model, run};

fn ends(workload: &gpusweep_sim::Workload, settings: &str) -> Vec<f64> {
    run(workload, settings).jobs.iter().map(|job| job.end.0).collect()
}

#[test]
fn a_job_on_one_node_never_feels_the_network() {
    assert_eq!(ends(&jobs(&[(0.0, 10.0, 4)]), "network.node_gbps=0.001"), [10.0]);
}

#[test]
fn an_iteration_lengthens_by_its_traffic_on_the_slowest_link() {
    // Node 0 has two workers and both shards, which it exchanges with the two other workers: 250 MB.
    let (workload, cluster) = (jobs(&[(0.0, 10.0, 4)]), "cluster.nodes=4 cluster.gpus_per_node=2");
    assert_eq!(ends(&workload, cluster), [10.0]);
    assert_eq!(ends(&workload, &format!("{cluster} network.node_gbps=1")), [30.0]);
    assert_eq!(ends(&workload, &format!("{cluster} network.node_gbps=4")), [15.0]);
    let outcome = run(&workload, cluster);
    let metrics =
        ["peak_node_load_mb", "mean_node_load_mb", "spread_nodes_share", "spread_switches_share"]
            .map(|name| outcome.metric(name).unwrap());
    assert_eq!(metrics, [250.0, 125.0, 1.0, 0.0]);
}

#[test]
fn jobs_share_a_link_until_one_ends() {
    // Each job has a whole node and one worker on node 1, and sends 125 MB: 1 s alone, 2 s together.
    // At 30 s the second job has 10 iterations left, of 2 s each.
    let workload = jobs(&[(0.0, 10.0, 3), (0.0, 20.0, 3)]);
    assert_eq!(
        ends(&workload, "cluster.nodes=3 cluster.gpus_per_node=2 network.node_gbps=1"),
        [30.0, 50.0]
    );
}

#[test]
fn only_traffic_between_switches_crosses_their_links() {
    // Nodes 0 and 1 are under one switch and node 2 under another. The first switch has both shards
    // and exchanges them with two workers (250 MB); node 0 does so with four (500 MB).
    let workload = jobs(&[(0.0, 10.0, 6)]);
    let cluster = "cluster.nodes=6 cluster.nodes_per_switch=3 cluster.gpus_per_node=2 placement=skew skew.threshold=1";
    assert_eq!(ends(&workload, &format!("{cluster} network.switch_gbps=1")), [10.0]);
    let blocked = jobs(&[(0.0, 1000.0, 2), (0.0, 10.0, 6)]);
    assert_eq!(ends(&blocked, &format!("{cluster} network.switch_gbps=1"))[1], 30.0);
    assert_eq!(
        ends(&blocked, &format!("{cluster} network.switch_gbps=1 network.node_gbps=1"))[1],
        50.0
    );
    assert_eq!(run(&blocked, cluster).metric("spread_switches_share"), Some(0.5));
}

#[test]
fn skew_makes_only_the_lopsided_job_wait_for_a_whole_node() {
    let mut workload = jobs(&[(0.0, 100.0, 3), (0.0, 100.0, 3), (1.0, 10.0, 2), (1.0, 10.0, 2)]);
    workload.models = [model(&[100, 25], 100), model(&[25; 5], 100)].into();
    workload.jobs[3].model = 1;
    let cluster = "policy=fjf cluster.nodes=2 cluster.gpus_per_node=4";
    assert_eq!(ends(&workload, &format!("{cluster} placement=yarn")), [100.0, 100.0, 110.0, 110.0]);
    assert_eq!(ends(&workload, &format!("{cluster} placement=skew")), [100.0, 100.0, 110.0, 11.0]);
    assert_eq!(
        ends(&workload, &format!("{cluster} placement=skew network.node_gbps=1")),
        [100.0, 100.0, 110.0, 21.0]
    );
}
