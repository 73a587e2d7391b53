//! The video pad's task. Its caps never change, since few encoders and muxers would survive that.

use anyhow::{Context, Result};
use gst_video::{VideoConverter, VideoFrameRef, VideoInfo, VideoMeta, VideoRectangle};

use super::playout::{Playout, announce};
use crate::error::usage;
use crate::job::Observer;
use crate::job::backlog::Next;
use crate::job::bus::TICK;
use crate::job::source::live::MIN_STEP;
use crate::job::stream::Frame;
use crate::job::time::{as_f64, clock_time};

pub fn play(playout: &Playout) -> Result<()> {
    let (source, pad) = (&playout.source, &playout.video_pad);
    let (mut conformer, mut earliest, mut has_warned) = (None, 0, false);
    loop {
        let frame = match source.frames.pop(TICK) {
            Next::Frame(frame) => frame,
            Next::NothingYet => continue,
            Next::End => return Ok(()),
        };
        if source.stream.is_stored() {
            let input = &source.stream.input;
            return Err(usage(format!("{input} is not live; for a file, use `uridecodebin`")));
        }
        let Some(time) = playout.running_time_of(frame.pts()) else { continue };
        let time = time.max(earliest);
        earliest = time + MIN_STEP;
        if source.frames.counts().dropped > 0 && !std::mem::replace(&mut has_warned, true) {
            playout.outlet.warning("frames are dropped, since the pipeline takes them too slowly");
        }
        let conformer = conformer.get_or_insert_with(|| {
            announce(pad, &frame.caps);
            playout.start_time.get_or_init(|| time);
            Conformer { first: frame.caps.clone(), converter: None }
        });
        let mut buffer = conformer.conform(frame)?;
        buffer.make_mut().set_pts(clock_time(time));
        playout.push(pad, buffer)?;
    }
}

/// Gives frames the format and size of the first, and rows without a decoder's padding.
struct Conformer {
    first: gst::Caps,
    /// The latest converter, and the frames that it is for.
    converter: Option<(VideoInfo, VideoConverter)>,
}

impl Conformer {
    fn conform(&mut self, Frame { buffer, mut caps }: Frame) -> Result<gst::Buffer> {
        // These are labels, which a converter cannot change.
        let first = self.first.structure(0).context("the frames have no caps")?;
        for name in ["framerate", "interlace-mode", "field-order"] {
            match first.value(name) {
                Ok(value) => caps.make_mut().set_value(name, value.clone()),
                Err(_) => caps.make_mut().iter_mut().for_each(|it| it.remove_field(name)),
            }
        }
        let (from, to) = (VideoInfo::from_caps(&caps)?, VideoInfo::from_caps(&self.first)?);
        let is_packed =
            |meta: &VideoMeta| meta.stride() == to.stride() && meta.offset() == to.offset();
        if from == to && buffer.meta::<VideoMeta>().is_none_or(|meta| is_packed(&meta)) {
            return Ok(buffer);
        }
        let converter = match self.converter.take().filter(|(known, _)| *known == from) {
            Some((_, converter)) => converter,
            None => letterboxing(&from, &to)?,
        };
        let mut converted = gst::Buffer::with_size(to.size())?;
        let target = converted.make_mut();
        target.set_flags(buffer.flags());
        target.set_duration(buffer.duration());
        converter.frame_ref(
            &VideoFrameRef::from_buffer_ref_readable(&buffer, &from)?,
            &mut VideoFrameRef::from_buffer_ref_writable(target, &to)?,
        );
        self.converter = Some((from, converter));
        Ok(converted)
    }
}

/// A converter that keeps the picture's shape, between black bars if need be.
fn letterboxing(from: &VideoInfo, to: &VideoInfo) -> Result<VideoConverter> {
    let width = f64::from(from.width()) * as_f64(from.par()) / as_f64(to.par());
    let picture = VideoRectangle::new(0, 0, (width.round() as i32).max(1), from.height() as i32);
    let whole = VideoRectangle::new(0, 0, to.width() as i32, to.height() as i32);
    let place = gst_video::center_video_rectangle(&picture, &whole, true);
    let mut config = gst_video::VideoConverterConfig::new();
    config.set_dest_x(place.x);
    config.set_dest_y(place.y);
    config.set_dest_width(Some(place.w.max(1)));
    config.set_dest_height(Some(place.h.max(1)));
    Ok(VideoConverter::new(from, to, Some(config))?)
}
