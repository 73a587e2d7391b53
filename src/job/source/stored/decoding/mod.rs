//! Decoding a container's video: in hardware where that saves CPU time, and in pieces where that
//! saves time. The frames and their times are the same in every case.

mod decoder;
mod entry;
mod load;
mod pieces;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::Result;

use self::decoder::{Decoder, Setup};
use self::load::Load;
use self::pieces::Pieces;
use crate::av::{Decoded, Findings, FrameStore, Hardware, Packet, Track, VideoDecoder};
use crate::chain::Chain;
use crate::filters::Aspect;
use crate::job::endpoint::FileFormat;
use crate::job::stream::Stream;
use crate::job::time::{Nanos, SECOND, as_f64};
use crate::job::{Job, Output};

/// Starting a driver is not worth while for a job whose decoding takes less CPU time than this.
const MIN_CPU_SECONDS: f64 = 2.0;

/// No core decodes this many pixels in that time, so such a job needs no trial.
const PIXELS_BEYOND_DOUBT: f64 = 1e10;

/// A file of this size is likely to be worth the hardware's start.
const LARGE_FILE_BYTES: u64 = 64 << 20;

pub struct Decoding {
    setup: Arc<Setup>,
    way: Way,
    /// It is there until the track is spread over pieces, if it may be.
    load: Option<Load>,
}

enum Way {
    Serial(Box<Decoder>),
    Parallel(Box<Pieces>),
    Stopped(Findings),
}

/// Starts the hardware for a large file while `probe` runs, which decodes a frame or more.
pub fn prepare<T>(file_bytes: Option<u64>, job: &Job, probe: impl FnOnce() -> T) -> T {
    let is_whole = job.duration.is_none() && !takes_one_frame(job);
    std::thread::scope(|scope| {
        if job.hardware && is_whole && file_bytes > Some(LARGE_FILE_BYTES) {
            scope.spawn(|| Hardware::open(|| job.filtering.open_device()));
        }
        probe()
    })
}

fn takes_one_frame(job: &Job) -> bool {
    let keeps_time = Chain::parse(&job.filtering.chain).is_ok_and(|it| !it.changes(Aspect::Time));
    keeps_time && job.outputs().all(Output::is_still)
}

impl Decoding {
    /// `first` is the track's first packet, and `length` how much of the track the job takes.
    pub fn open(
        track: &Track,
        first: &Packet,
        length: Option<Nanos>,
        stream: &Arc<Stream>,
    ) -> Result<Self> {
        let job = &stream.job;
        let takes_one_frame = takes_one_frame(job);
        let load = (!stream.is_real_time() && !takes_one_frame).then(Load::join);
        // Hardware gives other pixel formats than software does, and `.raw` does not say which.
        let has_raw = job.outputs().any(|it| matches!(it, Output::File(_, FileFormat::Raw)));
        let wants_hardware = job.hardware
            && !(has_raw || takes_one_frame)
            && first.pts.is_some()
            && Hardware::may_suit(track)
            && (stream.is_real_time()
                || job.decoders.is_some()
                || is_much_work(track, first, length));
        // The filters' driver is starting meanwhile, on another thread.
        let hardware =
            wants_hardware.then(|| Hardware::open(|| job.filtering.open_device())).flatten();
        stream.uses_hardware.fetch_or(hardware.is_some(), Relaxed);
        let setup =
            Setup::new(track, FrameStore::new(job.filtering.open_device()?, hardware), stream);
        Ok(Self { way: Way::Serial(Decoder::open(&setup, false)?.into()), setup, load })
    }

    /// The decoder, until the track is spread over pieces.
    pub fn serial(&self) -> Option<&VideoDecoder> {
        if let Way::Serial(decoder) = &self.way { Some(&decoder.inner) } else { None }
    }

    /// Forgets the packets so far, after a seek. That must come before [`spread`](Self::spread).
    pub fn flush(&mut self) {
        if let Way::Serial(decoder) = &mut self.way {
            decoder.flush();
        }
    }

    /// From now on several decoders may work ahead, though not past the time `until`.
    pub fn spread(&mut self, until: Nanos) -> Result<()> {
        let may_gain = self.setup.hardware().is_some() || *crate::sync::CORES > 2;
        let is_wanted = self.setup.stream.job.decoders.map_or(may_gain, |decoders| decoders > 1);
        self.way = match std::mem::replace(&mut self.way, Way::Stopped(Findings::default())) {
            Way::Serial(decoder) => {
                match self.load.take_if(|_| is_wanted && decoder.entries.may_come()) {
                    Some(load) => {
                        Way::Parallel(Pieces::new(&self.setup, *decoder, load, until)?.into())
                    }
                    None => Way::Serial(decoder),
                }
            }
            other => other,
        };
        Ok(())
    }

    /// Takes a packet, or the end, and returns the frames that it completes at once.
    pub fn give(&mut self, packet: Option<&Packet>) -> Result<Vec<Decoded>> {
        match &mut self.way {
            Way::Serial(decoder) => decoder.decode(packet),
            Way::Parallel(pieces) => pieces.give(packet).map(|()| Vec::new()),
            Way::Stopped(_) => Ok(Vec::new()),
        }
    }

    /// Returns the frames that other threads have decoded.
    pub fn next(&mut self) -> Result<Vec<Decoded>> {
        if let Way::Parallel(pieces) = &mut self.way { pieces.next() } else { Ok(Vec::new()) }
    }

    pub fn wants_packet(&self) -> bool {
        !matches!(&self.way, Way::Parallel(pieces) if !pieces.wants_packet())
    }

    /// Whether frames may come of the packets so far, by `next`.
    pub fn is_busy(&self) -> bool {
        matches!(&self.way, Way::Parallel(pieces) if !pieces.is_empty())
    }

    /// No more frames are wanted.
    pub fn stop(&mut self) {
        (self.way, self.load) = (Way::Stopped(self.findings()), None);
    }

    pub fn is_stopped(&self) -> bool {
        matches!(self.way, Way::Stopped(_))
    }

    pub fn findings(&self) -> Findings {
        match &self.way {
            Way::Serial(decoder) => decoder.inner.findings.clone(),
            Way::Parallel(pieces) => pieces.findings(),
            Way::Stopped(findings) => findings.clone(),
        }
    }
}

/// Whether software would take long, if each frame cost as much as the first does on this machine.
fn is_much_work(track: &Track, first: &Packet, length: Option<Nanos>) -> bool {
    let Some((rate, length)) = track.rate.zip(length) else { return true };
    let (frames, (width, height)) = (as_f64(rate) * length as f64 / SECOND as f64, track.size());
    frames * f64::from(width) * f64::from(height) > PIXELS_BEYOND_DOUBT
        || VideoDecoder::trial(track, first)
            .is_none_or(|it| it.as_secs_f64() * frames > MIN_CPU_SECONDS)
}
