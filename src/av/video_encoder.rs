//! libavcodec's video encoders. Those that we use give one packet for each frame, in order.

use std::collections::VecDeque;

use anyhow::{Context, Result};
use ffmpeg::{Rescale, codec, ffi};
use gst_video::{VideoFieldOrder, VideoFrameRef, VideoInfo};

use super::{NANOSECONDS, Nanos, Options, Packet, Track, check, dictionary, log, pixels, rational};

const TIME_BASE: ffmpeg::Rational = ffmpeg::Rational(1, 90_000);

pub struct VideoEncoder {
    encoder: ffmpeg::encoder::video::Encoder,
    pub track: Track,
    info: VideoInfo,
    /// The exact times and durations of the frames whose packets are still to come.
    times: VecDeque<(Nanos, Nanos)>,
    latest_pts: i64,
}

impl VideoEncoder {
    pub fn open(name: &str, caps: &gst::Caps, options: &Options) -> Result<Self> {
        let codec = ffmpeg::encoder::find_by_name(name);
        let codec = codec.with_context(|| format!("this build of FFmpeg has no {name} encoder"))?;
        let (info, mut track) =
            (VideoInfo::from_caps(caps)?, Track::video(codec.id().name(), &[], caps)?);
        let mut encoder = codec::Context::new_with_codec(codec).encoder().video()?;
        check(unsafe { ffi::avcodec_parameters_to_context(encoder.as_mut_ptr(), track.raw()) })?;
        encoder.set_format(pixels::encoded_format(info.name()));
        encoder.set_time_base(TIME_BASE);
        encoder.set_frame_rate(track.rate.map(rational));
        let scan =
            if info.is_interlaced() { codec::Flags::INTERLACED_DCT } else { codec::Flags::empty() };
        encoder.set_flags(codec::Flags::GLOBAL_HEADER | scan);
        let encoder = log::explained(|| encoder.open_as_with(codec, dictionary(options)))?;
        track.parameters = super::track::Parameters(codec::Parameters::from(&encoder)).into();
        Ok(Self { encoder, track, info, times: VecDeque::new(), latest_pts: -1 })
    }

    /// Encodes a frame that is shown at `pts`, and returns the packets that are ready.
    pub fn encode(
        &mut self,
        buffer: &gst::BufferRef,
        pts: Nanos,
        must_be_key: bool,
    ) -> Result<Vec<Packet>> {
        let from = VideoFrameRef::from_buffer_ref_readable(buffer, &self.info)?;
        let mut picture = pixels::to_picture(&from)?;
        let (raw, tags) = (unsafe { &mut *picture.as_mut_ptr() }, self.track.raw());
        (raw.color_range, raw.colorspace) = (tags.color_range, tags.color_space);
        (raw.color_primaries, raw.color_trc) = (tags.color_primaries, tags.color_trc);
        raw.sample_aspect_ratio = tags.sample_aspect_ratio;
        let is_interlaced = i32::from(self.info.is_interlaced());
        let is_top_first = i32::from(self.info.field_order() == VideoFieldOrder::TopFieldFirst);
        #[cfg(ffmpeg_6_1)]
        {
            raw.flags |= is_interlaced * ffi::AV_FRAME_FLAG_INTERLACED;
            raw.flags |= is_top_first * ffi::AV_FRAME_FLAG_TOP_FIELD_FIRST;
        }
        #[cfg(not(ffmpeg_6_1))]
        {
            (raw.interlaced_frame, raw.top_field_first) = (is_interlaced, is_top_first);
        }
        self.latest_pts = pts.rescale(NANOSECONDS, TIME_BASE).max(self.latest_pts + 1);
        raw.pts = self.latest_pts;
        if must_be_key {
            raw.pict_type = ffi::AVPictureType::AV_PICTURE_TYPE_I;
        }
        self.times.push_back((pts, buffer.duration().map_or(0, |it| it.nseconds() as Nanos)));
        self.packets(Some(&picture))
    }

    pub fn finish(&mut self) -> Result<Vec<Packet>> {
        self.packets(None)
    }

    fn packets(&mut self, frame: Option<&ffmpeg::Frame>) -> Result<Vec<Packet>> {
        let mut packets = super::encode(&mut self.encoder, frame)?;
        packets.retain(|packet| !packet.data.is_empty());
        for packet in &mut packets {
            let (pts, duration) = self.times.pop_front().context("the encoder added a frame")?;
            (packet.pts, packet.dts, packet.duration) = (Some(pts), Some(pts), duration);
        }
        Ok(packets)
    }
}
