//! The most that any filter could reach on a device: upload, a trivial kernel, and download.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;

use super::executor::{Queues, Work};
use super::{Block, Device, cl};

const SOURCE: &str = include_str!("../../kernels/transfer_limit.cl");
const BYTES_PER_ITEM: usize = 16;
const GROUP: usize = 256;
const WARM_UP: Duration = Duration::from_millis(50);
const MEASUREMENT: Duration = Duration::from_millis(250);

pub struct TransferLimit {
    pub fps: f64,
    /// With one frame on the device.
    pub round_trip_ms: f64,
}

/// One frame's memory, in and out.
struct Slot {
    host: [Block; 2],
    device: [cl::Buffer; 2],
}

struct Probe<'a> {
    device: &'a Device,
    queues: Arc<Queues>,
    kernel: cl::Kernel,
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
        let kernel = cl::Program::build(self.context(), SOURCE, false)?.kernel("negate")?;
        let sizes = [bytes_in, bytes_out].map(|size| size.next_multiple_of(BYTES_PER_ITEM));
        let mut probe = Probe { device: self, queues: Queues::new(self, false)?, kernel, sizes };
        let slots = (0..depth.max(1)).map(|_| probe.slot()).collect::<Result<Vec<_>>>()?;
        probe.rate(&slots, WARM_UP)?;
        let fps = probe.rate(&slots, MEASUREMENT)?;
        Ok(TransferLimit { fps, round_trip_ms: 1e3 / probe.rate(&slots[..1], MEASUREMENT)? })
    }
}

impl Probe<'_> {
    fn slot(&self) -> Result<Arc<Slot>> {
        let [host_in, host_out] = self.sizes.map(|size| self.device.block(size));
        let [device_in, device_out] = self.sizes.map(|size| self.device.zeroed_buffer(size));
        Ok(Arc::new(Slot { host: [host_in?, host_out?], device: [device_in?, device_out?] }))
    }

    fn rate(&mut self, slots: &[Arc<Slot>], time: Duration) -> Result<f64> {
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

    fn send(&mut self, slot: &Arc<Slot>) -> Result<Work> {
        let (queues, transfers) = (&self.queues, !self.device.works_in_place);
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
        let group = GROUP.min(self.kernel.largest_group);
        self.kernel.set_buffer(0, &slot.device[1])?;
        self.kernel.set_buffer(1, &slot.device[0])?;
        self.kernel.set_value(2, &(items as u32).to_ne_bytes())?;
        let sizes = ([items.next_multiple_of(group), 1], [group, 1]);
        // SAFETY: the kernel stays within `items`, which both buffers hold.
        let launched = unsafe {
            queues.compute.launch(&self.kernel, (sizes.0, Some(sizes.1)), &uploaded, true)?
        };
        let computed: Vec<_> = launched.into_iter().map(|event| work.record(event)).collect();
        queues.compute.flush()?;

        if transfers {
            // SAFETY: as for the upload.
            work.record(unsafe {
                queues.download.read(slot.host[1].0.bytes(), &slot.device[1], &computed)?
            });
            queues.download.flush()?;
        }
        Ok(work)
    }
}
