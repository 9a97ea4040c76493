//! The running jobs of each queue, in order. Jobs join only at the back, so linked lists do.

use crate::policy::waiting::Entry;
use crate::{BySeat, Seat};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rank<K> {
    pub queue: u32,
    /// Orders a queue before positions do. Of size zero where positions alone count.
    pub key: K,
    pub position: i64,
}

/// The end of a list.
const NOBODY: Seat = Seat(u32::MAX);

/// The neighbours in line. They have a table of their own, which is small enough to stay in the cache.
#[derive(Clone, Copy)]
struct Links {
    ahead: Seat,
    behind: Seat,
}

impl Default for Links {
    fn default() -> Self {
        Self { ahead: NOBODY, behind: NOBODY }
    }
}

pub struct Lineup<K> {
    /// The last job of each queue.
    backs: Vec<Seat>,
    entries: BySeat<Option<Entry<Rank<K>>>>,
    links: BySeat<Links>,
    len: u32,
    sorting: Vec<(Entry<Rank<K>>, Seat)>,
}

impl<K> Default for Lineup<K> {
    fn default() -> Self {
        let (entries, links) = Default::default();
        Self { backs: Vec::new(), entries, links, len: 0, sorting: Vec::new() }
    }
}

impl<K: Ord + Copy> Lineup<K> {
    pub fn len(&self) -> u32 {
        self.len
    }

    /// The seat is in line.
    #[inline]
    pub fn get(&self, seat: Seat) -> Entry<Rank<K>> {
        self.entries[seat].expect("the job is in line")
    }

    #[inline]
    pub fn push(&mut self, seat: Seat, entry: Entry<Rank<K>>) {
        let queue = entry.rank.queue as usize;
        if self.backs.len() <= queue {
            self.backs.resize(queue + 1, NOBODY);
        }
        let ahead = std::mem::replace(&mut self.backs[queue], seat);
        if ahead != NOBODY {
            self.links[ahead].behind = seat;
        }
        self.links[seat] = Links { ahead, behind: NOBODY };
        self.entries[seat] = Some(entry);
        self.len += 1;
    }

    /// Returns whether the job was there.
    #[inline]
    pub fn remove(&mut self, seat: Seat) -> bool {
        let Some(entry) = self.entries[seat].take() else { return false };
        let Links { ahead, behind } = self.links[seat];
        if ahead != NOBODY {
            self.links[ahead].behind = behind;
        }
        match behind {
            NOBODY => self.backs[entry.rank.queue as usize] = ahead,
            _ => self.links[behind].ahead = ahead,
        }
        self.len -= 1;
        true
    }

    #[inline]
    pub fn worst_first(&self) -> impl Iterator<Item = Entry<Rank<K>>> + '_ {
        self.seats_worst_first().map(|seat| self.get(seat))
    }

    /// Puts the jobs in order of rank, then lets `rerank` change each, best first, within its queue.
    pub fn sort(&mut self, mut rerank: impl FnMut(&mut Entry<Rank<K>>)) {
        let mut sorting = std::mem::take(&mut self.sorting);
        sorting.extend(self.seats_worst_first().map(|seat| (self.get(seat), seat)));
        sorting.reverse();
        // The stable sort is linear on a list that is nearly in order.
        sorting.sort();
        self.backs.clear();
        self.len = 0;
        for (mut entry, seat) in sorting.drain(..) {
            rerank(&mut entry);
            self.push(seat, entry);
        }
        self.sorting = sorting;
    }

    #[inline]
    fn seats_worst_first(&self) -> impl Iterator<Item = Seat> + '_ {
        let (mut backs, mut next) = (self.backs.iter().rev(), NOBODY);
        std::iter::from_fn(move || {
            while next == NOBODY {
                next = *backs.next()?;
            }
            let ahead = self.links[next].ahead;
            Some(std::mem::replace(&mut next, ahead))
        })
    }
}
