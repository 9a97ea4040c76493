//! The figure of a spec that describes none.

use super::plan::{Kind, Plan};
use crate::groups::Groups;
use crate::select::Selector;
use crate::table::{Code, Key};

const MAX_FACETS: usize = 6;
const MAX_SERIES: usize = 8;

/// Colours tell cases or policies apart, the longest numeric axis runs along x, and one short axis
/// makes the panels. Any other axis of the grid is held at its middle value.
pub fn plan(groups: &Groups<'_>) -> Option<Plan> {
    let (runs, schema) = (groups.runs, &groups.runs.schema);
    let levels = |key| runs.levels(key, groups.first_rows());
    let is_numeric = |key, levels: &[Code]| runs.column(key).number(levels[0]).is_some();

    let mut names = ["label", "policy"].into_iter().filter_map(|name| runs.key(name).ok());
    let mut series = names.find(|&key| levels(key).len() > 1);
    let mut axes: Vec<(Key, Vec<Code>)> = Vec::new();
    for key in schema.axes.iter().chain(&schema.case_axes).filter_map(|name| runs.key(name).ok()) {
        if Some(key) != series && Some(key) != runs.seed() && axes.iter().all(|axis| axis.0 != key)
        {
            axes.push((key, levels(key)));
        }
    }
    axes.retain(|(_, levels)| levels.len() > 1);

    // The sort is stable, so the spec's order breaks ties.
    axes.sort_by_key(|(key, levels)| std::cmp::Reverse((is_numeric(*key, levels), levels.len())));
    let mut take = |limit| {
        let index = axes.iter().position(|(_, levels)| levels.len() <= limit)?;
        Some(axes.remove(index))
    };
    let x = take(usize::MAX);
    series = series.or_else(|| take(MAX_SERIES).map(|(key, _)| key));
    let facet = take(MAX_FACETS).map(|(key, _)| key);

    // Holding a case's own axis would drop the other cases, so it is left to split the series.
    axes.retain(|(key, _)| runs.is_axis(*key));
    let filter =
        Selector(axes.iter().map(|(key, levels)| (*key, vec![levels[levels.len() / 2]])).collect());

    let is_line =
        x.as_ref().is_some_and(|(key, levels)| is_numeric(*key, levels) && levels.len() > 2);
    let metrics = ["mean_jct_s", "p95_jct_s", "gpu_allocation"];
    let metrics = runs.metrics_among(metrics.into_iter().take(if facet.is_some() { 1 } else { 3 }));
    let x = x.map(|(key, _)| key).or_else(|| series.take()).or_else(|| runs.key("policy").ok());
    (!metrics.is_empty()).then(|| Plan {
        kind: if is_line { Kind::Line } else { Kind::Bar },
        name: "overview".into(),
        title: Some(schema.name.clone()),
        metrics,
        x: Some(x.unwrap_or(Key::Label)),
        series: Some(series.into_iter().collect()),
        facet: facet.into_iter().collect(),
        filter,
        ..Plan::default()
    })
}
