//! The table of `compare`: each configuration against each baseline that matches it.

use crate::groups::Groups;
use crate::pairing::Pairing;
use crate::sheet::{Kind, Sheet};
use crate::stats::{self, Domain, Estimate, SIGNIFICANCE};
use crate::table::{Key, OVERLOADED, column};
use crate::{Error, MetricId};

/// A row of the table.
pub struct Comparison<'r> {
    pub group: usize,
    pub baseline: Option<usize>,
    metric: &'r str,
    pairs: usize,
    /// Over the pairs: the group's, and the baseline's. NaN without any.
    means: (f64, f64),
    ratio: Option<Estimate>,
    p_value: Option<f64>,
    is_identical: bool,
    /// Whether every seed of both sides is ok.
    is_whole: bool,
}

impl<'r> Comparison<'r> {
    pub fn new(
        groups: &Groups<'r>,
        group: usize,
        baseline: Option<usize>,
        metric: MetricId,
    ) -> Self {
        let rows = baseline.map_or_else(Vec::new, |baseline| groups.paired_rows(group, baseline));
        let is_whole =
            baseline.into_iter().chain([group]).all(|g| !groups.sample_rows(g).is_empty());
        let pairs = groups.pairs(&rows, metric);
        Self::of_pairs(group, baseline, groups.runs.metric_name(metric), &pairs, is_whole)
    }

    pub fn of_pairs(
        group: usize,
        baseline: Option<usize>,
        metric: &'r str,
        pairs: &[(f64, f64)],
        is_whole: bool,
    ) -> Self {
        let domain = Domain::of(metric);
        let (own, others): (Vec<f64>, Vec<f64>) = pairs.iter().copied().unzip();
        Self {
            group,
            baseline,
            metric,
            pairs: stats::pair_count(pairs, domain),
            means: (stats::mean_value(&own, domain), stats::mean_value(&others, domain)),
            ratio: stats::ratio(pairs, domain),
            p_value: stats::p_value(pairs, domain),
            is_identical: stats::is_identical(pairs, domain),
            is_whole,
        }
    }

    /// `adjusted` is the p-value, allowing for the rest of the table.
    fn verdict(&self, adjusted: Option<f64>) -> &'static str {
        match adjusted {
            _ if self.baseline.is_none() => "no baseline",
            _ if !self.is_whole => "stalled or failed",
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
    comparisons: &[Comparison<'_>],
) -> Result<Sheet, Error> {
    let name = |row: &Comparison<'_>| Some(pairing.name_apart_from(row.baseline?, Some(row.group)));
    sheet_against(groups, groups, name, keys, comparisons)
}

/// The comparisons' baselines are among `baselines`, and go by `name`.
pub fn sheet_against(
    groups: &Groups<'_>,
    baselines: &Groups<'_>,
    name: impl Fn(&Comparison<'_>) -> Option<String>,
    keys: &[Key],
    comparisons: &[Comparison<'_>],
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
    sheet.add(Kind::Plain, column::of_texts("baseline", each().map(name)))?;
    let marks = each().map(|row| baselines.is_overloaded(row.baseline?));
    sheet.add_marks(column::of_flags("baseline_overloaded", marks))?;

    sheet.add(Kind::Plain, column::of_texts("metric", each().map(|row| Some(row.metric))))?;
    sheet.add(Kind::Plain, column::of_counts("pairs", each().map(|row| row.pairs)))?;
    sheet.add(Kind::Plain, column::of_reals("mean", each().map(|row| row.means.0)))?;
    sheet.add(Kind::Plain, column::of_reals("baseline_mean", each().map(|row| row.means.1)))?;
    let ratios: Vec<_> = each().map(|row| row.ratio).collect();
    sheet.add_columns("ratio", Kind::Ratio, &Kind::Ratio.columns("ratio", &ratios))?;

    let p_values = each().map(|row| row.p_value.unwrap_or(f64::NAN));
    sheet.add(Kind::Detail, column::of_reals("p_value", p_values))?;
    let p_values = adjusted.iter().map(|p| p.unwrap_or(f64::NAN));
    sheet.add(Kind::Detail, column::of_reals("p_adjusted", p_values))?;
    let verdicts = each().zip(&adjusted).map(|(row, &p)| Some(row.verdict(p)));
    sheet.add(Kind::Plain, column::of_texts("verdict", verdicts))?;
    Ok(sheet)
}
