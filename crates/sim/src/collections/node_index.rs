//! Nodes by how many GPUs they have available.

use std::ops::Range;

/// A bit set of nodes for each GPU count. Nodes with none available are never searched for.
#[derive(Debug)]
pub(crate) struct NodeIndex {
    /// The number of sets. Both tables hold the sets' words side by side, a row for every 64 bits.
    width: usize,
    words: Vec<u64>,
    /// A bit for each word that is not zero.
    summary: Vec<u64>,
}

impl NodeIndex {
    /// `nodes` nodes that each have all `gpus` available.
    pub fn new(nodes: u32, gpus: u32) -> Self {
        let width = gpus as usize + 1;
        let mut index = Self { width, words: vec![0; width], summary: vec![0; width] };
        for node in 0..nodes {
            index.update(node, 0, gpus);
        }
        index
    }

    #[inline(always)]
    pub fn update(&mut self, node: u32, before: u32, after: u32) {
        let (row, bit) = (node as usize / 64, 1 << (node % 64));
        let (word, group) = (row * self.width, row / 64 * self.width);
        if word >= self.words.len() {
            self.grow(word, group);
        }
        let (before, after) = (before as usize, after as usize);
        let left = self.words[word + before] & !bit;
        self.words[word + before] = left;
        self.words[word + after] |= bit;
        self.summary[group + before] &= !(u64::from(left == 0) << (row % 64));
        self.summary[group + after] |= 1 << (row % 64);
    }

    #[cold]
    fn grow(&mut self, word: usize, group: usize) {
        self.words.resize(word + self.width, 0);
        self.summary.resize(group + self.width, 0);
    }

    /// The nodes of `range` with exactly `gpus` available, in order.
    #[inline]
    pub fn with_exactly(&self, gpus: u32, range: Range<u32>) -> impl Iterator<Item = u32> + '_ {
        self.ascending(range, move |row| row[gpus as usize])
    }

    /// The nodes of `range` with at least `gpus` available, in order. `gpus` is at least 1.
    #[inline]
    pub fn with_at_least(&self, gpus: u32, range: Range<u32>) -> impl Iterator<Item = u32> + '_ {
        self.ascending(range, move |row| {
            row.iter().skip(gpus as usize).fold(0, |union, word| union | word)
        })
    }

    /// The fewest available, from `gpus` up, that any node has.
    #[inline]
    pub fn fewest_from(&self, gpus: u32) -> Option<u32> {
        (gpus..self.width as u32).find(|&gpus| self.has_any(gpus))
    }

    /// The most that any node has available.
    #[inline]
    pub fn most(&self) -> u32 {
        (1..self.width as u32).rfind(|&gpus| self.has_any(gpus)).unwrap_or(0)
    }

    #[inline(always)]
    fn has_any(&self, gpus: u32) -> bool {
        let mut at = gpus as usize;
        while let Some(&word) = self.summary.get(at) {
            if word != 0 {
                return true;
            }
            at += self.width;
        }
        false
    }

    /// `select` makes one word of the wanted sets in a row.
    #[inline]
    fn ascending(
        &self,
        mut range: Range<u32>,
        select: impl Fn(&[u64]) -> u64,
    ) -> impl Iterator<Item = u32> {
        std::iter::from_fn(move || {
            let node = self
                .next(range.start as usize, &select)
                .filter(|&node| node < range.end as usize)? as u32;
            range.start = node + 1;
            Some(node)
        })
    }

    #[inline(always)]
    fn next(&self, from: usize, select: &impl Fn(&[u64]) -> u64) -> Option<usize> {
        let read = |table: &[u64], row: usize| {
            table.get(row * self.width..(row + 1) * self.width).map(select)
        };
        let rest = read(&self.words, from / 64)? >> (from % 64);
        if rest != 0 {
            return Some(from + rest.trailing_zeros() as usize);
        }
        let row = from / 64 + 1;
        let mut group = row / 64;
        let mut occupied = read(&self.summary, group)? & (u64::MAX << (row % 64));
        while occupied == 0 {
            group += 1;
            occupied = read(&self.summary, group)?;
        }
        let row = group * 64 + occupied.trailing_zeros() as usize;
        Some(row * 64 + read(&self.words, row)?.trailing_zeros() as usize)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn agrees_with_a_scan_across_summary_words() {
        const NODES: u32 = 9000;
        let mut random = Stream::new(3, "index");
        let (mut index, mut free) = (NodeIndex::new(0, 4), vec![0; NODES as usize]);
        for _ in 0..400 {
            let (node, after) = (random.below(40) * 224, random.below(5) as u32);
            index.update(node as u32, free[node], after);
            free[node] = after;
            let (from, gpus) = (random.below(NODES as usize) as u32, 1 + random.below(4) as u32);
            let expected: Vec<u32> =
                (from..NODES).filter(|&node| free[node as usize] >= gpus).collect();
            assert_eq!(index.with_at_least(gpus, from..NODES).collect::<Vec<_>>(), expected);
            assert_eq!(
                index.fewest_from(gpus),
                free.iter().copied().filter(|&free| free >= gpus).min()
            );
            assert_eq!(Some(&index.most()), free.iter().max());
        }
    }
}
