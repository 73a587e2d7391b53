//! The `clmixer` element: a graph with any number of inputs and outputs.
//!
//! `GstAggregator` gathers the inputs and sees to seeks, flushes and latency. Its thread is the
//! stage's producer, and a thread of ours is the consumer.

mod input;
mod live;
mod mixing;
mod outputs;

use std::sync::{Arc, LazyLock, Mutex};
use std::thread::JoinHandle;

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_base::prelude::*;
use gst_base::subclass::prelude::*;
use gst_base::{AGGREGATOR_FLOW_NEED_DATA, Aggregator, AggregatorPad};

use self::mixing::{Mixing, Step};
use super::core::Core;
use super::frame::{Format, clock_time, nanoseconds};
use super::options::impl_child_proxy;
use super::{Mixer, caps, properties};
use crate::plan::Length;
use crate::sync::lock;

#[derive(Default)]
pub struct ClMixer {
    pub(super) core: Core,
    /// The aggregator's thread holds this lock while it works.
    mixing: Mutex<Mixing>,
    /// The running time of the next frame from live inputs, once there has been one.
    next_tick: Mutex<Option<gst::ClockTime>>,
    outputs: Mutex<Outputs>,
    consumer: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Clone, Default)]
struct Outputs {
    formats: Vec<Arc<Format>>,
    /// The timestamp that the graph's time 0 leaves with.
    zero: i64,
    /// The outputs that have had a frame or a gap since the last flush.
    started: Vec<usize>,
    length: Length,
}

#[glib::object_subclass]
impl ObjectSubclass for ClMixer {
    const NAME: &'static str = "GstClMixer";
    type Type = Mixer;
    type ParentType = Aggregator;
    type Interfaces = (gst::ChildProxy,);
}

impl ObjectImpl for ClMixer {
    fn constructed(&self) {
        self.parent_constructed();
        self.core.element.set(Some(self.obj().upcast_ref()));
        self.mirror_events();
    }

    fn dispose(&self) {
        self.core.release_children();
    }

    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(properties::shared);
        &PROPERTIES
    }

    fn signals() -> &'static [glib::subclass::Signal] {
        static SIGNALS: LazyLock<Vec<glib::subclass::Signal>> = LazyLock::new(properties::signals);
        &SIGNALS
    }

    fn property(&self, _id: usize, spec: &glib::ParamSpec) -> glib::Value {
        self.core.read_property(spec.name())
    }

    fn set_property(&self, _id: usize, value: &glib::Value, spec: &glib::ParamSpec) {
        self.core.write_property(spec.name(), value);
    }
}

impl GstObjectImpl for ClMixer {}

impl_child_proxy!(ClMixer);

impl ElementImpl for ClMixer {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            gst::subclass::ElementMetadata::new(
                "OpenCL video mixer",
                "Filter/Editor/Video/Compositor",
                "Runs a graph of video filters with several inputs or outputs on an OpenCL device",
                "The clstream developers",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<[gst::PadTemplate; 3]> = LazyLock::new(|| {
            use gst::{PadDirection as Way, PadPresence as Presence};
            let (own, plain) = (AggregatorPad::static_type(), gst::Pad::static_type());
            [
                ("sink_%u", Way::Sink, Presence::Request, own),
                ("src", Way::Src, Presence::Always, own),
                ("src_%u", Way::Src, Presence::Request, plain),
            ]
            .map(|(name, way, presence, kind)| {
                gst::PadTemplate::with_gtype(name, way, presence, &caps::supported(), kind)
                    .expect("the template is valid")
            })
        });
        &*TEMPLATES
    }

    fn request_new_pad(
        &self,
        template: &gst::PadTemplate,
        name: Option<&str>,
        caps: Option<&gst::Caps>,
    ) -> Option<gst::Pad> {
        match template.direction() {
            gst::PadDirection::Src => self.add_output(template, name),
            _ => self.parent_request_new_pad(template, name, caps),
        }
    }

    fn release_pad(&self, pad: &gst::Pad) {
        match pad.direction() {
            gst::PadDirection::Src => drop(self.obj().remove_pad(pad)),
            _ => self.parent_release_pad(pad),
        }
    }

    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        self.core.prepare_for(transition)?;
        self.parent_change_state(transition)
    }
}

impl AggregatorImpl for ClMixer {
    fn start(&self) -> Result<(), gst::ErrorMessage> {
        let mixer = self.ref_counted();
        let thread = std::thread::Builder::new()
            .name("clmixer:deliver".into())
            .spawn(move || mixer.deliver());
        *lock(&self.consumer) =
            Some(thread.map_err(|error| gst::error_msg!(gst::CoreError::Thread, ["{error}"]))?);
        Ok(())
    }

