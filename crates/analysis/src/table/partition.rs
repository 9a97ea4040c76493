//! Rows in classes, by the values of their keys.

use rustc_hash::FxHashMap;

use super::{Code, Key, RunTable};

/// A split of some items into classes, numbered in the order of their first members.
#[derive(Clone)]
pub struct Partition {
    pub class_of: Vec<u32>,
    pub classes: usize,
}

impl Partition {
    /// Puts rows together when they agree on all of `keys`.
    pub fn by_keys(runs: &RunTable, rows: &[usize], keys: impl IntoIterator<Item = Key>) -> Self {
        let whole = Self { class_of: vec![0; rows.len()], classes: rows.len().min(1) };
        let varying = keys.into_iter().filter(|&key| runs.varies(key, rows.iter().copied()));
        varying.fold(whole, |so_far, key| so_far.split(|item| runs.column(key).code(rows[item])))
    }

    /// Splits by each of `keys` in turn, and returns those that split some class.
    pub fn refine(mut self, runs: &RunTable, rows: &[usize], keys: &[Key]) -> Vec<Key> {
        let splits = |key: &Key| {
            let before = self.classes;
            if before < rows.len() {
                self = self.split(|item| runs.column(*key).code(rows[item]));
            }
            self.classes > before
        };
        keys.iter().copied().filter(splits).collect()
    }

    pub fn split(&self, code_of: impl Fn(usize) -> Code) -> Self {
        let mut numbers = FxHashMap::default();
        let mut last = None;
        let renumber = |(item, &class): (usize, &u32)| {
            let pair = (class, code_of(item));
            // Neighbours in a grid mostly agree, which saves the look-up.
            let number = match last {
                Some((same, number)) if same == pair => number,
                _ => {
                    let next = numbers.len() as u32;
                    *numbers.entry(pair).or_insert(next)
                }
            };
            last = Some((pair, number));
            number
        };
        let class_of = self.class_of.iter().enumerate().map(renumber).collect();
        Self { class_of, classes: numbers.len() }
    }
}
