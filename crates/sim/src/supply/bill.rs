//! What a run's nodes cost. Prices are whole millionths and times whole milliseconds, so the parts
//! of a bill add up exactly.

use crate::Metric;
use crate::config::Kind;
use crate::engine::Engine;
use crate::metrics::metrics;
use crate::report::Report;

pub(super) const PRICE: Kind = Kind::between(0.0, 1e9);
const MS_PER_HOUR: f64 = 3.6e6;

metrics! {
    COST: real "cost" "What the nodes cost in the measured period, in the currency of their prices.",
    COST_BOOT: real "cost_boot" "The part of the cost spent on booting nodes.",
    COST_IDLE: real "cost_idle" "The part spent on empty nodes, and on making up a node's least billed time.",
    COST_BUSY: real "cost_busy" "The part spent on nodes that held any task.",
    COST_PER_JOB: real "cost_per_job" "Cost over the number of jobs.",
    COST_PER_GPU_HOUR: real "cost_per_gpu_hour" "Cost over allocated GPU-hours.",
    NODE_HOURS: real "node_hours" "Node-hours billed.",
    GPU_HOURS_BILLED: real "gpu_hours_billed" "GPU-hours of the nodes billed.",
    GPU_HOURS_ALLOCATED: real "gpu_hours_allocated" "GPU-hours that jobs held.",
    LAUNCHES: count "launches" "Nodes that the autoscaler launched.",
    TERMINATIONS: count "terminations" "Nodes that it terminated.",
    UNUSED_NODES: count "unused_nodes" "Nodes that it launched and that never held a task.",
    PEAK_NODES: count "peak_nodes" "The most nodes billed at one time.",
    AT_LIMIT: real "at_limit_s" "Time during which the fleet, or any of its types, was at its max_workers.",
}

pub(super) fn millionths(price: f64) -> u64 {
    (price * 1e6).round() as u64
}

pub(super) fn milliseconds(seconds: f64) -> u64 {
    (seconds * 1e3).round() as u64
}

/// The nodes of one type. Times are node-milliseconds.
#[derive(Clone, Debug, Default)]
pub(super) struct Account {
    pub name: String,
    /// The position of their group.
    pub group: usize,
    pub gpus: u32,
    /// In millionths per hour.
    pub price: u64,
    pub billed_ms: u128,
    pub boot_ms: u128,
    pub idle_ms: u128,
    pub busy_ms: u128,
    /// Billed after a node's end, to make up the least billed time.
    pub surcharge_ms: u128,
    pub launches: u32,
    pub terminations: u32,
    pub unused_nodes: u32,
    pub extremes: Extremes,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Extremes {
    pub peak_nodes: u32,
    pub at_limit_ms: u64,
}

pub(crate) struct Bill {
    pub(super) accounts: Vec<Account>,
    pub(super) extremes: Extremes,
    /// False for a fixed cluster, whose nodes are not followed one by one.
    pub(super) is_itemised: bool,
}

impl Bill {
    pub fn report(&self, engine: &Engine, report: &mut Report) {
        for (metric, value) in self.figures(&self.accounts, self.extremes) {
            report.metric(metric, value);
        }
        let total = cost(&self.accounts, |account| account.billed_ms);
        let gpu_hours = engine.integrals().busy_gpu_s / 3600.0;
        report
            .metric(&COST_PER_JOB, total / engine.round().workload().measured_jobs().len() as f64);
        report.metric(&COST_PER_GPU_HOUR, total / gpu_hours);
        report.metric(&GPU_HOURS_ALLOCATED, gpu_hours);
        if !self.is_itemised {
            return;
        }
        for account in &self.accounts {
            for (metric, value) in self.figures(std::slice::from_ref(account), account.extremes) {
                report.breakdown("instance_type", &account.name, metric.name, value);
            }
        }
    }

    pub(super) fn cost_of_group(&self, group: usize) -> f64 {
        let own = self.accounts.iter().filter(|account| account.group == group);
        cost(&own.cloned().collect::<Vec<_>>(), |account| account.billed_ms)
    }

    /// The figures that a type has as well as the whole fleet.
    fn figures(&self, accounts: &[Account], extremes: Extremes) -> Vec<(&'static Metric, f64)> {
        let sum = |part: fn(&Account) -> u128| accounts.iter().map(part).sum::<u128>() as f64;
        let mut figures = vec![
            (&COST, cost(accounts, |account| account.billed_ms)),
            (&NODE_HOURS, sum(|account| account.billed_ms) / MS_PER_HOUR),
            (&GPU_HOURS_BILLED, sum(|each| each.billed_ms * u128::from(each.gpus)) / MS_PER_HOUR),
            (&PEAK_NODES, extremes.peak_nodes.into()),
        ];
        if self.is_itemised {
            figures.extend([
                (&COST_BOOT, cost(accounts, |account| account.boot_ms)),
                (&COST_IDLE, cost(accounts, |account| account.idle_ms + account.surcharge_ms)),
                (&COST_BUSY, cost(accounts, |account| account.busy_ms)),
                (&LAUNCHES, sum(|account| account.launches.into())),
                (&TERMINATIONS, sum(|account| account.terminations.into())),
                (&UNUSED_NODES, sum(|account| account.unused_nodes.into())),
                (&AT_LIMIT, extremes.at_limit_ms as f64 / 1e3),
            ]);
        }
        figures
    }
}

fn cost(accounts: &[Account], node_ms: fn(&Account) -> u128) -> f64 {
    let charges = accounts.iter().map(|each| node_ms(each).saturating_mul(each.price.into()));
    charges.fold(0, u128::saturating_add) as f64 / (1e6 * MS_PER_HOUR)
}
