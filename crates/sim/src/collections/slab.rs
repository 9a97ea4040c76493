//! Numbered records that are reused, buffers and all.

use std::ops::{Index, IndexMut};

/// The record returned last is taken first, while it is still in the cache.
#[derive(Debug, Default)]
pub(crate) struct Slab<T> {
    records: Vec<T>,
    unused: Vec<u32>,
}

impl<T: Default> Slab<T> {
    /// The number of a record, which is as its last user left it.
    #[inline]
    pub fn take(&mut self) -> u32 {
        self.unused.pop().unwrap_or_else(|| {
            self.records.push(T::default());
            self.records.len() as u32 - 1
        })
    }

    #[inline]
    pub fn give_back(&mut self, number: u32) {
        self.unused.push(number);
    }

    /// Unused ones included.
    #[inline]
    pub fn records(&self) -> &[T] {
        &self.records
    }

    #[inline]
    pub fn records_mut(&mut self) -> &mut [T] {
        &mut self.records
    }

    #[inline]
    pub fn in_use(&self) -> usize {
        self.records.len() - self.unused.len()
    }
}

impl<T> Index<u32> for Slab<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u32) -> &T {
        &self.records[number as usize]
    }
}

impl<T> IndexMut<u32> for Slab<T> {
    #[inline]
    fn index_mut(&mut self, number: u32) -> &mut T {
        &mut self.records[number as usize]
    }
}
