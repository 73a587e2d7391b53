//! `run` from a file or a pipe to files or a pipe: every frame is kept, and nothing is paced.

mod assembly;
mod bottleneck;
mod carry;
mod decode;
mod demuxed;
mod media;
mod monitor;
mod mp4;
mod mux;
mod outlet;
mod parsing;
mod playback;
mod prepare;
mod rate;
mod source;
mod subtitles;
mod survey;
mod tags;
mod target;
#[cfg(test)]
mod tests;
mod timeline;
mod track;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use gst::prelude::*;

use self::assembly::{Assembled, Assembly};
pub use self::decode::missing_decoder;
use self::media::Media;
pub use self::media::turn_in;
use self::monitor::Monitor;
pub use self::playback::Playback;
pub use self::prepare::for_stream as prepare_stream;
pub use self::source::files_of;
pub use self::target::{is_still, numbering_of};
use super::{Ending, Job, Observer, Progress, Session, parts, session};
use crate::error::is_usage;

/// How long a regular file may give nothing.
const INPUT_PATIENCE: Duration = Duration::from_secs(30);

pub fn run(job: &Job, session: &mut Session) -> Result<Ending> {
    run_with(job, session, decode::is_faster_in_hardware)
}

fn run_with(
    job: &Job,
    session: &mut Session,
    suits_hardware: fn(&Media) -> bool,
) -> Result<Ending> {
    let mut attempt =
        Attempt { job, suits_hardware, may_use_hardware: true, may_blame_hardware: false };
    match attempt.make(session) {
        Err(error) if attempt.may_blame_hardware && !is_usage(&error) && !session.is_stopping() => {
            session.observer.warning(&format!("{error:#}; starting again without hardware codecs"));
            Attempt { may_use_hardware: false, ..attempt }.make(session)
        }
        outcome => outcome,
    }
}

/// Whether the job could start again from the beginning: no pipe is part of it.
fn is_repeatable(job: &Job, media: &Media) -> bool {
    media.is_regular_file && !job.outputs.iter().any(target::is_stream)
}

struct Attempt<'a> {
    job: &'a Job,
    suits_hardware: fn(&Media) -> bool,
    may_use_hardware: bool,
    /// Whether a failure may be a hardware codec's, and another attempt is possible.
    may_blame_hardware: bool,
}

impl Attempt<'_> {
    fn make(&mut self, session: &mut Session) -> Result<Ending> {
        let pipeline = gst::Pipeline::new();
        let outcome = self.transcode(&pipeline, session);
        session::shut_down(&pipeline);
        outcome
    }

    fn transcode(&mut self, pipeline: &gst::Pipeline, session: &mut Session) -> Result<Ending> {
        let (job, observer) = (self.job, Arc::clone(&session.observer));
        let filter = job.filtering.element()?;
        pipeline.add(&filter)?;
        // This opens the device, whose faults should be known before any file is.
        session::set_state(pipeline, gst::State::Ready)?;
        let Some(media) = Media::open(job, pipeline, session, INPUT_PATIENCE)? else {
            return Ok(Ending::Interrupted);
        };
        let assembled = Assembly::new(job, pipeline, &media, &observer, self.may_use_hardware)
            .build(&filter, (self.suits_hardware)(&media))?;
        let mut monitor = Monitor::new(job, &media, &assembled, Arc::clone(&observer));
        let outcome = session::set_state(pipeline, gst::State::Paused).and_then(|()| {
            media.release();
            session.supervise(pipeline, &mut monitor)
        });
        observer.progress(&Progress::Over);
        monitor.announce(session.report(), true);
        self.may_blame_hardware =
            uses_hardware(pipeline) && is_repeatable(job, &media) && !monitor.has_failed_to_write;
        let (ending, summary) = (outcome?, monitor.summary(session.report()));
        if session.report().filter.frames_out == 0 {
            return if ending == Ending::Done { Err(no_frames(job)) } else { Ok(ending) };
        }
        if ending == Ending::Done && !assembled.timeline.has_reached_end() {
            media.warn_of_losses(observer.as_ref());
            if job.start.is_none() {
                media.warn_of_damage(assembled.timeline.frames_seen(), observer.as_ref());
            }
        }
        self.may_blame_hardware = false;
        deliver(assembled, ending, job, observer.as_ref())?;
        observer.info(&summary);
        Ok(ending)
    }
}

fn uses_hardware(pipeline: &gst::Pipeline) -> bool {
    pipeline.iterate_recurse().find(|element| parts::is_of_class(&element, "Hardware")).is_some()
}

fn no_frames(job: &Job) -> anyhow::Error {
    let input = &job.input;
    match job.start {
        Some(start) => anyhow::anyhow!(
            "{input} has no frame from {:.3} s on: lower --start",
            start.seconds_f64()
        ),
        None => anyhow::anyhow!("{input} has no frame that can be decoded"),
    }
}

/// Gives the outputs their names, or says where an interrupted job has left them.
fn deliver(assembled: Assembled, ending: Ending, job: &Job, observer: &dyn Observer) -> Result<()> {
    let deliveries = assembled.outlets.into_iter().map(|outlet| {
        let output = outlet.output.clone();
        let delivered = outlet.into_target().and_then(|target| match ending {
            Ending::Done => target.commit(job.overwrite).map(|()| None),
            Ending::Interrupted => target.keep(),
        });
        if let Some(kept) = delivered.with_context(|| format!("cannot write {output}"))? {
            observer.info(&format!("What was done of {output} is in {}", kept.display()));
        }
        Ok(())
    });
    // One output's failure must not cost the others.
    deliveries.collect::<Vec<_>>().into_iter().collect()
}
