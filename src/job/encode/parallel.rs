//! Encoding one stream in pieces, each with an encoder and a thread of its own.
//!
//! ```text
//! frames -> cuts -+-> piece n   -> packets -+-> joiner -> take
//!                 '-> piece n+1 -> packets -'
//! ```
//!
//! The pieces' elements are in the output's pipeline, so any of them can fail it, and they stop
//! with it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result};
use gst::prelude::*;
use gst_video::VideoInfo;

use super::cuts::Cuts;
use super::encoders::{self, Tuning};
use super::{Codec, Take};
use crate::av::{Packet, Track};
use crate::job::feed::{self, Feed};
use crate::job::parts::{self, lock};
use crate::job::stream::Frame;
use crate::job::time::Nanos;
use crate::job::{Observer, faults};
use crate::sync::CORES;

/// The most that the frames which wait for a job's encoders may take, unless the user names a count.
const MAX_WAITING_BYTES: usize = 2 << 30;

/// A packet, and its track if it is the first of its piece.
type Encoded = (Packet, Option<Track>);

pub struct Parallel {
    count: usize,
    codec: Codec,
    tuning: Tuning,
    video: VideoInfo,
    observer: Arc<dyn Observer>,
}

impl Parallel {
    /// Returns `None` if one encoder is to do it all. `outputs` encode side by side in the job.
    pub fn new(
        wanted: Option<u32>,
        codec: Codec,
        tuning: Tuning,
        video: VideoInfo,
        outputs: usize,
        observer: Arc<dyn Observer>,
    ) -> Option<Self> {
        // A bit rate is kept over the whole stream, and a live stream's frames cannot wait.
        if tuning.bitrate.is_some() || tuning.live_key_interval.is_some() {
            return None;
        }
        let count = default_count(codec, &video, *CORES, outputs)?;
        let count = wanted.map_or(count, |wanted| wanted as usize);
        (count > 1).then_some(Self { count, codec, tuning, video, observer })
    }

    /// A sink for raw frames that hands `take` the packets of all pieces in order. Once
    /// `is_stopped`, the stream ends with the frames that the earliest piece has taken.
    pub fn into_sink(
        self,
        pipeline: &gst::Pipeline,
        repeats_headers: bool,
        waiting: Arc<AtomicU64>,
        is_stopped: impl Fn() -> bool + Send + Sync + 'static,
        take: impl Take,
    ) -> Result<gst::Element> {
        let key_interval = encoders::key_interval(self.codec);
        // The joiner holds one piece more, and a piece starts only when there is room for it here.
        let (pieces, in_order) = mpsc::sync_channel(self.count - 1);
        let shared = Arc::new(Shared {
            parallel: self,
            pipeline: pipeline.downgrade(),
            repeats_headers,
            waiting,
            is_stopped: Box::new(is_stopped),
        });
        let (finished, joined) = mpsc::channel();
        shared.spawn("joiner", finished, move |shared, finished| {
            _ = finished.send(shared.join(in_order, take)?);
            Ok(())
        })?;

        let (mut cuts, mut pieces, mut piece) = (Cuts::new(key_interval), Some(pieces), None);
        let mut given = 0;
        feed::consumer(&feed::raw_video(), move |sample| {
            let Some(sample) = sample else {
                (pieces, piece) = (None, None);
                let Ok((mut take, taken)) = joined.recv() else { return Ok(()) };
                if taken < given && (shared.is_stopped)() {
                    let text = format!("only the first {taken} of {given} frames were encoded");
                    shared.parallel.observer.notice(&text);
                }
                return take(None);
            };
            given += 1;
            shared.waiting.fetch_add(1, Relaxed);
            let frame = sample.buffer_owned().zip(sample.caps_owned());
            let (buffer, caps) = frame.context("a frame has no format")?;
            if cuts.is_cut(&buffer, &VideoInfo::from_caps(&caps)?)? {
                piece = None;
                piece =
                    pieces.as_ref().map_or(Ok(None), |it| shared.start_piece(it, key_interval))?;
            }
            // A piece that takes no more has been stopped, or has failed the pipeline.
            _ = piece.as_ref().map(|piece| piece.send(Frame { buffer, caps }));
            Ok(())
        })
    }
}

/// How many encoders keep the cores busy, within the bound on memory. It is `None` for a codec
/// whose frames stand alone, since its one encoder works on many at once.
fn default_count(codec: Codec, video: &VideoInfo, cores: usize, outputs: usize) -> Option<usize> {
    // An encoder's threads work on rows of blocks, each some way behind the last.
    let rows_per_core = match codec {
        Codec::H264 => 72,
        Codec::Hevc => 120,
        Codec::Vp9 | Codec::Av1 => 240,
        Codec::Prores | Codec::Dnxhr | Codec::Ffv1 => return None,
    };
    let cores_per_encoder = (video.height() as usize / rows_per_core).max(3);
    // The half on top makes up for encoders that are starting or draining.
    let for_cores = (cores * 3 / 2).div_ceil(cores_per_encoder * outputs);
    let bytes_per_piece = video.size() * encoders::key_interval(codec) as usize;
    Some(for_cores.min(MAX_WAITING_BYTES / outputs / bytes_per_piece))
}

