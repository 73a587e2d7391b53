//! Runs a chain on single buffers, for code that has its own thread and needs no element.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::frame::{Format, Timeline, input_frame, is_exclusive, output_buffer};
use crate::chain::Chain;
use crate::device::{Device, Executor, OutputFrame};
use crate::filters::fit;
use crate::format::VideoInfo;
use crate::plan::{Plan, Planner};
use crate::stage::Filtered;

pub struct Converter {
    input: Arc<Format>,
    output: Arc<Format>,
    executor: Executor<()>,
}

impl Converter {
    /// Compiles `chain` for frames with the caps `from`. It must give one frame for each that it takes.
    pub fn new(device: &Device, from: &gst::Caps, chain: &str) -> Result<Self> {
        let input = Arc::new(Format::new(from)?);
        let plan = Chain::parse(chain)?.plan(&input.info)?;
        Self::running(device, &plan, input.changed_to(&plan.output())?.into(), input)
    }

    /// Brings frames to the size, format and colour of `output`.
    pub(super) fn fitting(
        device: &Device,
        input: &Arc<Format>,
        output: Arc<Format>,
    ) -> Result<Self> {
        let mut planner = Planner::default();
        let images = [planner.input(0, input.info.into())];
        let fitted = planner.traced(&images, |it| Ok(vec![fit(&images[0], &output.info, it)]))?;
        Self::running(device, &planner.finish(&fitted), output, input.clone())
    }

    /// Does to frames what a plan does whose output is adapted to `wanted`.
    pub(super) fn adapting(
        device: &Device,
        input: &Arc<Format>,
        wanted: &VideoInfo,
    ) -> Result<Self> {
        let plan =
            Chain::default().plan_adapted(&[(0, input.info.into())].into(), |_, _| *wanted)?;
        Self::running(device, &plan, input.changed_to(wanted)?.into(), input.clone())
    }

    fn running(
        device: &Device,
        plan: &Plan,
        output: Arc<Format>,
        input: Arc<Format>,
    ) -> Result<Self> {
        let executor = Executor::new(device, plan, std::slice::from_ref(&output.layout), false)?;
        Ok(Self { input, output, executor })
    }

    pub fn output_caps(&self) -> &gst::Caps {
        &self.output.caps
    }

    /// Makes the filters forget earlier frames.
    pub fn reset(&mut self) {
        self.executor.reset();
    }

    pub fn convert(&mut self, buffer: gst::Buffer) -> Result<gst::Buffer> {
        let is_exclusive = is_exclusive(&buffer);
        let (frame, origin) =
            input_frame(buffer, is_exclusive, self.input.clone(), &Timeline::default())?;
        let timing = origin.timing;
        self.executor.push(0, frame, timing, ())?;
        // No filter is to wait for the next frame.
        self.executor.pause(None);
        let mut made = None;
        while self.executor.has_due() {
            let finished = self.executor.next()?.map(|run| run.wait()).transpose()?;
            made = made.or(finished.and_then(|mut it| it.frames.pop()));
        }
        let OutputFrame { info, surface, sightings, .. } =
            made.context("the conversion gave no frame")?;
        let frame = Filtered {
            output: 0,
            info,
            surface,
            timing,
            source: Some(origin.into()),
            is_repeat: false,
            sightings,
        };
        Ok(output_buffer(frame, &self.output, 0))
    }
}
