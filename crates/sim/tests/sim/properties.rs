//! Every policy with every placement that it accepts, on seeded random workloads and clusters.

use gpusweep_sim::config::Settings;
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Registry, RunOptions};

use crate::checker::{Checker, Limits};
use crate::harness::{configure, given, jobs, pick, random_workload, watch};

const SEEDS: u64 = 24;

/// Each policy's name, with each placement or with none if it brings its own.
fn combinations(registry: &Registry) -> Vec<String> {
    let mut combinations = Vec::new();
    for policy in registry.policies() {
        let given = given(&format!("policy={}", policy.name));
        let mut settings = Settings::new(&given);
        registry.configure(&mut settings, &jobs(&[(0.0, 1.0, 1)]).facts()).unwrap();
        let placed = settings.used().iter().any(|used| used.key == "placement");
        let placements = registry.placements().take(if placed { usize::MAX } else { 1 });
        combinations.extend(
            placements
                .map(|placement| format!("policy={} placement={}", policy.name, placement.name)),
        );
    }
    combinations
}

fn check(registry: &Registry, combination: &str, seed: u64) {
    let random = &mut Stream::new(seed, combination);
    let (nodes, per_switch, gpus_per_node) =
        pick(random, &[(4, 4, 4), (7, 4, 4), (2, 2, 8), (6, 3, 6), (3, 3, 8)]);
    let sizes: &[u32] = pick(random, &[&[1, 1, 2, 4, 8, 16][..], &[1, 2, 3, 4, 6, 9, 12]]);
    let (cpus, memory_gb) = pick(
        random,
        &[
            (1000, 10_000),
            (6 * u64::from(gpus_per_node), 13 * u64::from(gpus_per_node)),
            (1000, 10_000),
        ],
    );
    let is = |policy: &str| combination.starts_with(&format!("policy={policy} "));
    let mode =
        pick(random, &["restart", "none", if is("gandiva") { "restart" } else { "every-round" }]);
    let shares = pick(random, &["default", "measured"]);
    let settings = format!(
        "{combination} seed={seed} cluster.nodes={nodes} cluster.nodes_per_switch={per_switch} cluster.gpus_per_node={gpus_per_node} \
         cluster.cpus_per_node={cpus} cluster.memory_gb={memory_gb} overhead.mode={mode} pack.shares={shares} dlas.limits=[400,1500] \
         gittins.delta=300 dlas.promote={} antman.util_threshold={} antman.utilization={} {}",
        if mode == "every-round" { 0.0 } else { pick(random, &[0.0, 2.5]) },
        pick(random, &[0.05, 0.8, 2.5]),
        pick(random, &["profile", "fixed"]),
        pick(random, &["", "", "network.node_gbps=10 network.switch_gbps=4"]),
    );
    let workload = random_workload(random, 50, sizes, seed.is_multiple_of(2));
    let simulation = configure(registry, &workload, &settings)
        .unwrap_or_else(|error| panic!("{settings}: {error}"));

    let packs = shares == "measured" && (is("gandiva") || is("dlas-gpu-pack"));
    let limits = Limits {
        nodes,
        gpus_per_node,
        cpus,
        memory_gb,
        packs,
        slices: is("gandiva"),
        every_round: mode == "every-round",
    };
    // The test harness shows this only for a test that fails, where the last line replays the failure.
    println!("{settings}");
    let mut checker = Checker::new(&workload, limits);
    let watched = watch(&simulation, &workload, |event| checker.see(event));
    checker.finish(&watched);
    // Unwatched, the engine takes its short cuts.
    assert_eq!(simulation.run(&workload, RunOptions::default()).unwrap(), watched);
}

#[test]
fn nothing_is_overbooked_no_job_is_lost_work_is_conserved_and_every_run_ends() {
    let registry = Registry::builtin();
    let combinations = combinations(&registry);
    assert!(combinations.len() > 90);
    for combination in combinations {
        (0..SEEDS).for_each(|seed| check(&registry, &combination, seed));
    }
}

/// A watched run lays out every round, while an unwatched one counts whenever its jobs pack.
#[test]
fn odd_sizes_that_come_and_go_change_nothing_unwatched() {
    let registry = Registry::builtin();
    let sizes = [[1, 1, 2, 4, 8, 16].repeat(6), vec![3, 12]].concat();
    for policy in registry.policies() {
        for (seed, placement) in (0..8).zip(["yarn", "best-fit"].into_iter().cycle()) {
            let workload = random_workload(&mut Stream::new(seed, "odd"), 120, &sizes, seed < 4);
            let settings = format!("policy={} placement={placement} cluster.nodes=3", policy.name);
            let simulation = configure(&registry, &workload, &settings).unwrap();
            let unwatched = simulation.run(&workload, RunOptions::default()).unwrap();
            assert!(unwatched == watch(&simulation, &workload, |_| {}), "{settings}, seed {seed}");
        }
    }
}
