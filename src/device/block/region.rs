//! The memory behind a block, and its passing between the host and the device.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Result, ensure};

use super::pages::Pages;
use crate::device::Device;
use crate::device::cl::{Buffer, Event, Queue};
use crate::sync::lock;

/// Pinned memory cannot be swapped out, and an encoder may keep dozens of frames. Past this many
/// bytes, blocks are ordinary memory. So they are past half the device's memory, against which a
/// driver may count them.
const PINNED_BUDGET: u64 = 4 << 30;

pub struct Region {
    start: NonNull<u8>,
    size: usize,
    /// Mapped at `start`, except while the device has it on loan.
    buffer: Option<Buffer>,
    /// The memory, unless the driver allocated it. Declared after the buffer that lies over it.
    pages: Option<Pages>,
    loan: Mutex<Loan>,
    /// Declared last, for `await_release`.
    device: Device,
}

// SAFETY: `start` is memory that the region owns; `Block` and the executor order access to it.
unsafe impl Send for Region {}
// SAFETY: as above.
unsafe impl Sync for Region {}

/// Streams behind a tee borrow one block together.
#[derive(Default)]
struct Loan {
    borrowers: usize,
    is_unmapped: bool,
    /// What the next use of the buffer, or the next change of its mapping, must follow.
    after: Vec<Event>,
}

impl Region {
    pub(super) fn new(device: &Device, size: usize) -> Result<Self> {
        let pinned_bytes = &device.shared.blocks.pinned_bytes;
        let budget = PINNED_BUDGET.min(device.info().memory_bytes / 2);
        let within_budget = |used: usize| Some(used + size).filter(|&total| total as u64 <= budget);
        let is_pinned = !device.works_in_place
            && pinned_bytes.fetch_update(Relaxed, Relaxed, within_budget).is_ok();
        let pages = if is_pinned { None } else { Some(Pages::new(size)?) };
        let start = pages.as_ref().map_or(NonNull::dangling(), |pages| pages.start);
        let mut region = Self {
            device: device.clone(),
            start,
            size,
            buffer: None,
            pages,
            loan: Mutex::default(),
        };
        match &region.pages {
            None => region.pin()?,
            Some(pages) if device.works_in_place => {
                // SAFETY: the region keeps the pages until the buffer is unmapped and released.
                let buffer = unsafe { device.context().buffer_over(start, pages.size(), true)? };
                region.map(buffer)?;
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
        self.device.clone().keep_house(|queue| {
            let (start, mapped) = queue.map(&buffer, &[])?;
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

    /// Hands the memory to the device, and gives the events that its kernels must follow.
    pub fn lend(&self, queue: &Queue) -> Result<Vec<Event>> {
        let mut loan = lock(&self.loan);
        if let Some(buffer) = self.buffer.as_ref().filter(|_| !loan.is_unmapped) {
            loan.after = vec![queue.unmap(buffer, self.start, &loan.after)?];
            loan.is_unmapped = true;
            queue.flush()?;
        }
        loan.borrowers += 1;
        Ok(loan.after.clone())
    }

    /// Returns the memory to the host after `last_use`, once its last borrower says so. Gives the
    /// event of that.
    pub fn take_back(&self, queue: &Queue, last_use: &Event) -> Result<Option<Event>> {
        let mut loan = lock(&self.loan);
        loan.borrowers -= 1;
        loan.after.push(last_use.clone());
        let Some(buffer) = self.buffer.as_ref().filter(|_| loan.borrowers == 0) else {
            return Ok(None);
        };
        let (_, mapped) = queue.map(buffer, &loan.after)?;
        *loan = Loan { borrowers: 0, is_unmapped: false, after: vec![mapped.clone()] };
        queue.flush()?;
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
        let Some(buffer) = &self.buffer else { return };
        let settled = if loan.is_unmapped {
            // A frame failed half-way, and its loan was never returned.
            loan.after.iter().try_for_each(|event| self.device.wait_for_end(event).map(drop))
        } else {
            self.device.keep_house(|queue| queue.unmap(buffer, self.start, &loan.after))
        };
        if settled.is_err() {
            // The driver may yet touch the memory.
            std::mem::forget(self.pages.take());
        }
    }
}
