//! The short table that ends a sweep.

use crate::select::Selector;
use crate::summary::Summary;
use crate::words::printable;
use crate::{Error, Format};

const MAX_ROWS: usize = 32;

/// `plotted` names the metrics in the spec's figures.
pub fn table(summary: &Summary<'_>, plotted: &[String]) -> Result<String, Error> {
    let (groups, runs) = (summary.groups, summary.groups.runs);
    let mut shown: Vec<usize> = (0..groups.len()).collect();

    // The first rows of a grid may all be one policy, so a long table is cut to a slice through its
    // middle instead, along its longest axes.
    let mut axes: Vec<_> = runs
        .schema
        .axes
        .iter()
        .filter(|axis| *axis != "policy" && *axis != "seed")
        .filter_map(|axis| runs.key(axis).ok())
        .map(|key| (key, runs.levels(key, groups.first_rows())))
        .collect();
    axes.sort_by_key(|(_, levels)| levels.len());
    let mut held = Selector::default();
    while shown.len() > MAX_ROWS
        && let Some((key, levels)) = axes.pop().filter(|(_, levels)| levels.len() > 1)
    {
        held.0.push((key, vec![levels[levels.len() / 2]]));
        let slice: Vec<usize> = groups.kept_by(&held);
        if slice.len() < 2 {
            held.0.pop();
        } else {
            shown = slice;
        }
    }
    // Chosen before the table is cut, which could hide that a key varies.
    let mut keys = groups.varying_keys(shown.iter().copied());
    keys.retain(|&key| !held.keys().any(|fixed| fixed == key));
    let keys = runs.shown_keys(&keys, &groups.first_rows_of(&shown));
    shown.truncate(MAX_ROWS);

    // The usual metrics fill whatever room the plotted ones leave.
    let wanted = || ["mean_jct_s"].into_iter().chain(plotted.iter().map(String::as_str));
    let room = runs.metrics_among(wanted()).len().max(if summary.has_baseline() { 2 } else { 4 });
    let mut metrics =
        runs.metrics_among(wanted().chain(["p95_jct_s", "mean_wait_s", "gpu_allocation"]));
    metrics.truncate(room);
    let sheet = summary.sheet(&shown, &keys, &metrics, &metrics[..metrics.len().min(1)])?;
    let mut text = sheet.render(Format::Text);
    if shown.iter().any(|&group| groups.is_overloaded(group) == Some(true)) {
        text +=
            "overloaded: the queue kept growing, so the means depend on the workload's length.\n";
    }
    if shown.len() < groups.len() {
        let at = if held.0.is_empty() {
            String::new()
        } else {
            format!(", at {}", printable(&held.describe(runs)))
        };
        text += &format!(
            "{} of {} rows{at}. summary.parquet has them all.\n",
            shown.len(),
            groups.len()
        );
    }
    Ok(text)
}
