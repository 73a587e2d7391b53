//! Locking that ignores poisoning. Code that catches a panic fails the stream, so after a panic the
//! locked data only has to be good enough to shut the stream down.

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
