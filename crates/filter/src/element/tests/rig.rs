//! A `clfilter` between two pads that the test controls.

use std::sync::{Arc, Condvar, Mutex};
use std::time::{Duration, Instant};

use gst::prelude::*;
use gst::{ClockTime, EventType, FlowError, FlowSuccess};

pub const GRAY: &str = "video/x-raw,format=GRAY8,width=16,height=8,framerate=25/1";
pub const GRAY_BYTES: usize = 16 * 8;
pub const FRAME_TIME: ClockTime = ClockTime::from_mseconds(40);

/// Only a test that has hung waits this long.
const TIMEOUT: Duration = Duration::from_secs(120);

/// A filter that adds `amount` to every sample of a gray frame.
pub fn adding(amount: u8) -> String {
    format!("convolution=0m=0 0 0 0 1 0 0 0 0:0bias={amount}")
}

/// Frame `number` of a `GRAY` stream, with that number in every sample.
pub fn gray_frame(number: u8) -> gst::Buffer {
    timed(gst::Buffer::from_mut_slice(vec![number; GRAY_BYTES]), number.into())
}

pub fn timed(mut buffer: gst::Buffer, number: u64) -> gst::Buffer {
    let frame = buffer.make_mut();
    frame.set_pts(FRAME_TIME * number);
    frame.set_duration(FRAME_TIME);
    frame.set_offset(number);
    buffer
}

pub fn bytes_of(buffer: &gst::Buffer) -> Vec<u8> {
    buffer.map_readable().unwrap().to_vec()
}

/// Returns the value that every sample of a flat frame has.
pub fn shade_of(buffer: &gst::Buffer) -> u8 {
    let bytes = bytes_of(buffer);
    assert!(bytes.iter().all(|&byte| byte == bytes[0]), "not flat: {bytes:?}");
    bytes[0]
}

pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < TIMEOUT, "never happened: {what}");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[derive(Clone)]
pub enum Item {
    Frame(gst::Buffer),
    Event(gst::Event),
}

/// The state of the simulated source and sink on either side of the element.
#[derive(Default)]
pub struct Peers {
    pub items: Vec<Item>,
    /// The sink takes a frame and does not return, as a paused one does, until a flush.
    pub is_stuck: bool,
    /// The sink refuses the frame with this index, once.
    pub refusal: Option<(usize, FlowError)>,
    pub accepts: Option<gst::Caps>,
    /// Makes the source live.
    pub source_latency: Option<ClockTime>,
    frames_offered: usize,
    is_flushing: bool,
}

#[derive(Default)]
struct Shared {
    peers: Mutex<Peers>,
    changed: Condvar,
}

pub struct Rig {
    pub pipeline: gst::Pipeline,
    pub filter: gst::Element,
    pub source: gst::Pad,
    pub sink: gst::Pad,
    shared: Arc<Shared>,
}

impl Rig {
    /// Creates a rig without starting its stream.
    pub fn new(chain: &str) -> Self {
        crate::element::register().unwrap();
        let filter =
            gst::ElementFactory::make("clfilter").property("chain", chain).build().unwrap();
        let (pipeline, shared) = (gst::Pipeline::new(), Arc::<Shared>::default());
        pipeline.add(&filter).unwrap();
        let (source, sink) = (source_pad(shared.clone()), sink_pad(shared.clone()));
        source.link(&filter.static_pad("sink").unwrap()).unwrap();
        filter.static_pad("src").unwrap().link(&sink).unwrap();
        Self { pipeline, filter, source, sink, shared }
    }

    pub fn with(self, property: &str, value: impl ToString) -> Self {
        self.filter.set_property_from_str(property, &value.to_string());
        self
    }

    pub fn start(self, caps: &str) -> Self {
        self.source.set_active(true).unwrap();
        self.sink.set_active(true).unwrap();
        self.pipeline.set_state(gst::State::Playing).unwrap();
        self.send(gst::event::StreamStart::new("test"));
        self.set_caps(caps);
        self.send(segment_from(ClockTime::ZERO));
        self
    }

    pub fn send(&self, event: gst::Event) -> bool {
        self.source.push_event(event)
    }

    pub fn set_caps(&self, caps: &str) {
        self.send(gst::event::Caps::new(&caps.parse().unwrap()));
    }

    pub fn push(&self, buffer: gst::Buffer) -> Result<FlowSuccess, FlowError> {
        self.source.push(buffer)
    }

    pub fn push_gray(&self, numbers: impl IntoIterator<Item = u8>) {
        for number in numbers {
            assert_eq!(self.push(gray_frame(number)), Ok(FlowSuccess::Ok), "{:?}", self.errors());
        }
    }

    /// Sends frames 0, 1 and so on until one is refused.
    pub fn push_until_refused(&self) -> FlowError {
        let (mut number, mut refusal) = (0u8, None);
        wait_until("a frame was refused", || {
            refusal = self.push(gray_frame(number)).err();
            number = number.saturating_add(1);
            refusal.is_some()
        });
        refusal.unwrap()
    }

