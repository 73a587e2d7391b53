//! What passes from a source to the sinks.

use std::io::{self, Read, Seek, Write};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use super::time::{Nanos, nanos, now};
use super::{Input, Job, Observer, Output};
use crate::av::{Contents, Kind, Track};

/// A picture, stamped with its place on the job's timeline.
#[derive(Clone)]
pub struct Frame {
    pub buffer: gst::Buffer,
    pub caps: gst::Caps,
}

impl Frame {
    pub fn pts(&self) -> Nanos {
        self.buffer.pts().map_or(0, nanos)
    }

    pub fn end(&self) -> Nanos {
        self.pts() + self.buffer.duration().map_or(0, nanos)
    }
}

/// What a source has turned out to hold.
#[derive(Default)]
pub struct SourceInfo {
    /// Whether it gives decoded audio, for the sinks that do not copy tracks.
    pub has_audio: bool,
    /// The decoder's name, or that of a format that we read ourselves.
    pub decoder: Option<String>,
    /// How much of it the job takes, if that is known.
    pub duration: Option<Nanos>,
    /// The chain that crops and turns the picture as its container says.
    pub orientation: Option<String>,
    pub extras: Extras,
}

impl SourceInfo {
    /// Whether the job takes any audio from it, decoded or not.
    pub fn has_sound(&self) -> bool {
        let is_audible = |track: &Track| track.kind == Kind::Audio && track.sample_rate() > 0;
        self.has_audio || self.extras.contents.tracks.iter().any(is_audible)
    }
}

/// All of a stored source that is not its picture, for the sinks that copy tracks.
#[derive(Default)]
pub struct Extras {
    pub video: Track,
    /// The other tracks that the user wants, the tags and the chapters.
    pub contents: Contents,
    /// Each of those tracks' number among the source's tracks of its kind.
    pub numbers: Vec<usize>,
    pub cut: Cut,
    /// Whether the audio is PCM from a filter graph, which is no format to keep.
    pub is_rendered: bool,
}

/// The part of a stored source that the job takes.
#[derive(Clone, Copy, Default)]
pub struct Cut {
    /// The source's time that is 0 on the job's timeline.
    pub zero: Nanos,
    /// Whether `--start` has left out what comes before.
    pub has_start: bool,
    /// On the job's timeline.
    pub end: Option<Nanos>,
}

/// What a source, or an output of the graph, shares with the sinks that it feeds.
pub struct Stream {
    pub input: Input,
    pub job: Job,
    pub observer: Arc<dyn Observer>,
    /// Set before the first frame is passed on.
    pub info: OnceLock<SourceInfo>,
    /// Whether the source has an end and can wait. It may change until `info` is set.
    pub is_stored: AtomicBool,
    /// Set when a stored source has given all that the job takes of it.
    pub is_whole: AtomicBool,
    /// Set before the first frame if the chain moves frames in time, as for a time-lapse.
    pub is_retimed: AtomicBool,
    /// It is the same for the whole job.
    pub uses_hardware: Arc<AtomicBool>,
    /// Rises while any source or sink is at work.
    pub activity: Arc<AtomicU64>,
    /// Where the latest stored frame ends.
    pub position: AtomicI64,
    /// The clock time at which the timeline's start was due.
    pub origin: AtomicI64,
}

impl Stream {
    pub fn new(job: Job, observer: Arc<dyn Observer>) -> Self {
        Self {
            is_stored: job.inputs.iter().all(Input::is_local).into(),
            input: job.inputs[0].clone(),
            job,
            observer,
            info: OnceLock::new(),
            is_whole: false.into(),
            is_retimed: false.into(),
            uses_hardware: Arc::default(),
            activity: Arc::default(),
            position: 0.into(),
            origin: 0.into(),
        }
    }

    /// Another stream of the same job.
    pub fn sibling(&self) -> Self {
        let (uses_hardware, activity) = (self.uses_hardware.clone(), self.activity.clone());
        Self { uses_hardware, activity, ..Self::new(self.job.clone(), self.observer.clone()) }
    }

    /// The stream of one of several inputs. `--video-track` is for the first, and a `movie` is not cut.
    pub fn of_input(&self, number: usize, input: &Input) -> Self {
        let mut stream =
            Self { input: input.clone(), is_stored: input.is_local().into(), ..self.sibling() };
        stream.job.tracks.video *= usize::from(number == 0);
        if number >= crate::chain::FIRST_MOVIE {
            (stream.job.start, stream.job.duration) = (None, None);
        }
        stream
    }

    pub fn is_stored(&self) -> bool {
        self.is_stored.load(Relaxed)
    }

    /// Whether frames come in real time, as they do from a live source or for a live output.
    pub fn is_real_time(&self) -> bool {
        !self.is_stored() || self.job.outputs().any(Output::is_live)
    }

    /// Whether the job could start again from the beginning: it has no pipe, no segments and
    /// nothing live.
    pub fn is_repeatable(&self) -> bool {
        self.job.inputs.iter().all(Input::is_file)
            && !self.job.is_recorder()
            && !self.job.outputs().any(|output| output.is_pipe() || output.is_live())
    }

    pub fn note_activity(&self) {
        self.activity.fetch_add(1, Relaxed);
    }

    /// How long ago the frame at `pts` was due.
    pub fn delay_of(&self, pts: Nanos) -> Nanos {
        now() - self.origin.load(Relaxed) - pts
    }
}

/// Counts reads and writes as activity. A demuxer may read for long before it gives a packet, and a
/// muxer takes long to move a large file's index to the front.
pub struct Watched<T>(pub T, pub Arc<Stream>);

impl<T: Read> Read for Watched<T> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        self.1.note_activity();
        self.0.read(bytes)
    }
}

impl<T: Write> Write for Watched<T> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.note_activity();
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

impl<T: Seek> Seek for Watched<T> {
    fn seek(&mut self, to: io::SeekFrom) -> io::Result<u64> {
        self.0.seek(to)
    }
}
