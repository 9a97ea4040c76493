//! Simulated instants. Durations are plain seconds, in fields whose names end in `_s`.

use std::cmp::Ordering;
use std::ops::{Add, Sub};

/// Seconds on the trace's own clock. Never NaN.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Time(pub f64);

impl Time {
    pub const NEVER: Self = Self(f64::INFINITY);

    /// The first multiple of `step_s` from this time on.
    #[inline]
    pub fn next_multiple(self, step_s: f64) -> Self {
        Self((self.0 / step_s).ceil() * step_s)
    }

    /// The first multiple of `step_s` that is later than this time.
    #[inline]
    pub fn multiple_after(self, step_s: f64) -> Self {
        Self(((self.0 / step_s).floor() + 1.0) * step_s)
    }

    /// An integer that is ordered like the time.
    #[inline]
    pub(crate) const fn order(self) -> i64 {
        // Adding zero merges -0.0 with 0.0.
        mirror((self.0 + 0.0).to_bits() as i64)
    }

    #[inline]
    pub(crate) fn of_order(order: i64) -> Self {
        Self(f64::from_bits(mirror(order) as u64))
    }
}

/// Negative floats are ordered against their bits.
#[inline]
const fn mirror(bits: i64) -> i64 {
    bits ^ (((bits >> 63) as u64) >> 1) as i64
}

impl Eq for Time {}

impl Ord for Time {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        if self.0 < other.0 {
            Ordering::Less
        } else if self.0 > other.0 {
            Ordering::Greater
        } else {
            Ordering::Equal
        }
    }

    // The provided methods go through `cmp`, and so branch.
    #[inline]
    fn min(self, other: Self) -> Self {
        if other.0 < self.0 { other } else { self }
    }

    #[inline]
    fn max(self, other: Self) -> Self {
        if other.0 > self.0 { other } else { self }
    }
}

impl PartialOrd for Time {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }

    #[inline]
    fn lt(&self, other: &Self) -> bool {
        self.0 < other.0
    }

    #[inline]
    fn le(&self, other: &Self) -> bool {
        self.0 <= other.0
    }
}

impl Add<f64> for Time {
    type Output = Self;

    #[inline]
    fn add(self, seconds: f64) -> Self {
        Self(self.0 + seconds)
    }
}

impl Sub for Time {
    type Output = f64;

    #[inline]
    fn sub(self, earlier: Self) -> f64 {
        self.0 - earlier.0
    }
}

/// A stretch of time, both ends included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub from: Time,
    pub until: Time,
}

impl Period {
    pub fn contains(self, time: Time) -> bool {
        self.from <= time && time <= self.until
    }

    /// The instant of the period that is nearest to `time`.
    pub fn clamp(self, time: Time) -> Time {
        time.max(self.from).min(self.until)
    }

    /// How much of the time from `start` to `end` lies in the period.
    pub fn overlap_s(self, start: Time, end: Time) -> f64 {
        self.clamp(end) - self.clamp(start)
    }
}
