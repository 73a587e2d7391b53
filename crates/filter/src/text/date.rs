//! Writing a date with the C library, whose formats FFmpeg's users know.

use super::c_string;

/// Formats `seconds` since 1970, in the local zone or in UTC.
pub fn strftime(format: &str, seconds: i64, is_local: bool) -> String {
    let split = if is_local { libc::localtime_r } else { libc::gmtime_r };
    let mut text = vec![0u8; 1024 + 16 * format.len()];
    let length = unsafe {
        let mut date = std::mem::zeroed();
        split(&(seconds as libc::time_t), &mut date);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), c_string(format).as_ptr(), &date)
    };
    String::from_utf8_lossy(&text[..length]).into_owned()
}
