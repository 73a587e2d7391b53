//! Decoding video into GStreamer's buffers, in a pixel format that the filters take.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use ffmpeg::ffi::{AVColorRange::*, AVColorSpace::*};
use ffmpeg::frame::{Video as Picture, side_data::Type as Side};
use gst_video::VideoBufferFlags;
use gst_video::prelude::*;

use super::colour::{add_hdr, colorimetry};
use super::frame_store::{FrameStore, Storing};
use super::pixels::{CHROMA_SITES, is_full_range};
use super::track::display_matrix;
use super::{Nanos, Packet, Track, fraction, hardware};
use crate::format::{self, Family, PictureType, PixelFormat};
use crate::sync::CORES;

pub struct Decoded {
    pub buffer: gst::Buffer,
    pub caps: gst::Caps,
    pub time: Option<Nanos>,
    /// How many more fields than two the frame is shown for, as in 3:2 pulldown.
    pub extra_fields: u32,
}

/// How a decoder does its work.
#[derive(Clone, Copy, PartialEq)]
pub enum Threading {
    /// On the store's hardware.
    Hardware,
    /// Threads that each take a whole frame are the fastest, but delay the stream.
    Frames,
    Slices,
}

pub struct VideoDecoder {
    decoder: ffmpeg::decoder::Opened,
    store: Arc<FrameStore>,
    pub is_hardware: bool,
    /// How frames like the latest are stored.
    storing: Option<Storing>,
    pub findings: Findings,
    /// Hardware's frames are given out this many at a time, since each wait for them costs CPU
    /// time and lets the hardware run dry. The decoder must stay on its thread while any are held.
    pub batch: usize,
    held: Vec<Decoded>,
    /// How many frames the packets so far are still to give.
    owed: usize,
    is_drained: bool,
    /// The size that the container states.
    size: (i32, i32),
}

/// What a decoder has found out, apart from the frames.
#[derive(Clone, Default)]
pub struct Findings {
    /// The packets that could not be decoded, and the frames in which errors were concealed.
    pub errors: u64,
    pub concealed: u64,
    /// What the frames have had, and the filters do not keep.
    pub losses: std::collections::BTreeSet<String>,
    /// The display matrix of the first frame that had one.
    pub display_matrix: Option<[i32; 4]>,
}

impl Findings {
    /// Adds those of the decoder that came next.
    pub fn extend(&mut self, later: &Self) {
        self.errors += later.errors;
        self.concealed += later.concealed;
        self.losses.extend(later.losses.iter().cloned());
        self.display_matrix = self.display_matrix.or(later.display_matrix);
    }
}

impl VideoDecoder {
    pub fn open(track: &Track, store: &Arc<FrameStore>, threading: Threading) -> Result<Self> {
        let hardware = store.hardware.filter(|_| threading == Threading::Hardware);
        let name = match track.codec().as_str() {
            // The decoder with the codec's own name is the one that can drive hardware.
            own if hardware.is_some() => own.into(),
            // FFmpeg's own VP8 and VP9 decoders ignore WebM's alpha.
            "vp8" if track.tag("alpha_mode") == Some("1") => "libvpx".into(),
            "vp9" if track.tag("alpha_mode") == Some("1") => "libvpx-vp9".into(),
            _ => String::new(),
        };
        let (threads, kind) = match threading {
            Threading::Hardware => ("1", "slice"),
            // "auto" is one thread more than there are cores. Threads wait for each other's
            // reference frames, so with that few, two cores are idle for a tenth of the time.
            Threading::Frames if (2..7).contains(&*CORES) => ("8", "slice+frame"),
            Threading::Frames => ("auto", "slice+frame"),
            Threading::Slices => ("auto", "slice"),
        };
        let options = [("threads", threads.into()), ("thread_type", kind.into())];
        Ok(Self {
            decoder: track.open_decoder(
                ffmpeg::decoder::find_by_name(&name),
                &options,
                hardware,
            )?,
            store: store.clone(),
            is_hardware: hardware.is_some(),
            storing: None,
            findings: Findings::default(),
            batch: 1,
            held: Vec::new(),
            owed: 0,
            is_drained: false,
            size: track.size(),
        })
    }

    /// The CPU time that software takes for a key frame, or `None` if the packet holds none.
    pub fn trial(track: &Track, packet: &Packet) -> Option<Duration> {
        let mut decoder = track.open_decoder(None, &[("threads", "1".into())], None).ok()?;
        let start = cpu_time::ThreadTime::now();
        let packet = Packet { is_hidden: false, ..packet.clone() };
        let frames =
            [Some(&packet), None].map(|it| super::decode::<Picture>(&mut decoder, it, &mut 0));
        frames.iter().any(|frames| !frames.is_empty()).then(|| start.elapsed())
    }

