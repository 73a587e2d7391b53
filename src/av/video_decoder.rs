//! Decoding video into GStreamer's buffers, in a pixel format that the filters take.

use anyhow::Result;
use ffmpeg::ffi::{AVColorRange::*, AVColorSpace::*};
use ffmpeg::frame::{Video as Picture, side_data::Type as Side};
use ffmpeg::software::scaling;
use ffmpeg::{color, format::Pixel};
use gst_video::prelude::*;
use gst_video::{VideoBufferFlags, VideoFrameRef, VideoInfo};

use super::colour::{add_hdr, colorimetry};
use super::pixels::{CHROMA_SITES, converter, copy, format_for, is_full_range, is_rgb};
use super::track::display_matrix;
use super::{Nanos, Packet, Track, fraction};
use crate::device::Device;
use crate::element::FramePool;
use crate::format::{self, Family, Matrix, PictureType, PixelFormat};

pub struct Decoded {
    pub buffer: gst::Buffer,
    pub caps: gst::Caps,
    pub time: Option<Nanos>,
    /// How many more fields than two the frame is shown for, as in 3:2 pulldown.
    pub extra_fields: u32,
}

pub struct VideoDecoder {
    decoder: ffmpeg::decoder::Opened,
    device: Device,
    /// The pool and the converter for the latest frame's caps and pixel format.
    stage: Option<(gst::Caps, Pixel, FramePool, Option<scaling::Context>)>,
    /// The packets that could not be decoded, and the frames in which errors were concealed.
    pub errors: u64,
    pub concealed: u64,
    /// What the frames have had, and the filters do not keep.
    pub losses: std::collections::BTreeSet<String>,
    /// The display matrix of the first frame that had one.
    pub display_matrix: Option<[i32; 4]>,
}

impl VideoDecoder {
    /// The frames are in the memory that `device` reads fastest. Threads that each take a whole
    /// frame are faster, but delay the stream.
    pub fn open(track: &Track, device: Device, is_live: bool) -> Result<Self> {
        // FFmpeg's own VP8 and VP9 decoders ignore WebM's alpha.
        let with_alpha = if track.codec() == "vp8" { "libvpx" } else { "libvpx-vp9" };
        let has_alpha = track.tag("alpha_mode") == Some("1") && track.codec().starts_with("vp");
        let codec = ffmpeg::decoder::find_by_name(with_alpha).filter(|_| has_alpha);
        let threading = if is_live { "slice" } else { "slice+frame" };
        let options = [("threads", "auto".into()), ("thread_type", threading.into())];
        Ok(Self {
            decoder: track.open_decoder(codec, &options)?,
            device,
            stage: None,
            errors: 0,
            concealed: 0,
            losses: Default::default(),
            display_matrix: None,
        })
    }

    /// The name that GStreamer has for the same decoder.
    pub fn name(&self) -> String {
        let name = self.decoder.codec().map(|codec| codec.name().replace("hevc", "h265"));
        format!("avdec_{}", name.unwrap_or_default())
    }

    /// The frame rate that the bitstream states.
    pub fn rate(&self) -> Option<gst::Fraction> {
        self.decoder.frame_rate().and_then(fraction)
    }

    /// Forgets the packets so far, after a seek.
    pub fn flush(&mut self) {
        self.decoder.flush();
    }

    /// Decodes a packet, or the end, and returns the frames that are ready.
    pub fn decode(&mut self, packet: Option<&Packet>) -> Result<Vec<Decoded>> {
        let pictures = super::decode(&mut self.decoder, packet, &mut self.errors);
        pictures.iter().map(|picture| self.convert(picture)).collect()
    }

