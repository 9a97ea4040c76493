//! The `cluster` table of a spec.

use std::sync::Arc;

use super::{Group, Resources, Shape};
use crate::config::{ConfigError, Decl, Identity, Kind, Param, Settings};

pub(crate) const MAX_NODES: u32 = 1_000_000;
pub(crate) const MAX_GPUS_PER_NODE: u32 = 1024;
pub(crate) const CPUS: Kind = Kind::Int { min: 1, max: 1_000_000 };
pub(crate) const MEMORY: Kind = Kind::between(0.1, 1e9);
const MAX_GROUPS: usize = 10_000;
const GROUPS: &str = "cluster.groups";

static NODES: Param<u32> = Param::count("cluster.nodes", (1, MAX_NODES), 8, "Number of nodes.");
static GPUS_PER_NODE: Param<u32> =
    Param::count("cluster.gpus_per_node", (1, MAX_GPUS_PER_NODE), 8, "GPUs on each node.");
static NODES_PER_SWITCH: Param<Option<u32>> = Param::optional(
    "cluster.nodes_per_switch",
    Kind::Int { min: 1, max: MAX_NODES as i64 },
    "all",
    "Nodes under each switch. The last switch may be partly filled.",
);
static CPUS_PER_NODE: Param<Option<u32>> = Param::limit(
    "cluster.cpus_per_node",
    CPUS,
    "CPUs on each node. `workload.demand` says what jobs need.",
);
static MEMORY_GB: Param<Option<f64>> = Param::limit(
    "cluster.memory_gb",
    MEMORY,
    "Memory on each node. `workload.demand` says what jobs need.",
);

static GROUP_NODES: Param<Option<u32>> = Param::optional(
    "cluster.groups.*.nodes",
    Kind::Int { min: 0, max: MAX_NODES as i64 },
    "required",
    "The number of equal nodes in a group. Groups replace `cluster.nodes`, and are numbered in the order of their names.",
);
static GROUP_GPUS: Param<Option<u32>> = Param::optional(
    "cluster.groups.*.gpus",
    Kind::Int { min: 0, max: MAX_GPUS_PER_NODE as i64 },
    "cluster.gpus_per_node",
    "GPUs on each node of the group.",
);
static GROUP_GPU_TYPE: Param<Option<Arc<str>>> = Param::optional(
    "cluster.groups.*.gpu_type",
    Kind::Text,
    "the group's name",
    "The name by which jobs ask for the group's GPUs.",
);
static GROUP_CPUS: Param<Option<u32>> = Param::optional(
    "cluster.groups.*.cpus",
    CPUS,
    "cluster.cpus_per_node",
    "CPUs on each node of the group.",
);
static GROUP_MEMORY_GB: Param<Option<f64>> = Param::optional(
    "cluster.groups.*.memory_gb",
    MEMORY,
    "cluster.memory_gb",
    "Memory on each node of the group.",
);
static GROUP_SPEED: Param<f64> = Param::float(
    "cluster.groups.*.speed",
    Kind::between(1e-3, 1e3),
    1.0,
    "How many times as fast as its trace says a job computes in the group.",
);

pub(crate) static PARAMS: &[&Decl] = &[
    &NODES.decl,
    &GPUS_PER_NODE.decl,
    &NODES_PER_SWITCH.decl,
    &CPUS_PER_NODE.decl,
    &MEMORY_GB.decl,
    &GROUP_NODES.decl,
    &GROUP_GPUS.decl,
    &GROUP_GPU_TYPE.decl,
    &GROUP_CPUS.decl,
    &GROUP_MEMORY_GB.decl,
    &GROUP_SPEED.decl,
];

impl Shape {
    /// The fixed cluster that the settings describe.
    pub fn read(settings: &mut Settings) -> Result<Self, ConfigError> {
        let mut shape = read_groups(settings, true)?;
        match settings.get(&NODES_PER_SWITCH) {
            Some(nodes) if nodes < shape.nodes => shape.nodes_per_switch = nodes,
            Some(_) => settings.pin(NODES_PER_SWITCH.decl.name, Identity::Default),
            None => {}
        }
        Ok(shape)
    }

