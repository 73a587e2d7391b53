//! `clstream ctl`.

use std::fs::Permissions;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, Result};
use clap::{ArgGroup, Args};

use super::console::{Console, print};
use crate::error::usage;
use crate::job::{Change, PictureFormat, Question, Request, Subject};

/// A frame that is older than this is not what the camera sees now.
const MAX_FRESH_AGE: Duration = Duration::from_secs(5);

#[derive(Args)]
#[command(group = ArgGroup::new("action").required(true).args(["subject", "status", "snapshot"]))]
#[command(
    override_usage = "clstream ctl <SOCKET> <CHAIN | INSTANCE KEY=VALUE... | --status | --snapshot FILE> [--element NAME]"
)]
pub struct CtlArgs {
    /// The path that the job was given with --control
    socket: PathBuf,
    /// The new chain; or, if options follow, the name of a filter written as name@INSTANCE
    #[arg(value_name = "CHAIN|INSTANCE")]
    subject: Option<String>,
    /// The options to change; the others keep their values
    #[arg(value_name = "KEY=VALUE")]
    options: Vec<String>,
    /// Print the report so far and the chain, as JSON
    #[arg(long)]
    status: bool,
    /// Write the latest filtered frame to a .png or .jpg, replacing it
    #[arg(long, value_name = "FILE")]
    snapshot: Option<PathBuf>,
    /// The name of the clfilter that is meant, in a pipeline that has several
    #[arg(long, value_name = "NAME")]
    element: Option<String>,
}

pub fn run(
    CtlArgs { socket, subject, options, snapshot, element, .. }: CtlArgs,
) -> Result<ExitCode> {
    let warning = match (subject, snapshot) {
        (Some(subject), _) => {
            let change = match options.is_empty() {
                true => Change::Chain(subject),
                false => Change::Options { instance: subject, options },
            };
            Request { element, change }.send(&socket)?
        }
        (None, Some(path)) => {
            let subject = Subject::Snapshot(format_of(&path)?);
            let (picture, age) = Question { element, subject }.ask(&socket)?;
            replace(&path, &picture).with_context(|| format!("cannot write {}", path.display()))?;
            (age > MAX_FRESH_AGE).then(|| format!("the latest frame is {} s old", age.as_secs()))
        }
        (None, None) => {
            let (json, _) = Question { element, subject: Subject::Status }.ask(&socket)?;
            print(&String::from_utf8(json)?).map(|()| None)?
        }
    };
    warning.inspect(|warning| Console::observer().warning(warning));
    Ok(ExitCode::SUCCESS)
}

fn format_of(path: &Path) -> Result<PictureFormat> {
    match image::ImageFormat::from_path(path) {
        Ok(image::ImageFormat::Png) => Ok(PictureFormat::Png),
        Ok(image::ImageFormat::Jpeg) => Ok(PictureFormat::Jpeg),
        _ => Err(usage("--snapshot needs a name that ends in .png or .jpg")),
    }
}

/// A program that shows the file never sees half of it.
fn replace(path: &Path, bytes: &[u8]) -> Result<()> {
    // A symbolic link stays, and its target is replaced.
    let path = &path.canonicalize().unwrap_or_else(|_| path.into());
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    let mode = path.metadata().map_or(Permissions::from_mode(0o666), |old| old.permissions());
    let mut file = tempfile::Builder::new().permissions(mode).tempfile_in(folder)?;
    file.write_all(bytes)?;
    Ok(file.persist(path).map(drop)?)
}
