//! Copies a frame from foreign memory into a block, on several threads.

use std::sync::LazyLock;

use anyhow::{Result, anyhow};
use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::inlet::Rows;
use crate::format::{Layout, VideoInfo};

/// One thread copies about a quarter of what the bus carries.
const MOST_THREADS: usize = 8;

/// Less than this is not worth waking a thread for.
const BYTES_PER_TASK: usize = 256 << 10;

static THREADS: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let name = |index| format!("clstream-copy{index}");
    ThreadPoolBuilder::new().num_threads(cores.min(MOST_THREADS)).thread_name(name).build()
});

struct Task<'a> {
    to: &'a mut [u8],
    stride: usize,
    from: Rows<'a>,
    row_bytes: usize,
}

pub fn copy_frame(
    block: &mut [u8],
    layout: &Layout,
    info: &VideoInfo,
    planes: &[Rows],
) -> Result<()> {
    let mut tasks = Vec::new();
    let mut rest = block;
    for (plane, (rows, place)) in planes.iter().zip(&layout.planes).enumerate() {
        let (stride, row_bytes) = (place.stride, info.row_bytes(plane));
        let target;
        (target, rest) = rest.split_at_mut(stride * info.plane_size(plane).1);
        let rows_per_task = BYTES_PER_TASK.div_ceil(stride);
        let parts = target
            .chunks_mut(stride * rows_per_task)
            .zip(rows.bytes.chunks(rows.stride * rows_per_task));
        tasks.extend(parts.map(|(to, bytes)| Task {
            to,
            stride,
            from: Rows { bytes, ..*rows },
            row_bytes,
        }));
    }
    if layout.size <= 2 * BYTES_PER_TASK {
        tasks.into_iter().for_each(Task::run);
    } else {
        let threads =
            THREADS.as_ref().map_err(|error| anyhow!("cannot start copying threads: {error}"))?;
        threads.install(|| tasks.into_par_iter().for_each(Task::run));
    }
    Ok(())
}

impl Task<'_> {
    fn run(self) {
        let Self { to, stride, from, row_bytes } = self;
        if stride == from.stride {
            return to[..from.bytes.len()].copy_from_slice(from.bytes);
        }
        for (to, from) in to.chunks_mut(stride).zip(from.bytes.chunks(from.stride)) {
            to[..row_bytes].copy_from_slice(&from[..row_bytes]);
        }
    }
}
