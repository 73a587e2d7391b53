//! The C library's heap, for a job whose connections and clients come and go for months.

/// Keeps resident memory near to what is in use. Call it before any thread starts.
///
/// glibc gives new threads up to eight arenas a core, and each keeps the most that it has ever held.
/// That would double the job's size within minutes. Even one arena keeps the free pages below its top.
#[cfg(target_env = "gnu")]
pub fn keep_flat() -> std::io::Result<()> {
    const TRIM_INTERVAL: std::time::Duration = std::time::Duration::from_secs(10);
    // SAFETY: the call takes plain numbers.
    unsafe { libc::mallopt(libc::M_ARENA_MAX, 1) };
    let trim = || loop {
        std::thread::sleep(TRIM_INTERVAL);
        // SAFETY: it takes a plain number, and any thread may call it.
        unsafe { libc::malloc_trim(0) };
    };
    std::thread::Builder::new().name("heap".into()).spawn(trim).map(drop)
}

#[cfg(not(target_env = "gnu"))]
pub fn keep_flat() -> std::io::Result<()> {
    Ok(())
}
