//! The columns that tell runs apart: the label and the parameters.

use polars::prelude::{IntoColumn, UInt32Chunked};

use super::schema::ParamColumn;
use super::{
    Code, Levels, MetricId, NULL, OVERLOADED, ParamId, ParamType, RunTable, Value, column, levels,
};
use crate::lists::distinct;
use crate::words::suggestion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Key {
    Label,
    Param(ParamId),
}

impl RunTable {
    /// The error is a message for the user.
    pub(crate) fn key(&self, name: &str) -> Result<Key, String> {
        if name == "label" {
            return Ok(Key::Label);
        }
        self.schema.param(name).map(Key::Param).ok_or_else(|| {
            if self.schema.metric(name).is_some() {
                return format!("`{name}` is a metric, but a parameter or `label` is needed here");
            }
            let known = self.keys().map(|key| self.key_name(key));
            format!("unknown parameter `{name}`{}", suggestion(name, known))
        })
    }

    /// [`Self::key`] where a metric or one of `others` would have done too.
    pub(crate) fn key_unless_metric(&self, name: &str, others: &[&str]) -> Result<Key, String> {
        self.key(name).map_err(|_| {
            let metrics = self.schema.metrics.iter().map(|metric| metric.name.as_str());
            let keys = self.keys().map(|key| self.key_name(key));
            let hint = suggestion(name, keys.chain(metrics).chain(others.iter().copied()));
            format!("unknown parameter or metric `{name}`{hint}")
        })
    }

    /// The error is a message for the user.
    pub(crate) fn metric_named(&self, name: &str) -> Result<MetricId, String> {
        self.schema.metric(name).ok_or_else(|| {
            if name == OVERLOADED {
                return format!(
                    "`{name}` is no metric to ask for: every table and figure marks it"
                );
            }
            let known = self.schema.metrics.iter().map(|metric| &metric.name);
            format!("unknown metric `{name}`{}", suggestion(name, known))
        })
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> + use<> {
        [Key::Label]
            .into_iter()
            .chain((0..self.schema.params.len()).map(|index| Key::Param(ParamId(index))))
    }

    /// The keys in use, those that best name a run first: label, policy, the axes, then the rest.
    pub(crate) fn keys_by_interest(&self) -> Vec<Key> {
        let names = ["label", "policy"].into_iter().filter_map(|name| self.key(name).ok());
        let leading = distinct(names.chain(self.axes()));
        let rest = self.keys().filter(|key| !leading.contains(key));
        let keys = leading.iter().copied().chain(rest);
        keys.filter(|&key| !column::is_unused(self.key_column(key))).collect()
    }

    /// Those of the spec's `[grid]`, then those of the cases' own.
    pub(crate) fn axes(&self) -> Vec<Key> {
        let names = self.schema.axes.iter().chain(&self.schema.case_axes);
        distinct(names.filter_map(|name| self.key(name).ok()))
    }

    /// Whether `key` is an axis of the spec's `[grid]`.
    pub(crate) fn is_axis(&self, key: Key) -> bool {
        self.schema.axes.iter().any(|axis| axis == self.key_name(key))
    }

    pub(crate) fn is_case_axis(&self, key: Key) -> bool {
        self.schema.case_axes.iter().any(|axis| axis == self.key_name(key))
    }

    /// `None` for the label.
    pub(crate) fn param(&self, key: Key) -> Option<&ParamColumn> {
        match key {
            Key::Label => None,
            Key::Param(param) => Some(&self.schema.params[param.0]),
        }
    }

    pub(crate) fn key_type(&self, key: Key) -> &ParamType {
        self.param(key).map_or(&ParamType::Text, |param| &param.kind)
    }

    pub(crate) fn seed(&self) -> Option<Key> {
        self.schema.param("seed").map(Key::Param)
    }

    pub(crate) fn levels(&self, key: Key) -> &Levels {
        self.levels[self.position(key)].get_or_init(|| {
            let mut levels = Levels::of(self.key_column(key));
            if *self.key_type(key) == ParamType::NumberOrWord {
                levels.values = levels.values.into_iter().map(Value::parsed).collect();
            }
            levels
        })
    }

    pub(crate) fn key_name(&self, key: Key) -> &str {
        self.param(key).map_or("label", |param| &param.key)
    }

    pub(crate) fn metric_name(&self, metric: MetricId) -> &str {
        &self.schema.metrics[metric.0].name
    }

    pub(crate) fn all_metrics(&self) -> Vec<MetricId> {
        (0..self.schema.metrics.len()).map(MetricId).collect()
    }

    /// The metrics that some run has.
    pub(crate) fn metrics_in_use(&self) -> Vec<MetricId> {
        let mut metrics = self.all_metrics();
        metrics.retain(|&metric| !column::is_unused(self.metric_column(metric)));
        metrics
    }

    /// Those of `names` that some run has, once each, or failing that the likeliest others.
    pub(crate) fn metrics_among<'n>(
        &self,
        names: impl IntoIterator<Item = &'n str>,
    ) -> Vec<MetricId> {
        let in_use = self.metrics_in_use();
        let mut found = distinct(names.into_iter().filter_map(|name| self.schema.metric(name)));
        found.retain(|metric| in_use.contains(metric));
        if found.is_empty() {
            // An inflation has no metric of time.
            let of_inflation = ["allocated_share", "fragmentation_share"];
            found.extend(of_inflation.into_iter().filter_map(|name| self.schema.metric(name)));
            found.retain(|metric| in_use.contains(metric));
        }
        if found.is_empty() { in_use.into_iter().take(1).collect() } else { found }
    }

