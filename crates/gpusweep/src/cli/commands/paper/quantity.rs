//! What a paper reports, and how far from it a reproduction may be.

use std::fmt;

/// A column of published values: a metric, perhaps in the paper's own unit.
pub struct Quantity {
    pub column: String,
    pub metric: String,
    /// From the metric's unit to the column's.
    pub factor: f64,
}

impl Quantity {
    /// `X_h` is the metric `X_s` in hours, and `X_percent` a hundred times `X_share` or `X`.
    pub fn named(column: &str, metrics: &[&str]) -> Option<Self> {
        const UNITS: [(&str, &str, f64); 4] = [
            ("", "", 1.0),
            ("_h", "_s", 1.0 / 3600.0),
            ("_percent", "_share", 100.0),
            ("_percent", "", 100.0),
        ];
        UNITS.into_iter().find_map(|(written, own, factor)| {
            let metric = format!("{}{own}", column.strip_suffix(written)?);
            metrics.contains(&&*metric).then(|| Self { column: column.to_owned(), metric, factor })
        })
    }
}

#[derive(Clone, Copy)]
pub enum Tolerance {
    /// A fraction of the published value.
    Relative(f64),
    /// In the value's own unit.
    Absolute(f64),
}

impl Tolerance {
    /// `0.03`, or `0.5 abs`.
    pub fn parse(text: &str) -> Option<Self> {
        let bound = |text: &str| number(text.trim()).filter(|&bound| bound >= 0.0);
        match text.strip_suffix("abs") {
            Some(text) => bound(text).map(Self::Absolute),
            None => bound(text).map(Self::Relative),
        }
    }
}

impl fmt::Display for Tolerance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Relative(share) => write!(f, "{}%", (share * 1e8).round() / 1e6),
            Self::Absolute(bound) => write!(f, "±{bound}"),
        }
    }
}

/// One published number.
#[derive(Clone, Copy)]
pub struct Claim {
    /// An index into the paper's quantities.
    pub quantity: usize,
    pub value: f64,
    /// A claim without one is only shown.
    pub tolerance: Option<Tolerance>,
}

impl Claim {
    /// `None` without a tolerance. To have no value of ours is to miss it.
    pub fn is_met_by(&self, ours: Option<f64>) -> Option<bool> {
        let bound = match self.tolerance? {
            Tolerance::Relative(share) => share * self.value.abs(),
            Tolerance::Absolute(bound) => bound,
        };
        Some(ours.is_some_and(|ours| (ours - self.value).abs() <= bound))
    }

    /// Ours less theirs, in the terms of the tolerance.
    pub fn error(&self, ours: f64) -> String {
        // Rounding first, and adding zero, keeps a sign off an error that does not show.
        let rounded = |error: f64| (error * 1e3).round() / 1e3 + 0.0;
        let difference = ours - self.value;
        if matches!(self.tolerance, Some(Tolerance::Absolute(_))) || self.value == 0.0 {
            format!("{:+.3}", rounded(difference))
        } else {
            format!("{:+.3}%", rounded(100.0 * difference / self.value.abs()))
        }
    }
}

pub fn number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}
