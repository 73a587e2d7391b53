//! One live connection's decoded frames and audio, on their way to the graph and the sinks.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::mode::rounded;
use crate::av::Packet;
use crate::job::Input;
use crate::job::backlog::Overflow;
use crate::job::parts::lock;
use crate::job::retry::DEFAULT_TIMEOUT;
use crate::job::source::pacer::Pacer;
use crate::job::source::{Audience, Source};
use crate::job::stream::{Frame, SourceInfo};
use crate::job::time::{Nanos, SECOND, clock_time, frames_time, nanos, now};

/// How long the filter may lag before frames are skipped. A network delivers in bursts.
const CAMERA_GRACE: Duration = Duration::from_millis(250);
const NETWORK_GRACE: Duration = Duration::from_secs(1);

const DEFAULT_FRAME_TIME: Nanos = SECOND / 30;
/// Timestamps are rounded, and a frame this close to the end of `--duration` is on it.
const ROUNDING: Nanos = SECOND / 2000;

/// A stamp is the clock time that the source gives a frame or a packet.
pub struct Reception {
    pub source: Arc<Source>,
    pub has_audio: AtomicBool,
    /// The camera's mode, in words.
    pub mode: OnceLock<String>,
    /// Rises when a frame comes and again when it has been passed on, so it is odd in between.
    pub pulse: AtomicU64,
    pub is_over: AtomicBool,
    /// How late the latest frame came.
    lateness: AtomicI64,
    gate: Mutex<Gate>,
}

#[derive(Default)]
struct Gate {
    /// The stamp before which frames are not wanted; `None` until the first frame.
    opens_at: Option<Nanos>,
    is_open: bool,
    /// It is there if frames may come faster than they are due, as those of a playlist do.
    pacer: Option<Pacer>,
    /// The last frame's stamp plus its duration.
    expected: Nanos,
}

impl Reception {
    pub fn new(source: &Arc<Source>, pacer: Option<Pacer>) -> Self {
        Self {
            source: source.clone(),
            has_audio: false.into(),
            mode: OnceLock::new(),
            pulse: 0.into(),
            is_over: false.into(),
            lateness: 0.into(),
            gate: Mutex::new(Gate { pacer, ..Gate::default() }),
        }
    }

    pub fn take_frame(&self, frame: Frame, stamp: Option<Nanos>) {
        self.pulse.fetch_add(1, Relaxed);
        if !self.is_over.load(Relaxed) && self.admits(&frame, stamp) {
            self.check_size(&frame.caps);
            self.pass_on(frame, stamp);
            self.take_audio(None);
        }
        self.pulse.fetch_add(1, Relaxed);
    }

    /// Takes decoded audio, whose `pts` is its stamp.
    pub fn take_audio(&self, packet: Option<Packet>) {
        let end = self.source.live_duration().map(nanos);
        let mut intake = lock(&self.source.intake);
        for packet in intake.place_audio(packet.filter(|_| !self.is_over.load(Relaxed))) {
            if end.is_none() || packet.pts < end {
                self.source.audience.offer_audio(&packet);
            }
        }
    }

    /// A backlog in the network or the decoder is one that only a new connection can drop.
    pub fn check_lateness(&self) -> Result<()> {
        let lateness = Duration::from(clock_time(self.lateness.load(Relaxed)));
        ensure!(
            lateness <= self.source.timeout().max(DEFAULT_TIMEOUT),
            "it fell {lateness:.0?} behind"
        );
        Ok(())
    }

    fn is_camera(&self) -> bool {
        matches!(self.source.stream.input, Input::Camera(_) | Input::Test)
    }

    /// Whether a frame is wanted. If so, this returns when it is due.
    fn admits(&self, frame: &Frame, stamp: Option<Nanos>) -> bool {
        let mut gate = lock(&self.gate);
        let time = stamp.unwrap_or(gate.expected);
        gate.expected = time + frame_time(frame);
        let opens_at = *gate.opens_at.get_or_insert_with(|| time + self.lead_in(frame));
        if !gate.is_open && time < opens_at {
            return false;
        }
        if !std::mem::replace(&mut gate.is_open, true) {
            self.announce(&frame.caps);
        }
        if let Some((pacer, stamp)) = gate.pacer.as_mut().zip(stamp) {
            self.source.sleep_until(pacer.due(stamp, false, now()));
        }
        true
    }

