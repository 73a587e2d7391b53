//! Receiving the input, over as many connections as it takes.

mod camera;
mod connection;
mod http;
mod intake;
mod mode;
mod pacer;
mod reception;
mod source;
mod timeline;
mod tracks;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use self::camera::{Camera, cameras};
use self::connection::{Connection, Hopeless};
pub use self::intake::{Intake, Terms};
#[cfg(test)]
pub use self::mode::Wanted;
pub use self::source::LiveSource;
use super::lock;
use super::retry::{Backoff, USUAL_TIMEOUT};
use super::stream::Nature;
use crate::error::is_usage;
use crate::job::time::nanos;
use crate::job::{Job, Observer, Output};

pub struct Receiver {
    name: String,
    source: LiveSource,
    intake: Arc<Intake>,
    observer: Arc<dyn Observer>,
    /// Returns once the filter is ready for frames with these caps.
    prepare: Box<dyn Fn(&gst::Caps) + Send + Sync>,
    start: i64,
    timeout: Option<Duration>,
    video_track: usize,
    wants_sound: bool,
    hardware_decoding: bool,
    paces_files: bool,
    /// The camera's mode, in words.
    mode: Mutex<Option<String>>,
}

impl Receiver {
    pub fn new(
        job: &Job,
        source: LiveSource,
        intake: Arc<Intake>,
        observer: Arc<dyn Observer>,
        prepare: impl Fn(&gst::Caps) + Send + Sync + 'static,
    ) -> Arc<Self> {
        // A file has been cut by its own reader.
        let start = job.start.filter(|_| job.input.is_live()).map_or(0, nanos);
        Arc::new(Self {
            name: job.input.to_string(),
            source,
            intake,
            observer,
            prepare: Box::new(prepare),
            start,
            timeout: job.timeout,
            video_track: job.tracks.video,
            wants_sound: super::output::wants_sound(job),
            hardware_decoding: job.hardware_decoding,
            paces_files: job.outputs.iter().any(Output::is_live),
            mode: Mutex::default(),
        })
    }

    /// Receives until the input is over, the intake is closed, or there is no hope.
    pub fn run(self: &Arc<Self>) -> Result<()> {
        if self.source.is_listener() {
            self.observer.info(&format!("Waiting for video on {}", self.name));
        }
        let (started, mut backoff) = (Instant::now(), Backoff::default());
        let mut last_complaint = String::new();
        loop {
            let began = Instant::now();
            let Err(error) = Connection::run(self) else { return Ok(()) };
            if self.intake.frames.is_closed() {
                return Ok(());
            }
            if !self.is_worth_retrying(&error, started.elapsed()) {
                return Err(error).with_context(|| format!("cannot read {}", self.name));
            }
            // A night off the air is one line, not one for each attempt.
            let complaint = format!("{}: {error:#}; reconnecting", self.name);
            let had_picture = self.intake.is_connected();
            if had_picture || complaint != last_complaint {
                self.observer.warning(&complaint);
            }
            last_complaint = complaint;
            self.intake.disconnect();
            let worked = if had_picture { began.elapsed() } else { Duration::ZERO };
            if self.intake.frames.closes_within(backoff.pause_after(worked)) {
                return Ok(());
            }
        }
    }

    /// What has worked is tried for ever. What never has is more likely a mistake.
    fn is_worth_retrying(&self, error: &anyhow::Error, waited: Duration) -> bool {
        match self.intake.nature() {
            Some(nature) => !nature.is_stored,
            None => {
                matches!(self.source, LiveSource::Network(_))
                    && !is_usage(error)
                    && !error.is::<Hopeless>()
                    && waited < self.timeout.unwrap_or(USUAL_TIMEOUT)
            }
        }
    }

    /// Called with each connection's first frame.
    fn begin(&self, nature: Nature, caps: &gst::Caps) {
        let is_again = self.intake.nature().is_some();
        self.intake.connect(nature);
        let picture = lock(&self.mode).clone().unwrap_or_else(|| describe(caps));
        let sound = if nature.has_sound { ", with sound" } else { "" };
        let verb = if is_again { "Reconnected to" } else { "Reading" };
        self.observer.info(&format!("{verb} {}: {picture}{sound}", self.name));
    }
}

fn describe(caps: &gst::Caps) -> String {
    let Ok(video) = gst_video::VideoInfo::from_caps(caps) else { return caps.to_string() };
    let picture = format!("{} {}x{}", video.format(), video.width(), video.height());
    match video.fps().numer() {
        0 => picture,
        _ => format!("{picture} at {} fps", mode::rounded(video.fps())),
    }
}
