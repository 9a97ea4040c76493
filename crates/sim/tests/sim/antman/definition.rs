//! The indexed choice of GPUs against a plain version that scans everything.

use gpusweep_sim::random::Stream;
use gpusweep_sim::{Priority, Registry, What, Workload};

use crate::harness::{configure, pick, random_workload, watch};

/// AntMan's choice of GPUs, given when jobs arrive and end.
struct PlainAntMan<'a> {
    workload: &'a Workload,
    per_node: usize,
    per_switch: usize,
    cpus: u32,
    threshold: u32,
    least_used: bool,
    quota: usize,
    owners: Vec<Option<usize>>,
    utilizations: Vec<u32>,
    held: Vec<Vec<usize>>,
    waiting: Vec<usize>,
}

impl PlainAntMan<'_> {
    fn is_guaranteed(&self, job: usize) -> bool {
        self.workload.jobs[job].priority == Some(Priority::Guaranteed)
    }

    fn size(&self, job: usize) -> usize {
        self.workload.jobs[job].gpus as usize
    }

    fn utilization(&self, job: usize) -> u32 {
        (self.workload.model(&self.workload.jobs[job]).stages.unwrap().gpu_ms * 10.0) as u32
    }

    fn cpus_per_gpu(&self, job: usize) -> u32 {
        if self.size(job) == 1 { 2 } else { 6 }
    }

    fn nodes_under(&self, switch: usize) -> std::ops::Range<usize> {
        switch * self.per_switch
            ..((switch + 1) * self.per_switch).min(self.owners.len() / self.per_node)
    }

    fn switches(&self) -> std::ops::Range<usize> {
        0..self.owners.len().div_ceil(self.per_node * self.per_switch)
    }

    fn free_cpus(&self, node: usize) -> u32 {
        let on_node = |job: usize| {
            self.held[job].iter().filter(|&gpu| gpu / self.per_node == node).count() as u32
        };
        self.cpus
            - (0..self.held.len()).map(|job| on_node(job) * self.cpus_per_gpu(job)).sum::<u32>()
    }

    /// The unowned GPUs of `node` for which it has CPUs.
    fn usable(&self, job: usize, node: usize) -> Vec<usize> {
        let gpus = node * self.per_node..(node + 1) * self.per_node;
        let cpus = self.free_cpus(node);
        let mut gpus: Vec<usize> = gpus.filter(|&gpu| self.owners[gpu].is_none()).collect();
        gpus.sort_by_key(|&gpu| self.cost(&[gpu]));
        gpus.truncate((cpus / self.cpus_per_gpu(job)) as usize);
        gpus
    }

    /// Where the first GPUs are taken, all are equally good.
    fn cost(&self, gpus: &[usize]) -> u32 {
        gpus.iter().map(|&gpu| self.utilizations[gpu] * u32::from(self.least_used)).sum()
    }

    fn is_within_quota(&self, job: usize) -> bool {
        let counts =
            |job: usize| self.workload.jobs[job].queue == Some(0) && self.is_guaranteed(job);
        let others = (0..self.held.len())
            .filter(|&other| other != job && counts(other) && !self.held[other].is_empty());
        !counts(job)
            || others.map(|other| self.size(other)).sum::<usize>() + self.size(job) <= self.quota
    }

    fn take(&mut self, job: usize, gpus: &[usize]) {
        for &gpu in gpus {
            self.owners[gpu] = self.is_guaranteed(job).then_some(job).or(self.owners[gpu]);
            self.utilizations[gpu] += self.utilization(job);
            self.held[job].push(gpu);
        }
    }

    fn end(&mut self, job: usize) {
        for gpu in std::mem::take(&mut self.held[job]) {
            self.owners[gpu].take_if(|owner| *owner == job);
            self.utilizations[gpu] -= self.utilization(job);
        }
    }

    fn collect(&mut self, job: usize) {
        if !self.is_within_quota(job) {
            return;
        }
        let (size, per_node) = (self.size(job), self.per_node);
        let whole = if size > per_node { size / per_node * per_node } else { 0 };
        let mut reach = 0..self.owners.len() / per_node;
        if whole > 0 {
            let cost = |&node: &usize| self.cost(&self.usable(job, node));
            let unowned = |switch| {
                let mut nodes: Vec<usize> = self.nodes_under(switch).collect();
                nodes.retain(|&node| self.usable(job, node).len() == per_node);
                nodes.sort_by_key(cost);
                nodes
            };
            let is_claimed = |switch: usize| {
                self.waiting.iter().any(|&other| {
                    let (held, size) = (&self.held[other], self.size(other));
                    let is_bound =
                        held.first().is_some_and(|gpu| gpu / per_node / self.per_switch == switch);
                    is_bound && held.len() < size && held.len().is_multiple_of(per_node)
                })
            };
            let needed = size.div_ceil(per_node);
            let least_used = (self.switches())
                .filter(|&switch| {
                    self.least_used && !is_claimed(switch) && unowned(switch).len() >= needed
                })
                .min_by_key(|&switch| unowned(switch)[..needed].iter().map(cost).sum::<u32>());
            let large_enough =
                self.switches().filter(|&switch| self.nodes_under(switch).len() * per_node >= size);
            let open = large_enough.filter(|&switch| !is_claimed(switch));
            let emptiest = open.rev().max_by_key(|&switch| unowned(switch).len());
            let bound_to = self.held[job].first().map(|gpu| gpu / per_node / self.per_switch);
            let Some(switch) = bound_to.or(least_used).or(emptiest) else { return };
            reach = self.nodes_under(switch);
            for node in unowned(switch)
                .into_iter()
                .take(whole.saturating_sub(self.held[job].len()) / per_node)
            {
                self.take(job, &Vec::from_iter(node * per_node..(node + 1) * per_node));
            }
        }
        let lacking = size - self.held[job].len();
        if self.held[job].len() >= whole && lacking > 0 {
            let collects_on =
                |other: usize, node| self.held[other].iter().any(|gpu| gpu / per_node == node);
            let open = reach.filter(|&node| {
                !self.waiting.iter().any(|&other| {
                    self.held[other].len() < self.size(other) && collects_on(other, node)
                })
            });
            let best = open.min_by_key(|&node| {
                let gpus = self.usable(job, node);
                let count = gpus.len().min(lacking);
                (lacking - count, self.cost(&gpus[..count]))
            });
            if let Some(node) = self.held[job].get(whole).map(|gpu| gpu / per_node).or(best) {
                let gpus = self.usable(job, node);
                self.take(job, &gpus[..lacking.min(gpus.len())]);
            }
        }
    }

    fn share(&mut self, job: usize) {
        let mut offers = Vec::new();
        for switch in self.switches() {
            let nodes = self.nodes_under(switch);
            let mut open: Vec<usize> =
                (nodes.start * self.per_node..nodes.end * self.per_node).collect();
            open.retain(|&gpu| self.utilizations[gpu] < self.threshold);
            open.sort_by_key(|&gpu| self.utilizations[gpu]);
            let mut cpus: Vec<u32> = (0..nodes.end).map(|node| self.free_cpus(node)).collect();
            open.retain(|gpu| {
                let left = cpus[gpu / self.per_node].checked_sub(self.cpus_per_gpu(job));
                left.inspect(|&left| cpus[gpu / self.per_node] = left).is_some()
            });
            offers.extend(open.get(..self.size(job)).map(<[usize]>::to_vec));
        }
        if let Some(gpus) = offers.iter().min_by_key(|gpus| self.cost(gpus)) {
            self.take(job, gpus);
        }
    }

    fn round(&mut self) {
        let (guaranteed, opportunistic): (Vec<usize>, Vec<usize>) =
            self.waiting.iter().partition(|&&job| self.is_guaranteed(job));
        guaranteed.into_iter().for_each(|job| self.collect(job));
        opportunistic.into_iter().for_each(|job| self.share(job));
        self.waiting = self
            .waiting
            .iter()
            .copied()
            .filter(|&job| self.held[job].len() < self.size(job))
            .collect();
    }
}

