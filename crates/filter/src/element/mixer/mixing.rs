//! The aggregator's thread: planning for the inputs' caps, and feeding the stage on demand.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::AggregatorPad;
use gst_base::prelude::*;

use super::input::Input;
use super::live::{self, Grid};
use super::{ClMixer, Outputs};
use crate::chain::Media;
use crate::element::downstream::Offer;
use crate::element::frame::{Format, clock_time, nanoseconds};
use crate::element::planning::Ends;
use crate::element::{Converter, caps};
use crate::error::usage;
use crate::plan::{Edit, InputStream, Inputs, Length, SECOND};
use crate::sync::lock;

/// How long the graph waits for an input that has no pad yet. A decoder is linked only once it has
/// found its stream.
const LINK_TIMEOUT: Duration = Duration::from_secs(10);

pub type Pads = BTreeMap<usize, AggregatorPad>;

#[derive(Default)]
pub struct Mixing {
    pub inputs: BTreeMap<usize, Input>,
    /// What the graph was planned for. It is empty until then.
    pub streams: Inputs,
    /// It is there if any input is live.
    pub grid: Option<Grid>,
    /// When an input was first found to have no pad.
    waiting_since: Option<Instant>,
    has_flushed: bool,
}

pub enum Step {
    Moved,
    NeedsData,
    Finished,
}

impl Mixing {
    pub fn take_caps(&mut self, number: usize, caps: &gst::Caps) -> Result<()> {
        let input = self.inputs.entry(number).or_default();
        if input.format.as_ref().is_none_or(|format| format.caps != *caps) {
            (input.format, input.has_new_caps) = (Some(Format::new(caps)?.into()), true);
        }
        Ok(())
    }

    /// Starts a new timeline with the same plan.
    pub fn restart(&mut self) {
        self.inputs.values_mut().for_each(|input| (input.has_ended, input.reached) = (false, 0));
        self.grid.iter_mut().for_each(Grid::restart);
        self.has_flushed = true;
    }
}

impl ClMixer {
    pub(super) fn mix(&self, timeout: bool) -> Result<Step> {
        let (mut mixing, pads) = (lock(&self.mixing), self.pads());
        if mixing.streams.is_empty() {
            if mixing.inputs.is_empty() {
                return Ok(if pads.values().all(|pad| pad.is_eos()) {
                    Step::Finished
                } else {
                    Step::NeedsData
                });
            }
            if self.awaits_input(&mut mixing, &pads) {
                // The aggregator calls again at once, since the other pads have frames.
                std::thread::sleep(Duration::from_millis(5));
                return Ok(Step::NeedsData);
            }
            self.configure(&mut mixing, &pads)?;
        }
        self.follow_caps(&mut mixing, &pads)?;
        let step = match mixing.grid {
            Some(_) => self.feed_tick(&mut mixing, &pads, timeout)?,
            None => self.feed_on_demand(&mut mixing, &pads)?,
        };
        if self.core.stage.demand().is_finished {
            return self.core.stage.end().map(|()| Step::Finished);
        }
        Ok(step)
    }

    fn awaits_input(&self, mixing: &mut Mixing, pads: &Pads) -> bool {
        let wanted = lock(&self.core.settings).chain.inputs(Media::Video);
        let lacks_pad = wanted.iter().any(|number| !pads.contains_key(number));
        let lacks_caps =
            pads.iter().any(|(number, pad)| !mixing.inputs.contains_key(number) && !pad.is_eos());
        (lacks_caps && self.obj().latency().is_none())
            || (lacks_pad
                && mixing.waiting_since.get_or_insert_with(Instant::now).elapsed() < LINK_TIMEOUT)
    }

