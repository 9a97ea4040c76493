//! The refill that the preemptive policies share: clear the cluster and offer it to the jobs in
//! order of rank, passing over those that do not fit.
//!
//! Where fitting is a matter of counting, the same result is reached by looking only at the worst
//! running jobs and the best waiting ones, whatever the size of the cluster.

use std::iter::Peekable;

use super::waiting::{Entry, Waiting};
use crate::{JobId, Round};

/// Owns the waiting jobs. The policy keeps the running ones, whose ranks only it can foresee.
pub(super) struct Refill<R> {
    waiting: Waiting<R>,
    /// The waiting jobs that the last refill placed, best first.
    pub started: Vec<Entry<R>>,
    /// The running jobs that it displaced, best first. They wait only once the policy enqueues them.
    pub evicted: Vec<Entry<R>>,
    /// Running jobs whose turn has yet to come, worst first.
    contested: Vec<Entry<R>>,
    /// All running jobs, worst first, in a round that does not only count.
    listed: Vec<Entry<R>>,
    passed_over: Vec<Entry<R>>,
}

impl<R: Ord + Copy> Default for Refill<R> {
    fn default() -> Self {
        Self::new(Waiting::default())
    }
}

impl<R: Ord + Copy> Refill<R> {
    pub fn new(waiting: Waiting<R>) -> Self {
        Self {
            waiting,
            started: Vec::new(),
            evicted: Vec::new(),
            contested: Vec::new(),
            listed: Vec::new(),
            passed_over: Vec::new(),
        }
    }

    #[inline]
    pub fn enqueue(&mut self, round: &Round, job: JobId, rank: R) {
        self.waiting.push(job, rank, round.fit(job));
    }

    pub fn dequeue(&mut self, round: &Round, job: JobId) {
        self.waiting.remove(job, round.fit(job));
    }

    /// Lets the displaced jobs wait with the ranks that they had.
    #[inline]
    pub fn enqueue_evicted(&mut self, round: &Round) {
        for entry in &self.evicted {
            self.waiting.push(entry.job, entry.rank, round.fit(entry.job));
        }
    }

    pub fn queue(&self) -> Box<dyn Iterator<Item = JobId> + '_> {
        Box::new(self.waiting.in_order())
    }

    pub fn first_waiting(&self) -> Option<Entry<R>> {
        self.waiting.first_within(u32::MAX).map(|head| head.entry)
    }

    /// Whether [`Self::run`] could look at the running jobs.
    #[inline]
    pub fn is_contested(&self, round: &Round) -> bool {
        !round.only_counts() || self.waiting.gpus() > round.free_gpus().into()
    }

    /// Refills the cluster. `running` lists the running jobs, worst first.
    #[inline]
    pub fn run(&mut self, round: &mut Round, running: impl Iterator<Item = Entry<R>>) {
        if round.only_counts() {
            self.run_within(round, round.free_gpus(), running);
        } else {
            self.listed.clear();
            self.listed.extend(running);
            self.run_on_nodes(round);
        }
    }

    /// A job of a size that does not pack often waits for long, and until it gets its turn a count
    /// still tells who fits.
    #[inline(never)]
    fn run_on_nodes(&mut self, round: &mut Round) {
        if round.placed_jobs_pack() {
            self.begin();
            let listed = std::mem::take(&mut self.listed);
            self.count_out(round.free_gpus(), listed.iter().copied().peekable());
            self.listed = listed;
            let stopping = self.evicted.iter().map(|entry| entry.job);
            if round.refill_by_count(stopping, self.started.iter().map(|entry| entry.job)) {
                return;
            }
            for entry in &self.started {
                self.waiting.push(entry.job, entry.rank, round.fit(entry.job));
            }
        }
        std::mem::swap(&mut self.contested, &mut self.listed);
        round.clear();
        self.top_up(round);
    }

    /// Refills by counting, with `spare` GPUs besides those that `running` hold. Unless the round
    /// only counts, a job that is counted in may yet find no room, and then waits on.
    #[inline]
    pub fn run_within(
        &mut self,
        round: &mut Round,
        spare: u32,
        running: impl Iterator<Item = Entry<R>>,
    ) {
        self.begin();
        if !self.waiting.is_empty() {
            self.count_out(spare, running.peekable());
            for entry in &self.evicted {
                round.release(entry.job);
            }
            self.started.retain(|entry| {
                let is_placed = round.place(entry.job);
                if !is_placed {
                    self.waiting.push(entry.job, entry.rank, round.fit(entry.job));
                }
                is_placed
            });
        }
    }

    /// Offers what is free to the waiting jobs, and to the running ones that are contested.
    pub fn top_up(&mut self, round: &mut Round) {
        self.begin();
        loop {
            let head = self.waiting.first_within(round.largest_opening());
            while let Some(entry) =
                self.contested.pop_if(|entry| head.is_none_or(|head| *entry < head.entry))
            {
                if !round.place(entry.job) {
                    self.evicted.push(entry);
                }
            }
            let Some(head) = head else { break };
            if round.place(head.entry.job) {
                self.waiting.take(&head);
                self.started.push(head.entry);
            } else if round.refusal_is_final(head.entry.gpus) {
                self.waiting.close(&head);
            } else {
                self.waiting.take(&head);
                self.passed_over.push(head.entry);
            }
        }
        self.waiting.reopen();
        for entry in self.passed_over.drain(..) {
            self.waiting.push(entry.job, entry.rank, round.fit(entry.job));
        }
    }

    #[inline]
    fn begin(&mut self) {
        self.started.clear();
        self.evicted.clear();
    }

    /// A running job keeps its GPUs unless a better waiting one needs them, so running jobs are
    /// contested from the worst up, only as far as each waiting job requires.
    #[inline]
    fn count_out(&mut self, mut spare: u32, mut running: Peekable<impl Iterator<Item = Entry<R>>>) {
        // Once a job is refused, so is every later one that is as large.
        let mut largest = u32::MAX;
        loop {
            let head = self.waiting.first_within(largest);
            while let Some(entry) =
                self.contested.pop_if(|entry| head.is_none_or(|head| *entry < head.entry))
            {
                match spare.checked_sub(entry.gpus) {
                    Some(left) => spare = left,
                    None => self.evicted.push(entry),
                }
            }
            let Some(head) = head else { break };
            while spare < head.entry.gpus
                && let Some(entry) = running.next_if(|entry| head.entry < *entry)
            {
                spare += entry.gpus;
                self.contested.push(entry);
            }
            if spare >= head.entry.gpus {
                spare -= head.entry.gpus;
                self.waiting.take(&head);
                self.started.push(head.entry);
            } else {
                largest = spare;
            }
        }
    }
}
