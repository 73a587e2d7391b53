//! `doctor`: checks the GStreamer elements that we need, and the filters on a device.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::harness::{self, Coverage};
use crate::device::Device;
use crate::element;
use crate::filters::Filter;
use crate::job::{install_hint, is_installed};
use crate::plan::Dialect;

/// No job runs without these elements.
const REQUIRED: &str = "appsink appsrc capsfilter decodebin fakesink filesrc identity multiqueue \
    parsebin queue tee videoconvert videoscale";

/// What each of the other elements is for.
const OPTIONAL: &[(&str, &str)] = &[
    ("H.264", "h264parse avdec_h264 x264enc"),
    ("HEVC", "h265parse avdec_h265 x265enc"),
    ("VP9", "vp9dec vp9enc"),
    ("AV1", "av1parse av1dec av1enc"),
    ("MP4 and MOV", "qtdemux mp4mux qtmux"),
    ("Matroska and WebM", "matroskademux matroskamux webmmux"),
    ("MPEG-TS", "tsdemux mpegtsmux"),
    ("audio conversion", "audioconvert audioresample aacparse avenc_aac opusenc"),
    ("cameras", "v4l2src v4l2sink jpegdec"),
    ("the test pattern", "videotestsrc"),
    ("display", "ximagesink"),
    (
        "network streams",
        "rtspsrc srtsrc srtsink udpsrc udpsink souphttpsrc flvmux rtmp2sink hlssink2",
    ),
];

pub struct Finding {
    pub subject: String,
    pub verdict: Verdict,
}

pub enum Verdict {
    Good(String),
    /// Only some jobs will fail.
    Lacking(String),
    Broken(String),
}

pub fn check_gstreamer() -> Result<Vec<Finding>> {
    element::register()?;
    let check = |subject: &str, names: &str, if_missing: fn(String) -> Verdict| {
        let missing = names.split(' ').filter(|name| !is_installed(name));
        let advice: Vec<_> =
            missing.map(|name| format!("`{name}` is missing. {}", install_hint(name))).collect();
        let verdict = if advice.is_empty() {
            Verdict::Good(String::new())
        } else {
            if_missing(advice.join("\n"))
        };
        Finding { subject: subject.to_owned(), verdict }
    };
    let required = check(&gst::version_string(), REQUIRED, Verdict::Broken);
    let optional = OPTIONAL.iter().map(|(purpose, names)| check(purpose, names, Verdict::Lacking));
    Ok([required].into_iter().chain(optional).collect())
}

/// Compares each filter with its reference, and tells `found` as each ends, in no fixed order.
pub fn check_filters(
    device: &Device,
    filters: &[&Filter],
    dialects: &[Dialect],
    coverage: Coverage,
    found: impl Fn(Finding) + Sync,
) -> Result<()> {
    for dialect in dialects {
        let name = &device.info().name;
        ensure!(device.dialects().contains(dialect), "{name} cannot run the {dialect} dialect");
    }
    let check = |filter: &&Filter| {
        let verdict = match harness::check(filter, device, dialects, coverage) {
            Ok(cases) => Verdict::Good(format!("{cases} cases")),
            Err(error) => Verdict::Broken(format!("{error:#}")),
        };
        found(Finding { subject: filter.name.to_owned(), verdict });
    };
    filters.iter().par_bridge().for_each(check);
    Ok(())
}
