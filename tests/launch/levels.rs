//! A running job whose frames show which chain made them.

use std::io::{BufRead, BufReader};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;

use serde_json::Value;

use super::command;
use crate::files::folder::Folder;
use crate::live::running::{Live, eventually};
use crate::support::Run;

pub const SOURCE: &str =
    "videotestsrc is-live=true ! video/x-raw,format=GRAY8,width=16,height=16,framerate=100/1";
const LUMA_BYTES: usize = 16 * 16;

/// A filter that sets every luma sample to `level`.
pub fn flat(level: u8) -> String {
    format!("convolution@flat=0 0 0 0 0 0 0 0 0:0bias={level}")
}

/// A filter that adds `step` to every luma sample.
pub fn raise(step: u8) -> String {
    format!("convolution@raise=0bias={step}")
}

pub struct Job<'a> {
    pub live: Live,
    folder: &'a Folder,
    /// The level of each frame so far; `None` for one that is not flat.
    frames: Arc<Mutex<Vec<Option<u8>>>>,
    reader: JoinHandle<()>,
}

impl<'a> Job<'a> {
    /// Launches `filters` between a live pattern and standard output, and waits for a frame.
    pub fn launch(folder: &'a Folder, filters: &str) -> Self {
        let mut command = command(folder, "launch --control job.sock");
        let live = Live::of(command.arg(format!("{SOURCE} ! {filters} ! fdsink sync=false")));
        Self::watch(folder, live, |output| {
            let mut luma = vec![0; LUMA_BYTES];
            output.read_exact(&mut luma).ok().map(|()| luma)
        })
    }

    /// Starts `clstream run` and waits for a frame. The input must be 16x16 in 4:2:0.
    pub fn run(folder: &'a Folder, arguments: &str) -> Self {
        Self::run_with(folder, arguments, &[])
    }

    pub fn run_with(folder: &'a Folder, arguments: &str, variables: &[(&str, &str)]) -> Self {
        let mut command = command(folder, &format!("run -o - --control job.sock {arguments}"));
        let live = Live::of(command.envs(variables.iter().copied()));
        Self::watch(folder, live, |output| {
            std::iter::from_fn(|| output.lines().next()?.ok()).find(|line| line == "FRAME")?;
            let mut frame = vec![0; LUMA_BYTES * 3 / 2];
            output.read_exact(&mut frame).ok().map(|()| frame[..LUMA_BYTES].to_vec())
        })
    }

    fn watch(
        folder: &'a Folder,
        mut live: Live,
        luma: fn(&mut dyn BufRead) -> Option<Vec<u8>>,
    ) -> Self {
        let mut output = BufReader::new(live.process.0.stdout.take().unwrap());
        let frames = Arc::<Mutex<Vec<_>>>::default();
        let seen = Arc::clone(&frames);
        let reader = std::thread::spawn(move || {
            while let Some(luma) = luma(&mut output) {
                seen.lock().unwrap().push(luma.iter().all(|&it| it == luma[0]).then_some(luma[0]));
            }
        });
        live.wait_for_total("/frames_out", 1);
        Self { live, folder, frames, reader }
    }

    pub fn ctl(&self, arguments: &str, status: i32) -> String {
        command(self.folder, &format!("ctl job.sock {arguments}")).message(status)
    }

    pub fn wait_for_level(&self, level: u8) {
        let is_shown = || (self.frames.lock().unwrap().last() == Some(&Some(level))).then_some(());
        eventually(is_shown, || format!("level {level}:\n{}", self.live.messages()));
    }

    /// Stops the job, and gives its report and the level of each frame.
    pub fn stop(mut self, status: i32) -> (Value, Vec<u8>) {
        self.live.process.signal("TERM");
        let report = self.live.exits_with(status);
        self.reader.join().unwrap();
        assert!(!self.folder.path("job.sock").exists());
        let frames = self.frames.lock().unwrap();
        (report, frames.iter().map(|level| level.expect("a frame was not filtered")).collect())
    }

    /// Stops a live job, and gives the levels that it showed in turn.
    pub fn history(self) -> Vec<u8> {
        let (_, mut levels) = self.stop(0);
        levels.dedup();
        levels
    }
}
