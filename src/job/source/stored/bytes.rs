//! The bytes of a file, a pipe or an HTTP response, behind one interface.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, IsTerminal, Read, Seek};
use std::os::fd::AsFd;
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, ensure};

use crate::av::{self, Demuxer, Http};
use crate::error::usage;
use crate::job::Input;
use crate::job::source::{Permanent, Source};
use crate::job::stream::Watched;

/// Enough to tell our own formats apart.
const HEAD_BYTES: u64 = 9;

/// How much of a file is searched for the mark of an animated PNG.
const PNG_HEADER_BYTES: u64 = 1 << 16;

/// How much is read, in bytes and in microseconds, to learn of tracks that begin late.
const PROBE_LIMITS: [(&str, &str); 2] =
    [("probesize", "67108864"), ("analyzeduration", "10000000")];

trait ReadSeek: Read + Seek + Send {}

impl<T: Read + Seek + Send> ReadSeek for T {}

pub struct Bytes {
    /// The first bytes, which have been taken from `rest`.
    pub head: Vec<u8>,
    rest: Watched<Box<dyn ReadSeek>>,
    pub length: Option<u64>,
    is_seekable: bool,
    /// Where the bytes are, for FFmpeg to find a playlist's segments.
    url: Vec<u8>,
    options: av::Options,
}

impl Bytes {
    /// Blocks until the first bytes have come.
    pub fn open(source: &Source) -> Result<Self> {
        let mut bytes = match &source.stream.input {
            Input::Network(url) => Self::request(source, url.as_str())?,
            input => Self::open_file(source, input).map_err(usage)?,
        };
        bytes.extend_head(HEAD_BYTES)?;
        ensure!(!bytes.head.is_empty(), "it is empty");
        if bytes.is_seekable && bytes.head.starts_with(b"\x89PNG") {
            bytes.extend_head(PNG_HEADER_BYTES)?;
        }
        Ok(bytes)
    }

    fn open_file(source: &Source, input: &Input) -> io::Result<Self> {
        let path = input.files().into_iter().next();
        let file = match &path {
            Some(path) => File::open(path)?,
            None if io::stdin().is_terminal() => return Err(io::Error::other("it is a terminal")),
            None => io::stdin().as_fd().try_clone_to_owned()?.into(),
        };
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err(io::ErrorKind::IsADirectory.into());
        }
        Ok(Self {
            head: Vec::new(),
            rest: Watched(Box::new(file), source.stream.clone()),
            length: metadata.is_file().then_some(metadata.len()),
            is_seekable: metadata.is_file(),
            url: [b"file:", path.unwrap_or_default().as_os_str().as_bytes()].concat(),
            options: vec![("protocol_whitelist", "file,crypto,data".into())],
        })
    }

    fn request(source: &Source, url: &str) -> Result<Self> {
        let mut options = vec![
            // A playlist on a server must not be able to name a local file.
            ("protocol_whitelist", "http,https,httpproxy,tcp,tls,crypto,data".into()),
            ("tls_verify", u8::from(source.stream.job.verifies_tls).to_string()),
            ("rw_timeout", source.timeout().as_micros().to_string()),
            // A live playlist that has not grown in this many reloads has failed.
            ("m3u8_hold_counters", "10".into()),
        ];
        let response = Http::open(url, &options).map_err(|error| match error.downcast_ref() {
            Some(av::Error::HttpUnauthorized) => error.context(Permanent::LOGIN),
            _ => error,
        })?;
        options.push(("cookies", response.option("cookies")));
        // Some cameras announce a length of gigabytes for their endless MJPEG.
        let length =
            response.length.filter(|_| !response.option("mime_type").starts_with("multipart/"));
        Ok(Self {
            head: Vec::new(),
            length,
            is_seekable: response.takes_ranges && length.is_some(),
            url: response.option("location").into(),
            rest: Watched(Box::new(response), source.stream.clone()),
            options,
        })
    }

    fn extend_head(&mut self, length: u64) -> io::Result<usize> {
        let missing = length.saturating_sub(self.head.len() as u64);
        self.rest.by_ref().take(missing).read_to_end(&mut self.head)
    }

    /// Whether this is a file that holds one PNG or JPEG picture.
    pub fn is_picture_file(&self) -> bool {
        let mut chunks = self.head.windows(4).take_while(|name| name != b"IDAT");
        let is_png = self.head.starts_with(b"\x89PNG") && !chunks.any(|name| name == b"acTL");
        self.is_seekable && (is_png || self.head.starts_with(b"\xff\xd8\xff"))
    }

    pub fn into_reader(self) -> impl BufRead + Send {
        BufReader::new(Cursor::new(self.head).chain(self.rest))
    }

    /// Whether this is a GIF file without its last byte, which FFmpeg does not notice.
    fn is_truncated_gif(&mut self) -> io::Result<bool> {
        let mut last = *b";";
        if self.is_seekable && self.head.starts_with(b"GIF8") {
            self.rest.seek(io::SeekFrom::End(-1))?;
            self.rest.read_exact(&mut last)?;
        }
        Ok(last != *b";")
    }

    /// Whether this is an MP4 whose media comes before its index.
    fn has_late_index(&mut self) -> io::Result<bool> {
        const MAX_SKIPPED_BYTES: u64 = 1 << 20;
        let mut at = 0;
        while at < MAX_SKIPPED_BYTES && self.head.get(4..8) == Some(b"ftyp") {
            self.extend_head(at + 8)?;
            match self.head.get(at as usize..).and_then(<[u8]>::first_chunk::<8>) {
                Some([.., b'm', b'd', b'a', b't']) => return Ok(true),
                None | Some([.., b'm', b'o', b'o', b'v']) => break,
                Some(header) => at += (u64::from_be_bytes(*header) >> 32).max(8),
            }
        }
        Ok(false)
    }

    pub fn into_demuxer(mut self) -> Result<Demuxer> {
        let has_late_index = self.has_late_index()?;
        if self.is_truncated_gif()? {
            self.rest.1.observer.warning(super::damage::WARNING);
        }
        if has_late_index && !self.is_seekable {
            self.rest.1.is_stored.store(true, Relaxed);
            let mut copy = tempfile::tempfile().context("cannot make a temporary file")?;
            io::copy(&mut self.head.chain(&mut self.rest), &mut copy)?;
            (self.rest.0, self.is_seekable) = (Box::new(copy), true);
        }
        // FFmpeg takes a playlist for one only if its name ends in .m3u8.
        let format = self.head.starts_with(b"#EXTM3U").then_some("hls");
        self.options.extend(PROBE_LIMITS.map(|(name, value)| (name, value.into())));
        let io = if self.is_seekable {
            // A transport stream may add to its tables later. On a pipe, waiting would be a delay.
            self.options.push(("scan_all_pmts", "1".into()));
            self.rest.rewind()?;
            av::Io::from_read_seek(self.rest)?
        } else {
            av::Io::from_read(Cursor::new(self.head).chain(self.rest))?
        };
        Demuxer::open(io, &self.url, format, &self.options).map_err(|error| {
            match error.downcast_ref() {
                Some(av::Error::InvalidData | av::Error::Eof) if has_late_index => {
                    anyhow::anyhow!(Permanent("it is truncated, and its index is lost"))
                }
                Some(av::Error::InvalidData) if format.is_none() => {
                    anyhow::anyhow!(Permanent::NOT_VIDEO)
                }
                _ => error,
            }
        })
    }
}
