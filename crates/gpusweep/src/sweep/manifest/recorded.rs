//! The plan that a manifest holds. Nothing here configures or hashes a run, so it needs neither the
//! traces nor the models that made the runs.

use std::collections::BTreeSet;

use gpusweep_analysis as analysis;
use gpusweep_spec::{Point, Schema, Spec};
use gpusweep_store::Hash;
use rustc_hash::{FxHashMap, FxHashSet};
use serde::Deserialize;

use super::{Hex, Manifest, Table, fingerprint};
use crate::sweep::old_defaults::OLD_DEFAULTS;
use crate::sweep::plan::{Row, Run};
use crate::sweep::shape::Shape;
use crate::sweep::source::Document;
use crate::sweep::{Plan, cell};
use crate::{Error, Result};

/// What a sweep keeps of a manifest that gave it its plan.
pub(in crate::sweep) struct Recorded {
    /// Why its runs cannot be simulated.
    pub reason: Error,
    pub failed: FxHashSet<Hash>,
    pub(super) release: String,
    pub(super) executable: Option<Hex>,
    /// As the manifest has them, so that it can be written again with the same bytes.
    pub(super) shapes: Vec<serde_json::Value>,
    /// The position in `shapes` of each of the plan's, which have gained old defaults.
    pub(super) shape_of: Vec<u32>,
}

impl Manifest {
    /// Fails with `reason` if the manifest has been edited, or the overrides ask for other runs.
    pub(in crate::sweep) fn recorded(
        &self,
        document: &Document,
        today: &Schema,
        reason: Error,
    ) -> Result<(Spec, Plan, Recorded)> {
        let is_unedited = |table: &&Table| {
            table.planned_from == fingerprint(&self.spec, &self.inputs, &table.shapes)
        };
        let Some(table) = self.table.as_ref().filter(is_unedited) else { return Err(reason) };
        let schema = self.recorded_schema(document, today);
        let Ok(original) = document.parse(&[], &schema) else { return Err(reason) };
        let spec = document.parse(&document.overrides, &schema)?;
        let Some(mut plan) = self.plan_of(table, &original, &spec) else { return Err(reason) };

        let failed = self.runs.iter().filter(|run| run.digest.is_none());
        let recorded = Recorded {
            reason,
            failed: failed.map(|run| run.hash.0).collect(),
            release: self.release.clone(),
            executable: self.executable,
            shapes: table.shapes.clone(),
            shape_of: add_old_defaults(&mut plan, &spec, today),
        };
        Ok((spec, plan, recorded))
    }

    fn plan_of(&self, table: &Table, original: &Spec, spec: &Spec) -> Option<Plan> {
        let shapes = table.shapes.iter().map(|shape| Shape::deserialize(shape).ok());
        let shapes: Vec<Shape> = shapes.collect::<Option<_>>()?;
        let mut rows = Vec::with_capacity(table.rows.len());
        for &[run, point, shape] in &table.rows {
            if run as usize >= self.runs.len()
                || point as usize >= original.grid_size()
                || shape as usize >= shapes.len()
            {
                return None;
            }
            rows.push(Row { run, point, shape });
        }
        let mut points = table.points;
        if points_text(spec) != points_text(original) {
            rows = select(&rows, &shapes, original, spec)?;
            points = spec.points().count();
        }

        let mut plan = Plan {
            points,
            models: self.models.clone(),
            has_external: self.executable.is_some(),
            inputs: self.inputs.clone(),
            shapes,
            ..Plan::default()
        };
        let mut positions = vec![None; self.runs.len()];
        for row in &mut rows {
            let listed = row.run as usize;
            row.run = *positions[listed].get_or_insert_with(|| {
                plan.hashes.push(self.runs[listed].hash.0);
                plan.runs.push(Run { point: row.point, cost: 1.0 });
                plan.runs.len() as u32 - 1
            });
        }
        plan.rows = rows;
        Some(plan)
    }
}

/// All of a spec but how its runs are shown.
fn points_text(spec: &Spec) -> String {
    let mut resolved = spec.resolved();
    resolved.retain(|section, _| !["name", "output", "figure"].contains(&section));
    gpusweep_spec::resolved_to_toml(&resolved)
}

