//! Pipelines for `run` and `launch`.

mod checks;
mod colour_tags;
mod control;
mod description;
mod encode;
mod endpoint;
mod faults;
mod file;
mod fitting;
mod frames;
mod identity;
mod launch;
mod live;
mod observer;
mod parts;
mod report;
mod session;
mod signals;
mod stillness;
mod time;

use std::sync::Arc;

use anyhow::Result;

pub use colour_tags::ColourTags;
pub use control::{Change, Request};
pub use description::{Filtering, Job, Tracks};
pub use encode::{Codec, CustomEncoder, Encoding, Preset};
pub use endpoint::{Input, Output};
pub use faults::without_secrets;
pub use launch::{Launch, launch};
pub use live::{Camera, PREVIEW_COMMAND, cameras, show_preview};
pub use observer::{Observer, Progress};
pub use parts::{install_hint, is_installed};
pub use report::{Percentiles, Reporting};
pub use session::{Ending, Session, check_bus};
pub use time::check_rate;

/// Carries out `clstream run`.
pub fn run(job: &Job, observer: Arc<dyn Observer>) -> Result<Ending> {
    checks::check_report(job)?;
    Session::conduct(&job.reporting, observer, |session| {
        session.accept_changes(job.control.as_deref(), job.filtering.file.clone())?;
        checks::check_outputs(job)?;
        if job.is_live() { live::run(job, session) } else { file::run(job, session) }
    })
}
