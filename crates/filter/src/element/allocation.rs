//! The buffer pool and allocator that give upstream the memory that the device reads fastest.

use std::sync::{Mutex, OnceLock};

use anyhow::{Context, Result};
use gst::glib;
use gst::glib::translate::IntoGlibPtr;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::LOG;
use super::core::Core;
use crate::device::Device;
use crate::sync::lock;

/// Answers an allocation query with our pool and allocator. The answer leaves out `GstVideoMeta` on
/// purpose. If it is offered, decoders hand over their own memory or copy into system memory.
/// Without it they make one copy, and that goes into our memory.
pub fn propose(
    query: &mut gst::query::Allocation,
    owner: Option<&gst::Element>,
    device: Device,
    buffers: u32,
) -> Result<()> {
    let (caps, wants_pool) = query.get_owned();
    let caps = caps.context("the query has no caps")?;
    let allocator = Allocator::new(device);
    allocator.imp().owner.set(owner);
    let (pool, size) = allocator.pool(&caps, buffers)?;
    query.add_allocation_pool(wants_pool.then_some(&pool), size, buffers, 0);
    query.add_allocation_param(Some(&allocator), gst::AllocationParams::default());
    Ok(())
}

/// A pool of frames, for code that makes them without an element.
pub struct FramePool {
    pool: gst::BufferPool,
    allocator: Allocator,
}

impl FramePool {
    pub fn new(device: &Device, caps: &gst::Caps) -> Result<Self> {
        let allocator = Allocator::new(device.clone());
        let (pool, _) = allocator.pool(caps, 0)?;
        pool.set_active(true)?;
        Ok(Self { pool, allocator })
    }

    pub fn acquire(&self) -> Result<gst::Buffer> {
        let buffer = self.pool.acquire_buffer(None).context("out of memory");
        lock(&self.allocator.imp().failure).take().map_or(buffer, Err)
    }
}

impl Allocator {
    fn new(device: Device) -> Self {
        let allocator: Self = glib::Object::new();
        allocator.imp().device.get_or_init(|| device);
        allocator
    }

    /// Returns a pool and the size of its buffers. The pool has no maximum: encoders keep dozens of
    /// frames, and avdec does not use a pool whose maximum is low.
    fn pool(&self, caps: &gst::Caps, min_buffers: u32) -> Result<(gst::BufferPool, u32)> {
        let size = u32::try_from(gst_video::VideoInfo::from_caps(caps)?.size())?;
        let pool = gst_video::VideoBufferPool::new();
        let mut config = pool.config();
        config.set_params(Some(caps), size, min_buffers, 0);
        config.set_allocator(Some(self.upcast_ref::<gst::Allocator>()), None);
        pool.set_config(config)?;
        Ok((pool.upcast(), size))
    }
}

glib::wrapper! {
    pub struct Allocator(ObjectSubclass<BlockAllocator>) @extends gst::Allocator, gst::Object;
}

#[derive(Default)]
pub struct BlockAllocator {
    device: OnceLock<Device>,
    /// The element that posts allocation errors. Upstream would report them only as a failed
    /// negotiation.
    owner: glib::WeakRef<gst::Element>,
    /// The latest error, if there is no such element.
    failure: Mutex<Option<anyhow::Error>>,
}

#[glib::object_subclass]
impl ObjectSubclass for BlockAllocator {
    const NAME: &'static str = "GstClFilterAllocator";
    // Each of our two plugin files has a copy of this type.
    const ALLOW_NAME_CONFLICT: bool = true;
    type Type = Allocator;
    type ParentType = gst::Allocator;
}

impl ObjectImpl for BlockAllocator {}

impl GstObjectImpl for BlockAllocator {}

// SAFETY: `alloc` gives a whole reference to a valid memory, or null. The memory belongs to the
// allocator behind `Memory::from_mut_slice`, so `free` is never called.
unsafe impl AllocatorImpl for BlockAllocator {
    unsafe fn alloc(
        &self,
        size: usize,
        params: &gst::AllocationParams,
    ) -> *mut gst::ffi::GstMemory {
        match super::messages::catch_panic(|| self.memory(size, params)) {
            Ok(memory) => memory.into_glib_ptr(),
            Err(error) => {
                match self.owner.upgrade().as_ref().and_then(Core::of) {
                    Some(core) => core.post_error(&error),
                    None => {
                        gst::error!(LOG, imp = self, "{error:#}");
                        *lock(&self.failure) = Some(error);
                    }
                }
                // Fall back to system memory, because a pool that fails to start leaks the buffers
                // that it has made. The error has been passed on, and the element accepts any
                // memory.
                let system =
                    gst::Allocator::find(None::<&str>).map(|it| it.alloc(size, Some(params)));
                system.and_then(Result::ok).map_or(std::ptr::null_mut(), |it| it.into_glib_ptr())
            }
        }
    }
}

impl BlockAllocator {
    /// Allocates a block with the prefix and padding in `params`. Its flags and alignment are
    /// ignored, because blocks are always zeroed and page-aligned.
    fn memory(&self, size: usize, params: &gst::AllocationParams) -> Result<gst::Memory> {
        let device = self.device.get().context("the allocator has no device")?;
        let (start, end) = (params.prefix(), params.prefix() + size);
        let block = device.block((end + params.padding()).max(1))?;
        let mut memory = gst::Memory::from_mut_slice(block);
        memory.make_mut().resize(start..end);
        Ok(memory)
    }
}
