//! Choosing and setting up video encoders and muxers.

mod container;
mod encoders;
pub mod picture;
mod settings;

use std::sync::Arc;

use anyhow::{Result, ensure};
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
    observer: &Arc<dyn Observer>,
) -> Result<gst::Element> {
    encoding.check(container)?;
    let (encoding, observer) = (encoding.clone(), Arc::clone(observer));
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
        let mut row = feed(&encoder, caps, observer.as_ref())?;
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
    caps: &gst::Caps,
    observer: &dyn Observer,
) -> Result<Vec<gst::Element>> {
    let stream = VideoInfo::from_caps(caps)?;
    let wanted = picture::in_format(caps, picture::format_for(encoder, &stream))?;
    let mut row = vec![fitting::bin(move |caps| picture::conversion(caps, &wanted).map(Some))?];
    let (width, height) = (stream.width(), stream.height());
    let (right, bottom) = (width % 2, height % if stream.is_interlaced() { 4 } else { 2 });
    if right + bottom > 0 {
        let (even_width, even_height) = (width - right, height - bottom);
        ensure!(even_width * even_height > 0, "{width}x{height} is too small for 4:2:0 video");
        observer.notice(&format!(
            "4:2:0 video needs an even size: {width}x{height} is cropped to {even_width}x{even_height}"
        ));
        let (right, bottom) = (right.to_string(), bottom.to_string());
        row.push(parts::make_with("videocrop", &[("right", &right), ("bottom", &bottom)])?);
    }
    Ok(row)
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
