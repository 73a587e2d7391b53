//! Sinks. Each has its own backlog, thread and pipeline, so none can hold up another.

mod attempt;
mod hls;
mod holding;
mod loopback;
mod meter;
mod mux;
mod policy;
mod preview;
mod route;
mod segmenter;
mod segments;
pub mod soundtrack;
mod state;
mod target;
mod transport;

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

pub use self::hls::Playlist;
pub use self::meter::Delay;
pub use self::mux::Spool;
use self::policy::Role;
pub use self::preview::{PREVIEW_COMMAND, show_preview};
pub use self::state::Figures;
use self::state::Sink;
pub use self::target::Closing;
use super::backlog::{FRAMES_BEFORE_WAITING, Overflow};
use super::endpoint::FileFormat;
use super::serve::Servers;
use super::stream::{Frame, Stream};
use super::{Destination, Output, faults};
use crate::av::Packet;

/// How long the filter may lag behind a stored source that no sink needs whole.
const PLAYBACK_GRACE: Duration = Duration::from_secs(1);

/// The sinks that take one output of the graph, or all of a job's.
#[derive(Clone)]
pub struct Sinks(Vec<Arc<Sink>>);

impl Sinks {
    pub fn new(
        destinations: &[Destination],
        stream: &Arc<Stream>,
        servers: &Servers,
    ) -> Result<Self> {
        destinations
            .iter()
            .map(|it| Sink::new(it, stream, servers).map(Arc::new))
            .collect::<Result<_>>()
            .map(Self)
    }

