//! The nodes in Slurm's order, and when each is due to get back what its jobs hold.
//!
//! The engine's ledger checks every start. This is the controller's view of it, which lags behind
//! an end until the controller has heard of it, and knows the jobs' time limits.

use std::sync::Arc;

use smallvec::SmallVec;

use super::timers::NEVER_S;
use crate::cluster::{NodeId, Resources, Shape};
use crate::collections::Bits;
use crate::slurm::Site;

/// In place of no limit, so that sums over all nodes cannot overflow.
const AMPLE: Resources =
    Resources { gpus: u32::MAX, cpu_thousandths: 1 << 32, memory_tenths: 1 << 43 };

#[derive(Clone, Copy, Debug)]
pub(super) struct Node {
    pub id: NodeId,
    pub capacity: Resources,
    /// CPUs are booked in multiples of this many thousandths.
    pub core: u64,
    pub weight: u32,
    /// Position in [`Nodes::labels`].
    pub group: u32,
    /// Partitions that share nodes, directly or through others, are one island.
    pub island: u32,
    pub is_down: bool,
}

/// What jobs can ask of a group's nodes by name.
#[derive(Debug, Default)]
pub(super) struct Labels {
    pub gpu_types: Vec<Arc<str>>,
    pub features: Vec<Arc<str>>,
}

/// A running job on one node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Resident {
    pub limit_s: i64,
    pub run: u32,
    pub route: u32,
    pub held: Resources,
}

/// When a running job is due to leave one node.
#[derive(Clone, Copy, Debug)]
pub(super) struct Release {
    pub limit_s: i64,
    pub run: u32,
    pub node: u32,
    /// What the node then has free, so that a sweep can pass over it without looking at the node.
    pub free: Coarse,
}

/// Resources in half the space. An amount that covers another does so here too.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Coarse([u32; 3]);

impl Coarse {
    #[inline]
    pub fn of(resources: Resources) -> Self {
        let small = |amount: u64| amount.min(u32::MAX.into()) as u32;
        Self([
            resources.gpus,
            small(resources.cpu_thousandths),
            small(resources.memory_tenths >> 8),
        ])
    }

    #[inline]
    pub fn covers(self, Self(need): Self) -> bool {
        (self.0[0] >= need[0]) & (self.0[1] >= need[1]) & (self.0[2] >= need[2])
    }
}

/// Where a resident's release is, or belongs.
fn locate(releases: &[Release], node: u32, resident: &Resident) -> Result<usize, usize> {
    releases.binary_search_by_key(&(resident.limit_s, resident.run, node), |it| {
        (it.limit_s, it.run, it.node)
    })
}

pub(super) struct Nodes {
    pub all: Vec<Node>,
    pub labels: Vec<Labels>,
    pub free: Vec<Resources>,
    /// The nodes of each partition.
    pub partitions: Vec<Bits>,
    pub island_of_partition: Vec<u32>,
    /// By island, in ascending order. Jobs with no time limit are left out.
    pub releases: Vec<Vec<Release>>,
    pub residents: Vec<SmallVec<[Resident; 1]>>,
    /// By the engine's number.
    places: Vec<u32>,
    /// The latest nodes to have changed, and how many changes came before those.
    changes: Vec<u32>,
    forgotten_changes: u64,
}

