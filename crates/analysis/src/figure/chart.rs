//! The numbers behind a figure, in the units of its axes, and how bars, lines and heat maps get them.

use rustc_hash::FxHashSet;

use super::arrange::{Arrangement, Slot};
use super::axis::{Axis, Scale, extent};
use super::dimension::Dimension;
use super::plan::{Kind, Plan};
use crate::MetricId;
use crate::groups::Groups;
use crate::pairing::Pairing;
use crate::stats::{self, Domain, Estimate};
use crate::summary::Summary;
use crate::words::{Unit, counted, metric_title};

pub struct Chart {
    pub kind: Kind,
    /// By metric, then by facet.
    pub panels: Vec<Panel>,
    pub facets: usize,
    pub legend_title: Option<String>,
    /// A name for each series, or none if there is nothing to tell apart.
    pub legend: Vec<String>,
    pub is_relative: bool,
    pub notes: Vec<String>,
    /// The rows of the run table that it was drawn from.
    pub rows: Vec<usize>,
}

pub struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    /// What a heat map's colours stand for.
    pub color: Option<Axis>,
    /// By series, then in the order in which a line joins them.
    pub points: Vec<Point>,
}

#[derive(Clone, Copy)]
pub struct Point {
    pub series: usize,
    pub x: Estimate,
    /// A heat map's row.
    pub row: usize,
    pub value: Estimate,
    /// False where no run lies at this very x, as along a level line.
    pub has_marker: bool,
    pub is_overloaded: bool,
}

impl Chart {
    pub fn new(arrangement: &Arrangement<'_>, plan: &Plan) -> Self {
        let series = &arrangement.series;
        let repeats_x = series.keys.iter().all(|&key| Some(key) == plan.x);
        Self {
            kind: plan.kind,
            panels: vec![],
            facets: arrangement.facet.len(),
            legend_title: series.title().map(Into::into),
            legend: if repeats_x { vec![] } else { series.names(true) },
            is_relative: plan.baseline.is_some(),
            notes: arrangement.notes(plan),
            rows: vec![],
        }
    }
}

/// `None` when there is no value to draw.
pub fn build(
    summary: &Summary<'_>,
    arrangement: &Arrangement<'_>,
    plan: &Plan,
    omissions: &mut Vec<String>,
) -> Option<Chart> {
    let (groups, slots) = (arrangement.groups, &arrangement.slots);
    if slots.is_empty() {
        return None;
    }
    let mut chart = Chart::new(arrangement, plan);
    let mut builder = Builder { summary, arrangement, plan, baselines: vec![], missing: 0 };
    if let Some(selector) = &plan.baseline {
        let mut pairing = Pairing::new(groups, selector);
        let find = |&slot: &Slot| pairing.find(slot.group, &arrangement.context(slot, plan), 2);
        let matches: Vec<_> = slots.iter().map(find).collect();
        if let Some((slot, found)) = slots.iter().zip(&matches).find(|(_, found)| found.len() > 1) {
            let name = pairing.name_apart_from(found[0], Some(slot.group));
            chart.notes.push(format!("Where several baselines match, the first is used ({name})."));
        }
        builder.baselines = matches.iter().map(|found| found.first().copied()).collect();
    }
    chart.panels = plan.metrics.iter().flat_map(|&metric| builder.panels(metric)).collect();
    if chart.panels.iter().all(|panel| panel.points.is_empty()) {
        return None;
    }
    if builder.missing > 0 {
        let cause = if chart.is_relative { "no ratio to a baseline" } else { "no mean" };
        omissions.push(format!("Left out, with {cause}: {}.", counted(builder.missing, "point")));
    }

    let drawn = slots.iter().map(|slot| slot.group);
    let used: FxHashSet<usize> = drawn.chain(builder.baselines.iter().flatten().copied()).collect();
    chart.rows = used.iter().flat_map(|&group| groups.sample_rows(group)).copied().collect();
    let with_samples = used.iter().filter(|&&group| !groups.sample_rows(group).is_empty());
    let counts: Vec<usize> = with_samples.map(|&group| groups.sample_count(group)).collect();
    let seeds = counts.iter().copied().max().unwrap_or(0);
    if seeds > 1 {
        let what = if chart.is_relative { "Ratios of paired means" } else { "Means" };
        let intervals = if plan.kind == Kind::Heatmap { "" } else { ", with 95% intervals" };
        let is_uneven = counts.iter().any(|&count| count < seeds);
        let up_to = if is_uneven { "up to " } else { "" };
        chart.notes.insert(0, format!("{what} over {up_to}{seeds} seeds{intervals}."));
    }
    Some(chart)
}

struct Builder<'a, 's, 'g> {
    summary: &'a Summary<'s>,
    arrangement: &'a Arrangement<'g>,
    plan: &'a Plan,
    /// By slot.
    baselines: Vec<Option<usize>>,
    missing: usize,
}

/// A metric's value in each slot, in the unit that its title names.
struct Measure {
    title: String,
    values: Vec<Option<Estimate>>,
}

