//! `greedy`: keeps the highest node load low.
//!
//! The Tiresias simulator states that goal but has no working rule for it; this is a deterministic
//! approximation. Switches are ignored, and every tie that is left goes to the first node.

use std::cmp::Reverse;

use super::draft::{Draft, holds_spread_tasks};
use super::{Demand, Layout, Placement, PlacementDef, PlacementPlan, Tasks};
use crate::cluster::{Cluster, NodeId, Resources, Shape, traffic};

pub(super) static GREEDY: PlacementDef =
    PlacementDef::new("greedy", "Keeps the highest node traffic low.", |_| {
        let can_hold = |shape: &Shape, tasks: &Tasks| {
            shape.node.covers(tasks.pair() * tasks.workers) || holds_spread_tasks(shape, tasks)
        };
        let plan = PlacementPlan::new(Greedy::default).can_hold(can_hold);
        Ok(plan.reads_requests().reads_footprints().scatters())
    });

#[derive(Default)]
struct Greedy {
    draft: Draft,
    /// Each node's load with the job's tasks so far.
    loads: Vec<i64>,
    /// The nodes that had room for a worker when the job was offered.
    open_nodes: Vec<NodeId>,
}

impl Greedy {
    fn place_workers(
        &mut self,
        demand: &Demand,
        cluster: &Cluster,
        layout: &mut Layout,
    ) -> Option<()> {
        let size = traffic::model_size(demand.model) as i64;
        let worker = demand.tasks.worker;
        self.open_nodes.clear();
        self.open_nodes
            .extend(cluster.all().map(NodeId).filter(|&node| cluster.free(node).covers(worker)));
        for _ in 0..demand.tasks.workers {
            let with_room = self
                .open_nodes
                .iter()
                .filter(|&&node| self.draft.free(cluster, node).covers(worker));
            let node = *with_room.min_by_key(|node| self.loads[node.index()])?;
            self.draft.take(node, worker);
            self.loads[node.index()] += size;
            layout.add_workers(node, 1);
        }
        Some(())
    }

    fn place_servers(
        &mut self,
        demand: &Demand,
        cluster: &Cluster,
        layout: &mut Layout,
    ) -> Option<()> {
        let Tasks { workers, worker, server, .. } = *demand.tasks;
        let mut shards: Vec<(usize, u64)> =
            traffic::shards(demand.model, workers).into_iter().enumerate().collect();
        shards.sort_by_key(|&(_, size)| Reverse(size));
        layout.servers.resize(shards.len(), NodeId(0));
        for (number, size) in shards {
            let change = |node: NodeId| {
                let workers_here = self.draft.gpus(node) / worker.gpus;
                size as i64 * (i64::from(workers) - 2 * i64::from(workers_here))
            };
            let mut with_room = cluster
                .all()
                .map(NodeId)
                .filter(|&node| self.draft.has_room(cluster, node, server));
            let node = if size == 0 {
                with_room.next()?
            } else {
                let (highest, second) = self
                    .loads
                    .iter()
                    .fold((0, 0), |(a, b), &load| (load.max(a), load.min(a).max(b)));
                with_room.min_by_key(|&node| {
                    let load = self.loads[node.index()];
                    let elsewhere = if load == highest { second } else { highest };
                    (elsewhere.max(load + change(node)), change(node))
                })?
            };
            self.loads[node.index()] += change(node);
            self.draft.take(node, server);
            layout.servers[number] = node;
        }
        Some(())
    }
}

fn least_loaded_with_room(cluster: &Cluster, need: Resources) -> Option<NodeId> {
    let mut best: Option<NodeId> = None;
    for node in cluster.with_room(need, cluster.all()) {
        if cluster.load_tenths(node) == 0 {
            return Some(node);
        }
        if best.is_none_or(|best| cluster.load_tenths(node) < cluster.load_tenths(best)) {
            best = Some(node);
        }
    }
    best
}

impl Placement for Greedy {
    fn place(&mut self, demand: &Demand, cluster: &Cluster, layout: &mut Layout) -> bool {
        let workers = demand.tasks.workers;
        if let Some(node) = least_loaded_with_room(cluster, demand.tasks.pair() * workers) {
            layout.add_workers(node, workers);
            return true;
        }
        if workers == 1 {
            return false;
        }
        self.draft.begin(cluster);
        self.loads.clear();
        let nodes = (0..cluster.shape().nodes).map(NodeId);
        self.loads.extend(nodes.map(|node| cluster.load_tenths(node) as i64));
        self.place_workers(demand, cluster, layout)
            .and_then(|()| self.place_servers(demand, cluster, layout))
            .is_some()
    }

    fn refusals_are_final(&self, shape: &Shape) -> bool {
        shape.is_unlimited()
    }
}
