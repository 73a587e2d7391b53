//! Copies a plane to and from image objects, for a kernel written for FFmpeg.

use anyhow::{Context, Result};

use super::section_run::SectionRun;
use crate::device::Device;
use crate::device::cl::{Buffer, BufferView, CompiledKernel, Event, Image2d};
use crate::error::{did_you_mean, usage};
use crate::plan::{ImagePass, Plane};

const EXPECTED: &str = "(write_only image2d_t dst, unsigned int index, read_only image2d_t src)";

pub struct ReadyImages {
    pass: ImagePass,
    kernel: CompiledKernel,
    input: Image2d,
    output: Image2d,
    /// OpenCL copies only tightly packed rows to and from an image.
    packed: Buffer,
}

impl ReadyImages {
    pub fn new(device: &Device, pass: ImagePass) -> Result<Self> {
        let mut kernel = checked_kernel(device, &pass)?;
        let image = |plane: Plane| {
            let [width, height] = pixels(plane, pass.channels);
            let made = device.context().image([width, height], pass.channels, plane.sample.bytes());
            made.with_context(|| {
                format!("it needs {width}x{height} image objects; `kernel` works without any")
            })
        };
        let (input, mut output) = (image(pass.from)?, image(pass.to)?);
        let bytes = |plane: Plane| plane.row_bytes() * plane.height;
        let packed = device.zeroed_buffer(bytes(pass.from).max(bytes(pass.to)))?;
        // A kernel need not write every pixel.
        device.run_and_wait(|queue| queue.copy_to_image(&mut output, &packed))?;
        kernel.set_image(0, &output)?;
        kernel.set_image(2, &input)?;
        Ok(Self { pass, kernel, input, output, packed })
    }

    /// Records every command except the last, and returns the last one's event.
    pub fn enqueue(&mut self, run: &mut SectionRun, label: &str, after: &[Event]) -> Result<Event> {
        let (ImagePass { from, to, channels, .. }, queues) = (&self.pass, run.work.queues.clone());
        let queue = &queues.compute;
        let packed = |plane: &Plane| BufferView {
            buffer: &self.packed,
            offset: 0,
            stride: plane.row_bytes(),
        };
        let (source, target) = (run.place(*from), run.place(*to));
        self.kernel.set_value(1, &(run.moment.number as u32).to_ne_bytes())?;

        let gathered = run.copy(packed(from), source, *from, after)?;
        run.work.record_as(label, gathered);
        run.work.record_as(label, queue.copy_to_image(&mut self.input, &self.packed)?);
        // SAFETY: its three arguments are set, and it is given no buffer.
        let launched = unsafe { queue.launch(&self.kernel, pixels(*to, *channels), None, &[])? };
        run.work.record_as(label, launched);
        run.work.record_as(label, queue.copy_from_image(&self.packed, &self.output)?);
        run.copy(target, packed(to), *to, &[])
    }
}

fn pixels(plane: Plane, channels: usize) -> [usize; 2] {
    [plane.width / channels, plane.height]
}

fn checked_kernel(device: &Device, pass: &ImagePass) -> Result<CompiledKernel> {
    let (program, entry) = (device.compile(&pass.program)?, &pass.entry);
    let file = pass.program.placeholders.fill(pass.program.sources[0].name());
    let names: Vec<&str> = program.kernel_names().collect();
    if !names.contains(&entry.as_str()) {
        let hint = did_you_mean(entry, names.iter().copied());
        let found = match names.join("`, `") {
            none if none.is_empty() => format!("It must define `kernel void {entry}{EXPECTED}`."),
            names => format!("Its kernels are `{names}`."),
        };
        return Err(usage(format!("{file} has no kernel `{entry}`.{hint} {found}")));
    }
    let types = program.parameter_types(entry)?;
    match types.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["write_only image2d_t", "uint" | "int", "read_only image2d_t"] => program.kernel(entry),
        _ => Err(usage(format!(
            "the kernel `{entry}` in {file} takes ({}), and must take {EXPECTED}",
            types.join(", ")
        ))),
    }
}
