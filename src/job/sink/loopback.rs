//! A v4l2loopback device, which other programs see as a camera.

use std::path::Path;

use anyhow::{Result, ensure};
use gst::prelude::*;
use gst_video::{VideoColorMatrix, VideoFormat, VideoInfo};

use crate::job::encode::{delivery, picture};
use crate::job::{Observer, fitting, parts};

pub const HINT: &str = "make a virtual camera with `sudo modprobe v4l2loopback exclusive_caps=1`; \
                        browsers need that option";

pub fn row(
    path: &Path,
    caps: &gst::Caps,
    device: Option<&str>,
    observer: &dyn Observer,
) -> Result<Vec<gst::Element>> {
    ensure!(path.exists(), "there is no such device");
    let sink = parts::unpaced_sink("v4l2sink")?;
    sink.set_property("device", &*path.to_string_lossy());
    // This is what every program takes from a webcam. The module says that any picture is sRGB in
    // limited-range BT.601, and the sink takes only what the module says.
    let mut row =
        Vec::from_iter(delivery::limiter(caps, Some((VideoColorMatrix::Bt601, "bt601")), device)?);
    row.push(delivery::element(device, |_| VideoFormat::Yuy2)?);
    let video = VideoInfo::from_caps(caps)?;
    row.extend(picture::even_cropper(&video, (true, true), "a camera", observer)?.0);
    if picture::is_hdr(&video) {
        observer
            .warning("a camera has no HDR tags, so it will look pale; add the filter `tonemap`");
    }
    let relabel = |caps: &mut gst::Caps| {
        picture::mark_progressive(caps);
        caps.make_mut().set("colorimetry", "2:4:7:1");
        caps.make_mut().set("pixel-aspect-ratio", gst::Fraction::from(1));
    };
    row.push(fitting::passage(|pad| parts::edit_caps(pad, relabel))?);
    // The module has too few buffers to lend any to the elements before it.
    row.push(parts::make_with("identity", &[("drop-allocation", "true")])?);
    row.push(sink);
    Ok(row)
}
