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
use crate::table::hex;
use crate::words::counted;
use crate::{Error, JctSource, Presentation, RunHash};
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

pub fn draw_all(
    groups: &Groups<'_>,
    presentation: &Presentation,
    jcts: &mut JctSource<'_>,
    warnings: &mut Vec<String>,
) -> Result<Vec<Drawn>, Error> {
    let mut drawn = Vec::new();
    // `check` has reported the figures that have no plan.
    for plan in plan_all(groups.runs, presentation).iter().flatten() {
        let mut omissions = Vec::new();
        let figure = draw_one(groups, plan, jcts, &mut omissions)?;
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
        drawn.extend(draw_one(groups, &plan, jcts, &mut Vec::new())?);
    }
    Ok(drawn)
}

fn draw_one(
    all: &Groups<'_>,
    plan: &Plan,
    jcts: &mut JctSource<'_>,
    omissions: &mut Vec<String>,
) -> Result<Option<Drawn>, Error> {
    let runs = all.runs;
    let seed = runs.seed();
    let shows_seeds = plan.keys().any(|key| Some(key) == seed);
    let regrouped = (shows_seeds || plan.filter.keys().any(|key| Some(key) == seed))
        .then(|| Groups::with_seeds(runs, &plan.filter, !shows_seeds));
    let arrangement = Arrangement::new(regrouped.as_ref().unwrap_or(all), plan, omissions);
    let chart = match plan.kind {
        Kind::Cdf => cdf::chart(&arrangement, plan, jcts, omissions)?,
        _ => chart::build(&arrangement, plan, omissions),
    };
    let Some(mut chart) = chart else { return Ok(None) };

    let mut hashes: Vec<&RunHash> = chart.rows.iter().map(|&row| runs.hash(row)).collect();
    hashes.sort_unstable();
    hashes.dedup();
    chart.notes.extend(plan.notes.iter().chain(&*omissions).cloned());
    chart.notes.push(if hashes.len() <= 4 {
        let short: Vec<String> = hashes.iter().map(|hash| hex(hash)[..12].to_owned()).collect();
        format!("Drawn from {}: {}.", counted(hashes.len(), "run"), short.join(", "))
    } else {
        format!("Drawn from the {} runs in {}.{HASHES_EXTENSION}.", hashes.len(), plan.name)
    });
    let hashes = hashes.iter().fold(String::new(), |lines, hash| lines + &hex(hash) + "\n");
    let (svg, png) = draw::render(&chart, plan.title.as_deref(), &hashes);
    Ok(Some(Drawn { name: plan.name.clone(), svg, png, hashes }))
}
