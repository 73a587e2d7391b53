//! One output for the whole run: its backlog, its figures, and its attempts.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use super::attempt::Attempt;
use super::meter::{Delay, Meter};
use super::role::{Phase, Role};
use super::{Settings, loopback};
use crate::error::is_usage;
use crate::job::Output;
use crate::job::live::backlog::{Backlog, Next, Overflow};
use crate::job::live::lock;
use crate::job::live::retry::Backoff;
use crate::job::live::stream::{Frame, Sound};
use crate::job::stillness::TICK;

/// A network sink takes a few frames before it finds that nobody answers.
const FRAMES_THAT_PROVE_A_CONNECTION: u64 = 10;
const LONGEST_KEPT_SOUND: Duration = Duration::from_secs(60);

pub struct Outlet {
    pub output: Output,
    pub role: Role,
    pub settings: Arc<Settings>,
    pub frames: Backlog<Frame>,
    pub sounds: Backlog<Sound>,
    pub meter: Mutex<Meter>,
    /// When the user asked the run to stop.
    pub hurried: OnceLock<Instant>,
    /// Unlike the backlog's count, this goes on after the output has ended.
    offered: AtomicU64,
    /// Frames that were taken from the backlog and went down with an attempt.
    lost: AtomicU64,
    /// The latest failure, with the frames that had been delivered by then.
    trouble: Mutex<Option<(String, u64)>>,
    /// Set when the output takes no more.
    outcome: OnceLock<Result<()>>,
}

/// One entry of the report's `outputs`.
#[derive(Serialize)]
pub struct Figures {
    pub output: String,
    pub frames_out: u64,
    pub frames_dropped: u64,
    pub delay_ms: Delay,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

impl Outlet {
    pub fn new(output: &Output, settings: &Arc<Settings>) -> Result<Self> {
        let (frames, sounds, hurried, offered, lost, trouble, outcome) = Default::default();
        let (role, meter) = (Role::of(output), Mutex::new(Meter::new()?));
        let (output, settings) = (output.clone(), settings.clone());
        Ok(Self {
            output,
            role,
            settings,
            frames,
            sounds,
            meter,
            hurried,
            offered,
            lost,
            trouble,
            outcome,
        })
    }

    pub fn offer_frame(&self, frame: &Frame) {
        self.offered.fetch_add(1, Relaxed);
        let overflow = self.role.overflow(self.settings.stream.nature().is_stored);
        self.frames.push(frame.clone(), frame.buffer.size(), overflow);
    }

    pub fn offer_sound(&self, sound: &Sound) {
        if super::has_sound(&self.output) {
            let is_stored = self.settings.stream.nature().is_stored;
            let kept = if is_stored { Duration::MAX } else { LONGEST_KEPT_SOUND };
            self.sounds.push(sound.clone(), sound.buffer.size(), Overflow::Expire(kept));
        }
    }

    pub fn close(&self) {
        self.sounds.close();
        self.frames.close();
    }

    pub fn phase(&self) -> Phase {
        match (self.hurried.get().is_some(), self.frames.is_closed()) {
            (true, _) => Phase::Hurried,
            (false, true) => Phase::Ending,
            (false, false) => Phase::Running,
        }
    }

    /// How the output has ended; `None` while it still takes frames.
    pub fn outcome(&self) -> Option<&Result<()>> {
        self.outcome.get()
    }

    /// Writes the output until the frames end, or it can take no more.
    pub fn serve(self: &Arc<Self>) {
        let mut outcome = self.attempt_until_done();
        self.close();
        self.sounds.discard();
        self.frames.discard();
        lock(&self.meter).forget_recent();
        if let Output::VirtualCamera(_) = self.output {
            outcome = outcome.map_err(|error| anyhow::anyhow!("{error:#}; {}", loopback::HINT));
        }
        let _ = self.outcome.set(outcome.with_context(|| format!("cannot write {}", self.output)));
    }

    fn attempt_until_done(self: &Arc<Self>) -> Result<()> {
        let (mut backoff, mut failure) = (Backoff::default(), Ok(()));
        loop {
            let first = match self.frames.pop(TICK) {
                Next::Frame(frame) => frame,
                Next::NothingYet => continue,
                Next::End => return failure,
            };
            let (began, before) = (Instant::now(), self.delivered());
            let outcome = Attempt::run(self, first);
            let has_worked = self.settle(before, outcome.is_ok());
            let error = match outcome {
                Err(error) if self.is_worth_retrying(&error) => error,
                Err(error) if self.is_reader_gone(&error) => return Ok(()),
                outcome => return outcome,
            };
            self.complain(&error, has_worked);
            failure = Err(error);
            self.pause(backoff.pause_after(if has_worked {
                began.elapsed()
            } else {
                Duration::ZERO
            }));
        }
    }

    fn delivered(&self) -> u64 {
        lock(&self.meter).frames
    }

    /// Accounts for an attempt's frames, and says whether any got through.
    fn settle(&self, before: u64, has_succeeded: bool) -> bool {
        let mut meter = lock(&self.meter);
        let has_worked = has_succeeded
            || self.role != Role::Network
            || meter.frames - before >= FRAMES_THAT_PROVE_A_CONNECTION;
        if !has_worked {
            meter.frames = before;
        }
        meter.forget_recent();
        self.lost.store(self.frames.counts().taken.saturating_sub(meter.frames), Relaxed);
        has_worked
    }

    fn is_worth_retrying(&self, error: &anyhow::Error) -> bool {
        self.role == Role::Network && !is_usage(error) && !self.frames.is_closed()
    }

    /// A player that is closed ends its pipe, as a window does.
    fn is_reader_gone(&self, error: &anyhow::Error) -> bool {
        let broken_pipe = std::io::Error::from_raw_os_error(libc::EPIPE).to_string();
        self.role == Role::Pipe && error.to_string().contains(&broken_pipe)
    }

    fn complain(&self, error: &anyhow::Error, has_worked: bool) {
        let text = format!("{error:#}");
        let earlier = lock(&self.trouble).replace((text.clone(), self.delivered()));
        if has_worked || earlier.is_none_or(|(earlier, _)| earlier != text) {
            self.settings.observer.warning(&format!("{}: {text}; reconnecting", self.output));
        }
    }

    /// Drops what comes meanwhile, so that the next attempt starts with the present.
    fn pause(&self, time: Duration) {
        let until = Instant::now() + time;
        while !self.frames.closes_within(TICK) && Instant::now() < until {
            self.frames.discard();
        }
        self.frames.discard();
        self.sounds.discard();
    }

    /// What keeps a network output from working now.
    pub fn trouble(&self) -> Option<String> {
        let (text, delivered) = lock(&self.trouble).clone()?;
        (self.delivered() < delivered + FRAMES_THAT_PROVE_A_CONNECTION).then_some(text)
    }

    pub fn has_ever_worked(&self) -> bool {
        self.delivered() >= FRAMES_THAT_PROVE_A_CONNECTION
    }

    pub fn figures(&self) -> Figures {
        let (counts, frames_out) = (self.frames.counts(), self.delivered());
        let (frames_dropped, error) = match self.outcome() {
            Some(Ok(())) => (counts.offered.saturating_sub(frames_out), None),
            Some(Err(error)) => {
                (self.offered.load(Relaxed).saturating_sub(frames_out), Some(format!("{error:#}")))
            }
            None => (counts.dropped + self.lost.load(Relaxed), self.trouble()),
        };
        let (output, delay_ms) = (self.output.to_string(), lock(&self.meter).delay());
        Figures { output, frames_out, frames_dropped, delay_ms, error }
    }
}
