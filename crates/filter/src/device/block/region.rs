//! The memory behind a block, and its passing between the host and the device.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use super::pages::Pages;
use crate::device::Device;
use crate::device::cl::{Buffer, Event, POCL, Queue};
use crate::sync::lock;

/// Pinned memory cannot be swapped out, and an encoder may keep dozens of frames. Past this many
/// bytes, or half the device's memory (against which a driver may count them), new blocks are
/// ordinary memory.
const PINNED_BUDGET: u64 = 4 << 30;

pub struct Region {
    start: NonNull<u8>,
    size: usize,
    /// The buffer is mapped at `start`, except while the device has it on loan.
    buffer: Option<Buffer>,
    /// The host and the kernels use the very same bytes, so the buffer is never mapped or lent.
    pub is_coherent: bool,
    /// The memory, unless the driver allocated it. Declared after the buffer that lies over it.
    pages: Option<Pages>,
    loan: Mutex<Loan>,
    /// Declared last, so that `await_release` sees the device in use until the buffer is released.
    device: Device,
}

// SAFETY: `start` is memory that the region owns; `Block` and the executor order access to it.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

/// The device's use of a zero-copy block. A frame that `fps` repeats has several borrowers at once.
#[derive(Default)]
struct Loan {
    borrowers: usize,
    is_unmapped: bool,
    /// The last map or unmap, which the buffer's next use must follow.
    last_change: Option<Event>,
}

impl Region {
    pub(super) fn new(device: &Device, size: usize) -> Result<Self> {
        let (info, pinned_bytes) = (device.info(), &device.shared.blocks.pinned_bytes);
        let budget = PINNED_BUDGET.min(info.memory_bytes / 2);
        let within_budget = |used: usize| Some(used + size).filter(|&total| total as u64 <= budget);
        let is_pinned = !device.is_zero_copy
            && pinned_bytes.fetch_update(Relaxed, Relaxed, within_budget).is_ok();
        let pages = if is_pinned { None } else { Some(Pages::new(size)?) };
        let start = pages.as_ref().map_or(NonNull::dangling(), |pages| pages.start);
        let mut region = Self {
            device: device.clone(),
            start,
            size,
            buffer: None,
            // PoCL's CPU devices run kernels on the host pointer itself. Its maps and unmaps move
            // nothing, yet each is a command that wakes its threads.
            is_coherent: device.is_zero_copy && !info.is_gpu && info.platform == POCL,
            pages,
            loan: Mutex::default(),
        };
        match &region.pages {
            None => region.pin()?,
            Some(pages) if device.is_zero_copy => {
                // SAFETY: the region keeps the pages until the buffer is unmapped and released.
                let buffer = unsafe { device.context().buffer_over(start, pages.size(), true)? };
                match region.is_coherent {
                    true => region.buffer = Some(buffer),
                    false => region.map(buffer)?,
                }
            }
            Some(_) => {}
        }
        Ok(region)
    }

    fn pin(&mut self) -> Result<()> {
        self.map(self.device.context().pinned_buffer(self.size.max(1))?)?;
        // SAFETY: just mapped, and not yet shared.
        unsafe { self.start.write_bytes(0, self.size) };
        Ok(())
    }

    fn map(&mut self, buffer: Buffer) -> Result<()> {
        self.device.clone().run_and_wait(|queue| {
            let (start, mapped) = queue.map(&buffer)?;
            ensure!(self.pages.is_none() || start == self.start, "OpenCL: a mapping has moved");
            (self.start, self.buffer) = (start, Some(buffer));
            Ok(mapped)
        })
    }

    pub fn bytes(&self) -> *mut [u8] {
        std::ptr::slice_from_raw_parts_mut(self.start.as_ptr(), self.size)
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr().get()..self.start.addr().get() + self.size
    }

    pub fn is_pinned(&self) -> bool {
        self.pages.is_none()
    }

    /// The buffer through which kernels use this memory where it lies, between `lend` and `take_back`.
    pub fn shared_buffer(&self) -> Option<&Buffer> {
        self.buffer.as_ref().filter(|_| !self.is_pinned())
    }

    /// Unmaps the memory for the device, and gives the events that its kernels must follow.
    pub fn lend(&self, queue: &Queue) -> Result<Vec<Event>> {
        let mut loan = lock(&self.loan);
        if let Some(buffer) = self.buffer.as_ref().filter(|_| !loan.is_unmapped) {
            loan.last_change =
                Some(queue.unmap(buffer, self.start, loan.last_change.as_slice())?);
            loan.is_unmapped = true;
        }
        loan.borrowers += 1;
        Ok(Vec::from_iter(loan.last_change.clone()))
    }

    /// Ends one loan, whose kernels must have ended. The last borrower maps the memory for the host
    /// again, and gets the event of that.
    pub fn take_back(&self, queue: &Queue) -> Result<Option<Event>> {
        let mut loan = lock(&self.loan);
        loan.borrowers -= 1;
        let Some(buffer) = self.buffer.as_ref().filter(|_| loan.borrowers == 0) else {
            return Ok(None);
        };
        let (_, mapped) = queue.map(buffer)?;
        *loan = Loan { borrowers: 0, is_unmapped: false, last_change: Some(mapped.clone()) };
        Ok(Some(mapped))
    }
}

impl Drop for Region {
    fn drop(&mut self) {
        let (blocks, loan) = (&self.device.shared.blocks, std::mem::take(&mut *lock(&self.loan)));
        lock(&blocks.regions).remove(&self.addresses().start);
        if self.is_pinned() {
            blocks.pinned_bytes.fetch_sub(self.size, Relaxed);
        }
        let Some(buffer) = self.buffer.as_ref().filter(|_| !self.is_coherent) else { return };
        let settled = if loan.is_unmapped {
            // A frame failed half-way, and the block was never mapped again.
            loan.last_change.iter().try_for_each(|event| self.device.wait_for_end(event).map(drop))
        } else {
            self.device
                .run_and_wait(|queue| queue.unmap(buffer, self.start, loan.last_change.as_slice()))
        };
        if settled.is_err() {
            // The driver may yet touch the memory.
            std::mem::forget(self.pages.take());
        }
    }
}
