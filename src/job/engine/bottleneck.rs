//! Which stage sets the pace of a stored job. Frames pile up in front of it.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::job::parts::lock;
use crate::job::sink::Sinks;
use crate::job::source::Sources;

const NOTICEABLE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// From the first decoded frame until every sink has taken one, which is when kernels compile.
    StartUp,
    Decoding,
    Filtering,
    Encoding,
}

pub struct Bottleneck {
    sources: Sources,
    sinks: Sinks,
    tally: Mutex<Tally>,
}

/// For how long each stage has been the slowest.
#[derive(Clone, Default)]
pub struct Tally {
    times: [Duration; 4],
    last_look: Option<(Instant, Stage)>,
}

impl Bottleneck {
    pub fn new(sources: Sources, sinks: Sinks) -> Self {
        Self { sources, sinks, tally: Mutex::default() }
    }

    pub fn now(&self) -> Stage {
        if !self.sinks.have_started() {
            Stage::StartUp
        } else if self.sinks.are_behind() {
            Stage::Encoding
        } else if self
            .sources
            .shown()
            .all(|it| it.frames.counts().queued() > 0 || it.frames.is_closed())
        {
            Stage::Filtering
        } else {
            Stage::Decoding
        }
    }

    /// Charges the time since the last look to the stage that was the slowest then. Frames may come
    /// in bursts, and the wait for one shows only after the last frame of the one before.
    pub fn observe(&self) {
        if self.sources.counts().offered > 0 {
            let (stage, mut tally) = (self.now(), lock(&self.tally));
            if let Some((since, stage)) = tally.last_look.replace((Instant::now(), stage)) {
                tally.times[stage as usize] += since.elapsed();
            }
        }
    }

    pub fn tally(&self) -> Tally {
        lock(&self.tally).clone()
    }
}

impl Tally {
    pub fn slowest(&self) -> &'static str {
        let stages = [
            (Stage::Encoding, "encoding"),
            (Stage::Filtering, "filtering"),
            (Stage::Decoding, "decoding"),
        ];
        stages
            .into_iter()
            .max_by_key(|&(stage, _)| self.times[stage as usize])
            .map_or("", |it| it.1)
    }

    /// The time that starting up took, if that was long and most of the job.
    pub fn long_start_up(&self) -> Option<Duration> {
        let [start_up, rest @ ..] = self.times;
        (start_up > NOTICEABLE.max(rest.iter().sum())).then_some(start_up)
    }
}
