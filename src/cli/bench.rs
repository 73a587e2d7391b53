//! `clstream bench`: its flags, and its results as text.

use std::fmt::Write as _;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, ValueEnum, value_parser};

use super::{console, values};
use crate::diagnose::bench::{Bench, Measurement, Results};
use crate::format::PixelFormat;
use crate::job::{ColourTags, Filtering};
use crate::stage::{DEFAULT_DEPTH, MAX_DEPTH};

#[derive(Args)]
pub struct BenchArgs {
    /// The filters, in FFmpeg's -vf syntax; `-vf` works too
    #[arg(short, long, visible_alias = "vf", value_name = "CHAIN")]
    filter: Option<String>,
    /// The size of the input frames
    #[arg(long, value_name = "WxH", default_value = "1920x1080", value_parser = values::size)]
    size: (u32, u32),
    /// Their pixel format, by GStreamer's name or FFmpeg's
    #[arg(long, default_value = "NV12", value_parser = values::pixel_format)]
    format: PixelFormat,
    /// Their colour tags, such as `bt2020,pq`
    #[arg(long, value_name = "TAGS")]
    input_color: Option<ColourTags>,
    /// Send the first eight frames of this raw file, with rows padded to 4 bytes, in place of noise
    #[arg(long, value_name = "FILE")]
    frames: Option<PathBuf>,
    /// `gpu`, `cpu`, an index or part of a name [default: the best GPU, else a CPU]
    #[arg(long, env = "CLSTREAM_DEVICE")]
    device: Option<String>,
    /// Frames on the device at once
    #[arg(long, default_value_t = DEFAULT_DEPTH, value_parser = value_parser!(u32).range(1..=i64::from(MAX_DEPTH)))]
    depth: u32,
    /// Run this many elements at once, and add up their rates
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = value_parser!(u32).range(1..=64))]
    streams: u32,
    /// Measure latency with a live source of this rate, rather than on an idle device
    #[arg(long, value_name = "N", value_parser = values::rate)]
    fps: Option<gst::Fraction>,
    /// The time for each measurement
    #[arg(long, value_name = "S", default_value = "1", value_parser = values::positive_time)]
    seconds: Duration,
    /// Make only these measurements
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<Measurement>,
    /// Measure nothing, and print the whole OpenCL program of each pass whose name contains this
    #[arg(long, value_name = "PASS", conflicts_with = "json")]
    program: Option<String>,
    /// Print the results as JSON
    #[arg(long)]
    json: bool,
}

pub fn run(arguments: BenchArgs) -> Result<ExitCode> {
    let BenchArgs { device, depth, only, .. } = arguments;
    let chain = arguments.filter.unwrap_or_default();
    let bench = Bench {
        filtering: Filtering { chain, file: None, device, depth },
        size: arguments.size,
        format: arguments.format,
        colour: arguments.input_color.unwrap_or_default(),
        frames: arguments.frames,
        streams: arguments.streams,
        pace: arguments.fps,
        time: arguments.seconds,
        measurements: if only.is_empty() { Measurement::value_variants().to_vec() } else { only },
    };
    if let Some(pass) = &arguments.program {
        console::print(&bench.programs(pass)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let results = bench.run(&console::Console::default())?;
    let text = if arguments.json {
        serde_json::to_string_pretty(&results)? + "\n"
    } else {
        table(&bench, &results)
    };
    console::print(&text)?;
    Ok(ExitCode::SUCCESS)
}

fn table(bench: &Bench, results: &Results) -> String {
    let mut text = String::new();
    let mut row = |name: &str, value: String| {
        let _ = writeln!(text, "{name:<16}{value}");
    };
    let Results { input, output, depth, streams, .. } = results;
    row("Device", results.device.clone());
    let streams = if *streams > 1 { format!(", {streams} streams") } else { String::new() };
    row("Frames", format!("{input} to {output}, depth {depth}{streams}"));
    if let Some(pooled) = &results.pooled {
        let share = results.limit.as_ref().map(|limit| 100.0 * pooled.fps / limit.limit_fps);
        let share = share.map_or_else(String::new, |share| format!(", {share:.0}% of the limit"));
        row("Pooled input", format!("{:.1} fps{share}", pooled.fps));
        row(
            "CPU use",
            format!("{:.2} cores, {:.3} ms a frame", pooled.cpu_cores, pooled.cpu_ms_per_frame),
        );
    }
    if let Some(fps) = results.foreign_fps {
        row("Foreign input", format!("{fps:.1} fps"));
    }
    if let Some(limit) = &results.limit {
        row(
            "Transfer limit",
            format!("{:.1} fps, round trip {:.3} ms", limit.limit_fps, limit.round_trip_ms),
        );
    }
    if let Some(delay) = &results.delay {
        let when = bench.pace.map_or("idle".into(), |rate| {
            let rate = f64::from(rate.numer()) / f64::from(rate.denom());
            format!("at {rate:.2} fps, {} dropped", delay.frames_dropped)
        });
        let ms = delay.latency_ms;
        row("Latency", format!("{:.3} ms, p99 {:.3}, max {:.3} ({when})", ms.p50, ms.p99, ms.max));
    }
    if let Some(passes) = &results.passes {
        row("Kernels", format!("{:.3} ms a frame", passes.kernel_ms));
        passes.passes.iter().for_each(|pass| row("", format!("{:.3} ms  {}", pass.ms, pass.name)));
    }
    text
}
