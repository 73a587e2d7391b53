//! One input of the mixer, and its frames.

use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use gst_base::AggregatorPad;
use gst_base::prelude::*;

use crate::device::HostFrame;
use crate::element::Converter;
use crate::element::frame::{Format, Origin, Timeline, input_frame, is_exclusive, nanoseconds};
use crate::format::Timing;
use crate::stage::Arrival;

#[derive(Default)]
pub struct Input {
    /// The format that its pad has now.
    pub format: Option<Arc<Format>>,
    /// The format that the graph was planned for. The frames go through `converter` if it is another.
    pub planned: Option<Arc<Format>>,
    pub converter: Option<Converter>,
    pub has_new_caps: bool,
    pub has_ended: bool,
    /// Where its latest frame ends, in running time.
    pub reached: i64,
}

/// A frame whose times are running times.
#[derive(Clone)]
pub struct Taken {
    frame: Arc<dyn HostFrame>,
    origin: Origin,
    pub timing: Timing,
}

impl Input {
    /// Takes the pad's next frame. It is `None` if that lies outside its segment.
    pub fn take(&mut self, pad: &AggregatorPad) -> Result<Option<Taken>> {
        let Some(buffer) = pad.pop_buffer().filter(|buffer| buffer.n_memory() > 0) else {
            return Ok(None);
        };
        let span = match buffer.pts() {
            Some(_) => running_span(pad, &buffer)
                .and_then(|(from, to)| nanoseconds(from).zip(nanoseconds(to))),
            None => Some((
                self.reached,
                self.reached + buffer.duration().and_then(nanoseconds).unwrap_or(0),
            )),
        };
        let Some((from, mut to)) = span else { return Ok(None) };
        let format = self.planned.clone().context("a frame came before its caps")?;
        if to == from {
            to += format.info.rate.map_or(0, |rate| crate::plan::frames_time(1, rate));
        }
        self.reached = to;
        let buffer = match &mut self.converter {
            Some(converter) => converter.convert(buffer)?,
            None => buffer,
        };
        let mut taken = Taken::new(buffer, format)?;
        (taken.timing.pts, taken.timing.duration) = (Some(from), Some(to - from));
        Ok(Some(taken))
    }
}

impl Taken {
    pub fn new(buffer: gst::Buffer, format: Arc<Format>) -> Result<Self> {
        let is_exclusive = is_exclusive(&buffer);
        let (frame, origin) = input_frame(buffer, is_exclusive, format, &Timeline::default())?;
        Ok(Self { frame, timing: origin.timing, origin })
    }

    pub fn arrival(self, input: usize, pts: i64, duration: i64) -> Arrival<Origin> {
        let timing = Timing { pts: Some(pts), duration: Some(duration), ..self.timing };
        Arrival {
            input,
            frame: self.frame,
            tag: self.origin,
            timing,
            entered: Instant::now(),
            expiry: None,
        }
    }
}

/// The running times at which a buffer starts and ends, if any of it lies within the pad's segment.
fn running_span(
    pad: &AggregatorPad,
    buffer: &gst::Buffer,
) -> Option<(gst::ClockTime, gst::ClockTime)> {
    let (segment, start) = (pad.segment().downcast::<gst::ClockTime>().ok()?, buffer.pts()?);
    let (from, to) =
        segment.clip(start, start.saturating_add(buffer.duration().unwrap_or_default()))?;
    segment.to_running_time(from).zip(segment.to_running_time(to))
}

pub fn next_running_time(pad: &AggregatorPad) -> Option<gst::ClockTime> {
    running_span(pad, &pad.peek_buffer()?).map(|(start, _)| start)
}
