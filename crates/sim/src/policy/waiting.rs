//! Waiting jobs, indexed by size so that all those that cannot fit are passed over at once.

use crate::JobId;
use crate::collections::Heaps;

/// A job's place in line. The lower rank goes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Entry<R> {
    pub rank: R,
    pub job: JobId,
    pub gpus: u32,
}

/// Jobs that fit under the same conditions.
#[derive(Clone, Copy, Debug)]
struct Class {
    gpus: u32,
    variant: u32,
    lane: usize,
    /// The pass in which the class was last closed.
    closed_in: u64,
}

/// A class's first job, with the handle by which to take it or to close the class.
#[derive(Clone, Copy, Debug)]
pub(super) struct Head<R> {
    pub entry: Entry<R>,
    class: usize,
}

pub(super) struct Waiting<R> {
    /// In ascending order of size.
    classes: Vec<Class>,
    heaps: Heaps<R>,
    pass: u64,
    gpus: u64,
}

impl<R: Ord + Copy> Default for Waiting<R> {
    fn default() -> Self {
        Self { classes: Vec::new(), heaps: Heaps::without_removal(0), pass: 1, gpus: 0 }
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
        self.gpus == 0
    }

    #[inline]
    pub fn push(&mut self, entry: Entry<R>, variant: u32) {
        let lane = self.lane(entry.gpus, variant);
        self.heaps.set(lane, entry.job.0, entry.rank);
        self.gpus += u64::from(entry.gpus);
    }

    pub fn remove(&mut self, job: JobId, gpus: u32, variant: u32) {
        let lane = self.lane(gpus, variant);
        self.heaps.remove(lane, job.0);
        self.gpus -= u64::from(gpus);
    }

    /// The first job of at most `gpus` GPUs in a class that is not closed.
    #[inline]
    pub fn first_within(&self, gpus: u32) -> Option<Head<R>> {
        let mut best: Option<(usize, &(R, u32))> = None;
        for (index, class) in
            self.classes.iter().enumerate().take_while(|(_, class)| class.gpus <= gpus)
        {
            if class.closed_in != self.pass
                && let Some(head) = self.heaps.peek(class.lane)
                && best.is_none_or(|(_, best)| head < best)
            {
                best = Some((index, head));
            }
        }
        best.map(|(class, &(rank, job))| Head {
            entry: Entry { rank, job: JobId(job), gpus: self.classes[class].gpus },
            class,
        })
    }

    #[inline]
    pub fn take(&mut self, head: &Head<R>) {
        self.heaps.pop(self.classes[head.class].lane);
        self.gpus -= u64::from(head.entry.gpus);
    }

    /// The job that has moved up since `head` was taken.
    #[inline]
    pub fn successor(&self, head: &Head<R>) -> Option<JobId> {
        self.heaps.peek(self.classes[head.class].lane).map(|&(_, job)| JobId(job))
    }

    /// Hides the head's class until [`Self::reopen`].
    #[inline]
    pub fn close(&mut self, head: &Head<R>) {
        self.classes[head.class].closed_in = self.pass;
    }

    #[inline]
    pub fn reopen(&mut self) {
        self.pass += 1;
    }

    pub fn in_order(&self) -> impl Iterator<Item = JobId> + '_ {
        self.heaps.ascending().map(JobId)
    }

    #[inline]
    fn lane(&mut self, gpus: u32, variant: u32) -> usize {
        let index = self
            .classes
            .binary_search_by_key(&(gpus, variant), |class| (class.gpus, class.variant))
            .unwrap_or_else(|index| {
                self.classes.insert(
                    index,
                    Class { gpus, variant, lane: self.heaps.add_lane(), closed_in: 0 },
                );
                index
            });
        self.classes[index].lane
    }
}
