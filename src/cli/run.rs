//! `clstream run`: its flags, and their conversion to a `Job`.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Result;
use clap::{Args, Parser, value_parser};

use super::console::Console;
use super::destinations::{Destinations, Map};
use super::values;
use crate::error::usage;
use crate::format::PixelFormat;
use crate::job::{
    self, AudioCodec, AudioEncoding, Codec, ColourTags, CustomEncoder, Destination, Encoding,
    Filtering, Input, Job, Keep, Output, Preset, Reporting, Tracks,
};
use crate::stage::{DEFAULT_DEPTH, MAX_DEPTH};

#[derive(Args)]
pub struct RunArgs {
    /// A path, a URI, `-` (standard input), `camera`, /dev/videoN or `test` (a live pattern); may be
    /// repeated
    #[arg(short, long, required = true)]
    input: Vec<OsString>,
    #[command(flatten)]
    destinations: Destinations,
    /// The filters, as a chain or a graph in FFmpeg's syntax; `-vf`, `-filter_complex` and `-lavfi`
    /// work too
    #[arg(short, long, visible_alias = "vf", aliases = ["filter_complex", "lavfi"], value_name = "GRAPH")]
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
    /// Accept any TLS certificate, such as a camera's self-signed one
    #[arg(long)]
    insecure: bool,
    #[command(flatten)]
    source: SourceArgs,
    #[command(flatten)]
    encoding: EncodingArgs,
    #[command(flatten)]
    audio: AudioArgs,
    #[command(flatten)]
    recording: RecordingArgs,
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
    /// Stop at this time of the input
    #[arg(long, value_name = "SECONDS", value_parser = values::positive_time, conflicts_with = "duration")]
    end: Option<Duration>,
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
    /// Decode this many pieces of a file at once; 1 is a serial decode [default: as many as help]
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(1..=64))]
    decoders: Option<u8>,
    /// The video track to filter, counted from 0
    #[arg(long, value_name = "N", default_value_t = 0)]
    video_track: usize,
    /// Leave out the subtitles
    #[arg(long)]
    no_subtitles: bool,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Encoding")]
struct EncodingArgs {
    /// [default: h264; hevc for 10 bits; vp9 in WebM]
    #[arg(long, ignore_case = true)]
    codec: Option<Codec>,
    /// Constant quality: 0 is best, and 51 worst (63 for VP9 and AV1, 3 for ProRes, 2 for DNxHR)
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
    /// Software encoders that work on pieces of a file at once, at constant quality [default: as
    /// many as keep the cores busy]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=64), conflicts_with_all = ["bitrate", "encoder"])]
    encoders: Option<u32>,
    /// How often a GIF is played again: 0 is for ever, and -1 never [default: 0]
    #[arg(long = "loop", value_name = "N", allow_negative_numbers = true, value_parser = value_parser!(i32).range(-1..=65535))]
    loops: Option<i32>,
}