/// The rows of `spec`, if each of its points is one of `original`'s.
///
/// A point that has no row of its own shares that of a point which differs only in values that the
/// run does not use.
fn select(rows: &[Row], shapes: &[Shape], original: &Spec, spec: &Spec) -> Option<Vec<Row>> {
    let whole = |point: &Point| signature(point, |_| true);
    let in_use = |point: &Point, shape: &Shape| signature(point, |key| uses(shape, key));
    let mut own_rows: FxHashMap<Hash, Option<usize>> =
        original.points().map(|point| (whole(&point), None)).collect();
    let mut shared_rows: FxHashMap<(usize, Hash), Vec<usize>> = FxHashMap::default();
    for (at, row) in rows.iter().enumerate() {
        let point = original.point(row.point as usize);
        let shape = row.shape as usize;
        own_rows.insert(whole(&point), Some(at));
        shared_rows.entry((shape, in_use(&point, &shapes[shape]))).or_default().push(at);
    }

    let mut selected = Vec::new();
    let mut seen = FxHashSet::default();
    for point in spec.points() {
        let mut candidates = Vec::from_iter(*own_rows.get(&whole(&point))?);
        if candidates.is_empty() {
            for (at, shape) in shapes.iter().enumerate() {
                candidates
                    .extend(shared_rows.get(&(at, in_use(&point, shape))).into_iter().flatten());
            }
        }
        let [at] = candidates[..] else { return None };
        if seen.insert(at) {
            selected.push(Row { point: point.index as u32, ..rows[at] });
        }
    }
    Some(selected)
}

/// Stands for a point's label, its keys, and the values of those keys that `counts`.
fn signature(point: &Point, counts: impl Fn(&str) -> bool) -> Hash {
    let settings =
        point.given.iter().map(|(key, value)| (key, counts(key).then(|| value.to_string())));
    let settings: BTreeSet<_> = settings.collect();
    blake3::hash(format!("{:?} {settings:?}", point.label).as_bytes()).into()
}

fn uses(shape: &Shape, key: &str) -> bool {
    shape.from_point.iter().chain(shape.fixed.iter().map(|(key, _)| key)).any(|used| used == key)
}

/// Gives each row the parameters that were added since, at the values that its run in effect had.
/// Returns, for each of the plan's new shapes, the position of the one that it came from.
fn add_old_defaults(plan: &mut Plan, spec: &Spec, today: &Schema) -> Vec<u32> {
    let mut added = Vec::new();
    for old in OLD_DEFAULTS.iter().filter(|old| old.is_added) {
        if plan.models.get(old.model).is_some_and(|&version| version <= old.until)
            && let Some(value) = old.value(today)
        {
            added.push((old, cell(&value)));
        }
    }
    let recorded = std::mem::take(&mut plan.shapes);
    let mut shape_of = Vec::new();
    let mut ids: FxHashMap<(u32, Vec<bool>), u32> = FxHashMap::default();
    let mut point = Point::default();
    for row in &mut plan.rows {
        let shape = &recorded[row.shape as usize];
        spec.fill(row.point as usize, &mut point);
        let applies = added.iter().map(|(old, _)| has_model(shape, &point, old.model)).collect();
        row.shape = *ids.entry((row.shape, applies)).or_insert_with_key(|(listed, applies)| {
            let mut shape = shape.clone();
            for ((old, value), &applies) in added.iter().zip(applies) {
                if applies && !uses(&shape, old.key) {
                    shape.fixed.push((old.key.to_owned(), value.clone()));
                }
            }
            plan.shapes.push(shape);
            shape_of.push(*listed);
            shape_of.len() as u32 - 1
        });
    }
    shape_of
}

/// Whether a row's run is one of those that brought `model` into the manifest.
fn has_model(shape: &Shape, point: &Point, model: &str) -> bool {
    let (role, name) = model.split_once('.').unwrap_or_default();
    let is_named_by = |key: &str| {
        let fixed =
            shape.fixed.iter().find(|(fixed, _)| fixed == key).map(|(_, value)| value.clone());
        uses(shape, key)
            && fixed.or_else(|| point.get(key).map(cell)) == Some(analysis::Value::from(name))
    };
    match role {
        "policy" | "placement" => is_named_by(role),
        "reader" => is_named_by("workload.format"),
        "generator" => !uses(shape, "workload.trace"),
        "autoscaler" => uses(shape, "autoscaler.menu"),
        "network" => uses(shape, "network.node_gbps") || uses(shape, "network.switch_gbps"),
        "pricing" => uses(shape, "cluster.price_per_node_hour"),
        _ => true,
    }
}
