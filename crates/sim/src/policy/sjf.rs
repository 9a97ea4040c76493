//! `sjf`: `fifo` with the waiting jobs ordered by duration, then arrival, as in the Helios simulator.

use super::{Policy, PolicyDef, PolicyPlan, Score, Start};
use crate::collections::Heaps;
use crate::{JobId, Round};

pub(super) static SJF: PolicyDef =
    PolicyDef::new("sjf", "Shortest job first, without preemption.", |_, _| {
        let build =
            |_: &Start| InOrder::new(|round, job| Score::from(round.view(job).duration_s()));
        Ok(PolicyPlan::new(build).never_preempts().in_order().handles_failures())
    });

/// Starts jobs in the order of a key, then of arrival, until one does not fit.
pub(super) struct InOrder<K, F> {
    key: F,
    waiting: Heaps<K>,
}

impl<K: Ord + Copy, F: Fn(&Round, JobId) -> K> InOrder<K, F> {
    pub fn new(key: F) -> Self {
        Self { key, waiting: Heaps::without_removal(1) }
    }
}

impl<K: Ord + Copy, F: Fn(&Round, JobId) -> K> Policy for InOrder<K, F> {
    fn schedule(&mut self, round: &mut Round) {
        for &job in round.interrupted() {
            self.waiting.set(0, job.0, (self.key)(round, job));
        }
        for job in round.arrivals() {
            self.waiting.set(0, job.0, (self.key)(round, job));
        }
        while self.waiting.peek(0).is_some_and(|&(_, job)| round.start(JobId(job))) {
            self.waiting.pop(0);
        }
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(Box::new(self.waiting.ascending().map(JobId)))
    }
}
