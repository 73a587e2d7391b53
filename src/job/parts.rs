//! Making, setting and joining GStreamer elements, with errors in place of panics.

use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use gst::glib;
use gst::prelude::*;

pub use crate::sync::lock;

use crate::error::{did_you_mean, usage};

/// Debian's and Ubuntu's packages, with the starts of the names of the elements that they hold. The
/// first is a whole name, which shows whether the package is installed.
const PACKAGES: &[(&str, &str)] = &[
    ("gstreamer1.0-libav", "avdec_h264 avdec_ avenc_ avdemux_ avmux_"),
    ("gstreamer1.0-plugins-ugly", "asfdemux x264enc mpeg2dec a52dec"),
    ("gstreamer1.0-x", "ximagesink xvimagesink textoverlay timeoverlay clockoverlay"),
    ("gstreamer1.0-gl", "glupload gl"),
    (
        "gstreamer1.0-plugins-base",
        "appsink app audioconvert audioresample audiorate audiotestsrc compositor decodebin opusenc \
         opusdec parsebin playbin rawvideoparse subparse ssaparse tcp uridecodebin urisourcebin \
         videoconvert videorate videoscale videotestsrc vorbis",
    ),
    (
        "gstreamer1.0-plugins-good",
        "aacparse ac3parse autovideosink autoaudiosink capssetter flac flv imagefreeze jpegdec \
         jpegenc matroska mp4mux mpegaudioparse multifile pngdec pngenc qtdemux qtmux rtp rtsp \
         soup splitmux udp v4l2 videocrop videoflip vp8 vp9dec vp9enc webmmux",
    ),
    (
        "gstreamer1.0-plugins-bad",
        "h264parse av1 fakevideosink fpsdisplaysink h265parse hls jpegparse mpegtsmux nv openh264 \
         opusparse rtmp srt tsdemux tsparse va voaacenc vp9parse waylandsink x265enc",
    ),
];

/// What a probe returns to discard a buffer or an event. With `Drop`, GStreamer 1.22 would free an
/// event that the bindings have freed already, and print a critical warning.
pub const DISCARD: gst::PadProbeReturn = gst::PadProbeReturn::Handled;

/// The sentence that says how to get a missing element.
pub fn install_hint(factory: &str) -> String {
    let holds = |starts: &str| starts.split(' ').any(|start| factory.starts_with(start));
    match PACKAGES.iter().find(|(_, starts)| holds(starts)) {
        Some((package, starts)) if starts.split(' ').next().is_some_and(is_installed) => {
            format!("{package} is installed, but has no such element on this machine")
        }
        Some((package, _)) => format!("On Debian or Ubuntu: sudo apt install {package}"),
        None => "Install the GStreamer plugin that has it".into(),
    }
}

pub fn is_installed(factory: &str) -> bool {
    gst::ElementFactory::find(factory).is_some()
}

pub fn make(factory: &str) -> Result<gst::Element> {
    if !is_installed(factory) {
        bail!("the GStreamer element `{factory}` is missing. {}", install_hint(factory));
    }
    let element = gst::ElementFactory::make(factory).build();
    element.with_context(|| format!("cannot load the GStreamer element `{factory}`"))
}

/// Makes an element and sets its properties from text.
pub fn make_with(factory: &str, properties: &[(&str, &str)]) -> Result<gst::Element> {
    let element = make(factory)?;
    for (name, value) in properties {
        set(&element, name, value)?;
    }
    Ok(element)
}

pub fn caps_filter(caps: &gst::Caps) -> Result<gst::Element> {
    let filter = make("capsfilter")?;
    filter.set_property("caps", caps);
    Ok(filter)
}

/// The factories of the elements that run a chain.
pub const FILTERS: [&str; 2] = ["clfilter", "clmixer"];

pub fn is_filter(factory: &str) -> bool {
    FILTERS.contains(&factory)
}

/// The name that the element was made by.
pub fn factory_name(element: &gst::Element) -> String {
    element.factory().map_or_else(|| element.name(), |factory| factory.name()).into()
}

/// Sets a property from text. An unknown name or an unfit value is a usage error.
pub fn set(element: &gst::Element, name: &str, text: &str) -> Result<()> {
    let spec = writable_property(element, name)?;
    if spec.flags().contains(glib::ParamFlags::CONSTRUCT_ONLY) {
        return Err(usage(format!("{}'s `{name}` cannot be changed", factory_name(element))));
    }
    element.set_property_from_value(name, &value_from_text(element, &spec, text)?);
    Ok(())
}

