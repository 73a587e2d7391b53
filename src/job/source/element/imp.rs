//! The element's pads and states.

use std::sync::{Arc, LazyLock, Mutex};

use anyhow::Result;
use gst::glib;
use gst::prelude::*;
use gst::subclass::prelude::*;

use super::playout::Playout;
use super::settings::{self, Settings};
use crate::job::parts::lock;
use crate::job::sink::soundtrack;
use crate::job::{faults, feed};

#[derive(Default)]
pub struct ClSource {
    settings: Mutex<Settings>,
    /// It is there in the paused and playing states.
    playout: Mutex<Option<Arc<Playout>>>,
}

#[glib::object_subclass]
impl ObjectSubclass for ClSource {
    const NAME: &'static str = "GstClSource";
    type Type = super::Element;
    type ParentType = gst::Element;
}

impl ObjectImpl for ClSource {
    fn properties() -> &'static [glib::ParamSpec] {
        static PROPERTIES: LazyLock<Vec<glib::ParamSpec>> = LazyLock::new(settings::properties);
        &PROPERTIES
    }

    fn property(&self, _: usize, spec: &glib::ParamSpec) -> glib::Value {
        lock(&self.settings).read(spec.name())
    }

    fn set_property(&self, _: usize, value: &glib::Value, spec: &glib::ParamSpec) {
        lock(&self.settings).write(spec.name(), value);
    }

    fn constructed(&self) {
        self.parent_constructed();
        self.obj().set_element_flags(gst::ElementFlags::SOURCE | gst::ElementFlags::REQUIRE_CLOCK);
        // A link that names no pad takes the first that fits, so video comes first.
        for template in Self::pad_templates() {
            let pad = gst::Pad::builder_from_template(template)
                .flags(gst::PadFlags::FIXED_CAPS)
                .query_function(|pad, parent, query| {
                    Self::catch_panic_pad_function(parent, || false, |it| it.answer(pad, query))
                })
                .event_function(|_, _, event| {
                    use gst::EventType::{Latency, Qos, Reconfigure};
                    matches!(event.type_(), Latency | Qos | Reconfigure)
                });
            self.obj().add_pad(&pad.build()).expect("the pads have different names");
        }
    }
}

impl GstObjectImpl for ClSource {}

impl ElementImpl for ClSource {
    fn metadata() -> Option<&'static gst::subclass::ElementMetadata> {
        static METADATA: LazyLock<gst::subclass::ElementMetadata> = LazyLock::new(|| {
            gst::subclass::ElementMetadata::new(
                "Reconnecting live source",
                "Source/Video/Audio",
                "Decodes a camera or a live stream, and reconnects when it is lost",
                "clstream",
            )
        });
        Some(&METADATA)
    }

    fn pad_templates() -> &'static [gst::PadTemplate] {
        static TEMPLATES: LazyLock<[gst::PadTemplate; 2]> = LazyLock::new(|| {
            [("video", feed::raw_video()), ("audio", soundtrack::caps())].map(|(name, caps)| {
                gst::PadTemplate::new(name, gst::PadDirection::Src, gst::PadPresence::Always, &caps)
                    .expect("the name has no wildcard")
            })
        });
        &*TEMPLATES
    }

    fn change_state(
        &self,
        transition: gst::StateChange,
    ) -> Result<gst::StateChangeSuccess, gst::StateChangeError> {
        use gst::StateChange::*;
        // The tasks must end before their pads can be deactivated.
        let stopped = lock(&self.playout).take_if(|_| transition == PausedToReady);
        stopped.iter().for_each(|playout| playout.end());
        let success = self.parent_change_state(transition);
        stopped.iter().for_each(|playout| playout.join());
        let success = success?;
        let outcome = match transition {
            NullToReady => self.check_settings(),
            ReadyToPaused => self.start(),
            _ => Ok(()),
        };
        if let Err(error) = outcome {
            faults::post(&*self.obj(), &faults::copy(&error));
            return Err(gst::StateChangeError);
        }
        self.playout().inspect(|it| it.set_playing(transition.next() == gst::State::Playing));
        let is_paused = transition.next() == gst::State::Paused;
        Ok(if is_paused { gst::StateChangeSuccess::NoPreroll } else { success })
    }

    fn send_event(&self, event: gst::Event) -> bool {
        match event.type_() {
            gst::EventType::Eos => self.playout().map(|playout| playout.end()).is_some(),
            _ => self.parent_send_event(event),
        }
    }
}

impl ClSource {
    fn playout(&self) -> Option<Arc<Playout>> {
        lock(&self.playout).clone()
    }

    fn new_playout(&self) -> Result<Playout> {
        let settings = lock(&self.settings).clone();
        Playout::new(self.obj().upcast_ref(), &settings)
    }

    /// An application may leave the URI until the element is ready.
    fn check_settings(&self) -> Result<()> {
        let has_uri = lock(&self.settings).uri.is_some();
        if has_uri { self.new_playout().map(drop) } else { Ok(()) }
    }

    fn start(&self) -> Result<()> {
        let playout = Arc::new(self.new_playout()?);
        playout.start().inspect_err(|_| {
            playout.end();
            playout.join();
        })?;
        *lock(&self.playout) = Some(playout);
        Ok(())
    }

    fn answer(&self, pad: &gst::Pad, query: &mut gst::QueryRef) -> bool {
        match query.view_mut() {
            gst::QueryViewMut::Latency(query) => {
                query.set(true, lock(&self.settings).latency(), gst::ClockTime::NONE);
                true
            }
            _ => gst::Pad::query_default(pad, Some(&*self.obj()), query),
        }
    }
}
