//! Copies a frame from foreign memory into a block, on several threads.

use std::sync::{LazyLock, Mutex};

use anyhow::{Result, anyhow};
use rayon::{ThreadPool, ThreadPoolBuildError, ThreadPoolBuilder};

use super::host_frame::HostPlane;
use crate::format::{Layout, VideoInfo};
use crate::sync::{CORES, lock};

/// One server core copies about a tenth of what the bus carries, so more threads gain nothing.
const MAX_HELPERS: usize = 11;

/// Tasks are small enough to share a frame out evenly between threads that wake at different times.
const BYTES_PER_TASK: usize = 128 << 10;

/// A smaller frame is copied before a thread would wake.
const BYTES_WORTH_SHARING: usize = 512 << 10;

static HELPERS: LazyLock<Result<ThreadPool, ThreadPoolBuildError>> = LazyLock::new(|| {
    let name = |index| format!("clstream-copy{index}");
    ThreadPoolBuilder::new()
        .num_threads((*CORES - 1).clamp(1, MAX_HELPERS))
        .thread_name(name)
        .build()
});

struct Task<'a> {
    to: &'a mut [u8],
    stride: usize,
    from: HostPlane<'a>,
    row_bytes: usize,
}

pub fn copy_frame(
    block: &mut [u8],
    layout: &Layout,
    info: &VideoInfo,
    planes: &[HostPlane],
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
            from: HostPlane { bytes, ..*rows },
            row_bytes,
        }));
    }
    if layout.size < BYTES_WORTH_SHARING {
        tasks.into_iter().for_each(Task::run);
        return Ok(());
    }
    // A broadcast wakes all helpers at once, whereas a parallel iterator wakes one after another.
    let helpers =
        HELPERS.as_ref().map_err(|error| anyhow!("cannot start copying threads: {error}"))?;
    let tasks = Mutex::new(tasks.into_iter());
    let work = || std::iter::from_fn(|| lock(&tasks).next()).for_each(Task::run);
    helpers.in_place_scope(|scope| {
        scope.spawn_broadcast(|_, _| work());
        work();
    });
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
