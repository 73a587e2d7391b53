//! Playing a user's pipeline, and telling its troubles in terms of its lines.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use gst::prelude::*;

use super::Description;
use super::blueprint::Blueprint;
use super::letters::Fault;
use super::losses::Losses;
use super::reports::Reports;
use crate::error::{is_usage, usage};
use crate::job::parts::factory_name;
use crate::job::report::{Report, filters_in};
use crate::job::session::{Driver, Verdict};
use crate::job::source::SOURCE_ELEMENT;
use crate::job::{Ending, Observer, Progress, Session, bus, faults};

/// How long a pipeline may take to start before the user is told what it may lack.
const SLOW_START_SECONDS: f64 = 15.0;

/// A pipeline that has not ended this long after losing a camera is going on with its other sources.
const DRAIN_TIME: Duration = Duration::from_secs(2);

const RECONNECT_HINT: &str = "`clsource uri=...` in its place would reconnect";

pub enum Outcome {
    Ended(Ending),
    /// The input has no stream for the spare branch that starts with this element. Nothing has been
    /// written, and the pipeline can start again without the branch.
    Unfed(String),
}

pub fn play(
    pipeline: &gst::Pipeline,
    source: &Description,
    blueprint: &Blueprint,
    session: &mut Session,
) -> Result<Outcome> {
    let mut player = Player {
        pipeline,
        source,
        blueprint,
        observer: Arc::clone(&session.observer),
        reports: Reports::default(),
        losses: Losses::watch(pipeline),
        has_told_of_loss: false,
        is_live: false,
        has_warned: false,
        unfed: None,
    };
    player.pause().inspect_err(|_| bus::shut_down(pipeline))?;
    let ending = session.supervise(pipeline, &mut player)?;
    if let Some(branch) = player.unfed {
        return Ok(Outcome::Unfed(branch));
    }
    let Report { filter, seconds, fps, .. } = session.report();
    if let Some(device) = &filter.device {
        let (out, dropped) = (filter.frames_out, filter.frames_dropped);
        session.observer.info(&format!(
            "Filtered {out} frames in {seconds:.1} s ({fps:.0} fps, {dropped} dropped) on {device}."
        ));
    }
    // The stream has ended in the usual way, so that the files are finished.
    if let Some((camera, _)) = player.losses.first() {
        bail!(player.describe_loss(&camera));
    }
    Ok(Outcome::Ended(if player.is_live { Ending::Done } else { ending }))
}

struct Player<'a> {
    pipeline: &'a gst::Pipeline,
    source: &'a Description,
    blueprint: &'a Blueprint,
    observer: Arc<dyn Observer>,
    reports: Reports,
    losses: Arc<Losses>,
    has_told_of_loss: bool,
    is_live: bool,
    has_warned: bool,
    unfed: Option<String>,
}

