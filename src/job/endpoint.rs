//! What the words after `-i` and `-o` stand for.

use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};

use std::time::Duration;

use anyhow::Result;
use url::Url;

use super::encode::Container;
use super::frames::Numbering;
use super::pattern::{Pattern, has_field};
use crate::error::{did_you_mean, usage};

#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// A file, a named pipe, or a pattern of numbered pictures.
    File(PathBuf),
    Stdin,
    /// `None` is the first camera.
    Camera(Option<PathBuf>),
    Test,
    Network(Url),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    File(PathBuf, FileFormat),
    /// Y4M on standard output.
    Stdout,
    Null,
    Display,
    VirtualCamera(PathBuf),
    /// The playlist's path.
    Hls(PathBuf),
    Segments(Segments),
    Network(Url),
    /// These two are served at their URLs.
    Rtsp(Url),
    Http(Url),
}

/// A recording in files of one length.
#[derive(Clone, Debug, PartialEq)]
pub struct Segments {
    pub pattern: Pattern,
    pub container: Container,
    pub length: Duration,
    pub keep: Option<Keep>,
}

/// How much of a recording stays.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Keep {
    Age(Duration),
    Bytes(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FileFormat {
    Muxed(Container),
    Y4m,
    Raw,
    Png,
    Jpeg,
    Gif,
}

const EXTENSIONS: &[(&str, FileFormat)] = &[
    ("mp4", FileFormat::Muxed(Container::Mp4)),
    ("m4v", FileFormat::Muxed(Container::Mp4)),
    ("mov", FileFormat::Muxed(Container::Mov)),
    ("mkv", FileFormat::Muxed(Container::Matroska)),
    ("webm", FileFormat::Muxed(Container::WebM)),
    ("ts", FileFormat::Muxed(Container::MpegTs)),
    ("y4m", FileFormat::Y4m),
    ("raw", FileFormat::Raw),
    ("yuv", FileFormat::Raw),
    ("png", FileFormat::Png),
    ("jpg", FileFormat::Jpeg),
    ("jpeg", FileFormat::Jpeg),
    ("gif", FileFormat::Gif),
];

impl FileFormat {
    /// The format that a path's extension stands for, in either case.
    pub fn of(path: &Path) -> Option<Self> {
        let extension = extension(path);
        EXTENSIONS.iter().find(|(known, _)| *known == extension).map(|&(_, format)| format)
    }
}

impl Input {
    pub fn parse(word: &OsStr) -> Result<Self> {
        Ok(match (word.to_str(), locate(word)?) {
            (Some("-"), _) => Self::Stdin,
            (Some("camera"), _) => Self::Camera(None),
            (Some("test"), _) => Self::Test,
            (_, Location::VideoDevice(path)) => Self::Camera(Some(path)),
            (_, Location::Network(url)) => Self::Network(url),
            (_, Location::File(path)) => Self::File(path),
        })
    }

    /// Whether the input is a file or a pipe, which is known to be stored before it is opened.
    pub fn is_local(&self) -> bool {
        matches!(self, Self::File(_) | Self::Stdin)
    }

    /// Whether the input is in regular files, which can be read again.
    pub fn is_file(&self) -> bool {
        self.files().first().is_some_and(|path| path.is_file())
    }

    /// The files that the input stands for: itself, or the pictures that its pattern numbers.
    pub fn files(&self) -> Vec<PathBuf> {
        let Self::File(path) = self else { return Vec::new() };
        let is_picture = matches!(FileFormat::of(path), Some(FileFormat::Png | FileFormat::Jpeg));
        let numbering = Numbering::of(path).filter(|_| is_picture && !path.exists());
        let numbered = numbering.map(|numbering| numbering.existing_paths());
        numbered.filter(|paths| !paths.is_empty()).unwrap_or_else(|| vec![path.into()])
    }
}

impl Output {
    pub fn parse(word: &OsStr) -> Result<Self> {
        let served = word.to_str().and_then(on_loopback);
        Ok(match (word.to_str(), locate(served.as_deref().map_or(word, OsStr::new))?) {
            (Some("-"), _) => Self::Stdout,
            (Some("null" | "/dev/null"), _) => Self::Null,
            (Some("display"), _) => Self::Display,
            (_, Location::VideoDevice(path)) => Self::VirtualCamera(path),
            (_, Location::Network(url)) if url.scheme() == "rtsp" => Self::Rtsp(url),
            (_, Location::Network(url)) if url.scheme() == "http" => Self::Http(url),
            (_, Location::Network(url)) => Self::Network(url),
            (_, Location::File(path)) if extension(&path) == "m3u8" => Self::Hls(path),
            (_, Location::File(path)) => {
                let format = FileFormat::of(&path).ok_or_else(|| unknown_extension(&path))?;
                Self::File(path, format)
            }
        })
    }

    /// What `--segment` makes of the output.
    pub fn segmented(self, length: Duration, keep: Option<Keep>) -> Result<Self> {
        let refuse = |reason: &str| usage(format!("--segment cannot cut {self}: {reason}"));
        let Self::File(path, FileFormat::Muxed(container)) = &self else {
            let reason = "only .mp4, .mov, .mkv, .webm and .ts take a pattern";
            return if self.looks_like_a_pattern() { Err(refuse(reason)) } else { Ok(self) };
        };
        let pattern = Pattern::new(path, length).map_err(|error| refuse(&format!("{error:#}")))?;
        if keep.is_some() && !pattern.is_recognisable() {
            return Err(refuse("--keep could not tell these names from others. Use %Y%m%d-%H%M%S"));
        }
        Ok(Self::Segments(Segments { pattern, container: *container, length, keep }))
    }

    /// Whether it is one file, or a playlist, whose name seems meant for `strftime`.
    pub fn looks_like_a_pattern(&self) -> bool {
        let (Self::File(path, _) | Self::Hls(path)) = self else { return false };
        has_field(path, "YymjHMSFTs") || (has_field(path, "d") && self.numbering().is_none())
    }

    /// The URL, which may hold a secret.
    pub fn url(&self) -> Option<&Url> {
        match self {
            Self::Network(url) | Self::Rtsp(url) | Self::Http(url) => Some(url),
            _ => None,
        }
    }

    /// Whether someone may watch the output as it is made, so that it needs frames in real time.
    pub fn is_live(&self) -> bool {
        !matches!(self, Self::File(..) | Self::Segments(_) | Self::Stdout | Self::Null)
    }

    pub fn container(&self) -> Option<Container> {
        match self {
            Self::File(_, FileFormat::Muxed(container)) => Some(*container),
            Self::Segments(segments) => Some(segments.container),
            Self::Rtsp(_) => Some(Container::Rtp),
            Self::Network(url) if url.scheme().starts_with("rtmp") => Some(Container::Flv),
            Self::Network(_) | Self::Hls(_) => Some(Container::MpegTs),
            _ => None,
        }
    }

    /// The numbering of a sequence of pictures.
    pub fn numbering(&self) -> Option<Numbering> {
        match self {
            Self::File(path, FileFormat::Png | FileFormat::Jpeg) => Numbering::of(path),
            _ => None,
        }
    }

    /// Whether the output is one picture, which the first frame completes.
    pub fn is_still(&self) -> bool {
        matches!(self, Self::File(_, FileFormat::Png | FileFormat::Jpeg))
            && self.numbering().is_none()
    }

    /// Whether the output is a pipe or a device, which can be neither renamed nor written again.
    pub fn is_pipe(&self) -> bool {
        match self {
            Self::File(path, _) => path.metadata().is_ok_and(|it| !it.is_file()),
            output => *output == Self::Stdout,
        }
    }
}

enum Location {
    File(PathBuf),
    VideoDevice(PathBuf),
    Network(Url),
}

/// The URL of a server that names no host, with loopback as its host.
fn on_loopback(text: &str) -> Option<String> {
    let (scheme, rest) = text.split_once("://")?;
    let host_at = rest.split('/').next()?.rfind('@').map_or(0, |at| at + 1);
    let (login, port) = rest.split_at(host_at);
    let is_served = ["rtsp", "http"].iter().any(|it| it.eq_ignore_ascii_case(scheme));
    (is_served && port.starts_with(':')).then(|| format!("{scheme}://{login}127.0.0.1{port}"))
}

fn locate(word: &OsStr) -> Result<Location> {
    let text = word.to_string_lossy();
    let is_in_scheme = |letter: char| letter.is_ascii_alphanumeric() || "+-".contains(letter);
    let is_scheme = |scheme: &str| scheme.trim_start().chars().all(is_in_scheme);
    if !text.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme)) {
        let is_device = text.starts_with("/dev/video") || text.starts_with("/dev/v4l/");
        let place = if is_device { Location::VideoDevice } else { Location::File };
        return Ok(place(word.into()));
    }
    // GStreamer and VLC spell "any address" by leaving the host out.
    let text = match text.split_once("://:").or_else(|| text.split_once("://@:")) {
        Some((scheme @ ("udp" | "srt"), rest)) => format!("{scheme}://0.0.0.0:{rest}").into(),
        _ => text,
    };
    // The text may hold a password, so these errors do not repeat it.
    let url = Url::parse(&text).map_err(|error| usage(format!("the URI is not valid: {error}")))?;
    if url.scheme() != "file" {
        return Ok(Location::Network(url));
    }
    let path = url.to_file_path().map_err(|()| usage("a file URI starts with file:///"))?;
    Ok(Location::File(path))
}

