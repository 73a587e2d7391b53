//! One output of a file job, from the filtered video to its target.

use std::fs::File;
use std::sync::Arc;

use anyhow::Result;
use gst::prelude::*;

use super::mux::{self, Muxed};
use super::target::{Target, is_still};
use super::{Assembly, mp4};
use crate::job::encode;
use crate::job::endpoint::FileFormat;
use crate::job::frames::{self, PictureWriter, RawWriter, Y4mWriter};
use crate::job::{Output, parts};

/// The filtered frames that may wait for an output.
pub const WAITING_FRAMES: u32 = 4;

pub struct Outlet {
    pub output: Output,
    target: Target,
    /// Takes the filtered video. It is a queue unless the output is `null`.
    pub entry: gst::Element,
    muxed: Option<Muxed>,
}

impl Outlet {
    pub fn build(assembly: &Assembly, output: &Output) -> Result<Self> {
        let target = Target::open(output)?;
        let (name, observer) = (output.to_string(), assembly.observer);
        let device = assembly.job.filtering.device.as_deref();
        let file = || anyhow::Ok(target.file()?.try_clone()?);
        let mut row = vec![parts::queue(WAITING_FRAMES)?];
        let mut muxed = None;
        match output {
            Output::File(_, FileFormat::Muxed(container)) => {
                muxed = Some(mux::build(assembly, output, *container, target.file()?)?);
            }
            Output::Stdout | Output::File(_, FileFormat::Y4m) => {
                row.extend(frames::sink(Y4mWriter::new(file()?), name, device, observer)?);
            }
            Output::File(_, FileFormat::Raw) => {
                row.extend(frames::sink(RawWriter::new(file()?), name, device, observer)?);
            }
            Output::File(_, format) => row.extend(pictures(assembly, name, *format, &target)?),
            _ => row = vec![parts::unpaced_sink("fakesink")?],
        }
        assembly.pipeline.add_many(&row)?;
        gst::Element::link_many(row.iter().chain(muxed.as_ref().map(|it| &it.encoder)))?;
        Ok(Self { output: output.clone(), target, entry: row.swap_remove(0), muxed })
    }

    pub fn queue(&self) -> Option<&gst::Element> {
        (self.output != Output::Null).then_some(&self.entry)
    }

    pub fn writes_with(&self, element: &gst::Object) -> bool {
        self.muxed.as_ref().is_some_and(|muxed| muxed.sink == *element)
    }

    /// The output with its encoder and tracks; `None` until it has chosen an encoder.
    pub fn choices(&self) -> Option<String> {
        let Some(muxed) = &self.muxed else { return Some(self.output.to_string()) };
        let words = [vec![encode::chosen_encoder(&muxed.encoder)?], muxed.tracks.clone()].concat();
        Some(format!("{} ({})", self.output, words.join(", ")))
    }

    /// Completes the file once the pipeline has ended.
    pub fn into_target(self) -> Result<Target> {
        if let Some(edits) = self.muxed.as_ref().map(Muxed::edits).filter(|it| !it.is_empty()) {
            mp4::correct(self.target.file()?, &edits)?;
        }
        Ok(self.target)
    }
}

fn pictures(
    assembly: &Assembly,
    name: String,
    format: FileFormat,
    target: &Target,
) -> Result<Vec<gst::Element>> {
    let device = assembly.job.filtering.device.as_deref();
    if let Target::Numbered { partial, numbering } = target {
        let numbering = numbering.in_folder(partial.path());
        let open = move |number| Ok(Some(File::create(numbering.path(number))?));
        return frames::sink(PictureWriter::new(format, open), name, device, assembly.observer);
    }
    let mut file = Some(target.file()?.try_clone()?);
    let (observer, timeline) = (Arc::clone(assembly.observer), Arc::clone(&assembly.timeline));
    let are_all_stills = assembly.job.outputs.iter().all(is_still);
    let notice = format!("{name} holds the first frame only; a name with %04d numbers them all");
    let open = move |number| {
        if number == 2 {
            observer.notice(&notice);
            if are_all_stills {
                timeline.end_here();
            }
        }
        Ok(file.take())
    };
    frames::sink(PictureWriter::new(format, open), name, device, assembly.observer)
}
