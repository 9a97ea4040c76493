//! A set of small numbers, such as those of nodes or seats.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Bits(Vec<u64>);

impl Bits {
    pub fn empty(len: usize) -> Self {
        Self(vec![0; len.div_ceil(64)])
    }

    pub fn of(len: usize, mut has: impl FnMut(u32) -> bool) -> Self {
        let mut set = Self::empty(len);
        for item in 0..len as u32 {
            set.0[item as usize / 64] |= u64::from(has(item)) << (item % 64);
        }
        set
    }

    #[inline]
    pub fn has(&self, item: u32) -> bool {
        self.0[item as usize / 64] >> (item % 64) & 1 == 1
    }

    #[inline]
    pub fn flip(&mut self, item: u32) {
        self.0[item as usize / 64] ^= 1 << (item % 64);
    }

    /// Makes room for the numbers below `len`.
    #[inline]
    pub fn grow_to(&mut self, len: usize) {
        if len > 64 * self.0.len() {
            self.0.resize(len.div_ceil(64), 0);
        }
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

    /// Like going through [`Self::iter`], with less work for each item.
    #[inline(always)]
    pub fn for_each(&self, mut visit: impl FnMut(usize)) {
        for (index, mut bits) in self.0.iter().copied().enumerate() {
            while bits != 0 {
                visit(index * 64 + bits.trailing_zeros() as usize);
                bits &= bits - 1;
            }
        }
    }

    /// In ascending order.
    #[inline]
    pub fn iter(&self) -> Iter<'_> {
        Iter { words: &self.0, next: 0, bits: 0 }
    }
}

pub(crate) struct Iter<'a> {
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
        let item = (self.next as u32 - 1) * 64 + self.bits.trailing_zeros();
        self.bits &= self.bits - 1;
        Some(item)
    }
}
