//! The audio pad's task. From the first frame on, silence takes the place of sound that is missing,
//! so that no muxer waits for it.

use std::time::Duration;

use anyhow::Result;

use super::playout::{Playout, announce};
use crate::av::Packet;
use crate::job::backlog::Next;
use crate::job::parts::lock;
use crate::job::sink::soundtrack::{self, Soundtrack};
use crate::job::time::{Nanos, SECOND, clock_time};

/// How often silence is made.
const PERIOD: Duration = Duration::from_millis(20);
/// Audio may come this much later than its picture. After that, it counts as missing.
const MAX_LAG: Nanos = SECOND;
/// A muxer may hold the pad up for a whole outage. Encoding hours of silence would then hold up
/// the picture, so a hole longer than this is left open.
const MAX_FILL: Nanos = 10 * SECOND;

pub fn play(playout: &Playout) -> Result<()> {
    let (source, queue) = (&playout.source, &playout.outlet.audio);
    announce(&playout.audio_pad, &soundtrack::caps());
    let start = loop {
        match playout.start_time.get() {
            Some(&start) => break start,
            None if source.frames.closes_within(PERIOD) => return Ok(()),
            None => {}
        }
    };
    let mut track = Track { playout, samples: Soundtrack::default(), start, end: start };
    // The place of the latest audio on the source's timeline.
    let mut heard = None;
    loop {
        if source.frames.is_closed() {
            queue.close();
        }
        let next = queue.pop(PERIOD);
        let (is_connected, seen) = {
            let intake = lock(&source.intake);
            (intake.is_connected(), intake.timeline.latest())
        };
        match next {
            Next::Frame(Packet { pts, data, .. }) => {
                heard = pts;
                let time = pts.and_then(|pts| playout.running_time_of(pts));
                time.map_or(Ok(()), |time| track.write(&data, time))?;
            }
            // When the network stalls, the picture is late too, and both may yet come.
            Next::NothingYet if is_connected && heard.is_some_and(|it| seen - it <= MAX_LAG) => {}
            Next::NothingYet => {
                let slack = lock(&playout.timing).slack;
                playout.running_time().map_or(Ok(()), |now| track.write(&[], now - slack))?;
            }
            Next::End => {
                return playout.running_time_of(seen).map_or(Ok(()), |end| track.write(&[], end));
            }
        }
    }
}

struct Track<'a> {
    playout: &'a Playout,
    samples: Soundtrack,
    /// The running times at which `samples` starts and ends.
    start: Nanos,
    end: Nanos,
}

impl Track<'_> {
    /// Pushes `audio` at a running time, after any silence that it takes to get there.
    fn write(&mut self, audio: &[u8], time: Nanos) -> Result<()> {
        if time - self.end > MAX_FILL {
            (self.samples, self.start, self.end) = (Soundtrack::default(), time, time);
        }
        for Packet { pts, duration, data, .. } in self.samples.append(audio, time - self.start) {
            let (pts, mut buffer) = (pts.unwrap_or(0), gst::Buffer::from_mut_slice(data));
            let fields = buffer.make_mut();
            fields.set_pts(clock_time(self.start + pts));
            fields.set_duration(clock_time(duration));
            if pts == 0 {
                fields.set_flags(gst::BufferFlags::DISCONT);
            }
            self.end = self.start + pts + duration;
            self.playout.push(&self.playout.audio_pad, buffer)?;
        }
        Ok(())
    }
}
