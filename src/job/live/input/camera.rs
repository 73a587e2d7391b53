//! Finding cameras, and setting one to a mode.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gst::prelude::*;

use super::mode::{self, Mode, Wanted};
use crate::job::{parts, session};

pub struct Camera {
    pub path: PathBuf,
    pub name: String,
    /// A line for each size, with its formats and their rates.
    pub modes: Vec<String>,
}

/// The V4L2 devices that give video we can decode, in the order of their numbers.
pub fn cameras() -> Result<Vec<Camera>> {
    gst::init().context("cannot start GStreamer")?;
    let provider = gst::DeviceProviderFactory::by_name("v4l2deviceprovider");
    let provider = provider
        .with_context(|| format!("cannot look for cameras. {}", parts::install_hint("v4l2src")))?;
    let describe = |device: &gst::Device| {
        let path = device.properties()?.get::<String>("device.path").ok()?.into();
        let modes = mode::summary(&device.caps()?);
        (device.has_classes("Video/Source") && !modes.is_empty()).then(|| Camera {
            path,
            name: device.display_name().into(),
            modes,
        })
    };
    let mut cameras: Vec<_> = provider.devices().iter().filter_map(describe).collect();
    cameras.sort_by_key(|camera| (camera.path.as_os_str().len(), camera.path.clone()));
    Ok(cameras)
}

/// The first camera that is not among `taken`.
pub fn first_except(taken: &[&Path]) -> Result<PathBuf> {
    let mut paths = cameras()?.into_iter().map(|camera| camera.path);
    paths.find(|path| !taken.contains(&path.as_path())).context(
        "no camera was found. Check that one is plugged in, and that you are in the `video` \
         group; `-i test` gives a pattern to try things on",
    )
}

pub fn device(path: &Path) -> Result<gst::Element> {
    if !path.exists() {
        bail!("there is no such device; `clstream devices` lists the cameras");
    }
    parts::make_with("v4l2src", &[("device", &path.to_string_lossy())])
}

/// Opens `camera` in `pipeline`, and holds it to its best mode. Gives that, and the element that
/// its frames come from.
pub fn open(
    pipeline: &gst::Pipeline,
    camera: &gst::Element,
    wanted: Wanted,
) -> Result<(Mode, gst::Element)> {
    pipeline.add(camera)?;
    session::set_state(pipeline, gst::State::Ready)?;
    let mode = mode::choose(&parts::pad(camera, "src")?.query_caps(None), wanted)?;
    let filter = parts::caps_filter(&mode.caps)?;
    pipeline.add(&filter)?;
    camera.link(&filter)?;
    Ok((mode, filter))
}
