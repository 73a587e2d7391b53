//! Making decoded video fit for the chain: tagged, upright, of one size, in a format that it takes.

use std::sync::Arc;

use anyhow::Result;
use gst_video::prelude::*;
use gst_video::{
    VideoBufferFlags, VideoColorMatrix as Matrix, VideoColorPrimaries as Primaries,
    VideoColorRange as Range, VideoColorimetry, VideoFormat, VideoInfo,
    VideoTransferFunction as Transfer,
};

use crate::element::Converter;
use crate::format::{self, Family, PixelFormat};
use crate::job::encode::{delivery, picture};
use crate::job::stream::{Frame, Stream};
use crate::job::{ColourTags, fitting, parts};

/// The fields in which a later part of the stream may differ from its first frame.
const CHANGING: [&str; 5] = ["format", "width", "height", "pixel-aspect-ratio", "colorimetry"];

/// Takes frames with a [`Labeller`]'s caps.
pub fn element(stream: Arc<Stream>) -> Result<gst::Element> {
    let mut first: Option<gst::Caps> = None;
    fitting::bin(move |caps| {
        let first = first.get_or_insert_with(|| caps.clone());
        let wanted = picture::in_format(first, nearest_native(&VideoInfo::from_caps(first)?)?)?;
        let (now, kept) = (VideoInfo::from_caps(caps)?, VideoInfo::from_caps(&wanted)?);
        if (now.has_alpha() && !kept.has_alpha())
            || (picture::is_deep(&now) && !picture::is_deep(&kept))
        {
            stream.observer.notice(&format!(
                "frames in {} are converted to {}, like the first",
                now.name(),
                kept.name()
            ));
        }
        let on_device = |caps: &gst::Caps, chain: &str| {
            Converter::new(&stream.job.filtering.open_device()?, caps, chain)
        };
        let (mut row, mut caps) = (Vec::new(), caps.clone());
        if let Some(chain) = picture::resizing(&now, &kept) {
            let converter = on_device(&caps, &chain)?;
            caps = converter.output_caps().clone();
            let resizer = delivery::converting(converter)?;
            // The scaler tags the siting that it assumed, and any new tag would restart the chain.
            if wanted.iter().all(|fields| !fields.has_field("chroma-site")) {
                parts::edit_caps(&parts::pad(&resizer, "src")?, |caps| {
                    caps.make_mut().iter_mut().for_each(|it| it.remove_field("chroma-site"));
                });
            }
            row.push(resizer);
        }
        row.extend(picture::conversion(&caps, &wanted)?);
        if let Some(chain) = stream.info.get().and_then(|info| info.orientation.as_ref()) {
            row.push(delivery::converting(on_device(&wanted, chain)?)?);
        }
        Ok(Some(row))
    })
}

/// Completes the caps of a source's frames, and keeps them steady.
pub struct Labeller {
    stream: Arc<Stream>,
    first: Option<gst::Caps>,
    /// The latest frame's own caps, and what was made of them.
    latest: Option<(gst::Caps, gst::Caps)>,
    has_warned_of_fields: bool,
}

impl Labeller {
    pub fn new(stream: Arc<Stream>) -> Self {
        Self { stream, first: None, latest: None, has_warned_of_fields: false }
    }

    pub fn caps_of(&mut self, frame: &Frame) -> gst::Caps {
        self.latest.take_if(|(own, _)| !own.is_strictly_equal(&frame.caps));
        if self.latest.is_none() {
            self.latest = self.complete(frame).map(|caps| (frame.caps.clone(), caps));
        }
        self.latest.as_ref().map_or(&frame.caps, |(_, caps)| caps).clone()
    }

