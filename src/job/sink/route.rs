//! The pipeline that takes filtered frames to one output.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::Result;
use gst_video::{VideoFrameRef, VideoInfo};

use super::attempt::Attempt;
use super::mux::{Destination, Mux};
use super::preview::Window;
use super::segmenter::Segmenter;
use super::soundtrack::Accompaniment;
use super::state::Sink;
use super::{loopback, transport};
use crate::device::Device;
use crate::job::Output;
use crate::job::encode::{Container, Pace, VideoEncoder, delivery};
use crate::job::endpoint::FileFormat;
use crate::job::feed::{self, Feed};
use crate::job::frames::{FrameWriter, GifWriter, PictureWriter, RawWriter, Y4mWriter};
use crate::job::parts::{self, lock};
use crate::job::stream::Frame;
use crate::job::time::{Nanos, clock_time};

/// How long after a signal several encoders may go on with the frames that wait for them.
const MAX_CATCH_UP: Duration = Duration::from_secs(2);

pub struct Route {
    video: Feed,
    audio: Option<Accompaniment>,
    segmenter: Option<Segmenter>,
}

/// Counts a frame that has reached the output, by its running time in the route.
type Counter = Box<dyn Fn(Option<Nanos>) + Send + Sync>;

impl Route {
    /// Builds the route for frames like `first` in the attempt's pipeline.
    pub fn build(attempt: &Attempt, first: &Frame) -> Result<Self> {
        let sink = &attempt.sink;
        // A live output starts at 0, whenever it joins.
        let start = if sink.policy().renames() { 0 } else { first.pts() };
        let (counted, is_over) = (sink.clone(), attempt.is_over.clone());
        let count: Counter = Box::new(move |time| {
            time.filter(|_| !is_over.load(Relaxed))
                .inspect(|time| counted.count_frame(start + time));
        });
        let (row, audio, segmenter) = match sink.output.container() {
            Some(container) => muxed(attempt, container, first, start, count)?,
            None => (plain(attempt, &first.caps, count)?, None, None),
        };
        parts::add_row(&attempt.pipeline, &row)?;
        Ok(Self { video: Feed::new(&row[0], clock_time(start))?, audio, segmenter })
    }

    /// Returns whether the output takes more. One that has failed has said so on its bus.
    pub fn push(&mut self, frame: Frame) -> Result<bool> {
        while let Some(filler) = self.segmenter.as_mut().and_then(|it| it.filler_before(&frame)) {
            self.push(filler)?;
        }
        self.audio.as_mut().map(|audio| audio.accompany(&frame)).transpose()?;
        if self.segmenter.as_mut().map_or(Ok(false), |it| it.is_cut(&frame))? {
            self.video.announce(&frame.caps);
            self.video.force_key_frame();
        }
        Ok(self.video.push(frame.buffer, &frame.caps).is_ok())
    }

    /// No frame has come for a while.
    pub fn idle(&mut self) -> Result<()> {
        self.audio.as_mut().map_or(Ok(()), Accompaniment::idle)
    }

    pub fn end(mut self) -> Result<()> {
        self.audio.as_mut().map(Accompaniment::finish).transpose()?;
        self.video.end();
        Ok(())
    }
}

fn plain(attempt: &Attempt, caps: &gst::Caps, count: Counter) -> Result<Vec<gst::Element>> {
    let sink = &attempt.sink;
    let (job, observer) = (&sink.stream.job, sink.stream.observer.as_ref());
    let row = match &sink.output {
        Output::Stdout | Output::File(_, FileFormat::Y4m) => {
            written(sink, Y4mWriter::new(sink.open_target()?.file()?))?
        }
        Output::File(_, FileFormat::Raw) => {
            written(sink, RawWriter::new(sink.open_target()?.file()?))?
        }
        Output::File(_, FileFormat::Gif) => {
            let device = Device::open(job.filtering.device.as_deref())?;
            let (file, observer) = (sink.open_target()?.file()?, sink.stream.observer.clone());
            written(sink, GifWriter::new(file, sink.encoding.repeats, device, observer))?
        }
        Output::File(_, format) => {
            let (target, mut number) = (sink.open_target()?, 0);
            written(
                sink,
                PictureWriter::new(*format, sink.encoding.quality, move |picture| {
                    number += 1;
                    target.write_picture(number, picture)
                }),
            )?
        }
        Output::VirtualCamera(path) => {
            loopback::row(path, caps, job.filtering.device.as_deref(), observer)?
        }
        Output::Display => {
            let (window, screen) = Window::open(caps)?;
            attempt.window.get_or_init(|| window);
            vec![screen]
        }
        Output::Http(_) => {
            let latest = sink.holding.latest_frame()?;
            vec![feed::consumer(&feed::raw_video(), move |sample| {
                let frame = sample.and_then(|it| it.buffer_owned().zip(it.caps_owned()));
                frame.into_iter().for_each(|(buffer, caps)| latest.set(Frame { buffer, caps }));
                Ok(())
            })?]
        }
        _ => vec![parts::unpaced_sink("fakesink")?],
    };
    feed::watch_frames(&row[row.len() - 1], move |time, _| count(Some(time)))?;
    Ok(row)
}

