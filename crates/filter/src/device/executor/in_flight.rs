//! Work that the device has been given, and what comes of it.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use anyhow::Result;

use super::download::PendingSurface;
use super::stores::Stores;
use crate::device::cl::Event;
use crate::device::work::{Span, Work};
use crate::device::{Block, Device, PooledBlock, Surface};
use crate::format::{Annotations, Detections, Moment, Sighting, Timing, VideoInfo};
use crate::plan::{Action, AnyMemory, Measures, ReadBack, ReportFields, Section};

/// Dropping it waits for the device too.
pub struct InFlight<T> {
    pub(super) work: Work,
    pub(super) frames: Vec<PendingFrame<T>>,
    pub(super) reports: Vec<PendingReport>,
}

pub struct PendingFrame<T> {
    pub output: usize,
    pub info: VideoInfo,
    pub surface: PendingSurface,
    pub timing: Timing,
    pub tag: Option<T>,
    pub sightings: Vec<Sighting>,
}

#[derive(Clone)]
pub struct PendingReport {
    read_back: ReadBack,
    memory: AnyMemory,
    /// `None` stands for the end of the stream.
    frame: Option<Measured>,
    /// A detector sees each frame once, though both a pacer and the stage may ask for its report.
    fields: Arc<OnceLock<ReportFields>>,
}

#[derive(Clone)]
pub struct Measured {
    pub read: Event,
    pub block: Arc<PooledBlock>,
    pub moment: Moment,
}

pub struct Finished<T> {
    /// It is empty when the work only fed a filter that holds frames back.
    pub frames: Vec<OutputFrame<T>>,
    pub reports: Vec<Report>,
    /// This is empty unless the executor has profiling.
    pub spans: Vec<Span>,
}

pub struct OutputFrame<T> {
    pub output: usize,
    pub info: VideoInfo,
    pub surface: Surface,
    pub timing: Timing,
    /// The tag of the input frame that this frame was made from, if there is one.
    pub tag: Option<T>,
    /// Where the annotated input frames show in it.
    pub sightings: Vec<Sighting>,
}

/// What a filter such as `focus` has found out about a frame.
pub struct Report {
    pub name: &'static str,
    pub fields: ReportFields,
    pub file: Option<PathBuf>,
}

impl PendingReport {
    pub fn new(read_back: &ReadBack, stores: &Stores, frame: Option<Measured>) -> Self {
        let memory = read_back.state.map(|slot| stores.states[slot].memory.clone());
        let (read_back, memory) = (read_back.clone(), memory.unwrap_or_default());
        Self { read_back, memory, frame, fields: Arc::default() }
    }

    /// The read must have ended.
    fn fields(&self) -> ReportFields {
        let frame = self.frame.as_ref().map(|it| (Block::as_ref(&it.block), &it.moment));
        self.fields.get_or_init(|| self.read_back.detector.report(&self.memory, frame)).clone()
    }

    fn report(&self) -> Option<Report> {
        let ReadBack { name, instance, file, .. } = &self.read_back;
        let (name, own) = ((*name)?, Some(self.fields()).filter(|it| !it.is_empty())?);
        let instance = instance.iter().map(|it| ("instance".to_owned(), it.as_str().into()));
        Some(Report { name, fields: instance.chain(own).collect(), file: file.clone() })
    }
}

impl<T> InFlight<T> {
    pub fn wait(self) -> Result<Finished<T>> {
        let spans = self.work.finish()?;
        let frames = self.frames.into_iter().map(
            |PendingFrame { output, info, surface, timing, tag, sightings }| OutputFrame {
                output,
                info,
                surface: surface.finish(),
                timing,
                tag,
                sightings,
            },
        );
        let reports = self.reports.iter().filter_map(PendingReport::report).collect();
        Ok(Finished { frames: frames.collect(), reports, spans })
    }

    /// Adds the last reports of the detectors in a section that has ended.
    pub(super) fn conclude(&mut self, section: &Section, stores: &Stores) {
        for step in &section.steps {
            if let Action::ReadBack(read_back @ ReadBack { state: Some(_), .. }) = &step.action {
                self.reports.push(PendingReport::new(read_back, stores, None));
            }
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.work.is_empty() && self.reports.is_empty()
    }

    /// Takes the boxes that the latest run's filters will find, each with its slot in the trails.
    pub(super) fn take_detections(&mut self, device: &Device) -> Vec<(usize, Sighting)> {
        let detections = |report: &mut PendingReport| {
            let (finder, frame, device) =
                (report.read_back.finder.take()?, report.frame.clone()?, device.clone());
            // A read that has failed fails its frame too.
            let boxes = move || {
                device
                    .wait(&frame.read, false)
                    .map_or(Vec::new(), |()| (finder.boxes)(Block::as_ref(&frame.block)))
            };
            let annotations =
                Annotations { boxes: Vec::new(), original: Box::new(Detections(Box::new(boxes))) };
            Some((finder.slot, Sighting::new(annotations.into())))
        };
        self.reports.iter_mut().filter_map(detections).collect()
    }

    /// Takes what the latest run has read back for an outlet's pacer.
    pub(super) fn take_measures(&mut self, outlet: usize, device: &Device) -> Option<Measures> {
        let report = self.reports.iter_mut().find(|it| it.read_back.outlet == Some(outlet))?;
        report.read_back.outlet = None;
        let report = report.clone();
        let (read, device) = (report.frame.as_ref()?.read.clone(), device.clone());
        Some(Arc::new(move || device.wait(&read, false).map(|()| report.fields())))
    }
}
