//! Frames as kernels see them.

use std::sync::Arc;

use crate::device::block::Region;
use crate::device::cl::{Buffer, BufferView};
use crate::device::pool::Lease;
use crate::format::{Layout, PlaneLayout};

#[derive(Clone)]
pub enum FrameMemory {
    Own(Arc<Buffer>),
    Pooled(Arc<Lease<Buffer>>),
    /// A block that the device has on loan.
    Shared(Arc<Region>),
}

impl FrameMemory {
    pub fn buffer(&self) -> &Buffer {
        match self {
            Self::Own(buffer) => buffer,
            Self::Pooled(buffer) => buffer,
            Self::Shared(region) => region.shared_buffer().expect("only shared blocks are lent"),
        }
    }
}

/// Where each plane of a frame lies.
#[derive(Clone, Default)]
pub struct DeviceFrame(pub Vec<(FrameMemory, PlaneLayout)>);

impl DeviceFrame {
    pub fn new(memory: FrameMemory, layout: &Layout) -> Self {
        Self(layout.planes.iter().map(|&plane| (memory.clone(), plane)).collect())
    }

    pub fn place(&self, plane: usize) -> BufferView<'_> {
        let (memory, PlaneLayout { offset, stride }) = &self.0[plane];
        BufferView { buffer: memory.buffer(), offset: *offset, stride: *stride }
    }
}
