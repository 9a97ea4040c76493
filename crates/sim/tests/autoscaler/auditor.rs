//! Audits the nodes and the bill of a run from its event log, with none of the autoscaler's code.

use std::collections::BTreeMap;

use gpusweep_sim::{Event, Outcome, What};

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    pub name: &'static str,
    pub gpus: u32,
    pub cpus: u64,
    pub price_per_hour: f64,
    pub boot_delay_s: f64,
    pub min_billed_s: f64,
    pub min_workers: usize,
    pub max_workers: usize,
}

#[derive(Clone, Debug)]
pub struct Terms {
    pub kinds: Vec<Kind>,
    pub max_workers: usize,
    pub interval_s: f64,
    pub idle_timeout_s: f64,
    pub is_throttled: bool,
}

struct Node {
    kind: Kind,
    launched: f64,
    is_ready: bool,
    /// `None` while it boots or holds a task.
    empty_since: Option<f64>,
    was_used: bool,
}

/// A node, with the GPUs and CPUs that a job holds there.
type Held = (u32, u32, u64);

#[derive(Default)]
pub struct Auditor {
    now: f64,
    unfinished: usize,
    nodes: BTreeMap<u32, Node>,
    /// Each running job's GPUs, and where they are.
    running: BTreeMap<u32, (u32, Vec<Held>)>,
    /// The nodes terminated in this round, which must have been empty after its placements.
    leaving: Vec<u32>,
    metrics: BTreeMap<&'static str, f64>,
}

impl Auditor {
    pub fn see(&mut self, event: &Event, terms: &Terms) {
        self.pass(event.time.0, terms);
        let is_tick = self.now % terms.interval_s == 0.0;
        match (event.job, event.what) {
            (_, What::NodeLaunched { node, instance_type }) => {
                assert!(is_tick);
                assert_eq!(f64::from(node.0), self.add("launches", 1.0) - 1.0, "ids count up");
                let kind = *terms.kinds.iter().find(|kind| kind.name == instance_type).unwrap();
                let (launched, empty_since) = (self.now, None);
                let new = Node { kind, launched, is_ready: false, empty_since, was_used: false };
                self.nodes.insert(node.0, new);
                let (all, ready) = self.count(&kind);
                assert!(all <= kind.max_workers && self.nodes.len() <= terms.max_workers);
                assert!(!terms.is_throttled || all - ready <= ready.max(5));
                let peak = self.metrics.entry("peak_nodes").or_default();
                *peak = peak.max(self.nodes.len() as f64);
            }
            (_, What::NodeReady { node }) => {
                let node = self.nodes.get_mut(&node.0).unwrap();
                assert_eq!(self.now, node.launched + node.kind.boot_delay_s);
                node.is_ready = true;
            }
            (_, What::NodeTerminated { node }) => {
                assert!(is_tick);
                self.leaving.push(node.0);
            }
            (Some(job), What::Runs(place)) => {
                let pieces = place.pieces.iter().map(|at| {
                    (at.node.0, at.held.gpus.min(place.whole_gpus), at.held.cpu_thousandths / 1000)
                });
                self.running.insert(job.id, (place.whole_gpus, pieces.collect()));
            }
            (_, What::Arrives) => self.unfinished += 1,
            (Some(job), What::Ends | What::Preempted) => {
                self.running.remove(&job.id);
                self.unfinished -= usize::from(matches!(event.what, What::Ends));
            }
            (_, What::RoundEnds) => self.end_round(terms),
            _ => {}
        }
    }

    pub fn finish(mut self, outcome: &Outcome) {
        for id in self.nodes.keys().copied().collect::<Vec<_>>() {
            self.retire(id);
        }
        // The bill rounds each instant to a millisecond.
        let is_close = |a: f64, b: f64| (a - b).abs() <= 1e-4 * b + 0.02;
        for (name, &audited) in &self.metrics {
            let reported = outcome.metric(name).unwrap();
            assert!(is_close(reported, audited), "{name} is {reported}, not {audited}");
        }
        let cost = outcome.metric("cost").unwrap();
        let parts =
            ["cost_boot", "cost_idle", "cost_busy"].map(|part| outcome.metric(part).unwrap());
        let by_type = outcome.breakdowns.iter().filter(|each| each.metric == "cost");
        for sum in [parts.iter().sum(), by_type.map(|each| each.value).sum::<f64>()] {
            assert!((sum - cost).abs() <= 1e-14 * cost, "the parts of {cost} add up to {sum}");
        }
    }

