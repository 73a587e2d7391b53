//! `clstream bench`: how fast a chain runs through the real element, and how fast it could.

mod feeder;
mod frames;
mod inlet;
mod passes;
mod programs;

use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use cpu_time::ProcessTime;
use serde::Serialize;

use self::feeder::BenchSource;
use self::frames::InputFrames;
use self::inlet::InputMemory;
pub use self::passes::Passes;
use crate::chain::{Chain, Media};
use crate::device::Device;
use crate::element;
use crate::filters::Aspect;
use crate::format::PixelFormat;
use crate::job::{ColourTags, Filtering, Observer, Percentiles};
use crate::plan::Plan;
use crate::stage::Latencies;

/// The frame rate that the timestamps state when frames are sent as fast as possible.
const NOMINAL_RATE: i32 = 30;

/// Fewer frames in flight than this leave the bus idle at times, which would flatter the filter.
const LIMIT_DEPTH: u32 = 3;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Measurement {
    /// The rate and CPU use with input in the element's own memory
    Pooled,
    /// The rate with input in ordinary memory
    Foreign,
    /// The rate and round trip of the transfers alone
    Limit,
    /// A frame's time in the element
    Latency,
    /// Each pass's time on the device
    Passes,
}

pub struct Bench {
    pub filtering: Filtering,
    pub size: (u32, u32),
    pub format: PixelFormat,
    pub colour: ColourTags,
    /// Raw frames to send in place of noise.
    pub frames: Option<PathBuf>,
    pub streams: u32,
    /// The rate of the live source that latency is measured with. Without one, each frame is sent
    /// when the last has left.
    pub pace: Option<gst::Fraction>,
    /// The duration of each measurement.
    pub time: Duration,
    pub measurements: Vec<Measurement>,
}

/// Rates count the frames that go in. What was not measured is left out.
#[derive(Default, Serialize)]
pub struct Results {
    pub device: String,
    pub chain: String,
    pub input: String,
    pub output: String,
    pub depth: u32,
    pub streams: u32,
    #[serde(flatten)]
    pub pooled: Option<Throughput>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub foreign_fps: Option<f64>,
    #[serde(flatten)]
    pub limit: Option<Limit>,
    #[serde(flatten)]
    pub delay: Option<LatencyResults>,
    #[serde(flatten)]
    pub passes: Option<Passes>,
}

#[derive(Serialize)]
pub struct Throughput {
    pub fps: f64,
    pub cpu_cores: f64,
    pub cpu_ms_per_frame: f64,
}

#[derive(Serialize)]
pub struct Limit {
    pub limit_fps: f64,
    pub round_trip_ms: f64,
}

#[derive(Serialize)]
pub struct LatencyResults {
    pub latency_ms: Percentiles,
    pub frames_dropped: u64,
}

impl Bench {
    pub fn run(&self, observer: &dyn Observer) -> Result<Results> {
        element::register()?;
        let caps = self.caps()?;
        let chain = Chain::parse(&self.filtering.chain)?;
        let plan = self.plan(&chain)?;
        plan.notices.iter().for_each(|notice| observer.notice(notice));
        let output_caps =
            plan.outputs.iter().map(|it| element::output_caps(&caps, &plan.input(), &it.info));
        let outputs =
            output_caps.map(|caps| element::layout_of(&caps?)).collect::<Result<Vec<_>>>()?;
        let input = element::layout_of(&caps)?;
        let frames = match &self.frames {
            Some(path) => InputFrames::read(path, input.size)?,
            None => InputFrames::noise(self.format, input.size),
        };
        let device = Device::open(self.filtering.device.as_deref())?;
        let warnings = device.compiler_warnings(&plan.lowered(device.dialect().schedule()));
        warnings.iter().for_each(|warning| observer.notice(warning));
        let wants = |measurement| self.measurements.contains(&measurement);

        let mut results = Results {
            device: device.info().name.clone(),
            chain: chain.to_string(),
            input: Vec::from_iter(plan.inputs.values().map(|it| it.info.to_string())).join(", "),
            output: Vec::from_iter(plan.outputs.iter().map(|it| it.info.to_string())).join(", "),
            depth: self.filtering.depth,
            streams: self.streams,
            ..Results::default()
        };
        if [Measurement::Pooled, Measurement::Foreign, Measurement::Latency].into_iter().any(wants)
        {
            self.through_elements(&chain, &plan, &frames, &mut results)?;
        }
        if wants(Measurement::Limit) {
            let depth = self.filtering.depth.max(LIMIT_DEPTH) as usize;
            let limit = device.transfer_limit(
                input.size * plan.inputs.len(),
                outputs.iter().map(|it| it.size).sum(),
                depth,
            )?;
            results.limit =
                Some(Limit { limit_fps: limit.fps, round_trip_ms: limit.round_trip_ms });
        }
        if wants(Measurement::Passes) {
            results.passes =
                Some(passes::measure(&device, &plan, &frames, input, &outputs, self.time)?);
        }
        Ok(results)
    }

