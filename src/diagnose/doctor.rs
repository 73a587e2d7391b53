//! `doctor`: checks the GStreamer elements that we need, and the filters on a device.

use std::path::Path;

use anyhow::Result;
use rayon::prelude::*;

use crate::device::Device;
use crate::element;
use crate::error::usage;
use crate::filters::Filter;
use crate::harness::{self, Coverage, ModelCase};
use crate::job::{hardware_trials, install_hint, is_installed};
use crate::neural::Model;
use crate::plan::Dialect;

/// No job runs without these elements.
const REQUIRED: &str = "appsink appsrc capsfilter fakesink identity videoconvert videoscale";

/// What each of the other elements is for.
const OPTIONAL: &[(&str, &str)] = &[
    ("H.264", "h264parse avdec_h264 x264enc"),
    ("HEVC", "h265parse avdec_h265 x265enc"),
    ("video of an odd size", "videocrop"),
    ("cameras", "v4l2src v4l2sink decodebin jpegdec"),
    ("the test pattern", "videotestsrc"),
    ("display", "ximagesink"),
    (
        "network streams",
        "rtspsrc srtsrc srtsink udpsrc udpsink rtmp2sink tsdemux audioconvert audioresample",
    ),
    ("the RTSP server", "rtpbin rtph264pay rtph265pay rtpmp4gpay rtpopuspay"),
    ("snapshots and the web preview", "jpegenc pngenc"),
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
    let hardware = hardware_trials()?.into_iter().map(|(subject, trial)| {
        let detail =
            trial.map_or_else(|error| format!("passed over: {error:#}"), |()| "it encodes".into());
        Finding { subject, verdict: Verdict::Good(detail) }
    });
    Ok([required].into_iter().chain(optional).chain(hardware).collect())
}

/// Compares each filter with its reference, and tells `found` as each ends, in no fixed order.
pub fn check_filters(
    device: &Device,
    filters: &[&Filter],
    dialects: &[Dialect],
    coverage: Coverage,
    found: impl Fn(Finding) + Sync,
) {
    let check = |filter: &&Filter| {
        let verdict = match harness::check(filter, device, dialects, coverage) {
            Ok(cases) => Verdict::Good(format!("{cases} cases")),
            Err(error) => Verdict::Broken(format!("{error:#}")),
        };
        found(Finding { subject: filter.name.to_owned(), verdict });
    };
    filters.iter().par_bridge().for_each(check);
}

/// Compares a model's outputs with those in the folder `test_data`, or else with the reference's.
pub fn check_model(
    device: &Device,
    (path, test_data): (&Path, Option<&Path>),
    dialects: &[Dialect],
    found: impl Fn(Finding),
) -> Result<()> {
    let case = Model::read(path).and_then(|model| match test_data {
        Some(folder) => ModelCase::recorded(&model, folder),
        None => ModelCase::seeded(&model),
    });
    let case = case.map_err(|error| usage(format!("{error:#}")))?;
    let outputs = case.graph().outputs.iter().flat_map(|it| &it.parts).map(ToString::to_string);
    let shapes = format!("{} to {}", case.graph().shape(0), Vec::from_iter(outputs).join("; "));
    found(Finding { subject: path.display().to_string(), verdict: Verdict::Good(shapes) });
    let judge = |subject: String, outcome: Result<f32>| {
        let verdict = match outcome {
            Ok(error) => Verdict::Good(format!("the largest error is {error:.1e}")),
            Err(error) => Verdict::Broken(format!("{error:#}")),
        };
        found(Finding { subject, verdict });
    };
    for &dialect in dialects {
        judge(format!("{dialect} kernels"), case.check(&device.imitating(dialect)));
    }
    if test_data.is_some() {
        judge("scalar reference".into(), case.check_reference());
    }
    Ok(())
}
