//! A job's messages and progress, on standard error.

use std::io::{ErrorKind, Write};
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressStyle};

use crate::job::{Observer, Progress};

const BAR: &str = "{percent:>3}% [{wide_bar}] {msg}, {eta} left";

/// Writes to standard output. A broken pipe is not an error, since a reader such as `head` may exit
/// early.
pub fn print(text: &str) -> Result<()> {
    match std::io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to standard output"),
    }
}

/// Writes to standard error. A failure is ignored, so that a closed pipe neither stops a job nor
/// changes the exit status.
pub fn print_error(text: &str) {
    let _ = std::io::stderr().write_all(text.as_bytes());
}

/// Prints a job's messages, and a progress bar if standard error is a terminal.
#[derive(Default)]
pub struct Console {
    bar: OnceLock<ProgressBar>,
}

impl Console {
    pub fn observer() -> Arc<dyn Observer> {
        Arc::new(Self::default())
    }

    fn print(&self, line: &str) {
        let print = || print_error(&format!("{line}\n"));
        match self.bar.get() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

fn style(template: &str) -> ProgressStyle {
    let style = ProgressStyle::with_template(template);
    style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> ")
}

impl Observer for Console {
    fn info(&self, text: &str) {
        self.print(text);
    }

    fn notice(&self, text: &str) {
        self.print(&format!("note: {text}"));
    }

    fn warning(&self, text: &str) {
        self.print(&format!("warning: {text}"));
    }

    fn statistics(&self, json: &str) {
        self.print(json);
    }

    fn progress(&self, progress: &Progress) {
        let bar = self.bar.get_or_init(|| ProgressBar::no_length().with_style(style("{wide_msg}")));
        match progress {
            Progress::Finite { frames, fps, done, total } => {
                if let Some(total) = total {
                    if bar.length().is_none() {
                        bar.set_style(style(BAR));
                    }
                    bar.set_length(total.as_millis() as u64);
                    bar.set_position(done.min(total).as_millis() as u64);
                }
                bar.set_message(format!("{frames} frames, {fps:.0} fps"));
            }
            Progress::Status(line) => bar.set_message(line.clone()),
            Progress::Over => bar.finish_and_clear(),
        }
    }
}
