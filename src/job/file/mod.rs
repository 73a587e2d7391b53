//! `run` from a file or a pipe to files or a pipe: every frame is kept, and nothing is paced.

use anyhow::{Result, bail};

use super::{Ending, Job, Session};

pub fn run(_job: &Job, _session: &mut Session) -> Result<Ending> {
    bail!("file jobs are not built yet")
}
