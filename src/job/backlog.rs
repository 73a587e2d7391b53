//! The queue in front of the filter and of each output: the only place where frames are dropped.

use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use super::parts::lock;

/// What happens when frames come faster than they are taken.
#[derive(Clone, Copy, Debug)]
pub enum Overflow {
    /// The producer waits, and nothing is lost.
    Wait,
    /// A consumer that has made no progress for this long loses the frames that are older than that.
    Expire(Duration),
    /// A burst or a hiccup is queued. A consumer that has made no progress for `grace` gets
    /// only the newest frame until it has caught up, so its delay does not grow.
    Skip { grace: Duration },
}

pub const FRAMES_BEFORE_WAITING: usize = 3;
const MAX_BYTES: usize = 256 << 20;

pub struct Backlog<T> {
    state: Mutex<State<T>>,
    changed: Condvar,
}

struct Queued<T> {
    frame: T,
    bytes: usize,
    since: Instant,
}

/// When the consumer last made progress: it was idle, or the queue reached a new minimum length.
#[derive(Clone, Copy)]
struct Progress {
    at: Instant,
    length: usize,
}

struct State<T> {
    queue: VecDeque<Queued<T>>,
    bytes: usize,
    /// `None` while the consumer is idle, or busy with its first frame and so with setting up.
    progress: Option<Progress>,
    is_closed: bool,
    counts: Counts,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Counts {
    pub offered: u64,
    pub taken: u64,
    pub dropped: u64,
}

impl Counts {
    pub fn queued(self) -> u64 {
        self.offered - self.taken - self.dropped
    }
}

/// The answer to [`Backlog::pop`].
#[derive(Debug, PartialEq)]
pub enum Next<T> {
    Frame(T),
    NothingYet,
    End,
}

impl<T> State<T> {
    fn remove_oldest(&mut self) -> Option<T> {
        let oldest = self.queue.pop_front()?;
        self.bytes -= oldest.bytes;
        Some(oldest.frame)
    }

    /// Once the consumer is behind, it stays so until it is idle: a queue that was shortened by
    /// dropping is no progress.
    fn is_behind(&mut self, grace: Duration) -> bool {
        let lagging = self.progress.as_mut().filter(|progress| progress.at.elapsed() >= grace);
        lagging.map(|progress| progress.length = 0).is_some()
    }

    fn drop_oldest_while(&mut self, should_drop: impl Fn(&Self, &Queued<T>) -> bool) {
        while self.queue.front().is_some_and(|oldest| should_drop(self, oldest)) {
            self.remove_oldest();
            self.counts.dropped += 1;
        }
    }
}

impl<T> Default for Backlog<T> {
    fn default() -> Self {
        let (queue, counts) = Default::default();
        let state = State { queue, bytes: 0, progress: None, is_closed: false, counts };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }
}

impl<T> Backlog<T> {
    /// Offers a frame of `bytes` bytes. Once the backlog is closed, it is ignored.
    pub fn push(&self, frame: T, bytes: usize, overflow: Overflow) {
        let mut state = lock(&self.state);
        let has_no_room = |state: &State<T>| state.bytes + bytes > MAX_BYTES;
        match overflow {
            _ if state.is_closed => {}
            Overflow::Wait => {
                let waited = self.changed.wait_while(state, |state| {
                    !state.is_closed && state.queue.len() >= FRAMES_BEFORE_WAITING
                });
                state = waited.unwrap_or_else(PoisonError::into_inner);
            }
            Overflow::Expire(age) => {
                let is_behind = state.is_behind(age);
                state.drop_oldest_while(|state, oldest| {
                    (is_behind && oldest.since.elapsed() > age) || has_no_room(state)
                });
            }
            Overflow::Skip { grace } => {
                let is_behind = state.is_behind(grace);
                state.drop_oldest_while(|state, _| is_behind || has_no_room(state));
            }
        }
        if !state.is_closed {
            state.queue.push_back(Queued { frame, bytes, since: Instant::now() });
            state.bytes += bytes;
            state.counts.offered += 1;
            self.changed.notify_all();
        }
    }

