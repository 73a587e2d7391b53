//! `launch`, the ready pipelines, and changes to a running job.

mod clsource;
mod control;
mod descriptions;
mod kernels;
mod levels;
mod losses;
mod ready;
mod saves;

use std::process::Command;

use crate::files::folder::Folder;
use crate::support::clstream;

/// `clstream` in `folder`, with its arguments split as by a shell.
fn command(folder: &Folder, arguments: &str) -> Command {
    let mut command = clstream();
    command.current_dir(folder.path("")).args(shlex::split(arguments).expect("quotes are closed"));
    command
}