    /// Ends the stream, and gives all its frames.
    pub fn finish(&self) -> Vec<gst::Buffer> {
        assert!(self.send(gst::event::Eos::new()), "{:?}", self.errors());
        assert_eq!(self.trace().last().map(String::as_str), Some("eos"));
        self.frames()
    }

    pub fn shades(&self) -> Vec<u8> {
        self.finish().iter().map(shade_of).collect()
    }

    pub fn peers<T>(&self, act: impl FnOnce(&mut Peers) -> T) -> T {
        let outcome = act(&mut self.shared.peers.lock().unwrap());
        self.shared.changed.notify_all();
        outcome
    }

    pub fn frames(&self) -> Vec<gst::Buffer> {
        let frame = |item| if let Item::Frame(frame) = item { Some(frame) } else { None };
        self.peers(|peers| peers.items.clone()).into_iter().filter_map(frame).collect()
    }

    pub fn await_frames(&self, count: usize) {
        wait_until("frames left the element", || self.frames().len() >= count);
    }

    /// Lists what the sink has received: events by name, and frames by their first byte.
    pub fn trace(&self) -> Vec<String> {
        let name = |item: &Item| match item {
            Item::Frame(frame) => bytes_of(frame)[0].to_string(),
            Item::Event(event) => event.type_().name().to_string(),
        };
        self.peers(|peers| peers.items.iter().map(name).collect())
    }

    pub fn output_caps(&self) -> gst::Structure {
        let caps = self.sink.current_caps().unwrap_or_else(|| panic!("{:?}", self.errors()));
        caps.structure(0).unwrap().to_owned()
    }

    /// Returns the numbers of frames that entered the element, left it, and were dropped.
    pub fn counts(&self) -> [u64; 3] {
        let stats: gst::Structure = self.filter.property("stats");
        ["frames-in", "frames-out", "frames-dropped"].map(|key| stats.get(key).unwrap())
    }

    pub fn change(&self, chain: &str) -> Option<String> {
        self.filter.emit_by_name("change-chain", &[&chain])
    }

    /// Empties the bus.
    pub fn messages(&self, kind: gst::MessageType) -> Vec<gst::Message> {
        self.pipeline.bus().unwrap().iter_filtered(&[kind]).collect()
    }

    pub fn errors(&self) -> Vec<gst::glib::Error> {
        let error = |message: &gst::Message| match message.view() {
            gst::MessageView::Error(error) => error.error(),
            _ => unreachable!(),
        };
        self.messages(gst::MessageType::Error).iter().map(error).collect()
    }

    pub fn stop(&self) {
        self.peers(|peers| peers.is_stuck = false);
        self.pipeline.set_state(gst::State::Null).unwrap();
    }
}

impl Drop for Rig {
    fn drop(&mut self) {
        self.stop();
    }
}

/// Returns the segment event that follows a seek to `start`.
pub fn segment_from(start: ClockTime) -> gst::Event {
    let mut segment = gst::FormattedSegment::<ClockTime>::new();
    segment.set_start(start);
    segment.set_time(start);
    gst::event::Segment::new(&segment)
}

fn source_pad(shared: Arc<Shared>) -> gst::Pad {
    let pad = gst::Pad::builder(gst::PadDirection::Src).event_function(|_, _, _| true);
    pad.query_function(move |_, _, query| {
        let gst::QueryViewMut::Latency(query) = query.view_mut() else { return false };
        let latency = shared.peers.lock().unwrap().source_latency;
        query.set(latency.is_some(), latency.unwrap_or_default(), latency);
        true
    })
    .build()
}

fn sink_pad(shared: Arc<Shared>) -> gst::Pad {
    let (for_events, for_queries) = (shared.clone(), shared.clone());
    gst::Pad::builder(gst::PadDirection::Sink)
        .chain_function(move |_, _, buffer| {
            let mut peers = shared.peers.lock().unwrap();
            let index = peers.frames_offered;
            peers.frames_offered += 1;
            if let Some((_, refusal)) = peers.refusal.filter(|&(at, _)| at == index) {
                return Err(refusal);
            }
            peers.items.push(Item::Frame(buffer));
            let peers = shared.changed.wait_while(peers, |it| it.is_stuck && !it.is_flushing);
            if peers.unwrap().is_flushing { Err(FlowError::Flushing) } else { Ok(FlowSuccess::Ok) }
        })
        .event_function(move |_, _, event| {
            let mut peers = for_events.peers.lock().unwrap();
            peers.is_flushing = event.type_() == EventType::FlushStart;
            peers.items.push(Item::Event(event));
            for_events.changed.notify_all();
            true
        })
        .query_function(move |_, _, query| {
            let accepts = for_queries.peers.lock().unwrap().accepts.clone();
            let accepts = accepts.unwrap_or_else(gst::Caps::new_any);
            match query.view_mut() {
                gst::QueryViewMut::Caps(query) => query.set_result(&accepts),
                gst::QueryViewMut::AcceptCaps(query) => {
                    let is_accepted = query.caps().is_subset(&accepts);
                    query.set_result(is_accepted);
                }
                gst::QueryViewMut::Drain(_) => {}
                _ => return false,
            }
            true
        })
        .build()
}
