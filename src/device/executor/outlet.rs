//! Gives kernels a frame to write, and brings it to the host.

use std::sync::Arc;

use anyhow::Result;

use super::Work;
use super::frame::{DeviceFrame, Memory};
use crate::device::cl::{Buffer, Event};
use crate::device::pool::Pool;
use crate::device::{Block, Device, PooledBlock};
use crate::format::Layout;

pub struct Outlet {
    device: Device,
    pub layout: Layout,
    blocks: Pool<Block>,
    buffers: Pool<Buffer>,
}

pub struct Departure {
    pub frame: DeviceFrame,
    /// What kernels that write the frame must follow.
    pub ready: Vec<Event>,
    /// Shared with the work until that has ended.
    pub block: Arc<PooledBlock>,
}

impl Outlet {
    pub fn new(device: &Device, layout: Layout) -> Self {
        Self { device: device.clone(), layout, blocks: Pool::default(), buffers: Pool::default() }
    }

    pub fn open(&self, work: &mut Work) -> Result<Departure> {
        let size = self.layout.size;
        let block = Arc::new(self.blocks.take(|_| true, || self.device.block(size))?);
        work.keep(block.clone());
        let (memory, ready) = if self.device.works_in_place {
            (Memory::Shared(block.0.clone()), block.0.lend(&work.queues.upload)?)
        } else {
            let buffer = self.buffers.take(|_| true, || self.device.zeroed_buffer(size))?;
            (Memory::Pooled(Arc::new(buffer)), Vec::new())
        };
        work.keep(memory.clone());
        let ready = ready.into_iter().map(|event| work.record(event)).collect();
        Ok(Departure { frame: DeviceFrame::new(memory, &self.layout), ready, block })
    }

    pub fn close(&self, departure: &Departure, written: Event, work: &mut Work) -> Result<()> {
        let (queues, region) = (work.queues.clone(), &departure.block.0);
        if self.device.works_in_place {
            region.take_back(&queues.download, &written)?.map(|mapped| work.record(mapped));
            return Ok(());
        }
        let buffer = departure.frame.place(0).buffer;
        // SAFETY: `work` keeps the block, which nobody sees until the work has ended.
        let read = unsafe { queues.download.read(region.bytes(), buffer, &[written])? };
        work.record_as("download", read);
        queues.download.flush()
    }
}
