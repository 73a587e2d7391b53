//! A surface as GStreamer's memory. Our own elements use it where it lies, and mapping it brings it
//! to the host, so it passes through any element with no negotiation.

use std::ptr::null_mut;
use std::sync::LazyLock;

use gst::ffi::{self, GstMemory};
use gst::glib::{self, ffi::gpointer, translate::*};
use gst::subclass::prelude::*;

use super::LOG;
use crate::device::Surface;

#[repr(C)]
struct SurfaceMemory {
    parent: GstMemory,
    surface: Surface,
}

static ALLOCATOR: LazyLock<Allocator> = LazyLock::new(glib::Object::new);

fn allocator() -> *mut ffi::GstAllocator {
    glib::object::ObjectType::as_ptr(&*ALLOCATOR).cast()
}

/// A buffer that holds the surface.
pub fn surface_buffer(surface: Surface) -> gst::Buffer {
    let size = surface.size();
    // SAFETY: `gst_memory_init` fills in the header, and `free` takes the box back.
    let memory = unsafe {
        let memory = Box::new(SurfaceMemory { parent: std::mem::zeroed(), surface });
        let memory = Box::into_raw(memory).cast::<GstMemory>();
        ffi::gst_memory_init(memory, 0, allocator(), null_mut(), size, 0, 0, size);
        gst::Memory::from_glib_full(memory)
    };
    let mut buffer = gst::Buffer::new();
    buffer.make_mut().append_memory(memory);
    buffer
}

/// The surface that is all of a buffer's memory.
pub fn surface_of(buffer: &gst::BufferRef) -> Option<&Surface> {
    let memory = (buffer.n_memory() == 1).then(|| buffer.peek_memory(0))?;
    let is_whole = memory.offset() == 0 && memory.size() == memory.maxsize();
    // SAFETY: only `surface_buffer` makes memory with our allocator.
    unsafe {
        let is_ours = (*memory.as_ptr()).allocator == allocator();
        (is_ours && is_whole).then(|| &(*memory.as_ptr().cast::<SurfaceMemory>()).surface)
    }
}

glib::wrapper! {
    pub struct Allocator(ObjectSubclass<SurfaceAllocator>) @extends gst::Allocator, gst::Object;
}

#[derive(Default)]
pub struct SurfaceAllocator;

#[glib::object_subclass]
impl ObjectSubclass for SurfaceAllocator {
    const NAME: &'static str = "GstClSurfaceAllocator";
    // Each of our two plugin files has a copy of this type.
    const ALLOW_NAME_CONFLICT: bool = true;
    type Type = Allocator;
    type ParentType = gst::Allocator;

    fn instance_init(object: &glib::subclass::InitializingObject<Self>) {
        // SAFETY: the parent class has filled in its part of the instance, and nobody else has it yet.
        let raw = unsafe { &mut *object.as_ptr().cast::<ffi::GstAllocator>() };
        raw.object.flags |=
            ffi::GST_ALLOCATOR_FLAG_CUSTOM_ALLOC | ffi::GST_OBJECT_FLAG_MAY_BE_LEAKED;
        raw.mem_type = c"ClSurface".as_ptr();
        raw.mem_map = Some(map);
        raw.mem_unmap = Some(unmap);
        // A part of a frame is rarely asked for, and is read-only, so a copy will do.
        raw.mem_share = raw.mem_copy;
    }
}

impl ObjectImpl for SurfaceAllocator {}

impl GstObjectImpl for SurfaceAllocator {}

// SAFETY: the allocator is flagged as one that GStreamer cannot allocate from.
unsafe impl AllocatorImpl for SurfaceAllocator {
    unsafe fn free(&self, memory: *mut GstMemory) {
        // SAFETY: `surface_buffer` made the box, and this was its last reference.
        drop(unsafe { Box::from_raw(memory.cast::<SurfaceMemory>()) });
    }
}

/// Whoever maps the memory reports a failure as an error of its own.
unsafe extern "C" fn map(memory: *mut GstMemory, _: usize, _: ffi::GstMapFlags) -> gpointer {
    // SAFETY: GStreamer calls this only for our allocator's memory.
    let surface = unsafe { &(*memory.cast::<SurfaceMemory>()).surface };
    let bytes = super::messages::catch_panic(|| surface.map());
    bytes.inspect_err(|error| gst::error!(LOG, "{error:#}")).map_or(null_mut(), |it| it.cast())
}

unsafe extern "C" fn unmap(_: *mut GstMemory) {}
