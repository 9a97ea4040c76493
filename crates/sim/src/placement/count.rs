//! `count`: one counter of free GPUs for the whole cluster, as in the Tiresias simulator.

use super::{PlacementDef, PlacementPlan};

pub(super) static COUNT: PlacementDef =
    PlacementDef::new("count", "Counts free GPUs; no nodes, CPUs, memory or traffic.", |_| {
        Ok(PlacementPlan::without_nodes())
    });
