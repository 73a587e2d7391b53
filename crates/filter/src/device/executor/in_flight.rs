//! Work that the device has been given, and what comes of it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use crate::device::work::{Span, Work};
use crate::device::{Block, PooledBlock};
use crate::format::{Moment, Timing};
use crate::plan::{ReadBack, ReportFields};

/// Dropping it waits for the device too.
pub struct InFlight<T> {
    pub(super) work: Work,
    pub(super) frame: Option<(Arc<PooledBlock>, Timing, T)>,
    pub(super) reports: Vec<PendingReport>,
}

pub struct PendingReport {
    pub read_back: ReadBack,
    pub block: Arc<PooledBlock>,
    pub moment: Moment,
}

pub struct Finished<T> {
    /// `None` when the work only fed a filter that holds frames back.
    pub frame: Option<OutputFrame<T>>,
    pub reports: Vec<Report>,
    /// This is empty unless the executor has profiling.
    pub spans: Vec<Span>,
}

pub struct OutputFrame<T> {
    pub block: PooledBlock,
    pub timing: Timing,
    /// The tag of the input frame that this frame was made from.
    pub tag: T,
}

/// What a filter such as `focus` has found out about a frame.
pub struct Report {
    pub name: &'static str,
    pub fields: ReportFields,
    pub file: Option<PathBuf>,
}

impl<T> InFlight<T> {
    pub fn wait(self) -> Result<Finished<T>> {
        let spans = self.work.finish()?;
        let frame = self.frame.map(|(block, timing, tag)| {
            let block = Arc::into_inner(block).expect("finished work keeps nothing");
            OutputFrame { block, timing, tag }
        });
        let reports = self.reports.into_iter().map(|PendingReport { read_back, block, moment }| {
            let fields = (read_back.describe)(Block::as_ref(&block), &moment);
            Report { name: read_back.name, fields, file: read_back.file }
        });
        Ok(Finished { frame, reports: reports.collect(), spans })
    }
}
