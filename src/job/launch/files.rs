//! A file sink empties its file as it starts. These checks come first, so that a run that cannot
//! work costs no file.

use std::path::{Path, PathBuf};

use anyhow::Result;
use gst::glib;
use gst::prelude::*;

use super::blueprint::Blueprint;
use super::letters::Fault;
use crate::error::usage;

/// Refuses a missing input, and an output that is one of the inputs.
pub fn check(pipeline: &gst::Pipeline, blueprint: &Blueprint) -> Result<(), Fault> {
    let elements = pipeline.iterate_recurse().into_iter().flatten();
    let (outputs, inputs): (Vec<_>, Vec<_>) = elements
        .filter_map(|element| Some((file_of(&element)?, element)))
        .partition(|(_, element)| element.element_flags().contains(gst::ElementFlags::SINK));
    let fault = |element: &gst::Element, reason| Fault { line: blueprint.line_of(element), reason };
    for (input, source) in &inputs {
        let shown = input.display();
        input.metadata().map_err(|error| fault(source, format!("cannot read {shown}: {error}")))?;
        if let Some((_, sink)) = outputs.iter().find(|(output, _)| is_same_file(input, output)) {
            return Err(fault(sink, format!("{shown} is also an input; write to another file")));
        }
    }
    Ok(())
}

/// The report is written before there is a pipeline to ask, so any word may be one of its files.
pub fn check_report<'a>(report: &Path, mut words: impl Iterator<Item = &'a str>) -> Result<()> {
    match words.find(|word| is_same_file(report, Path::new(word))) {
        Some(word) => Err(usage(format!("the report would overwrite {word}"))),
        None => Ok(()),
    }
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    // Comparing opens both, which a pipe would notice.
    one.is_file() && other.is_file() && same_file::is_same_file(one, other).unwrap_or(false)
}

fn file_of(element: &gst::Element) -> Option<PathBuf> {
    let text = |key| element.property_value(key).get::<String>().ok();
    match element.factory()?.name().as_str() {
        "filesrc" | "filesink" => text("location").map(PathBuf::from),
        "uridecodebin" | "uridecodebin3" | "urisourcebin" => {
            glib::filename_from_uri(&text("uri")?).ok().map(|(path, _host)| path)
        }
        _ => None,
    }
}