struct Shared {
    parallel: Parallel,
    pipeline: gst::glib::WeakRef<gst::Pipeline>,
    repeats_headers: bool,
    /// How many frames no encoder has taken yet.
    waiting: Arc<AtomicU64>,
    is_stopped: Box<dyn Fn() -> bool + Send + Sync>,
}

impl Shared {
    /// Runs work whose failure fails the pipeline. Its channel stays open until that is posted, so
    /// the receiver cannot end the stream first.
    fn spawn<T: Send + 'static>(
        self: &Arc<Self>,
        name: &'static str,
        results: Sender<T>,
        work: impl FnOnce(&Self, Sender<T>) -> Result<()> + Send + 'static,
    ) -> Result<()> {
        let (shared, pipeline, kept_open) = (self.clone(), self.pipeline.clone(), results.clone());
        let done = move |outcome: Result<()>| {
            if let Some((error, pipeline)) = outcome.err().zip(pipeline.upgrade()) {
                faults::post(&pipeline, &error);
            }
            drop(kept_open);
        };
        faults::spawn(name, move || work(&shared, results), done)
    }

    /// Waits for room among `pieces`, and returns the new piece's input, or `None` if the joiner
    /// has ended.
    fn start_piece(
        self: &Arc<Self>,
        pieces: &SyncSender<Receiver<Encoded>>,
        capacity: u32,
    ) -> Result<Option<SyncSender<Frame>>> {
        let ((input, frames), (packets, output)) =
            (mpsc::sync_channel(capacity as usize), mpsc::channel());
        if pieces.send(output).is_err() {
            return Ok(None);
        }
        self.spawn("encoder", packets, move |shared, packets| shared.encode(frames, packets))?;
        Ok(Some(input))
    }

    fn encode(&self, frames: Receiver<Frame>, packets: Sender<Encoded>) -> Result<()> {
        /// x265 fills global tables when it opens, without a lock.
        static OPENING: Mutex<()> = Mutex::new(());

        let (Parallel { codec, tuning, video, .. }, mut is_first) = (&self.parallel, true);
        let encoder = encoders::choose(*codec, tuning, video)?;
        let row = encoder.into_row(self.repeats_headers, move |encoded| {
            let Some((packet, track)) = encoded else { return Ok(()) };
            let track = std::mem::take(&mut is_first).then(|| track(&packet)).transpose()?;
            _ = packets.send((packet, track));
            Ok(())
        })?;
        let Some(pipeline) = self.pipeline.upgrade() else { return Ok(()) };
        parts::add_row(&pipeline, &row)?;
        let feed = Feed::new(&row[0], gst::ClockTime::ZERO)?;
        let first = frames.recv()?;
        let opening = lock(&OPENING);
        feed.announce(&first.caps);
        drop(opening);
        let rest = frames.into_iter().take_while(|_| !(self.is_stopped)());
        let mut frames =
            [first].into_iter().chain(rest).inspect(|_| _ = self.waiting.fetch_sub(1, Relaxed));
        // A refusal has failed the pipeline, unless that is being shut down.
        if frames.all(|frame| feed.push(frame.buffer, &frame.caps).is_ok()) {
            feed.end();
        }
        for element in &row {
            pipeline.remove(element)?;
            element.set_state(gst::State::Null)?;
        }
        Ok(())
    }

    /// Returns `take`, and how many packets it was given.
    fn join<T: Take>(&self, pieces: Receiver<Receiver<Encoded>>, mut take: T) -> Result<(T, u64)> {
        let (mut times, mut taken) = (DecodingTimes::default(), 0);
        for piece in pieces {
            for (mut packet, track) in piece {
                times.set(&mut packet);
                take(Some((packet, &|_| track.clone().context("the track is unknown"))))?;
                taken += 1;
            }
            if (self.is_stopped)() {
                break;
            }
        }
        Ok((take, taken))
    }
}

/// An encoder that reorders frames makes up the decoding times of its first packets. With uneven
/// frames those may fall among the times of the piece before, so only the first piece's are kept.
/// Every other packet gets the earliest presentation time that is not yet a decoding time.
#[derive(Default)]
struct DecodingTimes {
    unused: BinaryHeap<Reverse<Option<Nanos>>>,
    has_reached_first_frame: bool,
}

impl DecodingTimes {
    fn set(&mut self, packet: &mut Packet) {
        self.unused.push(Reverse(packet.pts));
        self.has_reached_first_frame |= self.unused.peek().is_some_and(|it| it.0 <= packet.dts);
        if self.has_reached_first_frame {
            packet.dts = self.unused.pop().and_then(|it| it.0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_count_follows_cores_and_memory() {
        gst::init().unwrap();
        let count = |codec, height: u32, cores, outputs| {
            let video = VideoInfo::builder(gst_video::VideoFormat::I420, height * 16 / 9, height);
            default_count(codec, &video.build().unwrap(), cores, outputs).map(|it| it.max(1))
        };
        assert_eq!(count(Codec::Av1, 72, 2, 1), Some(1));
        assert_eq!(count(Codec::H264, 720, 16, 1), Some(3));
        assert_eq!(count(Codec::H264, 720, 16, 3), Some(1));
        assert_eq!(count(Codec::Vp9, 1080, 128, 1), Some(5));
        assert_eq!(count(Codec::H264, 2160, 128, 1), Some(1));
        assert_eq!(count(Codec::Prores, 720, 16, 1), None);
    }
}
