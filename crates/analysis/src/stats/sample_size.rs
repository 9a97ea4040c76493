//! How many samples a precision needs, in the manner of Stein's two stages (Annals of Mathematical
//! Statistics 16, 1945).
//!
//! The rule sees only how wide an interval is, never where it lies, so stopping does not favour
//! any verdict. Skewed samples often understate their spread, so ask again after each stage.

use super::{Domain, Estimate, is_constant, mean, pair_count, ratio};

/// Fewer samples say too little about a skewed metric's spread.
pub const FIRST_STAGE: usize = 20;

/// The samples after which half the interval of the [`mean`] should be `precision` of its value.
/// That is just those given if it already is, or if they are all the same.
pub fn samples_needed(samples: &[f64], domain: Domain, precision: f64) -> usize {
    match mean(samples, domain) {
        Some(estimate) if !is_constant(samples, domain) => {
            needed(estimate, samples.len(), precision)
        }
        _ => samples.len(),
    }
}

/// [`samples_needed`] for the [`ratio`] of the means. Without a ratio, as of a baseline that is
/// always zero, more pairs would not help.
pub fn pairs_needed(pairs: &[(f64, f64)], domain: Domain, precision: f64) -> usize {
    match ratio(pairs, domain) {
        Some(estimate) if pair_count(pairs, domain) > 1 => needed(estimate, pairs.len(), precision),
        _ => pairs.len(),
    }
}

fn needed(estimate: Estimate, count: usize, precision: f64) -> usize {
    let growth = match estimate.interval {
        _ if estimate.value == 0.0 => return count,
        // Too few samples are other than zero.
        None => 4.0,
        Some((low, high)) => {
            let half = (high - low) / (2.0 * estimate.value.abs());
            if half <= precision {
                return count;
            }
            // An interval is even on a logarithmic scale, and there it shrinks with the root of n.
            let excess = libm::asinh(half) / libm::asinh(precision);
            // Smaller steps would take many stages to close a small gap.
            (excess * excess).max(1.1)
        }
    };
    libm::ceil(count as f64 * growth) as usize
}
