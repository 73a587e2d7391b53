//! What a container holds apart from its packets, for the demuxer to give and the muxer to take.

use std::sync::Arc;

use anyhow::{Context, Result};
use ffmpeg::ffi::{self, AVPacketSideDataType::*};
use gst_video::{VideoChromaSite, VideoColorRange, VideoFieldOrder, VideoInfo};

use super::colour::hdr_side_data;
use super::pixels::{CHROMA_SITES, pixel_format};
use super::{Nanos, Packet, SideData, array, c_string, check, log, padded_copy, rational, text};

pub type Tags = Vec<(String, String)>;

#[derive(Clone, Default)]
pub struct Contents {
    pub tracks: Vec<Track>,
    pub tags: Tags,
    pub chapters: Vec<Chapter>,
}

impl Contents {
    /// The tracks of video and of audio.
    pub fn timed_tracks(&self) -> impl Iterator<Item = &Track> {
        self.tracks.iter().filter(|it| matches!(it.kind, Kind::Video | Kind::Audio))
    }

    /// The time from which players count.
    pub fn start(&self) -> Option<Nanos> {
        self.timed_tracks().filter_map(|it| it.start).min()
    }
}

#[derive(Clone)]
pub struct Chapter {
    pub start: Nanos,
    pub end: Nanos,
    pub tags: Tags,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Video,
    Audio,
    Subtitle,
    Cover,
    Attachment,
    #[default]
    Data,
}

#[derive(Clone, Default)]
pub struct Track {
    /// The index that the track's packets carry.
    pub index: usize,
    pub kind: Kind,
    pub tags: Tags,
    /// FFmpeg's flags, such as default and forced.
    pub disposition: i32,
    pub start: Option<Nanos>,
    pub duration: Option<Nanos>,
    /// The usual frame rate.
    pub rate: Option<gst::Fraction>,
    /// The picture of a cover.
    pub cover: Option<Packet>,
    pub(super) side_data: Vec<SideData>,
    pub(super) parameters: Arc<Parameters>,
}

#[derive(Default)]
pub(super) struct Parameters(pub ffmpeg::codec::Parameters);

// They are never changed once they are shared.
unsafe impl Sync for Parameters {}

impl Track {
    /// A track of the codec that FFmpeg has this name for.
    pub fn new(kind: Kind, codec: &str, extradata: &[u8]) -> Result<Self> {
        Self::built(kind, codec, extradata, |_| {})
    }

    /// A track of encoded video, whose frames had these caps before they were encoded.
    pub fn video(codec: &str, extradata: &[u8], frames: &gst::Caps) -> Result<Self> {
        let info = VideoInfo::from_caps(frames)?;
        let track = Self::built(Kind::Video, codec, extradata, |raw| describe(&info, raw))?;
        Ok(Self {
            rate: super::fraction((info.fps().numer(), info.fps().denom())),
            side_data: hdr_side_data(frames),
            ..track
        })
    }

    pub(super) fn built(
        kind: Kind,
        codec: &str,
        extradata: &[u8],
        fill: impl FnOnce(&mut ffi::AVCodecParameters),
    ) -> Result<Self> {
        let descriptor = descriptor(codec).with_context(|| format!("FFmpeg lacks {codec}"))?;
        let mut parameters = Parameters::default();
        let raw = unsafe { &mut *parameters.0.as_mut_ptr() };
        (raw.codec_id, raw.codec_type) = (descriptor.id, descriptor.type_);
        if kind == Kind::Attachment {
            raw.codec_type = ffi::AVMediaType::AVMEDIA_TYPE_ATTACHMENT;
        }
        if !extradata.is_empty() {
            (raw.extradata, raw.extradata_size) = (padded_copy(extradata), extradata.len() as _);
        }
        fill(raw);
        Ok(Self { kind, parameters: parameters.into(), ..Self::default() })
    }

    pub fn is_default(&self) -> bool {
        self.disposition & ffi::AV_DISPOSITION_DEFAULT != 0
    }

    pub fn tagged(&self, tags: Tags) -> Self {
        Self { tags, ..self.clone() }
    }

