//! The figures behind `--report`, `--stats-every` and the summary.

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use gst::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use crate::error::usage;

#[derive(Clone, Default)]
pub struct Reporting {
    /// Where the JSON report goes.
    pub file: Option<PathBuf>,
    pub stats_every: Option<Duration>,
}

impl Reporting {
    /// Refuses to replace anything but an earlier report, since a slip could name a video.
    pub fn check_file(&self) -> Result<()> {
        let has_data =
            |path: &&PathBuf| path.metadata().is_ok_and(|it| it.is_file() && it.len() > 0);
        let Some(path) = self.file.as_ref().filter(has_data) else { return Ok(()) };
        let read = |file| serde_json::from_reader::<_, Value>(BufReader::new(file)).ok();
        let old = File::open(path).ok().and_then(read);
        if old.is_some_and(|old| old["status"].is_string() && old["frames_in"].is_u64()) {
            return Ok(());
        }
        let path = path.display();
        Err(usage(format!(
            "the report would overwrite {path}, which is not a report: use another name"
        )))
    }
}

#[derive(Clone, Copy, Default, Serialize)]
pub struct Percentiles {
    pub p50: f64,
    pub p99: f64,
    pub max: f64,
}

/// What a pipeline's `clfilter`s have done: counts are summed, and times are the worst one's.
#[derive(Clone, Default, Serialize)]
pub struct FilterStats {
    pub device: Option<String>,
    pub frames_in: u64,
    pub frames_out: u64,
    pub frames_dropped: u64,
    pub latency_ms: Percentiles,
}

/// Every `clfilter` and `clmixer` in a bin, however deep.
pub fn filters_in(bin: &impl IsA<gst::Bin>) -> Vec<gst::Element> {
    loop {
        // The search fails if the bin changes under it.
        let search = |name| bin.upcast_ref().iterate_all_by_element_factory_name(name);
        if let Ok(found) = super::parts::FILTERS.into_iter().flat_map(search).collect() {
            return found;
        }
    }
}

impl FilterStats {
    pub fn of(filters: &[gst::Element]) -> Self {
        let all: Vec<gst::Structure> = filters.iter().map(|it| it.property("stats")).collect();
        let sum = |key| all.iter().filter_map(|stats| stats.get::<u64>(key).ok()).sum();
        let worst = |key| all.iter().filter_map(|stats| stats.get(key).ok()).fold(0.0, f64::max);
        let devices = all.iter().filter_map(|stats| stats.get::<String>("device").ok());
        Self {
            device: devices.into_iter().find(|name| !name.is_empty()),
            frames_in: sum("frames-in"),
            frames_out: sum("frames-out"),
            frames_dropped: sum("frames-dropped"),
            latency_ms: Percentiles {
                p50: worst("latency-p50"),
                p99: worst("latency-p99"),
                max: worst("latency-max"),
            },
        }
    }
}

#[derive(Clone, Copy, Default, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    #[default]
    Running,
    Done,
    Interrupted,
    Failed,
}

#[derive(Clone, Default, Serialize)]
pub struct Report {
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
    #[serde(flatten)]
    pub filter: FilterStats,
    /// Since the pipeline was started.
    pub seconds: f64,
    pub fps: f64,
    /// The keys that one kind of job adds.
    #[serde(flatten)]
    pub extra: Map<String, Value>,
}

impl Report {
    pub fn new(filter: FilterStats, elapsed: Duration) -> Self {
        let seconds = elapsed.as_secs_f64();
        let fps = if seconds > 0.0 { filter.frames_out as f64 / seconds } else { 0.0 };
        Self { filter, seconds, fps, ..Self::default() }
    }
}
