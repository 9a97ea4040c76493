//! `[[exclude]]` tables, indexed by their values so that a point meets only those that may match it.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::sync::{Arc, OnceLock};

use gpusweep_sim::config::{Decl, Value};
use rustc_hash::{FxHashMap, FxHasher};
use smallvec::SmallVec;

use crate::Point;
use crate::axis::Axis;
use crate::diagnostic::Span;

/// The tables share about this many entries of the index, each getting from 16 to 4,096.
const ENTRIES: usize = 1 << 21;

#[derive(Clone, Debug)]
pub(crate) struct Exclude {
    /// Any label when empty.
    pub labels: Vec<Arc<str>>,
    pub conditions: Vec<Axis>,
    pub span: Span,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Excludes {
    tables: Vec<Exclude>,
    index: OnceLock<Vec<Group>>,
}

/// The tables that are filed under one set of keys.
#[derive(Clone, Debug)]
struct Group {
    has_label: bool,
    keys: Vec<(Arc<str>, &'static Decl)>,
    /// By the hash of a label and of a value for each key.
    tables: FxHashMap<u64, SmallVec<[u32; 4]>>,
}

impl Excludes {
    pub fn tables(&self) -> &[Exclude] {
        &self.tables
    }

    pub fn tables_mut(&mut self) -> &mut Vec<Exclude> {
        self.index.take();
        &mut self.tables
    }

    /// The positions of the tables that drop `point`.
    pub fn matching(&self, point: &Point) -> impl Iterator<Item = usize> {
        let groups = self.index.get_or_init(|| index(&self.tables));
        let candidates = groups.iter().filter_map(|group| group.tables.get(&group.hash(point)?));
        candidates.flatten().map(|&at| at as usize).filter(|&at| self.tables[at].matches(point))
    }
}

impl Exclude {
    fn matches(&self, point: &Point) -> bool {
        let holds = |condition: &Axis| {
            let value = value_at(point, &condition.key, condition.decl);
            value.is_some_and(|value| condition.values.contains(&value))
        };
        (self.labels.is_empty() || point.label.as_ref().is_some_and(|l| self.labels.contains(l)))
            && self.conditions.iter().all(holds)
    }

    /// As many conditions as have at most `most` combinations of values, in the order of their keys.
    fn narrowest_conditions(&self, most: usize) -> Vec<&Axis> {
        let mut conditions: Vec<&Axis> =
            self.conditions.iter().filter(|condition| !condition.values.is_interval()).collect();
        conditions.sort_by_key(|condition| condition.values.len());
        let mut combinations = self.labels.len().max(1);
        conditions.retain(|condition| {
            combinations = combinations.saturating_mul(condition.values.len());
            combinations <= most
        });
        conditions.sort_by_key(|condition| &condition.key);
        conditions
    }
}

/// A parameter that the point leaves out has its default.
fn value_at<'p>(point: &'p Point, key: &str, decl: &Decl) -> Option<Cow<'p, Value>> {
    match point.get(key) {
        Some(value) => Some(Cow::Borrowed(value)),
        None if decl.is_limit() => Some(Cow::Owned(Value::UNLIMITED)),
        None => decl.default.value().map(Cow::Owned),
    }
}

fn index(tables: &[Exclude]) -> Vec<Group> {
    let most = (ENTRIES / tables.len().max(1)).clamp(16, 4096);
    let mut groups = Vec::new();
    let mut places = FxHashMap::default();
    for (at, exclude) in tables.iter().enumerate() {
        let conditions = exclude.narrowest_conditions(most);
        let has_label = !exclude.labels.is_empty();
        let names: Vec<&str> = conditions.iter().map(|condition| &*condition.key).collect();
        let place = *places.entry((has_label, names)).or_insert_with(|| {
            let keys = conditions.iter().map(|axis| (Arc::clone(&axis.key), axis.decl)).collect();
            groups.push(Group { has_label, keys, tables: FxHashMap::default() });
            groups.len() - 1
        });

        let mut hashes = vec![0];
        if has_label {
            hashes = exclude.labels.iter().map(|label| extended(0, &**label)).collect();
        }
        for condition in conditions {
            let values: Vec<Value> = condition.values.iter().collect();
            let pairs = hashes.iter().flat_map(|&hash| values.iter().map(move |v| (hash, v)));
            hashes = pairs.map(|(hash, value)| with_value(hash, value)).collect();
        }
        for hash in hashes {
            groups[place].tables.entry(hash).or_default().push(at as u32);
        }
    }
    groups
}

impl Group {
    /// `None` if the point has no value for one of the keys.
    fn hash(&self, point: &Point) -> Option<u64> {
        let mut hash = if self.has_label { extended(0, point.label.as_deref()?) } else { 0 };
        for (key, decl) in &self.keys {
            hash = with_value(hash, &*value_at(point, key, decl)?);
        }
        Some(hash)
    }
}

/// Equal for values that are the [same](Value::same_as).
fn with_value(hash: u64, value: &Value) -> u64 {
    match value {
        Value::Bool(flag) => extended(hash, flag),
        Value::Int(_) | Value::Float(_) => extended(hash, value.as_f64().map(f64::to_bits)),
        Value::Word(_) | Value::Text(_) => extended(hash, value.as_str()),
        Value::List(items) => items.iter().fold(extended(hash, items.len()), with_value),
    }
}

fn extended(hash: u64, part: impl Hash) -> u64 {
    let mut hasher = FxHasher::default();
    (hash, part).hash(&mut hasher);
    hasher.finish()
}
