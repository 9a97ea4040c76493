//! The share of a node that typical pods can use, without a pass over those pods.
//!
//! The node's GPU type and free CPUs say which pods can come at all. For each such set, a table
//! counts those that fit a GPU's free share, and those that fit a number of idle GPUs.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::TypicalPods;
use crate::WHOLE_GPU;
use crate::cluster::{Group, NodeId, Shape};
use crate::placement::pod::Room;

/// Some 16 MB. A workload of very many kinds has its tables made again.
const MAX_TABLES: usize = 4096;

pub(in crate::placement) struct Usable {
    pub typical: TypicalPods,
    /// The typical pods' CPUs, in ascending order and each once.
    cpus: Vec<u64>,
    /// A group of each GPU type.
    types: Vec<Group>,
    type_of_node: Vec<u16>,
    max_gpus: u32,
    /// By GPU type, and by how many of `cpus` a node has free.
    tables: FxHashMap<(u16, u32), Takers>,
}

/// Counts of typical pods.
pub(in crate::placement) struct Takers {
    /// The fractional pods that fit each free share.
    of_share: Box<[u32]>,
    /// The pods that fit each number of idle GPUs.
    of_idle: Box<[u32]>,
}

impl Usable {
    pub fn new(typical: TypicalPods, shape: &Shape) -> Self {
        let mut cpus: Vec<u64> = typical.pods().iter().map(|pod| pod.cpu_thousandths).collect();
        cpus.sort_unstable();
        cpus.dedup();
        let mut number_of_type = BTreeMap::new();
        let mut types = Vec::new();
        let mut type_of_node = Vec::new();
        for group in &shape.groups {
            let number = *number_of_type.entry(&group.gpu_type).or_insert_with(|| {
                types.push(group.clone());
                types.len() as u16 - 1
            });
            type_of_node.resize(group.nodes.end as usize, number);
        }
        let max_gpus = shape.node.gpus;
        Self { typical, cpus, types, type_of_node, max_gpus, tables: FxHashMap::default() }
    }

    /// The pods that accept the node's GPUs, and need no more than these CPUs.
    #[inline]
    pub fn takers(&mut self, node: NodeId, cpu_thousandths: u64) -> &Takers {
        let gpu_type = self.type_of_node[node.index()];
        let level = self.cpus.partition_point(|&cpus| cpus <= cpu_thousandths);
        if self.tables.len() > MAX_TABLES {
            self.tables.clear();
        }
        self.tables.entry((gpu_type, level as u32)).or_insert_with(|| {
            let group = &self.types[usize::from(gpu_type)];
            Takers::count(&self.typical, group, cpu_thousandths, self.max_gpus)
        })
    }

    /// The usable share, summed over all typical pods.
    #[inline]
    pub fn on(&mut self, node: NodeId, room: &Room) -> u64 {
        self.takers(node, room.free.cpu_thousandths).use_of(room)
    }
}

impl Takers {
    #[cold]
    fn count(typical: &TypicalPods, group: &Group, cpu_thousandths: u64, max_gpus: u32) -> Self {
        let mut of_share = vec![0; WHOLE_GPU as usize];
        let mut of_idle = vec![0; max_gpus as usize + 1];
        for pod in typical.pods() {
            if (1..=max_gpus).contains(&pod.gpus)
                && pod.cpu_thousandths <= cpu_thousandths
                && group.allows(&pod.request)
            {
                of_idle[pod.gpus as usize] += pod.count;
                if pod.gpu_share < WHOLE_GPU {
                    of_share[pod.gpu_share as usize] += pod.count;
                }
            }
        }
        for counts in [&mut of_share, &mut of_idle] {
            for at in 1..counts.len() {
                counts[at] += counts[at - 1];
            }
        }
        Self { of_share: of_share.into(), of_idle: of_idle.into() }
    }

    /// What these pods, in all, can use of a node.
    #[inline]
    pub fn use_of(&self, room: &Room) -> u64 {
        let partial: u64 = room.partial_shares().map(|share| self.use_of_partial(share)).sum();
        partial + self.use_of_idle(room.free.gpus)
    }

    /// The same for one GPU that is not idle.
    #[inline]
    pub fn use_of_partial(&self, free_share: u32) -> u64 {
        u64::from(free_share) * u64::from(self.of_share[free_share as usize])
    }

    /// The same for all the idle GPUs of a node.
    #[inline]
    pub fn use_of_idle(&self, gpus: u32) -> u64 {
        u64::from(gpus * WHOLE_GPU) * u64::from(self.of_idle[gpus as usize])
    }
}
