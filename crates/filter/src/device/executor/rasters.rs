//! Uploading the planes that the host makes for a pass, such as text, when they change.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::device::cl::{Buffer, Event};
use crate::device::pool::{Lease, Pool};
use crate::device::work::Work;
use crate::device::{Block, Device};
use crate::plan::Raster;

/// The uploads of one pass. A changed plane gets another buffer, since the frames in flight may
/// still read the last one.
#[derive(Default)]
pub struct Uploads {
    /// What each kernel parameter was given last.
    latest: HashMap<u32, (Arc<Raster>, Arc<Lease<Buffer>>)>,
    buffers: Pool<Buffer>,
    blocks: Pool<Block>,
}

impl Uploads {
    /// Returns a buffer that holds `plane` once the events in `after` have ended.
    pub fn upload(
        &mut self,
        parameter: u32,
        plane: Arc<Raster>,
        device: &Device,
        work: &mut Work,
        after: &mut Vec<Event>,
    ) -> Result<Arc<Lease<Buffer>>> {
        if !self.latest.get(&parameter).is_some_and(|(last, _)| Arc::ptr_eq(last, &plane)) {
            let source: &[u8] = bytemuck::cast_slice(&plane.words);
            let (size, room) = (source.len(), source.len().next_power_of_two());
            let buffer = self.buffers.take(|it| it.size >= size, || device.context().buffer(room));
            let mut block =
                self.blocks.take(|it| it.as_ref().len() >= size, || device.block(room))?;
            block.as_mut()[..size].copy_from_slice(source);
            let (buffer, bytes) = (Arc::new(buffer?), &raw const block.as_ref()[..size]);
            work.keep((block, buffer.clone()));
            // SAFETY: the work keeps the block.
            after.push(work.record(unsafe { work.queues.upload.write(&buffer, bytes)? }));
            work.queues.upload.flush()?;
            self.latest.insert(parameter, (plane, buffer));
        }
        let buffer = self.latest[&parameter].1.clone();
        work.keep(buffer.clone());
        Ok(buffer)
    }
}
