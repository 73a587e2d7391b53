//! Waiting for the device, promptly, cheaply, and not for ever.

use std::cell::Cell;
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
const SHORTEST_NAP: Duration = Duration::from_micros(10);

/// Also covers a driver that makes no callback for a failed command.
const LONGEST_NAP: Duration = Duration::from_millis(50);

/// A turn of waiting counts for no more than this. A longer one means that the process was stopped,
/// as by Ctrl-Z, and a CPU device with it.
const LONGEST_TURN: Duration = Duration::from_millis(250);

thread_local! {
    static USUAL_WAIT: Cell<Duration> = {
        sharpen_timers();
        Cell::new(Duration::ZERO)
    };
}

/// How long one command may take.
pub(super) fn patience() -> Result<Duration> {
    let Ok(text) = std::env::var(PATIENCE_VARIABLE) else { return Ok(USUAL_PATIENCE) };
    let seconds = text.trim().parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        usage(format!("{PATIENCE_VARIABLE} is `{text}`, and must be a number of seconds above 0"))
    })
}

impl Device {
    /// Waits for a command, on a queue that has been flushed, to succeed. With `can_doze` it
    /// looks less often, which saves CPU time.
    pub(super) fn wait(&self, event: &Event, can_doze: bool) -> Result<()> {
        match self.ending_of(event, can_doze)? {
            Status::Failed(error) => Err(error),
            _ => Ok(()),
        }
    }

    /// After an error the command may still be running.
    pub(super) fn wait_for_end(&self, event: &Event) -> Result<Status> {
        self.ending_of(event, false)
    }

    fn ending_of(&self, event: &Event, can_doze: bool) -> Result<Status> {
        match event.status()? {
            Status::Pending if self.info().is_gpu => self.poll(event, can_doze),
            Status::Pending => {
                event.unpark_when_done()?;
                self.check_after_pauses(event, |_| thread::park_timeout(LONGEST_NAP))
            }
            ended => Ok(ended),
        }
    }

    /// A thread's waits are much alike, so it sleeps through most of each at one go.
    fn poll(&self, event: &Event, can_doze: bool) -> Result<Status> {
        let (start, usual) = (Instant::now(), USUAL_WAIT.get());
        let mut naps = 0;
        let status = self.check_after_pauses(event, |waited| {
            let nap = match (naps, can_doze) {
                (0, false) => usual * 13 / 16,
                (0, true) => usual,
                (_, false) => waited / 64,
                (_, true) => waited / 3,
            };
            thread::sleep(nap.clamp(SHORTEST_NAP, LONGEST_NAP));
            naps += 1;
        });
        // Sleeping too long delays a frame, so the guess falls fast and rises slowly.
        let longest = if naps == 1 { usual * 7 / 8 } else { usual * 9 / 8 + SHORTEST_NAP };
        USUAL_WAIT.set(start.elapsed().min(longest));
        status
    }

    /// `pause` gets the time waited so far.
    fn check_after_pauses(&self, event: &Event, mut pause: impl FnMut(Duration)) -> Result<Status> {
        let mut waited = Duration::ZERO;
        loop {
            self.check_patience(waited)?;
            let turn = Instant::now();
            pause(waited);
            match event.status()? {
                Status::Pending => waited += turn.elapsed().min(LONGEST_TURN),
                ended => return Ok(ended),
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
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000 as libc::c_ulong);
    }
}
