//! Sources: reading an input, over as many connections as it takes.

mod live;
mod pacer;
mod stored;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

use self::live::Intake;
pub use self::live::{Camera, cameras};
use super::backlog::Backlog;
use super::bus::{SHUTDOWN_LIMIT, TICK};
use super::parts::lock;
use super::retry::{Backoff, DEFAULT_TIMEOUT};
use super::sink::Sinks;
use super::stream::{Frame, Stream};
use super::time::{Nanos, now};
use super::{Input, address, faults};
use crate::error::{is_usage, usage};

/// Marks a failure that trying again will not mend.
#[derive(Debug)]
struct Permanent(&'static str);

impl Permanent {
    const LOGIN: Self = Self("the user name or password was refused");
    const NOT_VIDEO: Self = Self("it is not in a video format that is known");
}

impl fmt::Display for Permanent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// Returns once the graph is ready for frames like this one.
pub type WarmUp = Box<dyn Fn(&Frame) + Send + Sync>;

pub struct Source {
    /// The graph's queue. Closing it ends the job.
    pub frames: Backlog<Frame>,
    stream: Arc<Stream>,
    sinks: Sinks,
    intake: Mutex<Intake>,
    /// The cameras that are still to be tried, the next first.
    cameras: Mutex<Vec<PathBuf>>,
    warm_up: OnceLock<WarmUp>,
    /// It is cleared when a live connection's hardware decoder fails.
    may_use_hardware: AtomicBool,
    /// Where the latest stored frame ends.
    position: AtomicI64,
    outcome: OnceLock<Result<()>>,
}

impl Source {
    /// Refuses an input that cannot work, whatever its peer does.
    pub fn new(stream: &Arc<Stream>, sinks: Sinks) -> Result<Self> {
        let job = &stream.job;
        if let Input::Network(url) = &job.input
            && !address::is_http(url)
        {
            if job.size.is_some() || job.rate.is_some() {
                return Err(usage(
                    "--size and --fps cannot be asked of a stream; -f scale=W:H resizes it",
                ));
            }
            address::source(url, job.verifies_tls)?;
        }
        Ok(Self {
            frames: Backlog::default(),
            stream: stream.clone(),
            sinks,
            intake: Mutex::default(),
            cameras: Mutex::new(live::candidates(job)?),
            warm_up: OnceLock::new(),
            may_use_hardware: job.hardware.into(),
            position: 0.into(),
            outcome: OnceLock::new(),
        })
    }

    /// Starts the thread that reads the input, and that calls `wake` when it has ended.
    pub fn start(
        self: &Arc<Self>,
        warm_up: WarmUp,
        wake: impl Fn() + Send + 'static,
    ) -> Result<()> {
        self.warm_up.get_or_init(|| warm_up);
        let (reader, source) = (self.clone(), self.clone());
        faults::spawn(
            "input",
            move || reader.receive(),
            move |outcome| {
                let input = &source.stream.job.input;
                source
                    .outcome
                    .get_or_init(|| outcome.with_context(|| format!("cannot read {input}")));
                source.frames.close();
                wake();
            },
        )
    }

    pub fn check(&self) -> Result<()> {
        self.outcome
            .get()
            .and_then(|it| it.as_ref().err())
            .map_or(Ok(()), |it| Err(faults::copy(it)))
    }

    /// Whether a download has failed part of the way through.
    pub fn has_broken_off(&self) -> bool {
        !self.stream.job.input.is_local() && self.outcome.get().is_some_and(Result::is_err)
    }

    /// Whether the source has closed, or has been waited for long enough. An SRT input can take
    /// over a second, and libsrt corrupts the heap if the process exits meanwhile. A read from a
    /// pipe may never return.
    pub fn has_closed(&self, waited: Duration) -> bool {
        self.outcome.get().is_some()
            || waited > if self.stream.is_stored() { TICK } else { SHUTDOWN_LIMIT }
    }

    pub fn position(&self) -> Nanos {
        self.position.load(Relaxed)
    }

    pub fn is_connected(&self) -> bool {
        lock(&self.intake).is_connected()
    }

    /// Whether the clock says that `--duration` is over, though an outage hides it from the frames.
    pub fn is_overdue(&self) -> bool {
        self.stream.job.duration.is_some_and(|duration| lock(&self.intake).is_overdue(duration))
    }

    fn timeout(&self) -> Duration {
        self.stream.job.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Whether it is for the other side to begin, which may take any time.
    fn is_listener(&self) -> bool {
        matches!(&self.stream.job.input, Input::Network(url) if address::is_listener(url))
    }

    /// Sleeps until a clock time, or until the job ends.
    fn sleep_until(&self, due: Nanos) {
        while let Ok(left @ 1..) = u64::try_from(due - now())
            && !self.frames.closes_within(Duration::from_nanos(left).min(TICK))
        {
            self.stream.note_activity();
        }
    }

    /// Reads until the input is over, the backlog is closed, or trying again is of no use.
    fn receive(self: &Arc<Self>) -> Result<()> {
        let Stream { job, observer, .. } = &*self.stream;
        if self.is_listener() {
            observer.info(&format!("Waiting for video on {}", job.input));
        }
        let (started, mut backoff) = (Instant::now(), Backoff::default());
        let mut last_complaint = String::new();
        loop {
            let (began, allowed_hardware) = (Instant::now(), self.may_use_hardware.load(Relaxed));
            let outcome = match &job.input {
                Input::Network(url) if address::is_http(url) => stored::read(self),
                input if input.is_local() => stored::read(self),
                _ => live::connect(self),
            };
            let Some(error) = outcome.err().filter(|_| !self.frames.is_closed()) else {
                return Ok(());
            };
            let next = if allowed_hardware && !self.may_use_hardware.load(Relaxed) {
                "reconnecting without the hardware decoder"
            } else if self.takes_next_camera() {
                "trying the next camera"
            } else if self.is_worth_retrying(&error, started.elapsed()) {
                "reconnecting"
            } else {
                return Err(error);
            };
            // A night off the air is one line, not one for each attempt.
            let complaint = format!("{}: {}; {next}", job.input, faults::copy(&error));
            let had_picture = self.is_connected();
            if had_picture || complaint != last_complaint {
                observer.warning(&complaint);
            }
            last_complaint = complaint;
            lock(&self.intake).disconnect();
            let worked = if had_picture { began.elapsed() } else { Duration::ZERO };
            if self.frames.closes_within(backoff.pause_after(worked)) {
                return Ok(());
            }
        }
    }

    /// Gives up a camera that has never worked, if there is another.
    fn takes_next_camera(&self) -> bool {
        let mut cameras = lock(&self.cameras);
        let moves_on = self.stream.info.get().is_none() && cameras.len() > 1;
        cameras.drain(..usize::from(moves_on));
        moves_on
    }

    /// A live input that has worked is tried for ever. What never has is more likely a mistake.
    fn is_worth_retrying(&self, error: &anyhow::Error, waited: Duration) -> bool {
        match self.stream.info.get() {
            _ if self.stream.is_stored() => false,
            Some(_) => true,
            None => {
                matches!(self.stream.job.input, Input::Network(_))
                    && !is_usage(error)
                    && !error.is::<Permanent>()
                    && waited < self.timeout()
            }
        }
    }
}

/// Refuses a track's number, which counts from 0, if the input has only `count` of that kind.
fn check_track_number(kind: &str, wanted: usize, count: usize) -> Result<()> {
    if wanted >= count {
        return Err(usage(format!(
            "there is no {kind} track {wanted}: it has {count}, counted from 0"
        )));
    }
    Ok(())
}
