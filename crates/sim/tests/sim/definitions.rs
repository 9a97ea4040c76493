//! The indexed policies against their definitions, written the slow way: every job in every round.

use std::collections::BTreeMap;

use gpusweep_sim::policy::{Policy, PolicyDef, PolicyPlan};
use gpusweep_sim::random::Stream;
use gpusweep_sim::{JobId, Priority, Registry, Round, What, Workload};

use crate::harness::{configure, pick, random_workload, schedule, try_run, watch};

fn refill(round: &mut Round, order: impl Iterator<Item = JobId>) {
    round.clear();
    order.for_each(|job| _ = round.place(job));
}

struct SortedList {
    key: fn(&Round, JobId) -> f64,
    jobs: Vec<JobId>,
}

impl Policy for SortedList {
    fn schedule(&mut self, round: &mut Round) {
        self.jobs.retain(|&job| !round.has_ended(job));
        self.jobs.extend(round.arrivals());
        self.jobs.sort_by(|&a, &b| (self.key)(round, a).total_cmp(&(self.key)(round, b)));
        refill(round, self.jobs.iter().copied());
    }
}

fn sorted_list(key: fn(&Round, JobId) -> f64) -> PolicyPlan {
    PolicyPlan::new(move |_| SortedList { key, jobs: Vec::new() })
}

/// `tiresias` with the limits 200 and 900 and the promotion factor 1.5.
#[derive(Default)]
struct PlainQueues {
    queues: [Vec<JobId>; 3],
    /// Seconds run and seconds waited since the last promotion.
    clocks: BTreeMap<JobId, (f64, f64)>,
    last_round: f64,
}

impl Policy for PlainQueues {
    fn schedule(&mut self, round: &mut Round) {
        const LIMITS: [f64; 2] = [200.0, 900.0];
        let now = round.now();
        let elapsed = now.0 - std::mem::replace(&mut self.last_round, now.0);
        self.clocks.retain(|&job, _| !round.has_ended(job));
        self.queues.iter_mut().for_each(|queue| queue.retain(|&job| !round.has_ended(job)));
        for (&job, (ran, waited)) in &mut self.clocks {
            *(if round.is_placed(job) { ran } else { waited }) +=
                if round.is_placed(job) || *ran > 0.0 { elapsed } else { 0.0 };
        }
        self.queues[0].extend(round.arrivals());
        self.clocks.extend(round.arrivals().map(|job| (job, (0.0, 0.0))));
        for (&job, clock) in &mut self.clocks {
            let from = self.queues.iter().position(|queue| queue.contains(&job)).unwrap();
            let to = match round.is_placed(job) {
                true => LIMITS
                    .iter()
                    .filter(|&&limit| clock.0 * f64::from(round.job(job).gpus) >= limit)
                    .count(),
                false if from > 0 && clock.1 >= (1.5 * clock.0).floor() => {
                    *clock = (0.0, 0.0);
                    0
                }
                false => from,
            };
            if to != from {
                self.queues[from].retain(|&other| other != job);
                self.queues[to].push(job);
            }
        }
        refill(round, self.queues.iter().flatten().copied());
        for (number, queue) in self.queues.iter_mut().enumerate() {
            queue.sort_by_key(|&job| !round.is_placed(job));
            for job in queue {
                let (ran, waited) = self.clocks[job];
                let left = match (round.is_placed(*job), number) {
                    (true, 0 | 1) => {
                        (LIMITS[number] / f64::from(round.job(*job).gpus)).ceil() - ran
                    }
                    (false, 1 | 2) => (1.5 * ran).floor() - waited,
                    _ => 0.0,
                };
                if left > 0.0 {
                    round.wake_at(now + left);
                }
            }
        }
    }
}

/// EASY as the textbooks give it, for a cluster that only counts GPUs.
#[derive(Default)]
struct PlainEasy {
    waiting: Vec<JobId>,
    running: Vec<(f64, JobId)>,
}

impl Policy for PlainEasy {
    fn schedule(&mut self, round: &mut Round) {
        let now = round.now().0;
        self.running.retain(|&(_, job)| !round.has_ended(job));
        self.waiting.extend(round.arrivals());
        let mut reservation: Option<(f64, u32)> = None;
        for job in std::mem::take(&mut self.waiting) {
            let (gpus, end) = (
                round.job(job).gpus,
                now + round.job(job).requested_s.unwrap_or(round.remaining_s(job)),
            );
            let harmless = reservation.is_none_or(|(shadow, extra)| end <= shadow || gpus <= extra);
            if harmless && round.place(job) {
                self.running.push((end, job));
                reservation = reservation.map(|(shadow, extra)| {
                    (shadow, if end <= shadow { extra } else { extra - gpus })
                });
                continue;
            }
            self.waiting.push(job);
            reservation.get_or_insert_with(|| {
                let leaving = |time: f64| self.running.iter().filter(move |(end, _)| *end <= time);
                let free_at = |time| {
                    round.free_gpus()
                        + leaving(time).map(|&(_, job)| round.job(job).gpus).sum::<u32>()
                };
                let shadow = self
                    .running
                    .iter()
                    .map(|(end, _)| end.max(now))
                    .filter(|&time| free_at(time) >= gpus)
                    .reduce(f64::min)
                    .unwrap();
                (shadow, free_at(shadow) - gpus)
            });
        }
    }
}

