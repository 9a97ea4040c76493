//! An array of floats that finds its first least entry in logarithmic time.
//!
//! Eight entries share a cache line and a parent, so changing one seldom touches another line.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;

const WIDTH: usize = 8;

#[derive(Clone, Copy, Debug)]
#[repr(align(64))]
struct Block([f64; WIDTH]);

/// Both go entry by entry: a wider load would have to wait for the entry that was just stored.
impl Block {
    #[inline]
    fn least(&self) -> f64 {
        self.0.iter().fold(f64::INFINITY, |least, &value| if least < value { least } else { value })
    }

    /// Of the first entry that is the block's `least`.
    #[inline]
    fn position(&self, least: f64) -> usize {
        (0..WIDTH).rfold(0, |later, at| select_unpredictable(self.0[at] <= least, at, later))
    }
}

/// No entry is NaN.
#[derive(Debug)]
pub(crate) struct MinTree {
    /// Counting the slots of all blocks from 0, slot `n` holds the least of block `n + 1`.
    blocks: Vec<Block>,
    /// The slot of the array's first entry.
    first: usize,
    /// The block whose parents may be out of date. Neighbours tend to change together, and then
    /// pay for one update.
    changed: usize,
}

impl MinTree {
    pub fn new(len: usize, value: f64) -> Self {
        let mut first = 0;
        let mut room = WIDTH;
        while room < len {
            first += room;
            room *= WIDTH;
        }
        let blocks = vec![Block([f64::INFINITY; WIDTH]); (first + len).div_ceil(WIDTH).max(1)];
        let mut tree = Self { blocks, first, changed: 0 };
        for index in 0..len {
            tree.set(index, value);
        }
        tree
    }

    #[inline]
    pub fn get(&self, index: usize) -> f64 {
        let slot = self.first + index;
        self.blocks[slot / WIDTH].0[slot % WIDTH]
    }

    /// Fetches an entry and its parent into the cache.
    #[inline]
    pub fn prefetch(&self, index: usize) {
        let block = (self.first + index) / WIDTH;
        prefetch_index(&self.blocks, block);
        prefetch_index(&self.blocks, block.saturating_sub(1) / WIDTH);
    }

    #[inline(always)]
    pub fn set(&mut self, index: usize, value: f64) {
        let slot = self.first + index;
        if slot / WIDTH != self.changed {
            self.update_parents();
            self.changed = slot / WIDTH;
        }
        self.blocks[slot / WIDTH].0[slot % WIDTH] = value;
    }

    #[inline]
    pub fn least(&mut self) -> f64 {
        self.update_parents();
        self.blocks[0].least()
    }

    /// Some entry is finite.
    #[inline(always)]
    pub fn first_least(&mut self) -> usize {
        let least = self.least();
        let mut slot = self.blocks[0].position(least);
        while slot < self.first {
            slot = (slot + 1) * WIDTH + self.blocks[slot + 1].position(least);
        }
        slot - self.first
    }

    /// Whether there is an entry at `index`, and it is the finite `value`.
    #[inline]
    pub fn has(&self, index: usize, value: f64) -> bool {
        let slot = self.first + index;
        self.blocks.get(slot / WIDTH).is_some_and(|block| block.0[slot % WIDTH] == value)
    }

    #[inline(never)]
    fn update_parents(&mut self) {
        let mut block = std::mem::take(&mut self.changed);
        while block > 0 {
            let least = self.blocks[block].least();
            let slot = block - 1;
            block = slot / WIDTH;
            if std::mem::replace(&mut self.blocks[block].0[slot % WIDTH], least) == least {
                return;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn agrees_with_a_scan() {
        let mut random = Stream::new(6, "least");
        for len in [1, 7, 8, 9, 64, 65, 600] {
            let mut tree = MinTree::new(len, 3.0);
            let mut values = vec![3.0; len];
            for _ in 0..2000 {
                let index = [tree.first_least(), random.below(len)][random.below(2)];
                values[index] = random.below(30) as f64 - 5.0;
                tree.set(index, values[index]);
                for other in
                    [(index + 1) % len, random.below(len)].into_iter().take(random.below(3))
                {
                    values[other] = random.below(30) as f64;
                    tree.set(other, values[other]);
                }
                let first_least = (0..len).min_by(|&a, &b| values[a].total_cmp(&values[b]));
                assert_eq!(Some(tree.first_least()), first_least);
                assert_eq!(tree.get(index), values[index]);
            }
        }
    }
}
