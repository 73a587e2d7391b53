//! The highest frame rate that any filter could have on a device: upload, a trivial kernel, and download.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::queues::Queues;
use super::work::Work;
use super::{Block, Device, cl};
use crate::plan::{KernelSource, Program};

const SOURCE: KernelSource = KernelSource::File("transfer_limit.cl");
const BYTES_PER_ITEM: usize = 16;
const GROUP: usize = 256;
const WARM_UP: Duration = Duration::from_millis(50);
const MEASUREMENT: Duration = Duration::from_millis(250);

pub struct TransferLimit {
    pub fps: f64,
    /// A frame's time when it is alone on the device.
    pub round_trip_ms: f64,
}

/// One frame's memory: the input first, then the output.
struct FrameSlot {
    host: [Block; 2],
    device: [cl::Buffer; 2],
}

struct Probe<'a> {
    device: &'a Device,
    queues: Arc<Queues>,
    kernel: cl::CompiledKernel,
    sizes: [usize; 2],
}

impl Device {
    /// Measures frames of these sizes, `depth` at a time. A device that shares the host's memory
    /// transfers nothing, so its limit is that of reading and writing each frame once.
    pub fn transfer_limit(
        &self,
        bytes_in: usize,
        bytes_out: usize,
        depth: usize,
    ) -> Result<TransferLimit> {
        let kernel = self.compile(&Program::built_in(&SOURCE, 8))?.kernel("negate")?;
        let sizes = [bytes_in, bytes_out].map(|size| size.next_multiple_of(BYTES_PER_ITEM));
        let mut probe = Probe { device: self, queues: self.queues(false)?, kernel, sizes };
        let slots = (0..depth.max(1)).map(|_| probe.slot()).collect::<Result<Vec<_>>>()?;
        probe.rate(&slots, WARM_UP)?;
        let fps = probe.rate(&slots, MEASUREMENT)?;
        Ok(TransferLimit { fps, round_trip_ms: 1e3 / probe.rate(&slots[..1], MEASUREMENT)? })
    }
}

impl Probe<'_> {
    fn slot(&self) -> Result<Arc<FrameSlot>> {
        let [host_in, host_out] = self.sizes.map(|size| self.device.block(size));
        let [device_in, device_out] = self.sizes.map(|size| self.device.zeroed_buffer(size));
        Ok(Arc::new(FrameSlot { host: [host_in?, host_out?], device: [device_in?, device_out?] }))
    }

    fn rate(&mut self, slots: &[Arc<FrameSlot>], time: Duration) -> Result<f64> {
        let (start, mut frames) = (Instant::now(), 0);
        let mut in_flight = VecDeque::new();
        while start.elapsed() < time {
            in_flight.push_back(self.send(&slots[frames % slots.len()])?);
            frames += 1;
            if in_flight.len() == slots.len() {
                in_flight.pop_front().map(|work| work.wait()).transpose()?;
            }
        }
        in_flight.iter().try_for_each(Work::wait)?;
        Ok(frames as f64 / start.elapsed().as_secs_f64())
    }

    fn send(&mut self, slot: &Arc<FrameSlot>) -> Result<Work> {
        let (queues, transfers) = (&self.queues, !self.device.is_zero_copy);
        let mut work = Work::new(self.device, queues);
        work.keep(slot.clone());
        let mut uploaded = Vec::new();
        if transfers {
            // SAFETY: `work` keeps the slot, which nothing else uses meanwhile.
            let written = unsafe { queues.upload.write(&slot.device[0], slot.host[0].0.bytes())? };
            uploaded.push(work.record(written));
            queues.upload.flush()?;
        }

        let items = self.sizes[0].min(self.sizes[1]) / BYTES_PER_ITEM;
        let group = GROUP.min(self.kernel.max_group_size);
        self.kernel.set_buffer(0, &slot.device[1])?;
        self.kernel.set_buffer(1, &slot.device[0])?;
        self.kernel.set_value(2, &(items as u32).to_ne_bytes())?;
        let global = [items.next_multiple_of(group), 1];
        // SAFETY: the kernel stays within `items`, which both buffers hold.
        let launched =
            unsafe { queues.compute.launch(&self.kernel, global, Some([group, 1]), &uploaded)? };
        let computed = [work.record(launched)];
        queues.compute.flush()?;

        if transfers {
            // SAFETY: as for the upload.
            work.record(unsafe {
                queues.download.read(slot.host[1].0.bytes(), (&slot.device[1], 0), &computed)?
            });
            queues.download.flush()?;
        }
        Ok(work)
    }
}
