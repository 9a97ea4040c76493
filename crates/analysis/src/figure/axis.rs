//! An axis: its title, and its range or categories.

use super::look::AxisLook;
use crate::stats::Estimate;

#[derive(Clone, Default)]
pub struct Axis {
    pub title: String,
    pub scale: Scale,
}

impl Axis {
    /// With the figure's own label and limits, if it has any. The axis shows this one of its
    /// quantities.
    pub fn new(look: &AxisLook, quantity: usize, title: String, scale: Scale) -> Self {
        let scale = match (look.limits, scale) {
            (Some(range), Scale::Log(_)) if range.0 > 0.0 => Scale::Log(range),
            (Some(range), Scale::Log(_) | Scale::Linear { .. }) => {
                Scale::Linear { range, step: None }
            }
            (_, scale) => scale,
        };
        Self { title: look.title(quantity, title), scale }
    }

    pub fn holds(&self, value: f64) -> bool {
        let (low, high) = self.scale.range();
        (low..=high).contains(&value)
    }
}

impl Default for Scale {
    fn default() -> Self {
        Self::Categories(vec![])
    }
}

#[derive(Clone)]
pub enum Scale {
    /// Category `i` lies at `i + 1`.
    Categories(Vec<String>),
    Linear {
        range: (f64, f64),
        step: Option<f64>,
    },
    Log((f64, f64)),
}

impl Scale {
    /// Holds all of `values`. By default it is logarithmic when they span two decades.
    pub fn around(values: &[Estimate], log: Option<bool>, from_zero: bool) -> Self {
        let (least, most) = extent(values.iter().map(|estimate| estimate.value));
        let low = extent(values.iter().map(|estimate| estimate.bounds().0)).0;
        // One wide interval, as from two seeds, must not flatten everything else.
        let high = extent(values.iter().map(|estimate| estimate.bounds().1))
            .1
            .min(most + 2.0 * most.abs());
        if most > 0.0 && log.unwrap_or(least > 0.0 && most > 100.0 * least) {
            let least =
                extent(values.iter().map(|estimate| estimate.value).filter(|&value| value > 0.0)).0;
            let low = low.clamp(least / 3.0, least);
            // Ticks fall on 1, 2 and 5, so any range of this width has at least two.
            let margin = libm::sqrt(5.5 * low / high).max(1.2);
            return Self::Log((low / margin, high * margin));
        }
        let floor = if least >= 0.0 { 0.0 } else { f64::MIN };
        // An axis that starts just above zero would pass for one that starts at it.
        let low = if from_zero || low < 0.15 * high { low.min(0.0) } else { low }.max(floor);
        let span = match high - low {
            span if span > 1e-6 * high.abs() => span,
            _ if high == 0.0 => 20.0,
            _ => high.abs(),
        };
        Self::Linear { range: ((low - 0.05 * span).max(floor), high + 0.05 * span), step: None }
    }

    /// Holds the rising values of a swept parameter, with a tick at each where they are evenly
    /// spaced. By default it is logarithmic when they crowd its low end, and never with a zero.
    pub fn along(values: &[f64], log: Option<bool>) -> Self {
        let (first, last) = (values[0], values[values.len() - 1]);
        let is_crowded = values.len() > 3 && values[(values.len() - 1) / 2] < 0.2 * last;
        if first > 0.0 && log.unwrap_or(is_crowded && last >= 16.0 * first) {
            return Self::around(&[first, last].map(Estimate::exact), Some(true), false);
        }
        let span = if last > first { last - first } else { first.abs().max(1.0) };
        let gap = span / (values.len() - 1).max(1) as f64;
        let is_multiple = |value: &f64| (value / gap - libm::round(value / gap)).abs() < 1e-6;
        let is_whole = values.iter().all(|&value| value == libm::round(value));
        let step = if values.len() <= 10 && values.iter().all(is_multiple) {
            Some(gap)
        } else {
            (is_whole && span <= 18.0).then_some(if span <= 8.0 { 1.0 } else { 2.0 })
        };
        Self::Linear { range: (first - 0.05 * span, last + 0.05 * span), step }
    }

    pub fn range(&self) -> (f64, f64) {
        match *self {
            Self::Categories(ref names) => (0.5, names.len() as f64 + 0.5),
            Self::Linear { range, .. } | Self::Log(range) => range,
        }
    }

    pub fn categories(&self) -> &[String] {
        if let Self::Categories(names) = self { names } else { &[] }
    }
}

/// The least and the greatest, or zeros.
pub fn extent(values: impl Iterator<Item = f64>) -> (f64, f64) {
    values
        .map(|value| (value, value))
        .reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))
        .unwrap_or_default()
}
