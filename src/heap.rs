//! The C library's heap.

/// Has all threads share one arena. Call it before any thread starts.
///
/// glibc gives new threads up to eight arenas a core, and each keeps the most that it has ever held.
/// A job whose connections and clients come and go would double in size within minutes.
pub fn share_one_arena() {
    // SAFETY: the call takes two plain numbers.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1)
    };
}
