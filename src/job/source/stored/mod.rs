//! Files, pipes and HTTP. A server may turn out to give a live stream, which is read in the same way.

mod bytes;
mod clock;
mod container;
mod damage;
mod decoding;
mod selection;
mod subtitles;
mod timeline;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result, bail};

use self::bytes::Bytes;
pub use self::subtitles::read_subtitles;
use super::pacer::Pacer;
use super::{Audience, Source};
use crate::error::usage;
use crate::format::PixelFormat;
use crate::job::Job;
use crate::job::backlog::Overflow;
use crate::job::endpoint::FileFormat;
use crate::job::frames::{
    DEFAULT_RATE, FrameReader, PictureReader, RawReader, Y4M_MAGIC, Y4mReader,
};
use crate::job::stream::{Cut, Frame, SourceInfo};
use crate::job::time::{frames_time, now};

/// Reads the input once.
pub fn read(source: &Arc<Source>) -> Result<()> {
    let (job, observer) = (&source.stream.job, &source.stream.observer);
    let bytes = Bytes::open(source)?;
    let (paths, length) = (source.stream.input.files(), bytes.length);
    let named = paths.first().and_then(|path| FileFormat::of(path));
    let is_raw = !bytes.head.starts_with(Y4M_MAGIC)
        && (named == Some(FileFormat::Raw) || job.input_format.is_some());
    if let Some((width, height)) = job.size.filter(|_| !is_raw && source.is_alone) {
        observer.warning(&format!(
            "--size is ignored, since the input has its own; `-f scale={width}:{height}` resizes it"
        ));
    }
    let device = || job.filtering.open_device();
    if is_raw {
        let reader = RawReader::new(bytes.into_reader(), raw_caps(job)?, &device()?)?;
        read_frames(source, length.map(|it| it / reader.frame_bytes()), reader, "raw")
    } else if bytes.head.starts_with(Y4M_MAGIC) {
        let reader = Y4mReader::new(bytes.into_reader(), &device()?, observer.as_ref())?;
        read_frames(source, length.map(|it| it / reader.frame_bytes()), reader, "Y4M")
    } else if named.is_some() && bytes.is_picture_file() {
        let (count, keeps_deep_alpha) =
            (paths.len() as u64, job.destinations.iter().all(|it| it.holds_deep_alpha()));
        let reader = PictureReader::new(paths, device()?, keeps_deep_alpha);
        read_frames(source, Some(count), reader, "pictures")
    } else {
        container::read(source, bytes)
    }
}

fn raw_caps(job: &Job) -> Result<gst::Caps> {
    let size =
        job.size.context("raw frames need --size WxH, and --input-format unless they are I420");
    let (width, height) = size.map_err(usage)?;
    let format = job.input_format.unwrap_or(PixelFormat::I420);
    let caps = gst_video::VideoCapsBuilder::new().format(format.name.parse()?);
    Ok(caps.width(width as i32).height(height as i32).framerate(DEFAULT_RATE.into()).build())
}

/// Reads one of the formats whose frames are timed by their number.
fn read_frames(
    source: &Source,
    count: Option<u64>,
    mut reader: impl FrameReader,
    name: &str,
) -> Result<()> {
    super::check_track_number("video", source.stream.job.tracks.video, 1)?;
    let (job, rate) = (&source.stream.job, source.stream.job.rate.unwrap_or(reader.rate()));
    // Among other inputs, a picture has no rate, and lasts as long as they do.
    let is_still = name == "pictures" && count == Some(1) && !source.is_alone;
    let cut = if is_still { Cut::default() } else { timeline::cut_of(job, 0, None) };
    let duration = timeline::length(
        cut,
        count.map(|count| if is_still { 0 } else { frames_time(count, rate) }),
    );
    if !source.is_shown {
        source.mention_unused_picture();
    }
    let mut player = Player::new(
        source,
        SourceInfo { decoder: Some(name.into()), duration, ..SourceInfo::default() },
    );
    for number in 0.. {
        let (from, to) = (frames_time(number, rate), frames_time(number + 1, rate));
        if source.frames.is_closed() || !source.wants_video() || timeline::is_past_end(cut, from) {
            break;
        }
        let Some((caps, buffer)) = reader.read(source.stream.observer.as_ref())? else { break };
        source.stream.note_activity();
        player.play(timeline::shown(
            cut,
            Frame { buffer, caps },
            from..to,
            if is_still { 0.into() } else { rate },
        ));
    }
    player.finish()
}

/// Passes a stored source's frames on to the graph, in real time if an output is live.
struct Player<'a> {
    source: &'a Source,
    pacer: Option<Pacer>,
    overflow: Overflow,
}

impl<'a> Player<'a> {
    fn new(source: &'a Source, info: SourceInfo) -> Self {
        source.stream.is_stored.store(true, Relaxed);
        source.stream.info.get_or_init(|| info);
        let is_direct = matches!(source.audience, Audience::Sinks(_));
        let pacer = (is_direct && source.stream.is_real_time()).then(Pacer::default);
        Self { source, pacer, overflow: source.audience.overflow() }
    }

    fn play(&mut self, frame: Option<Frame>) {
        let (Some(frame), source) = (frame.filter(|_| self.source.wants_video()), self.source)
        else {
            return;
        };
        let due = self.pacer.as_mut().map_or(now(), |pacer| pacer.due(frame.pts(), true, now()));
        source.sleep_until(due);
        source.stream.origin.store(due - frame.pts(), Relaxed);
        source.stream.position.store(frame.end(), Relaxed);
        source.first_frame.get_or_init(|| frame.pts());
        let bytes = frame.buffer.size();
        source.frames.push(frame, bytes, self.overflow);
    }

    fn finish(self) -> Result<()> {
        let Source { stream, frames, .. } = self.source;
        stream.is_whole.store(!frames.is_closed(), Relaxed);
        match stream.job.start {
            _ if frames.counts().offered > 0 || !self.source.wants_video() => Ok(()),
            Some(start) => {
                bail!("it has no frame from {:.3} s on: lower --start", start.seconds_f64())
            }
            None => bail!("it has no frame that can be decoded"),
        }
    }
}
