//! One output of the graph with its sound, on its way to the sinks that take it.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use anyhow::{Context, Result};

use super::routing::Route;
use crate::chain::{Chain, Pad};
use crate::job::bus::TICK;
use crate::job::parts::lock;
use crate::job::serve::Servers;
use crate::job::sink::Sinks;
use crate::job::sound::{Chooser, Relay, Spools};
use crate::job::source::{Pacer, Sources};
use crate::job::stream::{Frame, SourceInfo, Stream};
use crate::job::time::{Nanos, nanos, now};
use crate::plan::{Edit, Pace};

pub struct Programme {
    pub video: usize,
    audio: Vec<Pad>,
    pub stream: Arc<Stream>,
    pub sinks: Sinks,
    /// The packets of each source. There are none if the job's one source feeds the sinks itself.
    pub spools: Vec<Spools>,
    playing: Mutex<Option<Playing>>,
    first_frame: Once,
}

struct Playing {
    relay: Relay,
    pacer: Pacer,
    first: Nanos,
}

impl Programme {
    pub fn new(
        route: &Route,
        stream: Arc<Stream>,
        spools: usize,
        servers: &Servers,
    ) -> Result<Self> {
        Ok(Self {
            video: route.video,
            audio: route.audio.clone(),
            sinks: Sinks::new(&route.destinations, &stream, servers)?,
            stream,
            spools: (0..spools).map(|_| Spools::default()).collect(),
            playing: Mutex::default(),
            first_frame: Once::new(),
        })
    }

    /// Passes a frame on with the sound that goes with it, in real time if an output is live.
    pub fn take(&self, frame: &Frame, sources: &Sources, filter: &gst::Element) -> Result<()> {
        self.first_frame.call_once(|| {
            if sources.iter().filter_map(|it| it.stream.info.get()).any(SourceInfo::has_sound) {
                self.sinks.mention_silence();
            }
        });
        if self.spools.is_empty() {
            self.sinks.offer_frame(frame);
            return Ok(());
        }
        let (stream, mut playing) = (&self.stream, lock(&self.playing));
        let Playing { relay, pacer, first } = match &mut *playing {
            Some(playing) => playing,
            unset => unset.insert(Playing {
                relay: self.open(sources, filter)?,
                pacer: Pacer::default(),
                first: frame.pts(),
            }),
        };
        if !stream.is_stored() {
            stream.origin.store(sources.origin(), Relaxed);
            // Sources that share a timeline come and go, so only the output can tell how long it is.
            let is_over =
                |duration| frame.pts() - *first + (frame.end() - frame.pts()) / 2 > nanos(duration);
            if sources.len() > 1 && stream.job.duration.is_some_and(is_over) {
                sources.close();
                return Ok(());
            }
        } else {
            let due =
                if stream.is_real_time() { pacer.due(frame.pts(), true, now()) } else { now() };
            while let Ok(left @ 1..) = u64::try_from(due - now())
                && !self.sinks.are_hurried()
            {
                std::thread::sleep(Duration::from_nanos(left).min(TICK));
                stream.note_activity();
            }
            stream.origin.store(due - frame.pts(), Relaxed);
        }
        stream.position.store(frame.end(), Relaxed);
        relay.accompany(frame.end())?;
        self.sinks.offer_frame(frame);
        Ok(())
    }

    fn open(&self, sources: &Sources, filter: &gst::Element) -> Result<Relay> {
        let plan = &crate::element::plan_of(filter).context("the filter has no plan")?;
        let chain = &Chain::parse(&self.stream.job.filtering.chain)?;
        self.stream.is_stored.store(sources.are_stored(), Relaxed);
        let retimes = |pace: &Pace| matches!(pace.edit, Edit::Retime(_) | Edit::Other);
        self.stream.is_retimed.store(plan.paces.iter().any(retimes), Relaxed);
        let chooser = Chooser { chain, plan, sources, sinks: &self.sinks };
        let (relay, extras) = Relay::open(&chooser, self.video, &self.audio, self.spools.clone())?;
        let duration = plan.sections[plan.outputs[self.video].section].length.known();
        let has_audio = relay.has_decoded_audio();
        self.stream.info.get_or_init(|| SourceInfo {
            has_audio,
            duration,
            extras,
            ..SourceInfo::default()
        });
        Ok(relay)
    }

    /// Returns once the sinks have all of the sound.
    pub fn finish(&self, sources: &Sources) -> Result<()> {
        let Some(Playing { relay, .. }) = &mut *lock(&self.playing) else { return Ok(()) };
        sources.iter().for_each(|source| source.drop_video());
        let is_whole = relay.finish(self.stream.position.load(Relaxed))?;
        self.stream.is_whole.store(is_whole, Relaxed);
        Ok(())
    }
}
