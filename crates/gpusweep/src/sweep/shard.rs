//! One of N disjoint parts of a sweep.

use std::fmt;
use std::str::FromStr;

/// One of several disjoint parts of a sweep: the runs whose hash, read as one big-endian number, is
/// `index` modulo `count`. It parses from, and displays as, `index/count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    /// `None` unless `index` is below `count`.
    pub fn new(index: u32, count: u32) -> Option<Self> {
        (index < count).then_some(Self { index, count })
    }

    pub(crate) fn index_and_count(self) -> (u32, u32) {
        (self.index, self.count)
    }

    /// The shard of a run, from 0.
    pub(crate) fn of(hash: &[u8; 32], count: u32) -> u32 {
        let words = hash.as_chunks::<4>().0.iter().map(|&word| u32::from_be_bytes(word));
        words.fold(0, |rest, word| (rest << 32 | u64::from(word)) % u64::from(count)) as u32
    }

    pub(crate) fn holds(self, hash: &[u8; 32]) -> bool {
        Self::of(hash, self.count) == self.index
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text.split_once('/').and_then(|(i, n)| i.parse().ok().zip(n.parse().ok()));
        match numbers {
            Some((index, count)) if index < count => Ok(Self { index, count }),
            Some((_, count @ 1..)) => {
                Err(format!("shards count from 0, so the last is {}/{count}", count - 1))
            }
            _ => Err("expected I/N, such as 0/4, with I from 0 to N - 1".to_owned()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shard_is_the_printed_hash_modulo_the_count() {
        let mut hash = [0; 32];
        hash[30..].copy_from_slice(&[0x03, 0xe9]);
        assert_eq!(Shard::of(&hash, 1000), 1);
        // 2^256 - 1 ends in ...639935.
        assert_eq!(Shard::of(&[0xff; 32], 1_000_000), 639_935);
    }
}
