//! Choosing and setting up video encoders and muxers.

mod container;
pub mod delivery;
mod encoders;
pub mod picture;
mod settings;

use std::sync::Arc;

use anyhow::{Result, bail};
use gst::prelude::*;
use gst_video::VideoInfo;

pub use container::{Container, TrackKind};
pub use settings::{Codec, CustomEncoder, Encoding, Pace, Preset};

use super::{Observer, fitting, parts};

/// An element that takes any raw video and gives what `container`'s muxer takes. It chooses its
/// encoder at the first caps, and brings later frames to the same size and format.
pub fn video_encoder(
    encoding: &Encoding,
    container: Container,
    pace: Pace,
    device: Option<&str>,
    observer: &Arc<dyn Observer>,
) -> Result<gst::Element> {
    encoding.check(container)?;
    let (encoding, observer) = (encoding.clone(), Arc::clone(observer));
    let device = device.map(str::to_owned);
    let mut is_built = false;
    fitting::bin(move |caps| {
        if std::mem::replace(&mut is_built, true) {
            return Ok(None);
        }
        let stream = VideoInfo::from_caps(caps)?;
        let encoder = match &encoding.custom {
            Some(custom) => custom.make()?,
            None => {
                let codec = encoding.codec_for(container, picture::is_deep(&stream));
                encoders::choose(codec, &encoding, pace, &stream)?
            }
        };
        let mut row = feed(&encoder, container, &stream, device.as_deref(), observer.as_ref())?;
        let parser = parser_after(&encoder, pace)?;
        row.push(encoder);
        row.extend(parser);
        Ok(Some(row))
    })
}

/// The name of the encoder that a `video_encoder` has chosen, once it has.
pub fn chosen_encoder(video_encoder: &gst::Element) -> Option<String> {
    let children = video_encoder.downcast_ref::<gst::Bin>()?.children();
    children.iter().find(|child| child.is::<gst_video::VideoEncoder>()).map(parts::factory_name)
}

/// The elements that fit a stream to an encoder.
fn feed(
    encoder: &gst::Element,
    container: Container,
    stream: &VideoInfo,
    device: Option<&str>,
    observer: &dyn Observer,
) -> Result<Vec<gst::Element>> {
    let format = picture::format_for(encoder, stream);
    if stream.has_alpha() && !gst_video::VideoFormatInfo::from_format(format).has_alpha() {
        observer.notice(&format!(
            "{} video holds no alpha, {}",
            container.name(),
            picture::ALPHA_LOST
        ));
    }
    let (cropper, size) = picture::even_cropper(stream, "4:2:0 video", observer)?;
    check_size(&parts::factory_name(encoder), &picture::accepted_by(encoder), size)?;
    let made = parts::pad(encoder, "src")?.pad_template_caps();
    check_size(container.name(), &container.accepted(TrackKind::Video).intersect(&made), size)?;
    let converter = delivery::element(device, move |_| format)?;
    Ok([converter].into_iter().chain(cropper).collect())
}

/// Encoders and muxers refuse a size outside their range with no word of why.
fn check_size(taker: &str, accepted: &gst::Caps, (width, height): (u32, u32)) -> Result<()> {
    let nearest = |offer: &gst::StructureRef, side, wanted: u32| {
        let mut offer = offer.to_owned();
        offer.fixate_field_nearest_int(side, wanted as i32);
        offer.get(side).map_or(wanted, i32::unsigned_abs)
    };
    let sizes =
        accepted.iter().map(|it| (nearest(it, "width", width), nearest(it, "height", height)));
    match sizes.min_by_key(|size| size.0.abs_diff(width) + size.1.abs_diff(height)) {
        Some((near_width, near_height)) if (near_width, near_height) != (width, height) => bail!(
            "{taker} takes no video of {width}x{height}, and its nearest size is \
             {near_width}x{near_height}: add `scale` or `pad` to the chain"
        ),
        _ => Ok(()),
    }
}

/// Muxers differ in how they want H.264 and HEVC framed, and a parser gives each its way.
fn parser_after(encoder: &gst::Element, pace: Pace) -> Result<Option<gst::Element>> {
    let caps = parts::pad(encoder, "src")?.pad_template_caps();
    let repeat_headers = [("config-interval", if pace == Pace::Live { "-1" } else { "0" })];
    match caps.structure(0).map(|structure| structure.name().as_str()) {
        Some("video/x-h264") => parts::make_with("h264parse", &repeat_headers).map(Some),
        Some("video/x-h265") => parts::make_with("h265parse", &repeat_headers).map(Some),
        Some("video/x-vp9") => parts::make("vp9parse").map(Some),
        Some("video/x-av1") => parts::make("av1parse").map(Some),
        _ => Ok(None),
    }
}
