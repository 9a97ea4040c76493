//! One cell of a sheet, rounded for reading.

use super::Kind;
use crate::Value;
use crate::stats::Estimate;
use crate::words::decimals;

const DIGITS: i32 = 4;
/// An interval from two seeds can end this far out, where more digits say nothing.
const EXPONENT_FROM: f64 = 1e12;

#[derive(Clone, Debug)]
pub(crate) enum Cell {
    Empty,
    Text(String),
    /// A parameter or a count, always shown in full.
    Exact(Value),
    Measured(Estimate),
}

impl Cell {
    /// Not yet escaped.
    pub(super) fn display(&self, kind: Kind) -> String {
        let Estimate { value, interval } = match self {
            Self::Empty => return String::new(),
            Self::Text(text) => return text.clone(),
            Self::Exact(value) => return value.to_string(),
            Self::Measured(estimate) => *estimate,
        };
        let places =
            if kind == Kind::Ratio { decimals(value, 3).max(3) } else { decimals(value, DIGITS) };
        match interval.filter(|(low, high)| low < high) {
            None => format!("{value:.places$}"),
            Some((low, high)) if high >= EXPONENT_FROM && high > 1e3 * value => {
                format!("{value:.places$} [{low:.places$}, {high:.0e}]")
            }
            Some((low, high)) => format!("{value:.places$} [{low:.places$}, {high:.places$}]"),
        }
    }
}
