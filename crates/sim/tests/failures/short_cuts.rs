//! The quick ways of the policies give what their plain definitions do.

use gpusweep_sim::random::Stream;

use crate::harness::{pick, random_workload, run};

#[test]
fn srtf_and_srsf_are_the_order_of_their_keys() {
    let mut seen = [0.0; 2];
    for seed in 0..200 {
        let random = &mut Stream::new(seed, "remaining time");
        let sizes = pick(random, &[&[1, 1, 2, 4, 8, 16][..], &[1, 2, 3, 6, 12]]);
        let mut workload = random_workload(random, 80, sizes, false);
        // The two break ties differently.
        for job in &mut workload.jobs {
            job.iterations += random.unit();
        }
        let settings = format!(
            "seed={seed} cluster.nodes={} failures.node_mtbf_s=4000 failures.repair_s=200 \
             checkpoint.interval_s={} checkpoint.cost_s={}",
            pick(random, &[2, 4, 10]),
            pick(random, &["60", "young"]),
            pick(random, &[2, 40]),
        );
        let (policy, key) = pick(random, &[("srtf", "remaining_s"), ("srsf", "remaining_s*gpus")]);
        let quick = run(&workload, &format!("{settings} policy={policy}"));
        let plain = run(&workload, &format!("{settings} policy=ranked ranked.key={key}"));
        assert!(quick == plain, "{settings} policy={policy}");
        for (sum, name) in seen.iter_mut().zip(["interruptions", "preemptions"]) {
            *sum += quick.metric(name).unwrap();
        }
    }
    assert!(seen.iter().all(|&sum| sum > 1000.0), "the scenarios are too tame: {seen:?}");
}
