//! SIGINT and SIGTERM: the first asks the job to stop, and the second ends the process.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::{Handle, Signals};

/// The exit status of a job that a signal cut short.
pub const INTERRUPTED_STATUS: u8 = 130;

/// `timeout` signals its child and then its whole group. That is one request, not two.
const ECHO: Duration = Duration::from_millis(100);

pub struct StopRequest {
    made: Arc<OnceLock<Instant>>,
    listener: Handle,
}

impl StopRequest {
    pub fn listen() -> Result<Self> {
        // With SIGXFSZ caught, a write past the file-size limit fails as on a full disk.
        let mut signals =
            Signals::new([SIGINT, SIGTERM, SIGXFSZ]).context("cannot catch signals")?;
        let request = Self { made: Arc::default(), listener: signals.handle() };
        let made = Arc::clone(&request.made);
        std::thread::Builder::new().name("signals".into()).spawn(move || {
            for _ in signals.forever().filter(|&signal| signal != SIGXFSZ) {
                if made.get_or_init(Instant::now).elapsed() > ECHO {
                    signal_hook::low_level::exit(INTERRUPTED_STATUS.into());
                }
            }
        })?;
        Ok(request)
    }

    pub fn is_made(&self) -> bool {
        self.made.get().is_some()
    }
}

impl Drop for StopRequest {
    fn drop(&mut self) {
        self.listener.close();
    }
}
