//! A decoder that can change between hardware and software in mid-stream, and lose no frame.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::entry::EntryPoints;
use crate::av::{Decoded, Findings, FrameStore, Hardware, Packet, Threading, Track, VideoDecoder};
use crate::job::parts::lock;
use crate::job::stream::Stream;
use crate::job::time::Nanos;

/// A stream that has gone this far without an entry point is left to software.
const MAX_HISTORY_BYTES: usize = 256 << 20;

/// A rate is not known until this many packets have been timed.
const MIN_TIMED_PACKETS: u32 = 48;

/// What all the decoders of one track share.
pub struct Setup {
    pub track: Track,
    pub store: Arc<FrameStore>,
    pub stream: Arc<Stream>,
    /// Whether any decoder has had a frame from the hardware.
    has_hardware_worked: AtomicBool,
    has_hardware_failed: AtomicBool,
    /// The time in software and in hardware, each with the packets that it was for.
    timings: Mutex<[(Duration, u32); 2]>,
    /// Sessions whose piece has ended. A new one takes time to start, and the driver may put it
    /// on an engine that is busy.
    idle_sessions: Mutex<Vec<VideoDecoder>>,
}

pub struct Decoder {
    setup: Arc<Setup>,
    pub inner: VideoDecoder,
    pub entries: EntryPoints,
    /// The packets from which every frame that is still due can be decoded again. Each run but the
    /// first begins at an entry point. There is none once the decoder is in software for good.
    history: VecDeque<Vec<Packet>>,
    history_bytes: usize,
    /// The latest entry point that is closed.
    key_frame: Option<Packet>,
    /// The time of the latest frame that was given out.
    latest: Option<Nanos>,
    /// Whether a new decoder is still repeating frames that were given out.
    is_catching_up: bool,
}

impl Setup {
    pub fn new(track: &Track, store: Arc<FrameStore>, stream: &Arc<Stream>) -> Arc<Self> {
        Arc::new(Self {
            track: track.clone(),
            store,
            stream: stream.clone(),
            has_hardware_worked: false.into(),
            has_hardware_failed: false.into(),
            timings: Mutex::default(),
            idle_sessions: Mutex::default(),
        })
    }

    pub fn hardware(&self) -> Option<&Hardware> {
        self.store.hardware.filter(|_| !self.has_hardware_failed.load(Relaxed))
    }

    /// Frames leave in order, so cores that are much slower than a session hold all sessions up.
    pub fn cores_keep_up(&self) -> bool {
        let each = |(time, packets)| (packets >= MIN_TIMED_PACKETS).then(|| time / packets);
        let [software, hardware]: [Option<Duration>; 2] = lock(&self.timings).map(each);
        self.hardware().is_none() || software.zip(hardware).is_none_or(|(own, it)| own < 2 * it)
    }

    fn open(&self, on_hardware: bool) -> Result<VideoDecoder> {
        let threading = match self.stream.is_stored() {
            _ if on_hardware => Threading::Hardware,
            true => Threading::Frames,
            false => Threading::Slices,
        };
        let idle = on_hardware.then(|| lock(&self.idle_sessions).pop()).flatten();
        idle.map_or_else(|| VideoDecoder::open(&self.track, &self.store, threading), Ok)
    }
}

impl Decoder {
    /// It begins in hardware if there is any, unless it is meant `for_spare_cores`.
    pub fn open(setup: &Arc<Setup>, for_spare_cores: bool) -> Result<Self> {
        let has_hardware = setup.hardware().is_some();
        let inner = setup.open(has_hardware && !for_spare_cores).or_else(|_| setup.open(false))?;
        Ok(Self {
            setup: setup.clone(),
            inner,
            entries: EntryPoints::new(&setup.track),
            history: has_hardware.then(Vec::new).into_iter().collect(),
            history_bytes: 0,
            key_frame: None,
            latest: None,
            is_catching_up: false,
        })
    }

    /// Forgets the packets so far, after a seek.
    pub fn flush(&mut self) {
        self.inner.flush();
        self.history.truncate(1);
        self.history.iter_mut().for_each(Vec::clear);
        (self.history_bytes, self.latest, self.is_catching_up) = (0, None, false);
    }

    /// Leaves the hardware's session to the next decoder.
    pub fn leave_session(self) {
        if self.inner.is_hardware {
            lock(&self.setup.idle_sessions).push(self.inner);
        }
    }

