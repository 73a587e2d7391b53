//! Reading subtitles. SubRip, WebVTT and ASS files are read here, and all else by the [`Host`].

mod subrip;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, Weak};
use std::time::SystemTime;

use anyhow::{Context, Result, bail, ensure};
use encoding_rs::Encoding;

use super::read_encoded;
use crate::sync::lock;

const MAX_FILE_BYTES: u64 = 256 << 20;

/// One track. Its times are nanoseconds from the start of the video that it belongs to.
#[derive(Default)]
pub struct Subtitles {
    /// An ASS script with the styles, and with the events too if there are no `cues`. It is empty
    /// for a track of bitmaps.
    pub script: String,
    /// Whether the script is the author's own, and not made from another format.
    pub is_styled: bool,
    pub cues: Vec<Cue>,
    /// The font files that are attached to the container.
    pub fonts: Vec<Vec<u8>>,
    /// The size of the picture in which bitmaps are placed, if it is known.
    pub screen: Option<[i32; 2]>,
    /// What could not be read.
    pub losses: Vec<String>,
}

pub struct Cue {
    pub start: i64,
    pub end: i64,
    pub content: Content,
}

pub enum Content {
    /// An ASS event as Matroska stores it: eight fields, and then the text.
    Event(String),
    Bitmaps(Vec<Bitmap>),
}

/// A picture of at least one pixel.
pub struct Bitmap {
    pub corner: [i32; 2],
    pub size: [i32; 2],
    /// The pixels, row by row: an index into the palette, and how often it repeats.
    pub runs: Vec<[u8; 2]>,
    /// Colours as `0xAARRGGBB`.
    pub palette: Vec<u32>,
}

/// What the command lends to the filters. The plugin has none of it, as it does not link FFmpeg's libraries.
pub struct Host {
    pub read_track: Option<fn(&Request) -> Result<Subtitles>>,
    /// The inputs of the job that is running.
    pub inputs: Vec<HostInput>,
    /// Whether the job reads audio, which then has a say in where a stream's parts are joined.
    pub reads_audio: bool,
}

pub struct HostInput {
    /// It is `None` unless the input is a file.
    pub path: Option<PathBuf>,
    /// The time within the input at which the job's frames begin.
    pub start: i64,
}

pub static HOST: Mutex<Host> =
    Mutex::new(Host { read_track: None, inputs: Vec::new(), reads_audio: true });

pub fn start_of_input(number: usize) -> i64 {
    lock(&HOST).inputs.get(number).map_or(0, |input| input.start)
}

pub fn path_of_input(number: usize) -> Result<PathBuf> {
    let path = lock(&HOST).inputs.get(number).and_then(|input| input.path.clone());
    path.with_context(|| format!("name the file, as in `subtitles=film.srt`: only `clstream run` can take them from input {number}, if that is a file"))
}

#[derive(Clone, PartialEq)]
pub struct Request {
    pub path: PathBuf,
    /// It counts the file's subtitle tracks. `None` takes the default one.
    pub track: Option<usize>,
    pub encoding: &'static Encoding,
}

/// The tracks in use, with their files' times. A container must be read to its end, which a live
/// change should not repeat.
type Loaded = Vec<(Request, Option<SystemTime>, Weak<Subtitles>)>;
static LOADED: Mutex<Loaded> = Mutex::new(Vec::new());

pub fn read(request: Request) -> Result<Arc<Subtitles>> {
    let path = &request.path;
    let metadata = path.metadata().with_context(|| format!("cannot read {}", path.display()))?;
    let (modified, mut loaded) = (metadata.modified().ok(), lock(&LOADED));
    loaded.retain(|(.., subtitles)| subtitles.strong_count() > 0);
    let known = loaded.iter().find(|it| it.0 == request && it.1 == modified);
    if let Some(subtitles) = known.and_then(|it| it.2.upgrade()) {
        return Ok(subtitles);
    }
    let is_text = |it: &std::ffi::OsStr| {
        ["srt", "vtt", "ass", "ssa"].iter().any(|own| it.eq_ignore_ascii_case(own))
    };
    let read_track = lock(&HOST).read_track;
    let subtitles = Arc::new(match read_track {
        _ if path.extension().is_some_and(is_text) => read_file(&request)?,
        Some(read_track) => read_track(&request)?,
        None => bail!(
            "here the file must be .srt, .vtt, .ass or .ssa; the `clstream` command reads others"
        ),
    });
    loaded.push((request, modified, Arc::downgrade(&subtitles)));
    Ok(subtitles)
}

/// The advice for subtitles that are not valid in their encoding.
pub fn wrong_encoding(path: &Path, encoding: &'static Encoding) -> String {
    format!(
        "{} is not in {}. Name its encoding, as in `charenc=cp1252` or `charenc=utf-16le`",
        path.display(),
        encoding.name()
    )
}

fn read_file(Request { path, track, encoding }: &Request) -> Result<Subtitles> {
    ensure!(
        track.is_none_or(|it| it == 0),
        "{} has only one track, so `si` must be 0",
        path.display()
    );
    let (text, is_invalid) = read_encoded(path, MAX_FILE_BYTES, encoding)?;
    let text = text.trim_end_matches('\0');
    ensure!(!is_invalid && !text.contains('\0'), wrong_encoding(path, encoding));
    if text.lines().any(|line| line.trim_start().starts_with("Dialogue:"))
        && text.contains("[Events]")
    {
        let script = text.lines().map(with_plain_spaces).collect();
        return Ok(Subtitles { script, is_styled: true, ..Subtitles::default() });
    }
    let subtitles = subrip::parse(text).with_context(|| path.display().to_string())?;
    ensure!(!subtitles.cues.is_empty(), "{} has no subtitles in it", path.display());
    Ok(subtitles)
}

/// A script that was copied from a web page has no-break spaces between its fields, and libass would
/// skip those fields. An event's own text, which follows its ninth comma, keeps them.
fn with_plain_spaces(line: &str) -> String {
    let text = line.splitn(10, ',').nth(9).filter(|_| line.starts_with("Dialogue:")).unwrap_or("");
    line[..line.len() - text.len()].replace('\u{a0}', " ") + text + "\n"
}
