//! The policies that run jobs in the order of a key. Where a waiting job's key stands still, they
//! never look at the queue; where it moves, each round sorts all unfinished jobs.

use std::cell::Cell;
use std::sync::Arc;

use super::evaluate::{Moment, Usage};
use super::tree::{Expression, Variable};
use crate::collections::Heaps;
use crate::policy::ranked::Ranking;
use crate::policy::refill::Refill;
use crate::policy::{Policy, Score};
use crate::{JobId, Round, Workload};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rule {
    Preempt,
    PassOver,
    /// The first waiting job that does not fit holds up the rest.
    InOrder,
}

pub(super) struct Key {
    expression: Arc<Expression>,
    /// The first job whose key was not a number.
    undefined: Cell<Option<JobId>>,
}

impl Key {
    pub fn new(expression: Arc<Expression>) -> Self {
        Self { expression, undefined: Cell::new(None) }
    }

    #[inline(always)]
    fn of(&self, round: &Round, job: JobId, users: &[Usage]) -> Score {
        let moment = Moment { workload: round.workload(), now: round.now(), users };
        let value = self.expression.value(&round.view(job), &moment);
        if value.is_nan() {
            self.undefined.set(self.undefined.get().or(Some(job)));
        }
        Score::from(value)
    }

    /// Fails the run if any key has been undefined.
    #[inline]
    fn check(&self, round: &mut Round) {
        if let Some(job) = self.undefined.get() {
            let reason = format!(
                "its `ranked.key`, {}, is not a number (NaN) at {} s",
                self.expression,
                round.now().0
            );
            round.refuse(job, &reason);
        }
    }
}

pub(super) struct Preemptive {
    key: Key,
    ranking: Ranking<Score>,
}

impl Preemptive {
    pub fn new(key: Key) -> Self {
        Self { key, ranking: Ranking::default() }
    }
}

impl Policy for Preemptive {
    fn schedule(&mut self, round: &mut Round) {
        self.ranking.schedule(round, |round, job| self.key.of(round, job, &[]));
        self.key.check(round);
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(self.ranking.queue())
    }
}

/// Without preemption. Equal keys go in arrival order.
pub(super) struct Queued {
    key: Key,
    waiting: Queue,
}

enum Queue {
    PassOver(Refill<Score>),
    InOrder(Heaps<Score>),
}

impl Queued {
    pub fn new(key: Key, rule: Rule) -> Self {
        let waiting = match rule {
            Rule::InOrder => Queue::InOrder(Heaps::without_removal(1)),
            _ => Queue::PassOver(Refill::default()),
        };
        Self { key, waiting }
    }
}

impl Policy for Queued {
    fn schedule(&mut self, round: &mut Round) {
        for job in round.interrupted().iter().copied().chain(round.arrivals()) {
            let key = self.key.of(round, job, &[]);
            match &mut self.waiting {
                Queue::PassOver(refill) => refill.enqueue(round, job, key),
                Queue::InOrder(heap) => heap.set(0, job.0, key),
            }
        }
        self.key.check(round);
        match &mut self.waiting {
            Queue::PassOver(refill) => refill.top_up(round),
            Queue::InOrder(heap) => {
                while heap.peek(0).is_some_and(|&(_, job)| round.start(JobId(job))) {
                    heap.pop(0);
                }
            }
        }
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(match &self.waiting {
            Queue::PassOver(refill) => refill.queue(),
            Queue::InOrder(heap) => Box::new(heap.ascending().map(JobId)),
        })
    }
}

/// For a key that reads the clock or a user's usage. Equal keys keep the last round's order.
pub(super) struct Resorted {
    key: Key,
    rule: Rule,
    /// The jobs that are to be decided on: all unfinished ones, or without preemption the waiting ones.
    line: Vec<(Score, JobId)>,
    users: Vec<Usage>,
    /// The users who had GPUs after the last round, and when that was.
    active_users: Vec<u32>,
    last_round_s: f64,
}

impl Resorted {
    pub fn new(key: Key, rule: Rule, workload: &Workload) -> Self {
        let users =
            if key.expression.reads(Variable::is_of_user) { workload.users.len() } else { 0 };
        Self {
            key,
            rule,
            line: Vec::new(),
            users: vec![Usage::default(); users],
            active_users: Vec::new(),
            last_round_s: 0.0,
        }
    }

    /// Credits the time since the last round, and counts the GPUs of the jobs that are placed now.
    fn tally_users(&mut self, round: &Round) {
        if self.users.is_empty() {
            return;
        }
        let elapsed_s = round.now().0 - std::mem::replace(&mut self.last_round_s, round.now().0);
        for user in self.active_users.drain(..) {
            let usage = &mut self.users[user as usize];
            usage.gpu_s += f64::from(std::mem::take(&mut usage.gpus)) * elapsed_s;
        }
        for job in round.placed_jobs().map(|job| round.job(job)) {
            if let Some(user) = job.user {
                self.users[user as usize].gpus += job.gpus;
                self.active_users.push(user);
            }
        }
    }
}

impl Policy for Resorted {
    fn schedule(&mut self, round: &mut Round) {
        self.tally_users(round);
        if !round.ended().is_empty() {
            self.line.retain(|&(_, job)| !round.has_ended(job));
        }
        if self.rule != Rule::Preempt {
            self.line.splice(..0, round.interrupted().iter().map(|&job| (Score::from(0.0), job)));
        }
        self.line.extend(round.arrivals().map(|job| (Score::from(0.0), job)));
        for (key, job) in &mut self.line {
            *key = self.key.of(round, *job, &self.users);
        }
        self.key.check(round);
        self.line.sort_by_key(|&(key, _)| key);
        if self.rule == Rule::Preempt {
            round.clear();
            for &(_, job) in &self.line {
                round.place(job);
            }
        } else {
            let mut is_held_up = false;
            self.line.retain(|&(_, job)| {
                let starts = !is_held_up && round.start(job);
                is_held_up = !starts && self.rule == Rule::InOrder;
                !starts
            });
        }
        self.tally_users(round);
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(Box::new(self.line.iter().map(|&(_, job)| job)))
    }
}
