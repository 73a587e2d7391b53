//! Frames in flight, plan swaps and statistics.
//!
//! Two threads meet here. The *producer* brings frames and enqueues their work on the device. The
//! *consumer* waits for each run in turn and carries its result away. A run holds one of `depth`
//! slots from its enqueueing until the consumer has seen it end, not until its frame has been
//! passed on, so the device stays full while one more frame is downstream.
//!
//! ```text
//! producer -> backlog -> executor -> outbox (on the device) -> consumer
//! ```

mod deliver;
mod feed;
mod reports;
mod stats;
mod swap;

use std::collections::VecDeque;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

use anyhow::Result;

pub use self::deliver::{CompletedRun, Filtered, StageOutput};
use self::reports::ReportFiles;
pub use self::stats::{Latencies, Stats};
pub use self::swap::ensure_same_output;
use crate::device::{Demand, Executor, HostFrame, InFlight};
use crate::format::Timing;
use crate::sync::{lock, wait_while};

pub const DEFAULT_DEPTH: u32 = 2;
pub const MAX_DEPTH: u32 = 4;

/// Filters frames, each with a tag of type `F`, and keeps marks of type `M`, such as events, in order between them.
pub struct Stage<F, M> {
    /// This lock is held while work is enqueued, which may include copying a frame. Take it before
    /// `state`.
    executor: Mutex<Option<Executor<Ticket<F>>>>,
    /// This lock is only ever held briefly.
    state: Mutex<StageState<F, M>>,
    wake_producer: Condvar,
    wake_consumer: Condvar,
    report_files: Mutex<ReportFiles>,
}

/// The tag that goes through the executor with a frame, and comes back with each frame made from it.
pub struct Ticket<F> {
    tag: Arc<F>,
    entered: Instant,
    /// Counts the frames given to an executor, from 1.
    serial: u64,
}

impl<F> Clone for Ticket<F> {
    fn clone(&self) -> Self {
        Self { tag: self.tag.clone(), ..*self }
    }
}

/// A frame that is submitted to the stage.
pub struct Arrival<F> {
    pub input: usize,
    pub frame: Arc<dyn HostFrame>,
    /// It goes with the frames that are made from this one, and may outlast its pixels.
    pub tag: F,
    pub timing: Timing,
    pub entered: Instant,
    /// From this time on, a newer frame may replace this one while it waits for the device. With
    /// `None` the frame is never dropped, and the producer blocks until there is room.
    pub expiry: Option<Instant>,
}

enum Waiting<F, M> {
    Frame(Arrival<F>),
    Mark(M),
    Pause {
        next_pts: Option<i64>,
    },
    /// The end of one input, or of all.
    End(Option<usize>),
    /// A new plan, and the time of the frame that follows. Once it is first in line it becomes a
    /// `Swap`, after a `Pause` if the new plan cannot take the frames that the old one holds.
    Change {
        successor: Box<Executor<Ticket<F>>>,
        next_pts: Option<i64>,
    },
    Swap(Box<Executor<Ticket<F>>>),
}

#[allow(
    clippy::large_enum_variant,
    reason = "nearly all deliveries are runs, and a box is an allocation"
)]
enum Delivery<F, M> {
    Run { run: InFlight<Ticket<F>>, enqueued: Instant },
    Mark(M),
}

struct StageState<F, M> {
    depth: usize,
    backlog: VecDeque<Waiting<F, M>>,
    /// The executor has runs to enqueue, or a backlog entry is being handed to it.
    has_due: bool,
    /// The producer has returned with entries still in the backlog, so the consumer must feed them.
    consumer_feeds: bool,
    outbox: VecDeque<Delivery<F, M>>,
    on_device: usize,
    /// The consumer has taken a delivery, and has not come back for the next.
    delivering: bool,
    discarding: bool,
    open: bool,
    /// The executor that takes over at the next frame.
    successor: Option<Box<Executor<Ticket<F>>>>,
    /// The serial of the last frame that was given to an executor.
    fed: u64,
    /// The serial of the last frame that has been counted as output or as dropped.
    accounted: u64,
    /// The serial behind each output's latest frame.
    latest: Vec<u64>,
    demand: Demand,
    stats: Stats,
}

impl<F, M> StageState<F, M> {
    fn new(depth: u32, open: bool) -> Self {
        Self {
            depth: depth as usize,
            backlog: VecDeque::new(),
            has_due: false,
            consumer_feeds: false,
            outbox: VecDeque::new(),
            on_device: 0,
            delivering: false,
            discarding: false,
            open,
            successor: None,
            fed: 0,
            accounted: 0,
            latest: Vec::new(),
            demand: Demand::default(),
            stats: Stats::default(),
        }
    }