    fn stop(&self) -> Result<(), gst::ErrorMessage> {
        self.core.stage.close();
        let _ = lock(&self.consumer).take().map(JoinHandle::join);
        *lock(&self.mixing) = Mixing::default();
        *lock(&self.outputs) = Outputs::default();
        *lock(&self.next_tick) = None;
        self.core.clear();
        Ok(())
    }

    fn flush(&self) -> Result<gst::FlowSuccess, gst::FlowError> {
        self.core.resume();
        lock(&self.mixing).restart();
        lock(&self.outputs).started.clear();
        *lock(&self.next_tick) = None;
        Ok(gst::FlowSuccess::Ok)
    }

    fn aggregate(&self, timeout: bool) -> Result<gst::FlowSuccess, gst::FlowError> {
        let step = self.core.attempt(|| self.mix(timeout));
        lock(&self.core.flow).upstream_result()?;
        match step {
            Some(Step::Finished) => {
                self.core.conclude_audit();
                Err(gst::FlowError::Eos)
            }
            Some(Step::NeedsData) => Err(AGGREGATOR_FLOW_NEED_DATA),
            Some(Step::Moved) | None => Ok(gst::FlowSuccess::Ok),
        }
    }

    /// Until the first frame, it is the time of the earliest that has come.
    fn next_time(&self) -> Option<gst::ClockTime> {
        let tick = *lock(&self.next_tick);
        tick.or_else(|| self.pads().values().filter_map(input::next_running_time).min())
    }

    /// The graph decides the caps, which are sent when it has been planned.
    fn negotiate(&self) -> bool {
        true
    }

    fn sink_event(&self, pad: &AggregatorPad, event: gst::Event) -> bool {
        match event.view() {
            gst::EventView::Caps(caps) => {
                let caps = caps.caps_owned();
                self.core.attempt(|| lock(&self.mixing).take_caps(pad_number(pad), &caps)).is_some()
            }
            _ => self.parent_sink_event(pad, event),
        }
    }

    /// These are answered at once, since any input may have any caps, and need not wait for frames.
    fn sink_query_pre_queue(&self, pad: &AggregatorPad, query: &mut gst::QueryRef) -> bool {
        match query.view_mut() {
            gst::QueryViewMut::Allocation(query) => self.core.propose(query),
            gst::QueryViewMut::Caps(query) => {
                query.set_result(&caps::answer(
                    query.filter_owned().as_ref(),
                    pad.pad_template_caps(),
                ));
                true
            }
            _ => self.parent_sink_query_pre_queue(pad, query),
        }
    }

    fn src_event(&self, event: gst::Event) -> bool {
        let plays_backwards =
            matches!(event.view(), gst::EventView::Seek(seek) if seek.get().0 < 0.0);
        !plays_backwards && self.core.can_follow(&event) && self.parent_src_event(event)
    }

    fn src_query(&self, query: &mut gst::QueryRef) -> bool {
        let length = lock(&self.outputs).length.known();
        match query.view_mut() {
            gst::QueryViewMut::Duration(query) if query.format() == gst::Format::Time => {
                query.set(length.map(clock_time));
                length.is_some()
            }
            gst::QueryViewMut::Position(query) if query.format() == gst::Format::Time => {
                let segment = self.segment();
                query.set(segment.to_stream_time(segment.position()));
                true
            }
            _ => self.parent_src_query(query),
        }
    }
}

impl ClMixer {
    /// The sink pads, by the numbers in their names.
    fn pads(&self) -> std::collections::BTreeMap<usize, AggregatorPad> {
        let pads = self.obj().sink_pads().into_iter().filter_map(|pad| pad.downcast().ok());
        pads.map(|pad: AggregatorPad| (pad_number(&pad), pad)).collect()
    }

    /// Has the next frames take the animated options' values at this running time.
    fn animate(&self, running_time: i64) {
        let segment = self.segment();
        let position = segment.position_from_running_time(clock_time(running_time));
        self.core.animate(segment.to_stream_time(position).and_then(nanoseconds));
    }

    fn segment(&self) -> gst::FormattedSegment<gst::ClockTime> {
        self.obj().src_pad().segment().downcast().unwrap_or_default()
    }
}

fn pad_number(pad: &impl IsA<gst::Pad>) -> usize {
    pad.as_ref().name().rsplit('_').next().and_then(|number| number.parse().ok()).unwrap_or(0)
}
