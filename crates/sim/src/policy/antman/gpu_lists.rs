//! The GPUs that each waiting guaranteed job has collected, numbered across the cluster, in buffers that are reused.

use crate::JobId;

pub(super) struct GpuLists {
    /// Each job's index into `lists`, whose first entry stays empty.
    slots: Vec<u32>,
    lists: Vec<Vec<u32>>,
    unused: Vec<u32>,
}

impl GpuLists {
    pub fn new(jobs: usize) -> Self {
        Self { slots: vec![0; jobs], lists: vec![Vec::new()], unused: Vec::new() }
    }

    #[inline]
    pub fn get(&self, job: JobId) -> &[u32] {
        &self.lists[self.slots[job.index()] as usize]
    }

    #[inline]
    pub fn push(&mut self, job: JobId, gpu: u32) {
        let slot = &mut self.slots[job.index()];
        if *slot == 0 {
            *slot = self.unused.pop().unwrap_or_else(|| {
                self.lists.push(Vec::new());
                self.lists.len() as u32 - 1
            });
        }
        self.lists[*slot as usize].push(gpu);
    }

    #[inline]
    pub fn remove(&mut self, job: JobId) {
        let slot = std::mem::take(&mut self.slots[job.index()]);
        self.lists[slot as usize].clear();
        self.unused.push(slot);
    }
}
