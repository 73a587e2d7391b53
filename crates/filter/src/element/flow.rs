//! Passes downstream's flow returns to upstream. Frames are pushed from another thread, so upstream
//! gets each result some frames late.

use gst::{FlowError, FlowSuccess};

#[derive(Default)]
pub struct FlowState {
    flushing: bool,
    /// The element has posted an error of its own, and passes nothing until it is restarted.
    failed: bool,
    /// The first error that a push returned. Later results do not replace it, or an EOS that is
    /// returned only once would be lost. The exception is `NotLinked`, which any result replaces.
    downstream_error: Option<FlowError>,
    upstream_knows: bool,
}

impl FlowState {
    /// Whether frames are to be thrown away.
    pub fn is_stopped(&self) -> bool {
        self.flushing
            || self.failed
            || self.downstream_error.is_some_and(|it| it != FlowError::NotLinked)
    }

    pub fn is_flushing(&self) -> bool {
        self.flushing
    }

    pub fn record(&mut self, result: Result<FlowSuccess, FlowError>) {
        if !self.is_stopped() && self.downstream_error != result.err() {
            self.downstream_error = result.err();
            self.upstream_knows = false;
        }
    }

    pub fn upstream_result(&mut self) -> Result<FlowSuccess, FlowError> {
        if self.flushing {
            return Err(FlowError::Flushing);
        }
        if self.failed {
            return Err(FlowError::Error);
        }
        self.upstream_knows = true;
        self.downstream_error.map_or(Ok(FlowSuccess::Ok), Err)
    }

    /// Returns a downstream failure that has not been passed to upstream, which therefore cannot
    /// have posted an error for it.
    pub fn unreported_failure(&self) -> Option<FlowError> {
        let is_failure = |it: &FlowError| !matches!(it, FlowError::Flushing | FlowError::Eos);
        self.downstream_error.filter(is_failure).filter(|_| !self.upstream_knows && !self.failed)
    }

    pub fn has_failed(&self) -> bool {
        self.failed
    }

    pub fn fail(&mut self) {
        self.failed = true;
    }

    pub fn begin_flush(&mut self) {
        self.flushing = true;
    }

    pub fn end_flush(&mut self) {
        self.flushing = false;
    }

    /// Lets frames be pushed again after a flush, a new segment or a new stream.
    pub fn clear_downstream_error(&mut self) {
        self.downstream_error = None;
    }
}
