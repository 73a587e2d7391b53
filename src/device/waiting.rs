//! Waiting for the device, promptly, cheaply, and not for ever.

use std::sync::atomic::Ordering;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Device;
use super::cl::{Event, Status};
use crate::error::usage;

const PATIENCE_VARIABLE: &str = "CLSTREAM_DEVICE_TIMEOUT";
const USUAL_PATIENCE: Duration = Duration::from_secs(60);

/// GPUs are polled: NVIDIA's callbacks come 10 ms late, and its `clWaitForEvents` spins a core.
const SHORTEST_NAP: Duration = Duration::from_micros(20);

/// Also covers a driver that makes no callback for a failed command.
const LONGEST_NAP: Duration = Duration::from_millis(50);

/// How long one command may take.
pub(super) fn patience() -> Result<Duration> {
    let Ok(text) = std::env::var(PATIENCE_VARIABLE) else { return Ok(USUAL_PATIENCE) };
    let seconds = text.trim().parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        usage(format!("{PATIENCE_VARIABLE} is `{text}`, and must be a number of seconds above 0"))
    })
}

impl Device {
    /// Waits for a command, on a queue that has been flushed, to succeed.
    pub(super) fn wait(&self, event: &Event) -> Result<()> {
        match self.wait_for_end(event)? {
            Status::Failed(error) => Err(error),
            _ => Ok(()),
        }
    }

    /// After an error the command may still be running.
    pub(super) fn wait_for_end(&self, event: &Event) -> Result<Status> {
        let (start, is_polled) = (Instant::now(), self.info().is_gpu);
        let mut is_prepared = false;
        loop {
            match event.status()? {
                Status::Pending => self.check_patience(start.elapsed())?,
                ended => return Ok(ended),
            }
            if !std::mem::replace(&mut is_prepared, true) {
                if is_polled { sharpen_timers() } else { event.unpark_when_done()? }
            }
            if is_polled {
                thread::sleep((start.elapsed() / 32).clamp(SHORTEST_NAP, LONGEST_NAP));
            } else {
                thread::park_timeout(LONGEST_NAP);
            }
        }
    }

    fn check_patience(&self, waited: Duration) -> Result<()> {
        let shared = &self.shared;
        if waited > shared.patience {
            shared.is_lost.store(true, Ordering::Relaxed);
        }
        if shared.is_lost.load(Ordering::Relaxed) {
            bail!(
                "the OpenCL device {} has not answered for {} s. Its driver has hung, or a kernel \
                 does not end. If the chain is just that slow, set {PATIENCE_VARIABLE} to more seconds",
                shared.info.name,
                shared.patience.as_secs_f64()
            );
        }
        Ok(())
    }
}

/// Linux lets a thread's sleeps run 50 µs over, which is a tenth of a frame's round trip.
fn sharpen_timers() {
    // SAFETY: this changes only how exactly the calling thread's sleeps end.
    #[cfg(target_os = "linux")]
    thread_local!(static DONE: i32 = unsafe { libc::prctl(libc::PR_SET_TIMERSLACK, 1000u64) });
    #[cfg(target_os = "linux")]
    DONE.with(|_| ());
}
