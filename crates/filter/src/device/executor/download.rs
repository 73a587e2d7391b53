//! Gives kernels a frame to write, and brings it to the host if it is likely to be read there.

use std::sync::Arc;

use anyhow::Result;

use super::frame::{DeviceFrame, FrameMemory};
use crate::device::cl::Event;
use crate::device::work::Work;
use crate::device::{Device, DeviceBytes, PooledBlock, Surface, Surfaces};
use crate::format::Layout;

pub struct Downloader {
    device: Device,
    pub layout: Layout,
    surfaces: Arc<Surfaces>,
}

pub struct OutputTarget {
    pub frame: DeviceFrame,
    /// The events that kernels which write the frame must follow.
    pub ready: Vec<Event>,
    pub surface: PendingSurface,
}

/// Where a frame ends up. The work shares the memory until it has ended.
pub struct PendingSurface {
    surfaces: Arc<Surfaces>,
    on_device: Option<Arc<dyn DeviceBytes>>,
    on_host: Option<Arc<PooledBlock>>,
}

impl Downloader {
    pub fn new(device: &Device, layout: Layout) -> Self {
        Self { device: device.clone(), surfaces: Surfaces::new(device, layout.size), layout }
    }

    pub fn target(&self, work: &mut Work) -> Result<OutputTarget> {
        let surfaces = self.surfaces.clone();
        let stays = self.device.is_discrete() && surfaces.may_stay_on_device();
        let block = (!stays || surfaces.are_read()).then(|| surfaces.block());
        let on_host = block.transpose()?.map(Arc::new);
        work.keep(on_host.clone());
        let (memory, ready, on_device) = match &on_host {
            Some(block) if self.device.is_zero_copy => {
                (FrameMemory::Shared(block.0.clone()), work.borrow(&block.0)?, None)
            }
            _ => {
                let buffer = surfaces.buffer()?;
                (FrameMemory::Pooled(buffer.clone()), Vec::new(), stays.then_some(buffer))
            }
        };
        work.keep(memory.clone());
        let surface = PendingSurface { surfaces, on_device, on_host };
        Ok(OutputTarget { frame: DeviceFrame::new(memory, &self.layout), ready, surface })
    }

    /// Brings the frame to the host after `written`. A zero-copy block needs no transfer.
    pub fn download(&self, target: &OutputTarget, written: Event, work: &mut Work) -> Result<()> {
        let block = target.surface.on_host.as_ref().filter(|_| self.device.is_discrete());
        let Some(block) = block else { return Ok(()) };
        let (queues, buffer) = (work.queues.clone(), target.frame.place(0).buffer);
        // SAFETY: `work` keeps the block, which nobody sees until the work has ended.
        let read = unsafe { queues.download.read(block.0.bytes(), (buffer, 0), &[written])? };
        work.record_as("download", read);
        queues.download.flush()
    }
}

impl PendingSurface {
    /// Call it once the work has finished.
    pub fn finish(self) -> Surface {
        let own = |block| Arc::into_inner(block).expect("finished work keeps nothing");
        self.surfaces.surface(self.on_device, self.on_host.map(own))
    }
}
