//! Refusing a job whose outputs would harm a file.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::{source, target};
use crate::chain::Chain;
use crate::error::usage;
use crate::job::endpoint::FileFormat;
use crate::job::{Input, Job, Output};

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
        if job.outputs[..index].iter().any(|earlier| is_same_output(earlier, output)) {
            return Err(usage(format!("{output} is given as an output twice")));
        }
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
        Input::File(path) => source::files_of(path),
        Input::Stdin => vec!["/dev/stdin".into()],
        _ => Vec::new(),
    };
    paths.extend(job.filtering.files());
    paths
}

/// An output's path, or the existing files that its pattern numbers.
fn files_of(output: &Output) -> Vec<PathBuf> {
    match (output, target::numbering_of(output)) {
        (_, Some(numbering)) => numbering
            .existing()
            .unwrap_or_default()
            .into_iter()
            .map(|it| numbering.path(it))
            .collect(),
        (Output::File(path, _), None) => vec![path.clone()],
        _ => Vec::new(),
    }
}

/// What tells one regular file from another, whatever links lead to it.
fn identity(path: &Path) -> Option<(u64, u64)> {
    use std::os::unix::fs::MetadataExt;
    path.metadata().ok().filter(|it| it.is_file()).map(|it| (it.dev(), it.ino()))
}

fn first_shared<'a>(paths: &'a [PathBuf], others: &[PathBuf]) -> Option<&'a PathBuf> {
    let others: std::collections::HashSet<_> =
        others.iter().filter_map(|it| identity(it)).collect();
    paths.iter().find(|path| identity(path).is_some_and(|it| others.contains(&it)))
}

/// Whether two paths name one file, which need not exist yet.
fn is_same(one: &Path, other: &Path) -> bool {
    let place = |path: &Path| {
        let folder = Path::new(".").join(path.parent()?).canonicalize().ok()?;
        Some(folder.join(path.file_name()?))
    };
    match (identity(one), identity(other)) {
        (None, None) => !one.exists() && place(one).is_some_and(|it| Some(it) == place(other)),
        (one, other) => one == other,
    }
}

fn is_same_output(one: &Output, other: &Output) -> bool {
    match (one, other) {
        (Output::File(one, _), Output::File(other, _)) => is_same(one, other),
        _ => one == other && *one != Output::Null,
    }
}
