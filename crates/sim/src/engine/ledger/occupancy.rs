//! Who runs on each GPU, in the runs that name or share GPUs.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;
use smallvec::SmallVec;

use super::{Ledger, Refusal, Site};
use crate::WHOLE_GPU;
use crate::cluster::{Cluster, GpuId, NodeId, Resources, Shape};
use crate::engine::{BySeat, Seat};
use crate::placement::{Layout, Tasks};

pub(super) type Gpus = SmallVec<[GpuId; 8]>;
type Seats = SmallVec<[Seat; 8]>;

/// A job's GPUs, in one cache line unless they are many.
#[derive(Default)]
#[repr(align(64))]
pub(super) struct SeatGpus(pub Gpus);

/// One cache line, so that one prefetch brings all the jobs of even a crowded GPU.
#[derive(Clone, Debug, Default)]
#[repr(align(64))]
pub(super) struct Gpu {
    pub seats: Seats,
    is_reserved: bool,
    /// The last choice that included it.
    chosen_in: u64,
}

/// The GPUs that are reserved or have a job on them.
pub(super) struct BusyGpus {
    pub on_node: Vec<u32>,
    pub all: u32,
    /// The other GPUs of their nodes.
    pub fragmented: u32,
}

impl BusyGpus {
    #[inline]
    fn count(&mut self, gpu: GpuId, is_busy: bool, cluster: &Cluster) {
        let node = cluster.node_of(gpu);
        let busy = &mut self.on_node[node.index()];
        if is_busy {
            self.fragmented += if *busy == 0 { cluster.gpus(node) } else { 0 };
            self.fragmented -= 1;
            self.all += 1;
            *busy += 1;
        } else {
            *busy -= 1;
            self.all -= 1;
            self.fragmented += 1;
            self.fragmented -= if *busy == 0 { cluster.gpus(node) } else { 0 };
        }
    }
}

pub(super) struct Occupancy {
    pub gpus: Vec<Gpu>,
    /// Still there for a job that has just been released.
    pub of_seat: BySeat<SeatGpus>,
    pub busy: BusyGpus,
    choice: u64,
    pub chosen: Gpus,
}

impl Occupancy {
    pub fn new(shape: &Shape) -> Self {
        Self {
            gpus: vec![Gpu::default(); (shape.nodes * shape.node.gpus) as usize],
            of_seat: BySeat::default(),
            busy: BusyGpus { on_node: vec![0; shape.nodes as usize], all: 0, fragmented: 0 },
            choice: 0,
            chosen: Gpus::new(),
        }
    }

    /// Fills `self.chosen` with the GPUs of `workers` that have `gpus_each`: the `named` ones, or
    /// with none the lowest that are free.
    #[inline(always)]
    pub fn choose(
        &mut self,
        workers: &[(NodeId, u32)],
        gpus_each: u32,
        mut named: &[GpuId],
        share: u32,
        cluster: &Cluster,
    ) -> Result<(), Refusal> {
        self.choice += 1;
        self.chosen.clear();
        let is_named = !named.is_empty();
        for &(node, count) in workers {
            let count = (count * gpus_each) as usize;
            let wanted = self.chosen.len() + count;
            if is_named {
                let Some(here) = named.split_off(..count) else { return Err(miscounted()) };
                self.choose_named(node, here, share, cluster)?;
                continue;
            }
            for gpu in cluster.free_gpus_of(node) {
                let chosen_in = &mut self.gpus[gpu.index()].chosen_in;
                if self.chosen.len() < wanted
                    && std::mem::replace(chosen_in, self.choice) != self.choice
                {
                    self.chosen.push(gpu);
                }
            }
            if self.chosen.len() < wanted {
                let asked = Resources { gpus: count as u32, ..Default::default() };
                return Err(Refusal::NodeFull { node, asked, free: cluster.free(node) });
            }
        }
        if named.is_empty() { Ok(()) } else { Err(miscounted()) }
    }

    #[inline]
    fn choose_named(
        &mut self,
        node: NodeId,
        gpus: &[GpuId],
        share: u32,
        cluster: &Cluster,
    ) -> Result<(), Refusal> {
        let first = node.0 * cluster.shape().node.gpus;
        let count = cluster.gpus(node);
        for &gpu in gpus {
            if gpu.0.wrapping_sub(first) >= count {
                let rule = format!(
                    "a worker's GPUs are on its node, but node {} has no GPU {}",
                    node.0, gpu.0
                );
                return Err(Refusal::Malformed(rule.into()));
            }
            if std::mem::replace(&mut self.gpus[gpu.index()].chosen_in, self.choice) == self.choice
            {
                let rule = format!("a job has each GPU once, but GPU {} was named twice", gpu.0);
                return Err(Refusal::Malformed(rule.into()));
            }
            if share > 0 && share > cluster.free_share(gpu) {
                return Err(Refusal::GpuFull { gpu, asked: share, free: cluster.free_share(gpu) });
            }
            self.chosen.push(gpu);
        }
        Ok(())
    }

