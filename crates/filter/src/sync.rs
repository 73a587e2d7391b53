//! Helpers for threads. Locking ignores poisoning: code that catches a panic fails the stream, so
//! after a panic the locked data only has to be good enough to shut the stream down.

use std::sync::{Condvar, LazyLock, Mutex, MutexGuard, PoisonError};

/// How many cores the process may use. Finding that out reads the cgroup's files, so it is done once.
pub static CORES: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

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
