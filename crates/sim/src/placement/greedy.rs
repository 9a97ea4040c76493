//! `greedy`: keeps the highest node load low.
//!
//! The Tiresias simulator states that goal but has no working rule for it; this is a deterministic
//! approximation. Switches are ignored, and every tie that is left goes to the first node.

use std::cmp::Reverse;

use super::draft::{Draft, holds_spread_tasks};
use super::{Demand, Layout, Placement, PlacementDef, PlacementPlan};
use crate::cluster::{Cluster, NodeId, Resources, Shape, traffic};

pub(super) static GREEDY: PlacementDef =
    PlacementDef::new("greedy", "Keeps the highest node traffic low.", |_| {
        let can_hold = |shape: &Shape, gpus| {
            shape.node.covers(Resources::pair(gpus) * gpus) || holds_spread_tasks(shape, gpus)
        };
        Ok(PlacementPlan::new(Greedy::default).can_hold(can_hold).scatters().reads_footprints())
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
        self.open_nodes.clear();
        self.open_nodes.extend(
            cluster.all().map(NodeId).filter(|&node| cluster.free(node).covers(Resources::WORKER)),
        );
        for _ in 0..demand.gpus {
            let with_room = self
                .open_nodes
                .iter()
                .filter(|&&node| self.draft.free(cluster, node).covers(Resources::WORKER));
            let node = *with_room.min_by_key(|node| self.loads[node.index()])?;
            self.draft.take(node, Resources::WORKER);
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
        let server = Resources::server(demand.gpus);
        let mut shards: Vec<(usize, u64)> =
            traffic::shards(demand.model, demand.gpus).into_iter().enumerate().collect();
        shards.sort_by_key(|&(_, size)| Reverse(size));
        layout.servers.resize(shards.len(), NodeId(0));
        for (number, size) in shards {
            let change = |node: NodeId| {
                size as i64 * (i64::from(demand.gpus) - 2 * i64::from(self.draft.workers(node)))
            };
            let mut with_room = cluster
                .all()
                .map(NodeId)
                .filter(|&node| self.draft.free(cluster, node).covers(server));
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
        if let Some(node) =
            least_loaded_with_room(cluster, Resources::pair(demand.gpus) * demand.gpus)
        {
            layout.add_workers(node, demand.gpus);
            return true;
        }
        self.draft.begin(cluster);
        self.loads.clear();
        self.loads.extend(cluster.all().map(|node| cluster.load_tenths(NodeId(node)) as i64));
        self.place_workers(demand, cluster, layout)
            .and_then(|()| self.place_servers(demand, cluster, layout))
            .is_some()
    }

    fn refusals_are_final(&self, shape: &Shape) -> bool {
        shape.is_unlimited()
    }
}
