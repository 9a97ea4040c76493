//! The columns that tell runs apart: the label and the parameters.

use super::{Code, Coded, MetricId, NULL, ParamId, Partition, RunTable};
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

    /// The error is a message for the user.
    pub(crate) fn metric_named(&self, name: &str) -> Result<MetricId, String> {
        self.schema.metric(name).ok_or_else(|| {
            let known = self.schema.metrics.iter().map(|metric| &metric.name);
            format!("unknown metric `{name}`{}", suggestion(name, known))
        })
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = Key> + use<> {
        [Key::Label]
            .into_iter()
            .chain((0..self.params.len()).map(|index| Key::Param(ParamId(index))))
    }

    /// The keys in use, those that best name a run first: label, policy, the axes, then the rest.
    pub(crate) fn keys_by_interest(&self) -> Vec<Key> {
        let axes = self.schema.axes.iter().chain(&self.schema.case_axes).map(String::as_str);
        let leading =
            ["label", "policy"].into_iter().chain(axes).filter_map(|name| self.key(name).ok());
        let mut keys = Vec::new();
        for key in leading.chain(self.keys()) {
            if !self.column(key).is_unused() && !keys.contains(&key) {
                keys.push(key);
            }
        }
        keys
    }

    /// Whether `key` is an axis of the spec's `[grid]`.
    pub(crate) fn is_axis(&self, key: Key) -> bool {
        self.schema.axes.iter().any(|axis| axis == self.key_name(key))
    }

    pub(crate) fn seed(&self) -> Option<Key> {
        self.schema.param("seed").map(Key::Param)
    }

    pub(crate) fn column(&self, key: Key) -> &Coded {
        match key {
            Key::Label => &self.labels,
            Key::Param(param) => &self.params[param.0],
        }
    }

    pub(crate) fn key_name(&self, key: Key) -> &str {
        match key {
            Key::Label => "label",
            Key::Param(param) => &self.schema.params[param.0].key,
        }
    }

    pub(crate) fn metric_name(&self, metric: MetricId) -> &str {
        &self.schema.metrics[metric.0].name
    }

    /// The metrics that some run has.
    pub(crate) fn metrics_in_use(&self) -> impl Iterator<Item = MetricId> {
        (0..self.metrics.len()).filter(|&index| !self.metrics[index].is_empty()).map(MetricId)
    }

    /// Those of `names` that some run has or, failing that, the first metric.
    pub(crate) fn metrics_among(&self, names: &[&str]) -> Vec<MetricId> {
        let named = names.iter().filter_map(|name| self.schema.metric(name));
        let found: Vec<_> = named.filter(|metric| !self.metrics[metric.0].is_empty()).collect();
        if found.is_empty() { self.metrics_in_use().take(1).collect() } else { found }
    }

    /// A null usually stands for every value. For these keys it is a value of its own, with this name.
    pub(crate) fn null_name(&self, key: Key) -> Option<&'static str> {
        match self.key_name(key) {
            "label" => Some("unlabelled"),
            "workload.trace" => Some("synthetic"),
            _ => None,
        }
    }

    /// Whether the rows hold two different values of `key`, counting null as one.
    pub(crate) fn varies(&self, key: Key, rows: impl Iterator<Item = usize>) -> bool {
        let column = self.column(key);
        let mut codes = rows.map(|row| column.code(row));
        let first = codes.next();
        !column.is_unused() && codes.any(|code| Some(code) != first)
    }

    /// Enough of `keys` to tell the rows apart: the axes, and any other that adds something. With
    /// nothing to tell apart, the policy.
    pub(crate) fn naming_keys(&self, keys: &[Key], rows: &[usize]) -> Vec<Key> {
        let axes: Vec<Key> = keys.iter().copied().filter(|&key| self.is_axis(key)).collect();
        let needed = Partition::by_keys(self, rows, axes.iter().copied()).refine(self, rows, keys);
        let is_named = |key: &Key| *key == Key::Label || axes.contains(key) || needed.contains(key);
        let naming: Vec<Key> = keys.iter().copied().filter(is_named).collect();
        if naming.is_empty() { self.key("policy").into_iter().collect() } else { naming }
    }

    /// The values that the rows have for `key`: numbers in rising order, others as first met.
    pub(crate) fn levels(&self, key: Key, rows: impl Iterator<Item = usize>) -> Vec<Code> {
        let column = self.column(key);
        let mut seen = vec![false; column.values.len() + 1];
        seen[NULL as usize] = self.null_name(key).is_none();
        let is_new = |code: &Code| !std::mem::replace(&mut seen[*code as usize], true);
        let mut levels: Vec<Code> = rows.map(|row| column.code(row)).filter(is_new).collect();
        let number = |code: &Code| column.number(*code).unwrap_or(0.0);
        levels.sort_by(|a, b| number(a).total_cmp(&number(b)));
        levels
    }

    /// Names a value: `fifo` for a label or policy, else `cluster.nodes = 8`. Null has no name.
    pub(crate) fn setting(&self, key: Key, code: Code) -> Option<String> {
        let value = self.column(key).value(code)?;
        Some(match self.key_name(key) {
            "label" | "policy" => value.to_string(),
            name => format!("{name} = {value}"),
        })
    }
}
