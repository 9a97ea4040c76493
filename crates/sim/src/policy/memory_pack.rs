//! Jobs that share GPUs by memory, at no cost in speed (Tiresias simulator).

use crate::config::{Param, Settings};
use crate::engine::OwnUsage;
use crate::{JobId, Round};

pub(super) static SHARES: Param<&str> = Param::choice(
    "pack.shares",
    &["default", "measured"],
    "How much of a GPU's memory a job needs: all of it, or its model's measured share.",
);

/// A whole GPU, in percent. Integers keep exact fits exact.
pub(super) const WHOLE_GPU: u32 = 100;

pub(super) fn shares_are_measured(settings: &mut Settings) -> bool {
    settings.get(&SHARES) == "measured"
}

/// The cluster as a flat list of GPUs. A job takes the first ones that still have its share.
pub(super) struct MemoryPack {
    free_percent: Vec<u8>,
    /// GPUs fill from the front, so those in use are the first so many.
    in_use: usize,
    /// For each share, a GPU before which none has that much.
    search_from: [usize; WHOLE_GPU as usize + 1],
    chosen: Vec<usize>,
}

impl MemoryPack {
    pub fn new(gpus: u32) -> Self {
        Self {
            free_percent: vec![WHOLE_GPU as u8; gpus as usize],
            in_use: 0,
            search_from: [0; _],
            chosen: Vec::new(),
        }
    }

    pub fn share(round: &Round, job: JobId) -> u32 {
        round.workload().model(round.job(job)).footprint.memory_percent.clamp(1, WHOLE_GPU)
    }

    pub fn clear(&mut self, round: &mut Round) {
        self.free_percent[..std::mem::take(&mut self.in_use)].fill(WHOLE_GPU as u8);
        self.search_from.fill(0);
        round.own_usage = Some(OwnUsage::default());
    }

    pub fn place(&mut self, round: &mut Round, job: JobId) -> bool {
        let (share, gpus) = (Self::share(round, job) as u8, round.job(job).gpus as usize);
        let from = &mut self.search_from[usize::from(share)];
        self.chosen.clear();
        self.chosen.extend(
            (*from..self.free_percent.len())
                .filter(|&gpu| self.free_percent[gpu] >= share)
                .take(gpus),
        );
        *from = self.chosen.first().copied().unwrap_or(self.free_percent.len());
        let Some(&last) = self.chosen.get(gpus - 1) else { return false };
        self.chosen.iter().for_each(|&gpu| self.free_percent[gpu] -= share);
        self.in_use = self.in_use.max(last + 1);
        round.own_usage = Some(OwnUsage { busy_gpus: self.in_use as u32, ..OwnUsage::default() });
        round.run_unbooked(job);
        true
    }
}
