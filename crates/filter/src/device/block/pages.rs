//! Ordinary memory, in whole zeroed pages.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::NonNull;

use anyhow::{Context, Result};

const PAGE: usize = 4096;
const HUGE_PAGE: usize = 2 << 20;

pub(super) struct Pages {
    pub start: NonNull<u8>,
    layout: Layout,
}

impl Pages {
    pub fn new(size: usize) -> Result<Self> {
        let alignment = if size >= HUGE_PAGE { HUGE_PAGE } else { PAGE };
        let layout = Layout::from_size_align(size.max(1).next_multiple_of(PAGE), alignment)?;
        // SAFETY: the size is not zero.
        let start = NonNull::new(unsafe { alloc(layout) })
            .with_context(|| format!("there is no memory for a frame of {size} bytes"))?;
        // SAFETY: the range is the new allocation. The advice is only a hint, so may fail.
        unsafe {
            #[cfg(target_os = "linux")]
            libc::madvise(start.as_ptr().cast(), layout.size(), libc::MADV_HUGEPAGE);
            start.write_bytes(0, layout.size());
        }
        Ok(Self { start, layout })
    }

    pub fn size(&self) -> usize {
        self.layout.size()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: allocated with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) };
    }
}
