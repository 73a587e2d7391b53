//! `launch`: a pipeline that the user wrote in the syntax of `gst-launch-1.0`.

mod appending;
mod blueprint;
mod check;
mod driver;
mod files;
mod letters;
mod losses;
mod pasted;
mod reports;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use self::driver::Outcome;
use self::letters::{Fault, Variables};
use super::faults::without_secrets;
use super::{Ending, Observer, Reporting, Session};
use crate::assets::{MAX_SOURCE_BYTES, read_text};
use crate::error::usage;

pub struct Launch {
    /// A description, or the path of a file that holds one.
    pub pipeline: String,
    /// `NAME=VALUE`s.
    pub variables: Vec<String>,
    /// For each `clfilter` that names none.
    pub device: Option<String>,
    pub reporting: Reporting,
    pub control: Option<PathBuf>,
}

/// Carries out `clstream launch`.
pub fn launch(launch: &Launch, observer: Arc<dyn Observer>) -> Result<Ending> {
    let variables = variables(&launch.variables)?;
    let source = Description::read(&launch.pipeline)?;
    if let Some(report) = &launch.reporting.file {
        files::check_report(report, &source, &variables)?;
    }
    Session::conduct(&launch.reporting, observer, |session| {
        super::register()?;
        let refuse = |fault| usage(source.describe(&fault));
        let device = launch.device.as_deref();
        let mut blueprint = check::check(&source.text, &variables, device).map_err(refuse)?;
        session.accept_changes(launch.control.as_deref(), None)?;
        loop {
            let pipeline = blueprint.build().map_err(refuse)?;
            files::check(&pipeline, &blueprint, &source).map_err(refuse)?;
            appending::continue_files(&pipeline);
            match driver::play(&pipeline, &source, &blueprint, session)? {
                Outcome::Ended(ending) => return Ok(ending),
                // Some muxers cannot give up a pad: mp4mux would write a broken track for it.
                Outcome::Unfed(branch) => blueprint.leave_out(&branch),
            }
        }
    })
}

fn variables(arguments: &[String]) -> Result<Variables> {
    let pairs = arguments.iter().map(|argument| match argument.split_once('=') {
        Some((name, value)) if letters::is_name(name) => Ok((name.to_owned(), value.to_owned())),
        _ => Err(usage(format!(
            "`{}` is not NAME=VALUE with a name of letters, digits and `_`. \
             A description is one argument, so put it in quotes.",
            without_secrets(argument.split_inclusive('=').next().unwrap_or_default())
        ))),
    });
    pairs.collect()
}

struct Description {
    text: String,
    file: Option<PathBuf>,
}

impl Description {
    fn read(argument: &str) -> Result<Self> {
        let path = Path::new(argument);
        let looks_like_path = !argument.contains(['!', '=']) && argument.contains(['/', '.']);
        if !path.is_file() && !looks_like_path {
            return Ok(Self { text: argument.to_owned(), file: None });
        }
        let text = read_text(path, MAX_SOURCE_BYTES)
            .map_err(|e| usage(without_secrets(&format!("{e:#}"))))?;
        Ok(Self { text, file: Some(path.to_owned()) })
    }

    /// The reason after its place. The line itself is not shown, since it may hold a password.
    fn describe(&self, Fault { line, reason }: &Fault) -> String {
        let place = match (&self.file, line) {
            (Some(file), Some(line)) => format!("{}, line {line}: ", file.display()),
            (Some(file), None) => format!("{}: ", file.display()),
            (None, Some(line)) => format!("line {line}: "),
            (None, None) => String::new(),
        };
        place + &without_secrets(reason)
    }
}