/// The elements that hand a stream to `writer`, at the size of its first frame.
fn written(sink: &Sink, writer: impl FrameWriter) -> Result<Vec<gst::Element>> {
    let writer = Arc::new(Mutex::new(writer));
    let (chooser, observer) = (writer.clone(), sink.stream.observer.clone());
    let conversion =
        delivery::element(sink.stream.job.filtering.device.as_deref(), move |video| {
            lock(&chooser).format_for(video, observer.as_ref())
        })?;
    let consumer = feed::consumer(&feed::raw_video(), move |sample| {
        let Some((caps, buffer)) = sample.and_then(|it| it.caps().zip(it.buffer())) else {
            return lock(&writer).finish();
        };
        lock(&writer)
            .write(&VideoFrameRef::from_buffer_ref_readable(buffer, &VideoInfo::from_caps(caps)?)?)
    })?;
    Ok(vec![conversion, consumer])
}

fn muxed(
    attempt: &Attempt,
    container: Container,
    first: &Frame,
    start: Nanos,
    count: Counter,
) -> Result<(Vec<gst::Element>, Option<Accompaniment>, Option<Segmenter>)> {
    let (sink, stream, pace) = (&attempt.sink, &attempt.sink.stream, attempt.sink.policy().pace());
    let may_use_hardware = stream.job.hardware && !sink.has_hardware_failed.load(Relaxed);
    let encoder = VideoEncoder::choose(
        &sink.encoding,
        container,
        pace,
        &first.caps,
        may_use_hardware,
        stream,
    )?;
    stream.uses_hardware.fetch_or(encoder.is_hardware, Relaxed);
    let has_captions = first.buffer.meta::<gst_video::VideoCaptionMeta>().is_some();
    if has_captions && encoder.name != "x264enc" {
        sink.mention_loss("the closed captions are", "only x264enc writes them");
    }
    let mut mux = Mux::plan(sink, container)?;
    let choices = [vec![encoder.name.clone()], mux.summary()].concat();
    sink.choices.get_or_init(|| choices.join(", "));
    let opened = destination(attempt, container, start);
    let (destination, segmenter) =
        opened.inspect_err(|_| sink.has_write_failed.store(true, Relaxed))?;
    mux.write_to(destination);
    let cuts = segmenter.as_ref().map(|it| it.cuts.clone()).unwrap_or_default();
    let mux = Arc::new(Mutex::new(mux));
    let has_audio = sink.takes_audio() && stream.info.get().is_some_and(|info| info.has_audio);
    let audio = has_audio.then(|| Accompaniment::new(sink.clone(), mux.clone(), start));
    let repeats_headers = pace == Pace::Live || container == Container::MpegTs;
    let (watched, is_over) = (sink.clone(), attempt.is_over.clone());
    let is_stopped = move || {
        is_over.load(Relaxed)
            || watched.hurried.get().is_some_and(|since| since.elapsed() > MAX_CATCH_UP)
    };
    let (pipeline, waiting) = (&attempt.pipeline, sink.waiting_for_encoders.clone());
    let row = encoder.into_row(pipeline, repeats_headers, waiting, is_stopped, move |encoded| {
        let Some((packet, track)) = encoded else { return lock(&mux).finish() };
        let time = packet.pts.filter(|&time| !cuts.is_repeat(time));
        lock(&mux).write_video(packet, track).map(|()| count(time))
    })?;
    Ok((row, audio, segmenter))
}

fn destination(
    attempt: &Attempt,
    container: Container,
    start: Nanos,
) -> Result<(Destination, Option<Segmenter>)> {
    let (sink @ Sink { stream, holding, .. }, pipeline) = (&*attempt.sink, &attempt.pipeline);
    let cut = |(destination, segmenter)| (destination, Some(segmenter));
    let whole = match &sink.output {
        Output::Hls(path) => return holding.playlist(sink, path, start).map(cut),
        Output::Segments(segments) => return holding.segments(sink, segments, start).map(cut),
        Output::Rtsp(_) => holding.mount()?,
        Output::Network(url) => transport::open(pipeline, url, container, stream.job.verifies_tls)?,
        _ => Destination::file(&*sink.open_target()?, stream)?,
    };
    Ok((whole, None))
}
