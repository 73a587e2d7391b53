//! Each pass's time, from OpenCL's events. Timing slows a device, so it has a run of its own.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde::Serialize;

use super::NOMINAL_RATE;
use super::frames::{INPUT_FRAMES, InputFrames};
use crate::device::{Block, Device, Executor, HostFrame, Span};
use crate::format::{Layout, Timing};
use crate::plan::Plan;

/// This many frames give a steady mean, however long the other measurements take.
const MAX_FRAMES: usize = 200;

/// The mean times for one input frame, with nothing else on the device.
#[derive(Serialize)]
pub struct Passes {
    /// The passes in the order that they run, with the transfers.
    pub passes: Vec<PassTime>,
    /// The sum of all but the transfers.
    pub kernel_ms: f64,
}

#[derive(Serialize)]
pub struct PassTime {
    pub name: String,
    pub ms: f64,
}

struct BlockFrame {
    block: Block,
    layout: Layout,
}

impl HostFrame for BlockFrame {
    fn plane(&self, index: usize) -> (&[u8], usize) {
        let plane = self.layout.planes[index];
        (&self.block.as_ref()[plane.offset..], plane.stride)
    }

    fn is_exclusive(&self) -> bool {
        true
    }
}

pub fn measure(
    device: &Device,
    plan: &Plan,
    frames: &InputFrames,
    input: Layout,
    outputs: &[Layout],
    time: Duration,
) -> Result<Passes> {
    let frames = (0..INPUT_FRAMES).map(|index| {
        let mut block = device.block(input.size)?;
        block.as_mut().copy_from_slice(frames.get(index));
        Ok(Arc::new(BlockFrame { block, layout: input.clone() }))
    });
    let frames = frames.collect::<Result<Vec<_>>>()?;
    let mut executor = Executor::new(device, plan, outputs, true)?;
    let rate = plan.input().rate.unwrap_or(i64::from(NOMINAL_RATE).into());
    let duration = 1_000_000_000 * rate.denom() / rate.numer();
    let mut run = |number: usize| -> Result<Vec<Span>> {
        let timing = Timing {
            pts: Some(number as i64 * duration),
            duration: Some(duration),
            ..Timing::default()
        };
        let mut spans = Vec::new();
        for &input in plan.inputs.keys() {
            executor.push(input, frames[number % INPUT_FRAMES].clone(), timing, ())?;
            while let Some(run) = executor.next()? {
                spans.extend(run.wait()?.spans);
            }
        }
        Ok(spans)
    };

    let warm_up = plan.frames_held + 1;
    (0..warm_up).try_for_each(|number| run(number).map(drop))?;
    let (start, mut count, mut spans) = (Instant::now(), 0, Vec::new());
    while count < MAX_FRAMES && (spans.is_empty() || start.elapsed() < time) {
        spans.extend(run(warm_up + count)?);
        count += 1;
    }
    Ok(means(spans, count))
}

fn means(spans: Vec<Span>, frames: usize) -> Passes {
    let mut passes = Vec::<PassTime>::new();
    let mut kernel_ms = 0.0;
    for span in spans {
        let ms = span.times.end_ns.saturating_sub(span.times.start_ns) as f64 / 1e6 / frames as f64;
        if !span.is_transfer() {
            kernel_ms += ms;
        }
        match passes.iter_mut().find(|pass| pass.name == span.label) {
            Some(pass) => pass.ms += ms,
            None => passes.push(PassTime { name: span.label.to_string(), ms }),
        }
    }
    Passes { passes, kernel_ms }
}
