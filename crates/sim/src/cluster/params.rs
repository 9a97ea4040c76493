//! The `cluster` table of a spec.

use std::sync::Arc;

use super::{Group, Resources, Shape};
use crate::config::{ConfigError, Decl, Identity, Kind, Param, Settings};

pub const MAX_NODES: u32 = 1_000_000;
pub const MAX_GPUS_PER_NODE: u32 = 1024;
pub(crate) const CPUS: Kind = Kind::Int { min: 1, max: 1_000_000 };
pub(crate) const MEMORY: Kind = Kind::between(0.1, 1e9);
pub const MAX_GROUPS: usize = 10_000;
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

pub static NODE_LIST: Param<Option<Arc<str>>> = Param::file(
    "cluster.node_list",
    "none",
    "A file with a row for each node, in place of `cluster.nodes`. Equal nodes form a group, which `cluster.groups` can change.",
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
    &NODE_LIST.decl,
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
    let listed = settings.files().cluster(settings)?;
    let listed_groups = listed.as_ref().map_or(&[][..], |listed| &listed.groups);
    let mut added = settings.entries(GROUPS);
    added.retain(|&name| listed_groups.iter().all(|group| group.name.as_deref() != Some(name)));
    if listed.is_none() && added.is_empty() {
        let nodes = settings.get(&NODES);
        let gpus = settings.get(&GPUS_PER_NODE);
        let cpus = on_nodes.then(|| settings.get(&CPUS_PER_NODE)).flatten();
        let memory_gb = on_nodes.then(|| settings.get(&MEMORY_GB)).flatten();
        return Ok(Shape::uniform(nodes, nodes, Resources::of_node(gpus, cpus, memory_gb)));
    }
    let first_key = match &listed {
        Some(listed) => listed.key.to_owned(),
        None => GROUP_NODES.decl.key_in(added[0]),
    };
    if settings.peek(NODES.decl.name).is_some() {
        let source = if listed.is_some() { "the file gives" } else { "the groups give" };
        let message = format!("{source} the number of nodes, so leave `cluster.nodes` out");
        return Err(ConfigError::new(&[NODES.decl.name, &first_key], message));
    }
    if listed_groups.len() + added.len() > MAX_GROUPS {
        return Err(ConfigError::new(
            &[&first_key],
            format!("a cluster has at most {MAX_GROUPS} groups"),
        ));
    }
    let mut groups = Vec::new();
    let mut total = 0;
    let from_file = listed_groups.iter().map(|group| (name_of(group), Some(group)));
    for (name, listed) in from_file.chain(added.into_iter().map(|name| (name, None))) {
        let key = GROUP_NODES.decl.key_in(name);
        let nodes = settings.get_in(&GROUP_NODES, name);
        let Some(nodes) = nodes.or(listed.map(|group| group.nodes.len() as u32)) else {
            return Err(lacks_nodes(name, listed_groups));
        };
        if total + nodes > MAX_NODES {
            let message = format!("the groups have more than {MAX_NODES} nodes in all");
            return Err(ConfigError::new(&[&key], message));
        }
        if nodes > 0 {
            groups.push(read_group(settings, name, listed, total..total + nodes, on_nodes));
            total += nodes;
        }
    }
    if groups.iter().all(|group| group.node.gpus == 0) {
        return Err(ConfigError::new(&[&first_key], "no group has a node with GPUs").too_small());
    }
    Ok(Shape::new(groups, total))
}

fn name_of(group: &Group) -> &str {
    group.name.as_deref().unwrap_or_default()
}

fn lacks_nodes(name: &str, listed: &[Group]) -> ConfigError {
    const NAMED: usize = 32;
    let fields = PARAMS.iter().filter(|decl| decl.name.starts_with(GROUPS));
    let mut keys: Vec<String> = fields.map(|decl| decl.key_in(name)).collect();
    keys.push(format!("{GROUPS}.{name}.price_per_hour"));
    let mut message = format!("the group `{name}` has no `nodes`");
    if !listed.is_empty() {
        let names: Vec<&str> = listed.iter().take(NAMED).map(name_of).collect();
        let more = if listed.len() > NAMED { ", ..." } else { "" };
        message += &format!(", and is none of the file's: {}{more}", names.join(", "));
    }
    ConfigError::blaming(keys, message)
}

/// Each field is the group's own in the spec, else the `listed` one, else that of all nodes.
fn read_group(
    settings: &mut Settings,
    name: &str,
    listed: Option<&Group>,
    nodes: std::ops::Range<u32>,
    on_nodes: bool,
) -> Group {
    let gpus = settings.get_in(&GROUP_GPUS, name).or(listed.map(|group| group.node.gpus));
    let gpus = gpus.unwrap_or_else(|| settings.get(&GPUS_PER_NODE));
    let mut group = Group {
        name: Some(name.into()),
        nodes,
        node: Resources::of_node(gpus, None, None),
        gpu_type: None,
        speed: settings.get_in(&GROUP_SPEED, name),
    };
    if !on_nodes {
        return group;
    }
    let stated = listed.map_or(group.node, |listed| listed.node);
    let mut cpus = settings.get_in(&GROUP_CPUS, name);
    if cpus.is_none() && stated.cpu_thousandths == Resources::UNLIMITED {
        cpus = settings.get(&CPUS_PER_NODE);
    }
    let mut memory_gb = settings.get_in(&GROUP_MEMORY_GB, name);
    if memory_gb.is_none() && stated.memory_tenths == Resources::UNLIMITED {
        memory_gb = settings.get(&MEMORY_GB);
    }
    group.node = Resources::of_node(gpus, cpus, memory_gb);
    if cpus.is_none() {
        group.node.cpu_thousandths = stated.cpu_thousandths;
    }
    if memory_gb.is_none() {
        group.node.memory_tenths = stated.memory_tenths;
    }
    group.gpu_type = settings.get_in(&GROUP_GPU_TYPE, name).or_else(|| match listed {
        Some(listed) => listed.gpu_type.clone(),
        None => group.name.clone(),
    });
    group
}
