//! `fifo`: jobs start in arrival order, and the first that does not fit holds up the rest.

use std::ops::Range;

use super::sjf::InOrder;
use super::{Policy, PolicyDef, PolicyPlan, Start};
use crate::{JobId, Round};

/// The longest wait is the earliest arrival, so this is also "longest pending job first". The
/// Tiresias simulator's `lpjf` differs only by skipping a job after each start.
pub(super) static FIFO: PolicyDef = PolicyDef::new("fifo", "First in, first out.", |_, _| {
    Ok(PolicyPlan::boxed(build).never_preempts().in_order().handles_failures())
})
.aliases(&["lpjf"]);

/// A range is the quickest queue, but cannot take a job back.
fn build(start: &Start) -> Box<dyn Policy> {
    if start.nodes_go_down() {
        Box::new(InOrder::new(|_, _| ()))
    } else {
        Box::new(Fifo { waiting: 0..0 })
    }
}

struct Fifo {
    waiting: Range<u32>,
}

impl Fifo {
    #[inline]
    fn first_may_fit(&self, round: &Round) -> bool {
        !self.waiting.is_empty()
            && round.job(JobId(self.waiting.start)).gpus <= round.largest_opening()
    }

    /// A call of its own, so that the rounds that start nothing do not set up for it.
    #[inline(never)]
    fn start_waiting(&mut self, round: &mut Round) {
        while !self.waiting.is_empty() && round.start(JobId(self.waiting.start)) {
            self.waiting.start += 1;
        }
    }
}

impl Policy for Fifo {
    fn schedule(&mut self, round: &mut Round) {
        self.waiting.end += round.arrivals().len() as u32;
        if self.first_may_fit(round) {
            self.start_waiting(round);
        }
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(Box::new(self.waiting.clone().map(JobId)))
    }
}
