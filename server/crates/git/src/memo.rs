//! A bounded cache for answers that never change, such as those about commits.

use std::collections::HashMap;
use std::hash::Hash;

use crate::Result;

/// Holds the answers that were asked for most recently, from a weight of `SIZE` to about twice that.
pub(crate) struct Memo<K, V, const SIZE: usize = 4096> {
    recent: HashMap<K, (V, usize)>,
    recent_weight: usize,
    older: HashMap<K, (V, usize)>,
}

impl<K, V, const SIZE: usize> Default for Memo<K, V, SIZE> {
    fn default() -> Self {
        Self { recent: HashMap::new(), recent_weight: 0, older: HashMap::new() }
    }
}

impl<K: Eq + Hash + Clone, V: Clone, const SIZE: usize> Memo<K, V, SIZE> {
    pub fn get(&mut self, key: &K) -> Option<V> {
        if let Some((value, weight)) = self.older.remove(key) {
            self.insert_weighing(key.clone(), value, weight);
        }
        self.recent.get(key).map(|(value, _)| value.clone())
    }

    /// With a weight of 1.
    pub fn insert(&mut self, key: K, value: V) {
        self.insert_weighing(key, value, 1);
    }

    pub fn insert_weighing(&mut self, key: K, value: V, weight: usize) {
        if self.recent_weight >= SIZE {
            (self.older, self.recent_weight) = (std::mem::take(&mut self.recent), 0);
        }
        self.recent.insert(key, (value, weight));
        self.recent_weight += weight;
    }

    pub fn get_or_try(&mut self, key: K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        self.get(&key).map_or_else(|| compute().inspect(|value| self.insert(key, value.clone())), Ok)
    }
}
