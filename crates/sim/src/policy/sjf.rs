//! `sjf`: `fifo` with the waiting jobs ordered by duration, then arrival, as in the Helios simulator.

use super::{Policy, PolicyDef, PolicyPlan, Score};
use crate::collections::Heaps;
use crate::{JobId, Round};

pub(super) static SJF: PolicyDef =
    PolicyDef::new("sjf", "Shortest job first, without preemption.", |_, _| {
        Ok(PolicyPlan::new(|_| Sjf { waiting: Heaps::without_removal(1) })
            .never_preempts()
            .in_order())
    });

struct Sjf {
    waiting: Heaps<Score>,
}

impl Policy for Sjf {
    fn schedule(&mut self, round: &mut Round) {
        for job in round.arrivals() {
            self.waiting.set(0, job.0, Score::from(round.remaining_s(job)));
        }
        while self.waiting.peek(0).is_some_and(|&(_, job)| round.start(JobId(job))) {
            self.waiting.pop(0);
        }
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(Box::new(self.waiting.ascending().map(JobId)))
    }
}
