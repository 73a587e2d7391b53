//! `clstream launch`.

use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueHint};

use super::console::Console;
use super::run::MonitoringArgs;
use crate::job::{self, Launch};

#[derive(Args)]
pub struct LaunchArgs {
    /// A description in the syntax of gst-launch-1.0, as one argument, or a file that holds one
    #[arg(value_name = "DESCRIPTION|FILE.gst", value_hint = ValueHint::FilePath)]
    pipeline: String,
    /// The value for each `${NAME}` in the pipeline
    #[arg(value_name = "NAME=VALUE")]
    variables: Vec<String>,
    /// `gpu`, `cpu`, an index or part of a name, for each clfilter that has no `device`
    #[arg(long, env = "CLSTREAM_DEVICE")]
    device: Option<String>,
    #[command(flatten)]
    monitoring: MonitoringArgs,
}

pub fn run(LaunchArgs { pipeline, variables, device, monitoring }: LaunchArgs) -> Result<ExitCode> {
    let reporting = monitoring.reporting();
    let launch = Launch { pipeline, variables, device, reporting, control: monitoring.control };
    Ok(job::launch(&launch, Console::observer())?.exit_status().into())
}
