//! `clstream run`: its flags, and their conversion to a `Job`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, value_parser};

use super::console::Console;
use super::values;
use crate::format::PixelFormat;
use crate::job::{
    self, Codec, ColourTags, CustomEncoder, Encoding, Filtering, Input, Job, Output, Preset,
    Reporting, Tracks,
};
use crate::stage::{DEFAULT_DEPTH, MAX_DEPTH};

#[derive(Args)]
pub struct RunArgs {
    /// A path, a URI, `-` (standard input), `camera`, /dev/videoN or `test` (a live pattern)
    #[arg(short, long)]
    input: OsString,
    /// A path (.mp4 .mov .mkv .webm .ts .y4m .raw .png .jpg .m3u8), a URI, `-` (Y4M on standard
    /// output), `display`, /dev/videoN or `null`; may be repeated
    #[arg(short, long, required = true)]
    output: Vec<OsString>,
    /// The filters, in FFmpeg's -vf syntax; `-vf` works too
    #[arg(short, long, visible_alias = "vf", value_name = "CHAIN")]
    filter: Option<String>,
    /// Read the filters from a file
    #[arg(long, value_name = "FILE", conflicts_with = "filter")]
    filter_file: Option<PathBuf>,
    /// Replace existing output files
    #[arg(short = 'y', long)]
    overwrite: bool,
    /// `gpu`, `cpu`, an index or part of a name [default: the best GPU, else a CPU]
    #[arg(long, env = "CLSTREAM_DEVICE")]
    device: Option<String>,
    /// Frames on the device at once
    #[arg(long, default_value_t = DEFAULT_DEPTH, value_parser = value_parser!(u32).range(1..=i64::from(MAX_DEPTH)))]
    depth: u32,
    /// Use no hardware decoder or encoder
    #[arg(long)]
    no_hwaccel: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    monitoring: MonitoringArgs,
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
struct SourceArgs {
    /// Skip this much of the input
    #[arg(long, value_name = "SECONDS", value_parser = values::time)]
    start: Option<Duration>,
    /// Stop after this much of the input
    #[arg(long, value_name = "SECONDS", value_parser = values::positive_time)]
    duration: Option<Duration>,
    /// The size to ask of a camera or the test pattern, or that raw frames have
    #[arg(long, value_name = "WxH", value_parser = values::size)]
    size: Option<(u32, u32)>,
    /// The frame rate of a camera, the test pattern, numbered pictures or a bare stream
    #[arg(long, value_name = "N", value_parser = values::rate)]
    fps: Option<gst::Fraction>,
    /// The pixel format of raw frames, such as NV12 or rgb24 [default: I420]
    #[arg(long, value_name = "FORMAT", value_parser = values::pixel_format)]
    input_format: Option<PixelFormat>,
    /// Override wrong colour tags, such as `bt709,full` or `matrix=bt2020,transfer=pq`
    #[arg(long, value_name = "TAGS")]
    input_color: Option<ColourTags>,
    /// How long the input or the job may stand still
    #[arg(long, value_name = "SECONDS", value_parser = values::positive_time)]
    timeout: Option<Duration>,
    /// The video track to filter, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    video_track: usize,
    /// Leave out the audio
    #[arg(long)]
    no_audio: bool,
    /// Leave out the subtitles
    #[arg(long)]
    no_subtitles: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Encoding")]
struct EncodingArgs {
    /// [default: h264; hevc for 10 bits; vp9 in WebM]
    #[arg(long, ignore_case = true)]
    codec: Option<Codec>,
    /// Constant quality (CRF): 0 is best, and 51 (63 for VP9 and AV1) worst
    #[arg(long, value_name = "Q", value_parser = value_parser!(u32).range(..=63))]
    quality: Option<u32>,
    /// Bits a second, such as 800k or 2.5M, in place of a constant quality
    #[arg(long, value_name = "B", value_parser = values::kilobits, conflicts_with = "quality")]
    bitrate: Option<u32>,
    /// The encoder's trade of speed for size [default: medium; veryfast when live]
    #[arg(long, ignore_case = true)]
    preset: Option<Preset>,
    /// A GStreamer video encoder and its properties, in place of the flags above
    #[arg(long, value_name = "'ELEMENT prop=value'", conflicts_with_all = ["codec", "quality", "bitrate", "preset"])]
    encoder: Option<CustomEncoder>,
}

/// The flags that `run` and `launch` share.
#[derive(Args)]
#[command(next_help_heading = "Monitoring")]
pub struct MonitoringArgs {
    /// Write statistics as JSON at the end, also after a failure or a signal
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    /// Print the statistics so far to standard error, as a line of JSON, this often
    #[arg(long, value_name = "SECONDS", value_parser = values::positive_time)]
    stats_every: Option<Duration>,
    /// Listen on this Unix socket for `clstream ctl`
    #[arg(long, value_name = "SOCKET")]
    pub control: Option<PathBuf>,
}

impl MonitoringArgs {
    pub fn reporting(&self) -> Reporting {
        Reporting { file: self.report.clone(), stats_every: self.stats_every }
    }
}

pub fn run(arguments: RunArgs) -> Result<ExitCode> {
    Ok(job::run(&arguments.into_job()?, Console::observer())?.exit_status().into())
}

/// Rewrites FFmpeg's `-vf` as `--vf`, because clap would read it as `-v -f`.
pub fn rewrite_vf(argument: OsString) -> OsString {
    if argument == "-vf" { "--vf".into() } else { argument }
}

impl RunArgs {
    fn into_job(self) -> Result<Job> {
        let Self { source, encoding, monitoring, .. } = self;
        let chain = match &self.filter_file {
            Some(path) => crate::chain::read_filter_file(path)?,
            None => self.filter.unwrap_or_default(),
        };
        Ok(Job {
            input: Input::parse(&self.input)?,
            outputs: self.output.iter().map(|word| Output::parse(word)).collect::<Result<_>>()?,
            overwrite: self.overwrite,
            filtering: Filtering {
                chain,
                file: self.filter_file,
                device: self.device,
                depth: self.depth,
            },
            encoding: Encoding {
                codec: encoding.codec,
                quality: encoding.quality,
                kilobits_per_second: encoding.bitrate,
                preset: encoding.preset,
                custom: encoding.encoder,
                hardware: !self.no_hwaccel,
            },
            tracks: Tracks {
                video: source.video_track,
                audio: !source.no_audio,
                subtitles: !source.no_subtitles,
            },
            start: source.start.map(gst::ClockTime::try_from).transpose()?,
            duration: source.duration.map(gst::ClockTime::try_from).transpose()?,
            size: source.size,
            rate: source.fps,
            input_format: source.input_format,
            input_colour: source.input_color.unwrap_or_default(),
            timeout: source.timeout,
            hardware_decoding: !self.no_hwaccel,
            reporting: monitoring.reporting(),
            control: monitoring.control,
        })
    }
}