    /// The name that GStreamer has for the same software, or one like `nvdec_h264`.
    pub fn name(&self) -> String {
        let name = self.decoder.codec().map(|codec| codec.name().replace("hevc", "h265"));
        let hardware = self.store.hardware.filter(|_| self.is_hardware);
        format!("{}_{}", hardware.map_or("avdec", |it| it.name), name.unwrap_or_default())
    }

    /// The frame rate that the bitstream states.
    pub fn rate(&self) -> Option<gst::Fraction> {
        self.decoder.frame_rate().and_then(fraction)
    }

    /// Forgets the packets so far, after a seek.
    pub fn flush(&mut self) {
        self.decoder.flush();
        (self.owed, self.is_drained) = (0, false);
    }

    /// Makes a decoder that has given all its frames ready for another key frame.
    pub fn resume(&mut self, is_open: bool) {
        if is_open || self.is_drained {
            self.flush();
        }
    }

    /// Returns the frames that are still due, by repeating a closed key frame unseen. After a drain
    /// or a flush, libavcodec would start H.264's hardware session again, which stalls the others.
    pub fn push_out(&mut self, key_frame: &Packet) -> Result<Vec<Decoded>> {
        const MAX_DELAY: usize = 16;
        let filler = Packet { pts: None, dts: None, is_hidden: true, ..key_frame.clone() };
        for _ in 0..MAX_DELAY {
            if self.owed > 0 {
                self.send(Some(&filler))?;
            }
        }
        if self.owed > 0 { self.decode(None) } else { self.release() }
    }

    /// Decodes a packet, or the end, and returns the frames that are ready. Software goes on past
    /// damage, and hardware fails at anything that it might decode in another way.
    pub fn decode(&mut self, packet: Option<&Packet>) -> Result<Vec<Decoded>> {
        self.send(packet)?;
        let waits = self.is_hardware && packet.is_some() && self.held.len() < self.batch;
        if waits { Ok(Vec::new()) } else { self.release() }
    }

    fn send(&mut self, packet: Option<&Packet>) -> Result<()> {
        let pictures: Vec<Picture> =
            super::decode(&mut self.decoder, packet, &mut self.findings.errors);
        ensure!(!self.is_hardware || self.findings.errors == 0, "it has refused a frame");
        let is_shown = packet.is_some_and(|packet| !packet.is_hidden);
        self.owed = (self.owed + usize::from(is_shown)).saturating_sub(pictures.len());
        self.is_drained |= packet.is_none();
        for picture in pictures {
            let frame = self.convert(&picture)?;
            self.held.push(frame);
        }
        Ok(())
    }

    fn release(&mut self) -> Result<Vec<Decoded>> {
        if self.is_hardware {
            self.store.synchronize()?;
        }
        Ok(std::mem::take(&mut self.held))
    }

    fn convert(&mut self, picture: &Picture) -> Result<Decoded> {
        let format = match self.decoder.id() {
            _ if self.is_hardware => hardware::format_of(picture, self.size)?,
            ffmpeg::codec::Id::GIF => PixelFormat::RGBA,
            _ => self.store.format_for(picture)?,
        };
        let depth =
            picture.format().descriptor().map_or(0, |it| unsafe { (*it.as_ptr()).comp[0].depth });
        if depth as u32 > format.depth {
            let loss = format!("{depth}-bit video is filtered at {} bits", format.depth);
            self.findings.losses.insert(loss);
        }
        format::VideoInfo::new(format, picture.width() as usize, picture.height() as usize)
            .check_size()?;
        let caps = Self::caps(picture, format);
        self.storing.take_if(|storing| !storing.suits(picture, &caps));
        let storing = match &mut self.storing {
            Some(storing) => storing,
            unset => unset.insert(self.store.storing(picture, &caps)?),
        };
        let mut buffer = storing.store(picture)?;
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
            self.findings.losses.insert("the HDR10+ metadata is left out".into());
        }
        let matrix =
            picture.side_data(Side::DisplayMatrix).and_then(|it| display_matrix(it.data()));
        self.findings.display_matrix = self.findings.display_matrix.or(matrix);
        self.findings.concealed += u64::from(picture.is_corrupt() || picture.has_decode_errors());
        let extra_fields = picture.repeat().clamp(0.0, 4.0) as u32;
        Ok(Decoded { buffer, caps, time: picture.timestamp(), extra_fields })
    }

    fn caps(picture: &Picture, format: PixelFormat) -> gst::Caps {
        let raw = unsafe { &*picture.as_ptr() };
        let (range, matrix) = match format.family {
            Family::Rgb => (AVCOL_RANGE_JPEG, AVCOL_SPC_RGB),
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

impl Drop for VideoDecoder {
    /// The memory of frames that are held must not be used again while copies into it are under way.
    fn drop(&mut self) {
        let _ = self.is_hardware.then(|| self.store.synchronize());
    }
}