    /// The same audio, for a file that starts in the middle of it: a decoder is to skip nothing.
    pub fn without_priming(&self) -> Self {
        const OPUS_PRE_SKIP: std::ops::Range<usize> = 10..12;
        let mut parameters = Parameters(self.parameters.0.clone());
        let raw = unsafe { &mut *parameters.0.as_mut_ptr() };
        raw.initial_padding = 0;
        if self.codec() == "opus" && self.extradata().len() >= OPUS_PRE_SKIP.end {
            unsafe { raw.extradata.add(OPUS_PRE_SKIP.start).write_bytes(0, OPUS_PRE_SKIP.len()) };
        }
        Self { parameters: parameters.into(), ..self.clone() }
    }

    pub(super) fn raw(&self) -> &ffi::AVCodecParameters {
        unsafe { &*self.parameters.0.as_ptr() }
    }

    /// FFmpeg's name for the codec, or `none`.
    pub fn codec(&self) -> String {
        unsafe { text(ffi::avcodec_get_name(self.raw().codec_id)) }
    }

    pub fn extradata(&self) -> &[u8] {
        unsafe { array(self.raw().extradata, self.raw().extradata_size) }
    }

    pub fn size(&self) -> (i32, i32) {
        (self.raw().width, self.raw().height)
    }

    /// FFmpeg's name for the video's pixel format, or nothing if that is unknown.
    pub fn pixel_format(&self) -> String {
        // A library that is newer than its headers may know formats that the enum lacks.
        let number =
            Some(self.raw().format).filter(|&it| it < ffi::AVPixelFormat::AV_PIX_FMT_NB as i32);
        let format =
            unsafe { std::mem::transmute::<i32, ffi::AVPixelFormat>(number.unwrap_or(-1)) };
        unsafe { text(ffi::av_get_pix_fmt_name(format)) }
    }

    /// Whether the video's frames may be shown in another order than they are stored in.
    pub fn may_reorder(&self) -> bool {
        self.raw().video_delay > 0
    }

    /// It is 0 if no packet of the audio has been seen.
    pub fn sample_rate(&self) -> i32 {
        self.raw().sample_rate
    }

    pub fn channels(&self) -> i32 {
        #[cfg(ffmpeg_7_0)]
        return self.raw().ch_layout.nb_channels;
        #[cfg(not(ffmpeg_7_0))]
        self.raw().channels
    }

    /// The exact length of a packet of audio, if the codec tells it.
    pub fn packet_duration(&self, packet: &Packet) -> Option<Nanos> {
        let raw = std::ptr::from_ref(self.raw()).cast_mut();
        let samples = unsafe { ffi::av_get_audio_frame_duration2(raw, packet.data.len() as _) };
        let rate = self.sample_rate();
        (samples > 0 && rate > 0).then(|| Nanos::from(samples) * super::SECOND / Nanos::from(rate))
    }

    pub fn tag(&self, key: &str) -> Option<&str> {
        self.tags.iter().find(|(own, _)| own.eq_ignore_ascii_case(key)).map(|(_, it)| it.as_str())
    }

    pub(super) fn side(&self, kind: ffi::AVPacketSideDataType) -> Option<&[u8]> {
        self.side_data.iter().find(|side| side.kind() == kind).map(|side| side.bytes.as_slice())
    }

    /// The part of the display matrix that turns and mirrors, row by row.
    pub fn display_matrix(&self) -> Option<[i32; 4]> {
        self.side(AV_PKT_DATA_DISPLAYMATRIX).and_then(display_matrix)
    }

    /// The pixels that the container hides at the top, bottom, left and right.
    pub fn cropping(&self) -> Option<[u32; 4]> {
        #[cfg(ffmpeg_7_1)]
        return bytemuck::try_pod_read_unaligned(self.side(AV_PKT_DATA_FRAME_CROPPING)?).ok();
        #[cfg(not(ffmpeg_7_1))]
        None
    }

    /// Takes over what `source` says of its picture's meaning, if `is_held` agrees. That is asked
    /// with the name of each thing, and the names of the muxers that can write it.
    pub fn inherit(&mut self, source: &Self, mut is_held: impl FnMut(&str, &str) -> bool) {
        for side in &source.side_data {
            let (name, muxers) = match side.kind() {
                AV_PKT_DATA_SPHERICAL => ("the spherical projection", "mp4 matroska webm"),
                AV_PKT_DATA_STEREO3D => ("the stereoscopic layout", "mp4 matroska webm"),
                AV_PKT_DATA_ICC_PROFILE => ("the ICC profile", "mp4 mov"),
                AV_PKT_DATA_DOVI_CONF => ("the Dolby Vision metadata", ""),
                _ => continue,
            };
            if is_held(name, muxers) {
                self.side_data.push(side.clone());
            }
        }
    }

