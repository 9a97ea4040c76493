//! The placements that score nodes, the fragmentation metric and the inflation experiment.

mod definitions;
#[allow(dead_code, reason = "the simulator's own tests use the rest")]
#[path = "../sim/harness.rs"]
mod harness;
mod reference;
mod runs;

use std::sync::Arc;

use gpusweep_sim::cluster::{Group, ListedCluster, Resources};
use gpusweep_sim::config::{ConfigError, Settings};
use gpusweep_sim::{
    Event, Files, Job, Outcome, Registry, Request, RunOptions, Simulation, Time, WHOLE_GPU, What,
    Workload,
};
use serde::Deserialize;

const SCORING: [&str; 5] =
    ["dot-product", "vector-best-fit", "gpu-clustering", "gpu-packing", "fgd"];

/// Thousandths of a CPU, MiB, GPUs and their type.
#[derive(Clone, Debug, Deserialize)]
struct Node(u64, u64, u32, String);

/// Thousandths of a CPU, MiB, GPUs, thousandths of each, and the types that will do.
#[derive(Clone, Debug, Deserialize)]
struct Pod(u64, u64, u32, u32, String);

/// A node, and the numbers of GPUs within it.
type Spot = (u32, Vec<u32>);

/// Each node is a group of its own, so that they keep their order.
#[derive(Debug)]
struct Listed<'a>(&'a [Node]);

impl Files for Listed<'_> {
    fn cluster(&self, _: &mut Settings) -> Result<Option<Arc<ListedCluster>>, ConfigError> {
        let group = |(number, Node(cpus, mib, gpus, gpu_type)): (u32, &Node)| Group {
            name: Some(format!("n{number}").into()),
            nodes: number..number + 1,
            node: Resources { gpus: *gpus, cpu_thousandths: *cpus, memory_tenths: 10 * mib },
            gpu_type: Some(gpu_type.as_str().into()),
            speed: 1.0,
        };
        let groups = (0..).zip(self.0).map(group).collect();
        Ok(Some(Arc::new(ListedCluster { key: "cluster.node_list", groups })))
    }
}

/// Ties go to the first of `nodes`.
fn configure_on(nodes: &[Node], workload: &Workload, settings: &str) -> Simulation {
    let given = harness::given(&format!("fgd.node_order=numbered {settings}"));
    let files = Listed(nodes);
    let mut settings = Settings::new(&given);
    settings.set_files(&files);
    Registry::builtin().configure(&mut settings, &workload.facts()).unwrap()
}

/// All at time 0.
fn workload_of(pods: &[Pod]) -> Workload {
    let mut workload = harness::jobs(&[]);
    let mut requests = vec![Request::default()];
    for (id, Pod(cpus, mib, gpus, share, types)) in (0..).zip(pods) {
        let request = Request {
            worker_gpus: *gpus,
            gpu_share: if *gpus == 0 { WHOLE_GPU } else { *share },
            cpu_thousandths: Some(*cpus),
            memory_tenths: Some(10 * mib),
            gpu_types: types.split_terminator('|').map(Arc::from).collect(),
        };
        let mut job = Job::new(id, Time(0.0), 1.0, *gpus);
        job.request = requests.iter().position(|known| *known == request).unwrap_or_else(|| {
            requests.push(request);
            requests.len() - 1
        }) as u32;
        workload.jobs.push(job);
    }
    workload.requests = requests.into();
    workload
}

/// Where each job first ran, by its id.
fn watch(
    simulation: &Simulation,
    jobs: usize,
    run: impl FnOnce(RunOptions) -> Outcome,
) -> (Outcome, Vec<Option<Spot>>) {
    let mut spots = vec![None; jobs];
    let mut observer = |event: &Event| {
        if let (What::Runs(place), Some(job)) = (event.what, event.job) {
            let gpus = place.gpus.iter().map(|gpu| gpu.0 % simulation.gpus_per_node());
            spots[job.id as usize].get_or_insert((place.pieces[0].node.0, gpus.collect()));
        }
    };
    let mut options = RunOptions::default();
    options.observer = Some(&mut observer);
    (run(options), spots)
}

/// Offers the pods as they are listed.
fn offer(nodes: &[Node], pods: &[Pod], placement: &str) -> (Outcome, Vec<Option<Spot>>) {
    let list = workload_of(pods);
    let simulation =
        configure_on(nodes, &list, &format!("workload.inflate=1 placement={placement}"));
    watch(&simulation, pods.len(), |options| simulation.offer(&list, &list, options).unwrap())
}

#[track_caller]
fn breakdown(outcome: &Outcome, by: &str, group: &str, metric: &str) -> f64 {
    let mut rows = outcome.breakdowns.iter();
    let row = rows.find(|row| row.by == by && row.group == group && row.metric == metric);
    row.unwrap_or_else(|| panic!("no {metric} for {by} {group}")).value
}
