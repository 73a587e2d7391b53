//! Answering `ctl --status` and `ctl --snapshot`. That happens on the client's own thread, so a
//! question never waits for a change that is compiling.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use gst::prelude::*;

use super::changes::{chosen, names};
use super::message::{Question, Reply, Subject};
use super::{FIRST_FRAME_TIMEOUT, POLL};
use crate::error::usage;
use crate::job::monitor::Monitor;
use crate::job::snapshot::SnapshotEncoder;

pub fn answer(Question { element, subject }: &Question, monitor: &Monitor) -> Result<Reply> {
    let all = soon(|| monitor.filters()).context("the job has not started yet")?;
    let filters = match (subject, element) {
        (Subject::Status, None) => &all,
        _ => chosen(&all, element.as_deref()).map_err(usage)?,
    };
    let &Subject::Snapshot(format) = subject else {
        return Ok(Reply::Status(monitor.status(filters)));
    };
    ensure!(
        filters.len() == 1,
        usage(format!("choose a clfilter with --element: {}", names(filters)))
    );
    let (frame, came) =
        soon(|| monitor.latest_frame(&filters[0])).context("the job has had no frame yet")?;
    let age = came.elapsed();
    let picture = SnapshotEncoder::new(format, filters[0].property("device")).encode(&frame)?;
    Ok(Reply::Picture { base64: gst::glib::base64_encode(&picture).into(), age })
}

/// Waits for something that a job has soon after its start.
fn soon<T>(look: impl Fn() -> Option<T>) -> Option<T> {
    let began = Instant::now();
    while look().is_none() && began.elapsed() < FIRST_FRAME_TIMEOUT {
        std::thread::sleep(POLL);
    }
    look()
}
