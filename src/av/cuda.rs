//! The part of CUDA's driver that hands NVDEC's frames to OpenCL. It is loaded at run time.
//!
//! A decoder's own surfaces cannot be exported, so each frame is copied once, within the device,
//! into memory that OpenCL has imported.

use std::ffi::{c_int, c_void};
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Result, ensure};
use ffmpeg::frame::Video as Picture;
use gst_video::VideoInfo;
use libloading::Library;

use crate::device::{Buffer, Device, DeviceBytes, Lease, Pool};
use crate::sync::lock;

/// Each thread's own stream, so that no decoder waits for another's frames.
const STREAM_PER_THREAD: usize = 2;

/// Making and freeing memory takes milliseconds, so each slab holds many frames, and more than the
/// one before. Kernels reach no further than 2 GiB into a buffer.
const SLAB_BYTES: usize = 64 << 20;
const MAX_GROWTH: usize = 16;
const GRANULARITY: usize = 2 << 20;

/// Calls a function of the driver. The arguments must have the C types that it declares.
macro_rules! call {
    ($library:expr, $name:ident($($value:expr),*)) => {
        (|| -> Result<()> {
            let function = $library
                .get::<unsafe extern "C" fn($(call!(@type $value)),*) -> c_int>(stringify!($name).as_bytes())?;
            let status = function($($value),*);
            ensure!(status == 0, "CUDA: {} failed with status {status}", stringify!($name));
            Ok(())
        })()
    };
    (@type $value:expr) => { _ };
}

pub struct Driver {
    cuda: Library,
    nvdec: Library,
}

/// The driver, and the context in which FFmpeg decodes.
pub struct Cuda {
    driver: &'static Driver,
    ordinal: c_int,
    context: usize,
}

/// FFmpeg's `AVCUDADeviceContext` begins with these.
#[repr(C)]
struct DeviceContext {
    context: usize,
    stream: usize,
}

impl Driver {
    /// The driver, if it is installed.
    pub fn get() -> Option<&'static Self> {
        static DRIVER: LazyLock<Option<Driver>> = LazyLock::new(|| {
            let load = |name| unsafe { Library::new(name) }.ok();
            Some(Driver { cuda: load("libcuda.so.1")?, nvdec: load("libnvcuvid.so.1")? })
        });
        DRIVER.as_ref()
    }

    /// Starts the driver, and returns each device's UUID.
    pub fn devices(&self) -> Result<Vec<[u8; 16]>> {
        let mut count: c_int = 0;
        unsafe { call!(self.cuda, cuInit(0u32)) }?;
        unsafe { call!(self.cuda, cuDeviceGetCount(&raw mut count)) }?;
        let uuid = |ordinal: c_int| {
            let mut uuid = [0; 16];
            unsafe { call!(self.cuda, cuDeviceGetUuid(&raw mut uuid, ordinal)) }.map(|()| uuid)
        };
        (0..count).map(uuid).collect()
    }

    /// `context` is the `hwctx` of FFmpeg's device, which no decoder uses yet.
    pub unsafe fn attach(&'static self, ordinal: usize, context: *mut c_void) -> Cuda {
        let own = unsafe { &mut *context.cast::<DeviceContext>() };
        own.stream = STREAM_PER_THREAD;
        Cuda { driver: self, ordinal: ordinal as c_int, context: own.context }
    }
}

impl Cuda {
    fn enter(&self) -> Result<&Library> {
        let cuda = &self.driver.cuda;
        unsafe { call!(cuda, cuCtxSetCurrent(self.context)) }.map(|()| cuda)
    }

    /// Waits for the copies that this thread has begun.
    pub fn synchronize(&self) -> Result<()> {
        let cuda = self.enter()?;
        unsafe { call!(cuda, cuStreamSynchronize(STREAM_PER_THREAD)) }
    }

    /// How many streams the card decodes side by side at full speed.
    pub fn engines(&self) -> Result<usize> {
        // This is `CUVIDDECODECAPS`, which asks about 8-bit 4:2:0 H.264.
        let mut caps = [0u32; 32];
        (caps[0], caps[1]) = (4, 1);
        self.enter()?;
        unsafe { call!(self.driver.nvdec, cuvidGetDecoderCaps(&raw mut caps)) }?;
        Ok(caps[6].to_ne_bytes()[1].into())
    }
}

/// Hands out room for frames of one size, which both CUDA and OpenCL can reach.
pub struct SharedFrames {
    cuda: &'static Cuda,
    device: Device,
    size: usize,
    slots: Pool<Slot>,
    /// How many slabs have been made, and the slots of the latest that have never been used.
    unused: Mutex<(usize, Vec<Slot>)>,
}

pub struct Slot {
    slab: Arc<Slab>,
    offset: usize,
}

struct Slab {
    /// Declared first, so that OpenCL lets go of the memory before CUDA frees it.
    buffer: Buffer,
    mapping: Mapping,
}

