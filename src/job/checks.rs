//! Refusing a `run`, file or live, whose outputs would harm a file.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::endpoint::{FileFormat, segment_pattern};
use super::frames::Numbering;
use super::identity::{first_shared, is_same};
use super::{Input, Job, Output, file};
use crate::chain::Chain;
use crate::error::usage;

/// The report is written first of all, so this comes before anything else.
pub fn check_report(job: &Job) -> Result<()> {
    let Some(report) = &job.reporting.file else { return Ok(()) };
    let mut others = inputs(job);
    others.extend(job.outputs.iter().flat_map(files_of));
    if others.iter().any(|other| is_same(report, other)) {
        return Err(usage(format!("the report would overwrite {}", report.display())));
    }
    Ok(())
}

pub fn check_outputs(job: &Job) -> Result<()> {
    check_filter_reports(job)?;
    let inputs = inputs(job);
    for (index, output) in job.outputs.iter().enumerate() {
        job.outputs[..index].iter().try_for_each(|earlier| check_distinct(earlier, output))?;
        if *output == Output::Stdout && std::io::stdout().is_terminal() {
            return Err(usage("standard output is a terminal: pipe it to a program or a file"));
        }
        if let Output::File(_, FileFormat::Muxed(container)) = output {
            job.encoding.check(*container)?;
        }
        let existing: Vec<_> = files_of(output).into_iter().filter(|path| path.is_file()).collect();
        if let Some(path) = first_shared(&existing, &inputs) {
            return Err(usage(format!(
                "{} is both input and output: give the output another name",
                path.display()
            )));
        }
        if let Some(path) = existing.first().filter(|_| !job.overwrite) {
            return Err(usage(format!("{} exists: add -y to replace it", path.display())));
        }
    }
    Ok(())
}

fn check_filter_reports(job: &Job) -> Result<()> {
    let mut others = inputs(job);
    others.extend(job.outputs.iter().flat_map(files_of).chain(job.reporting.file.clone()));
    let written = Chain::parse(&job.filtering.chain)?.written_files();
    match written.iter().find(|path| others.iter().any(|other| is_same(path, other))) {
        Some(path) => Err(usage(format!(
            "a filter would overwrite {}: give its file another name",
            path.display()
        ))),
        None => Ok(()),
    }
}

/// The files that the job reads.
fn inputs(job: &Job) -> Vec<PathBuf> {
    let mut paths = match &job.input {
        Input::File(path) => file::files_of(path),
        Input::Stdin => vec!["/dev/stdin".into()],
        _ => Vec::new(),
    };
    paths.extend(job.filtering.files());
    paths
}

/// An output's path, and the existing files that its pattern numbers.
fn files_of(output: &Output) -> Vec<PathBuf> {
    let (own, numbering) = match (output, file::numbering_of(output)) {
        (_, Some(numbering)) => (None, Some(numbering)),
        (Output::File(path, _), None) => (Some(path), None),
        (Output::Hls(path), None) => (Some(path), Numbering::of(&segments_of(path))),
        _ => (None, None),
    };
    own.cloned().into_iter().chain(numbering.iter().flat_map(Numbering::existing_paths)).collect()
}

fn segments_of(playlist: &Path) -> PathBuf {
    playlist.with_file_name(segment_pattern(playlist))
}

/// Refuses two outputs that would write to the same place.
fn check_distinct(one: &Output, other: &Output) -> Result<()> {
    let is_twice = match (one, other) {
        (Output::File(one, _), Output::File(other, _)) => is_same(one, other),
        (Output::Hls(one), Output::Hls(other)) => is_same(one, other),
        _ => one == other && *one != Output::Null,
    };
    match (one, other) {
        _ if is_twice => Err(usage(format!("{other} is given as an output twice"))),
        (Output::Hls(a), Output::Hls(b)) if is_same(&segments_of(a), &segments_of(b)) => {
            Err(usage(format!(
                "{one} and {other} would give their segments the same names: rename one"
            )))
        }
        _ => Ok(()),
    }
}
