//! The running totals behind the policy's metrics.

use std::ops::AddAssign;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    Shrink,
    Defragmentation,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    pub allocated_gpu_s: f64,
    pub ideal_gpu_s: f64,
    pub lost_gpu_s: f64,
    pub overhead_gpu_s: f64,
    /// By [`Cause`].
    pub preemptions: [f64; 2],
    pub stopped_workers: [f64; 2],
}

impl AddAssign<&Self> for Totals {
    fn add_assign(&mut self, other: &Self) {
        self.allocated_gpu_s += other.allocated_gpu_s;
        self.ideal_gpu_s += other.ideal_gpu_s;
        self.lost_gpu_s += other.lost_gpu_s;
        self.overhead_gpu_s += other.overhead_gpu_s;
        for cause in 0..2 {
            self.preemptions[cause] += other.preemptions[cause];
            self.stopped_workers[cause] += other.stopped_workers[cause];
        }
    }
}

#[derive(Debug)]
pub(super) struct Tally {
    pub accounts: Vec<Totals>,
    /// The class and user of each account.
    pub owners: Vec<(usize, u32)>,
    pub blocked_gpu_s: f64,
    pub starved_jobs: u32,
    /// The workers stopped in this epoch, by [`Cause`].
    pub just_stopped: [u32; 2],
}

impl Tally {
    pub fn new(owners: impl Iterator<Item = (usize, u32)>) -> Self {
        let owners: Vec<_> = owners.collect();
        let accounts = vec![Totals::default(); owners.len()];
        Self { accounts, owners, blocked_gpu_s: 0.0, starved_jobs: 0, just_stopped: [0; 2] }
    }

    pub fn worker_stopped(&mut self, account: usize, cause: Cause, lost_gpu_s: f64) {
        self.accounts[account].stopped_workers[cause as usize] += 1.0;
        self.accounts[account].lost_gpu_s += lost_gpu_s;
        self.just_stopped[cause as usize] += 1;
    }

    pub fn job_preempted(&mut self, account: usize, cause: Cause) {
        self.accounts[account].preemptions[cause as usize] += 1.0;
    }

    /// `idle_s` is the worker's time spent initialising, restarting and exiting.
    pub fn worker_left(&mut self, account: usize, order: u32, held_s: f64, idle_s: f64) {
        self.accounts[account].allocated_gpu_s += f64::from(order) * held_s;
        self.accounts[account].overhead_gpu_s += f64::from(order) * idle_s;
    }
}
