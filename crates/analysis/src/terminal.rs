//! The short table that ends a sweep.

use crate::Format;
use crate::select::Selector;
use crate::summary::Summary;
use crate::words::printable;

const MAX_ROWS: usize = 32;

pub fn table(summary: &Summary<'_>) -> String {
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
    shown.truncate(MAX_ROWS);

    let mut keys = groups.varying_keys(shown.iter().copied());
    keys.retain(|&key| !held.keys().any(|fixed| fixed == key));
    let keys = runs.naming_keys(&keys, &groups.first_rows_of(&shown));
    let names = ["mean_jct_s", "p95_jct_s", "mean_wait_s", "gpu_allocation"];
    let metrics = runs.metrics_among(&names[..if summary.has_baseline() { 2 } else { 4 }]);
    let sheet = summary.sheet(&shown, &keys, &metrics, &metrics[..metrics.len().min(1)]);
    let mut text = sheet.render(Format::Text);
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
    text
}
