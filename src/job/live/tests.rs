//! The camera's path from end to end, with a live source that offers a webcam's modes.

use std::sync::{Arc, Mutex};

use gst::prelude::*;

use super::input::{LiveSource, Wanted};
use super::*;
use crate::job::{Filtering, Input, Observer, Output, Progress, Tracks, parts};

/// Collects what the user is told.
#[derive(Default)]
pub struct Notes(Mutex<String>);

impl Notes {
    pub fn text(&self) -> String {
        lock(&self.0).clone()
    }
}

impl Observer for Notes {
    fn info(&self, text: &str) {
        *lock(&self.0) += &format!("{text}\n");
    }

    fn notice(&self, text: &str) {
        self.info(text);
    }

    fn warning(&self, text: &str) {
        self.info(text);
    }

    fn progress(&self, progress: &Progress) {
        if let Progress::Status(line) = progress {
            self.info(line);
        }
    }

    fn statistics(&self, _: &str) {}
}

/// As on USB 2, only the small picture comes at the full rate without compression.
const MODES: &str = "video/x-raw, format=YUY2, width=320, height=240, framerate=5/1; \
                     video/x-raw, format=YUY2, width=160, height=120, framerate=30/1; \
                     image/jpeg, width=320, height=240, framerate=30/1";

/// A camera that sees white, and is unplugged after `frames`.
fn webcam(size: (u32, u32), frames: i32) -> Result<gst::Element> {
    let compression = if size == (320, 240) { "! video/x-raw,format=Y42B ! jpegenc" } else { "" };
    let text =
        format!("videotestsrc is-live=true pattern=white num-buffers={frames} {compression}");
    let camera = gst::parse::bin_from_description(&text, true)?;
    parts::pad(camera.upcast_ref(), "src")?.add_probe(
        gst::PadProbeType::QUERY_UPSTREAM | gst::PadProbeType::PUSH,
        |_, info| match info.query_mut().map(|query| query.view_mut()) {
            Some(gst::QueryViewMut::Caps(query)) => {
                query.set_result(&MODES.parse::<gst::Caps>().unwrap());
                gst::PadProbeReturn::Handled
            }
            _ => gst::PadProbeReturn::Ok,
        },
    );
    Ok(camera.upcast())
}

/// Records for 1.5 s, and returns the frames' bytes, the number of frames, and the messages.
fn record(size: (u32, u32), frames: i32) -> (Vec<u8>, usize, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.raw");
    let job = Job {
        input: Input::Camera(None),
        outputs: vec![Output::parse(path.as_os_str()).unwrap()],
        overwrite: false,
        filtering: Filtering { chain: String::new(), file: None, device: None, depth: 2 },
        encoding: Default::default(),
        tracks: Tracks { video: 0, audio: true, subtitles: true },
        start: None,
        duration: Some(gst::ClockTime::from_mseconds(1500)),
        size: Some(size),
        rate: None,
        input_format: None,
        input_colour: Default::default(),
        timeout: Some(Duration::from_secs(60)),
        hardware_decoding: false,
        reporting: Default::default(),
        control: None,
    };
    let wanted = Wanted { size: job.size, rate: job.rate };
    let source = LiveSource::Camera(Box::new(move || webcam(size, frames)), wanted);
    let (notes, mut frames_out) = (Arc::new(Notes::default()), 0);
    let outcome = Session::conduct(&job.reporting, notes.clone(), |session| {
        run_from(source, &job, session).inspect(|_| frames_out = session.report().filter.frames_out)
    });
    assert_eq!(outcome.unwrap(), Ending::Done);
    (std::fs::read(path).unwrap(), frames_out as usize, notes.text())
}

#[test]
fn a_camera_is_read_in_yuy2_when_that_delivers() {
    let (bytes, frames, notes) = record((160, 120), -1);
    assert!(notes.contains("Reading camera: YUY2 160x120 at 30 fps"), "{notes}");
    assert!(notes.contains(" fps, delay "), "no status line in {notes}");
    assert!(frames > 0 && bytes == [235, 128].repeat(frames * 160 * 120));
}

#[test]
fn a_camera_is_read_in_mjpeg_when_only_that_delivers() {
    let (bytes, frames, notes) = record((320, 240), -1);
    assert!(notes.contains("Reading camera: MJPEG 320x240 at 30 fps"), "{notes}");
    assert_eq!(bytes.len() % frames, 0);
    for frame in bytes.chunks(bytes.len() / frames) {
        let (luma, chroma) = frame.split_at(320 * 240);
        assert!(luma.iter().all(|&level| level >= 234), "{}", luma[0]);
        assert!(!chroma.is_empty() && chroma.iter().all(|&level| level == 128));
    }
}
