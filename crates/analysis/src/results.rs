//! Questions to a finished sweep's output folder.

use std::fs::File;
use std::path::{Path, PathBuf};

use polars::prelude::DataFrame;

use crate::arguments::settings;
use crate::compare::{self, Comparison};
use crate::condition::{Filter, Judge};
use crate::configurations::by_configuration;
use crate::groups::Groups;
use crate::pairing::Pairing;
use crate::parquet::runs::Display;
use crate::select::{Flaw, Selector};
use crate::summary::Summary;
use crate::table::Key;
use crate::{Error, MetricId, Presentation, RunTable, Sheet, parquet};

const HEADLINE_METRICS: [&str; 4] = ["mean_jct_s", "p95_jct_s", "p99_jct_s", "makespan_s"];

/// The run table of an output folder.
#[derive(Debug)]
pub struct Results {
    runs: RunTable,
    display: Display,
    folder: Option<PathBuf>,
}

/// Which part of the results to tabulate, in the words of the command line.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Query {
    /// By default a few headline metrics, and those in the spec's figures.
    pub metrics: Vec<String>,
    /// Each is `KEY=VALUE`, `KEY=[VALUE, ..]` or a comparison such as `p95_wait_s<=60`. Baselines
    /// are found among all runs, kept or not.
    pub filters: Vec<String>,
    pub judge: Judge,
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
    /// Results that have no folder, and so no jobs, timeline or breakdowns.
    pub fn new(runs: RunTable, presentation: &Presentation) -> Self {
        Self { display: Display::new(&runs, presentation), runs, folder: None }
    }

    /// Reads `runs.parquet` in `folder`.
    pub fn open(folder: &Path) -> Result<Self, Error> {
        let path = folder.join("runs.parquet");
        let (runs, display) =
            File::open(&path).and_then(parquet::runs::read).map_err(Error::reading(&path))?;
        Ok(Self { runs, display, folder: Some(folder.to_owned()) })
    }

    pub fn table(&self) -> &RunTable {
        &self.runs
    }

    /// The doubts about comparing these runs that were known when they were planned.
    pub fn warnings(&self) -> &[String] {
        &self.runs.schema.warnings
    }

    /// The frame of `runs.parquet`.
    pub fn runs_frame(&self) -> &DataFrame {
        self.runs.frame()
    }

    /// The frame of `summary.parquet`, worked out from the runs.
    pub fn summary_frame(&self) -> Result<DataFrame, Error> {
        let runs = &*by_configuration(&self.runs);
        let groups = Groups::over_seeds(runs);
        let pairing = self.pairing_if_any(&groups, &Query::default())?;
        Ok(Summary::new(&groups, pairing, &runs.all_metrics())?.frame)
    }

    /// Reads `jobs.parquet`, which a sweep writes with `output.jobs`.
    pub fn jobs_frame(&self) -> Result<DataFrame, Error> {
        self.read("jobs.parquet")
    }

    /// Reads `timeline.parquet`, which a sweep writes with `output.timeline_s`.
    pub fn timeline_frame(&self) -> Result<DataFrame, Error> {
        self.read("timeline.parquet")
    }

    /// Reads `breakdowns.parquet`, which a sweep writes if a run reports any.
    pub fn breakdowns_frame(&self) -> Result<DataFrame, Error> {
        self.read("breakdowns.parquet")
    }

    /// A row per run.
    pub fn runs(&self, query: &Query) -> Result<Sheet, Error> {
        let runs = &self.runs;
        let filter = filter(runs, query)?;
        let rows = filter.rows(runs);
        if rows.is_empty() {
            return Err(Error::NoAnswer(format!("no run has all of {}", query.filters.join(", "))));
        }
        let named: Vec<usize> =
            (0..runs.len()).filter(|&row| filter.keeps_keys(runs, row)).collect();
        let keys = keys(runs, query, &named, None);
        let metrics = with_filtered(self.metrics(query, &HEADLINE_METRICS)?, &filter);
        Sheet::of_runs(runs, &rows, &keys, &metrics, if query.all_columns { 64 } else { 12 })
    }

    /// A row per configuration, averaged over seeds, with ratios if there is a baseline.
    pub fn summary(&self, query: &Query) -> Result<Sheet, Error> {
        let runs = &*by_configuration(&self.runs);
        let Selection { filter, groups, shown, keys } = Selection::new(runs, query)?;
        let pairing = self.pairing_if_any(&groups, query)?;
        let metrics = with_filtered(self.metrics(query, &HEADLINE_METRICS)?, &filter);
        let compared = if query.all_columns || !query.metrics.is_empty() {
            metrics.len()
        } else {
            metrics.len().min(1)
        };
        Summary::new(&groups, pairing, &metrics)?.sheet(
            &shown,
            &keys,
            &metrics,
            &metrics[..compared],
        )
    }

    /// A row per configuration, matching baseline and metric: the ratio of the means over the
    /// paired seeds, and a verdict that allows for the other rows.
    pub fn compare(&self, query: &Query) -> Result<Sheet, Error> {
        let runs = &*by_configuration(&self.runs);
        let Selection { filter, groups, shown, keys } = Selection::new(runs, query)?;
        let selector = self.selector(runs, query)?.ok_or_else(|| {
            let example =
                runs.keys_by_interest().first().and_then(|&key| runs.column(key).values.first());
            let example = example.map_or("fifo".into(), ToString::to_string);
            Error::Invalid(format!(
                "the sweep has no `output.baseline`; name one, as in `--baseline {}`",
                shlex::try_quote(&example).unwrap_or_default()
            ))
        })?;
        let mut pairing = Pairing::new(&groups, &selector);
        let held: Vec<_> = filter.selector.held().collect();
        let mut comparisons = Vec::new();
        for metric in self.metrics(query, &HEADLINE_METRICS[..1])? {
            for &group in &shown {
                if pairing.is_baseline(group) {
                    continue;
                }
                let baselines = pairing.find(group, &held, usize::MAX);
                let unmatched = baselines.is_empty().then_some(None);
                for baseline in baselines.into_iter().map(Some).chain(unmatched) {
                    comparisons.push(Comparison::new(&groups, group, baseline, metric));
                }
            }
        }
        if comparisons.is_empty() {
            let baseline = selector.describe(runs);
            return Err(Error::Invalid(format!(
                "there is no run to compare with the baseline ({baseline})"
            )));
        }
        compare::sheet(&groups, &pairing, &keys, &comparisons)
    }

    fn read(&self, name: &str) -> Result<DataFrame, Error> {
        let unwritten = || Error::Invalid(format!("these results have no folder, so no {name}"));
        parquet::read(&self.folder.as_ref().ok_or_else(unwritten)?.join(name))
    }

    pub(crate) fn metrics(&self, query: &Query, headline: &[&str]) -> Result<Vec<MetricId>, Error> {
        if query.metrics.is_empty() && query.all_columns {
            return Ok(self.runs.metrics_in_use());
        }
        if query.metrics.is_empty() {
            let plotted = self.display.plotted.iter().map(String::as_str);
            return Ok(self.runs.metrics_among(headline.iter().copied().chain(plotted)));
        }
        let mut metrics = Vec::new();
        for name in &query.metrics {
            let metric = self.runs.metric_named(name).map_err(Error::Invalid)?;
            if !metrics.contains(&metric) {
                metrics.push(metric);
            }
        }
        Ok(metrics)
    }

    pub(crate) fn pairing_if_any<'g>(
        &self,
        groups: &'g Groups<'g>,
        query: &Query,
    ) -> Result<Option<Pairing<'g>>, Error> {
        let selector = match self.selector(groups.runs, query) {
            // The sweep itself went on without a baseline that matches no run.
            Err(_) if query.baseline.is_empty() => None,
            selector => selector?,
        };
        Ok(selector.map(|selector| Pairing::new(groups, &selector)))
    }

    fn selector(&self, runs: &RunTable, query: &Query) -> Result<Option<Selector>, Error> {
        let is_name = |word: &str| {
            !word.contains('=') || runs.column(Key::Label).find(&word.into()).is_some()
        };
        let written = match query.baseline.as_slice() {
            [] => self.display.baseline.as_ref().map(|baseline| baseline.0.clone()),
            [name] if is_name(name) => Some(name.as_str().into()),
            words => Some(settings(runs, words)?),
        };
        Ok(written.map(|written| Selector::baseline(runs, &written)).transpose()?)
    }
}

