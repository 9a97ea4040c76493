//! The run table of a plan, and the spec's figures checked against it.

use gpusweep_analysis::{self as analysis, ParamId, ParamType, Presentation, RunTable, ValueId};
use gpusweep_sim::Registry;
use gpusweep_sim::config::Kind;
use gpusweep_spec::{Diagnostic, Point, Spec};
use rustc_hash::FxHashMap;
use serde::de::DeserializeOwned;

use super::Plan;
use super::shape::{Shape, cell};
use crate::console::note;
use crate::{Context, Error, Result};

/// A shape, with its keys and values looked up.
struct Columns<'s> {
    from_point: Vec<(&'s str, ParamId)>,
    fixed: Vec<ValueId>,
}

/// Every cell but the statuses and metrics.
pub(super) fn fill(spec: &Spec, plan: &Plan, context: &Context) -> Result<RunTable> {
    let (schema, ids) = schema(spec, plan, context);
    let mut table = RunTable::new(schema).map_err(Error::input)?;
    let columns = plan.shapes.iter().map(|shape| Columns::new(shape, &ids, &mut table));
    let columns = columns.collect::<Result<Vec<_>>>()?;
    table.reserve(plan.rows.len());
    let mut point = Point::default();
    for row in &plan.rows {
        spec.fill(row.point as usize, &mut point);
        let at = table.push(plan.hashes[row.run as usize], point.label.as_deref());
        let Columns { from_point, fixed } = &columns[row.shape as usize];
        fixed.iter().for_each(|&value| table.set_interned(at, value));
        for &(key, id) in from_point {
            if let Some(value) = point.get(key) {
                table.set_param(at, id, &cell(value));
            }
        }
    }
    Ok(table)
}

impl<'s> Columns<'s> {
    fn new(shape: &'s Shape, ids: &FxHashMap<&str, ParamId>, table: &mut RunTable) -> Result<Self> {
        let id = |key: &str| {
            let unknown = || Error::input(format!("this release has no parameter `{key}`"));
            ids.get(key).copied().ok_or_else(unknown)
        };
        let from_point = shape.from_point.iter().map(|key| Ok((key.as_str(), id(key)?)));
        let fixed = shape.fixed.iter().map(|(key, value)| Ok(table.intern(id(key)?, value)));
        Ok(Self {
            from_point: from_point.collect::<Result<_>>()?,
            fixed: fixed.collect::<Result<_>>()?,
        })
    }
}

fn schema<'a>(
    spec: &'a Spec,
    plan: &'a Plan,
    context: &Context,
) -> (analysis::Schema, FxHashMap<&'a str, ParamId>) {
    let mut schema = analysis::Schema::new(spec.name());
    let mut named = plan.keys_in_use();
    named.extend(spec.keys().into_iter().map(|key| &**key));
    let mut ids = FxHashMap::default();
    for decl in context.schema.params() {
        let own = (!decl.name.contains('*')).then_some(decl.name);
        for key in named.iter().copied().filter(|key| decl.entry_of(key).is_some()).chain(own) {
            let id = schema.add_param(key, column_type(decl.kind));
            add_words(&mut schema, id, decl.kind, &context.registry);
            ids.insert(key, id);
        }
    }
    for metric in context.registry.metrics() {
        schema.add_metric(metric.name, metric.is_count);
    }
    spec.grid_keys().for_each(|key| schema.add_axis(key));
    spec.case_grid_keys().for_each(|key| schema.add_case_axis(key));
    (schema, ids)
}

fn column_type(kind: Kind) -> ParamType {
    match kind {
        Kind::Bool => ParamType::Bool,
        Kind::Int { .. } => ParamType::Int,
        Kind::Float { .. } => ParamType::Float,
        Kind::List(item) => ParamType::List(Box::new(column_type(*item))),
        _ => ParamType::Text,
    }
}

fn add_words(schema: &mut analysis::Schema, id: ParamId, kind: Kind, registry: &Registry) {
    match kind {
        Kind::Choice(choices) => schema.set_choices(id, choices.iter().copied()),
        Kind::Placement => schema.set_choices(id, registry.placements().map(|def| def.name)),
        Kind::Policy => {
            schema.set_choices(id, registry.policies().map(|def| def.name));
            for def in registry.policies() {
                def.aliases.iter().for_each(|alias| schema.add_alias(id, alias, def.name));
            }
        }
        _ => {}
    }
}

/// The spec's figures and baseline, as written.
pub(super) fn presentation(spec: &Spec) -> Result<Presentation> {
    let figures = spec.figures().iter().map(|figure| convert(figure.table()));
    let baseline = spec.output().baseline.iter().map(|(key, value)| (key.to_string(), cell(value)));
    let baseline: std::collections::BTreeMap<_, _> = baseline.collect();
    let baseline = (!baseline.is_empty()).then(|| convert(&baseline)).transpose()?;
    Ok(Presentation::new(figures.collect::<Result<_>>()?, baseline))
}

/// Prints the warnings of the spec's figures and baseline, and refuses their mistakes.
pub(super) fn check(spec: &Spec, table: &RunTable, presentation: &Presentation) -> Result {
    let problems = analysis::check(table, presentation);
    let locate = |problem: &analysis::Problem| {
        let new = if problem.is_warning { Diagnostic::warning } else { Diagnostic::error };
        match problem.figure {
            Some(at) => spec.figures()[at].locate(&problem.key, new(&problem.message)),
            None => spec.locate("output.baseline", new(&problem.message)),
        }
    };
    let diagnostics: Vec<Diagnostic> = problems.iter().map(locate).collect();
    if problems.iter().any(|problem| !problem.is_warning) {
        return Err(spec.refuse(&diagnostics).into());
    }
    if !diagnostics.is_empty() {
        note!("{}", spec.render(&diagnostics));
    }
    Ok(())
}

fn convert<T: DeserializeOwned>(table: &impl serde::Serialize) -> Result<T> {
    serde_json::to_value(table).and_then(serde_json::from_value).map_err(Error::input)
}
