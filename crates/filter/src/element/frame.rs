//! From a buffer to the stage's frame, and back.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use gst_video::prelude::*;
use gst_video::{VideoBufferFlags, VideoFrame, VideoFrameFlags, video_frame::Readable};

use super::memory::{surface_buffer, surface_of};
use super::{caps, metas};
use crate::device::{HostFrame, Surface};
use crate::format::{
    Annotations, Field, FieldMarks, Layout, PictureType, PlaneLayout, Timing, VideoInfo,
};
use crate::stage::Filtered;

/// The format of one pad's frames.
pub struct Format {
    pub caps: gst::Caps,
    pub info: VideoInfo,
    /// GStreamer's default layout, since some elements that claim to read strides ignore them.
    pub layout: Layout,
    mapping: gst_video::VideoInfo,
}

impl Format {
    pub fn new(caps: &gst::Caps) -> Result<Self> {
        let (info, layout) = (caps::video_info(caps)?, caps::layout_of(caps)?);
        Ok(Self {
            caps: caps.clone(),
            info,
            layout,
            mapping: gst_video::VideoInfo::from_caps(caps)?,
        })
    }

    /// The format of an output that is made from this input.
    pub fn changed_to(&self, info: &VideoInfo) -> Result<Self> {
        Ok(Self { info: *info, ..Self::new(&caps::output_caps(&self.caps, &self.info, info)?)? })
    }
}

