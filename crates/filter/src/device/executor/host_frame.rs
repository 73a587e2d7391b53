//! Frames in host memory, as the executor is given them.

use std::ops::Range;
use std::sync::Arc;

use crate::device::Surface;
use crate::format::{Annotations, Layout};

/// A frame in host memory, which must not change while the executor holds it.
pub trait HostFrame: Send + Sync {
    /// The plane's bytes from its first row on, and its stride.
    fn plane(&self, index: usize) -> (&[u8], usize);

    /// Whether nobody else can read the frame's memory, as another branch of a tee could. Only then
    /// may it be unmapped for the device, since OpenCL leaves reading unmapped memory undefined.
    fn is_exclusive(&self) -> bool;

    /// The surface that holds the frame, if there is one. Call `plane` only once that is mapped.
    fn surface(&self) -> Option<(&Surface, &Layout)> {
        None
    }

    fn annotations(&self) -> Option<Arc<Annotations>> {
        None
    }
}

/// One plane in host memory. `bytes` ends with its last row's last sample.
#[derive(Clone, Copy)]
pub struct HostPlane<'a> {
    pub bytes: &'a [u8],
    pub stride: usize,
}

impl HostPlane<'_> {
    pub fn addresses(&self) -> Range<usize> {
        let Range { start, end } = self.bytes.as_ptr_range();
        start.addr()..end.addr()
    }
}
