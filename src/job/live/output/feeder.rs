//! Pushing an output's frames into its route, with the sound kept level with them.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::outlet::Outlet;
use super::route::{self, Route};
use super::soundtrack::{self, Soundtrack};
use crate::job::file::is_still;
use crate::job::live::backlog::Next;
use crate::job::live::feed::Feed;
use crate::job::live::stream::Frame;
use crate::job::stillness::TICK;
use crate::job::time::{SECOND, clock_time};

/// Sound may come this much later than its picture. After that, silence takes its place.
const LONGEST_LAG: i64 = SECOND;
/// A muxer holds a frame until it has seen later sound, which an encoder gives some time to make.
const LEAD: i64 = SECOND / 5;
/// How long to wait for a file's sound, whose decoder may only be short of CPU time.
const DECODER_PATIENCE: Duration = Duration::from_secs(2);
/// When neither picture nor sound has come for this long, the muxer is given what it waits for.
const QUIET: Duration = Duration::from_secs(1);

type Pushed = Result<(), gst::FlowError>;

pub struct Feeder<'a> {
    outlet: &'a Outlet,
    video: Feed,
    sound: Option<SoundFeed<'a>>,
}

impl<'a> Feeder<'a> {
    pub fn new(outlet: &'a Outlet, route: &Route, first: &Frame) -> Result<Self> {
        let start = clock_time(first.pts());
        let sound = route.sound.as_ref().map(|sound| Feed::new(sound, start)).transpose()?;
        let sound = sound.map(|feed| SoundFeed {
            outlet,
            feed,
            caps: soundtrack::caps(),
            track: Soundtrack::starting_at(first.pts()),
            last_heard: Some(Instant::now()),
        });
        Ok(Self { outlet, video: Feed::new(&route.video, start)?, sound })
    }

    /// Feeds the route until the frames end, it takes no more, or `is_over` is set.
    pub fn run(mut self, first: Frame, is_over: &AtomicBool) {
        // A route that has failed has said so on its bus.
        if let Ok(()) | Err(gst::FlowError::Eos) = self.feed(first, is_over) {
            self.sound.inspect(|sound| sound.feed.end());
            self.video.end();
        }
    }

    fn feed(&mut self, first: Frame, is_over: &AtomicBool) -> Pushed {
        let (mut next, mut end) = (Next::Frame(first), 0);
        loop {
            match (next, &mut self.sound) {
                (Next::Frame(frame), sound) => {
                    end = frame.end();
                    if let Some(sound) = sound {
                        sound.accompany(frame.pts())?;
                    }
                    self.video.push(frame.buffer, &frame.caps)?;
                }
                (Next::NothingYet, Some(sound)) => sound.idle(end)?,
                (Next::NothingYet, None) => {}
                (Next::End, Some(sound)) => return sound.finish(end),
                (Next::End, None) => return Ok(()),
            }
            if is_over.load(Relaxed) {
                return Err(gst::FlowError::Flushing);
            }
            if is_still(&self.outlet.output) {
                return Ok(());
            }
            next = self.outlet.frames.pop(TICK);
        }
    }
}

struct SoundFeed<'a> {
    outlet: &'a Outlet,
    feed: Feed,
    caps: gst::Caps,
    track: Soundtrack,
    /// `None` once the sound has been waited for in vain.
    last_heard: Option<Instant>,
}

impl SoundFeed<'_> {
    /// Goes before the frame at `pts`.
    fn accompany(&mut self, pts: i64) -> Pushed {
        self.take_until(pts + LEAD, Duration::ZERO)?;
        self.take_until(pts - LONGEST_LAG, self.patience())?;
        self.pad_to(pts - LONGEST_LAG)
    }

    /// No frame has followed the one that ends at `end`.
    fn idle(&mut self, end: i64) -> Pushed {
        self.take_until(end + LEAD, Duration::ZERO)?;
        let is_quiet = self.last_heard.is_none_or(|heard| heard.elapsed() > QUIET);
        if is_quiet && !self.is_stored() { self.pad_to(end + LEAD) } else { Ok(()) }
    }

    fn finish(&mut self, end: i64) -> Pushed {
        self.take_until(end, Duration::ZERO)?;
        self.pad_to(end)
    }

    fn is_stored(&self) -> bool {
        self.outlet.settings.stream.nature().is_stored
    }

    fn patience(&self) -> Duration {
        let may_come = self.is_stored() && self.last_heard.is_some();
        if may_come { DECODER_PATIENCE } else { Duration::ZERO }
    }

    fn take_until(&mut self, pts: i64, wait: Duration) -> Pushed {
        while !self.track.reaches(pts) {
            let Next::Frame(sound) = self.outlet.sounds.pop(wait) else {
                self.last_heard = self.last_heard.filter(|_| wait.is_zero());
                break;
            };
            self.last_heard = Some(Instant::now());
            let pts = sound.pts - route::sound_delay(&self.outlet.output);
            let pieces = self.track.append(&sound.buffer, pts);
            self.push(pieces)?;
        }
        Ok(())
    }

    fn pad_to(&mut self, pts: i64) -> Pushed {
        let silence = self.track.pad_to(pts);
        self.push(silence)
    }

    fn push(&self, pieces: Vec<gst::Buffer>) -> Pushed {
        pieces.into_iter().try_for_each(|piece| self.feed.push(piece, &self.caps).map(drop))
    }
}
