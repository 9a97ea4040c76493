//! Which job holds what. Every allocation of a run is checked and booked here.

mod allotments;
mod groups;
mod layouts;
mod occupancy;
mod outages;
mod pieces;
mod reservations;
mod slots;
mod spreads;

use prefetch_index::prefetch_index;
use smallvec::SmallVec;

pub use reservations::Reservation;
pub(super) use reservations::Reserved;
pub(crate) use spreads::Spread;

use super::{BySeat, Seat};
use crate::cluster::{Cluster, NodeId, Piece, Resources, Shape};
use crate::collections::Slab;
use crate::placement::{Layout, Tasks};
use crate::{JobId, WHOLE_GPU, Workload};
use groups::GroupTally;
use occupancy::Occupancy;
use pieces::PieceBuilder;
pub(super) use pieces::Refusal;

/// How closely the engine follows where jobs are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Detail {
    /// Only the number of free GPUs.
    Count,
    /// Only that number, but standing for a consolidating refill, in every round, of one switch with
    /// job sizes that divide each other. A job then fits exactly when enough GPUs are free, fewer
    /// than a node's worth are fragmented, and jobs that span nodes have them to themselves: every
    /// metric follows without a layout.
    Packed,
    Nodes,
}

/// In whose name, and on what terms, something is to be held.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Claim {
    pub job: JobId,
    /// The job whose GPUs this one runs on.
    pub host: Option<JobId>,
    /// The policy chose the nodes, so the engine leaves the job there.
    pub is_pinned: bool,
}

impl Claim {
    #[inline]
    pub fn of(job: JobId) -> Self {
        Self { job, host: None, is_pinned: false }
    }
}

/// What a placed job holds. It fills one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
pub(super) struct Holding {
    pub claim: Claim,
    /// 0 for a job that holds less than all of its GPUs.
    pub whole_gpus: u32,
    pub gpu_share: u32,
    site: Site,
}

const _: () = assert!(size_of::<Holding>() == 64);

#[derive(Clone, Copy, Debug, Default)]
enum Site {
    #[default]
    Released,
    /// The job is counted, and has no nodes or none yet.
    Anywhere,
    Node {
        node: NodeId,
        workers: u32,
        held: Resources,
    },
    /// The number of a [`Span`].
    Span(u32),
}

/// What the few jobs that span nodes hold.
#[derive(Debug, Default)]
pub(super) struct Span {
    /// Empty under [`Detail::Packed`].
    pub pieces: Vec<Piece>,
    workers: Vec<(NodeId, u32)>,
    /// Empty when each server is beside its worker.
    pub servers: Vec<NodeId>,
    load_tenths: u64,
    /// Under [`Detail::Packed`], the job whose nodes these are, and the load that is added to each.
    packed_with: Option<JobId>,
    packed_loads: Vec<u64>,
}

pub(super) struct Ledger {
    pub detail: Detail,
    /// Has no nodes unless `detail` is [`Detail::Nodes`].
    pub cluster: Cluster,
    pub total_gpus: u32,
    /// Those of which no job holds any share.
    pub free_gpus: u32,
    pub down_nodes: u32,
    pub total_load_tenths: u64,
    pub peak_load_tenths: u64,
    pub spreads: Vec<Spread>,
    /// Whether traffic has come or gone since the flag was last lowered.
    pub traffic_changed: bool,
    holdings: BySeat<Holding>,
    spans: Slab<Span>,
    reservations: Slab<Option<Reserved>>,
    /// What is reserved on each node, as far as anything ever was.
    reserved: Vec<Resources>,
    /// `None` unless the run names GPUs.
    occupancy: Option<Occupancy>,
    /// The jobs on each node, from the first time that anyone asks.
    residents: Option<Vec<SmallVec<[Seat; 8]>>>,
    /// `None` unless jobs have nodes, and those several groups.
    pub groups: Option<Box<GroupTally>>,
    /// Whether there is any of those three to keep up.
    is_indexed: bool,
    newly_spread: Vec<Seat>,
    builder: PieceBuilder,
}

impl Ledger {
    pub fn new(shape: Shape, detail: Detail, names_gpus: bool, jobs: usize) -> Self {
        let total_gpus = shape.total_gpus();
        let shape = match detail {
            Detail::Nodes => shape,
            _ => Shape::uniform(0, shape.nodes_per_switch, shape.node),
        };
        let groups = (shape.groups.len() > 1).then(|| Box::new(GroupTally::new(&shape, jobs)));
        Self {
            detail,
            occupancy: names_gpus.then(|| Occupancy::new(&shape)),
            cluster: Cluster::new(shape, names_gpus),
            total_gpus,
            free_gpus: total_gpus,
            down_nodes: 0,
            total_load_tenths: 0,
            peak_load_tenths: 0,
            spreads: vec![Spread::OneNode; jobs],
            traffic_changed: false,
            holdings: BySeat::default(),
            spans: Slab::default(),
            reservations: Slab::default(),
            reserved: Vec::new(),
            residents: None,
            is_indexed: names_gpus || groups.is_some(),
            groups,
            newly_spread: Vec::new(),
            builder: PieceBuilder::default(),
        }
    }

