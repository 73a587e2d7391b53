//! The bin itself: its children, pads and states.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::{LazyLock, Mutex};

use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;
use gst_app::{AppSink, AppSinkCallbacks, AppSrc, AppSrcCallbacks};

use super::core::Core;
use super::options::impl_child_proxy;
use super::outlet::Outlet;
use super::streaming::InputStream;
use super::{Element, caps, properties};
use crate::sync::lock;

pub struct ClFilter {
    pub(super) sink_pad: gst::GhostPad,
    pub(super) src_pad: gst::GhostPad,
    pub(super) app_sink: AppSink,
    pub(super) app_src: AppSrc,
    pub(super) core: Core,
    pub(super) stream: Mutex<InputStream>,
    /// It is there once the caps are known. No other lock but `settings` is taken under it.
    pub(super) outlet: Mutex<Option<Outlet>>,
    /// Whether downstream has asked for new caps since the plan was made.
    pub(super) must_renegotiate: AtomicBool,
    /// Whether nobody else holds the buffer that is on its way through appsink.
    pub(super) is_input_exclusive: AtomicBool,
}

impl Deref for ClFilter {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.core
    }
}

#[glib::object_subclass]
impl ObjectSubclass for ClFilter {
    const NAME: &'static str = "GstClFilter";
    type Type = Element;
    type ParentType = gst::Bin;
    type Interfaces = (gst::ChildProxy,);

    fn new() -> Self {
        let app_sink = AppSink::builder()
            .name("inlet")
            .sync(false)
            .async_(false)
            .enable_last_sample(false)
            .wait_on_eos(false)
            .drop_out_of_segment(false);
        let app_src = AppSrc::builder()
            .name("outlet")
            .format(gst::Format::Time)
            .max_bytes(0)
            .automatic_eos(false);
        Self {
            sink_pad: sink_pad(&Self::pad_templates()[0]),
            src_pad: src_pad(&Self::pad_templates()[1]),
            app_sink: app_sink.build(),
            app_src: app_src.build(),
            core: Core::default(),
            stream: Mutex::default(),
            outlet: Mutex::default(),
            must_renegotiate: AtomicBool::new(false),
            is_input_exclusive: AtomicBool::new(false),
        }
    }
}

fn sink_pad(template: &gst::PadTemplate) -> gst::GhostPad {
    gst::GhostPad::builder_from_template(template)
        .chain_function(|pad, parent, buffer| {
            ClFilter::catch_panic_pad_function(
                parent,
                || (),
                |filter| filter.note_ownership(&buffer),
            );
            gst::ProxyPad::chain_default(pad, parent, buffer)
        })
        .event_full_function(|_, parent, event| {
            let failed = || Err(gst::FlowError::Error);
            ClFilter::catch_panic_pad_function(parent, failed, |filter| filter.sink_event(event))
        })
        .query_function(|_, parent, query| {
            ClFilter::catch_panic_pad_function(parent, || false, |filter| filter.sink_query(query))
        })
        .build()
}

fn src_pad(template: &gst::PadTemplate) -> gst::GhostPad {
    gst::GhostPad::builder_from_template(template)
        .event_function(|_, parent, event| {
            ClFilter::catch_panic_pad_function(parent, || false, |filter| filter.src_event(event))
        })
        .query_function(|_, parent, query| {
            ClFilter::catch_panic_pad_function(parent, || false, |filter| filter.src_query(query))
        })
        // appsrc is always told of success. Otherwise it would post errors and end the stream itself.
        .proxy_pad_event_function(|_, _, _| true)
        .proxy_pad_query_function(|_, _, query| {
            let gst::QueryViewMut::Caps(query) = query.view_mut() else { return false };
            query.set_result(&gst::Caps::new_any());
            true
        })
        .proxy_pad_chain_function(|_, ghost_pad, buffer| {
            if let Some(element) = ghost_pad.and_then(|pad| pad.parent()) {
                let push = |filter: &ClFilter| filter.push_downstream(buffer);
                ClFilter::catch_panic_pad_function(Some(&element), || (), push);
            }
            Ok(gst::FlowSuccess::Ok)
        })
        .build()
}

