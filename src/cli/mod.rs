//! Arguments, progress, messages and exit status. Each subcommand has a file.

mod bench;
mod console;
mod ctl;
mod destinations;
mod devices;
mod doctor;
mod filters;
mod habits;
mod launch;
mod package_files;
mod run;
mod values;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

use crate::assets::subtitles;
use crate::error::is_usage;
use crate::job;
use crate::sync::lock;

/// Real-time video filtering on any OpenCL device
#[derive(Parser)]
#[command(name = "clstream", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Filter a file, a camera or a stream
    Run(Box<run::RunArgs>),
    /// Run a GStreamer pipeline, in which `clfilter` filters the video
    Launch(launch::LaunchArgs),
    /// Change the filters of a running job
    Ctl(ctl::CtlArgs),
    /// List the filters, or show the options and examples of one
    Filters(filters::FiltersArgs),
    /// Measure how fast a chain runs, and how fast the device could run any
    Bench(bench::BenchArgs),
    /// Check the installation, and every filter on this device against its reference
    Doctor(doctor::DoctorArgs),
    /// Write the man pages and shell completions to a folder
    #[command(hide = true)]
    PackageFiles { folder: PathBuf },
    /// List the OpenCL devices, and the cameras with their modes
    Devices,
    /// The process behind `run -o display`
    #[command(name = job::PREVIEW_COMMAND, hide = true)]
    Preview { caps: String },
    /// The process in which a running job tries a new kernel
    #[command(name = job::REHEARSAL_COMMAND, hide = true)]
    Rehearse,
}

/// Runs the `clstream` command. The first argument is the program's name.
pub fn run_command(arguments: impl IntoIterator<Item = OsString>) -> ExitCode {
    crate::device::use_preloaded_runtime();
    lock(&subtitles::HOST).read_track = Some(job::read_subtitles);
    let arguments: Vec<_> = arguments.into_iter().map(run::rewrite_ffmpeg_flags).collect();
    let outcome = Cli::try_parse_from(&arguments).map(|cli| dispatch(cli.command));
    crate::device::await_release();
    match outcome {
        Ok(Ok(status)) => status,
        Ok(Err(error)) => {
            console::print_error(&format!("error: {error:#}\n"));
            ExitCode::from(if is_usage(&error) { 2 } else { 1 })
        }
        Err(mut error) => {
            habits::drop_far_suggestions(&mut error);
            print_argument_error(&error);
            if let Some(hint) = habits::hint(&arguments, &error) {
                console::print_error(&format!("\nhint: {hint}\n"));
            }
            ExitCode::from(if error.use_stderr() { 2 } else { 0 })
        }
    }
}

/// clap quotes the argument that it refuses, which may be a URL with a password.
fn print_argument_error(error: &clap::Error) {
    let text = error.to_string();
    if error.use_stderr() && text.contains("://") {
        console::print_error(&job::without_secrets(&text));
    } else {
        let _ = error.print();
    }
}

fn dispatch(command: Command) -> Result<ExitCode> {
    match command {
        Command::Run(arguments) => run::run(*arguments),
        Command::Launch(arguments) => launch::run(arguments),
        Command::Ctl(arguments) => ctl::run(arguments),
        Command::PackageFiles { folder } => package_files::run(&folder),
        Command::Filters(arguments) => filters::run(arguments),
        Command::Bench(arguments) => bench::run(arguments),
        Command::Doctor(arguments) => doctor::run(arguments),
        Command::Rehearse => job::rehearse(),
        Command::Devices => devices::run(),
        Command::Preview { caps } => job::show_preview(&caps).map(|()| ExitCode::SUCCESS),
    }
}