    #[inline]
    pub fn holdings(&self) -> impl Iterator<Item = (Seat, &Holding)> {
        self.holdings.iter().filter(|(_, held)| !matches!(held.site, Site::Released))
    }

    #[inline]
    pub fn holding(&self, seat: Seat) -> Option<&Holding> {
        self.holdings.get(seat).filter(|held| !matches!(held.site, Site::Released))
    }

    #[inline]
    pub fn holds(&self, seat: Seat) -> bool {
        self.holding(seat).is_some()
    }

    #[inline]
    pub fn span(&self, holding: &Holding) -> Option<&Span> {
        if let Site::Span(span) = holding.site { Some(&self.spans[span]) } else { None }
    }

    /// The GPUs that are held, reserved or run on; and the others on nodes that have such a GPU.
    #[inline]
    pub fn busy_and_fragmented_gpus(&self) -> (u32, u32) {
        if let Some(occupancy) = &self.occupancy {
            return (occupancy.busy.all, occupancy.busy.fragmented);
        }
        let fragmented = match self.detail {
            Detail::Count => 0,
            Detail::Packed => self.free_gpus % self.cluster.gpus_per_node(),
            Detail::Nodes => self.free_gpus - self.cluster.untouched_gpus(),
        };
        (self.total_gpus - self.free_gpus, fragmented)
    }

    /// Counts a job in without giving it nodes. The caller has checked that enough GPUs are free.
    #[inline(always)]
    pub fn hold_count(&mut self, seat: Seat, claim: Claim, workload: &Workload) {
        let gpus = workload.job(claim.job).gpus;
        let (whole_gpus, gpu_share) = if claim.host.is_some() { (0, 0) } else { (gpus, WHOLE_GPU) };
        self.holdings[seat] = Holding { claim, whole_gpus, gpu_share, site: Site::Anywhere };
        self.free_gpus -= whole_gpus;
        if self.detail == Detail::Packed && gpus > self.cluster.gpus_per_node() {
            self.holdings[seat].site = self.pack_span(seat, workload);
        }
    }

    /// Takes all of the layout, or nothing.
    #[inline(always)]
    pub fn hold(
        &mut self,
        seat: Seat,
        claim: Claim,
        tasks: &Tasks,
        layout: &Layout,
        workload: &Workload,
    ) -> Result<(), Refusal> {
        let gpu_share =
            if claim.host.is_some() { 0 } else { layout.gpu_share.unwrap_or(tasks.gpu_share) };
        let whole_gpus = if gpu_share == WHOLE_GPU { tasks.gpus() } else { 0 };
        let site = if let (&[(node, workers)], []) = (&layout.workers[..], &layout.servers[..])
            && workers == tasks.workers
            && node.0 < self.cluster.shape().nodes
        {
            let held = tasks.on_one_node;
            pieces::check_room(node, Resources { gpus: whole_gpus, ..held }, &self.cluster)?;
            Site::Node { node, workers, held }
        } else {
            Site::Span(self.build_span(seat, claim.job, gpu_share, tasks, layout, workload)?)
        };
        // It is lent to no call: put in memory field by field, it would stall the copy to its seat.
        let holding = Holding { claim, whole_gpus, gpu_share, site };
        if (self.is_indexed || !layout.gpus.is_empty() || layout.gpu_share.is_some())
            && let Err(refusal) = self.choose_gpus(seat, gpu_share, tasks, layout)
        {
            self.discard(holding);
            return Err(refusal);
        }
        self.put_back(seat, holding);
        Ok(())
    }

    /// Does nothing for a job that holds nothing.
    #[inline(always)]
    pub fn release(&mut self, seat: Seat) {
        let holding = self.lift(seat);
        self.discard(holding);
    }

    #[inline]
    pub fn is_on_one_node(&self, seat: Seat) -> bool {
        self.holdings.get(seat).is_some_and(|held| matches!(held.site, Site::Node { .. }))
    }

    /// Puts what is held on one node in the name of another job with the same tasks.
    #[inline]
    pub fn hand_over(&mut self, seat: Seat, job: JobId) {
        let claim = Claim { is_pinned: true, ..Claim::of(job) };
        if self.is_indexed {
            let holding = self.lift(seat);
            self.put_back(seat, Holding { claim, ..holding });
        } else {
            self.holdings[seat].claim = claim;
        }
    }

    pub fn release_all(&mut self) {
        for seat in self.holdings.seats() {
            self.release(seat);
        }
        self.newly_spread.clear();
    }

    /// Frees what a job holds, which must then go to [`Self::put_back`] or [`Self::discard`].
    #[inline(always)]
    pub fn lift(&mut self, seat: Seat) -> Holding {
        let Some(&holding) = self.holdings.get(seat) else { return Holding::default() };
        match holding.site {
            Site::Released => {
                std::hint::cold_path();
                return holding;
            }
            Site::Anywhere => std::hint::cold_path(),
            Site::Node { node, held, .. } => {
                self.cluster.give_back(node, Resources { gpus: holding.whole_gpus, ..held }, 0);
            }
            Site::Span(span) => self.give_back_span(span, holding.gpu_share),
        }
        self.free_gpus += holding.whole_gpus;
        if self.is_indexed {
            self.unindex(seat);
        }
        self.holdings[seat].site = Site::Released;
        holding
    }

