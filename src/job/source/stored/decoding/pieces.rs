//! Decoding a track in pieces, each from an entry point to the next, by a decoder on its own thread.
//!
//! The frames leave in order, so all but those of the first piece wait. There are at most twice as
//! many pieces as decoders, and a decoder pauses while the waiting frames fill their memory.

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, LazyLock, Mutex, PoisonError};

use anyhow::Result;

use super::decoder::{Decoder, Setup};
use super::entry::{Entry, EntryPoints};
use super::load::Load;
use crate::av::{Decoded, Findings, Hardware, Packet};
use crate::job::bus::TICK;
use crate::job::faults;
use crate::job::parts::lock;
use crate::job::time::Nanos;
use crate::sync::{CORES, wait_while};

/// A new decoder costs about as much as some frames do, so short groups of pictures are joined.
const MIN_PACKETS: usize = 100;

/// Packets go to a decoder, and frames come from hardware, this many at a time, which saves
/// wake-ups. The first piece may always be this many frames ahead.
const BATCH: usize = 8;

/// How far the reader goes in search of the next entry point.
const MAX_PACKET_BYTES: usize = 128 << 20;

/// The frames that wait may take this much of the host's memory, or this share of a device's.
const MAX_HOST_BYTES: usize = 2 << 30;
const DEVICE_SHARE: u64 = 3;

static LOG: LazyLock<gst::DebugCategory> = LazyLock::new(|| {
    gst::DebugCategory::new(
        "clstream-pieces",
        gst::DebugColorFlags::empty(),
        Some("Parallel decoding"),
    )
});

pub struct Pieces {
    setup: Arc<Setup>,
    shared: Arc<Shared>,
    entries: EntryPoints,
    load: Load,
    /// No piece begins after this time.
    until: Nanos,
    /// The latest packet's time, and how many the last piece has been given.
    reached: Nanos,
    given: usize,
    /// The time of an open entry point, while the piece before it is still given packets.
    overlap: Option<Nanos>,
    /// Those of the pieces whose frames have all been taken.
    findings: Findings,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    changed: Condvar,
}

#[derive(Default)]
struct State {
    pieces: VecDeque<Piece>,
    /// How many pieces came before these.
    gone: usize,
    has_ended: bool,
    frame_bytes: usize,
    max_frame_bytes: usize,
}

#[derive(Default)]
struct Piece {
    is_for_spare_cores: bool,
    /// `None` ends the piece.
    packets: VecDeque<Option<Packet>>,
    packet_bytes: usize,
    frames: VecDeque<Decoded>,
    findings: Findings,
    outcome: Option<Result<()>>,
}

fn bytes_of(frames: &[Decoded]) -> usize {
    frames.iter().map(|frame| frame.buffer.size()).sum()
}

impl Piece {
    fn give(&mut self, packet: Option<Packet>) {
        self.packet_bytes += packet.as_ref().map_or(0, |packet| packet.data.len());
        self.packets.push_back(packet);
    }
}

impl Pieces {
    /// `decoder` goes on with the first piece.
    pub fn new(setup: &Arc<Setup>, decoder: Decoder, mut load: Load, until: Nanos) -> Result<Self> {
        load.restart();
        let pieces = Self {
            setup: setup.clone(),
            shared: Arc::default(),
            entries: decoder.entries.clone(),
            load,
            until,
            reached: 0,
            given: 0,
            overlap: None,
            findings: Findings::default(),
        };
        pieces.start(&mut lock(&pieces.shared.state), false, || Ok(decoder))?;
        Ok(pieces)
    }

    fn start(
        &self,
        state: &mut State,
        is_for_spare_cores: bool,
        open: impl FnOnce() -> Result<Decoder> + Send + 'static,
    ) -> Result<()> {
        let (number, [worker, shared]) =
            (state.gone + state.pieces.len(), [(); 2].map(|()| self.shared.clone()));
        let (time, kind) =
            (self.reached, if is_for_spare_cores { "spare cores" } else { "decoder" });
        gst::debug!(
            LOG,
            "a piece begins at {time} ns, for the {kind}; {} bytes wait",
            state.frame_bytes
        );
        state.pieces.push_back(Piece { is_for_spare_cores, ..Piece::default() });
        faults::spawn(
            "decoder",
            move || worker.decode(number, open()?),
            move |outcome| {
                lock(&shared.state).piece(number).map(|piece| piece.outcome.insert(outcome));
                shared.changed.notify_all();
            },
        )
    }

