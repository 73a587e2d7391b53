//! Opening the input, and telling who is to read it: one of our readers, or a demuxer.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read, Seek};
use std::os::fd::{AsFd, AsRawFd};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gst::prelude::*;

use super::mp4;
use crate::error::usage;
use crate::format::PixelFormat;
use crate::job::endpoint::FileFormat;
use crate::job::frames::{
    DEFAULT_RATE, FrameReader, GIF_MAGIC, GifReader, Numbering, PictureReader, RawReader,
    Y4M_MAGIC, Y4mReader,
};
use crate::job::{Input, Job, Observer, faults, parts};

const PICTURE_MAGICS: [&[u8]; 2] = [b"\x89PNG", b"\xff\xd8\xff"];

/// Enough for the header of an MP4.
const HEAD_BYTES: u64 = 512;

const RAW: &str = "raw";

pub enum StoredSource {
    Frames(FrameSource),
    /// A regular file, which a demuxer may read in any order.
    File(File),
    Pipe(Box<dyn BufRead + Send>),
}

pub struct FrameSource {
    pub reader: Box<dyn FrameReader>,
    /// What to call the format.
    pub kind: &'static str,
    /// The rate at which to time the frames; `None` if they have their own times.
    pub rate: Option<gst::Fraction>,
    pub count: Option<u64>,
}

/// What `StoredSource::open` needs of a job, to take to another thread.
pub struct Request {
    input: Input,
    size: Option<(u32, u32)>,
    format: Option<PixelFormat>,
}

impl Request {
    pub fn of(job: &Job) -> Self {
        Self { input: job.input.clone(), size: job.size, format: job.input_format }
    }
}

/// The files that an input stands for: itself, or the pictures that its pattern numbers.
pub fn files_of(path: &Path) -> Vec<PathBuf> {
    let is_picture = matches!(FileFormat::of(path), Some(FileFormat::Png | FileFormat::Jpeg));
    let numbering = Numbering::of(path).filter(|_| is_picture && !path.exists());
    let numbered = numbering.map(|numbering| numbering.existing_paths());
    numbered.filter(|paths| !paths.is_empty()).unwrap_or_else(|| vec![path.into()])
}

impl StoredSource {
    /// Blocks until a pipe has given its first bytes.
    pub fn open(request: &Request, observer: &dyn Observer) -> Result<Self> {
        let unreadable = |error| usage(format!("cannot read {}: {error}", request.input));
        let paths = if let Input::File(path) = &request.input { files_of(path) } else { vec![] };
        let file = match paths.first() {
            Some(path) => File::open(path),
            None if io::stdin().is_terminal() => Err(io::Error::other("it is a terminal")),
            None => io::stdin().as_fd().try_clone_to_owned().map(File::from),
        };
        let file = file.map_err(unreadable)?;
        let mut start = Vec::new();
        (&file).take(Y4M_MAGIC.len() as u64).read_to_end(&mut start).map_err(unreadable)?;
        let source = Self::recognise(request, paths, file, start, observer)
            .with_context(|| format!("cannot read {}", request.input))?;
        let is_raw = matches!(source, Self::Frames(FrameSource { kind: RAW, .. }));
        if let Some((width, height)) = request.size.filter(|_| !is_raw) {
            observer.warning(&format!(
                "--size is ignored, since the input has its own; `-f scale={width}:{height}` resizes it"
            ));
        }
        Ok(source)
    }

    fn recognise(
        request: &Request,
        paths: Vec<PathBuf>,
        mut file: File,
        start: Vec<u8>,
        observer: &dyn Observer,
    ) -> Result<Self> {
        ensure!(!start.is_empty(), "it is empty");
        let length = Some(file.metadata()?).filter(|it| it.is_file()).map(|it| it.len());
        let named = paths.first().and_then(|path| FileFormat::of(path));
        let mut input = BufReader::new(io::Cursor::new(start.clone()).chain(file.try_clone()?));
        let source = if start == Y4M_MAGIC {
            let reader = Y4mReader::new(input, observer)?;
            let rate = Some(gst_video::VideoInfo::from_caps(reader.caps())?.fps());
            let count = length.map(|length| length / reader.frame_bytes());
            FrameSource { reader: Box::new(reader), kind: "Y4M", rate, count }
        } else if named == Some(FileFormat::Raw) || request.format.is_some() {
            let reader = RawReader::new(input, raw_caps(request)?)?;
            let count = length.map(|length| length / reader.frame_bytes());
            let rate = Some(DEFAULT_RATE.into());
            FrameSource { reader: Box::new(reader), kind: RAW, rate, count }
        } else if start.starts_with(GIF_MAGIC) {
            let reader = Box::new(GifReader::new(input)?);
            FrameSource { reader, kind: "GIF", rate: None, count: None }
        } else if length.is_none() {
            let mut head = Vec::new();
            input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
            mp4::withhold_piped_duration(&mut head);
            return Ok(Self::Pipe(Box::new(io::Cursor::new(head).chain(input))));
        } else if named.is_some() && PICTURE_MAGICS.iter().any(|magic| start.starts_with(magic)) {
            let (rate, count) = (Some(DEFAULT_RATE.into()), Some(paths.len() as u64));
            FrameSource {
                reader: Box::new(PictureReader::new(paths)),
                kind: "pictures",
                rate,
                count,
            }
        } else {
            file.rewind()?;
            return Ok(Self::File(file));
        };
        Ok(Self::Frames(source))
    }
}

fn raw_caps(request: &Request) -> Result<gst::Caps> {
    let (width, height) = request.size.ok_or_else(|| {
        usage("raw frames need --size WxH, and --input-format unless they are I420")
    })?;
    let format = request.format.unwrap_or(PixelFormat::I420);
    let caps = gst_video::VideoCapsBuilder::new().format(format.name.parse()?);
    Ok(caps.width(width as i32).height(height as i32).framerate(DEFAULT_RATE.into()).build())
}

/// A source element for an open file, whose name need not be UTF-8.
pub fn file_element(file: &File) -> Result<gst::Element> {
    let location = format!("/dev/fd/{}", file.as_raw_fd());
    parts::make_with("filesrc", &[("location", &location), ("blocksize", "65536")])
}

pub fn app_source(pipeline: &gst::Pipeline) -> Result<gst_app::AppSrc> {
    let source = parts::make("appsrc")?;
    pipeline.add(&source)?;
    source.downcast().ok().context("no appsrc")
}

/// Starts a thread that copies a pipe into `source`. Nothing waits for it: a read may never return.
pub fn pour(mut pipe: Box<dyn BufRead + Send>, source: gst_app::AppSrc) -> Result<()> {
    source.set_block(true);
    std::thread::Builder::new().name("reader".into()).spawn(move || {
        let mut offset = 0;
        loop {
            let mut bytes = vec![0; 1 << 16];
            match pipe.read(&mut bytes) {
                Ok(0) => break,
                Ok(length) => bytes.truncate(length),
                Err(error) => return faults::post(&source, &error.into()),
            }
            let mut buffer = gst::Buffer::from_mut_slice(bytes);
            buffer.make_mut().set_offset(offset);
            offset += buffer.size() as u64;
            if source.push_buffer(buffer).is_err() {
                return;
            }
        }
        let _ = source.end_of_stream();
    })?;
    Ok(())
}
