//! Questions to a finished sweep's output folder.

use std::fs::File;
use std::path::Path;

use crate::arguments::settings;
use crate::groups::Groups;
use crate::pairing::Pairing;
use crate::select::{Flaw, Selector};
use crate::sheet::Cell;
use crate::stats::{self, Estimate, Verdict};
use crate::summary::Summary;
use crate::table::Key;
use crate::{Baseline, Error, MetricId, RunTable, Sheet, parquet};

const HEADLINE_METRICS: [&str; 4] = ["mean_jct_s", "p95_jct_s", "p99_jct_s", "makespan_s"];

/// The run table of an output folder.
#[derive(Debug)]
pub struct Results {
    runs: RunTable,
    baseline: Option<Baseline>,
}

/// Which part of the results to tabulate, in the words of the command line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// By default a few headline metrics.
    pub metrics: Vec<String>,
    /// Each is `KEY=VALUE` or `KEY=[VALUE, ..]`. Baselines are found among all runs, kept or not.
    pub filters: Vec<String>,
    /// One label or policy, or several `KEY=VALUE`. By default the spec's `output.baseline`.
    pub baseline: Vec<String>,
    /// Gives every parameter in use and, unless `metrics` names some, every metric.
    pub all_columns: bool,
}

impl From<Flaw> for Error {
    fn from(flaw: Flaw) -> Self {
        Self::Invalid(flaw.message)
    }
}

impl Results {
    /// Reads `runs.parquet` in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("runs.parquet");
        let (runs, baseline) =
            File::open(&path).and_then(parquet::runs::read).map_err(Error::reading(&path))?;
        Ok(Self { runs, baseline })
    }

    pub fn table(&self) -> &RunTable {
        &self.runs
    }

    /// A row per run.
    pub fn runs(&self, query: &Query) -> Result<Sheet, Error> {
        let (runs, filter) = (&self.runs, self.filter(query)?);
        let rows: Vec<usize> = (0..runs.len()).filter(|&row| filter.keeps(runs, row)).collect();
        let keys = self.keys(query, &rows, None);
        let metrics = self.metrics(query, &HEADLINE_METRICS)?;
        Ok(Sheet::of_runs(runs, &rows, &keys, &metrics, if query.all_columns { 64 } else { 12 }))
    }

    /// A row per configuration, averaged over seeds, with ratios if there is a baseline.
    pub fn summary(&self, query: &Query) -> Result<Sheet, Error> {
        let (groups, shown, keys) = self.groups(query)?;
        let selector = match self.selector(query) {
            // The sweep itself went on without a baseline that matches no run.
            Err(_) if query.baseline.is_empty() => None,
            selector => selector?,
        };
        let pairing = selector.map(|selector| Pairing::new(&groups, &selector));
        let metrics = self.metrics(query, &HEADLINE_METRICS)?;
        let compared = if query.all_columns || !query.metrics.is_empty() {
            metrics.len()
        } else {
            metrics.len().min(1)
        };
        Ok(Summary::new(&groups, pairing).sheet(&shown, &keys, &metrics, &metrics[..compared]))
    }

    /// A row per configuration, matching baseline and metric: the seed-paired ratio, and a verdict.
    pub fn compare(&self, query: &Query) -> Result<Sheet, Error> {
        let (groups, shown, keys) = self.groups(query)?;
        let selector = self.selector(query)?.ok_or_else(|| {
            let example = self
                .runs
                .keys_by_interest()
                .first()
                .and_then(|&key| self.runs.column(key).values.first());
            let example = example.map_or("fifo".into(), ToString::to_string);
            Error::Invalid(format!(
                "the sweep has no `output.baseline`; name one, as in `--baseline {}`",
                shlex::try_quote(&example).unwrap_or_default()
            ))
        })?;
        let mut pairing = Pairing::new(&groups, &selector);
        let held: Vec<_> = self.filter(query)?.held().collect();
        let mut comparisons = Vec::new();
        for metric in self.metrics(query, &HEADLINE_METRICS[..1])? {
            for &group in &shown {
                if pairing.is_baseline(group) {
                    continue;
                }
                let baselines = pairing.find(group, &held, usize::MAX);
                let unmatched = baselines.is_empty().then_some(None);
                for baseline in baselines.into_iter().map(Some).chain(unmatched) {
                    let mut pairs = Vec::new();
                    if let Some(baseline) = baseline {
                        groups.pairs(group, baseline, metric, &mut pairs);
                    }
                    comparisons.push(Comparison { group, baseline, metric, pairs });
                }
            }
        }
        if comparisons.is_empty() {
            let baseline = selector.describe(&self.runs);
            return Err(Error::Invalid(format!(
                "there is no run to compare with the baseline ({baseline})"
            )));
        }
        Ok(comparison_sheet(&groups, &pairing, &keys, &comparisons))
    }

    /// The groups, those of them that the filter keeps, and the keys to show.
    fn groups(&self, query: &Query) -> Result<(Groups<'_>, Vec<usize>, Vec<Key>), Error> {
        let (runs, filter) = (&self.runs, self.filter(query)?);
        let groups = Groups::with_seeds(runs, &filter, true);
        let shown = groups.kept_by(&filter);
        let rows = groups.first_rows_of(&shown);
        let keys = self.keys(query, &rows, runs.seed());
        Ok((groups, shown, keys))
    }

    fn keys(&self, query: &Query, rows: &[usize], without: Option<Key>) -> Vec<Key> {
        let mut keys = self.runs.keys_by_interest();
        keys.retain(|&key| Some(key) != without);
        if query.all_columns {
            return keys;
        }
        keys.retain(|&key| self.runs.varies(key, rows.iter().copied()));
        self.runs.naming_keys(&keys, rows)
    }

    fn metrics(&self, query: &Query, headline: &[&str]) -> Result<Vec<MetricId>, Error> {
        match (query.metrics.is_empty(), query.all_columns) {
            (true, true) => Ok(self.runs.metrics_in_use().collect()),
            (true, false) => Ok(self.runs.metrics_among(headline)),
            (false, _) => query
                .metrics
                .iter()
                .map(|name| self.runs.metric_named(name).map_err(Error::Invalid))
                .collect(),
        }
    }

    fn filter(&self, query: &Query) -> Result<Selector, Error> {
        let filter = Selector::filter(&self.runs, &settings(&self.runs, &query.filters)?)?;
        if !(0..self.runs.len()).any(|row| filter.keeps(&self.runs, row)) {
            return Err(Error::Invalid(format!("no run has all of {}", query.filters.join(", "))));
        }
        Ok(filter)
    }

    fn selector(&self, query: &Query) -> Result<Option<Selector>, Error> {
        let is_name =
            |word: &str| !word.contains('=') || self.runs.labels.find(&word.into()).is_some();
        let written = match query.baseline.as_slice() {
            [] => self.baseline.as_ref().map(|baseline| baseline.0.clone()),
            [name] if is_name(name) => Some(name.as_str().into()),
            words => Some(settings(&self.runs, words)?),
        };
        Ok(written.map(|written| Selector::baseline(&self.runs, &written)).transpose()?)
    }
}

