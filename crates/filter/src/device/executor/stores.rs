//! Device memory for a plan's stores, with scratch planes sharing it along the chain.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::frame::DeviceFrame;
use crate::device::Device;
use crate::device::cl::{Buffer, BufferView};
use crate::device::queues::Queues;
use crate::device::work::Work;
use crate::format::{Layout, PlaneLayout};
use crate::plan::{Action, AnyMemory, Plan, Port, Position, Storage, Store};

/// The frames on the device at once, at the default depth.
const FRAMES_IN_FLIGHT: usize = 2;

pub struct Stores {
    buffers: Vec<Arc<Buffer>>,
    pub scratch: Scratch,
    /// For each scratch or constant store in use, its buffer's index and its stride.
    assigned: HashMap<usize, (usize, usize)>,
    pub states: Vec<StateBuffers>,
}

/// An executor's scratch buffers. Its successor may use them too, since both work on one queue, in order.
#[derive(Clone, Default)]
pub struct Scratch(Vec<Arc<Buffer>>);

pub struct StateBuffers {
    pub previous: Buffer,
    pub next: Buffer,
    pub is_fresh: bool,
    /// What a detector remembers on the host.
    pub memory: AnyMemory,
}

/// The frames of one run of a section.
pub struct SectionFrames {
    /// A frame for each slot.
    pub inputs: Vec<DeviceFrame>,
    /// A frame for each outlet.
    pub outputs: Vec<DeviceFrame>,
}

impl Stores {
    /// `plan` must have been lowered.
    pub fn new(
        device: &Device,
        queues: &Arc<Queues>,
        plan: &Plan,
        outputs: &[Layout],
        Scratch(mut spare): Scratch,
    ) -> Result<Self> {
        let (sizes, assigned) = assign(plan);
        check_fit(device, plan, &sizes, outputs)?;
        let (mut buffers, mut scratch) = (Vec::new(), Vec::new());
        for (index, &size) in sizes.iter().enumerate() {
            let is_scratch = assigned.iter().any(|(&store, &(buffer, _))| {
                buffer == index && plan.stores[store].storage == Storage::Scratch
            });
            let buffer = match spare.iter().position(|it| is_scratch && it.size == size) {
                Some(found) => spare.swap_remove(found),
                None => device.zeroed_buffer(size)?.into(),
            };
            scratch.extend(is_scratch.then(|| buffer.clone()));
            buffers.push(buffer);
        }

        let mut work = Work::new(device, queues);
        for (&store, &(buffer, _)) in &assigned {
            if let Storage::Constant(bytes) = &plan.stores[store].storage {
                work.keep(bytes.clone());
                // SAFETY: `work` keeps the bytes.
                work.record(unsafe { queues.upload.write(&buffers[buffer], &raw const **bytes)? });
            }
        }
        queues.upload.flush()?;
        work.finish()?;

        let states = state_stores(plan).map(|store| {
            let [previous, next] = [(); 2].map(|()| device.zeroed_buffer(size(store)));
            Ok(StateBuffers {
                previous: previous?,
                next: next?,
                is_fresh: true,
                memory: AnyMemory::default(),
            })
        });
        Ok(Self {
            buffers,
            scratch: Scratch(scratch),
            assigned,
            states: states.collect::<Result<_>>()?,
        })
    }

    pub fn place<'a>(
        &'a self,
        index: usize,
        store: &Store,
        frames: &'a SectionFrames,
    ) -> BufferView<'a> {
        let (buffer, stride) = match store.storage {
            Storage::Input { slot, plane } => return frames.inputs[slot].place(plane),
            Storage::Output { outlet, plane } => return frames.outputs[outlet].place(plane),
            Storage::State { slot, position: Position::Previous } => {
                (&self.states[slot].previous, stride(store))
            }
            Storage::State { slot, .. } => (&self.states[slot].next, stride(store)),
            Storage::Scratch | Storage::Constant(_) => {
                let (buffer, stride) = self.assigned[&index];
                (&*self.buffers[buffer], stride)
            }
        };
        BufferView { buffer, offset: 0, stride }
    }
}

/// The layout of a frame that passes from one section to the next.
pub fn layout_of(plan: &Plan, stores: &[usize]) -> Layout {
    let mut end = 0;
    let planes = stores.iter().map(|&store| {
        let offset = end;
        end += size(&plan.stores[store]);
        PlaneLayout { offset, stride: stride(&plan.stores[store]) }
    });
    Layout { planes: planes.collect(), size: end }
}

/// A stride is whole cache lines, but no multiple of 1024, at which a column's samples would all
/// fall into a few cache sets.
fn stride(store: &Store) -> usize {
    if let Storage::Constant(_) = store.storage {
        return store.row_bytes();
    }
    let stride = store.row_bytes().next_multiple_of(64);
    if stride.is_multiple_of(1024) { stride + 64 } else { stride }
}

fn size(store: &Store) -> usize {
    stride(store) * store.height
}

fn state_stores(plan: &Plan) -> impl Iterator<Item = &Store> {
    plan.stores
        .iter()
        .filter(|store| matches!(store.storage, Storage::State { position: Position::Next, .. }))
}

