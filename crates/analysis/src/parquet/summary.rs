//! `summary.parquet`.

use std::io::{self, Write};

use polars_arrow::array::ArrayRef;

use super::Columns;
use super::arrays::{self, INT, REAL, TEXT};
use crate::stats::Estimate;
use crate::summary::Summary;
use crate::table::{Coded, NULL};
use crate::{MetricId, ParamType, Status};

pub fn write(sink: impl Write, summary: &Summary<'_>) -> io::Result<()> {
    let groups = summary.groups;
    let runs = groups.runs;
    let baselines = baseline_names(summary);
    let mut columns = Columns::default();
    for key in runs.keys().filter(|&key| Some(key) != runs.seed()) {
        columns.add_key(runs, key, |group| groups.first_row(group));
    }
    for (name, status) in
        [("n", Status::Ok), ("stalled", Status::Stalled), ("failed", Status::Failed)]
    {
        columns.add(name, INT, move |range| counts(range.map(|group| groups.count(group, status))));
    }
    let metrics = || (0..runs.schema.metrics.len()).map(MetricId);
    for metric in metrics() {
        let names = ["mean", "ci_low", "ci_high"]
            .map(|part| format!("{}_{part}", runs.metric_name(metric)));
        columns.add_several(names, REAL, move |range| {
            estimates(range.map(|group| groups.mean(group, metric)))
        });
    }
    if summary.has_baseline() {
        columns.add("baseline", TEXT, |range| arrays::coded(&baselines, &ParamType::Text, range));
        columns.add("pairs", INT, |range| counts(range.map(|group| summary.pair_count(group))));
        for metric in metrics() {
            let parts = ["ratio", "ratio_ci_low", "ratio_ci_high"];
            let names = parts.map(|part| format!("{}_{part}", runs.metric_name(metric)));
            columns.add_several(names, REAL, move |range| {
                let mut pairs = Vec::new();
                estimates(range.map(|group| summary.ratio(group, metric, &mut pairs)))
            });
        }
    }
    columns.write(sink, groups.len(), None)
}

fn baseline_names(summary: &Summary<'_>) -> Coded {
    let mut names = Coded::default();
    let mut codes = vec![NULL; summary.groups.len()];
    for group in 0..summary.groups.len() {
        if let Some(baseline) = summary.baseline(group) {
            if codes[baseline] == NULL {
                codes[baseline] = names.intern(&summary.baseline_name(baseline).as_str().into());
            }
            names.set(group, codes[baseline]);
        }
    }
    names
}

fn counts(counts: impl Iterator<Item = usize>) -> ArrayRef {
    arrays::counts(&counts.map(|count| count as f64).collect::<Vec<_>>())
}

fn estimates(estimates: impl ExactSizeIterator<Item = Option<Estimate>>) -> [ArrayRef; 3] {
    let [mut values, mut lows, mut highs] = [(); 3].map(|()| vec![f64::NAN; estimates.len()]);
    for (index, estimate) in estimates.enumerate() {
        let Some(Estimate { value, interval }) = estimate else { continue };
        values[index] = value;
        if let Some(interval) = interval {
            (lows[index], highs[index]) = interval;
        }
    }
    [values, lows, highs].map(arrays::reals)
}
