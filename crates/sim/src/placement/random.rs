//! `random`: each task on the first node with room after a random one (Tiresias, NSDI 2019).
//!
//! Unlike the original it charges memory, and draws from the run's seed.

use super::draft::{Draft, holds_spread_tasks};
use super::{Demand, Layout, Placement, PlacementDef, PlacementPlan};
use crate::cluster::{Cluster, NodeId, Resources, Shape};
use crate::random::Stream;

pub(super) static RANDOM: PlacementDef =
    PlacementDef::new("random", "Each worker and server on a random node.", |settings| {
        let seed = settings.seed();
        Ok(PlacementPlan::new(move || Random {
            random: Stream::new(seed, "placement"),
            draft: Draft::default(),
        })
        .can_hold(holds_spread_tasks)
        .scatters())
    });

struct Random {
    random: Stream,
    draft: Draft,
}

impl Random {
    fn place_task(&mut self, task: Resources, cluster: &Cluster) -> Option<NodeId> {
        let nodes = cluster.shape().nodes;
        let first = self.random.below(nodes as usize) as u32;
        let mut walk = [first..nodes, 0..first].into_iter();
        let has_room = |node: &NodeId| self.draft.free(cluster, *node).covers(task);
        let node = if task.gpus > 0 {
            walk.find_map(|range| cluster.with_room(task, range).find(has_room))
        } else {
            walk.find_map(|range| range.map(NodeId).find(has_room))
        }?;
        self.draft.take(node, task);
        Some(node)
    }
}

impl Placement for Random {
    fn place(&mut self, demand: &Demand, cluster: &Cluster, layout: &mut Layout) -> bool {
        self.draft.begin(cluster);
        let servers = if demand.gpus > 1 { demand.gpus } else { 0 };
        (0..demand.gpus).all(|_| {
            self.place_task(Resources::WORKER, cluster)
                .map(|node| layout.add_workers(node, 1))
                .is_some()
        }) && (0..servers).all(|_| {
            self.place_task(Resources::server(demand.gpus), cluster)
                .map(|node| layout.add_server(node))
                .is_some()
        })
    }

    fn refusals_are_final(&self, shape: &Shape) -> bool {
        shape.is_unlimited()
    }
}