/// The sizes of the buffers needed, and each store's buffer and stride.
fn assign(plan: &Plan) -> (Vec<usize>, HashMap<usize, (usize, usize)>) {
    let actions = plan.steps().map(|step| &step.action);
    let touched = |action: &Action| [action.reads(), action.writes()].concat();
    let uses: Vec<(usize, usize)> = (actions.map(touched).enumerate())
        .flat_map(|(step, planes)| planes.into_iter().map(move |plane| (plane.store, step)))
        .collect();
    let last_use: HashMap<usize, usize> = uses.iter().copied().collect();

    let (mut sizes, mut busy_until) = (Vec::<usize>::new(), Vec::new());
    let mut assigned = HashMap::new();
    for (index, step) in uses {
        let store = &plan.stores[index];
        let is_scratch = store.storage == Storage::Scratch;
        if assigned.contains_key(&index)
            || !is_scratch && !matches!(store.storage, Storage::Constant(_))
        {
            continue;
        }
        let free = (0..sizes.len()).filter(|&buffer| is_scratch && busy_until[buffer] < step);
        let buffer = free.min_by_key(|&buffer| {
            (sizes[buffer] < size(store), sizes[buffer].abs_diff(size(store)))
        });
        let buffer = buffer.unwrap_or_else(|| {
            sizes.push(0);
            busy_until.push(0);
            sizes.len() - 1
        });
        sizes[buffer] = sizes[buffer].max(size(store));
        busy_until[buffer] = if is_scratch { last_use[&index] } else { usize::MAX };
        assigned.insert(index, (buffer, stride(store)));
    }
    (sizes, assigned)
}

/// The limit for the frames that wait in a graph or that its filters store.
fn max_stored_bytes(device: &Device) -> usize {
    (device.info().memory_bytes / 2) as usize
}

fn mib(bytes: usize) -> usize {
    bytes.div_ceil(1 << 20)
}

pub fn check_waiting(device: &Device, bytes: usize) -> Result<()> {
    ensure!(
        bytes <= max_stored_bytes(device),
        "the frames that wait in the graph are past the limit of {} MiB, half the memory of {}. \
         Put `trim` or `scale` before a filter that stores frames, and give an input twice with -i \
         if its branches are needed at different times",
        mib(max_stored_bytes(device)),
        device.info().name
    );
    Ok(())
}

/// Returns the size of each frame that the paces are known to store.
fn stored_frames(device: &Device, plan: &Plan) -> Result<Vec<usize>> {
    let (mut sizes, mut total) = (Vec::new(), 0usize);
    for (index, pace) in plan.paces.iter().enumerate() {
        let mut readers =
            plan.sections.iter().filter(|it| plan.is_downstream(it.source, Port::Pace(index)));
        let Some(slot) = readers.next().and_then(|section| section.slots.first()) else { continue };
        let size = layout_of(plan, &slot.stores).size;
        total = total.saturating_add(size.saturating_mul(pace.stores));
        ensure!(
            total <= max_stored_bytes(device),
            "{} would store {} frames, which takes {} MiB. The limit is {} MiB, half the memory of {}: \
             put `trim` or `scale` before it",
            pace.owner,
            pace.stores,
            mib(total),
            mib(max_stored_bytes(device)),
            device.info().name
        );
        sizes.extend([size].repeat(pace.stores));
    }
    Ok(sizes)
}

fn check_fit(device: &Device, plan: &Plan, buffers: &[usize], outputs: &[Layout]) -> Result<()> {
    let inputs = plan.inputs.values().map(|input| Layout::aligned(&input.info, 4).size);
    let between = plan.sections.iter().flat_map(|it| &it.outlets).filter(|it| it.output.is_none());
    let between = between.map(|outlet| layout_of(plan, &outlet.stores).size);
    let frames = inputs.chain(between).chain(outputs.iter().map(|output| output.size));
    let mut sizes = [buffers, &stored_frames(device, plan)?].concat();
    sizes.extend(state_stores(plan).flat_map(|store| [size(store); 2]));
    sizes.extend(frames.flat_map(|size| [size; FRAMES_IN_FLIGHT]));
    let (total, largest) =
        (sizes.iter().sum::<usize>() as u64, sizes.iter().copied().max().unwrap_or(0) as u64);
    let info = device.info();
    // Kernels compute offsets in an `int`.
    let largest_allowed = info.max_buffer_bytes.min(i32::MAX as u64);
    let mib = |bytes: u64| mib(bytes as usize);
    ensure!(
        total <= info.memory_bytes && largest <= largest_allowed,
        "this chain on {} frames needs {} MiB of device memory, {} MiB of it in one piece, but {} has {} MiB \
         and allows {} MiB in one piece. Use smaller frames, fewer filters or another --device",
        plan.input(),
        mib(total),
        mib(largest),
        info.name,
        mib(info.memory_bytes),
        mib(largest_allowed),
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::format::{PixelFormat, VideoInfo};
    use crate::plan::{Planner, Schedule};

    #[test]
    fn a_long_chain_needs_two_scratch_planes() {
        let mut planner = Planner::default();
        let mut image = planner.input(0, VideoInfo::new(PixelFormat::GRAY8, 64, 10).into());
        for _ in 0..20 {
            let next = planner.plane_like(image.planes[0]);
            planner.copy(image.planes[0].upside_down(), next);
            image.planes[0] = next;
        }
        assert_eq!(assign(&planner.finish(&[image]).lowered(Schedule::Gpu)).0, [640, 640]);
    }
}
