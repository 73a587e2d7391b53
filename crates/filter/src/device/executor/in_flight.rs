//! Work that the device has been given, and what comes of it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::download::PendingSurface;
use crate::device::cl::Event;
use crate::device::work::{Span, Work};
use crate::device::{Block, Device, PooledBlock, Surface};
use crate::format::{Moment, Timing};
use crate::plan::{Measures, ReadBack, ReportFields};

/// Dropping it waits for the device too.
pub struct InFlight<T> {
    pub(super) work: Work,
    pub(super) frames: Vec<PendingFrame<T>>,
    pub(super) reports: Vec<PendingReport>,
}

pub struct PendingFrame<T> {
    pub output: usize,
    pub surface: PendingSurface,
    pub timing: Timing,
    pub tag: Option<T>,
}

pub struct PendingReport {
    pub read: Event,
    pub read_back: ReadBack,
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
    pub surface: Surface,
    pub timing: Timing,
    /// The tag of the input frame that this frame was made from, if there is one.
    pub tag: Option<T>,
}

/// What a filter such as `focus` has found out about a frame.
pub struct Report {
    pub name: &'static str,
    pub fields: ReportFields,
    pub file: Option<PathBuf>,
}

impl PendingReport {
    fn fields(&self) -> ReportFields {
        (self.read_back.describe)(Block::as_ref(&self.block), &self.moment)
    }
}

impl<T> InFlight<T> {
    pub fn wait(self) -> Result<Finished<T>> {
        let spans = self.work.finish()?;
        let frames =
            self.frames.into_iter().map(|PendingFrame { output, surface, timing, tag }| {
                OutputFrame { output, surface: surface.finish(), timing, tag }
            });
        let reports = self.reports.into_iter().map(|report| Report {
            name: report.read_back.name,
            fields: report.fields(),
            file: report.read_back.file,
        });
        Ok(Finished {
            frames: frames.collect(),
            reports: reports.filter(|it| !it.fields.is_empty()).collect(),
            spans,
        })
    }

    /// Takes what the latest run has read back for an outlet's pacer.
    pub(super) fn take_measures(&mut self, outlet: usize, device: &Device) -> Option<Measures> {
        let index = self.reports.iter().position(|it| it.read_back.outlet == Some(outlet))?;
        let (report, device) = (self.reports.remove(index), device.clone());
        Some(Arc::new(move || device.wait(&report.read, false).map(|()| report.fields())))
    }
}
