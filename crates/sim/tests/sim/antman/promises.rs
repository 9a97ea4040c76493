//! What holds of any workload, as seen in the event log.

use std::collections::{BTreeMap, BTreeSet};

use gpusweep_sim::random::Stream;
use gpusweep_sim::{Priority, Registry, Status, Utilization, What, Workload};
use gpusweep_workload::Library;

use crate::harness::{configure, pick, random_workload, replay, run, traces, watch};

const INTERFERENCE: [&str; 3] = ["proportional", "measured", "gaps"];

fn workload(random: &mut Stream, jobs: u32) -> Workload {
    let mut workload = random_workload(random, jobs, &[1, 1, 1, 2, 3, 4, 6, 8], false);
    workload.queues = super::queues();
    for job in &mut workload.jobs {
        job.priority = Some(pick(random, &[Priority::Guaranteed, Priority::Opportunistic]));
        job.queue = pick(random, &[None, Some(0), Some(0), Some(1)]);
        job.utilization =
            pick(random, &[None, Some(0.0), Some(1.0), Some(0.37)]).map(Utilization::new);
    }
    workload
}

/// What a running or collecting job has.
#[derive(Default)]
struct Hold {
    gpus: Vec<u32>,
    is_owner: bool,
    reserved: u32,
    iteration_s: Option<f64>,
}

#[test]
fn guarantees_and_quotas_are_kept_and_every_run_ends() {
    let (mut throttled, mut at_quota, mut conversions, mut upgrades) = (0, 0, 0.0, 0.0);
    for seed in 0..600 {
        let random = &mut Stream::new(seed, "promises");
        let workload = workload(random, 60);
        let (interference, guarantee) =
            (pick(random, &INTERFERENCE), pick(random, &[0.3, 0.95, 1.0]));
        let convert = pick(random, &["unlimited", "0", "100"]);
        let quotas = [pick(random, &[8, 11]), if convert == "unlimited" { 9 } else { 2 }];
        let settings = format!(
            "policy=antman cluster.nodes=5 cluster.gpus_per_node=4 antman.interference={interference} \
             antman.guarantee={guarantee} antman.convert_after_s={convert} antman.quotas.a={} antman.quotas.b={} \
             antman.upgrade={} antman.util_threshold={} antman.guaranteed_gpus={} {}",
            quotas[0],
            quotas[1],
            pick(random, &[false, true]),
            pick(random, &[0.3, 0.8, 3.0]),
            pick(random, &["least-used", "first"]),
            pick(random, &["", "cluster.nodes_per_switch=2", "cluster.cpus_per_node=30"]),
        );
        let pairs = workload.pair_speeds.as_ref().unwrap();
        let mut holds: BTreeMap<u32, Hold> = BTreeMap::new();
        let simulation = configure(&Registry::builtin(), &workload, &settings).unwrap();
        let outcome = watch(&simulation, &workload, |event| {
            if let Some(job) = event.job {
                let hold = holds.entry(job.id).or_default();
                match event.what {
                    What::Runs(place) => {
                        hold.gpus = place.gpus.iter().map(|gpu| gpu.0).collect();
                        hold.is_owner = place.whole_gpus > 0;
                    }
                    What::Pace { iteration_s, .. } => hold.iteration_s = Some(iteration_s),
                    What::Reserves { held, .. } => hold.reserved += held.gpus,
                    What::Unreserves { held, .. } => hold.reserved -= held.gpus,
                    What::Ends => _ = holds.remove(&job.id),
                    _ => {}
                }
                return;
            }
            let mut used = [0; 2];
            let mut types_on: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
            for (&id, hold) in &holds {
                let job = &workload.jobs[id as usize];
                let solo_s = workload.model(job).iteration_ms / 1000.0;
                if hold.is_owner {
                    let speed = solo_s / hold.iteration_s.unwrap_or(solo_s);
                    assert!(speed > guarantee - 1e-12, "{job:?} runs at {speed}: {settings}");
                    throttled += u32::from(speed < 1.0 && speed < guarantee + 1e-12);
                }
                if let Some(queue) = job.queue {
                    used[queue as usize] += hold.reserved + job.gpus * u32::from(hold.is_owner);
                }
                for &gpu in &hold.gpus {
                    types_on.entry(gpu).or_default().push(job.model);
                }
            }
            assert!(used[0] <= quotas[0] && used[1] <= quotas[1], "{used:?}: {settings}");
            at_quota += u32::from(used[0] == quotas[0]);
            for types in
                types_on.values().filter(|types| interference == "measured" && types.len() > 1)
            {
                assert!(
                    types.len() == 2 && pairs.speeds(types[0], types[1]).is_some(),
                    "{settings}"
                );
            }
        });
        assert_eq!(outcome.status, Status::Ok, "seed {seed}: {settings}");
        conversions += outcome.metric("conversions").unwrap();
        upgrades += outcome.metric("upgrades").unwrap();
    }
    assert!(throttled > 1000 && at_quota > 1000 && conversions > 1000.0 && upgrades > 1000.0);
}

#[test]
fn with_free_nodes_for_every_job_each_takes_its_solo_time() {
    for seed in 0..200 {
        let random = &mut Stream::new(seed, "solo");
        let workload = workload(random, 30);
        let settings = format!(
            "policy=antman cluster.nodes=120 cluster.gpus_per_node=4 cluster.nodes_per_switch={} \
             antman.interference={} antman.utilization={} antman.upgrade={} antman.util_threshold={}",
            pick(random, &[2, 7, 120]),
            pick(random, &INTERFERENCE),
            pick(random, &["profile", "fixed"]),
            pick(random, &[false, true]),
            pick(random, &[0.01, 0.8, 5.0]),
        );
        for (result, job) in run(&workload, &settings).jobs.iter().zip(&workload.jobs) {
            assert!(
                (result.jct_s() - workload.duration_s(job)).abs() < 2e-4,
                "{job:?}: {settings}"
            );
        }
    }
}

#[test]
fn on_an_idle_cluster_it_is_as_quick_as_fifo_and_as_busy() {
    let outcomes = ["fifo", "antman"].map(|policy| {
        replay(&Library::new("", ""), &format!("cluster.nodes=10000 policy={policy}")).0
    });
    for metric in ["mean_jct_s", "gpu_utilization"] {
        let [fifo, antman] = outcomes.each_ref().map(|outcome| outcome.metric(metric).unwrap());
        assert!((antman / fifo - 1.0).abs() < 1e-9, "{metric}: {antman} against {fifo}");
    }
}

#[test]
#[ignore = "needs GPUSWEEP_REFERENCE"]
fn gavels_table_gives_its_636_pairs_and_each_job_a_type() {
    let settings = "policy=antman antman.interference=measured cluster.nodes=4";
    let (outcome, workload) = replay(&traces(), settings);
    assert_eq!(outcome.status, Status::Ok);
    let pairs = workload.pair_speeds.as_ref().unwrap();
    let partners =
        |own| (0..pairs.types()).filter(|&other| pairs.speeds(own, other).is_some()).count();
    assert_eq!((0..pairs.types()).map(partners).sum::<usize>(), 636);
    let types: BTreeSet<_> =
        workload.jobs.iter().map(|job| workload.model(job).pair_type).collect();
    assert_eq!(types.len(), 83);
}
