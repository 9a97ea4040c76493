//! The unfinished jobs of one size, kept as if sorted stably in every round.
//!
//! Only jobs near the front can have run, so only they are looked at again and merged back in.

use crate::JobId;
use crate::policy::Score;

#[derive(Clone, Copy, Debug)]
pub struct Ticket {
    pub key: Score,
    pub job: JobId,
}

#[derive(Default)]
pub struct Line {
    /// Last in line first, so that the front is cheap to change.
    tickets: Vec<Ticket>,
    /// So many jobs at the front may have changed their keys, or ended.
    watched: usize,
    arrivals: Vec<JobId>,
    batch: Vec<Ticket>,
}

impl Ticket {
    fn key(&self) -> Score {
        self.key
    }
}

impl Line {
    #[inline]
    pub fn len(&self) -> usize {
        self.tickets.len()
    }

    #[inline]
    pub fn at(&self, position: usize) -> Ticket {
        self.tickets[self.len() - 1 - position]
    }

    #[inline]
    pub fn get(&self, position: usize) -> Option<Ticket> {
        (position < self.len()).then(|| self.at(position))
    }

    /// Says that the first `count` jobs may run before the next [`Self::sort`].
    #[inline]
    pub fn watch(&mut self, count: usize) {
        self.watched = count;
    }

    /// The job joins the line at the next [`Self::sort`].
    pub fn append(&mut self, job: JobId) {
        self.arrivals.push(job);
    }

    /// Drops the jobs in `ended`, which is sorted, and puts the others in order of `key`.
    #[inline]
    pub fn sort(&mut self, ended: &[JobId], key: impl Fn(JobId) -> Score) {
        let ticket = |job| Ticket { key: key(job), job };
        if self.watched > 0 {
            let front = self.tickets.drain(self.len() - std::mem::take(&mut self.watched)..);
            let unfinished = front.rev().filter(|old| ended.binary_search(&old.job).is_err());
            self.batch.extend(unfinished.map(|old| ticket(old.job)));
            self.merge_batch(|standing, new| standing < new);
        }
        if !self.arrivals.is_empty() {
            self.batch.extend(self.arrivals.drain(..).map(ticket));
            self.merge_batch(|standing, new| standing <= new);
        }
    }

    #[inline]
    fn merge_batch(&mut self, stays_ahead: impl Fn(Score, Score) -> bool) {
        self.batch.sort_by_key(Ticket::key);
        let mut unmerged = self.len();
        self.tickets.extend_from_slice(&self.batch);
        let mut free_end = self.len();
        for new in self.batch.drain(..) {
            let is_ahead = |standing: &Ticket| stays_ahead(standing.key, new.key);
            if self.tickets[..unmerged].last().is_some_and(is_ahead) {
                let behind = self.tickets[..unmerged].partition_point(|ticket| !is_ahead(ticket));
                free_end -= unmerged - behind;
                self.tickets.copy_within(behind..unmerged, free_end);
                unmerged = behind;
            }
            free_end -= 1;
            self.tickets[free_end] = new;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn agrees_with_a_stable_sort_of_the_whole_list() {
        let mut random = Stream::new(1, "line");
        let (mut line, mut list, mut keys) = (Line::default(), Vec::<JobId>::new(), Vec::new());
        for _ in 0..500 {
            let watched = random.below(list.len().min(12) + 1);
            line.watch(watched);
            let mut ended = Vec::new();
            for &job in &list[..watched] {
                keys[job.index()] = random.below(8) as f64;
                ended.extend((random.below(6) == 0).then_some(job));
            }
            ended.sort_unstable();
            list.retain(|job| !ended.contains(job));
            for _ in 0..random.below(4) {
                list.push(JobId(keys.len() as u32));
                line.append(JobId(keys.len() as u32));
                keys.push(random.below(8) as f64);
            }
            let key = |job: JobId| Score::from(keys[job.index()]);
            line.sort(&ended, key);
            list.sort_by_key(|&job| key(job));
            assert_eq!((0..line.len()).map(|at| line.at(at).job).collect::<Vec<_>>(), list);
        }
    }
}
