//! Brings a frame to the device in the cheapest way that its memory allows.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::frame::{DeviceFrame, FrameMemory};
use super::host_frame::{HostFrame, HostPlane};
use super::staging;
use crate::device::block::Region;
use crate::device::cl::{Buffer, Event};
use crate::device::pool::Pool;
use crate::device::work::Work;
use crate::device::{Block, Device};
use crate::format::{Layout, PlaneLayout, VideoInfo};

/// No unmapped memory fits in a gap smaller than this.
const PAGE: usize = 4096;

#[derive(Clone)]
pub struct Uploaded {
    pub frame: DeviceFrame,
    /// The events that kernels which read the frame must follow.
    pub ready: Vec<Event>,
}

pub struct Uploader {
    device: Device,
    info: VideoInfo,
    buffers: Pool<Buffer>,
    staging: Pool<Block>,
}

impl Uploader {
    pub fn new(device: &Device, info: VideoInfo) -> Self {
        Self { device: device.clone(), info, buffers: Pool::default(), staging: Pool::default() }
    }

    pub fn upload(&self, frame: &Arc<dyn HostFrame>, work: &mut Work) -> Result<Uploaded> {
        if let Some((surface, layout)) = frame.surface() {
            if let Some(bytes) = surface.on(&self.device) {
                let frame = DeviceFrame::new(FrameMemory::Pooled(bytes), layout);
                work.keep(frame.clone());
                return Ok(Uploaded { frame, ready: Vec::new() });
            }
            surface.map()?;
        }
        let planes = self.planes(&**frame)?;
        let sample_bytes = self.info.format.bytes_per_sample();
        let is_aligned =
            |rows: &HostPlane| (rows.addresses().start | rows.stride).is_multiple_of(sample_bytes);
        if planes.iter().all(is_aligned) {
            let region = self.device.region_holding(&extent(&planes));
            if let Some(region) = region.filter(|region| self.can_send(region, &**frame)) {
                work.keep(frame.clone());
                return self.send_block(region, &planes, work);
            }
            if self.device.is_zero_copy && !self.device.info().is_gpu {
                work.keep(frame.clone());
                return self.wrap(&planes);
            }
        }
        self.send_copy(&planes, work)
    }