/// The names of a playlist's segments: its own, in letters that need no escaping in a URL.
pub fn segments_of(playlist: &Path) -> Numbering {
    let stem = playlist.file_stem().unwrap_or_default().to_string_lossy();
    let stem = stem.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
    Numbering::new(playlist.parent().unwrap_or(playlist), &format!("{stem}-"), 5, ".ts")
}

fn extension(path: &Path) -> String {
    path.extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

fn unknown_extension(path: &Path) -> anyhow::Error {
    let known: Vec<_> = EXTENSIONS.iter().map(|&(name, _)| name).chain(["m3u8"]).collect();
    let hint = match path.extension() {
        // `mp3` is no slip for `mp4`.
        Some(_) if crate::av::is_known_extension(&extension(path)) => String::new(),
        Some(_) => did_you_mean(&extension(path), known.iter().copied()),
        None => did_you_mean(&path.to_string_lossy(), ["null", "display"]),
    };
    usage(format!(
        "cannot tell what to write to {}: end its name with one of .{}.{hint}",
        path.display(),
        known.join(", .")
    ))
}

/// A URL without the parts that may hold a secret: its password, query and RTMP stream key.
pub fn printable(url: &Url) -> String {
    // An unescaped `/`, `?` or `#` in a password makes the start of it look like a port.
    if url.username().is_empty()
        && url.port().is_some()
        && !url.query().is_some_and(|query| query.contains('='))
        && let Some((_, rest)) = url.as_str().rsplit_once('@')
        && let Ok(meant) = Url::parse(&format!("{}://{rest}", url.scheme()))
    {
        return printable(&meant);
    }
    let mut url = url.clone();
    let _ = url.set_password(None);
    url.set_query(None);
    url.set_fragment(None);
    let application = url.path().rsplit_once('/').map(|(application, _)| application.to_owned());
    if let Some(application) =
        application.filter(|it| url.scheme().starts_with("rtmp") && !it.is_empty())
    {
        url.set_path(&format!("{application}/***"));
    }
    url.into()
}

/// Describes the files that are not kept.
impl fmt::Display for Keep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Age(age) => {
                let units = [(86400.0, "days"), (3600.0, "hours"), (60.0, "minutes")];
                let unit = units.into_iter().find(|(length, _)| age.as_secs_f64() >= 2.0 * length);
                let (length, name) = unit.unwrap_or((1.0, "seconds"));
                write!(
                    f,
                    "older than {} {name}",
                    (age.as_secs_f64() / length * 10.0).round() / 10.0
                )
            }
            Self::Bytes(bytes) => write!(f, "older than the newest {} GB", bytes as f64 / 1e9),
        }
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) | Self::Camera(Some(path)) => path.display().fmt(f),
            Self::Stdin => f.write_str("standard input"),
            Self::Camera(None) => f.write_str("camera"),
            Self::Test => f.write_str("test"),
            Self::Network(url) => f.write_str(&printable(url)),
        }
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path, _) | Self::VirtualCamera(path) | Self::Hls(path) => {
                path.display().fmt(f)
            }
            Self::Stdout => f.write_str("standard output"),
            Self::Null => f.write_str("null"),
            Self::Display => f.write_str("display"),
            Self::Segments(segments) => segments.pattern.fmt(f),
            Self::Network(url) | Self::Rtsp(url) | Self::Http(url) => f.write_str(&printable(url)),
        }
    }
}
