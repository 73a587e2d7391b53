//! The element's properties, and the job that they stand for.

use std::time::Duration;

use anyhow::Result;
use gst::glib;
use gst::prelude::*;

use crate::error::usage;
use crate::format::MAX_SIDE;
use crate::job::retry::DEFAULT_TIMEOUT;
use crate::job::{Input, Job, Tracks, check_rate};

const DEFAULT_LATENCY_MS: u32 = 500;
const MAX_LATENCY_MS: u32 = 60_000;
const MAX_TIMEOUT_SECONDS: f64 = 1e9;

pub fn properties() -> Vec<glib::ParamSpec> {
    let number = |name, blurb, maximum| {
        glib::ParamSpecUInt::builder(name).blurb(blurb).maximum(maximum).mutable_ready()
    };
    let switch = |name, blurb| glib::ParamSpecBoolean::builder(name).blurb(blurb).mutable_ready();
    vec![
        glib::ParamSpecString::builder("uri")
            .blurb("A stream's URL, /dev/videoN, camera or test; reads back without its secrets")
            .mutable_ready()
            .build(),
        glib::ParamSpecDouble::builder("timeout")
            .blurb(&format!(
                "Seconds without video before reconnecting; 0 is {}, and lets a listener wait",
                DEFAULT_TIMEOUT.as_secs()
            ))
            .minimum(0.0)
            .maximum(MAX_TIMEOUT_SECONDS)
            .mutable_ready()
            .build(),
        number("latency", "Milliseconds that sinks allow for a frame to come", MAX_LATENCY_MS)
            .default_value(DEFAULT_LATENCY_MS)
            .build(),
        switch("hwaccel", "Prefer hardware decoders").default_value(true).build(),
        switch("insecure", "Accept any TLS certificate").build(),
        number("video-track", "The video track, counted from 0", u32::MAX).build(),
        number("audio-track", "The audio track, counted from 0", u32::MAX).build(),
        number("width", "The width to ask of a camera; 0 is any", MAX_SIDE as u32).build(),
        number("height", "The height to ask of a camera; 0 is any", MAX_SIDE as u32).build(),
        gst::ParamSpecFraction::builder("framerate")
            .blurb("The rate to ask of a camera; 0 is any")
            .minimum(0.into())
            .maximum(i32::MAX.into())
            .default_value(0.into())
            .mutable_ready()
            .build(),
    ]
}

#[derive(Clone)]
pub struct Settings {
    pub uri: Option<String>,
    timeout_seconds: f64,
    latency_ms: u32,
    hardware: bool,
    is_insecure: bool,
    video_track: u32,
    audio_track: u32,
    width: u32,
    height: u32,
    rate: gst::Fraction,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            uri: None,
            timeout_seconds: 0.0,
            latency_ms: DEFAULT_LATENCY_MS,
            hardware: true,
            is_insecure: false,
            video_track: 0,
            audio_track: 0,
            width: 0,
            height: 0,
            rate: 0.into(),
        }
    }
}

impl Settings {
    pub fn read(&self, name: &str) -> glib::Value {
        match name {
            // Dumps of a pipeline print every property.
            "uri" => self.input().ok().map(|input| input.to_string()).to_value(),
            "timeout" => self.timeout_seconds.to_value(),
            "latency" => self.latency_ms.to_value(),
            "hwaccel" => self.hardware.to_value(),
            "insecure" => self.is_insecure.to_value(),
            "video-track" => self.video_track.to_value(),
            "audio-track" => self.audio_track.to_value(),
            "width" => self.width.to_value(),
            "height" => self.height.to_value(),
            "framerate" => self.rate.to_value(),
            _ => unreachable!("GLib checks the name"),
        }
    }

    pub fn write(&mut self, name: &str, value: &glib::Value) {
        match name {
            "uri" => self.uri = value.get().unwrap_or_default(),
            "timeout" => self.timeout_seconds = value.get().unwrap_or_default(),
            "latency" => self.latency_ms = value.get().unwrap_or_default(),
            "hwaccel" => self.hardware = value.get().unwrap_or_default(),
            "insecure" => self.is_insecure = value.get().unwrap_or_default(),
            "video-track" => self.video_track = value.get().unwrap_or_default(),
            "audio-track" => self.audio_track = value.get().unwrap_or_default(),
            "width" => self.width = value.get().unwrap_or_default(),
            "height" => self.height = value.get().unwrap_or_default(),
            "framerate" => self.rate = value.get().unwrap_or(self.rate),
            _ => unreachable!("GLib checks the name"),
        }
    }

    pub fn latency(&self) -> gst::ClockTime {
        gst::ClockTime::from_mseconds(self.latency_ms.into())
    }

    /// A job with this input and no output.
    pub fn job(&self) -> Result<Job> {
        let input = self.input()?;
        let size = match (self.width, self.height) {
            (0, 0) => None,
            (0, _) | (_, 0) => return Err(usage("give both `width` and `height`, or neither")),
            size => Some(size),
        };
        let rate = Some(self.rate).filter(|rate| rate.numer() > 0);
        if matches!(input, Input::Network(_)) && (size.is_some() || rate.is_some()) {
            return Err(usage(
                "`width`, `height` and `framerate` cannot be asked of a stream; \
                 `clfilter chain=scale=W:H` resizes it",
            ));
        }
        // Track 0 is not named, so that a stream may lack it.
        let audio = (self.audio_track > 0).then(|| vec![self.audio_track as usize]);
        Ok(Job {
            inputs: vec![input],
            tracks: Tracks { video: self.video_track as usize, audio, subtitles: false },
            size,
            rate: rate.map(check_rate).transpose().map_err(usage)?,
            timeout: Duration::try_from_secs_f64(self.timeout_seconds)
                .ok()
                .filter(|timeout| !timeout.is_zero()),
            hardware: self.hardware,
            verifies_tls: !self.is_insecure,
            ..Job::default()
        })
    }

    fn input(&self) -> Result<Input> {
        let uri = self.uri.as_deref().filter(|uri| !uri.is_empty());
        let uri = uri.ok_or_else(|| usage("clsource needs a `uri`, such as rtsp://HOST/PATH"))?;
        if let Some(device) = uri.strip_prefix("v4l2://") {
            return Ok(Input::Camera(Some(device.into())));
        }
        // What is neither a URL nor a camera may be a mistyped URL, so the error does not repeat it.
        Some(Input::parse(uri.as_ref())?).filter(|input| !input.is_local()).ok_or_else(|| {
            usage(
                "clsource's `uri` is not a stream's URL, /dev/videoN, `camera` or `test`; \
                 for a file, use `filesrc ! decodebin`",
            )
        })
    }
}
