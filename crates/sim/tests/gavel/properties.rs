//! Every one of Gavel's policies past the checker, on seeded random workloads and clusters.

use gpusweep_sim::config::Kind;
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Event, Registry, Request, RunOptions, What};

use crate::checker::{Checker, Limits, NodeType};
use crate::harness::{configure, pick, random_workload, watch};
use crate::with_rates;

fn policies() -> &'static [&'static str] {
    match Registry::builtin().policy("gavel").unwrap().params[0].kind {
        Kind::Choice(names) => names,
        other => panic!("{other:?} lists no policies"),
    }
}

/// Two groups with measured rates, and one with a speed.
fn random_cluster(random: &mut Stream) -> (String, Vec<NodeType>) {
    let cpus_per_gpu = pick(random, &[7, 9, 1000]);
    let (mut settings, mut nodes) = ("cluster.groups.plain.speed=0.7".to_owned(), Vec::new());
    for (name, count, gpus) in [("new", 2, 4), ("old", 3, 2), ("plain", 1, 4)] {
        let cpus = cpus_per_gpu * u64::from(gpus);
        let table = format!(" cluster.groups.{name}");
        settings += &format!("{table}.nodes={count}{table}.gpus={gpus}{table}.cpus={cpus}");
        nodes.extend(vec![NodeType { name, gpus, cpus, memory_gb: 100_000 }; count]);
    }
    (settings, nodes)
}

#[test]
fn nothing_is_overbooked_no_job_is_lost_and_work_is_conserved() {
    let registry = Registry::builtin();
    for &policy in policies() {
        let mut pairs = 0;
        for seed in 0..12 {
            let random = &mut Stream::new(seed, policy);
            let sizes: &[u32] = if policy == "allox" { &[1] } else { &[1, 1, 1, 2, 2, 3, 4, 8] };
            let mut workload = with_rates(
                random_workload(random, 60, sizes, seed % 2 == 0),
                &[[3.0, 1.1], [0.4, 0.5], [20.0, 3.0]],
                &[([0, 0], [2.5, 2.5]), ([0, 1], [2.2, 0.35]), ([1, 2], [0.1, 2.0])],
            );
            let typed = Request { gpu_types: vec!["new".into()], ..Request::default() };
            let wide = Request { worker_gpus: 2, ..Request::default() };
            workload.requests = [Request::default(), typed, wide].into();
            for job in &mut workload.jobs {
                job.request = random.below(if job.gpus % 2 == 0 { 3 } else { 2 }) as u32;
            }
            workload.weights = (0..60).map(|_| pick(random, &[1.0, 1.0, 5.0])).collect();
            let (cluster, nodes) = random_cluster(random);
            let mode = pick(random, &["restart", "none"]);
            let settings = format!(
                "policy=gavel gavel.policy={policy} seed={seed} {cluster} overhead.mode={mode} \
                 gavel.round_s={} gavel.recompute_s={} {}",
                pick(random, &[7, 60, 360]),
                pick(random, &[0, 200]),
                pick(random, &["", "network.node_gbps=10"]),
            );
            println!("{settings}");
            let simulation = configure(&registry, &workload, &settings).unwrap();
            let limits = Limits { nodes, pays_restarts: mode == "restart", ..Limits::default() };
            let mut checker = Checker::new(&workload, limits);
            let watched = watch(&simulation, &workload, |event: &Event| {
                pairs += u32::from(matches!(event.what, What::Runs(place) if place.host.is_some()));
                checker.see(event);
            });
            checker.finish(&watched);
            assert_eq!(simulation.run(&workload, RunOptions::default()).unwrap(), watched);
        }
        assert_eq!(pairs > 0, policy.ends_with("packed"), "{policy}");
    }
}
