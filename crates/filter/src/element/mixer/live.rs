//! Live inputs. At each tick of one steady rate the graph gets a frame from every input, so one that
//! is late, lost or not yet there holds up no other.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result};
use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::AggregatorPad;
use gst_base::prelude::*;

use super::ClMixer;
use super::input::{Input, Taken, next_running_time};
use super::mixing::{Mixing, Pads, Step};
use crate::element::frame::{Format, clock_time, nanoseconds};
use crate::filters::code_values;
use crate::format::Fraction;
use crate::plan::{InputStream, Length, SECOND, frames_time};
use crate::sync::lock;

/// The time that the graph is given for a frame.
pub const BUDGET: i64 = SECOND / 100;

/// How long a frame stays after it should have been replaced. Then the input turns black.
const HOLD: i64 = SECOND;

/// A mixer that is further behind the clock than this skips to the present.
const MAX_BEHIND_CLOCK: i64 = SECOND;

/// An input's first frame is shown this much too soon, rather than black.
const MAX_LEAD: i64 = SECOND / 4;

pub struct Grid {
    rate: Fraction,
    /// The running time of the first tick.
    start: Option<i64>,
    tick: i64,
    screens: BTreeMap<usize, Screen>,
}

/// What one input shows.
#[derive(Default)]
struct Screen {
    frame: Option<Taken>,
    /// Whether the frame has not been shown yet.
    is_new: bool,
    /// When the frame gives way to black.
    expiry: i64,
    black: Option<Taken>,
}

impl Grid {
    pub fn new(rate: Option<Fraction>) -> Self {
        Self { rate: rate.unwrap_or(30.into()), start: None, tick: 0, screens: BTreeMap::new() }
    }

    pub fn period(&self) -> i64 {
        frames_time(1, self.rate)
    }

    pub fn apply_to(&self, stream: &mut InputStream) {
        if stream.length != Length::Still {
            (stream.info.rate, stream.is_live) = (Some(self.rate), true);
        }
    }

    pub fn restart(&mut self) {
        *self = Self::new(Some(self.rate));
    }

    /// Drops the frames that an input had in its old format.
    pub fn forget(&mut self, number: usize) {
        self.screens.remove(&number);
    }
}

impl Screen {
    /// Takes the frames that are due at `now`. Returns how many were never shown, and whether there is
    /// no more to wait for.
    fn catch_up(
        &mut self,
        input: &mut Input,
        pad: &AggregatorPad,
        now: i64,
        period: i64,
    ) -> Result<(u64, bool)> {
        let mut dropped = 0;
        while pad.has_buffer() {
            // A second frame must be well due, or jitter would have frames dropped and repeated by turns.
            let lead = match (&self.frame, self.is_new) {
                (None, _) => MAX_LEAD,
                (_, false) => period * 3 / 4,
                (_, true) => period / 4,
            };
            if next_running_time(pad).and_then(nanoseconds).is_some_and(|time| time >= now + lead) {
                return Ok((dropped, true));
            }
            if let Some(frame) = input.take(pad)? {
                dropped += u64::from(std::mem::replace(&mut self.is_new, true));
                (self.expiry, self.frame) = (input.reached.max(now) + HOLD, Some(frame));
            }
        }
        Ok((dropped, pad.is_eos() || (self.frame.is_some() && input.reached > now + period / 4)))
    }

    fn show(&mut self, format: &Arc<Format>, now: i64) -> Result<Taken> {
        self.is_new = false;
        self.frame.take_if(|_| now > self.expiry);
        match self.frame.as_ref().or(self.black.as_ref()) {
            Some(frame) => Ok(frame.clone()),
            None => Ok(self.black.insert(black(format)?).clone()),
        }
    }
}

impl ClMixer {
    pub(super) fn feed_tick(
        &self,
        mixing: &mut Mixing,
        pads: &Pads,
        timeout: bool,
    ) -> Result<Step> {
        let Mixing { inputs, streams, grid: Some(grid), .. } = mixing else {
            return Ok(Step::NeedsData);
        };
        let first = || pads.values().filter_map(next_running_time).min().and_then(nanoseconds);
        let start = *grid.start.get_or_insert_with(|| first().unwrap_or(0));
        let behind = self.obj().current_running_time().and_then(nanoseconds).unwrap_or(0)
            - self.obj().latency().and_then(nanoseconds).unwrap_or(0)
            - (start + frames_time(grid.tick, grid.rate));
        let skipped = if behind > MAX_BEHIND_CLOCK { behind / grid.period() } else { 0 };
        // Before the first frame the start itself moves, so that the graph's time still begins at 0.
        let (shift, ticks) =
            if grid.tick == 0 { (frames_time(skipped, grid.rate), 0) } else { (0, skipped) };
        let start = *grid.start.insert(start + shift);
        grid.tick += ticks;
        let [from, to] = [grid.tick, grid.tick + 1].map(|tick| frames_time(tick, grid.rate));
        let (now, mut is_ready) = (start + from, true);
        *lock(&self.next_tick) = Some(clock_time(now));

        let running = inputs.iter_mut().filter(|(number, _)| streams.contains_key(number));
        let mut running = Vec::from_iter(running.filter(|(_, input)| !input.has_ended));
        for (number, input) in &mut running {
            let Some(pad) = pads.get(number) else { continue };
            let (dropped, has_frame) =
                grid.screens.entry(**number).or_default().catch_up(input, pad, now, to - from)?;
            self.core.stage.count_dropped(dropped);
            is_ready &= has_frame;
        }
        if !is_ready && !timeout {
            return Ok(Step::NeedsData);
        }
        let zero = self.segment().position_from_running_time(clock_time(start));
        lock(&self.outputs).zero = zero.and_then(nanoseconds).unwrap_or(start);
        self.animate(now);
        for (number, input) in running {
            let (screen, is_still) =
                (grid.screens.entry(*number).or_default(), streams[number].length == Length::Still);
            let is_over = pads.get(number).is_some_and(|pad| pad.is_eos() && !pad.has_buffer());
            input.has_ended = is_over && !screen.is_new && input.reached <= now + (to - from) / 4;
            if !input.has_ended {
                let frame =
                    screen.show(input.planned.as_ref().context("an input has no format")?, now)?;
                self.core.stage.submit(frame.arrival(*number, from, to - from))?;
            }
            input.has_ended |= is_still && screen.frame.is_some();
            if input.has_ended {
                self.core.stage.end_input(*number)?;
                pads.get(number).inspect(|pad| _ = pad.drop_buffer());
            }
        }
        grid.tick += 1;
        *lock(&self.next_tick) = Some(clock_time(start + to));
        Ok(Step::Moved)
    }
}

pub fn black(format: &Arc<Format>) -> Result<Taken> {
    let Format { info, layout, .. } = &**format;
    let (mut bytes, size) = (vec![0; layout.size], info.format.bytes_per_sample());
    for (index, (component, code)) in
        info.format.components.iter().zip(code_values(info, [0, 0, 0, 255])).enumerate()
    {
        let (plane, (width, height)) = (layout.planes[component.plane], info.component_size(index));
        for row in bytes[plane.offset..].chunks_mut(plane.stride).take(height) {
            let samples = row.chunks_exact_mut(size).skip(component.offset).step_by(component.step);
            samples.take(width).for_each(|it| {
                it.copy_from_slice(&(code << info.format.shift).to_le_bytes()[..size])
            });
        }
    }
    Taken::new(gst::Buffer::from_mut_slice(bytes), format.clone())
}
