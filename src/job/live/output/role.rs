//! What each kind of output may cost the others, and what they may cost it.

use std::time::Duration;

use crate::job::Output;
use crate::job::live::backlog::Overflow;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Rides out a hiccup. If it fails, so does the run.
    Recording,
    /// A recording that is there to be watched, which the run can do without.
    Playlist,
    /// Standard output, whose reader may pause or leave.
    Pipe,
    /// Shows the newest frame.
    Preview,
    /// Is reconnected when it fails.
    Network,
}

/// How near the run is to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Running,
    Ending,
    /// The user is waiting.
    Hurried,
}

impl Role {
    pub fn of(output: &Output) -> Self {
        match output {
            Output::File(..) | Output::Null => Self::Recording,
            Output::Hls(_) => Self::Playlist,
            Output::Stdout => Self::Pipe,
            Output::Display | Output::VirtualCamera(_) => Self::Preview,
            Output::Network(_) => Self::Network,
        }
    }

    /// Whether a stored input waits for this output, so that it gets every frame.
    pub fn keeps_files_whole(self) -> bool {
        matches!(self, Self::Recording | Self::Playlist | Self::Pipe)
    }

    pub fn overflow(self, is_stored: bool) -> Overflow {
        match self {
            _ if is_stored && self.keeps_files_whole() => Overflow::Wait,
            Self::Recording | Self::Playlist => Overflow::Expire(Duration::from_secs(3)),
            Self::Pipe | Self::Network => Overflow::Skip { patience: Duration::from_secs(1) },
            Self::Preview => Overflow::Skip { patience: Duration::from_millis(200) },
        }
    }

    /// How long the output may take nothing before it counts as failed.
    pub fn stall_limit(self, phase: Phase, is_stored: bool, timeout: Duration) -> Duration {
        match (self, phase) {
            (Self::Recording | Self::Playlist, Phase::Hurried) => Duration::from_secs(10),
            (Self::Recording | Self::Playlist, _) => timeout.max(Duration::from_secs(30)),
            (_, Phase::Hurried) => Duration::from_secs(2),
            (Self::Pipe, _) if is_stored => Duration::MAX,
            (_, Phase::Ending) => Duration::from_secs(5),
            (Self::Network, Phase::Running) => timeout,
            (Self::Pipe | Self::Preview, Phase::Running) => Duration::MAX,
        }
    }
}
