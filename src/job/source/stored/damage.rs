//! Counting what a damaged input has lost.

use std::collections::VecDeque;

use crate::av::Findings;
use crate::job::Observer;
use crate::job::time::{Nanos, SECOND};

pub const WARNING: &str =
    "the input is truncated or damaged; the output has the frames that could be read";

#[derive(Default)]
pub struct Damage {
    /// The video packets that should each give a frame, and the frames that came.
    pub packets: u64,
    pub frames: u64,
    /// A packet of interlaced video may hold a single field.
    pub is_interlaced: bool,
    demuxer_errors: u64,
    /// How far the video had been read at each of the demuxer's errors that frames have yet to pass.
    errors_ahead: VecDeque<Nanos>,
    /// The frames that would fit the gaps where the demuxer skipped damage.
    missing: u64,
}

impl Damage {
    pub fn note_demuxer(&mut self, errors: u64, reached: Nanos) {
        if std::mem::replace(&mut self.demuxer_errors, errors) != errors {
            self.errors_ahead.push_back(reached);
        }
    }

    /// Takes the times of two frames in a row.
    pub fn note_step(&mut self, from: Nanos, to: Nanos, frame_time: Nanos) {
        self.errors_ahead.retain(|&error| error + SECOND > from);
        if self.errors_ahead.front().is_some_and(|&error| error - SECOND < to) {
            self.missing += ((to - from + frame_time / 2) / frame_time - 1).max(0) as u64;
        }
    }

    pub fn is_found(&self) -> bool {
        self.demuxer_errors > 0
    }

    /// `is_drained` says that the decoder has given every frame that it can.
    pub fn warn(
        &self,
        &Findings { errors, concealed, .. }: &Findings,
        codec: &str,
        is_drained: bool,
        observer: &dyn Observer,
    ) {
        // Older codecs have packets that only say that the picture has not changed.
        let should_match = errors > 0 || matches!(codec, "h264" | "hevc");
        let undecoded = match is_drained && should_match && !self.is_interlaced {
            true => self.packets.saturating_sub(self.frames),
            false => errors,
        };
        let lost = undecoded.max(self.missing);
        if lost > 0 {
            let due = self.frames + lost;
            observer
                .warning(&format!("{lost} of {due} frames could not be decoded, and are left out"));
        }
        if concealed > 0 {
            observer.warning(&format!(
                "{concealed} frames are damaged, and show what could be decoded"
            ));
        }
    }
}
