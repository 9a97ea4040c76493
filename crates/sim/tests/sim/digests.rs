//! Pinned results. Stored runs are served by hash, and defaults are not hashed. So a result or a
//! default may change only together with a model version, and each pinned line names the versions.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use blake3::Hasher;
use gpusweep_sim::config::{Identity, Settings};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Event, Needs, Outcome, Registry, RunOptions, What, Workload};
use gpusweep_workload::Library;

use crate::harness::{given, random_workload};

const DIGESTS: &str = include_str!("digests.txt");
const DEFAULTS: &str = include_str!("defaults.txt");
const CLUSTER: &str = "cluster.nodes=5 cluster.nodes_per_switch=3 cluster.gpus_per_node=4 seed=1";

/// A case that gives no number of jobs and no trace gets a few, of odd sizes.
fn workload_of(settings: &mut Settings, case: &str) -> Arc<Workload> {
    if case.contains("workload.jobs") || case.contains("workload.trace") {
        static LIBRARY: LazyLock<Library> = LazyLock::new(|| Library::new("", ""));
        let source = gpusweep_workload::configure(settings, &LIBRARY).unwrap();
        return source.complete(settings, Needs::default()).unwrap().build();
    }
    random_workload(&mut Stream::new(7, "digests"), 150, &[1, 1, 2, 3, 4, 8, 12], false).into()
}

fn versions(settings: &Settings) -> String {
    let parts = settings.components().iter().map(|part| format!("{}:{}", part.name, part.version));
    parts.collect::<Vec<_>>().join(" ")
}

fn short(hasher: &Hasher) -> String {
    hasher.finalize().to_hex()[..8].to_owned()
}

fn hash_metrics(outcome: &Outcome) -> String {
    let mut values: Vec<_> = outcome.metrics.iter().map(|(of, value)| (of.name, value)).collect();
    values.sort_by_key(|&(name, _)| name);
    short(Hasher::new().update(format!("{values:?} {:?}", outcome.breakdowns).as_bytes()))
}

fn hash_timeline(outcome: &Outcome) -> String {
    let mut hasher = Hasher::new();
    for at in &outcome.timeline {
        let gpus = [at.busy_gpus, at.fragmented_gpus, at.free_gpus];
        let line = format!("{} {gpus:?} {} {}", at.time.0, at.waiting_jobs, at.running_jobs);
        hasher.update(format!("{line} {:?}", at.gpu_utilization).as_bytes());
    }
    short(&hasher)
}

/// What happened to each job, when and on which nodes.
fn hash_event(hasher: &mut Hasher, event: &Event) {
    let what = match event.what {
        What::Runs(place) => {
            let nodes = place.pieces.iter().map(|piece| (piece.node.0, piece.held.gpus));
            format!("runs {:?}", nodes.collect::<Vec<_>>())
        }
        What::Pace { iteration_s, restart_s } => format!("pace {iteration_s} {restart_s}"),
        What::Arrives | What::Preempted | What::Ends => format!("{:?}", event.what),
        _ => return,
    };
    hasher.update(format!("{} {:?} {what}", event.time.0, event.job.map(|job| job.id)).as_bytes());
}

fn digest_line(registry: &Registry, case: &str) -> String {
    let given = given(&format!("{CLUSTER} {case}"));
    let mut settings = Settings::new(&given);
    let workload = workload_of(&mut settings, case);
    let simulation = registry.configure(&mut settings, &workload.facts()).unwrap();
    let mut log = Hasher::new();
    let mut observer = |event: &Event| hash_event(&mut log, event);
    let mut options = RunOptions::default();
    options.timeline_s = Some(100.0);
    // Watching a large cluster is slow, and would keep it from the engine's short cuts.
    if workload.jobs.len() < 1000 {
        options.observer = Some(&mut observer);
    }
    let outcome = simulation.run(&workload, options).unwrap();
    format!(
        "{case} | {} | jobs {} metrics {} timeline {} log {}\n",
        versions(&settings),
        short(Hasher::new().update(&outcome.digest())),
        hash_metrics(&outcome),
        hash_timeline(&outcome),
        short(&log)
    )
}

/// The versions of a case's run, and each parameter that it reads at its default.
fn defaults_line(registry: &Registry, case: &str) -> String {
    let given = given(case);
    let library = Library::new("", "");
    let mut settings = Settings::new(&given);
    let source = gpusweep_workload::configure(&mut settings, &library).unwrap();
    let of_workload = if case.is_empty() { 0 } else { settings.used().len() };
    let simulation = registry.configure(&mut settings, source.facts()).unwrap();
    source.complete(&mut settings, simulation.needs()).unwrap();
    let at_default: BTreeSet<String> = settings.used()[of_workload..]
        .iter()
        .filter(|used| used.identity == Identity::Default)
        .map(|used| format!("{}={}", used.key, used.value))
        .collect();
    format!("{case} | {} | {}\n", versions(&settings), Vec::from_iter(at_default).join(" "))
}

fn check_pins(file: &str, pinned: &str, line: fn(&Registry, &str) -> String) {
    let registry = Registry::builtin();
    let cases = pinned.lines().map(|line| line.split(" | ").next().unwrap());
    let found: String = cases.map(|case| line(&registry, case)).collect();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(file);
    std::fs::write(&path, &found).unwrap();
    assert!(
        found == pinned,
        "{file} differs from {}; if that is intended, raise the model version and copy it",
        path.display()
    );
}

#[test]
fn results_change_only_with_a_model_version() {
    check_pins("digests.txt", DIGESTS, digest_line);
}

#[test]
fn defaults_change_only_with_a_model_version() {
    check_pins("defaults.txt", DEFAULTS, defaults_line);
}

#[test]
fn every_policy_and_placement_is_pinned() {
    let registry = Registry::builtin();
    for name in
        registry.policies().map(|def| def.name).chain(registry.placements().map(|def| def.name))
    {
        assert!(DIGESTS.contains(&format!(" {name}:")), "{name} has no line in digests.txt");
        assert!(DEFAULTS.contains(&format!(" {name}:")), "{name} has no line in defaults.txt");
    }
}