impl ObjectImpl for ClFilter {
    fn constructed(&self) {
        self.parent_constructed();
        self.element.set(Some(self.obj().upcast_ref()));
        lock(&self.settings).has_fixed_pads = true;
        self.assemble().expect("a new bin takes new children and pads");
    }

    fn dispose(&self) {
        self.release_children();
    }

    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(properties::of_filter);
        &PROPERTIES
    }

    fn signals() -> &'static [glib::subclass::Signal] {
        static SIGNALS: LazyLock<Vec<glib::subclass::Signal>> = LazyLock::new(properties::signals);
        &SIGNALS
    }

    fn property(&self, _id: usize, spec: &glib::ParamSpec) -> glib::Value {
        self.read_property(spec.name())
    }

    fn set_property(&self, _id: usize, value: &glib::Value, spec: &glib::ParamSpec) {
        self.write_property(spec.name(), value);
    }
}

impl GstObjectImpl for ClFilter {}

impl_child_proxy!(ClFilter);

impl ElementImpl for ClFilter {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            gst::subclass::ElementMetadata::new(
                "OpenCL video filter",
                "Filter/Effect/Video",
                "Runs a chain of video filters on an OpenCL device",
                "The clstream developers",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<[gst::PadTemplate; 2]> = LazyLock::new(|| {
            [("sink", gst::PadDirection::Sink), ("src", gst::PadDirection::Src)].map(
                |(name, way)| {
                    gst::PadTemplate::new(name, way, gst::PadPresence::Always, &caps::supported())
                        .expect("the template is valid")
                },
            )
        });
        &*TEMPLATES
    }

    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        self.prepare_for(transition)?;
        if transition == gst::StateChange::ReadyToPaused {
            self.app_sink.set_state(gst::State::Playing)?;
        }
        let outcome = self.parent_change_state(transition);
        match transition {
            gst::StateChange::ReadyToPaused if outcome.is_err() => self.stop(),
            gst::StateChange::PausedToReady => self.stop(),
            _ => {}
        }
        outcome
    }
}

impl BinImpl for ClFilter {
    fn handle_message(&self, message: gst::Message) {
        // A bin would take appsink's state changes and stream starts for those of a real sink.
        let is_fault =
            matches!(message.type_(), gst::MessageType::Error | gst::MessageType::Warning);
        if is_fault || message.src() != Some(self.app_sink.upcast_ref()) {
            self.parent_handle_message(message);
        }
    }
}

impl ClFilter {
    fn assemble(&self) -> Result<(), glib::BoolError> {
        let bin = self.obj();
        // As a sink or a source, the bin would be asked for the end of the stream.
        bin.set_suppressed_flags(gst::ElementFlags::SINK | gst::ElementFlags::SOURCE);
        // Paused, appsink would hold the first frame while downstream waits for it to preroll.
        self.app_sink.set_locked_state(true);
        bin.add(&self.app_sink)?;
        bin.add(&self.app_src)?;
        self.sink_pad.set_target(self.app_sink.static_pad("sink").as_ref())?;
        self.src_pad.set_target(self.app_src.static_pad("src").as_ref())?;
        bin.add_pad(&self.sink_pad)?;
        bin.add_pad(&self.src_pad)?;

        let filter = self.downgrade();
        let receive =
            move |_: &AppSink| filter.upgrade().ok_or(gst::FlowError::Flushing)?.receive();
        self.app_sink.set_callbacks(AppSinkCallbacks::builder().new_sample(receive).build());
        let filter = self.downgrade();
        let deliver = move |_: &AppSrc, _| {
            if let Some(filter) = filter.upgrade() {
                filter.deliver();
            }
        };
        self.app_src.set_callbacks(AppSrcCallbacks::builder().need_data(deliver).build());
        Ok(())
    }

    fn stop(&self) {
        self.stage.close();
        let _ = self.app_sink.set_state(gst::State::Null);
        *lock(&self.stream) = InputStream::default();
        *lock(&self.outlet) = None;
        self.clear();
    }
}
