//! `fjf`: jobs start in arrival order, passing over those that do not fit (Tiresias simulator).

use super::refill::Refill;
use super::{Policy, PolicyDef, PolicyPlan};
use crate::{JobId, Round};

pub(super) static FJF: PolicyDef =
    PolicyDef::new("fjf", "Fit job first: fifo that passes over jobs that do not fit.", |_, _| {
        Ok(PolicyPlan::new(|_| Fjf(Refill::default())).never_preempts().handles_failures())
    });

/// With equal ranks, jobs are in arrival order.
struct Fjf(Refill<()>);

impl Policy for Fjf {
    fn schedule(&mut self, round: &mut Round) {
        for &job in round.interrupted() {
            self.0.enqueue(round, job, ());
        }
        for job in round.arrivals() {
            self.0.enqueue(round, job, ());
        }
        self.0.top_up(round);
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(self.0.queue())
    }
}