    pub(super) fn open_decoder(
        &self,
        codec: Option<ffmpeg::Codec>,
        options: &[(&str, String)],
        hardware: Option<&super::Hardware>,
    ) -> Result<ffmpeg::decoder::Opened> {
        let codec = codec.or_else(|| ffmpeg::decoder::find(self.parameters.0.id()));
        let codec = codec.with_context(|| format!("FFmpeg has no decoder for {}", self.codec()))?;
        let mut decoder = ffmpeg::codec::Context::new_with_codec(codec).decoder();
        check(unsafe { ffi::avcodec_parameters_to_context(decoder.as_mut_ptr(), self.raw()) })?;
        if let Some(hardware) = hardware {
            unsafe { (*decoder.as_mut_ptr()).hw_device_ctx = ffi::av_buffer_ref(hardware.context) };
        }
        decoder.set_packet_time_base(super::NANOSECONDS);
        log::explained(|| decoder.open_as_with(codec, super::dictionary(options)))
    }
}

pub(super) fn display_matrix(bytes: &[u8]) -> Option<[i32; 4]> {
    let matrix: [i32; 9] = bytemuck::try_pod_read_unaligned(bytes).ok()?;
    Some([matrix[0], matrix[1], matrix[3], matrix[4]])
}

pub(super) fn descriptor(codec: &str) -> Option<&'static ffi::AVCodecDescriptor> {
    unsafe { ffi::avcodec_descriptor_get_by_name(c_string(codec).as_ptr()).as_ref() }
}

/// FFmpeg's name for what one of its encoders makes.
pub fn encoders_codec(encoder: &str) -> Option<String> {
    ffmpeg::encoder::find_by_name(encoder).map(|encoder| encoder.id().name().into())
}

fn describe(info: &VideoInfo, raw: &mut ffi::AVCodecParameters) {
    use ffi::{AVColorRange::*, AVFieldOrder::*};
    let tags = info.colorimetry();
    (raw.width, raw.height) = (info.width() as i32, info.height() as i32);
    raw.format = ffi::AVPixelFormat::from(pixel_format(info.name())) as i32;
    raw.sample_aspect_ratio = rational(info.par()).into();
    let is_full = tags.range() == VideoColorRange::Range0_255;
    raw.color_range = if is_full { AVCOL_RANGE_JPEG } else { AVCOL_RANGE_MPEG };
    // Both libraries use the numbers of ITU-T H.273, and FFmpeg has every one that GStreamer has.
    unsafe {
        (&raw mut raw.color_space).cast::<u32>().write(tags.matrix().to_iso());
        (&raw mut raw.color_primaries).cast::<u32>().write(tags.primaries().to_iso());
        (&raw mut raw.color_trc).cast::<u32>().write(tags.transfer().to_iso());
    }
    let is_site =
        |name: &str| name.parse::<VideoChromaSite>().is_ok_and(|it| it == info.chroma_site());
    if let Some(&(location, _)) = CHROMA_SITES.iter().find(|(_, name)| is_site(name)) {
        raw.chroma_location = location;
    }
    raw.field_order = match info.field_order() {
        _ if !info.is_interlaced() => AV_FIELD_PROGRESSIVE,
        VideoFieldOrder::TopFieldFirst => AV_FIELD_TT,
        _ => AV_FIELD_BB,
    };
}

/// Returns the timecode that lies `offset` after `timecode`, or `None` if it does not suit `rate`.
pub fn shift_timecode(timecode: &str, rate: gst::Fraction, offset: Nanos) -> Option<String> {
    use ffmpeg::Rescale;
    let frames = offset.rescale(super::NANOSECONDS, rational(rate).invert()).try_into().ok()?;
    let (mut parsed, mut shifted) = (std::mem::MaybeUninit::zeroed(), [0; 32]);
    unsafe {
        let (parsed, timecode, rate) = (parsed.as_mut_ptr(), c_string(timecode), rational(rate));
        let no_log = std::ptr::null_mut();
        check(ffi::av_timecode_init_from_string(parsed, rate.into(), timecode.as_ptr(), no_log))
            .ok()?;
        Some(text(ffi::av_timecode_make_string(parsed, shifted.as_mut_ptr(), frames)))
    }
}
