//! Pinned results. Stored runs are served by hash, so a result may change only together with the
//! model version of the component that changed it. Each line therefore names the versions too.

use std::sync::Arc;

use gpusweep_sim::config::Settings;
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Needs, Registry, RunOptions, Workload};
use gpusweep_workload::Library;

use crate::harness::{given, random_workload};

const PINNED: &str = include_str!("digests.txt");

/// A case that gives no number of jobs gets a few, of odd sizes.
fn workload_of(settings: &mut Settings, case: &str) -> Arc<Workload> {
    if case.contains("workload.jobs") {
        let library = Library::new("", "");
        let source = gpusweep_workload::configure(settings, &library).unwrap();
        return source.complete(settings, Needs::default()).unwrap().build();
    }
    random_workload(&mut Stream::new(7, "digests"), 150, &[1, 1, 2, 3, 4, 8, 12], false).into()
}

/// The settings, the versions, and the start of a hash over the jobs' digest and the first release's metrics.
fn line(registry: &Registry, case: &str) -> String {
    const FIRST_METRICS: usize = 28;
    let given = given(&format!(
        "cluster.nodes=5 cluster.nodes_per_switch=3 cluster.gpus_per_node=4 seed=1 {case}"
    ));
    let mut settings = Settings::new(&given);
    let workload = workload_of(&mut settings, case);
    let outcome = registry
        .configure(&mut settings, &workload.facts())
        .unwrap()
        .run(&workload, RunOptions::default())
        .unwrap();
    let mut hasher = blake3::Hasher::new();
    hasher.update(&outcome.digest());
    for metric in &registry.metrics()[..FIRST_METRICS] {
        hasher.update(&outcome.metric(metric.name).unwrap_or(-1.0).to_le_bytes());
    }
    let versions: Vec<String> = settings
        .components()
        .iter()
        .map(|part| format!("{}:{}", part.name, part.version))
        .collect();
    format!("{case} | {} | {}", versions.join(" "), &hasher.finalize().to_hex()[..16])
}

#[test]
fn results_change_only_with_a_model_version() {
    let registry = Registry::builtin();
    let found: String = PINNED
        .lines()
        .map(|pinned| line(&registry, pinned.split(" | ").next().unwrap()) + "\n")
        .collect();
    assert!(
        found == PINNED,
        "results differ from digests.txt; if that is intended, raise the model version. Found:\n{found}"
    );
}

#[test]
fn every_policy_and_placement_is_pinned() {
    let registry = Registry::builtin();
    for name in
        registry.policies().map(|def| def.name).chain(registry.placements().map(|def| def.name))
    {
        assert!(PINNED.contains(&format!(" {name}:")), "{name} has no line in digests.txt");
    }
}
