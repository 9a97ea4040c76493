//! The queue of the jobs that need no GPU, for the policies whose own rules are all about GPUs.

use super::waiting::Waiting;
use crate::{JobId, Round};

/// They start in arrival order, passing over those that do not fit, and are never preempted.
#[derive(Default)]
pub(super) struct CpuJobs(Waiting<()>);

impl CpuJobs {
    /// Queues those that have arrived or been interrupted, and starts those for which the run's
    /// placement has room. To be called once in every round.
    #[inline(always)]
    pub fn schedule(&mut self, round: &mut Round) {
        self.schedule_by(round, |round, job| round.place(job));
    }

    /// The same, with another way to `place` a job.
    #[inline(always)]
    pub fn schedule_by(&mut self, round: &mut Round, place: impl FnMut(&mut Round, JobId) -> bool) {
        for job in round.interrupted().iter().copied().chain(round.arrivals()) {
            if round.job(job).gpus == 0 {
                self.0.push(job, (), round.fit(job));
            }
        }
        if !self.0.is_empty() {
            self.start_those_that_fit(round, place);
        }
    }

    #[inline(never)]
    fn start_those_that_fit(
        &mut self,
        round: &mut Round,
        mut place: impl FnMut(&mut Round, JobId) -> bool,
    ) {
        while let Some(head) = self.0.first_within(0) {
            if place(round, head.entry.job) {
                self.0.take(&head);
            } else {
                self.0.close(&head);
            }
        }
        self.0.reopen();
    }
}
