//! `run` and `launch`. docs/architecture.md explains how a job is put together.

mod address;
mod backlog;
mod bus;
mod checks;
mod colour_tags;
mod control;
mod description;
mod encode;
mod endpoint;
mod engine;
mod faults;
mod feed;
mod fitting;
mod frames;
mod identity;
mod launch;
mod monitor;
mod observer;
mod parts;
mod pattern;
mod privacy;
mod report;
mod retry;
mod scores;
mod serve;
mod session;
mod signals;
mod sink;
mod snapshot;
mod sound;
mod source;
mod stream;
mod time;

use std::sync::Arc;

use anyhow::Result;

pub use bus::check_bus;
pub use colour_tags::ColourTags;
pub use control::{Change, Question, REHEARSAL_COMMAND, Request, Subject, rehearse};
pub use description::{Destination, Filtering, Job, Tracks};
pub use encode::{
    AudioCodec, AudioEncoding, Codec, CustomEncoder, Encoding, Preset, hardware_trials,
};
pub use endpoint::{Input, Keep, Output};
pub use faults::without_secrets;
pub use launch::{Launch, launch};
pub use observer::{Observer, Progress};
pub use parts::{install_hint, is_installed};
pub use report::{Percentiles, Reporting};
pub use session::{Ending, Session};
pub use sink::{PREVIEW_COMMAND, show_preview};
pub use snapshot::PictureFormat;
pub use source::{Camera, cameras, read_subtitles, register};
pub use time::check_rate;

/// Carries out `clstream run`.
pub fn run(job: &Job, observer: Arc<dyn Observer>) -> Result<Ending> {
    if job.is_open_ended() {
        crate::heap::keep_flat()?;
    }
    checks::check_report(job)?;
    Session::conduct(&job.reporting, observer, |session| {
        crate::av::init()?;
        privacy::censor_log(job);
        session.accept_changes(job.control.as_deref(), job.filtering.file.clone())?;
        checks::mention_patterns(job, session.observer.as_ref());
        checks::check_outputs(job)?;
        job.lend_inputs_to_subtitles();
        engine::run(job, session)
    })
}
