//! Waiting jobs, indexed by their [`Fit`] so that all those that cannot fit are passed over at once.

use crate::JobId;
use crate::collections::Heaps;
use crate::placement::Fit;

/// A job's place in line. The lower rank goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry<R> {
    pub rank: R,
    pub job: JobId,
    pub gpus: u32,
}

/// Jobs that fit under the same conditions.
#[derive(Clone, Copy, Debug)]
struct Lane {
    fit: Fit,
    heap: usize,
    /// The pass in which the lane was last closed.
    closed_in: u64,
}

/// A lane's first job, with the handle by which to take it or to close the lane.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head<R> {
    pub entry: Entry<R>,
    lane: usize,
}

pub(super) struct Waiting<R> {
    /// In ascending order of size.
    lanes: Vec<Lane>,
    heaps: Heaps<R>,
    pass: u64,
    jobs: usize,
    gpus: u64,
}

impl<R: Ord + Copy> Default for Waiting<R> {
    fn default() -> Self {
        Self { lanes: Vec::new(), heaps: Heaps::without_removal(0), pass: 1, jobs: 0, gpus: 0 }
    }
}

impl<R: Ord + Copy> Waiting<R> {
    /// Allows [`Self::remove`], at a price in speed.
    pub fn with_removal(jobs: usize) -> Self {
        Self { heaps: Heaps::new(0, jobs), ..Self::default() }
    }

    /// What all the jobs ask for.
    #[inline]
    pub fn gpus(&self) -> u64 {
        self.gpus
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.jobs == 0
    }

    #[inline]
    pub fn push(&mut self, job: JobId, rank: R, fit: Fit) {
        let heap = self.heap_of(fit);
        self.heaps.set(heap, job.0, rank);
        self.jobs += 1;
        self.gpus += u64::from(fit.gpus);
    }

    pub fn remove(&mut self, job: JobId, fit: Fit) {
        let heap = self.heap_of(fit);
        self.heaps.remove(heap, job.0);
        self.jobs -= 1;
        self.gpus -= u64::from(fit.gpus);
    }

    /// The first job of at most `gpus` GPUs in a lane that is not closed.
    #[inline]
    pub fn first_within(&self, gpus: u32) -> Option<Head<R>> {
        let mut best: Option<(usize, &(R, u32))> = None;
        for (index, lane) in
            self.lanes.iter().enumerate().take_while(|(_, lane)| lane.fit.gpus <= gpus)
        {
            if lane.closed_in != self.pass
                && let Some(head) = self.heaps.peek(lane.heap)
                && best.is_none_or(|(_, best)| head < best)
            {
                best = Some((index, head));
            }
        }
        best.map(|(lane, &(rank, job))| Head {
            entry: Entry { rank, job: JobId(job), gpus: self.lanes[lane].fit.gpus },
            lane,
        })
    }

    #[inline]
    pub fn take(&mut self, head: &Head<R>) {
        self.heaps.pop(self.lanes[head.lane].heap);
        self.jobs -= 1;
        self.gpus -= u64::from(head.entry.gpus);
    }

    /// Hides the head's lane until [`Self::reopen`].
    #[inline]
    pub fn close(&mut self, head: &Head<R>) {
        self.lanes[head.lane].closed_in = self.pass;
    }

    #[inline]
    pub fn reopen(&mut self) {
        self.pass += 1;
    }

    pub fn in_order(&self) -> impl Iterator<Item = JobId> + '_ {
        self.heaps.ascending().map(JobId)
    }

    #[inline]
    fn heap_of(&mut self, fit: Fit) -> usize {
        let mut index = self.lanes.partition_point(|lane| lane.fit.gpus < fit.gpus);
        while let Some(lane) = self.lanes.get(index).filter(|lane| lane.fit.gpus == fit.gpus) {
            if lane.fit == fit {
                return lane.heap;
            }
            index += 1;
        }
        let heap = self.heaps.add_lane();
        self.lanes.insert(index, Lane { fit, heap, closed_in: 0 });
        heap
    }
}
