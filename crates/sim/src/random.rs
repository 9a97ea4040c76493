//! Seeded random streams that give the same bits on every platform.

use rand_pcg::Pcg64;
use rand_pcg::rand_core::Rng;

/// One PCG stream per concern, so that drawing more for one purpose never shifts another.
#[derive(Clone, Debug)]
pub struct Stream(Pcg64);

impl Stream {
    /// `concern` names the purpose, such as `"arrivals"`. It is part of the model: renaming one
    /// changes results.
    pub fn new(seed: u64, concern: &str) -> Self {
        // Hashing keeps neighbouring seeds from giving related streams.
        let hash =
            blake3::Hasher::new().update(&seed.to_le_bytes()).update(concern.as_bytes()).finalize();
        let (halves, _) = hash.as_bytes().as_chunks::<16>();
        Self(Pcg64::new(u128::from_le_bytes(halves[0]), u128::from_le_bytes(halves[1])))
    }

    /// Uniform in `[0, 1)`.
    #[inline]
    pub fn unit(&mut self) -> f64 {
        (self.0.next_u64() >> 11) as f64 / (1u64 << 53) as f64
    }

    /// Uniform in `0..bound`, with a bias under `bound / 2^64`.
    #[inline]
    pub fn below(&mut self, bound: usize) -> usize {
        ((u128::from(self.0.next_u64()) * bound as u128) >> 64) as usize
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last + 1));
        }
    }
}
