//! The pipeline that takes filtered frames and sound to one output.

use std::fs::File;
use std::os::fd::{AsFd, AsRawFd};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result};
use gst::prelude::*;

use super::preview::Window;
use super::{Settings, hls, loopback, soundtrack};
use crate::job::encode::{self, Container, Pace, TrackKind};
use crate::job::endpoint::FileFormat;
use crate::job::file::numbering_of;
use crate::job::frames::{self, PictureWriter, RawWriter, Y4mWriter};
use crate::job::live::address;
use crate::job::{Output, parts};

/// How long encoded frames can wait for their sound, which may be a second late.
const VIDEO_QUEUE: gst::ClockTime = gst::ClockTime::from_seconds(2);

pub struct Route {
    /// The elements that take the frames and the sound.
    pub video: gst::Element,
    pub sound: Option<gst::Element>,
    /// Where a frame has passed every queue, and reaches the output.
    pub arrival: gst::Pad,
    /// The file that the sink writes to.
    _file: Option<File>,
    pub window: Option<Window>,
}

pub fn container(output: &Output) -> Option<Container> {
    match output {
        Output::File(_, FileFormat::Muxed(container)) => Some(*container),
        Output::Network(url) if url.scheme().starts_with("rtmp") => Some(Container::Flv),
        Output::Network(_) | Output::Hls(_) => Some(Container::MpegTs),
        _ => None,
    }
}

/// Builds one output's route in a pipeline.
pub struct Builder<'a> {
    pub pipeline: &'a gst::Pipeline,
    pub output: &'a Output,
    pub settings: &'a Arc<Settings>,
}

impl Builder<'_> {
    /// A route for frames with these caps.
    pub fn build(&self, caps: &gst::Caps) -> Result<Route> {
        let Settings { observer, stream, overwrite, .. } = &**self.settings;
        let device = self.settings.device.as_deref();
        let (name, overwrite) = (self.output.to_string(), *overwrite);
        match self.output {
            Output::File(path, FileFormat::Muxed(_)) => {
                // With no buffer in between, a killed process loses nothing that was muxed.
                let sink = parts::unpaced_sink("fdsink")?;
                let route = self.muxed(&sink)?;
                let file = create(path, overwrite)?;
                sink.set_property("fd", file.as_raw_fd());
                Ok(Route { _file: Some(file), ..route })
            }
            Output::Network(url) => self.muxed(&address::sink(url)?),
            Output::Hls(playlist) => {
                let sink = hls::sink(playlist, stream.nature().is_stored)?;
                self.pipeline.add(&sink)?;
                self.encoded(|kind| {
                    let name = if kind == TrackKind::Video { "video" } else { "audio" };
                    sink.request_pad_simple(name).context("the playlist takes no further track")
                })
            }
            Output::File(path, FileFormat::Y4m) => self.plain(frames::sink(
                Y4mWriter::new(create(path, overwrite)?),
                name,
                device,
                observer,
            )?),
            Output::File(path, FileFormat::Raw) => self.plain(frames::sink(
                RawWriter::new(create(path, overwrite)?),
                name,
                device,
                observer,
            )?),
            Output::File(path, format) => {
                let (numbering, path) = (numbering_of(self.output), path.clone());
                let writer = PictureWriter::new(*format, move |number| {
                    let path = numbering.as_ref().map_or(path.clone(), |it| it.path(number));
                    create(&path, overwrite).map(Some)
                });
                self.plain(frames::sink(writer, name, device, observer)?)
            }
            Output::Stdout => {
                let pipe = std::io::stdout().as_fd().try_clone_to_owned()?;
                self.plain(frames::sink(Y4mWriter::new(pipe.into()), name, device, observer)?)
            }
            Output::Null => self.plain(vec![parts::unpaced_sink("fakesink")?]),
            Output::VirtualCamera(path) => {
                self.plain(loopback::row(path, caps, device, observer.as_ref())?)
            }
            Output::Display => {
                let (window, sink) = Window::open(caps)?;
                Ok(Route { window: Some(window), ..self.plain(vec![sink])? })
            }
        }
    }

    fn plain(&self, row: Vec<gst::Element>) -> Result<Route> {
        parts::add_row(self.pipeline, &row)?;
        let arrival = parts::pad(&row[row.len() - 1], "sink")?;
        Ok(Route { video: row[0].clone(), sound: None, arrival, _file: None, window: None })
    }

    fn container(&self) -> Result<Container> {
        container(self.output).context("this output has no container")
    }

    fn muxed(&self, sink: &gst::Element) -> Result<Route> {
        let container = self.container()?;
        let muxer = container.muxer(Pace::Live)?;
        parts::add_row(self.pipeline, &[muxer.clone(), sink.clone()])?;
        self.encoded(|kind| container.request_pad(&muxer, kind))
    }

    /// Encodes the frames, and the sound if there is any, into the pads that `track` gives.
    fn encoded(&self, track: impl Fn(TrackKind) -> Result<gst::Pad>) -> Result<Route> {
        let Settings { observer, stream, encoding, .. } = &**self.settings;
        let container = self.container()?;
        let add = |row: &[gst::Element], kind| -> Result<gst::Pad> {
            parts::add_row(self.pipeline, row)?;
            let last = parts::pad(&row[row.len() - 1], "src")?;
            discard_tags(&last);
            last.link(&track(kind)?)?;
            Ok(last)
        };
        let device = self.settings.device.as_deref();
        let mut video =
            vec![encode::video_encoder(encoding, container, Pace::Live, device, observer)?];
        let sound = stream.nature().has_sound.then(|| sound_encoder(container)).transpose()?;
        if sound.is_some() {
            let queue = parts::queue(0)?;
            queue.set_property("max-size-time", VIDEO_QUEUE);
            video.push(queue);
        }
        let arrival = add(&video, TrackKind::Video)?;
        let sound = sound.map(|row| add(&row, TrackKind::Audio).map(|_| row[0].clone()));
        let (video, sound) = (video[0].clone(), sound.transpose()?);
        Ok(Route { video, sound, arrival, _file: None, window: None })
    }
}

fn sound_encoder(container: Container) -> Result<Vec<gst::Element>> {
    // The feeder keeps the sound level with the picture, and must never be held up by it.
    let mut row = vec![parts::queue(0)?, parts::make("audioconvert")?];
    if container == Container::WebM {
        row.push(parts::make_with("opusenc", &[("bitrate", "128000")])?);
    } else {
        row.push(parts::make_with("avenc_aac", &[("bitrate", "160000"), ("aac-coder", "fast")])?);
        row.push(parts::make("aacparse")?);
    }
    Ok(row)
}

/// How much later than it was given the output's sound is heard. Opus states its own delay.
pub fn sound_delay(output: &Output) -> i64 {
    if container(output) == Some(Container::WebM) { 0 } else { soundtrack::AAC_DELAY }
}

/// Encoders keep revising their bit rate tags, and a muxer would write each into the stream.
fn discard_tags(pad: &gst::Pad) {
    pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, |_, probed| {
        let is_tag = probed.event().is_some_and(|event| event.type_() == gst::EventType::Tag);
        if is_tag { parts::DISCARD } else { gst::PadProbeReturn::Ok }
    });
}

/// A file may have appeared since the outputs were checked.
fn create(path: &Path, overwrite: bool) -> Result<File> {
    let is_pipe = path.exists() && !path.is_file();
    Ok(if overwrite || is_pipe { File::create(path) } else { File::create_new(path) }?)
}
