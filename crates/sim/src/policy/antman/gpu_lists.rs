//! The GPUs that each waiting guaranteed job has collected, numbered across the cluster.

use crate::JobId;
use crate::collections::Pool;

pub(super) struct GpuLists {
    /// Each job's number in `lists`, whose first entry stays empty.
    numbers: Vec<u32>,
    lists: Pool<Vec<u32>>,
}

impl GpuLists {
    pub fn new(jobs: usize) -> Self {
        let mut lists = Pool::default();
        lists.take();
        Self { numbers: vec![0; jobs], lists }
    }

    #[inline]
    pub fn get(&self, job: JobId) -> &[u32] {
        &self.lists[self.numbers[job.index()]]
    }

    #[inline]
    pub fn push(&mut self, job: JobId, gpu: u32) {
        let number = &mut self.numbers[job.index()];
        if *number == 0 {
            *number = self.lists.take();
        }
        self.lists[*number].push(gpu);
    }

    /// The job has collected something.
    #[inline]
    pub fn remove(&mut self, job: JobId) {
        let number = std::mem::take(&mut self.numbers[job.index()]);
        self.lists[number].clear();
        self.lists.give_back(number);
    }
}
