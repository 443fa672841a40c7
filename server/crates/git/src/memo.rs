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

impl<K: Eq + Hash, V: Clone, const SIZE: usize> Memo<K, V, SIZE> {
    pub fn get_or_try(&mut self, key: K, compute: impl FnOnce() -> Result<V>) -> Result<V> {
        if let Some(value) = self.recent.get(&key) {
            return Ok(value.clone());
        }
        let value = self.older.remove(&key).map_or_else(compute, Ok)?;
        if self.recent.len() >= SIZE {
            self.older = std::mem::take(&mut self.recent);
        }
        self.recent.insert(key, value.clone());
        Ok(value)
    }
}
