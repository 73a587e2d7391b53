//! Frames as kernels see them.

use std::sync::Arc;

use crate::device::DeviceBytes;
use crate::device::block::Region;
use crate::device::cl::{Buffer, BufferView};
use crate::format::{Layout, PlaneLayout};

#[derive(Clone)]
pub enum FrameMemory {
    Own(Arc<Buffer>),
    Pooled(Arc<dyn DeviceBytes>),
    /// A block that the device has on loan.
    Shared(Arc<Region>),
}

impl FrameMemory {
    fn place(&self) -> (&Buffer, usize) {
        match self {
            Self::Own(buffer) => (buffer, 0),
            Self::Pooled(bytes) => bytes.place(),
            Self::Shared(region) => {
                (region.shared_buffer().expect("only shared blocks are lent"), 0)
            }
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
        let (buffer, start) = memory.place();
        BufferView { buffer, offset: start + offset, stride: *stride }
    }
}
