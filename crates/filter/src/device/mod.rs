//! Every OpenCL call: devices, programs, host and device memory, and running a plan. It knows no
//! filter.

mod binary_cache;
mod block;
mod choice;
mod cl;
mod executor;
mod fitting;
mod limit;
mod missing;
mod pool;
mod programs;
mod queues;
mod surface;
mod waiting;
mod work;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};

pub use self::block::Block;
pub use self::choice::{DeviceInfo, list};
#[cfg(test)]
pub use self::cl::BUFFERS_MADE;
use self::cl::RUSTICL;
pub use self::cl::{Buffer, EventTimes, use_preloaded_runtime};
pub use self::executor::{
    Demand, Executor, HostFrame, InFlight, OutputFrame, Report, Scratch, Tag,
};
pub use self::pool::{Lease, Pool};
use self::queues::Queues;
pub use self::surface::{DeviceBytes, Surface, Surfaces};
pub use self::waiting::{has_hung, timeout};
pub use self::work::Span;
use crate::plan::{Dialect, Plan, Program};
use crate::sync::lock;

type PooledBlock = Lease<Block>;

/// A handle to an open device. Its context lasts as long as the process, and all handles share it.
#[derive(Clone)]
pub struct Device {
    shared: Arc<OpenDevice>,
    dialect: Dialect,
    /// Whether kernels work directly on frames in host memory, with no transfer.
    is_zero_copy: bool,
}

struct OpenDevice {
    info: DeviceInfo,
    context: cl::Context,
    /// The queue for making and freeing memory, apart from any stream's work.
    memory_queue: cl::Queue,
    queues: Mutex<Weak<Queues>>,
    programs: programs::Programs,
    blocks: block::Registry,
    timeout: Duration,
    is_lost: AtomicBool,
}

/// Intel's PCI vendor ID.
const INTEL: u32 = 0x8086;

static OPEN: Mutex<Vec<Arc<OpenDevice>>> = Mutex::new(Vec::new());

impl Device {
    /// `wanted` is `gpu`, `cpu`, an index or part of a name. Without it `CLSTREAM_DEVICE` decides,
    /// and without that the best device is taken.
    pub fn open(wanted: Option<&str>) -> Result<Self> {
        let info = choice::choose(wanted)?;
        // Mesa runs kernels on a CPU as it runs shaders. It takes minutes to compile the CPU
        // schedule, and gets some of it wrong.
        let dialect =
            if info.is_gpu || info.platform == RUSTICL { Dialect::Gpu } else { Dialect::Cpu };
        // Other GPUs that share the host's memory, such as Arm's, may copy a buffer at each map.
        let is_zero_copy = info.shares_memory && (!info.is_gpu || info.vendor_id == INTEL);
        let mut open = lock(&OPEN);
        open.retain(|shared| !shared.is_lost.load(Ordering::Relaxed));
        if let Some(shared) = open.iter().find(|shared| shared.info.device.id() == info.device.id())
        {
            return Ok(Self { shared: shared.clone(), dialect, is_zero_copy });
        }
        let failure = format!("cannot open the OpenCL device {}", info.name);
        let shared = Arc::new(OpenDevice::new(info).context(failure)?);
        open.push(shared.clone());
        Ok(Self { shared, dialect, is_zero_copy })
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

    /// Returns a handle on which this device runs another dialect's kernels, for testing. Under `Dialect::Gpu` it also moves
    /// frames as a discrete GPU does.
    pub fn imitating(&self, dialect: Dialect) -> Self {
        let is_zero_copy =
            self.is_zero_copy && (dialect != Dialect::Gpu || self.dialect == dialect);
        Self { shared: self.shared.clone(), dialect, is_zero_copy }
    }

    fn context(&self) -> &cl::Context {
        &self.shared.context
    }

    fn compile(&self, program: &Program) -> Result<Arc<programs::BuiltProgram>> {
        self.shared.programs.get((self.context(), self.info()), program, self.dialect)
    }

    /// The compiler's warnings about the users' kernels of a lowered plan. A kernel that does not
    /// compile has none, and is reported by the executor.
    pub fn compiler_warnings(&self, plan: &Plan) -> Vec<String> {
        let mut warnings = Vec::new();
        for built in plan.users_programs().flat_map(|program| self.compile(program)) {
            for warning in &built.warnings {
                if !warnings.contains(warning) {
                    warnings.push(warning.clone());
                }
            }
        }
        warnings
    }

    /// The queues for a stream. The streams on a discrete device share one set: with a set each,
    /// eight streams on NVIDIA's driver get two thirds of the rate.
    fn queues(&self, profiling: bool) -> Result<Arc<Queues>> {
        let make = || Queues::new(self.context(), profiling).map(Arc::new);
        if profiling || self.info().shares_memory {
            return make();
        }
        let mut shared = lock(&self.shared.queues);
        let queues = shared.upgrade().map_or_else(make, Ok)?;
        *shared = Arc::downgrade(&queues);
        Ok(queues)
    }

    /// Device memory that holds zeros, so that padding never shows another program's data.
    fn zeroed_buffer(&self, size: usize) -> Result<cl::Buffer> {
        let buffer = self.context().buffer(size)?;
        self.run_and_wait(|queue| queue.clear(&buffer))?;
        Ok(buffer)
    }

    /// Runs one command apart from the streams' work, and waits for it.
    fn run_and_wait(&self, command: impl FnOnce(&cl::Queue) -> Result<cl::Event>) -> Result<()> {
        let event = command(&self.shared.memory_queue)?;
        self.shared.memory_queue.flush()?;
        self.wait(&event, false)
    }
}

/// Gives threads that nobody joins a moment to free the last frames. A driver may crash if it is
/// called while the process exits.
pub fn await_release() {
    let deadline = Instant::now() + Duration::from_secs(1);
    let is_in_use = |shared: &Arc<OpenDevice>| Arc::strong_count(shared) > 1;
    while lock(&OPEN).iter().any(is_in_use) && Instant::now() < deadline {
        std::thread::sleep(Duration::from_millis(1));
    }
}

impl OpenDevice {
    fn new(info: DeviceInfo) -> Result<Self> {
        let context = cl::Context::new(info.device)?;
        Ok(Self {
            memory_queue: cl::Queue::new(&context, false)?,
            context,
            info,
            queues: Mutex::default(),
            programs: programs::Programs::default(),
            blocks: block::Registry::default(),
            timeout: waiting::timeout()?,
            is_lost: AtomicBool::new(false),
        })
    }
}
