//! A checked description, from which GStreamer's own parser makes and links the elements.

use std::collections::HashMap;

use anyhow::{Result, bail};
use gst::prelude::*;

use super::letters::Fault;

#[derive(Default)]
pub struct Blueprint {
    /// Each element with its properties, link, caps and so on, in a form that leaves the parser
    /// nothing to interpret.
    pub words: Vec<String>,
    /// The line of each element, by its name.
    pub lines: HashMap<String, usize>,
    /// The words of each branch that the rest can do without, by the name of its first element.
    pub spare_branches: HashMap<String, Vec<usize>>,
}

impl Blueprint {
    pub fn build(&self) -> Result<gst::Pipeline, Fault> {
        launch(&self.words.join(" ")).map_err(|error| {
            let reason = error.to_string();
            let line = reason.rsplit([' ', ',', '.']).find_map(|word| self.lines.get(word));
            Fault { line: line.copied(), reason }
        })
    }

    /// The line that made `object`, or the bin that holds it.
    pub fn line_of(&self, object: &impl IsA<gst::Object>) -> Option<usize> {
        let own = || self.lines.get(object.name().as_str()).copied();
        object.parent().and_then(|parent| self.line_of(&parent)).or_else(own)
    }

    pub fn leave_out(&mut self, spare_branch: &str) {
        for word in self.spare_branches.remove(spare_branch).unwrap_or_default() {
            self.words[word].clear();
        }
    }
}

fn launch(description: &str) -> Result<gst::Pipeline> {
    let top = match gst::parse::launch_full(description, None, gst::ParseFlags::FATAL_ERRORS) {
        Err(error) if error.matches(gst::ParseError::Link) => {
            bail!("{error}. A decoder, a parser or `videoconvert` may be missing between them.")
        }
        other => other?,
    };
    top.downcast().or_else(|only_element| {
        let pipeline = gst::Pipeline::new();
        pipeline.add(&only_element)?;
        Ok(pipeline)
    })
}