    /// The caller has checked that there is room.
    #[inline(always)]
    pub fn put_back(&mut self, seat: Seat, holding: Holding) {
        match holding.site {
            Site::Released => return,
            Site::Anywhere => {}
            Site::Node { node, held, .. } => {
                self.cluster.take(node, Resources { gpus: holding.whole_gpus, ..held }, 0);
            }
            Site::Span(span) => self.take_span(span, holding.gpu_share),
        }
        self.free_gpus -= holding.whole_gpus;
        self.holdings[seat] = holding;
        if self.is_indexed {
            self.index(seat);
        }
    }

    #[inline(always)]
    pub fn discard(&mut self, holding: Holding) {
        if let Site::Span(span) = holding.site {
            self.spans[span].packed_with = None;
            self.spans.give_back(span);
        }
    }

    #[inline]
    pub fn prefetch_seat(&self, seat: Seat) {
        self.holdings.prefetch(seat);
        if let Some(occupancy) = &self.occupancy {
            occupancy.prefetch_seat(seat);
        }
    }

    #[inline]
    pub fn prefetch_site(&self, seat: Seat, holding: &Holding) {
        match holding.site {
            Site::Node { node, .. } => self.cluster.prefetch(node),
            Site::Span(span) => prefetch_index(&self.spans[span].pieces, 0),
            _ => {}
        }
        if let Some(occupancy) = &self.occupancy {
            occupancy.prefetch_gpus(seat, &self.cluster);
        }
    }

    #[inline(never)]
    fn pack_span(&mut self, seat: Seat, workload: &Workload) -> Site {
        let claim = self.holdings[seat].claim;
        let number = self.open_span();
        let span = &mut self.spans[number];
        let job = workload.job(claim.job);
        let per_node = self.cluster.gpus_per_node();
        self.builder.whole_node_loads(job, per_node, workload, &mut span.packed_loads);
        span.load_tenths = span.packed_loads.iter().sum();
        span.packed_with = Some(claim.host.unwrap_or(claim.job));
        self.total_load_tenths += span.load_tenths;
        self.newly_spread.push(seat);
        Site::Span(number)
    }

    /// Returns the number of the span.
    #[cold]
    #[inline(never)]
    fn build_span(
        &mut self,
        seat: Seat,
        job: JobId,
        gpu_share: u32,
        tasks: &Tasks,
        layout: &Layout,
        workload: &Workload,
    ) -> Result<u32, Refusal> {
        pieces::check_counts(tasks, layout, &self.cluster)?;
        let number = self.open_span();
        let job = workload.job(job);
        let span = &mut self.spans[number];
        self.builder.build(
            job,
            tasks,
            layout,
            workload,
            self.cluster.shape().nodes,
            &mut span.pieces,
        );
        for piece in &span.pieces {
            let room = pieces::check_room(piece.node, charged(piece, gpu_share), &self.cluster);
            if let Err(refusal) = room.and_then(|()| outages::check_up(piece.node, &self.cluster)) {
                self.spans.give_back(number);
                return Err(refusal);
            }
        }
        span.workers.extend_from_slice(&layout.workers);
        if span.pieces.len() > 1 {
            span.servers.extend_from_slice(&layout.servers);
            span.load_tenths = span.pieces.iter().map(|piece| piece.traffic_tenths).sum();
            self.newly_spread.push(seat);
        }
        Ok(number)
    }

    /// The number of an empty span.
    #[inline]
    fn open_span(&mut self) -> u32 {
        let number = self.spans.take();
        let span = &mut self.spans[number];
        span.load_tenths = 0;
        span.pieces.clear();
        span.workers.clear();
        span.servers.clear();
        span.packed_loads.clear();
        number
    }

    #[cold]
    #[inline(never)]
    fn take_span(&mut self, span: u32, gpu_share: u32) {
        let span = &self.spans[span];
        for piece in &span.pieces {
            self.cluster.take(piece.node, charged(piece, gpu_share), piece.traffic_tenths);
        }
        self.total_load_tenths += span.load_tenths;
        self.traffic_changed |= span.load_tenths > 0;
    }

    #[cold]
    #[inline(never)]
    fn give_back_span(&mut self, span: u32, gpu_share: u32) {
        let span = &self.spans[span];
        for piece in &span.pieces {
            self.cluster.give_back(piece.node, charged(piece, gpu_share), piece.traffic_tenths);
        }
        self.total_load_tenths -= span.load_tenths;
        self.traffic_changed |= span.load_tenths > 0;
    }
}

/// Parts of GPUs are charged GPU by GPU, and not to their node.
#[inline]
fn charged(piece: &Piece, gpu_share: u32) -> Resources {
    if gpu_share == WHOLE_GPU { piece.held } else { piece.held.without_gpus() }
}