struct Mapping {
    cuda: &'static Cuda,
    address: u64,
    size: usize,
}

/// `CUmemAllocationProp`, for memory on a device that can be exported as a file descriptor.
#[repr(C)]
struct AllocationProperties {
    is_pinned_and_is_descriptor: [c_int; 2],
    location: [c_int; 2],
    unused: [u64; 2],
}

/// One side of a `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Default)]
struct Rows {
    origin: [usize; 2],
    memory_type: c_int,
    host: usize,
    device: u64,
    array: usize,
    stride: usize,
}

#[repr(C)]
struct Copy2d {
    from: Rows,
    to: Rows,
    row_bytes: usize,
    rows: usize,
}

impl SharedFrames {
    /// Fails if the two drivers cannot share memory.
    pub fn new(cuda: &'static Cuda, device: &Device, size: usize) -> Result<Self> {
        let (device, size) = (device.clone(), size.next_multiple_of(4096));
        let frames = Self { cuda, device, size, slots: Pool::default(), unused: Mutex::default() };
        frames.slot().map(|_| frames)
    }

    fn slot(&self) -> Result<Lease<Slot>> {
        self.slots.take(
            |_| true,
            || {
                let (slabs, unused) = &mut *lock(&self.unused);
                if unused.is_empty() {
                    *slabs += 1;
                    let count = (SLAB_BYTES * MAX_GROWTH.min(*slabs) / self.size).max(1);
                    let slab =
                        Arc::new(self.slab((count * self.size).next_multiple_of(GRANULARITY))?);
                    unused.extend(
                        (0..count).map(|it| Slot { slab: slab.clone(), offset: it * self.size }),
                    );
                }
                Ok(unused.swap_remove(0))
            },
        )
    }

    fn slab(&self, size: usize) -> Result<Slab> {
        const DEVICE: c_int = 1;
        const READ_WRITE: c_int = 3;
        let (cuda, location) = (self.cuda.enter()?, [DEVICE, self.cuda.ordinal]);
        let properties =
            AllocationProperties { is_pinned_and_is_descriptor: [1, 1], location, unused: [0; 2] };
        let access = [location[0], location[1], READ_WRITE];
        let (mut memory, mut descriptor) = (0u64, -1 as c_int);
        let mut mapping = Mapping { cuda: self.cuda, address: 0, size };
        let descriptor = unsafe {
            call!(cuda, cuMemAddressReserve(&raw mut mapping.address, size, 0usize, 0u64, 0u64))?;
            call!(cuda, cuMemCreate(&raw mut memory, size, &raw const properties, 0u64))?;
            let mapped = call!(cuda, cuMemMap(mapping.address, size, 0usize, memory, 0u64))
                .and_then(|()| {
                    call!(cuda, cuMemSetAccess(mapping.address, size, &raw const access, 1usize))
                })
                .and_then(|()| {
                    call!(
                        cuda,
                        cuMemExportToShareableHandle(&raw mut descriptor, memory, 1 as c_int, 0u64)
                    )
                });
            // The mapping keeps the memory alive.
            call!(cuda, cuMemRelease(memory))?;
            mapped.map(|()| OwnedFd::from_raw_fd(descriptor))?
        };
        Ok(Slab { buffer: self.device.import(descriptor, size)?, mapping })
    }

    /// Begins to copy one of NVDEC's frames into the layout of `info`. The picture may be freed at
    /// once, since the decoder's next use of it follows on the same stream.
    pub fn copy(&self, picture: &Picture, info: &VideoInfo) -> Result<Lease<Slot>> {
        const DEVICE_MEMORY: c_int = 2;
        let (slot, cuda, raw) = (self.slot()?, self.cuda.enter()?, unsafe { &*picture.as_ptr() });
        let at = |device, stride: i32| Rows {
            memory_type: DEVICE_MEMORY,
            device,
            stride: stride as usize,
            ..Rows::default()
        };
        for plane in 0..2 {
            let start = slot.slab.mapping.address + (slot.offset + info.offset()[plane]) as u64;
            let copy = Copy2d {
                from: at(raw.data[plane] as u64, raw.linesize[plane]),
                to: at(start, info.stride()[plane]),
                row_bytes: info.stride()[plane].min(raw.linesize[plane]) as usize,
                rows: info.comp_height(plane as u8) as usize,
            };
            unsafe { call!(cuda, cuMemcpy2DAsync_v2(&raw const copy, STREAM_PER_THREAD)) }?;
        }
        Ok(slot)
    }
}

impl DeviceBytes for Slot {
    fn place(&self) -> (&Buffer, usize) {
        (&self.slab.buffer, self.offset)
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let (cuda, address, size) = (&self.cuda.driver.cuda, self.address, self.size);
        let _ = unsafe { call!(cuda, cuMemUnmap(address, size)) };
        let _ = unsafe { call!(cuda, cuMemAddressFree(address, size)) };
    }
}
