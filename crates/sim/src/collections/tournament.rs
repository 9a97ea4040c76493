//! The earliest of the times of densely numbered items.
//!
//! Unlike a heap, it never moves an item. The memory that a change touches follows from the item's
//! number alone, so it can be fetched ahead, and replaying a path takes no unforeseeable branch.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;

use crate::Time;

/// A time's [`Time::order`], which is quicker to compare.
type Key = i64;

const NEVER: Key = Time::NEVER.order();

/// Every item starts at [`Time::NEVER`]. Equal times win in no particular order.
#[derive(Debug)]
pub(crate) struct Tournament {
    /// A complete binary tree from index 1, with the items in its second half. Every other entry
    /// is the earlier of its two children.
    keys: Vec<Key>,
    /// The item that each of those keys belongs to.
    winners: Vec<u32>,
    /// Stands for the root, which is asked for several times in each round.
    first: (Time, u32),
}

impl Default for Tournament {
    fn default() -> Self {
        Self { keys: vec![NEVER; 16], winners: vec![0; 16], first: (Time::NEVER, 0) }
    }
}

impl Tournament {
    #[inline]
    pub fn earliest(&self) -> Time {
        self.first.0
    }

    /// The item with the earliest time, unless that is after `by`.
    #[inline]
    pub fn first_by(&self, by: Time) -> Option<u32> {
        (self.earliest() <= by).then_some(self.first.1)
    }

    /// Gives a time to an item that has none.
    #[inline]
    pub fn insert(&mut self, item: u32, time: Time) {
        while item as usize >= self.leaves() {
            self.grow();
        }
        let mut at = self.leaves() + item as usize;
        let entry = (time.order(), item);
        let (keys, winners, mask) = self.masked();
        at &= mask;
        (keys[at], winners[at]) = entry;
        // Where the item stops winning cannot be foreseen, so going on is cheaper than asking.
        while at > 3 {
            at = (at / 2) & mask;
            (keys[at], winners[at]) = play((keys[at], winners[at]), entry);
        }
        let (first, winner) = self.first;
        self.first = (first.min(time), select_unpredictable(time < first, item, winner));
    }

    /// Changes the time of an item that was inserted. Most changes stop near the leaves.
    #[inline]
    pub fn update(&mut self, item: u32, time: Time) {
        let mut at = self.leaves() + item as usize;
        let mut winner = (time.order(), item);
        while at > 1 {
            if (self.keys[at], self.winners[at]) == winner {
                return;
            }
            (self.keys[at], self.winners[at]) = winner;
            winner = play(winner, (self.keys[at ^ 1], self.winners[at ^ 1]));
            at /= 2;
        }
        self.first = (Time::of_order(winner.0), winner.1);
    }

    /// Takes away the time of an item that was inserted. Quickest for the first item.
    #[inline]
    pub fn remove(&mut self, item: u32) {
        let mut at = self.leaves() + item as usize;
        let mut winner = (NEVER, item);
        let (keys, winners, mask) = self.masked();
        at &= mask;
        while at > 1 {
            (keys[at], winners[at]) = winner;
            let other = (at ^ 1) & mask;
            winner = play(winner, (keys[other], winners[other]));
            at = (at / 2) & mask;
        }
        self.first = (Time::of_order(winner.0), winner.1);
    }

    /// The first item in that one of `2^depth` groups to which `item` belongs. `depth` is positive.
    #[inline]
    pub fn first_near(&self, item: u32, depth: u32) -> Option<u32> {
        let leaves = self.leaves();
        let group = (leaves + item as usize) >> leaves.ilog2().saturating_sub(depth);
        self.keys.get(group).is_some_and(|&key| key < NEVER).then(|| self.winners[group])
    }

    /// Fetches the part of the item's path that is too seldom used to be in the cache.
    #[inline]
    pub fn prefetch(&self, item: u32) {
        for at in (0..4).map(|level| (self.leaves() + item as usize) >> level) {
            prefetch_index(&self.keys, at);
            prefetch_index(&self.winners, at);
        }
    }

    /// The mask changes no index, but spares the bounds checks.
    #[inline(always)]
    fn masked(&mut self) -> (&mut [Key], &mut [u32], usize) {
        let mask = self.keys.len().checked_sub(1).expect("the tree has a root");
        (&mut self.keys[..=mask], &mut self.winners[..=mask], mask)
    }

    #[inline]
    fn leaves(&self) -> usize {
        self.keys.len() / 2
    }

    #[cold]
    fn grow(&mut self) {
        (self.keys[1], self.winners[1]) = (self.first.0.order(), self.first.1);
        self.keys = doubled(&self.keys, NEVER);
        self.winners = doubled(&self.winners, 0);
    }
}

#[inline(always)]
fn play(one: (Key, u32), other: (Key, u32)) -> (Key, u32) {
    select_unpredictable(other.0 < one.0, other, one)
}

/// Makes `tree` the left half of one twice its size.
fn doubled<T: Copy>(tree: &[T], blank: T) -> Vec<T> {
    let mut larger = vec![blank; 2 * tree.len()];
    for width in (0..tree.len().ilog2()).map(|level| 1 << level) {
        larger[2 * width..3 * width].copy_from_slice(&tree[width..2 * width]);
    }
    larger
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn agrees_with_a_scan_as_it_grows() {
        let mut random = Stream::new(4, "tournament");
        let mut tournament = Tournament::default();
        let mut times = [None; 100];
        for step in 0..5000 {
            let item = random.below(1 + step / 50);
            let time = Time(random.below(200) as f64 - 50.5);
            let time = if random.below(10) == 0 { Time::NEVER } else { time };
            match times[item].replace(time) {
                None => tournament.insert(item as u32, time),
                Some(_) if random.below(2) == 0 => tournament.update(item as u32, time),
                Some(_) => {
                    tournament.remove(item as u32);
                    times[item] = None;
                }
            }
            let earliest = times.iter().flatten().fold(Time::NEVER, |first, &time| first.min(time));
            assert_eq!(tournament.earliest(), earliest);

            let by = Time(0.0);
            let first = tournament.first_by(by).and_then(|item| times[item as usize]);
            assert_eq!(first, Some(earliest).filter(|&earliest| earliest <= by));
        }
    }
}
