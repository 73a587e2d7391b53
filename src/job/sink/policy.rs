//! What follows from a pair of source and sink: what the sink may cost the others, and they it.

use std::time::Duration;

use crate::job::Output;
use crate::job::backlog::Overflow;
use crate::job::encode::Pace;
use crate::job::retry::DEFAULT_TIMEOUT;
use crate::job::stream::Stream;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Rides out a hiccup. If it fails, so does the job.
    Recording,
    /// A recording that is there to be watched, which the job can do without.
    Playlist,
    /// Standard output, whose reader may pause or leave.
    Pipe,
    /// Shows the newest frame.
    Preview,
    /// Is reconnected when it fails.
    Network,
}

/// How near the job is to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Running,
    Ending,
    /// The user is waiting.
    Hurried,
}

#[derive(Clone, Copy)]
pub struct Policy {
    pub role: Role,
    is_file: bool,
    is_pipe: bool,
    is_segmented: bool,
    is_stored: bool,
    is_real_time: bool,
}

impl Policy {
    pub fn of(stream: &Stream, output: &Output, is_pipe: bool) -> Self {
        let role = match output {
            Output::File(..) | Output::Segments(_) | Output::Null => Role::Recording,
            Output::Hls(_) => Role::Playlist,
            Output::Stdout => Role::Pipe,
            Output::Display | Output::VirtualCamera(_) | Output::Http(_) => Role::Preview,
            Output::Network(_) | Output::Rtsp(_) => Role::Network,
        };
        let is_file = matches!(output, Output::File(..));
        Self {
            role,
            is_file,
            is_pipe,
            is_segmented: matches!(output, Output::Segments(_) | Output::Hls(_)),
            is_stored: stream.is_stored(),
            is_real_time: stream.is_real_time(),
        }
    }

    /// Stored into a file always means every frame, every track, a rename, and 130 on a signal.
    pub fn renames(self) -> bool {
        self.is_stored && self.is_file
    }

    /// Whether the sink can end its file and go on in another, as it does around an outage of the
    /// input or of the disk.
    pub fn is_resumable(self) -> bool {
        self.is_segmented && !self.is_stored
    }

    /// Whether a failure is followed by another attempt.
    pub fn is_retried(self) -> bool {
        self.role == Role::Network || self.is_resumable()
    }

    pub fn pace(self) -> Pace {
        if self.renames() { Pace::File } else { Pace::Live }
    }

    /// Whether a slow sink is waited for, where others are given up or lose frames.
    pub fn is_waited_for(self) -> bool {
        matches!(self.role, Role::Recording | Role::Playlist | Role::Pipe)
    }

    pub fn keeps_every_frame(self) -> bool {
        self.is_stored && self.is_waited_for()
    }

    /// Whether the job fails with the sink.
    pub fn is_vital(self) -> bool {
        self.role == Role::Recording || !self.is_real_time
    }

    pub fn overflow(self) -> Overflow {
        match self.role {
            _ if self.keeps_every_frame() => Overflow::Wait,
            Role::Recording | Role::Playlist => Overflow::Expire(Duration::from_secs(3)),
            Role::Pipe | Role::Network => Overflow::Skip { grace: Duration::from_secs(1) },
            Role::Preview => Overflow::Skip { grace: Duration::from_millis(200) },
        }
    }

    /// How long the sink may take nothing before it counts as failed. A sink that a stored source
    /// waits for has no limit of its own, since the whole job has one.
    pub fn stall_limit(self, phase: Phase, has_started: bool, timeout: Duration) -> Duration {
        match (self.role, phase) {
            _ if self.renames() && !self.is_pipe => Duration::MAX,
            (Role::Recording | Role::Playlist, Phase::Hurried) => Duration::from_secs(10),
            (_, Phase::Hurried) => Duration::from_secs(2),
            _ if self.keeps_every_frame() => Duration::MAX,
            (Role::Recording | Role::Playlist, _) => timeout.max(Duration::from_secs(30)),
            // A short job can end while its output's kernels are still being compiled.
            (Role::Pipe | Role::Preview, Phase::Ending) if !has_started => {
                timeout.max(DEFAULT_TIMEOUT)
            }
            (_, Phase::Ending) => Duration::from_secs(5),
            (Role::Network, Phase::Running) => timeout,
            (Role::Pipe | Role::Preview, Phase::Running) => Duration::MAX,
        }
    }
}
