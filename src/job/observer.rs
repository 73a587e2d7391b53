//! How a job tells its caller what happens. `job` itself never prints.

use std::time::Duration;

/// Called from any thread.
pub trait Observer: Send + Sync {
    /// A plain line: what was chosen, or how the job went.
    fn info(&self, text: &str);

    /// Something was done that the user may not expect.
    fn notice(&self, text: &str);

    /// Something is wrong, and the job goes on.
    fn warning(&self, text: &str);

    fn progress(&self, progress: &Progress);

    /// One line of JSON for `--stats-every`.
    fn statistics(&self, json: &str);
}

pub enum Progress {
    /// A job that ends by itself. `done` and `total` are the video's own time.
    Finite { frames: u64, fps: f64, done: Duration, total: Option<Duration> },
    /// The status line of a job that runs until it is stopped.
    Status(String),
    /// There will be no more progress to show.
    Over,
}