    pub fn set_reserved(&mut self, gpus: &[GpuId], is_reserved: bool, cluster: &Cluster) {
        for &number in gpus {
            let gpu = &mut self.gpus[number.index()];
            gpu.is_reserved = is_reserved;
            if gpu.seats.is_empty() {
                self.busy.count(number, is_reserved, cluster);
            }
        }
    }

    #[inline]
    pub fn prefetch_seat(&self, seat: Seat) {
        self.of_seat.prefetch(seat);
    }

    #[inline]
    pub fn prefetch_gpus(&self, seat: Seat, cluster: &Cluster) {
        for &gpu in &self.of_seat[seat].0 {
            prefetch_index(&self.gpus, gpu.index());
            cluster.prefetch_around(gpu);
        }
    }
}

#[cold]
fn miscounted() -> Refusal {
    Refusal::Malformed("a layout names all of a job's GPUs, or none".into())
}

#[cold]
pub(super) fn unnamed() -> Refusal {
    Refusal::Malformed(
        "only a placement that declares `names_gpus` names GPUs or shares of them".into(),
    )
}

impl Ledger {
    /// Empty unless the run names GPUs.
    #[inline]
    pub fn gpus_of(&self, seat: Seat) -> &[GpuId] {
        let gpus = self.occupancy.as_ref().and_then(|occupancy| occupancy.of_seat.get(seat));
        gpus.map_or(&[], |gpus| &gpus.0)
    }

    #[inline]
    pub fn seats_on(&self, gpu: GpuId) -> &[Seat] {
        self.occupancy.as_ref().map_or(&[], |occupancy| &occupancy.gpus[gpu.index()].seats)
    }

    pub fn names_gpus(&self) -> bool {
        self.occupancy.is_some()
    }

    /// Settles which GPUs a job that is about to be booked has.
    #[cold]
    #[inline(never)]
    pub(super) fn choose_gpus(
        &mut self,
        seat: Seat,
        gpu_share: u32,
        tasks: &Tasks,
        layout: &Layout,
    ) -> Result<(), Refusal> {
        let Some(occupancy) = &mut self.occupancy else {
            let names_none = layout.gpus.is_empty() && layout.gpu_share.is_none();
            return if names_none { Ok(()) } else { Err(unnamed()) };
        };
        let gpus_each = tasks.worker.gpus;
        occupancy.choose(&layout.workers, gpus_each, &layout.gpus, gpu_share, &self.cluster)?;
        std::mem::swap(&mut occupancy.of_seat[seat].0, &mut occupancy.chosen);
        Ok(())
    }

    #[inline]
    pub(super) fn occupy_gpus(&mut self, seat: Seat) {
        self.edit_gpus(seat, true, |seats| {
            seats.push(seat);
            seats.len() == 1
        });
    }

    #[inline]
    pub(super) fn vacate_gpus(&mut self, seat: Seat) {
        self.edit_gpus(seat, false, |seats| {
            // The last takes the job's place. A search that stopped there could not be foreseen.
            let last = seats.pop().expect("a GPU in use has a job");
            let mut is_listed = last == seat;
            for other in seats.iter_mut() {
                is_listed |= *other == seat;
                *other = select_unpredictable(*other == seat, last, *other);
            }
            assert!(is_listed, "a job is listed on its GPUs");
            seats.is_empty()
        });
    }

    /// `edit` returns whether the job is, or was, the only one on a GPU.
    #[inline(always)]
    fn edit_gpus(&mut self, seat: Seat, is_taken: bool, edit: impl Fn(&mut Seats) -> bool) {
        let Some(occupancy) = &mut self.occupancy else { return };
        let holding = &self.holdings[seat];
        if matches!(holding.site, Site::Anywhere) {
            return;
        }
        let gpus = &occupancy.of_seat[seat].0[..];
        for &number in gpus {
            let gpu = &mut occupancy.gpus[number.index()];
            if edit(&mut gpu.seats) && !gpu.is_reserved {
                occupancy.busy.count(number, is_taken, &self.cluster);
            }
        }
        match holding.gpu_share {
            0 => {}
            WHOLE_GPU => self.cluster.mark_whole(gpus, is_taken),
            share => {
                for &gpu in gpus {
                    let free = self.cluster.free_share(gpu);
                    let change = self
                        .cluster
                        .set_free_share(gpu, if is_taken { free - share } else { free + share });
                    self.free_gpus = self.free_gpus.strict_add_signed(change);
                }
            }
        }
    }
}
