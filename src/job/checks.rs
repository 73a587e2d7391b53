//! What can be known to be wrong with a `run` before its input is opened.

use std::io::{ErrorKind, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::endpoint::segments_of;
use super::frames::Numbering;
use super::identity::{first_shared, folder_of, is_same};
use super::sink::Playlist;
use super::{Destination, Input, Job, Observer, Output, address};
use crate::chain::Chain;
use crate::error::usage;

/// The report is written first of all, so this comes before anything else.
pub fn check_report(job: &Job) -> Result<()> {
    let Some(report) = &job.reporting.file else { return Ok(()) };
    let mut others = job.files_read();
    others.extend(job.outputs().flat_map(files_of));
    if others.iter().any(|other| is_same(report, other)) {
        return Err(usage(format!("the report would overwrite {}", report.display())));
    }
    Ok(())
}

pub fn mention_patterns(job: &Job, observer: &dyn Observer) {
    for output in job.outputs().filter(|output| output.looks_like_a_pattern()) {
        observer.notice(&format!(
            "the name {output} is taken as it is; only with --segment does a recording's name get the time"
        ));
    }
}

pub fn check_outputs(job: &Job) -> Result<()> {
    check_filter_reports(job)?;
    let inputs = job.files_read();
    if job.inputs.iter().filter(|&input| *input == Input::Stdin).count() > 1 {
        return Err(usage("standard input can be read only once; a graph may use its label twice"));
    }
    for (index, destination @ Destination { output, .. }) in job.destinations.iter().enumerate() {
        job.outputs().take(index).try_for_each(|earlier| check_distinct(earlier, output))?;
        if *output == Output::Stdout && std::io::stdout().is_terminal() {
            return Err(usage("standard output is a terminal: pipe it to a program or a file"));
        }
        check_output(job, destination)?;
        let existing: Vec<_> = files_of(output).into_iter().filter(|path| path.is_file()).collect();
        if let Some(path) = first_shared(&existing, &inputs) {
            return Err(usage(format!(
                "{} is both input and output: give the output another name",
                path.display()
            )));
        }
        if let Output::Hls(path) = output {
            if Playlist::is_in_use(path) {
                return Err(usage(format!("a running job writes {output}: give another name")));
            }
            if Playlist::left_for(job, path).is_some() {
                continue;
            }
        }
        if let Some(path) = existing.first().filter(|_| !job.overwrite) {
            return Err(usage(format!("{} exists: add -y to replace it", path.display())));
        }
    }
    Ok(())
}

fn check_output(
    job: &Job,
    Destination { output, encoding, audio, .. }: &Destination,
) -> Result<()> {
    encoding.check(output)?;
    output.container().map(|container| audio.check(container)).transpose()?;
    let is_same_device = |one: &Path, other: &Path| {
        one.canonicalize().is_ok_and(|one| other.canonicalize().ok() == Some(one))
    };
    let is_read = |path: &Path| {
        job.inputs
            .iter()
            .any(|it| matches!(it, Input::Camera(Some(own)) if is_same_device(path, own)))
    };
    let is_local = job.inputs.iter().all(Input::is_local);
    let writable = match output {
        Output::Network(url) => return address::sink(url, true).map(drop),
        Output::VirtualCamera(path) if is_read(path) => {
            return Err(usage(format!("{output} is both input and output")));
        }
        Output::File(path, _) | Output::Hls(path) => check_writable(path, is_local),
        Output::Segments(segments) => {
            let root = segments.pattern.root();
            tempfile::tempfile_in(root.ancestors().find(|it| it.exists()).unwrap_or(&root))
                .map(drop)
        }
        _ => Ok(()),
    };
    match writable {
        Ok(()) => Ok(()),
        Err(error) if is_local => Err(usage(error)),
        Err(error) if job.is_recorder() && error.kind() == ErrorKind::StorageFull => Ok(()),
        // A service that records is started again after status 1, and its disk may come back.
        Err(error) => Err(anyhow!(error)),
    }
    .with_context(|| format!("cannot write {output}"))
}

/// An output is made at its first frame, which may be hours away.
fn check_writable(path: &Path, is_renamed: bool) -> std::io::Result<()> {
    if path.is_dir() || (path.is_file() && !is_renamed) {
        std::fs::File::options().append(true).open(path)?;
    } else if path.is_file() || !path.exists() {
        let path = path.canonicalize().unwrap_or(path.into());
        tempfile::tempfile_in(folder_of(&path))?;
    }
    Ok(())
}

fn check_filter_reports(job: &Job) -> Result<()> {
    let mut others = job.files_read();
    others.extend(job.outputs().flat_map(files_of).chain(job.reporting.file.clone()));
    let written = Chain::parse(&job.filtering.chain)?.written_files();
    match written.iter().find(|path| others.iter().any(|other| is_same(path, other))) {
        Some(path) => Err(usage(format!(
            "a filter would overwrite {}: give its file another name",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// An output's path, and the existing files that its pattern numbers.
fn files_of(output: &Output) -> Vec<PathBuf> {
    let (own, numbering) = match (output, output.numbering()) {
        (_, Some(numbering)) => (None, Some(numbering)),
        (Output::File(path, _), None) => (Some(path), None),
        (Output::Hls(path), None) => (Some(path), Some(segments_of(path))),
        _ => (None, None),
    };
    own.cloned().into_iter().chain(numbering.iter().flat_map(Numbering::existing_paths)).collect()
}

/// Refuses two outputs that would write to the same place.
fn check_distinct(one: &Output, other: &Output) -> Result<()> {
    let is_twice = match (one, other) {
        (Output::File(one, _), Output::File(other, _)) => is_same(one, other),
        (Output::Hls(one), Output::Hls(other)) => is_same(one, other),
        (Output::Rtsp(one), Output::Rtsp(other)) => {
            one.as_str().trim_end_matches('/') == other.as_str().trim_end_matches('/')
        }
        _ => one == other && *one != Output::Null,
    };
    match (one, other) {
        _ if is_twice => Err(usage(format!("{other} is given as an output twice"))),
        (Output::Hls(a), Output::Hls(b))
            if is_same(&segments_of(a).path(0), &segments_of(b).path(0)) =>
        {
            Err(usage(format!(
                "{one} and {other} would give their segments the same names: rename one"
            )))
        }
        _ => Ok(()),
    }
}