    pub fn pop(&self, wait: Duration) -> Next<T> {
        let mut state = lock(&self.state);
        let mut length = state.queue.len();
        if length == 0 {
            (state.progress, length) = (None, usize::MAX);
            let is_empty = |state: &mut State<T>| state.queue.is_empty() && !state.is_closed;
            let waited = self.changed.wait_timeout_while(state, wait, is_empty);
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
        let Some(frame) = state.remove_oldest() else {
            return if state.is_closed { Next::End } else { Next::NothingYet };
        };
        if state.counts.taken > 0 && state.progress.is_none_or(|progress| length < progress.length)
        {
            state.progress = Some(Progress { at: Instant::now(), length });
        }
        state.counts.taken += 1;
        self.changed.notify_all();
        Next::Frame(frame)
    }

    /// Ends the stream after the frames that are queued.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.changed.notify_all();
    }

    pub fn is_closed(&self) -> bool {
        lock(&self.state).is_closed
    }

    /// Sleeps for `time`, or until the backlog is closed. Says whether it is.
    pub fn closes_within(&self, time: Duration) -> bool {
        let waited = self.changed.wait_timeout_while(lock(&self.state), time, |it| !it.is_closed);
        waited.unwrap_or_else(PoisonError::into_inner).0.is_closed
    }

    /// Drops what is queued, for a consumer that has gone away.
    pub fn discard(&self) {
        lock(&self.state).drop_oldest_while(|_, _| true);
        self.changed.notify_all();
    }

    /// As `discard`, for frames that nobody misses.
    pub fn forget(&self) {
        let mut state = lock(&self.state);
        while state.remove_oldest().is_some() {
            state.counts.offered -= 1;
        }
        self.changed.notify_all();
    }

    pub fn counts(&self) -> Counts {
        lock(&self.state).counts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LONG: Duration = Duration::from_secs(3600);

    fn drain(backlog: &Backlog<usize>) -> Vec<usize> {
        let next = || match backlog.pop(LONG) {
            Next::Frame(frame) => Some(frame),
            _ => None,
        };
        std::iter::from_fn(next).collect()
    }

    /// What is left of 50 frames for a consumer that is busy with its frame number `busy_with`.
    fn kept(overflow: Overflow, bytes: usize, busy_with: usize) -> Vec<usize> {
        let backlog = Backlog::default();
        for _ in 0..busy_with {
            backlog.push(0, bytes, overflow);
            assert_eq!(backlog.pop(LONG), Next::Frame(0));
        }
        (0..50).for_each(|frame| backlog.push(frame, bytes, overflow));
        backlog.close();
        let kept = drain(&backlog);
        assert_eq!(backlog.counts().dropped as usize, 50 - kept.len());
        assert_eq!(backlog.counts().queued(), 0);
        kept
    }

    #[test]
    fn a_burst_is_kept() {
        assert_eq!(kept(Overflow::Skip { grace: LONG }, 1, 2), Vec::from_iter(0..50));
        assert_eq!(kept(Overflow::Expire(LONG), 1, 2), Vec::from_iter(0..50));
    }

    #[test]
    fn a_consumer_that_stays_behind_gets_the_newest_frame() {
        assert_eq!(kept(Overflow::Skip { grace: Duration::ZERO }, 1, 2), [49]);
    }

    #[test]
    fn frames_wait_for_a_consumer_that_is_setting_up_within_the_memory_limit() {
        let prompt = Overflow::Skip { grace: Duration::ZERO };
        assert_eq!(kept(prompt, MAX_BYTES / 4, 1), [46, 47, 48, 49]);
    }

    #[test]
    fn old_frames_expire() {
        let (backlog, age) = (Backlog::default(), Duration::from_millis(1));
        (0..3).for_each(|_| backlog.push(0, 1, Overflow::Expire(age)));
        assert_eq!([backlog.pop(LONG), backlog.pop(LONG)], [Next::Frame(0), Next::Frame(0)]);
        std::thread::sleep(2 * age);
        backlog.push(1, 1, Overflow::Expire(age));
        backlog.close();
        assert_eq!(drain(&backlog), [1]);
    }

    #[test]
    fn a_waiting_producer_loses_nothing() {
        let backlog = Backlog::default();
        std::thread::scope(|scope| {
            scope.spawn(|| {
                (0..1000).for_each(|frame| backlog.push(frame, MAX_BYTES, Overflow::Wait));
                backlog.close();
            });
            assert_eq!(drain(&backlog), Vec::from_iter(0..1000));
        });
    }
}