/// The configurations that a query is about.
pub(crate) struct Selection<'r> {
    pub filter: Filter,
    pub groups: Groups<'r>,
    /// The groups that the filter keeps, rising.
    pub shown: Vec<usize>,
    /// Those to show.
    pub keys: Vec<Key>,
}

impl<'r> Selection<'r> {
    pub fn new(runs: &'r RunTable, query: &Query) -> Result<Self, Error> {
        let filter = filter(runs, query)?;
        let groups = Groups::with_seeds(runs, &filter.selector, true);
        let mut shown: Vec<usize> = (0..groups.len()).collect();
        shown.retain(|&group| filter.keeps_keys(runs, groups.first_row(group)));
        // Before the results thin the rows out, as a lone one must still say which it is.
        let keys = keys(runs, query, &groups.first_rows_of(&shown), runs.seed());
        shown.retain(|&group| filter.keeps_results(&groups, group, query.judge));
        if shown.is_empty() {
            let conditions = query.filters.join(", ");
            return Err(Error::NoAnswer(format!("no configuration has all of {conditions}")));
        }
        Ok(Self { filter, groups, shown, keys })
    }
}

fn keys(runs: &RunTable, query: &Query, rows: &[usize], without: Option<Key>) -> Vec<Key> {
    let mut keys = runs.keys_by_interest();
    keys.retain(|&key| Some(key) != without);
    if query.all_columns { keys } else { runs.shown_keys(&keys, rows) }
}

/// A table shows the metrics that it was filtered by.
fn with_filtered(mut metrics: Vec<MetricId>, filter: &Filter) -> Vec<MetricId> {
    for metric in filter.metrics() {
        if !metrics.contains(&metric) {
            metrics.push(metric);
        }
    }
    metrics
}

fn filter(runs: &RunTable, query: &Query) -> Result<Filter, Error> {
    let filter = Filter::parse(runs, &query.filters)?;
    if let Some(metric) = filter.metrics().find(|metric| !runs.metrics_in_use().contains(metric)) {
        return Err(Error::Invalid(format!(
            "no run has a value of `{}`",
            runs.metric_name(metric)
        )));
    }
    if !(0..runs.len()).any(|row| filter.keeps_keys(runs, row)) {
        return Err(Error::Invalid(format!("no run has all of {}", query.filters.join(", "))));
    }
    Ok(filter)
}
