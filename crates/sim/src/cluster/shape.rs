//! The nodes and switches of a cluster.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::{NodeId, Resources};
use crate::Request;

/// Equal nodes with one type of GPU. A job runs within one group.
#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    /// `None` for the only group of a cluster that names none.
    pub name: Option<Arc<str>>,
    pub nodes: Range<u32>,
    /// What each node has.
    pub node: Resources,
    pub gpu_type: Option<Arc<str>>,
    /// How many times as fast as its trace says a job runs here.
    pub speed: f64,
}

impl Group {
    pub fn allows(&self, request: &Request) -> bool {
        request.accepts(self.gpu_type.as_deref())
    }

    pub fn total_gpus(&self) -> u32 {
        self.nodes.len() as u32 * self.node.gpus
    }
}

/// The nodes that a file lists. A spec may change the groups by their names, and add others.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedCluster {
    /// The parameter that names the file.
    pub key: &'static str,
    /// Each has a name of its own. CPUs and memory that the file leaves out are unlimited.
    pub groups: Vec<Group>,
}

/// Groups of nodes under switches. Node `n` is under switch `n / nodes_per_switch`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shape {
    pub nodes: u32,
    pub nodes_per_switch: u32,
    /// The most that any node has of each resource.
    pub node: Resources,
    /// At least one, in the order of their nodes.
    pub groups: Vec<Group>,
    /// The workload has rates of its own for the GPUs of some group.
    pub(crate) has_measured_speeds: bool,
}

impl Shape {
    /// `groups` cover the nodes from 0 on, in order.
    pub fn new(groups: Vec<Group>, nodes_per_switch: u32) -> Self {
        Self {
            nodes: groups.last().map_or(0, |group| group.nodes.end),
            nodes_per_switch,
            node: groups.iter().map(|group| group.node).fold(Resources::default(), Resources::max),
            groups,
            has_measured_speeds: false,
        }
    }

    pub fn uniform(nodes: u32, nodes_per_switch: u32, node: Resources) -> Self {
        let group = Group { name: None, nodes: 0..nodes, node, gpu_type: None, speed: 1.0 };
        Self::new(vec![group], nodes_per_switch)
    }

    /// A cluster of just one group's nodes, with as many under a switch as the group has at best.
    pub fn of_group(&self, group: &Group) -> Self {
        let Range { start, end } = group.nodes;
        let under_first = self.nodes_under(self.switch_of(start)).end.min(end) - start;
        let under_second = (end - start - under_first).min(self.nodes_per_switch);
        Self::uniform(end - start, under_first.max(under_second), group.node)
    }

    /// The same groups, before any node is rented.
    pub(crate) fn without_nodes(&self) -> Self {
        let mut shape = Self { nodes: 0, ..self.clone() };
        for group in &mut shape.groups {
            group.nodes = 0..0;
        }
        shape
    }

    /// The position in [`Self::groups`].
    pub fn group_of(&self, node: NodeId) -> usize {
        self.groups.partition_point(|group| group.nodes.end <= node.0)
    }

    pub fn total_gpus(&self) -> u32 {
        self.groups.iter().map(Group::total_gpus).sum()
    }

    pub fn switches(&self) -> u32 {
        self.nodes.div_ceil(self.nodes_per_switch).max(1)
    }

    /// Those of the groups that have GPUs, some more than once.
    pub fn gpu_types(&self) -> impl Iterator<Item = &Arc<str>> {
        let with_gpus = self.groups.iter().filter(|group| group.node.gpus > 0);
        with_gpus.filter_map(|group| group.gpu_type.as_ref())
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

    /// Whether no node limits CPUs or memory.
    pub fn is_unlimited(&self) -> bool {
        self.groups.iter().all(|group| group.node.is_unlimited())
    }

    /// Whether any group runs jobs faster or slower than their trace says.
    pub fn has_speeds(&self) -> bool {
        self.has_measured_speeds || self.groups.iter().any(|group| group.speed != 1.0)
    }

    /// Over all GPUs.
    pub(crate) fn mean_speed(&self) -> f64 {
        if !self.has_speeds() {
            return 1.0;
        }
        let of =
            |group: &Group| group.speed * group.nodes.len() as f64 * f64::from(group.node.gpus);
        self.groups.iter().map(of).sum::<f64>() / f64::from(self.total_gpus())
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, group) in self.groups.iter().enumerate() {
            let nodes = group.nodes.len();
            write!(f, "{}{nodes} ", if index == 0 { "" } else { "; " })?;
            if let Some(name) = &group.name {
                write!(f, "`{name}` ")?;
            }
            write!(f, "node{} of {}", if nodes == 1 { "" } else { "s" }, group.node)?;
        }
        if self.switches() > 1 {
            write!(f, ", {} per switch", self.nodes_per_switch)?;
        }
        Ok(())
    }
}
