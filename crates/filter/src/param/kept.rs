//! What a filter keeps from one plan to the next, such as the contents of its files.
//!
//! A running chain is planned again for new caps and for new option values. Its files may by then hold a
//! version that was refused, so they are not read again.

use std::any::Any;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use anyhow::Result;

use crate::sync::lock;

/// Clones share their values.
#[derive(Clone, Default)]
pub struct Kept(Arc<Mutex<HashMap<String, Arc<dyn Any + Send + Sync>>>>);

impl Kept {
    /// Returns the value under `name`. It is made anew if there is none yet for this `key`.
    pub fn get<K, T>(&self, name: &str, key: K, make: impl FnOnce(&K) -> Result<T>) -> Result<T>
    where
        K: PartialEq + Send + Sync + 'static,
        T: Clone + Send + Sync + 'static,
    {
        let entry = lock(&self.0).get(name).cloned();
        let known = entry.as_ref().and_then(|it| it.downcast_ref::<(K, T)>());
        if let Some((_, value)) = known.filter(|(old, _)| *old == key) {
            return Ok(value.clone());
        }
        let value = make(&key)?;
        lock(&self.0).insert(name.into(), Arc::new((key, value.clone())));
        Ok(value)
    }

    /// A copy whose later values are its own, so that a refused change leaves the original as it was.
    pub fn fork(&self) -> Self {
        Self(Arc::new(lock(&self.0).clone().into()))
    }
}
