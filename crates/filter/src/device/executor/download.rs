//! Gives kernels a frame to write, and brings it to the host.

use std::sync::Arc;

use anyhow::Result;

use super::frame::{DeviceFrame, FrameMemory};
use crate::device::cl::{Buffer, Event};
use crate::device::pool::Pool;
use crate::device::work::Work;
use crate::device::{Block, Device, PooledBlock};
use crate::format::Layout;

pub struct Downloader {
    device: Device,
    pub layout: Layout,
    blocks: Pool<Block>,
    buffers: Pool<Buffer>,
}

pub struct OutputTarget {
    pub frame: DeviceFrame,
    /// The events that kernels which write the frame must follow.
    pub ready: Vec<Event>,
    /// Where the frame ends up. The work shares it until the work has ended.
    pub block: Arc<PooledBlock>,
}

impl Downloader {
    pub fn new(device: &Device, layout: Layout) -> Self {
        Self { device: device.clone(), layout, blocks: Pool::default(), buffers: Pool::default() }
    }

    pub fn target(&self, work: &mut Work) -> Result<OutputTarget> {
        let size = self.layout.size;
        let block = Arc::new(self.blocks.take(|_| true, || self.device.block(size))?);
        work.keep(block.clone());
        let (memory, ready) = if self.device.is_zero_copy {
            (FrameMemory::Shared(block.0.clone()), work.borrow(&block.0)?)
        } else {
            let buffer = self.buffers.take(|_| true, || self.device.zeroed_buffer(size))?;
            (FrameMemory::Pooled(Arc::new(buffer)), Vec::new())
        };
        work.keep(memory.clone());
        Ok(OutputTarget { frame: DeviceFrame::new(memory, &self.layout), ready, block })
    }

    /// Brings the frame to the host after `written`. A zero-copy block needs no transfer.
    pub fn download(&self, target: &OutputTarget, written: Event, work: &mut Work) -> Result<()> {
        let (queues, region) = (work.queues.clone(), &target.block.0);
        if self.device.is_zero_copy {
            return Ok(());
        }
        let buffer = target.frame.place(0).buffer;
        // SAFETY: `work` keeps the block, which nobody sees until the work has ended.
        let read = unsafe { queues.download.read(region.bytes(), buffer, &[written])? };
        work.record_as("download", read);
        queues.download.flush()
    }
}
