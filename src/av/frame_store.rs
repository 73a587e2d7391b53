//! Where decoded pictures go: into the memory that the filters' device reads fastest.

use std::sync::{Arc, Mutex};

use anyhow::Result;
use ffmpeg::format::Pixel;
use ffmpeg::frame::Video as Picture;
use ffmpeg::software::scaling;
use gst_video::{VideoFormat, VideoFrameRef, VideoInfo};

use super::cuda::{Cuda, SharedFrames};
use super::{Hardware, hardware, pixels};
use crate::device::{Device, Surfaces};
use crate::element::{FramePool, surface_buffer};
use crate::format::PixelFormat;
use crate::sync::lock;

/// All the decoders of one track share it. Beside hardware, software gives the hardware's pixel
/// format, and on a discrete device its frames go there at once. So either can decode any part.
pub struct FrameStore {
    device: Device,
    pub hardware: Option<&'static Hardware>,
    latest: Mutex<Option<Arc<Pools>>>,
}

/// The memory for frames of one format and size.
struct Pools {
    info: VideoInfo,
    host: FramePool,
    surfaces: Arc<Surfaces>,
    shared: Option<SharedFrames>,
}

/// How one decoder stores pictures of one kind.
pub struct Storing {
    caps: gst::Caps,
    pixel: Pixel,
    pools: Arc<Pools>,
    way: Way,
    uploads: bool,
}

// A converter may be used on any thread, by one at a time.
unsafe impl Send for Storing {}

enum Way {
    /// A CPU reads the picture where it lies.
    Share,
    Copy(Option<scaling::Context>),
    Interleave,
    /// To AYUV64, from planes of this depth.
    Pack(u32),
    FromHardware,
}

impl FrameStore {
    pub fn new(device: Device, hardware: Option<&'static Hardware>) -> Arc<Self> {
        Arc::new(Self { device, hardware, latest: Mutex::default() })
    }

    /// The size of the device's memory, if that is where the frames wait.
    pub fn device_memory(&self) -> Option<u64> {
        (self.hardware.is_some() && self.device.is_discrete())
            .then(|| self.device.info().memory_bytes)
    }

    /// Waits until the hardware's frames that this thread has stored may be read.
    pub(super) fn synchronize(&self) -> Result<()> {
        let cuda = self.hardware.and_then(|hardware| hardware.cuda_of(&self.device));
        cuda.map_or(Ok(()), Cuda::synchronize)
    }

    /// The format that a software decoder's picture is stored in.
    pub(super) fn format_for(&self, picture: &Picture) -> Result<PixelFormat> {
        self.interleaved(picture).map_or_else(|| pixels::format_for(picture), Ok)
    }

    fn interleaved(&self, picture: &Picture) -> Option<PixelFormat> {
        self.hardware.and(match picture.format() {
            Pixel::YUV420P | Pixel::YUVJ420P => Some(PixelFormat::NV12),
            Pixel::YUV420P10LE => Some(PixelFormat::P010),
            _ => None,
        })
    }

    pub(super) fn storing(&self, picture: &Picture, caps: &gst::Caps) -> Result<Storing> {
        let info = VideoInfo::from_caps(caps)?;
        let way = if !unsafe { (*picture.as_ptr()).hw_frames_ctx }.is_null() {
            Way::FromHardware
        } else if self.interleaved(picture).is_some() {
            Way::Interleave
        } else if picture.format() == Pixel::YUVA444P12LE {
            Way::Pack(12)
        } else if picture.format() == Pixel::YUVA444P16LE {
            Way::Pack(16)
        } else {
            match pixels::converter(picture, &info)? {
                None if !self.device.is_discrete() && !self.device.info().is_gpu => Way::Share,
                converter => Way::Copy(converter),
            }
        };
        let (pools, uploads) = (self.pools(caps, info)?, self.device_memory().is_some());
        Ok(Storing { caps: caps.clone(), pixel: picture.format(), pools, way, uploads })
    }

    fn pools(&self, caps: &gst::Caps, info: VideoInfo) -> Result<Arc<Pools>> {
        let shape = |info: &VideoInfo| (info.format(), info.width(), info.height());
        let mut latest = lock(&self.latest);
        if let Some(pools) = latest.as_ref().filter(|pools| shape(&pools.info) == shape(&info)) {
            return Ok(pools.clone());
        }
        let (device, size) = (&self.device, info.size());
        // If the drivers cannot share memory, the frames go through the host.
        let cuda = self.hardware.and_then(|hardware| hardware.cuda_of(device));
        let shared = cuda.and_then(|cuda| SharedFrames::new(cuda, device, size).ok());
        let (host, surfaces) = (FramePool::new(device, caps)?, Surfaces::new(device, size));
        Ok(latest.insert(Arc::new(Pools { info, host, surfaces, shared })).clone())
    }
}

impl Storing {
    pub fn suits(&self, picture: &Picture, caps: &gst::Caps) -> bool {
        self.pixel == picture.format() && self.caps == *caps
    }

    pub fn store(&mut self, picture: &Picture) -> Result<gst::Buffer> {
        let Pools { info, host, surfaces, shared } = &*self.pools;
        if let (Way::FromHardware, Some(shared)) = (&self.way, shared) {
            return Ok(surface_buffer(surfaces.wrap(shared.copy(picture, info)?)));
        }
        if let Some(buffer) =
            matches!(self.way, Way::Share).then(|| pixels::share(picture, info)).flatten()
        {
            return Ok(buffer);
        }
        let mut buffer = host.acquire()?;
        let frame = VideoFrameRef::from_buffer_ref_writable(buffer.make_mut(), info)?;
        match &mut self.way {
            Way::Share => pixels::copy(picture, None, frame),
            Way::Copy(converter) => pixels::copy(picture, converter.as_mut(), frame),
            Way::Interleave if info.format() == VideoFormat::Nv12 => {
                pixels::interleave(picture, frame, |sample: u8| sample)
            }
            Way::Interleave => pixels::interleave(picture, frame, |sample: u16| sample << 6),
            Way::Pack(depth) => pixels::pack_ayuv(picture, *depth, frame),
            Way::FromHardware => hardware::download(picture, frame),
        }?;
        if !self.uploads {
            return Ok(buffer);
        }
        Ok(surface_buffer(surfaces.upload(&buffer.map_readable()?)?))
    }
}
