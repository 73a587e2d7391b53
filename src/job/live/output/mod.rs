//! The outputs. Each has its own backlog, thread and pipeline, so none can hold up another.

mod attempt;
mod checks;
mod feeder;
mod hls;
mod loopback;
mod meter;
mod outlet;
mod preview;
mod role;
mod route;
mod soundtrack;

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, bail};

pub use self::checks::check;
pub use self::meter::Delay;
pub use self::outlet::Figures;
use self::outlet::Outlet;
pub use self::preview::{PREVIEW_COMMAND, show_preview};
use self::role::Role;
pub use self::soundtrack::caps as sound_caps;
use super::retry::USUAL_TIMEOUT;
use super::spawn;
use super::stream::{Frame, Sound, Stream};
use crate::error::{is_usage, usage};
use crate::job::{Encoding, Job, Observer, Output};

/// Whether the input's sound is to be decoded.
pub fn wants_sound(job: &Job) -> bool {
    job.tracks.audio && job.outputs.iter().any(has_sound)
}

fn has_sound(output: &Output) -> bool {
    route::container(output).is_some()
}

/// Whether a stored input waits for this output, so that it gets every frame.
pub fn keeps_files_whole(output: &Output) -> bool {
    Role::of(output).keeps_files_whole()
}

/// What all of a job's outputs share.
pub struct Settings {
    stream: Arc<Stream>,
    observer: Arc<dyn Observer>,
    encoding: Encoding,
    device: Option<String>,
    overwrite: bool,
    timeout: Duration,
}

#[derive(Clone)]
pub struct Outputs(Vec<Arc<Outlet>>);

impl Outputs {
    pub fn new(job: &Job, stream: &Arc<Stream>, observer: &Arc<dyn Observer>) -> Result<Self> {
        let settings = Arc::new(Settings {
            stream: stream.clone(),
            observer: observer.clone(),
            encoding: job.encoding.clone(),
            device: job.filtering.device.clone(),
            overwrite: job.overwrite,
            timeout: job.timeout.unwrap_or(USUAL_TIMEOUT),
        });
        let outlets = job.outputs.iter().map(|output| Outlet::new(output, &settings).map(Arc::new));
        outlets.collect::<Result<_>>().map(Self)
    }

    /// Starts the threads. Nothing is opened or made before the first frame comes.
    pub fn start(&self) -> Result<()> {
        self.0.iter().cloned().try_for_each(|it| spawn("outlet", move || it.serve()).map(drop))
    }

    pub fn offer_frame(&self, frame: &Frame) {
        self.0.iter().for_each(|outlet| outlet.offer_frame(frame));
    }

    pub fn offer_sound(&self, sound: &Sound) {
        self.0.iter().for_each(|outlet| outlet.offer_sound(sound));
    }

    /// Lets each output end after the frames that it has been offered.
    pub fn close(&self) {
        self.0.iter().for_each(|outlet| outlet.close());
    }

    /// From now on, an output that is stuck is soon given up.
    pub fn hurry(&self) {
        for outlet in &self.0 {
            outlet.hurried.get_or_init(Instant::now);
        }
    }

    pub fn have_ended(&self) -> bool {
        self.0.iter().all(|outlet| outlet.outcome().is_some())
    }

    pub fn figures(&self) -> Vec<Figures> {
        self.0.iter().map(|outlet| outlet.figures()).collect()
    }

    /// The errors of the outputs that have failed for good.
    pub fn failures(&self) -> impl Iterator<Item = &anyhow::Error> {
        self.0.iter().filter_map(|outlet| outlet.outcome()?.as_ref().err())
    }

    /// Fails if a recording has, or every output. One that was given up for the user's sake, or
    /// had worked and was down at the end, has not.
    pub fn check(&self) -> Result<()> {
        let fails = |outlet: &Outlet| {
            let error = outlet.outcome()?.as_ref().err()?;
            let is_excused = outlet.role != Role::Recording
                && (outlet.hurried.get().is_some()
                    || (outlet.role == Role::Network && outlet.has_ever_worked()));
            let text = format!("{error:#}");
            (!is_excused).then(|| if is_usage(error) { usage(text) } else { anyhow!(text) })
        };
        let all_fail = self.0.iter().all(|outlet| fails(outlet).is_some());
        let vital = self.0.iter().filter(|outlet| all_fail || outlet.role == Role::Recording);
        vital.filter_map(|outlet| fails(outlet)).next().map_or(Ok(()), Err)
    }

    /// Fails if no output has ever worked, and none is left but those that keep failing.
    pub fn check_reached(&self) -> Result<()> {
        let is_hopeless = |outlet: &Arc<Outlet>| {
            !outlet.has_ever_worked() && (outlet.outcome().is_some() || outlet.trouble().is_some())
        };
        match self.0.iter().find_map(|outlet| Some((outlet, outlet.trouble()?))) {
            Some((outlet, trouble)) if self.0.iter().all(is_hopeless) => {
                bail!("cannot write {}: {trouble}", outlet.output)
            }
            _ => Ok(()),
        }
    }
}
