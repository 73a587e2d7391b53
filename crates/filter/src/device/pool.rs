//! Memory that goes back to its pool when its holder has done with it.

use std::ops::{Deref, DerefMut};
use std::sync::{Arc, Mutex, Weak};

use anyhow::Result;

use super::Block;
use crate::sync::lock;

/// A pool makes as many items as its holders need at once, and never waits for one to come back.
pub struct Pool<T>(Arc<Mutex<Vec<T>>>);

/// An item that is out of its pool. It may outlive the pool.
pub struct Lease<T> {
    item: Option<T>,
    pool: Weak<Mutex<Vec<T>>>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self(Arc::default())
    }
}

impl<T> Pool<T> {
    /// Takes the item that came back last, which is the likeliest to be in a cache, if it `suits`.
    /// Otherwise it makes a new one.
    pub fn take(
        &self,
        suits: impl Fn(&T) -> bool,
        make: impl FnOnce() -> Result<T>,
    ) -> Result<Lease<T>> {
        let idle = lock(&self.0).pop();
        let item = idle.filter(suits).map_or_else(make, Ok)?;
        Ok(Lease { item: Some(item), pool: Arc::downgrade(&self.0) })
    }
}

impl<T> Deref for Lease<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.item.as_ref().expect("a lease holds its item until it is dropped")
    }
}

impl<T> DerefMut for Lease<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.item.as_mut().expect("a lease holds its item until it is dropped")
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            lock(&pool).extend(self.item.take());
        }
    }
}

impl AsRef<[u8]> for Lease<Block> {
    fn as_ref(&self) -> &[u8] {
        Block::as_ref(self)
    }
}

impl AsMut<[u8]> for Lease<Block> {
    fn as_mut(&mut self) -> &mut [u8] {
        Block::as_mut(self)
    }
}
