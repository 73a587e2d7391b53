//! Waiting for the device, promptly, cheaply, and not for ever.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};

use super::Device;
use super::cl::{Event, Status};
use crate::error::usage;

const TIMEOUT_VARIABLE: &str = "CLSTREAM_DEVICE_TIMEOUT";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

/// GPUs are polled: NVIDIA's callbacks come 10 ms late, and its `clWaitForEvents` spins a core.
const MIN_SLEEP: Duration = Duration::from_micros(10);

/// This also bounds the wait on a driver that makes no callback for a failed command.
const MAX_SLEEP: Duration = Duration::from_millis(50);

/// One pause counts toward the time-out for no more than this. A longer one means that the process
/// was suspended, as by Ctrl-Z, and a CPU device with it.
const MAX_COUNTED_PAUSE: Duration = Duration::from_millis(250);

static HAS_HUNG: AtomicBool = AtomicBool::new(false);

thread_local! {
    static EXPECTED_WAIT: Cell<Duration> = {
        reduce_timer_slack();
        Cell::new(Duration::ZERO)
    };
}

/// Whether a device of this process has run past the time-out, after which all its streams fail.
pub fn has_hung() -> bool {
    HAS_HUNG.load(Ordering::Relaxed)
}

/// How long one command may take.
pub fn timeout() -> Result<Duration> {
    let Ok(text) = std::env::var(TIMEOUT_VARIABLE) else { return Ok(DEFAULT_TIMEOUT) };
    let seconds = text.trim().parse().ok().filter(|&seconds: &f64| seconds > 0.0);
    seconds.and_then(|seconds| Duration::try_from_secs_f64(seconds).ok()).ok_or_else(|| {
        usage(format!("{TIMEOUT_VARIABLE} is `{text}`, and must be a number of seconds above 0"))
    })
}

impl Device {
    /// Waits for a command, on a queue that has been flushed, to succeed. With `can_be_late` it
    /// polls less often, which saves CPU time.
    pub(super) fn wait(&self, event: &Event, can_be_late: bool) -> Result<()> {
        match self.final_status(event, can_be_late)? {
            Status::Failed(error) => Err(error),
            _ => Ok(()),
        }
    }

    /// Waits for a command to end, in success or failure. After an error it may still be running.
    pub(super) fn wait_for_end(&self, event: &Event) -> Result<Status> {
        self.final_status(event, false)
    }

    fn final_status(&self, event: &Event, can_be_late: bool) -> Result<Status> {
        match event.status()? {
            Status::Pending if self.info().is_gpu => self.poll(event, can_be_late),
            Status::Pending => {
                event.unpark_when_done()?;
                self.check_after_pauses(event, |_| thread::park_timeout(MAX_SLEEP))
            }
            ended => Ok(ended),
        }
    }

    /// A thread's waits all take about as long, so its first sleep covers most of the expected wait.
    fn poll(&self, event: &Event, can_be_late: bool) -> Result<Status> {
        let (start, expected) = (Instant::now(), EXPECTED_WAIT.get());
        let mut sleeps = 0;
        let status = self.check_after_pauses(event, |waited| {
            let sleep = match (sleeps, can_be_late) {
                (0, false) => expected * 13 / 16,
                (0, true) => expected,
                (_, false) => waited / 64,
                (_, true) => waited / 3,
            };
            thread::sleep(sleep.clamp(MIN_SLEEP, MAX_SLEEP));
            sleeps += 1;
        });
        // Sleeping too long delays a frame, so the expected wait falls fast and rises slowly.
        let longest = if sleeps == 1 { expected * 7 / 8 } else { expected * 9 / 8 + MIN_SLEEP };
        EXPECTED_WAIT.set(start.elapsed().min(longest));
        status
    }

    /// Checks the event after each `pause`, which gets the time waited so far.
    fn check_after_pauses(&self, event: &Event, mut pause: impl FnMut(Duration)) -> Result<Status> {
        let mut waited = Duration::ZERO;
        loop {
            self.check_timeout(waited)?;
            let paused = Instant::now();
            pause(waited);
            match event.status()? {
                Status::Pending => waited += paused.elapsed().min(MAX_COUNTED_PAUSE),
                ended => return Ok(ended),
            }
        }
    }

    fn check_timeout(&self, waited: Duration) -> Result<()> {
        let shared = &self.shared;
        if waited > shared.timeout {
            shared.is_lost.store(true, Ordering::Relaxed);
            HAS_HUNG.store(true, Ordering::Relaxed);
        }
        if shared.is_lost.load(Ordering::Relaxed) {
            bail!(
                "the OpenCL device {} has not answered for {} s. Its driver has hung, or a kernel \
                 does not end. If the chain is just that slow, set {TIMEOUT_VARIABLE} to more seconds",
                shared.info.name,
                shared.timeout.as_secs_f64()
            );
        }
        Ok(())
    }
}

/// Linux lets a thread's sleeps run 50 µs over, which is a tenth of a frame's round trip.
fn reduce_timer_slack() {
    // SAFETY: this changes only how exactly the calling thread's sleeps end.
    #[cfg(target_os = "linux")]
    unsafe {
        libc::prctl(libc::PR_SET_TIMERSLACK, 1000 as libc::c_ulong);
    }
}
