//! A bounded cache for answers that never change, such as those about commits.

use std::collections::HashMap;
use std::hash::Hash;

use crate::Result;

/// Holds from `SIZE` to twice as many answers: the ones asked for most recently.
pub(crate) struct Memo<K, V, const SIZE: usize = 4096> {
    recent: HashMap<K, V>,
    older: HashMap<K, V>,
}

impl<K, V, const SIZE: usize> Default for Memo<K, V, SIZE> {
    fn default() -> Self {
        Self { recent: HashMap::new(), older: HashMap::new() }
    }
}

impl<K: Eq + Hash + Clone, V: Clone, const SIZE: usize> Memo<K, V, SIZE> {
    pub fn get(&mut self, key: &K) -> Option<V> {
        if let Some(value) = self.older.remove(key) {
            self.insert(key.clone(), value);
        }
        self.recent.get(key).cloned()
    }

    pub fn insert(&mut self, key: K, value: V) {
        if self.recent.len() >= SIZE {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(key, value);
    }

    pub fn get_or_try(&mut self, key: K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        self.get(&key).map_or_else(|| compute().inspect(|value| self.insert(key, value.clone())), Ok)
    }
}
