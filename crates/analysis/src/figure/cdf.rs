//! Distributions of job completion times.

use super::arrange::Arrangement;
use super::axis::{Axis, Scale, extent};
use super::chart::{Chart, Panel, Point};
use super::plan::Plan;
use crate::stats::Estimate;
use crate::words::Unit;
use crate::{Error, JctSource};

/// Finer than a panel's pixels, so a curve needs no more, however many jobs it has.
const STEPS: usize = 400;
const MAX_SEEDS: usize = 30;

/// A number of jobs, and the time by which they had all completed.
type Step = (f64, f64);

pub fn chart(
    arrangement: &Arrangement<'_>,
    plan: &Plan,
    jcts: &mut JctSource<'_>,
    omissions: &mut Vec<String>,
) -> Result<Option<Chart>, Error> {
    let (groups, runs) = (arrangement.groups, arrangement.groups.runs);
    let mut chart = Chart::new(arrangement, plan);
    let mut curves = Vec::new();
    for slot in &arrangement.slots {
        let mut pooled = Vec::new();
        for &row in groups.sample_rows(slot.group).iter().take(MAX_SEEDS) {
            let hash = runs.hashes().get(row).unwrap_or_default();
            let times = const_hex::decode_to_array(hash)
                .map_err(|cause| cause.to_string())
                .and_then(|hash| jcts(&hash))
                .map_err(|cause| Error::Jobs { hash: hash.into(), cause })?;
            pooled.extend(condense(times.into_iter().map(|time| (1.0, time)).collect()));
            chart.rows.push(row);
        }
        curves.push(condense(pooled));
    }
    let seeds = arrangement
        .slots
        .iter()
        .map(|slot| groups.sample_rows(slot.group).len())
        .max()
        .unwrap_or(0);
    if seeds > MAX_SEEDS {
        omissions.push(format!("Only the first {MAX_SEEDS} of {seeds} seeds are used."));
    } else if seeds > 1 {
        chart.notes.insert(0, "Each curve pools the jobs of its seeds.".into());
    }

    let times: Vec<f64> = curves.iter().flatten().map(|&(_, time)| time).collect();
    if times.is_empty() {
        return Ok(None);
    }
    let is_log = plan.log_x.unwrap_or(true);
    let unit =
        Unit::for_column("jct_s", if is_log { 0.0 } else { extent(times.iter().copied()).1 });
    let times: Vec<_> = times.into_iter().map(|time| Estimate::exact(unit.convert(time))).collect();
    let x = Axis {
        title: unit.after("Job completion time"),
        scale: Scale::around(&times, Some(is_log), true),
    };
    let y = Axis {
        title: "Jobs completed (%)".into(),
        scale: Scale::Linear { range: (0.0, 102.0), step: Some(20.0) },
    };
    let panel = |title| Panel { title, x: x.clone(), y: y.clone(), color: None, points: vec![] };
    chart.panels = arrangement.facet.names(false).into_iter().map(panel).collect();
    for (slot, curve) in arrangement.slots.iter().zip(curves) {
        let total: f64 = curve.iter().map(|&(jobs, _)| jobs).sum();
        let is_overloaded = groups.is_overloaded(slot.group) == Some(true);
        let mut done = 0.0;
        for (jobs, time) in curve {
            let point = |done: f64| Point {
                series: slot.series,
                x: Estimate::exact(unit.convert(time)),
                row: 0,
                value: Estimate::exact(100.0 * done / total),
                has_marker: false,
                is_overloaded,
            };
            chart.panels[slot.facet].points.extend([point(done), point(done + jobs)]);
            done += jobs;
        }
    }
    Ok(Some(chart))
}

/// Sorts steps by time, and merges neighbours until about [`STEPS`] are left.
fn condense(mut steps: Vec<Step>) -> Vec<Step> {
    steps.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.total_cmp(&b.0)));
    let least = steps.iter().map(|&(jobs, _)| jobs).sum::<f64>() / STEPS as f64;
    let mut merged: Vec<Step> = Vec::new();
    for (jobs, time) in steps {
        match merged.last_mut() {
            Some(last) if last.0 < least => *last = (last.0 + jobs, time),
            _ => merged.push((jobs, time)),
        }
    }
    merged
}