    /// Decodes a packet, or the end, and returns the frames that are ready.
    pub fn decode(&mut self, packet: Option<&Packet>) -> Result<Vec<Decoded>> {
        packet.inspect(|packet| self.remember(packet));
        let (is_end, is_forgetting) = (packet.is_none(), self.history_bytes > MAX_HISTORY_BYTES);
        let Findings { errors, concealed, .. } = self.inner.findings;
        let wants_hardware = match self.inner.is_hardware {
            _ if is_forgetting || self.history.is_empty() => false,
            true => true,
            false => errors + concealed == 0 && !self.setup.cores_keep_up(),
        };
        let frames = match wants_hardware == self.inner.is_hardware {
            true => self.pass(packet),
            false => self.replay(wants_hardware, is_end),
        };
        let frames = match frames {
            Err(error) if wants_hardware => {
                self.give_up_hardware(&error);
                self.replay(false, is_end)?
            }
            frames => frames?,
        };
        self.latest = frames.last().map_or(self.latest, |frame| frame.time);
        if !self.inner.is_hardware && (is_forgetting || self.setup.hardware().is_none()) {
            self.history.clear();
        }
        while self.history.get(1).is_some_and(|run| run[0].pts <= self.latest) {
            let run = self.history.pop_front().unwrap_or_default();
            self.history_bytes -= run.iter().map(|packet| packet.data.len()).sum::<usize>();
        }
        Ok(frames)
    }

    fn remember(&mut self, packet: &Packet) {
        let entry = self.entries.inspect(packet);
        if self.history.is_empty() {
            return;
        }
        let closed = entry.as_ref().filter(|entry| !entry.is_open);
        self.key_frame = closed.map(|entry| entry.packet.clone()).or(self.key_frame.take());
        self.history.extend(entry.is_some().then(Vec::new));
        let packet = entry.map_or_else(|| packet.clone(), |entry| entry.packet);
        self.history_bytes += packet.data.len();
        self.history.back_mut().into_iter().for_each(|run| run.push(packet.clone()));
    }

    fn pass(&mut self, packet: Option<&Packet>) -> Result<Vec<Decoded>> {
        let (start, is_hardware) = (Instant::now(), self.inner.is_hardware);
        let mut frames = match self.key_frame.as_ref().filter(|_| is_hardware && packet.is_none()) {
            Some(key_frame) => self.inner.push_out(key_frame)?,
            None => self.inner.decode(packet)?,
        };
        let (time, packets) = &mut lock(&self.setup.timings)[usize::from(is_hardware)];
        (*time, *packets) = (*time + start.elapsed(), packets.saturating_add(1));
        frames.retain(|frame| {
            let is_repeat = self.is_catching_up && frame.time <= self.latest;
            self.is_catching_up &= frame.time < self.latest;
            !is_repeat
        });
        // Another decoder finds its place by the frames' times.
        let times = [self.latest].into_iter().chain(frames.iter().map(|frame| frame.time));
        if !times.is_sorted_by(|earlier, later| earlier < later) {
            ensure!(!is_hardware, "the frames' times do not increase");
            self.history.clear();
        }
        self.setup.has_hardware_worked.fetch_or(is_hardware && !frames.is_empty(), Relaxed);
        Ok(frames)
    }

    /// Gives the history to a new decoder, and returns the frames that have not been given out.
    fn replay(&mut self, on_hardware: bool, is_end: bool) -> Result<Vec<Decoded>> {
        let findings = Findings { errors: 0, ..self.inner.findings.clone() };
        self.inner = self.setup.open(on_hardware)?;
        self.inner.flush();
        (self.inner.findings, self.is_catching_up) = (findings, self.latest.is_some());
        let (packets, mut frames) = (self.history.make_contiguous().concat(), Vec::new());
        for packet in packets.iter().map(Some).chain(is_end.then_some(None)) {
            frames.extend(self.pass(packet)?);
        }
        Ok(frames)
    }

    /// Hardware that cannot decode a stream at all is common, and nothing to tell the user of.
    fn give_up_hardware(&self, error: &anyhow::Error) {
        let (is_first, name) =
            (!self.setup.has_hardware_failed.swap(true, Relaxed), self.inner.name());
        if is_first && self.setup.has_hardware_worked.load(Relaxed) {
            let text =
                format!("{name} has stopped ({error:#}); software goes on, with no frame lost");
            self.setup.stream.observer.notice(&text);
        }
    }
}
