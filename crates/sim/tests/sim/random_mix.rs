//! Random clusters of several groups, and random requests to put on them.

use std::sync::Arc;

use gpusweep_sim::random::Stream;
use gpusweep_sim::{Registry, Request, Workload};

use crate::checker::NodeType;
use crate::harness::{configure, pick, random_workload};

const NAMES: [&str; 4] = ["a", "b", "c", "d"];

pub struct RandomMix {
    pub settings: String,
    /// Of a fixed cluster, or else the autoscaler's `menu`.
    pub nodes: Vec<NodeType>,
    pub menu: Vec<NodeType>,
    /// No request is for a fraction of a GPU, or for none.
    pub whole_gpus_only: bool,
    groups: usize,
    has_limits: bool,
}

impl RandomMix {
    pub fn new(random: &mut Stream, is_rented: bool) -> Self {
        let (groups, has_limits) = (1 + random.below(4), random.below(3) > 0);
        let mut mix = Self {
            settings: String::new(),
            nodes: vec![],
            menu: vec![],
            whole_gpus_only: false,
            groups,
            has_limits,
        };
        for (at, name) in NAMES.into_iter().enumerate().take(groups) {
            let sizes = if has_limits && at > 0 { &[0, 2, 4, 6, 8][..] } else { &[2, 4, 6, 8] };
            let gpus: u32 = pick(random, sizes);
            let (cpus, memory_gb) = match has_limits {
                true => pick(random, &[(6, 13), (13, 100)]),
                false => (100_000, 100_000),
            };
            let size = u64::from(gpus.max(2));
            let node = NodeType { name, gpus, cpus: cpus * size, memory_gb: memory_gb * size };
            let nodes = 1 + random.below(4);
            let (price, speed) = (1 + random.below(9), pick(random, &[1.0, 1.0, 0.5, 2.0]));
            let mut fields = format!("gpus={gpus} price_per_hour={price} speed={speed}");
            if has_limits {
                fields += &format!(" cpus={} memory_gb={}", node.cpus, node.memory_gb);
            }
            if is_rented {
                let (delay_s, least) = (pick(random, &[0, 45]), pick(random, &[0, 0, 1]));
                fields += &format!(
                    " gpu_type={name} max_workers={nodes} min_workers={least} boot_delay_s={delay_s}"
                );
                mix.menu.push(node);
            } else {
                fields += &format!(" nodes={nodes}");
                mix.nodes.extend(vec![node; nodes]);
            }
            let table = if is_rented { "autoscaler.types" } else { "cluster.groups" };
            for field in fields.split(' ') {
                mix.settings += &format!(" {table}.{name}.{field}");
            }
        }
        mix.settings += &match is_rented {
            true => format!(
                " autoscaler.menu=[{}] autoscaler.idle_timeout_s={} autoscaler.max_workers={}",
                NAMES[..groups].join(","),
                pick(random, &[0, 100]),
                pick(random, &[5, 100])
            ),
            false => pick(random, &["", " cluster.nodes_per_switch=3"]).to_owned(),
        };
        mix
    }

    fn request(&self, random: &mut Stream) -> Request {
        let worker_gpus =
            pick(random, &[1, 1, 1, 2, 4, u32::from(!self.has_limits || self.whole_gpus_only)]);
        let is_typed = random.below(2) == 0 && worker_gpus > 0;
        let types = NAMES[..self.groups].iter().filter(|_| is_typed && random.below(2) == 0);
        let gpu_types = types.map(|&name| Arc::from(name)).collect();
        Request {
            worker_gpus,
            gpu_share: if worker_gpus == 1 && !self.whole_gpus_only {
                pick(random, &[1000, 1000, 250, 650])
            } else {
                1000
            },
            cpu_thousandths: pick(random, &[None, Some(1500), Some(9000)]),
            memory_tenths: pick(random, &[None, Some(100_001)]),
            gpu_types,
        }
    }

    /// Jobs with random requests, without those that do not fit under `settings`. `None` if none does.
    pub fn workload(
        &self,
        random: &mut Stream,
        registry: &Registry,
        settings: &str,
        whole_seconds: bool,
    ) -> Option<Workload> {
        let mut workload = random_workload(random, 50, &[1], whole_seconds);
        let others: Vec<Request> = (0..6).map(|_| self.request(random)).collect();
        workload.requests = [Request::default()].into_iter().chain(others).collect();
        for job in &mut workload.jobs {
            job.request = random.below(workload.requests.len()) as u32;
            let request = &workload.requests[job.request as usize];
            let workers =
                if request.gpu_share < 1000 { 1 } else { pick(random, &[1, 1, 2, 3, 4, 9]) };
            job.gpus = request.worker_gpus * workers;
            job.min_gpus = job.gpus;
        }
        let simulation =
            match configure(registry, &workload, &format!("{settings} workload.oversize=drop")) {
                Ok(simulation) => simulation,
                Err(error) => {
                    assert!(
                        error.message.contains("nor does any other job"),
                        "{settings}: {error}"
                    );
                    return None;
                }
            };
        let mut kept = simulation.as_run(&workload).into_owned();
        for (id, job) in (0..).zip(&mut kept.jobs) {
            job.id = id;
        }
        Some(kept)
    }
}
