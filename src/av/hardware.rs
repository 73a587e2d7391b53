//! The hardware decoders that libavcodec can drive: NVDEC, or else VA-API.

use std::ptr::null_mut;
use std::sync::OnceLock;

use anyhow::{Context, Result, ensure};
use ffmpeg::ffi::{self, AVHWDeviceType::*};
use ffmpeg::format::Pixel;
use ffmpeg::frame::Video as Picture;
use gst_video::VideoFrameRef;
use gst_video::prelude::*;

use super::cuda::{Cuda, Driver};
use super::{Track, c_string, check, log};
use crate::device::Device;
use crate::format::PixelFormat;

/// VA-API's first device.
const RENDER_NODE: &str = "/dev/dri/renderD128";

/// It lasts as long as the process, and all inputs share it.
pub struct Hardware {
    pub name: &'static str,
    /// How many streams it decodes side by side at full speed.
    pub engines: usize,
    pub(super) context: *mut ffi::AVBufferRef,
    /// CUDA, and the UUID of its device.
    cuda: Option<(Cuda, [u8; 16])>,
}

// FFmpeg's device contexts may be used from any thread.
unsafe impl Send for Hardware {}
unsafe impl Sync for Hardware {}

impl Hardware {
    /// Whether a driver is installed, and the track is of a kind that every decoder must decode
    /// to the same bits. This starts no driver.
    pub fn may_suit(track: &Track) -> bool {
        let (width, height) = track.size();
        // NVDEC scales a picture of an odd size.
        (width | height) % 2 == 0
            && matches!(track.codec().as_str(), "h264" | "hevc" | "vp8" | "vp9" | "av1")
            && matches!(track.pixel_format().as_str(), "yuv420p" | "yuvj420p" | "yuv420p10le")
            && track.tag("alpha_mode").is_none()
            && (std::path::Path::new(RENDER_NODE).exists() || Driver::get().is_some())
    }

    /// Among several of NVIDIA's cards, it takes the one that `filter` opens.
    pub fn open(filter: impl Fn() -> Result<Device>) -> Option<&'static Self> {
        static OPEN: OnceLock<Option<Hardware>> = OnceLock::new();
        let open = || Self::nvdec(filter).or_else(|_| Self::vaapi());
        OPEN.get_or_init(|| open().ok()).as_ref()
    }

    fn nvdec(filter: impl Fn() -> Result<Device>) -> Result<Self> {
        let driver = Driver::get().context("NVIDIA's driver is not installed")?;
        let devices = driver.devices()?;
        let wanted = if devices.len() > 1 { filter()?.info().import_uuid } else { None };
        let ordinal = devices.iter().position(|&uuid| Some(uuid) == wanted).unwrap_or(0);
        let context = create(AV_HWDEVICE_TYPE_CUDA, &ordinal.to_string())?;
        let own = unsafe { (*(*context).data.cast::<ffi::AVHWDeviceContext>()).hwctx };
        let cuda = unsafe { driver.attach(ordinal, own) };
        let engines = cuda.engines()?.max(1);
        Ok(Self { name: "nvdec", engines, context, cuda: Some((cuda, devices[ordinal])) })
    }

    fn vaapi() -> Result<Self> {
        let context = create(AV_HWDEVICE_TYPE_VAAPI, RENDER_NODE)?;
        Ok(Self { name: "vaapi", engines: 1, context, cuda: None })
    }

    /// CUDA, if `device` is the card that decodes and can import its memory.
    pub(super) fn cuda_of(&self, device: &Device) -> Option<&Cuda> {
        let (cuda, uuid) = self.cuda.as_ref()?;
        (device.info().import_uuid == Some(*uuid)).then_some(cuda)
    }
}

fn create(kind: ffi::AVHWDeviceType, device: &str) -> Result<*mut ffi::AVBufferRef> {
    let (mut context, device) = (null_mut(), c_string(device));
    log::explained(|| unsafe {
        check(ffi::av_hwdevice_ctx_create(&mut context, kind, device.as_ptr(), null_mut(), 0))
    })?;
    Ok(context)
}

/// The layout of a hardware decoder's frame, in a track of this size.
pub fn format_of(picture: &Picture, size: (i32, i32)) -> Result<PixelFormat> {
    let raw = unsafe { &*picture.as_ptr() };
    // libavcodec goes on in software by itself, but on one thread.
    let frames = unsafe { raw.hw_frames_ctx.as_ref() }.context("it cannot decode such video")?;
    ensure!(raw.crop_left + raw.crop_top == 0, "it cannot crop such video");
    // VP9 may change size between key frames, and a new session lacks the pictures before.
    ensure!((raw.width, raw.height) == size, "the picture's size has changed");
    match Pixel::from(unsafe { (*frames.data.cast::<ffi::AVHWFramesContext>()).sw_format }) {
        Pixel::NV12 => Ok(PixelFormat::NV12),
        Pixel::P010LE => Ok(PixelFormat::P010),
        other => anyhow::bail!("it gives {other:?} frames"),
    }
}

/// Has the driver copy a hardware decoder's frame into host memory.
pub fn download(from: &Picture, mut to: VideoFrameRef<&mut gst::BufferRef>) -> Result<()> {
    let mut target = Picture::empty();
    let raw = unsafe { &mut *target.as_mut_ptr() };
    raw.format = ffi::AVPixelFormat::from(super::pixels::pixel_format(to.info().name())) as i32;
    (raw.width, raw.height) = (to.width() as i32, to.height() as i32);
    for plane in 0..2 {
        raw.linesize[plane] = to.plane_stride()[plane];
        raw.data[plane] = to.plane_data_mut(plane as u32)?.as_mut_ptr();
    }
    // FFmpeg would give memory of its own to a frame that owns none.
    raw.buf[0] = unsafe { ffi::av_buffer_alloc(1) };
    ensure!(!raw.buf[0].is_null(), "out of memory");
    log::explained(|| check(unsafe { ffi::av_hwframe_transfer_data(raw, from.as_ptr(), 0) }))
        .map(drop)
}
