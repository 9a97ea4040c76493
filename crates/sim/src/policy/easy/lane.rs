//! Waiting jobs that fit alike, searchable for the next that is short enough.

use std::num::NonZero;

use crate::collections::MaxTree;
use crate::placement::Fit;
use crate::{JobId, Time};

/// The shorter the estimate, the greater. `None` for a job that is not waiting. The lanes' trees
/// have two of these for each job, so it takes no more room than a float.
pub type Brevity = Option<NonZero<u64>>;

/// The jobs of one [`Fit`] and one [refusal key](crate::Round::refusal_key).
pub struct Lane {
    pub fit: Fit,
    pub has_key: bool,
    /// All of them, in arrival order.
    pub jobs: Vec<JobId>,
    pub waiting: MaxTree<Brevity>,
    /// In this round, the lane's jobs need at least this brevity to be worth trying; `None` once
    /// none of them fits.
    pub required: Brevity,
    /// The job that is worth trying next, or [`NOBODY`]. Out of date once it has been passed.
    pub next: JobId,
}

pub const NOBODY: JobId = JobId(u32::MAX);

impl Lane {
    #[inline]
    pub fn require(&mut self, required: Brevity) {
        self.required = required;
        self.next = JobId(0);
    }

    #[inline]
    pub fn next_after(&mut self, after: JobId) -> JobId {
        if self.next <= after {
            self.next = NOBODY;
            if self.required.is_some() && self.waiting.max() >= self.required {
                let from = self.jobs.partition_point(|&job| job <= after);
                if let Some(index) = self.waiting.first_at_least(self.required, from) {
                    self.next = self.jobs[index];
                }
            }
        }
        self.next
    }
}

pub const ANY_LENGTH: f64 = f64::INFINITY;

pub fn brevity(estimate_s: f64) -> Brevity {
    NonZero::new(i64::MAX.abs_diff(Time(estimate_s).order()))
}