impl Player<'_> {
    /// Opens the filters' devices and checks `clsource`s' settings before any sink empties its file,
    /// and then opens the rest.
    fn pause(&mut self) -> Result<()> {
        let mut filters = filters_in(self.pipeline);
        let sources = self.pipeline.iterate_all_by_element_factory_name(SOURCE_ELEMENT);
        filters.extend(sources.into_iter().flatten());
        let ready = filters.iter().try_for_each(|it| it.set_state(gst::State::Ready).map(drop));
        if let Ok(success) = ready.and_then(|()| self.pipeline.set_state(gst::State::Paused)) {
            self.is_live = success == gst::StateChangeSuccess::NoPreroll;
            return Ok(());
        }
        // The pipeline, which may never have left the null state, would not stop them.
        for filter in filters {
            let _ = filter.set_state(gst::State::Null);
        }
        bus::posted_error(self.pipeline).map(|error| self.message(&error)).transpose()?;
        bail!("the pipeline did not start, and gave no reason")
    }

    fn explain(&self, message: &gst::message::Error) -> anyhow::Error {
        let error = faults::explain(message);
        let line = message.src().and_then(|source| self.blueprint.line_of(source));
        let reason = match message.src().is_some_and(|it| self.losses.has_worked(it)) {
            true if message.error().is::<gst::ResourceError>() => {
                format!("{error:#}; {RECONNECT_HINT}")
            }
            _ => format!("{error:#}"),
        };
        let text = self.source.describe(&Fault { line, reason });
        if is_usage(&error) { usage(text) } else { anyhow!(text) }
    }

    fn describe_loss(&self, camera: &gst::Element) -> String {
        let reason = format!("{} has lost its stream; {RECONNECT_HINT}", factory_name(camera));
        self.source.describe(&Fault { line: self.blueprint.line_of(camera), reason })
    }

    /// A link is still unmade, though its demuxer has shown all its streams. GStreamer only warns,
    /// and the sinks then wait for that branch for ever.
    fn end_for_unmade_link(&mut self, warning: &gst::message::Warning) -> Result<Verdict> {
        // The text ends with the name of the element that was to be linked to.
        let debug = warning.debug().unwrap_or_default();
        let target = debug.rsplit(" named ").next().unwrap_or_default();
        let line = self.blueprint.lines.get(target).copied();
        let placed = |reason: &str| self.source.describe(&Fault { line, reason: reason.into() });
        // A stream that found no link may be the very one that the branch was meant for.
        let demuxer = warning.src().and_then(|source| source.downcast_ref::<gst::Element>());
        let is_all_linked = demuxer.is_some_and(|it| it.src_pads().iter().all(PadExt::is_linked));
        if !(is_all_linked
            && self.blueprint.spare_branches.contains_key(target)
            && self.can_restart())
        {
            bail!(placed("no stream of the input fits this branch"));
        }
        self.observer
            .notice(&placed("the input has no stream for this branch; going on without it"));
        self.unfed = Some(target.to_owned());
        Ok(Verdict::End)
    }

    /// Whether no sink has written anything, and no source has used up a pipe.
    fn can_restart(&self) -> bool {
        let is_pipe = |source: gst::Element| {
            let mut seeking = gst::query::Seeking::new(gst::Format::Bytes);
            source.query(&mut seeking) && !seeking.result().0
        };
        let mut sources = self.pipeline.iterate_sources().into_iter().flatten();
        !self.has_written() && (self.is_live || !sources.any(is_pipe))
    }

    fn has_written(&self) -> bool {
        let elements = self.pipeline.iterate_recurse().into_iter().flatten();
        let statistics = elements
            .filter(|element| element.has_property("stats"))
            .filter_map(|it| it.property_value("stats").get::<gst::Structure>().ok());
        statistics.filter_map(|stats| stats.get::<u64>("rendered").ok()).any(|count| count > 0)
    }

    /// Whether nothing has reached the sinks' outputs yet.
    fn is_starting(&self) -> bool {
        !self.is_live && self.pipeline.current_state() < gst::State::Paused
    }

    fn progress(&self, Report { filter, fps, .. }: &Report) -> Progress {
        let (frames, fps) = (filter.frames_out, *fps);
        if self.is_live {
            let dropped = filter.frames_dropped;
            return Progress::Status(format!("{frames} frames, {fps:.0} fps, {dropped} dropped"));
        }
        let done = self.pipeline.query_position::<gst::ClockTime>().unwrap_or_default().into();
        let total = self.pipeline.query_duration::<gst::ClockTime>().map(Duration::from);
        Progress::Finite { frames, fps, done, total }
    }
}

impl Driver for Player<'_> {
    fn message(&mut self, message: &gst::Message) -> Result<Verdict> {
        match message.view() {
            gst::MessageView::Error(error) => return Err(self.explain(error)),
            gst::MessageView::Warning(it) if it.error().matches(gst::ParseError::DelayedLink) => {
                return self.end_for_unmade_link(it);
            }
            gst::MessageView::Element(element) => {
                self.reports.line_for(element).inspect(|line| self.observer.info(line));
            }
            gst::MessageView::Info(info)
                if info.src().and_then(|it| it.downcast_ref()).map(factory_name).as_deref()
                    == Some(SOURCE_ELEMENT) =>
            {
                self.observer.info(info.error().message());
            }
            // Starting to play again chooses another clock.
            gst::MessageView::ClockLost(_) => self.pipeline.call_async(|pipeline| {
                let _ = pipeline.set_state(gst::State::Paused);
                let _ = pipeline.set_state(gst::State::Playing);
            }),
            _ => {}
        }
        Ok(Verdict::Usual)
    }

    fn tick(&mut self, report: &Report) -> Result<()> {
        if let Some((camera, _)) = self.losses.first().filter(|(_, at)| at.elapsed() > DRAIN_TIME)
            && !std::mem::replace(&mut self.has_told_of_loss, true)
        {
            self.observer.warning(&self.describe_loss(&camera));
        }
        if !self.is_starting() {
            self.observer.progress(&self.progress(report));
        } else if report.seconds > SLOW_START_SECONDS && !self.has_warned {
            self.has_warned = true;
            self.observer.warning(
                "not every sink has had a frame yet. Each branch after a `tee` or a demuxer needs \
                 a `queue`, and one beside an encoder needs \
                 `max-size-time=0 max-size-buffers=0 max-size-bytes=0`.",
            );
        }
        Ok(())
    }

    fn stop(&mut self, pipeline: &gst::Pipeline) {
        self.losses.is_stopping.store(true, Relaxed);
        let awaits_streams = pipeline.find_unlinked_pad(gst::PadDirection::Sink).is_some();
        if self.is_starting() || (awaits_streams && !self.has_written()) {
            // There is no file to finish, and an end of stream might never get through.
            let _ = pipeline.post_message(gst::message::Eos::new());
        } else {
            bus::end_stream(pipeline);
        }
    }
}
