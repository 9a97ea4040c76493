//! Fairness metrics, users, and pinned results.

use gpusweep_sim::Outcome;
use gpusweep_sim::random::Stream;

use crate::harness::{self, random_workload};
use crate::{run, workload};

fn figure(outcome: &Outcome, by: &str, group: &str, metric: &str) -> Option<f64> {
    let mut rows = outcome.breakdowns.iter();
    rows.find(|row| (row.by, &*row.group, row.metric) == (by, group, metric)).map(|row| row.value)
}

#[test]
fn share_ratios_compare_allocated_with_ideal_gpu_time() {
    // While Ann runs, each deserves half of the node; then Bob deserves all of it.
    let jobs = workload(&[("ann", 0.0, 100.0, 8, 8), ("bob", 0.0, 100.0, 8, 8)]);
    let outcome = run(&jobs, (1, 8), "");
    assert_eq!(figure(&outcome, "user", "ann", "share_ratio"), Some(2.0));
    assert_eq!(figure(&outcome, "user", "bob", "ideal_gpu_s"), Some(1200.0));
    assert_eq!(outcome.metric("min_user_share_ratio"), Some(2.0 / 3.0));
    assert!((outcome.metric("user_jain_index").unwrap() - 0.8).abs() < 1e-12);
    assert_eq!(figure(&outcome, "user", "bob", "p50_slowdown"), Some(2.0));
    assert_eq!(figure(&outcome, "class", "default", "mean_wait_s"), Some(50.0));
    assert_eq!(figure(&outcome, "class", "default", "max_wait_s"), Some(100.0));

    let warm = run(&jobs, (1, 8), "metrics.warmup_jobs=1");
    assert_eq!(figure(&warm, "user", "ann", "mean_wait_s"), None);
    assert_eq!(figure(&warm, "class", "default", "mean_wait_s"), Some(100.0));
}

#[test]
fn divisible_jobs_get_exactly_their_ideal_under_weights_caps_tiers_and_pools() {
    let jobs = workload(&[("ann@a", 0.0, 96.0, 1, 16), ("bob@b", 0.0, 96.0, 1, 16)]);
    for rule in [
        ".classes.a.weight=3",
        ".classes.a.cap_gpus=2",
        ".classes.a.priority=1",
        ".classes.a.pool=p",
    ] {
        let outcome = run(&jobs, (4, 4), &format!(".pools.p.nodes=1 .classes.b.weight=1 {rule}"));
        for user in ["ann", "bob"] {
            let ratio = figure(&outcome, "user", user, "share_ratio").unwrap();
            assert!((ratio - 1.0).abs() < 1e-9, "{user} has {ratio} under {rule}");
        }
    }
}

#[test]
fn users_are_drawn_with_a_skew_or_taken_from_queues() {
    let jobs = workload(&[("ann@vc1", 0.0, 1.0, 1, 1); 900]);
    let drawn = run(&jobs, (1, 8), ".user_from=draw .users=2");
    assert!((560.0..640.0).contains(&figure(&drawn, "user", "user-1", "jobs").unwrap()));
    let by_queue = run(&jobs, (1, 8), ".user_from=queue");
    assert_eq!(figure(&by_queue, "user", "vc1", "jobs"), Some(900.0));
}

/// Stored runs are served by hash, so these may change only with the policy's model version.
#[test]
fn results_change_only_with_the_model_version() {
    let jobs = random_workload(&mut Stream::new(7, "digests"), 150, &[1, 1, 2, 3, 4, 8, 12], false);
    let digest = |more: &str| {
        let outcome = harness::run(&jobs, &crate::settings(5, 4, &format!("seed=1 {more}")));
        let mut hasher = blake3::Hasher::new();
        hasher.update(&outcome.digest());
        for name in ["user_jain_index", "lost_gpu_s", "overhead_gpu_s", "blocked_gpu_s"] {
            hasher.update(&outcome.metric(name).unwrap().to_le_bytes());
        }
        hasher.finalize().to_hex()[..16].to_owned()
    };
    let found = [
        "",
        ".elastic_share=0.5 .doubling=true .init_s=5 .checkpoint_s=40 .shrink_order=by_machine",
        ".epoch_s=10 .preempt_delay_s=15 .min_run_s=30 .starvation_timeout_s=900",
        ".class_from=draw .pools.p.nodes=2 .classes.a.weight=2 .classes.b.pool=p .classes.c.policy=reserve .classes.c.priority=1",
    ]
    .map(digest);
    let version = gpusweep_sim::Registry::builtin().policy("fair-share").unwrap().version;
    assert_eq!(
        (version, found.join(" ").as_str()),
        (2, "4db5ce9bf7c159a2 3f3e209045e08670 63ae7997c09f29d3 48f954328450e5d9")
    );
}
