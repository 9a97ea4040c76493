//! The size and topology of a cluster, and its parameters.

use std::fmt;
use std::ops::Range;

use super::Resources;
use crate::config::{Decl, Identity, Kind, Param, Settings};

pub(crate) const MOST_NODES: u32 = 1_000_000;
pub(crate) const MOST_GPUS_PER_NODE: u32 = 1024;
pub(crate) const CPUS: Kind = Kind::Int { min: 1, max: 1_000_000 };
pub(crate) const MEMORY: Kind = Kind::between(0.1, 1e9);

static NODES: Param<u32> = Param::count("cluster.nodes", (1, MOST_NODES), 8, "Number of nodes.");
static GPUS_PER_NODE: Param<u32> =
    Param::count("cluster.gpus_per_node", (1, MOST_GPUS_PER_NODE), 8, "GPUs on each node.");
static NODES_PER_SWITCH: Param<Option<u32>> = Param::optional(
    "cluster.nodes_per_switch",
    Kind::Int { min: 1, max: MOST_NODES as i64 },
    "all",
    "Nodes under each switch. The last switch may be partly filled.",
);
static CPUS_PER_NODE: Param<Option<u32>> = Param::limit(
    "cluster.cpus_per_node",
    CPUS,
    "CPUs on each node. A worker needs 2 and a parameter server 4.",
);
static MEMORY_GB: Param<Option<f64>> = Param::limit(
    "cluster.memory_gb",
    MEMORY,
    "Memory on each node. A worker needs 5 GB, and a parameter server of a job with g GPUs 6 + 0.1 g.",
);

pub(crate) static PARAMS: &[&Decl] = &[
    &NODES.decl,
    &GPUS_PER_NODE.decl,
    &NODES_PER_SWITCH.decl,
    &CPUS_PER_NODE.decl,
    &MEMORY_GB.decl,
];

/// Equal nodes under switches. Node `n` is under switch `n / nodes_per_switch`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Shape {
    pub nodes: u32,
    pub nodes_per_switch: u32,
    /// What a whole node has.
    pub node: Resources,
}

impl Shape {
    /// Reads the numbers of nodes and GPUs alone, for runs that look at nothing else.
    pub(crate) fn read_size(settings: &mut Settings) -> Self {
        let nodes = settings.get(&NODES);
        let gpus = settings.get(&GPUS_PER_NODE);
        Self { nodes, nodes_per_switch: nodes, node: Resources::of_node(gpus, None, None) }
    }

    pub(crate) fn read(settings: &mut Settings) -> Self {
        let mut shape = Self::read_size(settings);
        match settings.get(&NODES_PER_SWITCH) {
            Some(nodes) if nodes < shape.nodes => shape.nodes_per_switch = nodes,
            Some(_) => settings.pin(NODES_PER_SWITCH.decl.name, Identity::Default),
            None => {}
        }
        let (cpus, memory_gb) = (settings.get(&CPUS_PER_NODE), settings.get(&MEMORY_GB));
        shape.node = Resources::of_node(shape.node.gpus, cpus, memory_gb);
        shape
    }

    pub fn total_gpus(&self) -> u32 {
        self.nodes * self.node.gpus
    }

    pub fn switches(&self) -> u32 {
        self.nodes.div_ceil(self.nodes_per_switch).max(1)
    }

    #[inline]
    pub fn switch_of(&self, node: u32) -> u32 {
        if node < self.nodes_per_switch { 0 } else { node / self.nodes_per_switch }
    }

    #[inline]
    pub fn nodes_under(&self, switch: u32) -> Range<u32> {
        let first = switch * self.nodes_per_switch;
        first..self.nodes.min(first.saturating_add(self.nodes_per_switch))
    }

    /// Whether a node full of jobs of up to `gpus` GPUs, each worker beside its server, still has
    /// enough CPUs and memory.
    pub fn only_gpus_bind(&self, gpus: u32) -> bool {
        self.node.covers(Resources::pair(gpus) * self.node.gpus)
    }

    pub fn is_unlimited(&self) -> bool {
        self.node.cpus == Resources::UNLIMITED && self.node.memory_tenths == Resources::UNLIMITED
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = |count: u32| if count == 1 { "" } else { "s" };
        let (nodes, gpus) = (self.nodes, self.node.gpus);
        write!(f, "{nodes} node{} of {gpus} GPU{}", plural(nodes), plural(gpus))?;
        if self.node.cpus != Resources::UNLIMITED {
            write!(f, ", {} CPUs", self.node.cpus)?;
        }
        if self.node.memory_tenths != Resources::UNLIMITED {
            write!(f, ", {} GB", self.node.memory_tenths as f64 / 10.0)?;
        }
        if self.switches() > 1 {
            write!(f, ", {} per switch", self.nodes_per_switch)?;
        }
        Ok(())
    }
}
