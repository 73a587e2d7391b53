//! The `display` output. Its window belongs to a child process, because Xlib ends the process
//! that loses its server, and a graphics driver may crash: neither is to take a recording with it.

use std::fs::File;
use std::io::{ErrorKind, Read, Seek, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, anyhow, bail};
use gst::prelude::*;
use gst_video::VideoInfo;

use crate::job::feed::{self, Feed};
use crate::job::parts::{self, lock};
use crate::job::{bus, faults};

/// The hidden subcommand that runs [`show_preview`].
pub const PREVIEW_COMMAND: &str = "preview-window";

/// In order of preference. `autovideosink` would settle for showing nothing.
const BETTER_SINKS: [&str; 3] = ["xvimagesink", "glimagesink", "waylandsink"];
const PLAIN_SINK: &str = "ximagesink";

/// The parent's hold on the window. The window also closes when its sink is dropped.
pub struct Window(Arc<Mutex<Child>>);

impl Window {
    /// Opens a window, and gives the sink whose frames it shows. That ends its stream when the
    /// user closes the window.
    pub fn open(caps: &gst::Caps) -> Result<(Self, gst::Element)> {
        let mut complaints = tempfile::tempfile()?;
        let mut child = Command::new(std::env::current_exe()?)
            .args([PREVIEW_COMMAND, &caps.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(complaints.try_clone()?)
            // Ctrl-C is for the parent, which closes the window in its own time.
            .process_group(0)
            .spawn()
            .context("cannot start the window's process")?;
        let mut pipe = child.stdin.take().context("the window's process has no input")?;
        let window = Self(Arc::new(Mutex::new(child)));
        let child = window.0.clone();
        let sink = feed::tap(caps, move |sink, sample| {
            let frame = sample.buffer().and_then(|buffer| buffer.map_readable().ok());
            let info = sample.caps().and_then(|caps| VideoInfo::from_caps(caps).ok());
            let bytes = frame.as_ref().zip(info).and_then(|(frame, info)| frame.get(..info.size()));
            if pipe.write_all(bytes.ok_or(gst::FlowError::Error)?).is_ok() {
                return Ok(gst::FlowSuccess::Ok);
            }
            if let Err(error) = outcome(&mut lock(&child), &mut complaints) {
                faults::post(sink, &error);
                return Err(gst::FlowError::Error);
            }
            Err(gst::FlowError::Eos)
        })?;
        Ok((window, sink))
    }

    pub fn close(&self) {
        let mut child = lock(&self.0);
        let _ = child.kill();
        let _ = child.wait();
    }
}

/// How the window's process has ended.
fn outcome(child: &mut Child, complaints: &mut File) -> Result<()> {
    let status = child.wait()?;
    if status.success() {
        return Ok(());
    }
    complaints.rewind()?;
    let complaints = std::io::read_to_string(complaints).unwrap_or_default();
    match complaints.lines().last().and_then(|line| line.strip_prefix("error: ")) {
        Some(reason) => bail!("{reason}"),
        None => bail!("the window was lost ({status})"),
    }
}

/// Shows the frames on standard input, until they end or the window is closed.
pub fn show_preview(caps: &str) -> Result<()> {
    gst::glib::set_application_name("clstream");
    gst::init().context("cannot start GStreamer")?;
    let caps: gst::Caps = caps.parse()?;
    let size = VideoInfo::from_caps(&caps)?.size();
    let converters =
        ["videoconvert", "videoscale"].map(|it| parts::make_with(it, &[("n-threads", "0")]));
    let row: Vec<_> = converters.into_iter().chain([screen()]).collect::<Result<_>>()?;
    let pipeline = gst::Pipeline::new();
    // Unlike `add_row`, this leaves the screen open.
    pipeline.add_many(&row)?;
    gst::Element::link_many(&row)?;
    let feed = Feed::new(&row[0], gst::ClockTime::ZERO)?;
    bus::set_state(&pipeline, gst::State::Playing)?;
    loop {
        let mut frame = vec![0; size];
        match std::io::stdin().read_exact(&mut frame) {
            Err(error) if error.kind() == ErrorKind::UnexpectedEof => return Ok(()),
            read => read?,
        }
        if feed.push(gst::Buffer::from_mut_slice(frame), &caps).is_err() {
            return why_it_ended(&pipeline);
        }
    }
}

fn screen() -> Result<gst::Element> {
    let open = |factory| {
        let sink = parts::unpaced_sink(factory)?;
        sink.set_state(gst::State::Ready).context("check DISPLAY or WAYLAND_DISPLAY")?;
        anyhow::Ok(sink)
    };
    // This is held open meanwhile, since an X server may reset when its last client leaves.
    let plain = open(PLAIN_SINK);
    let Some(better) = BETTER_SINKS.into_iter().flat_map(open).next() else {
        return plain.map_err(|error| anyhow!("no screen can be opened: {error}"));
    };
    if let Ok(plain) = plain {
        plain.set_state(gst::State::Null)?;
    }
    Ok(better)
}

fn why_it_ended(pipeline: &gst::Pipeline) -> Result<()> {
    match bus::posted_error(pipeline).as_ref().map(|message| message.view()) {
        // This is how every video sink says that its window was closed.
        Some(gst::MessageView::Error(it)) if it.error().matches(gst::ResourceError::NotFound) => {
            Ok(())
        }
        Some(gst::MessageView::Error(error)) => Err(faults::explain(error)),
        _ => Err(anyhow!("the window took no more frames")),
    }
}