    /// Leaves switches, GPU types, CPUs and memory unread, for runs that only count GPUs.
    pub(crate) fn read_size(settings: &mut Settings) -> Result<Self, ConfigError> {
        read_groups(settings, false)
    }

    /// The parameters that give the cluster its size.
    pub(crate) fn keys(&self) -> Vec<String> {
        let mut keys = Vec::new();
        for decl in PARAMS {
            if decl.name.starts_with(GROUPS) {
                let names = self.groups.iter().filter_map(|group| group.name.as_deref());
                keys.extend(names.map(|name| decl.key_in(name)));
            } else {
                keys.push(decl.name.to_owned());
            }
        }
        keys
    }
}

fn read_groups(settings: &mut Settings, on_nodes: bool) -> Result<Shape, ConfigError> {
    let names = settings.entries(GROUPS);
    if names.is_empty() {
        let nodes = settings.get(&NODES);
        let gpus = settings.get(&GPUS_PER_NODE);
        let cpus = on_nodes.then(|| settings.get(&CPUS_PER_NODE)).flatten();
        let memory_gb = on_nodes.then(|| settings.get(&MEMORY_GB)).flatten();
        return Ok(Shape::uniform(nodes, nodes, Resources::of_node(gpus, cpus, memory_gb)));
    }
    let first_key = GROUP_NODES.decl.key_in(names[0]);
    if settings.peek(NODES.decl.name).is_some() {
        let message = "the groups give the number of nodes, so leave `cluster.nodes` out";
        return Err(ConfigError::new(&[NODES.decl.name, &first_key], message));
    }
    if names.len() > MAX_GROUPS {
        return Err(ConfigError::new(
            &[&first_key],
            format!("a cluster has at most {MAX_GROUPS} groups"),
        ));
    }
    let mut groups = Vec::new();
    let mut total = 0;
    for name in names {
        let key = GROUP_NODES.decl.key_in(name);
        let Some(nodes) = settings.get_in(&GROUP_NODES, name) else {
            let fields = PARAMS.iter().filter(|decl| decl.name.starts_with(GROUPS));
            let keys = fields.map(|decl| decl.key_in(name)).collect();
            return Err(ConfigError::blaming(keys, format!("the group `{name}` has no `nodes`")));
        };
        if total + nodes > MAX_NODES {
            let message = format!("the groups have more than {MAX_NODES} nodes in all");
            return Err(ConfigError::new(&[&key], message));
        }
        if nodes > 0 {
            groups.push(read_group(settings, name, total..total + nodes, on_nodes));
            total += nodes;
        }
    }
    if groups.iter().all(|group| group.node.gpus == 0) {
        return Err(ConfigError::new(&[&first_key], "no group has a node with GPUs").too_small());
    }
    Ok(Shape::new(groups, total))
}

fn read_group(
    settings: &mut Settings,
    name: &str,
    nodes: std::ops::Range<u32>,
    on_nodes: bool,
) -> Group {
    let gpus = settings.get_in(&GROUP_GPUS, name).unwrap_or_else(|| settings.get(&GPUS_PER_NODE));
    let mut group = Group {
        name: Some(name.into()),
        nodes,
        node: Resources::of_node(gpus, None, None),
        gpu_type: None,
        speed: settings.get_in(&GROUP_SPEED, name),
    };
    if on_nodes {
        let cpus = settings.get_in(&GROUP_CPUS, name).or_else(|| settings.get(&CPUS_PER_NODE));
        let memory_gb =
            settings.get_in(&GROUP_MEMORY_GB, name).or_else(|| settings.get(&MEMORY_GB));
        group.node = Resources::of_node(gpus, cpus, memory_gb);
        group.gpu_type = settings.get_in(&GROUP_GPU_TYPE, name).or_else(|| group.name.clone());
    }
    group
}
