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
        self.known(key).unwrap_or_else(|| self.get_first(key, Box::new(compute)))
    }

    fn known(&self, key: &K) -> Option<V> {
        self.0.read().unwrap_or_else(PoisonError::into_inner).get(key)?.get().cloned()
    }

    fn get_first(&self, key: &K, compute: Box<dyn FnOnce() -> V + '_>) -> V {
        let mut map = self.0.write().unwrap_or_else(PoisonError::into_inner);
        let cell = Arc::clone(map.entry(key.clone()).or_default());
        drop(map);
        cell.get_or_init(compute).clone()
    }
}