impl Nodes {
    pub fn new(site: &Site, shape: &Shape) -> Self {
        let conf = &site.conf;
        let listed = site.conf.ranks();
        let mut labels = Vec::new();
        let mut ranked = Vec::with_capacity(shape.nodes as usize);
        for (index, group) in (0..).zip(&shape.groups) {
            let line = group.name.as_ref().and_then(|name| conf.lines.get(name));
            let ranks = group.name.as_deref().and_then(|name| listed.get(name)).copied();
            let mut node = Node {
                id: NodeId(0),
                capacity: group.node.min(AMPLE),
                core: 1,
                weight: line.map_or(1, |line| line.weight),
                group: index,
                island: 0,
                is_down: false,
            };
            let mut gpu_types = Vec::from_iter(group.gpu_type.clone());
            if let (Some(line), Some(_)) = (line, ranks) {
                let threads = if conf.config.books_cores { line.cpus_per_core() } else { 1 };
                node.core = u64::from(threads) * Resources::PER_CPU;
                if group.node.memory_tenths == Resources::UNLIMITED {
                    node.capacity.memory_tenths = line.memory_mib() * 10;
                }
                if line.gpu_types.first() == gpu_types.first() {
                    gpu_types.clone_from(&line.gpu_types);
                }
            }
            let features = line.map(|line| line.features.clone()).unwrap_or_default();
            labels.push(Labels { gpu_types, features });
            // Nodes that a spec adds to a line follow its last one, in order and in partitions.
            for (offset, id) in group.nodes.clone().enumerate() {
                let rank = ranks.map(|ranks| ranks[offset.min(ranks.len() - 1)]);
                ranked.push((rank, Node { id: NodeId(id), ..node }));
            }
        }
        ranked.sort_by_key(|&(rank, _)| rank.unwrap_or(u32::MAX));

        let mut partitions = Vec::new();
        for partition in &conf.partitions {
            partitions.push(Bits::of(ranked.len(), |place| {
                let (rank, node) = ranked[place as usize];
                partition.members.has(shape.groups[node.group as usize].name.as_ref(), rank)
            }));
        }
        let mut all: Vec<Node> = ranked.into_iter().map(|(_, node)| node).collect();
        let island_of_partition = islands(&partitions);
        for (nodes, &island) in partitions.iter().zip(&island_of_partition) {
            for node in nodes.iter() {
                all[node as usize].island = island;
            }
        }
        let mut places = vec![0; all.len()];
        for (place, node) in (0..).zip(&all) {
            places[node.id.index()] = place;
        }
        Self {
            free: all.iter().map(|node| node.capacity).collect(),
            residents: vec![SmallVec::new(); all.len()],
            releases: vec![Vec::new(); partitions.len()],
            all,
            labels,
            partitions,
            island_of_partition,
            places,
            changes: Vec::new(),
            forgotten_changes: 0,
        }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub fn take(&mut self, node: u32, resident: Resident) {
        let index = node as usize;
        self.free[index] = self.free[index] - resident.held;
        self.residents[index].push(resident);
        let releases = &mut self.releases[self.all[index].island as usize];
        if resident.limit_s < NEVER_S
            && let Err(at) = locate(releases, node, &resident)
        {
            let Resident { limit_s, run, .. } = resident;
            releases.insert(at, Release { limit_s, run, node, free: Coarse::default() });
        }
        self.update_releases(node, resident.limit_s);
        self.note_change(node);
    }

    /// A job that comes or goes changes what is free before its limit, and its own release.
    fn update_releases(&mut self, node: u32, until_s: i64) {
        let island = self.all[node as usize].island as usize;
        for resident in self.residents[node as usize].iter().filter(|it| it.limit_s <= until_s) {
            if let Ok(at) = locate(&self.releases[island], node, resident) {
                let free = self.free_without(node, |other| other.limit_s <= resident.limit_s);
                self.releases[island][at].free = Coarse::of(free);
            }
        }
    }

    pub fn give_back(&mut self, node: u32, run: u32) -> Resident {
        let index = node as usize;
        let position = self.residents[index].iter().position(|resident| resident.run == run);
        let resident = self.residents[index].swap_remove(position.expect("a run is on its nodes"));
        self.free[index] = self.free[index] + resident.held;
        let releases = &mut self.releases[self.all[index].island as usize];
        if let Ok(at) = locate(releases, node, &resident) {
            releases.remove(at);
        }
        self.update_releases(node, resident.limit_s);
        self.note_change(node);
        resident
    }

    pub fn set_down(&mut self, id: NodeId, is_down: bool) {
        let node = self.places[id.index()];
        self.all[node as usize].is_down = is_down;
        self.note_change(node);
    }

    /// What a node has free without the jobs that are `gone`.
    #[inline(always)]
    pub fn free_without(&self, node: u32, gone: impl Fn(&Resident) -> bool) -> Resources {
        let mut free = self.free[node as usize];
        for resident in &self.residents[node as usize] {
            if gone(resident) {
                free = free + resident.held;
            }
        }
        free
    }

    /// The number of changes so far.
    #[inline]
    pub fn version(&self) -> u64 {
        self.forgotten_changes + self.changes.len() as u64
    }

    /// The nodes that have changed since `version`. `None` when it is quicker to look at all.
    pub fn changed_since(&self, version: u64) -> Option<&[u32]> {
        let since = &self.changes[version.checked_sub(self.forgotten_changes)? as usize..];
        (since.len() <= self.count()).then_some(since)
    }

    fn note_change(&mut self, node: u32) {
        if self.changes.len() == 2 * self.count() {
            self.changes.drain(..self.all.len());
            self.forgotten_changes += self.count() as u64;
        }
        self.changes.push(node);
    }
}

/// For each partition, the first partition of its island.
fn islands(partitions: &[Bits]) -> Vec<u32> {
    let mut islands: Vec<u32> = (0..partitions.len() as u32).collect();
    for later in 0..partitions.len() {
        for earlier in 0..later {
            let a = islands[earlier];
            let b = islands[later];
            if a != b && partitions[earlier].meets(&partitions[later]) {
                for island in islands.iter_mut().filter(|island| **island == a.max(b)) {
                    *island = a.min(b);
                }
            }
        }
    }
    islands
}
