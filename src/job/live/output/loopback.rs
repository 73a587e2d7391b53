//! A v4l2loopback device, which other programs see as a camera.

use std::path::Path;

use anyhow::{Result, ensure};
use gst::prelude::*;
use gst_video::{VideoFormat, VideoInfo};

use crate::job::encode::{delivery, picture};
use crate::job::{Observer, parts};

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
    let mut row = fitted(caps, device, observer)?;
    // The module has too few buffers to lend any to the elements before it.
    row.push(parts::make_with("identity", &[("drop-allocation", "true")])?);
    row.push(sink);
    Ok(row)
}

/// Brings frames to what every program takes from a webcam: YUY2, of an even size.
fn fitted(
    caps: &gst::Caps,
    device: Option<&str>,
    observer: &dyn Observer,
) -> Result<Vec<gst::Element>> {
    let mut row = vec![delivery::element(device, |_| VideoFormat::Yuy2)?];
    let (cropper, _) = picture::even_cropper(&VideoInfo::from_caps(caps)?, "a camera", observer)?;
    row.extend(cropper);
    Ok(row)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::job::live::tests::Notes;

    #[test]
    fn a_virtual_camera_gets_yuy2_of_an_even_size() {
        gst::init().unwrap();
        let caps = "video/x-raw,format=NV12,width=853,height=481,framerate=30/1".parse().unwrap();
        let (notes, pipeline) = (Notes::default(), gst::Pipeline::new());
        let mut row =
            vec![parts::make("videotestsrc").unwrap(), parts::caps_filter(&caps).unwrap()];
        row.extend(fitted(&caps, None, &notes).unwrap());
        let sink = gst_app::AppSink::builder().build();
        row.push(sink.clone().upcast());
        parts::add_row(&pipeline, &row).unwrap();
        pipeline.set_state(gst::State::Paused).unwrap();
        let shown = VideoInfo::from_caps(sink.pull_preroll().unwrap().caps().unwrap()).unwrap();
        pipeline.set_state(gst::State::Null).unwrap();
        assert_eq!((shown.format(), shown.width(), shown.height()), (VideoFormat::Yuy2, 852, 480));
        assert!(notes.text().contains("853x481 is cropped to 852x480"));
    }
}
