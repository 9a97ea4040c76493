//! Which job holds what.

use super::pieces::{PieceBuilder, Pieces};
use crate::cluster::{Cluster, NodeId, Shape};
use crate::placement::Layout;
use crate::{JobId, Workload};

/// How closely the engine follows where jobs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Only the number of free GPUs.
    Count,
    /// Only that number, but standing for a consolidating refill of one switch with job sizes that
    /// divide each other. A job then fits exactly when enough GPUs are free, fewer than a node's
    /// worth are fragmented, and jobs that span nodes have them to themselves: every metric follows
    /// without a layout.
    Packed,
    Nodes,
}

/// A job's claim to run. A guest, or a job whose policy keeps its own books, holds no GPUs.
#[derive(Debug)]
pub(crate) struct Holding {
    pub job: JobId,
    pub gpus: u32,
    pub host: Option<JobId>,
    pub pieces: Pieces,
    /// Empty when each server is beside its worker.
    pub servers: Vec<NodeId>,
    load_tenths: u64,
    packed_peak_tenths: u64,
}

/// How far a job has ever been spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Spread {
    OneNode,
    Nodes,
    Switches,
}

pub(crate) struct Ledger {
    pub detail: Detail,
    /// Has no nodes unless `detail` is [`Detail::Nodes`].
    pub cluster: Cluster,
    pub total_gpus: u32,
    pub free_gpus: u32,
    pub total_load_tenths: u64,
    pub peak_load_tenths: u64,
    pub spreads: Vec<Spread>,
    /// Whether traffic has come or gone since the flag was last lowered.
    pub traffic_changed: bool,
    /// The first `live` are in use; the others keep their buffers for reuse.
    holdings: Vec<Holding>,
    live: usize,
    /// One more than the index of each job's holding, or 0.
    slots: Vec<u32>,
    newly_spread: Vec<JobId>,
    builder: PieceBuilder,
}

impl Ledger {
    pub fn new(shape: Shape, detail: Detail, jobs: usize) -> Self {
        Self {
            detail,
            cluster: Cluster::new(if detail == Detail::Nodes {
                shape
            } else {
                Shape { nodes: 0, ..shape }
            }),
            total_gpus: shape.total_gpus(),
            free_gpus: shape.total_gpus(),
            total_load_tenths: 0,
            peak_load_tenths: 0,
            spreads: vec![Spread::OneNode; jobs],
            traffic_changed: false,
            holdings: Vec::new(),
            live: 0,
            slots: vec![0; jobs],
            newly_spread: Vec::new(),
            builder: PieceBuilder::default(),
        }
    }

    #[inline]
    pub fn holdings(&self) -> &[Holding] {
        &self.holdings[..self.live]
    }

    #[inline]
    pub fn holding(&self, job: JobId) -> Option<&Holding> {
        self.holdings.get((self.slots[job.index()] as usize).wrapping_sub(1))
    }

    #[inline]
    pub fn holds(&self, job: JobId) -> bool {
        self.slots[job.index()] != 0
    }

    /// Idle GPUs on nodes that are partly in use.
    #[inline]
    pub fn fragmented_gpus(&self) -> u32 {
        match self.detail {
            Detail::Count => 0,
            Detail::Packed => self.free_gpus % self.cluster.shape().node.gpus,
            Detail::Nodes => self.free_gpus - self.cluster.untouched_gpus(),
        }
    }

    /// Lets a job run without GPUs of its own.
    #[inline]
    pub fn hold_nothing(&mut self, job: JobId, host: Option<JobId>) {
        self.open(job).host = host;
        self.book();
    }

    /// The caller has checked that enough GPUs are free.
    #[inline]
    pub fn hold_count(&mut self, id: JobId, workload: &Workload) {
        let (job, per_node) = (workload.job(id), self.cluster.shape().node.gpus);
        let mut loads = (0, 0);
        if self.detail == Detail::Packed && job.gpus > per_node {
            loads = self.builder.whole_node_loads(job, per_node, workload);
            self.newly_spread.push(id);
        }
        let holding = self.open(id);
        holding.gpus = job.gpus;
        (holding.load_tenths, holding.packed_peak_tenths) = loads;
        self.book();
    }