    fn planes<'a>(&self, frame: &'a dyn HostFrame) -> Result<Vec<HostPlane<'a>>> {
        let rows = |plane| {
            let (bytes, stride) = frame.plane(plane);
            let (row_bytes, height) = (self.info.row_bytes(plane), self.info.plane_size(plane).1);
            let size = stride.saturating_mul(height - 1).saturating_add(row_bytes);
            ensure!(
                stride >= row_bytes && size <= bytes.len().min(i32::MAX as usize),
                "plane {plane} of a {} frame has {} bytes at a stride of {stride}, which does not fit it",
                self.info,
                bytes.len()
            );
            Ok(HostPlane { bytes: &bytes[..size], stride })
        };
        (0..self.info.format.planes()).map(rows).collect()
    }

    /// Whether the frame can reach the device straight from the block that holds it.
    fn can_send(&self, region: &Region, frame: &dyn HostFrame) -> bool {
        if self.device.is_zero_copy {
            region.shared_buffer().is_some() && frame.is_exclusive()
        } else {
            region.is_pinned()
        }
    }

    /// Makes one transfer for the whole frame, or none on a zero-copy device.
    fn send_block(
        &self,
        region: Arc<Region>,
        planes: &[HostPlane],
        work: &mut Work,
    ) -> Result<Uploaded> {
        let queues = work.queues.clone();
        if self.device.is_zero_copy {
            let ready = work.borrow(&region)?;
            let frame =
                located(FrameMemory::Shared(region.clone()), region.addresses().start, planes);
            return Ok(Uploaded { frame, ready });
        }
        let extent = extent(planes);
        let is_large_enough = |buffer: &Buffer| buffer.size >= extent.len();
        let buffer =
            self.buffers.take(is_large_enough, || self.device.context().buffer(extent.len()))?;
        let start = region.bytes().cast::<u8>().with_addr(extent.start);
        // SAFETY: the range is inside the block, whose owner `work` keeps.
        let written = unsafe {
            queues.upload.write(&buffer, std::ptr::slice_from_raw_parts(start, extent.len()))?
        };
        let ready = vec![work.record_as("upload", written)];
        let frame = located(FrameMemory::Pooled(Arc::new(buffer)), extent.start, planes);
        work.keep(frame.clone());
        queues.upload.flush()?;
        Ok(Uploaded { frame, ready })
    }

    /// Makes buffers over the frame's own memory, which a CPU reads without a copy. Planes that
    /// adjoin share a buffer, since buffers must not overlap.
    fn wrap(&self, planes: &[HostPlane]) -> Result<Uploaded> {
        let mut order: Vec<usize> = (0..planes.len()).collect();
        order.sort_by_key(|&plane| planes[plane].addresses().start);
        let adjoin =
            |&a: &usize, &b: &usize| planes[b].addresses().start < planes[a].addresses().end + PAGE;
        let mut found = Vec::new();
        for cluster in order.chunk_by(adjoin) {
            let members: Vec<HostPlane> = cluster.iter().map(|&plane| planes[plane]).collect();
            let extent = extent(&members);
            let base = extent.start - extent.start % self.device.info().alignment.min(PAGE);
            ensure!(
                extent.end - base <= i32::MAX as usize,
                "a frame of 2 GiB or more is over the limit"
            );
            let start = NonNull::new(members[0].bytes.as_ptr().with_addr(base).cast_mut());
            let start = start.context("a frame lies in the first page of memory")?;
            // SAFETY: each page of the range holds some of the frame, which the caller keeps, and
            // kernels read only the planes.
            let buffer =
                unsafe { self.device.context().buffer_over(start, extent.end - base, false)? };
            found.extend(
                cluster.iter().zip(located(FrameMemory::Own(Arc::new(buffer)), base, &members).0),
            );
        }
        found.sort_by_key(|&(&plane, _)| plane);
        let frame = DeviceFrame(found.into_iter().map(|(_, place)| place).collect());
        Ok(Uploaded { frame, ready: Vec::new() })
    }

    fn send_copy(&self, planes: &[HostPlane], work: &mut Work) -> Result<Uploaded> {
        let layout = Layout::aligned(&self.info, 4);
        let mut block = self.staging.take(|_| true, || self.device.block(layout.size))?;
        staging::copy_frame(block.as_mut(), &layout, &self.info, planes)?;
        let block = Arc::new(block);
        work.keep(block.clone());
        let copied = |(plane, PlaneLayout { offset, stride }): (usize, PlaneLayout)| {
            let size = stride * self.info.plane_size(plane).1;
            HostPlane { bytes: &Block::as_ref(&block)[offset..offset + size], stride }
        };
        let planes: Vec<HostPlane> =
            layout.planes.iter().copied().enumerate().map(copied).collect();
        self.send_block(block.0.clone(), &planes, work)
    }
}

fn extent(planes: &[HostPlane]) -> Range<usize> {
    let cover = |a: Range<usize>, b: Range<usize>| a.start.min(b.start)..a.end.max(b.end);
    planes.iter().map(HostPlane::addresses).reduce(cover).unwrap_or_default()
}

/// The planes within `memory`, whose first byte stands for the address `base`.
fn located(memory: FrameMemory, base: usize, planes: &[HostPlane]) -> DeviceFrame {
    let layout = |rows: &HostPlane| PlaneLayout {
        offset: rows.addresses().start - base,
        stride: rows.stride,
    };
    DeviceFrame(planes.iter().map(|rows| (memory.clone(), layout(rows))).collect())
}