    fn complete(&mut self, frame: &Frame) -> Option<gst::Caps> {
        let (video, mut caps) = (VideoInfo::from_caps(&frame.caps).ok()?, frame.caps.clone());
        let own = caps.make_mut().structure_mut(0)?;
        let decoded = own.get::<&str>("colorimetry").ok().and_then(|it| it.parse().ok());
        own.set(
            "colorimetry",
            colour_of(&video, decoded, self.stream.job.input_colour).to_string(),
        );
        own.set("pixel-aspect-ratio", video.par());
        own.remove_fields(["multiview-mode", "multiview-flags"]);
        // Encoders read the field order from the caps, and decoders may give it only with a frame.
        if video.is_interlaced() && !own.has_field("field-order") {
            let is_top_first = frame.buffer.video_flags().contains(VideoBufferFlags::TFF);
            own.set(
                "field-order",
                if is_top_first { "top-field-first" } else { "bottom-field-first" },
            );
        }
        let mut steady = self.first.get_or_insert_with(|| caps.clone()).clone();
        let (kept, latest) = (steady.make_mut().structure_mut(0)?, caps.structure(0)?);
        let order = |fields: &gst::StructureRef| fields.get::<String>("field-order").ok();
        if video.is_interlaced()
            && order(kept) != order(latest)
            && !std::mem::replace(&mut self.has_warned_of_fields, true)
        {
            self.stream.observer.warning(
                "some frames are interlaced in another way than the first, which encoders go by; \
                 `yadif=deint=interlaced` deinterlaces just those that need it",
            );
        }
        for (name, value) in latest.iter().filter(|(name, _)| CHANGING.contains(&name.as_str())) {
            kept.set_value(name, value.clone());
        }
        Some(steady)
    }
}

/// Each tag from the user, else from the stream, else guessed.
fn colour_of(
    stream: &VideoInfo,
    tagged: Option<VideoColorimetry>,
    overrides: ColourTags,
) -> VideoColorimetry {
    let unknown = VideoColorimetry::new(
        Range::Unknown,
        Matrix::Unknown,
        Transfer::Unknown,
        Primaries::Unknown,
    );
    let sources = [Some(overrides.applied_to(unknown)), tagged];
    let known = || sources.iter().flatten();
    let is_yuv_matrix = |matrix: &Matrix| !matches!(matrix, Matrix::Unknown | Matrix::Rgb);
    let matrix = match known().map(|it| it.matrix()).find(is_yuv_matrix) {
        _ if stream.is_rgb() => Matrix::Rgb,
        Some(matrix) => matrix,
        None if format::Matrix::guess(stream.height() as usize) == format::Matrix::Bt709 => {
            Matrix::Bt709
        }
        None => Matrix::Bt601,
    };
    let (transfer, primaries) = match matrix {
        Matrix::Rgb => (Transfer::Srgb, Primaries::Bt709),
        Matrix::Bt601 => (Transfer::Bt601, Primaries::Smpte170m),
        Matrix::Bt2020 => (Transfer::Bt202010, Primaries::Bt2020),
        _ => (Transfer::Bt709, Primaries::Bt709),
    };
    let range = if stream.is_yuv() { Range::Range16_235 } else { Range::Range0_255 };
    VideoColorimetry::new(
        known().map(|it| it.range()).find(|it| *it != Range::Unknown).unwrap_or(range),
        matrix,
        known().map(|it| it.transfer()).find(|it| *it != Transfer::Unknown).unwrap_or(transfer),
        known().map(|it| it.primaries()).find(|it| *it != Primaries::Unknown).unwrap_or(primaries),
    )
}

/// The chain's format that loses least of a stream from one of GStreamer's decoders.
fn nearest_native(stream: &VideoInfo) -> Result<VideoFormat> {
    let family = if stream.is_gray() {
        Family::Gray
    } else if stream.is_rgb() {
        Family::Rgb
    } else {
        Family::Yuv
    };
    let info = stream.format_info();
    let subsampled = (info.w_sub().get(1) > Some(&0), info.h_sub().get(1) > Some(&0));
    let nearest = PixelFormat::nearest(
        family,
        stream.format_info().depth()[0],
        stream.has_alpha(),
        subsampled,
    );
    Ok(PixelFormat::from_name(stream.name()).unwrap_or(nearest).name.parse()?)
}
