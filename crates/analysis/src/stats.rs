//! Means and paired ratios with 95% Student-t intervals.

use std::f64::consts::FRAC_2_PI;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Estimate {
    pub value: f64,
    /// `None` for a single sample.
    pub interval: Option<(f64, f64)>,
}

impl Estimate {
    pub fn exact(value: f64) -> Self {
        Self { value, interval: None }
    }

    pub fn map(self, increasing: impl Fn(f64) -> f64) -> Self {
        let interval = self.interval.map(|(low, high)| (increasing(low), increasing(high)));
        Self { value: increasing(self.value), interval }
    }

    pub fn bounds(self) -> (f64, f64) {
        self.interval.unwrap_or((self.value, self.value))
    }
}

/// The mean, or `None` without samples.
pub fn mean(mut samples: impl Iterator<Item = f64>) -> Option<Estimate> {
    // Sums of distances from the first sample lose no precision to a large mean, and give equal
    // samples an interval of exactly no width.
    let origin = samples.next()?;
    let (mut count, mut sum, mut squares) = (1, 0.0, 0.0);
    for sample in samples {
        count += 1;
        sum += sample - origin;
        squares += (sample - origin) * (sample - origin);
    }
    if count == 1 {
        return Some(Estimate::exact(origin));
    }
    let n = count as f64;
    let variance = (squares - sum * sum / n).max(0.0) / (n - 1.0);
    let (value, margin) = (origin + sum / n, t_975(count - 1) * libm::sqrt(variance / n));
    Some(Estimate { value, interval: Some((value - margin, value + margin)) })
}

/// The geometric mean of `run / baseline` over the pairs, with the t interval of the logarithms.
/// Unlike the arithmetic mean, it gives the reciprocal when the two sides swap.
///
/// Equal values have ratio 1, zeros included. Any other zero has no logarithm: the result is then
/// `None`, or 0 if the run is zero in every pair.
pub fn ratio(pairs: &[(f64, f64)]) -> Option<Estimate> {
    let quotient =
        |&(run, baseline): &(f64, f64)| if run == baseline { 1.0 } else { run / baseline };
    let quotients = pairs.iter().map(quotient);
    let first = quotients.clone().next()?;
    if first.is_finite() && quotients.clone().all(|quotient| quotient == first) {
        return Some(Estimate {
            value: first,
            interval: (pairs.len() > 1).then_some((first, first)),
        });
    }
    if !quotients.clone().all(|quotient| quotient > 0.0 && quotient.is_finite()) {
        return None;
    }
    Some(mean(quotients.map(libm::log))?.map(libm::exp))
}

/// What the pairs say about a run against its baseline.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Lower,
    Higher,
    Identical,
    NotEstablished,
    OnePair,
    NoPairs,
}

impl Verdict {
    /// Decided by the ratio's interval or, where there is no ratio, by that of the differences.
    pub fn of(pairs: &[(f64, f64)]) -> Self {
        let differences = || mean(pairs.iter().map(|(run, baseline)| run - baseline));
        let excess = ratio(pairs).map(|ratio| ratio.map(|bound| bound - 1.0)).or_else(differences);
        match excess.map(|excess| excess.interval) {
            None => Self::NoPairs,
            _ if pairs.iter().all(|(run, baseline)| run == baseline) => Self::Identical,
            Some(None) => Self::OnePair,
            Some(Some((_, high))) if high < 0.0 => Self::Lower,
            Some(Some((low, _))) if low > 0.0 => Self::Higher,
            Some(Some(_)) => Self::NotEstablished,
        }
    }

    pub fn text(self) -> &'static str {
        match self {
            Self::Lower => "lower",
            Self::Higher => "higher",
            Self::Identical => "identical",
            Self::NotEstablished => "not established",
            Self::OnePair => "not established (one pair)",
            Self::NoPairs => "no pairs",
        }
    }
}

