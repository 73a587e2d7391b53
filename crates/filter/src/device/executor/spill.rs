//! A temporary file for the frames that wait between sections, when there are many.

use std::fs::File;
use std::io::{Seek, Write};
use std::os::unix::fs::FileExt;
use std::sync::{Arc, Weak};

use anyhow::{Context, Result};

use super::frame::DeviceFrame;
use crate::device::Device;
use crate::device::cl::Event;

/// The bytes of waiting frames that stay on the device.
pub fn threshold(device: &Device) -> usize {
    (device.info().memory_bytes / 32) as usize
}

/// The file lasts as long as any frame in it.
#[derive(Default)]
pub struct Spill(Weak<File>);

pub struct SpilledFrame {
    file: Arc<File>,
    offset: u64,
    size: usize,
}

impl Spill {
    /// Takes a frame that has a buffer to itself, once it is `computed`.
    pub fn write(
        &mut self,
        device: &Device,
        frame: &DeviceFrame,
        computed: &Event,
    ) -> Result<SpilledFrame> {
        let buffer = frame.place(0).buffer;
        let mut bytes = vec![0; buffer.size];
        device.wait(computed, false)?;
        // SAFETY: the bytes outlast the wait.
        device.run_and_wait(|queue| unsafe { queue.read(&raw mut *bytes, (buffer, 0), &[]) })?;
        self.append(&bytes).with_context(|| {
            format!(
                "cannot keep the frames that wait in {}: set TMPDIR to a folder with more room",
                std::env::temp_dir().display()
            )
        })
    }

    fn append(&mut self, bytes: &[u8]) -> Result<SpilledFrame> {
        let mut file = self.0.upgrade().map_or_else(|| tempfile::tempfile().map(Arc::new), Ok)?;
        self.0 = Arc::downgrade(&file);
        let offset = file.stream_position()?;
        file.write_all(bytes)?;
        Ok(SpilledFrame { file, offset, size: bytes.len() })
    }
}

impl SpilledFrame {
    pub fn read(&self) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.size];
        self.file
            .read_exact_at(&mut bytes, self.offset)
            .context("cannot read a frame that has waited")?;
        Ok(bytes)
    }
}
