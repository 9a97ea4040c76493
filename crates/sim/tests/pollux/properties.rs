//! What holds for any run of applications.

use std::collections::BTreeMap;

use gpusweep_sim::application::{BatchLimits, Gradient};
use gpusweep_sim::policy::elastic::{Observation, Throughput, Tuner, fit};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{Event, Registry, RunOptions, Status, What};

use crate::harness::{pick, prepare, replay, watch};
use crate::{MADE_UP, made_up};

const FAILING: &str =
    "failures.node_mtbf_s=3000 failures.repair_s=200 checkpoint.interval_s=45 checkpoint.cost_s=4";

fn elastic_policies() -> Vec<&'static str> {
    Registry::builtin()
        .policies()
        .filter(|def| def.needs_applications)
        .map(|def| def.name)
        .collect()
}

#[test]
fn jobs_start_at_intervals_keep_to_the_nodes_and_end_the_same_when_watched() {
    let (library, random) = (made_up(), &mut Stream::new(1, "elastic"));
    for policy in elastic_policies() {
        for _ in 0..12 {
            let (node_gpus, interval_s) =
                (pick(random, &[1, 3, 4, 8]), pick(random, &[7.3, 60.0, 200.0]));
            let settings = format!(
                "{MADE_UP} policy={policy} workload.oversize=clip cluster.nodes={} \
                 cluster.gpus_per_node={node_gpus} elastic.interval_s={interval_s} pollux.p={} \
                 overhead.mode={} workload.jitter_s=30 seed={} {}",
                pick(random, &[2, 3, 7]),
                pick(random, &[-10.0, -1.0, 0.0, 1.0]),
                pick(random, &["restart", "restart", "none"]),
                random.below(100),
                pick(random, &["", FAILING]),
            );
            let (simulation, workload) = prepare(&library, &settings);
            let mut places: BTreeMap<u32, Vec<(u32, u32)>> = BTreeMap::new();
            let watched = watch(&simulation, &workload, |event: &Event| match event.what {
                What::Runs(place) => {
                    let intervals = event.time.0 / interval_s;
                    assert!((intervals - intervals.round()).abs() < 1e-9, "{settings}");
                    let pieces = place.pieces.iter().map(|piece| (piece.node.0, piece.held.gpus));
                    places.insert(event.job.unwrap().id, pieces.collect());
                }
                What::Preempted | What::Interrupted { .. } | What::Ends => {
                    _ = places.remove(&event.job.unwrap().id)
                }
                What::RoundEnds => {
                    let mut nodes: BTreeMap<u32, (u32, u32)> = BTreeMap::new();
                    for place in places.values() {
                        for &(node, gpus) in place {
                            let (held, spanning) = nodes.entry(node).or_default();
                            *held += gpus;
                            *spanning += u32::from(place.len() > 1);
                            assert!(*held <= node_gpus, "{settings}");
                            assert!(
                                *spanning <= 1 || !["pollux", "sia"].contains(&policy),
                                "{settings}"
                            );
                        }
                    }
                }
                _ => {}
            });
            assert_eq!(watched.status, Status::Ok, "{settings}");
            assert_eq!(
                simulation.run(&workload, RunOptions::default()).unwrap(),
                watched,
                "{settings}"
            );
        }
    }
}

#[test]
fn a_lone_job_takes_as_long_in_intervals_as_under_fifo() {
    let base = format!("{MADE_UP} workload.arrival_scale=0.001 cluster.gpus_per_node=2");
    let (fifo, _) = replay(&made_up(), &format!("{base} placement=best-fit"));
    let (rounds, _) =
        replay(&made_up(), &format!("{base} policy=pollux-tiresias overhead.mode=none"));
    for (plain, stepped) in fifo.jobs.iter().zip(&rounds.jobs) {
        // Each of the three epochs is rounded to whole seconds.
        assert!((plain.run_s - stepped.run_s).abs() <= 1.5, "{plain:?} {stepped:?}");
    }
}

#[test]
fn sia_grows_jobs_on_nodes_of_any_size() {
    for node_gpus in [3, 5, 6] {
        let settings = format!("{MADE_UP} policy=sia cluster.gpus_per_node={node_gpus}");
        let (simulation, workload) = prepare(&made_up(), &settings);
        let mut largest = 0;
        watch(&simulation, &workload, |event: &Event| {
            if let What::Runs(place) = event.what {
                largest = largest.max(place.whole_gpus);
            }
        });
        assert!(largest >= node_gpus, "{settings}: {largest}");
    }
}

fn random_throughput(random: &mut Stream) -> Throughput {
    let mut pair = |alpha: f64, beta: f64| (alpha * (0.2 + random.unit()), beta * random.unit());
    let (compute, across_nodes, within_node) = (pair(0.1, 0.01), pair(0.5, 0.01), pair(0.1, 0.003));
    Throughput { compute, across_nodes, within_node, gamma: 1.0 + random.unit() }
}

fn step_s(throughput: &Throughput, local: u32, spans_nodes: bool, gpus: u32) -> f64 {
    let (compute_s, gamma) = (throughput.compute_s(local.into()), throughput.gamma);
    (compute_s.powf(gamma) + throughput.network_s(spans_nodes, gpus).powf(gamma)).powf(1.0 / gamma)
}

#[test]
fn tuning_finds_the_best_of_all_fifty_totals() {
    let (mut tuner, random) = (Tuner::default(), &mut Stream::new(2, "tuning"));
    let limits = BatchLimits { init_batch: 64, max_batch: 4096, min_local: 8, max_local: 100 };
    for _ in 0..2000 {
        let (throughput, gpus) = (random_throughput(random), 2 + random.below(20) as u32);
        let gradient = Gradient { sqr: random.unit().powi(4), var: random.unit() };
        let goodput = |at: i32| {
            let first = f64::from(limits.least_total(gpus));
            let per_gpu = first * (4096.0 / first).powf(f64::from(at) / 49.0) / f64::from(gpus);
            let steps = (per_gpu / 100.0 - 1e-8).ceil();
            let local = (per_gpu / steps - 1e-8).ceil();
            let update_s = step_s(&throughput, local as u32, true, gpus)
                + (steps - 1.0) * throughput.compute_s(local);
            64.0 * gradient.gain(64, gpus * (local * steps) as u32) / update_s
        };
        let best = (0..50).map(goodput).fold(0.0, f64::max);
        let found = tuner.tune(limits, &throughput, gradient, true, gpus).goodput;
        assert!((found / best - 1.0).abs() < 1e-12, "{found} {best}");
    }
}

#[test]
fn the_fit_predicts_the_steps_of_a_job_that_follows_the_model() {
    let random = &mut Stream::new(3, "fit");
    for _ in 0..100 {
        let truth = random_throughput(random);
        let observation = |(nodes, gpus, local_batch): (u32, u32, u32)| Observation {
            nodes,
            gpus,
            local_batch,
            compute_s: truth.compute_s(local_batch.into()),
            step_s: step_s(&truth, local_batch, nodes > 1, gpus),
        };
        let sizes =
            [(1, 1, 64), (1, 2, 8), (1, 2, 64), (1, 4, 16), (2, 8, 8), (2, 8, 90), (4, 16, 30)];
        let fitted = fit(&sizes.map(observation));
        let error = step_s(&fitted, 50, true, 12) / step_s(&truth, 50, true, 12) - 1.0;
        assert!(error.abs() < 0.01, "{truth:?} {fitted:?}");
    }
}
