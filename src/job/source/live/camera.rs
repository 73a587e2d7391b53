//! Finding cameras, and setting one to a mode.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gst::prelude::*;

use super::mode::{self, Mode, Wanted};
use crate::job::stream::Stream;
use crate::job::{Input, Job, Output, bus, parts};

const PATTERN_SIZE: (u32, u32) = (1280, 720);

pub struct Camera {
    pub path: PathBuf,
    pub name: String,
    /// A line for each size, with its formats and their rates.
    pub modes: Vec<String>,
    is_usb: bool,
}

/// The V4L2 devices that give video we can decode, in the order of their numbers.
pub fn cameras() -> Result<Vec<Camera>> {
    gst::init().context("cannot start GStreamer")?;
    let provider = gst::DeviceProviderFactory::by_name("v4l2deviceprovider");
    let provider = provider
        .with_context(|| format!("cannot look for cameras. {}", parts::install_hint("v4l2src")))?;
    let describe = |device: &gst::Device| {
        let path = device.properties()?.get::<String>("device.path").ok()?.into();
        let driver = device.properties()?.get::<String>("v4l2.device.driver");
        let modes = mode::summary(&device.caps()?);
        (device.has_classes("Video/Source") && !modes.is_empty()).then(|| Camera {
            path,
            name: device.display_name().into(),
            modes,
            is_usb: driver.is_ok_and(|driver| driver == "uvcvideo"),
        })
    };
    let mut cameras: Vec<_> = provider.devices().iter().filter_map(describe).collect();
    cameras.sort_by_key(|camera| (camera.path.as_os_str().len(), camera.path.clone()));
    Ok(cameras)
}

/// The devices to try for an input, in order.
pub fn candidates(Stream { job, input, .. }: &Stream) -> Result<Vec<PathBuf>> {
    let Input::Camera(named) = input else { return Ok(Vec::new()) };
    if let Some(path) = named {
        return Ok(vec![path.clone()]);
    }
    let mut cameras = cameras()?;
    // The nodes of an image signal processor are listed too, and give nothing by themselves.
    cameras.sort_by_key(|camera| !camera.is_usb);
    let mut paths = Vec::from_iter(cameras.into_iter().map(|camera| camera.path));
    // GStreamer finds cameras through udev, which a container may lack.
    if paths.is_empty() {
        paths.extend(Some(PathBuf::from("/dev/video0")).filter(|path| path.exists()));
    }
    paths.retain(|path| job.outputs().all(|it| *it != Output::VirtualCamera(path.clone())));
    ensure!(
        !paths.is_empty(),
        "no camera was found. Check that one is plugged in, and that you are in the `video` \
         group; `-i test` gives a pattern to try things on"
    );
    Ok(paths)
}

/// Opens a device, or else the test pattern, in `pipeline`, and holds it to its best mode. Returns
/// that mode, and the element that the frames come from.
pub fn open(
    pipeline: &gst::Pipeline,
    device: Option<&Path>,
    job: &Job,
) -> Result<(Mode, gst::Element)> {
    let mut wanted = Wanted { size: job.size, rate: job.rate };
    let (camera, formats) = if let Some(path) = device {
        ensure!(path.exists(), "there is no such device; `clstream devices` lists the cameras");
        (parts::make_with("v4l2src", &[("device", &path.to_string_lossy())])?, None)
    } else {
        wanted.size.get_or_insert(PATTERN_SIZE);
        let formats = gst_video::VideoCapsBuilder::new().format(gst_video::VideoFormat::I420);
        let formats = formats.pixel_aspect_ratio(1.into()).build();
        (parts::make_with("videotestsrc", &[("is-live", "true")])?, Some(formats))
    };
    pipeline.add(&camera)?;
    bus::set_state(pipeline, gst::State::Ready)?;
    let mode = mode::choose(&parts::pad(&camera, "src")?.query_caps(formats.as_ref()), wanted)?;
    let filter = parts::caps_filter(&mode.caps)?;
    pipeline.add(&filter)?;
    camera.link(&filter)?;
    Ok((mode, filter))
}