    /// Returns whether another piece may begin, and if so whether it is for the spare cores.
    fn vacancy(&self, state: &State) -> Option<bool> {
        let has_room = state.frame_bytes < state.max_frame_bytes;
        if !(has_room && self.entries.may_come() && self.reached < self.until) {
            return None;
        }
        // With one session more than there are engines, none waits while a frame is taken from it.
        let share = |it: &Hardware| ((it.engines + 1) / self.load.inputs).max(1);
        let sessions = self.setup.hardware().map_or(0, share);
        let asked = self.setup.stream.job.decoders;
        let decoders = asked.unwrap_or(sessions);
        let [finished, own] = [true, false].map(|is_finished| {
            let counts =
                |it: &&Piece| !it.is_for_spare_cores && it.outcome.is_some() == is_finished;
            state.pieces.iter().filter(counts).count()
        });
        if own < decoders && own + finished < 2 * decoders {
            return Some(false);
        }
        // Jobs side by side would each take the same cores for spare.
        let has_cores =
            self.load.inputs == 1 && self.load.spare_cores >= (*CORES as f64 / 4.0).max(2.0);
        let is_waited_for = state.pieces.front().is_some_and(|first| first.frames.is_empty());
        (asked.is_none() && has_cores && is_waited_for && self.setup.cores_keep_up())
            .then_some(true)
    }

    /// Whether to read on, if the last piece should have `least` packets in hand.
    fn lacks_packets(&self, state: &State, least: usize) -> bool {
        let wants = |last: &Piece| {
            let may_cut = last.packet_bytes < MAX_PACKET_BYTES && self.vacancy(state).is_some();
            // Past the job's end, the last piece reads on only once its frames are waited for.
            let is_due = self.reached < self.until || state.pieces.len() == 1;
            (last.packets.len() < least && is_due) || self.overlap.is_some() || may_cut
        };
        !state.has_ended && state.pieces.back().is_some_and(wants)
    }

    pub fn wants_packet(&self) -> bool {
        self.lacks_packets(&lock(&self.shared.state), 3 * BATCH)
    }

    /// Waits a moment for the next frames, unless a decoder is short of packets.
    pub fn next(&mut self) -> Result<Vec<Decoded>> {
        self.load.update();
        let mut state = lock(&self.shared.state);
        let memory = self.setup.store.device_memory().map(|bytes| (bytes / DEVICE_SHARE) as usize);
        state.max_frame_bytes = memory.unwrap_or(MAX_HOST_BYTES) / self.load.inputs;
        let is_idle = |state: &mut State| {
            let is_at_work = |first: &Piece| first.frames.is_empty() && first.outcome.is_none();
            state.pieces.front().is_some_and(is_at_work) && !self.lacks_packets(state, 1)
        };
        let waited = self.shared.changed.wait_timeout_while(state, TICK, is_idle);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let take =
            |first: &mut Piece| Vec::from_iter(first.frames.drain(..first.frames.len().min(BATCH)));
        let frames = state.pieces.front_mut().map(take).unwrap_or_default();
        state.frame_bytes -= bytes_of(&frames);
        let is_over = |first: &Piece| first.frames.is_empty() && first.outcome.is_some();
        if state.pieces.front().is_some_and(is_over)
            && let Some(first) = state.pieces.pop_front()
        {
            state.gone += 1;
            self.findings.extend(&first.findings);
            first.outcome.transpose()?;
        }
        self.shared.changed.notify_all();
        Ok(frames)
    }

