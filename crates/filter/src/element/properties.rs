//! The elements' properties and their signals.

use std::collections::BTreeMap;

use anyhow::Result;
use gst::glib;
use gst::glib::subclass::Signal;
use gst::prelude::*;

use super::core::Core;
use super::messages;
use super::options::Setting;
use crate::chain::Chain;
use crate::device::Device;
use crate::error::usage;
use crate::stage::{DEFAULT_DEPTH, MAX_DEPTH};
use crate::sync::lock;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, glib::Enum)]
#[enum_type(name = "GstClFilterDrop")]
pub enum DropMode {
    #[default]
    #[enum_value(name = "Drop late frames when upstream is live", nick = "auto")]
    Auto,
    #[enum_value(name = "Make upstream wait", nick = "never")]
    Never,
    #[enum_value(name = "Keep only the newest waiting frame", nick = "oldest")]
    Oldest,
}

pub struct ElementSettings {
    pub chain_text: String,
    /// The parsed `chain_text`. If that text is invalid, this is the empty chain and the element
    /// refuses to start.
    pub chain: Chain,
    /// The error for each option whose property was refused before the start, by filter and option. The
    /// element may have had no bus for a warning then, so it refuses to start.
    pub refused_options: BTreeMap<(String, String), String>,
    pub depth: u32,
    pub drop_mode: DropMode,
    pub has_fixed_pads: bool,
    /// Whether a graph may have audio filters, which someone else runs.
    pub drops_audio: bool,
    pub gets_no_boxes: bool,
    device_choice: Option<String>,
    /// The device that was opened most recently.
    pub device: Option<Device>,
}

impl Default for ElementSettings {
    fn default() -> Self {
        Self {
            chain_text: String::new(),
            chain: Chain::default(),
            refused_options: BTreeMap::new(),
            depth: DEFAULT_DEPTH,
            drop_mode: DropMode::default(),
            has_fixed_pads: false,
            drops_audio: false,
            gets_no_boxes: false,
            device_choice: None,
            device: None,
        }
    }
}

pub fn of_filter() -> Vec<glib::ParamSpec> {
    let drop_mode = glib::ParamSpecEnum::builder::<DropMode>("drop")
        .nick("Drop")
        .blurb("What to do when frames come faster than they can leave")
        .mutable_playing();
    [shared(), vec![drop_mode.build()]].concat()
}

pub fn shared() -> Vec<glib::ParamSpec> {
    vec![
        glib::ParamSpecString::builder("chain")
            .nick("Chain")
            .blurb("The filters, in FFmpeg's -vf syntax; `clstream filters` lists them")
            .default_value("")
            .mutable_playing()
            .build(),
        glib::ParamSpecString::builder("device")
            .nick("Device")
            .blurb("gpu, cpu, an index or part of a name; else CLSTREAM_DEVICE, else the best")
            .mutable_ready()
            .build(),
        glib::ParamSpecUInt::builder("depth")
            .nick("Depth")
            .blurb("Frames on the device at once")
            .minimum(1)
            .maximum(MAX_DEPTH)
            .default_value(DEFAULT_DEPTH)
            .mutable_ready()
            .build(),
        glib::ParamSpecBoxed::builder::<gst::Structure>("stats")
            .nick("Statistics")
            .blurb("The device, frame counts and latency in milliseconds since the start")
            .read_only()
            .build(),
    ]
}

pub fn signals() -> Vec<Signal> {
    vec![
        Signal::builder("change-chain")
            .param_types([String::static_type()])
            .return_type::<Option<String>>()
            .action()
            .class_handler(|values| {
                let element = values[0].get::<gst::Element>().ok()?;
                let outcome =
                    Core::of(&element)?.change_chain(|| Chain::parse(&string_in(&values[1])));
                if outcome.is_ok() {
                    element.notify("chain");
                }
                Some(outcome.err().as_ref().map(messages::text_of).to_value())
            })
            .build(),
        Signal::builder("set-option")
            .param_types([String::static_type(); 3])
            .return_type::<Option<String>>()
            .action()
            .class_handler(|values| {
                let element = values[0].get::<gst::Element>().ok()?;
                let [instance, option, text] = [1, 2, 3].map(|index| string_in(&values[index]));
                let outcome = Core::of(&element)?.set_option(Setting { instance, option, text });
                Some(outcome.err().as_ref().map(messages::text_of).to_value())
            })
            .build(),
    ]
}

/// Reads a string value without panicking on what C callers can pass: NULL, or invalid UTF-8.
pub fn string_in(value: &glib::Value) -> String {
    use glib::translate::ToGlibPtr;
    // SAFETY: GLib has checked that the value holds a string, which lives as long as the value.
    unsafe {
        let text = glib::gobject_ffi::g_value_get_string(value.to_glib_none().0);
        if text.is_null() {
            String::new()
        } else {
            std::ffi::CStr::from_ptr(text).to_string_lossy().into()
        }
    }
}

impl Core {
    pub(super) fn read_property(&self, name: &str) -> glib::Value {
        if name == "stats" {
            return self.statistics().to_value();
        }
        let settings = lock(&self.settings);
        match name {
            "chain" => settings.chain_text.to_value(),
            "device" => settings.device_choice.to_value(),
            "depth" => settings.depth.to_value(),
            "drop" => settings.drop_mode.to_value(),
            _ => unreachable!("GLib checks the name"),
        }
    }

    pub(super) fn write_property(&self, name: &str, value: &glib::Value) {
        if name == "chain" {
            return self.set_chain(string_in(value));
        }
        let mut settings = lock(&self.settings);
        match name {
            "device" => settings.device_choice = Some(string_in(value)).filter(|it| !it.is_empty()),
            "depth" => settings.depth = value.get().unwrap_or(DEFAULT_DEPTH),
            "drop" => settings.drop_mode = value.get().unwrap_or_default(),
            _ => unreachable!("GLib checks the name"),
        }
    }

    /// Checks the chain and opens the device.
    pub(super) fn check_settings(&self) -> Result<Device> {
        let (text, choice) = {
            let settings = lock(&self.settings);
            settings.refused_options.values().next().map_or(Ok(()), |it| Err(usage(it.clone())))?;
            (settings.chain_text.clone(), settings.device_choice.clone())
        };
        self.check_pads(&Chain::parse(&text)?)?;
        let device = Device::open(choice.as_deref())?;
        lock(&self.settings).device = Some(device.clone());
        Ok(device)
    }

    fn statistics(&self) -> gst::Structure {
        let stats = self.stage.stats();
        let device = lock(&self.settings).device.clone();
        gst::Structure::builder("clfilter-stats")
            .field("device", device.as_ref().map_or("", |device| &device.info().name))
            .field("frames-in", stats.frames_in)
            .field("frames-out", stats.frames_out)
            .field("frames-dropped", stats.frames_dropped)
            .field("latency-p50", stats.latency.quantile_ms(0.5))
            .field("latency-p99", stats.latency.quantile_ms(0.99))
            .field("latency-max", stats.latency.quantile_ms(1.0))
            .field("busy-seconds", stats.busy.as_secs_f64())
            .build()
    }
}