impl Builder<'_, '_, '_> {
    fn measure(&self, metric: MetricId) -> Measure {
        let (groups, slots) = (self.arrangement.groups, &self.arrangement.slots);
        let name = groups.runs.metric_name(metric);
        if let Some(selector) = &self.plan.baseline {
            let ratio = |(slot, baseline): (&Slot, &Option<usize>)| {
                let rows = groups.paired_rows(slot.group, (*baseline)?);
                stats::ratio(&groups.pairs(&rows, metric), Domain::of(name))
            };
            let values = slots.iter().zip(&self.baselines).map(ratio).collect();
            let title =
                format!("{} (ratio to {})", metric_title(name), selector.describe(groups.runs));
            return Measure { title, values };
        }
        let by_group = self.summary.means(metric);
        let means: Vec<_> = slots.iter().map(|slot| by_group[slot.group]).collect();
        let unit = Unit::for_column(name, extent(means.iter().flatten().map(|mean| mean.value)).1);
        let values = means
            .iter()
            .map(|mean| mean.map(|mean| mean.map(|value| unit.convert(value))))
            .collect();
        Measure { title: unit.after(&metric_title(name)), values }
    }

    /// The x axis, and each slot's place along it.
    fn x_axis(&self) -> (Axis, Vec<Option<Estimate>>) {
        let (arrangement, plan) = (self.arrangement, self.plan);
        if let Some(metric) = plan.x_metric {
            let Measure { title, values } = self.measure(metric);
            let scale = Scale::around(
                &values.iter().flatten().copied().collect::<Vec<_>>(),
                plan.log_x,
                false,
            );
            return (Axis { title, scale }, values);
        }
        let numbers = arrangement.x.numbers().filter(|_| plan.kind == Kind::Line);
        let place =
            |slot: &Slot| numbers.as_ref().map_or(slot.x as f64 + 1.0, |numbers| numbers[slot.x]);
        let places =
            arrangement.slots.iter().map(|slot| Some(Estimate::exact(place(slot)))).collect();
        let mut axis = category_axis(&arrangement.x);
        if let Some(numbers) = &numbers {
            axis.scale = Scale::along(numbers, plan.log_x);
        }
        (axis, places)
    }

    fn panels(&mut self, metric: MetricId) -> Vec<Panel> {
        let (arrangement, plan, groups) = (self.arrangement, self.plan, self.arrangement.groups);
        let (Measure { title, values }, (x_axis, places)) = (self.measure(metric), self.x_axis());
        let mut drawn = Vec::new();
        for (at, ((slot, value), x)) in arrangement.slots.iter().zip(values).zip(places).enumerate()
        {
            let Some((value, x)) = value.zip(x) else {
                self.missing += 1;
                continue;
            };
            let is_level = plan.x.is_some_and(|key| groups.ignores(slot.group, key));
            let has_marker = !is_level || arrangement.x.len() == 1;
            let sides = [Some(slot.group), self.baselines.get(at).copied().flatten()];
            let is_overloaded =
                sides.into_iter().flatten().any(|group| groups.is_overloaded(group) == Some(true));
            let (series, row) = (slot.series, slot.y);
            drawn.push((slot, Point { series, x, row, value, has_marker, is_overloaded }));
        }
        let mut by_facet = vec![Vec::new(); arrangement.facet.len()];
        for line in drawn.chunk_by_mut(|(a, _), (b, _)| (a.facet, a.series) == (b.facet, b.series))
        {
            if plan.x_metric.is_some() {
                order_along_sweep(groups, line);
            }
            by_facet[line[0].0.facet].extend(line.iter().map(|&(_, point)| point));
        }

        let value_axis = |points: &[Point]| {
            let mut values: Vec<Estimate> = points.iter().map(|point| point.value).collect();
            let scale = if plan.kind == Kind::Heatmap {
                Scale::Linear { range: extent(values.iter().map(|value| value.value)), step: None }
            } else {
                values.extend(plan.baseline.as_ref().map(|_| Estimate::exact(1.0)));
                let is_bar = plan.kind == Kind::Bar;
                Scale::around(&values, plan.log_y.or(is_bar.then_some(false)), is_bar)
            };
            Axis { title: title.clone(), scale }
        };
        // Facets share their scale, unless that would flatten one of them.
        let peak = |points: &Vec<Point>| extent(points.iter().map(|point| point.value.value)).1;
        let (lowest_peak, highest_peak) =
            extent(by_facet.iter().filter(|points| !points.is_empty()).map(peak));
        let shared = Some(value_axis(&by_facet.concat())).filter(|axis| {
            plan.kind == Kind::Heatmap
                || matches!(axis.scale, Scale::Log(_))
                || highest_peak <= 3.0 * lowest_peak
        });

        let panel = |(points, title): (Vec<Point>, String)| {
            let values = shared.clone().unwrap_or_else(|| value_axis(&points));
            let (y, color) = match plan.kind {
                Kind::Heatmap => (category_axis(&arrangement.y), Some(values)),
                _ => (values, None),
            };
            Panel { title, x: x_axis.clone(), y, color, points }
        };
        by_facet.into_iter().zip(arrangement.facet.names(false)).map(panel).collect()
    }
}

/// Points that differ in one numeric parameter trace a curve as it rises. Others go left to right.
fn order_along_sweep(groups: &Groups<'_>, line: &mut [(&Slot, Point)]) {
    let varying = groups.varying_keys(line.iter().map(|(slot, _)| slot.group));
    let swept = |slot: &Slot| {
        let &[key] = varying.as_slice() else { return None };
        groups.runs.column(key).number(groups.code(slot.group, key))
    };
    let order = |(slot, point): &(&Slot, Point)| swept(slot).unwrap_or(point.x.value);
    line.sort_by(|a, b| order(a).total_cmp(&order(b)));
}

fn category_axis(dimension: &Dimension<'_>) -> Axis {
    let title = dimension.title().map(|key| Unit::as_written(key).after(key));
    Axis { title: title.unwrap_or_default(), scale: Scale::Categories(dimension.names(true)) }
}