    fn configure(&self, mixing: &mut Mixing, pads: &Pads) -> Result<()> {
        let is_live = self.obj().latency().is_some();
        let formats =
            Vec::from_iter(mixing.inputs.values().filter_map(|input| input.format.clone()));
        let grid =
            is_live.then(|| Grid::new(formats.iter().filter_map(|format| format.info.rate).max()));
        // An input that has not begun is taken to be like the first video that has.
        let stand_in =
            formats.iter().find(|format| format.info.rate.is_some()).unwrap_or(&formats[0]);
        for (&number, pad) in pads {
            let input = mixing.inputs.entry(number).or_default();
            let format = input.format.as_ref().unwrap_or(stand_in);
            let mut stream = InputStream {
                length: caps::length(pad.upcast_ref(), &format.info),
                ..format.info.into()
            };
            grid.iter().for_each(|grid| grid.apply_to(&mut stream));
            (input.planned, input.has_new_caps) = (Some(format.clone()), false);
            mixing.streams.insert(number, stream);
        }
        let offers = self.source_pads().iter().map(Offer::after).collect();
        let formats = self.core.configure(
            &mixing.streams,
            Ends { models: formats, offers },
            |chain, formats| self.check_outputs(chain, formats),
        )?;
        let plan = crate::element::plan_of(self.obj().upcast_ref()).context("it has stopped")?;
        let joins = plan
            .paces
            .iter()
            .find(|pace| is_live && matches!(pace.edit, Edit::Join(_) | Edit::Transition { .. }));
        ensure!(
            joins.is_none(),
            usage(format!(
                "{} cannot keep a live input waiting for its turn",
                joins.map_or("", |it| &it.owner)
            ))
        );
        if let Some(grid) = &grid {
            let latency = clock_time(grid.period() * (1 + plan.frames_held as i64) + live::BUDGET);
            self.obj().set_latency(latency, latency);
        }
        mixing.grid = grid;
        self.send_caps(&formats);
        *lock(&self.outputs) = Outputs { formats, length: plan.length(), ..Outputs::default() };
        Ok(())
    }

    /// The outputs keep their caps. If the graph would not give those for an input's new ones, that
    /// input is converted back to the size and format that it was planned with.
    fn follow_caps(&self, mixing: &mut Mixing, pads: &Pads) -> Result<()> {
        for (number, input) in mixing.inputs.iter_mut().filter(|(_, input)| input.has_new_caps) {
            (input.has_new_caps, input.converter) = (false, None);
            let Some((format, planned)) = input.format.clone().zip(input.planned.clone()) else {
                continue;
            };
            let mut streams = mixing.streams.clone();
            streams.entry(*number).and_modify(|stream| {
                *stream = InputStream { info: format.info, length: Length::Unknown, ..*stream };
                mixing.grid.iter().for_each(|grid| grid.apply_to(stream));
            });
            if streams[number].info == mixing.streams[number].info
                || self.core.change_inputs(&streams).is_ok()
            {
                (input.planned, mixing.streams) = (Some(format), streams);
                mixing.grid.iter_mut().for_each(|grid| grid.forget(*number));
                continue;
            }
            let device = lock(&self.core.settings).device.clone().context("it has no device")?;
            input.converter = Some(Converter::fitting(&device, &format, Arc::clone(&planned))?);
            self.core.post_notice(&format!(
                "input {number} is {}, and is converted to the {} that the graph began with",
                format.info, planned.info
            ));
        }
        // A pad that was added later has no place in the graph.
        pads.iter()
            .filter(|(number, _)| !mixing.streams.contains_key(number))
            .for_each(|(_, pad)| _ = pad.drop_buffer());
        Ok(())
    }

    /// Gives a frame to each input that the graph waits for. The others' upstreams wait meanwhile.
    fn feed_on_demand(&self, mixing: &mut Mixing, pads: &Pads) -> Result<Step> {
        let (demand, segment) = (self.core.stage.demand(), self.segment());
        let position =
            |time: i64| segment.position_from_running_time(clock_time(time)).and_then(nanoseconds);
        let mut step = Step::NeedsData;
        let leader = mixing.inputs.keys().copied().find(|number| !demand.ended.contains(number));
        for (number, input) in &mut mixing.inputs {
            let pad = pads.get(number).filter(|pad| !pad.is_eos() || pad.has_buffer());
            match pad {
                Some(pad) if demand.ended.contains(number) => _ = pad.drop_buffer(),
                _ if !demand.wanted.contains(number) => continue,
                None => {
                    // An input that a seek has gone past the end of is black, so that the others go on.
                    let is_passed = mixing.has_flushed && input.reached == 0;
                    if let Some((format, start)) =
                        input.planned.as_ref().zip(position(0)).filter(|_| is_passed)
                    {
                        self.core.stage.submit(live::black(format)?.arrival(
                            *number,
                            start - SECOND,
                            0,
                        ))?;
                    }
                    self.core.stage.end_input(*number)?;
                }
                Some(pad) => {
                    let Some(frame) = input.take(pad)? else { continue };
                    let duration = frame.timing.duration.unwrap_or(0) as f64 * segment.rate();
                    if let Some(pts) = frame.timing.pts.and_then(position) {
                        if let Some(time) = frame.timing.pts.filter(|_| leader == Some(*number)) {
                            self.animate(time);
                        }
                        self.core.stage.submit(frame.arrival(*number, pts, duration as i64))?;
                    }
                }
            }
            step = Step::Moved;
        }
        Ok(step)
    }
}
