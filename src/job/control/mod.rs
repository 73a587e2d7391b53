//! Changing and asking a job while it runs: the `--control` socket, and files that are saved again.
//!
//! One thread makes every change in turn, so two changes never undo each other, and compiling
//! never holds up the frames or the supervisor.

mod changes;
mod message;
mod questions;
mod rehearsal;
mod saves;
mod socket;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::Result;
use gst::glib::WeakRef;
use gst::prelude::*;

use self::changes::Changes;
use self::message::{Call, Reply};
pub use self::message::{Change, Question, Request, Subject};
pub use self::rehearsal::{REHEARSAL_COMMAND, rehearse};
use self::socket::Listener;
use super::Observer;
use super::monitor::Monitor;
use super::report::filters_in;
use crate::error::is_usage;

/// How often the files are looked at.
const POLL: Duration = Duration::from_millis(100);

/// How long a request waits for the first frames. Until then only its text could be checked.
const FIRST_FRAME_TIMEOUT: Duration = Duration::from_secs(10);

/// How long the end of a job waits for a change that is under way, and may be stuck on a file.
const LAST_CHANGE_TIMEOUT: Duration = Duration::from_secs(20);

enum Event {
    Started(WeakRef<gst::Pipeline>),
    Request(Request, Sender<Reply>),
    Ended,
}

pub struct Control {
    events: Sender<Event>,
    listener: Option<Listener>,
    worker_ended: Receiver<()>,
}

impl Control {
    /// Opens the socket at once. Requests wait for [`attach`](Self::attach).
    pub fn open(
        socket: Option<&Path>,
        filter_file: Option<PathBuf>,
        observer: Arc<dyn Observer>,
        monitor: Arc<Monitor>,
    ) -> Result<Self> {
        let (events, inbox) = mpsc::channel();
        let requests = events.clone();
        let answer = move |call| match call {
            Call::Change(request) => {
                let (reply, replies) = mpsc::channel();
                let _ = requests.send(Event::Request(request, reply));
                Ok(replies.recv()?)
            }
            Call::Ask(question) => {
                Ok(questions::answer(&question, &monitor).unwrap_or_else(|error| {
                    (if is_usage(&error) { Reply::Refused } else { Reply::Failed })(format!(
                        "{error:#}"
                    ))
                }))
            }
        };
        let listener = socket.map(|path| Listener::open(path, answer)).transpose()?;
        let changes = Changes::new(filter_file, observer);
        let (ended, worker_ended) = mpsc::channel();
        thread::Builder::new().name("control".into()).spawn(move || {
            work(inbox, changes);
            let _ = ended.send(());
        })?;
        Ok(Self { events, listener, worker_ended })
    }

    pub fn has_socket(&self) -> bool {
        self.listener.is_some()
    }

    /// From now on, changes go to the `clfilter`s of this pipeline.
    pub fn attach(&self, pipeline: &gst::Pipeline) {
        let _ = self.events.send(Event::Started(pipeline.downgrade()));
    }
}

impl Drop for Control {
    fn drop(&mut self) {
        self.listener = None;
        let _ = self.events.send(Event::Ended);
        // A driver may crash if the process ends while it compiles.
        let _ = self.worker_ended.recv_timeout(LAST_CHANGE_TIMEOUT);
    }
}

fn work(inbox: Receiver<Event>, mut changes: Changes) {
    let (mut pipeline, mut waiting) = (WeakRef::new(), Vec::new());
    loop {
        match inbox.recv_timeout(POLL) {
            Ok(Event::Started(started)) => pipeline = started,
            Ok(Event::Request(request, reply)) => waiting.push((request, reply, Instant::now())),
            Ok(Event::Ended) | Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {}
        }
        let Some(filters) = pipeline.upgrade().as_ref().map(filters_in) else { continue };
        let is_due = |(.., since): &(_, _, Instant)| {
            filters.iter().all(knows_its_frames) || since.elapsed() > FIRST_FRAME_TIMEOUT
        };
        let due = waiting.iter().take_while(|request| is_due(request)).count();
        for (request, reply, _) in waiting.drain(..due) {
            let _ = reply.send(match changes.carry_out(&request, &filters) {
                Ok(warning) => warning.map_or(Reply::Done, Reply::Warned),
                Err(error) => Reply::Refused(format!("{error:#}")),
            });
        }
        changes.follow_saves(&filters);
    }
}

fn knows_its_frames(filter: &gst::Element) -> bool {
    filter.src_pads().iter().all(PadExt::has_current_caps)
}
