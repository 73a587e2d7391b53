//! What the user reads of a running job: its choices, its progress and its summary.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use serde_json::json;

use super::bottleneck::Bottleneck;
use crate::job::Progress;
use crate::job::report::Report;
use crate::job::sink::{Delay, Figures, Sinks};
use crate::job::source::{Source, Sources};
use crate::job::stream::Stream;
use crate::job::time::clock_time;

/// The status line's rate is the mean over this many ticks.
const RATE_TICKS: usize = 20;

pub struct Status {
    pub stream: Arc<Stream>,
    pub sources: Sources,
    pub sinks: Sinks,
    pub bottleneck: Arc<Bottleneck>,
    has_announced: bool,
    /// The frames that had left the filter at each of the latest ticks.
    history: VecDeque<(Instant, u64)>,
}

impl Status {
    pub fn new(
        stream: Arc<Stream>,
        sources: Sources,
        sinks: Sinks,
        bottleneck: Arc<Bottleneck>,
    ) -> Self {
        Self { stream, sources, sinks, bottleneck, has_announced: false, history: [].into() }
    }

    /// The first input's decoder, if all inputs are stored.
    fn decoder(&self) -> Option<&String> {
        let first = self.sources.shown().next().filter(|_| self.sources.are_stored())?;
        first.stream.info.get()?.decoder.as_ref()
    }

    /// Call once a tick.
    pub fn show(&mut self, report: &Report) {
        self.has_announced = self.has_announced || self.announce(report, false).is_some();
        let progress = match self.stream.info.get() {
            Some(info) if self.stream.is_stored() => Progress::Finite {
                frames: report.filter.frames_out,
                fps: report.fps,
                done: clock_time(self.stream.position.load(Relaxed)).into(),
                total: info.duration.map(|total| clock_time(total).into()),
            },
            _ => Progress::Status(self.status_line(report)),
        };
        self.stream.observer.progress(&progress);
    }

    /// Says what was chosen, if the job was too short for that, or failed first.
    pub fn announce_at_last(&self, report: &Report) {
        if !self.has_announced {
            self.announce(report, true);
        }
    }

    /// Returns `None` if it is too early to say.
    fn announce(&self, report: &Report, is_over: bool) -> Option<()> {
        let device = report.filter.device.as_ref()?;
        let describe = |source: &Arc<Source>| {
            let decoder = source.stream.info.get().and_then(|info| info.decoder.as_ref());
            format!("{} ({})", source.stream.input, decoder.map_or("audio", String::as_str))
        };
        let line = match self.decoder() {
            Some(_) => {
                let outputs = self.sinks.choices(is_over)?.join(", ");
                format!(
                    "{} -> {device} -> {outputs}",
                    Vec::from_iter(self.sources.iter().map(describe)).join(", ")
                )
            }
            None => (report.filter.frames_out > 0).then(|| format!("Filtering on {device}"))?,
        };
        self.stream.observer.info(&line);
        Some(())
    }

    fn status_line(&mut self, report: &Report) -> String {
        let (frames, now) = (report.filter.frames_out, Instant::now());
        self.history.truncate(RATE_TICKS);
        let rate = self.history.back().map_or(0.0, |&(then, earlier)| {
            frames.saturating_sub(earlier) as f64 / (now - then).as_secs_f64()
        });
        self.history.push_front((now, frames));
        let figures = self.sinks.figures();
        let pace = match self.sources.iter().any(|source| source.is_connected()) {
            true => format!("{rate:.1} fps, delay {:.0} ms", worst_delay(&figures).recent),
            false => "waiting for the input".into(),
        };
        format!("{frames} frames, {pace}, {}", drops(report, &figures))
    }

    pub fn extend_report(&self, report: &mut Report) {
        // The filter's own count starts after its backlog.
        let (counts, figures) = (self.sources.counts(), self.sinks.figures());
        report.filter.frames_in = counts.offered;
        report.filter.frames_dropped += counts.dropped;
        if let Some(decoder) = self.decoder() {
            report.extra.insert("decoder".into(), json!(decoder));
            report.extra.insert("bottleneck".into(), json!(self.bottleneck.tally().slowest()));
        }
        let live = self.sources.iter().filter(|source| !source.stream.is_stored());
        let describe = |it: &Arc<Source>| json!({"input": it.stream.input.to_string(), "connected": it.is_connected()});
        if !self.sources.are_stored() {
            report.extra.insert("inputs".into(), live.map(describe).collect());
        }
        report.extra.insert("delay_ms".into(), json!(worst_delay(&figures)));
        report.extra.insert("outputs".into(), json!(figures));
    }

    pub fn summary(&self, report: &Report) -> String {
        let Report { filter, seconds, fps, .. } = report;
        let frames = format!("{} frames in, {} out", filter.frames_in, filter.frames_out);
        if self.stream.is_real_time() {
            let figures = self.sinks.figures();
            let (drops, delay) = (drops(report, &figures), worst_delay(&figures).overall);
            return format!(
                "{frames}, {drops}; delay {:.0} ms, at most {:.0} ms",
                delay.p50, delay.max
            );
        }
        let tally = self.bottleneck.tally();
        let start_up = tally.long_start_up().map_or_else(String::new, |time| {
            let time = time.as_secs_f64();
            format!("{time:.1} s went on starting up, such as compiling kernels, and then ")
        });
        let stage = tally.slowest();
        format!("{frames}, in {seconds:.1} s ({fps:.0} fps); {start_up}the bottleneck was {stage}")
    }
}

fn worst_delay(figures: &[Figures]) -> Delay {
    figures.iter().map(|output| output.delay_ms).fold(Delay::default(), Delay::worst)
}

fn drops(report: &Report, figures: &[Figures]) -> String {
    let lossy = figures.iter().filter(|output| output.frames_dropped > 0);
    let others =
        lossy.map(|output| format!(", {} more at {}", output.frames_dropped, output.output));
    format!("{} dropped{}", report.filter.frames_dropped, others.collect::<String>())
}
