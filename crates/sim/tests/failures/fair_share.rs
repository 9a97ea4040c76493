//! Fair share's own books under failures: classes, pools, elastic jobs, claims and exiting workers.

use gpusweep_sim::Status;
use gpusweep_sim::random::Stream;

use crate::harness::{pick, random_workload, run};

const CLASSES: [&str; 3] = [
    "",
    ".class_from=draw .pools.p.nodes=2 .classes.a.weight=2 .classes.b.pool=p .classes.c.policy=fixed-share .classes.c.priority=1",
    ".class_from=draw .classes.a.cap_gpus=16 .classes.b.policy=reserve .classes.b.priority=1",
];

#[test]
fn every_run_ends_and_its_gpu_time_is_work_lost_work_saves_or_overhead() {
    let mut seen = [0.0; 3];
    for seed in 0..600 {
        let random = &mut Stream::new(seed, "fair share and failures");
        let (classes, delay_s) = (pick(random, &CLASSES), pick(random, &[0, 0, 40]));
        let (elastic_share, init_s) = (pick(random, &[0.0, 0.5]), pick(random, &[0, 20]));
        let own = format!(
            " {classes} .preempt_delay_s={delay_s} .elastic_share={elastic_share} .init_s={init_s} \
             .epoch_s={} .min_run_s={} .starvation_timeout_s={} .doubling={}",
            pick(random, &[0, 15]),
            pick(random, &[0, 80]),
            pick(random, &["unlimited", "300"]),
            pick(random, &[false, true]),
        );
        let settings = format!(
            "policy=fair-share seed={seed} cluster.nodes=5 cluster.gpus_per_node=4 failures.node_mtbf_s=1500 \
             failures.repair_s={} {}=45 checkpoint.cost_s={} {}",
            pick(random, &[0, 10, 200]),
            pick(random, &["fair_share.checkpoint_s", "checkpoint.interval_s"]),
            pick(random, &[0, 5]),
            own.replace(" .", " fair_share."),
        );
        let workload = random_workload(random, 50, &[1, 1, 2, 3, 4, 6, 8, 12], true);
        let outcome = run(&workload, &settings);
        assert_eq!(outcome.status, Status::Ok, "{settings}");
        let metric = |name| outcome.metric(name).unwrap();
        for (sum, name) in seen.iter_mut().zip(["interruptions", "preemptions", "checkpoint_gpu_s"])
        {
            *sum += metric(name);
        }
        // Reserved and exiting workers hold GPUs that do nothing, and so do those that join a job
        // while it saves.
        if classes.contains("reserve") || delay_s > 0 || elastic_share > 0.0 && init_s > 0 {
            continue;
        }
        let of_classes = outcome.breakdowns.iter().filter(|row| row.by == "class");
        let held: f64 =
            of_classes.filter(|row| row.metric == "allocated_gpu_s").map(|row| row.value).sum();
        let work: f64 = workload.jobs.iter().map(|job| f64::from(job.gpus) * job.iterations).sum();
        let costs = metric("lost_gpu_s") + metric("checkpoint_gpu_s") + metric("overhead_gpu_s");
        assert!((work + costs - held).abs() < 0.1, "{settings}: {work} + {costs} of {held}");
        assert!((metric("effective_share") - work / held).abs() < 1e-5, "{settings}");
    }
    assert!(seen.iter().all(|&sum| sum > 5000.0), "the scenarios are too tame: {seen:?}");
}
