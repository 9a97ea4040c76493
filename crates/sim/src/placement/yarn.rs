//! `yarn`: as few nodes as possible, the first that fit, under one switch (Tiresias, NSDI 2019).

use std::ops::Range;

use super::{Cut, Demand, Layout, Placement, PlacementDef, PlacementPlan};
use crate::cluster::{Cluster, NodeId, Resources, Shape};

pub(super) static YARN: PlacementDef =
    PlacementDef::new("yarn", "The fewest nodes under one switch, the first that fit.", |_| {
        Ok(plan::<FirstFit>())
    });

/// The two choices in which the consolidating placements differ.
pub(super) trait NodeChoice: Default + 'static {
    /// The node for a job that needs only one.
    fn single(cluster: &Cluster, need: Resources) -> Option<NodeId>;

    /// The nodes that could take what is left of a job after its whole nodes, best first.
    fn remainder(
        cluster: &Cluster,
        need: Resources,
        switch: Range<u32>,
    ) -> impl Iterator<Item = NodeId>;
}

#[derive(Default)]
pub(super) struct FirstFit;

impl NodeChoice for FirstFit {
    #[inline]
    fn single(cluster: &Cluster, need: Resources) -> Option<NodeId> {
        cluster.with_room(need, cluster.all()).next()
    }

    fn remainder(
        cluster: &Cluster,
        need: Resources,
        switch: Range<u32>,
    ) -> impl Iterator<Item = NodeId> {
        cluster.with_room(need, switch)
    }
}

pub(super) fn plan<C: NodeChoice>() -> PlacementPlan {
    PlacementPlan {
        consolidates: true,
        cuts: [Cut::Consolidated; 2],
        ..PlacementPlan::new(Consolidating::<C>::default).can_hold(can_hold)
    }
}

pub(super) fn can_hold(shape: &Shape, gpus: u32) -> bool {
    if gpus <= shape.node.gpus {
        shape.node.covers(Resources::consolidated(gpus))
    } else {
        gpus.div_ceil(shape.node.gpus) <= shape.nodes_per_switch.min(shape.nodes)
            && shape.only_gpus_bind(gpus)
    }
}

#[derive(Default)]
pub(super) struct Consolidating<C>(C);

impl<C: NodeChoice> Placement for Consolidating<C> {
    #[inline]
    fn place(&mut self, demand: &Demand, cluster: &Cluster, layout: &mut Layout) -> bool {
        let (gpus, per_node) = (demand.gpus, cluster.shape().node.gpus);
        if gpus <= per_node {
            let Some(node) = C::single(cluster, Resources::consolidated(gpus)) else {
                return false;
            };
            layout.add_workers(node, gpus);
            layout.consolidated = true;
            return true;
        }
        place_on_several::<C>(gpus, cluster, layout)
    }

    fn refusals_are_final(&self, _: &Shape) -> bool {
        true
    }
}

#[inline(never)]
fn place_on_several<C: NodeChoice>(gpus: u32, cluster: &Cluster, layout: &mut Layout) -> bool {
    let per_node = cluster.shape().node.gpus;
    let mut from = 0;
    while let Some(switch) = cluster.switch_with_whole_nodes(gpus / per_node, from) {
        if place_under::<C>(cluster.shape().nodes_under(switch), gpus, cluster, layout) {
            return true;
        }
        layout.clear();
        from = switch + 1;
    }
    false
}

fn place_under<C: NodeChoice>(
    switch: Range<u32>,
    gpus: u32,
    cluster: &Cluster,
    layout: &mut Layout,
) -> bool {
    let (pair, per_node) = (Resources::pair(gpus), cluster.shape().node.gpus);
    let (whole, rest) = ((gpus / per_node) as usize, gpus % per_node);
    for node in cluster.with_room(pair * per_node, switch.clone()).take(whole) {
        layout.add_workers(node, per_node);
    }
    if layout.workers.len() < whole {
        return false;
    }
    if rest > 0 {
        let is_taken =
            |node: &NodeId| layout.workers.binary_search_by_key(node, |&(taken, _)| taken).is_ok();
        let Some(node) = C::remainder(cluster, pair * rest, switch).find(|node| !is_taken(node))
        else {
            return false;
        };
        layout.add_workers(node, rest);
    }
    true
}