    fn add(&mut self, metric: &'static str, amount: f64) -> f64 {
        *self.metrics.entry(metric).and_modify(|sum| *sum += amount).or_insert(amount)
    }

    /// All nodes of a type, and the ready ones.
    fn count(&self, kind: &Kind) -> (usize, usize) {
        let nodes = self.nodes.values().filter(|node| node.kind.name == kind.name);
        (nodes.clone().count(), nodes.filter(|node| node.is_ready).count())
    }

    fn pass(&mut self, now: f64, terms: &Terms) {
        let before = std::mem::replace(&mut self.now, now);
        let elapsed_s = now - before;
        if elapsed_s == 0.0 {
            return;
        }
        let last_skipped_tick = ((now / terms.interval_s).ceil() - 1.0) * terms.interval_s;
        let is_quiet = self.unfinished == self.running.len() && last_skipped_tick > before;
        for (id, node) in &self.nodes {
            let is_due = |since: f64| since + terms.idle_timeout_s <= last_skipped_tick;
            if is_quiet && node.empty_since.is_some_and(is_due) {
                assert!(self.count(&node.kind).1 <= node.kind.min_workers, "node {id} was kept");
            }
            let part = match (node.is_ready, node.empty_since) {
                (false, _) => "cost_boot",
                (true, Some(_)) => "cost_idle",
                (true, None) => "cost_busy",
            };
            *self.metrics.entry(part).or_default() += node.kind.price_per_hour * elapsed_s / 3600.0;
        }
        let held: u32 = self.running.values().map(|(gpus, _)| gpus).sum();
        self.add("gpu_hours_allocated", f64::from(held) * elapsed_s / 3600.0);
        let is_at_limit = self.nodes.len() == terms.max_workers
            || terms.kinds.iter().any(|kind| self.count(kind).0 == kind.max_workers);
        self.add("at_limit_s", if is_at_limit { elapsed_s } else { 0.0 });
    }

    fn end_round(&mut self, terms: &Terms) {
        let mut held: BTreeMap<u32, (u32, u64)> = BTreeMap::new();
        let mut counted = 0;
        for (gpus, pieces) in self.running.values() {
            counted += if pieces.is_empty() { *gpus } else { 0 };
            for &(node, gpus, cpus) in pieces {
                assert!(self.nodes[&node].is_ready, "a job runs on the booting node {node}");
                let sums = held.entry(node).or_default();
                *sums = (sums.0 + gpus, sums.1 + cpus);
            }
        }
        for (id, node) in self.nodes.iter_mut().filter(|(_, node)| node.is_ready) {
            let (gpus, cpus) = held.get(id).copied().unwrap_or((counted.min(node.kind.gpus), 0));
            counted = counted.saturating_sub(gpus);
            assert!(gpus <= node.kind.gpus && cpus <= node.kind.cpus, "node {id} is overbooked");
            let is_empty = (gpus, cpus) == (0, 0);
            node.empty_since = is_empty.then(|| node.empty_since.unwrap_or(self.now));
            node.was_used |= !is_empty;
        }
        assert_eq!(counted, 0, "more GPUs are held than are ready");
        for id in std::mem::take(&mut self.leaving) {
            let node = self.retire(id);
            let empty_since = node.empty_since.expect("only an empty, ready node is terminated");
            assert!(empty_since + terms.idle_timeout_s <= self.now);
            assert!(self.count(&node.kind).1 >= node.kind.min_workers);
            self.add("terminations", 1.0);
        }
    }

    fn retire(&mut self, id: u32) -> Node {
        let node = self.nodes.remove(&id).unwrap();
        let life_s = self.now - node.launched;
        let billed_s = life_s.max(node.kind.min_billed_s);
        self.add("cost", node.kind.price_per_hour * billed_s / 3600.0);
        self.add("cost_idle", node.kind.price_per_hour * (billed_s - life_s) / 3600.0);
        self.add("gpu_hours_billed", f64::from(node.kind.gpus) * billed_s / 3600.0);
        self.add("unused_nodes", f64::from(u8::from(!node.was_used)));
        node
    }
}