    /// How much of this connection is passed over: `--start`, and the time in which the kernels
    /// are compiled for a camera. A network's frames cannot be held up, and wait in the backlog.
    fn lead_in(&self, frame: &Frame) -> Nanos {
        let (stream, began) = (&self.source.stream, now());
        let start = stream.job.start.map_or(0, nanos);
        match self.source.warm_up.get() {
            _ if stream.info.get().is_some() => 0,
            Some(warm_up) if self.is_camera() => {
                warm_up(frame);
                start + now() - began
            }
            _ => start,
        }
    }

    fn announce(&self, caps: &gst::Caps) {
        let (stream, has_audio) = (&self.source.stream, self.has_audio.load(Relaxed));
        let is_first = stream.info.set(SourceInfo { has_audio, ..SourceInfo::default() }).is_ok();
        if is_first && !self.source.is_shown {
            self.source.mention_unused_picture();
        }
        let verb = if is_first { "Reading" } else { "Reconnected to" };
        let picture = self.mode.get().cloned().unwrap_or_else(|| describe(caps));
        let audio = if has_audio { ", with audio" } else { "" };
        stream.observer.info(&format!("{verb} {}: {picture}{audio}", stream.input));
        // The element's audio pad is always there, but a job's outputs get their tracks once.
        let is_job = !matches!(self.source.audience, Audience::Element(_));
        if is_job && has_audio && stream.info.get().is_some_and(|first| !first.has_audio) {
            stream.observer.warning(&format!(
                "the audio of {} is left out, because it had none when the job began; start the \
                 job again to take it",
                stream.input
            ));
        }
        self.source.audience.note_connection(&stream.input, true);
    }

    /// A camera at another size may show another part of the scene.
    fn check_size(&self, caps: &gst::Caps) {
        let side = |name| caps.structure(0).and_then(|it| it.get(name).ok()).unwrap_or(0);
        let (stream, (width, height)) = (&self.source.stream, (side("width"), side("height")));
        let first = lock(&self.source.intake).note_size((width, height));
        if let Some((first_width, first_height)) = first.filter(|_| self.source.is_shown) {
            stream.observer.warning(&format!(
                "{} is now {width}x{height}, and is scaled to {first_width}x{first_height} as \
                 before; masks may have moved, so check what they cover",
                stream.input
            ));
        }
    }

    fn overflow(&self) -> Overflow {
        match &self.source.audience {
            Audience::Element(outlet) => outlet.overflow,
            _ if self.is_camera() => Overflow::Skip { grace: CAMERA_GRACE },
            _ => Overflow::Skip { grace: NETWORK_GRACE },
        }
    }

    fn pass_on(&self, mut frame: Frame, stamp: Option<Nanos>) {
        let Source { stream, frames, intake, .. } = &*self.source;
        let (frame_time, mut intake) = (frame_time(&frame), lock(intake));
        let pts = intake.place_frame(stamp, frame_time);
        stream.origin.store(intake.timeline.origin(), Relaxed);
        drop(intake);
        if self
            .source
            .live_duration()
            .is_some_and(|duration| pts >= nanos(duration) - ROUNDING && pts > 0)
        {
            frames.close();
        }
        let buffer = frame.buffer.make_mut();
        buffer.set_pts(clock_time(pts));
        buffer.set_dts(None);
        buffer.set_duration(clock_time(frame_time));
        self.lateness.store(stream.delay_of(pts), Relaxed);
        let bytes = buffer.size();
        if self.source.wants_video() {
            frames.push(frame, bytes, self.overflow());
        }
    }
}

/// How long a frame is shown.
fn frame_time(frame: &Frame) -> Nanos {
    let rate = frame.caps.structure(0).and_then(|it| it.get::<gst::Fraction>("framerate").ok());
    let by_rate = rate.filter(|rate| rate.numer() > 0).map(|rate| frames_time(1, rate));
    let times = [frame.buffer.duration().map(nanos), by_rate];
    times.into_iter().flatten().find(|&time| time > 0).unwrap_or(DEFAULT_FRAME_TIME)
}

fn describe(caps: &gst::Caps) -> String {
    let Ok(video) = gst_video::VideoInfo::from_caps(caps) else { return caps.to_string() };
    let picture = format!("{} {}x{}", video.format(), video.width(), video.height());
    match video.fps().numer() {
        0 => picture,
        _ => format!("{picture} at {} fps", rounded(video.fps())),
    }
}