#[derive(Args)]
#[command(next_help_heading = "Audio")]
struct AudioArgs {
    /// The audio tracks to take, counted from 0, in this order [default: all]
    #[arg(long, value_name = "N", num_args = 1.., value_delimiter = ',')]
    audio_track: Option<Vec<usize>>,
    /// [default: copy where the container suits it; else aac, or opus in WebM]
    #[arg(long, value_name = "CODEC", ignore_case = true)]
    audio_codec: Option<AudioCodec>,
    /// Bits a second for each track, such as 128k
    #[arg(long, value_name = "B", value_parser = values::kilobits)]
    audio_bitrate: Option<u32>,
    /// Audio filters, in FFmpeg's syntax; `-af` works too
    #[arg(long = "af", value_name = "CHAIN")]
    audio_filter: Option<String>,
    /// Leave out the audio
    #[arg(long, conflicts_with_all = ["audio_track", "audio_codec", "audio_bitrate", "audio_filter"])]
    no_audio: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Recording")]
struct RecordingArgs {
    /// Start a new file this often, on the clock; its name is then a pattern such as
    /// %Y%m%d-%H%M%S.mp4
    #[arg(long, value_name = "SECONDS", value_parser = values::positive_time)]
    segment: Option<Duration>,
    /// Remove the pattern's oldest files beyond an age (s, m, h, d, w) or a total size (K, M, G, T),
    /// such as 7d or 50G
    #[arg(long, value_name = "DURATION|SIZE", value_parser = values::keep, requires = "segment")]
    keep: Option<Keep>,
}

impl RecordingArgs {
    fn apply(&self, mut destinations: Vec<Destination>) -> Result<Vec<Destination>> {
        let Some(length) = self.segment else { return Ok(destinations) };
        for Destination { output, .. } in &mut destinations {
            *output = output.clone().segmented(length, self.keep)?;
        }
        if !destinations.iter().any(|it| matches!(it.output, Output::Segments(_))) {
            return Err(usage("--segment needs a recording, such as -o '%Y%m%d-%H%M%S.mp4'"));
        }
        Ok(destinations)
    }
}

/// The keys of `--map`, as the flags that they stand for.
#[derive(Parser)]
#[command(name = "--map", no_binary_name = true, disable_help_flag = true)]
struct MapArgs {
    #[command(flatten)]
    encoding: EncodingArgs,
    #[arg(long, value_name = "CODEC", ignore_case = true)]
    audio_codec: Option<AudioCodec>,
    #[arg(long, value_name = "B", value_parser = values::kilobits)]
    audio_bitrate: Option<u32>,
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

/// Gives FFmpeg's `-vf`, `-af` and their like a second dash, because clap would read each letter as a flag.
pub fn rewrite_ffmpeg_flags(argument: OsString) -> OsString {
    match argument.to_str() {
        Some(flag @ ("-vf" | "-af" | "-filter_complex" | "-lavfi" | "-map")) => {
            format!("-{flag}").into()
        }
        _ => argument,
    }
}

/// An output's own keys take the place of the flags that they contradict.
fn destination(
    word: &OsString,
    maps: Vec<Map>,
    all: EncodingArgs,
    audio: &AudioArgs,
) -> Result<Destination> {
    let flags = maps.iter().flat_map(|map| &map.settings).map(|setting| format!("--{setting}"));
    let MapArgs { encoding: own, audio_codec, audio_bitrate } = MapArgs::try_parse_from(flags).map_err(|error| {
        let reason = error.to_string().lines().next().unwrap_or_default().replace("error: ", "").replace("'--", "'");
        usage(format!("--map: {reason}. Its keys are codec, quality, bitrate, preset, encoder, encoders, loop, audio-codec and audio-bitrate."))
    })?;
    let rate = if own.quality.or(own.bitrate).is_some() { &own } else { &all };
    let is_tuned =
        own.codec.is_some() || own.preset.is_some() || own.quality.or(own.bitrate).is_some();
    let encoding = Encoding {
        codec: own.codec.or(all.codec),
        quality: rate.quality,
        kilobits_per_second: rate.bitrate,
        preset: own.preset.or(all.preset),
        custom: own.encoder.or(all.encoder.filter(|_| !is_tuned)),
        encoders: own.encoders.or(all.encoders),
        repeats: own.loops.or(all.loops).filter(|&it| it != 0).map(|it| it.max(0) as u16),
    };
    let audio = AudioEncoding {
        codec: audio_codec.or(audio.audio_codec),
        kilobits_per_second: audio_bitrate.or(audio.audio_bitrate),
        filters: audio.audio_filter.clone().filter(|chain| !chain.trim().is_empty()),
    };
    Ok(Destination {
        output: Output::parse(word)?,
        labels: maps.into_iter().map(|map| map.label).collect(),
        encoding,
        audio,
    })
}

impl RunArgs {
    fn into_job(self) -> Result<Job> {
        let Self { source, encoding, audio, recording, monitoring, .. } = self;
        let until_end = source.end.map(|end| end.saturating_sub(source.start.unwrap_or_default()));
        if until_end.is_some_and(|length| length.is_zero()) {
            return Err(usage("--end must be later than --start"));
        }
        let unique = |numbers: Vec<usize>| {
            let mut seen = HashSet::new();
            numbers.into_iter().filter(|&number| seen.insert(number)).collect()
        };
        let chain = match &self.filter_file {
            Some(path) => crate::chain::read_filter_file(path)?,
            None => self.filter.unwrap_or_default(),
        };
        Ok(Job {
            inputs: self.input.iter().map(|word| Input::parse(word)).collect::<Result<_>>()?,
            destinations: recording.apply(
                (self.destinations.0.into_iter())
                    .map(|(word, maps)| destination(&word, maps, encoding.clone(), &audio))
                    .collect::<Result<_>>()?,
            )?,
            overwrite: self.overwrite,
            filtering: Filtering {
                chain,
                file: self.filter_file,
                device: self.device,
                depth: self.depth,
            },
            audio_filters: audio.audio_filter,
            tracks: Tracks {
                video: source.video_track,
                audio: if audio.no_audio {
                    Some(Vec::new())
                } else {
                    audio.audio_track.map(unique)
                },
                subtitles: !source.no_subtitles,
            },
            start: source.start.map(gst::ClockTime::try_from).transpose()?,
            duration: source.duration.or(until_end).map(gst::ClockTime::try_from).transpose()?,
            size: source.size,
            rate: source.fps,
            input_format: source.input_format,
            input_colour: source.input_color.unwrap_or_default(),
            timeout: source.timeout,
            hardware: !self.no_hwaccel,
            decoders: source.decoders.map(usize::from),
            verifies_tls: !self.insecure,
            reporting: monitoring.reporting(),
            control: monitoring.control,
        })
    }
}