    fn convert(&mut self, picture: &Picture) -> Result<Decoded> {
        let is_gif = self.decoder.id() == ffmpeg::codec::Id::GIF;
        let format = if is_gif { PixelFormat::RGBA } else { format_for(picture)? };
        let depth =
            picture.format().descriptor().map_or(0, |it| unsafe { (*it.as_ptr()).comp[0].depth });
        if depth as u32 > format.depth {
            self.losses.insert(format!("{depth}-bit video is filtered at {} bits", format.depth));
        }
        format::VideoInfo::new(format, picture.width() as usize, picture.height() as usize)
            .check_size()?;
        let caps = Self::caps(picture, format);
        let info = VideoInfo::from_caps(&caps)?;
        self.stage.take_if(|(known, pixel, ..)| (&*known, *pixel) != (&caps, picture.format()));
        let (.., pool, converter) = match &mut self.stage {
            Some(stage) => stage,
            unset => {
                let pool = FramePool::new(&self.device, &caps)?;
                unset.insert((caps.clone(), picture.format(), pool, converter(picture, &info)?))
            }
        };
        let mut buffer = pool.acquire()?;
        copy(
            picture,
            converter.as_mut(),
            VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), &info)?,
        )?;
        let mut flags = VideoBufferFlags::empty();
        flags.set(VideoBufferFlags::INTERLACED, picture.is_interlaced());
        flags.set(VideoBufferFlags::TFF, picture.is_interlaced() && picture.is_top_first());
        buffer.make_mut().set_video_flags(flags);
        buffer.make_mut().set_flags(crate::element::picture_type_flags(match picture.kind() {
            ffmpeg::picture::Type::B | ffmpeg::picture::Type::BI => PictureType::B,
            ffmpeg::picture::Type::I | ffmpeg::picture::Type::SI | ffmpeg::picture::Type::None => {
                PictureType::I
            }
            _ => PictureType::P,
        }));
        if let Some(captions) = picture.side_data(Side::A53CC).filter(|it| !it.data().is_empty()) {
            let kind = gst_video::VideoCaptionType::Cea708Raw;
            gst_video::VideoCaptionMeta::add(buffer.make_mut(), kind, captions.data());
        }
        if picture.side_data(Side::DYNAMIC_HDR_PLUS).is_some() {
            self.losses.insert("the HDR10+ metadata is left out".into());
        }
        let matrix =
            picture.side_data(Side::DisplayMatrix).and_then(|it| display_matrix(it.data()));
        self.display_matrix = self.display_matrix.or(matrix);
        self.concealed += u64::from(picture.is_corrupt() || picture.has_decode_errors());
        let extra_fields = picture.repeat().clamp(0.0, 4.0) as u32;
        Ok(Decoded { buffer, caps, time: picture.timestamp(), extra_fields })
    }

    fn caps(picture: &Picture, format: PixelFormat) -> gst::Caps {
        let raw = unsafe { &*picture.as_ptr() };
        let (range, matrix) = match format.family {
            Family::Rgb => (AVCOL_RANGE_JPEG, AVCOL_SPC_RGB),
            Family::Yuv if is_rgb(picture) => match Matrix::guess(picture.height() as usize) {
                _ if picture.color_primaries() == color::Primaries::BT2020 => {
                    (AVCOL_RANGE_MPEG, AVCOL_SPC_BT2020_NCL)
                }
                Matrix::Bt709 => (AVCOL_RANGE_MPEG, AVCOL_SPC_BT709),
                _ => (AVCOL_RANGE_MPEG, AVCOL_SPC_SMPTE170M),
            },
            _ if is_full_range(picture) => (AVCOL_RANGE_JPEG, raw.colorspace),
            _ => (raw.color_range, raw.colorspace),
        };
        let site = CHROMA_SITES.iter().find(|(location, _)| *location == raw.chroma_location);
        let mut caps = gst::Caps::builder("video/x-raw")
            .field("format", format.name)
            .field("width", raw.width)
            .field("height", raw.height)
            .field("pixel-aspect-ratio", fraction(picture.aspect_ratio()).unwrap_or(1.into()))
            .field("interlace-mode", if picture.is_interlaced() { "mixed" } else { "progressive" })
            .field("colorimetry", colorimetry(range, matrix, raw.color_trc, raw.color_primaries))
            .field_if_some(
                "chroma-site",
                site.filter(|_| format.subsampling != (1, 1)).map(|it| it.1),
            )
            .build();
        let [display, level] = [Side::MasteringDisplayMetadata, Side::ContentLightLevel]
            .map(|it| picture.side_data(it));
        add_hdr(
            &mut caps,
            display.as_ref().map(|it| it.data()),
            level.as_ref().map(|it| it.data()),
        );
        caps
    }
}
