//! From a buffer to the stage's frame, and back.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use gst::prelude::*;
use gst_video::prelude::*;
use gst_video::{VideoBufferFlags, VideoFrame, video_frame::Readable};

use super::caps;
use crate::device::HostFrame;
use crate::format::{Field, Layout, Timing, VideoInfo};
use crate::plan::Plan;
use crate::stage::Filtered;

/// The element's input and output formats, for one caps event.
pub struct Format {
    pub input_caps: gst::Caps,
    pub output_caps: gst::Caps,
    pub input: VideoInfo,
    pub output: VideoInfo,
    /// GStreamer's default layout, since some elements that claim to read strides ignore them.
    pub output_layout: Layout,
    mapping: gst_video::VideoInfo,
}

impl Format {
    pub fn new(input_caps: &gst::Caps, plan: &Plan) -> Result<Self> {
        let output_caps = caps::output_caps(input_caps, &plan.input, &plan.output)?;
        Ok(Self {
            input_caps: input_caps.clone(),
            input: plan.input,
            output: plan.output,
            output_layout: caps::layout_of(&output_caps)?,
            output_caps,
            mapping: gst_video::VideoInfo::from_caps(input_caps)?,
        })
    }
}

/// Filters see stream time, the position that a player shows, rather than raw timestamps.
#[derive(Clone, Default)]
pub struct Timeline(Option<gst::FormattedSegment<gst::ClockTime>>);

impl Timeline {
    pub fn new(segment: &gst::Segment) -> Self {
        Self(segment.downcast_ref().cloned())
    }

    /// Whether `next` only updates this segment, for example with its end time.
    pub fn goes_on_in(&self, next: &Self) -> bool {
        let (Some(old), Some(new)) = (&self.0, &next.0) else { return false };
        let key = |it: &gst::FormattedSegment<gst::ClockTime>| {
            (it.rate(), it.start(), it.time(), it.base(), it.offset())
        };
        key(old) == key(new)
    }

    pub fn running_time(&self, buffer: &gst::Buffer) -> Option<gst::ClockTime> {
        self.0.as_ref()?.to_running_time(buffer.pts())
    }

    pub fn stream_time(&self, timestamp: gst::ClockTime) -> Option<i64> {
        nanoseconds(timestamp)?.checked_add(self.shift())
    }

    fn shift(&self) -> i64 {
        let shift = |it: &gst::FormattedSegment<gst::ClockTime>| {
            Some(nanoseconds(it.time()?)? - nanoseconds(it.start()?)?)
        };
        self.0.as_ref().and_then(shift).unwrap_or(0)
    }
}

/// Half the range is left free, so that sums of times cannot overflow.
fn nanoseconds(time: gst::ClockTime) -> Option<i64> {
    i64::try_from(time.nseconds()).ok().filter(|&time| time < i64::MAX / 2)
}

fn clock_time(nanoseconds: i64) -> gst::ClockTime {
    gst::ClockTime::from_nseconds(nanoseconds.max(0) as u64)
}

/// A mapped buffer, whose planes are known to hold a whole picture.
pub struct InputFrame {
    mapped: VideoFrame<Readable>,
    /// The bytes from each plane's start to the end of the memory that it lies in.
    lengths: [usize; 4],
    format: Arc<Format>,
    timing: Timing,
    shift: i64,
    is_exclusive: bool,
}

impl InputFrame {
    pub fn map(
        buffer: gst::Buffer,
        is_exclusive: bool,
        format: Arc<Format>,
        timeline: &Timeline,
    ) -> Result<Self> {
        let info = &format.input;
        let unfit = |size| anyhow!("a buffer of {size} bytes does not hold a {info} frame");
        let size = buffer.size();
        // GStreamer treats a mismatch as a programming error, and logs a critical message.
        let fits = buffer.meta::<gst_video::VideoMeta>().is_none_or(|meta| {
            meta.format() == format.mapping.format()
                && meta.width() >= format.mapping.width()
                && meta.height() >= format.mapping.height()
        });
        ensure!(fits, "a buffer's video meta does not match the caps, which say {info}");
        let mapped =
            VideoFrame::from_buffer_readable(buffer, &format.mapping).map_err(|_| unfit(size))?;
        let mut lengths = [0; 4];
        for (plane, length) in lengths.iter_mut().enumerate().take(info.format.planes()) {
            *length = plane_length(&mapped, info, plane).with_context(|| unfit(size))?;
        }
        let first_field = if mapped.is_tff() { Field::Top } else { Field::Bottom };
        let timing = Timing {
            pts: mapped.buffer().pts().and_then(|pts| timeline.stream_time(pts)),
            duration: mapped.buffer().duration().and_then(nanoseconds),
            first_field: mapped.is_interlaced().then_some(first_field),
        };
        Ok(Self { mapped, lengths, format, timing, shift: timeline.shift(), is_exclusive })
    }

