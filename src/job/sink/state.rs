//! One sink for the whole job: its queues, its figures, and its attempts.

use std::collections::HashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use serde::Serialize;

use super::attempt::Attempt;
use super::holding::Holding;
use super::loopback;
use super::meter::{Delay, Meter};
use super::mux::Spool;
use super::policy::{Phase, Policy, Role};
use super::target::{Closing, Target};
use crate::av::Packet;
use crate::error::is_usage;
use crate::job::backlog::{Backlog, Next, Overflow};
use crate::job::bus::TICK;
use crate::job::parts::lock;
use crate::job::retry::Backoff;
use crate::job::serve::Servers;
use crate::job::stream::{Frame, Stream};
use crate::job::time::Nanos;
use crate::job::{AudioEncoding, Destination, Encoding, Output};

/// A network sink takes a few frames before it finds that nobody answers.
const FRAMES_THAT_PROVE_A_CONNECTION: u64 = 10;
const MAX_AUDIO_WAIT: Duration = Duration::from_secs(60);

pub struct Sink {
    pub output: Output,
    pub encoding: Encoding,
    pub audio_encoding: AudioEncoding,
    pub stream: Arc<Stream>,
    pub frames: Backlog<Frame>,
    /// How many frames have left the backlog, and wait for one of several encoders.
    pub waiting_for_encoders: Arc<AtomicU64>,
    /// The source's decoded audio, or its packets, whichever the sink takes.
    pub audio: Backlog<Packet>,
    pub packets: Arc<Spool>,
    /// The encoder, and what becomes of the other tracks.
    pub choices: OnceLock<String>,
    /// Set when the sink has taken its first frame, and so has compiled its kernels.
    pub has_started: AtomicBool,
    /// After that, further attempts encode in software.
    pub has_hardware_failed: AtomicBool,
    /// When the user asked the job to stop.
    pub hurried: OnceLock<Instant>,
    /// Set when the file is going to be removed.
    pub is_abandoned: AtomicBool,
    /// Whether every live input is down at the moment.
    pub is_input_lost: AtomicBool,
    /// Set when an attempt fails for want of somewhere to put its bytes, which may pass.
    pub has_write_failed: AtomicBool,
    pub holding: Holding,
    is_pipe: bool,
    target: OnceLock<Arc<Target>>,
    meter: Mutex<Meter>,
    /// Unlike the backlog's count, this goes on after the sink has ended.
    offered: AtomicU64,
    /// Frames that were taken from the backlog and went down with an attempt.
    lost: AtomicU64,
    /// The latest failure, with the frames that had been delivered by then.
    trouble: Mutex<Option<(String, u64)>>,
    notices: Mutex<HashSet<String>>,
    /// Set when the sink takes no more.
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

impl Sink {
    pub fn new(
        Destination { output, encoding, audio, .. }: &Destination,
        stream: &Arc<Stream>,
        servers: &Servers,
    ) -> Result<Self> {
        Ok(Self {
            output: output.clone(),
            encoding: encoding.clone(),
            audio_encoding: audio.clone(),
            stream: stream.clone(),
            frames: Backlog::default(),
            waiting_for_encoders: Arc::default(),
            audio: Backlog::default(),
            packets: Arc::default(),
            choices: OnceLock::new(),
            has_started: false.into(),
            has_hardware_failed: false.into(),
            hurried: OnceLock::new(),
            is_abandoned: false.into(),
            is_input_lost: false.into(),
            has_write_failed: false.into(),
            holding: Holding::new(output, servers)?,
            is_pipe: output.is_pipe(),
            target: OnceLock::new(),
            meter: Mutex::new(Meter::new()?),
            offered: 0.into(),
            lost: 0.into(),
            trouble: Mutex::default(),
            notices: Mutex::default(),
            outcome: OnceLock::new(),
        })
    }

    /// It is settled once the source is open.
    pub fn policy(&self) -> Policy {
        Policy::of(&self.stream, &self.output, self.is_pipe)
    }

    pub fn copies_tracks(&self) -> bool {
        self.output.container().is_some() && self.policy().renames()
    }

    pub fn takes_audio(&self) -> bool {
        self.output.container().is_some() && !self.policy().renames()
    }

    /// Whether the sink is to close its file, and start another when the input is back.
    pub fn is_cut_off(&self) -> bool {
        self.policy().is_resumable() && self.is_input_lost.load(Relaxed)
    }

    pub fn offer_frame(&self, frame: &Frame) {
        self.offered.fetch_add(1, Relaxed);
        self.frames.push(frame.clone(), frame.buffer.size(), self.policy().overflow());
    }

    pub fn offer_audio(&self, samples: &Packet) {
        let kept = if self.stream.is_stored() { Duration::MAX } else { MAX_AUDIO_WAIT };
        self.audio.push(samples.clone(), samples.data.len(), Overflow::Expire(kept));
    }

    /// Says once that something `is` or `are` not in the output.
    pub fn mention_loss(&self, thing_is: &str, reason: &str) {
        let notice = format!("{thing_is} left out of {}: {reason}", self.output);
        if lock(&self.notices).insert(notice.clone()) {
            self.stream.observer.notice(&notice);
        }
    }

