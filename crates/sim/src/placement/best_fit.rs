//! `best-fit`: the consolidating rule of the Helios simulator (Hu et al., SC 2021).

use std::ops::Range;

use super::PlacementDef;
use super::yarn::{self, NodeChoice};
use crate::cluster::{Cluster, NodeId, Resources};

pub(super) static BEST_FIT: PlacementDef = PlacementDef::new(
    "best-fit",
    "Like yarn, but a small job takes the fullest node that holds it.",
    |_| Ok(yarn::plan::<BestFit>()),
)
.version(2);

#[derive(Default)]
struct BestFit;

impl NodeChoice for BestFit {
    #[inline(always)]
    fn single(cluster: &Cluster, need: &Resources) -> Option<NodeId> {
        let shape = cluster.shape();
        let switch = if shape.nodes <= shape.nodes_per_switch {
            cluster.all()
        } else {
            first_switch_with_room(cluster, need)?
        };
        cluster.tightest(need, switch)
    }

    fn remainder(
        cluster: &Cluster,
        need: Resources,
        switch: Range<u32>,
    ) -> impl Iterator<Item = NodeId> {
        cluster.loosest_first(need, switch)
    }
}

#[cold]
#[inline(never)]
fn first_switch_with_room(cluster: &Cluster, need: &Resources) -> Option<Range<u32>> {
    let node = cluster.with_room(*need, cluster.all()).next()?;
    Some(cluster.under_switch(cluster.shape().switch_of(node.0)))
}
