//! Every OpenCL call: devices, programs, host and device memory, and running a plan. It knows no
//! filter.

mod block;
mod choice;
mod cl;
mod executor;
mod limit;
mod pool;
mod programs;
mod waiting;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use self::block::Block;
pub use self::choice::{DeviceInfo, list};
#[cfg(test)]
pub use self::cl::BUFFERS_MADE;
pub use self::executor::{Executor, HostFrame, InFlight, OutputFrame, Report, Span};
use crate::plan::Dialect;
use crate::sync::lock;

pub type PooledBlock = pool::Lease<Block>;

/// A handle to an open device. Its context lasts as long as the process, and all handles share it.
#[derive(Clone)]
pub struct Device {
    shared: Arc<Shared>,
    dialect: Dialect,
    /// Whether kernels work on frames where they lie in host memory.
    works_in_place: bool,
}

struct Shared {
    info: DeviceInfo,
    context: cl::Context,
    /// For making and freeing memory, apart from any stream's work.
    housekeeping: cl::Queue,
    queues: Mutex<Weak<executor::Queues>>,
    programs: programs::Cache,
    blocks: block::Registry,
    patience: Duration,
    is_lost: AtomicBool,
}

static OPEN: Mutex<Vec<Arc<Shared>>> = Mutex::new(Vec::new());

impl Device {
    /// `wanted` is `gpu`, `cpu`, an index or part of a name. Without it `CLSTREAM_DEVICE` decides,
    /// and without that the best device is taken.
    pub fn open(wanted: Option<&str>) -> Result<Self> {
        let info = choice::choose(wanted)?;
        let dialect = if info.is_gpu { Dialect::Gpu } else { Dialect::Cpu };
        let works_in_place = info.shares_memory;
        let mut open = lock(&OPEN);
        open.retain(|shared| !shared.is_lost.load(Ordering::Relaxed));
        if let Some(shared) = open.iter().find(|shared| shared.info.id == info.id) {
            return Ok(Self { shared: shared.clone(), dialect, works_in_place });
        }
        let failure = format!("cannot open the OpenCL device {}", info.name);
        let shared = Arc::new(Shared::new(info).context(failure)?);
        open.push(shared.clone());
        Ok(Self { shared, dialect, works_in_place })
    }

    pub fn info(&self) -> &DeviceInfo {
        &self.shared.info
    }

    pub fn dialect(&self) -> Dialect {
        self.dialect
    }

    /// The CPU schedule keeps whole rows in private memory, which a GPU has too little of.
    pub fn dialects(&self) -> &'static [Dialect] {
        if self.info().is_gpu { &[Dialect::Gpu] } else { &Dialect::ALL }
    }

    /// This device, running the code meant for another kind. Under `Dialect::Gpu` it also moves
    /// frames as a discrete GPU does.
    pub fn imitating(&self, dialect: Dialect) -> Self {
        let works_in_place =
            self.works_in_place && (dialect != Dialect::Gpu || self.dialect == dialect);
        Self { shared: self.shared.clone(), dialect, works_in_place }
    }

    fn context(&self) -> &cl::Context {
        &self.shared.context
    }

    /// Device memory that holds zeros, so that padding never shows another program's data.
    fn zeroed_buffer(&self, size: usize) -> Result<cl::Buffer> {
        let buffer = self.context().buffer(size)?;
        self.keep_house(|queue| queue.clear(&buffer))?;
        Ok(buffer)
    }

    /// Runs one command apart from the streams' work, and waits for it.
    fn keep_house(&self, command: impl FnOnce(&cl::Queue) -> Result<cl::Event>) -> Result<()> {
        let event = command(&self.shared.housekeeping)?;
        self.shared.housekeeping.flush()?;
        self.wait(&event, false)
    }
}

/// Gives threads that nobody joins a moment to free the last frames. A driver may crash if it is
/// called while the process exits.
pub fn await_release() {
    let deadline = Instant::now() + Duration::from_secs(1);
    let is_in_use = |shared: &Arc<Shared>| Arc::strong_count(shared) > 1;
    while lock(&OPEN).iter().any(is_in_use) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl Shared {
    fn new(info: DeviceInfo) -> Result<Self> {
        let context = cl::Context::new(info.id)?;
        Ok(Self {
            housekeeping: cl::Queue::new(&context, false)?,
            context,
            info,
            queues: Mutex::default(),
            programs: programs::Cache::default(),
            blocks: block::Registry::default(),
            patience: waiting::patience()?,
            is_lost: AtomicBool::new(false),
        })
    }
}
