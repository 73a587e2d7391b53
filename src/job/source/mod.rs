//! Sources: reading an input, over as many connections as it takes.

mod audience;
mod element;
mod group;
mod live;
mod pacer;
mod stored;

use std::fmt;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use self::audience::Audience;
pub use self::element::{NAME as SOURCE_ELEMENT, register};
pub use self::group::Sources;
use self::live::Intake;
pub use self::live::{Camera, cameras, is_played_out};
pub use self::pacer::Pacer;
pub use self::stored::read_subtitles;
use super::backlog::Backlog;
use super::bus::{SHUTDOWN_LIMIT, TICK};
use super::parts::lock;
use super::retry::{Backoff, DEFAULT_TIMEOUT};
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
    pub stream: Arc<Stream>,
    /// What the graph calls it.
    pub number: usize,
    /// Whether the graph takes its picture.
    pub is_shown: bool,
    /// It is cleared when the graph has all that it needs of the picture.
    wants_video: AtomicBool,
    /// Whether the job has other sources, and whether it has started with them.
    is_alone: bool,
    has_company: AtomicBool,
    audience: Audience,
    intake: Mutex<Intake>,
    /// The cameras that are still to be tried, the next first.
    cameras: Mutex<Vec<PathBuf>>,
    warm_up: OnceLock<WarmUp>,
    /// It is cleared when a live connection's hardware decoder fails.
    may_use_hardware: AtomicBool,
    first_frame: OnceLock<Nanos>,
    outcome: OnceLock<Result<()>>,
}

impl Source {
    /// Refuses an input that cannot work, whatever its peer does.
    pub fn new(
        stream: &Arc<Stream>,
        number: usize,
        is_shown: bool,
        is_alone: bool,
        audience: Audience,
    ) -> Result<Self> {
        let job = &stream.job;
        if let Input::Network(url) = &stream.input
            && !address::is_http(url)
        {
            if is_alone && (job.size.is_some() || job.rate.is_some()) {
                return Err(usage(
                    "--size and --fps cannot be asked of a stream; -f scale=W:H resizes it",
                ));
            }
            address::source(url, job.verifies_tls)?;
        }
        Ok(Self {
            frames: Backlog::default(),
            stream: stream.clone(),
            number,
            is_shown,
            wants_video: is_shown.into(),
            is_alone,
            has_company: false.into(),
            audience,
            intake: Mutex::default(),
            cameras: Mutex::new(live::candidates(stream)?),
            warm_up: OnceLock::new(),
            may_use_hardware: job.hardware.into(),
            first_frame: OnceLock::new(),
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
                let input = &source.stream.input;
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
        !self.stream.input.is_local() && self.outcome.get().is_some_and(Result::is_err)
    }

    /// Whether the source has closed, or has been waited for long enough. An SRT input can take
    /// over a second, and libsrt corrupts the heap if the process exits meanwhile. A read from a
    /// pipe may never return.
    pub fn has_closed(&self, waited: Duration) -> bool {
        self.outcome.get().is_some()
            || waited > if self.stream.is_stored() { TICK } else { SHUTDOWN_LIMIT }
    }

    /// A driver corrupts the heap if the process exits while the source's thread is starting it.
    pub fn wait_for_end(&self) {
        let start = Instant::now();
        while self.outcome.get().is_none() && start.elapsed() < SHUTDOWN_LIMIT {
            std::thread::sleep(TICK);
        }
    }

    pub fn wants_video(&self) -> bool {
        self.wants_video.load(Relaxed)
    }

    /// From now on only its other tracks are read, for as long as a relay needs them.
    pub fn drop_video(&self) {
        self.wants_video.store(false, Relaxed);
        match self.audience {
            Audience::Sinks(_) | Audience::Element(_) => self.frames.close(),
            Audience::Relays(_) => self.frames.forget(),
        }
    }

    fn mention_unused_picture(&self) {
        let (input, number) = (&self.stream.input, self.number);
        self.stream.observer.notice(&format!(
            "the picture of {input} is left out, since the graph has no `[{number}]`"
        ));
    }

    /// Whether it is one picture among other inputs, which lasts as long as they do.
    pub fn is_still(&self) -> bool {
        self.stream.info.get().is_some_and(|info| info.duration == Some(0))
    }

    /// Whether it is known to be live. A server may still turn out to have a file.
    fn is_live(&self) -> bool {
        let is_http = matches!(&self.stream.input, Input::Network(url) if address::is_http(url));
        !self.stream.is_stored() && (!is_http || self.stream.info.get().is_some())
    }

    /// The time of its first frame on its own timeline.
    pub fn first_frame(&self) -> Nanos {
        self.first_frame.get().copied().unwrap_or(0)
    }

    /// The clock time at which a frame at the start of its timeline would have come.
    fn arrival_origin(&self) -> Nanos {
        lock(&self.intake).timeline.arrival_origin()
    }

    /// How much of a live input is taken. Among others, it runs until the job ends.
    fn live_duration(&self) -> Option<gst::ClockTime> {
        self.stream.job.duration.filter(|_| self.is_alone)
    }

    pub fn is_connected(&self) -> bool {
        lock(&self.intake).is_connected()
    }

    /// Whether the clock says that `--duration` is over, though an outage hides it from the frames.
    pub fn is_overdue(&self) -> bool {
        self.live_duration().is_some_and(|duration| lock(&self.intake).is_overdue(duration))
    }

    fn timeout(&self) -> Duration {
        self.stream.job.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }

    /// Whether it is for the other side to begin, which may take any time.
    fn is_listener(&self) -> bool {
        matches!(&self.stream.input, Input::Network(url) if address::is_listener(url))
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
        let Stream { input, observer, .. } = &*self.stream;
        if self.is_listener() {
            observer.info(&format!("Waiting for video on {input}"));
        }
        let (started, mut backoff) = (Instant::now(), Backoff::default());
        let mut last_complaint = String::new();
        loop {
            let (began, allowed_hardware) = (Instant::now(), self.may_use_hardware.load(Relaxed));
            let outcome = match input {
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
            let complaint = format!("{input}: {}; {next}", faults::copy(&error));
            let had_picture = self.is_connected();
            if had_picture || complaint != last_complaint {
                observer.warning(&complaint);
            }
            last_complaint = complaint;
            lock(&self.intake).disconnect();
            if had_picture {
                self.audience.note_connection(input, false);
            }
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

    /// A live input is tried for ever once it has worked, or the job runs without it. Otherwise a
    /// failure is more likely a mistake.
    fn is_worth_retrying(&self, error: &anyhow::Error, waited: Duration) -> bool {
        let may_appear = matches!(self.stream.input, Input::Network(_)) || !self.is_alone;
        match self.stream.info.get() {
            _ if self.stream.is_stored() => false,
            Some(_) => true,
            None if self.has_company.load(Relaxed) => true,
            None if !may_appear || is_usage(error) || error.is::<Permanent>() => false,
            None => waited < self.timeout(),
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
