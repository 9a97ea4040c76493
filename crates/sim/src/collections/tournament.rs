//! The least of the keys of densely numbered items.
//!
//! Unlike a heap, it never moves an item. The memory that a change touches follows from the item's
//! number alone, so it can be fetched ahead, and replaying a path takes no unforeseeable branch.

use std::hint::select_unpredictable;

use prefetch_index::prefetch_index;

const ABSENT: i64 = i64::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Player {
    key: i64,
    item: u32,
}

const NOBODY: Player = Player { key: ABSENT, item: 0 };

/// Equal keys win in no particular order.
#[derive(Debug)]
pub(crate) struct Tournament {
    /// A complete binary tree from index 1, with the items in its second half. Every other entry
    /// is the winner of its two children.
    tree: Vec<Player>,
}

impl Default for Tournament {
    fn default() -> Self {
        Self { tree: vec![NOBODY; 8] }
    }
}

impl Tournament {
    /// The least key, with its item.
    #[inline]
    pub fn first(&self) -> Option<(i64, u32)> {
        let Player { key, item } = self.tree[1];
        (key != ABSENT).then_some((key, item))
    }

    /// Adds an item that is absent.
    #[inline]
    pub fn insert(&mut self, item: u32, key: i64) {
        while item as usize >= self.leaves() {
            self.grow();
        }
        let mut at = self.leaves() + item as usize;
        while at > 0 && key < self.tree[at].key {
            self.tree[at] = Player { key, item };
            at /= 2;
        }
    }

    /// Changes the key of an item that is present. Most changes stop near the leaves.
    #[inline]
    pub fn update(&mut self, item: u32, key: i64) {
        let (mut at, mut winner) = (self.leaves() + item as usize, Player { key, item });
        while at > 0 && self.tree[at] != winner {
            self.tree[at] = winner;
            winner = play(winner, self.tree[at ^ 1]);
            at /= 2;
        }
    }

    /// Quickest for the first item.
    #[inline]
    pub fn remove(&mut self, item: u32) {
        let (mut at, mut winner) = (self.leaves() + item as usize, NOBODY);
        let tree = &mut self.tree[..];
        // The mask changes no index, but spares the bounds checks.
        let mask = tree.len().checked_sub(1).expect("the tree has a root");
        while at > 1 {
            tree[at & mask] = winner;
            winner = play(winner, tree[(at ^ 1) & mask]);
            at /= 2;
        }
        tree[1] = winner;
    }

    /// The winner of that one of `2^depth` groups of items to which `item` belongs.
    #[inline]
    pub fn first_near(&self, item: u32, depth: u32) -> Option<u32> {
        let leaves = self.leaves();
        let winner = self.tree[(leaves + item as usize) >> leaves.ilog2().saturating_sub(depth)];
        (winner.key != ABSENT).then_some(winner.item)
    }

    /// Fetches the part of the item's path that is too seldom used to be in the cache.
    #[inline]
    pub fn prefetch(&self, item: u32) {
        let leaf = self.leaves() + item as usize;
        (0..5).for_each(|level| prefetch_index(&self.tree, (leaf >> level) ^ 1));
    }

    #[inline]
    fn leaves(&self) -> usize {
        self.tree.len() / 2
    }

    /// The tree becomes the left half of one twice its size.
    #[cold]
    fn grow(&mut self) {
        let mut tree = vec![NOBODY; 2 * self.tree.len()];
        tree[1] = self.tree[1];
        for width in (0..=self.leaves().ilog2()).map(|level| 1 << level) {
            tree[2 * width..3 * width].copy_from_slice(&self.tree[width..2 * width]);
        }
        self.tree = tree;
    }
}

#[inline(always)]
fn play(one: Player, other: Player) -> Player {
    Player {
        key: one.key.min(other.key),
        item: select_unpredictable(other.key < one.key, other.item, one.item),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn agrees_with_a_scan_as_it_grows() {
        let (mut random, mut tournament) = (Stream::new(4, "tournament"), Tournament::default());
        let mut keys = [None; 200];
        for step in 0..20_000 {
            let (item, key) = (random.below(1 + step / 100), random.below(200) as i64 - 50);
            match keys[item].replace(key) {
                None => tournament.insert(item as u32, key),
                Some(_) if random.below(2) == 0 => tournament.update(item as u32, key),
                Some(_) => {
                    tournament.remove(item as u32);
                    keys[item] = None;
                }
            }
            assert_eq!(
                tournament.first().map(|(key, item)| (key, keys[item as usize])),
                keys.iter().flatten().min().map(|&key| (key, Some(key)))
            );
        }
    }
}
