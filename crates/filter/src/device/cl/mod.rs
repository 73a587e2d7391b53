//! The part of OpenCL 1.2 that we use, on top of opencl3: calls whose errors explain themselves,
//! and objects that survive a lost device.

mod call;
mod context;
mod event;
mod loader;
mod memory;
mod owned;
mod platform;
mod program;
mod queue;

pub use self::context::Context;
pub use self::event::{Event, EventTimes, Status};
pub use self::loader::{loader_path, use_preloaded_runtime};
#[cfg(test)]
pub use self::memory::BUFFERS_MADE;
pub use self::memory::{Buffer, BufferView, Image2d};
pub use self::platform::{
    DeviceProperties, NVIDIA, OCLGRIND, POCL, RUSTICL, Survey, Unusable, survey,
};
pub use self::program::{CompileError, CompiledKernel, CompiledProgram};
pub use self::queue::Queue;
