//! Figures, in four steps: a table from the spec becomes a checked [`Plan`]; `arrange` puts each
//! group of runs in its panel, series and position; `chart` and `cdf` work out the numbers and the
//! axes; and `draw` renders them with kuva.

mod arrange;
mod axis;
mod cdf;
mod chart;
mod default;
mod dimension;
mod draw;
mod marks;
mod plan;
mod png;
mod text;

use crate::groups::Groups;
use crate::summary::Summary;
use crate::words::counted;
use crate::{Error, JctSource, Presentation, RunTable};
use arrange::Arrangement;
pub use plan::plan_all;
use plan::{Kind, Plan};

pub const HASHES_EXTENSION: &str = "hashes.txt";

pub struct Drawn {
    /// The stem of the figure's files.
    pub name: String,
    pub svg: String,
    pub png: Vec<u8>,
    /// The runs that it was drawn from, one hash a line.
    pub hashes: String,
}

/// The names of the metrics that the spec's figures show.
pub fn plotted(runs: &RunTable, presentation: &Presentation) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for plan in plan_all(runs, presentation).into_iter().flatten() {
        for name in plan.all_metrics().into_iter().map(|metric| runs.metric_name(metric)) {
            if !names.iter().any(|known| known == name) {
                names.push(name.to_owned());
            }
        }
    }
    names
}

pub fn draw_all(
    summary: &Summary<'_>,
    presentation: &Presentation,
    jcts: &mut JctSource<'_>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Drawn>, Error> {
    let groups = summary.groups;
    let mut drawn = Vec::new();
    // `check` has reported the figures that have no plan.
    for plan in plan_all(groups.runs, presentation).iter().flatten() {
        let mut omissions = Vec::new();
        let figure = draw_one(summary, plan, jcts, &mut omissions)?;
        if figure.is_none() {
            omissions.push("Not drawn, because no run has a value for it.".into());
        }
        warnings
            .extend(omissions.iter().map(|omission| format!("figure `{}`: {omission}", plan.name)));
        drawn.extend(figure);
    }
    if drawn.is_empty()
        && let Some(plan) = default::plan(groups)
    {
        drawn.extend(draw_one(summary, &plan, jcts, &mut Vec::new())?);
    }
    Ok(drawn)
}

fn draw_one(
    all: &Summary<'_>,
    plan: &Plan,
    jcts: &mut JctSource<'_>,
    omissions: &mut Vec<String>,
) -> Result<Option<Drawn>, Error> {
    let runs = all.groups.runs;
    let seed = runs.seed();
    let shows_seeds = plan.keys().any(|key| Some(key) == seed);
    let regrouped = (shows_seeds || plan.filter.keys().any(|key| Some(key) == seed))
        .then(|| Groups::with_seeds(runs, &plan.filter, !shows_seeds));
    let own = regrouped.as_ref().map(|groups| Summary::new(groups, None, &plan.all_metrics()));
    let own = own.transpose()?;
    let summary = own.as_ref().unwrap_or(all);
    let arrangement = Arrangement::new(summary.groups, plan, omissions);
    let chart = match plan.kind {
        Kind::Cdf => cdf::chart(&arrangement, plan, jcts, omissions)?,
        _ => chart::build(summary, &arrangement, plan, omissions),
    };
    let Some(mut chart) = chart else { return Ok(None) };

    if chart.panels.iter().flat_map(|panel| &panel.points).any(|point| point.is_overloaded) {
        let side = if chart.is_relative { ", here or in the baseline" } else { "" };
        chart.notes.push(format!(
            "{} marks overloaded runs{side}: the queue kept growing, so the value depends on the \
             workload's length.",
            marks::OVERLOADED
        ));
    }
    let all_hashes = runs.hashes();
    let mut hashes: Vec<&str> = chart.rows.iter().filter_map(|&row| all_hashes.get(row)).collect();
    hashes.sort_unstable();
    hashes.dedup();
    chart.notes.extend(omissions.iter().cloned());
    chart.notes.push(if hashes.len() <= 4 {
        let short: Vec<&str> = hashes.iter().map(|hash| &hash[..12]).collect();
        format!("Drawn from {}: {}.", counted(hashes.len(), "run"), short.join(", "))
    } else {
        format!("Drawn from the {} runs in {}.{HASHES_EXTENSION}.", hashes.len(), plan.name)
    });
    let hashes = hashes.iter().fold(String::new(), |lines, hash| lines + hash + "\n");
    let (svg, png) = draw::render(&chart, plan.title.as_deref(), &hashes);
    Ok(Some(Drawn { name: plan.name.clone(), svg, png, hashes }))
}
