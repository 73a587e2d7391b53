//! Telling the user of boxes that were lost, and of boxes that a filter waits for in vain.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::format::Sighting;
use crate::plan::{Labels, Plan};

/// How many frames may pass without a box that a filter looks for, before the user is told.
const MAX_FRAMES: u32 = 100;

const MAX_LISTED_LABELS: usize = 10;

#[derive(Default)]
pub struct Audit {
    /// The filters that look for boxes.
    watchers: Vec<(String, Labels)>,
    /// Those of them that have had none, and of which the user has not been told.
    waiting: Vec<(String, Labels)>,
    frames: u32,
    other_labels: BTreeSet<String>,
    /// The filters whose loss of metas has been reported.
    reported: BTreeSet<Arc<str>>,
}

impl Audit {
    pub fn adopt(&mut self, plan: &Plan) {
        let watches = plan.sections.iter().flat_map(|section| &section.watches);
        let watchers = Vec::from_iter(watches.map(|it| (it.filter.clone(), it.labels.clone())));
        if watchers != self.watchers {
            (self.waiting, self.watchers, self.frames) = (watchers.clone(), watchers, 0);
        }
    }

    /// Takes an output frame's sightings, and returns the warnings that are due.
    pub fn observe(&mut self, sightings: &[Sighting]) -> Vec<String> {
        let mut warnings = Vec::new();
        for Sighting { annotations, motions } in sightings {
            if let Err(filter) = motions
                && !annotations.boxes.is_empty()
                && self.reported.insert(filter.clone())
            {
                warnings.push(format!(
                    "`{filter}` may put a pixel anywhere, so the frames' boxes are dropped"
                ));
            }
            self.waiting
                .retain(|(_, labels)| !annotations.boxes.iter().any(|it| labels.choose(it)));
            let room = if self.waiting.is_empty() { 0 } else { MAX_LISTED_LABELS };
            for label in annotations.boxes.iter().flat_map(|it| &it.labels) {
                if self.other_labels.len() < room {
                    self.other_labels.insert(label.clone());
                }
            }
        }
        self.frames = self.frames.saturating_add(1);
        if self.frames >= MAX_FRAMES {
            warnings.extend(self.conclude());
        }
        warnings
    }

    /// Returns a warning for each filter that has had frames, but no box.
    pub fn conclude(&mut self) -> Vec<String> {
        if self.frames == 0 || self.waiting.is_empty() {
            return Vec::new();
        }
        let labels = Vec::from_iter(self.other_labels.iter().map(String::as_str)).join("`, `");
        let cause = match self.other_labels.len() {
            0 => "No box has come at all: is there a detector before this element?".to_owned(),
            _ => format!("The boxes that came have the labels `{labels}`."),
        };
        let frames = self.frames;
        let warning = |(filter, _)| {
            format!(
                "{filter}: `roi` has matched no box in {frames} frames, so it has hidden none. {cause}"
            )
        };
        self.waiting.drain(..).map(warning).collect()
    }
}
