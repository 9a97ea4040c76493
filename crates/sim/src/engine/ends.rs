//! The running jobs in order of predicted end.
//!
//! This is the engine's hottest structure, so it has a heap of its own: four children to a cache
//! line, integer keys that compare without a branch, and positions by running slot rather than by
//! job, which keeps them dense however long the trace.

use std::hint::select_unpredictable;

use crate::Time;

const CHILDREN: usize = 4;

#[derive(Default)]
pub(super) struct Ends {
    /// Heap-ordered. The root's children start at index 1.
    keys: Vec<i64>,
    /// The slot of each key.
    slots: Vec<u32>,
    /// The index of each slot's key.
    positions: Vec<u32>,
}

impl Ends {
    /// The earliest end, with its slot.
    #[inline]
    pub fn first(&self) -> Option<(Time, usize)> {
        Some((Time::from_order(*self.keys.first()?), self.slots[0] as usize))
    }

    /// The slots, those that end soonest tending to come first.
    pub fn slots(&self) -> &[u32] {
        &self.slots
    }

    /// Adds the next slot.
    #[inline(always)]
    pub fn push(&mut self, end: Time) {
        let slot = self.keys.len();
        self.keys.push(0);
        self.slots.push(0);
        self.positions.push(0);
        self.rise(slot, end.order(), slot as u32);
    }

    pub fn set(&mut self, slot: usize, end: Time) {
        let hole = self.sink(self.positions[slot] as usize);
        self.rise(hole, end.order(), slot as u32);
    }

    /// Like [`Vec::swap_remove`]: the last slot takes the number of the removed one.
    #[inline]
    pub fn swap_remove(&mut self, slot: usize) {
        let at = self.positions[slot] as usize;
        self.slots[self.positions[self.keys.len() - 1] as usize] = slot as u32;
        self.positions.swap_remove(slot);
        if let (Some(key), Some(slot)) = (self.keys.pop(), self.slots.pop())
            && at < self.keys.len()
        {
            let hole = self.sink(at);
            self.rise(hole, key, slot);
        }
    }

    /// Moves a hole down to a leaf. Most keys belong near there, so this mispredicts less than
    /// stopping on the way.
    #[inline(always)]
    fn sink(&mut self, mut hole: usize) -> usize {
        loop {
            let first = CHILDREN * hole + 1;
            let least = match self.keys.get(first..).unwrap_or_default() {
                [] => return hole,
                &[a, b, c, d, ..] => {
                    let (left, right) = (usize::from(b < a), 2 + usize::from(d < c));
                    select_unpredictable(c.min(d) < a.min(b), right, left)
                }
                &[a, b, c] => select_unpredictable(c < a.min(b), 2, usize::from(b < a)),
                &[a, b] => usize::from(b < a),
                [_] => 0,
            };
            self.fill(hole, self.keys[first + least], self.slots[first + least]);
            hole = first + least;
        }
    }

    #[inline(always)]
    fn rise(&mut self, mut hole: usize, key: i64, slot: u32) {
        while hole > 0 && key < self.keys[(hole - 1) / CHILDREN] {
            let parent = (hole - 1) / CHILDREN;
            self.fill(hole, self.keys[parent], self.slots[parent]);
            hole = parent;
        }
        self.fill(hole, key, slot);
    }

    #[inline]
    fn fill(&mut self, at: usize, key: i64, slot: u32) {
        self.keys[at] = key;
        self.slots[at] = slot;
        self.positions[slot as usize] = at as u32;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn agrees_with_a_scan() {
        let (mut random, mut ends, mut by_slot) =
            (Stream::new(4, "ends"), Ends::default(), Vec::new());
        for _ in 0..20_000 {
            let (end, slot) =
                (Time(random.below(200) as f64 - 50.5), random.below(by_slot.len().max(1)));
            if random.below(120) >= by_slot.len() {
                ends.push(end);
                by_slot.push(end);
            } else if random.below(4) == 0 {
                ends.set(slot, end);
                by_slot[slot] = end;
            } else {
                let slot =
                    ends.first().filter(|_| random.below(2) == 0).map_or(slot, |(_, first)| first);
                ends.swap_remove(slot);
                by_slot.swap_remove(slot);
            }
            assert_eq!(
                ends.first().map(|(end, slot)| (end, by_slot[slot])),
                by_slot.iter().min().map(|&end| (end, end))
            );
        }
    }
}