    /// Takes all of the layout or, naming the rule that it breaks, nothing.
    #[inline(always)]
    pub fn hold_layout(
        &mut self,
        id: JobId,
        gpus: u32,
        layout: &Layout,
        workload: &Workload,
    ) -> Result<(), String> {
        self.open(id);
        let holding = &mut self.holdings[self.live];
        self.builder.build(
            workload.job(id),
            gpus,
            layout,
            workload,
            &self.cluster,
            &mut holding.pieces,
        )?;
        holding.gpus = gpus;
        if holding.pieces.len() > 1 {
            holding.servers.extend_from_slice(&layout.servers);
            holding.load_tenths = holding.pieces.iter().map(|piece| piece.traffic_tenths).sum();
            self.newly_spread.push(id);
        }
        self.book();
        Ok(())
    }

    /// Does nothing for a job that holds nothing.
    #[inline(always)]
    pub fn release(&mut self, job: JobId) {
        let Some(slot) = (std::mem::take(&mut self.slots[job.index()]) as usize).checked_sub(1)
        else {
            return;
        };
        self.give_back(slot);
        self.live -= 1;
        if slot < self.live {
            self.holdings.swap(slot, self.live);
            self.slots[self.holdings[slot].job.index()] = slot as u32 + 1;
        }
    }

    pub fn release_all(&mut self) {
        for slot in 0..std::mem::take(&mut self.live) {
            self.give_back(slot);
            self.slots[self.holdings[slot].job.index()] = 0;
        }
        self.newly_spread.clear();
    }

    /// Frees what a job holds until [`Self::put_back`], to try out the cluster without it.
    pub fn lift(&mut self, job: JobId) {
        self.give_back(self.slots[job.index()] as usize - 1);
    }

    pub fn put_back(&mut self, job: JobId) {
        self.take(self.slots[job.index()] as usize - 1);
    }

    /// Counts the holdings made since the last call, once they are final, towards the metrics.
    #[inline]
    pub fn record_spreads(&mut self) {
        while let Some(job) = self.newly_spread.pop() {
            let Some(holding) = self.holding(job) else { continue };
            let shape = self.cluster.shape();
            let mut switches = holding.pieces.iter().map(|piece| shape.switch_of(piece.node.0));
            let first_switch = switches.next();
            let spread = match holding.pieces.len() {
                1 => Spread::OneNode,
                _ if switches.all(|switch| Some(switch) == first_switch) => Spread::Nodes,
                _ => Spread::Switches,
            };
            let loads = holding.pieces.iter().map(|piece| self.cluster.load_tenths(piece.node));
            self.peak_load_tenths =
                loads.fold(self.peak_load_tenths.max(holding.packed_peak_tenths), u64::max);
            self.spreads[job.index()] = self.spreads[job.index()].max(spread);
        }
    }

    /// An empty holding that is not yet in use.
    #[inline(always)]
    fn open(&mut self, job: JobId) -> &mut Holding {
        if self.live == self.holdings.len() {
            let (pieces, servers) = (Pieces::new(), Vec::new());
            self.holdings.push(Holding {
                job,
                gpus: 0,
                host: None,
                pieces,
                servers,
                load_tenths: 0,
                packed_peak_tenths: 0,
            });
        }
        let holding = &mut self.holdings[self.live];
        (holding.job, holding.gpus, holding.host) = (job, 0, None);
        (holding.load_tenths, holding.packed_peak_tenths) = (0, 0);
        holding.pieces.clear();
        holding.servers.clear();
        holding
    }

    /// Puts the opened holding in use.
    #[inline(always)]
    fn book(&mut self) {
        self.take(self.live);
        self.slots[self.holdings[self.live].job.index()] = self.live as u32 + 1;
        self.live += 1;
    }

    #[inline(always)]
    fn take(&mut self, slot: usize) {
        let holding = &self.holdings[slot];
        holding.pieces.iter().for_each(|piece| self.cluster.take(piece));
        self.free_gpus -= holding.gpus;
        self.total_load_tenths += holding.load_tenths;
        self.traffic_changed |= holding.load_tenths > 0;
    }

    #[inline(always)]
    fn give_back(&mut self, slot: usize) {
        let holding = &self.holdings[slot];
        holding.pieces.iter().for_each(|piece| self.cluster.give_back(piece));
        self.free_gpus += holding.gpus;
        self.total_load_tenths -= holding.load_tenths;
        self.traffic_changed |= holding.load_tenths > 0;
    }
}
