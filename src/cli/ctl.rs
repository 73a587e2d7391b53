//! `clstream ctl`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;

use crate::job::{Change, Request};

#[derive(Args)]
pub struct CtlArgs {
    /// The path that the job was given with --control
    socket: PathBuf,
    /// The new chain; or, if options follow, the name of a filter written as name@INSTANCE
    #[arg(value_name = "CHAIN|INSTANCE")]
    subject: String,
    /// The options to change; the others keep their values
    #[arg(value_name = "KEY=VALUE")]
    options: Vec<String>,
    /// The name of the clfilter to change, in a pipeline that has several
    #[arg(long, value_name = "NAME")]
    element: Option<String>,
}

pub fn run(CtlArgs { socket, subject, options, element }: CtlArgs) -> Result<ExitCode> {
    let change = if options.is_empty() {
        Change::Chain(subject)
    } else {
        Change::Options { instance: subject, options }
    };
    Request { element, change }.send(&socket)?;
    Ok(ExitCode::SUCCESS)
}
