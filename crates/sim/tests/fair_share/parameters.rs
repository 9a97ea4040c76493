//! What is refused, and what enters a run's hash.

use gpusweep_sim::config::{Identity, Settings};
use gpusweep_sim::{Registry, Workload};

use crate::harness::{configure, given, jobs};
use crate::{settings, workload};

#[test]
fn contradictions_blame_their_key() {
    let two = ".classes.a.weight=1 .classes.b.weight=1";
    for (more, key, words) in [
        (
            ".pools.a.nodes=1 .pools.a.parent=b .pools.b.nodes=1 .pools.b.parent=a",
            "pools.b.parent",
            "cycle: a -> b -> a",
        ),
        (".pools.a.nodes=1 .pools.a.parent=a", "pools.a.parent", "cycle: a -> a"),
        (".pools.a.nodes=1 .pools.a.parent=z", "pools.a.parent", "no pool `z`"),
        (".pools.a.nodes=3 .pools.b.nodes=2", "pools.b.nodes", "5 nodes, but the cluster has 4"),
        (".pools.a.parent=cluster", "pools.a.nodes", "needs `nodes`"),
        (".pools.cluster.nodes=1", "pools.cluster.nodes", "another name"),
        (".classes.a.pool=z", "classes.a.pool", "no pool `z`; the pools are `cluster`"),
        (".pools.p.nodes=0 .classes.a.pool=p", "classes.a.pool", "has no nodes"),
        (".pools.p.nodes=4 .classes.a.policy=reserve", "classes.a.pool", "no nodes of its own"),
        (".classes.a.policy=reserve .classes.b.weight=2", "classes.a.policy", "one policy"),
        (&format!("{two} .classes.b.matches=[a]"), "classes.b.matches", "both match `a`"),
        (&format!("{two} .default_class=c"), "default_class", "no class `c`"),
        (&format!("{two} .class_from=priority"), "class_from", "no priority"),
        (
            &format!("{two} .class_from=priority .classes.a.matches=[high]"),
            "classes.a.matches",
            "`high` is no priority",
        ),
        (
            ".class_from=draw .classes.a.job_share=0 .classes.b.job_share=0",
            "classes.a.job_share",
            "of 0",
        ),
        (".init_s=1 overhead.mode=every-round", "init_s", "every-round"),
    ] {
        let settings = settings(4, 8, more);
        let error =
            configure(&Registry::builtin(), &jobs(&[(0.0, 1.0, 2)]), &settings).err().unwrap();
        assert_eq!(error.keys[0], format!("fair_share.{key}"), "{more}");
        assert!(error.message.contains(words), "{more}: {error}");
    }
}

#[test]
fn a_job_too_large_for_every_class_is_oversize() {
    let jobs = jobs(&[(0.0, 1.0, 2), (0.0, 1.0, 8)]);
    let capped = settings(4, 8, ".classes.a.cap_gpus=4");
    let error = configure(&Registry::builtin(), &jobs, &capped).err().unwrap();
    assert!(error.message.contains("job 1 needs 8 GPUs"), "{error}");
    let clipped = crate::harness::run(&jobs, &format!("{capped} workload.oversize=clip"));
    assert_eq!(clipped.jobs[1].gpus, 4);
}

/// The keys that enter the hash, but for the policy and the cluster's size.
fn hashed(workload: &Workload, more: &str) -> Vec<String> {
    let given = given(&format!("policy=fair-share seed=3 {more}").replace(" .", " fair_share."));
    let mut settings = Settings::new(&given);
    Registry::builtin().configure(&mut settings, &workload.facts()).unwrap();
    let used = settings.used().iter().filter(|used| used.identity != Identity::Default);
    used.skip(1).map(|used| used.key.replace("fair_share.", "")).collect()
}

#[test]
fn only_what_can_matter_is_hashed() {
    let (anonymous, named) = (jobs(&[(0.0, 1.0, 2)]), workload(&[("ann", 0.0, 1.0, 2, 2)]));
    assert_eq!(hashed(&anonymous, ""), ["seed"]);
    assert_eq!(hashed(&anonymous, ".users=1 .user_skew=2"), ["users"]);
    assert!(hashed(&named, ".users=3 .elastic_min_gpus=2").is_empty());
    assert_eq!(hashed(&named, ".elastic_share=1"), ["elastic_share"]);
    assert_eq!(hashed(&named, ".elastic_share=0.5"), ["elastic_share", "seed"]);
    assert_eq!(hashed(&named, ".classes.a.weight=5"), ["classes.a.policy"]);
    let for_elastic = ".fragmentation_threshold=8 .doubling=true";
    assert!(hashed(&named, for_elastic).is_empty());
    assert_eq!(hashed(&named, ".fragmentation_threshold=0"), ["fragmentation_threshold"]);
    let elastic = workload(&[("ann", 0.0, 1.0, 1, 2)]);
    assert_eq!(hashed(&elastic, for_elastic), ["fragmentation_threshold", "doubling"]);
    let two = ".classes.a.weight=1 .classes.b.weight=1";
    assert_eq!(hashed(&named, two), ["classes.a.policy", "classes.b.policy", "seed"]);
    let firm = ".classes.a.policy=reserve .checkpoint_s=5 overhead.restart_s=3";
    assert_eq!(hashed(&named, firm), ["classes.a.policy"]);
}