struct Comparison {
    group: usize,
    baseline: Option<usize>,
    metric: MetricId,
    pairs: Vec<(f64, f64)>,
}

fn comparison_sheet(
    groups: &Groups<'_>,
    pairing: &Pairing<'_>,
    keys: &[Key],
    comparisons: &[Comparison],
) -> Sheet {
    let each = || comparisons.iter();
    let mean_of = |side: fn(&(f64, f64)) -> f64| {
        let mean = move |row: &Comparison| stats::mean(row.pairs.iter().map(side));
        each().map(move |row| Cell::measured(mean(row).map(|mean| Estimate::exact(mean.value))))
    };
    let baseline = |row: &Comparison| match row.baseline {
        Some(baseline) => Cell::Text(pairing.name_apart_from(baseline, Some(row.group))),
        None => Cell::Empty,
    };
    let verdict =
        |row: &Comparison| row.baseline.map_or("no baseline", |_| Verdict::of(&row.pairs).text());

    let mut sheet =
        Sheet::of_keys(groups.runs, keys, each().map(|row| groups.first_row(row.group)));
    sheet.add("baseline", each().map(baseline));
    sheet.add("metric", each().map(|row| Cell::Text(groups.runs.metric_name(row.metric).into())));
    sheet.add("pairs", each().map(|row| Cell::count(row.pairs.len())));
    sheet.add("mean", mean_of(|pair| pair.0));
    sheet.add("baseline_mean", mean_of(|pair| pair.1));
    sheet.add_ratios("ratio", each().map(|row| stats::ratio(&row.pairs)));
    sheet.add("verdict", each().map(|row| Cell::Text(verdict(row).into())));
    sheet
}
