//! Gives each group of runs its panel, series and position.
//!
//! A mark stands for one configuration. Runs that differ in more than their seed are never
//! averaged: a key that varies but has no place in the figure splits the series further.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::dimension::{Dimension, thin};
use super::plan::{Kind, MAX_PANELS, Plan};
use crate::groups::Groups;
use crate::table::{Code, Key, NULL};
use crate::words::counted;

const MAX_SERIES: usize = 24;
const MAX_CATEGORIES: usize = 40;
const MAX_LINE_POINTS: usize = 200;
/// In all, where x is a metric.
const MAX_POINTS: usize = 1000;

pub struct Arrangement<'a> {
    pub groups: &'a Groups<'a>,
    pub facet: Dimension<'a>,
    pub series: Dimension<'a>,
    pub x: Dimension<'a>,
    pub y: Dimension<'a>,
    /// In the order of facet, series, x and y.
    pub slots: Vec<Slot>,
}

/// A group, and its level in each dimension.
#[derive(Clone, Copy)]
pub struct Slot {
    pub facet: usize,
    pub series: usize,
    pub x: usize,
    pub y: usize,
    pub group: usize,
}

impl<'a> Arrangement<'a> {
    pub fn new(groups: &'a Groups<'a>, plan: &Plan, omissions: &mut Vec<String>) -> Self {
        let runs = groups.runs;
        let mut kept = groups.kept_by(&plan.filter);
        let rows = groups.first_rows_of(&kept);
        let (mut series, mut facet) = (plan.series.clone().unwrap_or_default(), plan.facet.clone());
        let splitting = if plan.kind == Kind::Heatmap { &mut facet } else { &mut series };
        splitting.extend(extra_keys(groups, plan, &kept, &rows));

        let x_limit = if plan.kind == Kind::Line { MAX_LINE_POINTS } else { MAX_CATEGORIES };
        let mut limited = |mut dimension: Dimension<'a>, limit, noun: &str| {
            if let Some(total) = dimension.thin_to(limit) {
                omissions.push(format!("Only {limit} of {total} {noun} are shown."));
            }
            dimension
        };
        let spreading = |keys| Dimension::new(runs, keys, &rows, true);
        let facet = limited(spreading(facet), MAX_PANELS / plan.metrics.len().max(1), "facets");
        let series = limited(Dimension::new(runs, series, &rows, false), MAX_SERIES, "series");
        let x = limited(spreading(plan.x.into_iter().collect()), x_limit, "x values");
        let y = limited(spreading(plan.y.into_iter().collect()), MAX_CATEGORIES, "y values");

        // Where two groups claim a slot, the one that uses more of its keys wins.
        kept.sort_by_cached_key(|&group| {
            plan.keys().filter(|&key| groups.ignores(group, key)).count()
        });
        let mut slots = BTreeMap::new();
        for group in kept {
            let row = groups.first_row(group);
            let Some(&series) = series.positions(row).first() else { continue };
            let (xs, ys) = (x.positions(row), y.positions(row));
            for facet in facet.positions(row) {
                for (&x, &y) in xs.iter().flat_map(|x| ys.iter().map(move |y| (x, y))) {
                    // Against a metric, every group is a point of its own.
                    let point = plan.x_metric.map(|_| group);
                    slots.entry((facet, series, x, y, point)).or_insert(Slot {
                        facet,
                        series,
                        x,
                        y,
                        group,
                    });
                }
            }
        }
        let mut slots: Vec<Slot> = slots.into_values().collect();
        if plan.x_metric.is_some()
            && let Some(total) = thin(&mut slots, MAX_POINTS)
        {
            omissions.push(format!("Only {MAX_POINTS} of {total} points are shown."));
        }
        Self { groups, facet, series, x, y, slots }
    }

    /// The parameter values that a slot stands for, including those that its group ignores.
    pub fn context(&self, slot: Slot, plan: &Plan) -> Vec<(Key, Code)> {
        let levels = [(&self.facet, slot.facet), (&self.x, slot.x), (&self.y, slot.y)];
        let shown = levels.into_iter().flat_map(|(dimension, level)| dimension.settings(level));
        shown.filter(|&(_, code)| code != NULL).chain(plan.filter.held()).collect()
    }

    /// What a caption must say about the runs: the values held fixed, what varies unseen, and
    /// the configurations that have no mark.
    pub fn notes(&self, plan: &Plan) -> Vec<String> {
        let (groups, runs) = (self.groups, self.groups.runs);
        let mut notes = Vec::new();
        let held = plan.filter.only(|key| !plan.keys().any(|shown| shown == key)).describe(runs);
        if !held.is_empty() {
            notes.push(format!("Filter: {held}."));
        }

        let shown: FxHashSet<usize> = self.slots.iter().map(|slot| slot.group).collect();
        let shown: Vec<usize> = shown.into_iter().collect();
        let dimensions = [&self.facet, &self.series, &self.x, &self.y];
        let placed: Vec<Key> = dimensions.iter().flat_map(|each| &each.keys).copied().collect();
        // A label names all that its case sets.
        if !placed.contains(&Key::Label) {
            let varying = groups.varying_keys(shown.iter().copied());
            let mut unseen = runs.shown_keys(&varying, &groups.first_rows_of(&shown));
            unseen.retain(|key| {
                varying.contains(key)
                    && !placed.contains(key)
                    && !plan.filter.held().any(|(held, _)| held == *key)
            });
            let names: Vec<&str> = unseen.into_iter().map(|key| runs.key_name(key)).collect();
            if !names.is_empty() {
                notes.push(format!("The runs also differ in {}.", names.join(", ")));
            }
        }

        let troubled = shown.iter().filter(|&&group| groups.sample_rows(group).is_empty()).count();
        if troubled > 0 {
            let troubled = counted(troubled, "configuration");
            notes.push(format!("Left out, with a stalled or failed seed: {troubled}."));
        }
        notes
    }
}

/// The keys beyond the plan's that are needed to keep different configurations apart.
fn extra_keys(groups: &Groups<'_>, plan: &Plan, kept: &[usize], rows: &[usize]) -> Vec<Key> {
    let runs = groups.runs;
    let mut placed: Vec<Key> = plan.keys().collect();
    let planned = placed.len();
    let varying = groups.varying_keys(kept.iter().copied());
    let is_name = |key: &Key| matches!(runs.key_name(*key), "label" | "policy");
    if plan.series.is_none() && !placed.iter().any(is_name) {
        placed.extend(varying.iter().copied().find(is_name));
    }

    // Runs that ignore a key stand for all its values, so something else must set them apart from
    // the runs that use it.
    for key in plan.keys() {
        let is_mixed = |keys: &[Key]| {
            let ignores = |row: &usize| runs.column(key).code(*row) == NULL;
            let has_both =
                |rows: &Vec<usize>| rows.iter().any(ignores) && !rows.iter().all(ignores);
            runs.null_name(key).is_none()
                && rows.iter().any(ignores)
                && runs.group_by(keys, rows).iter().any(has_both)
        };
        let others: Vec<Key> = placed.iter().copied().filter(|&other| other != key).collect();
        if is_mixed(&others) {
            let separates =
                |&other: &Key| other != key && !is_mixed(&[&others[..], &[other]].concat());
            placed.extend(varying.iter().copied().find(separates));
        }
    }
    if plan.x_metric.is_none() {
        placed.extend(runs.splitting_keys(&placed, &varying, rows));
    }
    placed.split_off(planned)
}
