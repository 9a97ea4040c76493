//! The table of `compare`: each configuration against each baseline that matches it.

use crate::groups::Groups;
use crate::pairing::Pairing;
use crate::sheet::{Kind, Sheet};
use crate::stats::{self, Domain, Estimate};
use crate::table::{Key, OVERLOADED, column};
use crate::{Error, MetricId};

/// The chance that a table has any false `lower` or `higher`.
const SIGNIFICANCE: f64 = 0.05;

/// A row of the table.
pub struct Comparison {
    group: usize,
    baseline: Option<usize>,
    metric: MetricId,
    pairs: usize,
    /// Over the pairs: the group's, and the baseline's. NaN without any.
    means: (f64, f64),
    ratio: Option<Estimate>,
    p_value: Option<f64>,
    is_identical: bool,
}

impl Comparison {
    pub fn new(
        groups: &Groups<'_>,
        group: usize,
        baseline: Option<usize>,
        metric: MetricId,
    ) -> Self {
        let domain = Domain::of(groups.runs.metric_name(metric));
        let rows = baseline.map_or_else(Vec::new, |baseline| groups.paired_rows(group, baseline));
        let pairs = groups.pairs(&rows, metric);
        let mean = |side: fn(&(f64, f64)) -> f64| {
            let samples: Vec<f64> = pairs.iter().map(side).collect();
            stats::mean(&samples, domain).map_or(f64::NAN, |mean| mean.value)
        };
        Self {
            group,
            baseline,
            metric,
            pairs: stats::pair_count(&pairs, domain),
            means: (mean(|pair| pair.0), mean(|pair| pair.1)),
            ratio: stats::ratio(&pairs, domain),
            p_value: stats::p_value(&pairs, domain),
            is_identical: stats::is_identical(&pairs, domain),
        }
    }

    /// `adjusted` is the p-value, allowing for the rest of the table.
    fn verdict(&self, groups: &Groups<'_>, adjusted: Option<f64>) -> &'static str {
        let Some(baseline) = self.baseline else { return "no baseline" };
        if [self.group, baseline].iter().any(|&group| groups.sample_rows(group).is_empty()) {
            return "stalled or failed";
        }
        match adjusted {
            _ if self.pairs == 0 => "no pairs",
            _ if self.is_identical => "identical",
            None => "not established (one pair)",
            Some(p) if p < SIGNIFICANCE && self.means.0 < self.means.1 => "lower",
            Some(p) if p < SIGNIFICANCE => "higher",
            Some(_) => "not established",
        }
    }
}

pub fn sheet(
    groups: &Groups<'_>,
    pairing: &Pairing<'_>,
    keys: &[Key],
    comparisons: &[Comparison],
) -> Result<Sheet, Error> {
    let each = || comparisons.iter();
    let tested: Vec<f64> = each().filter_map(|row| row.p_value).collect();
    let mut holm = stats::holm(&tested).into_iter();
    let adjusted: Vec<Option<f64>> =
        each().map(|row| row.p_value.and_then(|_| holm.next())).collect();

    let rows: Vec<usize> = each().map(|row| groups.first_row(row.group)).collect();
    let mut sheet = Sheet::of_keys(groups.runs, keys, &rows)?;
    let marks = each().map(|row| groups.is_overloaded(row.group));
    sheet.add_marks(column::of_flags(OVERLOADED, marks))?;
    let names = each().map(|row| Some(pairing.name_apart_from(row.baseline?, Some(row.group))));
    sheet.add(Kind::Plain, column::of_texts("baseline", names))?;
    let marks = each().map(|row| groups.is_overloaded(row.baseline?));
    sheet.add_marks(column::of_flags("baseline_overloaded", marks))?;

    let metrics = each().map(|row| Some(groups.runs.metric_name(row.metric)));
    sheet.add(Kind::Plain, column::of_texts("metric", metrics))?;
    sheet.add(Kind::Plain, column::of_counts("pairs", each().map(|row| row.pairs)))?;
    sheet.add(Kind::Plain, column::of_reals("mean", each().map(|row| row.means.0)))?;
    sheet.add(Kind::Plain, column::of_reals("baseline_mean", each().map(|row| row.means.1)))?;
    let ratios: Vec<_> = each().map(|row| row.ratio).collect();
    sheet.add_columns("ratio", Kind::Ratio, &Kind::Ratio.columns("ratio", &ratios))?;

    let p_values = each().map(|row| row.p_value.unwrap_or(f64::NAN));
    sheet.add(Kind::Detail, column::of_reals("p_value", p_values))?;
    let p_values = adjusted.iter().map(|p| p.unwrap_or(f64::NAN));
    sheet.add(Kind::Detail, column::of_reals("p_adjusted", p_values))?;
    let verdicts = each().zip(&adjusted).map(|(row, &p)| Some(row.verdict(groups, p)));
    sheet.add(Kind::Plain, column::of_texts("verdict", verdicts))?;
    Ok(sheet)
}