    pub fn open_target(&self) -> Result<Arc<Target>> {
        let target =
            Target::open(&self.output, self.policy().renames(), self.stream.job.overwrite)?;
        Ok(self.target.get_or_init(|| target.into()).clone())
    }

    pub fn close_file(&self, closing: Closing) -> Result<()> {
        let Some(target) = self.target.get() else { return Ok(()) };
        let closing =
            if matches!(self.outcome(), Some(Ok(()))) { closing } else { Closing::Failed };
        let output = &self.output;
        if let Some(kept) =
            target.close(closing).with_context(|| format!("cannot write {output}"))?
        {
            self.stream
                .observer
                .info(&format!("What was done of {output} is in {}", kept.display()));
        }
        Ok(())
    }

    /// Counts the frame at `pts`, which has reached the output.
    pub fn count_frame(&self, pts: Nanos) {
        self.stream.note_activity();
        lock(&self.meter).record(self.stream.delay_of(pts));
    }

    pub fn phase(&self) -> Phase {
        match (self.hurried.get().is_some(), self.frames.is_closed()) {
            (true, _) => Phase::Hurried,
            (false, true) => Phase::Ending,
            (false, false) => Phase::Running,
        }
    }

    /// How the sink has ended; `None` while it still takes frames.
    pub fn outcome(&self) -> Option<&Result<()>> {
        self.outcome.get()
    }

    /// Records how [`write`](Self::write) has ended.
    pub fn end(&self, mut outcome: Result<()>) {
        self.frames.close();
        self.audio.close();
        self.audio.discard();
        self.frames.discard();
        lock(&self.meter).forget_recent();
        if let Output::VirtualCamera(_) = self.output {
            outcome = outcome.map_err(|error| anyhow::anyhow!("{error:#}; {}", loopback::HINT));
        }
        let _ = self.outcome.set(outcome.with_context(|| format!("cannot write {}", self.output)));
    }

    /// Writes the output until the frames end, or it can take no more.
    pub fn write(self: &Arc<Self>) -> Result<()> {
        let outcome = self.make_attempts();
        let closed = self.holding.close(self, outcome.is_ok());
        outcome.and(closed)
    }

    fn make_attempts(self: &Arc<Self>) -> Result<()> {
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
                Ok(()) if self.policy().is_resumable() => {
                    failure = Ok(());
                    continue;
                }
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

    pub fn delivered(&self) -> u64 {
        lock(&self.meter).frames
    }

    /// Accounts for an attempt's frames, and says whether any got through.
    fn settle(&self, before: u64, has_succeeded: bool) -> bool {
        let mut meter = lock(&self.meter);
        let has_worked = has_succeeded
            || !self.policy().is_retried()
            || meter.frames - before >= FRAMES_THAT_PROVE_A_CONNECTION;
        if !has_worked {
            meter.frames = before;
        }
        meter.forget_recent();
        self.lost.store(self.frames.counts().taken.saturating_sub(meter.frames), Relaxed);
        has_worked
    }

    fn is_worth_retrying(&self, error: &anyhow::Error) -> bool {
        // A recording that fails from the start for any other reason is a mistake, and must not
        // leave a preview running as if all were well.
        let may_pass = self.policy().role == Role::Network
            || self.has_write_failed.swap(false, Relaxed)
            || self.has_ever_worked();
        self.policy().is_retried() && may_pass && !is_usage(error) && !self.frames.is_closed()
    }

    /// A player that is closed ends its pipe, as a window does.
    fn is_reader_gone(&self, error: &anyhow::Error) -> bool {
        let broken_pipe = std::io::Error::from_raw_os_error(libc::EPIPE).to_string();
        self.policy().role == Role::Pipe
            && !self.policy().is_vital()
            && error.to_string().contains(&broken_pipe)
    }

    fn complain(&self, error: &anyhow::Error, has_worked: bool) {
        let text = format!("{error:#}");
        let earlier = lock(&self.trouble).replace((text.clone(), self.delivered()));
        if has_worked || earlier.is_none_or(|(earlier, _)| earlier != text) {
            let next = match self.policy().role {
                Role::Network => "reconnecting",
                _ => "frames are lost until it can be written again",
            };
            self.stream.observer.warning(&format!("{}: {text}; {next}", self.output));
        }
    }

    pub fn mention_recovery(&self) {
        let is_over = |(_, delivered): &mut (String, u64)| {
            self.delivered() >= *delivered + FRAMES_THAT_PROVE_A_CONNECTION
        };
        if lock(&self.trouble).take_if(is_over).is_some() {
            self.stream.observer.info(&format!("{} works again.", self.output));
        }
    }

    /// Drops what comes meanwhile, so that the next attempt starts with the present.
    fn pause(&self, time: Duration) {
        let until = Instant::now() + time;
        while !self.frames.closes_within(TICK) && Instant::now() < until {
            self.frames.discard();
        }
        self.frames.discard();
        self.audio.discard();
    }

    /// What keeps an output that is retried from working now.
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
