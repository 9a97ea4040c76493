//! The placements and the metric against their plain definitions, in runs where jobs also end.

use std::collections::BTreeMap;

use gpusweep_sim::Time;
use gpusweep_sim::random::Stream;

use crate::harness::pick;
use crate::{Node, Pod, SCORING, Spot, configure_on, watch, workload_of};

/// A node with the pods on it, each with its GPUs.
#[derive(Clone)]
struct Host<'a> {
    node: &'a Node,
    pods: BTreeMap<usize, (&'a Pod, Vec<u32>)>,
}

/// Each typical pod with its count.
type Typical<'a> = [(&'a Pod, i64)];

impl<'a> Host<'a> {
    fn cpus(&self) -> i64 {
        self.node.0 as i64 - self.pods.values().map(|(pod, _)| pod.0 as i64).sum::<i64>()
    }

    fn shares(&self) -> Vec<u32> {
        let held = |gpu| self.pods.values().filter(move |(_, gpus)| gpus.contains(&gpu));
        (0..self.node.2).map(|gpu| 1000 - held(gpu).map(|(pod, _)| pod.3).sum::<u32>()).collect()
    }

    fn free_share(&self) -> i64 {
        self.shares().iter().sum::<u32>().into()
    }

    fn gpus_for(&self, pod: &Pod) -> Vec<u32> {
        (0..).zip(self.shares()).filter(|&(_, share)| share >= pod.3).map(|(gpu, _)| gpu).collect()
    }

    fn suits(&self, pod: &Pod) -> bool {
        self.cpus() >= pod.0 as i64
            && self.gpus_for(pod).len() >= pod.2 as usize
            && (pod.4.is_empty() || pod.4.split('|').any(|model| model == self.node.3))
    }

    fn fits(&self, pod: &Pod) -> bool {
        self.suits(pod)
            && self.pods.values().map(|(pod, _)| pod.1).sum::<u64>() + pod.1 <= self.node.1
    }

    /// Times the typical pods' total count.
    fn fragmentation(&self, typical: &Typical) -> i64 {
        let unusable = |pod: &Pod| match pod.2 > 0 && self.suits(pod) {
            true => self.shares().into_iter().filter(|&share| share < pod.3).sum::<u32>().into(),
            false => self.free_share(),
        };
        typical.iter().map(|&(pod, count)| count * unusable(pod)).sum()
    }

    fn descent(&self, pod: &'a Pod, gpus: &[u32], typical: &Typical) -> i64 {
        let mut after = self.clone();
        after.pods.insert(usize::MAX, (pod, gpus.to_vec()));
        let fall = self.fragmentation(typical) - after.fragmentation(typical);
        (100.0 / (1.0 + libm::exp(-fall as f64 / (1000 * total(typical)) as f64))) as i64
    }

    /// The score and the GPUs, on a node that the pod fits.
    fn bid(&self, pod: &'a Pod, placement: &str, typical: &Typical) -> (i64, Vec<u32>) {
        let (shares, mut gpus) = (self.shares(), self.gpus_for(pod));
        match placement {
            "fgd" if pod.3 < 1000 => gpus.sort_by_key(|&gpu| -self.descent(pod, &[gpu], typical)),
            _ => gpus.sort_by_key(|&gpu| shares[gpu as usize]),
        }
        gpus.truncate(pod.2 as usize);
        let (cpus, free, demand) = (self.cpus(), self.free_share(), i64::from(pod.2 * pod.3));
        let tag = |pod: &Pod| (pod.2, pod.3 < 1000);
        let others = self.pods.values().filter(|(other, _)| other.2 > 0);
        let alike: Vec<bool> = others.map(|(other, _)| tag(other) == tag(pod)).collect();
        // 128000 is 16 times 8000.
        let falling = |sum: i64, of: i64| (100 * of - 50 * sum) / of;
        let score = match placement {
            "dot-product" => falling(cpus * pod.0 as i64 + 256 * free * demand, 128_000 * 128_000),
            "vector-best-fit" => falling(cpus - pod.0 as i64 + 16 * (free - demand), 128_000),
            "fgd" => self.descent(pod, &gpus, typical),
            _ if pod.2 == 0 => 0,
            "gpu-clustering" => {
                let for_company = match (alike.contains(&true), alike.contains(&false)) {
                    (false, true) => 0,
                    (false, false) => 25,
                    (true, true) => 50,
                    (true, false) => 75,
                };
                25 * (8000 - free) / 8000 + for_company
            }
            _ if alike.is_empty() => self.node.2.max(33 - self.node.2).into(),
            _ if shares[gpus[0] as usize] == 1000 => (50 - pod.2).into(),
            _ => (100 - shares[gpus[0] as usize] / 100).into(),
        };
        (score, gpus)
    }
}

