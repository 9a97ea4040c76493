//! The run table: one row per distinct label and set of parameters in use.

mod coded;
mod key;
mod partition;
mod schema;
mod value;

use rustc_hash::FxHashMap;

use crate::Error;
pub(crate) use coded::{Code, Coded, NULL};
pub(crate) use key::Key;
pub(crate) use partition::Partition;
pub use schema::{MetricId, ParamId, Schema};
pub use value::{ParamType, Value};

/// A run's BLAKE3 hash.
pub type RunHash = [u8; 32];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Status {
    Ok,
    Stalled,
    Failed,
}

impl Status {
    pub(crate) const ALL: [Self; 3] = [Self::Ok, Self::Stalled, Self::Failed];

    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Stalled => "stalled",
            Self::Failed => "failed",
        }
    }
}

/// A value that [`RunTable::intern`] has stored, with its column.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ValueId(ParamId, Code);

/// The runs of a sweep, by column: 4 bytes a cell for parameters, 8 for metrics, and nothing for a
/// column that stays null.
///
/// Cells can be set in any order, and start as null. Rows keep the order in which they were pushed,
/// which is the order of every table and legend. Setters panic on a row that was not pushed.
#[derive(Clone, Debug)]
pub struct RunTable {
    pub(crate) schema: Schema,
    pub(crate) hashes: Vec<RunHash>,
    pub(crate) statuses: Vec<Status>,
    pub(crate) labels: Coded,
    pub(crate) params: Vec<Coded>,
    /// NaN, and rows past the end, are null.
    metrics: Vec<Vec<f64>>,
}

impl RunTable {
    /// Fails when two keys would share a column name.
    pub fn new(schema: Schema) -> Result<Self, Error> {
        let fixed = ["hash", "label", "status"].map(|name| (name.to_owned(), name));
        let params = schema.params.iter().map(|param| (param.column_name(), param.key.as_str()));
        let metrics = schema.metrics.iter().map(|metric| (metric.name.clone(), &*metric.name));
        let mut owners = FxHashMap::default();
        for (column, key) in fixed.into_iter().chain(params).chain(metrics) {
            if let Some(other) = owners.insert(column.clone(), key) {
                return Err(Error::Invalid(format!(
                    "`{other}` and `{key}` would both be the column `{column}`; rename one"
                )));
            }
        }
        Ok(Self {
            hashes: vec![],
            statuses: vec![],
            labels: Coded::default(),
            params: vec![Coded::default(); schema.params.len()],
            metrics: vec![vec![]; schema.metrics.len()],
            schema,
        })
    }

    pub fn schema(&self) -> &Schema {
        &self.schema
    }

    pub fn len(&self) -> usize {
        self.hashes.len()
    }

    pub fn is_empty(&self) -> bool {
        self.hashes.is_empty()
    }

    /// Makes room for `rows` more, in every column that comes into use.
    pub fn reserve(&mut self, rows: usize) {
        self.hashes.reserve(rows);
        self.statuses.reserve(rows);
    }

    /// Adds a row and returns its index. It is [`Status::Failed`] until set otherwise.
    pub fn push(&mut self, hash: RunHash, label: Option<&str>) -> usize {
        let row = self.len();
        self.hashes.push(hash);
        self.statuses.push(Status::Failed);
        if let Some(label) = label {
            let code = self.labels.intern(&label.into());
            self.labels.set(row, code);
        }
        row
    }

    pub fn set_status(&mut self, row: usize, status: Status) {
        self.statuses[row] = status;
    }

    /// `value` has the column's type, or is an `Int` for a `Float` column.
    pub fn set_param(&mut self, row: usize, param: ParamId, value: &Value) {
        let value = self.intern(param, value);
        self.set_interned(row, value);
    }

    /// Stores a value once, for many calls of [`set_interned`](Self::set_interned). Intern values in
    /// an order that does not depend on threads or on the cache.
    pub fn intern(&mut self, param: ParamId, value: &Value) -> ValueId {
        ValueId(param, self.params[param.0].intern(value))
    }

    /// The fast form of [`set_param`](Self::set_param).
    #[inline]
    pub fn set_interned(&mut self, row: usize, ValueId(param, code): ValueId) {
        assert!(row < self.len(), "row {row} was not pushed");
        let column = &mut self.params[param.0];
        if column.is_unused() {
            column.reserve(self.hashes.capacity());
        }
        column.set(row, code);
    }

    #[inline]
    pub fn set_metric(&mut self, row: usize, metric: MetricId, value: f64) {
        let column = &mut self.metrics[metric.0];
        if row >= column.len() {
            assert!(row < self.hashes.len(), "row {row} was not pushed");
            column.resize(self.hashes.len(), f64::NAN);
        }
        column[row] = value;
    }

    pub fn hash(&self, row: usize) -> &RunHash {
        &self.hashes[row]
    }

    pub fn status(&self, row: usize) -> Status {
        self.statuses[row]
    }

    pub fn label(&self, row: usize) -> Option<&str> {
        self.labels.value(self.labels.code(row))?.as_str()
    }

    pub fn param(&self, row: usize, param: ParamId) -> Option<&Value> {
        let column = &self.params[param.0];
        column.value(column.code(row))
    }

    pub fn metric(&self, row: usize, metric: MetricId) -> Option<f64> {
        self.metrics[metric.0].get(row).copied().filter(|value| !value.is_nan())
    }

    /// Whether the metric was set in no row.
    pub(crate) fn is_unused(&self, metric: MetricId) -> bool {
        self.metrics[metric.0].is_empty()
    }
}

pub(crate) fn hex(hash: &RunHash) -> String {
    const_hex::encode(hash)
}
