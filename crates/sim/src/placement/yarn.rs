//! `yarn`: as few nodes as possible, the first that fit, under one switch (Tiresias, NSDI 2019).

use std::ops::Range;

use super::{Counting, Demand, Layout, Placement, PlacementDef, PlacementPlan, Tasks};
use crate::cluster::{Cluster, NodeId, Resources, Shape};

pub(super) static YARN: PlacementDef =
    PlacementDef::new("yarn", "The fewest nodes under one switch, the first that fit.", |_| {
        Ok(plan::<FirstFit>())
    })
    .version(2);

/// The two choices in which the consolidating placements differ.
pub(super) trait NodeChoice: Default + 'static {
    /// The node for a job that needs only one.
    fn single(cluster: &Cluster, need: &Resources) -> Option<NodeId>;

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
    fn single(cluster: &Cluster, need: &Resources) -> Option<NodeId> {
        cluster.with_room(*need, cluster.all()).next()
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
    let plan = PlacementPlan::new(Consolidating::<C>::default).can_hold(can_hold);
    PlacementPlan { counting: Counting::WhileSizesPack, ..plan }
}

pub(super) fn can_hold(shape: &Shape, tasks: &Tasks) -> bool {
    if tasks.gpus() <= shape.node.gpus {
        return shape.node.covers(tasks.on_one_node);
    }
    let per_node = tasks.workers_within(shape.node.gpus);
    per_node > 0
        && tasks.workers.div_ceil(per_node) <= shape.nodes_per_switch.min(shape.nodes)
        && tasks.only_gpus_bind(shape.node)
}

#[derive(Default)]
pub(super) struct Consolidating<C>(C);

impl<C: NodeChoice> Placement for Consolidating<C> {
    #[inline]
    fn place(&mut self, demand: &Demand, cluster: &Cluster, layout: &mut Layout) -> bool {
        if demand.gpus > cluster.gpus_per_node() {
            return place_on_several::<C>(demand.tasks, cluster, layout);
        }
        let Some(node) = C::single(cluster, &demand.tasks.on_one_node) else { return false };
        layout.add_workers(node, demand.tasks.workers);
        true
    }

    fn refusals_are_final(&self, _: &Shape) -> bool {
        true
    }
}

#[cold]
#[inline(never)]
fn place_on_several<C: NodeChoice>(tasks: &Tasks, cluster: &Cluster, layout: &mut Layout) -> bool {
    let whole = tasks.workers / tasks.workers_within(cluster.gpus_per_node());
    let mut switches = cluster.switches();
    while let Some(switch) = cluster.switch_with_whole_nodes(whole, switches.start)
        && switch < switches.end
    {
        if place_under::<C>(cluster.under_switch(switch), tasks, cluster, layout) {
            return true;
        }
        layout.clear();
        switches.start = switch + 1;
    }
    false
}

fn place_under<C: NodeChoice>(
    switch: Range<u32>,
    tasks: &Tasks,
    cluster: &Cluster,
    layout: &mut Layout,
) -> bool {
    let pair = tasks.pair();
    let per_node = tasks.workers_within(cluster.gpus_per_node());
    let whole = (tasks.workers / per_node) as usize;
    let rest = tasks.workers % per_node;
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