static PLAIN: [PolicyDef; 7] = [
    PolicyDef::new("plain-srtf", "", |_, _| Ok(sorted_list(|round, job| round.remaining_s(job)))),
    PolicyDef::new("plain-srsf", "", |_, _| {
        Ok(sorted_list(|round, job| round.remaining_s(job) * f64::from(round.job(job).gpus)))
    }),
    PolicyDef::new("plain-smallest", "", |_, _| {
        Ok(sorted_list(|round, job| f64::from(round.job(job).gpus)))
    }),
    PolicyDef::new("plain-wave", "", |_, _| Ok(sorted_list(|round, job| round.run_s(job) % 40.0))),
    PolicyDef::new("wave", "", |_, _| Ok(PolicyPlan::ranked(|job| job.run_s() as u64 % 40))),
    PolicyDef::new("plain-tiresias", "", |_, _| Ok(PolicyPlan::new(|_| PlainQueues::default()))),
    PolicyDef::new("plain-easy", "", |_, _| Ok(PolicyPlan::new(|_| PlainEasy::default()))),
];

#[test]
fn indexed_policies_equal_their_definitions() {
    let mut registry = Registry::builtin();
    PLAIN.iter().for_each(|def| registry.add_policy(def).unwrap());
    for policy in ["srtf", "srsf", "smallest", "wave", "tiresias", "easy"] {
        for seed in 0..150 {
            let random = &mut Stream::new(seed, policy);
            let seldom_odd = [[1, 1, 2, 4, 8].repeat(5), vec![3]].concat();
            let sizes: &[u32] =
                pick(random, &[&[1, 1, 2, 4, 8][..], &[1, 2, 3, 6, 8], &seldom_odd]);
            let workload = random_workload(random, 70, sizes, true);
            let settings = format!(
                "cluster.gpus_per_node=4 dlas.limits=[200,900] dlas.promote=1.5 cluster.nodes={} {} overhead.mode={} placement={}",
                pick(random, &[3, 6]),
                pick(
                    random,
                    &[
                        "",
                        "cluster.cpus_per_node=24 cluster.memory_gb=48",
                        "cluster.nodes_per_switch=3"
                    ]
                ),
                pick(random, &["none", "restart", "restart", "every-round"]),
                if policy == "easy" {
                    "count"
                } else {
                    pick(random, &["count", "yarn", "best-fit", "greedy", "skew"])
                },
            );
            let run = |policy: &str| {
                schedule(
                    &try_run(&registry, &workload, &format!("{settings} policy={policy}")).unwrap(),
                )
            };
            assert_eq!(
                run(policy),
                run(&format!("plain-{policy}")),
                "{policy}, seed {seed}: {settings}"
            );
        }
    }
}

/// AntMan's choice of GPUs, given when jobs arrive and end.
struct PlainAntMan<'a> {
    workload: &'a Workload,
    per_node: usize,
    per_switch: usize,
    cpus: u32,
    threshold: u32,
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
        gpus.filter(|&gpu| self.owners[gpu].is_none())
            .take((cpus / self.cpus_per_gpu(job)) as usize)
            .collect()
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
        let (size, per_node) = (self.size(job), self.per_node);
        let whole = if size > per_node { size / per_node * per_node } else { 0 };
        let mut reach = 0..self.owners.len() / per_node;
        if whole > 0 {
            let unowned = |switch| {
                self.nodes_under(switch)
                    .filter(|&node| self.usable(job, node).len() == per_node)
                    .collect::<Vec<_>>()
            };
            let large_enough =
                self.switches().filter(|&switch| self.nodes_under(switch).len() * per_node >= size);
            let emptiest = large_enough.rev().max_by_key(|&switch| unowned(switch).len()).unwrap();
            let switch =
                self.held[job].first().map_or(emptiest, |gpu| gpu / per_node / self.per_switch);
            reach = self.nodes_under(switch);
            for node in unowned(switch)
                .into_iter()
                .take(whole.saturating_sub(self.held[job].len()) / per_node)
            {
                self.take(job, &self.usable(job, node));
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
            let best = open.rev().max_by_key(|&node| self.usable(job, node).len().min(lacking));
            if let Some(node) = self.held[job].get(whole).map(|gpu| gpu / per_node).or(best) {
                let gpus = self.usable(job, node);
                self.take(job, &gpus[..lacking.min(gpus.len())]);
            }
        }
    }

    fn share(&mut self, job: usize) {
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
            if let Some(gpus) = open.get(..self.size(job)) {
                return self.take(job, gpus);
            }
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
fn antman_takes_the_gpus_that_its_definition_names() {
    const ODD: &[u32] = &[1, 2, 3, 4, 6, 8, 9, 11];
    for seed in 0..400 {
        let random = &mut Stream::new(seed, "antman");
        let (nodes, per_switch) = pick(random, &[(4, 4), (8, 3), (6, 3), (9, 4)]);
        let (cpus, sizes): (u32, &[u32]) =
            pick(random, &[(24, ODD), (40, ODD), (10_000, ODD), (15, &[1, 1, 2])]);
        let threshold = pick(random, &[1000, 6000, 8000, 15_000]);
        let mut workload = random_workload(random, 80, sizes, true);
        for job in &mut workload.jobs {
            job.priority = Some(pick(
                random,
                &[Priority::Guaranteed, Priority::Guaranteed, Priority::Opportunistic],
            ));
        }
        let settings = format!(
            "policy=antman cluster.nodes={nodes} cluster.nodes_per_switch={per_switch} cluster.gpus_per_node=4 cluster.cpus_per_node={cpus} \
             antman.util_threshold={}",
            f64::from(threshold) / 1e4
        );
        let (owners, utilizations, held) =
            (vec![None; 4 * nodes], vec![0; 4 * nodes], vec![Vec::new(); 80]);
        let mut plain = PlainAntMan {
            workload: &workload,
            per_node: 4,
            per_switch,
            cpus,
            threshold,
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
