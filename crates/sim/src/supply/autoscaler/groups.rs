//! Instance types with GPUs of different types or speeds. Those that agree in both form a group,
//! and a job runs within one, so the planner is asked about one group at a time.

use std::sync::Arc;

use super::config::NodeType;
use super::params::{TYPE_GPU_TYPE, TYPE_SPEED};
use super::planner::backlog::Bundles;
use super::planner::market::{Decision, Market, Stock};
use super::waiting::{Needs, Site};
use crate::cluster::{Group, Resources};
use crate::config::{ConfigError, Settings};

/// In the order of their GPU types, and with no nodes yet. Gives each of `types` its group.
pub(super) fn read(
    settings: &mut Settings,
    types: &mut [NodeType],
) -> Result<Vec<Group>, ConfigError> {
    let stated = |kind: &NodeType| {
        (settings.get_in(&TYPE_GPU_TYPE, &kind.name), settings.get_in(&TYPE_SPEED, &kind.name))
    };
    let stated: Vec<(Option<Arc<str>>, f64)> = types.iter().map(stated).collect();
    let are_typed = stated.iter().any(|(gpu_type, speed)| gpu_type.is_some() || *speed != 1.0);
    let mut groups: Vec<Group> = Vec::new();
    let mut names = Vec::new();
    for (kind, (gpu_type, speed)) in types.iter().zip(stated) {
        let name = are_typed.then(|| gpu_type.unwrap_or_else(|| kind.name.as_str().into()));
        let at = groups.partition_point(|group| group.name < name);
        if groups.get(at).is_none_or(|group| group.name != name) {
            let (gpu_type, node) = (name.clone(), Resources::default());
            groups.insert(at, Group { name: name.clone(), nodes: 0..0, node, gpu_type, speed });
        }
        if groups[at].speed != speed {
            let keys =
                [&*TYPE_SPEED.decl.key_in(&kind.name), &*TYPE_GPU_TYPE.decl.key_in(&kind.name)];
            let message = format!(
                "the instance types with the GPU type `{}` differ in `speed`; give them the same",
                name.unwrap_or_default()
            );
            return Err(ConfigError::new(&keys, message));
        }
        groups[at].node = groups[at].node.max(kind.capacity);
        names.push(name);
    }
    for (kind, name) in types.iter_mut().zip(names) {
        kind.group = groups.partition_point(|group| group.name < name);
    }
    Ok(groups)
}

/// What the planner may buy while it looks at one group.
#[derive(Clone, Debug, Default)]
pub(super) struct Markets {
    /// With nothing on sale.
    closed: Option<Market>,
    /// Each group with its own types on sale: those without GPUs, then by the price of work.
    by_price: Vec<(usize, Market)>,
}

impl Markets {
    pub fn new(market: &Market, types: &[NodeType], groups: &[Group]) -> Self {
        if groups.len() == 1 {
            return Self::default();
        }
        let selling = |group: Option<usize>| {
            let mut market = market.clone();
            for (offer, kind) in market.offers.iter_mut().zip(types) {
                if Some(kind.group) != group {
                    (offer.min_workers, offer.max_workers) = (0, 0);
                }
            }
            market
        };
        let price_of_work = |group: usize| {
            let with_gpus =
                types.iter().filter(|kind| kind.group == group && kind.capacity.gpus > 0);
            let prices = with_gpus.map(|kind| kind.price as f64 / f64::from(kind.capacity.gpus));
            prices.reduce(f64::min).map_or(-1.0, |price| price / groups[group].speed)
        };
        let mut by_price: Vec<_> = (0..groups.len()).map(|at| (at, selling(Some(at)))).collect();
        by_price.sort_by(|a, b| price_of_work(a.0).total_cmp(&price_of_work(b.0)));
        Self { closed: Some(selling(None)), by_price }
    }
}

impl Site<'_> {
    /// A job goes to nodes that there are, in any group, before any is bought for it. It then gets
    /// the cheapest group that it accepts and whose limits allow it.
    pub fn decide_by_group(&self, jobs: &[&Needs]) -> Decision {
        let Markets { closed, by_price } = &self.config.markets;
        let closed = closed.as_ref().expect("there are several groups");
        let mut group_of = vec![None; jobs.len()];
        for group in 0..self.config.groups.len() {
            self.decide_in(group, closed, self.stocks, jobs, &mut group_of);
        }
        // The limit on all nodes keeps room for the minimums of the groups that come later.
        let at_least = |(stock, kind): (&Stock, &NodeType)| Stock {
            booting: stock.booting + kind.min_workers.saturating_sub(stock.total()),
            ..*stock
        };
        let types = &self.config.types;
        let mut stocks: Vec<Stock> = self.stocks.iter().zip(types).map(at_least).collect();
        let mut all = Decision::default();
        for (group, market) in by_price {
            for kind in (0..types.len()).filter(|&kind| types[kind].group == *group) {
                stocks[kind] = self.stocks[kind];
            }
            let decision = self.decide_in(*group, market, &stocks, jobs, &mut group_of);
            for &kind in decision.launches.iter().chain(&decision.delayed) {
                stocks[kind].booting += 1;
            }
            all.launches.extend(decision.launches);
            all.occupied.extend(decision.occupied);
        }
        all.occupied.sort_unstable();
        all.uncovered = (0..jobs.len()).filter(|&job| group_of[job].is_none()).collect();
        all
    }

    /// Plans for the jobs that `group_of` has in the group, then for those that it has in none.
    /// Notes there which of them are covered.
    fn decide_in(
        &self,
        group: usize,
        market: &Market,
        stocks: &[Stock],
        jobs: &[&Needs],
        group_of: &mut [Option<usize>],
    ) -> Decision {
        let mut listed: Vec<(usize, &Bundles)> = Vec::new();
        for place in [Some(group), None] {
            let there = (0..jobs.len()).filter(|&job| group_of[job] == place);
            listed.extend(there.filter_map(|job| Some((job, jobs[job][group].as_ref()?))));
        }
        let nodes: Vec<usize> =
            (0..self.free.len()).filter(|&at| self.groups[at] == group).collect();
        let free: Vec<_> = nodes.iter().map(|&at| self.free[at].clone()).collect();
        let gangs: Vec<&Bundles> = listed.iter().map(|&(_, bundles)| bundles).collect();
        let mut decision = Self::decide_on(market, stocks, &free, &gangs);
        for (at, &(job, _)) in listed.iter().enumerate() {
            group_of[job] = decision.uncovered.binary_search(&at).is_err().then_some(group);
        }
        for node in &mut decision.occupied {
            *node = nodes[*node];
        }
        decision
    }
}
