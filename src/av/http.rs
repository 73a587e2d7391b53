//! A response from an HTTP server, as bytes.

use std::io::{self, Read, Seek, SeekFrom};
use std::ptr::{null, null_mut};

use anyhow::Result;
use ffmpeg::{Dictionary, Error, ffi};

use super::{Options, c_string, check, dictionary, log, text};

pub struct Http {
    context: *mut ffi::AVIOContext,
    /// Where the next read starts. A seek costs a request, so it is put off until then.
    position: u64,
    pub length: Option<u64>,
    pub takes_ranges: bool,
}

// FFmpeg's contexts belong to no thread.
unsafe impl Send for Http {}

impl Http {
    pub fn open(url: &str, options: &Options) -> Result<Self> {
        let (mut context, url) = (null_mut(), c_string(url));
        log::explained(|| unsafe {
            let mut options = dictionary(options).disown();
            let status = ffi::avio_open2(
                &mut context,
                url.as_ptr(),
                ffi::AVIO_FLAG_READ,
                null(),
                &mut options,
            );
            Dictionary::own(options);
            check(status)
        })?;
        let length = u64::try_from(unsafe { ffi::avio_size(context) }).ok().filter(|&it| it > 0);
        let takes_ranges = length.is_some() && unsafe { (*context).seekable } != 0;
        Ok(Self { context, position: 0, length, takes_ranges })
    }

    /// What the response has set, such as `location` after a redirection, or `cookies`.
    pub fn option(&self, name: &str) -> String {
        let (mut value, name) = (null_mut(), c_string(name));
        unsafe {
            ffi::av_opt_get(
                self.context.cast(),
                name.as_ptr(),
                ffi::AV_OPT_SEARCH_CHILDREN,
                &mut value,
            );
            let copy = text(value.cast());
            ffi::av_free(value.cast());
            copy
        }
    }
}

fn io_error(error: Error) -> io::Error {
    match error {
        Error::Other { errno } => io::Error::from_raw_os_error(errno),
        error => io::Error::other(error),
    }
}

impl Read for Http {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.length.is_some_and(|length| self.position >= length) {
            return Ok(0);
        }
        if self.takes_ranges {
            let sought =
                unsafe { ffi::avio_seek(self.context, self.position as i64, libc::SEEK_SET) };
            check(sought.min(0) as i32).map_err(io_error)?;
        }
        let wanted = bytes.len().min(1 << 20) as i32;
        let count = match check(unsafe {
            ffi::avio_read_partial(self.context, bytes.as_mut_ptr(), wanted)
        }) {
            // FFmpeg keeps the error of a connection that has failed, and reports only its end.
            Err(Error::Eof) => check(unsafe { (*self.context).error }),
            // Without a length, a server ends its response by closing the connection.
            Err(Error::Other { errno: libc::EIO }) if self.length.is_none() => Ok(0),
            outcome => outcome,
        };
        let count = count.map_err(io_error)? as usize;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Http {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
            SeekFrom::End(offset) => self.length.and_then(|it| it.checked_add_signed(offset)),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}

impl Drop for Http {
    fn drop(&mut self) {
        unsafe { ffi::avio_closep(&mut self.context) };
    }
}