/// Sets those of the properties that the element has in this version of GStreamer.
pub fn set_known(element: &gst::Element, properties: &[(&str, impl AsRef<str>)]) -> Result<()> {
    let mut known = properties.iter().filter(|(name, _)| element.has_property(name));
    known.try_for_each(|(name, value)| set(element, name, value.as_ref()))
}

/// The best parser of a stream with these caps, if one is installed.
pub fn parser_for(caps: &gst::Caps) -> Option<gst::Element> {
    let kind = gst::Caps::new_empty_simple(caps.structure(0)?.name());
    let parsers =
        gst::ElementFactory::factories_with_type(gst::ElementFactoryType::PARSER, gst::Rank::NONE);
    let fitting =
        parsers.into_iter().filter(|it| it.can_sink_any_caps(&kind) && it.can_src_any_caps(&kind));
    fitting.max_by_key(|parser| parser.rank())?.create().build().ok()
}

pub fn writable_property(element: &gst::Element, name: &str) -> Result<glib::ParamSpec> {
    let spec = element.find_property(name);
    spec.filter(|spec| spec.flags().contains(glib::ParamFlags::WRITABLE)).ok_or_else(|| {
        let specs = element.list_properties();
        let others = specs.iter().map(|spec| spec.name()).filter(|&other| other != name);
        let (owner, hint) = (factory_name(element), did_you_mean(name, others));
        usage(format!("{owner} has no property `{name}` to set.{hint}"))
    })
}

pub fn value_from_text(
    element: &gst::Element,
    spec: &glib::ParamSpec,
    text: &str,
) -> Result<glib::Value> {
    let value = if spec.value_type() == glib::Type::STRING {
        Some(text.to_value())
    } else {
        glib::Value::deserialize_with_pspec(text, spec).ok()
    };
    value.filter(|value| is_in_range(spec, value)).ok_or_else(|| {
        let (owner, name) = (factory_name(element), spec.name());
        usage(format!(
            "`{text}` is not a value for {owner}'s `{name}`; `gst-inspect-1.0 {owner}` lists them"
        ))
    })
}

fn is_in_range(spec: &glib::ParamSpec, value: &glib::Value) -> bool {
    macro_rules! check {
        ($($kind:ident $number:ty),*) => {$(
            if let Some(spec) = spec.downcast_ref::<glib::$kind>() {
                let range = spec.minimum()..=spec.maximum();
                return value.get::<$number>().is_ok_and(|value| range.contains(&value));
            }
        )*};
    }
    check!(ParamSpecInt i32, ParamSpecUInt u32, ParamSpecInt64 i64, ParamSpecUInt64 u64);
    check!(ParamSpecFloat f32, ParamSpecDouble f64);
    !spec.value_type().is_a(glib::Type::ENUM) || glib::EnumValue::from_value(value).is_some()
}

/// One of an element's permanent pads.
pub fn pad(element: &gst::Element, name: &str) -> Result<gst::Pad> {
    element.static_pad(name).with_context(|| format!("{} has no {name} pad", factory_name(element)))
}

/// Adds elements to a bin, links them in a row and brings them to the bin's state.
pub fn add_row(bin: &impl IsA<gst::Bin>, row: &[gst::Element]) -> Result<()> {
    bin.add_many(row)?;
    gst::Element::link_many(row)?;
    row.iter().rev().try_for_each(|element| element.sync_state_with_parent())?;
    Ok(())
}

/// Whether an element's class, such as `Codec/Decoder/Video/Hardware`, has this word.
pub fn is_of_class(element: &gst::Element, word: &str) -> bool {
    element.factory().is_some_and(|factory| factory.klass().contains(word))
}

/// A sink that takes buffers as fast as they come, and keeps none.
pub fn unpaced_sink(factory: &str) -> Result<gst::Element> {
    make_with(factory, &[("sync", "false"), ("async", "false"), ("enable-last-sample", "false")])
}

/// Changes the caps that enter a sink pad, before its element sees them.
pub fn edit_caps(pad: &gst::Pad, edit: impl FnMut(&mut gst::Caps) + Send + 'static) {
    let edit = Mutex::new(edit);
    pad.add_probe(gst::PadProbeType::EVENT_DOWNSTREAM, move |_, probed| {
        if let Some(gst::PadProbeData::Event(event)) = &mut probed.data
            && let gst::EventView::Caps(caps) = event.view()
        {
            let mut caps = caps.caps_owned();
            lock(&edit)(&mut caps);
            *event = gst::event::Caps::new(&caps);
        }
        gst::PadProbeReturn::Ok
    });
}
