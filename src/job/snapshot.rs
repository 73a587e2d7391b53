//! A frame as a PNG or a JPEG that looks right in any viewer: square pixels, and no HDR.

use anyhow::{Context, Result};
use gst_video::VideoInfo;
use serde::{Deserialize, Serialize};

use super::encode::picture::is_hdr;
use super::stream::Frame;
use crate::device::Device;
use crate::element::Converter;

/// Only a broken encoder takes this long.
const TIMEOUT: gst::ClockTime = gst::ClockTime::from_seconds(60);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PictureFormat {
    Png,
    Jpeg,
}

pub struct SnapshotEncoder {
    format: PictureFormat,
    device: Option<String>,
    /// The latest frame's caps, and the conversion that was compiled for them.
    converter: Option<(gst::Caps, Converter)>,
}

impl SnapshotEncoder {
    pub fn new(format: PictureFormat, device: Option<String>) -> Self {
        Self { format, device, converter: None }
    }

    pub fn encode(&mut self, Frame { buffer, caps }: &Frame) -> Result<Vec<u8>> {
        self.converter.take_if(|(known, _)| known != caps);
        let (_, converter) = match &mut self.converter {
            Some(converter) => converter,
            unset => {
                let (device, chain) =
                    (Device::open(self.device.as_deref())?, self.format.chain(caps)?);
                unset.insert((caps.clone(), Converter::new(&device, caps, &chain)?))
            }
        };
        let pixels = converter.convert(buffer.clone())?;
        let sample = gst::Sample::builder().buffer(&pixels).caps(converter.output_caps()).build();
        let kind = if self.format == PictureFormat::Png { "image/png" } else { "image/jpeg" };
        let picture =
            gst_video::convert_sample(&sample, &gst::Caps::new_empty_simple(kind), Some(TIMEOUT))?;
        Ok(picture.buffer().context("the encoder gave no picture")?.map_readable()?.to_vec())
    }
}

impl PictureFormat {
    fn chain(self, caps: &gst::Caps) -> Result<String> {
        let video = VideoInfo::from_caps(caps)?;
        let tones = if is_hdr(&video) { "tonemap," } else { "" };
        let colours = match self {
            Self::Png if video.has_alpha() => ",format=rgba",
            Self::Png => ",format=rgb24",
            // A JPEG cannot say that it is anything else.
            Self::Jpeg => ":out_range=full:out_color_matrix=bt601,format=yuv420p",
        };
        Ok(format!("{tones}scale=iw*sar:ih{colours},setsar=1"))
    }
}
