//! Nodes by how many GPUs they have available.

use std::ops::Range;

/// A bit set per GPU count. Nodes with none available are in no set.
#[derive(Debug)]
pub(crate) struct NodeIndex {
    sets: Vec<BitSet>,
}

impl NodeIndex {
    /// `nodes` nodes that each have all `gpus` available.
    pub fn new(nodes: u32, gpus: u32) -> Self {
        let mut index = Self { sets: (0..=gpus).map(|_| BitSet::default()).collect() };
        for node in 0..nodes {
            index.update(node, 0, gpus);
        }
        index
    }

    #[inline]
    pub fn update(&mut self, node: u32, before: u32, after: u32) {
        if before > 0 {
            self.sets[before as usize].remove(node);
        }
        if after > 0 {
            self.sets[after as usize].insert(node);
        }
    }

    /// The nodes of `range` with exactly `gpus` available, in order.
    #[inline]
    pub fn with_exactly(&self, gpus: u32, range: Range<u32>) -> impl Iterator<Item = u32> + '_ {
        ascending(range, move |from| self.sets[gpus as usize].next(from))
    }

    /// The nodes of `range` with at least `gpus` available, in order. `gpus` is at least 1.
    #[inline]
    pub fn with_at_least(&self, gpus: u32, range: Range<u32>) -> impl Iterator<Item = u32> + '_ {
        let sets = self.sets.get(gpus as usize..).unwrap_or_default();
        ascending(range, move |from| sets.iter().filter_map(|set| set.next(from)).min())
    }

    /// The most that any node has available.
    #[inline]
    pub fn most(&self) -> u32 {
        self.sets.iter().rposition(|set| set.len > 0).unwrap_or(0) as u32
    }
}

#[inline]
fn ascending(
    mut range: Range<u32>,
    next: impl Fn(u32) -> Option<u32>,
) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let node = next(range.start).filter(|&node| node < range.end)?;
        range.start = node + 1;
        Some(node)
    })
}

#[derive(Debug, Default)]
struct BitSet {
    words: Vec<u64>,
    /// One bit for each word that is not zero.
    summary: Vec<u64>,
    len: u32,
}

impl BitSet {
    #[inline]
    fn insert(&mut self, bit: u32) {
        let word = bit as usize / 64;
        if word >= self.words.len() {
            self.words.resize(word + 1, 0);
            self.summary.resize(word / 64 + 1, 0);
        }
        self.words[word] |= 1 << (bit % 64);
        self.summary[word / 64] |= 1 << (word % 64);
        self.len += 1;
    }

    #[inline]
    fn remove(&mut self, bit: u32) {
        let word = bit as usize / 64;
        self.words[word] &= !(1 << (bit % 64));
        self.summary[word / 64] &= !(u64::from(self.words[word] == 0) << (word % 64));
        self.len -= 1;
    }

    #[inline]
    fn next(&self, from: u32) -> Option<u32> {
        if self.len == 0 {
            return None;
        }
        let word = from as usize / 64;
        let rest = self.words.get(word)? >> (from % 64);
        if rest != 0 {
            return Some(from + rest.trailing_zeros());
        }
        let mut group = (word + 1) / 64;
        let mut occupied = self.summary.get(group)? & (u64::MAX << ((word + 1) % 64));
        while occupied == 0 {
            group += 1;
            occupied = *self.summary.get(group)?;
        }
        let word = group * 64 + occupied.trailing_zeros() as usize;
        Some(word as u32 * 64 + self.words[word].trailing_zeros())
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
            assert_eq!(Some(&index.most()), free.iter().max());
        }
    }
}
