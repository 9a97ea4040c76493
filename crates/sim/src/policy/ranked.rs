//! Preemptive policies that are nothing but an order of priority.
//!
//! By definition all unfinished jobs live in one list, which each round sorts stably and refills
//! from, so ties keep the previous round's order. Only running jobs change their keys, so only they
//! are looked at again; a serial number beside each key stands for the list's order.

use std::hint::select_unpredictable;

use super::refill::Refill;
use super::waiting::Entry;
use super::{JobView, Policy, PolicyPlan};
use crate::collections::resort_by;
use crate::{JobId, Round, Time};

/// A float with a total order, for use as a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Score(i64);

impl From<f64> for Score {
    #[inline]
    fn from(value: f64) -> Self {
        Self(Time(value).order())
    }
}

impl PolicyPlan {
    /// A preemptive policy that runs the jobs with the least keys, reconsidered at each arrival and
    /// end. A key is anything ordered: an integer, a [`Score`], a tuple.
    pub fn ranked<K: Ord + Copy + 'static>(
        key: impl Fn(JobView) -> K + Clone + Send + Sync + 'static,
    ) -> Self {
        Self::new(move |_| Ranked::new(key.clone())).refills().handles_failures()
    }
}

/// The policy of [`PolicyPlan::ranked`], for a key that each run makes for itself. Its plan
/// [refills](PolicyPlan::refills).
pub fn ranked_by<K: Ord + Copy>(key: impl Fn(JobView) -> K) -> impl Policy {
    Ranked::new(key)
}

pub(super) struct Ranked<K, F> {
    key: F,
    ranking: Ranking<K>,
}

impl<K: Ord + Copy, F: Fn(JobView) -> K> Ranked<K, F> {
    pub fn new(key: F) -> Self {
        Self { key, ranking: Ranking::default() }
    }

    pub fn has_running_jobs(&self) -> bool {
        !self.ranking.running.is_empty()
    }
}

impl<K: Ord + Copy, F: Fn(JobView) -> K> Policy for Ranked<K, F> {
    fn schedule(&mut self, round: &mut Round) {
        self.ranking.schedule(
            round,
            #[inline(always)]
            |round, job| (self.key)(round.view(job)),
        );
    }

    fn queue(&self) -> Option<Box<dyn Iterator<Item = JobId> + '_>> {
        Some(self.ranking.queue())
    }
}

/// The list of unfinished jobs, for keys that stand still while a job waits.
pub(super) struct Ranking<K> {
    /// Best first.
    running: Vec<Entry<(K, i64)>>,
    refill: Refill<(K, i64)>,
    /// Every serial number so far is nearer to zero than this.
    serial: i64,
}

impl<K: Ord + Copy> Default for Ranking<K> {
    fn default() -> Self {
        Self { running: Vec::new(), refill: Refill::default(), serial: 1 }
    }
}

impl<K: Ord + Copy> Ranking<K> {
    #[inline]
    pub fn schedule(&mut self, round: &mut Round, key: impl Fn(&Round, JobId) -> K) {
        if !round.interrupted().is_empty() {
            self.requeue_interrupted(round, &key);
        } else if !round.ended().is_empty() {
            self.running.retain(|entry| !round.has_ended(entry.job));
        }
        self.rekey_running(round, &key);
        for job in round.arrivals() {
            self.refill.enqueue(round, job, (key(round, job), self.serial));
            self.serial += 1;
        }
        self.refill.run(round, self.running.iter().rev().copied());
        if let Some(best_evicted) = self.refill.evicted.first() {
            let from = self.running.partition_point(|entry| entry < best_evicted);
            for _ in self.running.extract_if(from.., |entry| !round.is_placed(entry.job)) {}
            self.refill.enqueue_evicted(round);
        }
        for entry in &self.refill.started {
            self.running.insert(self.running.partition_point(|other| other < entry), *entry);
        }
    }

    pub fn queue(&self) -> Box<dyn Iterator<Item = JobId> + '_> {
        self.refill.queue()
    }

    /// Also drops the jobs that have ended.
    #[cold]
    fn requeue_interrupted(&mut self, round: &Round, key: impl Fn(&Round, JobId) -> K) {
        self.running.retain(|entry| !round.has_ended(entry.job));
        self.rekey_running(round, key);
        for entry in self.running.extract_if(.., |entry| !round.is_placed(entry.job)) {
            self.refill.enqueue(round, entry.job, entry.rank);
        }
    }

    #[inline]
    fn rekey_running(&mut self, round: &Round, key: impl Fn(&Round, JobId) -> K) {
        let first = self.serial;
        self.serial += self.running.len() as i64;
        for (index, entry) in (0..).zip(&mut self.running) {
            let key = key(round, entry.job);
            // A job whose key fell was behind every job that already has the new key, and one whose
            // key rose was ahead of them.
            let change = key.cmp(&entry.rank.0);
            if change.is_ne() {
                let behind_ties = first + index;
                let ahead_of_ties = index + 1 - self.serial;
                entry.rank =
                    (key, select_unpredictable(change.is_lt(), behind_ties, ahead_of_ties));
            }
        }
        resort_by(&mut self.running, |a, b| a.rank.cmp(&b.rank));
    }
}
