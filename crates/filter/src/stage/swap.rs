//! Giving the stage its plan, and replacing it between two frames.

use anyhow::Result;

use super::{Stage, Ticket};
use crate::device::Executor;
use crate::error::usage;
use crate::format::VideoInfo;
use crate::sync::lock;

impl<F: Send + Sync + 'static, M> Stage<F, M> {
    /// Sets the plan of a drained stage. Only the producer may call it.
    pub fn install(&self, executor: Executor<Ticket<F>>) -> Result<()> {
        lock(&self.report_files).open_for(executor.plan())?;
        lock(&self.state).demand = executor.demand();
        *lock(&self.executor) = Some(executor);
        Ok(())
    }

    /// Takes the plan out of a drained stage, and frees any that was due to replace it.
    pub fn uninstall(&self) -> Option<Executor<Ticket<F>>> {
        let successor = lock(&self.state).successor.take();
        drop(successor);
        lock(&self.executor).take()
    }

    /// Runs the next frame and all after it through `executor`, which takes over what the filters
    /// remember. Earlier frames keep the old plan, except those that a filter still holds back and
    /// the new plan can take. Any thread may call it.
    pub fn swap(&self, executor: Executor<Ticket<F>>) -> Result<()> {
        lock(&self.report_files).open_for(executor.plan())?;
        let overtaken = lock(&self.state).successor.replace(Box::new(executor));
        drop(overtaken);
        Ok(())
    }
}

/// Refuses a live change that downstream would have to be told about.
pub fn ensure_same_output(old: &VideoInfo, new: &VideoInfo) -> Result<()> {
    let rate = |info: &VideoInfo| info.rate.map_or("variable".into(), |rate| format!("{rate} fps"));
    let difference = if old == new {
        return Ok(());
    } else if (old.width, old.height) != (new.width, new.height) {
        format!("size from {}x{} to {}x{}", old.width, old.height, new.width, new.height)
    } else if old.format != new.format {
        format!("format from {} to {}", old.format, new.format)
    } else if old.rate != new.rate {
        format!("rate from {} to {}", rate(old), rate(new))
    } else if old.pixel_aspect != new.pixel_aspect {
        format!("pixel aspect from {} to {}", old.pixel_aspect, new.pixel_aspect)
    } else if (old.interlaced, old.field_marks) != (new.interlaced, new.field_marks) {
        "interlacing".into()
    } else {
        "colour tags".into()
    };
    Err(usage(format!("this chain would change the output's {difference}, which needs a restart")))
}
