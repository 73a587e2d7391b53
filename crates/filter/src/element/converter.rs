//! Runs a chain on single buffers, for code that has its own thread and needs no element.

use std::sync::Arc;

use anyhow::{Context, Result};

use super::caps;
use super::frame::{Format, InputFrame, Timeline, is_exclusive, output_buffer};
use crate::chain::Chain;
use crate::device::{Device, Executor};
use crate::stage::Filtered;

pub struct Converter {
    format: Arc<Format>,
    executor: Executor<()>,
}

impl Converter {
    /// Compiles `chain` for frames with the caps `from`. It must give one frame for each that it takes.
    pub fn new(device: &Device, from: &gst::Caps, chain: &str) -> Result<Self> {
        let plan = Chain::parse(chain)?.plan(&caps::video_info(from)?)?;
        let format = Arc::new(Format::new(from, &plan)?);
        let executor = Executor::new(device, &plan, format.output_layout.clone(), false)?;
        Ok(Self { format, executor })
    }

    pub fn output_caps(&self) -> &gst::Caps {
        &self.format.output_caps
    }

    pub fn convert(&mut self, buffer: gst::Buffer) -> Result<gst::Buffer> {
        let is_exclusive = is_exclusive(&buffer);
        let source = Arc::new(InputFrame::map(
            buffer,
            is_exclusive,
            self.format.clone(),
            &Timeline::default(),
        )?);
        let timing = source.timing();
        self.executor.push(source.clone(), timing, ());
        let mut output = None;
        while let Some(run) = self.executor.next()? {
            output = run.wait()?.frame.or(output);
        }
        let block = output.context("the conversion gave no frame")?.block;
        Ok(output_buffer(Filtered { block, timing, source, is_repeat: false }))
    }
}
