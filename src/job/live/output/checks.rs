//! What can be known to be wrong with the outputs before the input is opened.

use std::path::Path;

use anyhow::{Context, Result};

use super::route;
use crate::error::usage;
use crate::job::live::address;
use crate::job::{Input, Job, Output};

pub fn check(job: &Job) -> Result<()> {
    for output in &job.outputs {
        if let Some(container) = route::container(output) {
            job.encoding.check(container)?;
        }
        match (output, &job.input) {
            (Output::Network(url), _) => drop(address::sink(url)?),
            (Output::VirtualCamera(path), Input::Camera(Some(input)))
                if path
                    .canonicalize()
                    .is_ok_and(|path| input.canonicalize().ok() == Some(path)) =>
            {
                return Err(usage(format!("{output} is both input and output")));
            }
            (Output::File(path, _) | Output::Hls(path), _) => {
                check_writable(path).with_context(|| format!("cannot write {output}"))?;
            }
            _ => {}
        }
    }
    Ok(())
}

/// A recording is made at its first frame, which may be hours away.
fn check_writable(path: &Path) -> Result<()> {
    if path.is_file() || path.is_dir() {
        std::fs::File::options().append(true).open(path)?;
    } else if !path.exists() {
        tempfile::tempfile_in(Path::new(".").join(path.parent().unwrap_or(path)))?;
    }
    Ok(())
}
