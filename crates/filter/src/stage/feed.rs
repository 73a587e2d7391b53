//! The producer's side of the stage: it moves frames from the backlog to the device.

use std::sync::{Arc, MutexGuard, PoisonError};
use std::time::Instant;

use anyhow::Result;

use super::{Arrival, Delivery, Stage, StageState, Ticket, Waiting};
use crate::device::Executor;
use crate::sync::{lock, wait_while};

impl<F: Send + Sync + 'static, M> Stage<F, M> {
    /// Returns once the frame's work is enqueued or, for a frame that can expire, once no older
    /// frame is waiting. A stage that is discarding or closed ignores it.
    pub fn submit(&self, arrival: Arrival<F>) -> Result<()> {
        let can_expire = arrival.expiry.is_some();
        let mut state = lock(&self.state);
        if state.is_halted() {
            return Ok(());
        }
        state.stats.frames_in += 1;
        if let Some(successor) = state.successor.take() {
            state.backlog.push_back(Waiting::Change { successor, next_pts: arrival.timing.pts });
        }
        state.backlog.push_back(Waiting::Frame(arrival));
        drop(state);
        if can_expire { self.feed_or_drop() } else { self.feed_all() }
    }

    /// The consumer gets `mark` after the frames that are due so far. This never waits.
    pub fn mark(&self, mark: M) {
        let mut state = lock(&self.state);
        if state.is_halted() {
            return;
        }
        if state.has_unfed() {
            state.backlog.push_back(Waiting::Mark(mark));
        } else {
            state.outbox.push_back(Delivery::Mark(mark));
            self.wake_consumer.notify_one();
        }
    }

    pub(super) fn feed_all(&self) -> Result<()> {
        loop {
            self.feed()?;
            let mut state = lock(&self.state);
            state.consumer_feeds = false;
            if state.is_halted() || !state.has_unfed() {
                return Ok(());
            }
            drop(wait_while(&self.wake_producer, state, |state| state.is_blocked()));
        }
    }

    fn feed_or_drop(&self) -> Result<()> {
        loop {
            self.feed()?;
            let mut state = lock(&self.state);
            if state.is_halted() || !state.has_unfed() {
                return Ok(());
            }
            state.consumer_feeds = true;
            if state.has_room() {
                continue;
            }
            let Some((index, expiry)) = state.superseded_frame() else { return Ok(()) };
            match expiry.checked_duration_since(Instant::now()) {
                Some(timeout) => {
                    let wait = self.wake_producer.wait_timeout(state, timeout);
                    drop(wait.unwrap_or_else(PoisonError::into_inner));
                }
                None => {
                    let expired = state.backlog.remove(index);
                    state.stats.frames_dropped += 1;
                    let unused = state.take_unused_change(index);
                    drop(state);
                    drop((expired, unused));
                }
            }
        }
    }

    /// Enqueues work until the device is full or none is left. A failure starts discarding, so
    /// that no later frame gets past the lost one.
    pub(super) fn feed(&self) -> Result<()> {
        let mut executor = lock(&self.executor);
        let Some(executor) = &mut *executor else {
            lock(&self.state).backlog.clear();
            return Ok(());
        };
        let mut state = lock(&self.state);
        while !state.is_halted() && state.has_room() && state.has_unfed() {
            if let Some(mut successor) = state.take_early_successor(executor) {
                drop(state);
                successor.inherit(executor);
                *executor = *successor;
            } else if executor.has_due() {
                drop(state);
                self.enqueue(executor).inspect_err(|_| self.discard())?;
            } else {
                self.admit(state, executor).inspect_err(|_| self.discard())?;
            }
            state = lock(&self.state);
            state.has_due = executor.has_due();
            if !state.has_due {
                state.demand = executor.demand();
            }
        }
        Ok(())
    }

    fn enqueue(&self, executor: &mut Executor<Ticket<F>>) -> Result<()> {
        let enqueued = Instant::now();
        if let Some(run) = executor.next()? {
            let mut state = lock(&self.state);
            state.on_device += 1;
            state.outbox.push_back(Delivery::Run { run, enqueued });
            drop(state);
            self.wake_consumer.notify_one();
        }
        Ok(())
    }

    /// Takes the first entry of the backlog, and acts on it.
    fn admit(
        &self,
        mut state: MutexGuard<'_, StageState<F, M>>,
        executor: &mut Executor<Ticket<F>>,
    ) -> Result<()> {
        state.has_due = true;
        match state.backlog.pop_front() {
            None => {}
            Some(Waiting::Frame(Arrival { input, frame, tag, timing, entered, .. })) => {
                state.fed += 1;
                let ticket = Ticket { tag: Arc::new(tag), entered, serial: state.fed };
                drop(state);
                executor.push(input, frame, timing, ticket)?;
            }
            Some(Waiting::Mark(mark)) => {
                state.outbox.push_back(Delivery::Mark(mark));
                self.wake_consumer.notify_one();
            }
            Some(Waiting::Pause { next_pts }) => executor.pause(next_pts),
            Some(Waiting::End(Some(input))) => executor.end_input(input),
            Some(Waiting::End(None)) => executor.end(),
            Some(Waiting::Change { successor, next_pts }) => {
                let must_pause = !successor.plan().can_take_held_frames(executor.plan());
                state.backlog.push_front(Waiting::Swap(successor));
                if must_pause {
                    state.backlog.push_front(Waiting::Pause { next_pts });
                }
            }
            Some(Waiting::Swap(mut successor)) => {
                drop(state);
                successor.inherit(executor);
                *executor = *successor;
            }
        }
        Ok(())
    }
}

impl<F, M> StageState<F, M> {
    /// A plan that moves frames in time may go on without another input frame, as `loop` does.
    fn take_early_successor(
        &mut self,
        executor: &Executor<Ticket<F>>,
    ) -> Option<Box<Executor<Ticket<F>>>>
    where
        F: Send + Sync + 'static,
    {
        let is_change =
            |it: &Waiting<F, M>| matches!(it, Waiting::Change { .. } | Waiting::Swap(_));
        self.successor
            .take_if(|_| executor.plan().is_positional() && !self.backlog.iter().any(is_change))
    }

    /// Takes the plan that came with the frame that was dropped from `index`, if the next frame has
    /// its own. An animated option would otherwise pile plans up behind a stalled consumer.
    fn take_unused_change(&mut self, index: usize) -> Option<Waiting<F, M>> {
        let is_change = |it: &Waiting<F, M>| matches!(it, Waiting::Change { .. });
        let earlier =
            self.backlog.range(..index).rposition(|it| !matches!(it, Waiting::Mark(_)))?;
        let later = self.backlog.range(index..).find(|it| !matches!(it, Waiting::Mark(_)))?;
        (is_change(&self.backlog[earlier]) && is_change(later))
            .then(|| self.backlog.remove(earlier))?
    }

    fn is_blocked(&self) -> bool {
        !self.is_halted() && !self.has_room() && self.has_unfed()
    }

    /// The index and expiry of the oldest waiting frame that has a newer one behind it.
    fn superseded_frame(&self) -> Option<(usize, Instant)> {
        let mut frames = self.backlog.iter().enumerate().filter_map(|(index, waiting)| {
            let Waiting::Frame(arrival) = waiting else { return None };
            Some((index, arrival.expiry?))
        });
        frames.next().filter(|_| frames.next().is_some())
    }
}
