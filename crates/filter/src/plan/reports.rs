//! What the host makes of a small plane that it reads back with each frame.

use std::any::Any;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use super::{Action, Plane, Planner};
use crate::format::{Detection, Moment};
use crate::sync::lock;

pub type ReportFields = serde_json::Map<String, serde_json::Value>;

/// Makes a report from a plane's rows, which are tightly packed, and aligned for its samples.
/// An empty report is left out. The command prints a report's field `text`, if it has one.
pub type Describe = dyn Fn(&[u8], &Moment) -> ReportFields + Send + Sync;

/// As [`Describe`], for reports that also depend on earlier frames.
pub trait Detector: Send + Sync + 'static {
    /// It is new after a seek, and lasts through a live change as a [state](Planner::state) does.
    type Memory: Default + Send;

    fn frame(&self, memory: &mut Self::Memory, measures: &[u8], moment: &Moment) -> ReportFields;

    /// Makes a last report at the end of a stream that has had frames.
    fn end(&self, _memory: Self::Memory) -> ReportFields {
        ReportFields::new()
    }
}

impl Detector for Arc<Describe> {
    type Memory = ();

    fn frame(&self, (): &mut (), measures: &[u8], moment: &Moment) -> ReportFields {
        self(measures, moment)
    }
}

/// Any detector's memory. A frame in flight keeps the one that it was enqueued with.
pub type AnyMemory = Arc<Mutex<Option<Box<dyn Any + Send>>>>;

pub trait AnyDetector: Send + Sync {
    /// Reports on a frame, or without one on the end of the stream.
    fn report(&self, memory: &AnyMemory, frame: Option<(&[u8], &Moment)>) -> ReportFields;
}

impl<D: Detector> AnyDetector for D {
    fn report(&self, memory: &AnyMemory, frame: Option<(&[u8], &Moment)>) -> ReportFields {
        let mut memory = lock(memory);
        let own = memory.take().and_then(|any| any.downcast::<D::Memory>().ok());
        let Some((measures, moment)) = frame else {
            return own.map(|own| self.end(*own)).unwrap_or_default();
        };
        let mut own = own.unwrap_or_default();
        let report = self.frame(&mut own, measures, moment);
        *memory = Some(own);
        report
    }
}

/// A small plane that goes to the host with each frame, to become a report, a pacer's measures or both.
#[derive(Clone)]
pub struct ReadBack {
    pub plane: Plane,
    /// The name of its reports; `None` if it makes only measures.
    pub name: Option<&'static str>,
    /// The filter as in `focus@lens`, if it has a name of its own.
    pub instance: Option<String>,
    /// Where the reports are also written, as JSON lines.
    pub file: Option<PathBuf>,
    /// The outlet whose frames it is a measure of.
    pub outlet: Option<usize>,
    pub detector: Arc<dyn AnyDetector>,
    /// The slot of the state that keeps the detector's memory.
    pub state: Option<usize>,
    pub finder: Option<BoxFinder>,
}

/// Reads the boxes in a plane that has been read back.
#[derive(Clone, Copy)]
pub struct BoxFinder {
    /// Trails treat its boxes as those of a frame in a slot with this number, which no real slot has.
    pub slot: usize,
    pub boxes: fn(&[u8]) -> Vec<Detection>,
}

impl Planner {
    /// Sends a small plane to the host with each frame, where `describe` makes a report of it.
    pub fn read_back(
        &mut self,
        plane: Plane,
        name: &'static str,
        file: Option<PathBuf>,
        describe: impl Fn(&[u8], &Moment) -> ReportFields + Send + Sync + 'static,
    ) {
        let describe: Arc<Describe> = Arc::new(describe);
        let read_back = ReadBack { name: Some(name), file, ..self.measures(plane, describe) };
        self.add(Action::ReadBack(read_back));
    }

    /// As [`read_back`](Self::read_back), with a detector that remembers.
    pub fn detect(
        &mut self,
        plane: Plane,
        name: &'static str,
        file: Option<PathBuf>,
        detector: impl Detector,
    ) {
        // The state has the plane's shape, so that the memory does not outlast a change of that.
        let state = Some(self.state(plane.width, plane.height, plane.sample).slot);
        let read_back =
            ReadBack { name: Some(name), file, state, ..self.measures(plane, detector) };
        self.add(Action::ReadBack(read_back));
    }

    /// As [`read_back`](Self::read_back), and the filter's output gets the `boxes` that are in the plane.
    pub fn find_boxes(
        &mut self,
        plane: Plane,
        name: &'static str,
        file: Option<PathBuf>,
        describe: impl Fn(&[u8], &Moment) -> ReportFields + Send + Sync + 'static,
        boxes: fn(&[u8]) -> Vec<Detection>,
    ) {
        let section = self.section();
        // The step's own index keeps it apart from the section's other finders.
        let slot = section.slots.len() + section.steps.len();
        self.trace_finder(slot);
        let (describe, finder): (Arc<Describe>, _) =
            (Arc::new(describe), Some(BoxFinder { slot, boxes }));
        let read_back =
            ReadBack { name: Some(name), file, finder, ..self.measures(plane, describe) };
        self.add(Action::ReadBack(read_back));
    }

    pub(super) fn measures(&self, plane: Plane, detector: impl Detector) -> ReadBack {
        let instance = self.owner.contains('@').then(|| self.owner.clone());
        let detector = Arc::new(detector);
        ReadBack {
            plane,
            name: None,
            instance,
            file: None,
            outlet: None,
            detector,
            state: None,
            finder: None,
        }
    }
}
