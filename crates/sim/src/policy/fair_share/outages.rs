//! Nodes that go down, in the books.

use super::books::{Age, Books};
use super::tally::Cause;
use crate::Round;

impl Books {
    /// Returns whether any node has gone down or come up.
    pub fn follow_outages(&mut self, round: &Round) -> bool {
        for job in round.interrupted() {
            self.interrupt(self.ages[job.index()]);
        }
        for &node in round.changed_nodes() {
            if round.is_down(node) {
                self.drop_claims_on(node.0);
            }
            self.nodes.set_down(node.0, round.is_down(node));
        }
        let has_changed = !round.changed_nodes().is_empty();
        self.era += u64::from(has_changed);
        has_changed
    }

    /// All its workers are gone at once, those of an elastic job too.
    fn interrupt(&mut self, job: Age) {
        while let Some(&worker) = self.jobs[job].workers.last() {
            self.remove_worker(worker, 0.0);
        }
        self.jobs[job].saves = None;
        self.requeue(job);
    }

    /// Part of a gang is no use, so a job gives up its claims on other nodes too.
    fn drop_claims_on(&mut self, node: u32) {
        while let Some(&worker) = self.nodes[node].workers.last() {
            let job = self.worker(worker).job;
            while let Some(claim) = self.newest_claim(job) {
                self.take_back(claim, Cause::Shrink);
            }
        }
    }
}