    /// The whole program of each pass whose name contains `wanted`. Nothing is measured.
    pub fn programs(&self, wanted: &str) -> Result<String> {
        element::register()?;
        let plan = self.plan(&Chain::parse(&self.filtering.chain)?)?;
        programs::text(&Device::open(self.filtering.device.as_deref())?, &plan, wanted)
    }

    /// Every input of a graph gets the same frames.
    fn plan(&self, chain: &Chain) -> Result<Plan> {
        let info = element::video_info(&self.caps()?)?;
        chain.plan_graph(
            &chain.inputs(Media::Video).into_iter().map(|number| (number, info.into())).collect(),
        )
    }

    fn caps(&self) -> Result<gst::Caps> {
        let format = gst_video::VideoFormat::from_string(self.format.name);
        let info = gst_video::VideoInfo::builder(format, self.size.0, self.size.1);
        let info = info.fps(self.pace.unwrap_or(NOMINAL_RATE.into())).build()?;
        let mut caps = info.to_caps()?;
        caps.make_mut().set("colorimetry", self.colour.applied_to(info.colorimetry()).to_string());
        Ok(caps)
    }

    fn through_elements(
        &self,
        chain: &Chain,
        plan: &Plan,
        frames: &InputFrames,
        results: &mut Results,
    ) -> Result<()> {
        let caps = &self.caps()?;
        let feeders =
            (0..self.streams).map(|_| BenchSource::start(&self.filtering, plan, caps, frames));
        let feeders = &mut feeders.collect::<Result<Vec<_>>>()?;
        let wants = |measurement| self.measurements.contains(&measurement);
        if wants(Measurement::Foreign) {
            together(feeders, |feeder| feeder.warm_up(InputMemory::Foreign))?;
            results.foreign_fps = Some(self.throughput(feeders)?.fps);
        }
        if wants(Measurement::Pooled) || wants(Measurement::Latency) {
            together(feeders, |feeder| feeder.warm_up(InputMemory::Pooled))?;
        }
        if wants(Measurement::Pooled) {
            results.pooled = Some(self.throughput(feeders)?);
        }
        if wants(Measurement::Latency) && !plan.needs_mixer() && !chain.changes(Aspect::Time) {
            results.delay = Some(self.delay(feeders)?);
        }
        Ok(())
    }

    fn throughput(&self, feeders: &mut [BenchSource]) -> Result<Throughput> {
        let (start, cpu_start) = (Instant::now(), ProcessTime::try_now()?);
        let counts = together(feeders, |feeder| feeder.flood(self.time))?;
        let (seconds, cpu) =
            (start.elapsed().as_secs_f64(), cpu_start.try_elapsed()?.as_secs_f64());
        let frames = counts.iter().sum::<u64>() as f64;
        Ok(Throughput {
            fps: frames / seconds,
            cpu_cores: cpu / seconds,
            cpu_ms_per_frame: cpu * 1e3 / frames,
        })
    }

    fn delay(&self, feeders: &mut [BenchSource]) -> Result<LatencyResults> {
        let times = match self.pace {
            Some(_) => together(feeders, |feeder| feeder.paced_latencies(self.time))?,
            // Only one stream may run if the device is to be idle.
            None => together(&mut feeders[..1], |feeder| feeder.idle_latencies(self.time))?,
        };
        let mut latencies = Latencies::default();
        times.into_iter().flatten().for_each(|time| latencies.record(time));
        let [p50, p99, max] = [0.5, 0.99, 1.0].map(|quantile| latencies.quantile_ms(quantile));
        let frames_dropped = feeders.iter().map(BenchSource::frames_dropped).sum();
        Ok(LatencyResults { latency_ms: Percentiles { p50, p99, max }, frames_dropped })
    }
}

/// Runs `work` on a thread for each feeder.
fn together<T: Send>(
    feeders: &mut [BenchSource],
    work: impl Fn(&mut BenchSource) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    std::thread::scope(|scope| {
        let threads: Vec<_> =
            feeders.iter_mut().map(|feeder| scope.spawn(|| work(feeder))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().ok().context("a stream's thread failed")?)
            .collect()
    })
}
