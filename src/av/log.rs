//! FFmpeg's log. It goes to GStreamer's, and it is the only place where FFmpeg gives the reason for
//! an error, or says that a demuxer has skipped damage.

use std::cell::{Cell, RefCell};
use std::ffi::{c_char, c_int, c_void};
use std::sync::LazyLock;

use anyhow::Result;
use ffmpeg::{Error, ffi};

static CATEGORY: LazyLock<gst::DebugCategory> = LazyLock::new(|| {
    gst::DebugCategory::new("clstream-av", gst::DebugColorFlags::empty(), Some("FFmpeg"))
});

thread_local! {
    static FIRST_ERROR: RefCell<Option<String>> = const { RefCell::new(None) };
    /// Counts the errors that this thread's demuxer has got past.
    pub static DEMUXER_ERRORS: Cell<u64> = const { Cell::new(0) };
    pub static LACKS_SEGMENT: Cell<bool> = const { Cell::new(false) };
}

// The bindings' `va_list` is a different type on each platform, but each passes it as a pointer.
unsafe extern "C" {
    fn av_log_set_callback(log: unsafe extern "C" fn(*mut c_void, c_int, *const c_char, VaList));
    fn vsnprintf(line: *mut c_char, size: usize, format: *const c_char, list: VaList) -> c_int;
}
type VaList = *mut c_void;

pub fn capture() {
    unsafe { av_log_set_callback(log) }
}

unsafe extern "C" fn log(object: *mut c_void, level: c_int, format: *const c_char, list: VaList) {
    let is_error = level & 0xff <= ffi::AV_LOG_ERROR;
    // FFmpeg's debugging lines have HTTP's headers, with their passwords and cookies.
    let is_private = level & 0xff > ffi::AV_LOG_VERBOSE;
    let level = if is_error { gst::DebugLevel::Warning } else { gst::DebugLevel::Debug };
    if is_private || (!is_error && CATEGORY.threshold() < level) {
        return;
    }
    let mut line = [0; 1024];
    let line = unsafe {
        vsnprintf(line.as_mut_ptr(), line.len(), format, list);
        super::text(line.as_ptr())
    };
    let line = line.trim_end().trim_end_matches('.');
    gst::log_with_level!(CATEGORY, level, "{line}");
    if is_error {
        let _ = FIRST_ERROR.try_with(|it| _ = it.borrow_mut().get_or_insert_with(|| line.into()));
        let class = unsafe { object.cast::<*const ffi::AVClass>().as_ref() };
        if class == Some(&unsafe { ffi::avformat_get_class() }) {
            DEMUXER_ERRORS.set(DEMUXER_ERRORS.get() + 1);
        }
    }
}

/// Makes a call, and puts the reason that FFmpeg logs for its failure in front of the error code.
pub fn explained<T>(call: impl FnOnce() -> Result<T, Error>) -> Result<T> {
    FIRST_ERROR.take();
    call().map_err(|error| match FIRST_ERROR.take() {
        Some(reason) => anyhow::Error::new(error).context(reason),
        None => error.into(),
    })
}