    pub fn timing(&self) -> Timing {
        self.timing
    }

    fn copy_metas(&self, output: &mut gst::BufferRef, is_repeat: bool) {
        let Format { input, output: made, .. } = &*self.format;
        let same_size = (input.width, input.height) == (made.width, made.height);
        let still_true: &[&str] =
            if same_size { &["video", "size", "orientation"] } else { &["video"] };
        for meta in self.mapped.buffer().iter_meta::<gst::Meta>() {
            let would_stutter = is_repeat && meta.api() == gst_video::VideoCaptionMeta::meta_api();
            if meta.tags_contain_only(still_true) && !would_stutter {
                // A meta without a copy function is not meant to be copied, so a failure is ignored.
                let _ = meta.transform(output, &gst::meta::MetaTransformCopy::new(..));
            }
        }
    }
}

/// Whether nobody else holds the buffer, or any of its memory.
pub fn is_exclusive(buffer: &gst::Buffer) -> bool {
    buffer.is_writable()
        && buffer.is_all_memory_writable()
        && buffer.iter_memories().all(|memory| memory.parent().is_none())
}

/// `None` unless all the plane's rows lie inside the mapped memory.
fn plane_length(mapped: &VideoFrame<Readable>, info: &VideoInfo, plane: usize) -> Option<usize> {
    // SAFETY: the pointer is to the frame inside `mapped`.
    let raw = unsafe { &*mapped.as_ptr() };
    let map = &raw.map[if raw.meta.is_null() { 0 } else { plane }];
    let length = (map.data.addr() + map.size).checked_sub(raw.data[plane].addr())?;
    let stride = usize::try_from(mapped.plane_stride()[plane]).ok()?;
    let (row, rows) = (info.row_bytes(plane), info.plane_size(plane).1);
    (stride >= row && length >= stride * (rows - 1) + row).then_some(length)
}

impl HostFrame for InputFrame {
    fn plane(&self, index: usize) -> (&[u8], usize) {
        // SAFETY: `plane_length` found this many mapped bytes, and they stay mapped with `self`.
        let bytes = unsafe {
            let start = (*self.mapped.as_ptr()).data[index];
            std::slice::from_raw_parts(start.cast::<u8>(), self.lengths[index])
        };
        (bytes, self.mapped.plane_stride()[index] as usize)
    }

    fn is_exclusive(&self) -> bool {
        self.is_exclusive
    }
}

/// Wraps the stage's block, which goes back to its pool when the buffer is freed.
pub fn output_buffer(frame: Filtered<InputFrame>) -> gst::Buffer {
    let Filtered { block, timing, source, is_repeat } = frame;
    let mut buffer = gst::Buffer::from_mut_slice(block);
    let output = buffer.make_mut();
    output.set_size(source.format.output_layout.size);
    let what = gst::BufferCopyFlags::FLAGS | gst::BufferCopyFlags::TIMESTAMPS;
    let _ = source.mapped.buffer().copy_into(output, what, ..);
    output.unset_flags(gst::BufferFlags::TAG_MEMORY);
    if (timing.pts, timing.duration) != (source.timing.pts, source.timing.duration) {
        output.set_pts(timing.pts.map(|pts| clock_time(pts.saturating_sub(source.shift))));
        output.set_duration(timing.duration.map(clock_time));
        output.set_dts(None);
    }
    if source.format.input.rate != source.format.output.rate || is_repeat {
        // The offsets count the input's frames, so they no longer apply.
        output.set_offset(gst::ffi::GST_BUFFER_OFFSET_NONE);
        output.set_offset_end(gst::ffi::GST_BUFFER_OFFSET_NONE);
    }
    if is_repeat {
        output.unset_flags(gst::BufferFlags::DISCONT | gst::BufferFlags::RESYNC);
    }
    if source.format.input.interlaced && !source.format.output.interlaced {
        use VideoBufferFlags as Flags;
        output.unset_video_flags(Flags::INTERLACED | Flags::TFF | Flags::RFF | Flags::ONEFIELD);
    }
    source.copy_metas(output, is_repeat);
    buffer
}