    pub fn all<'a>(groups: impl Iterator<Item = &'a Self>) -> Self {
        Self(groups.flat_map(|group| group.0.iter().cloned()).collect())
    }

    /// Whether any sink has a container, and so a place for other tracks.
    pub fn take_tracks(&self) -> bool {
        self.0.iter().any(|sink| sink.output.container().is_some())
    }

    pub fn copy_tracks(&self) -> bool {
        self.0.iter().any(|sink| sink.copies_tracks())
    }

    pub fn notice(&self, text: &str) {
        self.0[0].stream.observer.notice(text);
    }

    /// Says that something `is` or `are` not in the outputs that have a container.
    pub fn mention_loss(&self, thing_is: &str, reason: &str) {
        self.0
            .iter()
            .filter(|it| it.output.container().is_some())
            .for_each(|it| it.mention_loss(thing_is, reason));
    }

    /// Says that the inputs' audio is not in the outputs that are videos without any.
    pub fn mention_silence(&self) {
        let gifs = self.0.iter().filter(|it| matches!(it.output, Output::File(_, FileFormat::Gif)));
        gifs.for_each(|sink| sink.mention_loss("the audio is", "a GIF has no sound"));
    }

    /// The first output that has been offered no frame.
    pub fn find_empty(&self) -> Option<&Output> {
        self.0.iter().find(|sink| sink.frames.counts().offered == 0).map(|sink| &sink.output)
    }

    pub fn are_hurried(&self) -> bool {
        self.0.iter().any(|sink| sink.hurried.get().is_some())
    }

    /// Starts the threads, each of which calls `wake` when it has ended. Nothing is opened or made
    /// before the first frame comes.
    pub fn start(&self, wake: impl Fn() + Clone + Send + 'static) -> Result<()> {
        self.0.iter().try_for_each(|sink| {
            let (writer, sink, wake) = (sink.clone(), sink.clone(), wake.clone());
            faults::spawn(
                "sink",
                move || writer.write(),
                move |outcome| {
                    sink.end(outcome);
                    wake();
                },
            )
        })
    }

    /// Whether any sink takes the source's audio decoded, and not as packets.
    pub fn want_audio(&self) -> bool {
        self.0.iter().any(|sink| sink.takes_audio())
    }

    /// What a stored source is to do when the graph is behind.
    pub fn overflow_of_source(&self) -> Overflow {
        let waits = self.0.iter().any(|sink| sink.policy().keeps_every_frame());
        if waits { Overflow::Wait } else { Overflow::Skip { grace: PLAYBACK_GRACE } }
    }

    pub fn offer_frame(&self, frame: &Frame) {
        self.0.iter().for_each(|sink| sink.offer_frame(frame));
    }

    /// Takes samples in the [`soundtrack`]'s format, timed on the job's timeline.
    pub fn offer_audio(&self, samples: &Packet) {
        self.0.iter().filter(|sink| sink.takes_audio()).for_each(|sink| sink.offer_audio(samples));
    }

    /// Takes a packet of a stored source's other tracks, with the source's own times.
    pub fn offer_packet(&self, packet: &Packet) -> Result<()> {
        let mut copiers = self.0.iter().filter(|it| it.copies_tracks() && it.outcome().is_none());
        copiers.try_for_each(|sink| sink.packets.push(packet))
    }

    pub fn set_input_lost(&self, is_lost: bool) {
        self.0.iter().for_each(|sink| sink.is_input_lost.store(is_lost, Relaxed));
    }

    /// Lets each sink end after the frames that it has been offered.
    pub fn close(&self) {
        self.0.iter().for_each(|sink| sink.frames.close());
    }

    /// From now on, a sink that is stuck is soon given up.
    pub fn hurry(&self) {
        self.0.iter().for_each(|sink| _ = sink.hurried.get_or_init(Instant::now));
    }

    /// Stops the work on files that a failure is going to remove.
    pub fn abandon_partial_files(&self) {
        for sink in self.0.iter().filter(|sink| sink.policy().renames()) {
            sink.is_abandoned.store(true, Relaxed);
            sink.frames.close();
            sink.frames.discard();
        }
    }

    /// Closes the files once the sinks have ended. One's failure does not cost the others.
    pub fn close_files(&self, closing: Closing) -> Result<()> {
        self.0.iter().map(|sink| sink.close_file(closing)).fold(Ok(()), Result::and)
    }

    /// Whether a signal leaves the job unfinished. One that only plays or records has no other end.
    pub fn are_cut_short_by_a_signal(&self) -> bool {
        self.0.iter().any(|sink| sink.policy().renames() || !sink.stream.is_real_time())
    }

    pub fn have_started(&self) -> bool {
        self.0.iter().all(|sink| sink.has_started.load(Relaxed))
    }

    /// Whether frames wait for a sink that encodes or writes them.
    pub fn are_behind(&self) -> bool {
        let waiting =
            |it: &Sink| it.frames.counts().queued() + it.waiting_for_encoders.load(Relaxed);
        self.0.iter().any(|it| {
            it.output != Output::Null
                && (waiting(it) >= FRAMES_BEFORE_WAITING as u64 || it.frames.is_closed())
                && it.outcome().is_none()
        })
    }

    pub fn have_ended(&self) -> bool {
        self.0.iter().all(|sink| sink.outcome().is_some())
    }

    /// Each output with its encoder and tracks. Before the job is over, it is `None` until all are known.
    pub fn choices(&self, is_over: bool) -> Option<Vec<String>> {
        let choice = |sink: &Arc<Sink>| match sink.choices.get() {
            Some(choices) => Some(format!("{} ({choices})", sink.output)),
            None => (is_over || sink.output.container().is_none()).then(|| sink.output.to_string()),
        };
        self.0.iter().map(choice).collect()
    }

    pub fn figures(&self) -> Vec<Figures> {
        self.0.iter().map(|sink| sink.figures()).collect()
    }

    /// The errors of the sinks that have failed for good.
    pub fn failures(&self) -> impl Iterator<Item = &anyhow::Error> {
        self.0.iter().filter_map(|sink| sink.outcome()?.as_ref().err())
    }

    /// Returns an error if a vital sink has failed, or if all have. One that was given up after a
    /// signal, or a stream that was reconnecting at the end, is no failure.
    pub fn check(&self) -> Result<()> {
        let error = |sink: &Arc<Sink>| {
            let role = sink.policy().role;
            let is_excused = role != Role::Recording
                && (sink.hurried.get().is_some()
                    || (role == Role::Network && sink.has_ever_worked()));
            sink.outcome()?.as_ref().err().filter(|_| !is_excused).map(faults::copy)
        };
        let all_fail = self.0.iter().all(|sink| error(sink).is_some());
        self.0
            .iter()
            .filter(|sink| all_fail || sink.policy().is_vital())
            .find_map(error)
            .map_or(Ok(()), Err)
    }

    /// Fails if no sink has ever worked, and none is left but peers that keep failing. A
    /// recorder waits for its disk.
    pub fn check_reached(&self) -> Result<()> {
        let is_unreached = |sink: &Arc<Sink>| {
            let keeps_failing = sink.trouble().is_some() && sink.policy().role != Role::Recording;
            !sink.has_ever_worked() && (sink.outcome().is_some() || keeps_failing)
        };
        match self.0.iter().find_map(|sink| Some((sink, sink.trouble()?))) {
            Some((sink, trouble)) if self.0.iter().all(is_unreached) => {
                bail!("cannot write {}: {trouble}", sink.output)
            }
            _ => Ok(()),
        }
    }
}
