//! All of a job's sources.

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;

use super::Source;
use crate::job::backlog::Counts;
use crate::job::time::{Nanos, now};

/// How long a live job waits for its other inputs once one has a picture, so that the graph is laid
/// out for their real sizes.
const START_TIMEOUT: Duration = Duration::from_secs(3);

/// They are in the order of their numbers, so an `-i`'s number is its index.
#[derive(Clone)]
pub struct Sources {
    all: Arc<[Arc<Source>]>,
    /// The clock time at which the timeline starts, if the pictures of several live sources share one.
    origin: Arc<OnceLock<Option<Nanos>>>,
}

impl Deref for Sources {
    type Target = [Arc<Source>];

    fn deref(&self) -> &Self::Target {
        &self.all
    }
}

impl Sources {
    pub fn new(all: Vec<Arc<Source>>) -> Self {
        Self { all: all.into(), origin: Arc::default() }
    }

    /// Those whose pictures the graph takes.
    pub fn shown(&self) -> impl Iterator<Item = &Arc<Source>> + Clone {
        self.iter().filter(|source| source.is_shown)
    }

    /// The index of the source behind one of the plan's inputs.
    pub fn index_of(&self, number: usize) -> usize {
        let own = self.iter().position(|source| source.is_shown && source.number == number);
        own.or_else(|| self.iter().position(|source| source.is_shown)).unwrap_or(0)
    }

    pub fn are_stored(&self) -> bool {
        self.iter().all(|source| source.stream.is_stored())
    }

    /// Whether none has been cut short.
    pub fn are_whole(&self) -> bool {
        self.iter().all(|it| {
            it.stream.is_stored() && (it.stream.is_whole.load(Relaxed) || !it.frames.is_closed())
        })
    }

    /// Waits until each source is open or over. A live job starts without those that take long.
    pub fn wait_until_open(&self) {
        let is_open = |it: &Arc<Source>| {
            it.frames.counts().offered > 0 || (!it.is_shown && it.stream.info.get().is_some())
        };
        let mut first_picture = None;
        while !self.iter().all(|source| is_open(source) || source.frames.is_closed()) {
            let has_picture = self.shown().any(|source| is_open(source) && !source.is_still());
            if has_picture
                && self.iter().any(|source| source.is_live())
                && first_picture.get_or_insert_with(Instant::now).elapsed() > START_TIMEOUT
            {
                break;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
        self.iter().for_each(|source| source.has_company.store(true, Relaxed));
        self.origin.get_or_init(|| (self.shown().count() > 1 && !self.are_stored()).then(now));
    }

    /// How long the other inputs' sound lasts, if the graph gets only still pictures. They are
    /// repeated for that long.
    pub fn slideshow_length(&self) -> Option<Nanos> {
        let lengths = self.iter().filter_map(|source| source.stream.info.get()?.duration);
        lengths.max().filter(|&length| length > 0 && self.shown().all(|it| it.is_still()))
    }

    /// The start of the shared timeline, if there is one; `None` until the sources are open.
    pub fn shared_origin(&self) -> Option<Option<Nanos>> {
        self.origin.get().copied()
    }

    /// The clock time at which the job's timeline starts.
    pub fn origin(&self) -> Nanos {
        let own = || self.shown().next().map_or(0, |source| source.stream.origin.load(Relaxed));
        self.shared_origin().flatten().unwrap_or_else(own)
    }

    /// What is added to the times of a source's packets, and of a live one's frames, to put them on
    /// the job's timeline.
    pub fn shift_of(&self, source: &Source) -> Nanos {
        match (source.stream.info.get(), self.shared_origin().flatten()) {
            (Some(info), _) if source.stream.is_stored() => -info.extras.cut.zero,
            (_, Some(origin)) => source.arrival_origin() - origin,
            _ => source.stream.origin.load(Relaxed) - self.origin(),
        }
    }

    pub fn counts(&self) -> Counts {
        let add = |a: Counts, b: Counts| Counts {
            offered: a.offered + b.offered,
            taken: a.taken + b.taken,
            dropped: a.dropped + b.dropped,
        };
        self.iter().map(|source| source.frames.counts()).fold(Counts::default(), add)
    }

    pub fn close(&self) {
        self.iter().for_each(|source| source.frames.close());
    }

    pub fn check(&self) -> Result<()> {
        self.iter().try_for_each(|source| source.check())
    }

    pub fn have_broken_off(&self) -> bool {
        self.iter().any(|source| source.has_broken_off())
    }
}