    fn is_halted(&self) -> bool {
        self.discarding || !self.open
    }

    fn has_room(&self) -> bool {
        self.on_device < self.depth
    }

    fn has_unfed(&self) -> bool {
        self.has_due || !self.backlog.is_empty()
    }

    fn is_delivering(&self) -> bool {
        self.delivering || !self.outbox.is_empty()
    }
}

impl<F, M> Default for Stage<F, M> {
    fn default() -> Self {
        Self {
            executor: Mutex::new(None),
            state: Mutex::new(StageState::new(DEFAULT_DEPTH, false)),
            wake_producer: Condvar::new(),
            wake_consumer: Condvar::new(),
            report_files: Mutex::default(),
        }
    }
}

impl<F: Send + Sync + 'static, M> Stage<F, M> {
    /// Begins a stream, with fresh statistics.
    pub fn open(&self, depth: u32) {
        *lock(&self.state) = StageState::new(depth, true);
    }

    /// Makes both threads' calls return. Call `clear` once they have.
    pub fn close(&self) {
        lock(&self.state).open = false;
        self.wake_producer.notify_all();
        self.wake_consumer.notify_all();
    }

    /// Releases every frame, plan and file of a closed stage. The statistics stay.
    pub fn clear(&self) {
        let abandoned = std::mem::take(&mut lock(&self.state).outbox);
        drop(abandoned);
        self.forget();
        let successor = lock(&self.state).successor.take();
        drop(successor);
        *lock(&self.executor) = None;
        *lock(&self.report_files) = ReportFiles::default();
    }

    /// Discards the frames in the stage, and all that are submitted until `resume`. Any thread may call it.
    pub fn discard(&self) {
        lock(&self.state).discarding = true;
        self.wake_producer.notify_all();
    }

    /// Lets frames in again, as the start of a new timeline: the filters remember nothing.
    pub fn resume(&self) {
        self.discard();
        self.await_consumer();
        lock(&self.state).discarding = false;
    }

    /// Waits until everything submitted has left, except for the frames that filters hold back.
    pub fn settle(&self) -> Result<()> {
        let fed = self.feed_all();
        self.await_consumer();
        fed
    }

    /// As `settle`, with the frames too that only wait for the next. That comes at `next_pts`, if known.
    pub fn pause(&self, next_pts: Option<i64>) -> Result<()> {
        self.drain(Waiting::Pause { next_pts })
    }

    /// Ends the stream, and waits until all that comes of it has left.
    pub fn end(&self) -> Result<()> {
        self.drain(Waiting::End(None))
    }

    /// Ends one input. It returns once the work that follows from that is enqueued.
    pub fn end_input(&self, input: usize) -> Result<()> {
        lock(&self.state).backlog.push_back(Waiting::End(Some(input)));
        self.feed_all()
    }

    /// What the executor needed when it last had nothing to do.
    pub fn demand(&self) -> Demand {
        lock(&self.state).demand.clone()
    }

    fn drain(&self, entry: Waiting<F, M>) -> Result<()> {
        lock(&self.state).backlog.push_back(entry);
        self.settle()?;
        let mut state = lock(&self.state);
        if !state.is_halted() {
            state.accounted = state.fed;
        }
        Ok(())
    }

    /// Counts frames that were dropped before they could be submitted.
    pub fn count_dropped(&self, frames: u64) {
        lock(&self.state).stats.frames_dropped += frames;
    }

    pub fn stats(&self) -> Stats {
        lock(&self.state).stats.clone()
    }

    fn await_consumer(&self) {
        let is_busy = |state: &mut StageState<F, M>| state.open && state.is_delivering();
        let state = wait_while(&self.wake_producer, lock(&self.state), is_busy);
        if state.open && state.discarding {
            drop(state);
            self.forget();
        }
    }

    /// Counts every frame that has given no output as dropped, and resets the filters.
    fn forget(&self) {
        let mut executor = lock(&self.executor);
        let backlog = std::mem::take(&mut lock(&self.state).backlog);
        let mut dropped = 0;
        for waiting in backlog {
            match waiting {
                Waiting::Frame(_) => dropped += 1,
                Waiting::Change { successor, .. } | Waiting::Swap(successor) => {
                    *executor = Some(*successor)
                }
                Waiting::Mark(_) | Waiting::Pause { .. } | Waiting::End(_) => {}
            }
        }
        if let Some(executor) = &mut *executor {
            executor.reset();
        }
        let mut state = lock(&self.state);
        state.stats.frames_dropped += dropped + state.fed - state.accounted;
        state.accounted = state.fed;
        state.has_due = false;
        state.demand = executor.as_ref().map(Executor::demand).unwrap_or_default();
    }
}
