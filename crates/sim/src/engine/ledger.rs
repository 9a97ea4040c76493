//! Which job holds what.

use prefetch_index::prefetch_index;

use super::pieces::{PieceBuilder, check_room, sole_piece};
use super::{BySeat, Seat};
use crate::cluster::{Cluster, NodeId, Piece, Shape};
use crate::collections::Pool;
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

/// A job's claim to run.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Holding {
    pub job: JobId,
    /// 0 for a guest, or for a job whose policy keeps its own books.
    pub gpus: u32,
    site: Site,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Site {
    /// The job has no claim.
    Released,
    Anywhere,
    GuestOf(JobId),
    /// As [`sole_piece`] has it.
    Node {
        node: NodeId,
        consolidated: bool,
    },
    /// The number of a [`Span`].
    Span(u32),
}

/// What the few jobs that span nodes hold.
#[derive(Debug, Default)]
pub(super) struct Span {
    /// Empty under [`Detail::Packed`].
    pub pieces: Vec<Piece>,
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

impl Default for Holding {
    fn default() -> Self {
        Self { job: JobId(0), gpus: 0, site: Site::Released }
    }
}

impl Holding {
    pub fn host(&self) -> Option<JobId> {
        if let Site::GuestOf(host) = self.site { Some(host) } else { None }
    }
}

pub(crate) struct Ledger {
    pub detail: Detail,
    /// Has no nodes if `detail` is never [`Detail::Nodes`].
    pub cluster: Cluster,
    pub total_gpus: u32,
    pub free_gpus: u32,
    pub total_load_tenths: u64,
    pub peak_load_tenths: u64,
    pub spreads: Vec<Spread>,
    /// Whether traffic has come or gone since the flag was last lowered.
    pub traffic_changed: bool,
    holdings: BySeat<Holding>,
    spans: Pool<Span>,
    newly_spread: Vec<Seat>,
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
            holdings: BySeat::default(),
            spans: Pool::default(),
            newly_spread: Vec::new(),
            builder: PieceBuilder::default(),
        }
    }

    #[inline]
    pub fn holdings(&self) -> impl Iterator<Item = (Seat, &Holding)> {
        self.holdings.iter().filter(|(_, held)| held.site != Site::Released)
    }

    #[inline]
    pub fn holding(&self, seat: Seat) -> Option<&Holding> {
        self.holdings.get(seat).filter(|held| held.site != Site::Released)
    }

    #[inline]
    pub fn holds(&self, seat: Seat) -> bool {
        self.holding(seat).is_some()
    }

    #[inline]
    pub(super) fn span(&self, holding: &Holding) -> Option<&Span> {
        if let Site::Span(span) = holding.site { Some(&self.spans[span]) } else { None }
    }

    pub(super) fn pieces(&self, holding: &Holding) -> Vec<Piece> {
        match holding.site {
            Site::Node { node, consolidated } => vec![sole_piece(node, holding.gpus, consolidated)],
            Site::Span(span) => self.spans[span].pieces.clone(),
            _ => Vec::new(),
        }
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
    pub fn hold_nothing(&mut self, seat: Seat, job: JobId, host: Option<JobId>) {
        self.file(seat, Holding { job, gpus: 0, site: host.map_or(Site::Anywhere, Site::GuestOf) });
    }

    /// The caller has checked that enough GPUs are free.
    #[inline]
    pub fn hold_count(&mut self, seat: Seat, job: JobId, workload: &Workload) {
        let (gpus, per_node) = (workload.job(job).gpus, self.cluster.shape().node.gpus);
        let mut site = Site::Anywhere;
        if self.detail == Detail::Packed && gpus > per_node {
            let number = self.open_span();
            let span = &mut self.spans[number];
            (span.load_tenths, span.packed_peak_tenths) =
                self.builder.whole_node_loads(workload.job(job), per_node, workload);
            self.newly_spread.push(seat);
            self.take_span(number);
            site = Site::Span(number);
        }
        self.file(seat, Holding { job, gpus, site });
    }

    /// Takes all of the layout or, naming the rule that it breaks, nothing.
    #[inline(always)]
    pub fn hold_layout(
        &mut self,
        seat: Seat,
        job: JobId,
        layout: &Layout,
        workload: &Workload,
    ) -> Result<(), String> {
        let gpus = workload.job(job).gpus;
        let site = if let (&[(node, workers)], []) = (&layout.workers[..], &layout.servers[..])
            && workers == gpus
            && node.0 < self.cluster.shape().nodes
        {
            let piece = sole_piece(node, gpus, layout.consolidated);
            check_room(&piece, &self.cluster)?;
            self.cluster.take(&piece);
            Site::Node { node, consolidated: layout.consolidated }
        } else {
            self.hold_span(seat, job, layout, workload)?
        };
        self.file(seat, Holding { job, gpus, site });
        Ok(())
    }

    /// Does nothing for a job that holds nothing.
    #[inline(always)]
    pub fn release(&mut self, seat: Seat) {
        let holding = std::mem::take(&mut self.holdings[seat]);
        self.give_back(holding);
        if let Site::Span(span) = holding.site {
            self.spans.give_back(span);
        }
    }

    pub fn release_all(&mut self) {
        self.holdings.seats().for_each(|seat| self.release(seat));
        self.newly_spread.clear();
    }

    /// Goes from [`Detail::Nodes`] to [`Detail::Packed`], with the same jobs placed.
    pub fn forget_layout(&mut self, workload: &Workload) {
        self.detail = Detail::Packed;
        for seat in self.holdings.seats() {
            if let Holding { job, site: Site::Node { .. } | Site::Span(_), .. } =
                self.holdings[seat]
            {
                self.release(seat);
                self.hold_count(seat, job, workload);
            }
        }
    }

    /// Frees what a job holds until [`Self::put_back`], to try out the cluster without it.
    pub fn lift(&mut self, seat: Seat) {
        self.give_back(self.holdings[seat]);
    }

    pub fn put_back(&mut self, seat: Seat) {
        let Holding { gpus, site, .. } = self.holdings[seat];
        self.free_gpus -= gpus;
        match site {
            Site::Node { node, consolidated } => {
                self.cluster.take(&sole_piece(node, gpus, consolidated));
            }
            Site::Span(span) => self.take_span(span),
            _ => {}
        }
    }

    /// Counts the holdings made since the last call, once they are final, towards the metrics.
    #[inline]
    pub fn record_spreads(&mut self) {
        while let Some(seat) = self.newly_spread.pop() {
            self.record_spread(seat);
        }
    }

    /// Forgets the loads of the past.
    pub fn restart_peak_load(&mut self) {
        self.peak_load_tenths = 0;
        for seat in self.holdings.seats() {
            self.record_spread(seat);
        }
    }

    #[inline]
    pub fn prefetch_seat(&self, seat: Seat) {
        self.holdings.prefetch(seat);
    }

    #[inline]
    pub fn prefetch_site(&self, holding: &Holding) {
        match holding.site {
            Site::Node { node, .. } => self.cluster.prefetch(node),
            Site::Span(span) => prefetch_index(&self.spans[span].pieces, 0),
            _ => {}
        }
    }

    #[inline(never)]
    fn record_spread(&mut self, seat: Seat) {
        let Holding { job, site: Site::Span(span), .. } = self.holdings[seat] else {
            return;
        };
        let (span, shape) = (&self.spans[span], self.cluster.shape());
        let mut switches = span.pieces.iter().map(|piece| shape.switch_of(piece.node.0));
        let first_switch = switches.next();
        let spread = match span.pieces.len() {
            1 => Spread::OneNode,
            _ if switches.all(|switch| Some(switch) == first_switch) => Spread::Nodes,
            _ => Spread::Switches,
        };
        let loads = span.pieces.iter().map(|piece| self.cluster.load_tenths(piece.node));
        self.peak_load_tenths =
            loads.fold(self.peak_load_tenths.max(span.packed_peak_tenths), u64::max);
        self.spreads[job.index()] = self.spreads[job.index()].max(spread);
    }

    #[inline(never)]
    fn hold_span(
        &mut self,
        seat: Seat,
        job: JobId,
        layout: &Layout,
        workload: &Workload,
    ) -> Result<Site, String> {
        let number = self.open_span();
        let (job, span) = (workload.job(job), &mut self.spans[number]);
        self.builder
            .build(job, layout, workload, &self.cluster, &mut span.pieces)
            .inspect_err(|_| self.spans.give_back(number))?;
        let span = &mut self.spans[number];
        if span.pieces.len() > 1 {
            span.servers.extend_from_slice(&layout.servers);
            span.load_tenths = span.pieces.iter().map(|piece| piece.traffic_tenths).sum();
            self.newly_spread.push(seat);
        }
        self.take_span(number);
        Ok(Site::Span(number))
    }

    /// The number of an empty span.
    fn open_span(&mut self) -> u32 {
        let number = self.spans.take();
        let span = &mut self.spans[number];
        (span.load_tenths, span.packed_peak_tenths) = (0, 0);
        span.pieces.clear();
        span.servers.clear();
        number
    }

    #[inline(always)]
    fn file(&mut self, seat: Seat, holding: Holding) {
        self.holdings[seat] = holding;
        self.free_gpus -= holding.gpus;
    }

    #[inline(always)]
    fn give_back(&mut self, Holding { gpus, site, .. }: Holding) {
        self.free_gpus += gpus;
        if let Site::Node { node, consolidated } = site {
            self.cluster.give_back(&sole_piece(node, gpus, consolidated));
        } else if let Site::Span(span) = site {
            self.give_back_span(span);
        }
    }

    #[inline(never)]
    fn take_span(&mut self, span: u32) {
        let span = &self.spans[span];
        span.pieces.iter().for_each(|piece| self.cluster.take(piece));
        self.total_load_tenths += span.load_tenths;
        self.traffic_changed |= span.load_tenths > 0;
    }

    #[inline(never)]
    fn give_back_span(&mut self, span: u32) {
        let span = &self.spans[span];
        span.pieces.iter().for_each(|piece| self.cluster.give_back(piece));
        self.total_load_tenths -= span.load_tenths;
        self.traffic_changed |= span.load_tenths > 0;
    }
}