#[test]
fn it_takes_the_gpus_that_its_definition_names() {
    const ODD: &[u32] = &[1, 2, 3, 4, 6, 8, 9, 11];
    for seed in 0..600 {
        let random = &mut Stream::new(seed, "antman");
        let (nodes, per_switch) = pick(random, &[(4, 4), (8, 3), (6, 3), (9, 4)]);
        let (cpus, sizes): (u32, &[u32]) =
            pick(random, &[(24, ODD), (40, ODD), (10_000, ODD), (15, &[1, 1, 2])]);
        let threshold = pick(random, &[1000, 6000, 8000, 15_000]);
        let mut workload = random_workload(random, 80, sizes, true);
        let (least_used, quota) = (seed % 3 > 0, pick(random, &[11, 1000]));
        workload.queues = super::queues();
        for job in &mut workload.jobs {
            job.queue = Some(random.below(2) as u32);
            job.priority = Some(pick(
                random,
                &[Priority::Guaranteed, Priority::Guaranteed, Priority::Opportunistic],
            ));
        }
        let settings = format!(
            "policy=antman cluster.nodes={nodes} cluster.nodes_per_switch={per_switch} cluster.gpus_per_node=4 cluster.cpus_per_node={cpus} \
             antman.util_threshold={} antman.guaranteed_gpus={} antman.quotas.a={quota}",
            f64::from(threshold) / 1e4,
            if least_used { "least-used" } else { "first" }
        );
        let (owners, utilizations, held) =
            (vec![None; 4 * nodes], vec![0; 4 * nodes], vec![Vec::new(); 80]);
        let mut plain = PlainAntMan {
            workload: &workload,
            per_node: 4,
            per_switch,
            cpus,
            threshold,
            least_used,
            quota,
            owners,
            utilizations,
            held,
            waiting: Vec::new(),
        };
        let mut held = plain.held.clone();
        let outcome = watch(
            &configure(&Registry::builtin(), &workload, &settings).unwrap(),
            &workload,
            |event| match (event.job.map(|job| job.id as usize), event.what) {
                (Some(job), What::Arrives) => plain.waiting.push(job),
                (Some(job), What::Reserves { gpus, .. }) => {
                    held[job].extend(gpus.iter().map(|gpu| gpu.index()))
                }
                (Some(job), What::Runs(place)) => {
                    held[job] = place.gpus.iter().map(|gpu| gpu.index()).collect()
                }
                (Some(job), What::Ends) => {
                    plain.end(job);
                    held[job].clear();
                }
                (_, What::RoundEnds) => {
                    plain.round();
                    assert_eq!(held, plain.held, "seed {seed} at {:?}: {settings}", event.time);
                }
                _ => {}
            },
        );
        assert_eq!(outcome.metric("unfinished_jobs"), Some(0.0), "seed {seed}: {settings}");
    }
}
