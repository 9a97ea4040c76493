//! An array that finds its first large-enough entry in logarithmic time.

#[derive(Debug)]
pub(crate) struct MaxTree<T> {
    /// A complete binary tree from index 1, with the entries in its second half.
    tree: Vec<T>,
}

impl<T: Ord + Copy> MaxTree<T> {
    /// `least` pads the tree and must be below every value that is searched for.
    pub fn new(values: impl ExactSizeIterator<Item = T>, least: T) -> Self {
        let leaves = values.len().next_power_of_two();
        let mut tree = vec![least; 2 * leaves];
        for (leaf, value) in tree[leaves..].iter_mut().zip(values) {
            *leaf = value;
        }
        for at in (1..leaves).rev() {
            tree[at] = tree[2 * at].max(tree[2 * at + 1]);
        }
        Self { tree }
    }

    /// Makes room for `len` entries, padding with `least`.
    #[inline]
    pub fn grow_to(&mut self, len: usize, least: T) {
        let leaves = self.tree.len() / 2;
        if len > leaves {
            let entry = |index: usize| if index < leaves { self.get(index) } else { least };
            *self = Self::new((0..len).map(entry), least);
        }
    }

    #[inline]
    pub fn max(&self) -> T {
        self.tree[1]
    }

    #[inline]
    pub fn get(&self, index: usize) -> T {
        self.tree[self.tree.len() / 2 + index]
    }

    #[inline]
    pub fn set(&mut self, index: usize, mut value: T) {
        let mut at = self.tree.len() / 2 + index;
        while at > 1 {
            if std::mem::replace(&mut self.tree[at], value) == value {
                return;
            }
            value = value.max(self.tree[at ^ 1]);
            at /= 2;
        }
        self.tree[1] = value;
    }

    /// The first index from `from` on whose value is at least `wanted`.
    pub fn first_at_least(&self, wanted: T, from: usize) -> Option<usize> {
        let leaves = self.tree.len() / 2;
        if from >= leaves || self.max() < wanted {
            return None;
        }
        let mut at = leaves + from;
        while self.tree[at] < wanted {
            // Climb out of every subtree that ends here, then step to the next one.
            at >>= at.trailing_ones();
            if at == 0 {
                return None;
            }
            at += 1;
        }
        while at < leaves {
            at = 2 * at + usize::from(self.tree[2 * at] < wanted);
        }
        Some(at - leaves)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Stream;

    #[test]
    fn agrees_with_a_scan() {
        let mut random = Stream::new(2, "tree");
        for len in 1..20 {
            let mut values = vec![1; len];
            let mut tree = MaxTree::new(values.iter().copied(), 0);
            for _ in 0..200 {
                let (index, from, wanted) =
                    (random.below(len), random.below(len + 1), 1 + random.below(9));
                values[index] = random.below(9);
                tree.set(index, values[index]);
                assert_eq!(
                    tree.first_at_least(wanted, from),
                    (from..len).find(|&at| values[at] >= wanted)
                );
            }
        }
    }
}