    /// Whether a null in this column can be a setting, and not only a parameter that is not used.
    pub(crate) fn may_be_unset(&self, key: Key) -> bool {
        self.null_name(key).is_some() || self.param(key).is_some_and(|param| param.may_be_unset)
    }

    /// A null usually stands for every value. For these keys it is a value of its own, with this name.
    pub(crate) fn null_name(&self, key: Key) -> Option<&'static str> {
        match self.key_name(key) {
            "label" => Some("unlabelled"),
            "workload.trace" => Some("synthetic"),
            _ => None,
        }
    }

    /// Whether a run with this code stands for every value of `key`.
    #[inline]
    pub(crate) fn is_wildcard(&self, key: Key, code: Code) -> bool {
        code == NULL && self.null_name(key).is_none()
    }

    /// Whether the rows hold two different values of `key`, counting null as one.
    pub(crate) fn varies(&self, key: Key, rows: impl Iterator<Item = usize>) -> bool {
        let column = self.levels(key);
        let mut codes = rows.map(|row| column.code(row));
        let first = codes.next();
        !column.values.is_empty() && codes.any(|code| Some(code) != first)
    }

    /// Splits `rows` by their values of `keys`. Groups are in the order of their first members.
    pub(crate) fn group_by(&self, keys: &[Key], rows: &[usize]) -> Vec<Vec<usize>> {
        let mut columns = Vec::new();
        for &key in keys.iter().filter(|&&key| self.varies(key, rows.iter().copied())) {
            let levels = self.levels(key);
            let codes = rows.iter().map(|&row| levels.code(row)).collect();
            columns.push(UInt32Chunked::from_vec(self.key_name(key).into(), codes).into_column());
        }
        if columns.is_empty() {
            return if rows.is_empty() { vec![] } else { vec![rows.to_vec()] };
        }
        let mut groups = levels::group_by(columns);
        for member in groups.iter_mut().flatten() {
            *member = rows[*member];
        }
        groups
    }

    /// Those of `candidates` that, taken in turn, tell apart rows that agree on `keys`.
    pub(crate) fn splitting_keys(
        &self,
        keys: &[Key],
        candidates: &[Key],
        rows: &[usize],
    ) -> Vec<Key> {
        let mut all = keys.to_vec();
        let mut groups = self.group_by(&all, rows);
        for &key in candidates {
            if groups.iter().any(|group| self.varies(key, group.iter().copied())) {
                all.push(key);
                groups = self.group_by(&all, rows);
            }
        }
        all.split_off(keys.len())
    }

    /// Those of `keys` that a table of these rows shows: each that is set in two ways. One that a
    /// policy has at a single value and another does not use is no difference between them, unless
    /// it is an axis. With nothing to tell apart, the policy.
    pub(crate) fn shown_keys(&self, keys: &[Key], rows: &[usize]) -> Vec<Key> {
        let mut varying = keys.to_vec();
        varying.retain(|&key| self.varies(key, rows.iter().copied()));
        let mut shown = varying.clone();
        shown.retain(|&key| {
            let with_value = rows.iter().copied().filter(|&row| self.levels(key).code(row) != NULL);
            self.is_axis(key) || self.may_be_unset(key) || self.varies(key, with_value)
        });
        if shown.len() < varying.len() {
            shown.extend(self.splitting_keys(&shown, &varying, rows));
            varying.retain(|key| shown.contains(key));
        }
        if varying.is_empty() { self.key("policy").into_iter().collect() } else { varying }
    }

    /// The values that the rows have for `key`: numbers in rising order, then others as first met.
    pub(crate) fn sorted_codes(&self, key: Key, rows: impl Iterator<Item = usize>) -> Vec<Code> {
        let column = self.levels(key);
        let mut seen = vec![false; column.values.len() + 1];
        seen[NULL as usize] = self.null_name(key).is_none();
        let is_new = |code: &Code| !std::mem::replace(&mut seen[*code as usize], true);
        let mut codes: Vec<Code> = rows.map(|row| column.code(row)).filter(is_new).collect();
        column.sort(&mut codes);
        codes
    }

    /// Names a row by its values of `keys`: `fifo, cluster.nodes = 8`.
    pub(crate) fn describe(&self, row: usize, keys: impl IntoIterator<Item = Key>) -> String {
        let setting = |key| self.setting(key, self.levels(key).code(row));
        keys.into_iter().filter_map(setting).collect::<Vec<_>>().join(", ")
    }

    /// Names a value: `fifo` for a label or policy, else `cluster.nodes = 8`. Null has no name.
    pub(crate) fn setting(&self, key: Key, code: Code) -> Option<String> {
        let value = self.levels(key).value(code)?;
        Some(match self.key_name(key) {
            "label" | "policy" => value.to_string(),
            name => format!("{name} = {value}"),
        })
    }
}
