//! Orders running jobs whose keys move with their service.
//!
//! The keys of jobs that arrived at different times never tie, so they are worked out only when a
//! waiting job could displace a running one. Jobs that arrived together keep their last order when
//! they tie, so theirs are followed in every round.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::lineup::{Lineup, RUNNING, Rank};
use super::order::Order;
use crate::collections::resort_by;
use crate::policy::Score;
use crate::policy::waiting::Entry;
use crate::{BySeat, JobId, Round, Seat, Time, Workload};

/// Most refills look at no more running jobs than this.
const FIRST_BATCH: usize = 12;

/// A queue and an index, ordered as ranks are.
type Bound = (u32, Reverse<Score>);

fn bound_of<O: Order>(rank: Rank<O::Key>) -> Bound {
    (rank.queue, Reverse(O::index(rank.key)))
}

pub struct Keys<K> {
    /// The running jobs that arrived together with another, and some that have stopped.
    followed: Vec<(Time, Seat, JobId)>,
    /// Running jobs, each with its queue and the worst that its index can be.
    bounded: Vec<(Bound, Seat)>,
    services: BySeat<f64>,
    /// Those whose keys have been worked out.
    keyed: BinaryHeap<Entry<Rank<K>>>,
}

impl<K: Ord> Default for Keys<K> {
    fn default() -> Self {
        Self {
            followed: Vec::new(),
            bounded: Vec::new(),
            services: BySeat::default(),
            keyed: BinaryHeap::new(),
        }
    }
}

impl<K: Ord + Copy> Keys<K> {
    pub fn job_starts(&mut self, round: &Round, job: JobId) {
        let jobs = &round.workload().jobs;
        let submit = round.job(job).submit;
        let arrived_with = |other: usize| jobs.get(other).is_some_and(|job| job.submit == submit);
        if arrived_with(job.index().wrapping_sub(1)) || arrived_with(job.index() + 1) {
            self.followed.push((submit, round.seat(job), job));
        }
    }

    /// Gives the followed jobs their present keys, and positions that keep their last order for ties.
    pub fn follow(&mut self, running: &mut Lineup<K>, key: impl Fn(Entry<Rank<K>>) -> K) {
        self.followed.retain(|&(_, seat, job)| running.job_in(seat) == Some(job));
        resort_by(&mut self.followed, |a, b| {
            a.0.cmp(&b.0).then_with(|| running.get(a.1).cmp(&running.get(b.1)))
        });
        for (position, &(_, seat, _)) in (RUNNING..).zip(&self.followed) {
            running.rerank(seat, key(running.get(seat)), position);
        }
    }

    /// Prepares for [`Self::worst_first`], which may leave out the jobs that go before `ahead`.
    pub fn bound<O: Order<Key = K>>(
        &mut self,
        running: &Lineup<K>,
        order: &O,
        ahead: Option<Entry<Rank<K>>>,
        service: impl Fn(Entry<Rank<K>>) -> f64,
    ) {
        let best = ahead.map(|ahead| bound_of::<O>(ahead.rank));
        self.bounded.clear();
        self.keyed.clear();
        let first_queue = best.map_or(0, |(queue, _)| queue);
        for (seat, entry) in running.jobs().filter(|(_, entry)| entry.rank.queue >= first_queue) {
            let service = service(entry);
            let worst = (entry.rank.queue, Reverse(order.least_index(service)));
            if Some(worst) >= best {
                self.services[seat] = service;
                self.bounded.push((worst, seat));
            }
        }
    }

    /// The running jobs with their present keys. A key is worked out only once no other job is sure
    /// to be worse.
    pub fn worst_first<O: Order<Key = K>>(
        &mut self,
        running: &Lineup<K>,
        order: &O,
        workload: &Workload,
    ) -> impl Iterator<Item = Entry<Rank<K>>> {
        let Self { bounded, keyed, services, .. } = self;
        let mut bounded = descending(bounded).peekable();
        std::iter::from_fn(move || {
            while let Some((_, seat)) = bounded.next_if(|&(worst, _)| {
                Some(worst) >= keyed.peek().map(|entry| bound_of::<O>(entry.rank))
            }) {
                let mut entry = running.get(seat);
                entry.rank.key = order.key(workload.job(entry.job), services[seat]);
                keyed.push(entry);
            }
            keyed.pop()
        })
    }
}

/// Empties `list`, greatest first, sorting it in batches that grow.
fn descending<T: Ord>(list: &mut Vec<T>) -> impl Iterator<Item = T> {
    let mut unsorted = list.len();
    let mut batch = FIRST_BATCH;
    std::iter::from_fn(move || {
        if unsorted == list.len() && unsorted > 0 {
            unsorted = unsorted.saturating_sub(batch);
            batch *= 4;
            list.select_nth_unstable(unsorted);
            list[unsorted..].sort_unstable();
        }
        list.pop()
    })
}
