//! A set of nodes, by their places in Slurm's order.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct NodeBits(Vec<u64>);

impl NodeBits {
    pub fn empty(nodes: usize) -> Self {
        Self(vec![0; nodes.div_ceil(64)])
    }

    pub fn of(nodes: usize, mut has: impl FnMut(u32) -> bool) -> Self {
        let mut set = Self::empty(nodes);
        for node in 0..nodes as u32 {
            set.0[node as usize / 64] |= u64::from(has(node)) << (node % 64);
        }
        set
    }

    #[inline]
    pub fn has(&self, node: u32) -> bool {
        self.0[node as usize / 64] >> (node % 64) & 1 == 1
    }

    #[inline]
    pub fn flip(&mut self, node: u32) {
        self.0[node as usize / 64] ^= 1 << (node % 64);
    }

    pub fn clear(&mut self) {
        self.0.fill(0);
    }

    pub fn add_all(&mut self, other: &Self) {
        for (word, others) in self.0.iter_mut().zip(&other.0) {
            *word |= others;
        }
    }

    pub fn meets(&self, other: &Self) -> bool {
        self.0.iter().zip(&other.0).any(|(word, others)| word & others != 0)
    }

    /// In ascending order.
    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        Iter { words: &self.0, next: 0, bits: 0 }
    }
}

pub(super) struct Iter<'a> {
    words: &'a [u64],
    next: usize,
    /// What is left of the word before `next`.
    bits: u64,
}

impl Iterator for Iter<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        while self.bits == 0 {
            self.bits = *self.words.get(self.next)?;
            self.next += 1;
        }
        let node = (self.next as u32 - 1) * 64 + self.bits.trailing_zeros();
        self.bits &= self.bits - 1;
        Some(node)
    }
}
