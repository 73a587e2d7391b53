//! Locks that outlast a panic. Whoever catches one fails the stream, so a poisoned lock need only
//! let it shut down.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn wait_while<'a, T>(
    wake: &Condvar,
    guard: MutexGuard<'a, T>,
    condition: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    wake.wait_while(guard, condition).unwrap_or_else(PoisonError::into_inner)
}
