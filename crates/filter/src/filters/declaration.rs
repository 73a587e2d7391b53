//! The one declaration from which a filter's parsing, help, work and tests all derive.

use std::path::PathBuf;

use anyhow::Result;

use super::Picture;
use crate::format::VideoInfo;
use crate::param::{AnyParam, Args};
use crate::plan::{Image, Planner, ReportFields};

pub struct Filter {
    pub name: &'static str,
    /// A summary in one sentence.
    pub about: &'static str,
    /// The rest of its entry in the manual, with any deliberate difference from FFmpeg.
    pub details: &'static str,
    /// Its options, in the order in which they can be given without names.
    pub params: &'static [&'static dyn AnyParam],
    /// Whether it also takes named options that it does not declare.
    pub open_options: bool,
    /// Whether it has an input for each label before it, if those are more than its own.
    pub open_inputs: bool,
    /// The files that it looks for besides its file options, such as a kernel's includes.
    pub indirect_files: fn(&Args) -> Vec<PathBuf>,
    pub examples: &'static [&'static str],
    /// What it may change about the stream.
    pub changes: &'static [Aspect],
    /// What it may change in addition, if the option of that name is given.
    pub changes_with: &'static [(&'static str, Aspect)],
    /// Lists of `KEY=VALUE`, which between them need each program that a slider can need. They are
    /// built ahead for an instance with a name, which is one that the user means to tune.
    pub warm_up: &'static [&'static [&'static str]],
    /// Whether it is for privacy. A job then copies no picture that has not been through it.
    pub hides: bool,
    pub plan: fn(&Args, &Image, &mut Planner) -> Result<Image>,
    /// It takes the place of `plan` for a filter that may have other pads than one in and one out.
    pub junction: Option<Junction>,
    pub reference: Reference,
    /// How far a sample may be from the reference's, in code values.
    pub max_error: u32,
    /// Chains that the harness checks against the reference. If there are none, it checks
    /// `examples`. The first must work in every format and size, and is the only one that `doctor`
    /// runs by default.
    pub trials: &'static [&'static str],
    pub fixtures: &'static [Fixture],
}

#[derive(Clone, Copy)]
pub struct Junction {
    pub pads: fn(&Args) -> Pads,
    /// It gets a picture for each video input, and gives one for each video output.
    pub plan: fn(&Args, &[Image], &mut Planner) -> Result<Vec<Image>>,
}

/// Each of a filter's inputs and outputs is a group of `video` pads and then `audio` pads.
#[derive(Clone, Copy)]
pub struct Pads {
    pub inputs: usize,
    pub outputs: usize,
    pub video: usize,
    pub audio: usize,
}

impl Pads {
    pub const fn video(inputs: usize, outputs: usize) -> Self {
        Self { inputs, outputs, video: 1, audio: 0 }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// The size or the pixel aspect ratio.
    Size,
    /// The pixel format or the colour tags.
    Format,
    /// The frame rate or the interlacing.
    Rate,
    /// Which frames there are, or when.
    Time,
}

/// A slow and obvious implementation of a filter on the host, which its kernels are tested against.
#[derive(Clone, Copy)]
pub enum Reference {
    Frame(fn(&Args, &Picture) -> Result<Picture>),
    /// For a filter that looks at other frames, or changes their number.
    Clip(fn(&Args, &[Picture]) -> Result<Vec<Picture>>),
    /// For a filter that makes a frame of one from each input.
    Frames(fn(&Args, &[Picture]) -> Result<Picture>),
    /// For any other filter with several inputs or outputs: a clip for each.
    Clips(fn(&Args, &[Clip]) -> Result<Vec<Clip>>),
    /// For a filter without an input. It is told of the graph's first input.
    Source(fn(&Args, &VideoInfo) -> Result<Vec<Picture>>),
    /// For a filter that passes its first input on, and reports on a frame from each.
    Report(fn(&Args, &[Picture]) -> Result<ReportFields>),
    /// For a filter whose reports depend on other frames: its clip, and all its reports.
    Reports(fn(&Args, &[Picture]) -> Result<Reported>),
}

/// A file that the harness makes, for the trials that mention its name.
pub struct Fixture {
    pub name: &'static str,
    /// Generates the file, given the stream that the trial will run on.
    pub contents: fn(&VideoInfo) -> Vec<u8>,
}

impl Filter {
    pub fn pads(&self, args: &Args) -> Pads {
        self.junction.as_ref().map_or(Pads::video(1, 1), |junction| (junction.pads)(args))
    }

    /// A filter that does nothing, from which other declarations take their defaults.
    pub const PLAIN: Self = Self {
        name: "",
        about: "",
        details: "",
        params: &[],
        open_options: false,
        open_inputs: false,
        indirect_files: |_| Vec::new(),
        examples: &[],
        changes: &[],
        changes_with: &[],
        warm_up: &[],
        hides: false,
        plan: |_, input, _| Ok(input.clone()),
        junction: None,
        reference: Reference::Frame(|_, input| Ok(input.clone())),
        max_error: 0,
        trials: &[],
        fixtures: &[],
    };
}

/// All the frames of one stream.
type Clip = Vec<Picture>;

type Reported = (Clip, Vec<ReportFields>);