    /// Takes the next packet, or the end.
    pub fn give(&mut self, packet: Option<&Packet>) -> Result<()> {
        let shared = self.shared.clone();
        let (mut state, mut packet) = (lock(&shared.state), packet.cloned());
        let entry = packet.as_ref().and_then(|packet| self.entries.inspect(packet));
        self.reached = packet.as_ref().and_then(Packet::time).unwrap_or(self.reached);
        (self.given, state.has_ended) = (self.given + 1, packet.is_none());
        let may_cut = entry.is_some() && self.given > MIN_PACKETS && self.overlap.is_none();
        let vacancy = may_cut.then(|| self.vacancy(&state)).flatten();
        let last = state.pieces.len() - 1;
        if let Some((Entry { packet: first, is_open }, is_for_spare_cores)) = entry.zip(vacancy) {
            let setup = self.setup.clone();
            self.start(&mut state, is_for_spare_cores, move || {
                let mut decoder = Decoder::open(&setup, is_for_spare_cores)?;
                decoder.inner.resume(is_open);
                Ok(decoder)
            })?;
            let shared = packet.filter(|_| is_open).map(|it| Packet { is_hidden: true, ..it });
            state.pieces[last].give(shared);
            (self.given, self.overlap, packet) = (1, first.pts.filter(|_| is_open), Some(first));
            if is_for_spare_cores {
                self.load.restart();
            }
        } else if let Some(entry_time) = self.overlap {
            // Both decoders get these packets, and each shows those on its own side of the cut.
            let is_early = |time: Option<Nanos>| time.is_some_and(|time| time < entry_time);
            let is_shared = packet.as_ref().is_some_and(|it| {
                // The packet after an entry point may be its second field.
                is_early(it.pts) || is_early(it.dts) || self.given <= 2
            });
            let shared = packet.as_mut().filter(|_| is_shared).map(|own| {
                let shared =
                    Packet { is_hidden: own.is_hidden || !is_early(own.pts), ..own.clone() };
                own.is_hidden |= is_early(own.pts);
                shared
            });
            self.overlap.take_if(|_| !is_shared);
            // A decoder that has failed may be gone.
            last.checked_sub(1).inspect(|&before| state.pieces[before].give(shared));
        }
        if let Some(last) = state.pieces.back_mut() {
            last.give(packet);
        }
        shared.changed.notify_all();
        Ok(())
    }

    /// Whether every frame has been taken.
    pub fn is_empty(&self) -> bool {
        lock(&self.shared.state).pieces.is_empty()
    }

    /// Those of the frames that have been taken, and of some that are about to be.
    pub fn findings(&self) -> Findings {
        let mut all = self.findings.clone();
        lock(&self.shared.state).pieces.front().inspect(|first| all.extend(&first.findings));
        all
    }
}

impl Drop for Pieces {
    fn drop(&mut self) {
        let abandoned = std::mem::take(&mut lock(&self.shared.state).pieces);
        self.shared.changed.notify_all();
        drop(abandoned);
    }
}

impl State {
    /// `None` if the reader has gone.
    fn piece(&mut self, number: usize) -> Option<&mut Piece> {
        self.pieces.get_mut(number - self.gone)
    }
}

impl Shared {
    fn decode(&self, number: usize, mut decoder: Decoder) -> Result<()> {
        while let Some(packet) = self.next_packet(number) {
            decoder.inner.batch = BATCH;
            let frames = decoder.decode(packet.as_ref())?;
            let mut state = lock(&self.state);
            state.frame_bytes += bytes_of(&frames);
            let Some(piece) = state.piece(number) else { break };
            let has_news = !frames.is_empty() || piece.packets.is_empty();
            piece.frames.extend(frames);
            piece.findings.clone_from(&decoder.inner.findings);
            if has_news {
                self.changed.notify_all();
            }
            if packet.is_none() {
                // Closing a session takes a while, which is best spent while others are at work.
                if !state.has_ended {
                    decoder.leave_session();
                }
                break;
            }
        }
        Ok(())
    }

    /// Waits for a packet, and for room for its frames.
    fn next_packet(&self, number: usize) -> Option<Option<Packet>> {
        let must_wait = |state: &mut State| {
            let (is_first, is_full) =
                (number == state.gone, state.frame_bytes >= state.max_frame_bytes);
            let has_company = state.pieces.len() > 1;
            state.piece(number).is_some_and(|piece| {
                let is_needed = is_first && piece.frames.len() < BATCH;
                piece.packets.is_empty() || !(is_needed || (has_company && !is_full))
            })
        };
        let mut state = wait_while(&self.changed, lock(&self.state), must_wait);
        let piece = state.piece(number)?;
        let packet = piece.packets.pop_front()?;
        piece.packet_bytes -= packet.as_ref().map_or(0, |packet| packet.data.len());
        Some(packet)
    }
}
