//! Every policy with every placement that it accepts, on seeded random workloads and clusters.

mod failures;
mod mixed;

use std::sync::Arc;

use gpusweep_sim::config::{Identity, Settings};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Registry, Request, RunOptions, Workload};

use crate::checker::{Checker, Limits, NodeType, Sharing};
use crate::harness::{configure, given, jobs, pick, random_workload, watch};

const SEEDS: u64 = 24;
const RANKED: [&str; 4] = [
    "ranked.key=remaining_s/(1+gpus)",
    "ranked.key=remaining_s-wait_s",
    "ranked.key=-gpus ranked.preempt=false",
    "ranked.key=-wait_s/estimate_s ranked.preempt=false ranked.pass_over=false",
];
const SCORING: [&str; 6] =
    ["random-fit", "dot-product", "vector-best-fit", "gpu-clustering", "gpu-packing", "fgd"];
const SIZES: [&[u32]; 2] = [&[1, 1, 2, 4, 8, 16], &[1, 2, 3, 4, 6, 9, 12]];

/// Each policy's name, with each placement or with none if it brings its own.
fn combinations(registry: &Registry) -> Vec<String> {
    let mut combinations = Vec::new();
    for policy in registry.policies().filter(|def| def.runs_plain_jobs()) {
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

fn is(combination: &str, policy: &str) -> bool {
    combination.starts_with(&format!("policy={policy} "))
}

/// AntMan has the most rules to combine.
fn seeds(combination: &str) -> u64 {
    if is(combination, "antman") { 40 * SEEDS } else { SEEDS }
}

/// `per_gpu` gives the CPUs and GB, if they are limited.
fn random_node(
    random: &mut Stream,
    name: &'static str,
    gpus: u32,
    per_gpu: Option<(u64, u64)>,
) -> NodeType {
    let (cpus, memory_gb) = per_gpu.unwrap_or((100_000, 100_000));
    let spare = u64::from(pick(random, &[0_u32, 0, 3]));
    NodeType {
        name,
        gpus,
        cpus: cpus * u64::from(gpus) + spare,
        memory_gb: memory_gb * u64::from(gpus),
    }
}

fn random_limits(random: &mut Stream) -> Option<(u64, u64)> {
    pick(random, &[None, None, Some((6, 13)), Some((13, 100))])
}

/// The settings of the policies and of the overhead, and what the checker must know of them.
fn random_rules(random: &mut Stream, combination: &str, modes: &[&str]) -> (String, Limits) {
    let (is_gandiva, is_slurm) = (is(combination, "gandiva"), is(combination, "slurm"));
    let mode = pick(
        random,
        if is_gandiva || is_slurm || is(combination, "gavel") { &modes[..2] } else { modes },
    );
    let shares = pick(random, &["default", "measured"]);
    let mut settings = format!(
        "{combination} seed={} overhead.mode={mode} pack.shares={shares} dlas.limits=[400,1500] gittins.delta=300 \
         dlas.promote={} antman.util_threshold={} antman.utilization={} muri.interval_s={} {} {}",
        random.below(100),
        if mode == "every-round" { 0.0 } else { pick(random, &[0.0, 2.5]) },
        pick(random, &[0.05, 0.8, 2.5]),
        pick(random, &["profile", "fixed"]),
        pick(random, &[0, 90]),
        pick(random, &["", "", "network.node_gbps=10 network.switch_gbps=4"]),
        if is(combination, "ranked") { pick(random, &RANKED) } else { "" },
    );
    if is(combination, "antman") {
        settings += &format!(
            " antman.guaranteed_gpus={} antman.interference={} antman.guarantee={} antman.upgrade={} antman.convert_after_s={}",
            pick(random, &["least-used", "first"]),
            pick(random, &["proportional", "measured", "gaps"]),
            pick(random, &[0.0, 0.95, 1.0]),
            pick(random, &[false, true]),
            pick(random, &["unlimited", "unlimited", "0", "70"]),
        );
    }
    if is_slurm {
        // The checker expects every job to do all its work.
        settings += " slurm.set.OverTimeLimit=UNLIMITED";
    }
    let sharing = match shares {
        _ if is(combination, "antman") => Sharing::Opportunists,
        "measured" if is_gandiva => Sharing::ByPooledMemory,
        "measured" if is(combination, "dlas-gpu-pack") => Sharing::ByMemory,
        _ => Sharing::Nobody,
    };
    let limits = Limits {
        every_round: mode == "every-round",
        pays_restarts: mode == "restart",
        sharing,
        has_steps: is_gandiva,
        spans_groups: is_slurm,
        ..Limits::default()
    };
    (settings, limits)
}

/// Returns the message if the settings are refused.
fn check(
    registry: &Registry,
    workload: &Workload,
    settings: &str,
    limits: Limits,
) -> Result<(), String> {
    let simulation = configure(registry, workload, settings).map_err(|error| error.message)?;
    // The test harness shows this only for a test that fails, where the last line replays the failure.
    println!("{settings}");
    let mut checker = Checker::new(workload, limits);
    let watched = watch(&simulation, workload, |event| checker.see(event));
    checker.finish(&watched);
    // Unwatched, the engine takes its short cuts.
    assert_eq!(simulation.run(workload, RunOptions::default()).unwrap(), watched);
    Ok(())
}

fn fixed_cluster(random: &mut Stream, combination: &str) -> (String, Limits) {
    let (mut settings, mut limits) =
        random_rules(random, combination, &["restart", "none", "restart", "every-round"]);
    let (nodes, per_switch, gpus) =
        pick(random, &[(4, 4, 4), (7, 4, 4), (2, 2, 8), (6, 3, 6), (3, 3, 8)]);
    let per_gpu = random_limits(random);
    let node = random_node(random, "", gpus, per_gpu);
    limits.nodes = vec![node; nodes];
    settings += &format!(
        " cluster.nodes={nodes} cluster.nodes_per_switch={per_switch} cluster.gpus_per_node={gpus}"
    );
    if per_gpu.is_some() {
        settings +=
            &format!(" cluster.cpus_per_node={} cluster.memory_gb={}", node.cpus, node.memory_gb);
    }
    (settings, limits)
}

#[test]
fn nothing_is_overbooked_no_job_is_lost_work_is_conserved_and_every_run_ends() {
    let registry = Registry::builtin();
    let combinations = combinations(&registry);
    assert!(combinations.len() > 90);
    for combination in combinations {
        for seed in 0..seeds(&combination) {
            let random = &mut Stream::new(seed, &combination);
            let (settings, limits) = fixed_cluster(random, &combination);
            let sizes = pick(random, &SIZES);
            let workload = random_workload(random, 50, sizes, seed.is_multiple_of(2));
            assert_eq!(check(&registry, &workload, &settings, limits), Ok(()), "{settings}");
        }
    }
}

#[test]
fn the_same_holds_under_the_autoscaler_or_the_policy_is_refused_by_name() {
    let registry = Registry::builtin();
    for combination in combinations(&registry) {
        // The policies that bring their own placement have only one combination.
        for seed in 0..if combination.ends_with("count") { seeds(&combination) } else { 4 } {
            let random = &mut Stream::new(seed, &combination);
            let (mut settings, mut limits) =
                random_rules(random, &combination, &["restart", "none"]);
            let per_gpu = random_limits(random);
            settings += &format!(
                " autoscaler.menu=[{}] autoscaler.idle_timeout_s={}",
                pick(random, &["large", "large,small"]),
                pick(random, &[0, 100])
            );
            for (name, gpus) in [("large", 8), ("small", 2)] {
                let node = random_node(random, name, gpus, per_gpu);
                let table = format!(" autoscaler.types.{name}");
                let (most, delay_s) = (pick(random, &[2, 3, 50]), pick(random, &[0, 45]));
                settings += &format!(
                    "{table}.gpus={gpus}{table}.price_per_hour={gpus}{table}.max_workers={most}{table}.boot_delay_s={delay_s}"
                );
                if per_gpu.is_some() {
                    settings +=
                        &format!("{table}.cpus={}{table}.memory_gb={}", node.cpus, node.memory_gb);
                }
                limits.menu.push(node);
            }
            let sizes = pick(random, &SIZES);
            let workload = random_workload(random, 50, sizes, seed.is_multiple_of(2));
            let checked = check(&registry, &workload, &settings, limits);
            let by_policy = ["gandiva", "fair-share", "slurm", "gavel"]
                .into_iter()
                .find(|name| is(&combination, name));
            let placement = combination.rsplit('=').next().filter(|name| SCORING.contains(name));
            match by_policy.or(placement) {
                Some(name) => assert!(
                    checked
                        .unwrap_err()
                        .starts_with(&format!("`{name}` cannot run under the autoscaler: "))
                ),
                None => assert_eq!(checked, Ok(()), "{settings}"),
            }
        }
    }
}

/// Requests with the sizes that go with them: whole GPUs first, then the others.
fn requests() -> Vec<(Request, &'static [u32])> {
    let plain = Request::default;
    let of_type = |names: &[&str]| names.iter().map(|&name| Arc::from(name)).collect();
    vec![
        (plain(), &[1, 2, 3, 8, 12]),
        (Request { gpu_types: of_type(&["fast"]), ..plain() }, &[1, 2, 4]),
        (
            Request {
                gpu_types: of_type(&["slow", "tiny"]),
                cpu_thousandths: Some(5500),
                ..plain()
            },
            &[1, 2, 9],
        ),
        (Request { worker_gpus: 4, memory_tenths: Some(300_001), ..plain() }, &[4, 8]),
        (Request { gpu_share: 300, cpu_thousandths: Some(1500), ..plain() }, &[1]),
        (Request { gpu_share: 650, gpu_types: of_type(&["tiny", "fast"]), ..plain() }, &[1]),
        (Request { worker_gpus: 0, cpu_thousandths: Some(9000), ..plain() }, &[0]),
    ]
}

#[test]
fn the_same_holds_of_groups_and_requests_or_the_run_is_refused_by_name() {
    let (registry, requests) = (Registry::builtin(), requests());
    let mut accepted = 0;
    for combination in combinations(&registry) {
        for seed in 0..8 {
            let random = &mut Stream::new(seed, &combination);
            let (mut settings, mut limits) =
                random_rules(random, &combination, &["restart", "none", "every-round"]);
            let per_gpu = random_limits(random);
            settings += pick(random, &["", " cluster.nodes_per_switch=4"]);
            for (name, nodes, gpus, speed) in
                [("fast", 2, 4, 2.5), ("slow", 2, 8, 0.8), ("tiny", 3, 2, 1.0)]
            {
                let node = random_node(random, name, gpus, per_gpu);
                let table = format!(" cluster.groups.{name}");
                settings +=
                    &format!("{table}.nodes={nodes}{table}.gpus={gpus}{table}.speed={speed}");
                if per_gpu.is_some() {
                    settings +=
                        &format!("{table}.cpus={}{table}.memory_gb={}", node.cpus, node.memory_gb);
                }
                limits.nodes.extend(vec![node; nodes]);
            }
            let mut workload = random_workload(random, 50, &[1], seed.is_multiple_of(2));
            workload.requests = requests.iter().map(|(request, _)| request.clone()).collect();
            for job in &mut workload.jobs {
                job.request = random.below(if seed < 4 { 3 } else { requests.len() }) as u32;
                job.gpus = pick(random, requests[job.request as usize].1);
                job.min_gpus = job.gpus;
            }
            match check(&registry, &workload, &settings, limits) {
                Ok(()) => accepted += 1,
                Err(message) => {
                    let reasons = [
                        "needs equal nodes",
                        "runs only workers of one whole GPU",
                        "hands out only whole GPUs",
                        "`count` puts jobs on no node",
                    ];
                    assert!(
                        reasons.iter().any(|reason| message.contains(reason)),
                        "{settings}: {message}"
                    );
                }
            }
        }
    }
    assert!(accepted > 600, "{accepted}");
}

/// A run's hash is made of the parameters that it reads and that are not at their defaults.
#[test]
fn equal_hashes_give_equal_outcomes() {
    let registry = Registry::builtin();
    let others = "overhead.restart_s=7 themis.lease_s=200 skew.threshold=0.2 muri.group_size=2 antman.opportunistic_share=0.9 \
        fair_share.epoch_s=30 workload.cpus_per_gpu=5 workload.memory_gb_per_gpu=9 workload.oversize=clip autoscaler.idle_timeout_s=1";
    let mut left_out = 0;
    for combination in combinations(&registry) {
        for seed in 0..6 {
            let random = &mut Stream::new(seed, &combination);
            let (text, _) = fixed_cluster(random, &combination);
            let sizes = pick(random, &SIZES);
            let workload = random_workload(random, 40, sizes, false);
            let run = |given: &[_]| {
                let mut settings = Settings::new(given);
                let simulation = registry.configure(&mut settings, &workload.facts()).unwrap();
                let used = settings.used().iter().filter(|used| used.identity != Identity::Default);
                let hashed: Vec<_> =
                    used.map(|used| (Arc::from(&*used.key), used.value.clone())).collect();
                (
                    hashed,
                    settings.components().to_vec(),
                    simulation.run(&workload, RunOptions::default()),
                )
            };
            let everything = given(&format!("{text} {others}"));
            let first = run(&everything);
            left_out += everything.len() - first.0.len();
            assert!(first == run(&first.0), "{text}");
        }
    }
    assert!(left_out > 5000, "{left_out}");
}

/// Under `every-round` a watched run lays out every round, while an unwatched one may only count.
#[test]
fn counting_in_place_of_nodes_changes_nothing() {
    let registry = Registry::builtin();
    let sizes = [[1, 1, 2, 4, 8, 16].repeat(6), vec![3, 12]].concat();
    for policy in registry.policies().filter(|policy| {
        policy.runs_plain_jobs() && !["gandiva", "slurm", "gavel"].contains(&policy.name)
    }) {
        for (seed, placement) in (0..8).zip(["yarn", "best-fit"].into_iter().cycle()) {
            let workload = random_workload(
                &mut Stream::new(seed, "odd"),
                120,
                &sizes[..if seed < 4 { 6 } else { 38 }],
                seed < 4,
            );
            let settings = format!(
                "policy={} placement={placement} cluster.nodes=3 overhead.mode=every-round muri.interval_s=0",
                policy.name
            );
            let simulation = configure(&registry, &workload, &settings).unwrap();
            let unwatched = simulation.run(&workload, RunOptions::default()).unwrap();
            assert!(unwatched == watch(&simulation, &workload, |_| {}), "{settings}, seed {seed}");
        }
    }
}