/// The 97.5th percentile of Student's t distribution. No statistics crate would do: they call the
/// platform's maths library, whose last bits differ between machines.
fn t_975(degrees: usize) -> f64 {
    const EXACT_UP_TO: usize = 500;
    static KNOWN: [OnceLock<f64>; EXACT_UP_TO] = [const { OnceLock::new() }; EXACT_UP_TO];
    match KNOWN.get(degrees - 1) {
        Some(known) => *known.get_or_init(|| t_by_bisection(degrees)),
        None => t_by_expansion(degrees as f64),
    }
}

fn t_by_bisection(degrees: usize) -> f64 {
    let (mut low, mut high) = (1.9, 13.0);
    for _ in 0..56 {
        let middle = f64::midpoint(low, high);
        *(if central_probability(middle, degrees) < 0.95 { &mut low } else { &mut high }) = middle;
    }
    high
}

/// P(|T| < t), by the finite series of Abramowitz and Stegun, 26.7.3 and 26.7.4.
fn central_probability(t: f64, degrees: usize) -> f64 {
    let angle = libm::atan(t / libm::sqrt(degrees as f64));
    let (sin, cos) = libm::sincos(angle);
    let is_odd = degrees % 2 == 1;
    let (mut term, mut sum) = (if is_odd { cos } else { 1.0 }, 0.0);
    for k in (2 + degrees % 2..=degrees).step_by(2) {
        sum += term;
        term *= cos * cos * (k - 1) as f64 / k as f64;
    }
    if is_odd { FRAC_2_PI * (angle + sin * sum) } else { sin * sum }
}

/// The expansion about the normal quantile of Abramowitz and Stegun, 26.7.5.
fn t_by_expansion(degrees: f64) -> f64 {
    const Z: f64 = 1.959_963_984_540_054;
    const Z2: f64 = Z * Z;
    let terms = [
        Z,
        Z * (Z2 + 1.0) / 4.0,
        Z * ((5.0 * Z2 + 16.0) * Z2 + 3.0) / 96.0,
        Z * (((3.0 * Z2 + 19.0) * Z2 + 17.0) * Z2 - 15.0) / 384.0,
        Z * ((((79.0 * Z2 + 776.0) * Z2 + 1482.0) * Z2 - 1920.0) * Z2 - 945.0) / 92160.0,
    ];
    terms.iter().rev().fold(0.0, |sum, term| sum / degrees + term)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn t_quantiles_equal_scipys() {
        // scipy.stats.t.ppf(0.975, degrees), SciPy 1.17.1.
        let expected = [
            (1, 12.706204736174694),
            (2, 4.302652729749462),
            (3, 3.1824463052837078),
            (4, 2.7764451051977934),
            (9, 2.262157162798205),
            (29, 2.045229642132703),
            (100, 1.9839715185235518),
            (499, 1.9647293909876886),
            (500, 1.9647198374673676),
            (501, 1.9647103221754827),
            (1000, 1.9623390808264083),
            (99999, 1.9599877077718442),
        ];
        for (degrees, quantile) in expected {
            assert!((t_975(degrees) - quantile).abs() < 1e-12, "{degrees}: {}", t_975(degrees));
        }
    }

    #[test]
    fn zeros_never_give_a_misleading_ratio() {
        assert_eq!(ratio(&[(0.0, 0.0)]), Some(Estimate::exact(1.0)));
        assert_eq!(ratio(&[(0.0, 5.0), (0.0, 7.0)]).unwrap().value, 0.0);
        assert_eq!(ratio(&[(5.0, 0.0)]), None);
        let some_zero = [(0.0, 10.0), (1.0, 12.0), (2.0, 11.0)];
        assert_eq!(ratio(&some_zero), None);
        assert_eq!(Verdict::of(&some_zero), Verdict::Lower);
        assert_eq!(Verdict::of(&[(5.0, 0.0), (0.0, 4.0)]), Verdict::NotEstablished);
    }
}
