//! Fits a pass to the work-group size and the local memory that a device allows its kernel.

use std::sync::Arc;

use anyhow::{Result, ensure};

use super::Device;
use super::cl::{CompileError, CompiledKernel};
use super::programs::BuiltProgram;
use crate::plan::{Pass, WorkSize};

/// Every kernel fits this much local memory at its full group size. OpenCL 1.2 promises it, except
/// in the embedded profile.
const STANDARD_LOCAL_BYTES: u64 = 32 << 10;

pub(super) struct FittedPass {
    pub kernel: CompiledKernel,
    pub size: WorkSize,
    program: Arc<BuiltProgram>,
    /// The limit on the group size that the program was built for.
    max_items: usize,
}

impl Device {
    /// A kernel's own limits are known only once it is built, so this builds it for ever smaller
    /// groups until it fits. Its local memory shrinks with its group.
    pub(super) fn fit(&self, pass: &Pass) -> Result<FittedPass> {
        let (info, schedule) = (self.info(), self.dialect.schedule());
        let mut max_items = info.max_group_size;
        loop {
            let size = pass.work_size(schedule, max_items);
            let items = size.group_items();
            let program = match self.compile(&pass.program_for(schedule, max_items)) {
                // Some compilers refuse a kernel whose local arrays are too large.
                Err(error)
                    if error.is::<CompileError>()
                        && pass.depends_on_group_size()
                        && items > 1
                        && self.has_little_local_memory() =>
                {
                    max_items = items / 2;
                    continue;
                }
                outcome => outcome?,
            };
            let kernel = program.kernel(&pass.entry)?;
            if items <= kernel.max_group_size
                && kernel.local_memory_bytes <= info.local_memory_bytes
            {
                return Ok(FittedPass { kernel, size, program, max_items });
            }
            ensure!(
                items > 1,
                "its kernel needs {} bytes of local memory, and the device has {}. Use another --device",
                kernel.local_memory_bytes,
                info.local_memory_bytes
            );
            max_items = kernel.max_group_size.min(items / 2);
        }
    }

    fn has_little_local_memory(&self) -> bool {
        self.info().local_memory_bytes < STANDARD_LOCAL_BYTES
    }

    /// The whole text that this device's compiler is given for a pass.
    pub fn program_text(&self, pass: &Pass) -> Result<String> {
        let max_items = self.fit(pass)?.max_items;
        Ok(pass.program_for(self.dialect.schedule(), max_items).text(self.dialect))
    }

    /// The type of each parameter of a pass's kernel, such as `int4` or `float*`.
    pub fn parameter_types(&self, pass: &Pass) -> Result<Vec<String>> {
        self.fit(pass)?.program.parameter_types(&pass.entry)
    }
}