fn total(typical: &Typical) -> i64 {
    typical.iter().map(|&(_, count)| count).sum()
}

fn best_spot<'a>(
    hosts: &[Host<'a>],
    pod: &'a Pod,
    placement: &str,
    typical: &Typical,
) -> Option<Spot> {
    let fitting = (0..).zip(hosts).filter(|(_, host)| host.fits(pod));
    let bids = fitting.map(|(node, host)| (node, host.bid(pod, placement, typical)));
    bids.min_by_key(|(_, (score, _))| -score).map(|(node, (_, gpus))| (node, gpus))
}

fn random_case(random: &mut Stream) -> (Vec<Node>, Vec<Pod>) {
    let mut nodes = vec![Node(96_000, 900, 8, "a".into())];
    for _ in 0..random.below(7) {
        let (cpus, gpus) =
            (pick(random, &[16_000, 40_000, 128_000]), pick(random, &[0, 1, 2, 4, 8]));
        let node = Node(cpus, pick(random, &[300, 900]), gpus, pick(random, &["a", "b"]).into());
        nodes.insert(random.below(nodes.len() + 1), node);
    }
    let mut kinds = Vec::new();
    for _ in 0..8 {
        let sizes =
            [(0, 0), (1, 130), (1, 370), (1, 500), (1, 810), (1, 1000), (2, 1000), (4, 1000)];
        let (gpus, share) = pick(random, &sizes);
        let types = if gpus == 0 { "" } else { pick(random, &["", "", "a", "b|a"]) };
        let cpus = pick(random, &[1000, 6500, 16_000, 30_000]);
        kinds.push(Pod(cpus, pick(random, &[10, 140]), gpus, share, types.into()));
    }
    (nodes, (0..60).map(|_| kinds[random.below(kinds.len())].clone()).collect())
}

#[test]
fn each_choice_and_the_metrics_follow_the_definitions_as_jobs_come_and_go() {
    for seed in 0..40 {
        let random = &mut Stream::new(seed, "definitions");
        let (nodes, pods) = random_case(random);
        let typical: Vec<(&Pod, i64)> = pods.iter().map(|pod| (pod, 1)).collect();
        let mut workload = workload_of(&pods);
        for job in &mut workload.jobs {
            (job.submit, job.iterations) =
                (Time((job.id / 2).into()), (1 + random.below(30)) as f64);
        }
        for placement in SCORING {
            let settings = format!("policy=fjf placement={placement} fgd.typical_percent=100");
            let simulation = configure_on(&nodes, &workload, &settings);
            let (outcome, spots) = watch(&simulation, pods.len(), |options| {
                simulation.run(&workload, options).unwrap()
            });
            let mut hosts: Vec<Host> =
                nodes.iter().map(|node| Host { node, pods: BTreeMap::new() }).collect();
            let (mut free, mut unusable) = (0, 0);
            let makespan_s = outcome.metric("makespan_s").unwrap();
            for now in (0..makespan_s as u32).map(|second| Time(second.into())) {
                for host in &mut hosts {
                    host.pods.retain(|&id, _| outcome.jobs[id].end > now);
                }
                for (id, job) in outcome.jobs.iter().enumerate() {
                    if (job.submit..=job.start).contains(&now) {
                        let best = best_spot(&hosts, &pods[id], placement, &typical);
                        let taken = spots[id].clone().filter(|_| job.start == now);
                        assert_eq!(taken, best, "seed {seed}, {placement}, job {id} at {now:?}");
                        if let Some((node, gpus)) = best {
                            hosts[node as usize].pods.insert(id, (&pods[id], gpus));
                        }
                    }
                }
                free += hosts.iter().map(Host::free_share).sum::<i64>();
                unusable += hosts.iter().map(|host| host.fragmentation(&typical)).sum::<i64>();
            }
            let capacity = 1000.0 * simulation.total_gpus() as f64 * makespan_s;
            let unusable = unusable as f64 / total(&typical) as f64;
            for (metric, expected) in [
                ("allocated_share", 1.0 - free as f64 / capacity),
                ("fragmentation_share", unusable / capacity),
                ("fragmentation_of_free_share", unusable / free as f64),
            ] {
                let found = outcome.metric(metric).unwrap();
                assert!((found - expected).abs() < 1e-9, "seed {seed}, {placement}: {metric}");
            }
        }
    }
}
