//! How much of a GPU a job keeps busy, and how fast two jobs run on one.

use std::num::NonZeroU16;

/// The share of the time that a job keeps each of its GPUs busy when it runs alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Utilization(
    /// One more than the ten-thousandths, so that a [`Job`](crate::Job) has room for an `Option`.
    NonZeroU16,
);

impl Utilization {
    /// In ten-thousandths.
    pub const FULL: u32 = 10_000;

    /// The nearest to `fraction` from 0 to 1.
    #[inline]
    pub fn new(fraction: f64) -> Self {
        let rounded = (fraction * f64::from(Self::FULL) + 0.5) as u32;
        Self(NonZeroU16::MIN.saturating_add(rounded.min(Self::FULL) as u16))
    }

    #[inline]
    pub fn ten_thousandths(self) -> u32 {
        u32::from(self.0.get()) - 1
    }

    #[inline]
    pub fn fraction(self) -> f64 {
        f64::from(self.ten_thousandths()) / f64::from(Self::FULL)
    }
}

/// The measured speeds of two jobs on one GPU, by their types, as shares of their solo speeds.
#[derive(Clone, Debug, PartialEq)]
pub struct PairSpeeds {
    types: u32,
    /// By a job's own type, then by the other's.
    speeds: Vec<f64>,
}

impl PairSpeeds {
    /// `speed` gives that of the first type beside the second: 0 if they do not fit in memory. More
    /// than 1 counts as 1.
    pub fn new(types: u32, speed: impl Fn(u32, u32) -> f64) -> Self {
        let pairs = (0..types).flat_map(|own| (0..types).map(move |other| (own, other)));
        Self { types, speeds: pairs.map(|(own, other)| speed(own, other).min(1.0)).collect() }
    }

    pub fn types(&self) -> u32 {
        self.types
    }

    /// In the order of the arguments. `None` for types that cannot share.
    #[inline]
    pub fn speeds(&self, one: u32, other: u32) -> Option<(f64, f64)> {
        let speed = |own: u32, other: u32| self.speeds[(own * self.types + other) as usize];
        Some((speed(one, other), speed(other, one))).filter(|&(a, b)| a > 0.0 && b > 0.0)
    }

    /// Two copies of a job are taken to fill the GPU.
    pub fn utilization(&self, of: u32) -> Utilization {
        Utilization::new(self.speeds(of, of).map_or(1.0, |(speed, _)| 1.0 / (2.0 * speed)))
    }
}
