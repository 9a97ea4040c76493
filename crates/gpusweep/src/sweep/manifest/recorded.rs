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
use crate::sweep::param_set::ParamSet;
use crate::sweep::plan::{Row, Run};
use crate::sweep::source::Document;
use crate::sweep::{Error, Plan, Result, cell};

/// What a sweep keeps of a manifest that gave it its plan.
pub(in crate::sweep) struct Recorded {
    /// Why its runs cannot be simulated.
    pub reason: Error,
    pub failed: FxHashSet<Hash>,
    pub(super) release: String,
    pub(super) executable: Option<Hex>,
    /// As the manifest has them, so that it can be written again with the same bytes.
    pub(super) param_sets: Vec<serde_json::Value>,
    /// The position in `param_sets` of each of the plan's, which have gained old defaults.
    pub(super) param_set_of: Vec<u32>,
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
            table.planned_from == fingerprint(&self.spec, &self.inputs, &table.param_sets)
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
            param_sets: table.param_sets.clone(),
            param_set_of: add_old_defaults(&mut plan, &spec, today),
        };
        Ok((spec, plan, recorded))
    }

    fn plan_of(&self, table: &Table, original: &Spec, spec: &Spec) -> Option<Plan> {
        let param_sets =
            table.param_sets.iter().map(|param_set| ParamSet::deserialize(param_set).ok());
        let param_sets: Vec<ParamSet> = param_sets.collect::<Option<_>>()?;
        let mut rows = Vec::with_capacity(table.rows.len());
        for &[run, point, param_set] in &table.rows {
            if run as usize >= self.runs.len()
                || point as usize >= original.grid_size()
                || param_set as usize >= param_sets.len()
            {
                return None;
            }
            rows.push(Row { run, point, param_set });
        }
        let mut points = table.points;
        if points_text(spec) != points_text(original) {
            // Other configurations, or another precision, would need seeds of their own.
            if spec.replicate().is_some() {
                return None;
            }
            rows = select(&rows, &param_sets, original, spec)?;
            points = spec.points().count();
        }

        let mut plan = Plan {
            points,
            seeds: spec.replicate().map(|_| self.seeds.clone()).unwrap_or_default(),
            models: self.models.clone(),
            has_external: self.executable.is_some(),
            has_different_jobs: table.different_jobs,
            draws_models: table.draws_models,
            trace_warnings: table.trace_warnings.clone(),
            inputs: self.inputs.clone(),
            param_sets,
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
fn select(rows: &[Row], param_sets: &[ParamSet], original: &Spec, spec: &Spec) -> Option<Vec<Row>> {
    let whole = |point: &Point| signature(point, |_| true);
    let in_use = |point: &Point, param_set: &ParamSet| signature(point, |key| uses(param_set, key));
    let mut own_rows: FxHashMap<Hash, Option<usize>> =
        original.points().map(|point| (whole(&point), None)).collect();
    let mut shared_rows: FxHashMap<(usize, Hash), Vec<usize>> = FxHashMap::default();
    for (at, row) in rows.iter().enumerate() {
        let point = original.point(row.point as usize);
        let param_set = row.param_set as usize;
        own_rows.insert(whole(&point), Some(at));
        shared_rows
            .entry((param_set, in_use(&point, &param_sets[param_set])))
            .or_default()
            .push(at);
    }

    let mut selected = Vec::new();
    let mut seen = FxHashSet::default();
    for point in spec.points() {
        let mut candidates = Vec::from_iter(*own_rows.get(&whole(&point))?);
        if candidates.is_empty() {
            for (at, param_set) in param_sets.iter().enumerate() {
                candidates.extend(
                    shared_rows.get(&(at, in_use(&point, param_set))).into_iter().flatten(),
                );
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

fn uses(param_set: &ParamSet, key: &str) -> bool {
    param_set
        .from_point
        .iter()
        .chain(param_set.fixed.iter().map(|(key, _)| key))
        .any(|used| used == key)
}

/// Gives each row the parameters that were added since, at the values that its run in effect had.
/// Returns, for each of the plan's new parameter sets, the position of the one that it came from.
fn add_old_defaults(plan: &mut Plan, spec: &Spec, today: &Schema) -> Vec<u32> {
    let mut added = Vec::new();
    for old in OLD_DEFAULTS.iter().filter(|old| old.is_added) {
        if plan.models.get(old.model).is_some_and(|&version| version <= old.until)
            && let Some(value) = old.value(today)
        {
            added.push((old, cell(&value)));
        }
    }
    let recorded = std::mem::take(&mut plan.param_sets);
    let mut param_set_of = Vec::new();
    let mut ids: FxHashMap<(u32, Vec<bool>), u32> = FxHashMap::default();
    let mut point = Point::default();
    for row in &mut plan.rows {
        let param_set = &recorded[row.param_set as usize];
        spec.fill(row.point as usize, &mut point);
        let applies =
            added.iter().map(|(old, _)| has_model(param_set, &point, old.model)).collect();
        row.param_set =
            *ids.entry((row.param_set, applies)).or_insert_with_key(|(listed, applies)| {
                let mut param_set = param_set.clone();
                for ((old, value), &applies) in added.iter().zip(applies) {
                    if applies && !uses(&param_set, old.key) {
                        param_set.fixed.push((old.key.to_owned(), value.clone()));
                    }
                }
                plan.param_sets.push(param_set);
                param_set_of.push(*listed);
                param_set_of.len() as u32 - 1
            });
    }
    param_set_of
}

/// Whether a row's run is one of those that brought `model` into the manifest.
fn has_model(param_set: &ParamSet, point: &Point, model: &str) -> bool {
    let (role, name) = model.split_once('.').unwrap_or_default();
    let is_named_by = |key: &str| {
        let fixed =
            param_set.fixed.iter().find(|(fixed, _)| fixed == key).map(|(_, value)| value.clone());
        uses(param_set, key)
            && fixed.or_else(|| point.get(key).map(cell)) == Some(analysis::Value::from(name))
    };
    match role {
        "policy" | "placement" => is_named_by(role),
        "reader" => is_named_by("workload.format"),
        "generator" if uses(param_set, "workload.generator") => is_named_by("workload.generator"),
        "generator" => name == "synthetic" && !uses(param_set, "workload.trace"),
        "autoscaler" => uses(param_set, "autoscaler.menu"),
        "elastic" => uses(param_set, "elastic.interval_s"),
        "network" => uses(param_set, "network.node_gbps") || uses(param_set, "network.switch_gbps"),
        "inflation" => uses(param_set, "workload.inflate"),
        "fragmentation" => uses(param_set, "fgd.typical_percent"),
        "site" => ["slurm.conf", "slurm.assoc", "slurm.qos"].iter().any(|key| uses(param_set, key)),
        "nodes" => uses(param_set, "cluster.node_list"),
        "pricing" => uses(param_set, "cluster.price_per_node_hour"),
        _ => true,
    }
}
