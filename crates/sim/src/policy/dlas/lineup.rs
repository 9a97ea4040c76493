//! The running jobs of each queue, in order. Jobs join only at the back, so plain lists do.

use crate::JobId;
use crate::policy::waiting::Entry;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank<K> {
    pub queue: u32,
    /// Orders a queue before positions do. Of size zero where positions alone count.
    pub key: K,
    pub position: i64,
}

struct Line<K> {
    /// A job that leaves makes a gap, and gaps are closed once they are the majority.
    entries: Vec<Option<Entry<Rank<K>>>>,
    gaps: usize,
}

pub struct Lineup<K> {
    lines: Vec<Line<K>>,
    /// Each job's queue, and one more than its index there or 0.
    places: Vec<[u32; 2]>,
    len: u32,
}

impl<K: Ord + Copy> Lineup<K> {
    pub fn new(jobs: usize) -> Self {
        Self { lines: Vec::new(), places: vec![[0; 2]; jobs], len: 0 }
    }

    pub fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub fn get(&self, job: JobId) -> Option<Entry<Rank<K>>> {
        let [queue, number] = self.places[job.index()];
        self.lines.get(queue as usize)?.entries[number.checked_sub(1)? as usize]
    }

    #[inline]
    pub fn push(&mut self, entry: Entry<Rank<K>>) {
        let queue = entry.rank.queue;
        if self.lines.len() <= queue as usize {
            self.lines.resize_with(queue as usize + 1, || Line { entries: Vec::new(), gaps: 0 });
        }
        let entries = &mut self.lines[queue as usize].entries;
        entries.push(Some(entry));
        self.places[entry.job.index()] = [queue, entries.len() as u32];
        self.len += 1;
    }

    /// Returns whether the job was there.
    #[inline]
    pub fn remove(&mut self, job: JobId) -> bool {
        let [queue, number] = std::mem::take(&mut self.places[job.index()]);
        let Some(index) = number.checked_sub(1) else { return false };
        let line = &mut self.lines[queue as usize];
        line.entries[index as usize] = None;
        line.gaps += 1;
        while line.entries.pop_if(|entry| entry.is_none()).is_some() {
            line.gaps -= 1;
        }
        if 2 * line.gaps > line.entries.len() + 8 {
            line.close_gaps();
            line.renumber(&mut self.places);
        }
        self.len -= 1;
        true
    }

    #[inline]
    pub fn worst_first(&self) -> impl Iterator<Item = Entry<Rank<K>>> + '_ {
        self.lines.iter().rev().flat_map(|line| line.entries.iter().rev().flatten().copied())
    }

    /// Best first. The entries must stay in their queues.
    pub fn entries_mut(&mut self) -> impl Iterator<Item = &mut Entry<Rank<K>>> {
        self.lines.iter_mut().flat_map(|line| line.entries.iter_mut().flatten())
    }

    /// Restores the order after keys have changed, or jobs have joined that do not rank last.
    pub fn sort(&mut self) {
        for line in &mut self.lines {
            line.close_gaps();
            line.entries.sort();
            line.renumber(&mut self.places);
        }
    }
}

impl<K> Line<K> {
    fn close_gaps(&mut self) {
        self.entries.retain(Option::is_some);
        self.gaps = 0;
    }

    fn renumber(&self, places: &mut [[u32; 2]]) {
        for (number, entry) in (1..).zip(self.entries.iter().flatten()) {
            places[entry.job.index()] = [entry.rank.queue, number];
        }
    }
}
