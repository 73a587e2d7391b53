//! Filters that report on a video, and leave its picture alone.

pub mod change;
pub mod compare;
mod cropdetect;
mod quality;
mod scdet;
mod showinfo;
mod stretches;

use std::path::PathBuf;

use super::{Filter, Picture};
use crate::format::Moment;
use crate::param::Param;
use crate::plan::{
    DEFAULT_RATE, Detector, Edit, FrameSet, Length, Pace, Pacer, Pull, Queue, ReportFields,
    frames_time,
};

pub static FILTERS: &[&Filter] = &[
    &stretches::BLACKDETECT,
    &cropdetect::CROPDETECT,
    &stretches::FREEZEDETECT,
    &quality::PSNR,
    &scdet::SCDET,
    &showinfo::SHOWINFO,
    &quality::SSIM,
];

pub const FILE: Param<Option<PathBuf>> =
    Param::output_file("file", "Where to write each report as a line of JSON");

/// Makes a report's fields from the inside of a JSON object.
macro_rules! fields {
    ($($inside:tt)*) => {{
        let serde_json::Value::Object(fields) = serde_json::json!({ $($inside)* }) else {
            unreachable!("braces make an object")
        };
        fields
    }};
}
pub(super) use fields;

/// Returns a pace that keeps the frames whose measure of this name is true.
pub fn keep_if(measure: &'static str, length: Length) -> Pace {
    Pace::new(KeepIf(measure), Edit::Thin).lasting(length.map(|_| None))
}

#[derive(Clone, Debug)]
struct KeepIf(&'static str);

impl Pacer for KeepIf {
    fn next(&mut self, inputs: &mut [Queue]) -> Pull<FrameSet> {
        while let Some(mut set) = inputs[0].take()? {
            if set.measures()?[self.0] == true {
                return Ok(Some(set));
            }
        }
        Ok(None)
    }
}

/// A frame's time. Frames without one count as coming at the default rate.
fn time_of(moment: &Moment) -> i64 {
    moment.timing.pts.unwrap_or_else(|| frames_time(moment.number as i64, DEFAULT_RATE))
}

/// A time in seconds, to the microsecond.
fn seconds(time: i64) -> f64 {
    (time as f64 / 1e3).round() / 1e6
}

/// For the references: the reports of a detector that gets `measure(index)` for each frame of a clip.
pub fn reports_on<D: Detector, T: bytemuck::Pod>(
    clip: &[Picture],
    detector: D,
    mut measure: impl FnMut(usize) -> Vec<T>,
) -> Vec<ReportFields> {
    let mut memory = D::Memory::default();
    let mut reports = Vec::from_iter(clip.iter().enumerate().map(|(index, picture)| {
        detector.frame(&mut memory, bytemuck::cast_slice(&measure(index)), &picture.moment)
    }));
    reports.push(detector.end(memory));
    reports.retain(|report| !report.is_empty());
    reports
}
