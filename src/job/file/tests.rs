//! The fall-back from hardware, with a decoder that claims to be hardware and fails.

use std::sync::{Arc, LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

use crate::job::{
    self, Encoding, Filtering, Input, Job, Observer, Output, Progress, Reporting, Tracks,
};

#[derive(Default)]
pub struct Broken;

glib::wrapper! {
    pub struct BrokenDecoder(ObjectSubclass<Broken>) @extends gst::Element, gst::Object;
}

#[glib::object_subclass]
impl ObjectSubclass for Broken {
    const NAME: &'static str = "ClstreamBrokenDecoder";
    type Type = BrokenDecoder;
    type ParentType = gst::Element;
}

impl ObjectImpl for Broken {
    fn constructed(&self) {
        for template in Self::pad_templates() {
            let pad = gst::Pad::builder_from_template(template);
            let pad = match template.direction() {
                gst::PadDirection::Sink => pad.chain_function(|_, _, _| Err(gst::FlowError::Error)),
                _ => pad,
            };
            self.obj().add_pad(&pad.build()).unwrap();
        }
    }
}

impl GstObjectImpl for Broken {}

impl ElementImpl for Broken {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            gst::subclass::ElementMetadata::new(
                "Broken",
                "Codec/Decoder/Video/Hardware",
                "Fails",
                "clstream",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<[gst::PadTemplate; 2]> = LazyLock::new(|| {
            let sides = [
                ("sink", gst::PadDirection::Sink, "video/x-vp8"),
                ("src", gst::PadDirection::Src, "video/x-raw"),
            ];
            sides.map(|(name, direction, format)| {
                let caps = gst::Caps::new_empty_simple(format);
                gst::PadTemplate::new(name, direction, gst::PadPresence::Always, &caps).unwrap()
            })
        });
        &*TEMPLATES
    }
}

#[derive(Default)]
struct Transcript(Mutex<String>);

impl Observer for Transcript {
    fn info(&self, text: &str) {
        self.0.lock().unwrap().push_str(text);
    }

    fn notice(&self, text: &str) {
        self.info(text);
    }

    fn warning(&self, text: &str) {
        self.info(text);
    }

    fn progress(&self, _: &Progress) {}

    fn statistics(&self, _: &str) {}
}

fn transcript(input: Input, hardware_decoding: bool) -> String {
    let job = Job {
        input,
        outputs: vec![Output::Null],
        overwrite: false,
        filtering: Filtering { chain: String::new(), file: None, device: None, depth: 2 },
        encoding: Encoding::default(),
        tracks: Tracks { video: 0, audio: true, subtitles: true },
        start: None,
        duration: None,
        size: None,
        rate: None,
        input_format: None,
        input_colour: job::ColourTags::default(),
        timeout: None,
        hardware_decoding,
        reporting: Reporting::default(),
        control: None,
    };
    let transcript = Arc::new(Transcript::default());
    let run = |session: &mut job::Session| super::run_with(&job, session, |_| true);
    job::Session::conduct(&job.reporting, transcript.clone(), run).unwrap();
    transcript.0.lock().unwrap().clone()
}

#[test]
fn a_failing_hardware_decoder_gives_way_to_software() {
    gst::init().unwrap();
    gst::Element::register(None, "brokendec", gst::Rank::NONE, BrokenDecoder::static_type())
        .unwrap();
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("in.webm");
    let arguments = "-v error -f lavfi -i color=s=64x48:d=0.08 -c:v vp8";
    let made = std::process::Command::new("ffmpeg").args(arguments.split(' ')).arg(&path).status();
    assert!(made.unwrap().success());

    let tried = transcript(Input::File(path.clone()), true);
    for expected in ["(brokendec)", "starting again without hardware", "2 frames in, 2 out"] {
        assert!(tried.contains(expected), "{tried}");
    }
    assert!(!transcript(Input::File(path), false).contains("brokendec"));
}
