//! A map whose values are computed once, however many threads ask.

use std::hash::Hash;
use std::sync::{Arc, OnceLock, PoisonError, RwLock};

use rustc_hash::FxHashMap;

#[derive(Debug)]
pub(crate) struct Memo<K, V>(RwLock<FxHashMap<K, Arc<OnceLock<V>>>>);

impl<K, V> Default for Memo<K, V> {
    fn default() -> Self {
        Self(RwLock::default())
    }
}

impl<K: Clone + Eq + Hash, V: Clone> Memo<K, V> {
    /// `compute` runs outside the map's lock, so a slow value holds up only those who want it.
    pub fn get(&self, key: &K, compute: impl FnOnce() -> V) -> V {
        let map = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let Some(value) = map.get(key).and_then(|cell| cell.get()) {
            return value.clone();
        }
        drop(map);
        let mut map = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let cell = Arc::clone(map.entry(key.clone()).or_default());
        drop(map);
        cell.get_or_init(compute).clone()
    }
}
