//! Frames in a device's own memory, which come to the host only if someone reads them there.

use std::os::fd::OwnedFd;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::Result;

use super::cl::Buffer;
use super::pool::{Lease, Pool};
use super::{Block, Device, PooledBlock};
use crate::sync::lock;

/// After this many frames in a row that the host has not read, the next ones are not downloaded.
const MAX_UNREAD: usize = 4;

/// A consumer that holds more frames than this gets them in host memory, which is more plentiful.
const MAX_HELD: usize = 16;

/// Device memory that holds one frame, and is not used for another while this value lives.
pub trait DeviceBytes: Send + Sync {
    /// The buffer, and where the frame begins in it.
    fn place(&self) -> (&Buffer, usize);
}

impl DeviceBytes for Buffer {
    fn place(&self) -> (&Buffer, usize) {
        (self, 0)
    }
}

impl<T: DeviceBytes> DeviceBytes for Lease<T> {
    fn place(&self) -> (&Buffer, usize) {
        T::place(self)
    }
}

/// The memory for one stream's surfaces, and what its consumers have done with them.
pub struct Surfaces {
    device: Device,
    size: usize,
    blocks: Pool<Block>,
    buffers: Pool<Buffer>,
    unread: AtomicUsize,
}

/// A finished frame: on the device, on the host, or in both places.
pub struct Surface {
    family: Arc<Surfaces>,
    on_device: Mutex<Option<Arc<dyn DeviceBytes>>>,
    on_host: OnceLock<PooledBlock>,
}

impl Device {
    /// Memory that another driver has exported from this device. Kernels may read it once the
    /// host has seen the other driver's writes end.
    pub fn import(&self, memory: OwnedFd, size: usize) -> Result<Buffer> {
        self.context().imported_buffer(memory, size)
    }

    /// Whether the device has memory of its own, to and from which frames are transferred.
    pub fn is_discrete(&self) -> bool {
        !self.is_zero_copy
    }
}

impl Surfaces {
    /// For frames of `size` bytes.
    pub fn new(device: &Device, size: usize) -> Arc<Self> {
        let (blocks, buffers) = (Pool::default(), Pool::default());
        Arc::new(Self { device: device.clone(), size, blocks, buffers, unread: 0.into() })
    }

    pub(super) fn block(&self) -> Result<PooledBlock> {
        self.blocks.take(|_| true, || self.device.block(self.size))
    }

    pub(super) fn buffer(&self) -> Result<Arc<dyn DeviceBytes>> {
        Ok(Arc::new(self.buffers.take(|_| true, || self.device.zeroed_buffer(self.size))?))
    }

    pub(super) fn may_stay_on_device(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) <= MAX_HELD
    }

    /// Whether the next frame is likely to be read on the host. Its download can then overlap the
    /// work on other frames.
    pub(super) fn are_read(&self) -> bool {
        self.unread.load(Relaxed) < MAX_UNREAD
    }

    pub(super) fn surface(
        self: &Arc<Self>,
        on_device: Option<Arc<dyn DeviceBytes>>,
        on_host: Option<PooledBlock>,
    ) -> Surface {
        let on_host = on_host.map_or_else(OnceLock::new, OnceLock::from);
        Surface { family: self.clone(), on_device: on_device.into(), on_host }
    }

    /// A frame that lies in `bytes`.
    pub fn wrap(self: &Arc<Self>, bytes: impl DeviceBytes + 'static) -> Surface {
        self.surface(Some(Arc::new(bytes)), None)
    }

    /// Copies a frame to the device, and waits for that.
    pub fn upload(self: &Arc<Self>, frame: &[u8]) -> Result<Surface> {
        let bytes = self.buffer()?;
        // SAFETY: the frame is borrowed until the command has ended.
        self.device.run_and_wait(|queue| unsafe { queue.write(bytes.place().0, frame) })?;
        Ok(self.surface(Some(bytes), None))
    }
}

impl Surface {
    pub fn size(&self) -> usize {
        self.family.size
    }

    pub fn is_on_device(&self) -> bool {
        lock(&self.on_device).is_some()
    }

    pub(super) fn on(&self, device: &Device) -> Option<Arc<dyn DeviceBytes>> {
        lock(&self.on_device)
            .clone()
            .filter(|_| Arc::ptr_eq(&self.family.device.shared, &device.shared))
    }

    /// Downloads the frame if need be. The host may then change it, so it leaves the device.
    pub fn map(&self) -> Result<*mut [u8]> {
        let mut on_device = lock(&self.on_device);
        if let Some(bytes) = on_device.as_ref().filter(|_| self.on_host.get().is_none()) {
            let block = self.family.block()?;
            // SAFETY: nobody else has the block. If the command may not have ended, it is leaked.
            let read = |queue: &super::cl::Queue| unsafe {
                queue.read(block.0.bytes(), bytes.place(), &[])
            };
            if let Err(error) = self.family.device.run_and_wait(read) {
                std::mem::forget(block);
                return Err(error);
            }
            self.on_host.get_or_init(|| block);
        }
        *on_device = None;
        self.family.unread.store(0, Relaxed);
        Ok(self.on_host.wait().0.bytes())
    }

    /// As `map`, for reading.
    pub fn read(&self) -> Result<&[u8]> {
        // SAFETY: the block lives as long as the surface, and a writer must be its only user.
        self.map().map(|bytes| unsafe { &*bytes })
    }

    /// The frame in host memory. It is empty if the frame has not been downloaded.
    pub fn host_bytes(&self) -> &[u8] {
        self.on_host.get().map_or(&[], |block| block.as_ref())
    }
}

impl Drop for Surface {
    fn drop(&mut self) {
        self.family.unread.fetch_add(self.is_on_device().into(), Relaxed);
    }
}
