//! Enqueues a plan's steps on the compute queue.

use anyhow::{Context, Result};

use super::images::ReadyImages;
use super::rasters::Uploads;
use super::section_run::SectionRun;
use crate::device::cl::{Buffer, CompiledKernel, Event};
use crate::device::fitting::FittedPass;
use crate::device::pool::Pool;
use crate::device::{Block, Device};
use crate::plan::{Action, Author, Condition, Pass, ReadBack, Step, WorkSize};

/// A step with what it needs on the device.
pub struct ReadyStep {
    label: String,
    pub when: Option<Condition>,
    command: StepCommand,
}

enum StepCommand {
    Launch { pass: Pass, kernel: CompiledKernel, size: WorkSize, uploads: Uploads },
    Images(ReadyImages),
    ReadBack { read_back: ReadBack, packed: Buffer, blocks: Pool<Block> },
}

impl ReadyStep {
    pub fn new(device: &Device, step: &Step) -> Result<Self> {
        let command = match step.action.clone() {
            Action::Pass(pass) => {
                let FittedPass { kernel, size, .. } =
                    device.fit(&pass).with_context(|| step.owner.clone())?;
                StepCommand::Launch { pass, kernel, size, uploads: Uploads::default() }
            }
            Action::Images(pass) => StepCommand::Images(
                ReadyImages::new(device, pass).with_context(|| step.owner.clone())?,
            ),
            Action::ReadBack(read_back) => {
                let packed = device
                    .context()
                    .buffer(read_back.plane.row_bytes() * read_back.plane.height)?;
                StepCommand::ReadBack { read_back, packed, blocks: Pool::default() }
            }
            Action::Stencil { .. } | Action::Pointwise(_) => {
                unreachable!("lowering turns these into passes")
            }
        };
        Ok(Self { label: step.label(), when: step.when, command })
    }

    /// The last step of a run always gives an event.
    pub fn enqueue(
        &mut self,
        run: &mut SectionRun,
        after: &[Event],
        is_last: bool,
    ) -> Result<Option<Event>> {
        let needs_event = is_last || run.work.needs_every_event();
        let event = match &mut self.command {
            StepCommand::Launch { pass, kernel, size, uploads } => {
                run.launch(pass, kernel, *size, uploads, after, needs_event)
            }
            StepCommand::Images(images) => images.enqueue(run, &self.label, after).map(Some),
            StepCommand::ReadBack { read_back, packed, blocks } => {
                run.read_back(read_back, packed, blocks, after).map(Some)
            }
        };
        let event = event.with_context(|| self.label.clone())?;
        Ok(event.map(|event| run.work.record_as(&self.label, event)))
    }

    /// Launches one work-group, because some drivers finish compiling a kernel only then. A
    /// rehearsal launches all of a user's kernel.
    pub fn warm_up(&mut self, run: &mut SectionRun, is_rehearsal: bool) -> Result<()> {
        if let StepCommand::Launch { pass, kernel, size, uploads } = &mut self.command {
            let is_whole = is_rehearsal && pass.program.author != Author::BuiltIn;
            let size = if is_whole { *size } else { WorkSize { global: size.group, ..*size } };
            let event = run.launch(pass, kernel, size, uploads, &[], true);
            let event = event.with_context(|| self.label.clone())?;
            event.map(|event| run.work.record(event));
        } else if let StepCommand::Images(_) = self.command {
            // The driver picks the group size from the global size, so this launch must be whole.
            self.enqueue(run, &[], true)?;
        }
        Ok(())
    }
}
