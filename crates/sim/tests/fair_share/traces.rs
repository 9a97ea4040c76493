//! Real traces.

use gpusweep_sim::Status;

use crate::harness::{replay, traces};

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn real_traces_finish_and_their_gpu_time_adds_up() {
    let library = traces();
    let costly = "fair_share.elastic_share=0.5 fair_share.checkpoint_s=1800 fair_share.init_s=30";
    for (trace, nodes, more) in [
        ("itp/cluster08.csv", 12, costly),
        ("itp/cluster04.csv", 12, ""),
        ("muri/trace2.csv", 8, "fair_share.starvation_timeout_s=86400"),
        ("philly/philly.csv", 64, "fair_share.user_from=queue"),
    ] {
        let settings =
            format!("policy=fair-share workload.trace={trace} cluster.nodes={nodes} {more}");
        let (outcome, workload) = replay(&library, &settings);
        assert_eq!(outcome.status, Status::Ok, "{trace}");
        let metric = |name| outcome.metric(name).unwrap();
        let jobs = workload.jobs.iter();
        let work: f64 = jobs.map(|job| f64::from(job.gpus) * workload.duration_s(job)).sum();
        let held = metric("gpu_allocation") * metric("makespan_s") * f64::from(nodes * 8);
        let explained = work + metric("lost_gpu_s") + metric("overhead_gpu_s");
        assert!((explained / held - 1.0).abs() < 1e-6, "{trace}: {explained} of {held} GPU-s");
    }
}