/// The flags by which a decoder tells `select` how a frame was coded.
pub fn picture_type_flags(kind: PictureType) -> gst::BufferFlags {
    match kind {
        PictureType::I => gst::BufferFlags::empty(),
        PictureType::P => gst::BufferFlags::DELTA_UNIT,
        PictureType::B => gst::BufferFlags::DELTA_UNIT | gst::BufferFlags::DROPPABLE,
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

    /// What is added to a timestamp to give its stream time.
    pub fn shift(&self) -> i64 {
        let shift = |it: &gst::FormattedSegment<gst::ClockTime>| {
            Some(nanoseconds(it.time()?)? - nanoseconds(it.start()?)?)
        };
        self.0.as_ref().and_then(shift).unwrap_or(0)
    }
}

/// Half the range is left free, so that sums of times cannot overflow.
pub fn nanoseconds(time: gst::ClockTime) -> Option<i64> {
    i64::try_from(time.nseconds()).ok().filter(|&time| time < i64::MAX / 2)
}

pub fn clock_time(nanoseconds: i64) -> gst::ClockTime {
    gst::ClockTime::from_nseconds(nanoseconds.max(0) as u64)
}

/// A mapped buffer, whose planes are known to hold a whole picture.
struct MappedFrame {
    mapped: VideoFrame<Readable>,
    /// The bytes from each plane's start to the end of the memory that it lies in.
    lengths: [usize; 4],
    is_exclusive: bool,
    annotations: Option<Arc<Annotations>>,
}

/// A buffer that holds a surface in the format's own layout.
struct SurfaceFrame(gst::Buffer, Arc<Format>, Option<Arc<Annotations>>);

/// What an output frame takes over from an input frame. It holds no pixels, so it can be kept for long.
#[derive(Clone)]
pub struct Origin {
    /// An empty buffer with the frame's flags, timestamps and placeless metas.
    buffer: gst::Buffer,
    format: Arc<Format>,
    pub timing: Timing,
    shift: i64,
}

/// Maps a buffer, unless its frame is on a device.
pub fn input_frame(
    buffer: gst::Buffer,
    is_exclusive: bool,
    format: Arc<Format>,
    timeline: &Timeline,
) -> Result<(Arc<dyn HostFrame>, Origin)> {
    let origin = Origin::of(&buffer, format.clone(), timeline);
    let annotations = metas::annotations(&buffer, &format.info);
    let is_on_device = buffer.meta::<gst_video::VideoMeta>().is_none()
        && surface_of(&buffer)
            .is_some_and(|it| it.is_on_device() && it.size() >= format.layout.size);
    if is_on_device {
        return Ok((Arc::new(SurfaceFrame(buffer, format, annotations)), origin));
    }
    Ok((
        Arc::new(MappedFrame { annotations, ..MappedFrame::new(buffer, is_exclusive, &format)? }),
        origin,
    ))
}

impl Origin {
    fn of(frame: &gst::Buffer, format: Arc<Format>, timeline: &Timeline) -> Self {
        use gst_video::VideoInterlaceMode::Mixed;
        let (caps, flags) = (&format.mapping, frame.video_flags());
        let meta = frame.meta::<gst_video::VideoMeta>();
        let meta_has = |flag| meta.as_ref().is_some_and(|it| it.video_frame_flags().contains(flag));
        let is_interlaced = meta_has(VideoFrameFlags::INTERLACED)
            || match caps.interlace_mode() {
                Mixed => flags.contains(VideoBufferFlags::INTERLACED),
                _ => caps.is_interlaced(),
            };
        let is_top_first = flags.contains(VideoBufferFlags::TFF)
            || meta_has(VideoFrameFlags::TFF)
            || caps.field_order() == gst_video::VideoFieldOrder::TopFieldFirst;
        let first_field = if is_top_first { Field::Top } else { Field::Bottom };
        let mut types = [PictureType::B, PictureType::P].into_iter();
        let timing = Timing {
            pts: frame.pts().and_then(|pts| timeline.stream_time(pts)),
            duration: frame.duration().and_then(nanoseconds),
            first_field: is_interlaced.then_some(first_field),
            picture_type: types
                .find(|&it| frame.flags().contains(picture_type_flags(it)))
                .unwrap_or_default(),
        };
        let mut buffer = gst::Buffer::new();
        copy_properties(frame, buffer.make_mut(), false);
        Self { buffer, format, timing, shift: timeline.shift() }
    }
}

impl MappedFrame {
    fn new(buffer: gst::Buffer, is_exclusive: bool, format: &Format) -> Result<Self> {
        let info = &format.info;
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
        Ok(Self { mapped, lengths, is_exclusive, annotations: None })
    }
}

/// Copies the flags, the timestamps, and the metas that say nothing of places in the picture.
fn copy_properties(from: &gst::BufferRef, to: &mut gst::BufferRef, is_repeat: bool) {
    let _ = from.copy_into(to, gst::BufferCopyFlags::FLAGS | gst::BufferCopyFlags::TIMESTAMPS, ..);
    to.unset_flags(gst::BufferFlags::TAG_MEMORY | picture_type_flags(PictureType::B));
    metas::copy_placeless(from, to, is_repeat);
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

impl HostFrame for MappedFrame {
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

    fn annotations(&self) -> Option<Arc<Annotations>> {
        self.annotations.clone()
    }
}

impl HostFrame for SurfaceFrame {
    fn plane(&self, index: usize) -> (&[u8], usize) {
        let PlaneLayout { offset, stride } = self.1.layout.planes[index];
        (surface_of(&self.0).and_then(|it| it.host_bytes().get(offset..)).unwrap_or(&[]), stride)
    }

    fn is_exclusive(&self) -> bool {
        false
    }

    fn surface(&self) -> Option<(&Surface, &Layout)> {
        Some((surface_of(&self.0)?, &self.1.layout))
    }

    fn annotations(&self) -> Option<Arc<Annotations>> {
        self.2.clone()
    }
}

/// Wraps the stage's surface, which goes back to its pool when the buffer is freed. `shift` is what
/// the frame's time is ahead of its timestamp.
pub fn output_buffer(frame: Filtered<Origin>, format: &Format, shift: i64) -> gst::Buffer {
    use VideoBufferFlags as Flags;
    let Filtered { surface, timing, source, is_repeat, sightings, .. } = frame;
    let mut buffer = surface_buffer(surface);
    let (output, made) = (buffer.make_mut(), &format.info);
    if let Some(origin) = &source {
        copy_properties(&origin.buffer, output, is_repeat);
    }
    metas::place(&sightings, output, made);
    let is_moved = source.as_ref().is_none_or(|it| {
        (it.timing.pts, it.timing.duration, it.shift) != (timing.pts, timing.duration, shift)
    });
    if is_moved {
        output.set_pts(timing.pts.map(|pts| clock_time(pts.saturating_sub(shift))));
        output.set_duration(timing.duration.map(clock_time));
        output.set_dts(None);
    }
    if is_repeat || source.as_ref().is_some_and(|it| it.format.info.rate != made.rate) {
        // The offsets count the input's frames, so they no longer apply.
        output.set_offset(gst::ffi::GST_BUFFER_OFFSET_NONE);
        output.set_offset_end(gst::ffi::GST_BUFFER_OFFSET_NONE);
    }
    if is_repeat {
        output.unset_flags(gst::BufferFlags::DISCONT | gst::BufferFlags::RESYNC);
    }
    if !made.interlaced && source.is_some_and(|it| it.format.info.interlaced) {
        output.unset_video_flags(Flags::INTERLACED | Flags::TFF | Flags::RFF | Flags::ONEFIELD);
    }
    if made.interlaced && made.field_marks != FieldMarks::Unchanged {
        output.unset_video_flags(Flags::INTERLACED | Flags::TFF);
        output.set_video_flags(match timing.first_field {
            Some(Field::Top) => Flags::INTERLACED | Flags::TFF,
            Some(Field::Bottom) => Flags::INTERLACED,
            None => Flags::empty(),
        });
    }
    buffer
}
