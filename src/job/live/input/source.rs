//! What each kind of input is, as far as that is known before connecting.

use std::path::PathBuf;

use anyhow::Result;
use gst::prelude::*;
use url::Url;

use super::mode::Wanted;
use super::{camera, http};
use crate::error::usage;
use crate::job::file::Playback;
use crate::job::live::{address, output};
use crate::job::{Input, Job, Output, Session, parts};

const PATTERN_SIZE: (u32, u32) = (1280, 720);

pub enum LiveSource {
    /// Makes an element that offers modes, as `v4l2src` does.
    Camera(Box<dyn Fn() -> Result<gst::Element> + Send + Sync>, Wanted),
    Network(Url),
    /// A file or a pipe, which is read once.
    File(Box<Playback>),
}

impl LiveSource {
    /// Refuses an input that cannot work, whatever its peer does. `None` means that the user
    /// stopped the job first.
    pub fn open(job: &Job, session: &Session) -> Result<Option<Self>> {
        let wanted = Wanted { size: job.size, rate: job.rate };
        let device = |path: PathBuf| Self::Camera(Box::new(move || camera::device(&path)), wanted);
        Ok(Some(match &job.input {
            Input::Test => {
                let size = wanted.size.or(Some(PATTERN_SIZE));
                Self::Camera(Box::new(pattern), Wanted { size, ..wanted })
            }
            Input::Camera(Some(path)) => device(path.clone()),
            Input::Camera(None) => {
                let written = job.outputs.iter().filter_map(|output| match output {
                    Output::VirtualCamera(path) => Some(path.as_path()),
                    _ => None,
                });
                device(camera::first_except(&written.collect::<Vec<_>>())?)
            }
            Input::Network(_) if job.size.is_some() || job.rate.is_some() => {
                return Err(usage(
                    "--size and --fps cannot be asked of a stream; -f scale=W:H resizes it",
                ));
            }
            Input::Network(url) => address::source(url).map(|_| Self::Network(url.clone()))?,
            Input::File(_) | Input::Stdin => {
                let playback = Playback::open(job, session, output::wants_sound(job))?;
                return Ok(playback.map(|playback| Self::File(Box::new(playback))));
            }
        }))
    }

    pub fn is_camera(&self) -> bool {
        matches!(self, Self::Camera(..))
    }

    /// Whether it is for the other side to begin, which may take any time.
    pub fn is_listener(&self) -> bool {
        matches!(self, Self::Network(url) if address::is_listener(url))
    }

    /// Whether frames may come faster than they are due.
    pub fn is_pulled(&self) -> bool {
        match self {
            Self::Camera(..) => false,
            Self::Network(url) => url.scheme().starts_with("http"),
            Self::File(_) => true,
        }
    }

    /// Whether the pipeline, which has decoded a frame, reads something that has an end.
    pub fn is_stored(&self, pipeline: &gst::Pipeline) -> bool {
        match self {
            Self::Network(_) => self.is_pulled() && http::is_finite(pipeline),
            _ => self.is_pulled(),
        }
    }
}

fn pattern() -> Result<gst::Element> {
    let source = parts::make_with("videotestsrc", &[("is-live", "true")])?;
    let format = gst_video::VideoCapsBuilder::new()
        .format(gst_video::VideoFormat::I420)
        .pixel_aspect_ratio(1.into());
    let format = parts::caps_filter(&format.build())?;
    let bin = gst::Bin::new();
    parts::add_row(&bin, &[source, format.clone()])?;
    bin.add_pad(&gst::GhostPad::with_target(&parts::pad(&format, "src")?)?)?;
    Ok(bin.upcast())
}
